"""Narrow passages: a party gathers before each, goes through in single file, and regroups behind it."""

import math
from typing import NamedTuple

import numpy as np

from ...arrays import Floats, Ints, Mask
from ...geometry.rotations import norm, unit
from ..agents import STEP, UNDER_WAY
from ..areas import spaced_out
from ..floor import walk_all
from ..flow import distances_to
from ..pedestrians import Party
from ..situation import Situation
from .homing import Homing
from .roadmap import Roadmap

# In radii: the width below which a passage is narrow, and from centre to centre when standing and in file.
_NARROW, _STANDING, _FILING = 7.0, 3.6, 2.2
_HEADWAY = 0.5  # seconds, on top of that
_FORECOURT = 1.3  # that is left free at each end of a passage
_SAMPLING, _CLAIMING = 0.2, 2.5  # along the route; how far short of the outermost spot one is chosen
_MOST_CLAIMS = 30  # in one step
_PATIENCE, _LONGEST_WAIT = 2.0, 20.0  # seconds: of one that gets no nearer to its spot; for the next to come
_PREFERENCE = 0.3  # how long the party's route seems, so that all take the same doors


class Rally:
    """Spots round a node. Those who come first take the ones that are farthest on."""

    def __init__(self, homing: Homing, centre: int, allowed: Mask) -> None:
        self._homing, floor, radius = homing, homing.roadmap.floor, homing.roadmap.radius
        count = len(homing.party.members)
        self._distances = distances_to(
            floor, np.array([centre]), radius, 4 * radius * count**0.5 + 2 * _CLAIMING + 3
        )
        near = np.flatnonzero(np.isfinite(self._distances) & allowed & (floor.clearances > 1.3 * radius))
        near = near[np.argsort(self._distances[near], kind="stable")]
        spots = near[spaced_out(floor.places[near], _STANDING * radius, count)]
        self._rim = float(self._distances[spots].max(initial=0))
        self._free = spots[np.argsort(homing.party.destination.lengths[spots], kind="stable")]
        self._spots, self._progress = np.full(count, -1), np.tile([np.inf, 0.0], (count, 1))
        self.settled, self._seconds_there = np.zeros(count, bool), np.zeros(count)

    @property
    def has_come(self) -> Mask:
        return self.settled | (self._spots >= 0)

    @property
    def is_there(self) -> Mask:
        """Who has been among the spots for a moment, whether or not on its own."""
        return self._seconds_there > _PATIENCE

    def hold(self, active: Mask) -> Mask:
        """Lead those of some members that have come near to their spots, and tell which they are."""
        homing, floor = self._homing, self._homing.roadmap.floor
        agents, members = homing.situation.agents, homing.party.members
        distances = self._distances[agents.nodes[members]]
        rows = np.flatnonzero(
            active & (self._spots < 0) & ~self.settled & (distances < self._rim + _CLAIMING)
        )
        for row in rows[np.argsort(homing.left[rows], kind="stable")[:_MOST_CLAIMS]].tolist():
            self._claim(row)
        self.settled |= active & (self._spots < 0) & (distances < max(0.5 * self._rim, 0.7))
        offsets = (floor.places[self._spots] - agents.positions[members]) * (1, 1, 0)
        left, has_spot = norm(offsets), self._spots >= 0
        self._progress[:, 1] += STEP
        gains = ~has_spot | (left < self._progress[:, 0] - 0.2)
        self._progress[gains] = np.column_stack([np.where(has_spot, left, np.inf), 0 * left])[gains]
        self.settled |= has_spot & ((left < 0.2) | (self._progress[:, 1] > _PATIENCE))
        self._seconds_there += STEP * (self.settled | (has_spot & (distances < self._rim + 0.3)))
        held, speeds = active & (has_spot | self.settled), np.minimum(agents.speeds[members], 0.2 + left)
        agents.wishes[members[held]] = (unit(offsets) * (speeds * ~self.settled)[:, None])[held]
        agents.ranks[members[active & self.settled]] = 0.0  # above all who are on their way
        return held

    def _claim(self, row: int) -> None:
        agents, floor = self._homing.situation.agents, self._homing.roadmap.floor
        agent, choices = self._homing.party.members[row], self._free[: math.isqrt(len(self._spots)) + 1]
        starts, ends = np.tile(agents.positions[agent], (len(choices), 1)), floor.places[choices]
        seen = (
            walk_all(floor, np.full(len(choices), agents.nodes[agent]), starts, ends, agents.radii[agent])
            == choices
        )
        if seen.any():
            chosen = int(np.where(seen, norm(ends - starts), np.inf).argmin())
            self._spots[row], self._free = choices[chosen], np.delete(self._free, chosen)


class Passage(NamedTuple):
    """Nodes on the route: before it, behind it, and where to regroup, which is -1 if the goal is there."""

    entrance: int
    exit: int
    meeting: int


