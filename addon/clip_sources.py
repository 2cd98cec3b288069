"""Check the clips that a user names, and the changes to their state machine. Loads nothing heavy."""

import json
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import bpy

from ..planning_core.errors import InputError, suggest
from ..planning_core.navigation.edits import ROLES, BehaviourEdit, ClipEdit
from . import versions
from .job_file import on_disk, spelled_path
from .lookup import armature_of, natural_order
from .spelling import choice_of

# What an analysis adds to the tables. It is passed over, so that they can be given back as they came.
CLIP_FINDINGS = ("name", "taken_for", "seconds", "speed", "in_place", "behaviours", "remark")
BEHAVIOUR_FINDINGS = ("kind", "origin", "seconds", "distance", "turn", "proposed")
WEIGHTS = 0.1, 100
TAG = "motionwright_clip"  # on the actions that the output "clips" makes
_BONE_PATH = re.compile(r'pose\.bones\["((?:[^"\\]|\\.)*)"\]\.?(.*)')
_MOST_FOLDER_ENTRIES = 50_000

Changes = dict[str, dict[str, Any]]  # by a behaviour's name, some of the fields of a BehaviourEdit


class ClipSource(NamedTuple):
    """A BVH file or an action. Holds no Blender data."""

    file: str = ""  # an absolute path
    action: str = ""
    armature: str = ""  # that plays the action, if the user has named one
    edit: ClipEdit = ClipEdit()


def clip_names(sources: Iterable[ClipSource]) -> list[str]:
    """Name clips after their files and actions. A name that comes again gets a number."""
    names = list[str]()
    for source in sources:
        name = stem = source.action or Path(source.file).stem
        number = 1
        while name in names:
            name = f"{stem} {(number := number + 1)}"
        names.append(name)
    return names


def keyed_bones(action: bpy.types.Action, slot: Any) -> dict[str, set[str]]:
    """Return the keyed properties of each bone."""
    bones = dict[str, set[str]]()
    for curve in versions.curves_of(action, slot):
        if found := _BONE_PATH.fullmatch(curve.data_path):
            bones.setdefault(bpy.utils.unescape_identifier(found[1]), set()).add(found[2])
    return bones


def checked_clips(value: Any, job: Path | None = None) -> tuple[ClipSource, ...]:
    """Take a path, an action, its name, a table with one of those, or a list of them.

    Paths are relative to the `job` file, or else to the working folder, and with // to the .blend.
    """
    if isinstance(value, str | os.PathLike | Mapping | bpy.types.ID) or not isinstance(value, Iterable):
        value = [value]
    sources = dict[tuple[str, ...], ClipSource]()
    for number, each in enumerate(value):
        sources |= {source[:3]: source for source in _sources(each, job)}
        check_count(max(len(sources), number + 1))
    return tuple(sources.values())


def check_count(count: int) -> None:
    from ..planning_core.navigation.recording import MOST_CLIPS  # this loads SciPy

    if count > MOST_CLIPS:
        raise InputError(f"There are more than {MOST_CLIPS} clips, which is the limit. Choose fewer.")


def _sources(value: Any, job: Path | None) -> list[ClipSource]:
    if isinstance(value, Mapping):
        return _table_sources(value, job)
    if isinstance(value, bpy.types.Action) or (isinstance(value, str) and _is_named(value, bpy.data.actions)):
        return [ClipSource(action=_name("action", value, bpy.data.actions))]
    if not isinstance(value, str | os.PathLike):
        raise InputError(f"A clip must be a BVH file, a folder or an action, not {value!r}.")
    path = _path(value, job)
    if not os.path.exists(path):  # noqa: PTH110  # Path.exists raises for a name that is too long
        if ";" in str(value):  # an operator has only one string for all
            return [
                each for part in str(value).split(";") if part.strip() for each in _sources(part.strip(), job)
            ]
        hint = "" if path.suffix.lower() == ".bvh" else suggest(str(value), bpy.data.actions.keys())
        raise InputError(f'The clip "{value}" is no action, and there is no file or folder "{path}".{hint}')
    return [ClipSource(str(each)) for each in _files(path)]


def _table_sources(value: Mapping[str, Any], job: Path | None) -> list[ClipSource]:
    table = _known("A clip", value, ("file", "action", "armature", *ClipEdit._fields), CLIP_FINDINGS)
    if ("file" in table) == ("action" in table) or table.keys() >= {"file", "armature"}:
        raise InputError('A clip needs either a "file", or an "action" and perhaps its "armature".')
    edit = ClipEdit(
        choice_of("A clip's role", table.get("role", "auto"), ROLES),
        _flag("A clip's mirror", table.get("mirror", True)),
    )
    if "file" in table:
        if not os.path.exists(path := _path(table["file"], job)):  # noqa: PTH110
            raise InputError(f'There is no file or folder "{path}" of clips.')
        return [ClipSource(str(each), edit=edit) for each in _files(path)]
    armature = ""
    if "armature" in table:
        name = _name("armature", table["armature"], bpy.data.objects)
        if (obj := armature_of(bpy.data.objects[name])) is None:
            raise InputError(f'"{name}" is not an armature, and cannot play a clip.')
        armature = obj.name
    return [ClipSource("", _name("action", table["action"], bpy.data.actions), armature, edit)]


