"""The script functions for exports."""

import os
from collections.abc import Sequence
from typing import Any

from ...planning_core.progress import finish
from ..launch import choose_cache_folder

__all__ = ["export", "measure"]


def export(
    path: str | os.PathLike[str],
    formats: str | Sequence[str] | None = None,
    *,
    frames: Sequence[int] | None = None,
    characters: Any = None,
) -> dict[str, Any]:
    """Write the motion as it plays, and change nothing in the scene. Returns the "files" and any "warnings".

    Args:
        path: A file, whose suffix gives the format unless `formats` does.
        formats: Any of "glb", "fbx", "bvh", "mp4" and "npz". Each is written under its own suffix.
        frames: The first and the last. By default the scene's range.
        characters: Those that get a BVH, are in the .npz, and are followed by a video without a camera.
            By default all but the extras of crowds. glTF and FBX always hold the whole scene.

    Raises:
        InputError: No file has been written or changed.
    """
    choose_cache_folder()
    from . import writing

    return finish(writing.export(path, formats, frames, characters))._asdict()


def measure(
    character: Any,
    frames: Sequence[int] | None = None,
    *,
    include: str | None = None,
    exclude: str | None = None,
) -> dict[str, Any]:
    """Measure a character's animation from the first to the last of `frames`, or over the scene's range.

    Returns "clearance" in metres, which is negative inside an obstacle, with its "clearance_frame" and
    "clearance_obstacle"; the mean "foot_slip" in cm/s, with the "foot_slip_frame" of its worst; and under
    "unmeasured" the reason for each of the two that is None.
    `include` and `exclude` name collections, as for a task.
    """
    choose_cache_folder()
    from . import measuring

    return finish(measuring.measure_character(character, frames, include, exclude))
