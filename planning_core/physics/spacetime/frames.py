"""Where a Model's links are, for a batch of coordinates. Constraints are measured on this."""

import functools

import numpy as np

from ...arrays import Floats, Ints
from ...geometry.rotations import (
    apply,
    cross,
    inner,
    inverse,
    norm,
    to_vectors,
)
from ...motion.easing import ease
from ..model import ROOT_COORDINATES, ROOT_VELOCITIES, Model, root_turns

_PARTS = "coordinates", "turns", "pivots", "axes"


class Frames:
    """A Model in (..., S) poses, in its own units. The last leading axis runs over samples.

    Attributes:
        coordinates: (..., S, 7 + H).
        turns: (..., S, L, 3, 3) of the links, from neutral.
        pivots: (..., S, L, 3).
        axes: (..., S, H, 3) of the hinges, in the world.
    """

    def __init__(self, model: Model, coordinates: Floats) -> None:
        self.model, self.coordinates = model, coordinates
        self.turns, self.pivots, self.axes = model.frames_and_axes(coordinates)

    def at(self, index: Ints | tuple[slice | Ints | int, ...] | int) -> "Frames":
        """Return a part, by an index into the leading axes."""
        part = object.__new__(Frames)
        part.model = self.model
        for name in (*_PARTS, "centres"):
            setattr(part, name, getattr(self, name)[index])
        return part

    def points(self, links: Ints | int, points: Floats) -> Floats:
        """Return as (..., S, P, 3) where (P, 3) points of the neutral pose are, each on its link."""
        points = np.reshape(points, (-1, 3))
        links = np.broadcast_to(links, len(points))
        return self.pivots[..., links, :] + apply(
            self.turns[..., links, :, :], points - self.model.pivots[links]
        )

    @functools.cached_property
    def centres(self) -> Floats:
        """(..., S, L, 3) the links' centres of mass."""
        own = np.array([link.centre for link in self.model.links]) - self.model.pivots
        return self.pivots + apply(self.turns, own)

    @property
    def centre_of_mass(self) -> Floats:
        """(..., S, 3)."""
        return self.model.masses @ self.centres / self.model.mass

    @property
    def angles(self) -> Floats:
        """(..., S, H) of the hinges."""
        return self.coordinates[..., ROOT_COORDINATES:]


def moved(coordinates: Floats, change: Floats) -> Floats:
    """Apply (..., 6 + H) changes: the root's shift, its rotation vector in the world, and hinge angles."""
    half = 0.5 * change[..., 3:ROOT_VELOCITIES]
    angle = norm(half)
    cosine, sine = np.cos(angle), np.sinc(angle / np.pi)[..., None] * half
    real, imaginary = coordinates[..., 3], coordinates[..., 4:ROOT_COORDINATES]
    return np.concatenate(
        [
            coordinates[..., :3] + change[..., :3],
            (cosine * real - inner(sine, imaginary))[..., None],
            cosine[..., None] * imaginary + real[..., None] * sine + cross(sine, imaginary),
            coordinates[..., ROOT_COORDINATES:] + change[..., ROOT_VELOCITIES:],
        ],
        axis=-1,
    )


def difference(before: Floats, after: Floats) -> Floats:
    """Return the (..., 6 + H) change that `moved` needs to get from some coordinates to others."""
    plain = after - before
    turn = to_vectors(root_turns(after) @ inverse(root_turns(before)))
    return np.concatenate([plain[..., :3], turn, plain[..., ROOT_COORDINATES:]], axis=-1)


def blended(samples: Ints, coordinates: Floats, count: int) -> Floats:
    """Return a rough guess of `count` samples that eases through (K, 7 + H) poses at rising samples."""
    along = np.interp(np.arange(count), samples, np.arange(len(samples)))
    before = np.minimum(along.astype(int), len(samples) - 1)
    after, share = np.minimum(before + 1, len(samples) - 1), (along - before)[:, None]
    return moved(coordinates[before], ease(share) * difference(coordinates[before], coordinates[after]))
