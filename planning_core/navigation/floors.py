"""Choose the one floor of each cell on which a route may lie. Points are in the units of Spans."""

import numpy as np
from scipy.spatial import KDTree

from ..arrays import Floats, Ints, Mask
from .ground import Stature
from .spans import CELL, FLOOR, TOP, Spans
from .sweeps import flood

_ROUND_A_START, _ROUND_A_GOAL = 4, 15  # cells in which their floors are looked for
_RIVALS = 15  # cells within which a way leaves the map to a later part of itself on another floor
_UNREACHED = -2


class Floors:
    """All that can be reached from some (K, 3) starts.

    Attributes:
        layer: (X, Y) the span in each cell that is nearest to the starts, or -1.
        overlap: Whether any cell has another one.
    """

    def __init__(self, spans: Spans, stature: Stature, marked: Mask, starts: Floats) -> None:
        self._spans, self._stature, self._marked = spans, stature, marked
        found = (self._near(start, _ROUND_A_START) for start in starts)
        self._seeds = np.array([near[0] for near in found if len(near)], int).reshape(-1, 2)
        self.layer, self._queue, self._parents, self.overlap = self._flood(self._seeds, once=False)

    def towards(self, goals: Floats) -> Ints:
        """Return a layer that has the ways to some (K, 3) goals, and what is nearest to those."""
        if not self.overlap:
            return self.layer
        seeds = [self._seeds]
        for goal in goals:
            near = self._near(goal, _ROUND_A_GOAL)
            if len(near := near[self._parents[near[:, 0]] != _UNREACHED]):
                seeds.append(self._way(near[0]))
        return self._flood(np.vstack(seeds), once=True)[0]

    def _near(self, point: Floats, reach: int) -> Ints:
        """Return (M, 2) floors round a point at about its height, and their flat cells, nearest first."""
        spans, step = self._spans, self._stature.step
        cells = np.indices((2 * reach + 1,) * 2).reshape(2, -1).T - reach + np.floor(point[:2])
        cells = cells[((cells >= 0) & (cells < spans.heads.shape)).all(1)].astype(int)
        rows, found, misses = spans.heads[tuple(cells.T)], [np.zeros((0, 2), int)], [np.zeros(0)]
        while (rows >= 0).any():
            cells, rows = cells[rows >= 0], rows[rows >= 0]
            floors = spans.levels[rows, FLOOR]
            fits = (np.abs(floors - point[2]) <= 2 * step) & (spans.levels[rows, TOP] <= floors + step)
            found.append(np.column_stack([rows, cells @ [spans.heads.shape[1], 1]])[fits])
            misses.append((CELL * np.hypot(*(cells + 0.5 - point[:2]).T) + np.abs(floors - point[2]))[fits])
            rows = spans.links[rows]
        return np.vstack(found)[np.argsort(np.concatenate(misses), kind="stable")]

    def _way(self, end: Ints) -> Ints:
        """Return the (M, 2) floors and cells from one back to a start, but for those that it passes over."""
        rows, row = [], self._parents[end[0]]
        while row >= 0:
            rows.append(row)
            row = self._parents[self._queue[row, 0]]
        way = np.vstack([end, self._queue[rows]])
        heights = self._spans.levels[way[:, 0], FLOOR]
        if np.ptp(heights) < self._stature.crawling:
            return way
        cells = np.column_stack(divmod(way[:, 1], self.layer.shape[1]))
        later, earlier = KDTree(cells).query_pairs(_RIVALS, output_type="ndarray").T
        apart = np.abs(heights[later] - heights[earlier]) > self._stature.crawling
        return np.delete(way, earlier[apart & (earlier - later > 2 * _RIVALS)], axis=0)

    def _flood(self, seeds: Ints, once: bool) -> tuple[Ints, Ints, Ints, bool]:
        seeds = seeds[np.sort(np.unique(seeds[:, 1], return_index=True)[1])]
        used = int(self._spans.used[0])
        layer = np.full(self._spans.heads.shape, -1, np.int32)
        queue, parents = np.empty((used, 2), np.int32), np.full(used, _UNREACHED, np.int32)
        queue[: len(seeds)], parents[seeds[:, 0]], layer.flat[seeds[:, 1]] = seeds, -1, seeds[:, 0]
        overlap = flood(self._spans, self._stature, self._marked, queue, len(seeds), parents, layer, once)
        return layer, queue, parents, overlap
