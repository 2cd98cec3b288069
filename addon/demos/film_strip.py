"""Render moments of a motion from two sides into one picture."""

import tempfile
from pathlib import Path
from typing import Any

import bpy
import numpy as np

from ...planning_core.progress import Progress, Steps
from ..files import quiet
from .sets import aim_camera

_WIDTH, _HEIGHT = 260, 380
_BEARINGS = (-108, -148)


def render_film_strip(character: bpy.types.Object, frames: list[int], path: Path) -> Steps[None]:
    """Changes the scene's camera and render settings, so save the scene first."""
    scene = bpy.context.scene
    render: Any = scene.render
    # Cycles needs no graphics driver, which a server or a fresh machine may lack.
    render.engine, render.use_persistent_data = "CYCLES", True
    scene.cycles.samples, scene.cycles.max_bounces, scene.cycles.use_denoising = 6, 1, True
    render.resolution_x, render.resolution_y, render.resolution_percentage = _WIDTH, _HEIGHT, 100
    scene.cycles.denoising_prefilter, scene.cycles.denoising_quality = "NONE", "FAST"
    scene.camera.data.lens = 90
    focus = character.location.copy()
    focus.y, focus.z = focus.y - 0.25, focus.z + 0.95
    sheet = np.empty((len(_BEARINGS), _HEIGHT, len(frames), _WIDTH, 4), np.float32)
    with tempfile.TemporaryDirectory() as folder:
        render.filepath = str(Path(folder) / "tile.png")
        for column, frame in enumerate(frames):
            scene.frame_set(frame)
            for row, bearing in enumerate(reversed(_BEARINGS)):  # an image's rows run upwards
                yield Progress("Rendering the film strip", column / len(frames))
                aim_camera(scene.camera, focus, bearing, 5.6)
                with quiet():
                    bpy.ops.render.render(write_still=True)
                tile: Any = bpy.data.images.load(render.filepath)
                sheet[row, :, column] = np.reshape(tile.pixels[:], (_HEIGHT, _WIDTH, 4))
                bpy.data.images.remove(tile)
    picture: Any = bpy.data.images.new("Film strip", _WIDTH * len(frames), _HEIGHT * len(_BEARINGS))
    picture.pixels.foreach_set(sheet.ravel())
    picture.filepath_raw, picture.file_format = str(path.absolute()), "PNG"
    picture.save()
