"""Lay out an obstacle course, one feature after another, as plain meshes. Needs no Blender.

It starts at the origin and leads along -Y, on a raised walkway, so that no feature can be walked round.
"""

from itertools import product
from typing import NamedTuple, Self

import numpy as np

from ..planning_core.arrays import Floats

BOX_FACES: list[tuple[int, ...]] = [
    (0, 1, 3, 2),
    (4, 6, 7, 5),
    (0, 4, 5, 1),
    (2, 3, 7, 6),
    (0, 2, 6, 4),
    (1, 5, 7, 3),
]
BASE = -1.6  # the height on which the walkway stands
_SIDES = 12


class Solid(NamedTuple):
    """A closed mesh in metres."""

    name: str
    vertices: Floats
    faces: list[tuple[int, ...]]

    def triangles(self) -> Floats:
        fans = [(face[0], face[at], face[at + 1]) for face in self.faces for at in range(1, len(face) - 1)]
        return self.vertices[np.array(fans)]


class Course:
    """Each method adds a feature where the last one ended. Lengths are metres, and angles degrees."""

    def __init__(self, width: float = 1.4) -> None:
        self.solids: list[Solid] = []
        self.width, self.length = width, 0.0
        self._place, self._yaw = np.array([0.0, 0.7, 0.0]), -np.pi / 2
        self.walkway(1.4)

    @property
    def goal(self) -> tuple[float, float, float]:
        """A place to stand, a little before the end."""
        x, y, z = self._to_world(np.array([-0.6, 0, 0])).tolist()
        return x, y, z

    def _to_world(self, points: Floats) -> Floats:
        cos, sin = np.cos(self._yaw), np.sin(self._yaw)
        return self._place + points @ np.array([[cos, sin, 0], [-sin, cos, 0], [0, 0, 1]])

    def _advance(self, ahead: float, up: float = 0.0) -> Self:
        self._place, self.length = self._to_world(np.array([ahead, 0, up])), self.length + ahead
        return self

    def _box(
        self, name: str, along: tuple[float, float], across: tuple[float, float], up: tuple[float, float]
    ) -> None:
        self.solids.append(Solid(name, self._to_world(np.array(list(product(along, across, up)))), BOX_FACES))

    def _block(
        self, name: str, along: tuple[float, float], top: float, across: tuple[float, float] | None = None
    ) -> None:
        bottom = min(BASE - self._place[2], top - 0.2)
        self._box(name, along, across or (-self.width / 2, self.width / 2), (bottom, top))

    def _rod(self, name: str, start: tuple[float, ...], end: tuple[float, ...], radius: float) -> None:
        ends = np.array([start, end])
        plane = np.linalg.svd(ends[1:] - ends[:1])[2][1:]
        plane[1] *= np.sign(np.cross(*plane) @ (ends[1] - ends[0]))
        angles = np.arange(_SIDES) * 2 * np.pi / _SIDES
        ring = radius * np.column_stack([np.cos(angles), np.sin(angles)]) @ plane
        faces: list[tuple[int, ...]] = [tuple(range(_SIDES))[::-1], tuple(range(_SIDES, 2 * _SIDES))]
        faces += [(at, (at + 1) % _SIDES, (at + 1) % _SIDES + _SIDES, at + _SIDES) for at in range(_SIDES)]
        self.solids.append(Solid(name, self._to_world((ends[:, None] + ring).reshape(-1, 3)), faces))

    def walkway(self, length: float) -> Self:
        self._block("Walkway", (0, length), 0.0)
        return self._advance(length)

    def turn(self, angle: float) -> Self:
        """Turn to the left on a round landing."""
        self._rod("Landing", (0, 0, BASE - self._place[2]), (0, 0, -0.001), 0.53 * self.width)
        self._yaw += np.radians(angle)
        return self._advance(0.0, -0.002)  # tops that overlap in one plane would flicker

    def stairs(self, count: int, riser: float = 0.17, tread: float = 0.29) -> Self:
        """With a negative riser they lead down."""
        for _ in range(count - 1):
            self._block("Stair", (0, tread), riser)
            self._advance(tread, riser)
        return self._advance(0.0, riser)

    def ladder(self, height: float, spacing: float = 0.3, width: float = 0.56, rails: float = 1.0) -> Self:
        """Up, or with a negative height down, a wall. `rails` is how far they go on above its top."""
        ahead, low, high = 0.16 * -np.sign(height), min(height, 0), max(height, 0)
        for side in (-0.5 * width, 0.5 * width):
            self._rod("Rail", (ahead, side, low), (ahead, side, high + rails + 0.03), 0.02)
        for level in np.arange(high - 0.016, low + 0.15, -spacing):
            self._rod("Rung", (ahead, 0.02 - 0.5 * width, level), (ahead, 0.5 * width - 0.02, level), 0.016)
        return self._advance(0.0, height)

    def duct(self, length: float, height: float = 0.85, width: float = 0.9, walls: bool = True) -> Self:
        """Without `walls` it stands on posts, so that one can see into it."""
        edge = self.width / 2 + 0.3
        self._box("Duct", (0, length), (-edge, edge), (height, 2.3))
        sides = (width / 2, edge) if walls else (self.width / 2 - 0.06, self.width / 2)
        for across in ((-sides[1], -sides[0]), sides):
            for along in [(0, length)] if walls else [(0, 0.06), (length - 0.06, length)]:
                self._box("Duct", along, across, (0, height))
        return self.walkway(length)

    def monkey_bars(self, gap: float, spacing: float = 0.42, height: float = 2.25) -> Self:
        stations = np.linspace(-0.2, gap + 0.2, round((gap + 0.4) / spacing) + 1)
        for side in (-0.45, 0.45):
            self._rod("Rail", (-0.35, side, height), (gap + 0.35, side, height), 0.025)
            for ahead in (-0.35, gap + 0.35):
                self._rod("Post", (ahead, 1.1 * side, 0), (ahead, 1.1 * side, height + 0.04), 0.02)
        for ahead in stations:
            self._rod("Bar", (ahead, -0.425, height), (ahead, 0.425, height), 0.016)
        return self._advance(gap)

    def stones(self, offsets: list[tuple[float, float]], spacing: float = 0.65, radius: float = 0.19) -> Self:
        """One stepping stone for each (left, up) offset."""
        for number, (left, up) in enumerate(offsets, 1):
            ahead = number * spacing - radius
            self._rod("Stone", (ahead, left, BASE - self._place[2]), (ahead, left, up), radius)
        return self._advance((len(offsets) + 1) * spacing - 2 * radius)

    def gap(self, width: float, rise: float = 0.0) -> Self:
        return self._advance(width, rise)

    def beam(self, height: float = 1.45) -> Self:
        edge = self.width / 2 + 0.2
        self._box("Beam", (0, 0.25), (-edge, edge), (height, height + 0.25))
        for across in ((-edge, -self.width / 2), (self.width / 2, edge)):
            self._block("Post", (0, 0.25), height, across)
        return self.walkway(0.25)

    def squeeze(self, width: float = 0.42, length: float = 0.5) -> Self:
        for across in ((-self.width / 2 - 0.3, -width / 2), (width / 2, self.width / 2 + 0.3)):
            self._box("Wall", (0, length), across, (0, 2.1))
        return self.walkway(length)

    def hurdle(self, height: float = 0.3, depth: float = 0.08) -> Self:
        self._box("Hurdle", (0, depth), (-self.width / 2, self.width / 2), (0, height))
        return self.walkway(depth)

    def box(self, height: float = 0.9, depth: float = 0.5) -> Self:
        self._box("Box", (0, depth), (-self.width / 2, self.width / 2), (0, height))
        return self.walkway(depth)
