"""Walk with a bulky load, alone or as a team: bearers and prop keep their places as if they were one body.

Dijkstra's search runs over a lattice of places and headings, and the way is then smoothed against the same
clearance fields. Lengths are the World's metres, and the ground must be about level.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.interpolate import CubicSpline, PchipInterpolator
from scipy.ndimage import distance_transform_edt, gaussian_filter1d, map_coordinates
from scipy.optimize import minimize
from scipy.sparse import csr_matrix
from scipy.sparse.csgraph import dijkstra
from scipy.spatial import ConvexHull

from ..arrays import Floats
from ..body import tracks as tr
from ..body.tracks import Tracks
from ..geometry.lines import interpolated
from ..geometry.rigid import all_placed, inverted, level, placed
from ..geometry.rotations import UP, about, facing, norm, wrapped, yaw_of
from ..geometry.scenery import Scenery
from ..geometry.world import Obstacle, World
from ..locomotion.footsteps import plan_steps
from ..locomotion.guides import paces_along
from ..locomotion.lanes import evenly
from ..locomotion.passages import StuckError
from ..motion.easing import RATE, blurred, ease
from ..motion.footprints import Guide
from ..motion.gait import Gait, step_length, usual_speed
from ..progress import Steps
from ..search.graphs import way_to
from .person import Person
from .walks import Carry
from .workers import Station
from .worksite import Worksite

# In an adult's metres.
_CELL, _MARGINS, _LIKED_ROOM, _LEAST_ROOM, _UNEVEN = 0.06, (1.3, 4.0), 0.22, 0.022, 0.1
_HEADINGS, _MOST_CELLS = 36, 14_000
_MOVES = np.array([(1, 0, 0), (0, 1, 0), (1, 1, 0), (1, -1, 0), (0, 0, 1)])
_BACKWARDS, _SIDEWAYS = 1.5, 2.2  # times the effort of walking forwards


class _Outline(NamedTuple):
    """Points that must keep off things, in the formation's frame, and the field that says how far they do."""

    points: Floats  # (K, 2)
    room: Floats  # (X, Y) on the lattice


