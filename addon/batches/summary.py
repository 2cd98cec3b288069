"""The summary of a batch, as a file and in words. Needs no Blender."""

import json
from collections import Counter
from contextlib import suppress
from pathlib import Path

from ...planning_core.errors import InputError
from . import machine
from .receipts import OK, PENDING, STATUSES, relative
from .runs import Run, identity, written_files
from .sweeps import Table

FORMAT = 1
_MOST_LISTED = 20


def choose_path(runs: list[Run], given: Path | None) -> Path:
    """Raises InputError if the summary would overwrite anything but an earlier one."""
    jobs = [run.job for run in runs if run.job]
    path = given or (jobs[0].output if jobs else runs[0].path).with_name("summary.json")
    is_free = False
    with suppress(OSError, ValueError, AttributeError):
        is_free = not path.exists() or json.loads(path.read_bytes()).keys() >= {"format", "counts", "jobs"}
    if not is_free or identity(path) in {identity(each) for job in jobs for each in written_files(job)}:
        raise InputError(f'The summary would overwrite "{path}". Name another file with --summary.')
    return path.absolute()


def entry(run: Run, ending: Table, folder: Path, resumed: bool = False) -> Table:
    """Return what a summary in the folder says of a run."""
    job = run.job
    return {
        "name": run.name,
        "job": relative(run.path, folder),
        "seed": job.seed if job else None,
        **ending,
        "files": [relative(job.output.with_name(name), folder) for name in ending["files"]],
        "report": relative(job.report, folder) if job else None,
        "resumed": resumed,
    }


def summarise(entries: list[Table], path: Path, seconds: float) -> Table:
    counts = Counter(each["status"] for each in entries)
    causes = Counter(
        (each["status"], each["stage"]) for each in entries if each["status"] not in (OK, PENDING)
    )
    return {
        "format": FORMAT,
        "path": str(path),
        "counts": {status: counts[status] for status in STATUSES},
        "reasons": [
            {"status": status, "stage": stage, "count": n} for (status, stage), n in causes.most_common()
        ],
        "seconds": round(seconds, 1),
        "memory_mb": machine.peak_megabytes(),
        "jobs": entries,
    }


def _verdict(status: str, stage: str | None = None) -> str:
    return status.replace("_", " ") + (f" ({stage})" if stage else "")


def line(each: Table) -> str:
    """Describe how one run ended."""
    if each["status"] != OK:
        return f"{each['name']}: {_verdict(each['status'], each['stage'])}: {each['reason']}"
    figures = [f"{each['seconds']:.1f} s"]
    if each["clearance"] is not None:
        figures.append(f"clearance {1000 * each['clearance']:.1f} mm")
    if each["foot_slip"] is not None:
        figures.append(f"foot slip {each['foot_slip']:.1f} cm/s")
    return f"{each['name']}: ok, {', '.join(figures)}"


def in_words(summary: Table) -> str:
    jobs = summary["jobs"]
    failed = [each for each in jobs if each["status"] not in (OK, PENDING)]
    counts = ", ".join(
        f"{n} {_verdict(status)}" for status, n in summary["counts"].items() if n or status == OK
    )
    resumed = sum(each["resumed"] for each in jobs)
    lines = [
        f"{len(jobs)} job{'s' * (len(jobs) != 1)} in {summary['seconds']:.0f} s: {counts}"
        + f" ({resumed} done earlier)" * bool(resumed)
    ]
    lines += [f"  {each['count']} {_verdict(each['status'], each['stage'])}" for each in summary["reasons"]]
    lines += [line(each) for each in failed[:_MOST_LISTED]]
    lines += [f"... and {len(failed) - _MOST_LISTED} more"] * (len(failed) > _MOST_LISTED)
    return "\n".join([*lines, f"Wrote {summary['path']}"])
