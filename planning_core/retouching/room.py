"""The room that moving limbs want from the scene and from the body, over some rows of a Clip."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.ndimage import distance_transform_edt

from ..arrays import Floats, Ints, Mask
from ..body.self_collision import nearest_between
from ..geometry.capsules import nearest_on_segments
from ..geometry.pairs import pair_gaps
from ..geometry.rotations import inner, norm, unit
from ..motion.easing import ease
from .clip import Clip
from .limbs import Limbs, Moves
from .scan import Collision, Scanner

# In an adult's metres.
ROOM, _ROOM_FROM_SELF, _STEP, _LEAST = 0.02, 0.004, 0.02, 0.008
_AROUND = 0.08  # seconds before and after a collision in which the limb wants full room


class Pressures(NamedTuple):
    """K places that lack room. Moving a point along its direction, or its partner against it, gives more."""

    rows: Ints
    shares: Floats  # of the way to the next row
    lacks: Floats
    distances: Floats
    directions: Floats  # (K, 3)
    drivers: Ints  # (K, 2) of the point, and of its partner or -1
    points: Floats  # (K, 2, 3) where the Clip has them


class Room:
    """For the M segments of the Figure that move.

    Nothing has to keep more distance than it does in the Clip, since capsules are blunter than skin.
    `insist` lifts that where the Clip collides.

    Attributes:
        moved: (C,) which of the Figure's segments they are.
        segments: (M,) the same, as indices.
        wanted: (T, M) distances of their axes from the scene.
        full: (M,) the same, where nothing is in the way.
    """

    def __init__(self, scanner: Scanner, clip: Clip, rows: Ints, limbs: Limbs) -> None:
        figure, self._stage, self._scale = scanner.figure, scanner.stage, clip.body.scale
        self._figure, self.limbs, self.times = figure, limbs, clip.times[rows]
        self._first, self._around = int(rows[0]), clip.rows(_AROUND)
        self._ends, present = figure.ends(clip, rows), figure.present(clip, rows)
        self._drivers = limbs.drivers[figure.joints]
        self.moved = self._drivers >= 0
        self.segments = np.flatnonzero(self.moved)
        self.full = figure.radii[self.segments] + ROOM * self._scale
        self._present = present[:, self.segments]
        self.wanted = self._stage.sweep(
            self.times, self._ends[:, self.segments], self.full * self._present, _STEP * self._scale
        ).distances
        self._firm = np.maximum(0.8 * figure.cores[self.segments], _LEAST * self._scale)

        moving = self._drivers[figure.pairs[:, 0]] != self._drivers[figure.pairs[:, 1]]
        self._pairs = figure.pairs[moving]
        self._pair_full = figure.pair_distances[moving] + _ROOM_FROM_SELF * self._scale
        self._pair_present = present[:, self._pairs[:, 0]]
        self._pair_wanted = self._pair_full * self._pair_present
        at, pairs, distances = pair_gaps(self._ends, self._pairs, self._pair_wanted)
        self._pair_wanted[at, pairs] = distances

    def insist(self, rows: slice, segments: Mask, on_own: bool, extra: float = 0.0) -> None:
        """Want full room, and `extra` more than so far, for some of the Figure's (C,) segments."""
        if on_own:
            own = segments[self._pairs].any(1)
            wanted = np.maximum(
                self._pair_wanted[rows, own] + extra, self._pair_full[own] - 0.5 * ROOM * self._scale
            )
            self._pair_wanted[rows, own] = wanted * self._pair_present[rows, own]
        else:
            own = segments[self.segments]
            self.wanted[rows, own] = (
                np.maximum(self.wanted[rows, own] + extra, self.full[own]) * self._present[rows, own]
            )

    def around(self, collision: Collision, times: int = 1) -> slice:
        """Return the rows of a collision, and a few more."""
        extra = times * self._around
        return slice(
            max(collision.first - extra - self._first, 0), max(collision.last + extra + 1 - self._first, 0)
        )

    def make_way(self, collisions: Sequence[Collision], more: bool = False) -> None:
        """Insist on room for the parts at fault in some collisions, and with `more` on more than so far."""
        figure = self._figure
        for each in collisions:
            own, rows = list(each.segments), self.around(each)
            segments = np.isin(figure.joints, figure.joints[own]) & np.isin(figure.loads, figure.loads[own])
            if not each.is_own:  # the neighbours of a part that is cut through are too, if only just
                cut = self.segments[
                    self.wanted[rows].min(0, initial=np.inf) < 0.5 * figure.cores[self.segments]
                ]
                segments[cut] |= figure.of_limb(each.limb)[cut]
            self.insist(rows, segments, each.is_own, more * 0.4 * ROOM * self._scale)

    def touches(self, segments: Mask) -> Mask:
        """Tell in which rows any of the Figure's (C,) segments is on something, before any is insisted on."""
        touching: Mask = (self.wanted < self.full - ROOM * self._scale)[:, segments[self.segments]].any(1)
        return touching

    def excuse(self, rows: slice | Mask, segments: Mask, on_own: bool = False) -> None:
        """Let some of the Figure's (C,) segments go through anything."""
        table, own = (
            (self._pair_wanted, segments[self._pairs].any(1))
            if on_own
            else (self.wanted, segments[self.segments])
        )
        table[np.ix_(np.arange(len(table))[rows], own)] = 0

    def yield_to(self, qs: Floats, fixed: Mask, seconds: float) -> None:
        """Want no more room than (T, n) coordinates leave in the `fixed` rows, and little more near them."""
        rows = np.arange(len(qs))
        ends = self._placed(rows, self.limbs.moves(rows, qs))
        gaps, (nearest,) = distance_transform_edt(~fixed, return_indices=True)
        away = ease(gaps * (self.times[1] - self.times[0]) / seconds)[:, None]
        there = self._stage.sweep(self.times, ends[:, self.segments], self.full * fixed[:, None], 1.0, False)
        self.wanted = np.minimum(self.wanted, there.distances[nearest] + away * self.full) * ~fixed[:, None]
        at, pairs, distances = pair_gaps(ends, self._pairs, self._pair_wanted * fixed[:, None])
        left = self._pair_wanted.copy()
        left[at, pairs] = distances
        self._pair_wanted = (
            np.minimum(self._pair_wanted, left[nearest] + away * self._pair_full) * ~fixed[:, None]
        )

    def _placed(self, rows: Ints, moves: Moves) -> Floats:
        ends = self._ends[rows]
        ends[:, self.segments] = moves.carry(self._drivers[self.segments], ends[:, self.segments])
        return ends

    def is_clear(self, rows: Ints, qs: Floats, joined: Mask | bool = False) -> Mask:
        """Tell which of (N, n) coordinates keep at least the core of every segment out of everything."""
        ends = self._placed(rows, self.limbs.moves(rows, qs))
        limits = np.minimum(self._firm, 0.8 * self.wanted[rows])
        found = self._stage.sweep(
            self.times[rows], ends[:, self.segments], limits, _STEP * self._scale, joined
        )
        clear = np.asarray((found.movers < 0).all(1))
        if len(left := np.flatnonzero(clear)):
            limits = 0.85 * self._pair_wanted[rows[left]] - 0.5 * ROOM * self._scale
            clear[left[pair_gaps(ends[left], self._pairs, limits)[0]]] = False
        return clear

    def is_pierced(self, rows: Ints, qs: Floats) -> bool:
        """Tell whether an axis passes through a surface, in a motion over some rows."""
        ends = self._placed(rows, self.limbs.moves(rows, qs))[:, self.segments]
        return bool(
            (
                self._stage.sweep(
                    self.times[rows], ends, 1e-9 * (self.wanted[rows] > 0), _STEP * self._scale
                ).movers
                >= 0
            ).any()
        )

    def pressures(self, moves: Moves) -> Pressures:
        """Find what lacks room, given the moves of all rows."""
        ends = self._placed(np.arange(len(self.times)), moves)
        found = self._stage.sweep(self.times, ends[:, self.segments], self.wanted, _STEP * self._scale)
        rows, columns = np.nonzero(found.movers >= 0)
        segments, shares, others = (
            self.segments[columns],
            found.shares[rows, columns],
            found.points[rows, columns],
        )
        axes = ends[rows, segments]
        axes += shares[:, None, None] * (ends[rows + (shares > 0), segments] - axes)
        own = nearest_on_segments(others, axes[:, 0], axes[:, 1])
        distances, points = found.distances[rows, columns], self._in_clip(rows, segments, axes, own)
        scene = Pressures(
            rows,
            shares,
            self.wanted[rows, columns] - distances,
            distances,
            unit(own - others),
            np.column_stack([self._drivers[segments], np.full(len(rows), -1)]),
            np.stack([points, points], axis=1),
        )
        rows, pairs, distances = pair_gaps(ends, self._pairs, self._pair_wanted)
        both = self._pairs[pairs]
        axes = ends[rows[:, None], both]
        nearest = np.stack(nearest_between(axes[:, 0], axes[:, 1]), axis=1)
        body = Pressures(
            rows,
            np.zeros(len(rows)),
            self._pair_wanted[rows, pairs] - distances,
            distances,
            unit(nearest[:, 0] - nearest[:, 1]),
            self._drivers[both],
            self._in_clip(rows[:, None], both, axes, nearest),
        )
        return Pressures(*map(np.concatenate, zip(scene, body, strict=True)))

    def _in_clip(self, rows: Ints, segments: Ints, axes: Floats, points: Floats) -> Floats:
        """Return where the Clip has some points on moved axes."""
        spans, before = axes[..., 1, :] - axes[..., 0, :], self._ends[rows, segments]
        shares = inner(points - axes[..., 0, :], spans) / (norm(spans) ** 2 + 1e-30)
        return before[..., 0, :] + shares[..., None] * (before[..., 1, :] - before[..., 0, :])
