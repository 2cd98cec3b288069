"""Let the walks that lead up to a task with an arrival frame take the time that is left for them."""

import json
from collections import Counter

from ...planning_core.errors import LateError, MotionwrightError, PlanningError
from .cues import Cue, paced_arrival

_WALKS = ("go", "traverse", "navigate")
_NEEDLESS_WAIT, _GUESS = 0.4, 0.8  # seconds
_FIRST_SHARE = 0.6  # of the frames that a task lacks, since it can hurry a little itself
_MOST_TRIES, _MOST_HASTE = 3, 0.4  # the latter is a share of a walk's time


class Pacer:
    """A walk's pace is saved with it as an arrival frame, which holds while the later task keeps its own."""

    def __init__(self, cues: list[Cue], fps: float) -> None:
        self._cues, self._fps, self._tries = cues, fps, Counter[str]()
        self._late: tuple[Cue, MotionwrightError] | None = None  # for whom the walks are hurrying

    def _free_walks(self, cue: Cue, done: list[Cue]) -> list[Cue]:
        """Return the walks before a task, as far back as no frame is set."""
        walks = []
        if cue.item.start is None and cue.request.values.get("arrival") is not None:
            for other in reversed([each for each in done if each.item.character == cue.item.character]):
                if other.is_locked or other.item.until or other.request.values.get("arrival") is not None:
                    break
                if other.item.kind in _WALKS and other.request.values.get("speed") is None:
                    walks.append(other)
                if other.item.start is not None:
                    break
        return walks[::-1]

    def _pace(self, cue: Cue, shifts: dict[Cue, int]) -> None:
        for walk, frames in shifts.items():
            walk.entry.pace = json.dumps({"for": cue.deadline, "arrival": walk.frames[1] + frames})
        self._tries[cue.uid] += 1

    def _forget(self, deadline: str) -> None:
        for entry in (each.entry for each in self._cues):
            if json.loads(entry.pace or "{}").get("for") == deadline:
                entry.pace = ""

    def hurry(self, cue: Cue, done: list[Cue], error: MotionwrightError) -> MotionwrightError | None:
        """Try to gain time for a task that has failed. Returns the error to raise, if that is of no use."""
        if not isinstance(error, PlanningError) or error.stage != "timing":
            return error
        if (arrival := paced_arrival(cue, self._cues)) is not None:
            return self._relent(cue, arrival, error)
        walks = self._free_walks(cue, done)
        lengths = [each.frames[1] - each.frames[0] for each in walks]
        lacking = error.lacking if isinstance(error, LateError) else round(_GUESS * self._fps)
        if self._tries[cue.uid] >= _MOST_TRIES or lacking > _MOST_HASTE * sum(lengths):
            self._forget(cue.deadline)
            return error
        self._late = cue, error
        lacking = round(lacking * (1 if self._tries[cue.uid] else _FIRST_SHARE)) + 1
        self._pace(
            cue,
            {
                walk: -round(lacking * sum(lengths[: row + 1]) / sum(lengths))
                for row, walk in enumerate(walks)
            },
        )
        return None

    def _relent(self, walk: Cue, arrival: int, error: PlanningError) -> MotionwrightError | None:
        """A walk cannot keep its pace. It gets the time that it needs, or else all go at their own again."""
        pace = json.loads(walk.entry.pace)
        self._tries[walk.uid] += 1
        if isinstance(error, LateError) and self._tries[walk.uid] <= _MOST_TRIES:
            walk.entry.pace = json.dumps(pace | {"arrival": arrival + max(error.lacking, 1)})
            return None
        self._forget(pace["for"])
        return self._late[1] if self._late and self._late[0].deadline == pace["for"] else None

    def dawdle(self, cue: Cue, done: list[Cue]) -> bool:
        """Give the time for which an early task would stand about to the first walk. Returns if it did."""
        record, walks = cue.record, self._free_walks(cue, done)
        assert record
        first, last = record.phases.get("wait", (0, 0))
        is_early = (
            cue.item.kind != "wait" and first == record.first and last - first > _NEEDLESS_WAIT * self._fps
        )
        if not (walks and is_early) or self._tries[cue.uid] >= _MOST_TRIES:
            return False
        paced = [each for each in walks[1:] if paced_arrival(each, self._cues) is not None]
        self._pace(cue, dict.fromkeys([walks[0], *paced], last - first))
        return True
