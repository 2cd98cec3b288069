"""Agents whose heading, speed and task weights are dynamical systems, after Goldenstein, Large and Metaxas.

Lengths are an adult's metres.
"""

import math

import numpy as np
from scipy.spatial import KDTree

from ..arrays import Floats, Ints
from ..compiled import kernel, subroutine
from ..errors import InputError
from ..geometry.rotations import norm, wrapped
from . import agents as ag
from .agents import ARRIVED, GONE, STEP, UNDER_WAY, Agents
from .buckets import Buckets, fill, gather, no_buckets
from .competition import compete, stakes
from .floor import Floor, walk_all
from .flow import distances_to, downhill
from .groups import Place
from .hazards import discs_of
from .manners import is_in_the_way
from .pedestrians import Pedestrians
from .repellers import RAYS, SIGHT, Pair, add_disc, add_walls, free_way, repulsion, time_to_contact
from .situation import Situation

# The columns of the state. AIM is the attractor's bearing, REACH the way left to it, and WARINESS the
# strength of walls and hazards.
HEADING, SPEED, SEEKING, AVOIDING, AIM, REACH, PACE, WARINESS, NOISE = range(9)
_STRENGTH = 7  # a column after those of a disc
_SUBSTEPS, _GAIN, _MOST_TURN, _NOISE = 5, 3.0, 2.6, 0.02  # radians a second; radians in the first second
_CONTACT, _SAFETY = 1.0, 0.06  # the seconds to contact that it keeps; the gap at which it has stopped
_SPEEDING, _BRAKING, _CREEP = 1.6, 3.5, 0.3  # metres a second squared; metres a second
_BERTH = 0.3  # for each unit of a hazard's strength
_THING_BERTH, _PERSON_BERTH, _JOSTLE = 1.0, 0.3, 0.8
_LEAD = 0.5  # seconds by which a thing is taken to be farther on, so that agents pass behind it
_MOST_NEIGHBOURS = 48
_DETOUR, _PATIENCE = 3.0, 2.0  # the extra way, and the seconds without a gain, at which it takes guidance
_ASTRAY = 1.0  # or the radians between its heading and the way
_TRUST = 0.3  # its wariness then, since that way goes round what is fixed
_FOLLOWING = 0.6  # the gap at which it stays by another group


