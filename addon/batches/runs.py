"""Find a batch's job files, and list the runs that they make. Needs no Blender."""

import glob
import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from ...planning_core.errors import InputError
from ..job_file import Job, make_job, on_disk, spelled_path
from ..job_text import read_table
from ..spelling import plain_keys
from .sweeps import MOST_RUNS, Table, vary

_SUFFIXES = (".toml", ".json")
_SUMMARY = re.compile(rb'{\s*"format": \d+,\s*"path"')


class Run(NamedTuple):
    """One job to carry out. A job file that cannot be read makes one with a `fault` and no `job`."""

    path: Path  # of the job file
    job: Job | None
    table: Table  # as in a job file without a sweep
    changes: Table  # to the scene, before the tasks
    fault: str = ""

    @property
    def name(self) -> str:
        return self.job.output.stem if self.job else self.path.name


def list_runs(patterns: Iterable[str | os.PathLike[str]], seeds: Any = None) -> list[Run]:
    """Raises InputError if a pattern finds no job, or runs would write over each other's files."""
    paths: dict[str, Path] = {}
    for pattern in patterns:
        for path in _find(os.fspath(pattern)):
            paths.setdefault(os.path.realpath(path), path)
    runs: list[Run] = []
    for path in paths.values():
        try:
            runs += list(_runs_of(path, seeds))
        except InputError as error:
            runs.append(Run(path, None, {}, {}, str(error)))
        except OSError as error:
            runs.append(Run(path, None, {}, {}, f'"{error.filename}" fails: {error.strerror}.'))
        if len(runs) > MOST_RUNS:
            raise InputError(f"The batch has more than {MOST_RUNS:,} runs, which is the limit. Split it.")
    if not runs:
        raise InputError("There are no jobs, only reports or nothing at all. Name a job file or a folder.")
    _refuse_clashes(runs)
    return runs


def _find(pattern: str) -> list[Path]:
    path = Path(os.path.expanduser(pattern)).absolute()  # noqa: PTH111 (Path raises for an unknown user)
    if os.path.isfile(path):  # noqa: PTH113 (Path raises for a name that is too long)
        return [path] * _is_job(path, is_named=True)
    # The name of the working folder is no pattern, whatever brackets it holds.
    is_folder = os.path.isdir(path)  # noqa: PTH112
    matches = [path] if is_folder else glob.glob(os.path.expanduser(pattern), recursive=True)  # noqa: PTH111, PTH207
    found = []
    for match in map(Path, matches):
        try:
            found += list(match.iterdir()) if match.is_dir() else [match]
        except OSError as error:
            raise InputError(f'The folder "{match}" cannot be read: {error.strerror}.') from None
    jobs = [
        each.absolute()
        for each in sorted(found)
        if each.suffix.lower() in _SUFFIXES and each.name[0] != "." and each.is_file() and _is_job(each)
    ]
    if not jobs:
        what = "holds no job files (.toml or .json)" if matches else "does not exist, and matches nothing"
        raise InputError(f'"{pattern}" {what}. Name a job file, a folder of them, or a pattern.')
    return jobs


def _is_job(path: Path, is_named: bool = False) -> bool:
    """Pass over reports and summaries, which a shell's `*.json` finds too, and others' settings."""
    try:
        with path.open("rb") as file:
            if _SUMMARY.match(file.read(100)):  # it may be larger than any job file
                return False
        keys = set(plain_keys(path, read_table(path)))
    except (InputError, OSError):
        return True  # so that its fault is reported
    if keys & {"scene", "output"}:
        return True
    return not ("format" in keys and keys & {"error", "counts"}) and (
        is_named or bool(keys & {"task", "tasks", "sweep"})
    )


def _runs_of(path: Path, seeds: Any) -> Iterator[Run]:
    written = plain_keys(path, read_table(path), {"tasks": "task"})
    for suffix, table, changes in vary(path, written, seeds):
        if suffix and isinstance(output := table.get("output"), str):
            stem, dot, ending = output.strip().rpartition(".")
            table["output"] = f"{stem}{suffix}{dot}{ending}" if ending.lower() == "blend" else output
        yield Run(path, make_job(path, table), table, changes)


def scene_files(job: Job, changes: Table) -> list[Path]:
    """Return the files that make a run's scene. That of its character, if it has one, is the last."""
    scenes = [job.scene] if isinstance(job.scene, Path) else list(job.scene)
    if file := changes.get("character", {}).get("file"):
        scenes.append(on_disk(spelled_path(job.path.parent, "character", file)))
    return scenes


def written_files(job: Job) -> list[Path]:
    return [job.output, job.report, *(job.output.with_suffix(f".{each}") for each in job.exports)]


def identity(path: Path) -> str:
    """Letter case is ignored, so that a batch that is safe on one system is safe on all."""
    return os.path.realpath(path).casefold()


def _refuse_clashes(runs: list[Run]) -> None:
    writers: dict[str, Run] = {}
    for run in runs:
        for path in written_files(run.job) if run.job else ():
            if (other := writers.setdefault(identity(path), run)) is not run:
                raise InputError(
                    f'{other.path} and {run.path} both write "{path}". Give each its own output.'
                )
    readers = {path: run for run in runs if run.job for path in scene_files(run.job, run.changes)}
    for path, run in readers.items():
        if writer := writers.get(identity(path)):
            raise InputError(
                f'{run.path} reads "{path}", which {writer.path} writes. The jobs of a batch run in no '
                "fixed order, so make two batches, or name another output."
            )
