"""A roadmap's inner loops: which cells of the workspace a body or an obstacle touches, and shortest routes.

A set of cells is a (COLUMNS,) array with a word for each upright column of the grid, and a bit for each
cell of it. The outermost cells go on for ever, so nothing is outside the grid.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..arrays import Floats, Ints
from ..body.collision import RADIUS, Collider, interpolate, place_capsules
from ..compiled import kernel, subroutine
from ..geometry.vectors import clamp

ACROSS = 32  # cells along each axis
COLUMNS = ACROSS * ACROSS
# In a step of this many radians, a capsule leaves its chord by far less than this share of a cell.
_STEP, _BOW = 0.15, 0.25

Cells = NDArray[np.uint32]


class Grid(NamedTuple):
    """A cube of cubic cells, in the World's metres."""

    corner: Floats  # (3,) the lowest
    cell_size: float


@subroutine
def _span(grid: Grid, axis: int, low: float, high: float) -> tuple[int, int]:
    """Return the first cell that an interval touches, and the one after the last."""
    first, last = (low - grid.corner[axis]) / grid.cell_size, (high - grid.corner[axis]) / grid.cell_size
    return int(clamp(first, 0.0, ACROSS - 1.0)), int(clamp(last, 0.0, ACROSS - 1.0)) + 1


@subroutine
def _mark_box(xs: tuple[int, int], ys: tuple[int, int], zs: tuple[int, int], cells: Cells) -> None:
    bits = (1 << zs[1]) - (1 << zs[0])
    for x in range(xs[0], xs[1]):
        for y in range(ys[0], ys[1]):
            cells[ACROSS * x + y] |= bits


@subroutine
def _triangle_span(grid: Grid, triangles: Floats, row: int, axis: int) -> tuple[int, int]:
    p, q, r = triangles[row, 0, axis], triangles[row, 1, axis], triangles[row, 2, axis]
    return _span(grid, axis, min(min(p, q), r), max(max(p, q), r))


@kernel
def mark_triangles(grid: Grid, triangles: Floats, cells: Cells) -> None:
    """Add the cells that the boxes round (T, 3, 3) triangles touch."""
    for row in range(len(triangles)):
        xs, ys = _triangle_span(grid, triangles, row, 0), _triangle_span(grid, triangles, row, 1)
        _mark_box(xs, ys, _triangle_span(grid, triangles, row, 2), cells)


@subroutine
def _sweep_span(grid: Grid, ends: Floats, capsule: int, axis: int, room: float) -> tuple[int, int]:
    a, b = ends[0, capsule, axis], ends[0, capsule, axis + 3]
    c, d = ends[1, capsule, axis], ends[1, capsule, axis + 3]
    return _span(grid, axis, min(min(a, b), min(c, d)) - room, max(max(a, b), max(c, d)) + room)


@kernel
def mark_sweep(
    grid: Grid, collider: Collider, start: Floats, end: Floats, first: int, last: int, cells: Cells
) -> None:
    """Add the cells that capsules `first` to `last` pass through on the edge between two configurations."""
    ends, turning = collider.ends, 0.0
    for index in range(len(start)):
        turning += (end[index] - start[index]) ** 2
    steps = int(math.sqrt(turning) / _STEP) + 1
    for step in range(steps + 1):
        interpolate(start, end, step / steps, collider.between)
        place_capsules(collider, collider.between, ends[step % 2])
        for capsule in range(first, last + 1 if step else first):
            room = collider.capsules[capsule, RADIUS] + _BOW * grid.cell_size
            xs, ys = _sweep_span(grid, ends, capsule, 0, room), _sweep_span(grid, ends, capsule, 1, room)
            _mark_box(xs, ys, _sweep_span(grid, ends, capsule, 2, room), cells)


@kernel
def spread_costs(edges: Ints, lengths: Floats, costs: Floats, via: Ints) -> None:
    """Lower the nodes' (N,) costs along (E, 2) edges, and note in `via` the edge that each is reached by.

    This is Bellman and Ford's method. Routes have few edges, so it beats keeping a heap.
    """
    changed = True
    while changed:
        changed = False
        for edge in range(len(edges)):
            near, far = edges[edge, 0], edges[edge, 1]
            if costs[far] < costs[near]:
                near, far = far, near
            if costs[near] + lengths[edge] < costs[far]:
                costs[far], via[far], changed = costs[near] + lengths[edge], edge, True