class Dynamical:
    """The attractor is the goal itself, until the way there bends far aside or the agent gets no nearer.

    From then on it is the direction of that way. So no agent stays in a dead end, or under its goal.
    """

    competes = True  # or else both weights are 1
    may_be_guided = True

    def __init__(self, situation: Situation, group: int) -> None:
        own, agents = situation.groups[group], situation.agents
        if not own.goals and own.target is None:
            raise InputError(f'"{own.name}" has nothing to head for. Give it a goal or a target.')
        self._situation, self._own, self._members = situation, own, situation.members(group)
        goals = own.goals or ((own.target,) if isinstance(own.target, Place) else ())
        self._walkers = Pedestrians(situation, group, goals)
        self._quarry = situation.members(own.target) if not goals and isinstance(own.target, int) else None
        self._hazards = [(place, discs_of(situation, place), each) for place, each in own.hazards if each > 0]
        self._random, count = situation.random(group, 1), len(self._members)
        self._everybody = np.flatnonzero(agents.nodes >= 0).astype(np.int32)
        self._buckets = no_buckets(len(self._everybody), 2.0, flat=True)
        self._found = np.zeros(_MOST_NEIGHBOURS, np.int32)
        self._table = np.zeros((RAYS + 4 * _MOST_NEIGHBOURS, 3))
        self.state = np.zeros((count, 9))
        self.state[:, [SEEKING, AVOIDING]] = 1.0
        self._guided, self._progress = np.zeros(count, bool), np.tile([np.inf, 0.0], (count, 1))
        self._goals: dict[int, tuple[Ints, Floats]] = {}
        self._chase = -math.inf, np.zeros(0, np.float32)

    def think(self) -> None:
        situation, agents, state = self._situation, self._situation.agents, self.state
        self._walkers.think()
        if self._quarry is not None:
            self._pursue(self._quarry)
        for number, party in enumerate(self._walkers.parties):
            destination = party.destination
            if number not in self._goals or self._goals[number][0] is not destination.nodes:
                places = situation.floor.places[destination.nodes]
                nearest = places[KDTree(places).query(agents.positions[party.members])[1]]
                self._goals[number] = destination.nodes, nearest - destination.shift
            goals = self._goals[number][1] + destination.place.shift(situation.seconds)
            self._attract(party.members, goals, destination.lengths, party.spots, destination.place.moves)
        if not situation.seconds:
            state[:, HEADING] = state[:, AIM]
        state[:, NOISE] = _NOISE * math.sqrt(STEP) * self._random.normal(size=len(state))
        # One that has arrived makes way like anybody who stands.
        agents.polite[self._members] = agents.states[self._members] != UNDER_WAY
        fill(self._buckets, agents.positions, agents.states, self._everybody)
        _steer(
            agents, situation.floor, self._buckets, self._discs(), self._members, state, self.competes,
            self._found, self._table,
        )  # fmt: skip

    def _attract(self, members: Ints, goals: Floats, lengths: Floats, spots: Ints, moves: bool) -> None:
        """Set the attractors of some whose wishes are those of pedestrians."""
        floor, agents, rows = self._situation.floor, self._situation.agents, members - self._members[0]
        positions, wishes = agents.positions[members], agents.wishes[members]
        left = lengths[agents.nodes[members]]
        offsets = np.where(spots[:, None] >= 0, floor.places[spots], goals) - positions
        straight = norm(offsets[:, :2])
        least, since = self._progress[rows].T
        gains = (left < least - 0.3) | (straight < 1.0) | (moves & (agents.velocities[members].any(1)))
        since = np.where(gains, 0.0, since + STEP)
        self._progress[rows] = np.column_stack([np.where(gains, left, least), since])
        is_far_round = (left > 1.05 * straight + _DETOUR) & np.isfinite(left)
        off_the_way = np.abs(wrapped(np.arctan2(wishes[:, 1], wishes[:, 0]) - self.state[rows, HEADING]))
        is_astray = (off_the_way > _ASTRAY) & (self.state[rows, SPEED] > _CREEP)
        self._guided[rows] |= self.may_be_guided & (is_far_round | is_astray | (since > _PATIENCE))
        guided = self._guided[rows] & wishes.any(1)
        ways = np.where(guided[:, None], wishes, offsets)
        self.state[rows, AIM] = np.arctan2(ways[:, 1], ways[:, 0])
        self.state[rows, REACH] = np.where(guided & (spots < 0), left, straight)
        self.state[rows, PACE] = np.minimum(agents.speeds[members], 0.2 + self.state[rows, REACH] / 0.9)
        self.state[rows, WARINESS] = np.where(guided, _TRUST / (1 + 0.3 * since), 1.0)

    def _pursue(self, quarry: Ints) -> None:
        """Head for the nearest of another group, and stay by it."""
        situation, agents, members = self._situation, self._situation.agents, self._members
        quarry, state = quarry[agents.states[quarry] != GONE], self.state
        if not len(quarry):
            agents.states[members[agents.states[members] != GONE]] = ARRIVED
            return
        positions, nodes, radius = agents.positions[members], agents.nodes[members], self._own.radius
        distances, nearest = KDTree(agents.positions[quarry]).query(positions)
        nearest = quarry[nearest]
        ways, gaps = agents.positions[nearest] - positions, distances - radius - agents.radii[nearest]
        reached = walk_all(situation.floor, nodes, positions, agents.positions[nearest], 0.5 * radius)
        hidden = (reached < 0) | (
            np.abs(situation.floor.places[reached] - agents.positions[nearest])[:, 2] > 1
        )
        hidden &= self.may_be_guided & (agents.nodes[nearest] >= 0)
        if hidden.any() and situation.seconds >= self._chase[0]:
            lengths = distances_to(situation.floor, agents.nodes[quarry], 1.1 * radius)
            self._chase = situation.seconds + _PATIENCE, lengths
        for row in np.flatnonzero(hidden).tolist():
            way = downhill(situation.floor, self._chase[1], nodes[row])
            if any(way):
                ways[row, :2], gaps[row] = way, max(gaps[row], self._chase[1][nodes[row]])
        state[:, AIM], state[:, REACH] = np.arctan2(ways[:, 1], ways[:, 0]), gaps - 0.2
        state[:, PACE] = np.clip((gaps - _FOLLOWING) / _CONTACT, 0.0, agents.speeds[members])
        state[:, WARINESS], agents.ranks[members] = np.where(hidden, _TRUST, 1.0), -gaps
        there, here = gaps < _FOLLOWING + 0.2, agents.states[members] != GONE
        ending = GONE if self._own.leaves else ARRIVED
        agents.states[members[here]] = np.where(there, ending, UNDER_WAY)[here]

    def _discs(self) -> Floats:
        """Return what moves in the scene and the hazards, each with its strength."""
        seconds, discs = self._situation.seconds, self._situation.discs
        tables = [np.column_stack([discs, np.ones(len(discs))])]
        for place, cover, strength in self._hazards:
            shift, table = place.shift(seconds), np.column_stack([cover, np.full(len(cover), strength)])
            table[:, [ag.DISC_X, ag.DISC_Y, ag.DISC_BOTTOM, ag.DISC_TOP]] += shift[[0, 1, 2, 2]]
            table[:, [ag.DISC_SPEED_X, ag.DISC_SPEED_Y]] = (place.shift(seconds + STEP) - shift)[:2] / STEP
            tables.append(table)
        return np.vstack(tables)


