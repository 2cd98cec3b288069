"""Check poses against the world with the skin itself, independently of the capsules that planned them."""

from collections.abc import Collection, Iterator
from typing import NamedTuple

import numpy as np

from ..arrays import Floats, Ints
from ..body.shell import Part, Shell
from ..body.skeleton import Pose
from ..errors import PlanningError, spell_length
from ..geometry.rotations import inner
from ..geometry.world import World
from ..progress import Progress, Steps

# In an adult's metres.
_RESTING_DEPTH, _RESTING_SOLE_DEPTH = 0.02, 0.05
_DEPTH, _TOUCH_DEPTH = 0.003, 0.0095
_UNMOVED = 0.0001
_SKIN_BEYOND_CAPSULES = 0.025  # blending can draw skin this far out of the capsules

_POINTS_AT_ONCE = 40_000


class Intrusion(NamedTuple):
    """The deepest that the skin which rides on one joint goes into an obstacle."""

    depth: float
    joint: int
    obstacle: str
    point: Floats
    moments: Ints  # the poses in which it is at least half as deep


def intrusions(
    body: Shell, world: World, poses: Pose, only: Collection[int] | None = None
) -> Iterator[Intrusion]:
    """Yield an Intrusion for each joint, or each of `only`, whose skin is behind a surface in some pose.

    Skin is behind a surface if that lies between it and the inside of its part, which also holds for open
    meshes. Its depth is its distance from the nearest surface, or from that one's plane if that is less.
    """
    return filter(None, _search(body, world, poses, only))


def _search(
    body: Shell, world: World, poses: Pose, only: Collection[int] | None
) -> Iterator[Intrusion | None]:
    """Yield the `intrusions`, and None wherever the work may pause."""
    ends = body.capsule_ends(poses)
    limits = np.tile(body.capsules.radii + _SKIN_BEYOND_CAPSULES * body.scale, len(ends))
    near = (
        world.nearest(ends[:, :, 0], ends[:, :, 1].reshape(-1, 3), limits).triangles.reshape(len(ends), -1)
        >= 0
    )
    # A planted foot, or a hand as seen from what it holds, need not be checked again and again.
    travelled = np.cumsum(np.abs(np.diff(ends, axis=0)).max((2, 3)), axis=0) // (_UNMOVED * body.scale)
    near[1:] &= np.diff(travelled, axis=0, prepend=0) > 0
    if only is not None:
        near &= np.isin(body.capsules.joints, list(only))
    for joint in np.unique(body.capsules.joints[near.any(0)]):
        rows = np.flatnonzero(near[:, body.capsules.joints == joint].any(1))
        parts, at_once = [], poses_at_once(body, joint)
        for some in np.split(rows, range(at_once, len(rows), at_once)):
            yield None
            moments, *others = skin_depths(body, world, poses[some], joint)
            parts.append((some[moments], *others))
        moments, depths, triangles, points = map(np.concatenate, zip(*parts, strict=True))
        if len(depths):
            worst, deep = depths.argmax(), np.unique(moments[depths >= 0.5 * depths.max()])
            yield Intrusion(
                float(depths[worst]), int(joint), world.owner(triangles[worst]), points[worst], deep
            )


def poses_at_once(body: Shell, joint: int) -> int:
    """Return in how many poses `skin_depths` can look at a joint within a short step."""
    return _POINTS_AT_ONCE // max(len(body.points_on(joint)), 1) + 1


def skin_depths(body: Shell, world: World, poses: Pose, joint: int) -> tuple[Ints, Floats, Ints, Floats]:
    """For the skin on one joint that is behind a surface, return the pose, depth, triangle and place."""
    chosen = body.points_on(joint)
    if not len(chosen):
        return chosen, np.zeros(0), chosen, np.zeros((0, 3))
    points, flesh = body.skin.posed(body.skeleton, poses, chosen), ~body.skin.gear[chosen]
    # The middle of a foot can be under a soft floor, and that of a fingertip inside a bar. Their joints
    # cannot, or a bone would pierce it.
    by_joint = body.parts[joint].kind in ("foot", "finger") or not flesh.any()
    insides = poses.positions[:, joint] if by_joint else points[:, flesh].mean(1)
    points = points.reshape(-1, 3)
    hits = world.crossings(np.repeat(insides, len(chosen), axis=0), points)
    behind = np.flatnonzero(hits.triangles >= 0)
    depths = np.abs(inner(points[behind] - hits.points[behind], world.normals(hits.triangles[behind])))
    depths = world.nearest(points[behind], points[behind], depths).distances
    return behind // len(chosen), depths, hits.triangles[behind], hits.points[behind]


