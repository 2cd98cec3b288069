"""Render moments of a motion from two sides into one picture."""

import math
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import bpy
import numpy as np
from mathutils import Vector

from ...planning_core.arrays import Floats
from ...planning_core.progress import Progress, Steps
from ..files import quiet
from .sets import aim_camera


class Framing(NamedTuple):
    """How the camera sees a character."""

    focus: tuple[float, float, float]  # metres from the character's origin
    distance: float  # metres
    bearings: tuple[float, ...]  # degrees as for `aim_camera`, one for each row
    tile: tuple[int, int]  # width and height in pixels
    follows: bool = False  # the focus is then from the middle of its bones, and bearings from its heading
    pitch: float = 10  # degrees by which it looks down


# What plays a demo and returns its character with the frames to show, and how to show them.
Demo = tuple[Callable[[], tuple[bpy.types.Object, list[int]]], Framing]

STANDING = Framing((0, -0.25, 0.95), 5.6, (-108, -148), (260, 380))


_GLANCE = 100  # frames before and after, between which the way that it goes is taken


def middle_of(character: bpy.types.Object, frame: int) -> Vector:
    """Go to a frame, and return the centre of the box round the character's joints."""
    bpy.context.scene.frame_set(frame)
    heads = np.array([character.matrix_world @ bone.head for bone in character.pose.bones if bone.parent])
    return Vector(0.5 * (heads.min(0) + heads.max(0)))


def _set_up_render(width: int, height: int) -> None:
    """Change the scene's settings to those of a quick picture of so many pixels."""
    scene = bpy.context.scene
    render: Any = scene.render
    # Cycles needs no graphics driver, which a server or a fresh machine may lack.
    render.engine, render.use_persistent_data = "CYCLES", True
    scene.cycles.samples, scene.cycles.max_bounces, scene.cycles.use_denoising = 6, 1, True
    render.resolution_x, render.resolution_y, render.resolution_percentage = width, height, 100
    scene.cycles.denoising_prefilter, scene.cycles.denoising_quality = "NONE", "FAST"
    scene.camera.data.lens = 90


def render_tile() -> Floats:
    """Return the present frame as (height, width, 4) colours from 0 to 1. The rows run upwards."""
    render = bpy.context.scene.render
    with tempfile.TemporaryDirectory() as folder, quiet():
        render.filepath = str(Path(folder) / "tile.png")
        bpy.ops.render.render(write_still=True)
        tile: Any = bpy.data.images.load(render.filepath)
        colours = np.reshape(tile.pixels[:], (render.resolution_y, render.resolution_x, 4))
        bpy.data.images.remove(tile)
    return colours


def render_film_strip(
    character: bpy.types.Object, frames: list[int], path: Path, framing: Framing = STANDING
) -> Steps[None]:
    """Changes the scene's camera and render settings, so save the scene first."""
    scene, (width, height) = bpy.context.scene, framing.tile
    _set_up_render(width, height)
    sheet = np.empty((len(framing.bearings), height, len(frames), width, 4), np.float32)
    for column, frame in enumerate(frames):
        if character.type == "EMPTY":  # it may be keyed to lead the camera
            scene.frame_set(frame)
        focus, heading = character.location + Vector(framing.focus), 0.0
        if framing.follows:
            way = middle_of(character, frame + _GLANCE) - middle_of(character, frame - _GLANCE)
            focus = middle_of(character, frame) + Vector(framing.focus)
            heading = math.degrees(math.atan2(way.x, -way.y))
        scene.frame_set(frame)
        for row, bearing in enumerate(reversed(framing.bearings)):  # an image's rows run upwards
            yield Progress("Rendering the film strip", column / len(frames))
            aim_camera(scene.camera, focus, bearing + heading, framing.distance, framing.pitch)
            sheet[row, :, column] = render_tile()
    picture: Any = bpy.data.images.new("Film strip", width * len(frames), height * len(framing.bearings))
    picture.pixels.foreach_set(sheet.ravel())
    picture.filepath_raw, picture.file_format = str(path.absolute()), "PNG"
    picture.save()
