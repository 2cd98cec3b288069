"""People who take the shortest way to a goal, and spread out there. Lengths are an adult's metres."""

import math

import numpy as np

from ..arrays import Floats, Ints
from ..compiled import kernel
from ..errors import PlanningError
from .agents import ARRIVED, GONE, STEP, UNDER_WAY, Agents
from .destination import Destination
from .floor import Floor, walk
from .flow import downhill, on_a_way
from .groups import Place
from .hazards import safe_floor
from .situation import Situation

_CLAIMING = 4.0  # how far short of the outermost spot one is chosen
_THERE = 0.15  # from its spot
_PATIENCE = 3.0  # seconds without headway, and more per metre left, until it stays put
_SLOWING, _HELD_UP = 0.9, 1.0  # seconds: to come to a stop; without getting nearer
_RESURVEY = 0.7  # how far a goal may move before the way to it is found anew
_JAMMED = 0.05  # the share of agents held up that makes a jam


def destinations_of(situation: Situation, group: int, goals: tuple[Place, ...]) -> list[Destination]:
    """Return those of a group's goals that it has members for. Groups of a like size share them."""
    safe, radius = safe_floor(situation, group), float(situation.agents.radii[situation.rows(group)].max())
    found = []
    for place in goals[: situation.groups[group].count]:
        key = ("destination", place.name, place.beside, math.ceil(radius / 0.05), id(safe))
        if key not in situation.shared:
            situation.shared[key] = Destination(situation, place, radius, safe)
        found.append(situation.shared[key])
    return found


class Pedestrians:
    """Without a goal they stand, and only make way. With several, they are dealt out evenly."""

    def __init__(self, situation: Situation, group: int, goals: tuple[Place, ...] | None = None) -> None:
        self._situation, self._group, members = situation, situation.groups[group], situation.members(group)
        own, agents = self._group, situation.agents
        agents.ranks[members] = -np.inf
        if goals is None:
            goals = own.goals if own.behaviour != "stand" else ()
        if not goals:
            agents.states[members] = ARRIVED
        shuffled = situation.random(group).permutation(members)
        self.parties = [
            Party(
                situation,
                destination,
                np.sort(shuffled[number :: len(goals)]),
                own.leaves,
            )
            for number, destination in enumerate(destinations_of(situation, group, goals))
        ]
        for party in self.parties:
            self._check(party)

    def _check(self, party: "Party") -> None:
        situation, place, name = self._situation, party.destination.place, self._group.name
        if not len(party.destination.nodes):
            problem = f'There is no ground at {place.name}, the goal of "{name}". Put it on a rendered mesh.'
            problem += " It must be clear of the group's hazards." * bool(self._group.hazards)
            raise PlanningError(problem, "goal", point=place.centre() * situation.scenery.scale)
        if not np.isfinite(party.destination.lengths[situation.agents.nodes[party.members]]).all():
            width = 200 * situation.scenery.scale * situation.agents.radii[party.members].max()
            start = self._group.start
            is_on_top = start.shape == "surface" and np.ptp(start.corners[:, 2]) > 0.3
            raise PlanningError(
                f'"{name}" has no way from {"the top of " * bool(is_on_top)}{start.name} to {place.name}. '
                f"It needs ground all along, {width:.0f} cm wide, "
                f"with no step above {26 * situation.scenery.scale:.0f} cm.",
                "route",
                point=place.centre() * situation.scenery.scale,
            )

    def think(self) -> None:
        for party in self.parties:
            party.think()


