"""A coarse plan of the floors: which rooms the doors divide them into, and what clutters a way.

Lengths are an adult's metres.
"""

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from scipy.sparse import coo_array, csr_array
from scipy.sparse.csgraph import connected_components, dijkstra
from scipy.spatial import KDTree

from ...arrays import Floats, Ints, Mask
from ...fixtures.fixture import Fixture
from ...geometry.rigid import placed
from ...geometry.rotations import UP, cross, norm, unit
from ...geometry.scenery import Scenery
from ...search.graphs import way_to
from .situation import NO_ROOM

_CELL, _MOST_CELLS, _LAYERS = 0.12, 90_000, 10
_SLIM, _KNEE, _CHEST, _RISER = 0.15, 0.5, 1.1, 0.42  # of a body that may duck, and go sideways
_BESIDE, _REACH, _TOLL = 0.55, 1.5, 30.0


class Doorway(NamedTuple):
    """Where a door is when it is shut."""

    foot: Floats  # (3,) the middle of its lower edge
    normal: Floats  # (3,) level
    half_width: float

    def offsets(self, points: Floats) -> Floats:
        """Return (..., 3) distances along it, through it and above its foot."""
        return (points - self.foot) @ np.array([cross(self.normal, UP), self.normal, UP]).T


def doorway_of(fixture: Fixture, scale: float) -> Doorway:
    shut = fixture.placements(np.zeros(1))[0]
    middle, sizes = placed(shut, fixture.box.mean(0) @ fixture.axes), np.ptp(fixture.box, axis=0)
    normal = unit(shut[:3, :3] @ fixture.axes[2] * [1, 1, 0])
    return Doorway((middle - 0.5 * sizes[1] * UP) / scale, normal, 0.5 * float(sizes[0]) / scale)


def surfaces(scenery: Scenery, tops: Floats, bottom: float, flatness: float) -> tuple[Ints, Floats, Ints]:
    """Find the faces that look up under (N, 3) points. Returns the row, point and triangle of each hit."""
    rows, found = np.arange(len(tops)), []
    for _ in range(_LAYERS):
        hits = scenery.ground(tops, 0.0, np.maximum(tops[:, 2] - bottom, 0))
        is_flat = hits.found & (hits.normals[:, 2] > flatness)
        found.append((rows[is_flat], hits.points[is_flat], hits.triangles[is_flat]))
        rows, tops = rows[hits.found], hits.points[hits.found] - 0.002 * UP
    rows, points, triangles = map(np.concatenate, zip(*found, strict=True))
    return rows, points, triangles


