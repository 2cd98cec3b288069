"""What a job measures and writes once its tasks are planned."""

from collections import Counter
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

import bpy

from ...planning_core.errors import InputError
from ...planning_core.progress import Steps
from .. import files
from ..cargo import ghosts, read_cargo
from ..job_file import Job, on_disk, spelled_path
from ..rig import Rig
from ..shots import lists
from . import cast, measuring, writing
from .labels import Entry
from .playing import away, moving_objects, read_frames, to_metres
from .watching import Watcher


def check(job: Job) -> None:
    """Raise InputError, before anything is planned, if an export cannot be written from the open scene."""
    if job.exports:
        armatures = [obj for obj in bpy.context.scene.objects if obj.type == "ARMATURE"]
        # Who will be a character is not known yet, so each name that a BVH could get is tried.
        for characters in filter(None, (armatures, armatures[:1])):
            writing.checked_paths(job.output.with_suffix(""), job.exports, characters, _inputs(job))


def write(job: Job, report: dict[str, Any]) -> Steps[None]:
    """Add measurements to the report, and write the .blend and the exports: all of them or none."""
    done = [each for each in report["tasks"] if each["status"] == "ok" and each.get("frames")]
    export = None
    if job.exports:
        ends = [frame for each in done for frame in each["frames"]]
        frames = read_frames((min(ends), max(ends)) if ends else None)
        export = writing.Export(job.output.with_suffix(""), job.exports, frames, inputs=_inputs(job))
    yield from _measure(job, report["tasks"], export)
    with ExitStack() as commit:
        written = (yield from export.write(commit, _named(done))) if export else writing.Written([], [])
        files.save_scene(job.output)
    report |= measuring.summed_up(done)
    report |= {"exports": [each.name for each in written.files], "export_warnings": written.warnings}


def _named(entries: list[dict[str, Any]]) -> list[Entry]:
    """Call tasks that have no name by their kind: "reach", "reach 2". A correction is no action."""
    counts, named = Counter[str](), list[Entry]()
    for entry in (
        each for each in entries if each.get("character") and each["kind"].strip().lower() != "correct"
    ):
        counts[kind := entry["kind"].strip().lower()] += 1
        named.append(
            {"name": f"{kind} {counts[kind]}".removesuffix(" 1"), "phases": {}} | entry | {"kind": kind}
        )
    return named


def _inputs(job: Job) -> list[Path]:
    """Return the files that a job reads: itself, its scenes, and its clips, however those are listed."""
    found = [job.path, *(job.scene if isinstance(job.scene, tuple) else [job.scene])]
    waiting: list[Any] = [task.get(key) for task in job.tasks for key in ("clip", "clips")]
    while waiting:
        value = waiting.pop()
        if isinstance(value, dict | list):
            waiting += value.values() if isinstance(value, dict) else value
        elif isinstance(value, str) and value.isprintable() and value.strip():
            with suppress(InputError, OSError, ValueError):  # the task itself says what is wrong with it
                path = on_disk(spelled_path(job.path.parent, "clip", value))
                found += path.glob("*.[bB][vV][hH]") if path.is_dir() else [path] * path.is_file()
    return found


def _measure(job: Job, entries: list[dict[str, Any]], export: writing.Export | None) -> Steps[None]:
    scene, rigs = bpy.context.scene, dict[bpy.types.Object, Rig]()
    own = [
        (number, each)
        for number, each in enumerate(entries)
        if each["status"] == "ok" and each.get("character") and each.get("frames")
    ]
    moving = moving_objects() if own else {}
    listed = {each["name"]: each for each in lists.read(scene)}
    for number, entry in own:
        task = listed.get(entry.get("name")) or (job.tasks[number] if number < len(job.tasks) else {})
        try:
            armature, frames = scene.objects[entry["character"]], read_frames(entry["frames"])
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
        return ghosts(read_cargo(objects[task["object"]], depsgraph, to_metres()), places, depsgraph)
