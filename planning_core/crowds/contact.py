"""Keep bodies out of each other and of walls: first by pushing them apart, and then by taking moves back."""

import math

from ..arrays import Floats
from ..compiled import inlined
from . import agents as ag
from .agents import STEP
from .floor import SQUEEZE, Floor, room, walk
from .manners import is_in_the_way
from .throng import HEIGHT, RADIUS, RANK, Throng, X, Y, Z, length

_CUSHION = 1.05  # times the radii. Pushing aims at that, so that what it leaves undone is no overlap.
_SQUEEZED = 0.975  # of its radius, the nearest that a body gets to a wall
_STRONGER = 0.2  # the share of a push that the higher rank takes


@inlined
def push_apart(
    throng: Throng,
    floor: Floor,
    discs: Floats,
    row: int,
    node: int,
    read: int,
    fastest: float,
    is_first: bool,
) -> None:
    """Move one row's try out of its neighbours' and to where it can get to from its `node`."""
    bodies, tries = throng.bodies, throng.tries
    x, y, radius = tries[read, row, 0], tries[read, row, 1], bodies[row, RADIUS]
    new_x, new_y = x, y
    for index in range(throng.counts[row]):
        other = throng.close[row, index]
        dx, dy = x - tries[read, other, 0], y - tries[read, other, 1]
        both = _CUSHION * (radius + bodies[other, RADIUS])
        squared = dx * dx + dy * dy
        if squared < both * both:
            distance, lead = math.sqrt(squared) + 1e-9, bodies[row, RANK] - bodies[other, RANK]
            share = _STRONGER if lead > 0 else 1 - _STRONGER if lead < 0 else 0.5
            push = 0.8 * share * (both - distance) / distance
            new_x, new_y = new_x + push * dx, new_y + push * dy
    for disc in range(len(discs)):
        dx, dy = new_x - discs[disc, ag.DISC_X], new_y - discs[disc, ag.DISC_Y]
        both = _CUSHION * (radius + discs[disc, ag.DISC_RADIUS])
        if dx * dx + dy * dy < both * both and is_in_the_way(
            discs, disc, bodies[row, Z], bodies[row, HEIGHT]
        ):
            share = both / (length(dx, dy) + 1e-9) - 1
            new_x, new_y = new_x + share * dx, new_y + share * dy
    if not is_first and new_x == x and new_y == y:  # the pass before has found the way there
        tries[1 - read, row, 0], tries[1 - read, row, 1] = x, y
        return
    x, y, nearby = bodies[row, X], bodies[row, Y], int(throng.nodes[row])
    share = min(1.0, fastest * STEP / (length(new_x - x, new_y - y) + 1e-12))
    new_x, new_y = x + share * (new_x - x), y + share * (new_y - y)
    if floor.clearances[nearby] < radius + fastest * STEP + floor.grid[2]:
        for _ in range(2):  # for a corner
            wall, out_x, out_y = room(floor, nearby, new_x, new_y)
            push = max(_CUSHION * radius - wall, 0.0)
            new_x, new_y = new_x + push * out_x, new_y + push * out_y
    least = min(radius - (SQUEEZE + 0.9) * floor.grid[2], floor.clearances[node])
    reached = walk(floor, node, x, y, new_x, new_y, least)
    if reached < 0 or _is_wedged(floor, radius, node, x, y, reached, new_x, new_y):
        new_x, new_y, reached = x, y, node
    tries[1 - read, row, 0], tries[1 - read, row, 1], throng.nodes[row] = new_x, new_y, reached


@inlined
def _is_wedged(
    floor: Floor, radius: float, node: int, x: float, y: float, end: int, to_x: float, to_y: float
) -> bool:
    """Tell whether a move goes deeper into a gap that is narrower than the body."""
    if floor.clearances[end] >= radius + floor.grid[2]:
        return False
    return room(floor, end, to_x, to_y)[0] < min(_SQUEEZED * radius, room(floor, node, x, y)[0])


@inlined
def take_back(throng: Throng, row: int, node: int, read: int) -> None:
    """Leave one row where it was, if at any time in the step it would move into a neighbour."""
    bodies, tries, halts = throng.bodies, throng.tries, False
    x, y = bodies[row, X], bodies[row, Y]
    move_x, move_y = tries[read, row, 0] - x, tries[read, row, 1] - y
    for index in range(throng.counts[row] if move_x or move_y else 0):
        other = throng.close[row, index]
        dx, dy = bodies[other, X] - x, bodies[other, Y] - y
        closing_x = move_x - tries[read, other, 0] + bodies[other, X]
        closing_y = move_y - tries[read, other, 1] + bodies[other, Y]
        when = (dx * closing_x + dy * closing_y) / (closing_x * closing_x + closing_y * closing_y + 1e-18)
        if when > 0:
            both, when = bodies[row, RADIUS] + bodies[other, RADIUS], min(when, 1.0)
            # Of one that is run into from behind, only the other halts.
            if (dx - when * closing_x) ** 2 + (dy - when * closing_y) ** 2 < both * both:
                halts |= move_x * dx + move_y * dy > 0
    if halts:
        move_x, move_y, throng.nodes[row] = 0.0, 0.0, node
    tries[1 - read, row, 0], tries[1 - read, row, 1], throng.halts[row] = x + move_x, y + move_y, halts