class Queueing(Homing):
    """The rules of the entrance and of the exit hold each member until all have come."""

    def __init__(self, situation: Situation, roadmap: Roadmap, party: Party) -> None:
        super().__init__(situation, roadmap, party)
        self._passages: list[Passage] = []
        self._rally: Rally | None = None
        self._is_filing, self._waited, self._least = False, 0.0, math.inf
        middle = np.argsort(self.left, kind="stable")[len(party.members) // 2]
        route = roadmap.route(self.ways(), int(self.wayfarers.waypoints[middle]))
        if len(route) > 1:
            on_route = np.isin(np.arange(len(roadmap.nodes)), route)
            self.costs = self.costs * np.where(
                on_route[:, None] & on_route[roadmap.neighbours], _PREFERENCE, 1.0
            )
            self._goal = None
            self._passages = self._find_passages(route)

    def _find_passages(self, route: Ints) -> list[Passage]:
        floor, radius, lengths = self.situation.floor, self.roadmap.radius, self.party.destination.lengths
        nodes = self.roadmap.trace(route, _SAMPLING)
        # The route's last waypoint may be short of the goal, and a door may lie between.
        while len(nodes) < 100_000 and lengths[nodes[-1]] > 0:
            node = nodes[-1]
            for _ in range(round(_SAMPLING / floor.grid[2]) or 1):
                around = floor.links[node][floor.links[node] >= 0]
                node = around[lengths[around].argmin()]
            if not lengths[node] < lengths[nodes[-1]]:
                break
            nodes = np.append(nodes, node)
        places, walls = floor.places[nodes, :2], floor.walls[nodes]
        across = walls + _NARROW * radius * unit(places - walls)
        is_narrow = (floor.clearances[nodes] < 0.6 * _NARROW * radius) & (
            walk_all(floor, nodes, places, across) < 0
        )
        narrows, forecourt = np.flatnonzero(is_narrow), round(_FORECOURT / _SAMPLING)
        # The radius that the party takes, in samples.
        room = round(0.62 * _STANDING * radius * len(self.party.members) ** 0.5 / _SAMPLING)
        passages = []
        # Where it could not regroup between two, they are one.
        for run in np.split(narrows, np.flatnonzero(np.diff(narrows) > 2 * (room + forecourt) + 5) + 1):
            if len(run):
                behind, last = run[-1] + forecourt, len(nodes) - 1
                meeting = nodes[behind + room] if behind + 3 * room + forecourt < last else -1
                passages.append(Passage(nodes[max(run[0] - forecourt, 0)], nodes[min(behind, last)], meeting))
        return passages

    def lead(self) -> Floats:
        flocking = super().lead()
        if not self._passages:
            return flocking
        lengths, left, passage = self.party.destination.lengths, self.left, self._passages[0]
        # Those too who have chosen where to stand: a goal close behind the passage would draw them off.
        active = self.situation.agents.states[self.party.members] == UNDER_WAY
        if not self._is_filing:
            self._rally = self._rally or Rally(self, passage.entrance, lengths >= lengths[passage.entrance])
            active &= left > lengths[passage.entrance] - _FORECOURT
            flocking[self._rally.hold(active)] = 0.0
            ready = self._rally.is_there | ~active
        else:
            flocking[:], ready = 0.0, ~active | (left <= lengths[passage.exit])
            self._keep_file(np.flatnonzero(~ready))
            if passage.meeting >= 0:
                self._rally = self._rally or Rally(self, passage.meeting, lengths <= lengths[passage.exit])
                active &= (left > lengths[passage.meeting] - 2 * _CLAIMING) | self._rally.has_come
                self._rally.hold(active & (ready | self._rally.has_come))
                ready = self._rally.is_there | ~active
        to_go = float(left[~ready].sum())
        self._least, self._waited = (
            (to_go, 0.0) if to_go < self._least - 1 else (self._least, self._waited + STEP)
        )
        if ready.all() or self._waited > _LONGEST_WAIT:
            # A rally may have led them past their waypoints, and they would turn back for those.
            self.wayfarers.rejoin()
            self._passages = self._passages[self._is_filing :]
            self._is_filing, self._rally, self._least = not self._is_filing, None, math.inf
        return flocking

    def _keep_file(self, rows: Ints) -> None:
        """The one that is farthest on leads, and each other keeps its distance from the one before."""
        agents, left = self.situation.agents, self.left[rows]
        order = np.argsort(left, kind="stable")
        file = self.party.members[rows[order]]
        gaps = np.minimum(np.diff(left[order]), norm(np.diff(agents.positions[file], axis=0)))
        speeds = ((gaps - _FILING * self.roadmap.radius) / _HEADWAY).clip(0, norm(agents.wishes[file[1:]]))
        agents.wishes[file[1:]] = unit(agents.wishes[file[1:]]) * speeds[:, None]
