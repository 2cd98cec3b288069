"""Which ground belongs to a Place. Lengths are an adult's metres."""

from dataclasses import replace

import numpy as np
from scipy.sparse import csr_matrix
from scipy.spatial import KDTree

from ..arrays import Floats, Ints
from ..geometry.lines import distances_along, interpolated
from ..geometry.rotations import UP, norm
from ..geometry.scenery import Scenery
from ..geometry.world import Obstacle, World
from .floor import Floor, fitting, locate
from .flow import islands_of
from .groups import Place

_BESIDE = 3.0  # how far from a point or a thing its ground may be
_OVER = 2.0  # how far above its floor a marker may float


def along(line: Floats, spacing: float) -> Floats:
    """Return points at even distances of at most `spacing` along a (K, 3) line, with both its ends."""
    lengths = distances_along(line)
    stations = np.linspace(0, lengths[-1], min(int(lengths[-1] / spacing), 1_000_000) + 2)
    return interpolated(stations, lengths, line)


def nodes_of(floor: Floor, place: Place, radius: float, seconds: float = 0.0) -> Ints:
    """Return the nodes in a Place on which a body fits. If it has none, those next to it, or else none."""
    shift, cell = place.shift(seconds), float(floor.grid[2])
    if place.shape == "line":
        nodes = locate(floor, along(place.data, 0.5 * cell) + shift, radius, radius + cell)
    elif place.shape == "point":
        nodes = np.zeros(0, np.int32)
    else:
        nodes = _inside(floor, place, radius, shift)
    if not (nodes >= 0).any():
        nodes = locate(
            floor, place.centre(seconds), radius, _BESIDE + 0.5 * np.ptp(place.corners, axis=0)[:2].max()
        )
    return np.unique(nodes[nodes >= 0])


def within_reach(floor: Floor, goal: Place, radius: float, starts: Ints) -> Place:
    """Return a goal as it is meant from some nodes: of a kiosk, whose roof they cannot get on, its sides."""
    if goal.shape != "surface" or islands_of(floor, starts, radius)[nodes_of(floor, goal, radius)].any():
        return goal
    return replace(goal, beside=True)


def _in_box(floor: Floor, low: Floats, high: Floats) -> Ints:
    """Return the nodes of all cells between two corners, seen from above."""
    size = np.array(floor.firsts.shape) - (0, 1)
    (left, near), (right, far) = (
        np.clip(np.floor((each[:2] - floor.grid[:2]) / floor.grid[2]) + more, 0, size).astype(int)
        for each, more in ((low, 0), (high, 1))
    )
    runs = (np.arange(first, end) for first, end in floor.firsts[left:right, [near, far]].tolist())
    return np.concatenate([np.zeros(0, int), *runs])


def _inside(floor: Floor, place: Place, radius: float, shift: Floats) -> Ints:
    corners = place.corners
    nodes = _in_box(
        floor, corners.min(0) + shift - 2 * radius - 0.3, corners.max(0) + shift + 2 * radius + 0.3
    )
    nodes = nodes[fitting(floor, radius)[nodes]]
    points = floor.places[nodes] - shift
    if place.shape == "surface":
        sheet = Scenery(World([Obstacle("", place.data)]), 1.0)
        hits = sheet.cast(points - 0.3 * UP, points + _OVER * UP)
        if hits.found.any() and np.ptp(corners[:, 2]) < 0.3:
            return _highest(floor, nodes[hits.found])
        # Of terrain or a stage, the top is meant. Of a thing with no room on it, the ground round it.
        on_top = hits.found & (np.abs(hits.points[:, 2] - points[:, 2]) < 0.05)
        on_top &= ~sheet.cast(points + 0.05 * UP, points + 1e3 * UP).found
        if place.beside:
            nodes, points = nodes[~on_top], points[~on_top]
        elif on_top.sum() * floor.grid[2] ** 2 > 4.0:
            return nodes[on_top]
        return nodes[~sheet.clear(points, points + _OVER * UP, 2 * radius + 0.2)]
    sides = place.data[:3, :3]
    # Seen from above, along the two axes that lie flattest.
    flat = np.argsort(np.abs(sides[2]) / (norm(sides.T) + 1e-9) + (norm(sides.T) < 1e-9), kind="stable")[:2]
    own = (points[:, :2] - place.data[:2, 3]) @ np.linalg.pinv(sides[:2, flat]).T
    within = (np.abs(own).max(1) if place.shape == "box" else norm(own)) <= 1
    within &= (points[:, 2] > corners[:, 2].min() - _OVER) & (points[:, 2] < corners[:, 2].max() + 0.3)
    return _highest(floor, nodes[within], place.data[2, 3] + shift[2] + 0.3)


def _highest(floor: Floor, nodes: Ints, up_to: float = np.inf) -> Ints:
    """Keep one node of each cell: the highest up to some height, or else the lowest above that."""
    places = floor.places[nodes]
    keys = np.where(places[:, 2] <= up_to, -places[:, 2], 1e5 + places[:, 2])
    order = np.lexsort((keys, places[:, 1], places[:, 0]))
    return nodes[order[np.r_[True, np.diff(places[order, :2], axis=0).any(1)][: len(order)]]]


def spaced_out(points: Floats, spacing: float, most: int, taken: Floats | None = None) -> Ints:
    """Choose (M, 3) points in their order, passing over those too near to one chosen or `taken`."""
    chosen, rest, batch = np.zeros(0, int), np.arange(len(points)), 3 * most + 64
    taken = np.zeros((0, 3)) if taken is None else taken
    while len(chosen) < most and len(rest):
        some, rest = rest[:batch], rest[batch:]
        if len(others := np.vstack([taken, points[chosen]])):
            some = some[KDTree(others).query(points[some], distance_upper_bound=spacing)[0] >= spacing]
        batch = min(2 * batch, max(batch, len(points) // 20))
        pairs = KDTree(points[some]).query_pairs(spacing, output_type="ndarray")
        alive, later = (
            np.ones(len(some), bool),
            csr_matrix((np.ones(len(pairs), bool), pairs.T), (len(some),) * 2),
        )
        for row in np.flatnonzero(np.diff(later.indptr)).tolist():
            if alive[row]:
                alive[later.indices[later.indptr[row] : later.indptr[row + 1]]] = False
        chosen = np.r_[chosen, some[alive]]
    return chosen[:most]
