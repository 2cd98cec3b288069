"""Find a first clear motion near a reference, on either side of what is in its way. It need not be smooth."""

import numpy as np
from scipy.ndimage import distance_transform_edt

from ..arrays import Floats, Ints, Mask
from ..geometry.rotations import norm, unit
from ..motion.motion import runs
from ..motion.timing import minimum_jerk
from ..progress import Progress, Steps
from ..search.timed_rrt import TimedSearch
from .room import Room

_RAMP, _STRIDE = 0.4, 0.2  # seconds
_TOP_SPEED = 4.5  # weighted radians a second, on top of the reference's
_PLATEAUS, _BATCHES, _CHECKED_IN_A_BATCH, _SAMPLES, _ROOTS = 500, 5, 7, 28, 200
_SPOTS = np.array([0.5, 0.15, 0.85, 0.35, 0.65, 0, 1])


def find_seeds(
    room: Room, reference: Floats, locked: Mask, rng: np.random.Generator, rounds: int, progress: Progress
) -> Steps[list[Floats]]:
    """Return up to three (T, n) motions in which no axis passes through a surface.

    Rows that are wholly locked divide the time into stretches, which are searched one by one.
    """
    seeds, is_simple = [reference.copy(), reference.copy()], True
    for first, last in runs(np.asarray(~locked.all(1))):
        stretch = _Stretch(
            room, reference, locked, np.arange(max(first - 1, 0), min(last + 2, len(reference))), rng
        )
        if not len(stretch.blocked):
            continue
        yield progress
        found = yield from stretch.plateaus(2, progress)
        # Where only flesh is in something, the way out is plain.
        is_simple &= (is_shallow := not room.is_pierced(stretch.rows, reference[stretch.rows]))
        if not found and not is_shallow:
            if (path := (yield from stretch.search(rounds, progress))) is None:
                return []
            found = [path]
        for seed, qs in zip(seeds, found[:1] + found[-1:], strict=False):
            seed[stretch.rows] = qs
    seeds += [reference] * is_simple
    return [
        each
        for index, each in enumerate(seeds)
        if not any(np.array_equal(each, other) for other in seeds[:index])
    ]


class _Stretch:
    """Some rows, in which the reference is changed by offsets. Its methods count rows from its first."""

    def __init__(
        self, room: Room, reference: Floats, locked: Mask, rows: Ints, rng: np.random.Generator
    ) -> None:
        self._room, self._reference, self._locked, self.rows, self._rng = (
            room,
            reference[rows],
            locked[rows],
            rows,
            rng,
        )
        self._own, self._step, self._weights = (
            np.arange(len(rows)),
            float(room.times[1] - room.times[0]),
            room.limbs.weights,
        )
        # A change cannot begin at once where a lock ends.
        gaps = [
            distance_transform_edt(~each) if each.any() else np.full(len(rows), np.inf)
            for each in self._locked.T
        ]
        self._freedom = minimum_jerk(np.transpose(gaps) * self._step / (0.5 * _RAMP))
        self.blocked = np.flatnonzero(~self._is_clear(self._own, 0 * self._reference, True))

    def _shifted(self, rows: Ints, offsets: Floats) -> Floats:
        reference, limbs = self._reference[rows], self._room.limbs
        return np.clip(
            reference + offsets * self._freedom[rows],
            np.minimum(limbs.low, reference),
            np.maximum(limbs.high, reference),
        )

    def _is_clear(self, rows: Ints, offsets: Floats, joined: Mask | bool) -> Mask:
        return self._room.is_clear(self.rows[rows], self._shifted(rows, offsets), joined)

    def _offsets(self, spreads: Floats) -> Floats:
        """Draw a change of each size. It leaves some coordinates alone, as a person would."""
        shape = len(spreads), len(self._weights)
        return (
            self._rng.normal(size=shape)
            * (self._rng.random(shape) < 0.6)
            * spreads[:, None]
            / np.maximum(self._weights, 0.75)
        )

    def plateaus(self, most: int, progress: Progress) -> Steps[list[Floats]]:
        """Return a few clear motions that ease into one change, hold it past the trouble, and ease out.

        Small changes come first, and each goes another way than those before it.
        """
        blocked, ways, found, batches_since = self.blocked, list[Floats](), list[Floats](), 0
        drawn = self._offsets(np.geomspace(0.06, 0.9, _PLATEAUS))
        outside = np.maximum(blocked[0] - 1 - self._own, self._own - blocked[-1] - 1) * self._step
        shape = minimum_jerk(1 - outside / _RAMP)[:, None]
        spots = dict.fromkeys(blocked[(_SPOTS * (len(blocked) - 1)).astype(int)].tolist())
        for batch in np.split(drawn[np.argsort(norm(drawn * self._weights))], _BATCHES):
            offsets = batch
            for row in spots:  # most fail in a few rows, which cost far less than all of them
                if len(offsets):
                    yield progress
                    rows = np.tile([row, min(row + 1, len(shape) - 1)], len(offsets))
                    offsets = offsets[
                        self._is_clear(rows, np.repeat(offsets, 2, axis=0), np.arange(len(rows)) % 2 == 0)[
                            ::2
                        ]
                    ]
            for offset in offsets[:_CHECKED_IN_A_BATCH]:
                yield progress
                way = unit(offset * self._weights)
                if (
                    all(way @ each < 0.5 for each in ways)
                    and self._is_clear(self._own, shape * offset, True).all()
                ):
                    ways.append(way)
                    found.append(self._shifted(self._own, shape * offset))
                    if len(found) == most:
                        return found
            if (batches_since := batches_since + bool(ways)) > 1:  # a far larger change would not win
                break
        return found

    def search(self, rounds: int, progress: Progress) -> Steps[Floats | None]:
        """Return a clear motion from the RRT, whose samples stray ever farther from the reference."""
        rng, count, stride = self._rng, len(self.rows), max(round(_STRIDE / self._step), 2)

        def sample(spent: float) -> tuple[Ints, Floats]:
            rows = rng.choice(self.blocked, _SAMPLES) + (1.5 * stride * rng.normal(size=_SAMPLES)).astype(int)
            rows[: _SAMPLES // 5] = rng.integers(count, size=_SAMPLES // 5)
            spreads = rng.uniform(0, 0.35 + 0.9 * spent, _SAMPLES) * (np.arange(_SAMPLES) >= _SAMPLES // 7)
            return rows.clip(0, count - 1), self._offsets(spreads)

        def roots(row: int) -> Floats:
            offsets = self._offsets(np.linspace(0, 0.8, 1 if self._locked[row].all() else _ROOTS))
            return offsets[self._is_clear(np.full(len(offsets), row), offsets, False)][: _ROOTS // 10]

        search = TimedSearch(count, self._is_clear, self._weights, _TOP_SPEED * self._step, stride)
        offsets = yield from search.connect(roots(0), roots(count - 1), sample, rounds, progress)
        return None if offsets is None else self._shifted(self._own, offsets)
