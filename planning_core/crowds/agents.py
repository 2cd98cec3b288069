"""The state of a crowd. Lengths are an adult's metres."""

from typing import NamedTuple

import numpy as np

from ..arrays import Floats, Ints, Mask

STEP = 0.1  # seconds
UNDER_WAY, ARRIVED, GONE = range(3)
# The columns of a table of discs, which stand for what moves in the scene.
DISC_X, DISC_Y, DISC_RADIUS, DISC_BOTTOM, DISC_TOP, DISC_SPEED_X, DISC_SPEED_Y = range(7)


class Agents(NamedTuple):
    """Arrays only, so that kernels can take it whole. A Mind writes the last four for its own agents."""

    positions: Floats  # (N, 3) on the ground; of one that flies, its middle
    velocities: Floats  # (N, 3) over the last step. Level, on the ground.
    nodes: Ints  # (N,) int32 of the Floor, or -1 for one that flies
    groups: Ints  # (N,) int32
    radii: Floats  # (N,)
    heights: Floats  # (N,)
    speeds: Floats  # (N,) its usual one
    wishes: Floats  # (N, 3) the velocity that it wants, if nobody were in the way
    states: Ints  # (N,) int8. One that is GONE no longer moves, and is in nobody's way.
    # (N,) Whether it sidesteps and slows for others as a pedestrian does. If not, it is only kept from
    # passing through things.
    polite: Mask
    ranks: Floats  # (N,) of two polite ones that block each other, the one with the higher rank goes first


def no_agents(count: int) -> Agents:
    return Agents(
        np.zeros((count, 3)),
        np.zeros((count, 3)),
        np.full(count, -1, np.int32),
        np.zeros(count, np.int32),
        np.zeros(count),
        np.zeros(count),
        np.zeros(count),
        np.zeros((count, 3)),
        np.zeros(count, np.int8),
        np.ones(count, bool),
        np.zeros(count),
    )
