"""Bend a wish round what is in its way: the scene, what moves in it, and other groups."""

import math

import numpy as np

from ...arrays import Floats, Ints, Mask
from ...compiled import kernel, subroutine
from ...geometry.bvh import TriangleTree, nearest_triangle
from ...geometry.rotations import norm, unit
from ...geometry.vectors import Vector, along, clamp, cross, dot, length, load, minus, store, times
from .. import agents as ag
from ..floor import SQUEEZE, Floor, room, walk
from ..vehicle import STEEPEST, turn_rates
from .senses import Senses, nearest_of, posts

_LOOK_AHEAD = 0.8  # seconds, besides the room to turn
_FAN = 10  # directions that are tried on each side, up to straight back
_HALVINGS = 3  # refinements of the last
_HABIT = 0.8  # how much it prefers a way near the one that it has, so that it does not dither
_STRANGERS, _HORIZON = 4, 2.0  # how many it watches; seconds


class Avoidance:
    def __init__(self, senses: Senses, ignored: int | None = None) -> None:
        """The group `ignored` is what it chases."""
        self._senses, groups = senses, senses.situation.agents.groups
        self._turning = senses.speeds / (turn_rates(senses.radii, senses.speeds) + 1e-9)
        is_strange = (groups != senses.number) & (groups != ignored)
        if not senses.group.flies:  # those that fly get out of its way
            is_strange &= senses.situation.agents.nodes >= 0
        self._strangers = np.flatnonzero(is_strange)

    def walls_at(self, points: Floats, nodes: Ints, reach: float) -> tuple[Floats, Floats]:
        """Return the distances of (N, 3) points from the scene, at most `reach`, and the ways from it."""
        situation = self._senses.situation
        if self._senses.group.flies:
            found = situation.scenery.nearest(points, points, reach)
            return found.distances, unit(points - found.points) * (found.triangles >= 0)[:, None]
        table = np.zeros((len(points), 4))
        _rooms(situation.floor, nodes, points, table)
        return np.minimum(table[:, 3], reach), table[:, :3] * (table[:, 3:] < reach)

    def bend(
        self, wishes: Floats, headings: Floats, weight: Floats | float, ranges: Floats, dodges: bool
    ) -> Mask:
        """Change (N, 3) wishes in place, and tell whose way was blocked.

        Args:
            headings: (N, 3) unit vectors.
            weight: Scales how far they look ahead.
            ranges: (N,) beyond which what is ahead does not matter, as they stop before it.
            dodges: Whether they also mind what moves.
        """
        senses, situation = self._senses, self._senses.situation
        if dodges and (len(self._strangers) or len(situation.discs)):
            agents = situation.agents
            others = self._strangers[agents.states[self._strangers] != ag.GONE]
            near = nearest_of(agents.positions[others], senses.positions, _STRANGERS) + len(situation.discs)
            table = np.vstack([situation.discs, posts(situation, others)])
            _dodge(
                agents,
                senses.members,
                table,
                len(situation.discs),
                near,
                min(float(np.max(weight)), 2.0),
                wishes,
            )
        speeds = norm(wishes)
        haste = np.maximum(speeds, norm(senses.velocities)) / (senses.speeds + 1e-9)
        reaches = np.sqrt(weight) * (haste * (_LOOK_AHEAD * senses.speeds + self._turning) + senses.radii)
        reaches = np.minimum(reaches, ranges) * (senses.states != ag.GONE) * (speeds > 1e-6)
        before = unit(wishes)
        ways = before.copy()
        if senses.group.flies:
            scale, tree = senses.scale, situation.scenery.world.tree
            _feel_air(tree, scale * senses.positions, scale * senses.radii, scale * reaches, headings, ways)
        else:
            _feel_ground(
                situation.floor, senses.nodes, senses.positions, senses.radii, reaches, headings, ways
            )
        straightness = (before * ways).sum(1)
        wishes[:] = ways * (speeds * (0.65 + 0.35 * straightness))[:, None]
        return (straightness < 0.95) & (reaches > 0)


@kernel
def _rooms(floor: Floor, nodes: Ints, points: Floats, table: Floats) -> None:
    for row in range(len(nodes)):
        table[row, 3], table[row, 0], table[row, 1] = room(
            floor, int(nodes[row]), points[row, 0], points[row, 1]
        )


