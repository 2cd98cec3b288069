"""Read clips, and have their behaviour library built."""

import math
from collections.abc import Collection, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import bpy

from ..planning_core.errors import InputError, suggest
from ..planning_core.navigation.bvh import read_bvh
from ..planning_core.navigation.edits import BehaviourEdit
from ..planning_core.navigation.library import Library, build_library
from ..planning_core.navigation.recording import MOST_CLIPS, Recording
from ..planning_core.progress import Progress, Steps
from .action_clips import read_action
from .behaviours import FORMAT, read_stored
from .clip_sources import Changes, ClipSource, clip_names
from .meshes import Memo
from .request import Request
from .slicing import in_steps

_files: Memo[Recording] = Memo(MOST_CLIPS)
_last: list[Any] = []  # what the last library was built from, and that library


def read_library(request: Request) -> Steps[Library]:
    """Build the library of a navigate: from its own clips, or else from those stored in the scene."""
    sources, own = request.values["clips"], request.values["behaviours"] or {}
    sources, stored = read_stored(bpy.context.scene) if sources is None else (sources, {})
    changes = {name: stored.get(name, {}) | own.get(name, {}) for name in stored | own}
    return (yield from _build(sources, changes, own, request.character))


def describe_library(
    sources: Sequence[ClipSource], changes: Changes, strict: bool = False
) -> Steps[dict[str, Any]]:
    """Return a library as a plain table. With `strict`, a change to an unknown behaviour is an error."""
    is_rewired = any(change.keys() & {"source", "target"} for change in changes.values())
    proposal = (yield from _build(sources, {})) if is_rewired else None
    library = yield from _build(sources, changes, changes if strict else ())
    found = {each.name: each for each in library.clips}
    clips = [
        {"name": name}
        | (
            {"file": source.file}
            if source.file
            else {"action": source.action, "armature": source.armature or None}
        )
        | source.edit._asdict()
        | {
            "taken_for": found[name].role,
            "seconds": round(float(found[name].seconds), 3),
            "speed": round(float(found[name].speed), 3),
            "in_place": bool(found[name].in_place),
            "behaviours": int(found[name].behaviours),
            "remark": found[name].remark,
        }
        for source, name in zip(sources, clip_names(sources), strict=True)
    ]
    proposed = {each.name: [each.source, each.target] for each in (proposal or library).entries}
    behaviours = {
        each.name: {
            "enabled": each.enabled,
            "weight": each.weight,
            "source": each.source,
            "target": each.target,
            "proposed": proposed[each.name],
            "kind": each.kind,
            "origin": each.origin,
            "seconds": round(float(each.seconds), 3),
            "distance": round(float(each.distance), 3),
            "turn": round(math.degrees(each.turn), 1),
        }
        for each in library.entries
    }
    return {"format": FORMAT, "clips": clips, "behaviours": behaviours, "warnings": list(library.warnings)}


def _build(
    sources: Sequence[ClipSource], changes: Changes, required: Collection[str] = (), character: str = ""
) -> Steps[Library]:
    """Only the `required` changes must fit, since those that are stored may be of clips that were removed."""
    recordings, names = list[Recording](), clip_names(sources)
    for source, name in zip(sources, names, strict=True):
        yield (progress := Progress("Reading clips", len(recordings) / len(sources)))
        recording = yield from in_steps(partial(read_clip, source, character), progress)
        recordings.append(recording._replace(name=name))
    clips = {name: source.edit for source, name in zip(sources, names, strict=True)}
    edits = {name: BehaviourEdit(**change) for name, change in changes.items()}
    # Poses are compared by identity, and a clip that has not changed is not read again.
    key = [each.poses for each in recordings], clips, edits
    if not _last or _last[0] != key:
        _last[:] = key, (yield from build_library(recordings, clips, edits))
    library: Library = _last[1]
    known = [each.name for each in library.entries]
    if unknown := [name for name in required if name not in known]:
        raise InputError(f'There is no behaviour "{unknown[0]}".{suggest(unknown[0], known)}')
    return library


def read_clip(source: ClipSource, character: str) -> Recording:
    return _read_file(Path(source.file)) if source.file else read_action(source, character)


def _read_file(path: Path) -> Recording:
    try:
        state = path.stat()
    except OSError:
        return read_bvh(path)  # which says what is wrong
    return _files.get([f"{state.st_mtime_ns} {state.st_size} {path}"], lambda: read_bvh(path))
