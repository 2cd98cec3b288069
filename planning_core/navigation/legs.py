"""Follow the coarse planner's way by lookups in the tree, leg by leg."""

import math
from collections import Counter

import numpy as np

from ..arrays import Floats
from ..progress import Progress, Steps
from .lookup import DEEPEST, Tree
from .probing import fits
from .records import STEP, Records
from .rescue import RESCUES, rescue
from .sub_goals import ANY, KEPT, NEAREST, ONWARD, find_leg
from .trip import Trip

_FAIR, _WORST = 2.0, 12.0  # regrets
_PATIENCE = 0.8  # the regret that traffic must cause before waiting is thought of
_FEW_WAITS, _MOST_WAITS = 12, 1200
_MOST_STALLS = 4  # legs in a row that get no farther


class Follower:
    """`way` has (K, 3) x, y and length, and ends at the goal. `tally` counts what was needed."""

    def __init__(self, trip: Trip, tree: Tree, way: Floats, tally: Counter[str]) -> None:
        self._trip, self._tree, self._way, self._tally = trip, tree, way, tally
        self._size = trip.query.size
        self._steps = np.zeros(4 * DEEPEST, STEP)
        self._steps[:1] = trip.first_step()
        self._last = 0  # the junction up to which the route is settled
        self.hindered = False  # whether it was traffic that it last got stuck in
        self._place = 0  # the farthest along the way

    @property
    def farthest(self) -> Floats:
        """The x and y of the way, a little beyond where it got."""
        place = np.searchsorted(self._way[:, 2], self._way[self._place, 2] + NEAREST * self._size / 2)
        return self._way[min(place, len(self._way) - 1), :2]

    def can_wait(self, waits: int) -> bool:
        """Begin again with so many waits, and tell whether nothing runs into them."""
        self._last = 0
        while self._last < waits and self._extend(0, self._trip.tables.wait):
            self._last += 1
        return self._last == waits

    def follow(self, waits: int, thorough: bool, progress: Progress) -> Steps[Records | None]:
        """Wait so often, and set off. Returns the route's junctions, or None if it is stuck.

        Unless it is thorough, it gives up soon where traffic is the trouble.
        """
        self.hindered = False
        if not self.can_wait(waits):
            return None
        farthest, stalls, rescued_at, attempt = -1, 0, -1, 0
        while True:
            self._make_room(0)
            metres, count = (yield from self._leg(progress)) if stalls < _MOST_STALLS else (0.0, 0)
            place = int(self._steps[self._last]["place"])
            farthest, stalls = max(farthest, place), 0 if place > farthest else stalls + 1
            if count and metres == math.inf:
                return self._steps[: self._last + count + 1]
            if count:
                self._last += max(round(KEPT * count), 1)
                continue
            self._place = farthest
            if farthest > rescued_at:
                attempt = 0
            steps = None
            while steps is None:
                if attempt == len(RESCUES) or (self.hindered and not thorough):
                    return None
                self._tally["local searches"] += 1
                self._trip.record["blocker"] = -1
                settled = self._steps[: self._last + 1]
                steps, landed = yield from rescue(self._trip, self._way, settled, farthest, attempt, progress)
                self.hindered, attempt = self._trip.record["blocker"] >= 0, attempt + 1
            if landed:
                return steps
            self._steps, self._last, self.hindered = steps, len(steps) - 1, False
            farthest = rescued_at = max(farthest, int(steps[-1]["place"]))
            stalls = 0

    def _leg(self, progress: Progress) -> Steps[tuple[float, int]]:
        """Write the next leg after the settled junctions. Returns its sub-goal and its number of moves."""
        if not self._trip.record["busy"]:
            return self._find_leg(ONWARD, _WORST)[1:]
        yield progress
        with self._trip.without_traffic():
            regret, metres, count = self._find_leg(ANY, _WORST)
        self.hindered = False
        if not count:
            return metres, 0
        if count := (yield from self._through_traffic(metres, regret, _FEW_WAITS, progress)):
            return metres, count
        self.hindered = True
        if (nearer := self._find_leg(ANY, regret + _FAIR))[2]:
            return nearer[1:]
        if count := (yield from self._through_traffic(metres, regret, _MOST_WAITS, progress)):
            return metres, count
        return self._find_leg(ANY, _WORST)[1:]

    def _find_leg(self, sub_goal: float, tolerance: float, pause: int = 0) -> tuple[float, float, int]:
        """Write a leg after so many unsettled moves. Returns its regret, sub-goal and number of moves."""
        steps = self._steps[self._last + pause :]
        settled, regret, metres, count = find_leg(
            self._trip.setting, self._tree, self._way, steps, sub_goal, tolerance
        )
        self._last += settled
        return regret, metres, count

    def _through_traffic(
        self, metres: float, unhindered: float, waits: int, progress: Progress
    ) -> Steps[int]:
        """Write the best leg that goes at once, or after a stop and some waits. Returns its move count."""
        trip, at = self._trip, self._steps[self._last].copy()
        least, _, count = self._find_leg(metres, unhindered + _FAIR)
        least = least if count else math.inf
        if least < unhindered + _PATIENCE:
            return count
        best, kept = 0, self._steps[self._last : self._last + count + 1].copy()
        stop = trip.tables.stops[at["gait"]]
        for pause in range(1, len(stop) + waits + 1):
            if not self._extend(pause - 1, stop[pause - 1] if pause <= len(stop) else trip.tables.wait):
                break
            if pause < len(stop) or (pause - len(stop)) % (2 if pause < 24 else 4):
                continue
            end = self._steps[self._last + pause]
            made = math.hypot(end["x"] - at["x"], end["y"] - at["y"])
            lost = end["cost"] - at["cost"] - trip.record["rate"] * made
            if lost + unhindered >= least:
                break
            # Setting off again, and perhaps turning first, is no fault of the leg.
            regret, _, found = self._find_leg(
                max(metres - made, self._size), min(least - lost, unhindered + 2 * _FAIR), pause
            )
            if found:
                least, best, count = regret + lost, pause, found
                kept = self._steps[self._last : self._last + pause + count + 1].copy()
            if end["time"] > trip.calm_from:
                break
            if pause > _FEW_WAITS:
                yield progress
        self._steps[self._last : self._last + len(kept)] = kept
        self._last += best
        return count

    def _extend(self, pause: int, move: int) -> bool:
        """Write a move after so many unsettled ones, and tell whether it gets through."""
        self._make_room(pause)
        steps, query = self._steps[self._last + pause :][:2], self._trip.query
        x, y, yaw, time, cost, _, place, *_ = steps[0].item()
        ahead, aside, turn, seconds, price, *_, target, _, _, _ = self._trip.tables.moves[move].item()
        cos, sin = query.size * math.cos(yaw), query.size * math.sin(yaw)
        pose = x + cos * ahead - sin * aside, y + sin * ahead + cos * aside, yaw + turn
        steps[1] = (*pose, time + query.slowness * seconds, cost + price, -1, place, move, target, 0, 0)
        return fits(self._trip.setting, steps)

    def _make_room(self, more: int) -> None:
        if (needed := self._last + more + DEEPEST + 2) > len(self._steps):
            self._steps = np.concatenate([self._steps, np.zeros(needed, STEP)], dtype=STEP)
