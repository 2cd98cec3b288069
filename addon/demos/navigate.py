"""The navigate demos: one character on a course, and a crowd on a square. Both use the built-in clips."""

import math
from itertools import product
from typing import Any

import bpy
import numpy as np
from mathutils import Matrix, Vector

from ..api import add_mannequin, navigate
from ..course import BASE, Course
from ..result import Result
from .film_strip import Framing
from .sets import Colour, add_boxes, add_marker, add_studio, add_vessel, painted
from .time import key_steadily
from .traverse import build_set

FRAMING = Framing((0, 0, 0.1), 6.8, (-75, -125), (220, 300), follows=True)
CROWD_FRAMING = Framing((0, 0, 0), 105, (-20,), (720, 480), pitch=50)
_RED, _STONE = (0.75, 0.08, 0.06), (0.4, 0.38, 0.35)
_STREAMS: dict[int, Colour] = {
    90: (0.8, 0.12, 0.06),
    210: (0.05, 0.25, 0.75),
    330: (0.9, 0.6, 0.05),
}  # by bearing
_FILES, _RANKS, _SPACING, _FRONT = 10, 5, 2.0, 17.5


def perform_course() -> tuple[bpy.types.Object, Result]:
    """A train crosses the walkway. Then come a gap, a beam and a duct."""
    course = Course().walkway(2.8).walkway(4.5).gap(0.6).walkway(3.5).beam().walkway(3.5)
    build_set(course.duct(1.6, walls=False).walkway(3.5))
    wagons = [((x, -0.4, 0.1), (x + 2.2, 0.4, 1.5)) for x in (0.0, 2.4, 4.8)]
    key_steadily(add_boxes("Train", wagons, _RED), "location", {1: (1, -3.5, 0), 300: (-17, -3.5, 0)})
    rails = [((-18, y, BASE), (9, y + 0.06, -0.01)) for y in (-3.8, -3.26)]
    add_boxes("Track", rails, _STONE)
    character = add_mannequin()
    return character, navigate(character, "Goal")


def play_course() -> tuple[bpy.types.Object, list[int]]:
    character, result = perform_course()
    shares = {"wait": (0.5,), "walk": (0.6,), "jump": (0.3, 0.47), "duck": (0.4,), "crawl": (0.25, 0.5)}
    moments = [
        round(first + share * (last - first))
        for label, (first, last) in result.phases.items()
        for share in shares.get(label, ())
    ]
    return character, [*moments, result.frames[1]]


def add_copy(original: bpy.types.Object, name: str, location: Any, heading: float = 0.0) -> bpy.types.Object:
    """Add a linked duplicate of a mannequin, turned by some degrees."""
    skin: Any
    armature, (skin,) = original.copy(), (each.copy() for each in original.children)
    armature.name, skin.name = name, f"{name} Body"
    armature.location, armature.rotation_euler.z = location, math.radians(heading)
    skin.parent = skin.modifiers[0].object = armature
    for obj in (armature, skin):
        bpy.context.scene.collection.objects.link(obj)
    return armature


def perform_crowd() -> tuple[list[bpy.types.Object], Result]:
    """Three streams cross a square with a fountain and some pillars."""
    add_studio()
    add_vessel("Fountain", (0, 0, 0), [(1.6, 0), (1.6, 0.7), (0.3, 0.7), (0.3, 2.4)], _STONE)
    for bearing in np.radians(range(0, 360, 60)).tolist():
        place = 7.5 * math.cos(bearing), 7.5 * math.sin(bearing), 0
        add_vessel("Pillar", place, [(0.45, 0), (0.45, 2.6)], _STONE)
    original, group, goals = add_mannequin(), list[bpy.types.Object](), []
    for bearing, colour in _STREAMS.items():
        turn, paint = Matrix.Rotation(math.radians(bearing), 3, "Z"), painted(f"Stream {bearing}", colour)
        for rank, file in product(range(_RANKS), range(_FILES)):
            aside = _SPACING * (file - (_FILES - 1) / 2)
            start = turn @ Vector((aside, _FRONT + _SPACING * rank, 0))
            group.append(add_copy(original, f"Walker {len(group) + 1}", start, bearing))
            goal = turn @ Vector((aside, -_FRONT - _SPACING * (_RANKS - 1 - rank), 0))
            goals.append(add_marker(f"Goal {len(group)}", goal[:]))
            slot = group[-1].children[0].material_slots[0]
            slot.link, slot.material = "OBJECT", paint
    for obj in (*original.children, original):
        bpy.data.objects.remove(obj)
    return group, navigate(group=group, goals=goals)


def play_crowd() -> tuple[bpy.types.Object, list[int]]:
    _, result = perform_crowd()
    first, last = result.frames
    return bpy.data.objects["Fountain"], [round(first + share * (last - first)) for share in (0.1, 0.35, 0.7)]
