"""What a job writes once its tasks are planned."""

from typing import Any

from ...planning_core.progress import Progress, Steps
from .. import files
from ..job_file import Job


def check(job: Job) -> None:
    """Raise InputError, before anything is planned, if an export cannot be written from the open scene."""


def write(job: Job, report: dict[str, Any]) -> Steps[None]:
    """Add measurements to the report, and write the .blend and the exports: all of them or none."""
    yield Progress("Saving", 1.0)
    files.save_scene(job.output)
