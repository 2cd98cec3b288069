"""The Stage: a World, and the obstacles that move in it. Times are seconds from the start of a task."""

import functools
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ..arrays import Floats, Ints, Mask
from .rigid import all_placed, inverted, placed, sampled, turns_between
from .rotations import norm
from .sampling import ranks_within
from .world import Obstacle, World

_MOST_STEPS = 256  # between two samples
_SHAPES_KEPT = 400
_SHAPE_STEP, _MOST_SHAPE_STEPS = 0.02, 16  # metres between the shapes that are made up between two samples


class Track(NamedTuple):
    """Rigid placements at increasing times. Before the first and after the last it holds still."""

    times: Floats  # (K,) with K > 1
    placements: Floats  # (K, 4, 4)

    def at(self, times: Floats | float) -> Floats:
        moments, rows = np.unique(np.ravel(times), return_inverse=True)
        found = sampled(self.placements, np.interp(moments, self.times, np.arange(len(self.times))))
        return found[rows].reshape(*np.shape(times), 4, 4)

    def sets_off(self, tolerance: float) -> float:
        """Return the last time at which it is still where it began. Infinite if it always is."""
        away = np.abs(self.placements - self.placements[0]).max((1, 2)) > tolerance
        return float(self.times[away.argmax() - 1]) if away.any() else np.inf


class View(NamedTuple):
    """What an obstacle is at some of the times that were asked for."""

    rows: Ints
    world: World
    placements: Floats | None  # (rows, 4, 4) of that World, unless it is in place


class Mover(ABC):
    """An obstacle that is known at K times.

    Attributes:
        covered: (K,) the farthest that any of its points has travelled by then.
        boxes: (K, 2, 3) lowest and highest corner. Inside out while it is not there.
    """

    name: str
    times: Floats
    covered: Floats
    boxes: Floats

    @abstractmethod
    def views(self, times: Floats) -> Iterator[View]:
        """Yield nothing for times at which it is not there."""

    def _before(self, times: Floats) -> Ints:
        return np.clip(np.searchsorted(self.times, times, "right") - 1, 0, len(self.times) - 1)

    def travel(self, times: Floats) -> Floats:
        """Return a bound on how far it moves from each of some times to the next."""
        return np.abs(np.diff(np.interp(times, self.times, self.covered), append=0))

    def is_near(self, times: Floats, low: Floats, high: Floats) -> Mask:
        """Tell whether it may be in (N, 3) boxes at (N,) times."""
        before = self._before(times)
        boxes = self.boxes[[before, np.minimum(before + 1, len(self.times) - 1)]]
        return ((boxes[:, :, 0].min(0) <= high) & (boxes[:, :, 1].max(0) >= low)).all(-1)


class RigidMover(Mover):
    def __init__(self, name: str, surface: World, track: Track, present: Mask | None = None) -> None:
        """Take its triangles in its own frame, and in which of the track's samples it is there."""
        self.name, self.surface, self.track, self.times = name, surface, track, track.times
        self.present = np.ones(len(track.times), bool) if present is None else present
        centre, half = surface.tree.boxes[0].reshape(2, 3)
        middles, halves = placed(track.placements, centre), np.abs(track.placements[:, :3, :3]) @ half
        turns = norm(turns_between(track.placements[:-1], track.placements[1:]))
        self.covered = np.r_[0, np.cumsum(norm(np.diff(middles, axis=0)) + turns * norm(half))]
        bulge = 0.125 * turns.max() ** 2 * (norm(centre) + norm(half))
        self.boxes = np.stack([middles - halves - bulge, middles + halves + bulge], axis=1)
        self.boxes[~self.present] = [[np.inf], [-np.inf]]

    def views(self, times: Floats) -> Iterator[View]:
        if len(rows := np.flatnonzero(self.present[self._before(times)])):
            yield View(rows, self.surface, self.track.at(times[rows]))


