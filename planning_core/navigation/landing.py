"""Bend the last moves of a route, so that it ends exactly at the goal."""

import math

import numpy as np

from ..compiled import subroutine
from .probing import fits
from .records import Records, Setting, advance, frame_of, wrapped

LANDING_RADIUS = 0.7  # from within which a landing is tried, for the standard figure
MISS_PRICE, TWIST_PRICE = 1.6, 0.6  # of a metre and of a radian that are made up by bending
_MOST_BENT = 5  # moves
_MOST_TWIST = math.radians(20)  # of one move
_GENTLE = 0.5  # the share of those limits beyond which another move is bent too


@subroutine
def land(setting: Setting, steps: Records, bound: float) -> float:
    """Return the cost of the last junction, with the price of bending.

    That is infinite, and the junctions are spoilt, if they do not get there, or not for less than `bound`.
    """
    trip, last = setting.trip[0], len(steps) - 1
    end = steps[last]
    turn = wrapped(trip.heading - end.yaw) * trip.oriented
    miss = math.sqrt((trip.goal_x - end.x) ** 2 + (trip.goal_y - end.y) ** 2)
    cost = end.cost + MISS_PRICE * trip.rate * miss + TWIST_PRICE * abs(turn)
    if cost >= bound or end.time < trip.free_from:
        return np.inf
    # As few moves as will do, since the others play shared actions.
    first, count, give = last, 0, 1e-9
    for index in range(last, 0, -1):
        gentle = miss <= _GENTLE * give * trip.size and abs(turn) <= _GENTLE * _MOST_TWIST * count + 1e-9
        if gentle or count == _MOST_BENT:
            break
        more = setting.moves[steps[index].move].give
        first, count, give = index - 1, count + (more > 0), give + more
    if abs(turn) > _MOST_TWIST * count + 1e-9:
        return np.inf
    # The first pass only turns, and so finds what the second has to make up.
    dx, dy = 0.0, 0.0
    for _ in range(2):
        for index in range(first, last):
            at, to = steps[index], steps[index + 1]
            move, frame = setting.moves[to.move], frame_of(trip, at)
            advance(trip, move, at, (frame[0], frame[1], dx * move.give, dy * move.give), to)
            if move.give > 0:
                to.yaw += turn / count
        dx, dy = (trip.goal_x - end.x) / give, (trip.goal_y - end.y) / give
        if dx * dx + dy * dy > trip.size * trip.size:
            return np.inf
    return cost if fits(setting, steps[first:]) else np.inf
