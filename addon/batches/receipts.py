"""Tell whether a run is done. Its report is written last, and says from what and with what outcome."""

import hashlib
import json
import os
import uuid
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

from ...planning_core.errors import InputError
from ..job_file import Job
from .sweeps import Table

OK, NO_PLAN, BAD_INPUT = "ok", "no_plan", "bad_input"
CRASHED, TIMED_OUT, PENDING = "crashed", "timed_out", "pending"
STATUSES = (OK, NO_PLAN, BAD_INPUT, CRASHED, TIMED_OUT, PENDING)


def outcome(status: str, reason: str = "", **known: Any) -> Table:
    """Return all that a summary says of how a run ended."""
    unknown = ("stage", "blocker", "task", "clearance", "foot_slip", "seconds", "memory_mb")
    return {"status": status, "reason": reason, **dict.fromkeys(unknown), "files": [], **known}


def fingerprint(table: Table, changes: Table) -> str:
    """What a job says counts, and not how its file is laid out."""
    return hashlib.sha256(json.dumps([table, changes], sort_keys=True, default=str).encode()).hexdigest()


def digest(path: Path) -> str | None:
    """Sum up a file's content, or that of a folder's clips. None if it cannot be read."""
    try:
        if path.is_dir():
            clips = sorted(each for each in path.rglob("*") if each.suffix.lower() == ".bvh")
            return hashlib.sha256(str([(each.name, digest(each)) for each in clips]).encode()).hexdigest()
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except (OSError, ValueError):
        return None


def relative(path: Path, folder: Path) -> str:
    """Spell a path so that it stays true when both are moved together."""
    try:
        return Path(
            os.path.relpath(os.path.realpath(path.parent), os.path.realpath(folder)), path.name
        ).as_posix()
    except ValueError:  # they are on different drives
        return path.as_posix()


def digests(job: Job, paths: Iterable[Path]) -> dict[str, str | None]:
    return {relative(path, job.report.parent): digest(path) for path in paths}


def sign(job: Job, report: Table, ending: Table, mark: str = "", inputs: Table | None = None) -> None:
    """Write a report with its receipt."""
    sizes = {name: (job.output.parent / name).stat().st_size for name in ending["files"]}
    receipt = {"outcome": ending, "job": mark, "inputs": inputs or {}, "sizes": sizes}
    write_json(job.report, report | {"batch": receipt}, scratch_prefix(job.output))


def bare_report(job: Job, reason: str) -> Table:
    """Return the report of a job that could not write its own."""
    entry = {"status": "failed", "reason": reason, "frames": None, "seconds": 0.0}
    tasks = [{"kind": str(task.get("kind", ""))} | entry for task in job.tasks or [{}]]
    return {"format": 1, "error": reason, "tasks": tasks}


def earlier_outcome(
    job: Job, mark: str, scenes: list[Path], digest_of: Callable[[Path], str | None]
) -> Table | None:
    """Return how a run ended, if doing it again would give the same and its files are all there."""
    folder = job.report.parent
    with suppress(OSError, ValueError, LookupError, TypeError, AttributeError):
        receipt = json.loads(job.report.read_bytes())["batch"]
        if (
            receipt["job"] == mark
            and receipt["outcome"]["status"] in (OK, NO_PLAN)
            and all(relative(each, folder) in receipt["inputs"] for each in scenes)
            and all((folder / name).stat().st_size == size for name, size in receipt["sizes"].items())
            and all(digest_of(folder / name) == known for name, known in receipt["inputs"].items())
        ):
            return outcome(**receipt["outcome"])
    return None


def scratch_prefix(output: Path) -> str:
    """Return how the names of a run's half-written files begin."""
    return f".motionwright-{hashlib.sha256(os.fsencode(output.name)).hexdigest()[:12]}-"


def write_json(path: Path, content: Any, prefix: str) -> None:
    """Replace a file whole. Raises InputError if it cannot be written."""
    scratch = path.with_name(prefix + uuid.uuid4().hex[:8])
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with scratch.open("w", encoding="utf-8") as file:
            file.write(json.dumps(content, indent=2, default=str) + "\n")
            file.flush()
            os.fsync(file.fileno())
        scratch.replace(path)
    except OSError as error:
        raise InputError(f'"{path}" cannot be written: {error.strerror}.') from None
    finally:
        with suppress(OSError):
            scratch.unlink()
