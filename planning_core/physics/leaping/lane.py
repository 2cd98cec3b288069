"""The scene along a leap, seen from the side: the floor to keep above, and the ceiling to keep below."""

from typing import NamedTuple

import numpy as np
from scipy.ndimage import label, maximum_filter1d

from ...arrays import Floats
from ...geometry.rotations import LEFT, UP, about
from ...geometry.scenery import Scenery

CELL = 0.025
_BEHIND, _BEYOND, _BELOW, _ABOVE = 0.9, 1.0, 0.5, 3.3
_BODY = 0.3, 2.6  # the heights above the higher end in which free room is looked for
_FLANK = 6.0  # a wall becomes this steep, so that the way out of it also leads over it


class Track(NamedTuple):
    """The upright plane of a leap. In it, X is ahead of the take-off and Z above it."""

    origin: Floats  # (3,) in an adult's metres
    heading: float

    @property
    def turn(self) -> Floats:
        return about(UP, self.heading)

    def to_world(self, points: Floats) -> Floats:
        return self.origin + points @ self.turn.T

    def from_world(self, points: Floats) -> Floats:
        return (points - self.origin) @ self.turn


class Lane:
    """All within `half_width` of a Track, up to a landing so far ahead and so much higher.

    Attributes:
        stations: (K,) distances ahead.
        tops: (K,) the floor's heights as they are. A bar counts as a wall.
    """

    def __init__(
        self, scenery: Scenery, track: Track, distance: float, rise: float, half_width: float
    ) -> None:
        self.scenery, self.track, self.half_width = scenery, track, half_width
        self.stations = np.arange(-_BEHIND, distance + _BEYOND, CELL)
        levels = np.arange(min(rise, 0) - _BELOW, max(rise, 0) + _ABOVE, CELL)
        points = np.stack(np.meshgrid(self.stations, [0.0], levels, indexing="ij"), axis=-1)[:, 0]
        room = scenery.nearest(*self._across(points), 2 * CELL).distances
        # Only surfaces collide, so the inside of a solid is told by its being shut off from the start.
        spaces = label(room > 0.75 * CELL)[0]
        ends = np.searchsorted(self.stations, [0, distance]), np.searchsorted(levels, [1.0, rise + 1.0])
        is_free = np.isin(spaces, spaces[ends]) & (spaces > 0)
        runs, count = label(is_free, [[0, 0, 0], [1, 1, 1], [0, 0, 0]])
        wanted = (levels > max(rise, 0) + _BODY[0]) & (levels < max(rise, 0) + _BODY[1])
        scores = np.bincount(runs.ravel(), (is_free * (wanted + 0.01)).ravel(), count + 1)[runs]
        columns = np.arange(len(runs))
        chosen = is_free & (runs == runs[columns, scores.argmax(1), None])
        lowest, highest = chosen.argmax(1), len(levels) - 1 - chosen[:, ::-1].argmax(1)
        self.tops = np.where(chosen.any(1), levels[lowest] - room[columns, lowest], levels[-1])
        roofs = np.where(chosen.any(1), levels[highest] + room[columns, highest], levels[-1])
        self.has_steps = bool(np.abs(np.diff(self.tops[self.stations > 0])).max() > 2 * CELL)
        self._floor, self._ceiling = _flanked(self.tops), -_flanked(-roofs)

    def _across(self, points: Floats) -> tuple[Floats, Floats]:
        side = self.half_width * LEFT
        return self.track.to_world(points - side), self.track.to_world(points + side)

    def floor(self, distances: Floats) -> Floats:
        return np.interp(distances, self.stations, self._floor)

    def ceiling(self, distances: Floats) -> Floats:
        return np.interp(distances, self.stations, self._ceiling)

    def highest(self, first: float, last: float) -> Floats:
        """Return the (3,) highest point of the floor between two distances."""
        at = np.where(
            np.abs(self.stations - 0.5 * (first + last)) <= 0.5 * (last - first) + CELL, self.tops, -np.inf
        )
        return np.array([self.stations[at.argmax()], 0, at.max()])

    def name_at(self, point: Floats) -> str | None:
        """Name what is nearest to a point of the Track's plane."""
        found = self.scenery.nearest(*self._across(point * [1, 0, 1]), 0.5)
        return self.scenery.world.owner(int(found.triangles)) if found.triangles >= 0 else None


def _flanked(heights: Floats) -> Floats:
    ramp = _FLANK * CELL * np.arange(len(heights))
    # On a slope this would lift the ground itself, so only steps are widened.
    wider = maximum_filter1d(heights, 3)
    heights = np.where(wider - heights > CELL, wider, heights)
    falling = np.maximum.accumulate(heights + ramp) - ramp
    return np.maximum(falling, np.maximum.accumulate((heights - ramp)[::-1])[::-1] + ramp)
