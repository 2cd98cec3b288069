"""Agents whose heading, speed and task weights are dynamical systems, after Goldenstein, Large and Metaxas.

Lengths are an adult's metres.
"""

import math

import numpy as np
from scipy.spatial import KDTree

from ..arrays import Floats, Ints
from ..errors import InputError
from ..geometry.rotations import norm, wrapped, yaw_of
from . import agents as ag
from .agents import ARRIVED, GONE, STEP, UNDER_WAY
from .buckets import fill, no_buckets
from .dynamics import (
    AIM,
    AVOIDING,
    CONTACT,
    CREEP,
    HEADING,
    NOISE,
    PACE,
    REACH,
    SEEKING,
    SPEED,
    WARINESS,
    steer,
    typed,
)
from .floor import walk_all
from .flow import distances_to, downhill
from .groups import Place
from .hazards import discs_of
from .pedestrians import Pedestrians
from .repellers import RAYS
from .situation import Situation

_NOISE = 0.02  # radians in the first second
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
        self._hazards = [
            (place, typed(discs_of(situation, place), each)) for place, each in own.hazards if each > 0
        ]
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
        steer(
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
        off_the_way = np.abs(wrapped(yaw_of(wishes) - self.state[rows, HEADING]))
        is_astray = (off_the_way > _ASTRAY) & (self.state[rows, SPEED] > CREEP)
        self._guided[rows] |= self.may_be_guided & (is_far_round | is_astray | (since > _PATIENCE))
        guided = self._guided[rows] & wishes.any(1)
        ways = np.where(guided[:, None], wishes, offsets)
        self.state[rows, AIM] = yaw_of(ways)
        self.state[rows, REACH] = np.where(guided & (spots < 0), left, straight)
        self.state[rows, PACE] = np.minimum(agents.speeds[members], 0.2 + self.state[rows, REACH] / 0.9)
        # The way knows nothing of what has moved into it, so there the tasks have to compete after all.
        discs = self._situation.discs[self._situation.discs[:, ag.DISC_RADIUS] > 0]
        if len(stuck := np.flatnonzero(guided & (since > _PATIENCE))) and len(discs):
            gaps = norm(positions[stuck, None, :2] - discs[:, :2]) - discs[:, ag.DISC_RADIUS]
            guided[stuck] = gaps.min(1) > _DETOUR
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
        state[:, AIM], state[:, REACH] = yaw_of(ways), gaps - 0.2
        state[:, PACE] = np.clip((gaps - _FOLLOWING) / CONTACT, 0.0, agents.speeds[members])
        state[:, WARINESS], agents.ranks[members] = np.where(hidden, _TRUST, 1.0), -gaps
        there, here = gaps < _FOLLOWING + 0.2, agents.states[members] != GONE
        ending = GONE if self._own.leaves else ARRIVED
        agents.states[members[here]] = np.where(there, ending, UNDER_WAY)[here]

    def _discs(self) -> Floats:
        """Return what moves in the scene and the hazards, each with its strength."""
        seconds, discs = self._situation.seconds, self._situation.discs
        tables = [typed(discs, 1.0)]
        for place, cover in self._hazards:
            shift, table = place.shift(seconds), cover.copy()
            table[:, [ag.DISC_X, ag.DISC_Y, ag.DISC_BOTTOM, ag.DISC_TOP]] += shift[[0, 1, 2, 2]]
            table[:, [ag.DISC_SPEED_X, ag.DISC_SPEED_Y]] = (place.shift(seconds + STEP) - shift)[:2] / STEP
            tables.append(table)
        return np.vstack(tables)
