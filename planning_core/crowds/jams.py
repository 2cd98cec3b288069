"""What it costs to pass through a crowd, so that ways lead round jams. Lengths are an adult's metres."""

import math

import numpy as np

from ..arrays import Floats
from ..compiled import kernel, subroutine
from .agents import GONE, Agents
from .floor import Floor
from .flow import downhill
from .situation import Situation

_REACH = 1.1  # round an agent
_TOLL = 0.3  # more metres for each one, among one person to the square metre who stands still
# More for a queue, so that other doors are tried. It spreads a stream out, which would break the lanes of
# two that meet, so it fades until such a share of those who are slow come the other way.
_QUEUE_TOLL, _OPPOSED = 1.5, 0.15


def crowding_tolls(situation: Situation, lengths: Floats) -> Floats:
    """Return (K,) tolls for `distances_to`. One who moves down the `lengths` at its own speed costs none."""
    tolls = np.zeros(len(lengths), np.float32)
    _charge(situation.agents, situation.floor, lengths, tolls)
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
def _charge(agents: Agents, floor: Floor, lengths: Floats, tolls: Floats) -> None:
    cell, width, depth = floor.grid[2], floor.firsts.shape[0], floor.firsts.shape[1] - 1
    cells, slow, opposed = int(_REACH / cell) + 1, 1e-9, 0.0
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
        column, line = int((x - floor.grid[0]) / cell), int((y - floor.grid[1]) / cell)
        near, far = max(line - cells, 0), min(line + cells + 1, depth)
        for strip in range(max(column - cells, 0), min(column + cells + 1, width)):
            for node in range(floor.firsts[strip, near], floor.firsts[strip, far]):
                squared = (floor.places[node, 0] - x) ** 2 + (floor.places[node, 1] - y) ** 2
                if squared < _REACH**2 and abs(floor.places[node, 2] - z) < 1:
                    tolls[node] += toll * (1 - squared / _REACH**2) ** 2 / (math.pi / 3 * _REACH**2)
