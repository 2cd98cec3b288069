"""Find the Floor of a scene. Lengths are an adult's metres."""

import math
from collections.abc import Iterator
from itertools import product

import numpy as np

from ..arrays import Floats, Ints
from ..compiled import kernel
from ..geometry.rotations import UP
from ..geometry.scenery import Scenery
from ..navigation.spans import (
    CELL,
    FLOOR,
    GENTLE,
    TOP,
    Spans,
    add_triangles,
    bounds,
    measure_floors,
    no_spans,
)
from ..progress import Progress, Steps
from .floor import EAST, FAR, NORTH, SOUTH, WEST, Floor

MOST_CELLS = 4_000_000  # beyond which they grow
RISER = 0.26  # the highest step
_OFFSET = np.array([0.13, 0.17])  # of a cell. Keeps the grid off round numbers, where edges of scenery lie.
_WAYS = np.array([(1, 0), (-1, 0), (0, 1), (0, -1)])
_TRIANGLES_AT_ONCE, _CELLS_AT_ONCE = 100_000, 500_000
_STAGE = "Surveying the ground"


def survey_floor(scenery: Scenery, box: Floats, headroom: float) -> Steps[Floor]:
    """Map the ground between two (2, 2) corners, wherever it has that much room above it."""
    cell = max(CELL, math.sqrt(np.prod(box[1] - box[0]) / MOST_CELLS), (box[1] - box[0]).max() / 20_000)
    corner = (np.floor(box[0] / cell) - 1 + _OFFSET) * cell
    shape = tuple((np.ceil((box[1] - corner) / cell).astype(int) + 1).tolist())
    # Spans have cells of one size, so larger ones are had by taking the scene to be smaller.
    coarse, window = cell / CELL, (slice(0, shape[0]), slice(0, shape[1]))
    spans, triangles = no_spans(shape, 2 * shape[0] * shape[1]), scenery.world.tree.triangles
    origin = scenery.scale * np.append(corner, 0.0)
    for some in _portions(triangles, scenery.scale * cell, shape):
        yield Progress(_STAGE, 0.02)
        spans = add_triangles(spans, some, origin, scenery.scale * coarse, window)
    yield Progress(_STAGE, 0.03)
    measure_floors(spans, bounds(window), headroom / coarse)
    yield Progress(_STAGE, 0.04)
    room, riser = int(spans.used[0]), max(RISER, 0.9 * cell)
    firsts, places = np.zeros((shape[0], shape[1] + 1), np.int32), np.empty((room, 3), np.float32)
    grid = np.append(corner, cell)
    count = _list_nodes(spans, grid, coarse, riser, firsts, places)
    links, walls = np.full((count, 4), -1, np.int32), np.zeros((count, 2), np.float32)
    floor = Floor(grid, firsts, places[:count].copy(), links, walls, np.full(count, FAR, np.float32))
    _link(floor, riser)
    yield Progress(_STAGE, 0.06)
    rim = _find_rim(floor, scenery, headroom, riser)
    _spread_walls(floor, np.resize(rim, count + 1), len(rim), np.zeros(count, bool))
    return floor


