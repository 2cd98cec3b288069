"""A body as rigid links on hinges.

A Model is the body blown up or shrunk to an adult's size, under the same gravity. Such bodies move alike
if time goes with the root of length (Froude), so one set of gains and tolerances serves them all.
"""

import functools
import math
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from ..arrays import Floats, Ints, Mask
from ..body.skeleton import Pose
from ..geometry.rotations import (
    about,
    apply,
    basis,
    basis_along,
    from_quaternions,
    inverse,
    to_quaternions,
    wrapped,
)

# A state's coordinates are the root link's place, its quaternion as w, x, y, z, and then the hinges' angles.
# Its velocities are the root's in the world, the root's spin about its own axes, and the hinges' rates.
ROOT_COORDINATES, ROOT_VELOCITIES = 7, 6


class Hinge(NamedTuple):
    """One axis of a joint, with its PD actuator. Angles count from the neutral pose."""

    name: str
    axis: Floats  # (3,) unit, and square to the joint's other axes
    low: float
    high: float
    strength: float  # the greatest torque
    stiffness: float  # torque per radian
    damping: float  # torque per radian a second
    rotor: float = 0.0  # inertia of the muscle itself, which keeps a light link from chattering


class Shape(NamedTuple):
    """A capsule that collides. It is a ball if its ends coincide."""

    ends: Floats  # (2, 3)
    radius: float


class Link(NamedTuple):
    """A rigid part. Points and axes are in the world, in the neutral pose."""

    name: str  # for messages
    parent: int  # an earlier link; -1 for the first, which floats
    joint: int  # the skeleton's joint about which it turns
    hinges: tuple[Hinge, ...]  # up to three; each carries those after it
    mass: float
    centre: Floats  # (3,)
    inertia: Floats  # (3, 3) about the centre
    shapes: tuple[Shape, ...]


@dataclass(frozen=True, eq=False)
class Model:
    """L links with H hinges, in depth-first order. All is in the Model's units, apart from Poses."""

    links: tuple[Link, ...]
    neutral: Pose  # of the skeleton, when no link is turned
    riders: Ints  # (J,) the link that carries each of the skeleton's joints, or -1 if it stays behind
    metre: float  # the World's metres in one of the Model's
    kilogram: float  # likewise

    @property
    def second(self) -> float:
        """The World's seconds in one of the Model's."""
        return math.sqrt(self.metre)

    @property
    def newton(self) -> float:
        """Likewise. Accelerations are the same in both."""
        return self.kilogram

    @functools.cached_property
    def hinges(self) -> tuple[Hinge, ...]:
        return tuple(hinge for link in self.links for hinge in link.hinges)

    @functools.cached_property
    def mass(self) -> float:
        return sum(link.mass for link in self.links)

    @functools.cached_property
    def pivots(self) -> Floats:
        """(L, 3) where the links turn, in the neutral pose."""
        return self.neutral.positions[[link.joint for link in self.links]] / self.metre

    @functools.cached_property
    def masses(self) -> Floats:
        """(L,) of the links."""
        return np.array([link.mass for link in self.links])

    @functools.cached_property
    def owners(self) -> Ints:
        """(H,) each hinge's link."""
        return np.repeat(np.arange(len(self.links)), [len(link.hinges) for link in self.links])

    @functools.cached_property
    def limits(self) -> Floats:
        """(2, H) the hinges' lowest and highest angles."""
        return np.reshape([(hinge.low, hinge.high) for hinge in self.hinges], (-1, 2)).T

    def frames(self, coordinates: Floats) -> tuple[Floats, Floats]:
        """Return the links' (..., L, 3, 3) turns from neutral and their (..., L, 3) pivots."""
        return self.frames_and_axes(coordinates)[:2]

    def frames_and_axes(self, coordinates: Floats) -> tuple[Floats, Floats, Floats]:
        """Return the `frames`, and the hinges' (..., H, 3) axes in the world."""
        turns, places = [root_turns(coordinates)], [coordinates[..., :3]]
        axes, column = np.empty((*coordinates.shape[:-1], len(self.hinges), 3)), 0
        for link, pivot in zip(self.links[1:], self.pivots[1:], strict=True):
            turn = turns[link.parent]
            places.append(places[link.parent] + apply(turn, pivot - self.pivots[link.parent]))
            for hinge in link.hinges:
                axes[..., column, :] = apply(turn, hinge.axis)
                turn = turn @ about(hinge.axis, coordinates[..., ROOT_COORDINATES + column])
                column += 1
            turns.append(turn)
        return np.stack(turns, axis=-3), np.stack(places, axis=-2), axes

    def poses(self, coordinates: Floats) -> Pose:
        """Return the skeleton's poses for (..., 7 + H) coordinates."""
        turns, places = self.frames(coordinates)
        turns, carried = turns[..., self.riders, :, :], self.riders >= 0
        offsets = self.neutral.positions - self.metre * self.pivots[self.riders]
        positions = self.metre * places[..., self.riders, :] + apply(turns, offsets)
        return Pose(
            np.where(carried[:, None, None], turns @ self.neutral.rotations, self.neutral.rotations),
            np.where(carried[:, None], positions, self.neutral.positions),
        )

    def coordinates(self, poses: Pose) -> Floats:
        """Return the (..., 7 + H) coordinates nearest to poses. They may be outside the hinges' limits."""
        joints = [link.joint for link in self.links]
        wanted = poses.rotations[..., joints, :, :] @ inverse(self.neutral.rotations[joints])
        turns = [wanted[..., 0, :, :]]
        columns = [
            poses.positions[..., joints[0], :] / self.metre,
            to_quaternions(turns[0])[..., [3, 0, 1, 2]],
        ]
        for index, link in enumerate(self.links[1:], 1):
            turn = turns[link.parent]
            if link.hinges:
                columns.append(hinge_angles(inverse(turn) @ wanted[..., index, :, :], link.hinges))
                for number, hinge in enumerate(link.hinges):
                    turn = turn @ about(hinge.axis, columns[-1][..., number])
            turns.append(turn)
        return np.concatenate(columns, axis=-1)

    def centre_of_mass(self, coordinates: Floats) -> Floats:
        """Return it, as (..., 3), for (..., 7 + H) coordinates."""
        turns, places = self.frames(coordinates)
        centres = places + apply(turns, np.array([link.centre for link in self.links]) - self.pivots)
        return self.masses @ centres / self.mass


