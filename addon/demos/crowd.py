"""The crowd demo: 500 people in four streams, which cross in the doorway between two courtyards."""

import math

import bpy

from ..api import add_mannequin, crowd
from ..crowds.result import CrowdResult
from .film_strip import Framing
from .sets import Colour, add_boxes, add_marker, add_studio, aim_camera, painted

FRAMING = Framing((0, 0, 0), 62, (-32,), (640, 480), pitch=36)

_PEOPLE, _SECONDS, _DOOR = 500, 50, 8.0
_STREAMS: dict[int, Colour] = {
    25: (0.8, 0.12, 0.06),
    -25: (0.9, 0.55, 0.05),
    155: (0.05, 0.25, 0.75),
    205: (0.05, 0.5, 0.4),
}  # by the bearing of their start
_STONE = (0.5, 0.45, 0.38)


def add_area(name: str, bearing: float, distance: float, half_sides: tuple[float, float]) -> bpy.types.Object:
    """Add a flat cube Empty, at some degrees from +X round the origin, whose length points there."""
    angle = math.radians(bearing)
    marker = add_marker(name, (distance * math.cos(angle), distance * math.sin(angle), 0))
    marker.empty_display_type, marker.empty_display_size = "CUBE", 1
    marker.scale, marker.rotation_euler.z = (*half_sides, 0.1), angle
    return marker


def add_extra(name: str, colour: Colour) -> bpy.types.Object:
    """Add a painted mannequin that is not seen itself."""
    extra = add_mannequin(name)
    skin, paint = extra.children[0], painted(name, colour)
    skin.material_slots[0].material = paint
    for part in (extra, skin):
        part.hide_render = part.hide_viewport = True
    return extra


def perform() -> CrowdResult:
    add_studio()
    scene, jamb = bpy.context.scene, _DOOR / 2
    bpy.data.objects["Floor"].scale = 2.7, 1.3, 1
    wall = [((-0.25, near, 0), (0.25, far, 2.2)) for near, far in ((-39, -jamb - 0.8), (jamb + 0.8, 39))]
    posts = [((-0.4, y, 0), (0.4, y + 0.8, 3.6)) for y in (-jamb - 0.8, jamb)]
    add_boxes("Gate", [*wall, *posts, ((-0.5, -jamb - 1.1, 3.6), (0.5, jamb + 1.1, 4.1))], _STONE)
    groups = [
        {
            "name": f"Stream {number}",
            "character": add_extra(f"Extra {number}", colour),
            "count": _PEOPLE // len(_STREAMS),
            "start": add_area(f"Start {number}", bearing, 43, (38, 3)),
            "goal": add_area(f"Goal {number}", bearing + 180, 32, (2, 4)),
            "leaves": True,
        }
        for number, (bearing, colour) in enumerate(_STREAMS.items(), 1)
    ]
    scene.frame_end = _SECONDS * scene.render.fps
    aim_camera(scene.camera, add_marker("Doorway", (0, 0, 1)).location, -55, 20, 22)
    return crowd(groups=groups, foreground=4)


def play() -> tuple[bpy.types.Object, list[int]]:
    first, last = perform().frames
    return bpy.data.objects["Doorway"], [round(first + share * (last - first)) for share in (0.12, 0.4, 0.8)]
