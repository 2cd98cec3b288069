"""Where a group is led by what stays put: its goals, its path, and walls."""

import math

import numpy as np
from scipy.spatial import KDTree

from ...arrays import Floats, Ints
from ...compiled import kernel
from ...errors import InputError
from ...geometry.rotations import UP, inner, norm, unit
from ..agents import ARRIVED, GONE, STEP, UNDER_WAY
from ..areas import along, spaced_out
from ..floor import FAR, Floor, locate, walk_all
from ..flow import distances_to, downhill
from ..groups import Place
from ..pedestrians import Pedestrians
from ..scatter import open_air
from .avoidance import Avoidance
from .senses import Senses

_SLOWING, _PATIENCE = 1.0, 3.0  # seconds: to stop; after which one that is near and gets no nearer stays put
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
        if len(rows) and len(self._lengths):
            _descend(situation.floor, self._lengths, senses.nodes, rows, ways)
        return ways


@kernel
def _descend(floor: Floor, lengths: Floats, nodes: Ints, rows: Ints, ways: Floats) -> None:
    for row in rows:
        x, y = downhill(floor, lengths, int(nodes[row]))
        if x or y:
            ways[row, 0], ways[row, 1] = x, y


def finish(senses: Senses, rows: Ints) -> None:
    """Mark some agents as having come to their goal."""
    senses.states[rows & (senses.states == UNDER_WAY)] = GONE if senses.group.leaves else ARRIVED


class Seeking:
    """At full speed to the nearest point of the nearest goal, and past it."""

    def __init__(self, senses: Senses) -> None:
        self._senses, self._ways = senses, Ways(senses)
        self.gaps = np.full(len(senses.members), np.inf)

    def velocities(self) -> Floats:
        senses = self._senses
        seen = [senses.sight(goal) for goal in senses.group.goals]
        nearest = np.argmin([each.gaps for each in seen], axis=0)
        points = np.array([each.points for each in seen])[nearest, np.arange(len(nearest))]
        offsets = points - senses.positions
        if not senses.group.flies:  # a marker may float above its floor
            offsets[:, 2] -= offsets[:, 2].clip(0, 2)
        self.gaps = norm(offsets) - senses.radii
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
        speeds = np.minimum(senses.speeds, np.inf if senses.group.leaves else self.left / _SLOWING)
        # One that has arrived lets itself drift a little, or it would circle its spot for ever.
        speeds *= np.where(senses.states == ARRIVED, (self.left / (there + senses.spacing) - 1).clip(0, 1), 1)
        return unit(offsets) * speeds[:, None] + (then - now) / STEP


class PathFollowing:
    """Each joins the path where it is nearest, and keeps its lane within a corridor round it."""

    def __init__(self, senses: Senses, path: Place, stops: bool) -> None:
        """With `stops`, they arrive at the end of an open path."""
        self._senses, self._path, self._ways, self._stops = senses, path, Ways(senses), stops
        own = senses.group
        line = (
            along(path.data, 0.5 * own.radius + 0.02 * own.speed)
            if path.shape == "line"
            else np.zeros((2, 3))
        )
        if np.ptp(line, axis=0).max() < 1e-6:
            raise InputError(f'The path {path.name} of "{own.name}" has no length. Choose a curve.')
        self._closed = bool(np.allclose(path.data[0], path.data[-1]))
        self._line = line[:-1] if self._closed else line
        self._step = float(np.median(norm(np.diff(line, axis=0))))
        self._corridor = 0.6 * senses.extent * (own.count > 1)
        if not own.flies:  # a curve is often drawn above its ground
            nodes = locate(senses.situation.floor, self._line, 0.0, 1.0)
            self._line[nodes >= 0, 2] = senses.situation.floor.places[nodes[nodes >= 0], 2]
        self._stations = KDTree(self._line).query(senses.positions)[1]
        self._ahead = math.ceil((2 * own.radius + 0.9 * own.speed) / self._step)
        self.is_done = np.zeros(own.count, bool)

    def _at(self, stations: Ints) -> Floats:
        stations = stations % len(self._line) if self._closed else stations.clip(0, len(self._line) - 1)
        return self._line[stations] + self._path.shift(self._senses.situation.seconds)

    def velocities(self) -> Floats:
        senses, speeds = self._senses, self._senses.speeds
        # Only the stretch just ahead counts, so that a path may cross itself.
        window = self._stations[:, None] + np.arange(self._ahead + 1)
        self._stations = self._stations + norm(self._at(window) - senses.positions[:, None]).argmin(1)
        aside = (senses.positions - self._at(self._stations)) * senses.free_axes
        aside *= np.minimum(0.9, self._corridor / (norm(aside) + 1e-9))[:, None]
        aims = self._at(self._stations + self._ahead)
        rows = np.arange(len(aims))
        aims += aside * senses.reaches(rows, aims + aside, senses.group.radius)[:, None]
        if not self._closed:
            # The later one comes, the farther back it stops.
            abreast = (1 + 1.5 * self._corridor / senses.spacing) ** (senses.dimensions - 1)
            queue = (self._stops and not senses.group.leaves) * self.is_done.sum() * senses.spacing / abreast
            left = (len(self._line) - 1 - self._stations) * self._step - queue
            is_on = norm(senses.positions - self._at(self._stations)) < self._corridor + 2 * senses.spacing
            self.is_done |= is_on & (left < senses.radii + 2 * STEP * norm(senses.velocities))
            if self._stops:
                finish(senses, self.is_done)
            if self._stops and not senses.group.leaves:
                speeds = np.where(is_on, (left / _SLOWING).clip(0.2 * speeds, speeds), speeds) * ~self.is_done
        return self._ways.towards(aims) * speeds[:, None]


def along_walls(senses: Senses, avoidance: Avoidance, headings: Floats) -> Floats:
    """Return velocities that keep the nearest wall on the right. With none near, they go straight on."""
    own = senses.group
    berth, nodes = 2 * own.radius + 0.25 * own.speed, senses.nodes
    points = senses.positions + 0.3 * senses.velocities
    if not own.flies:
        nodes = walk_all(senses.situation.floor, nodes, senses.positions, points)
        points, nodes = (
            np.where(nodes[:, None] < 0, senses.positions, points),
            np.where(nodes < 0, senses.nodes, nodes),
        )
    distances, normals = avoidance.walls_at(points, nodes, max(FAR, 10 * berth) if own.flies else FAR)
    # Over ground or under a ceiling there is no right, so it keeps its heading.
    is_flat = np.abs(normals[:, 2:]) > 0.8
    onwards = np.where(is_flat, headings - inner(headings, normals)[:, None] * normals, np.cross(normals, UP))
    ways = unit(onwards) + normals * ((berth - distances) / berth).clip(-1.5, 1)[:, None]
    return unit(np.where(normals.any(1)[:, None], ways, headings)) * senses.speeds[:, None]
