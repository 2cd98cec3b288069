"""The formats that can be written, and the names of their files. Needs no Blender."""

import os
import re
from collections.abc import Iterable, Sequence
from itertools import count
from pathlib import Path
from typing import Any

from ...planning_core.errors import InputError, suggest

FORMATS = ("glb", "fbx", "bvh", "mp4", "npz")  # each is also the suffix of its file
_SYNONYMS = {
    **dict.fromkeys(("gltf", "gltf2", "gltf 2.0"), "glb"),
    **dict.fromkeys(("video", "preview", "preview video", "movie"), "mp4"),
    **dict.fromkeys(("numpy", "arrays"), "npz"),
}


def read_formats(value: Any) -> tuple[str, ...]:
    """Read a list of formats, or one text that names several, in any letter case and with or without dots."""
    listed = re.split(r"[,;]", value) if isinstance(value, str) else value
    if not isinstance(listed, list | tuple) or not all(isinstance(each, str) for each in listed):
        raise InputError(f'The exports must be a list such as ["glb", "npz"], not {value!r}.')
    chosen = set()
    for written in listed:
        plain = " ".join(written.lower().replace("_", " ").split()).lstrip("*.")
        for name in [plain] if plain in _SYNONYMS else plain.split():
            known = _SYNONYMS.get(name, name.lstrip("."))
            if known not in (*FORMATS, "blend"):  # a job always writes that
                raise InputError(f'There is no export "{written}".{suggest(known, FORMATS)}')
            chosen.add(known)
    return tuple(each for each in FORMATS if each in chosen)


def refuse_inputs(paths: Iterable[Path], inputs: Iterable[Path]) -> None:
    """Raise InputError if a file that is to be written is a folder, or one that is read."""

    def folded(path: Path) -> str:  # letter case is ignored, so that what is safe here is safe anywhere
        return os.path.realpath(path).casefold()

    kept = {folded(each) for each in inputs}
    for path in paths:
        if folded(path) in kept:
            raise InputError(f'The export "{path}" would overwrite a file that is read. Name another output.')
        if os.path.isdir(path):  # noqa: PTH112 (Path.is_dir raises for a name that is too long)
            raise InputError(f'The export "{path}" is a folder. Name another output.')


def paths_of(stem: Path, kind: str, characters: Sequence[str]) -> list[Path]:
    """Name the files of a format. Only BVH has one for each character, and only several need their names."""
    if kind != "bvh" or len(characters) < 2:
        return [stem.with_name(f"{stem.name}.{kind}")]
    names = distinct([re.sub(r"[^\w-]", "_", name) for name in characters])
    return [stem.with_name(f"{stem.name}.{name}.{kind}") for name in names]


def distinct(names: Iterable[str]) -> list[str]:
    """Number the names that would be the same as an earlier one, were letter case ignored."""
    found: dict[str, str] = {}
    for name in names:
        numbered = (f"{name}_{number}" if number > 1 else name for number in count(1))
        free = next(each for each in numbered if each.casefold() not in found)
        found[free.casefold()] = free
    return list(found.values())
