"""Read a job's [sweep] table, and make the jobs that it stands for. Needs no Blender."""

import math
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ...planning_core.errors import InputError, suggest
from ..job_file import on_disk, spelled_path
from ..spelling import kind_of, plain_keys

MOST_RUNS = 100_000
LAST_SEED = 2**31 - 1
_RIG_FILES = (".blend", ".fbx", ".glb", ".gltf", ".vrm")
_NAMING = ("character", "to", "target", "goal", "helpers", "group", "follow")  # a task's fields

Table = dict[str, Any]


def vary(path: Path, table: Table, seeds: Any = None) -> Iterator[tuple[str, Table, Table]]:
    """Yield for each run what is added to the output's name, its job's table, and what it does to the scene.

    The table's keys are plain. `seeds` overrules the sweep's own.
    """
    job = dict(table)
    sweep = _table("The sweep", job.pop("sweep", {}), ("seeds", "characters", "replace", "place"))
    seeds = sweep.get("seeds") if seeds is None else seeds
    first = job.get("seed", 0)
    chosen = [first] if seeds is None else read_seeds(seeds, first)
    tasks = [plain_keys(path, task) for task in _listed(job.get("task", [])) if isinstance(task, dict)]
    role = sweep.get("replace", next((task["character"] for task in tasks if "character" in task), None))
    if role is not None and "characters" in sweep and not isinstance(role, str):
        raise InputError(f"The character that a sweep replaces must be a name, not {role!r}.")
    cast = _cast(path, sweep["characters"]) if "characters" in sweep else {}
    places = [_placement(number, each) for number, each in enumerate(_listed(sweep.get("place", [])), 1)]
    if len({each["object"] for each in places}) < len(places):
        raise InputError("The sweep places one object twice. Keep one [[sweep.place]] for each.")
    if (count := len(chosen) * max(len(cast), 1)) > MOST_RUNS:
        raise InputError(f"The sweep makes {count:,} runs, and the limit is {MOST_RUNS:,}. Split it.")
    if cast or places:
        _seed(first)
    # An armature with a part of its own, such as taking what is handed over, stays in the scene.
    others = [each["armature"] for each in cast.values() if each.get("armature", role) != role]
    parts = [{"character": None} | task for task in tasks]
    idle = [name for name in others if _recast(job, parts, name, "") == _recast(job, parts, name, name)]
    if cast and not tasks and "goal" not in job:
        raise InputError("A sweep over characters needs the tasks in the job file. Export the shot as a job.")
    if others and role is None and "goal" in job:
        raise InputError('Say whose part in the goal the characters take: add replace = "NAME" to the sweep.')
    for label, character in cast.items() or [("", {})]:
        played, moved = job, places
        if name := character.get("armature"):
            played = _recast(job, tasks, role, name)
            moved = [each | {"object": name} if each["object"] == role else each for each in places]
        for seed in chosen:
            suffix = f"-{label}" * bool(label) + ("" if seeds is None else f"-{seed:04}")
            changes = {"character": character, "replace": role, "idle": idle} if character else {}
            yield suffix, played | {"seed": seed}, changes | ({"place": moved} if moved else {})


def read_seeds(value: Any, first: Any = 0) -> list[int]:
    """Take how many there are from the `first` on, a list, or a text such as "3-7, 12"."""
    if isinstance(value, str) and re.fullmatch(r"\s*\d{1,18}\s*", value):
        value = int(value)
    spans = []
    if isinstance(value, str):
        for part in filter(str.strip, value.split(",")):
            if not (span := re.fullmatch(r"\s*(\d{1,18})\s*(?:(?:-|\u2013|\.\.)\s*(\d{1,18})\s*)?", part)):
                raise InputError(f'The seeds "{value}" must be a count such as 20, or spans such as 3-7,12.')
            spans.append((_seed(int(span[1])), _seed(int(span[2] or span[1]))))
    elif isinstance(value, list | tuple | range):
        spans = [(_seed(each), _seed(each)) for each in value[: MOST_RUNS + 1]]
    elif _is_number(value) and value == int(value):
        spans = [(_seed(first), _seed(first) + int(value) - 1)]
    if not spans or any(low > high for low, high in spans):
        raise InputError(
            f"The seeds must be a count above 0, a list, or rising spans such as 3-7,12, not {value!r:.60}."
        )
    if sum(high - low + 1 for low, high in spans) > MOST_RUNS:
        raise InputError(f"There are more than {MOST_RUNS:,} seeds, which is the limit. Split the batch.")
    return list(dict.fromkeys(seed for low, high in spans for seed in range(low, _seed(high) + 1)))


def _seed(value: Any) -> int:
    if not _is_number(value) or value != int(value) or not 0 <= value <= LAST_SEED:
        raise InputError(f"A seed must be a whole number from 0 to {LAST_SEED}, not {value!r}.")
    return int(value)


