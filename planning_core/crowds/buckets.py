"""Find the agents near a point. The grid wraps round, so its size follows the crowd and not the scene."""

import math
from typing import NamedTuple

import numpy as np

from ..arrays import Floats, Ints
from ..compiled import kernel, subroutine
from .agents import GONE


class Buckets(NamedTuple):
    cells: Floats  # (3,) their sides
    shape: Ints  # (3,) powers of two
    firsts: Ints  # (cells + 1,) where each begins in `order`. Neighbours along X follow one another.
    order: Ints  # (N,) agents
    keys: Ints  # (N,) the cell of each


def no_buckets(count: int, cell: float, flat: bool) -> Buckets:
    """Make room for some agents. With `flat`, heights are left to whoever looks at the agents found."""
    side = 2 ** math.ceil(math.log2(max(2 * count, 64)) / (2 if flat else 3))
    shape = np.array([side, side, 1 if flat else side], np.int64)
    cells = np.array([cell, cell, 1e30 if flat else cell], float)
    return Buckets(cells, shape, np.zeros(shape.prod() + 1, np.int32), *np.zeros((2, count), np.int32))


@kernel
def fill(buckets: Buckets, positions: Floats, states: Ints, members: Ints) -> int:
    """Sort in those of some int32 `members` that are not GONE, and count them."""
    firsts, shape = buckets.firsts, buckets.shape
    for cell in range(len(firsts)):
        firsts[cell] = 0
    for row in range(len(members)):
        agent, key = members[row], 0
        if states[agent] != GONE:
            for axis in range(2, -1, -1):
                index = math.floor(positions[agent, axis] / buckets.cells[axis])
                key = key * shape[axis] + (index & (shape[axis] - 1))
            buckets.keys[row] = key
            firsts[key] += 1
    for cell in range(1, len(firsts)):
        firsts[cell] += firsts[cell - 1]
    for row in range(len(members) - 1, -1, -1):
        if states[members[row]] != GONE:
            firsts[buckets.keys[row]] -= 1
            buckets.order[firsts[buckets.keys[row]]] = members[row]
    return int(firsts[-1])


@subroutine
def cell_range(buckets: Buckets, axis: int, middle: float, reach: float) -> tuple[int, int]:
    """Return the first cell within reach along an axis, not yet wrapped, and the one after the last."""
    first = math.floor((middle - reach) / buckets.cells[axis])
    return first, min(math.floor((middle + reach) / buckets.cells[axis]) + 1, first + buckets.shape[axis])


@subroutine
def gather(
    buckets: Buckets, positions: Floats, x: float, y: float, z: float, reach: float, found: Ints
) -> int:
    """Put the agents within reach of a point into `found`, as far as they fit, and count them."""
    shape, count = buckets.shape, 0
    left, right = cell_range(buckets, 0, x, reach)
    near, far = cell_range(buckets, 1, y, reach)
    low, high = cell_range(buckets, 2, z, reach)
    for level in range(low, high):
        for line in range(near, far):
            first = ((level & (shape[2] - 1)) * shape[1] + (line & (shape[1] - 1))) * shape[0]
            for column in range(left, right):
                key = first + (column & (shape[0] - 1))
                for row in range(buckets.firsts[key], buckets.firsts[key + 1]):
                    other = buckets.order[row]
                    dx, dy, dz = positions[other, 0] - x, positions[other, 1] - y, positions[other, 2] - z
                    if dx * dx + dy * dy + dz * dz < reach * reach and count < len(found):
                        found[count] = other
                        count += 1
    return count
