"""Any armature as a Shell, to verify and bake with, and as a Model, to simulate."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from ..arrays import Floats, Ints, Mask
from ..body.body import ADULT_HEIGHT
from ..body.shell import Capsules, Part, Shell
from ..body.skeleton import Pose, Skeleton
from ..body.skin import Skin
from ..errors import InputError, suggest
from ..geometry.capsules import fit_capsules
from ..geometry.rotations import UP, about, angle_between, apply, from_vectors, inverse, norm, swing_between
from ..motion.easing import GRAVITY
from ..progress import Progress, Steps
from .jointed_hinges import Axis, Locks, choose_hinges
from .jointed_outline import ON_THE_GROUND, Outline
from .jointed_solids import Solid, capsules_in, solid_round
from .model import Hinge, Link, Model, hinge_angles, links_below

MODEL_MASS = 75.0  # every Model weighs this in its own units
_DENSITY = 700.0  # kg/m³ of the convex solids, which hold some air
_LIGHTEST = 0.002  # share of the mass that any link has at least, unless it was given one
# A joint's strength against the greatest torque that its load's weight can make.
_LEG_STRENGTH, _OTHER_STRENGTH = 1.0, 3.0
_YIELD = 0.5  # radians from its target at which an actuator gives all
_STEEPEST = np.radians(25)
_DAMPING_TIME, _ROTOR_TIME = 0.06, 0.005


class Bone(Part):
    """A part that goes by its bone's name. Any may bear weight, so each is keyed as closely as a thigh."""

    name: str

    def __str__(self) -> str:
        return f'bone "{self.name}"'


@dataclass(frozen=True, eq=False)
class JointedBody(Shell):
    """Its parts are the joints that begin links, in the links' order. Directions are those at rest."""

    axes: dict[int, tuple[Axis, ...]]  # of each part
    twins: Ints  # (J,) each joint's mirror image: itself on the midline, and -1 if it has none
    forward: Floats
    left: Floats


class Jointed(NamedTuple):
    """A Model in whose neutral pose the root is as it stands, and every hinge is at its rest angle."""

    model: Model
    start: Floats  # (7 + H,) the coordinates that give exactly the pose that it was built from
    grounded: Mask  # (L,) the links that it stands on in that pose


def build_jointed_body(
    skeleton: Skeleton, skin: Skin | None, pose: Pose, locks: Locks, axes: Floats
) -> JointedBody:
    """The links depend on the rest pose alone. `axes` (3, 3) has the armature's own as unit columns.

    Raises:
        InputError: Nothing can turn, or too much.
    """
    outline, hinges, level = _levelled(skeleton, skin, locks, axes)
    flesh = replace(outline.skin, points=outline.skin.points @ level)
    # Skin on a bone that hangs on nothing goes with the trunk.
    loose = {int(joint): outline.top for joint in np.flatnonzero(outline.used & (skeleton.parents < 0))}
    del loose[skeleton.lineage(outline.top)[0]]
    carriers = skeleton.inherit(loose | {joint: joint for joint in hinges}, -1)
    parts: dict[int, Part] = {}
    rows, posed = [], flesh.posed(skeleton, pose)
    for joint in hinges:
        parts[joint] = bone = Bone("thigh")
        bone.name = skeleton.names[joint]
        if len(points := posed[carriers[flesh.owners] == joint]):
            points = (points - pose.positions[joint]) @ pose.rotations[joint] + skeleton.positions[joint]
            rows += [(joint, *each) for each in fit_capsules(points, 1)]
    joints, starts, ends, radii, cores = map(np.array, zip(*rows, strict=True))
    capsules = Capsules(joints, np.stack([starts, ends], axis=1), radii, cores, np.zeros(len(rows), bool))
    scale, forward, left = outline.size / ADULT_HEIGHT, outline.forward @ level, outline.left @ level
    return JointedBody(
        skeleton, flesh, parts, carriers, capsules, scale, hinges, outline.twins, forward, left
    )


