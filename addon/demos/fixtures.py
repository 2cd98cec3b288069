"""A door, a chest with a drawer and a key, and the demos of opening, unlocking and giving.

Each piece faces -Y before it is turned by its yaw, in degrees. Nothing is set on them: how they move is told
from their shapes.
"""

import math
from collections.abc import Sequence
from itertools import pairwise

import bpy
import numpy as np

from .. import api
from ..fixtures.api import set_fixture
from ..result import Result
from .film_strip import Demo, Framing
from .sets import Box, Colour, add_boxes, add_mesh, add_studio, add_vessel

_WOOD, _PALE, _WALL = (0.5, 0.3, 0.16), (0.72, 0.55, 0.36), (0.8, 0.78, 0.72)
_STEEL, _BRASS = (0.3, 0.33, 0.37), (0.85, 0.62, 0.12)


def _put(
    obj: bpy.types.Object, location: Sequence[float], yaw: float, offset: Sequence[float] = (0, 0, 0)
) -> None:
    (x, y, z), angle = offset, math.radians(yaw)
    turned = x * math.cos(angle) - y * math.sin(angle), x * math.sin(angle) + y * math.cos(angle), z
    obj.location, obj.rotation_euler.z = np.add(location, turned).tolist(), angle


def _add_pierced(name: str, box: Box, x: float, z: float, half: float, colour: Colour) -> bpy.types.Object:
    """Add a box with a square hole through it along Y, as one closed surface."""
    (left, front, bottom), (right, back, top) = box
    rim, hole = (left, right, bottom, top), (x - half, x + half, z - half, z + half)
    rings = [(back, rim), (front, rim), (front, hole), (back, hole)]
    return add_mesh(name, _corners(rings), _between_rings([0, 1, 2, 3, 0]), colour)


def _corners(rings: Sequence[tuple[float, Sequence[float]]]) -> list[Sequence[float]]:
    """Each ring is a rectangle across Y: its y, and its left, right, bottom and top."""
    return [
        corner
        for y, (left, right, low, high) in rings
        for corner in ((left, y, low), (right, y, low), (right, y, high), (left, y, high))
    ]


def _between_rings(order: Sequence[int]) -> list[tuple[int, ...]]:
    return [
        (4 * first + k, 4 * first + (k + 1) % 4, 4 * second + (k + 1) % 4, 4 * second + k)
        for first, second in pairwise(order)
        for k in range(4)
    ]


def add_door(
    name: str = "Door", location: Sequence[float] = (0, 0, 0), yaw: float = 0, wall: float = 2.0
) -> bpy.types.Object:
    """Add a wall with an opening of 0.9 by 2.05 m at `location`, and return the door, hinged on its left."""
    piers: list[Box] = [((x, -0.05, 0), (x + wall, 0.05, 2.3)) for x in (-0.45 - wall, 0.45)]
    _put(add_boxes(f"{name} Wall", [*piers, ((-0.45, -0.05, 2.05), (0.45, 0.05, 2.3))], _WALL), location, yaw)
    door = _add_pierced(name, ((0, -0.02, 0.008), (0.86, 0.02, 2.04)), 0.79, 1.17, 0.008, _WOOD)
    levers: list[Box] = [((0.67, y - 0.009, 1.011), (0.8, y + 0.009, 1.029)) for y in (-0.075, 0.075)]
    add_boxes(
        f"{name} Handle", [((0.781, -0.07, 1.012), (0.799, 0.07, 1.028)), *levers], _STEEL
    ).parent = door
    plate = (0.77, -0.022, 1.15), (0.81, 0.022, 1.19)
    _add_pierced(f"{name} Lock", plate, 0.79, 1.17, 0.0075, _BRASS).parent = door
    _put(door, location, yaw, (-0.425, 0, 0))
    return door


