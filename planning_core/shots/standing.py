"""Plan Wait and Look: come to standing at ease, and then breathe, sway, and turn the head."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from scipy.ndimage import gaussian_filter1d

from ..arrays import Floats
from ..body.body import Body
from ..body.skeleton import Pose
from ..errors import LateError, PlanningError
from ..fields import Target
from ..geometry.rotations import UP, about, apply, facing, from_vectors, norm, wrapped, yaw_of
from ..geometry.world import World
from ..locomotion.passages import Piece, StuckError
from ..locomotion.performance import Performance
from ..locomotion.planner import plan_traverse
from ..locomotion.site import Site
from ..locomotion.stops import furnished, starting_stand, touching_at_first
from ..locomotion.task import Traverse
from ..motion.departure import FADE, turn_joint
from ..motion.easing import RATE, ease
from ..motion.gaze import HEAD_SHARE
from ..motion.hull import Hull
from ..motion.idling import idle_waves
from ..motion.motion import Motion, Phase
from ..motion.timing import minimum_jerk
from ..progress import Progress, Steps
from .postures import Poser, chained
from .task import Look

_UPRIGHT, _AT_EASE = 0.85, 0.04  # of the hips' standing height; an adult's metres
_FARTHEST, _STEEPEST, _BEHIND = np.radians([105.0, 50.0, 100.0])
_EYES = np.array([0.0, 0.0, 0.07])  # from the head's joint: an adult's metres forward, left and up


def settled(body: Body, world: World, pose: Pose, fps: float) -> Steps[Pose]:
    """Return poses that end standing at ease. One that sits, lies, or stands so already, is kept."""
    yield (progress := Progress("Standing", 0.3))
    try:
        site = Site(body, furnished(body, world, pose, (), pose.positions[:1]), pose, (), {})
        touching, stand = touching_at_first(site), starting_stand(site)
        height = pose.positions[body.anatomy.legs[0].upper, 2] / body.scale - stand.place[2]
        if height < _UPRIGHT * site.carriage.hip_height:
            return pose.repeated(1)
        at_ease = site.carriage.standing(stand)
        piece = Piece("walk", at_ease.repeated(round((FADE + 0.1) * RATE)), stand, stand)
        yield progress
        hull = Hull(site.puppet, site.scenery, at_ease)
        motion = yield from Performance(site, [piece], 1.0).motion(hull, touching, fps, None, progress)
    except (PlanningError, StuckError):
        return pose.repeated(1)
    is_there = norm(motion.poses.positions[-1] - pose.positions).max() < _AT_EASE * body.scale
    return pose.repeated(1) if is_there else motion.poses


def turn_to(body: Body, world: World, pose: Pose, place: Floats, yaw: float, fps: float) -> Steps[Motion]:
    """Step to the ground under a place, and face at an angle from +X."""
    return plan_traverse(
        body, world, pose, Traverse(Target("its place", place), heading=yaw + np.pi / 2), fps
    )


def _held(poses: Pose, frames: int) -> Pose:
    """Return so many frames after the first, keeping the last pose for those that are lacking."""
    return poses[np.minimum(np.arange(frames + 1), len(poses.positions) - 1)]


def _busy_hands(poser: Poser, pose: Pose) -> list[int]:
    """Return the sides of the hands that do not hang, and so may rest on something."""
    arms = [arm for arm in poser.puppet.arms if arm.end != arm.lower]
    lines = [pose.positions[arm.end] - pose.positions[arm.lower] for arm in arms]
    return [arm.side for arm, line in zip(arms, lines, strict=True) if line[2] > -0.7 * norm(line)]


def _heading(body: Body, poses: Pose, joint: int) -> Floats:
    return yaw_of(apply(poses.rotations[..., joint, :, :], body.anatomy.left)) - np.pi / 2


def alive(poser: Poser, poses: Pose, seed: int, vigour: float = 1.0) -> Pose:
    """Add breath, a shift of weight and a wandering gaze. They fade in and out, so both ends stay."""
    body, times = poser.body, np.arange(len(poses.positions)) / poser.fps
    fade = vigour * ease(times, 0, 1.2) * ease(times[::-1], 0, 1.2)
    breath, sway, glance = fade * idle_waves(times, seed)
    result, yaws = poses.copy(), _heading(body, poses, poser.pelvis)
    forward, left = facing(yaws), facing(yaws + np.pi / 2)
    shifts = 0.014 * body.scale * sway[:, None] * left
    result.positions[:, body.skeleton.below(poser.pelvis)] += shifts[:, None]
    turn_joint(body.skeleton, result, poser.pelvis, from_vectors(0.022 * sway[:, None] * forward))
    for joint in body.anatomy.spine:
        turns = -0.026 * sway[:, None] * forward - 0.014 * breath[:, None] * left
        turn_joint(body.skeleton, result, joint, from_vectors(turns / len(body.anatomy.spine)))
    for joint in body.anatomy.neck[-1:]:
        turns = 0.06 * glance[:, None] * UP + 0.012 * breath[:, None] * left
        turn_joint(body.skeleton, result, joint, from_vectors(turns))
    poser.plant(result, poses, _busy_hands(poser, poses[-1]))
    return result


def idling(poser: Poser, world: World, poses: Pose, seed: int) -> Pose:
    """Return the poses as `alive` as the room round them allows."""
    trials = (alive(poser, poses, seed, vigour) for vigour in (1.0, 0.3))
    return next((each for each in trials if not poser.fault(world, each)), poses)


def plan_wait(
    body: Body, world: World, pose: Pose, seconds: float | None, fps: float, seed: int
) -> Steps[Motion]:
    """Without `seconds` it lasts only until the character stands at ease."""
    poses, poser = (yield from settled(body, world, pose, fps)), Poser(body, pose, fps)
    frames = max(len(poses.positions) - 1 if seconds is None else round(seconds * fps), 2)
    poses = _held(poses if frames >= len(poses.positions) - 1 else poses[:1], frames)
    return poser.motion(idling(poser, world, poses, seed), Phase("wait", 0, frames))


def plan_look(
    body: Body,
    world: World,
    pose: Pose,
    task: Look,
    fps: float,
    seed: int,
    follow: Callable[[int], Floats],
) -> Steps[Motion]:
    """`follow` gives the (F, 3) places of the target over so many frames after the first, and that one."""
    poser, hips, first = Poser(body, pose, fps), pose.positions[body.anatomy.pelvis], follow(0)[0]
    bearing = float(wrapped(yaw_of(first - hips) - _heading(body, pose, poser.pelvis)))
    poses = yield from settled(body, world, pose, fps)
    turning = 0.45 + 0.3 * min(abs(bearing), 1.5)
    if abs(bearing) > _BEHIND:
        try:
            poses = (yield from turn_to(body, world, pose, hips, float(yaw_of(first - hips)), fps)).poses
            turning = max(turning, 0.6 * len(poses.positions) / fps)
        except PlanningError:
            pass  # it looks over its shoulder
    arrival = round(fps * (turning if task.arrival is None else task.arrival))
    if arrival < 0.5 * turning * fps:
        raise LateError("the turn", round(0.5 * turning * fps) + 1, arrival)
    lead = max(arrival - round(turning * fps), 0)
    if abs(bearing) > _BEHIND:
        poses = chained(pose.repeated(lead + 1), poses)
    leaving = max(
        arrival + round(task.hold * fps), len(poses.positions) - 1 - round(0.7 * fps) * task.go_back
    )
    last = leaving + round(0.7 * fps) * task.go_back
    rows, base = np.arange(last + 1), _held(poses, last)
    weights = minimum_jerk((rows - lead) / min(arrival - lead, 0.9 * fps))
    if task.go_back:
        weights = weights * minimum_jerk((last - rows) / (last - leaving))
    # What ends looking must also end at rest.
    places = follow(last)[np.minimum(rows, last - round(0.5 * fps) * (not task.go_back)).clip(0)]
    places, fault = gaussian_filter1d(places, 0.12 * fps, axis=0, mode="nearest"), None
    for trunk in (0.3, 0.0):
        yield Progress("Looking", 0.8)
        poses = _gazing(poser, alive(poser, base, seed, trunk), places, weights, trunk)
        if (fault := poser.fault(world, poses)) is None:
            phases = [
                Phase("look", 0, arrival),
                Phase("hold", arrival, leaving),
                Phase("return", leaving, last),
            ]
            return replace(
                poser.motion(poses, *(each for each in phases if each.last > each.first)), arrival=arrival
            )
    assert fault
    raise PlanningError(
        f'Looking at {task.target.name} takes the {body.parts[fault.joint]} into "{fault.obstacle}". '
        "Make room.",
        "verify",
        fault.obstacle,
        fault.point,
    )


def _gazing(poser: Poser, poses: Pose, places: Floats, weights: Floats, trunk: float) -> Pose:
    """Turn the neck, and by a share the spine, towards (F, 3) places."""
    body, anatomy, before = poser.body, poser.body.anatomy, poses.copy()
    head = (anatomy.pelvis, *anatomy.spine, *anatomy.neck)[-1]
    axes = poses.rotations[:, head] @ poser.puppet.axes
    lines = places - poses.positions[:, head] - body.scale * axes @ _EYES
    headings, own = _heading(body, poses, anatomy.pelvis), _heading(body, poses, head)
    # What passes behind the back is let go of, rather than followed round to the other shoulder.
    bearings = np.unwrap(wrapped(yaw_of(lines) - headings))
    bearings = bearings - 2 * np.pi * np.round(np.median(bearings) / (2 * np.pi))
    widest = _FARTHEST * (0.7 + trunk)
    yaws = weights * (_limited(bearings, widest) - wrapped(own - headings))
    pitches = _limited(-np.arctan2(lines[:, 2], norm(lines[:, :2])), _STEEPEST / HEAD_SHARE[0])
    pitches = weights * (HEAD_SHARE[0] * pitches + np.arcsin(axes[:, 2, 0].clip(-1, 1)))
    trunk = trunk if anatomy.neck else 1.0
    for joints, share in ((anatomy.spine, trunk), (anatomy.neck, 1 - trunk * bool(anatomy.spine))):
        for joint in joints:
            turn_joint(body.skeleton, poses, joint, about(UP, share * yaws / len(joints)))
    nodding = anatomy.neck or anatomy.spine
    for joint in nodding:
        turns = (pitches / len(nodding))[:, None] * facing(own + yaws + np.pi / 2)
        turn_joint(body.skeleton, poses, joint, from_vectors(turns))
    poser.plant(poses, before, _busy_hands(poser, before[-1]))
    return poses


def _limited(angles: Floats, most: float) -> Floats:
    """Leave small angles as they are, and let large ones come softly to a limit."""
    return angles / (1 + (angles / most) ** 6) ** (1 / 6)