def pierced_bones(
    body: Shell, world: World, poses: Pose, with_digits: bool, only: Collection[int] | None = None
) -> tuple[Ints, Ints, Ints, Floats]:
    """For each bone through a surface, return the pose, its upper joint, the triangle and the place."""
    parents = body.skeleton.parents
    joints = [
        joint
        for joint, part in body.parts.items()
        if parents[joint] in body.parts and (with_digits or part.kind != "finger")
    ]
    joints += [
        toe for toe in getattr(body, "toes", ()) if with_digits and toe >= 0 and parents[toe] in body.parts
    ]
    joints = [joint for joint in joints if only is None or parents[joint] in only]
    hits = world.crossings(poses.positions[:, parents[joints]], poses.positions[:, joints].reshape(-1, 3))
    found = np.flatnonzero(hits.triangles >= 0)
    moments, bones = np.divmod(found, max(len(joints), 1))
    return moments, parents[joints][bones], hits.triangles[found], hits.points[found]


def _pierced_bones(
    body: Shell, world: World, poses: Pose, with_digits: bool, only: Collection[int] | None = None
) -> Iterator[Intrusion]:
    for moment, joint, triangle, point in zip(
        *pierced_bones(body, world, poses, with_digits, only), strict=True
    ):
        yield Intrusion(np.inf, int(joint), world.owner(triangle), point, np.array([moment]))


def contacts_at(body: Shell, world: World, pose: Pose) -> Iterator[tuple[Intrusion, bool]]:
    """Yield where one pose is in something, and whether that is too deep to be resting on it."""
    poses = pose.repeated(1)
    for found in [*intrusions(body, world, poses), *_pierced_bones(body, world, poses, with_digits=False)]:
        allowed = _RESTING_SOLE_DEPTH if body.parts[found.joint].kind == "foot" else _RESTING_DEPTH
        yield found, found.depth > body.scale * allowed


def start_error(body: Shell, found: Intrusion) -> PlanningError:
    how = "passes through" if found.depth > 0.1 * body.scale else f"is {spell_length(found.depth)} inside"
    return PlanningError(
        f"The starting pose is in collision: the {body.parts[found.joint]}, or what it carries, {how} "
        f'"{found.obstacle}". Move or pose the character clear of it, or hide it from renders.',
        "start",
        found.obstacle,
        found.point,
    )


def check_start(body: Shell, world: World, pose: Pose) -> dict[int, float]:
    """Accept resting contact, and return its depth for each joint that has some.

    Raises:
        PlanningError: The pose is inside something.
    """
    resting = {}
    for found, too_deep in contacts_at(body, world, pose):
        if too_deep:
            raise start_error(body, found)
        resting[found.joint] = found.depth
    return resting


def faults(
    body: Shell,
    world: World,
    poses: Pose,
    resting: dict[int, float],
    pressed: Collection[Part],
    only: Collection[int] | None = None,
) -> Iterator[Intrusion]:
    """Yield the places where poses break the motion standard. A bone through a surface is infinitely deep.

    `resting` is the result of `check_start`, and `pressed` holds the parts that press on something.
    """
    yield from (
        each for each in intrusions(body, world, poses, only) if _is_too_deep(body, each, resting, pressed)
    )
    yield from _pierced_bones(body, world, poses, True, only)


def all_faults(
    body: Shell,
    world: World,
    poses: Pose,
    resting: dict[int, float],
    pressed: Collection[Part],
    progress: Progress,
) -> Steps[list[Intrusion]]:
    """List the `faults`, in steps that stay short however dense the skin is."""
    found = []
    for each in _search(body, world, poses, None):
        if each is None:
            yield progress
        elif _is_too_deep(body, each, resting, pressed):
            found.append(each)
    return [*found, *_pierced_bones(body, world, poses, True)]


def _is_too_deep(body: Shell, found: Intrusion, resting: dict[int, float], pressed: Collection[Part]) -> bool:
    allowed = _TOUCH_DEPTH if body.parts[found.joint] in pressed else _DEPTH
    return found.depth > resting.get(found.joint, 0.0) + allowed * body.scale


def first_fault(
    body: Shell, world: World, poses: Pose, resting: dict[int, float], touching: set[int]
) -> Intrusion | None:
    """Return the first of `faults`, apart from bones that pierce something from the start.

    `touching` holds the sides whose hands press on something.
    """
    pressed = {Part(kind, side) for kind in ("forearm", "hand", "finger") for side in touching}
    at_start = {found.joint for found in _pierced_bones(body, world, poses[:1], with_digits=True)}
    found = faults(body, world, poses, resting, pressed)
    return next((each for each in found if np.isfinite(each.depth) or each.joint not in at_start), None)
