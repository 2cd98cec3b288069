"""What a job measures and writes once its tasks are planned. To import this loads nothing heavy."""

from collections import Counter
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

import bpy

from ...planning_core.errors import InputError
from ...planning_core.progress import Steps
from .. import files
from ..job_file import Job, on_disk, spelled_path
from ..launch import choose_cache_folder
from ..spelling import kind_of
from .paths import checked_paths


def check(job: Job) -> None:
    """Raise InputError, before anything is planned, if an export cannot be written from the open scene."""
    if job.exports:
        armatures = [obj for obj in bpy.context.scene.objects if obj.type == "ARMATURE"]
        # Who will be a character is not known yet, so each name that a BVH could get is tried.
        for characters in filter(None, (armatures, armatures[:1])):
            checked_paths(job.output.with_suffix(""), job.exports, characters, _inputs(job))


def write(job: Job, report: dict[str, Any]) -> Steps[None]:
    """Add measurements to the report, and write the .blend and the exports: all of them or none."""
    choose_cache_folder()
    from . import measuring, task_figures, writing
    from .playing import read_frames

    done = [each for each in report["tasks"] if each["status"] == "ok" and each.get("frames")]
    export = None
    if job.exports:
        ends = [frame for each in done for frame in each["frames"]]
        frames = read_frames((min(ends), max(ends)) if ends else None)
        export = writing.Export(job.output.with_suffix(""), job.exports, frames, inputs=_inputs(job))
    yield from task_figures.add_figures(job, report["tasks"], export)
    with ExitStack() as commit:
        written = (yield from export.write(commit, _named(done))) if export else writing.Written([], [])
        files.save_scene(job.output)
    report |= measuring.summed_up(done)
    report |= {"exports": [each.name for each in written.files], "export_warnings": written.warnings}


def _named(entries: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Call tasks that have no name by their kind: "reach", "reach 2". A correction is no action."""
    counts, named = Counter[str](), []
    for entry in (each for each in entries if each.get("character") and kind_of(each) != "correct"):
        counts[kind := kind_of(entry)] += 1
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