@subroutine
def _add_things(
    table: Floats, count: int, discs: Floats, moving: bool, agents: Agents, agent: int, meant: Pair,
    reach: float, wariness: float,
) -> tuple[int, float]:  # fmt: skip
    """Add the discs that move, or those that do not. Returns the new count, and the speed that they allow."""
    x, y, z = agents.positions[agent, 0], agents.positions[agent, 1], agents.positions[agent, 2]
    seconds = math.inf
    for disc in range(len(discs)):
        its = discs[disc]
        velocity = its[ag.DISC_SPEED_X], its[ag.DISC_SPEED_Y]
        if (math.hypot(*velocity) > _CREEP) != moving or not is_in_the_way(
            discs, disc, z, agents.heights[agent]
        ):
            continue
        offset, both = (its[ag.DISC_X] - x, its[ag.DISC_Y] - y), agents.radii[agent] + its[ag.DISC_RADIUS]
        seconds = min(
            seconds, time_to_contact(offset, velocity, meant, both + (_BERTH if moving else _SAFETY))
        )
        strength = its[_STRENGTH] * wariness
        both += _BERTH * max(strength - 1, 0.0)
        offset = offset[0] + _LEAD * velocity[0], offset[1] + _LEAD * velocity[1]
        strength = 2.0 if moving else min(strength, 1.5)
        count = add_disc(table, count, offset, velocity, meant, both, strength, _THING_BERTH, reach)
    return count, (math.hypot(*meant) + 1e-9) * seconds / _CONTACT


@kernel
def _steer(
    agents: Agents, floor: Floor, buckets: Buckets, discs: Floats, members: Ints, state: Floats,
    competes: bool, found: Ints, table: Floats,
) -> None:  # fmt: skip
    for row in range(len(members)):
        agent, own = members[row], state[row]
        if agents.states[agent] != UNDER_WAY:
            own[SPEED] = agents.wishes[agent, 0] = agents.wishes[agent, 1] = 0.0
            continue
        x, y, z = agents.positions[agent, 0], agents.positions[agent, 1], agents.positions[agent, 2]
        node, radius, heading, pace = int(agents.nodes[agent]), agents.radii[agent], own[HEADING], own[PACE]
        meant, reach = (pace * math.cos(heading), pace * math.sin(heading)), min(own[REACH], SIGHT)
        speed = (free_way(floor, node, x, y, heading, radius, pace * _CONTACT + 1) + 0.2) / _CONTACT
        count = add_walls(table, floor, node, x, y, radius, reach, own[WARINESS])
        count, allowed = _add_things(table, count, discs, False, agents, agent, meant, reach, own[WARINESS])
        things, speed = count, min(speed, allowed)
        count, allowed = _add_things(table, count, discs, True, agents, agent, meant, reach, 1.0)
        speed, near, sight = min(speed, allowed), len(found), 2 * SIGHT
        while near == len(found):  # in a throng, only the nearest matter
            sight *= 0.6
            near = gather(buckets, agents.positions, x, y, z, sight, found)
        for index in range(near):
            other = found[index]
            rise = agents.positions[other, 2] - z
            if other == agent or rise >= agents.heights[agent] or -rise >= agents.heights[other]:
                continue
            offset = agents.positions[other, 0] - x, agents.positions[other, 1] - y
            velocity = agents.velocities[other, 0], agents.velocities[other, 1]
            both = radius + agents.radii[other] + _SAFETY
            count = add_disc(table, count, offset, velocity, meant, both, 1.0, _PERSON_BERTH, reach)
            allowed = pace * time_to_contact(offset, velocity, meant, both) / _CONTACT
            speed = min(speed, max(allowed, _CREEP if agents.ranks[agent] > agents.ranks[other] else 0.0))
        for _ in range(_SUBSTEPS):
            push, slope, window, nearness = repulsion(table, 0, things, heading)
            if competes:
                relevances, suppressions = stakes(
                    heading - own[AIM], push, slope, window * own[WARINESS], nearness
                )
                own[SEEKING], own[AVOIDING] = compete(own[SEEKING], own[AVOIDING], relevances, suppressions)
            # What moves goes by, so however much there is, it is no reason to give up the goal.
            jostle = _JOSTLE * math.tanh(repulsion(table, things, count, heading)[0] / _JOSTLE)
            turn = _GAIN * (own[AVOIDING] * push + own[SEEKING] * (jostle - math.sin(heading - own[AIM])))
            turn = _MOST_TURN * math.tanh(turn / _MOST_TURN)
            heading += STEP / _SUBSTEPS * turn
        own[HEADING] = heading = heading + own[NOISE]
        speed = min(speed, pace * (1 - 0.7 * (turn / _MOST_TURN) ** 2))
        own[SPEED] += min(max(speed - own[SPEED], -STEP * _BRAKING), STEP * _SPEEDING)
        agents.wishes[agent, 0] = own[SPEED] * math.cos(heading)
        agents.wishes[agent, 1] = own[SPEED] * math.sin(heading)
