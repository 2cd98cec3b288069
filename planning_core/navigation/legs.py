"""Follow the coarse planner's way by lookups in the tree, leg by leg."""

import math
from collections import Counter

import numpy as np

from ..arrays import Floats
from ..progress import Progress, Steps
from .forward import LAND, PASS, Aim, Search
from .lookup import DEEPEST, Tree, look_up
from .probing import STEP, Records, extend
from .traffic import FOREVER
from .trip import Trip

_SHARES = (1.0, 0.7, 0.45, 0.25)  # of the tree's reach, at which sub-goals are tried
_NEAREST = 1.8  # that a sub-goal may be, for the standard figure
_KEPT = 0.5  # the share of a leg that is taken before looking again
_GOOD, _WORST = 0.4, 12.0  # regrets
_SHORT_SIGHT = 0.3  # the regret for each nearer sub-goal, whose troubles may be yet to come
_STOPPING = 1.5  # what is left of the reach for coming to stand
_PATIENCE = 0.8  # the regret that traffic must cause before waiting is thought of
_MOST_WAITS = 1200
# For a local A*: the metres that are taken back, and those to look ahead; its grain, and its budget.
_RESCUES = ((2.0, 4.0, 0.15, 15_000), (5.0, 5.0, 0.1, 60_000))


