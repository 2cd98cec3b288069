"""Frightened grazers shelter behind walls, and bolt through any gap that leads away from the threat."""

import numpy as np
from scipy.spatial import KDTree

from ...arrays import Floats
from ...geometry.rotations import inner, norm, unit
from ..agents import ARRIVED, UNDER_WAY
from ..areas import spaced_out
from ..floor import walk_all
from .senses import Senses, Sighting, alarm_range

_HIDDEN = 0.4  # how near a threat behind a wall or a fence seems
_PANIC = 0.9  # the share of its alarm with which one flees what it does not fear itself
_NARROWEST, _WIDEST = 1.3, 5.0  # radii from the middle of a gap to its sides
_EAGERNESS = 6.0  # a gap draws fully from an alarm of one over this
_HEEDED = 5  # neighbours
_BEYOND = 5.0  # radii, as far as which one runs on through a gap


class Bolting:
    def __init__(self, senses: Senses) -> None:
        self._senses, floor, radius = senses, senses.situation.floor, senses.group.radius
        nodes = np.flatnonzero(
            (floor.clearances > _NARROWEST * radius) & (floor.clearances < _WIDEST * radius)
        )
        sides = unit(floor.walls[nodes] - floor.places[nodes, :2])
        # In the middle of a gap, the wall of a neighbour is straight across.
        is_between = np.zeros(len(nodes), bool)
        for others in floor.links[nodes].T:
            is_between |= (others >= 0) & (
                inner(sides, unit(floor.walls[others] - floor.places[others, :2])) < -0.95
            )
        nodes, sides = nodes[is_between], sides[is_between]
        axes, places = np.column_stack([-sides[:, 1], sides[:, 0], np.zeros(len(nodes))]), floor.places[nodes]
        reaches = axes * (floor.clearances[nodes, None] + _BEYOND * radius)
        ends = [walk_all(floor, nodes, places, places + sign * reaches, radius) for sign in (-1, 1)]
        order = np.flatnonzero((np.array(ends) >= 0).all(0))  # a niche leads nowhere
        order = order[np.argsort(floor.clearances[nodes[order]], kind="stable")]
        chosen = order[spaced_out(places[order], _WIDEST * radius, len(order))]
        self._gaps, self._axes = places[chosen].astype(float), axes[chosen]
        self._halves = floor.clearances[nodes[chosen]]
        self._tree, self._exposed = KDTree(self._gaps), np.ones(senses.group.count, bool)
        self._nearest, self._signs = np.full(senses.group.count, -1), np.zeros(senses.group.count)

    def fear(self, threat: Sighting, nearness: Floats, alarm: Floats) -> Floats:
        """Return how near a threat seems to each, given how near it is. All are from 0 to 1."""
        senses, rows = self._senses, np.flatnonzero(nearness)
        self._exposed[:] = True
        ends = walk_all(
            senses.situation.floor, senses.nodes[rows], senses.positions[rows], threat.points[rows]
        )
        self._exposed[rows] = ends >= 0
        nearness = nearness * np.where(self._exposed, 1.0, _HIDDEN)
        # Those in front run because those behind do, and so make room behind a gate.
        panic = _PANIC * np.minimum(alarm, nearness.max())
        at_rest = np.maximum(2 * nearness - 1, panic * self._signs.any() * (senses.states == UNDER_WAY).any())
        return np.where(senses.states == ARRIVED, at_rest, np.maximum(nearness, panic))

    def ways(self, threat: Sighting, alarm: Floats) -> tuple[Floats, Floats]:
        """Return (N, 3) ways to the nearest gap and through it, and how much each is drawn, up to 1."""
        senses, radius, reach = self._senses, self._senses.group.radius, alarm_range(self._senses.group)
        ways, draws = np.zeros((len(alarm), 3)), np.zeros(len(alarm))
        distances, nearest = self._tree.query(senses.positions, distance_upper_bound=reach)
        self._signs[nearest != self._nearest], self._nearest = 0.0, nearest
        rows = np.flatnonzero(np.isfinite(distances) & (alarm > 0.02))
        if not len(rows):
            return ways, draws
        gaps, axes, positions = self._gaps[nearest[rows]], self._axes[nearest[rows]], senses.positions[rows]
        away = unit(positions - threat.points[rows])
        # Until it is through, it keeps to the direction in which it first made for a gap.
        signs = np.where(self._signs[rows], self._signs[rows], np.sign(inner(axes, gaps - positions)))
        axes = axes * signs[:, None]
        past = inner(positions - gaps, axes)
        aside = norm(positions - gaps - past[:, None] * axes) - self._halves[nearest[rows]] + radius
        # From the side it heads for the front of the gap, and from there through it.
        aims = (
            gaps
            + axes * (past + 3 * radius - 2 * np.maximum(aside + radius, 0)).clip(-2 * radius, None)[:, None]
        )
        ways[rows] = np.where((past > 0)[:, None], axes, unit((aims - positions) * senses.free_axes))
        is_through = (past < _BEYOND * radius) & (aside < 2 * radius)
        is_open = np.where(past > 0, is_through, senses.reaches(rows, aims))
        is_safe = inner(axes, unit(gaps - threat.points[rows])) > -0.2
        is_open &= (self._signs[rows] != 0) | (self._exposed[rows] & is_safe)
        self._signs[rows] = np.where(is_open, signs, self._signs[rows] * (past < 0))
        leaning = (2 * inner(ways[rows], away) + 1.4).clip(0, 1) * (3 - 3 * distances[rows] / reach).clip(
            0, 1
        )
        draws[rows] = is_open * leaning * np.minimum(_EAGERNESS * alarm[rows], 1)
        # Each waits for those just ahead, or they would wedge each other in the gap.
        ranks = np.sign(past) * distances[rows]
        senses.situation.agents.ranks[senses.members[rows]] = ranks
        spaces, others = KDTree(positions).query(positions, _HEEDED + 1, distance_upper_bound=4 * radius)
        spaces, others = spaces[:, 1:], others[:, 1:] % len(rows)
        is_ahead = inner(positions[others] - positions[:, None], ways[rows, None]) > 0.4 * spaces
        spaces = np.where(is_ahead & (ranks[others] > ranks[:, None]), spaces, np.inf).min(1)
        ways[rows] *= np.where(past < 0, spaces / radius - 2.1, 1.0).clip(0, 1)[:, None]
        return ways, draws
