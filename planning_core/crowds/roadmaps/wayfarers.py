"""Agents that go from waypoint to waypoint, and cut the corners that they can see across."""

import numpy as np

from ...arrays import Floats, Ints, Mask
from ...geometry.rotations import norm, unit
from ..agents import STEP
from ..floor import walk_all
from ..situation import Situation
from .roadmap import Roadmap

# The nearer one is to its waypoint, the less room it asks for on the way to the next: (distance, berth).
_CUTS = ((np.inf, 0.5), (2.0, 0.15), (0.7, -0.05))
_ON_IT = 0.3
_LOST = 0.6  # seconds without sight of its waypoint
_TURNING = 0.35  # seconds


class Wayfarers:
    """Arrays have a row for each of the `members`."""

    def __init__(self, situation: Situation, roadmap: Roadmap, members: Ints) -> None:
        self._agents, self.roadmap, self.members = situation.agents, roadmap, members
        self.waypoints = roadmap.near(situation.agents.nodes[members])  # -1 for one that is off the roadmap
        self._unseen, self._ways = np.zeros(len(members)), np.zeros((len(members), 3))
        self._width, positions = 2 * roadmap.radius * len(members) ** 0.5, situation.agents.positions[members]
        self._lanes = (positions - positions.mean(0)) * (1, 1, 0)
        self._lanes *= self._width / (norm(self._lanes).max() + 1e-9)

    def offsets(self, waypoints: Ints) -> Floats:
        return self.roadmap.places[waypoints] - self._agents.positions[self.members]

    def _see(self, rows: Ints, waypoints: Ints, berth: float) -> Mask:
        some, roadmap = self.members[rows], self.roadmap
        nodes, positions = self._agents.nodes[some], self._agents.positions[some]
        return roadmap.sees(nodes, positions, waypoints[rows], roadmap.radius + berth)

    @property
    def is_in_sight(self) -> Mask:
        """Whose waypoint was in sight at the last `regain`."""
        return self._unseen == 0

    def rejoin(self, rows: Mask | slice = slice(None)) -> None:
        """Give some, or all, the waypoints that are nearest to where they now stand."""
        self.waypoints[rows] = self.roadmap.near(self._agents.nodes[self.members[rows]])

    def regain(self, active: Mask) -> Mask:
        """Give those that were pushed out of sight of their waypoints new ones, and tell which they are."""
        rows = np.flatnonzero(active & (self.waypoints >= 0))
        self._unseen += STEP
        self._unseen[rows[self._see(rows, self.waypoints, -0.4 * self.roadmap.radius)]] = 0.0
        lost = active & (self._unseen > _LOST)
        if lost.any():
            self.rejoin(lost)
            self._unseen[lost] = STEP
        return lost

    def advance(self, onward: Ints, within: Floats | float) -> Mask:
        """Send those `within` a distance of their waypoints on to the next, unless -1. Tell who went."""
        distances = norm(self.offsets(self.waypoints))
        ready = (onward >= 0) & (self.waypoints >= 0) & (distances < within)
        goes = ready & (distances < _ON_IT)
        for distance, berth in _CUTS:
            if len(rows := np.flatnonzero(ready & ~goes & (distances < distance))):
                goes[rows] = self._see(rows, onward, berth)
        self.waypoints[goes] = onward[goes]
        return goes

    def _aims(self, rows: Ints) -> Floats:
        """Return the offsets to the waypoints. Some keep their places in the flock, where there is room."""
        agents, roadmap, offsets = self._agents, self.roadmap, self.offsets(self.waypoints)
        some, lanes = self.members[rows], self._lanes[rows]
        room = np.minimum(
            roadmap.clearances[self.waypoints[rows]] - roadmap.radius - _CUTS[0][1],
            0.5 * norm(offsets[rows]) - 0.5,
        )
        aims = offsets[rows] + lanes * (room / self._width).clip(0, 1)[:, None]
        starts = agents.positions[some]
        is_open = (
            walk_all(roadmap.floor, agents.nodes[some], starts, starts + aims, 1.5 * roadmap.radius) >= 0
        )
        offsets[rows[is_open]] = aims[is_open]
        return offsets

    def lead(self, active: Mask) -> None:
        """Set the wishes of some towards their waypoints. The ways of all others are taken note of."""
        wishes, rows = self._agents.wishes[self.members], active & (self.waypoints >= 0)
        wanted = unit(self._aims(np.flatnonzero(rows)) * (1, 1, 0))
        # The mean of unit vectors is short in a sharp turn, so it slows there.
        self._ways = np.where(
            rows[:, None], self._ways + (wanted - self._ways) * STEP / _TURNING, unit(wishes)
        )
        self._agents.wishes[self.members[rows]] = (self._ways * self._agents.speeds[self.members, None])[rows]
