"""The demos of jump and vault."""

import bpy
import numpy as np

from ..api import add_mannequin, jump, vault
from ..course import Course
from ..result import Result
from .film_strip import Demo, Framing
from .traverse import build_set

_FRAMING = Framing((0, 0, 0.0), 6.4, (-90, -128), (230, 300), follows=True)
_GAP = 1.35


def _frames(result: Result, *moments: tuple[str, float]) -> list[int]:
    """Return the frames at some shares of the way through named phases."""
    return [round(float(np.interp(share, [0, 1], result.phases[label]))) for label, share in moments]


def play_jump() -> tuple[bpy.types.Object, list[int]]:
    """It walks to the edge, jumps the gap, and then a hurdle."""
    course = Course().walkway(1.0).gap(_GAP).walkway(0.9)
    first = course.goal
    build_set(course.walkway(1.2).hurdle(0.5).walkway(1.2))
    bpy.context.scene.objects["Goal"].name = "Beyond the Hurdle"
    character = add_mannequin()
    over_the_gap = jump(character, first)
    over_the_hurdle = jump(character, "Beyond the Hurdle", start_frame=over_the_gap.frames[1])
    moments = ("anticipation", 0.68), ("anticipation", 0.88), ("flight", 0), ("flight", 0.5), ("flight", 0.85)
    return character, [
        *_frames(over_the_gap, *moments, ("landing", 0.22)),
        *_frames(over_the_hurdle, ("flight", 0.1), ("flight", 0.55)),
    ]


def play_vault() -> tuple[bpy.types.Object, list[int]]:
    build_set(Course().walkway(1.6).box().walkway(2.0))
    character = add_mannequin()
    result = vault(character, "Box")
    moments = ("anticipation", 0.68), ("anticipation", 1), ("support", 0), ("support", 0.5), ("support", 1)
    return character, _frames(result, *moments, ("flight 2", 0.35), ("flight 2", 0.75), ("landing", 0.22))


DEMOS: dict[str, Demo] = {"jump": (play_jump, _FRAMING), "vault": (play_vault, _FRAMING)}
