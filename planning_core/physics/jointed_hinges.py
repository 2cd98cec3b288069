"""Choose which bones of any armature turn, and about what."""

from typing import NamedTuple

import numpy as np

from ..arrays import Floats, Mask
from ..errors import InputError
from ..geometry.rotations import UP, angle_between, cross, norm, reject, unit
from .jointed_outline import Outline

MOST_LINKS = 40
_SHORTEST = 0.07  # of the creature's size
_BENT = np.radians(15)
_FREE, _SWING, _SPREAD, _SPINE, _STRAIGHT_KNEE = np.radians([150, 55, 35, 35, 70])
_KNEE_RANGE = np.radians([3, 150])


class Locks(NamedTuple):
    """Blender's IK settings for all J bones. Columns are X, Y and Z."""

    axes: Floats  # (J, 3, 3) unit columns in world space at rest; left-handed in a mirrored rig
    locked: Mask  # (J, 3)
    low: Floats  # (J, 3) radians, -inf without a limit
    high: Floats  # (J, 3) inf without a limit


class Axis(NamedTuple):
    """One way in which a bone turns. Angles count from rest."""

    name: str
    direction: Floats  # (3,) in world space at rest
    low: float
    high: float


def choose_hinges(outline: Outline, locks: Locks) -> dict[int, tuple[Axis, ...]]:
    """Return the axes of each joint that begins a link, in depth-first order. The first has none.

    Raises:
        InputError: Nothing can turn, or too much.
    """
    is_stiff = locks.locked | (locks.low == locks.high)
    is_set_up = (is_stiff | np.isfinite(locks.low) | np.isfinite(locks.high)).any(1)
    for shortest in _SHORTEST * outline.size * 1.2 ** np.arange(12):
        if len(joints := _turning(outline, is_set_up, is_stiff.all(1), shortest)) <= MOST_LINKS:
            break
    else:
        raise InputError(
            f"{len(joints) - 1} of its bones turn, and the limit is {MOST_LINKS - 1}. "
            "Lock some on all axes under Bone > Inverse Kinematics."
        )
    if len(joints) < 2:
        raise InputError(
            "None of its bones can turn against another. It needs a bone with a child that has skin, "
            "is not tiny, and is not locked on all axes under Bone > Inverse Kinematics."
        )
    skeleton, hinges = outline.skeleton, {joints[0]: tuple[Axis, ...]()}
    above = skeleton.inherit({joint: joint for joint in joints}, -1)[skeleton.parents]
    is_chain = len(set(above[joints[1:]])) == len(joints) - 1
    for joint in joints[1:]:
        if is_set_up[joint]:
            hinges[joint] = _set_up(locks, joint, is_stiff[joint])
        else:
            is_only = (above[joints[1:]] == above[joint]).sum() == 1
            hinges[joint] = _organic(outline, joint, above[joint], hinges[above[joint]], is_only, is_chain)
    return hinges


def _turning(outline: Outline, is_set_up: Mask, is_fixed: Mask, shortest: float) -> list[int]:
    """Long bones turn, and in a run of short ones every so many. The rest go with their parents."""
    positions, joints, pending = outline.skeleton.positions, [], [(outline.top, 0.0)]
    while pending:
        joint, way = pending.pop()
        below, twin = outline.children(joint), outline.twins[joint]
        own = [joint, twin] if twin >= 0 else [joint]  # twins are treated alike
        is_long = outline.lengths[own].mean() >= shortest
        is_due = way >= 1.5 * shortest and outline.reaches[own].mean() >= 1.5 * shortest
        is_due &= all(outline.lengths[child] < shortest for child in below)
        if joint == outline.top or (not is_fixed[joint] and (is_set_up[joint] or is_long or is_due)):
            joints.append(joint)
            way = 0.0
        for child in reversed(below):
            is_sequel = len(below) == 1 or outline.twins[child] == child
            pending.append((child, (way + float(norm(positions[child] - positions[joint]))) * is_sequel))
    # The link that floats needs flesh of its own.
    while len(joints) > 1:
        carriers = outline.skeleton.inherit({joint: joint for joint in joints}, -1)
        if outline.counts[carriers == outline.top].any():
            break
        below = [joint for joint in joints[1:] if carriers[outline.skeleton.parents[joint]] == outline.top]
        joints.remove(max(below, key=lambda joint: (outline.twins[joint] == joint, outline.reaches[joint])))
    return joints


def _set_up(locks: Locks, joint: int, is_stiff: Mask) -> tuple[Axis, ...]:
    # A mirror reverses the sense of every turn, as reversing all three axes does.
    axes = locks.axes[joint] * np.sign(np.linalg.det(locks.axes[joint]))
    free = _FREE if is_stiff.sum() == 2 else _SPREAD
    low, high = (
        np.where(np.isfinite(each[joint]), each[joint], free * np.sign(each[joint])) for each in locks[2:]
    )
    # As in Blender, the swing carries the twist.
    return tuple(
        Axis("XYZ"[axis], axes[:, axis], float(low[axis]), float(high[axis]))
        for axis in (0, 2, 1)
        if not is_stiff[axis]
    )


def _organic(
    outline: Outline, joint: int, parent: int, above: tuple[Axis, ...], is_only: bool, is_chain: bool
) -> tuple[Axis, ...]:
    """A limb swings and spreads at its root and then has knees. A spine bends and sways."""
    positions, twins, left = outline.skeleton.positions, outline.twins, outline.left
    before, span = positions[joint] - positions[parent], outline.ends[joint] - positions[joint]
    bend, is_central = float(angle_between(before, span)), twins[joint] == joint
    is_inner = is_only and (is_chain or (not is_central and twins[parent] != parent))
    if is_inner and _BENT < bend < _KNEE_RANGE[1]:
        axis = unit(cross(before, span))
        # A bend that is nearly in the plane of travel is meant to be in it.
        axis = np.sign(axis @ left) * left if abs(axis @ left) > 0.95 else axis
        if is_chain and parent == outline.top:  # a base says nothing of which way its first joint folds
            return (Axis("bend", axis, -_STRAIGHT_KNEE, _STRAIGHT_KNEE),)
        return (Axis("bend", axis, _KNEE_RANGE[0] - bend, _KNEE_RANGE[1] - bend),)
    if is_central:
        sway = cross(span, left)
        sway = unit(sway) if norm(sway) > 1e-3 * outline.size else UP
        most = _SWING if is_chain else _SPINE
        return Axis("bend", left, -most, most), Axis("sway", sway, -_SPINE, _SPINE)
    limb = unit(outline.tips[joint] - positions[joint])
    if is_inner and above:
        is_hanging = abs(limb[2]) > 0.7 and abs(above[0].direction[2]) < 0.7
        return (Axis("bend", above[0 if is_hanging else -1].direction, -_STRAIGHT_KNEE, _STRAIGHT_KNEE),)
    if abs(limb @ left) < 0.35 and abs(limb[2]) > 0.5:  # it hangs under the body
        return Axis("swing", left, -_SWING, _SWING), Axis("spread", outline.forward, -_SPREAD, _SPREAD)
    outward = reject(limb, UP)
    lift = unit(cross(outward, UP)) if norm(outward) > 0.01 else left
    return Axis("swing", UP, -_SWING, _SWING), Axis("lift", lift, -_SWING, _SWING)
