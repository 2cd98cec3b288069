"""Read a job file. What its tasks say is checked later, against the scene."""

import json
import os
import re
import sys
import unicodedata
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..planning_core.errors import InputError, suggest
from .exports.formats import read_formats, refuse_inputs
from .job_text import LARGEST_BYTES, read_table
from .spelling import plain_keys

FORMAT = 1
MOST_TASKS, MOST_SCENE_FILES = 10_000, 1_000
_KEYS = ("format", "scene", "output", "seed", "exports", "shot", "goal", "action", "task")


@dataclass(frozen=True)
class Job:
    scene: Path | tuple[Path, ...]  # several files make one scene together
    output: Path
    seed: Any
    tasks: list[dict[str, Any]]
    report: Path
    path: Path  # of the job file itself
    exports: tuple[str, ...] = ()  # formats, written beside the output
    shot: bool = False  # whether the tasks make lists that run side by side
    goal: str = ""  # for which tasks are added to those lists
    actions: Any = None  # the user's own, for that goal


def read_job(path: Path) -> Job:
    """Raises InputError if the file cannot be read, or its top level is wrong."""
    try:
        path = on_disk(path)
        return make_job(path, read_table(path))
    except OSError as error:
        raise InputError(f'{path} leads to "{error.filename}", which fails: {error.strerror}.') from None


def make_job(path: Path, written: dict[str, Any]) -> Job:
    """Check a table as if it were the content of a job file at the path."""
    table = plain_keys(path, written, {"tasks": "task", "actions": "action", "export": "exports"})
    version = table.get("format", FORMAT)
    if str(version) not in (f"{FORMAT}", f"{FORMAT}.0"):
        raise InputError(
            f"{path} has format {version!r}, and this version reads format {FORMAT}. Update Motionwright."
        )
    if "sweep" in table:
        raise InputError(f"{path} has a sweep, which makes many jobs. Run it with `motionwright batch`.")
    for key in table:
        if key not in _KEYS:
            raise InputError(f'{path} has an unknown key "{key}".{suggest(key, _KEYS)}')
    scenes = _scenes(path, table.get("scene"))
    output = _output(path, table.get("output"), scenes)
    exports = read_formats(table.get("exports", []))
    refuse_inputs((output.with_suffix(f".{each}") for each in exports), (*scenes, path))
    shot, goal = _shot(path, table)
    return Job(
        scenes if len(scenes) > 1 else scenes[0],
        output,
        table.get("seed", 0),
        [] if shot and not table.get("task") else _tasks(path, table.get("task")),
        _report(output),
        path,
        exports,
        shot,
        goal,
        table.get("action"),
    )


def _shot(job: Path, table: dict[str, Any]) -> tuple[bool, str]:
    """Return whether a job is a shot, and its goal if it has one."""
    goal, shot = table.get("goal", ""), table.get("shot", "goal" in table)
    if not isinstance(shot, bool):
        raise InputError(f"{job}: shot must be true or false, not {shot!r}.")
    if "goal" in table and not (isinstance(goal, str) and goal.strip()):
        raise InputError(
            f'{job}: a goal above the first [[task]] is a sentence, such as "the cup is on the table", '
            f"and not {goal!r:.60}."
        )
    if goal and not shot:
        raise InputError(f"{job} has a goal, which is planned as a shot. Leave out shot = false.")
    if "action" in table and not goal:
        raise InputError(f"{job} has actions, which only a goal can use. Add one, or leave them out.")
    return shot, goal


def _tasks(job: Path, value: Any) -> list[dict[str, Any]]:
    tasks = [value] if isinstance(value, dict) else value
    if not tasks or not isinstance(tasks, list) or not all(isinstance(task, dict) for task in tasks):
        raise InputError(f'{job} has no tasks. Add a [[task]] table, or in JSON a list "tasks" of objects.')
    if len(tasks) > MOST_TASKS:
        raise InputError(f"{job} has {len(tasks)} tasks, and the limit is {MOST_TASKS}. Split it.")
    return [plain_keys(job, task) for task in tasks]


def _scenes(job: Path, value: Any) -> tuple[Path, ...]:
    values = value if isinstance(value, list) and value else [value]
    if len(values) > MOST_SCENE_FILES:
        raise InputError(f"{job} has {len(values)} scene files, and the limit is {MOST_SCENE_FILES}.")
    return tuple(on_disk(_path(job, "scene", each)) for each in values)


def _output(job: Path, value: Any, scenes: tuple[Path, ...]) -> Path:
    written = _path(job, "output", value)
    output = on_disk(written.parent) / written.name
    if output.suffix.lower() != ".blend":
        raise InputError(f'The output "{output}" must end in .blend.')
    # Letter case is ignored here too, so that a job that is safe on one system is safe on all.
    if _folded(os.path.realpath(output)) in {_folded(os.path.realpath(each)) for each in scenes}:
        raise InputError(
            f'The output "{output}" is the scene itself, which a job never changes. Name another file.'
        )
    if output.is_dir() or (output.exists() and output.samefile(job)):
        raise InputError(f'The output "{output}" is a folder or the job file. Name another file.')
    return output


def _report(output: Path) -> Path:
    """Choose a name beside the output that holds nothing but an earlier report."""
    first, second = (output.with_suffix(suffix) for suffix in (".json", ".report.json"))
    for path in (first, second):
        if not path.exists() or _is_report(path):
            return path
    raise InputError(f'The report would overwrite "{first}" or "{second}". Name another output.')


def _is_report(path: Path) -> bool:
    try:
        if not path.is_file() or path.stat().st_size > 10 * LARGEST_BYTES:
            return False
        report = json.loads(path.read_bytes())
        has_verdicts = all("status" in task for task in report["tasks"]) and (
            report["tasks"] or "error" in report
        )
        return bool(has_verdicts) and "format" in report and "scene" not in map(str.lower, report)
    except (OSError, ValueError, LookupError, TypeError, RecursionError):
        return False


def _path(job: Path, key: str, value: Any) -> Path:
    if not isinstance(value, str) or not value.strip() or re.search(r"[\0-\x1f\ud800-\udfff]", value):
        raise InputError(f'{job} needs {key} = "a path", relative to itself, above the first [[task]].')
    return spelled_path(job.parent, key, value)


def spelled_path(folder: Path, key: str, value: str) -> Path:
    """Read a path as it may be written on any system. A relative one starts from the folder."""
    value = value.strip()
    if sys.getfilesystemencoding() == "ascii":  # a render farm's bare locale; its disks still hold UTF-8
        value = os.fsdecode(value.encode())
    if os.name != "nt" and re.match(r"[A-Za-z]:[\\/]|\\\\", value):
        raise InputError(
            f'The {key} "{value}" is on a Windows drive or share. Give it relative to the job file.'
        )
    path = Path(value.removeprefix("//").replace("\\", "/"))  # Blender starts a relative path with //
    return (folder / (path.expanduser() if path.parts[:1] == ("~",) else path)).absolute()


def on_disk(path: Path) -> Path:
    """Spell a path as the disk does, where they differ only in letter case or how accents are encoded."""
    if path.exists():
        return path
    found = Path()
    for part in path.parts:
        matches = []
        if found.is_dir() and not (found / part).exists():
            matches = sorted(each.name for each in found.iterdir() if _folded(each.name) == _folded(part))
        if len(matches) > 1:
            raise InputError(
                f'"{found / part}" could be "{matches[0]}" or "{matches[1]}". Write its letter case exactly.'
            )
        found /= matches[0] if matches else part
    return found


def _folded(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()
