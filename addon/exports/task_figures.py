"""Measure each task of a job, for its report."""

from contextlib import suppress
from typing import Any

import bpy

from ...planning_core.errors import InputError
from ...planning_core.progress import Steps
from ..cargo import ghosts, read_cargo
from ..job_file import Job
from ..rig import Rig
from ..shots import lists
from ..units import to_metres
from . import cast, measuring, writing
from .playing import away, moving_objects, read_frames
from .watching import Watcher


def add_figures(job: Job, entries: list[dict[str, Any]], export: writing.Export | None) -> Steps[None]:
    scene, rigs = bpy.context.scene, dict[bpy.types.Object, Rig]()
    own = [
        (number, each)
        for number, each in enumerate(entries)
        if each["status"] == "ok" and each.get("character") and each.get("frames")
    ]
    moving, listed = None, {}
    with suppress(InputError):  # lists that cannot be read were not planned from
        listed = {each["name"]: each for each in lists.read(scene)}
    for number, entry in own:
        task = listed.get(entry.get("name")) or (job.tasks[number] if number < len(job.tasks) else {})
        try:
            armature, frames = scene.objects[entry["character"]], read_frames(entry["frames"])
            moving = moving_objects() if moving is None else moving
            if armature not in rigs:
                rigs[armature] = cast.read_any_rig(armature, frames[0], task.get("bone"))
            apart = task.get("include"), task.get("exclude"), _ghosts(task, frames[0])
            watcher = Watcher(armature, rigs[armature], frames, moving, *apart)
            onlookers = (export.sampler, export.contacts.get(armature)) if export else (None, None)
            figures = yield from measuring.measure(watcher, *onlookers)
        except Exception as error:  # noqa: BLE001 (a planned job is worth more than its figures)
            figures = measuring.unmeasured(
                str(error) if isinstance(error, InputError) else f"Measuring failed: {error!r}"
            )
        entry.update(figures)


def _ghosts(task: dict[str, Any], frame: int) -> list[bpy.types.Object]:
    """Return the goals of a task that only show where its object is to be, which were no obstacles to it."""
    objects, via = bpy.context.scene.objects, task.get("via") or []
    names = [task.get("goal"), *(via if isinstance(via, list | tuple) else [via])]
    places = [objects[each] for each in names if isinstance(each, str) and each in objects]
    if not places or task.get("object") not in objects.keys():  # noqa: SIM118 (Blender's own test takes no None)
        return []
    with away():
        bpy.context.scene.frame_set(frame)
        depsgraph = bpy.context.evaluated_depsgraph_get()
        return ghosts(
            read_cargo(objects[task["object"]], depsgraph, to_metres(bpy.context.scene)), places, depsgraph
        )