class _Floor:
    """The lattice. A state is a place and a heading against that at the start."""

    def __init__(
        self, site: Worksite, start: Station, move: Floats, obstacles: Sequence[Obstacle], margin: float
    ) -> None:
        people = [each for each in site.workers if each.number in start.crew and isinstance(each, Person)]
        frames = np.array([start.footings[each.number].frame for each in people])
        self.scale, self.origin = site.scale, frames[:, :3, 3].mean(0)
        self._bearers, self._facings = frames[:, :2, 3] - self.origin[:2], yaw_of(frames[:, :3, 0])
        corners = all_placed(start.placement, site.prop.corners) - self.origin
        self.goal = np.append((placed(move, self.origin) - self.origin)[:2], yaw_of(move[:, 0]))
        self.radius = float(max(norm(corners[:, :2]).max(), norm(self._bearers).max() + 0.3 * self.scale))
        reach = self.radius + margin * self.scale
        low, high = np.minimum(self.goal[:2], 0) - reach, np.maximum(self.goal[:2], 0) + reach
        self.cell = max(_CELL * self.scale, float(np.sqrt(np.prod(high - low) / _MOST_CELLS)))
        self.low = self.cell * np.floor(low / self.cell)
        self.shape = tuple(np.ceil((high - self.low) / self.cell).astype(int).tolist())
        flat = self.low + self.cell * np.moveaxis(np.indices(self.shape), 0, -1)
        places = self.origin + np.pad(flat, ((0, 0), (0, 0), (0, 1)))
        worlds, most = [Scenery(each, 1.0) for each in (site.world, World(obstacles))], 0.6 * self.scale

        def room(bottom: float, top: float) -> Floats:
            return np.min(
                [each.nearest(places + bottom * UP, places + top * UP, most).distances for each in worlds],
                axis=0,
            )

        rise = _UNEVEN * self.scale + abs(move[2, 3])
        ground = worlds[0].ground(places, rise, rise).found
        inland = self.cell * distance_transform_edt(ground)
        height = max(each.scale * each.site.carriage.heights[0] for each in people)
        body = np.minimum(room(rise + 0.3 * self.scale, height - 0.2 * self.scale), inland)
        # Only what is beside the prop counts, and not what it is held above.
        under = worlds[0].nearest(places + corners[:, 2].min() * UP, places + corners[:, 2].max() * UP, most)
        beside = norm((under.points - places)[..., :2]) > 0.5 * under.distances
        load = np.minimum(
            np.where(beside | (under.distances < 1e-6), under.distances, most),
            worlds[1].nearest(places, places + height * UP, most).distances,
        )
        rim = corners[ConvexHull(corners[:, :2], qhull_options="QJ").vertices]
        self.outlines = [
            _Outline(evenly(np.vstack([rim, rim[:1]]) / self.scale)[1][:, :2] * self.scale, load)
        ]
        for person, place, heading in zip(people, self._bearers, self._facings, strict=True):
            depth, width = (
                person.scale * (person.site.carriage.half_depth + 0.02),
                person.scale * (person.site.carriage.half_width + 0.02),
            )
            across = np.outer([-1, 1], max(width - depth, 0) * facing(heading + np.pi / 2)[:2])
            self.outlines.append(_Outline(place + across, body - depth))

    def clearances(self, states: Floats) -> Floats:
        """Return (N, K) for (N, 3) states."""
        turns, found = about(UP, states[:, 2])[:, :2, :2], []
        for points, room in self.outlines:
            cells = (states[:, None, :2] + points @ turns.swapaxes(1, 2) - self.low) / self.cell
            found.append(map_coordinates(room, np.moveaxis(cells, -1, 0), order=1, mode="constant"))
        return np.hstack(found)

    def efforts(self, states: Floats, steps: Floats) -> Floats:
        """Return what (N, 3) changes of state cost the bearer who has most to do."""
        arms = self._bearers @ about(UP, states[:, 2] + np.pi / 2)[:, :2, :2].swapaxes(1, 2)
        moves, ways = steps[:, None, :2] + steps[:, None, 2:] * arms, states[:, 2:] + self._facings
        ahead = moves[..., 0] * np.cos(ways) + moves[..., 1] * np.sin(ways)
        aside = moves[..., 1] * np.cos(ways) - moves[..., 0] * np.sin(ways)
        squares = (ahead * np.where(ahead < 0, _BACKWARDS, 1)) ** 2 + (_SIDEWAYS * aside) ** 2
        return np.sqrt(squares.mean(1) + (0.4 * self.scale * steps[:, 2]) ** 2) / self.scale

    def search(self) -> Floats | None:
        """Return (N, 3) states from the start to the goal."""
        yaws, turn = 2 * np.pi * np.arange(_HEADINGS) / _HEADINGS, 2 * np.pi / _HEADINGS
        room, pad = np.full((*self.shape, _HEADINGS), np.inf, np.float32), int(self.radius / self.cell) + 2
        for points, field in self.outlines:
            padded = np.pad(field.astype(np.float32), pad)
            for heading, yaw in enumerate(yaws):
                for x, y in np.unique(
                    pad + np.rint(points @ about(UP, yaw)[:2, :2].T / self.cell).astype(int), axis=0
                ):
                    np.minimum(
                        room[..., heading],
                        padded[x : x + self.shape[0], y : y + self.shape[1]],
                        out=room[..., heading],
                    )
        ends = np.rint(
            (np.array([np.zeros(3), self.goal]) - [*self.low, 0]) / [self.cell, self.cell, turn]
        ).astype(int)
        ends[:, 2] %= _HEADINGS
        free = room > 0.2 * self.cell
        for x, y, heading in ends:  # the lattice is coarser than the room that there is known to be
            free[x - 1 : x + 2, y - 1 : y + 2, heading] = True
        rates = 1 + 6 * (1 - room / (_LIKED_ROOM * self.scale)).clip(0) ** 2
        numbers, rows, columns, costs = np.cumsum(free).reshape(free.shape) - 1, [], [], []
        free[[0, -1]] = free[:, [0, -1]] = False
        for move in np.vstack([_MOVES, -_MOVES]):
            both = free & np.roll(free, -move, (0, 1, 2))
            efforts = self.efforts(
                np.outer(yaws, UP), np.tile(move * [self.cell, self.cell, turn], (_HEADINGS, 1))
            )
            rows.append(numbers[both])
            columns.append(np.roll(numbers, -move, (0, 1, 2))[both])
            costs.append((rates * efforts)[both])
        count, (first, last) = int(numbers.max()) + 1, numbers[tuple(ends.T)]
        graph = csr_matrix(
            (np.concatenate(costs), (np.concatenate(rows), np.concatenate(columns))), shape=(count, count)
        )
        way = way_to(last, dijkstra(graph, indices=first, return_predecessors=True)[1])
        if way[0] != first:
            return None
        cells = np.column_stack(np.unravel_index(np.searchsorted(numbers.ravel(), way), free.shape))
        states = np.vstack([np.zeros(3), cells * [self.cell, self.cell, turn] + [*self.low, 0], self.goal])
        states[:, 2] = np.unwrap(states[:, 2])
        return states

    def smoothed(self, states: Floats) -> Floats:
        """Return a way at even steps that bends little, and keeps what room it can."""
        units = np.array([1, 1, max(self.radius, 0.5 * self.scale)]) / self.scale
        covered = np.r_[0, np.cumsum(norm(np.diff(states * units, axis=0)) + 1e-9)]
        distances = np.linspace(0, covered[-1], max(round(covered[-1] / 0.1), 4) + 1)
        path = interpolated(distances, covered, states) * units

        def crowding(path: Floats) -> Floats:
            gaps = self.clearances(path / units) / self.scale
            near = (
                np.maximum(1 - gaps / _LIKED_ROOM, 0) ** 3
                + 12 * np.maximum(1 - gaps / (3 * _LEAST_ROOM), 0) ** 2
            )
            return 0.05 * (near**2).sum(1) ** 0.5

        def cost(inner: Floats) -> tuple[float, Floats]:
            path[1:-1] = inner.reshape(-1, 3)
            steps, bends, own = np.diff(path, axis=0), np.diff(path, 2, axis=0), crowding(path)
            slopes = np.column_stack([(crowding(path + 1e-4 * axis) - own) / 1e-4 for axis in np.eye(3)])
            slopes += 60 * np.diff(np.pad(bends, ((2, 2), (0, 0))), 2, axis=0) - 2 * np.diff(
                np.pad(steps, ((1, 1), (0, 0))), axis=0
            )
            return float(own.sum() + 30 * (bends**2).sum() + (steps**2).sum()), slopes[1:-1].ravel()

        path[1:-1] = minimize(
            cost, path[1:-1].ravel(), jac=True, method="L-BFGS-B", options={"maxiter": 120}
        ).x.reshape(-1, 3)
        return CubicSpline(distances, path / units)(np.linspace(0, distances[-1], 3 * len(path)))