class Follower:
    """`way` has (K, 3) x, y and length, and ends at the goal. `tally` counts what was needed."""

    def __init__(self, trip: Trip, tree: Tree, way: Floats, tally: Counter[str]) -> None:
        self._trip, self._tree, self._way, self._tally = trip, tree, way, tally
        self._size = trip.query.size
        self._reaches = (tree.roots["reach"] * self._size).tolist()
        self._lengths = way[:, 2].tolist()
        self._steps = np.zeros(4 * DEEPEST, STEP)
        self._steps[:1] = trip.first_step()
        self._last = 0  # the junction up to which the route is settled

    def follow(self, progress: Progress) -> Steps[Records | None]:
        """Return the route's junctions, or None if it is stuck."""
        farthest, stalls, rescues, rescued_at = -1, 0, 0, -1
        while True:
            self._make_room(0)
            place = int(self._steps[self._last]["place"])
            farthest, stalls = max(farthest, place), 0 if place > farthest else stalls + 1
            metres, count = (yield from self._leg(progress)) if stalls < 4 else (0.0, 0)
            if count and metres == math.inf:
                return self._steps[: self._last + count + 1]
            if count:
                self._last += max(round(_KEPT * count), 1)
                continue
            rescues = rescues + 1 if farthest <= rescued_at else 0
            while rescues < len(_RESCUES):
                if (landed := (yield from self._rescue(farthest, *_RESCUES[rescues], progress))) is not None:
                    break
                rescues += 1
            else:
                return None
            if landed:
                return self._steps[: self._last + 1]
            farthest = rescued_at = max(farthest, int(self._steps[self._last]["place"]))
            stalls = 0

    def _leg(self, progress: Progress) -> Steps[tuple[float, int]]:
        """Write the next leg after the settled junctions. Returns its sub-goal and its number of moves."""
        record = self._trip.record
        if record["busy_until"] < 0:
            return self._best_sub_goal()[1:]
        free_from, record["free_from"], record["busy_until"] = record["free_from"], -FOREVER, -FOREVER
        regret, metres, count = self._best_sub_goal()
        record["free_from"], record["busy_until"] = free_from, FOREVER
        if not count:
            return metres, 0
        yield progress
        if count := (yield from self._through_traffic(metres, regret, progress)):
            return metres, count
        return self._best_sub_goal()[1:]

    def _best_sub_goal(self) -> tuple[float, float, int]:
        """Return the regret, the metres and the number of moves of the best leg, which is written."""
        at = self._steps[self._last]
        reach, left = self._reaches[at["gait"]], self._lengths[-1] - self._lengths[at["place"]]
        nearest, stopping = _NEAREST * self._size, _STOPPING * self._size
        if left < max(reach * _SHARES[0] - stopping, nearest + stopping):
            if (found := self._look_up(math.inf, _WORST))[1]:
                return found[0], math.inf, found[1]
        best, handicap, written, before = (_WORST, 0.0, 0), 0.0, False, math.inf
        for share in _SHARES:
            metres = min(max(share * reach, nearest), left - stopping)
            if metres < nearest or metres >= before or best[0] - handicap < _GOOD:
                continue
            regret, count = self._look_up(metres, best[0] - handicap)
            if written := count > 0:
                best = (regret + handicap, metres, count)
            handicap, before = handicap + _SHORT_SIGHT, metres
        if best[2] and not written:
            self._look_up(best[1], best[0] + 1e-6)
        return best

    def _look_up(self, metres: float, tolerance: float, waits: int = 0) -> tuple[float, int]:
        self._tally["lookups"] += 1
        return look_up(
            self._trip.setting, self._tree, self._way, self._steps[self._last + waits :], metres, tolerance
        )

    def _through_traffic(self, metres: float, unhindered: float, progress: Progress) -> Steps[int]:
        """Write the best leg that goes at once or after stopping and waiting, and return its number of moves."""
        trip, at = self._trip, self._steps[self._last].copy()
        least, count = self._look_up(metres, unhindered + _WORST)
        if least < unhindered + _PATIENCE:
            return count
        best, pause = 0, 0
        moves, stopping = trip.tables.stops[at["gait"]], len(trip.tables.stops[at["gait"]])
        kept = self._steps[self._last : self._last + count + 1].copy()
        while pause < _MOST_WAITS:
            self._make_room(pause)
            steps = self._steps[self._last + pause :]
            if not extend(trip.setting, steps, moves[pause] if pause < stopping else trip.tables.wait):
                break
            pause, end = pause + 1, steps[1]
            if pause < stopping:
                continue
            made = math.hypot(end["x"] - at["x"], end["y"] - at["y"])
            lost = end["cost"] - at["cost"] - trip.record["rate"] * made
            if lost + unhindered >= least:
                break
            regret, found = self._look_up(metres - made, min(least - lost, unhindered + _WORST), pause)
            if found:
                least, best, count = regret + lost, pause, found
                kept = self._steps[self._last : self._last + pause + count + 1].copy()
            if end["time"] > trip.calm_from:
                break
            if pause % 16 == 0:
                yield progress
        self._steps[self._last : self._last + len(kept)] = kept
        self._last += best
        return count

    def _rescue(
        self, farthest: int, back: float, ahead: float, grain: float, budget: int, progress: Progress
    ) -> Steps[bool | None]:
        """Take back some moves, and get past the trouble by A*. Tells whether that landed, or None if it failed."""
        self._tally["local searches"] += 1
        trip, first, lengths = self._trip, self._last, self._lengths
        while first > 0 and lengths[self._steps[first]["place"]] > lengths[farthest] - back * self._size:
            first -= 1
        place = int(np.searchsorted(lengths, lengths[farthest] + ahead * self._size))
        landing = place >= len(lengths) or lengths[-1] - lengths[place] < (_NEAREST + _STOPPING) * self._size
        if landing:
            aim = Aim(LAND, trip.query.goal, greed=1.3)
        else:
            aim = Aim(PASS, self._way[place, :2], 0.4 * self._size, 1.3)
        search = Search(trip.setting, self._steps[first], aim, grain * self._size)
        if (found := (yield from search.run(budget, progress))) is None:
            return None
        self._last = first
        self._make_room(len(found))
        self._steps[first + 1 : first + len(found)] = found[1:]
        # The search aims at a point and not beyond it, so that its last move may be of no use.
        self._last += len(found) - 1 if landing else max(len(found) - 2, 0)
        for step in self._steps[first + 1 : self._last + 1]:
            near = self._way[self._steps[first]["place"] : place + 1]
            step["place"] = (
                self._steps[first]["place"]
                + np.hypot(near[:, 0] - step["x"], near[:, 1] - step["y"]).argmin()
            )
        return landing

    def _make_room(self, more: int) -> None:
        if (needed := self._last + more + DEEPEST + 2) > len(self._steps):
            self._steps = np.concatenate([self._steps, np.zeros(needed, STEP)], dtype=STEP)
