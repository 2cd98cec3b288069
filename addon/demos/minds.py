"""The demos of agents with minds of their own: dynamical agents, a search party, and a sheepdog."""

import math
from collections.abc import Callable
from itertools import pairwise
from typing import Any

import bpy
import numpy as np

from ..api import crowd
from ..crowds.instances import read_trails
from ..crowds.result import CrowdResult
from .creatures import add_dog, add_sheep
from .crowd import add_extra
from .film_strip import Framing
from .sets import Box, add_boxes, add_marker, add_studio, add_vessel, aim_camera, painted
from .time import key_steadily
from .tracks import add_tracks

_STONE, _WOOD = (0.4, 0.38, 0.35), (0.25, 0.13, 0.05)
_BLUE, _GREEN, _RED, _GOLD = (0.05, 0.25, 0.75), (0.03, 0.42, 0.25), (0.8, 0.12, 0.06), (0.95, 0.65, 0.02)
_MAZE = """
+-+-+-+-+-+-+-+-+
|     |     |   |
+ +-+ + +-+ + + +
| |     |   | | |
+ + +-+-+ +-+ +-+
    |   |       |
+ +-+ + + +-+-+ +
| |   |   |     |
+ + +-+-+ + +-+-+
|       | |     |
+-+-+-+-+-+-+-+-+
"""
_SIDE = 3.0


def _add_area(name: str, middle: tuple[float, float], half_sides: tuple[float, float]) -> bpy.types.Object:
    area = add_marker(name, (*middle, 0))
    area.empty_display_type, area.empty_display_size, area.scale = "CUBE", 1, (*half_sides, 0.1)
    return area


def _add_fire_pit(name: str, x: float, y: float, radius: float) -> bpy.types.Object:
    """Add glowing embers, level with the floor, so that nothing but their type keeps agents off them."""
    pit = add_vessel(name, (x, y, 0), [(radius, 0), (radius, 0.01)], (0.9, 0.1, 0.0))
    add_vessel(f"{name} Core", (x, y, 0), [(0.6 * radius, 0), (0.6 * radius, 0.02)], (1.0, 0.55, 0.02))
    return pit


def perform_agents() -> CrowdResult:
    """Two parties cross a yard with fire pits, pillars and a cart. One of them follows a moving flag."""
    pits = [_add_fire_pit("Fire Pit", -3.5, 1.2, 1.1), _add_fire_pit("Small Fire Pit", 4.5, -2.8, 0.8)]
    for x, y in ((-7, -3), (-7, -4.2), (1.5, 4.5), (5, 2), (-1, -4.5), (8, 5)):
        add_vessel("Pillar", (x, y, 0), [(0.45, 0), (0.45, 2.2)], _STONE)
    cart = add_boxes("Cart", [((-0.6, -1, 0.1), (0.6, 1, 1.1))], _WOOD)
    key_steadily(cart, "location", {1: (0.8, -11, 0), 300: (0.8, 2.5, 0)})
    flag = add_boxes(
        "Flag", [((-0.03, -0.03, 0), (0.03, 0.03, 3)), ((-0.9, -0.02, 2.3), (0, 0.02, 3))], _BLUE
    )
    key_steadily(flag, "location", {1: (12, -5, 0), 400: (12, 2.5, 0)})
    wary = {"behaviour": "dynamical", "count": 6, "hazards": {pit.name: 4 for pit in pits}}
    followers = {"character": add_extra("Follower", _BLUE), "start": _add_area("West", (-12, 0), (1, 5.5))}
    passing = {"character": add_extra("Passer", _GREEN), "start": _add_area("East", (12.5, 0), (1, 4))}
    groups = [
        wary | followers | {"name": "Followers", "goal": flag},
        wary | passing | {"name": "Passers", "goal": _add_area("Exit", (-12.5, 0), (1.5, 2.5))},
    ]
    result = _bake(groups, 36)
    add_tracks(result, "Followers", _BLUE, 0.07)
    add_tracks(result, "Passers", _GREEN, 0.07)
    return result


