"""Plan Play: put a clip where the character stands, and lead into it."""

import numpy as np

from ..arrays import Floats
from ..body.body import Body
from ..body.skeleton import Pose
from ..errors import PlanningError
from ..geometry.rotations import UP, about, apply, mixed, norm, yaw_of
from ..geometry.world import World
from ..locomotion.site import Site
from ..motion import pacing
from ..motion.easing import RATE
from ..motion.motion import Motion, Phase
from ..motion.verification import faults
from ..navigation.actor import Actor
from ..navigation.capture import capture
from ..navigation.library import build_library
from ..navigation.recording import Recording
from ..progress import Progress, Steps
from .bridging import bridge
from .joining import distance
from .postures import FEET, Joints, Poser, chained
from .task import Play

_RAMP = 0.35  # seconds in which a clip gathers its speed, and loses it
_LOOPS = 0.03  # an adult's metres between the ends of a clip that runs on into itself
_ON_THE_GROUND = 0.05  # an adult's metres by which a clip's own contacts may press into its floor


def plan_play(body: Body, world: World, pose: Pose, task: Play, clip: Recording, fps: float) -> Steps[Motion]:
    """A clip of this very skeleton plays as it is, and any other is fitted to the body.

    Raises:
        InputError: The clip is broken, or of no humanoid.
        PlanningError: It takes the body into something.
    """
    poser = Poser(body, pose, fps)
    if _is_own(body, clip):
        poses, rate = _as_own(body, clip), clip.fps
    else:
        library = yield from build_library([], {}, {})
        actor, reel = Actor(Site(body, world, pose, (), {}), library), capture(clip).reel
        reel = reel[: round((len(clip.poses.positions) - 1) / clip.fps * RATE) + 1]  # it repeats a short loop
        poses, rate = actor.puppet.poses(actor.retarget(reel, False, False).tracks), RATE
        poses = _trimmed(body, poses)
    yield Progress("Placing the clip", 0.5)
    # Only the body is played. What else the rig has, such as a root bone, stays.
    outside, poses = body.carriers < 0, _placed(poser, poses, pose)
    if distance(poser, poses[0], _placed(poser, poses[-1:], poses[0])[0]) < _LOOPS:
        laps = [_timed(poser, _looped(poser, poses, task.repeat), rate * task.speed)]
    else:
        laps = [_timed(poser, poses, rate * task.speed)] * task.repeat
    parts, phases, frame = list[Pose](), list[Phase](), 0
    for each in laps:
        standing = parts[-1][-1] if parts else pose
        lap = _placed(poser, each, standing) if parts else each
        lap.rotations[:, outside], lap.positions[:, outside] = (
            pose.rotations[outside],
            pose.positions[outside],
        )
        for label, part in (("lead in", bridge(poser, standing, lap[0])), ("play", lap)):
            parts.append(part)
            phases.append(Phase(label, frame, frame := frame + len(part.positions) - 1))
    poses = chained(*parts)
    yield from _check(poser, world, poses, clip.name)
    return poser.motion(poses, *phases)


def _is_own(body: Body, clip: Recording) -> bool:
    own, other = body.skeleton, clip.skeleton
    if own.names != other.names or clip.anatomy is None:
        return False
    spans = [norm(each.positions - each.positions[body.anatomy.pelvis]) for each in (own, other)]
    return bool(np.abs(spans[0] - spans[1]).max() < 1e-3 * body.scale)


def _as_own(body: Body, clip: Recording) -> Pose:
    """The armature that played the clip may face another way than this one."""
    assert clip.anatomy
    turn = about(UP, yaw_of(clip.anatomy.forward) - yaw_of(body.anatomy.forward))
    return Pose(clip.poses.rotations @ turn, clip.poses.positions.copy())