def walk_in_formation(
    site: Worksite, start: Station, end: Station, pace: float, obstacles: Sequence[Obstacle]
) -> Steps[Carry | None]:
    """Take the prop from the footings of one station to those of another, as it is held in the first."""
    first = start.crew[0]
    move = end.footings[first].frame @ inverted(start.footings[first].frame)
    for margin in _MARGINS:
        yield site.progress
        floor = _Floor(site, start, move, obstacles, margin)
        yield site.progress
        if (states := floor.search()) is None:
            continue
        yield site.progress
        states = floor.smoothed(states)
        places = floor.origin + np.pad(states[:, :2], ((0, 0), (0, 1)))
        ground = Scenery(site.world, 1.0).ground(places, *2 * [_UNEVEN * site.scale + abs(move[2, 3])])
        rise = gaussian_filter1d(
            np.where(ground.found, ground.points[:, 2], floor.origin[2]), 12, mode="nearest"
        )
        places[:, 2] += rise - rise[0] + np.linspace(0, move[2, 3] - rise[-1] + rise[0], len(rise))
        moves = level(states[:, 2], places) @ level(0.0, -floor.origin)
        if not site.prop.fine.crosses(site.world, moves @ start.placement).any():
            try:
                return (yield from _in_step(site, start, end, moves, pace))
            except StuckError:
                continue
    return None


