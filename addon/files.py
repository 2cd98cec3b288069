"""Open and save .blend files for the command line, without touching what is not asked for."""

import os
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import bpy

from ..planning_core.errors import InputError


@contextmanager
def quiet() -> Iterator[None]:
    """Silence Blender's own chatter, which it writes past Python to standard output."""
    sys.stdout.flush()
    kept = os.dup(1)
    try:
        with Path(os.devnull).open("w") as nowhere:
            os.dup2(nowhere.fileno(), 1)
        yield
    finally:
        sys.stdout.flush()
        os.dup2(kept, 1)
        os.close(kept)


def open_scene(path: Path) -> None:
    """Open a .blend, running none of the scripts in it."""
    if not path.is_file():
        raise InputError(f'The scene "{path}" does not exist. Paths are relative to the job file.')
    try:
        with quiet():
            bpy.ops.wm.open_mainfile(filepath=str(path), load_ui=False, use_scripts=False)
    except RuntimeError as error:
        raise InputError(f'The scene "{path}" cannot be opened. {str(error).strip()}') from None


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch file beside `path` that becomes `path` on success, so none is ever half written."""
    scratch = None
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.NamedTemporaryFile(
            dir=path.parent, prefix=".motionwright-", suffix=path.suffix
        ) as reserved:
            scratch = Path(reserved.name)
        yield scratch
        scratch.replace(path)
    except (OSError, RuntimeError) as error:
        raise InputError(
            f'"{path}" cannot be written: {getattr(error, "strerror", None) or str(error).strip()}.'
        ) from None
    finally:
        if scratch:
            scratch.unlink(missing_ok=True)


def save_scene(path: Path) -> None:
    with replacing(path) as scratch, quiet():
        bpy.ops.wm.save_as_mainfile(filepath=str(scratch.absolute()), copy=True, relative_remap=True)