def _is_number(value: Any) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool) and abs(value) < math.inf


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _table(subject: str, value: Any, keys: tuple[str, ...]) -> Table:
    if not isinstance(value, dict):
        raise InputError(f"{subject} must be a table of {', '.join(keys)}, not {value!r:.60}.")
    table = plain_keys(subject, value, {"places": "place", "placements": "place"})
    for key in table:
        if key not in keys:
            raise InputError(f'{subject} has an unknown key "{key}".{suggest(key, keys)}')
    return table


def _span(subject: str, value: Any, low: float = -1e9, high: float = 1e9) -> list[float]:
    ends = _listed(value)
    if len(ends) not in (1, 2) or not all(_is_number(each) and low <= each <= high for each in ends):
        bounds = f" from {low:g} to {high:g}" * (low >= 0)
        raise InputError(f"{subject} must be a number{bounds}, or a range [least, most], not {value!r:.60}.")
    return [float(min(ends)), float(max(ends))]


def _name(subject: str, value: Any) -> str:
    if not isinstance(value, str) or not value.strip() or not value.isprintable():
        raise InputError(f"{subject} must be a name in quotes, not {value!r:.60}.")
    return value


def _cast(path: Path, value: Any) -> dict[str, Table]:
    """Return the characters by the labels that their outputs get."""
    cast: dict[str, Table] = {}
    for each in _listed(value):
        given = each
        if isinstance(each, str):
            given = {"file" if each.strip().lower().endswith(_RIG_FILES) else "armature": each}
        elif not isinstance(each, dict):
            given = {"height": each}
        character = _table("A character of the sweep", given, ("armature", "file", "height"))
        if not character or ("height" in character and len(character) > 1):
            raise InputError('A character of the sweep needs a "height", or an "armature" or its "file".')
        if "height" in character:
            character["height"] = _span("A mannequin's height in metres", character["height"], 0.01, 1000)
            words = ["-".join(dict.fromkeys(f"{height:g}" for height in character["height"])) + "m"]
        else:
            words = [_name(f"A character's {key}", character[key]) for key in sorted(character, reverse=True)]
        if "file" in character:
            file = on_disk(spelled_path(path.parent, "character", character["file"]))
            if not file.is_file() or file.suffix.lower() not in _RIG_FILES:
                raise InputError(
                    f'The character "{file}" must be an existing file of one of: {", ".join(_RIG_FILES)}. '
                    "Paths are relative to the job file."
                )
            # As it is written, so that a job stays the same when its folder is moved.
            character = {"file": character["file"], "name": character.get("armature")}
            words[0] = file.stem
        label = plain = re.sub(r"[^\w.-]+", "_", "-".join(words))[:60]
        for number in range(2, len(cast) + 2):
            if label.casefold() in map(str.casefold, cast):
                label = f"{plain}_{number}"
        cast[label] = character
    if not cast:
        raise InputError("The sweep's list of characters is empty. Name some, or leave it out.")
    return cast


def _placement(number: int, value: Any) -> Table:
    subject = f"Placement {number} of the sweep"
    table = _table(subject, value, ("object", "on", "x", "y", "z", "turn", "margin", "like"))
    if "object" not in table or not table.keys() & {"on", "x", "y", "z", "turn"}:
        raise InputError(f'{subject} needs an "object", and a surface "on" or a range of x, y, z or turn.')
    for key, given in table.items():
        if key in ("object", "like"):
            _name(f"{subject}: {key}", given)
        elif key == "on":
            table[key] = [_name(f"{subject}: on", each) for each in _listed(given) or [given]]
        elif key != "margin":
            table[key] = _span(f"{subject}: {key}", given)
        elif not _is_number(given) or not 0 <= given < 1e9:
            raise InputError(f"{subject}: margin must be a length of 0 or more, not {given!r:.60}.")
    return table


def _recast(job: Table, tasks: list[Table], role: str | None, name: str) -> Table:
    """Give a role's part to another armature. Without a role, that does what no one else is named for."""

    def renamed(value: Any) -> Any:
        if isinstance(value, list):
            return [renamed(each) for each in value]
        return name if value == role else value

    recast = dict(job)
    if tasks and len(tasks) == len(_listed(job["task"])):  # or else reading the job will say what is wrong
        recast["task"] = [
            ({} if kind_of(task) in ("crowd", "reroute") else {"character": role}) | task for task in tasks
        ]
        for task in recast["task"]:
            task |= {key: renamed(task[key]) for key in _NAMING if key in task}
    if role and isinstance(job.get("goal"), str):
        recast["goal"] = re.sub(rf"(?<!\w){re.escape(role)}(?!\w)", lambda _: name, job["goal"])
    return recast
