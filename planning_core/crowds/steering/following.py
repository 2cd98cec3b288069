"""Follow a path or a wall."""

import math

import numpy as np
from scipy.spatial import KDTree

from ...arrays import Floats, Ints
from ...errors import InputError, PlanningError
from ...geometry.rotations import UP, cross, inner, norm, unit
from ..agents import STEP
from ..areas import along
from ..floor import FAR, locate, walk_all
from ..flow import distances_to
from ..groups import Place
from .avoidance import Avoidance
from .courses import SLOWING, Ways, finish
from .senses import Senses


def _passable(senses: Senses, line: Floats) -> Floats:
    """Leave out the points of a line that the group cannot get to, and put the rest on its ground."""
    situation, radius = senses.situation, senses.group.radius
    if senses.group.flies:
        is_open, scale = situation.scenery.clear(line, line, radius), senses.scale
        for piece in np.split(np.arange(len(line)), np.flatnonzero(np.diff(is_open)) + 1):
            middle = piece[len(piece) // 2]
            if is_open[middle] and situation.scenery.world.encloser(
                scale * line[middle], scale * senses.positions[0]
            ):
                is_open[piece] = False
        return line[is_open]
    nodes = locate(situation.floor, line, radius, 2 * radius)
    farthest = 3 * float(
        np.ptp(np.vstack([line, senses.positions]), axis=0).max() + norm(np.diff(line, axis=0)).sum()
    )
    is_open = nodes >= 0
    is_open[is_open] = np.isfinite(
        distances_to(situation.floor, senses.nodes, radius, farthest + 20)[nodes[is_open]]
    )
    return np.column_stack([line[is_open, :2], situation.floor.places[nodes[is_open], 2]])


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
        self._step, self._corridor = (
            float(np.median(norm(np.diff(line, axis=0)))),
            0.6 * senses.extent * (own.count > 1),
        )
        line = line[:-1] if self._closed else line
        self._line = line if path.moves else _passable(senses, line)
        if len(self._line) < 2:
            problem = (
                f'"{own.name}" cannot get to its path {path.name}. Move that into the open, near its ground.'
            )
            raise PlanningError(problem, "route", point=senses.scale * line[0])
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
                speeds = np.where(is_on, (left / SLOWING).clip(0.2 * speeds, speeds), speeds) * ~self.is_done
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
    onwards = np.where(is_flat, headings - inner(headings, normals)[:, None] * normals, cross(normals, UP))
    ways = unit(onwards) + normals * ((berth - distances) / berth).clip(-1.5, 1)[:, None]
    return unit(np.where(norm(normals)[:, None] > 0, ways, headings)) * senses.speeds[:, None]
