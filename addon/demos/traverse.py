"""The traverse demos. Each builds a course, and any character that stands at the origin can take it."""

import math
from collections.abc import Callable

import bpy
import numpy as np

from ..api import add_mannequin, traverse
from ..course import BASE, Course
from .film_strip import Framing
from .sets import add_marker, add_mesh, add_studio

FRAMING = Framing((0, 0, 0.1), 6.8, (-82, -122), (220, 300), follows=True)
_MOMENTS = 8
_STONES = [(0.15, 0.0), (-0.2, 0.06), (0.1, -0.05), (-0.1, 0.1), (0.25, 0.0)]
_COLOURS = {
    "Walkway": (0.55, 0.52, 0.47),
    "Landing": (0.55, 0.52, 0.47),
    "Stair": (0.62, 0.42, 0.25),
    "Box": (0.62, 0.42, 0.25),
    "Stone": (0.3, 0.36, 0.33),
}
_STEEL, _DUCT = (0.65, 0.12, 0.08), (0.25, 0.45, 0.65)

COURSES: dict[str, Callable[[], Course]] = {
    "stairs": lambda: (
        Course().walkway(0.8).stairs(7).walkway(1.3).turn(90).walkway(1).stairs(5, -0.17).walkway(1.6)
    ),
    "ladder": lambda: Course().walkway(1.2).ladder(2.7).walkway(2),
    "crawl": lambda: Course().walkway(1.8).duct(1.6, walls=False).walkway(2.6),
    "monkey-bars": lambda: Course().walkway(1).monkey_bars(2.4).walkway(2),
    "stepping-stones": lambda: Course().walkway(0.6).stones(_STONES).walkway(1.8),
    "course": lambda: (
        Course().walkway(0.8).stairs(4).walkway(1.6).beam().walkway(1.8).ladder(1.8).walkway(2.2)
        .monkey_bars(2.0).walkway(2).turn(90).walkway(2.2).duct(1.4, walls=False).walkway(2.4)
        .stones(_STONES[:3]).walkway(1.4).squeeze().walkway(2)
    ),
}  # fmt: skip


def build_set(course: Course) -> None:
    """Add a course, with an Empty named Goal at its end."""
    add_studio()
    bpy.context.scene.objects["Floor"].location.z = BASE
    for name, vertices, faces in course.solids:
        colour = _COLOURS.get(name, _DUCT if name in ("Duct", "Wall", "Beam") else _STEEL)
        add_mesh(name, vertices.tolist(), faces, colour)
    add_marker("Goal", course.goal).empty_display_size = 0.3


def play(name: str) -> tuple[bpy.types.Object, list[int]]:
    build_set(COURSES[name]())
    character = add_mannequin()
    result = traverse(character, "Goal")
    # Most pictures go to what is not plain walking.
    others = [frames for label, frames in result.phases.items() if not label.startswith("walk")] or [
        result.frames
    ]
    count = math.ceil((_MOMENTS - 2) / len(others))
    moments = [
        frame
        for first, last in others
        for frame in np.linspace(first, last, count + 2)[1:-1].round().astype(int).tolist()
    ]
    return character, [result.frames[0] + 30, *moments, result.frames[1]]