def _trimmed(body: Body, poses: Pose) -> Pose:
    """Cut off the jolts that a capture often has in its first and last moments."""
    jolts, edge = np.flatnonzero(pacing.snaps(body, poses, RATE)[3:-3] > pacing.MOST_SNAP) + 3, RATE // 3
    count = len(poses.positions)
    first, end = (
        jolts[jolts < edge].max(initial=-3) + 3,
        jolts[jolts > count - edge].min(initial=count + 2) - 2,
    )
    return poses[int(first) : int(end)] if end - first > edge else poses


def _placed(poser: Poser, poses: Pose, standing: Pose) -> Pose:
    """Turn and move poses so that the first faces like another, with its soles on the same floor."""

    def place(pose: Pose) -> tuple[Floats, float]:
        hips = pose.positions[[leg.upper for leg in poser.puppet.legs]]
        soles = np.concatenate(poser.soles(pose.repeated(1)), axis=1)[0]
        return np.append(soles[:, :2].mean(0), soles[:, 2].min()), float(yaw_of(hips[0] - hips[1]))

    (origin, yaw), (wanted, heading) = place(poses[0]), place(standing)
    # A clip may begin in the air.
    origin[2] = np.quantile(np.concatenate(poser.soles(poses), axis=1)[..., 2].min(1), 0.1)
    turn = about(UP, heading - yaw)
    return Pose(turn @ poses.rotations, wanted + apply(turn, poses.positions - origin))


def _looped(poser: Poser, poses: Pose, count: int) -> Pose:
    """Let each lap begin where the last one ends, and ease away what its pose differs by."""
    laps, fade = [poses], np.linspace(1, 0, len(poses.positions)) ** 2
    for _ in range(count - 1):
        end, lap = poser.joints(laps[-1][-1:]), _placed(poser, poses, laps[-1][-1])
        lap.positions[..., 2] += poses.positions[0, poser.pelvis, 2] - lap.positions[0, poser.pelvis, 2]
        turns, offsets = poser.joints(lap)
        turns = mixed(turns, end.turns @ turns[0].swapaxes(-1, -2) @ turns, fade)
        laps.append(poser.poses(Joints(turns, offsets + fade[:, None, None] * (end.offsets - offsets[0]))))
    return chained(*laps)


def _timed(poser: Poser, poses: Pose, rate: float) -> Pose:
    """Take poses at a rate to the scene's frames. An end that is not at rest is slowed to it."""
    last, parts = len(poses.positions) - 1, sorted(poser.body.parts)
    if not last:
        return poses[np.zeros(2, int)]
    seconds, ends = last / rate, poses.positions[[0, 1, last - 1, last]][:, parts]
    speeds = norm(ends[[1, 3]] - ends[[0, 2]]).max(1) * rate / poser.body.scale
    first_ramp, last_ramp = np.where(speeds > 0.1, min(_RAMP, 0.5 * seconds), 1e-6)
    times = np.linspace(0, 1, max(round((seconds + (first_ramp + last_ramp) / 2) * poser.fps), 2) + 1)
    times = times * (len(times) - 1) / poser.fps
    middles = (times[1:] + times[:-1]) / 2
    paces = np.minimum(middles / first_ramp, 1) * np.minimum((times[-1] - middles) / last_ramp, 1)
    return poser.sampled(poses, last * np.r_[0, np.cumsum(paces)] / paces.sum())


def _check(poser: Poser, world: World, poses: Pose, name: str) -> Steps[None]:
    body = poser.body
    floor = np.concatenate(poser.soles(poses[:1]), axis=1)[..., 2].min()
    for first in range(0, len(poses.positions), 100):
        yield Progress("Verifying", 0.8)
        for fault in faults(body, world, poses[first : first + 100], {}, FEET):
            is_floor = abs(fault.point[2] - floor) < 0.01 * body.scale
            if not is_floor or _ON_THE_GROUND * body.scale < fault.depth < np.inf:
                raise PlanningError(
                    f'The clip "{name}" takes the {body.parts[fault.joint]} into "{fault.obstacle}". '
                    "Make room, or play it in another place or facing another way.",
                    "verify",
                    fault.obstacle,
                    fault.point,
                )
