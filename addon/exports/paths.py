"""Where exports go, and what they must not overwrite."""

import os
import re
from collections.abc import Collection, Sequence
from contextlib import suppress
from itertools import chain
from pathlib import Path
from typing import Any

import bpy

from ...planning_core.errors import InputError
from ..behaviours import read_stored
from .formats import FORMATS, paths_of, read_formats, refuse_inputs


def stem_and_formats(path: Any, formats: Any) -> tuple[Path, tuple[str, ...]]:
    text = os.fspath(path) if isinstance(path, os.PathLike) else path
    if not isinstance(text, str) or not text.strip() or re.search(r"[\0-\x1f]", text):
        raise InputError(f"The path must be that of a file, such as shot.glb, not {path!r}.")
    if text.startswith("//") and not bpy.data.filepath:
        raise InputError(
            f'"{text}" is relative to the .blend, which has not been saved. Save it, or give a full path.'
        )
    given = Path(os.path.abspath(os.path.expanduser(bpy.path.abspath(text))))  # noqa: PTH100, PTH111
    suffix = given.suffix.lower()[1:]
    if text.endswith(("/", "\\")) or not given.name:
        raise InputError(f'"{text}" is a folder. Add a name for the files.')
    if formats is None and suffix not in FORMATS:
        raise InputError(
            f'"{given.name}" must end in one of .{", .".join(FORMATS)}, unless formats are given.'
        )
    if not (kinds := read_formats(suffix if formats is None else formats)):
        raise InputError(f"No format is chosen. Choose from {', '.join(FORMATS)}.")
    return given.with_suffix("") if suffix in (*FORMATS, "gltf", "blend") else given, kinds


def checked_paths(
    stem: Path, kinds: Sequence[str], characters: Sequence[bpy.types.Object], inputs: Collection[Path]
) -> dict[str, list[Path]]:
    """Return the files of each format. Raises InputError if one cannot or must not be written."""
    if not characters and (needy := [kind for kind in kinds if kind in ("bvh", "npz")]):
        raise InputError(
            f"There is no character for the {needy[0]}. Add one, or enable its armature in the viewport."
        )
    paths = {kind: paths_of(stem, kind, [each.name for each in characters]) for kind in kinds}
    used = [*bpy.utils.blend_paths(absolute=True), *_stored_clips()]
    refuse_inputs(chain(*paths.values()), [*inputs, *map(Path, used)])
    return paths


def _stored_clips() -> list[str]:
    with suppress(InputError):  # a library that cannot be read names no files
        return [each.file for each in read_stored(bpy.context.scene)[0] if each.file]
    return []
