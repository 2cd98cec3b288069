"""The working arrays of one step on the ground. Lengths are an adult's metres."""

import math
from typing import NamedTuple

import numpy as np

from ..arrays import Floats, Ints
from ..compiled import inlined

# The columns of `bodies`.
X, Y, Z, RADIUS, HEIGHT, SPEED_X, SPEED_Y, WAY_X, WAY_Y, RANK = range(10)
MOST_CLOSE = 24


class Throng(NamedTuple):
    """Rows are in the order of the Buckets, so that neighbours lie together in memory."""

    bodies: Floats  # (N, 10) as they are when the step begins. WAY is the direction of the wish, or zeros.
    close: Ints  # (N, MOST_CLOSE) the rows that each might touch in this step
    counts: Ints  # (N,) of those
    tries: Floats  # (2, N, 2) where each is to go. A pass reads one half and writes the other.
    nodes: Ints  # (N,) at that place
    halts: Ints  # (N,) int8, whether the last pass took a move back
    # By agent, not by row. The rank of whoever makes it back out of a passage for one, or -inf.
    driven: Floats


@inlined
def length(x: float, y: float) -> float:
    """`math.hypot` guards against overflow, and takes several times as long."""
    return math.sqrt(x * x + y * y)


def no_throng(count: int, agents: int) -> Throng:
    return Throng(
        np.zeros((count, 10)),
        np.zeros((count, MOST_CLOSE), np.int32),
        np.zeros(count, np.int32),
        np.zeros((2, count, 2)),
        np.zeros(count, np.int32),
        np.zeros(count, np.int8),
        np.full(agents, -np.inf),
    )
