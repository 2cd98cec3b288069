"""Carry out a Wait or a Look."""

from contextlib import suppress
from functools import partial
from typing import Any

import bpy
import numpy as np

from ...planning_core.arrays import Floats
from ...planning_core.body.body import Body
from ...planning_core.errors import InputError
from ...planning_core.geometry.rotations import transform
from ...planning_core.motion.motion import Motion
from ...planning_core.progress import Steps
from ...planning_core.shots.standing import plan_look, plan_wait
from .. import pipeline
from ..baking.playback import sampled
from ..frames import excursion, visiting
from ..humanoids import humanoid_reader
from ..lookup import armature_of
from ..planners import Planner
from ..reading import Reading
from ..request import Request
from ..result import Result
from ..rig import read_rig
from ..slicing import READING, in_steps
from .signatures import corners


def carry_out(request: Request) -> Steps[Result]:
    values, scene = request.values, bpy.context.scene
    if request.kind == "wait":
        if values["until"]:
            raise InputError("until is for a wait in a task list. Here, give seconds or an arrival frame.")
        if values["seconds"] and values["arrival"] is not None:
            raise InputError("seconds and arrival both say how long to wait. Leave one of them out.")
        planner = Planner(_wait, lambda _, task: task.arrival or task.seconds or 1, read=humanoid_reader)
        return pipeline.carry_out(request, planner)
    start = scene.frame_current if request.options.start_frame is None else request.options.start_frame

    def look(reading: Reading, seed: int, _take: int) -> Steps[Motion]:
        (rig,), world, _, task, fps, *_ = reading
        head = yield from in_steps(lambda: _head(task.target.source, start))
        yield READING
        follow = partial(_follow, reading, head, start)
        return (yield from plan_look(rig.body, world, rig.pose, task, fps, seed, follow))

    return pipeline.carry_out(
        request, Planner(look, lambda _, task: (task.arrival or 2) + task.hold + 1, read=humanoid_reader)
    )


def _wait(reading: Reading, seed: int, _take: int) -> Steps[Motion]:
    (rig,), world, _, task, fps, *_ = reading
    seconds = task.arrival or (1.0 if task.seconds is None else task.seconds)
    return plan_wait(rig.body, world, rig.pose, seconds or None, fps, seed)


def _head(name: str | None, start: int) -> str:
    """Name the head bone of the character that an object belongs to, or return an empty string."""
    scene = bpy.context.scene
    if armature := armature_of(scene.objects.get(name or "")):
        with visiting(scene, None, start), suppress(InputError, IndexError):
            body = read_rig(armature, bpy.context.evaluated_depsgraph_get()).body
            return body.skeleton.names[body.anatomy.neck[-1]] if isinstance(body, Body) else ""
    return ""


def _follow(reading: Reading, head: str, start: int, frames: int) -> Floats:
    """Return where a target is on a frame and so many after it: a character's head, or a thing's middle."""
    scene, target = bpy.context.scene, reading.task.target
    obj: Any = scene.objects.get(target.source or "")
    if obj is None:
        return np.tile(target.position, (frames + 1, 1))
    if has_head := (armature := armature_of(obj)) and head in armature.pose.bones:
        obj = armature

    def look(depsgraph: bpy.types.Depsgraph) -> Floats:
        shown = obj.evaluated_get(depsgraph)
        if has_head:
            return np.array(shown.matrix_world @ shown.pose.bones[head].center)
        return corners(shown, shown.matrix_world).mean(0)

    with excursion(scene, None):
        places = sampled(scene, obj, start + np.arange(frames + 1), look)
    return transform(reading.rigs[0].to_plan, np.array(places))