class ChangingMover(Mover):
    """A mesh that deforms, grows or is rebuilt, such as another character."""

    def __init__(self, name: str, times: Floats, meshes: Sequence[tuple[Floats, Ints]]) -> None:
        """Take its (V, 3) vertices and (T, 3) triangles at each time. It is not there without any."""
        self.name, self.times, self._meshes = name, times, meshes
        self._flows = np.array(
            [
                len(first[0]) == len(second[0]) > 0 and (first[1] is second[1])
                for first, second in zip(meshes, [*meshes[1:], meshes[-1]], strict=True)
            ]
        )
        steps = [
            float(norm(second[0] - first[0]).max()) if flows else 0.0
            for first, second, flows in zip(meshes, meshes[1:], self._flows, strict=False)
        ]
        self.covered = np.r_[0, np.cumsum(steps)]
        self._steps = np.clip(np.ceil(np.r_[steps, 0] / _SHAPE_STEP), 1, _MOST_SHAPE_STEPS)
        self.boxes = np.array(
            [[points.min(0, initial=np.inf), points.max(0, initial=-np.inf)] for points, _ in meshes]
        )
        self._shape = functools.lru_cache(_SHAPES_KEPT)(self._make_shape)

    def _make_shape(self, place: float) -> World:
        before = int(place)
        points, triangles = self._meshes[before]
        if place > before:
            points = points + (place - before) * (self._meshes[before + 1][0] - points)
        return World([Obstacle(self.name, points[triangles].astype(float))])

    def views(self, times: Floats) -> Iterator[View]:
        before, places = self._before(times), np.interp(times, self.times, np.arange(len(self.times)))
        steps = self._steps[before]
        places = before + np.round((places - before) * steps) / steps * self._flows[before]
        for place in np.unique(places).tolist():
            if len(self._meshes[int(place)][1]):
                yield View(np.flatnonzero(places == place), self._shape(place), None)


class _Scenery(Mover):
    """All that stands still, as a Mover."""

    def __init__(self, world: World) -> None:
        self.name, self._world, self.times, self.covered = "", world, np.zeros(1), np.zeros(1)
        self.boxes = np.array([[[-np.inf] * 3, [np.inf] * 3]])

    def views(self, times: Floats) -> Iterator[View]:
        yield View(np.arange(len(times)), self._world, None)


class Passes(NamedTuple):
    """How near C segments come to anything, from each of T samples until the next."""

    distances: Floats  # (T, C) the limit where nothing is nearer
    shares: Floats  # (T, C) of the way to the next sample at which that is
    points: Floats  # (T, C, 3) on the obstacle
    movers: Ints  # (T, C) of `Stage.layers`, or -1
    triangles: Ints  # (T, C) rows of the tree that it has then


