"""The coarse planner: shortest ways over a bitmap, by eight neighbours and without cutting corners."""

import math

import numpy as np

from ..arrays import Floats, Ints
from ..compiled import kernel, subroutine
from .bitmap import Bitmap, block_of
from .ground import Ground
from .records import as_int

_RINGS, _RINGS_A_CELL = 256, 4  # of the queue, which must span the dearest step
_DIAGONAL = math.sqrt(2)


_STEPS = ((1, 0), (0, 1), (-1, 0), (0, -1), (1, 1), (-1, 1), (-1, -1), (1, -1))
_DX, _DY = np.array(_STEPS).T.copy()


@subroutine
def _exits(walls: Ints, cell: int, stride: int) -> int:
    """Return a bit for each of the steps that can be taken. A diagonal needs both ways round its corner."""
    here = ~as_int(walls[cell])
    east, north = ~as_int(walls[cell + stride]), ~as_int(walls[cell + 1])
    west, south = ~as_int(walls[cell - stride]), ~as_int(walls[cell - 1])
    return (
        here & 15
        | (here & here >> 1 & east >> 1 & north & 1) << 4
        | (here >> 2 & here >> 1 & west >> 1 & north >> 2 & 1) << 5
        | (here >> 2 & here >> 3 & west >> 3 & south >> 2 & 1) << 6
        | (here & here >> 3 & east >> 3 & south & 1) << 7
    )


@kernel
def spread(
    weights: Floats, walls: Ints, stride: int, source: int, sink: int, costs: Floats, ring: Ints
) -> None:
    """Lower flat `costs` from infinity by A* towards `sink`, or everywhere if that is -1.

    The queue is a circle of lists, one for each quarter of a cell's cost. Cells in one list are taken in any
    order, and again if they get cheaper, so that the result is exact. `ring` has the next and previous for
    every cell and then for every list; the next of a cell that is in no list is -1.
    """
    heads, sink_x, sink_y = len(costs), sink // stride, sink % stride
    for head in range(heads, heads + _RINGS):
        ring[head, 0] = ring[head, 1] = head
    costs[source], cell, waiting = 0.0, source, 1
    level = int(_RINGS_A_CELL * _octile(source // stride - sink_x, source % stride - sink_y)) * (sink >= 0)
    while waiting > 0:
        waiting -= 1
        exits, x, y = _exits(walls, cell, stride), cell // stride - sink_x, cell % stride - sink_y
        here, weight = costs[cell], weights[cell]
        for step in range(8):
            if not exits >> step & 1:
                continue
            other = np.uint32(cell + _DX[step] * stride + _DY[step])
            cost = here + (0.5 if step < 4 else 0.5 * _DIAGONAL) * (weight + weights[other])
            if cost >= costs[other] - 1e-9:
                continue
            costs[other] = cost
            if ring[other, 0] < 0:
                waiting += 1
            else:
                ring[ring[other, 0], 1], ring[ring[other, 1], 0] = ring[other, 1], ring[other, 0]
            if sink >= 0:
                cost += _octile(x + _DX[step], y + _DY[step])
            head = heads + (max(int(_RINGS_A_CELL * cost), level) & (_RINGS - 1))
            ring[other, 0], ring[other, 1] = head, ring[head, 1]
            ring[ring[head, 1], 0] = other
            ring[head, 1] = other
        if waiting == 0:
            return
        while ring[heads + (level & (_RINGS - 1)), 0] >= heads:
            level += 1
            if sink >= 0 and level > _RINGS_A_CELL * costs[sink]:
                return
        cell = ring[heads + (level & (_RINGS - 1)), 0]
        ring[ring[cell, 0], 1], ring[ring[cell, 1], 0] = ring[cell, 1], ring[cell, 0]
        ring[cell, 0] = -1


@subroutine
def _octile(dx: int, dy: int) -> float:
    return max(abs(dx), abs(dy)) + (_DIAGONAL - 1) * min(abs(dx), abs(dy))


def distances(bitmap: Bitmap, source: tuple[int, int], sink: tuple[int, int] | None = None) -> Floats:
    """Return the weighted lengths from a block, in blocks. With a sink, only those on the way are final.

    Blocks are given without the border, and the result has it.
    """
    shape = bitmap.weights.shape
    costs, ring = np.full(shape, np.inf), np.full((shape[0] * shape[1] + _RINGS, 2), -1, np.int32)
    first, last = ((cell[0] + 1) * shape[1] + cell[1] + 1 if cell else -1 for cell in (source, sink))
    spread(bitmap.weights.ravel(), bitmap.walls.ravel(), shape[1], first, last, costs.ravel(), ring)
    return costs


@kernel
def descend(
    weights: Floats, walls: Ints, stride: int, costs: Floats, cell: int, source: int, cells: Ints
) -> int:
    """List the cells of a shortest way back to the source. Of the many, take the straightest."""
    count, start = 0, cell
    line_x, line_y = source // stride - start // stride, source % stride - start % stride
    while cell != source:
        cells[count] = cell
        count += 1
        exits, best, least = _exits(walls, cell, stride), source, np.inf
        x, y = cell // stride - start // stride, cell % stride - start % stride
        for step in range(8):
            other = cell + _DX[step] * stride + _DY[step]
            cost = costs[other] + (0.5 if step < 4 else 0.5 * _DIAGONAL) * (weights[cell] + weights[other])
            aside = abs((x + _DX[step]) * line_y - (y + _DY[step]) * line_x)
            if exits >> step & 1 and cost < costs[cell] + 1e-6 and aside < least:
                best, least = other, aside
        cell = best
    cells[count] = source
    return count + 1


@kernel
def place_way(needs: Ints, prices: Floats, block: int, stride: int, cells: Ints, way: Floats) -> None:
    """Write for each block the passable cell nearest to its middle, and the length so far, in cells."""
    for index in range(len(cells)):
        x, y, least = (cells[index] // stride - 1) * block, (cells[index] % stride - 1) * block, np.inf
        for u in range(x, min(x + block, needs.shape[0])):
            for v in range(y, min(y + block, needs.shape[1])):
                aside = (u + 0.5 - x - block / 2) ** 2 + (v + 0.5 - y - block / 2) ** 2
                if aside < least and prices[needs[u, v]] > 0:
                    way[index, 0], way[index, 1], least = u + 0.5, v + 0.5, aside
        way[index, 2] = 0.0
        if index:
            dx, dy = way[index, 0] - way[index - 1, 0], way[index, 1] - way[index - 1, 1]
            way[index, 2] = way[index - 1, 2] + math.sqrt(dx * dx + dy * dy)


def find_way(ground: Ground, prices: Floats, bitmap: Bitmap, start: Floats, goal: Floats) -> Floats | None:
    """Return (K, 3) x, y and the length so far, between two points of the Ground, or else None."""
    first, last = block_of(ground, bitmap.block, start), block_of(ground, bitmap.block, goal)
    costs, stride = distances(bitmap, last, first), bitmap.weights.shape[1]
    if (length := costs[first[0] + 1, first[1] + 1]) == np.inf:
        return None
    cells = np.empty(int(length) + 2, np.int64)
    start_cell, goal_cell = ((cell[0] + 1) * stride + cell[1] + 1 for cell in (first, last))
    count = descend(
        bitmap.weights.ravel(), bitmap.walls.ravel(), stride, costs.ravel(), start_cell, goal_cell, cells
    )
    way = np.zeros((count, 3))
    place_way(ground.needs, prices, bitmap.block, stride, cells[:count], way)
    way *= ground.cell
    way[:, :2] += ground.origin
    way[-1, :2] = goal
    return way
