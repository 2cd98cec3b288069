"""Find a route with the tree: choose coarse ways and departures until one can be followed."""

from collections import Counter

import numpy as np

from ..progress import Progress, Steps
from .bitmap import TAKEN, Bitmap, block_of, make_bitmap, with_discs
from .coarse import distances, find_way
from .ground import Ground
from .legs import Follower
from .lookup import Tree
from .probing import fits
from .records import DISC, STEP, Records
from .trip import Trip

_BLOCK = 0.4  # the side of the coarse planner's cells, for the standard figure
_DELAYS = (0, 2, 4, 7, 11, 16, 24, 36, 54, 80, 120, 200, 400)  # waits before setting off, against traffic
_DETOURS, _DEAD_END = 2, 1.5  # how often a place is shunned at which the way cannot be followed; its radius
_MOST_WAITS = 2400  # before a route that heeds no traffic
_LENIENCE = 1.05  # what that may cost, against one that does
_REFUGES, _REFUGE_SPACING, _FARTHEST_REFUGE = 3, 2.0, 25.0


class Wayfinder:
    """For one call of a Router, during which no Ground changes."""

    def __init__(self, tree: Tree, tally: Counter[str]) -> None:
        self._tree, self._tally = tree, tally
        self._ground: Ground | None = None  # the latest, which a crowd mostly shares
        self._bitmaps: dict[int, Bitmap] = {}

    def find(self, trip: Trip, thorough: bool, progress: Progress) -> Steps[Records | None]:
        """Return the junctions of a route, or None. Raises PlanningError if the goal is cut off."""
        follower = self._follower(trip)
        with trip.without_traffic():
            if (direct := (yield from follower.follow(0, False, progress))) is None:
                direct, follower = yield from self._detour(trip, follower, progress)
        if direct is None or not trip.record["busy"]:
            return direct
        if (steps := _delayed(trip, direct := direct.copy(), direct[-1]["cost"])) is not None:
            return steps
        if (steps := (yield from follower.follow(0, False, progress))) is None:
            steps = yield from self._leave_later(trip, follower, progress)
        if steps is None and not follower.can_wait(_DELAYS[-1]):
            steps = yield from self._take_refuge(trip, progress)
        # At about the same cost, to wait at the start and go straight looks better than to dodge and halt.
        if (
            delayed := _delayed(trip, direct, np.inf if steps is None else _LENIENCE * steps[-1]["cost"])
        ) is not None:
            return delayed
        if steps is None and thorough:
            steps = yield from follower.follow(0, True, progress)
        return steps

    def _detour(
        self, trip: Trip, follower: Follower, progress: Progress
    ) -> Steps[tuple[Records | None, Follower]]:
        """Plan on the Ground's own cells, where no thin wall leaks, and shun what could not be passed."""
        dead_ends, steps = np.zeros(_DETOURS, DISC), None
        for count, dead_end in enumerate(dead_ends, 1):
            dead_end["x"], dead_end["y"] = follower.farthest
            self._tally["detours"] += 1
            bitmap = with_discs(
                trip.ground, self._bitmap(trip, 1), dead_ends[:count], _DEAD_END * trip.query.size
            )
            follower = self._follower(trip, bitmap=bitmap)
            if (steps := (yield from follower.follow(0, False, progress))) is not None:
                break
        return steps, follower

    def _leave_later(self, trip: Trip, plain: Follower, progress: Progress) -> Steps[Records | None]:
        """Wait at the start for ever longer. In between, give what comes head on a wide berth."""
        for attempt, waits in enumerate(_DELAYS[1:]):
            if attempt % 2 == 0:
                wary = self._follower(trip, _DELAYS[attempt] * trip.wait)
                if (steps := (yield from wary.follow(_DELAYS[attempt], False, progress))) is not None:
                    return steps
            if not plain.can_wait(waits):
                break
            steps = yield from plain.follow(waits, False, progress)
            if steps is not None or trip.query.departure + waits * trip.wait > trip.calm_from:
                return steps
        return None

    def _take_refuge(self, trip: Trip, progress: Progress) -> Steps[Records | None]:
        """Step aside to where nothing will pass, and go on from there when the way is clear."""
        query, ground, bitmap = trip.query, trip.ground, self._bitmap(trip)
        side = ground.cell * bitmap.block
        swept = with_discs(ground, bitmap, trip.discs_to_come(), trip.record["radius"] + 0.1 * side).weights
        metres = side * distances(bitmap, block_of(ground, bitmap.block, query.start))
        cells = np.argwhere((swept < TAKEN) & (metres < _FARTHEST_REFUGE * query.size))
        points = ground.origin + side * (cells[metres[tuple(cells.T)].argsort(kind="stable")] - 0.5)
        points = points[ground.needs_at(points) & (255 - trip.tables.standable) == 0]
        for _ in range(_REFUGES):
            if not len(points):
                break
            self._tally["refuges"] += 1
            aside = trip.changed(query._replace(goal=points[0], heading=None))
            points = points[np.linalg.norm(points - points[0], axis=1) > _REFUGE_SPACING * query.size]
            if (first := (yield from self._follower(aside).follow(0, False, progress))) is None:
                continue
            x, y, yaw, time, cost, *_ = first[-1].item()
            onward = trip.changed(query._replace(start=np.array([x, y, yaw]), departure=time))
            follower = self._follower(onward)
            if (rest := (yield from follower.follow(0, False, progress))) is None:
                rest = yield from self._leave_later(onward, follower, progress)
            if rest is None:
                break  # another refuge would fare no better
            rest["cost"] += cost
            return np.concatenate([first, rest[1:]], dtype=STEP)
        return None

    def _follower(self, trip: Trip, delay: float | None = None, bitmap: Bitmap | None = None) -> Follower:
        """With a `delay`, its way shuns what would come towards a character that leaves so late."""
        ground, query, bitmap = trip.ground, trip.query, bitmap or self._bitmap(trip)
        if trip.record["busy"]:
            bitmap = with_discs(ground, bitmap, trip.obstructions(delay), trip.record["radius"])
        if (way := find_way(ground, trip.tables.prices, bitmap, query.start, query.goal)) is None:
            raise trip.cut_off()
        return Follower(trip, self._tree, way, self._tally)

    def _bitmap(self, trip: Trip, block: int | None = None) -> Bitmap:
        block = block or max(round(_BLOCK * trip.query.size / trip.ground.cell), 1)
        if self._ground is not trip.ground:
            self._ground, self._bitmaps = trip.ground, {}
        if block not in self._bitmaps:
            self._bitmaps[block] = make_bitmap(trip.ground.needs, trip.tables.prices, block)
        return self._bitmaps[block]


def _delayed(trip: Trip, steps: Records, bound: float) -> Records | None:
    """Return a route after the fewest waits with which it misses all traffic, at a cost up to `bound`."""
    spare = (bound - steps[-1]["cost"]) / trip.tables.moves[trip.tables.wait]["cost"]
    useful = (trip.calm_from - trip.query.departure) / trip.wait + 1
    later = steps.copy()
    times = later["time"]
    for waits in range(int(np.clip(min(spare, useful), 0, _MOST_WAITS)) + 1):
        if times[-1] >= trip.record["free_from"] and fits(trip.setting, later):
            later = trip.waiting(steps, 0, waits * trip.wait)
            return later if fits(trip.setting, later[: waits + 1]) and spare >= 0 else None
        times += trip.wait
    return None
