"""Lay a roadmap over a Floor. Lengths are an adult's metres.

Waypoints are put on the medial axis, the roomiest first, and then wherever ground is still out of sight.
Each owns the ground that sees it and no nearer one. Waypoints whose grounds touch are joined, so the
roadmap leads wherever the Floor does.
"""

import math

import numpy as np

from ...arrays import Floats, Ints
from ...compiled import kernel, subroutine
from ...geometry.rotations import norm
from ..floor import SQUEEZE, Floor, walk, walk_all

_CLOSEST, _WIDEST, _SPACING = 1.6, 4.0, 1.3  # between waypoints: at least, at most, and in clearances
_REACH = 6.0  # of the ground of one
_OPEN = 3.0  # the clearance from which any place is as good as the medial axis
_BERTH = 0.3  # beyond a body's radius, what an edge keeps from walls where it can


def survey_roadmap(floor: Floor, radius: float, fits: Ints) -> tuple[Ints, Ints, Ints]:
    """Map the nodes on which a body `fits`.

    Returns:
        The (V,) nodes of the waypoints, the (E, 2) pairs of them that are joined, and the waypoint that owns
        each node of the Floor, or -1.
    """
    count, least = len(floor.places), float(radius - SQUEEZE * floor.grid[2])
    on_axis = np.zeros(count, bool)
    _find_axis(floor, on_axis)
    order = np.flatnonzero(fits).astype(np.int32)
    keys = 1000 * ~on_axis[order] - 50 * floor.clearances[order]
    order = order[np.argsort(keys.astype(np.int16), kind="stable")]
    owners, nodes, queue = np.where(fits, -1, -2).astype(np.int32), *np.empty((2, count), np.int32)
    found = _claim(floor, order, on_axis, least, owners, np.full(count, np.inf, np.float32), queue, nodes)
    return (*_join(floor, radius, nodes[:found], owners), np.maximum(owners, -1))


@kernel
def _find_axis(floor: Floor, on_axis: Ints) -> None:
    """Mark the nodes that lie between two walls. That leaves out the spurs into square corners."""
    for node in range(len(on_axis)):
        on_axis[node] = floor.clearances[node] >= _OPEN
        x, y = floor.walls[node, 0] - floor.places[node, 0], floor.walls[node, 1] - floor.places[node, 1]
        for way in range(4):
            other = floor.links[node, way]
            if other >= 0 and floor.clearances[other] <= floor.clearances[node]:
                dx = floor.walls[other, 0] - floor.places[other, 0]
                dy = floor.walls[other, 1] - floor.places[other, 1]
                on_axis[node] |= x * dx + y * dy < -0.4 * math.hypot(x, y) * math.hypot(dx, dy)


@kernel
def _claim(
    floor: Floor, order: Ints, on_axis: Ints, least: float, owners: Ints, distances: Floats, queue: Ints,
    nodes: Ints,
) -> int:  # fmt: skip
    count = 0
    for row in range(len(order)):
        node = order[row]
        spacing = min(max(_SPACING * floor.clearances[node], _CLOSEST), _WIDEST)
        if owners[node] < 0 or (on_axis[node] and distances[node] > spacing):
            nodes[count] = node
            _flood(floor, node, count, least, owners, distances, queue)
            count += 1
    return count


@subroutine
def _flood(
    floor: Floor, seed: int, number: int, least: float, owners: Ints, distances: Floats, queue: Ints
) -> None:
    x, y = float(floor.places[seed, 0]), float(floor.places[seed, 1])
    queue[0], owners[seed], distances[seed], head, tail = seed, number, 0.0, 0, 1
    while head < tail:
        for way in range(4):
            node = floor.links[queue[head], way]
            if node < 0 or owners[node] == number or owners[node] == -2:
                continue
            to_x, to_y = float(floor.places[node, 0]), float(floor.places[node, 1])
            distance = math.hypot(to_x - x, to_y - y)
            if distance > _REACH or distance >= distances[node]:
                continue
            is_open = distance + 2 * least < floor.clearances[seed] + floor.clearances[node] - 1
            if is_open or walk(floor, int(seed), x, y, to_x, to_y, least) == node:
                queue[tail], owners[node], distances[node] = node, number, distance
                tail += 1
        head += 1


def _join(floor: Floor, radius: float, nodes: Ints, owners: Ints) -> tuple[Ints, Ints]:
    """Join neighbours straight, or else through a new waypoint at the roomiest place of their border."""
    borders = []
    for others in floor.links[:, ::2].T:
        own = np.flatnonzero(
            (others >= 0) & (owners >= 0) & (owners != owners[others]) & (owners[others] >= 0)
        )
        borders.append(np.column_stack([own, others[own]]))
    sides = np.vstack(borders)
    sides = sides[np.argsort(-floor.clearances[sides].min(1), kind="stable")]
    pairs = np.sort(owners[sides], axis=1).astype(np.int64)
    firsts = np.unique(pairs[:, 0] * len(nodes) + pairs[:, 1], return_index=True)[1]
    sides, pairs = sides[firsts], pairs[firsts]
    starts, ends = nodes[pairs.T]
    room, straight = floor.clearances[sides].min(1), np.zeros(len(pairs), bool)
    # The narrower their border is, the less is asked of the straight line.
    for extra in (_BERTH, 0.5 * _BERTH, 0.0):
        some = np.flatnonzero(~straight & ((room < radius + extra + 0.5 * _BERTH) | (extra == _BERTH)))
        reached = walk_all(
            floor, starts[some], floor.places[starts[some]], floor.places[ends[some]], radius + extra
        )
        straight[some] = reached == ends[some]
    around: list[set[int]] = [set() for _ in nodes]
    for one, other in pairs[straight].tolist():
        around[one].add(other)
        around[other].add(one)
    places = floor.places[nodes]

    def is_needed(pair: Ints, node: int) -> bool:
        one, other = pair
        direct = norm(places[[one, other]] - floor.places[node]).sum()
        return all(
            norm(places[[one, other]] - places[via]).sum() > 1.3 * direct
            for via in around[one] & around[other]
        )

    bent = [row for row in np.flatnonzero(~straight) if is_needed(pairs[row], sides[row, 0])]
    added = len(nodes) + np.arange(len(bent))
    edges = np.vstack([pairs[straight], *(np.column_stack([ends, added]) for ends in pairs[bent].T)])
    return np.r_[nodes, sides[bent, 0]].astype(np.int32), edges