class Party:
    """Those of a group who have the same goal."""

    def __init__(self, situation: Situation, destination: Destination, members: Ints, leaves: bool) -> None:
        self._situation, self._leaves = situation, leaves
        self.destination, self.members = destination, members
        destination.expected += len(members)
        destination.bound = np.r_[destination.bound, members]
        self.spots, self._claimed = np.full((2, len(members)), -1, np.int32)  # now, and after the last claims
        self._progress = np.tile([np.inf, 0.0], (len(members), 1))  # the least way left, and seconds since
        self._rim: float | None = None

    def think(self) -> None:
        situation, destination, agents = self._situation, self.destination, self._situation.agents
        place = destination.place
        if self._rim is None:  # by now all groups have said how many they send
            self._rim = 4 * float(agents.radii[self.members].max()) if self._leaves else destination.rim
        if place.moves and np.abs(place.shift(situation.seconds) - destination.shift).max() > _RESURVEY:
            destination.survey(situation.seconds)
            self._progress[:] = np.inf, 0.0
            agents.states[self.members[agents.states[self.members] == ARRIVED]] = UNDER_WAY
        if not self._leaves and not place.moves and round(situation.seconds / STEP) % 5 == 1:
            self._claim_spots(self._rim + _CLAIMING)
        ways = situation.floor, destination.lengths, destination.delays
        waiting = _head_on(agents, *ways, self.members, self.spots, self._progress, self._rim, self._leaves)
        destination.mind_jams(situation, waiting > _JAMMED * (agents.states[self.members] == UNDER_WAY).sum())

    def _claim_spots(self, within: float) -> None:
        agents, members, destination = self._situation.agents, self.members, self.destination
        destination.release(self._claimed[self._claimed != self.spots])
        left = destination.lengths[agents.nodes[members]]
        coming = (self.spots < 0) & (agents.states[members] == UNDER_WAY)
        # Their own ways all meet at a point, and would funnel them through it.
        stream = agents.wishes[members[coming & (left < 2 * within)]]
        common = stream.sum(0) / max(len(stream), 1)
        for row in np.flatnonzero(coming & (left < within)):
            agent = members[row]
            way = common + 0.2 * agents.wishes[agent]
            self.spots[row] = destination.claim(agents.nodes[agent], agents.positions[agent], way)
            if self.spots[row] >= 0:
                self._progress[row] = np.inf, 0.0
        self._claimed = self.spots.copy()


@kernel
def _head_on(
    agents: Agents,
    floor: Floor,
    lengths: Floats,
    delays: Floats,
    members: Ints,
    spots: Ints,
    progress: Floats,
    rim: float,
    leaves: bool,
) -> int:
    """Set the wishes of some agents, and count those that are held up."""
    waiting = 0
    for row in range(len(members)):
        agent = members[row]
        if agents.states[agent] != UNDER_WAY:
            continue
        node, x, y = int(agents.nodes[agent]), agents.positions[agent, 0], agents.positions[agent, 1]
        guide = on_a_way(floor, lengths, node)
        left, speed = float(lengths[guide]), agents.speeds[agent]
        way_x, way_y = downhill(floor, delays, guide)
        agents.ranks[agent], is_near = -min(left, 1e6), left <= rim
        spot = spots[row]
        if spot >= 0:
            dx, dy = floor.places[spot, 0] - x, floor.places[spot, 1] - y
            left = math.hypot(dx, dy) + 1e-9
            share = min(1.0, 1.0 / left)
            if walk(floor, node, x, y, x + share * dx, y + share * dy, 0.6 * agents.radii[agent]) < 0:
                spots[row] = -1  # it was pushed behind something
            way_x, way_y = dx / left, dy / left
        if left < progress[row, 0] - 0.35:
            progress[row, 0], progress[row, 1] = left, 0.0
        progress[row, 1] += STEP
        patience = _PATIENCE + (_PATIENCE * min(left, 5.0) if spot >= 0 else 0.0)
        if is_near and (leaves or left < _THERE or progress[row, 1] > patience):
            agents.states[agent], agents.ranks[agent], speed = GONE if leaves else ARRIVED, -math.inf, 0.0
        elif not leaves:
            speed = min(speed, 0.2 + left / _SLOWING)
        agents.wishes[agent, 0], agents.wishes[agent, 1] = speed * way_x, speed * way_y
        waiting += spot < 0 and progress[row, 1] > _HELD_UP
    return waiting
