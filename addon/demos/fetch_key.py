"""The demos of goals. Each states how things are to end, and nothing else."""

from itertools import pairwise
from typing import Any

import bpy

from ..api import add_mannequin
from ..fixtures.api import set_fixture
from ..goals.api import achieve
from .film_strip import Demo, Framing
from .fixtures import add_door, add_drawer, add_key
from .sets import Box, add_boxes, add_marker, add_studio, add_vessel, shelf_boxes

_WALL, _WOOD, _CARD = (0.8, 0.78, 0.72), (0.62, 0.42, 0.25), (0.75, 0.6, 0.3)


def build_room() -> None:
    """Add a room round the origin with a locked door, whose key is in a drawer."""
    add_studio()
    door = add_door(location=(0.6, -2.4, 0), yaw=180, wall=0.5)
    # The other walls are a screen of bars, so that a camera can see in.
    corners = [(-0.35, -2.4), (-2.2, -2.4), (-2.2, 1.2), (2.2, 1.2), (2.2, -2.4), (1.55, -2.4)]
    boxes: list[Box] = []
    for (x, y), (to_x, to_y) in pairwise(corners):
        count = round((abs(to_x - x) + abs(to_y - y)) / 0.2)
        posts = [(x + (to_x - x) * step / count, y + (to_y - y) * step / count) for step in range(count + 1)]
        boxes += [((a - 0.008, b - 0.008, 0), (a + 0.008, b + 0.008, 2.3)) for a, b in posts]
    add_boxes("Screen", boxes, _WALL)
    drawer = add_drawer(location=(-1.5, -0.9, 0), yaw=90)
    set_fixture(door, "door", locked=True, key=add_key(location=drawer.location[:], yaw=120))
    add_marker("Outside", (0.4, -4.6, 0))


def build_pantry() -> None:
    """Add a table, and a shelf in which a cup stands behind a box."""
    add_studio()
    add_boxes("Shelf", shelf_boxes((-0.6, -0.14, 0.14, 0.6), (0.5, 0.95, 1.25, 1.6), -1.3, 0.34), _WOOD)
    add_vessel("Cup", (0, -1.47, 0.96), [(0.028, 0), (0.036, 0.03), (0.038, 0.11)], (0.8, 0.1, 0.06))
    box = add_boxes("Box", [((-0.032, -0.06, 0), (0.032, 0.06, 0.22))], _CARD)
    box.location = (0, -1.36, 0.96)
    legs: list[Box] = [((x, y, 0), (x + 0.05, y + 0.05, 0.82)) for x in (1.25, 1.9) for y in (-0.85, 0.3)]
    add_boxes("Table", [((1.2, -0.9, 0.82), (2.0, 0.4, 0.86)), *legs], _WOOD)


def _grips(tasks: Any) -> list[int]:
    return [each["grips"][0]["frames"][each["kind"] == "place"] for each in tasks if each["grips"]]


def _play_key() -> tuple[bpy.types.Object, list[int]]:
    build_room()
    ann, result = add_mannequin("Ann", 1.72), achieve("Ann is outside")
    work = [each["phases"][each["kind"]] for each in result.tasks if each["kind"] in ("open", "unlock")]
    picks = _grips(each for each in result.tasks if each["kind"] == "pick")
    moments = [*(sum(each) // 2 for each in work), *picks, *(each + 25 for each in picks), work[-1][1]]
    return ann, sorted([*moments, result.frames[1] - 40, result.frames[1]])


def _play_box() -> tuple[bpy.types.Object, list[int]]:
    build_pantry()
    ann, result = add_mannequin("Ann", 1.72), achieve("the cup is on the table")
    grips = _grips(result.tasks)
    return ann, sorted([*grips, *((a + b) // 2 for a, b in pairwise(grips)), result.frames[1]])


DEMOS: dict[str, Demo] = {
    "fetch-key": (_play_key, Framing((0, -2.5, 0.9), 13.5, (80, 190), (300, 260), pitch=25)),
    "blocked-cup": (_play_box, Framing((0.5, -0.8, 0.9), 8, (-130, 150), (300, 260), pitch=15)),
}