class FloorPlan:
    """Attributes:
    places: (K, 3) where one can stand, a cell apart.
    rooms: (K,) the room of each.
    sides: The rooms before and behind each door that has floor on both sides. They may be the same.
    """

    def __init__(self, scenery: Scenery, box: Floats, doorways: Mapping[str, Doorway]) -> None:
        """Map what lies between (2, 3) corners. The Scenery has no doors, and nothing loose."""
        self._scenery, sizes = scenery, np.ptp(box, axis=0)
        self._cell = cell = max(_CELL, math.sqrt(sizes[0] * sizes[1] / _MOST_CELLS))
        self._shape = width, depth = tuple((sizes[:2] / cell).astype(int) + 2)
        corner = box[0, :2] - cell * np.array([0.37, 0.41])  # off round numbers, where edges lie
        grid = corner + cell * np.indices((width, depth)).reshape(2, -1).T
        cells, places, _ = surfaces(scenery, np.c_[grid, np.full(len(grid), box[1, 2])], box[0, 2], 0.7)
        fits = ~scenery.ground(places + 0.01 * UP, 0.0, -_CHEST).found
        fits[fits] = scenery.clear(places[fits] + (_KNEE + _SLIM) * UP, places[fits] + _CHEST * UP, _SLIM)
        for door in doorways.values():
            along, through, above = np.abs(door.offsets(places).T)
            fits &= (along > door.half_width + cell) | (through > 0.6 * cell + 0.03) | (above > _KNEE)
        order = np.argsort(cells[fits], kind="stable")
        self._cells, self.places = cells[fits][order], places[fits][order]
        self._links = self._linked()
        self.rooms = connected_components(self._graph(self._links), directed=False)[1]
        self._tree, self.sides, self._gates = KDTree(self.places), dict[str, tuple[int, int]](), []
        for name, door in doorways.items():
            first, second = (self._beside(door, side) for side in (1, -1))
            if min(first, second) >= 0:
                self.sides[name] = int(self.rooms[first]), int(self.rooms[second])
                self._gates.append((first, second))
        self._is_known = np.isin(self.rooms, list(self.sides.values()))

    def _linked(self) -> Ints:
        """Return (L, 2) places in neighbouring cells, with no more than a step and no wall between them."""
        cells, places, depth, pairs = self._cells, self.places, self._shape[1], [np.zeros((0, 2), int)]
        for offset in (1, depth):
            firsts, ends = (np.searchsorted(cells, cells + offset, side) for side in ("left", "right"))
            for layer in range(int((ends - firsts).max(initial=0))):
                rows = np.flatnonzero((firsts + layer < ends) & ((cells + 1) % depth + offset > 1))
                pairs.append(np.c_[rows, firsts[rows] + layer])
        links = np.vstack(pairs)
        links = links[np.abs(np.diff(places[links, 2]))[:, 0] < _RISER]
        if self._cell > 2 * _SLIM:
            links = links[~self._scenery.cast(*(places[links.T] + _CHEST * UP)).found]
        return links

    def _graph(self, links: Ints, weights: Floats | float = 1.0) -> csr_array:
        return coo_array(
            (np.ones(len(links)) * weights, links.T.astype(np.int32)), (len(self.places),) * 2
        ).tocsr()

    def _beside(self, door: Doorway, side: int) -> int:
        point = door.foot + side * max(_BESIDE, 1.2 * self._cell) * door.normal
        rows = np.array(self._tree.query_ball_point(point, _BESIDE + self._cell), int)
        offsets = door.offsets(self.places[rows])
        rows = rows[(side * offsets[:, 1] > 0) & (np.abs(offsets[:, 2]) < _KNEE)]
        return int(rows[norm(self.places[rows] - point).argmin()]) if len(rows) else -1

    def place_for(self, point: Floats, among: Mask | None = None) -> int:
        """Return the place from which a point is reached, which is not behind a wall if it can be, or -1."""
        rows = np.array(self._tree.query_ball_point(point - 0.6 * UP, _REACH + self._cell + 0.6), int)
        rows = rows[self.places[rows, 2] < point[2] + _KNEE]
        rows = rows if among is None else rows[among[rows]]
        if not len(rows):
            return -1
        costs = norm((self.places[rows] - point) * [1, 1, 0.2])
        rows = rows[np.argsort(costs, kind="stable")]
        eyes = self.places[rows] + 1.5 * UP
        for some in (slice(0, 8), slice(8, None)):
            seen = ~self._scenery.cast(eyes[some], eyes[some] * UP + point * [1, 1, 0]).found
            if seen.any():
                return int(rows[some][seen.argmax()])
        return int(rows[0])

    def room_at(self, point: Floats) -> int:
        """Only rooms with a door count, and so no table top does."""
        row = self.place_for(point, self._is_known)
        return NO_ROOM if row < 0 else int(self.rooms[row])

    def rooms_under(self, points: Floats) -> Ints:
        """Likewise but roughly, for many (N, 3) points."""
        if not self._is_known.any():
            return np.full(len(points), NO_ROOM)
        flat = np.array([1, 1, 0.1])
        distances, rows = KDTree(self.places[self._is_known] * flat).query(points * flat)
        return np.where(distances < _REACH, self.rooms[self._is_known][rows], NO_ROOM)

    def openness(self, room: int) -> int:
        """Count the places at which a room ends without a wall: where the floor does, or the plan."""
        counts = np.bincount(self._links.ravel(), minlength=len(self.places))
        rim = self.places[(self.rooms == room) & (counts < 4)]
        return int(
            self._scenery.clear(rim + _KNEE * UP + 0.3 * UP, rim + _CHEST * UP, 0.3 + self._cell).sum()
        )

    def way(self, start: Floats, end: Floats, loose: Scenery) -> tuple[Floats, list[str]]:
        """Return (N, 3) places on the least cluttered way through any doors, and what lies on it."""
        if (first := self.place_for(start)) < 0:
            return np.zeros((0, 3)), []
        hits = loose.nearest(self.places + 0.4 * UP, self.places + _CHEST * UP, 0.25).triangles
        links = np.vstack([self._links, np.reshape(self._gates, (-1, 2)).astype(int)])
        graph = self._graph(links, 1 + _TOLL * (hits[links] >= 0).any(1))
        costs, before = dijkstra(graph, False, first, True)
        last = self.place_for(end, np.isfinite(costs))
        # A door's two sides are joined directly, but things are often put just in front of one.
        corners = self.places[way_to(last, before)] if last >= 0 else np.zeros((0, 3))
        path = np.linspace(corners[:-1], corners[1:], 4, axis=1).reshape(-1, 3)
        met = loose.nearest(path + 0.4 * UP, path + _CHEST * UP, 0.22).triangles
        return path, list(dict.fromkeys(loose.world.owner(each) for each in met[met >= 0]))
