"""What a dynamical agent sees round it, and how that turns it. Lengths are an adult's metres."""

import math

from ..arrays import Floats
from ..compiled import subroutine
from .floor import SQUEEZE, Floor, walk

# The columns of a table of repellers. PRESENCE is the paper's D, times the strength of its type.
BEARING, HALF_ANGLE, PRESENCE = range(3)
RAYS = 32
SIGHT = 5.0  # beyond which nothing repels, unless it is stronger than a wall
_DECAY = 1.6  # the gap over which a repeller falls to 1/e
_MARGIN = 0.4  # radians, by which the window is wider than twice the obstacle
_HORIZON = 4.0  # seconds
_WALL_SIGHT, _WALL_PIECE = 4.5, 0.45

Pair = tuple[float, float]


@subroutine
def free_way(
    floor: Floor, node: int, x: float, y: float, heading: float, radius: float, most: float
) -> float:
    """Return how far a body can go straight on before it meets a wall or an edge."""
    way_x, way_y, cell, gone = math.cos(heading), math.sin(heading), floor.grid[2], 0.0
    least = min(radius - SQUEEZE * cell, floor.clearances[node] - 0.01)
    while gone + floor.clearances[node] - radius < most:
        step = max(floor.clearances[node] - radius, cell)
        node = walk(floor, node, x, y, x + step * way_x, y + step * way_y, least)
        if node < 0:
            return gone
        x, y, gone = x + step * way_x, y + step * way_y, gone + step
    return most


@subroutine
def add_walls(
    table: Floats, floor: Floor, node: int, x: float, y: float, radius: float, reach: float, strength: float
) -> int:
    """Begin a table with a piece of wall for each direction in which one is within reach, and count them."""
    count, reach = 0, min(reach, _WALL_SIGHT)
    for ray in range(RAYS if floor.clearances[node] - radius < reach else 0):
        bearing = 2 * math.pi * ray / RAYS
        gap = free_way(floor, node, x, y, bearing, radius, reach)
        if gap < reach:
            half = math.asin(_WALL_PIECE / (_WALL_PIECE + 0.1 + gap))
            table[count, BEARING], table[count, HALF_ANGLE] = bearing, half
            # The pieces overlap, and those that fill the angle of one count as one.
            share = strength * math.pi / RAYS / half
            table[count, PRESENCE] = share * (math.exp(-gap / _DECAY) - math.exp(-reach / _DECAY))
            count += 1
    return count


@subroutine
def add_disc(
    table: Floats, count: int, offset: Pair, velocity: Pair, own: Pair, both: float, strength: float,
    berth: float, reach: float,
) -> int:  # fmt: skip
    """Add a disc where it will be when it is nearest, and return the new count.

    `own` is the velocity that the agent intends, and `both` the sum of the radii. The repeller falls to 1/e
    if they would pass with a gap of `berth`.
    """
    closing_x, closing_y = own[0] - velocity[0], own[1] - velocity[1]
    seconds = (offset[0] * closing_x + offset[1] * closing_y) / (closing_x**2 + closing_y**2 + 0.05)
    seconds = min(max(seconds, 0.0), _HORIZON)
    x, y = offset[0] + seconds * velocity[0], offset[1] + seconds * velocity[1]
    distance = math.sqrt(x * x + y * y) + 1e-9
    gap = max(distance - both, 0.0)
    if count == len(table) or gap > reach:
        return count
    miss = max(math.hypot(x - seconds * own[0], y - seconds * own[1]) - both, 0.0)
    table[count, BEARING] = math.atan2(y, x)
    table[count, HALF_ANGLE] = math.asin(min(both / distance, 1.0))
    table[count, PRESENCE] = strength * math.exp(-gap / _DECAY - (miss / berth) ** 2) * min(reach - gap, 1.0)
    return count + 1


@subroutine
def time_to_contact(offset: Pair, velocity: Pair, own: Pair, both: float) -> float:
    """Return the seconds until an agent runs into a disc, which are infinite if it never does."""
    closing_x, closing_y = own[0] - velocity[0], own[1] - velocity[1]
    closing, squared = offset[0] * closing_x + offset[1] * closing_y, closing_x**2 + closing_y**2
    rest = closing * closing - squared * (offset[0] ** 2 + offset[1] ** 2 - both * both)
    if closing <= 0 or rest <= 0:
        return math.inf
    seconds = max(closing - math.sqrt(rest), 0.0) / squared
    # To slow down is no help against what comes from the side or from behind.
    ahead = (offset[0] - seconds * closing_x) * own[0] + (offset[1] - seconds * closing_y) * own[1]
    return seconds if ahead > 0.15 * both * math.hypot(own[0], own[1]) else math.inf


@subroutine
def repulsion(table: Floats, first: int, end: int, heading: float) -> tuple[float, float, float, float]:
    """Return the sums that `competition.stakes` takes: push, slope, window and nearness."""
    push = slope = windows = nearness = 0.0
    for row in range(first, end):
        off = (heading - table[row, BEARING] + math.pi) % (2 * math.pi) - math.pi
        half, presence = table[row, HALF_ANGLE], table[row, PRESENCE]
        inner = min(2 * half, math.pi - _MARGIN)
        edge = math.cos(inner + _MARGIN)
        window = 0.5 * (math.tanh(4 * (math.cos(off) - edge) / (math.cos(inner) - edge)) + 1)
        size = window * presence * math.exp(1 - abs(off / half))
        push, slope = push + size * off / half, slope + size * (1 - abs(off / half)) / half
        windows, nearness = windows + window * min(4 * presence, 1.0), nearness + window * presence
    return push, slope, windows, nearness