def _in_step(site: Worksite, start: Station, end: Station, moves: Floats, pace: float) -> Steps[Carry]:
    """Give every bearer steps along the same moves, and one clock."""
    people = [each for each in site.workers if each.number in start.crew and isinstance(each, Person)]
    frames = [moves @ start.footings[each.number].frame for each in people]
    speeds = [pace * usual_speed(each.puppet.leg_length) for each in people]
    guides, paces, idle = [], [], np.zeros(len(moves))
    for person, own, speed in zip(people, frames, speeds, strict=True):
        stand = start.footings[person.number].stand
        assert stand
        headings = np.unwrap(yaw_of(own[:, :3, 0]))
        guides.append(
            (own[:, :3, 3] / person.scale, headings + stand.heading - headings[0], idle, idle + 0.5)
        )
        paces.append(paces_along(person.site, *guides[-1], step_length(speed, person.puppet.leg_length)))
    stations, walks, clocks = np.r_[0, np.cumsum(np.max(paces, axis=0))], [], []
    marks = np.linspace(0, stations[-1], 200)
    for person, columns, speed in zip(people, guides, speeds, strict=True):
        guide, first, last = (
            Guide(stations, *columns),
            start.footings[person.number].stand,
            end.footings[person.number].stand,
        )
        assert first
        assert last
        last, gait = last.turned_to(guide.headings[-1]), Gait(person.site.carriage, speed)
        steps = yield from plan_steps(person.site, guide, first, last, site.rng, False, site.progress)
        walks.append(gait.walk(first, steps, guide, last))
        times, passed = np.array(gait.passing(first, steps, guide)).T
        clocks.append(
            np.r_[
                0,
                np.interp(marks, np.maximum.accumulate(passed) + 1e-6 * np.arange(len(passed)), times),
                (len(walks[-1]) - 1) / RATE,
            ]
        )
    shared = np.r_[0, np.cumsum(0.5 * (np.max(np.diff(clocks), axis=0) + np.mean(np.diff(clocks), axis=0)))]
    times, tracks = np.linspace(0, shared[-1], round(shared[-1] * RATE) + 1), {}
    for person, walk, clock in zip(people, walks, clocks, strict=True):
        lag = blurred(np.interp(times, shared, clock) - times, 0.35)
        own = (
            times
            + lag
            - lag[0] * ease(times, 1, 0)
            + (clock[-1] - times[-1] - lag[-1]) * ease(times[::-1], 1, 0)
        )
        tracks[person.number] = Tracks(
            PchipInterpolator(np.arange(len(walk)), walk.values)(own.clip(0, clock[-1]) * RATE),
            walk.limb_count,
        )

    # The prop is at that point of its way which best fits where the bearers really are.
    fine = np.linspace(0, len(moves) - 1, 4 * len(moves))
    path = CubicSpline(
        np.arange(len(moves)), np.column_stack([moves[:, :3, 3], np.unwrap(yaw_of(moves[:, :3, 0]))])
    )
    misfit = np.zeros((len(times), len(fine)))
    for person, (places, headings, *_) in zip(people, guides, strict=True):
        trunk, wanted = (
            tracks[person.number].trunk,
            CubicSpline(np.arange(len(moves)), np.column_stack([places[:, :2], 0.3 * headings]))(fine),
        )
        real = np.column_stack([trunk[:, :2], 0.3 * (trunk[:, tr.YAW] + trunk[:, tr.TWIST])])
        misfit += sum((real[:, axis, None] - wanted[:, axis]) ** 2 for axis in range(3))
    rows = blurred(np.maximum.accumulate(fine[misfit.argmin(1)]), 0.13)
    rows += ease(times[::-1], 0.6, 0) * (fine[-1] - rows[-1]) - ease(times, 0.6, 0) * rows[0]
    bob = blurred(
        np.mean([each.scale * tracks[each.number].trunk[:, tr.HEIGHT] for each in people], axis=0), 0.08
    )
    shifts, yaws = path(rows)[:, :3], path(rows)[:, 3]
    bob -= shifts[:, 2]
    bob -= np.interp(times, times[[0, -1]], bob[[0, -1]])
    return Carry(tracks, level(wrapped(yaws), shifts + np.outer(0.8 * bob, UP)))
