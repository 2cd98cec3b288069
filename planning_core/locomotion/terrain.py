"""The grasp surfaces: a grid of places that can be stood or crawled on, on any number of floors."""

from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_matrix
from scipy.sparse.csgraph import dijkstra

from ..arrays import Floats, Ints, Mask
from ..geometry.capsules import nearest_on_segments
from ..geometry.rotations import UP, facing, norm
from ..progress import Progress, Steps
from .site import Site

CELL = 0.1
UPRIGHT, DUCKED, SIDEWAYS, CRAWLING = range(4)
_RATES = np.array([1.0, 2.2, 5.0, 5.0])  # cost per metre, by posture
_GETTING_DOWN, _CRAWLED_STEP = 2.5, 0.11
_ROOMY, _OFF_THE_EDGE = 0.25, 0.4  # the room that people like, beside them and from a drop
_GENTLE = 0.6  # rise over run
_CELLS_AT_ONCE, _MOST_FLOORS, _BLOCK = 12_000, 200, 16
_NEIGHBOURS = np.array([(1, 0), (0, 1), (1, 1), (1, -1)])


class Edges(NamedTuple):
    ends: Ints  # (E, 2) places
    costs: Floats  # (E,)


@dataclass(frozen=True, eq=False)
class Region:
    """All that lies within a margin of a polyline, seen from above."""

    corners: Floats  # (K, 3)
    margin: float

    @property
    def origin(self) -> Floats:
        """Where cell (0, 0) is. It is kept off round numbers, where the edges of scenery lie."""
        return CELL * (np.floor((self.corners.min(0) - self.margin)[:2] / CELL) - 30 + [0.47, 0.53])

    def depths(self, points: Floats) -> Floats:
        """Return how far inside (N, 2 or 3) points are."""
        flat, corners = points[:, :2], self.corners[:, :2]
        distances = np.full(len(points), np.inf)
        for start, end in pairwise(corners):
            distances = np.minimum(distances, norm(flat - nearest_on_segments(flat, start, end)))
        return self.margin - distances

    def count(self, low: Floats, high: Floats) -> int:
        return len(self._blocks(low, high)) * _BLOCK**2

    def cells(self, low: Floats, high: Floats) -> Ints:
        """Return the (N, 2) cells in it that are also within a box, in blocks."""
        within = np.indices((_BLOCK, _BLOCK)).reshape(2, -1).T
        return (_BLOCK * self._blocks(low, high)[:, None] + within).reshape(-1, 2)

    def _blocks(self, low: Floats, high: Floats) -> Ints:
        size = _BLOCK * CELL
        low = np.maximum(low[:2], self.corners.min(0)[:2] - self.margin) - self.origin
        high = np.minimum(high[:2], self.corners.max(0)[:2] + self.margin) - self.origin
        spans = [
            np.arange(first // size, last // size + 1, dtype=int)
            for first, last in zip(low, high, strict=True)
        ]
        blocks = np.stack(np.meshgrid(*spans, indexing="ij"), axis=-1).reshape(-1, 2)
        return blocks[self.depths(self.origin + size * (blocks + 0.5)) > -0.7 * size]


class Terrain:
    """N places in a Region, sorted by cell and height.

    Attributes:
        places: (N, 3) on the ground.
        postures: (N,) the cheapest that fits.
        rates: (N,) cost per metre.
    """

    def __init__(self, site: Site, region: Region, places: Floats, postures: Ints, rates: Floats) -> None:
        self.site, self.region, self._origin = site, region, region.origin
        self._rows = int(np.ptp(region.corners[:, 1]) / CELL + 2 * region.margin / CELL) + 200
        self._floor = places[:, 2].min(initial=0) - 10
        self._height = places[:, 2].max(initial=0) + 10 - self._floor
        order = np.argsort(self._keys_of(places))
        self.places, self.postures, self.rates = places[order], postures[order], rates[order]
        self._keys = self._keys_of(self.places)

    def __len__(self) -> int:
        return len(self.places)

    def _keys_of(self, points: Floats) -> Floats:
        cells = np.rint((points[..., :2] - self._origin) / CELL)
        heights = np.clip(points[..., 2] - self._floor, 5, self._height - 5)
        return (cells[..., 0] * self._rows + cells[..., 1].clip(0, self._rows - 1)) * self._height + heights

    def find(self, points: Floats, tolerance: float) -> Ints:
        """Return the place in each point's cell that is nearest in height, or -1 if none is that near."""
        keys = self._keys_of(points)
        if not len(self):
            return np.full(keys.shape, -1)
        after = np.searchsorted(self._keys, keys).clip(0, len(self) - 1)
        before = (after - 1).clip(0)
        nearest = np.where(
            np.abs(self._keys[after] - keys) < np.abs(self._keys[before] - keys), after, before
        )
        return np.where(np.abs(self._keys[nearest] - keys) <= tolerance, nearest, -1)

    def near(self, point: Floats, radius: float, tolerance: float) -> Ints:
        """Return the places round a point at about its height, nearest first."""
        reach = np.arange(-np.ceil(radius / CELL), np.ceil(radius / CELL) + 1) * CELL
        found = self.find(
            point + np.stack(np.meshgrid(reach, reach, [0.0]), axis=-1).reshape(-1, 3), tolerance
        )
        found = found[found >= 0]
        offsets = self.places[found] - point
        kept = norm(offsets[:, :2]) <= radius
        return found[kept][np.argsort(norm(offsets[kept]), kind="stable")]

    def cost(self, first: Ints, second: Ints, lengths: Floats | float) -> Floats:
        """Return the cost of going between places that are so far apart on the level."""
        rises = np.abs(self.places[first, 2] - self.places[second, 2])
        crawls = self.postures[first] == CRAWLING, self.postures[second] == CRAWLING
        costs = 0.5 * (self.rates[first] + self.rates[second]) * lengths + _GETTING_DOWN * (
            crawls[0] != crawls[1]
        )
        costs += rises * (1 + 6 * (rises / self.site.build.step_height) ** 2)
        return np.where((crawls[0] | crawls[1]) & (rises > _CRAWLED_STEP), np.inf, costs)

    def connect(self, progress: Progress) -> Steps[Edges]:
        """Join neighbours, and places with a gap between that one step can cross. Call this once."""
        build, pairs = self.site.build, []
        for offset in _NEIGHBOURS:
            others = self.find(self.places + np.append(CELL * offset, 0), build.step_height)
            pairs.append(np.column_stack([np.flatnonzero(others >= 0), others[others >= 0]]))
            yield progress
        ends = np.vstack(pairs)
        lengths = np.repeat(CELL * norm(_NEIGHBOURS.astype(float)), [len(each) for each in pairs])
        rim = np.flatnonzero(np.bincount(ends.ravel(), minlength=len(self)) < 2 * len(_NEIGHBOURS))
        if len(rim):
            graph = csr_matrix((lengths, ends.T), shape=(len(self),) * 2)
            wanted = build.half_width + _OFF_THE_EDGE
            inside = dijkstra(graph, directed=False, indices=rim, limit=wanted, min_only=True).clip(0, wanted)
            cramped = np.maximum(1 - (inside + CELL) / build.half_width, 0)
            self.rates = self.rates + 1.2 * (1 - inside / wanted) ** 2 + 30 * cramped
        # Where there is a choice, as on winding stairs, people take the gentler way up.
        both = np.vstack([ends, ends[:, ::-1]]).T
        counts = np.bincount(both[0], minlength=len(self)).clip(1)
        grades = np.tile(np.abs(np.subtract(*self.places[ends.T, 2])) / lengths, 2)
        grades = 1.6 * np.bincount(both[0], grades, len(self)) / counts  # most neighbours lie aslant
        for _ in range(4 if grades.max(initial=0) > _GENTLE else 0):
            grades = np.bincount(both[0], grades[both[1]], len(self)) / counts
        self.rates = self.rates + 12 * np.maximum(grades - _GENTLE, 0) ** 2
        yield progress
        gaps = self._gaps(rim[self.postures[rim] <= DUCKED])
        spans = norm((self.places[gaps[:, 0]] - self.places[gaps[:, 1]])[:, :2])
        leaps = self.cost(gaps[:, 0], gaps[:, 1], spans) + 0.4 + 4 * (spans / build.stride) ** 4
        ends, costs = np.vstack([ends, gaps]), np.r_[self.cost(ends[:, 0], ends[:, 1], lengths), leaps]
        return Edges(ends[np.isfinite(costs)], costs[np.isfinite(costs)])

    def _gaps(self, rim: Ints) -> Ints:
        build, scenery = self.site.build, self.site.scenery
        ways = np.tile(facing(np.arange(16) * np.pi / 8), (len(rim), 1))
        starts, found = np.repeat(rim, 16), [np.zeros((0, 2), int)]
        for distance in np.arange(CELL, build.stride - 0.08, 0.7 * CELL):
            others = self.find(self.places[starts] + distance * ways, build.step_height)
            if distance > CELL:
                found.append(np.column_stack([starts, others])[others >= 0])
            starts, ways = starts[others < 0], ways[others < 0]
        pairs = np.unique(np.sort(np.vstack(found)), axis=0)
        ends = self.places[pairs]
        spans = (ends[:, 1] - ends[:, 0]) / [build.stride, build.stride, 1.3 * build.step_height]
        kept = (
            (self.postures[pairs] <= DUCKED).all(1)
            & (norm(spans) < 1)
            & (norm(spans[:, :2]) * build.stride > 1.5 * CELL)
        )
        column = build.ducked or build.upright
        for height in (column.bottom + 0.03, column.top):
            kept &= scenery.clear(ends[:, 0] + height * UP, ends[:, 1] + height * UP, 0.9 * column.radius)
        return pairs[kept]


def scene_bounds(site: Site) -> tuple[Floats, Floats]:
    centre, half = site.scenery.world.tree.boxes[0].reshape(2, 3) / site.scenery.scale
    return centre - np.maximum(half, 0), centre + np.maximum(half, 0)


def survey(site: Site, region: Region, progress: Progress) -> Steps[Terrain]:
    """Find the places of a region by looking down through all its floors."""
    low, high = scene_bounds(site)
    cells = region.cells(low, high)
    parts = [(np.zeros((0, 3)), np.zeros(0, int), np.zeros(0))]
    for first in range(0, len(cells), _CELLS_AT_ONCE):
        flat = region.origin + CELL * cells[first : first + _CELLS_AT_ONCE]
        parts.append(
            _rate(site, _floors(site, np.column_stack([flat, np.full(len(flat), high[2] + 5)]), low[2]))
        )
        yield progress
    return Terrain(site, region, *map(np.concatenate, zip(*parts, strict=True)))


def _floors(site: Site, starts: Floats, bottom: float) -> Floats:
    """Return the points below some starts that are level, broad enough for a foot, and have room above."""
    scenery, lowest = site.scenery, site.build.crawling or site.build.upright
    points, normals = [], []
    for _ in range(_MOST_FLOORS):
        hits = scenery.ground(starts, 0.0, starts[:, 2] - bottom + 1)
        kept = site.bears(hits) & (starts[:, 2] - hits.points[:, 2] > lowest.top + 0.8 * lowest.radius)
        points.append(hits.points[kept])
        normals.append(hits.normals[kept])
        if not len(starts := hits.points[hits.found] - 0.003 * UP):
            break
    places, slopes = np.vstack(points), np.vstack(normals)
    for axis in np.eye(3)[:2]:
        step = 0.06 * (axis - (slopes @ axis / slopes[:, 2])[:, None] * UP)
        broad: Mask = scenery.ground(places + step, 0.04, 0.04).found
        broad[~broad] = scenery.ground((places - step)[~broad], 0.04, 0.04).found
        places, slopes = places[broad], slopes[broad]
    return places


def _rate(site: Site, places: Floats) -> tuple[Floats, Ints, Floats]:
    """Keep the places where some posture fits, with the cheapest one and its cost per metre."""
    build, scenery = site.build, site.scenery
    postures, rates = np.zeros(len(places), int), np.full(len(places), np.inf)
    if "walk" in site.rates:
        spare = build.upright.clearance(scenery, places, build.upright.radius + _ROOMY) - build.upright.radius
        rates = np.where(spare >= 0, _RATES[UPRIGHT] + 0.8 * (1 - spare / _ROOMY) ** 2, np.inf)
    options = [
        (DUCKED, build.ducked, "walk"),
        (SIDEWAYS, build.sideways, "walk"),
        (CRAWLING, build.crawling, "crawl"),
    ]
    for posture, column, mode in options:
        if column and mode in site.rates:
            rate = _RATES[posture] * site.rates[mode]
            rows = np.flatnonzero(rates > rate)
            rows = rows[column.fits(scenery, places[rows])]
            postures[rows], rates[rows] = posture, rate
    kept = np.isfinite(rates)
    return places[kept], postures[kept], rates[kept]
