"""The prop's path from one placement to another, with the feet still. Lengths are the World's metres.

It is a B-spline that lifts, leaves, crosses over, enters and sets down. Each part is first chosen from the
ways that people use, and then all are refined together by the cross-entropy method.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from scipy.interpolate import BSpline, make_interp_spline

from ..arrays import Floats
from ..geometry.rigid import all_placed, inverted, placed, rigid, turns_between
from ..geometry.rotations import UP, about, apply, from_vectors, norm, reject, unit
from ..geometry.scenery import Scenery
from ..geometry.world import World
from ..progress import Progress, Steps
from .prop import Prop
from .workers import Bulk

ROWS = 12  # of a path, from one station to the next
# In an adult's metres.
_STATION_GAP, _ROOM, _ROOM_FOR_A_HAND, _ROOM_FROM_A_BODY = 0.075, 0.035, 0.018, 0.035
_KNOTS = np.r_[np.zeros(3), np.linspace(0, 1, 5), np.ones(3)]
_COARSE, _FINE = np.linspace(0, 1, 31), np.linspace(0, 1, 241)
_LIFT, _EXIT, _MIDDLE, _ENTRY, _DROP, _TURNING = range(6)  # the rows of a design
_BAD = 0.6


class End(NamedTuple):
    """Where a stroke begins or ends."""

    placement: Floats
    way_out: Floats | None  # (3,) the move that frees it, if it rests on something
    hands: Bulk  # that hold it there, in its own frame
    worker: Floats  # (3,) where whoever handles it is


class Stroke:
    def __init__(
        self,
        prop: Prop,
        world: World,
        scale: float,
        ends: tuple[End, End],
        bodies: Callable[[Floats], Bulk],
        spot: Floats | None,
        long_way: bool,
        swing: float,
    ) -> None:
        """It turns at the (3,) `spot`, if there is one, and with `long_way` by more than half a turn.

        Half way it has also been swung about the vertical by so many radians.

        `bodies` gives the workers as they would be with the prop in a placement.
        """
        self._prop, self._world, self._scale, self._ends, self._spot = prop, world, scale, ends, spot
        self._centres = np.array([placed(end.placement, prop.centre) for end in ends])
        self._turn = turns_between(ends[0].placement, ends[1].placement)
        self._turn, self._swing = self._turn - 2 * np.pi * long_way * unit(self._turn), swing
        self.blocker: str | None = None
        places = np.linspace(0, 1, 5)
        bulks = [bodies(each) for each in self._placements(self._plain()[None], places)[0]]
        self._bodies = Bulk(
            make_interp_spline(places, [each.ends for each in bulks], 1)(_COARSE), bulks[0].radii
        )

    def _placements(self, designs: Floats, places: Floats) -> Floats:
        """Return (D, N, 4, 4) for (D, 6, 3) designs."""
        lift, leave, middle, enter, drop, turning = designs.swapaxes(0, 1)
        first, last = self._centres[0] + lift, self._centres[1] + drop
        crossing = 0.5 * (first + leave + last + enter) + middle
        points = [first - lift, first, first + leave, crossing, last + enter, last, last - drop]
        shares = np.column_stack([0 * lift[:, :2], np.sort(turning.clip(0, 1)), 1 + 0 * lift[:, :2]])
        weights = BSpline.design_matrix(places, _KNOTS, 3).toarray()
        turns = from_vectors((shares @ weights.T)[..., None] * self._turn) @ self._ends[0].placement[:3, :3]
        turns = about(UP, self._swing * np.sin(np.pi * shares @ weights.T) ** 2) @ turns
        return rigid(turns, weights @ np.stack(points, axis=1) - turns @ self._prop.centre)

    def _away(self, placements: Floats) -> list[Floats]:
        """Return for either end about how far the prop has moved from it."""
        return [norm(placed(placements, self._prop.centre) - each) for each in self._centres]

    def _is_freed(self, placements: Floats) -> Floats:
        """Until it is off its support, it may be as deep in that as it was put."""
        freed = np.ones(placements.shape[:-2], bool)
        for end in self._ends:
            if end.way_out is not None:
                moves = norm(all_placed(placements - end.placement, self._prop.extremes)).max(-1)
                freed &= moves > 1.3 * norm(end.way_out) + 0.002 * self._scale
        return freed

    def _faults(self, designs: Floats) -> tuple[Floats, Floats]:
        """Return for each design how badly it comes near things, and how awkward it is otherwise."""
        placements, scale, prop = self._placements(designs, _COARSE), self._scale, self._prop
        away = np.minimum(*self._away(placements))
        room = np.minimum(0.3 * away + 1e-4 * scale, _ROOM * scale)
        gaps = prop.rough.gaps(self._world, placements.reshape(-1, 4, 4), room.ravel()).distances.reshape(
            room.shape
        )
        faults = (
            (1 - gaps / room) ** 2 * 0.5 * room / (_ROOM * scale) + 4 * (gaps < 1e-6 * scale)
        ) * self._is_freed(placements)

        def shortfalls(world: World, ends: Floats, wanted: Floats) -> Floats:
            near = Scenery(world, 1.0).nearest(ends[..., 0, :], ends[..., 1, :], wanted)
            return (wanted - near.distances).max(-1, initial=0)

        for end, half in zip(self._ends, (_COARSE < 0.5, _COARSE >= 0.5), strict=True):
            wanted = end.hands.radii + np.minimum(0.2 * away[:, half, None], _ROOM_FOR_A_HAND * scale)
            short = shortfalls(self._world, all_placed(placements[:, half], end.hands.ends), wanted)
            faults[:, half] += 0.5 * (short / (_ROOM_FOR_A_HAND * scale)) ** 2
        centres = placed(placements, prop.centre)
        inside = placed(inverted(placements)[:, :, None, None], self._bodies.ends)
        short = shortfalls(
            prop.surface,
            inside,
            self._bodies.radii + np.minimum(0.3 * away[..., None], _ROOM_FROM_A_BODY * scale),
        )
        # How near it is at the ends was chosen with care, and no detour changes that.
        given = short[:, :1] + _COARSE * (short[:, -1:] - short[:, :1]) + 0.4 * _ROOM_FROM_A_BODY * scale
        faults += 0.4 * (np.maximum(short - given, 0) / (_ROOM_FROM_A_BODY * scale)) ** 2

        steps = np.diff(centres, axis=1) / scale
        costs = (4 + 25 * prop.radius / scale) * norm(steps).sum(1) + 60 * (np.diff(steps, axis=1) ** 2).sum(
            (1, 2)
        )
        costs += 0.5 * norm(designs[:, _TURNING] - self._plain()[_TURNING])
        if self._spot is not None:
            costs += (
                (14 + 30 * prop.radius / scale) * norm(centres[:, len(_COARSE) // 2] - self._spot) / scale
            )
        return faults.sum(1), costs

    def _plain(self) -> Floats:
        design, scale = np.zeros((6, 3)), self._scale
        for row, end in zip((_LIFT, _DROP), self._ends, strict=True):
            design[row] = 0 if end.way_out is None else 1.5 * end.way_out + 0.045 * scale * UP
        line = self._centres[1] - self._centres[0]
        if self._spot is None:
            design[_EXIT], design[_ENTRY], design[_TURNING] = 0.2 * line, -0.2 * line, (0.15, 0.5, 0.85)
            design[_MIDDLE] = 0.08 * norm(line[:2]) * UP
            for row, end, way in zip((_LIFT, _DROP), self._ends, (line, -line), strict=True):
                design[row] += 0.07 * way * (end.way_out is None)
        else:
            design[[_EXIT, _ENTRY]] = 0.85 * (self._spot - self._centres - design[[_LIFT, _DROP]])
            design[_MIDDLE], design[_TURNING] = 0.15 * (self._spot - self._centres.mean(0)), (0.05, 0.5, 0.95)
        return design

    def _variants(self, design: Floats, row: int) -> Floats:
        """Return designs that differ in one part, as people would try them."""
        end = int(row > _MIDDLE)
        size = np.array([0.12, 0.25, 0.42]) * self._scale + np.array([0, 0.5, 1]) * self._prop.radius
        near = unit(reject(self._ends[end].worker - self._centres[end], UP))
        if row == _TURNING:
            options = np.array([(0, 0.5, 1), (0, 0, 0.9), (0.1, 1, 1), (0.35, 0.7, 1), (0, 0.3, 0.65)])
        elif row in (_LIFT, _DROP):
            out = 1.5 * np.sum([each for each in [self._ends[end].way_out] if each is not None], axis=0)
            options = out + np.outer([0.008, 0.02, 0.045, 0.1, 0.2], self._scale * UP)
        else:
            ways = [
                UP,
                near,
                unit(near + UP),
                *apply(about(UP, np.array([-0.6, 0.6])), near),
                unit(near - 0.6 * UP),
            ]
            options = (size[:, None, None] * np.array(ways)).reshape(-1, 3)
        designs = np.tile(design, (len(options) + 1, 1, 1))
        designs[1:, row] = options
        return designs

    def plan(self, rng: np.random.Generator, effort: int, progress: Progress) -> Steps[Floats | None]:
        """Return placements at even steps, ROWS for each station after the first."""

        def best_of(designs: Floats) -> tuple[Floats, Floats]:
            faults, costs = self._faults(designs)
            order = np.argsort(faults + costs)
            return designs[order], faults[order]

        designs, faults = best_of(self._plain()[None])
        for row in (_EXIT, _ENTRY, _MIDDLE, _LIFT, _DROP, _TURNING, _EXIT, _ENTRY):
            if faults[0] > _BAD and (
                self._ends[row > _MIDDLE].way_out is not None or row not in (_LIFT, _DROP)
            ):
                yield progress
                designs, faults = best_of(self._variants(designs[0], row))
        spread = (
            np.array([0.008, 0.05, 0.06, 0.05, 0.008, 0])[:, None]
            * (self._scale + self._prop.radius)
            * np.ones(3)
        )
        spread[_TURNING] = 0.12
        for round_ in range(7 + 3 * effort):
            is_calm = faults[0] < 3 * _BAD or round_ >= 2 + effort
            for design in designs[: 3 * is_calm]:
                if self._is_clear(path := self._placements(design[None], _FINE)[0]):
                    return self._evenly(design, path)
            yield progress
            trials = designs[0] + spread * rng.normal(size=(20, 6, 3)) * rng.uniform(0.3, 1.5, (20, 1, 1))
            designs, faults = best_of(np.concatenate([designs[:3], trials]))
            designs, faults = best_of(np.concatenate([designs[:3], designs[:5].mean(0, keepdims=True)]))
        return None

    def _is_clear(self, path: Floats) -> bool:
        if blocked := self._prop.fine.first_blocker(self._world, path[self._is_freed(path)]):
            self.blocker = blocked[1]
        return not blocked

    def _evenly(self, design: Floats, path: Floats) -> Floats:
        covered = np.r_[0, np.cumsum(steps_along(path, self._prop, self._scale) + 1e-12)]
        stations = 2 * int(np.clip(np.ceil(covered[-1] / (2 * _STATION_GAP)), 2, 12))
        places = np.interp(np.linspace(0, covered[-1], ROWS * stations + 1), covered, _FINE)
        path = self._placements(design[None], places)[0]
        path[0], path[-1] = (end.placement for end in self._ends)
        return path


def steps_along(path: Floats, prop: Prop, scale: float) -> Floats:
    """Return how far a hand goes from each placement to the next, in an adult's metres."""
    turns = norm(turns_between(path[:-1], path[1:])) * (0.1 * scale + 0.45 * prop.radius)
    return np.hypot(norm(np.diff(placed(path, prop.centre), axis=0)), turns) / scale


def joined_bulk(parts: Sequence[Bulk]) -> Bulk:
    return Bulk(
        np.concatenate([np.zeros((0, 2, 3)), *(each.ends for each in parts)]),
        np.concatenate([np.zeros(0), *(each.radii for each in parts)]),
    )
