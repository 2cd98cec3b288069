"""Carry out the task `optimize`: read the rig and its key poses, plan, and key."""

from collections.abc import Collection, Iterable
from contextlib import suppress

import bpy
import numpy as np

from ...planning_core.body.skeleton import Pose
from ...planning_core.errors import InputError
from ...planning_core.motion.motion import Motion
from ...planning_core.physics.spacetime.planner import Brief, plan_optimize
from ...planning_core.physics.spacetime.storyboard import Posed
from ...planning_core.physics.spacetime.task import MOST_POSES
from ...planning_core.progress import Steps
from .. import pipeline, versions
from ..baking.channels import playing_curves, playing_strips
from ..baking.playback import play
from ..frames import excursion
from ..layouts.rigify import is_rigify
from ..lookup import find_character
from ..meshes import fetch
from ..planners import Planner
from ..reading import Reading, read_humanoid, read_scene
from ..request import Request
from ..result import Result
from ..rig import Rig
from .jointed_rig import read_jointed_rig

FORMAT = 1
# On a new action: which of its many keys were the key poses, so that planning again takes just those.
_TAG = "motionwright_key_poses"
_FEWEST_HUMANOID_BONES = 9
_USUAL_SECONDS = 3.0


def carry_out(request: Request) -> Steps[Result]:
    keyed, later, ends_as_keyed = list[int](), list[int](), False

    def read(request: Request, start: int) -> Reading:
        nonlocal keyed, later, ends_as_keyed
        reading = read_scene(request, start, _read_rig)
        armature, rig = find_character(bpy.context.scene, request.character), reading.rigs[0]
        matches = _key_frames(request, armature, start)
        poses = [
            Posed((frame - start) / reading.fps, match, pose)
            for (frame, match), pose in zip(matches.items(), _poses(armature, rig, matches), strict=True)
        ]
        frames = _keyed_frames(armature)
        keyed = [*(each for each in frames if each < start), start, *matches]
        later = [each for each in frames if each > keyed[-1] and request.options.output == "insert"]
        ends_as_keyed = bool(poses) and _ends_on(poses[-1], reading, armature)
        return reading._replace(task=Brief(reading.task, poses, start))

    def handing_back(brief: Brief) -> Brief | None:
        return brief if ends_as_keyed and request.options.output == "insert" else None

    result = yield from pipeline.carry_out(request, Planner(_plan, _seconds, handing_back, read))
    result.action[_TAG] = {"format": FORMAT, "frames": keyed + later, "last": max([result.frames[1], *later])}
    return result


def _poses(armature: bpy.types.Object, rig: Rig, frames: Iterable[int]) -> list[Pose]:
    scene, poses = bpy.context.scene, []
    with excursion(scene, armature):
        for frame in frames:
            if not np.isfinite(matrices := play(scene, armature, rig, np.array([frame]))[0]).all():
                raise InputError(
                    f'The pose of "{armature.name}" on frame {frame} is NaN or infinite. Reset it.'
                )
            poses.append(rig.poses_from(matrices))
    return poses


def _ends_on(last: Posed, reading: Reading, armature: bpy.types.Object) -> bool:
    """Tell whether the animation that is there can go on after the motion, with no jump."""
    task, rig = reading.task, reading.rigs[0]
    if task.goal or task.contacts or last.match == "loose" or task.end_frame not in (None, last.seconds):
        return False
    # The motion moves the body's own top bone, so whatever is above that must have stood still.
    above = rig.body.carriers < 0
    stand = np.allclose(
        last.pose.positions[above], rig.pose.positions[above], atol=1e-4 * rig.body.scale, rtol=0
    )
    return stand and all(curve.data_path.startswith("pose.") for curve in playing_curves(armature))


def _plan(reading: Reading, _seed: int, _take: int) -> Steps[Motion]:
    (rig,) = reading.rigs
    return plan_optimize(rig.body, reading.world, rig.pose, reading.task, reading.fps)


def _seconds(_rig: Rig, brief: Brief) -> float:
    times = [*(each.seconds for each in brief.poses), *(row.last for row in brief.task.contacts)]
    # A little more, so that its own last key does not count as animation that is cut off.
    return (brief.task.end_frame or max(times, default=0) + _USUAL_SECONDS * bool(brief.task.goal)) + 1e-3


def _read_rig(armature: bpy.types.Object, dropped: Collection[int]) -> Rig:
    if is_rigify(armature):
        return read_humanoid(armature, "be optimised with Rigify's controls", dropped)
    if len(armature.data.bones) >= _FEWEST_HUMANOID_BONES:
        with suppress(InputError):
            return read_humanoid(armature, "", dropped)
    return read_jointed_rig(armature, dropped)


def _key_frames(request: Request, armature: bpy.types.Object, start: int) -> dict[int, str]:
    """Return how each key pose after the start is to be matched, by frame and in order."""
    values, end = request.values, request.values["end_frame"]
    matches = {row["frame"]: row["match"] for row in values["poses"]}
    if len(matches) < len(values["poses"]):
        raise InputError("poses gives one frame twice. Keep one row for each.")
    if end is not None and max(matches, default=end) > end:
        raise InputError(f"poses has frame {max(matches)}, which is after the end_frame {end}.")
    has_places = values["goal"] is not None or any(row["at"] is not None for row in values["contacts"])
    if not matches and not has_places:
        matches = {
            each: "auto" for each in _keyed_frames(armature) if start < each and (end is None or each <= end)
        }
        if len(matches) > MOST_POSES:
            raise InputError(
                f'"{armature.name}" has keys on {len(matches)} frames after frame {start}, and the limit is '
                f"{MOST_POSES} key poses. List the frames that matter under poses, or give an end_frame."
            )
    matches.pop(start, None)
    if not (matches or has_places or values["contacts"]):
        raise InputError(
            f'"{armature.name}" has no key poses after frame {start}. Key some and start on the first, '
            "or give a goal."
        )
    return dict(sorted(matches.items()))


def _keyed_frames(armature: bpy.types.Object) -> list[int]:
    """Return the frames that the animator has keyed, in order."""
    animation, strips = armature.animation_data, playing_strips(armature)
    action = animation.action if animation else None
    curves = versions.curves_of(action, versions.slot_of(animation)) if action else []
    times = [fetch(curve.keyframe_points, "co", 2, np.float32)[:, 0] for curve in curves if not curve.mute]
    frames = set(np.concatenate([[], *times]).round().astype(int).tolist())
    holder = action or (strips[-1].action if strips else None)
    if (tag := holder.get(_TAG) if holder else None) and tag.get("format") == FORMAT:
        frames = {each for each in frames if each > tag["last"]} | set(tag["frames"])
    return sorted(frames)
