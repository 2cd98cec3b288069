"""Move the agents that fly or swim through one step.

Trails round off the corner between two steps, so each move is tested as it will be played: along that curve,
and on to where the agent would come to rest. Halting is therefore always safe.
"""

import math
from typing import NamedTuple

import numpy as np

from ..arrays import Floats, Ints
from ..compiled import kernel, subroutine
from ..geometry.bvh import TriangleTree, nearest_triangle
from ..geometry.distances import FAR, segment_to_triangle
from ..geometry.rotations import norm, yaw_of
from ..geometry.vectors import Vector, along, clamp, dot, length, load, minus, store, times
from . import agents as ag
from .agents import STEP, Agents
from .buckets import Buckets, fill, gather, no_buckets
from .situation import Situation
from .steering.senses import nearest_of, posts
from .vehicle import drive, turn_rates

_CUSHION = 1.1  # times the radii. Pushing aims at that, so that what it leaves undone is no overlap.
_PUSHES, _SLIDES, _WALKERS = 4, 3, 6
_CHORDS = 4  # that stand for the curve


class _Moves(NamedTuple):
    """Rows are agents."""

    last: Floats  # (N, 3) over the step before
    tried: Floats  # (N, 3)
    longest: Floats  # (N,) that a try may become


class Flight:
    def __init__(self, situation: Situation, members: Ints) -> None:
        self._situation, self._members, agents = situation, members, situation.agents
        self._walkers, self._headings = np.flatnonzero(agents.nodes >= 0), np.zeros(len(members))
        self._rates = turn_rates(agents.radii[members], agents.speeds[members])
        cell = 2 * float(np.median(agents.radii[members] + 1.5 * STEP * agents.speeds[members]))
        self._buckets, count = no_buckets(len(members), cell, flat=False), len(agents.radii)
        self._moves = _Moves(np.zeros((count, 3)), np.zeros((count, 3)), np.zeros(count))
        self._pairs, self._found = np.empty((8 * len(members), 2), np.int32), np.empty(len(members), np.int32)
        self._is_new = True

    def advance(self) -> None:
        situation, moves, members = self._situation, self._moves, self._members
        agents, velocities = situation.agents, np.empty((len(members), 3))
        if self._is_new:  # they are under way from the start
            self._headings, self._is_new = yaw_of(agents.wishes[members]), False
            agents.velocities[members] = agents.wishes[members] * (1, 1, 0)
        drive(agents, members, self._rates, self._headings, velocities)
        moves.tried[members] = STEP * velocities * (agents.states[members] != ag.GONE)[:, None]
        present = members[agents.states[members] != ag.GONE]
        walkers = self._walkers[agents.states[self._walkers] != ag.GONE]
        table, discs = np.vstack([situation.discs, posts(situation, walkers)]), len(situation.discs)
        near = nearest_of(table[discs:, :2], agents.positions[present, :2], _WALKERS) + discs
        _leave_posts(agents, present, table, discs, near, moves.tried)
        moves.longest[present] = (
            norm(moves.tried[present]) + 0.5 * (agents.radii + STEP * agents.speeds)[present]
        )
        pairs = self._close_pairs(present)
        for _ in range(_PUSHES):
            _push_apart(agents, pairs, moves)
            _leave_posts(agents, present, table, discs, near, moves.tried)
        _slide(situation.scenery.world.tree, float(situation.scenery.scale), agents, present, moves)
        while _take_back(agents, pairs, moves):  # each round halts another, so this ends
            pass
        moves.last[members] = moves.tried[members]
        agents.positions[members] += moves.tried[members]
        agents.velocities[members] = moves.tried[members] / STEP

    def _close_pairs(self, present: Ints) -> Ints:
        agents, moves = self._situation.agents, self._moves
        fill(self._buckets, agents.positions, agents.states, present)
        extents = _CUSHION * agents.radii + np.maximum(moves.longest, 0.5 * norm(moves.last))
        while True:
            count = _list_pairs(self._buckets, agents.positions, extents, present, self._found, self._pairs)
            if count <= len(self._pairs):
                return self._pairs[:count]
            self._pairs = np.empty((2 * count, 2), np.int32)


@kernel
def _list_pairs(
    buckets: Buckets, positions: Floats, extents: Floats, present: Ints, found: Ints, pairs: Ints
) -> int:
    """Count those who could touch in this step, and list as many as fit. Of two, the wider one looks."""
    count = 0
    for agent in present:
        own, extent = load(positions, agent, 0), extents[agent]
        for index in range(gather(buckets, positions, own[0], own[1], own[2], 2 * extent, found)):
            other = found[index]
            is_narrower = extents[other] < extent or (extents[other] == extent and other < agent)
            if is_narrower and length(minus(load(positions, other, 0), own)) < extent + extents[other]:
                if count < len(pairs):
                    pairs[count, 0], pairs[count, 1] = agent, other
                count += 1
    return count


