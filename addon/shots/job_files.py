"""Write the task lists as a job file, and read them from one."""

import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import bpy

from ...planning_core.errors import InputError
from .. import files
from ..job_file import FORMAT, read_job
from ..spelling import kind_of
from . import cues, lists


def write(scene: bpy.types.Scene, path: Path) -> None:
    """The job names the saved scene, and an output beside itself."""
    path = Path(bpy.path.abspath(str(path))).absolute()
    if path.suffix.lower() not in (".toml", ".json"):
        raise InputError(f'The job file "{path}" must end in .toml or .json.')
    if not bpy.data.filepath:
        raise InputError("A job names its scene, and this one has no file yet. Save it first.")
    if not (tasks := lists.read(scene)):
        raise InputError("The scene has no tasks to export. Add some to a character's list.")
    cues.read_cues(scene)  # a job that cannot run is of no use
    blend = Path(bpy.data.filepath)
    for task in tasks:
        for clip in (*task.get("clips", ()), *(task["clip"] if isinstance(task.get("clip"), list) else ())):
            if "file" in clip:
                clip["file"] = _relative(Path(clip["file"]), path)
    top = {
        "format": FORMAT,
        "scene": _relative(blend, path),
        "output": f"out/{path.stem}.blend",
        "shot": True,
    }
    if path.suffix.lower() == ".json":
        text = json.dumps(top | {"tasks": tasks}, indent=2, ensure_ascii=False)
    else:
        text = "\n\n[[task]]\n".join("\n".join(pairs(each)) for each in (top, *tasks))
    with files.replacing(path) as scratch:
        scratch.write_text(text + "\n", encoding="utf-8")


def _relative(path: Path, job: Path) -> str:
    try:
        return Path(os.path.relpath(path, job.parent)).as_posix()
    except ValueError:  # it is on another drive
        return path.as_posix()


def pairs(table: Mapping[str, Any]) -> list[str]:
    return [
        f"{key if key.isascii() and key.isidentifier() else _toml(key)} = {_toml(value)}"
        for key, value in table.items()
        if value is not None
    ]


def _toml(value: Any) -> str:
    if isinstance(value, Mapping):
        return "{ " + ", ".join(pairs(value)) + " }"
    if isinstance(value, list | tuple):
        return "[" + ", ".join(map(_toml, value)) + "]"
    # TOML spells the rest as JSON does, but for one control character.
    return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")


def read(scene: bpy.types.Scene, path: Path) -> list[str]:
    """Returns warnings about what a task list cannot hold."""
    job = read_job(Path(bpy.path.abspath(str(path))))
    tables, warnings = list[dict[str, Any]](), list[str]()
    for number, task in enumerate(job.tasks, 1):
        kind = kind_of(task)
        if kind in lists.APART or task.get("group"):
            warnings.append(
                f"Task {number} was left out: a task list has no {kind}{' of a group' * ('group' in task)}."
            )
            continue
        table = {key: value for key, value in task.items() if job.shot or key not in ("output", "takes")}
        # Without `shot`, tasks follow one another whoever does them.
        if (
            not job.shot
            and tables
            and "start_frame" not in table
            and table.get("character") != tables[-1].get("character")
        ):
            before = tables[-1].setdefault("name", f"Task {number - 1}")
            tables.append({"kind": "wait", "character": table.get("character"), "until": before})
        tables.append({"seed": job.seed} | table)
    lists.store(scene, tables, job.path)
    return warnings + ["The job's goal was left out. State it in the Goal panel."] * bool(job.goal)
