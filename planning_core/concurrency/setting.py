"""What a concurrent task is planned in, and how it picks its moment."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ..arrays import Floats, Ints
from ..errors import PlanningError, spell_length
from ..fields import Target
from ..geometry.rigid import inverted, placed
from ..geometry.rotations import norm
from ..geometry.stage import Stage, Track
from ..retouching.clip import Clip
from .gesture import SHORTEST_WAY
from .postures import Reacher

_PER_SECOND = 0.06  # what waiting costs, so that the first good chance is taken
_MOMENTS, _APART = 14, 0.07


@dataclass(frozen=True, eq=False)
class Setting:
    clip: Clip
    stage: Stage
    tracks: dict[str, Track]  # of the objects that move, by name
    earliest: int = 0  # the row from which the Clip may be changed

    def track_of(self, target: Target | None) -> Track | None:
        return self.tracks.get(target.source) if target and target.source else None

    def moves(self, track: Track | None, rows: Ints | int, since: int = 0) -> Floats:
        """Return how something has moved from one row to some others, as (..., 4, 4) matrices."""
        if track is None:
            return np.broadcast_to(np.eye(4), (*np.shape(rows), 4, 4))
        return track.at(rows / self.clip.hertz) @ inverted(track.at(since / self.clip.hertz))

    def moments(self, arrival: float | None, before: float, after: float) -> Ints:
        """Return the rows on which a hand could arrive, if it needs so many seconds before and after.

        Raises:
            PlanningError: There are none.
        """
        clip = self.clip
        first, last = (
            self.earliest + clip.rows(SHORTEST_WAY + before),
            len(clip) - 2 * clip.rate - clip.rows(after),
        )
        rows = (
            np.arange(first, last, clip.rate)
            if arrival is None
            else np.array([round(arrival * clip.fps) * clip.rate])
        )
        if not len(rows) or rows[0] < first:
            raise PlanningError(
                f"The arrival is too soon for a smooth movement: it needs {first // clip.rate} frames. "
                "Start earlier, or choose a later arrival.",
                "timing",
            )
        return rows[rows < last] if rows[0] < last else rows[:0]

    def chances(self, reacher: Reacher, rows: Ints, points: Floats) -> tuple[Ints, Floats]:
        """Return those of some rows in which (N, 3) points are easiest to get at, and each wait's cost."""
        waits = _PER_SECOND * rows / self.clip.hertz
        costs, chosen = reacher.remoteness(rows, points) + waits, list[int]()
        for index in np.argsort(costs)[: np.isfinite(costs).sum()]:
            if len(chosen) < _MOMENTS and all(
                abs(rows[index] - rows[each]) >= _APART * self.clip.hertz for each in chosen
            ):
                chosen.append(index)
        return rows[chosen], waits[chosen]

    def relative_speed(self, reacher: Reacher, track: Track | None, point: Floats, row: int) -> float:
        """Return how fast a point, given at the start, passes the shoulder, in an adult's metres a second."""
        rows = np.clip(row + np.array([-1, 1]) * self.clip.rows(0.1), 0, len(self.clip) - 1)
        offsets = placed(self.moves(track, rows), point) - reacher.shoulders[rows]
        return float(norm(offsets[1] - offsets[0])) * self.clip.hertz / np.ptp(rows) / self.clip.body.scale


def never_in_reach(name: str, reachers: list[Reacher], rows: Ints, points: Floats) -> PlanningError:
    """Say how near the hands come to something that is at (N, 3) points in some rows."""
    gaps = np.min([norm(points - each.shoulders[rows]) - each.arm.reach for each in reachers], axis=0)
    if not len(gaps):
        return PlanningError(
            "The arrival is too late: the scene ends before the hand is done. Make it longer.", "timing"
        )
    closest, frames = max(float(gaps.min()), 0.0), rows[gaps.argmin()] // reachers[0].clip.rate
    if closest:
        gap = f"{spell_length(closest)} beyond the fingertips"
        cause = f"never comes in reach: it is nearest {frames} frames after the start, {gap}"
        remedy = "Bring it nearer to the character's way"
    else:
        cause, remedy = (
            f"passes too fast for a hand to keep up, {frames} frames after the start",
            "Slow it or the character down",
        )
    return PlanningError(f"{name} {cause}. {remedy}.", "target", point=points[gaps.argmin()], closest=closest)


def varied(costs: Floats, features: Floats, most: int) -> Iterator[int]:
    """Yield the cheapest choices. One whose (N, D) features are within 1 of an earlier one's costs more."""
    costs = costs.copy()
    for _ in range(most):
        if not np.isfinite(costs).any():
            return
        yield (best := int(costs.argmin()))
        costs += 2.0 * np.maximum(1 - norm(features - features[best]), 0)
        costs[best] = np.inf
