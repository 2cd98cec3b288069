"""Run as a script in a Blender of its own, with the folder that holds an order from `converting`."""

import importlib
import json
import os
import sys
from pathlib import Path
from types import ModuleType
from typing import Any

import bpy
import numpy as np


def carry_out(folder: Path, package: str) -> None:
    """Write what is ordered from the open file, which this ruins. Notes in a file how far it has come."""
    order = json.loads((folder / "order.json").read_text())
    video, flattening = (
        importlib.import_module(f"{package}.addon.exports.{name}") for name in ("video", "flattening")
    )
    scene, is_flat = bpy.data.scenes[order["scene"]], False
    with (
        np.load(folder / "samples.npz") as samples,
        bpy.context.temp_override(scene=scene, view_layer=scene.view_layers[order["view_layer"]]),
    ):
        first, last = order["frames"]
        for obj in scene.objects:
            if obj.animation_data and obj.animation_data.use_tweak_mode:
                obj.animation_data.use_tweak_mode = False
        if bpy.context.mode != "OBJECT":
            bpy.ops.object.mode_set(mode="OBJECT")
        scene.use_preview_range, scene.frame_step = False, 1
        scene.frame_end = scene.frame_start = first
        scene.frame_end = last
        for kind, path in order["paths"].items():
            _note(folder, kind=kind)
            if kind == "mp4":
                video.render_video(Path(path), samples["followed"], folder)
                continue
            if not is_flat:
                flattening.flatten(order, samples)
                is_flat = True
            flattening.WRITERS[kind](path)
    _note(folder, done=True)


def _note(folder: Path, **news: Any) -> None:
    path = folder / "state.json"
    path.write_text(json.dumps((json.loads(path.read_text()) if path.exists() else {}) | news))


def main(folder: Path) -> None:
    parent = os.getppid()

    def end_with_parent(*_: Any) -> None:
        if os.getppid() != parent:  # it was killed, and no one waits for the rest of the frames
            os._exit(1)

    package = sys.modules["motionwright"] = ModuleType("motionwright")
    package.__path__ = [str(Path(__file__).parents[2])]
    try:
        bpy.ops.wm.open_mainfile(filepath=str(folder / "scene.blend"), load_ui=False, use_scripts=False)
        handlers: Any = bpy.app.handlers.frame_change_post
        handlers.append(end_with_parent)
        carry_out(folder, "motionwright")
    except Exception as error:  # noqa: BLE001 (Blender's exporters raise anything)
        lines = [line for line in str(error).splitlines() if line.strip() and not line.startswith("Location")]
        _note(folder, error=lines[-1] if lines else type(error).__name__)


if __name__ == "__main__":
    try:
        main(Path(sys.argv[-1]))
    finally:
        os._exit(0)  # bpy can hang while the interpreter shuts down
