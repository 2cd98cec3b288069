"""The move demos. Each builds a set round a character who stands at the origin, and says what to move."""

import math
from collections.abc import Callable, Sequence
from itertools import product
from typing import Any

import bpy
import numpy as np

from ..api import add_mannequin, add_robot_arm, move
from .film_strip import Framing
from .sets import Box, add_boxes, add_marker, add_studio, add_vessel, shelf_boxes

_WOOD, _WALL, _RED, _STEEL = (0.62, 0.42, 0.25), (0.8, 0.78, 0.72), (0.75, 0.08, 0.06), (0.3, 0.33, 0.37)
_BOTTLE = [(0.034, 0), (0.036, 0.01), (0.036, 0.15), (0.014, 0.2), (0.014, 0.26)]
_MOMENTS = 8


def table_boxes(x: float, y: float, width: float, depth: float, height: float) -> list[Box]:
    corners = product(
        (x - width / 2 + 0.03, x + width / 2 - 0.08), (y - depth / 2 + 0.03, y + depth / 2 - 0.08)
    )
    legs: list[Box] = [((a, b, 0), (a + 0.05, b + 0.05, height - 0.04)) for a, b in corners]
    return [((x - width / 2, y - depth / 2, height - 0.04), (x + width / 2, y + depth / 2, height)), *legs]


def _goal(location: Sequence[float], *degrees: float) -> None:
    add_marker("Goal", location).rotation_euler = [math.radians(each) for each in degrees or (0, 0, 0)]


def _helper(x: float, y: float, degrees: float) -> bpy.types.Object:
    helper = add_mannequin("Helper", 1.72, (x, y, 0))
    helper.rotation_euler.z = math.radians(degrees)
    return helper


def _pick_place() -> dict[str, Any]:
    add_boxes(
        "Shelf", shelf_boxes([-0.57, -0.19, 0.19, 0.57], [0.3, 0.65, 1.0, 1.35, 1.7], -0.42, 0.34), _WOOD
    )
    add_vessel("Can", (-0.37, -0.52, 1.36), [(0.034, 0), (0.034, 0.13)], _RED)
    _goal((0.0, -0.52, 1.01))
    return {"object": "Can"}


def _regrasp() -> dict[str, Any]:
    """The carton is turned upside down."""
    add_boxes("Table", table_boxes(0, -0.66, 1.3, 0.7, 0.92), _WOOD)
    add_boxes("Carton", [((-0.035, -0.035, 0), (0.035, 0.035, 0.2))], _RED).location = (-0.2, -0.45, 0.92)
    _goal((0.2, -0.45, 1.12), 180, 0, 0)
    return {"object": "Carton"}


def _hand_over() -> dict[str, Any]:
    add_boxes("Table", table_boxes(-0.95, -0.5, 0.7, 0.9, 0.9), _WOOD)
    add_boxes("Sideboard", [((0.85, -2.7, 0), (1.3, -1.7, 0.95))], _WOOD)
    add_vessel("Bottle", (-0.72, -0.4, 0.9), _BOTTLE, (0.1, 0.45, 0.2))
    _goal((0.98, -2.1, 0.95))
    return {"object": "Bottle", "helpers": [_helper(0.05, -2.0, 180)]}


def _team_lift() -> dict[str, Any]:
    """The wall is cut down, so that both sides can be seen."""
    posts: list[Box] = [((x, -2.31, 0), (x + 0.08, -2.19, 2.13)) for x in (-0.58, 0.5)]
    add_boxes("Door Frame", [*posts, ((-0.5, -2.3, 2.05), (0.5, -2.2, 2.13))], _STEEL)
    add_boxes("Wall", [((x, -2.3, 0), (x + 3.5, -2.2, 0.6)) for x in (-4.08, 0.58)], _WALL)
    add_boxes("Table", table_boxes(0, 0, 1.3, 0.7, 0.74), _WOOD).location = (1.1, -0.5, 0)
    _goal((0.2, -4.2, 0), 0, 0, 70)
    return {"object": "Table", "helpers": [_helper(2.4, -0.3, -90)], "mass": 30}


def _robot_helper() -> dict[str, Any]:
    add_boxes("Bench", table_boxes(0, -0.85, 0.7, 0.5, 0.98), _STEEL)
    add_boxes("Plinth", [((-0.2, -2.4, 0), (0.2, -2.0, 0.25))], _STEEL)
    board = add_boxes("Board", [((-0.22, -0.5, -0.018), (0.22, 0.5, 0.018))], _WOOD)
    board.location = (0, -0.85, 0.998)
    _goal(board.location[:], 0, 180, 0)
    robot = add_robot_arm(location=(0, -2.2, 0.25))
    robot.rotation_euler.z = math.pi
    return {"object": "Board", "helpers": [robot], "mass": 28}


SETS: dict[str, tuple[Callable[[], dict[str, Any]], Framing]] = {
    "pick-place": (_pick_place, Framing((0, -0.25, 1.0), 5.4, (-118, -152), (220, 340))),
    "regrasp": (_regrasp, Framing((0, -0.3, 1.25), 3.6, (-20, -75), (220, 300))),
    "hand-over": (_hand_over, Framing((0.1, -1.2, 0.9), 9.0, (-60, 120), (300, 250))),
    "team-lift": (_team_lift, Framing((0.5, -2.6, 0.9), 13.5, (-68, 25), (380, 240))),
    "robot-helper": (_robot_helper, Framing((0, -1.0, 0.95), 8.0, (-92, -35), (300, 250))),
}


def build_set(name: str) -> dict[str, Any]:
    """Add all but the character, and return the fields of its move."""
    add_studio()
    return SETS[name][0]() | {"goal": "Goal"}


def play(name: str) -> tuple[bpy.types.Object, list[int]]:
    fields, character = build_set(name), add_mannequin()
    result = move(character, **fields)
    held = result.grips[0]["frames"][0], max(grip["frames"][1] for grip in result.grips)
    return character, [
        held[0] - 14,
        *np.linspace(*held, _MOMENTS - 2).round().astype(int).tolist(),
        result.frames[1],
    ]