def add_drawer(
    name: str = "Drawer", location: Sequence[float] = (0, 0, 0), yaw: float = 0, height: float = 0.9
) -> bpy.types.Object:
    """Add a chest whose front is at `location`, and return its drawer, whose origin is on its floor."""
    level = height - 0.13
    # A block with a pocket: rings round the back, the front, the mouth and the pocket's end.
    outer, inner = (-0.32, 0.32, 0, height), (-0.3, 0.3, level - 0.02, height - 0.025)
    vertices, faces = (
        _corners([(0.5, outer), (0, outer), (0, inner), (0.48, inner)]),
        _between_rings(range(4)),
    )
    _put(add_mesh(f"{name} Chest", vertices, [*faces, (3, 2, 1, 0), (12, 13, 14, 15)], _WOOD), location, yaw)
    boards: list[Box] = [((x, -0.12, 0), (x + 0.012, 0.33, 0.07)) for x in (-0.29, 0.278)]
    boards += [((-0.29, -0.12, -0.012), (0.29, 0.342, 0)), ((-0.29, 0.33, 0), (0.29, 0.342, 0.07))]
    drawer = add_boxes(name, [*boards, ((-0.31, -0.138, -0.016), (0.31, -0.12, 0.098))], _PALE)
    posts: list[Box] = [((x, -0.185, 0.036), (x + 0.01, -0.138, 0.046)) for x in (-0.085, 0.075)]
    add_boxes(
        f"{name} Handle", [*posts, ((-0.1, -0.196, 0.034), (0.1, -0.182, 0.048))], _STEEL
    ).parent = drawer
    _put(drawer, location, yaw, (0, 0.119, level))
    return drawer


def add_key(name: str = "Key", location: Sequence[float] = (0, 0, 0), yaw: float = 0) -> bpy.types.Object:
    """Add a key of 8 cm that lies flat at `location`, and points along +X."""
    bow, shaft = ((-0.04, -0.014, 0), (-0.012, 0.014, 0.006)), ((-0.012, -0.005, 0.001), (0.04, 0.001, 0.005))
    teeth: list[Box] = [((x, 0.001, 0.002), (x + 0.005, 0.006, 0.004)) for x in (0.017, 0.025, 0.033)]
    _put(key := add_boxes(name, [bow, shaft, *teeth], _BRASS), location, yaw)
    return key


def _moments(result: Result, phase: str, count: int) -> list[int]:
    return np.linspace(*result.phases[phase], count).round().astype(int).tolist()


def _play_door() -> tuple[bpy.types.Object, list[int]]:
    """The character takes a key, unlocks the door, opens it with the other hand, and walks through."""
    add_studio()
    character, door = api.add_mannequin(), add_door(location=(0.3, -2.4, 0), yaw=180, wall=0.5)
    add_boxes("Table", [((-0.9, -0.8, 0), (-0.3, -0.3, 0.9))], _PALE)
    set_fixture(door, "door", locked=True, key=(key := add_key(location=(-0.38, -0.38, 0.9))))
    unlocked = api.unlock(character, door, start_frame=api.pick(character, key).frames[1])
    opened = api.open(character, door, start_frame=unlocked.frames[1])
    left = api.traverse(character, (0.2, -4.4, 0), start_frame=opened.frames[1])
    return character, [
        *_moments(unlocked, "unlock", 3)[:2],
        *_moments(opened, "open", 5),
        left.frames[1] - 30,
    ]


def _play_drawer() -> tuple[bpy.types.Object, list[int]]:
    """The character opens a drawer, takes a key out of it, and shuts it with the other hand."""
    add_studio()
    character, drawer = api.add_mannequin(), add_drawer(location=(0, -1.6, 0), yaw=180)
    key = add_key(location=drawer.location[:], yaw=30)
    opened = api.open(character, drawer)
    picked = api.pick(character, key, start_frame=opened.frames[1])
    closed = api.close(character, drawer, start_frame=picked.frames[1])
    moments = [opened.phases["reach"][0], *_moments(opened, "open", 2), *_moments(picked, "transfer", 2)]
    return character, [*moments, *_moments(closed, "close", 2), closed.frames[1]]


def _play_give() -> tuple[bpy.types.Object, list[int]]:
    """The character fetches a bottle for another, who has its back turned."""
    add_studio()
    character, other = api.add_mannequin(), api.add_mannequin("Guest", 1.65, (0.4, -2.6, 0))
    add_boxes("Table", [((-0.9, -0.8, 0), (-0.3, -0.3, 0.9))], _PALE)
    profile = [(0.034, 0), (0.036, 0.01), (0.036, 0.15), (0.014, 0.2), (0.014, 0.26)]
    given = api.give(character, add_vessel("Bottle", (-0.38, -0.4, 0.9), profile, (0.1, 0.45, 0.2)), other)
    return character, [
        given.grips[0]["frames"][0],
        *_moments(given, "carry", 4)[1:3],
        *_moments(given, "hand over", 5),
    ]


DEMOS: dict[str, Demo] = {
    "door": (_play_door, Framing((0.2, -2.5, 1.0), 8.0, (-155, -30), (260, 300), pitch=14)),
    "drawer": (_play_drawer, Framing((0, -1.2, 0.95), 5.8, (-80, 30), (240, 320), pitch=16)),
    "give": (_play_give, Framing((0.1, -1.4, 0.9), 8.5, (-85, 120), (300, 250))),
}