def _levelled(
    skeleton: Skeleton, skin: Skin | None, locks: Locks, axes: Floats
) -> tuple[Outline, dict[int, tuple[Axis, ...]], Floats]:
    """Look at an armature that was set on a slope as if it were not. Also returns the turn that does that."""
    own_up = max([*axes.T, *-axes.T], key=lambda axis: axis[2])
    level = from_vectors(swing_between(own_up, UP) * (angle_between(own_up, UP) < _STEEPEST))
    skeleton = replace(skeleton, positions=skeleton.positions @ level.T, tails=skeleton.tails @ level.T)
    skin, locks = (
        skin and replace(skin, points=skin.points @ level.T),
        locks._replace(axes=level @ locks.axes),
    )
    is_hinge = locks.locked.sum(1) == 2
    hinged = locks.axes.swapaxes(1, 2)[~locks.locked & is_hinge[:, None]]
    outline = Outline(skeleton, skin, level @ axes, hinged)
    hinges = {
        joint: tuple(axis._replace(direction=axis.direction @ level) for axis in own)
        for joint, own in choose_hinges(outline, locks).items()
    }
    return outline, hinges, level


def building_jointed(
    body: JointedBody, pose: Pose, mass: float | None = None, masses: Mapping[str, float] | None = None
) -> Steps[Jointed]:
    """Links are named after their bones, and hinges like "Arm X" or "Shin bend".

    `masses` gives kg by bone, each with the small bones on it. The other bones share what is left of the
    total `mass` by volume, or without one are about as dense as wood. What no hinge can undo of `pose` stays.

    Raises:
        InputError: The masses do not fit the rig or each other.
    """
    skeleton, joints = body.skeleton, list(body.parts)
    neutral, angles, axes = _undone(body, pose)
    riders = np.array([*(joints.index(each) if each >= 0 else -1 for each in body.carriers)])
    parents = [-1, *riders[skeleton.parents[joints[1:]]].tolist()]
    posed, owners = body.skin.posed(skeleton, pose), riders[body.skin.owners]
    # Solids are fitted as they stand, since they must fit best underneath.
    backs = neutral.rotations[joints] @ inverse(pose.rotations[joints])
    places, pivots = pose.positions[joints] / body.scale, neutral.positions[joints] / body.scale
    lumps = _lumps(body, posed / body.scale, pose, mass, masses or {})
    kilogram = sum(weight for _, weight, _ in lumps) / MODEL_MASS
    links = []
    for index, joint in enumerate(joints):
        yield Progress("Building the body", index / len(joints))
        own = [(weight / kilogram, solid) for holder, weight, solid in lumps if riders[holder] == index]
        weight, centre, inertia = _combined(own)
        back, points = backs[index], posed[owners == index] / body.scale
        shapes = tuple(
            each._replace(ends=pivots[index] + (each.ends - places[index]) @ back.T)
            for each in (capsules_in(solid_round(points)) if len(points) else ())
        )
        centre, inertia = pivots[index] + back @ (centre - places[index]), back @ inertia @ back.T
        links.append(Link(skeleton.names[joint], parents[index], joint, (), weight, centre, inertia, shapes))

    def touching(points: Floats) -> Mask:
        low = points[:, 2] < points[:, 2].min() + ON_THE_GROUND * ADULT_HEIGHT * body.scale
        return np.isin(np.arange(len(joints)), owners[low])

    strengths = _strengths(links, pivots, touching(posed) | touching(body.skin.points))
    for index, joint in enumerate(joints):
        strength, name = strengths[index], skeleton.names[joint]
        damping = _DAMPING_TIME * strength / _YIELD
        gains = strength, strength / _YIELD, damping, _ROTOR_TIME * damping
        hinges = tuple(
            Hinge(f"{name} {axis.name}", direction, min(axis.low, angle), max(axis.high, angle), *gains)
            for axis, direction, angle in zip(body.axes[joint], axes[joint], angles[joint], strict=True)
        )
        links[index] = links[index]._replace(hinges=hinges)
    start = np.concatenate([pivots[0], [1, 0, 0, 0], *(angles[joint] for joint in joints)])
    return Jointed(Model(tuple(links), neutral, riders, body.scale, kilogram), start, touching(posed))


