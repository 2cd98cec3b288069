"""What a shepherd knows of its flock: who is not yet in the pen, and which way each has to go."""

import numpy as np

from ...arrays import Floats, Ints
from ...errors import PlanningError
from ...geometry.rotations import norm, unit
from ..agents import ARRIVED, GONE, STEP, UNDER_WAY
from ..areas import spaced_out
from ..destination import Destination
from ..floor import walk_all
from ..flow import distances_to
from ..situation import Situation
from ..steering.senses import spacing
from .roadmap import Roadmap

_BERTH = 1.6  # what a flock likes to have beside its way
_PACKED = 2.2  # radii from centre to centre
_RESTING = 0.2  # of the pen's depth
_AHEAD, _STEPS_APART = 4, 3  # waypoints that may be skipped; between two choices of them
_RESURVEY = 1.5  # how far the pen may move before the ways to it are found anew


class Herd:
    """Arrays have a row for each animal.

    Attributes:
        left: The length of its way to the pen.
        ways: (N, 3) level unit vectors to its next sub-goal.
        loose: Who is yet to be brought in.
    """

    def __init__(self, situation: Situation, roadmap: Roadmap, shepherds: int, flock: int) -> None:
        self._situation, self._roadmap, self.group = situation, roadmap, situation.groups[flock]
        self.members, place = situation.members(flock), situation.groups[shepherds].goals[0]
        radius = float(situation.agents.radii[self.members].max())
        self._pen = Destination(situation, place, radius, roadmap.floor)
        self.left = self._pen.lengths[situation.agents.nodes[self.members]]
        if not np.isfinite(self.left).all():
            raise PlanningError(
                f'"{self.group.name}" has no way from {self.group.start.name} to {place.name}. '
                f"It needs ground all along, with a gate of {200 * situation.scenery.scale * radius:.0f} cm.",
                "route",
                point=place.centre() * situation.scenery.scale,
            )
        self._survey()
        self.loose, self.ways = self.left > self._rim, np.zeros((len(self.members), 3))

    def _survey(self) -> None:
        floor, pen, roadmap = self._roadmap.floor, self._pen, self._roadmap
        cell, count, self._rim = float(floor.grid[2]), len(self.members), 0.0
        # Only a fence packs them tight. A pen that is too small, as a point is, takes in ground round it.
        outline = np.count_nonzero((pen.lengths > 0) & (pen.lengths < 1.5 * cell))
        gap = _PACKED * self.group.radius if outline < 2 * len(pen.nodes) ** 0.5 else spacing(self.group)
        if len(spaced_out(floor.places[pen.nodes], gap, count)) < count:
            lengths = pen.lengths[np.isfinite(pen.lengths)]
            needed = min(int(1.5 * (count + 3) * (spacing(self.group) / cell) ** 2), len(lengths) - 1)
            self._rim = float(np.partition(lengths, needed)[needed])
            if pen.place.shape != "point":
                self._situation.warnings.append(
                    f'{pen.place.name} is too small for all of "{self.group.name}", so some stay round it.'
                )
        is_inside = pen.lengths <= self._rim
        border = np.flatnonzero(~is_inside & (pen.lengths < self._rim + 3 * floor.grid[2]))
        places = floor.places[pen.nodes]
        depths = distances_to(
            floor, border, roadmap.radius, 2 * (np.ptp(places, axis=0).sum() + self._rim) + 1
        )
        self._depths = np.where(is_inside, np.minimum(depths, 1e3), 0.0)
        self._deepest = float(self._depths.max())
        middle = pen.nodes[norm(places - places.mean(0)).argmin(), None]
        self._middle, last = floor.places[middle[0]].astype(float), roadmap.near(middle)
        self._onward = roadmap.ways_to(last[last >= 0], roadmap.costs(_BERTH))[1]

    def watch(self) -> None:
        """Bring all up to date, and mark those that are in the pen."""
        situation, pen, agents, members = self._situation, self._pen, self._situation.agents, self.members
        if np.abs(pen.place.shift(situation.seconds) - pen.shift).max() > _RESURVEY:
            pen.survey(situation.seconds)
            if len(pen.nodes):
                self._survey()
        nodes, positions, states = agents.nodes[members], agents.positions[members], agents.states[members]
        # One that brushes a wall may be on a node that is too narrow for the largest.
        lengths = pen.lengths[nodes]
        self.left = np.where(np.isfinite(lengths), lengths, self.left)
        if round(situation.seconds / STEP) % _STEPS_APART == 0:
            self.ways = unit((self._sub_goals(nodes, positions) - positions) * (1, 1, 0))
        # It is in once it is a good step inside, and out again once it is outside.
        is_in = self._depths[nodes] > min(2 * self.group.radius, 0.3 * self._deepest)
        self.loose = np.where(self.loose, ~is_in, self.left > self._rim + self.group.radius) & (
            states != GONE
        )
        if self.group.leaves:
            agents.states[members[~self.loose]] = GONE
        else:  # one that came to rest just inside the gate would block it
            rests = ~self.loose & (
                (states == ARRIVED) | ~self.loose.any() | (self._depths[nodes] > _RESTING * self._deepest)
            )
            agents.states[members] = np.where(rests, ARRIVED, UNDER_WAY)

    def _sub_goals(self, nodes: Ints, positions: Floats) -> Floats:
        """Return the farthest of the next few waypoints that is in sight, or the middle of the pen."""
        roadmap = self._roadmap
        best = ahead = roadmap.near(nodes)
        for _ in range(_AHEAD):
            ahead = np.where(self._onward[ahead] >= 0, self._onward[ahead], ahead)
            is_on = norm(roadmap.places[best] - positions) < 2 * roadmap.radius
            best = np.where(is_on | roadmap.sees(nodes, positions, ahead, roadmap.radius), ahead, best)
        ends = np.tile(self._middle, (len(nodes), 1))
        reached = walk_all(roadmap.floor, nodes, positions, ends, roadmap.radius)
        sees_pen = (reached >= 0) & (self._pen.lengths[reached] <= self._rim + roadmap.radius)
        return np.where((sees_pen & (self._onward[ahead] < 0))[:, None], ends, roadmap.places[best])
