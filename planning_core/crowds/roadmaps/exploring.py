"""Covering and goal searching, in which members inform each other by what they leave on the roadmap."""

import math

import numpy as np
from scipy.spatial import KDTree

from ...arrays import Floats, Ints, Mask
from ...geometry.rotations import UP, inner, norm, unit
from ..agents import STEP
from ..floor import FAR
from ..pedestrians import Party
from ..situation import Situation
from .homing import Homing
from .roadmap import Roadmap
from .wayfarers import Wayfarers

_ROUND_PLACES, _ROUND_WALLS = 25.0, 4.0  # how far open ground is explored
# What an edge seems longer by: for each who took it lately, at most for that, to turn back, and by chance.
_WEAR, _MOST_WEAR, _TURN, _WHIM = 3.0, 12.0, 4.0, 0.5
_ASIDE = 0.7
_FADING = 20.0  # seconds
_PATIENCE = 12.0  # seconds, after which a waypoint that it cannot get to counts as visited
_SIGHT, _TOUCH = 12.0, 2.0  # from how far a goal is seen, and noticed without that
_TRAIL, _UNKNOWN = 4.0, 20.0  # how many times shorter a finder's edges seem, and longer those never taken


class Marks:
    """What all who explore one roadmap for the same purpose have left on it.

    Attributes:
        wanted: (V,) the waypoints that are worth a visit.
        fresh: (V,) those of them that nobody has passed or chosen in this round.
        known: (V,) those that anybody ever has.
        weights: (V, D) of the edges: one more for each who takes it that way, and then fading.
    """

    def __init__(self, situation: Situation, roadmap: Roadmap) -> None:
        floor, places, self._roadmap = situation.floor, roadmap.places[:, :2], roadmap
        corners = np.vstack([place.corners[:, :2] for group in situation.groups for place in group.places])
        margin = _ROUND_PLACES + len(situation.agents.radii) ** 0.5
        # The rim of the Floor is no wall that anything could be behind.
        walls = floor.walls[roadmap.nodes]
        rim = (floor.places[:, :2].min(0) + 0.5, floor.places[:, :2].max(0) - 0.5)
        walls = walls[(floor.clearances[roadmap.nodes] < FAR) & ((walls > rim[0]) & (walls < rim[1])).all(1)]
        low = np.vstack([corners - margin, walls - _ROUND_WALLS]).min(0)
        high = np.vstack([corners + margin, walls + _ROUND_WALLS]).max(0)
        self.wanted = ((places > low) & (places < high)).all(1) & (roadmap.clearances > 1.4 * roadmap.radius)
        self.fresh, self.known = self.wanted.copy(), np.zeros(len(places), bool)
        self.weights, self._seconds = np.zeros(roadmap.neighbours.shape), 0.0
        self.costs = roadmap.costs(0.3)

    def visit(self, waypoints: Ints) -> None:
        self.fresh[waypoints], self.known[waypoints] = False, True

    def ways_on(self, seconds: float, waypoints: Ints) -> tuple[Floats, Ints, Ints]:
        """Return `Roadmap.ways_to` what is fresh, and where each way ends.

        If nothing is left from some waypoints, a new round begins.
        """
        self.weights *= math.exp((self._seconds - seconds) / _FADING)
        self._seconds, parts = seconds, self._roadmap.parts
        if len(done := np.setdiff1d(parts[waypoints], parts[self.fresh])):
            self.fresh |= self.wanted & np.isin(parts, done)
            self.fresh[waypoints] = False
        totals, onward = self._roadmap.ways_to(np.flatnonzero(self.fresh), self.costs)
        ends = np.where(onward >= 0, onward, np.arange(len(onward)))
        while (ends != ends[ends]).any():
            ends = ends[ends]
        return totals, onward, ends


