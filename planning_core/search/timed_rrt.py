"""Bidirectional RRT in configuration-time space (Shapiro, Kallmann and Faloutsos, 2007).

Time is a row of samples. The start's tree grows forwards in it and the goal's backwards, and no edge is
faster than a limit. Edges are checked in batches, since each check poses a limb on a moving body.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.spatial.distance import cdist

from ..arrays import Floats, Ints, Mask
from ..geometry.lines import interpolated
from ..progress import Progress, Steps

# Takes (N,) rows, (N, n) configurations and whether each moves on to the next. Tells which are clear.
Check = Callable[[Ints, Floats, Mask], Mask]
# Takes how much of the budget is spent, from 0 to 1. Gives (N,) rows and (N, n) configurations.
Sampler = Callable[[float], tuple[Ints, Floats]]

_TIME_WEIGHT = 0.3  # a row counts as this share of the distance that can be covered in it
_JOINS = 10  # tried in each round


@dataclass
class _Tree:
    direction: int  # in time
    rows: Ints
    qs: Floats
    parents: Ints

    def add(self, rows: Ints, qs: Floats, parents: Ints) -> Ints:
        self.rows, self.qs = np.r_[self.rows, rows], np.vstack([self.qs, qs])
        self.parents = np.r_[self.parents, parents]
        return np.arange(len(self.rows) - len(rows), len(self.rows))

    def branch(self, node: int) -> list[int]:
        nodes = [node]
        while self.parents[nodes[-1]] >= 0:
            nodes.append(int(self.parents[nodes[-1]]))
        return nodes


@dataclass
class TimedSearch:
    count: int  # of rows
    check: Check
    weights: Floats  # (n,) distance is the length of the weighted difference
    speed: float  # the most distance per row
    stride: int  # the most rows by which a tree grows at once

    def connect(
        self, starts: Floats, goals: Floats, sample: Sampler, rounds: int, progress: Progress
    ) -> Steps[Floats | None]:
        """Return (count, n) clear configurations from one of (S, n) starts to one of (G, n) goals."""
        trees = [
            _Tree(direction, np.full(len(roots), row), roots, np.full(len(roots), -1))
            for direction, row, roots in ((1, 0, starts), (-1, self.count - 1, goals))
        ]
        for number in range(rounds if len(starts) and len(goals) else 0):
            yield progress
            grown, other = trees[number % 2], trees[1 - number % 2]
            new = self._extend(grown, *sample(number / rounds))
            near, gaps = self._nearest(other, grown.rows[new], grown.qs[new], within_speed=True)
            tried = np.argsort(gaps)[: min(_JOINS, np.isfinite(gaps).sum())]
            new, near = new[tried], near[tried]
            spans = np.abs(grown.rows[new] - other.rows[near])
            clear = self._clear_rows(other, near, grown.qs[new], spans)
            if len(met := np.flatnonzero(clear == spans)):
                halves = (grown, grown.branch(new[met[0]])), (other, other.branch(near[met[0]]))
                rows = np.concatenate([tree.rows[nodes] for tree, nodes in halves])
                qs, order = np.vstack([tree.qs[nodes] for tree, nodes in halves]), np.argsort(rows)
                return interpolated(np.arange(self.count), rows[order], qs[order])
            self._keep(other, near, grown.qs[new], spans, clear)
        return None

    def _nearest(self, tree: _Tree, rows: Ints, qs: Floats, within_speed: bool) -> tuple[Ints, Floats]:
        """Find for each aim the nearest node that lies before it, as the tree grows."""
        ahead = (rows[:, None] - tree.rows) * tree.direction
        apart = cdist(qs * self.weights, tree.qs * self.weights)
        gaps = np.where(ahead > 0, apart + _TIME_WEIGHT * self.speed * ahead, np.inf)
        gaps[apart > self.speed * ahead] += np.inf if within_speed else 2 * self.speed * self.stride
        return gaps.argmin(1), gaps.min(1)

    def _extend(self, tree: _Tree, rows: Ints, qs: Floats) -> Ints:
        near, gaps = self._nearest(tree, rows, qs, within_speed=False)
        near, rows, qs = (each[np.isfinite(gaps)] for each in (near, rows, qs))
        ahead, changes = np.abs(rows - tree.rows[near]), qs - tree.qs[near]
        spans, sizes = np.minimum(ahead, self.stride), np.linalg.norm(changes * self.weights, axis=1)
        ends = tree.qs[near] + changes * np.minimum(self.speed * spans / (sizes + 1e-12), 1)[:, None]
        return self._keep(tree, near, ends, spans, self._clear_rows(tree, near, ends, spans))

    def _clear_rows(self, tree: _Tree, nodes: Ints, ends: Floats, spans: Ints) -> Ints:
        """Return for how many rows each edge, from a node to an end so many rows on, stays clear."""
        if not len(nodes):
            return spans
        edges, firsts = np.repeat(np.arange(len(nodes)), spans + 1), np.cumsum(spans + 1) - spans - 1
        ranks = np.arange(len(edges)) - firsts[edges]
        steps = ranks if tree.direction > 0 else spans[edges] - ranks  # each edge is checked forwards in time
        origins = tree.qs[nodes][edges]
        qs = origins + (steps / spans[edges])[:, None] * (ends[edges] - origins)
        is_clear = self.check(tree.rows[nodes][edges] + tree.direction * steps, qs, ranks < spans[edges])
        return np.minimum.reduceat(np.where(is_clear, spans[edges], np.maximum(steps - 1, 0)), firsts)

    @staticmethod
    def _keep(tree: _Tree, nodes: Ints, ends: Floats, spans: Ints, clear: Ints) -> Ints:
        """Add the clear part of each edge. A node right at an obstacle would have no time to avoid it."""
        kept = np.where(clear == spans, spans, clear * 2 // 3)
        nodes, ends, spans, kept = (each[kept > 0] for each in (nodes, ends, spans, kept))
        qs = tree.qs[nodes] + (kept / spans)[:, None] * (ends - tree.qs[nodes])
        return tree.add(tree.rows[nodes] + tree.direction * kept, qs, nodes)
