"""Read a job file. What its tasks say is checked later, against the scene."""

import codecs
import tomllib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..planning_core.errors import InputError, suggest

FORMAT = 1
_KEYS = ("format", "scene", "output", "seed", "task")
_LARGEST_BYTES, _MOST_TASKS = 10_000_000, 10_000


@dataclass(frozen=True)
class Job:
    scene: Path
    output: Path
    seed: Any
    tasks: list[dict[str, Any]]

    @property
    def report(self) -> Path:
        return self.output.with_suffix(".json")


def read_job(path: Path) -> Job:
    """Raises InputError if the file cannot be read, or its top level is wrong."""
    table = _lower_keys(_parse(path))
    version = table.get("format", FORMAT)
    if version != FORMAT:
        raise InputError(
            f"{path} has format {version!r}, and this version reads format {FORMAT}. Update Motionwright."
        )
    for key in table:
        if key not in _KEYS:
            raise InputError(f'{path} has an unknown key "{key}".{suggest(key, _KEYS)}')
    scene, output = (_path(path, table, key) for key in ("scene", "output"))
    if output.suffix.lower() != ".blend":
        raise InputError(f'The output "{output}" must end in .blend.')
    if output.resolve() == scene.resolve():
        raise InputError(
            f'The output "{output}" is the scene itself, which a job never changes. Name another file.'
        )
    tasks = table.get("task")
    tasks = [tasks] if isinstance(tasks, dict) else tasks
    if not tasks or not isinstance(tasks, list) or not all(isinstance(task, dict) for task in tasks):
        raise InputError(f"{path} has no tasks. Add a [[task]] table.")
    if len(tasks) > _MOST_TASKS:
        raise InputError(f"{path} has {len(tasks)} tasks, and the limit is {_MOST_TASKS}. Split it.")
    return Job(scene, output, table.get("seed", 0), [_lower_keys(task) for task in tasks])


def _parse(path: Path) -> dict[str, Any]:
    try:
        with path.open("rb") as file:
            raw = file.read(_LARGEST_BYTES + 1)
    except OSError as error:
        raise InputError(f'The job file "{path}" cannot be read: {error.strerror}.') from None
    if len(raw) > _LARGEST_BYTES:
        raise InputError(f"{path} is larger than {_LARGEST_BYTES // 1_000_000} MB. Is it a job file?")
    try:
        text = raw.decode(
            "utf-16" if raw.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) else "utf-8-sig"
        )
        return tomllib.loads(text.replace("\r\n", "\n").replace("\r", "\n"))
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 or UTF-16 text. Save it as UTF-8.") from None
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not valid TOML: {error}.") from None


def _lower_keys(table: dict[str, Any]) -> dict[str, Any]:
    lowered = {key.strip().lower(): value for key, value in table.items()}
    if len(lowered) < len(table):
        raise InputError(
            f"A key is given twice, in different letter case, among: {', '.join(table)}. Keep one."
        )
    return lowered


def _path(job: Path, table: dict[str, Any], key: str) -> Path:
    value = table.get(key)
    if not isinstance(value, str) or not value.strip() or not value.isprintable():
        raise InputError(f'{job} needs {key} = "a path", relative to itself. Write folders with / in it.')
    return (job.parent / Path(value.replace("\\", "/")).expanduser()).absolute()
