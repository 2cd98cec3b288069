"""The coarse planner's map: a Ground in blocks of cells, with what each costs to cross."""

from typing import NamedTuple

import numpy as np

from ..arrays import Floats, Ints
from ..compiled import kernel, subroutine
from .ground import Ground
from .machine import BLOCKED
from .records import Records

TAKEN = 16.0  # the weight of a block that is to be shunned, against an open one
_CRAMPED = 1.25  # and of one that is partly blocked
_EAST, _NORTH, _WEST, _SOUTH = 1, 2, 4, 8


class Bitmap(NamedTuple):
    """Blocks of a Ground's cells, inside a border of blocked ones."""

    weights: Floats  # (X + 2, Y + 2) float32 from 1 to TAKEN
    walls: Ints  # (X + 2, Y + 2) uint8, a bit for each side that cannot be crossed
    block: int  # the Ground's cells along a side


@subroutine
def _is_open(needs: Ints, prices: Floats, x: int, y: int, along: tuple[int, int], count: int) -> bool:
    """Tell whether any of `count` cells from (x, y) on can be entered from the row or column before them."""
    if x < along[1] or y < along[0] or x >= needs.shape[0] or y >= needs.shape[1]:
        return False
    for index in range(count):
        u, v = x + index * along[0], y + index * along[1]
        before = needs[np.uint32(u - along[1]), np.uint32(v - along[0])]
        if prices[needs[np.uint32(u), np.uint32(v)]] > 0 and prices[before] > 0:
            return True
    return False


@subroutine
def _merge(some: Ints, every: Ints, more_some: Ints, more_every: Ints) -> None:
    """A loop that is simple enough for vector instructions."""
    for index in range(len(more_some)):
        some[index] |= more_some[index]
        every[index] &= more_every[index]


@kernel
def weigh(needs: Ints, prices: Floats, bitmap: Bitmap, bits: Ints) -> None:
    """Fill a Bitmap. A block is passable if any of its cells is, so that no door is missed."""
    weights, walls, block = bitmap
    # The bits that some cell and that every cell has, with a flat row for each column of blocks: first across
    # the column, and then from each cell on along it. A row's last block may so get a few cells of the next.
    across_some, across_every, some, every, depth = bits[0], bits[1], bits[2], bits[3], needs.shape[1]
    for index in range(len(some)):
        across_some[index] = some[index] = 0
        across_every[index] = every[index] = 255
    for x in range(len(needs)):
        _merge(across_some[x // block * depth :], across_every[x // block * depth :], needs[x], needs[x])
    for offset in range(block):
        _merge(some, every, across_some[offset:], across_every[offset:])
    for column in range(1, weights.shape[0] - 1):
        x, first = (column - 1) * block, (column - 1) * depth
        unions, commons, line = some[first:], every[first:], weights[column, 1:]
        for index in range(weights.shape[1] - 2):
            y, row = index * block, index + 1
            line[index] = weight = prices[unions[np.uint32(y)]]
            if weight > 0:
                continue
            shut = 15
            if not commons[y] & BLOCKED:
                wide, high = min(block, needs.shape[0] - x), min(block, needs.shape[1] - y)
                line[index] = _CRAMPED * max(prices[unions[y] - (unions[y] & BLOCKED)], 1.0)
                shut -= _EAST * _is_open(needs, prices, x + block, y, (0, 1), high)
                shut -= _NORTH * _is_open(needs, prices, x, y + block, (1, 0), wide)
                shut -= _WEST * _is_open(needs, prices, x, y, (0, 1), high)
                shut -= _SOUTH * _is_open(needs, prices, x, y, (1, 0), wide)
            walls[column, row] |= shut
            walls[column + 1, row] |= _WEST * (shut & _EAST > 0)
            walls[column, row + 1] |= _SOUTH * (shut & _NORTH > 0)
            walls[column - 1, row] |= _EAST * (shut & _WEST > 0)
            walls[column, row - 1] |= _NORTH * (shut & _SOUTH > 0)


def make_bitmap(needs: Ints, prices: Floats, block: int) -> Bitmap:
    """`prices` gives the weight for each value of `needs`, as float32."""
    shape = (-(-needs.shape[0] // block) + 2, -(-needs.shape[1] // block) + 2)
    bitmap = Bitmap(np.zeros(shape, np.float32), np.zeros(shape, np.uint8), block)
    walls = bitmap.walls
    walls[1] = _WEST
    walls[-2] |= _EAST
    walls[:, 1] |= _SOUTH
    walls[:, -2] |= _NORTH
    weigh(needs, prices, bitmap, np.empty((4, (shape[0] - 2) * needs.shape[1]), np.uint8))
    return bitmap


def block_of(ground: Ground, block: int, point: Floats) -> tuple[int, int]:
    x, y = (
        min(int((point[axis] - ground.origin[axis]) / ground.cell), ground.needs.shape[axis] - 1)
        for axis in (0, 1)
    )
    return x // block, y // block


@kernel
def take(weights: Floats, sweeps: Floats) -> None:
    """`sweeps` are (K, 5) a disc's first x and y, its last, and its radius, all in blocks."""
    for index in range(len(sweeps)):
        x, y, radius = sweeps[index, 0], sweeps[index, 1], sweeps[index, 4]
        dx, dy = sweeps[index, 2] - x, sweeps[index, 3] - y
        right, high = (
            min(x + max(dx, 0.0) + radius + 1, weights.shape[0]),
            min(y + max(dy, 0.0) + radius + 1, weights.shape[1]),
        )
        for u in range(int(max(x + min(dx, 0.0) - radius, 0.0)), int(right)):
            for v in range(int(max(y + min(dy, 0.0) - radius, 0.0)), int(high)):
                share = min(max(((u - x) * dx + (v - y) * dy) / (dx * dx + dy * dy + 1e-18), 0.0), 1.0)
                if (u - x - share * dx) ** 2 + (v - y - share * dy) ** 2 < radius * radius:
                    weights[u, v] = TAKEN


def with_discs(ground: Ground, bitmap: Bitmap, discs: Records, growth: float) -> Bitmap:
    """Return a Bitmap in which all that some discs sweep over is TAKEN."""
    weights, side = bitmap.weights.copy(), ground.cell * bitmap.block
    x, y = discs["x"] - ground.origin[0] + side / 2, discs["y"] - ground.origin[1] + side / 2
    seconds = discs["until"] - discs["since"]
    sweeps = x, y, x + seconds * discs["vx"], y + seconds * discs["vy"], discs["radius"] + growth
    take(weights, np.column_stack(sweeps) / side)
    return bitmap._replace(weights=weights)