def _undone(body: JointedBody, pose: Pose) -> tuple[Pose, dict[int, list[float]], dict[int, list[Floats]]]:
    """Turn every hinge back to rest. Returns that pose, and by joint the angles undone and the axes there."""
    skeleton, top = body.skeleton, next(iter(body.parts))
    rotations, positions = pose.rotations.copy(), pose.positions.copy()
    angles: dict[int, list[float]] = {top: []}
    axes: dict[int, list[Floats]] = {top: []}
    for joint in np.flatnonzero((body.carriers >= 0) & (body.carriers != top)).tolist():
        parent = skeleton.parents[joint]
        back = rotations[parent] @ pose.rotations[parent].T
        positions[joint] = positions[parent] + back @ (pose.positions[joint] - pose.positions[parent])
        local = pose.rotations[parent].T @ pose.rotations[joint]
        if own := body.axes.get(joint):
            angles[joint] = hinge_angles(local, tuple(Hinge(*axis, 0, 0, 0) for axis in own)).tolist()
            axes[joint] = [apply(rotations[parent], axis.direction) for axis in own]
            for axis, angle in zip(own, angles[joint], strict=True):
                local = about(axis.direction, -angle) @ local
        rotations[joint] = rotations[parent] @ local
    return Pose(rotations, positions), angles, axes


def _lumps(
    body: JointedBody, points: Floats, pose: Pose, mass: float | None, masses: Mapping[str, float]
) -> list[tuple[int, float, Solid]]:
    """Return the joint, kg and solid of each link, and of each bone with a mass of its own."""
    skeleton, given = body.skeleton, {}
    for name, weight in masses.items():
        if name not in skeleton.names:
            raise InputError(f'There is no bone "{name}" to give a mass to.{suggest(name, skeleton.names)}')
        if body.carriers[skeleton.names.index(name)] < 0:
            raise InputError(f'Bone "{name}" is no part of the body, so it cannot have a mass.')
        if not 0 < weight < np.inf:
            raise InputError(f'The mass of bone "{name}" must be above 0, not {weight!r}.')
        given[skeleton.names.index(name)] = weight
    holders = skeleton.inherit({joint: joint for joint in (*body.parts, *given)}, next(iter(body.parts)))
    solids = {}
    for joint in {*body.parts, *given}:
        if not len(own := points[holders[body.skin.owners] == joint]):
            own = pose.positions[joint] / body.scale + 0.03 * np.vstack([np.eye(3), -np.eye(3)])
        solids[joint] = solid_round(own)
    least = _LIGHTEST * sum(solid.volume for solid in solids.values())
    volumes = {joint: max(solid.volume, least) for joint, solid in solids.items() if joint not in given}
    density = _DENSITY * body.scale**3
    if mass is not None:
        spare = mass - sum(given.values())
        if spare <= 0 if volumes else abs(spare) > 1e-3 * mass:
            raise InputError(
                f"The bones' masses add up to {mass - spare:g} kg, but the total is {mass:g} kg. "
                "Change the total, or leave it out."
            )
        density = spare / (sum(volumes.values()) or 1)
    return [(joint, given.get(joint) or density * volumes[joint], solids[joint]) for joint in sorted(solids)]


def _combined(lumps: list[tuple[float, Solid]]) -> tuple[float, Floats, Floats]:
    """Return the mass, its centre, and the inertia about that."""
    mass = sum(weight for weight, _ in lumps)
    centre = np.sum([weight * solid.centre for weight, solid in lumps], axis=0) / mass
    spread = 1e-5 * mass * np.eye(3)  # a flat solid would be on the edge of what is possible
    for weight, solid in lumps:
        spread += weight * (solid.spread + np.outer(solid.centre - centre, solid.centre - centre))
    return mass, centre, np.trace(spread) * np.eye(3) - spread


def _strengths(links: list[Link], pivots: Floats, grounded: Mask) -> list[float]:
    """A joint above a foot carries its share of the body, and any other just what hangs on it."""
    below = links_below(links)
    feet = grounded & ((below & grounded).sum(1) == 1)
    masses, centres = np.array([link.mass for link in links]), np.array([link.centre for link in links])
    gyrations = np.array([np.trace(link.inertia) / (2 * link.mass) for link in links])
    strengths = []
    for pivot, own in zip(pivots, below, strict=True):
        distances = norm(centres[own] - pivot)
        strength = _OTHER_STRENGTH * masses[own] @ np.sqrt(distances**2 + gyrations[own])
        if feet[own].any():
            lever = min((distances + np.sqrt(3 * gyrations[own])).max(), ADULT_HEIGHT / 2)
            share = min(2 * feet[own].sum() / feet.sum(), 1)  # half of the feet may be in the air
            strength = max(min(strength, MODEL_MASS * lever), _LEG_STRENGTH * share * MODEL_MASS * lever)
        strengths.append(float(GRAVITY * strength))
    return strengths
