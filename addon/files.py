"""Open, import and save scenes for the command line, without touching what is not asked for."""

import os
import re
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import bpy

from ..planning_core.errors import InputError, suggest

_GLTF = ("import_scene", "gltf")
_IMPORTERS = {
    ".gltf": _GLTF,
    ".glb": _GLTF,
    ".vrm": _GLTF,
    ".fbx": ("import_scene", "fbx"),
    ".obj": ("wm", "obj_import"),
}
# A batch's worker sets its own, so that what a killed job leaves can be told from others' files.
scratch_prefix = ".motionwright-"


@contextmanager
def quiet() -> Iterator[None]:
    """Silence Blender's own chatter, which it writes past Python to standard output."""
    with _silenced(1):
        yield


@contextmanager
def _silenced(descriptor: int) -> Iterator[None]:
    _flush()
    kept = os.dup(descriptor)
    try:
        with Path(os.devnull).open("w") as nowhere:
            os.dup2(nowhere.fileno(), descriptor)
        yield
    finally:
        _flush()
        os.dup2(kept, descriptor)
        os.close(kept)


def _flush() -> None:
    sys.stdout.flush()
    sys.stderr.flush()


def open_scene(path: Path | Sequence[Path]) -> None:
    """Open a .blend, running none of the scripts in it, or import a model. Several files make one scene."""
    paths = [path] if isinstance(path, Path) else list(path)
    for each in paths:
        if not each.is_file():
            raise InputError(
                f'The scene "{each}" does not exist. Paths are relative to the job file.{_similar(each)}'
            )
    models = [each for each in paths if each.suffix.lower() in _IMPORTERS]
    blends = [each for each in paths if each not in models]
    for each in blends:
        if not re.fullmatch(r"\.blend\d*", each.suffix.lower()):
            kinds = ", ".join([".blend", *_IMPORTERS])
            raise InputError(f'The scene "{each}" cannot be opened. It must be one of: {kinds}.')
    if len(blends) > 1:
        raise InputError(f'Only one scene file can be a .blend. Link "{blends[1]}" into "{blends[0]}".')
    if blends:
        with _opening(blends[0]):
            bpy.ops.wm.open_mainfile(filepath=str(blends[0]), load_ui=False, use_scripts=False)
    else:
        with quiet():
            bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True, load_ui=False)
    for model in models:
        import_model(model, keep_rate=bool(blends) or model is not models[0])


def _similar(path: Path) -> str:
    kinds = (".blend", *_IMPORTERS)
    return suggest(path.name, sorted(each.name for each in path.parent.glob("*") if each.suffix in kinds))


@contextmanager
def _opening(path: Path) -> Iterator[None]:
    try:
        with _silenced(1), _silenced(2):  # an importer prints a traceback for a damaged file
            yield
    except RuntimeError as error:
        lines = [line for line in str(error).splitlines() if line.strip() and not line.startswith("Location")]
        cause = lines[-1].removeprefix("Error: ") if lines else ""
        raise InputError(f'The scene "{path}" cannot be opened. {cause}') from None


def import_model(path: Path, keep_rate: bool) -> None:
    group, name = _IMPORTERS[path.suffix.lower()]
    if name not in dir(getattr(bpy.ops, group)):
        raise InputError(f'"{path}" needs Blender\'s {name} importer. Enable it in Preferences > Add-ons.')
    layer, render, count = bpy.context.view_layer, bpy.context.scene.render, len(bpy.data.objects)
    layer.active_layer_collection = layer.layer_collection  # the active one may be off in renders
    rate = render.fps, render.fps_base
    with _opening(path):
        getattr(getattr(bpy.ops, group), name)(filepath=str(path))
    if len(bpy.data.objects) == count:
        raise InputError(f'The scene "{path}" cannot be opened. It holds no objects.')
    if keep_rate:  # FBX brings its own
        render.fps, render.fps_base = rate


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch file beside `path` that becomes `path` on success, so none is ever half written."""
    scratch = None
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.NamedTemporaryFile(
            dir=path.parent, prefix=scratch_prefix, suffix=path.suffix.lower()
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
    for library in bpy.data.libraries:
        if Path(bpy.path.abspath(library.filepath)).resolve() == path.resolve():
            raise InputError(f'The output "{path}" is a library that the scene links. Name another file.')
    with replacing(path) as scratch, quiet():
        bpy.ops.wm.save_as_mainfile(filepath=str(scratch.absolute()), copy=True, relative_remap=True)
