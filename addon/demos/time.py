"""The demos of planning in time. Each plans a walk on an empty floor first, as the animation to work on."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import bpy
import numpy as np

from .. import versions
from ..api import add_mannequin, correct, pick, set_grasp, traverse
from ..result import Result
from .film_strip import Framing
from .sets import add_boxes, add_studio, add_vessel

_STEEL, _RED, _RUBBER = (0.3, 0.33, 0.37), (0.75, 0.08, 0.06), (0.08, 0.08, 0.09)
_HANDLE = [(0.016, -0.09), (0.016, 0.09), (0.007, 0.09)]
_CANOPY = [
    (0.007, 0.86),
    (0.29, 0.775),
    (0.445, 0.66),
    (0.46, 0.68),
    (0.31, 0.8),
    (0.006, 0.89),
    (0.003, 0.96),
]
_MOMENTS = 8


def key_steadily(obj: bpy.types.Object, path: str, keys: dict[float, Sequence[float]]) -> None:
    """Key a property so that it changes at an even speed from each frame to the next."""
    for frame, value in keys.items():
        setattr(obj, path, value)
        obj.keyframe_insert(path, frame=frame)
    for curve in versions.curves_of(obj.animation_data.action, versions.slot_of(obj.animation_data)):
        for key in curve.keyframe_points if curve.data_path == path else ():
            key.interpolation = "LINEAR"


def _walk(character: bpy.types.Object, metres: float, **fields: Any) -> None:
    bpy.context.scene.frame_end = traverse(character, (0, -metres, 0), start_frame=1, **fields).frames[1]


def _frame_at(character: bpy.types.Object, metres: float) -> int:
    """Return the frame on which the walker has come so far."""
    scene = bpy.context.scene
    for frame in range(1, scene.frame_end):
        scene.frame_set(frame)
        if -(character.matrix_world @ character.pose.bones["hips"].head).y > metres:
            break
    scene.frame_set(1)
    return frame


def _umbrella(character: bpy.types.Object) -> Result:
    """The umbrella is taken from a stand, and then carried into a post on either side."""
    umbrella = add_vessel("Umbrella", (-0.25, -0.5, 1.15), _HANDLE + _CANOPY, _RED)
    add_boxes("Stand", [((-0.27, -0.52, 0), (-0.23, -0.48, 1.06))], _STEEL)
    set_grasp(umbrella, umbrella.location[:], "pinned")
    picked = pick(character, umbrella, hand="right").frames[1]
    bpy.context.scene.frame_end = traverse(
        character, (0.8, -7.5, 0), waypoints=[(0.8, -1.5, 0)], start_frame=picked
    ).frames[1]
    for name, x, y in (("Post", 0.38, -3.2), ("Second Post", 1.19, -5.6)):
        add_vessel(name, (x, y, 0), [(0.05, 0), (0.05, 2.7)], _STEEL)
    return correct(character)


def _catch(character: bpy.types.Object) -> Result:
    """A can comes along a belt beside the walker's way."""
    _walk(character, 6.0, speed=0.9)
    legs = [((-0.66, y, 0), (-0.6, y + 0.06, 0.9)) for y in np.arange(-5.5, -0.9, 1.5).tolist()]
    add_boxes("Conveyor Legs", legs, _STEEL)
    add_boxes("Conveyor", [((-0.82, -5.6, 0.9), (-0.42, -0.8, 0.98))], _RUBBER)
    can, last = add_vessel("Can", (0, 0, 0), [(0.033, 0), (0.033, 0.15)], _RED), bpy.context.scene.frame_end
    key_steadily(can, "location", {1: (-0.53, -1.9, 0.98), last: (-0.53, -1.9 - 0.4 * (last - 1) / 24, 0.98)})
    return pick(character, can, start_frame=1)


def _dodge(character: bpy.types.Object) -> Result:
    """A boom swings over the walker's way at the height of the head, and then a ball flies at an arm."""
    _walk(character, 6.5)
    frame = _frame_at(character, 2.2)
    add_vessel("Mast", (1.5, -2.2, 0), [(0.07, 0), (0.07, 1.69)], _STEEL)
    boom = add_boxes("Boom", [((-2.0, -0.04, 0), (0.2, 0.04, 0.08))], _RED)
    boom.location = (1.5, -2.2, 1.7)
    key_steadily(
        boom,
        "rotation_euler",
        {frame - 60: (0, 0, math.radians(100)), frame + 60: (0, 0, math.radians(-100))},
    )
    frame = _frame_at(character, 4.8)
    angles = np.linspace(0.1, math.pi - 0.1, 9)
    ball = add_vessel(
        "Ball", (0, 0, 0), list(zip(0.09 * np.sin(angles), -0.09 * np.cos(angles), strict=True)), _RED
    )
    key_steadily(ball, "location", {frame - 24: (-0.3, -9.8, 1.0), frame + 24: (-0.3, 0.2, 1.0)})
    return correct(character)


SETS: dict[str, tuple[Callable[[bpy.types.Object], Result], Framing]] = {
    "umbrella": (_umbrella, Framing((0, 0, 0.25), 7.4, (-8, -100), (230, 350), follows=True)),
    "catch": (_catch, Framing((-0.15, 0, 0.1), 5.6, (-25, -95), (240, 340), follows=True)),
    "dodge": (_dodge, Framing((0, 0, 0.1), 6.2, (-15, -90), (240, 340), follows=True)),
}


def perform(name: str) -> tuple[bpy.types.Object, Result]:
    add_studio()
    character = add_mannequin()
    return character, SETS[name][0](character)


def play(name: str) -> tuple[bpy.types.Object, list[int]]:
    character, result = perform(name)
    spans = [each["frames"] for each in result.collisions] or [
        (first + 6, last - 6) for first, last in result.phases.values()
    ]
    count = _MOMENTS // len(spans)
    return character, [
        round(each) for first, last in spans for each in np.linspace(first - 7, last + 7, count).tolist()
    ]
