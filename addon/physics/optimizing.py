"""Carry out the task `optimize`: read the rig and its key poses, plan, and key."""

from collections.abc import Collection
from contextlib import suppress
from typing import Any

import bpy
import numpy as np

from ...planning_core.errors import InputError
from ...planning_core.motion.motion import Motion
from ...planning_core.physics.spacetime.planner import Brief, plan_optimize
from ...planning_core.physics.spacetime.storyboard import Posed
from ...planning_core.physics.spacetime.task import MOST_POSES
from ...planning_core.progress import Steps
from .. import pipeline, versions
from ..baking.channels import playing_strips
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
    tag: dict[str, Any] = {}

    def read(request: Request, start: int) -> Reading:
        reading = read_scene(request, start, _read_rig)
        armature = find_character(bpy.context.scene, request.character)
        matches = _key_frames(request, armature, start)
        first, keyed = _keyed_frames(armature)
        tag.update(
            format=FORMAT,
            first=min(first, start),
            frames=[*(each for each in keyed if each < start), start, *matches],
        )
        with excursion(bpy.context.scene, armature):
            matrices = [
                play(bpy.context.scene, armature, reading.rigs[0], np.array([each]))[0] for each in matches
            ]
        poses = []
        for (frame, match), each in zip(matches.items(), matrices, strict=True):
            if not np.isfinite(each).all():
                raise InputError(
                    f'The pose of "{armature.name}" on frame {frame} is NaN or infinite. Repair its keys.'
                )
            poses.append(Posed((frame - start) / reading.fps, match, reading.rigs[0].poses_from(each)))
        return reading._replace(task=Brief(reading.task, poses, start))

    result = yield from pipeline.carry_out(request, Planner(_plan, _seconds, read=read))
    result.action[_TAG] = tag | {"last": result.frames[1]}
    return result


def _plan(reading: Reading, _seed: int, _take: int) -> Steps[Motion]:
    (rig,) = reading.rigs
    return plan_optimize(rig.body, reading.world, rig.pose, reading.task, reading.fps)


def _seconds(_rig: Rig, brief: Brief) -> float:
    times = [*(each.seconds for each in brief.poses), *(row.last for row in brief.task.contacts)]
    # Half a frame or more, so that its own last key does not count as animation that is cut off.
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
            each: "auto"
            for each in _keyed_frames(armature)[1]
            if start < each and (end is None or each <= end)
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


def _keyed_frames(armature: bpy.types.Object) -> tuple[int, list[int]]:
    """Return the frames that the animator has keyed, after the first that any has."""
    animation, strips = armature.animation_data, playing_strips(armature)
    action = animation.action if animation else None
    curves = versions.curves_of(action, versions.slot_of(animation)) if action else []
    times = [fetch(curve.keyframe_points, "co", 2, np.float32)[:, 0] for curve in curves if not curve.mute]
    frames = set(np.concatenate([[], *times]).round().astype(int).tolist())
    holder = action or (strips[-1].action if strips else None)
    if (tag := holder.get(_TAG) if holder else None) and tag.get("format") == FORMAT:
        frames = {each for each in frames if not tag["first"] - 1 <= each <= tag["last"]} | set(tag["frames"])
    return min(frames, default=2**30), sorted(frames)