class Stage:
    """Attributes:
    layers: What stands still, and then each mover.
    """

    def __init__(self, world: World, movers: Iterable[Mover] = ()) -> None:
        self.world, self.movers = world, tuple(movers)
        self.layers: tuple[Mover, ...] = (_Scenery(world), *self.movers)

    def including(self, *movers: Mover) -> "Stage":
        return Stage(self.world, (*self.movers, *movers))

    def owner(self, layer: int, triangle: int) -> str:
        return self.layers[layer].name if layer else self.world.owner(triangle)

    def obstacles_at(self, time: float, movers: Iterable[Mover] | None = None) -> list[Obstacle]:
        """Return the movers, or some of them, as they are at a time."""
        return [
            Obstacle(mover.name, each.triangles if at is None else all_placed(at[0], each.triangles))
            for mover in (self.movers if movers is None else movers)
            for _, world, at in mover.views(np.array([time]))
            for each in world.obstacles
        ]

    def around(self, time: float, point: Floats, radius: float) -> World:
        """Return the obstacles that are near a point at a time, as they are then."""
        return World(
            each
            for each in (*self.world.obstacles, *self.obstacles_at(time))
            if (each.triangles.min((0, 1)) - radius < point).all()
            and (each.triangles.max((0, 1)) + radius > point).all()
        )

    def sweep(
        self, times: Floats, ends: Floats, limits: Floats, step: float, joined: Mask | bool = True
    ) -> Passes:
        """Follow (T, C, 2, 3) segments, which move straight from one sample to the next if that is `joined`.

        Wherever they could come within their (T, C) limits of a surface, they are looked at each time that
        they or it have moved by `step`. So a fast obstacle cannot pass between two samples unseen.
        Segments with a limit of 0 are passed over.
        """
        shape, limits = ends.shape[:2], np.broadcast_to(limits, ends.shape[:2])
        joined = np.broadcast_to(joined, len(times)) & (np.arange(len(times)) < len(times) - 1)
        following = np.arange(len(times)) + joined
        own_travel = np.maximum(*np.moveaxis(norm(ends[following] - ends), -1, 0))
        passes = Passes(limits.copy(), np.zeros(shape), np.zeros((*shape, 3)), *np.full((2, *shape), -1))
        coordinates = np.ascontiguousarray(
            ends.reshape(len(ends), -1, 3).swapaxes(1, 2)
        )  # reduces far faster
        low, high = coordinates.min(2, initial=np.inf), coordinates.max(2, initial=-np.inf)
        for layer, mover in enumerate(self.layers):
            travel = own_travel + (mover.travel(times) * joined)[:, None]
            reach = limits + np.where(travel > step, travel, 0)
            margin = reach.max(1, initial=0)[:, None]
            is_near = mover.is_near(times, low - margin, high + margin)
            is_near |= mover.is_near(times[following], low - margin, high + margin)
            rows, columns = np.nonzero(is_near[:, None] & (limits > 0))
            if not len(rows):
                continue
            distances, points, triangles = _nearest(
                mover, times[rows], ends[rows, columns], reach[rows, columns]
            )
            # A segment comes no nearer than it travels. A mover that is not there yet says nothing.
            is_doubtful = (triangles != -1) & (travel[rows, columns] > step)
            counts = np.minimum(np.ceil(travel[rows, columns] / step), _MOST_STEPS).astype(int)
            spare = (distances - limits[rows, columns]) / (travel[rows, columns] + 1e-30) * (triangles >= 0)
            firsts = np.maximum((spare * counts).astype(int), 1)
            extra = np.maximum(counts - firsts, 0) * is_doubtful
            which = np.repeat(np.arange(len(rows)), extra)
            ranks = ranks_within(extra)
            shares = (firsts[which] + ranks) / counts[which]
            at, on = rows[which], columns[which]
            between = ends[at, on] + shares[:, None, None] * (ends[at + 1, on] - ends[at, on])
            more = _nearest(mover, times[at] + shares * (times[at + 1] - times[at]), between, limits[at, on])
            rows, columns, shares = np.r_[rows, at], np.r_[columns, on], np.r_[np.zeros(len(rows)), shares]
            distances, points, triangles = map(
                np.concatenate, zip((distances, points, triangles), more, strict=True)
            )
            nearer = np.flatnonzero((triangles >= 0) & (distances < passes.distances[rows, columns]))
            nearer = nearer[np.argsort(-distances[nearer])]  # the nearest is written last
            values = distances, shares, points, np.full(len(rows), layer), triangles
            for table, column in zip(passes, values, strict=True):
                table[rows[nearer], columns[nearer]] = column[nearer]
        return passes


def _nearest(mover: Mover, times: Floats, ends: Floats, limits: Floats) -> tuple[Floats, Floats, Ints]:
    """Return distances, points and triangles for (N, 2, 3) segments. A triangle of -2 means no mover."""
    distances, points, triangles = limits.copy(), np.zeros((len(times), 3)), np.full(len(times), -2)
    for rows, world, placements in mover.views(times) if len(times) else ():
        local = ends[rows] if placements is None else placed(inverted(placements)[:, None], ends[rows])
        found = world.nearest(local[:, 0], local[:, 1], limits[rows])
        distances[rows], triangles[rows] = found.distances, found.triangles
        points[rows] = found.points if placements is None else placed(placements, found.points)
    return distances, points, triangles
