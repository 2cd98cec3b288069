"""Carry out a Wait or a Look."""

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
from ..frames import excursion, visiting
from ..humanoids import humanoid_reader
from ..lookup import armature_of
from ..planners import Planner
from ..reading import Reading
from ..request import Request
from ..result import Result
from ..rig import read_rig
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
        return plan_look(
            rig.body, world, rig.pose, task, fps, seed, lambda last: _follow(reading, start, last)
        )

    return pipeline.carry_out(
        request, Planner(look, lambda _, task: (task.arrival or 2) + task.hold + 1, read=humanoid_reader)
    )


def _wait(reading: Reading, seed: int, _take: int) -> Steps[Motion]:
    (rig,), world, _, task, fps, *_ = reading
    seconds = task.arrival or (1.0 if task.seconds is None else task.seconds)
    return plan_wait(rig.body, world, rig.pose, seconds or None, fps, seed)


def _follow(reading: Reading, start: int, frames: int) -> Floats:
    """Return where a target is on a frame and so many after it: a character's head, or a thing's middle."""
    scene, target = bpy.context.scene, reading.task.target
    obj: Any = scene.objects.get(target.source or "")
    if obj is None:
        return np.tile(target.position, (frames + 1, 1))
    bone, places = "", []
    if armature := armature_of(obj):
        with visiting(scene, None, start):
            try:
                body = read_rig(armature, bpy.context.evaluated_depsgraph_get()).body
                bone = body.skeleton.names[body.anatomy.neck[-1]] if isinstance(body, Body) else ""
            except (InputError, IndexError):
                pass  # it has no head, and is looked at like a thing
    with excursion(scene, None):
        for frame in range(start, start + frames + 1):
            scene.frame_set(frame)
            shown = (armature if armature and bone else obj).evaluated_get(
                bpy.context.evaluated_depsgraph_get()
            )
            if bone:
                places.append(np.array(shown.matrix_world @ shown.pose.bones[bone].center))
            else:
                places.append(corners(shown, shown.matrix_world).mean(0))
    return transform(reading.rigs[0].to_plan, np.array(places))
