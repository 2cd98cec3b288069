"""What it costs to pass through a crowd, so that ways lead round jams. Lengths are an adult's metres."""

import math

import numpy as np

from ..arrays import Floats
from ..compiled import kernel, subroutine
from . import agents as ag
from .agents import GONE, Agents
from .floor import Floor
from .flow import downhill
from .situation import Situation

_REACH = 1.1  # round an agent
_TOLL = 0.3  # more metres for each one, among one person to the square metre who stands still
# More for a queue, so that other doors are tried. It spreads a stream out, which would break the lanes of
# two that meet, so it fades until such a share of those who are slow come the other way.
_QUEUE_TOLL, _OPPOSED = 1.5, 0.15
_PARKED, _DISC_BERTH, _DISC_TOLL = 0.3, 0.6, 150.0  # the speed below which a moving thing is gone round


def crowding_tolls(situation: Situation, lengths: Floats) -> Floats:
    """Return (K,) tolls for `distances_to`. One who moves down the `lengths` at its own speed costs none."""
    tolls = np.zeros(len(lengths), np.float32)
    _charge(situation.agents, situation.floor, situation.discs, lengths, tolls)
    return tolls


@subroutine
def _bearing(agents: Agents, floor: Floor, lengths: Floats, agent: int) -> tuple[float, float]:
    """Return how much an agent hinders, from 0 to 1, and how far it wants to go the same way, from -1."""
    if agents.nodes[agent] < 0 or agents.states[agent] == GONE:
        return 0.0, 0.0
    way_x, way_y = downhill(floor, lengths, int(agents.nodes[agent]))
    along = (way_x * agents.velocities[agent, 0] + way_y * agents.velocities[agent, 1]) / agents.speeds[agent]
    meant = (way_x * agents.wishes[agent, 0] + way_y * agents.wishes[agent, 1]) / agents.speeds[agent]
    return min(max(1 - along, 0.0), 1.0) ** 2, meant


@kernel
def _charge(agents: Agents, floor: Floor, discs: Floats, lengths: Floats, tolls: Floats) -> None:
    slow, opposed = 1e-9, 0.0
    for agent in range(len(agents.nodes)):
        hindrance, meant = _bearing(agents, floor, lengths, agent)
        slow, opposed = slow + hindrance * abs(meant), opposed + hindrance * max(-meant - 0.5, 0.0) * 2
    queueing = _QUEUE_TOLL * max(1 - opposed / slow / _OPPOSED, 0.0)
    for agent in range(len(agents.nodes)):
        hindrance, meant = _bearing(agents, floor, lengths, agent)
        if not hindrance:
            continue
        toll = hindrance * (_TOLL + queueing * hindrance * min(max(0.3 + 0.7 * meant, 0.0), 1.0))
        x, y, z = agents.positions[agent, 0], agents.positions[agent, 1], agents.positions[agent, 2]
        _spread(floor, x, y, z - 1, z + 1, _REACH, toll / (math.pi / 3 * _REACH**2), tolls)
    for disc in discs:
        if disc[ag.DISC_RADIUS] > 0 and abs(disc[ag.DISC_SPEED_X]) + abs(disc[ag.DISC_SPEED_Y]) < _PARKED:
            low, high, reach = disc[ag.DISC_BOTTOM] - 2, disc[ag.DISC_TOP], disc[ag.DISC_RADIUS] + _DISC_BERTH
            _spread(floor, disc[ag.DISC_X], disc[ag.DISC_Y], low, high, reach, _DISC_TOLL, tolls)


@subroutine
def _spread(
    floor: Floor, x: float, y: float, low: float, high: float, reach: float, peak: float, tolls: Floats
) -> None:
    """Add a bump to the tolls of the nodes between two heights."""
    cell, width, depth = floor.grid[2], floor.firsts.shape[0], floor.firsts.shape[1] - 1
    column, line, cells = (
        int((x - floor.grid[0]) / cell),
        int((y - floor.grid[1]) / cell),
        int(reach / cell) + 1,
    )
    near, far = min(max(line - cells, 0), depth), max(min(line + cells + 1, depth), 0)
    for strip in range(max(column - cells, 0), min(column + cells + 1, width)):
        for node in range(floor.firsts[strip, near], floor.firsts[strip, far]):
            squared = (floor.places[node, 0] - x) ** 2 + (floor.places[node, 1] - y) ** 2
            if squared < reach**2 and low < floor.places[node, 2] < high:
                tolls[node] += peak * (1 - squared / reach**2) ** 2