@kernel
def _leave_posts(agents: Agents, present: Ints, table: Floats, discs: int, near: Ints, tried: Floats) -> None:
    """Push tries out of the first `discs` rows of a table of discs, and of those that are `near`."""
    for row in range(len(present)):
        agent = present[row]
        start, radius = load(agents.positions, agent, 0), _CUSHION * agents.radii[agent]
        for index in range(discs + near.shape[1]):
            post = index if index < discs else near[row, index - discs]
            x, y, z = along(start, load(tried, agent, 0), 1.0)
            x, y = x - table[post, ag.DISC_X], y - table[post, ag.DISC_Y]
            over, under = table[post, ag.DISC_TOP] + radius - z, z - table[post, ag.DISC_BOTTOM] + radius
            both = table[post, ag.DISC_RADIUS] + radius
            if table[post, ag.DISC_RADIUS] <= 0 or over <= 0 or under <= 0:
                continue
            # A fast one could be through it by the end of the step.
            move_x = tried[agent, 0] - STEP * table[post, ag.DISC_SPEED_X]
            move_y = tried[agent, 1] - STEP * table[post, ag.DISC_SPEED_Y]
            back = clamp((x * move_x + y * move_y) / (move_x**2 + move_y**2 + 1e-18), 0.0, 0.9)
            x, y = x - back * move_x + 1e-6 * move_y, y - back * move_y - 1e-6 * move_x + 1e-9
            distance = math.hypot(x, y)
            depth = both - distance
            if depth <= 0:
                continue
            if over < depth:
                tried[agent, 2] += over
            elif under < depth and index < discs:  # below one who walks is the ground
                tried[agent, 2] -= under
            else:
                tried[agent, 0] += depth * x / distance / max(1 - back, 0.5)
                tried[agent, 1] += depth * y / distance / max(1 - back, 0.5)


@subroutine
def _nearest_to_origin(start: Vector, move: Vector) -> tuple[Vector, float]:
    when = clamp(-dot(start, move) / (dot(move, move) + 1e-30), 0.0, 1.0)
    return along(start, move, when), when


@subroutine
def _corner(position: Vector, last: Vector, move: Vector, index: int) -> Vector:
    """Return a corner of the way from halfway through the last step, round a position, to a move's end."""
    if index > _CHORDS:
        return along(position, move, 1.0)
    share = index / _CHORDS
    return along(along(position, last, -0.5 * (1 - share) ** 2), move, 0.5 * share**2)


@kernel
def _push_apart(agents: Agents, pairs: Ints, moves: _Moves) -> None:
    """Part tries where they come closest. The lighter gives more."""
    tried = moves.tried
    for row in range(len(pairs)):
        one, other = pairs[row, 0], pairs[row, 1]
        apart = minus(load(agents.positions, one, 0), load(agents.positions, other, 0))
        move = minus(load(tried, one, 0), load(tried, other, 0))
        miss, when = _nearest_to_origin(apart, move)
        lack = _CUSHION * (agents.radii[one] + agents.radii[other]) - length(miss)
        if lack > 0 and when > 0:
            miss = along(miss, (move[1], -move[0], 0.0), 1e-3)
            change = min(lack / when, lack + length(move)) / (length(miss) + 1e-30)
            share = 1 / (1 + (agents.radii[one] / agents.radii[other]) ** 3)
            store(tried, one, 0, along(load(tried, one, 0), miss, share * change))
            store(tried, other, 0, along(load(tried, other, 0), miss, (share - 1) * change))


@kernel
def _slide(tree: TriangleTree, scale: float, agents: Agents, present: Ints, moves: _Moves) -> None:
    """Turn tries along the surfaces that they would touch, or else shorten them to nothing."""
    for agent in present:
        move = load(moves.tried, agent, 0)
        move = times(move, scale * min(1.0, moves.longest[agent] / (length(move) + 1e-30)))
        position, last = (
            times(load(agents.positions, agent, 0), scale),
            times(load(moves.last, agent, 0), scale),
        )
        radius = scale * agents.radii[agent]
        reach = radius + max(length(move), 0.5 * length(last))
        is_free = nearest_triangle(tree, position, position, reach, reach)[1] < 0
        for attempt in range(0 if is_free else 2 * _SLIDES):
            is_free, corner = True, _corner(position, last, move, 0)
            for index in range(1, _CHORDS + 2):
                before, corner = corner, _corner(position, last, move, index)
                row = nearest_triangle(tree, before, corner, 0.99 * radius, 0.0)[1]
                if row >= 0:
                    is_free = False
                    touched = segment_to_triangle(position, position, tree.triangles, row, FAR)[2]
                    away = minus(position, touched)
                    gap = length(away) + 1e-30
                    excess = max(-dot(move, away) / gap - (gap - 1.05 * radius), 0.0)
                    slid = along(move, away, excess / gap)
                    share = min(1.0, length(move) / (length(slid) + 1e-30))
                    move = times(slid, share if excess > 0 and attempt < _SLIDES else 0.5 * share)
                    break
            if is_free:
                break
        store(moves.tried, agent, 0, times(move, is_free / scale))


@kernel
def _take_back(agents: Agents, pairs: Ints, moves: _Moves) -> bool:
    """Halt those who would still run into another, and tell whether there were any."""
    tried, halted = moves.tried, False
    for row in range(len(pairs)):
        one, other = pairs[row, 0], pairs[row, 1]
        apart = minus(load(agents.positions, one, 0), load(agents.positions, other, 0))
        own, its = load(tried, one, 0), load(tried, other, 0)
        last, move = minus(load(moves.last, one, 0), load(moves.last, other, 0)), minus(own, its)
        radius, its_radius = agents.radii[one], agents.radii[other]
        least = min(radius + its_radius - 0.01 * min(radius, its_radius), 0.9999 * length(apart))
        corner, collides = _corner(apart, last, move, 0), False
        for index in range(1, _CHORDS + 2):
            before, corner = corner, _corner(apart, last, move, index)
            collides |= length(_nearest_to_origin(before, minus(corner, before))[0]) < least
        if collides and (length(own) > 0 or length(its) > 0):
            is_own_fault = length(its) == 0 or (length(own) > 0 and -dot(own, apart) > dot(its, apart))
            store(tried, one if is_own_fault else other, 0, (0.0, 0.0, 0.0))
            halted = True
    return halted