def _portions(triangles: Floats, cell: float, shape: tuple[int, ...]) -> Iterator[Floats]:
    """Share out rows of a World's tree, so that each share covers a limited number of cells."""
    for first in range(0, len(triangles), _TRIANGLES_AT_ONCE):
        some = triangles[first : first + _TRIANGLES_AT_ONCE]
        cells = np.minimum(np.ptp(some[:, :9].reshape(-1, 3, 3)[..., :2], axis=1) / cell + 1, shape).prod(1)
        yield from np.split(some, np.flatnonzero(np.diff(np.cumsum(cells) // _CELLS_AT_ONCE)) + 1)


@kernel
def _list_nodes(spans: Spans, grid: Floats, coarse: float, riser: float, firsts: Ints, places: Floats) -> int:
    count, (width, depth), levels = 0, spans.heads.shape, spans.levels
    for x in range(width):
        for y in range(depth):
            firsts[x, y], span = count, spans.heads[x, y]
            while span >= 0:
                height = levels[span, FLOOR]
                if coarse * (levels[span, TOP] - height) <= riser:
                    # A steep cell next to a gentle one is the bevel of a step.
                    is_ground = spans.slopes[span] == GENTLE
                    for way in range(0 if is_ground else 4):
                        i, j = x + _WAYS[way, 0], y + _WAYS[way, 1]
                        other = spans.heads[i, j] if 0 <= i < width and 0 <= j < depth else -1
                        while other >= 0:
                            is_near = coarse * abs(levels[other, FLOOR] - height) < 0.5 * riser
                            is_ground |= is_near and spans.slopes[other] == GENTLE
                            other = spans.links[other]
                    if is_ground:
                        places[count, 0] = grid[0] + (x + 0.5) * grid[2]
                        places[count, 1] = grid[1] + (y + 0.5) * grid[2]
                        places[count, 2] = coarse * height
                        count += 1
                span = spans.links[span]
        firsts[x, depth] = count
    return count


@kernel
def _link(floor: Floor, riser: float) -> None:
    firsts = floor.firsts
    width, depth = firsts.shape[0], firsts.shape[1] - 1
    for x in range(width):
        for y in range(depth):
            for node in range(firsts[x, y], firsts[x, y + 1]):
                for way in range(4):
                    i, j = x + _WAYS[way, 0], y + _WAYS[way, 1]
                    if 0 <= i < width and 0 <= j < depth:
                        for other in range(firsts[i, j], firsts[i, j + 1]):
                            if abs(floor.places[other, 2] - floor.places[node, 2]) <= riser:
                                floor.links[node, way] = other


def _find_rim(floor: Floor, scenery: Scenery, headroom: float, riser: float) -> Ints:
    """Give the nodes that lack a link their wall, and return them.

    That is the obstacle itself where there is one, so that a door loses none of its width to the cells.
    """
    links, cell = floor.links, floor.grid[2]
    rim = np.flatnonzero((links < 0).any(1))
    outwards = (links[rim] < 0) @ _WAYS
    outwards[~outwards.any(1)] = _WAYS[(links[rim] < 0).argmax(1)][~outwards.any(1)]
    for across, along in product((EAST, WEST), (NORTH, SOUTH)):  # and those that face a corner
        beside = links[rim[links[rim, across] < 0], along ^ 1]
        beside = beside[(beside >= 0) & (links[beside] >= 0).all(1)]
        rim = np.r_[rim, beside]
        outwards = np.r_[outwards, np.tile(_WAYS[across] + _WAYS[along], (len(beside), 1))]
    rim, firsts = np.unique(rim.astype(np.int32), return_index=True)
    places, outwards = floor.places[rim].astype(float), outwards[firsts]
    edges = places[:, :2] + 0.5 * cell * outwards
    low = min(riser + 0.02, 0.6 * headroom)
    found = scenery.nearest(places + low * UP, places + max(headroom - 0.3, low) * UP, 2.2 * cell)
    offsets = found.points - places
    is_wall = (found.triangles >= 0) & ((offsets[:, :2] * outwards).sum(1) > 0.2 * cell)
    floor.walls[rim] = np.where(is_wall[:, None], found.points[:, :2], edges)
    floor.clearances[rim] = np.hypot(*(floor.walls[rim] - places[:, :2]).T)
    return rim


@kernel
def _spread_walls(floor: Floor, queue: Ints, count: int, waiting: Ints) -> None:
    """Hand the nearest wall on from node to node. The queue is a ring, with room for all and one more."""
    head, tail = 0, count
    for row in range(count):
        waiting[queue[row]] = True
    while head != tail:
        node = queue[head]
        head = (head + 1) % len(queue)
        x, y = floor.walls[node, 0], floor.walls[node, 1]
        waiting[node] = False
        for way in range(4):
            other = floor.links[node, way]
            if other >= 0:
                dx, dy = floor.places[other, 0] - x, floor.places[other, 1] - y
                distance = math.sqrt(dx * dx + dy * dy)
                if distance < floor.clearances[other] - 1e-4:
                    floor.walls[other, 0], floor.walls[other, 1], floor.clearances[other] = x, y, distance
                    if not waiting[other]:
                        queue[tail], waiting[other] = other, True
                        tail = (tail + 1) % len(queue)
