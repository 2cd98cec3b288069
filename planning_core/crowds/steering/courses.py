"""Make for a goal."""

import math

import numpy as np

from ...arrays import Floats, Ints, Mask
from ...compiled import kernel
from ...geometry.rotations import norm, unit
from ..agents import ARRIVED, GONE, STEP, UNDER_WAY
from ..areas import spaced_out
from ..floor import Floor, locate
from ..flow import distances_to, downhill
from ..groups import Place
from ..pedestrians import Pedestrians
from ..scatter import open_air
from .senses import Senses

SLOWING, _PATIENCE = 1.0, 3.0  # seconds: to stop; after which one that is near and gets no nearer stays put
_RESURVEY = 1.0  # seconds
_PURPOSE = 11


class Ways:
    """Straight to a point. On the ground, round the walls that hide it."""

    def __init__(self, senses: Senses) -> None:
        self._senses, self._lengths, self._surveyed = senses, np.zeros(0, np.float32), -math.inf
        self._ends = np.zeros(0, np.int32)

    def towards(self, points: Floats) -> Floats:
        """Return (N, 3) unit directions for (N, 3) points."""
        senses, situation = self._senses, self._senses.situation
        offsets = points - senses.positions
        ways, radius = unit(offsets * senses.free_axes), senses.group.radius
        if senses.group.flies:
            return ways
        rows = np.flatnonzero((senses.states != GONE) & (norm(offsets) > 2 * radius))
        rows = rows[~senses.reaches(rows, points[rows], 0.7 * radius)]
        if len(rows) and situation.seconds >= self._surveyed + _RESURVEY:
            ends = locate(situation.floor, points[rows], radius, 4 * radius + 2)
            ends, self._surveyed = np.unique(ends[ends >= 0]), situation.seconds
            if not np.array_equal(ends, self._ends):
                farthest = 3 * float(norm(offsets[rows]).max()) + 40
                self._ends, self._lengths = ends, distances_to(situation.floor, ends, radius, farthest)
        _descend(situation.floor, self._lengths, senses.nodes, rows if len(self._ends) else rows[:0], ways)
        return ways


@kernel
def _descend(floor: Floor, lengths: Floats, nodes: Ints, rows: Ints, ways: Floats) -> None:
    for row in rows:
        x, y = downhill(floor, lengths, int(nodes[row]))
        if x or y:
            ways[row, 0], ways[row, 1] = x, y


def finish(senses: Senses, rows: Mask) -> None:
    """Mark some agents as having come to their goal."""
    senses.states[rows & (senses.states == UNDER_WAY)] = GONE if senses.group.leaves else ARRIVED


class Seeking:
    """At full speed to the nearest point of the nearest goal, and past it."""

    def __init__(self, senses: Senses) -> None:
        self._senses, self._ways = senses, Ways(senses)
        self.gaps, self._is_in_sight = (
            np.full(len(senses.members), np.inf),
            np.zeros(len(senses.members), bool),
        )

    def is_within(self, gap: float) -> Mask:
        """Tell who is that near to a goal, with no wall between."""
        return self._is_in_sight & (self.gaps < gap)

    def velocities(self) -> Floats:
        senses = self._senses
        seen = [senses.sight(goal) for goal in senses.group.goals]
        nearest = np.argmin([each.gaps for each in seen], axis=0)
        points = np.array([each.points for each in seen])[nearest, np.arange(len(nearest))]
        offsets = points - senses.positions
        if not senses.group.flies:  # a marker may float above its floor
            offsets[:, 2] -= offsets[:, 2].clip(0, 2)
        self.gaps = norm(offsets) - senses.radii
        rows = np.flatnonzero(self.gaps < senses.spacing + senses.extent)
        # The goal itself may be solid, so the way need only be free up to its side.
        shares = (1 - 2 * senses.radii / (norm(offsets) + 1e-9)).clip(0, 1)[:, None]
        self._is_in_sight[:] = False
        self._is_in_sight[rows] = senses.reaches(rows, (senses.positions + shares * offsets)[rows])
        return self._ways.towards(senses.positions + offsets) * senses.speeds[:, None]


class Arriving:
    """Each slows to a stop on a spot of its own. Goals are dealt out evenly."""

    def __init__(self, senses: Senses) -> None:
        self._senses, situation, own = senses, senses.situation, senses.group
        self.left = np.full(own.count, np.inf)
        self._on_foot = None if own.flies else Pedestrians(situation, senses.number)
        self._wishes = np.zeros((own.count, 3))
        if own.flies:
            random = situation.random(senses.number, _PURPOSE)
            self._goals, self._spots = (
                random.permutation(own.count) % len(own.goals),
                np.zeros((own.count, 3)),
            )
            for number, goal in enumerate(own.goals[: own.count]):
                self._spots[self._goals == number] = self._find_spots(
                    goal, (self._goals == number).sum(), random
                )
            self._least, self._waited = np.full(own.count, np.inf), np.zeros(own.count)

    def _find_spots(self, goal: Place, count: int, random: np.random.Generator) -> Floats:
        senses = self._senses
        points = open_air(senses.situation, goal, count, 1.3 * senses.group.radius, random)
        if not len(points) or (goal.shape == "point" and (senses.group.leaves or count == 1)):
            return goal.centre()
        return np.resize(points[spaced_out(points, senses.spacing, count)], (count, 3))

    def velocities(self) -> Floats:
        senses, situation = self._senses, self._senses.situation
        if self._on_foot is not None:
            wishes = situation.agents.wishes[situation.rows(senses.number)]
            wishes[:] = 0.0
            self._on_foot.think()
            return wishes.copy()
        goals, seconds = senses.group.goals, situation.seconds
        now, then = (
            np.array([goal.shift(seconds + later) for goal in goals])[self._goals] for later in (0, STEP)
        )
        offsets = self._spots + now - senses.positions
        self.left = norm(offsets)
        is_nearer = self.left < self._least - senses.radii
        self._least[is_nearer], self._waited = (
            self.left[is_nearer],
            np.where(is_nearer, 0, self._waited + STEP),
        )
        there = 2 * senses.radii + STEP * senses.speeds
        is_near = self.left < senses.extent + 2 * senses.spacing
        finish(senses, (self.left < there) | (is_near & (self._waited > _PATIENCE)))
        speeds = np.minimum(senses.speeds, np.inf if senses.group.leaves else self.left / SLOWING)
        # One that has arrived lets itself drift a little, or it would circle its spot for ever.
        speeds *= np.where(senses.states == ARRIVED, (self.left / (there + senses.spacing) - 1).clip(0, 1), 1)
        return unit(offsets) * speeds[:, None] + (then - now) / STEP
