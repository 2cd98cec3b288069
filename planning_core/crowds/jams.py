"""What it costs to pass through a crowd, so that ways lead round jams. Lengths are an adult's metres."""

import math

import numpy as np

from ..arrays import Floats
from ..compiled import kernel
from .agents import GONE, Agents
from .floor import Floor
from .flow import downhill
from .situation import Situation

_REACH = 1.1  # round an agent
_TOLL = 0.3  # more metres for each one, among one person to the square metre who stands still


def crowding_tolls(situation: Situation, lengths: Floats) -> Floats:
    """Return (K,) tolls for `distances_to`. One who moves down the `lengths` at its own speed costs none."""
    tolls = np.zeros(len(lengths), np.float32)
    _charge(situation.agents, situation.floor, lengths, tolls)
    return tolls


@kernel
def _charge(agents: Agents, floor: Floor, lengths: Floats, tolls: Floats) -> None:
    cell, width, depth = floor.grid[2], floor.firsts.shape[0], floor.firsts.shape[1] - 1
    cells = int(_REACH / cell) + 1
    for agent in range(len(agents.nodes)):
        if agents.nodes[agent] < 0 or agents.states[agent] == GONE:
            continue
        x, y, z = agents.positions[agent, 0], agents.positions[agent, 1], agents.positions[agent, 2]
        way_x, way_y = downhill(floor, lengths, int(agents.nodes[agent]))
        along = way_x * agents.velocities[agent, 0] + way_y * agents.velocities[agent, 1]
        hindrance = min(max(1 - along / agents.speeds[agent], 0.0), 1.0) ** 2
        toll = _TOLL * hindrance / (math.pi / 3 * _REACH**2)
        column, line = int((x - floor.grid[0]) / cell), int((y - floor.grid[1]) / cell)
        near, far = max(line - cells, 0), min(line + cells + 1, depth)
        for strip in range(max(column - cells, 0), min(column + cells + 1, width)):
            for node in range(floor.firsts[strip, near], floor.firsts[strip, far]):
                squared = (floor.places[node, 0] - x) ** 2 + (floor.places[node, 1] - y) ** 2
                if squared < _REACH**2 and abs(floor.places[node, 2] - z) < 1:
                    tolls[node] += toll * (1 - squared / _REACH**2) ** 2