def perform_explore() -> CrowdResult:
    """A party searches a maze for a chest, which none of them can see at first."""
    rows, walls = _MAZE.split("\n")[1:-1], list[Box]()
    for row, letters in enumerate(rows):
        for column, letter in enumerate(letters):
            x, y = _SIDE * (column - len(letters) // 2) / 2, _SIDE * (len(rows) // 2 - row) / 2
            half = {"-": (_SIDE / 2 - 0.12, 0.12), "|": (0.12, _SIDE / 2 - 0.12), "+": (0.12, 0.12)}.get(
                letter
            )
            walls += [((x - half[0], y - half[1], 0), (x + half[0], y + half[1], 1.9))] if half else []
    # A porch keeps them from searching the open ground outside first.
    walls += [((-16, y, 0), (-12.12, y + 0.24, 0.6)) for y in (-3.1, 2.9)] + [
        ((-16.24, -3.1, 0), (-16, 3.14, 0.6))
    ]
    add_boxes("Maze", walls, (0.13, 0.27, 0.1))
    chest = add_boxes("Chest", [((10, -6.3, 0), (11, -5.7, 0.8))], _GOLD)
    party = {"name": "Party", "character": add_extra("Explorer", _RED), "count": 12, "behaviour": "search"}
    result = _bake([party | {"start": (-14, 0, 0), "goal": chest}], 70)
    add_tracks(result, "Party", _RED, 0.05)
    return result


def _add_fence(name: str, corners: list[tuple[float, float]]) -> None:
    """Add posts and two rails along a line whose pieces follow the axes."""
    boxes, posts = list[Box](), set[tuple[float, ...]]()
    for ends in pairwise(corners):
        low, high = np.min(ends, axis=0) - 0.03, np.max(ends, axis=0) + 0.03
        boxes += [((*low, z), (*high, z + 0.12)) for z in (0.35, 0.8)]
        posts |= set(map(tuple, np.linspace(*ends, math.ceil(math.dist(*ends) / 1.5) + 1).tolist()))
    boxes += [((x - 0.07, y - 0.07, 0), (x + 0.07, y + 0.07, 1.1)) for x, y in sorted(posts)]
    add_boxes(name, boxes, _WOOD)


def perform_shepherd() -> CrowdResult:
    """A dog gathers a scattered flock, and brings it past a tree and a trough into the pen."""
    floor: Any = bpy.data.objects["Floor"]
    floor.data.materials[0] = painted("Grass", (0.16, 0.3, 0.07))
    _add_fence("Pen", [(7, 2.3), (7, 4.5), (14, 4.5), (14, -2.5), (7, -2.5), (7, -0.3)])
    add_vessel("Trunk", (0, 4, 0), [(0.45, 0), (0.3, 2.2)], _WOOD)
    add_vessel("Crown", (0, 4, 2.2), [(0.6, 0), (1.5, 0.7), (1.3, 1.7), (0.3, 2.4)], (0.04, 0.16, 0.03))
    add_boxes("Trough", [((-1.5, -2.4, 0), (0.7, -1.6, 0.6))], _STONE)
    sheep, dog = add_sheep(), add_dog()
    for part in (sheep, dog, *sheep.children, *dog.children):
        part.hide_render = part.hide_viewport = True
    flock = {"character": sheep, "count": 20, "start": _add_area("Pasture", (-7, 0), (3.5, 6.5))}
    herding = {"behaviour": "shepherd", "target": "Flock", "goal": _add_area("Fold", (10.5, 1), (3.5, 3.5))}
    groups = [
        flock | {"name": "Flock", "behaviour": "graze"},
        herding | {"name": "Sheepdog", "character": dog, "count": 1, "start": (3, -8, 0)},
    ]
    result = _bake(groups, 75)
    add_tracks(result, "Flock", (0.42, 0.5, 0.25), 0.04)
    add_tracks(result, "Sheepdog", _RED, 0.1)
    return result


def _bake(groups: list[Any], seconds: int) -> CrowdResult:
    scene = bpy.context.scene
    scene.frame_end = seconds * scene.render.fps
    aim_camera(scene.camera, add_marker("Middle", (0, 0, 0)).location, -10, 45, 50)
    return crowd(groups=groups)


# Each has the shares of the time until all have arrived at which it is shown.
SETS: dict[str, tuple[Callable[[], CrowdResult], Framing, tuple[float, ...]]] = {
    "agents": (perform_agents, Framing((0, 0, 0), 72, (0,), (720, 420), pitch=48), (0.2, 0.4, 1)),
    "explore": (perform_explore, Framing((-2, 0, 0), 78, (0,), (720, 440), pitch=68), (0.25, 0.55, 1)),
    "shepherd": (perform_shepherd, Framing((-0.5, -1, 0), 80, (0,), (720, 440), pitch=45), (0.2, 0.6, 1)),
}


def play(name: str) -> tuple[bpy.types.Object, list[int]]:
    perform, _, shares = SETS[name]
    add_studio()
    bpy.data.objects["Floor"].scale = 1.2, 1, 1
    trails, first = read_trails(perform().points)
    last = trails.arrivals.max() if trails.arrivals.min() >= 0 else trails.frames - 1
    return bpy.data.objects["Middle"], [first + round(share * last) for share in shares]
