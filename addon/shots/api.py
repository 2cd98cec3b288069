"""The script functions for shots."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import bpy

from ...planning_core.progress import finish
from . import cues, directing, job_files, lists
from .result import ShotResult

__all__ = ["ShotResult", "check_shot", "export_job", "get_tasks", "import_job", "plan_shot", "set_tasks"]


def get_tasks() -> list[dict[str, Any]]:
    """Return the tasks of all characters' lists, as tables like those of a job file."""
    return lists.read(bpy.context.scene)


def set_tasks(tasks: Iterable[Mapping[str, Any]]) -> None:
    """Replace all task lists. Each table has a "kind", its fields, and perhaps a "name", "mute" and "lock".

    A task that keeps its name, kind and character keeps what was planned for it. The strips of all others go.
    """
    lists.store(bpy.context.scene, tasks)


def check_shot() -> list[dict[str, Any]]:
    """Return how each task stands, without planning.

    Each has its "name", "character" and "kind"; a "status" of "new", "planned", "stale", "locked", "muted" or
    "failed", with a "reason"; and once planned its "frames", "phases", "grips", "means" and "warnings".
    """
    return cues.describe(bpy.context.scene)


def plan_shot() -> ShotResult:
    """Plan the tasks that are new or stale, and join them.

    Raises:
        InputError, PlanningError: Its `task` is the name of the one at fault. Those before it stay planned.
    """
    return finish(directing.plan())


def export_job(path: str | os.PathLike[str]) -> None:
    """Write the task lists as a job file for the scene, which must have been saved."""
    job_files.write(bpy.context.scene, Path(path))


def import_job(path: str | os.PathLike[str]) -> list[str]:
    """Replace the task lists by the tasks of a job file. Returns warnings about any that were left out."""
    return job_files.read(bpy.context.scene, Path(path))