def _is_named(name: str, blocks: Any) -> bool:
    return name.isprintable() and name in blocks


def _name(role: str, value: Any, blocks: Any) -> str:
    try:
        name = value.name if isinstance(value, bpy.types.ID) else value
    except ReferenceError:
        raise InputError(f"The {role} of a clip has been deleted. Choose another.") from None
    if not isinstance(name, str) or not _is_named(name, blocks):
        raise InputError(f'There is no {role} "{name}" for a clip.{suggest(str(name), blocks.keys())}')
    return name


def _path(value: Any, job: Path | None) -> Path:
    text = os.fspath(value) if isinstance(value, os.PathLike) else value
    if not isinstance(text, str) or not text.strip() or any(each < " " for each in text):
        raise InputError(f"A clip must be a BVH file, a folder or an action, not {value!r}.")
    is_beside_blend = text.strip().startswith("//") and not job
    if is_beside_blend and not bpy.data.filepath:
        raise InputError(f'The clip "{text}" is relative to a file that is not saved. Give its whole path.')
    folder = job.parent if job else Path(bpy.data.filepath).parent if is_beside_blend else Path()
    try:
        return Path(os.path.normpath(on_disk(spelled_path(folder, "clip", text))))
    except (OSError, ValueError, RuntimeError) as error:
        raise InputError(f"The clip {text!r} cannot be read: {getattr(error, 'strerror', error)}.") from None


def _files(path: Path) -> list[Path]:
    """Return a BVH file, or those in a folder and below it."""
    if not path.is_dir():
        if path.suffix.lower() != ".bvh":
            raise InputError(f'The clip "{path}" is no BVH file. Import it, and give its action as the clip.')
        return [path]
    entries = list(islice(_entries(path), _MOST_FOLDER_ENTRIES + 1))
    if len(entries) > _MOST_FOLDER_ENTRIES:
        raise InputError(f'"{path}" holds more than {_MOST_FOLDER_ENTRIES} files. Choose a folder inside it.')
    # macOS leaves a hidden twin beside each file on other systems' disks.
    files = [each for each in entries if each.suffix.lower() == ".bvh" and not each.name.startswith(".")]
    if not files:
        raise InputError(f'The folder "{path}" has no BVH files. Choose another.')
    return sorted(files, key=lambda each: natural_order(each.as_posix()))


def _entries(folder: Path) -> Iterator[Path]:
    for above, folders, files in os.walk(folder):
        folders[:] = [each for each in folders if not each.startswith(".")]
        yield Path(above, ".")
        yield from (Path(above, each) for each in files)


def checked_behaviours(value: Any) -> Changes:
    """Take a table of changes, or its JSON. Its names and gaits are checked by the analysis."""
    if isinstance(value, str):
        try:
            value = json.loads(value)
        except (ValueError, RecursionError) as error:
            raise InputError(f"behaviours must be a table, or JSON for one: {error}.") from None
    if not isinstance(value, Mapping) or not all(isinstance(each, Mapping) for each in value.values()):
        raise InputError(
            'behaviours must be a table of tables, such as {"NAME": {"enabled": false, "weight": 2}}.'
        )
    return {str(name): _checked_change(f'The behaviour "{name}"', each) for name, each in value.items()}


def _checked_change(subject: str, value: Mapping[str, Any]) -> dict[str, Any]:
    change = _known(subject, value, BehaviourEdit._fields, BEHAVIOUR_FINDINGS)
    for key, each in change.items():
        if key == "enabled":
            _flag(f"{subject}: enabled", each)
        elif key != "weight":
            change[key] = str(each).strip().lower()
        elif (
            isinstance(each, bool)
            or not isinstance(each, int | float)
            or not WEIGHTS[0] <= each <= WEIGHTS[1]
        ):
            raise InputError(f"{subject}: weight must be from {WEIGHTS[0]} to {WEIGHTS[1]}, not {each!r}.")
    return change


def _known(
    subject: str, table: Mapping[str, Any], keys: tuple[str, ...], ignored: tuple[str, ...]
) -> dict[str, Any]:
    plain = {str(key).strip().lower(): each for key, each in table.items()}
    if unknown := [key for key in plain if key not in keys + ignored]:
        raise InputError(f'{subject} has no "{unknown[0]}".{suggest(unknown[0], keys)}')
    return {key: each for key, each in plain.items() if key in keys and each is not None}


def _flag(subject: str, value: Any) -> bool:
    if not isinstance(value, bool):
        raise InputError(f"{subject} must be true or false, not {value!r}.")
    return value