class Exploring:
    """At each waypoint a member takes a light edge, of those that lead to where nobody has been."""

    def __init__(self, situation: Situation, wayfarers: Wayfarers, purpose: object) -> None:
        self._situation, self.wayfarers, roadmap = situation, wayfarers, wayfarers.roadmap
        if purpose not in roadmap.marks:
            roadmap.marks[purpose] = Marks(situation, roadmap)
        self.marks: Marks = roadmap.marks[purpose]
        first, count = int(wayfarers.members[0]), len(wayfarers.members)
        self._random = situation.random(int(situation.agents.groups[first]), 200 + first)
        self._next, self._waited = np.full(count, -1), np.zeros(count)
        self._gone = np.zeros(count)  # along the roadmap, as far as its waypoint
        # Each one's way so far, without loops.
        self.stacks = [[each] for each in wayfarers.waypoints.tolist()]

    def advance(self, active: Mask) -> None:
        wayfarers, roadmap = self.wayfarers, self.wayfarers.roadmap
        lost = wayfarers.regain(active)
        active = active & (wayfarers.waypoints >= 0)
        passed = roadmap.owners[self._situation.agents.nodes[wayfarers.members[active]]]
        self.marks.visit(passed[passed >= 0])
        self._waited += STEP
        is_stuck = active & (self._waited > _PATIENCE)
        wayfarers.rejoin(is_stuck)
        self._next[lost | is_stuck], self._waited[is_stuck] = -1, 0.0
        offsets = wayfarers.offsets(wayfarers.waypoints)
        within = roadmap.clearances[wayfarers.waypoints].clip(0.9, 1.6)
        if len(rows := np.flatnonzero(active & (self._next < 0) & (norm(offsets) < within))):
            ways = self.marks.ways_on(self._situation.seconds, wayfarers.waypoints[rows])
            for row in rows.tolist():
                self._next[row] = self._choose(row, *ways)
        for row in np.flatnonzero(wayfarers.advance(np.where(active, self._next, -1), np.inf)).tolist():
            stack, waypoint = self.stacks[row], int(self._next[row])
            self._gone[row] += norm(roadmap.places[waypoint] - roadmap.places[stack[-1]])
            stack[stack.index(waypoint) if waypoint in stack else len(stack) :] = [waypoint]
            self._next[row], self._waited[row] = -1, 0.0
        # Of those who go the same way, the one in front goes first at a door.
        self._situation.agents.ranks[wayfarers.members[active]] = (
            self._gone - norm(wayfarers.offsets(wayfarers.waypoints))
        )[active]

    def _choose(self, row: int, totals: Floats, onward: Ints, ends: Ints) -> int:
        roadmap, marks, here = self.wayfarers.roadmap, self.marks, self.wayfarers.waypoints[row]
        others = roadmap.neighbours[here]
        heading = self._situation.agents.velocities[self.wayfarers.members[row]]
        costs = marks.costs[here] + totals[others] + _WHIM * self._random.gumbel(size=len(others))
        costs += np.minimum(_WEAR * marks.weights[here], _MOST_WEAR)
        costs -= 0.5 * _TURN * inner(unit(roadmap.places[others] - roadmap.places[here]), unit(heading))
        # It may go a little out of its way only for the sake of another fresh waypoint, and never back.
        is_idle = (ends[others] == ends[here]) & (marks.costs[here] + totals[others] > totals[here] + _ASIDE)
        costs[is_idle & (others != onward[here])] = np.inf
        if not np.isfinite(costs[column := costs.argmin()]):
            return -1
        marks.weights[here, column] += 1
        marks.visit(others[column])
        return int(others[column])


class Searching(Homing):
    """Nobody knows where the goal is until one sees it. The way that it came is then a trail for the rest."""

    def __init__(self, situation: Situation, roadmap: Roadmap, party: Party) -> None:
        super().__init__(situation, roadmap, party)
        self._exploring = Exploring(situation, self.wayfarers, party.destination)
        self.has_seen = np.zeros(len(party.members), bool)
        self._trails, self._sightings = np.zeros(len(roadmap.nodes), bool), np.zeros(len(roadmap.nodes), bool)
        self._trail_ways: Ints | None = None
        self._sought = self._goal_tree()

    @property
    def knows_goal(self) -> bool:
        # The party keeps track of a goal that moves.
        return self._trail_ways is not None or self.party.destination.place.moves

    def _goal_tree(self) -> tuple[Ints, KDTree]:
        nodes = self.party.destination.nodes
        return nodes, KDTree(self.situation.floor.places[nodes].reshape(-1, 3))

    def _look(self) -> Mask:
        agents, members = self.situation.agents, self.party.members
        if self._sought[0] is not self.party.destination.nodes:
            self._sought = self._goal_tree()
        tree, sees = self._sought[1], (self.left < _TOUCH) | ~self.under_way
        distances, nearest = tree.query(agents.positions[members], distance_upper_bound=_SIGHT)
        if len(rows := np.flatnonzero(np.isfinite(distances) & ~self.has_seen)):
            eyes = agents.positions[members[rows]] + 0.9 * agents.heights[members[rows], None] * UP
            sees[rows] |= ~self.situation.scenery.cast(eyes, tree.data[nearest[rows]] + 0.3 * UP).found
        return sees & ~self.has_seen

    def _lay_trails(self, finders: Ints) -> None:
        roadmap, known = self.roadmap, self._exploring.marks.known
        for row in finders.tolist():
            self._trails[self._exploring.stacks[row]] = self._sightings[self.wayfarers.waypoints[row]] = True
        on_trail = self._trails[:, None] & self._trails[roadmap.neighbours]
        factors = np.where(
            on_trail, 1 / _TRAIL, np.where(known[:, None] & known[roadmap.neighbours], 1.0, _UNKNOWN)
        )
        self._trail_ways = roadmap.ways_to(np.flatnonzero(self._sightings), self.costs * factors)[1]

    def lead(self) -> Floats:
        finders = self._look()
        self.has_seen |= finders
        if self._trail_ways is None and finders.any():
            self._lay_trails(np.flatnonzero(finders))
        if self._trail_ways is None:
            active = np.ones(len(finders), bool)
            self._exploring.advance(active)
        else:
            active = self.follow(self._trail_ways, self.under_way & ~self.has_seen)
        self.wayfarers.lead(active)
        return 1.0 * active * (self._trail_ways is not None)
