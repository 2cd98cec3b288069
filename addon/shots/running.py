"""Run the tasks of a job as a shot."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import bpy

from ...planning_core.errors import InputError, MotionwrightError
from ...planning_core.progress import Steps
from ..job_file import Job
from ..request import CROWD_TASKS
from ..spelling import kind_of
from . import cues, directing, lists, tracks


def is_listed(task: Mapping[str, Any]) -> bool:
    """Crowds are no part of a shot's lists, and are planned round them."""
    return kind_of(task) not in CROWD_TASKS


def run(job: Job, entries: list[dict[str, Any]]) -> Steps[None]:
    """Fill in the report's entries, but for those of crowds. An error has the `number` of its entry.

    Entries are added for tasks that the job does not list: those saved in its scene, or written for a goal.
    """
    scene = bpy.context.scene
    rows = [row for row, each in enumerate(job.tasks) if is_listed(each)]
    if rows:
        try:
            lists.store(scene, [{"seed": job.seed} | job.tasks[row] for row in rows], job.path)
        except MotionwrightError as error:
            if (number := vars(error).get("number")) is not None:
                error.args, number = (str(error).partition(": ")[2],), rows[number]
            vars(error)["number"] = number
            raise
    numbers = dict(zip((each.name for each in lists.entries(scene)), rows, strict=False))

    def note(tasks: Any) -> None:
        for task in tasks:
            if task["name"] not in numbers:
                numbers[task["name"]] = len(entries)
                entries.append({"status": "failed", "reason": "Not tried", "frames": None, "seconds": 0.0})
            entries[numbers[task["name"]]] |= _entry(task)

    try:
        if job.goal:
            from ..goals.achieving import achieve

            result = yield from achieve(job.goal, job.actions, job.seed)
        else:
            result = yield from directing.plan()
    except MotionwrightError as error:
        with suppress(InputError):
            note(cues.describe(scene))
        if error.task not in numbers and job.goal:
            entries.append({"kind": "goal", "status": "failed", "frames": None, "seconds": 0.0})
        vars(error)["number"] = numbers.get(error.task or "", len(entries) - 1 if job.goal else None)
        raise
    note(result.tasks)
    if entries:
        told = {text for each in result.tasks for text in each["warnings"]}
        first = entries[min(numbers.values(), default=0)]
        first["warnings"] = [
            *first.get("warnings", ()),
            *(each for each in result.warnings if not each.endswith(tuple(told))),
        ]


def _entry(task: Mapping[str, Any]) -> dict[str, Any]:
    entry = {key: task[key] for key in ("kind", "name", "character")}
    if task["status"] == "muted":
        return entry | {"status": "ok", "reason": "", "muted": True}
    if task["status"] not in ("planned", "locked"):
        return entry
    stored = lists.shot_of(bpy.context.scene).tasks[task["name"]]
    actions = {each.obj.name: each.strip.action.name for each in tracks.layers(stored, "task")}
    return entry | {
        "status": "ok",
        "reason": "",
        "frames": list(task["frames"]),
        "seconds": round(task.get("seconds", 0.0), 3),
        "warnings": task["warnings"],
        "action": actions.pop(task["character"]),
        "others": actions,
        "phases": {label: list(frames) for label, frames in task["phases"].items()},
        "grips": [grip | {"frames": list(grip["frames"])} for grip in task["grips"]],
        "figures": {"means": task["means"]} if task["means"] else {},
    }