@kernel
def _dodge(
    agents: ag.Agents, members: Ints, table: Floats, discs: int, near: Ints, weight: float, wishes: Floats
) -> None:
    """Sidestep the first `discs` rows of a table, and those that are `near`, where they come closest."""
    for row in range(len(members)):
        agent = members[row]
        position, wish, radius = load(agents.positions, agent, 0), load(wishes, row, 0), agents.radii[agent]
        flies, change = agents.nodes[agent] < 0, (0.0, 0.0, 0.0)
        for index in range(discs + near.shape[1]):
            post = index if index < discs else near[row, index - discs]
            bottom = table[post, ag.DISC_BOTTOM] - (0.0 if flies else agents.heights[agent])
            inset = (
                min(table[post, ag.DISC_RADIUS], 0.5 * (table[post, ag.DISC_TOP] - bottom)) if flies else 0.0
            )
            level = clamp(position[2], bottom + inset, table[post, ag.DISC_TOP] - inset)
            if table[post, ag.DISC_RADIUS] <= 0 or (not flies and level != position[2]):
                continue
            away = minus(position, (table[post, ag.DISC_X], table[post, ag.DISC_Y], level))
            motion = minus(wish, (table[post, ag.DISC_SPEED_X], table[post, ag.DISC_SPEED_Y], 0.0))
            seconds = clamp(-dot(away, motion) / (dot(motion, motion) + 1e-12), 0.0, _HORIZON)
            miss = along(away, motion, seconds)
            lack = table[post, ag.DISC_RADIUS] + 1.8 * radius - length(miss)
            if lack > 0:
                # Head on, it goes to the right.
                aside = along(miss, (motion[1], -motion[0], 0.0), 0.1 * radius / (length(motion) + 1e-9))
                urge = 2 * lack / (seconds + 0.5) * (1 - (seconds / _HORIZON) ** 2)
                change = along(change, aside, weight * urge / (length(aside) + 1e-9))
        most, wish = max(length(wish), agents.speeds[agent]), along(wish, change, 1.0)
        store(wishes, row, 0, times(wish, min(1.0, most / (length(wish) + 1e-12))))


@subroutine
def _turned(way: Vector, side: Vector, angle: float) -> Vector:
    return along(times(way, math.cos(angle)), side, math.sin(angle))


@subroutine
def _cost(way: Vector, heading: Vector, angle: float) -> float:
    return angle + _HABIT * math.acos(clamp(dot(way, heading), -1.0, 1.0))


@kernel
def _feel_ground(
    floor: Floor,
    nodes: Ints,
    positions: Floats,
    radii: Floats,
    reaches: Floats,
    headings: Floats,
    ways: Floats,
) -> None:
    """Turn each of the unit `ways` by as little as frees it. Where none is free, look less far."""
    for row in range(len(nodes)):
        node, x, y, reach = int(nodes[row]), positions[row, 0], positions[row, 1], reaches[row]
        least = min(radii[row] - SQUEEZE * floor.grid[2], floor.clearances[node] - 0.3 * floor.grid[2])
        way, best = load(ways, row, 0), math.inf
        if reach == 0 or walk(floor, node, x, y, x + reach * way[0], y + reach * way[1], least) >= 0:
            continue
        while best == math.inf and reach > 0.1 * reaches[row]:
            for sign in (-1.0, 1.0):
                side, blocked, free, halvings = (-sign * way[1], sign * way[0], 0.0), 0.0, math.inf, 0
                while blocked < math.pi and halvings < _HALVINGS:
                    angle = blocked + math.pi / _FAN if free == math.inf else 0.5 * (blocked + free)
                    tried, halvings = _turned(way, side, angle), halvings + (free < math.inf)
                    if walk(floor, node, x, y, x + reach * tried[0], y + reach * tried[1], least) >= 0:
                        free = angle
                    else:
                        blocked = angle
                if free < math.inf:
                    found = _turned(way, side, free)
                    cost = _cost(found, load(headings, row, 0), free)
                    if cost < best:
                        best = cost
                        store(ways, row, 0, found)
            reach *= 0.4


@kernel
def _feel_air(
    tree: TriangleTree, positions: Floats, radii: Floats, reaches: Floats, headings: Floats, ways: Floats
) -> None:
    """As on the ground, but to eight sides. Lengths are the World's."""
    for row in range(len(positions)):
        start, way, reach, best = load(positions, row, 0), load(ways, row, 0), reaches[row], math.inf
        least = 0.95 * nearest_triangle(tree, start, start, 1.4 * radii[row], 0.0)[0]
        if reach == 0 or nearest_triangle(tree, start, along(start, way, reach), least, least)[1] < 0:
            continue
        left = (-way[1], way[0] + 1e-9, 0.0)
        left = times(left, 1 / length(left))
        while best == math.inf and reach > 0.1 * reaches[row]:
            for index in range(8):
                side = _turned(left, cross(way, left), 0.25 * math.pi * index)
                blocked, free, halvings = 0.0, math.inf, 0
                while blocked < min(math.pi, best) and halvings < _HALVINGS:
                    angle = blocked + math.pi / _FAN if free == math.inf else 0.5 * (blocked + free)
                    tried, halvings = _turned(way, side, angle), halvings + (free < math.inf)
                    if nearest_triangle(tree, start, along(start, tried, reach), least, least)[1] < 0:
                        free = angle
                    else:
                        blocked = angle
                if free < math.inf:
                    tried = _turned(way, side, free)
                    too_steep = max(abs(tried[2]) - STEEPEST * math.hypot(tried[0], tried[1]), 0.0)
                    cost = _cost(tried, load(headings, row, 0), free) + 3 * too_steep
                    if cost < best:
                        best = cost
                        store(ways, row, 0, tried)
            reach *= 0.4