def root_turns(coordinates: Floats) -> Floats:
    """Return the root's (..., 3, 3) turns from neutral."""
    return from_quaternions(coordinates[..., [4, 5, 6, 3]])


def links_below(links: Sequence[Link]) -> Mask:
    """Return (L, L) which links each one carries, itself included."""
    below = np.eye(len(links), dtype=bool)
    for index in range(len(links) - 1, 0, -1):
        below[links[index].parent] |= below[index]
    return below


def hinge_angles(turns: Floats, hinges: tuple[Hinge, ...]) -> Floats:
    """Split (..., 3, 3) turns into angles about a joint's axes, and drop what those cannot do."""
    first = hinges[0].axis
    axes = basis(first, hinges[1].axis) if len(hinges) > 1 else basis_along(first)
    local = (axes.T @ turns @ axes).reshape(-1, 3, 3)
    if len(hinges) == 1:
        twist = np.arctan2(local[:, 2, 1] - local[:, 1, 2], local[:, 1, 1] + local[:, 2, 2])
        angles = twist[:, None]
    else:
        with warnings.catch_warnings(action="ignore"):  # in gimbal lock, any of the answers will do
            angles = Rotation.from_matrix(local).as_euler("XYZ")[:, : len(hinges)]
        angles[:, 2:] *= np.sign(axes[:, 2] @ hinges[-1].axis)
    middles = np.array([0.5 * (hinge.low + hinge.high) for hinge in hinges])
    return (middles + wrapped(angles - middles)).reshape(*turns.shape[:-2], len(hinges))


def capsule_inertia(shapes: tuple[Shape, ...], mass: float) -> tuple[Floats, Floats]:
    """Spread a mass over capsules by their volumes. Returns its centre, and the (3, 3) inertia about that."""
    ends, radii = np.array([each.ends for each in shapes]), np.array([each.radius for each in shapes])
    spans, middles = ends[:, 1] - ends[:, 0], ends.mean(1)
    volumes = radii**2 * (np.linalg.norm(spans, axis=1) + 4 / 3 * radii)
    masses = mass * volumes / volumes.sum()
    centre = masses @ middles / mass
    # Each is taken as a rod, blurred by a ball.
    spread = (masses * spans.T) @ spans / 12 + (masses * (middles - centre).T) @ (middles - centre)
    spread += 0.22 * (masses @ radii**2) * np.eye(3)
    return centre, np.trace(spread) * np.eye(3) - spread
