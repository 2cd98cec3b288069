"""Where there is something to swing along: a row of overhead bars, or one long pipe."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy.spatial import KDTree

from ..arrays import Floats
from ..geometry.lines import interpolated
from ..geometry.rotations import UP, cross, inner, norm, reject, unit
from .holds import Hold, groups
from .marks import HANDS
from .passages import Link
from .site import Site
from .terrain import SIDEWAYS, Terrain

HIGHEST_HOP, FARTHEST_HOP = 0.45, 0.65  # to the first bar
_WIDEST, _ALONG_A_PIPE = 1.45, 0.62  # of an arm's length, from one hold to the next


@dataclass(frozen=True, eq=False)
class MonkeyBars(Link):
    """Holds in order from the first place to the second, each with the point that the body passes under."""

    bars: list[tuple[Hold, Floats]]

    def backwards(self) -> "MonkeyBars":
        return MonkeyBars(self.places[::-1], self.points[::-1], self.cost, self.bars[::-1])


def standing_reach(site: Site) -> float:
    """Return the height of the knuckles, with flat feet and an arm straight up."""
    arm = site.puppet.arms[0]
    return site.carriage.hip_height + float(arm.root[2]) + 0.97 * arm.bones.length + 0.12


def widest_gap(site: Site) -> float:
    return _WIDEST * site.puppet.arms[0].bones.length


def find_monkey_bars(terrain: Terrain, holds: list[Hold]) -> Iterator[MonkeyBars]:
    site = terrain.site
    bars = [hold for hold in holds if hold.use & HANDS and hold.is_level and not hold.outward.any()]

    def hangs_free(points: Floats) -> Floats:
        return site.scenery.clear(points - 0.4 * UP, points - 1.2 * UP, 0.15)

    for pipe in (each for each in bars if each.length > 1.0):
        count = round(pipe.length / (_ALONG_A_PIPE * site.puppet.arms[0].bones.length))
        points = pipe.points(count)
        yield from _crossings(terrain, [(pipe, point) for point in points[hangs_free(points)]], 2.0)
    bars = [hold for hold in bars if hold.length > 0.25 and hangs_free(hold.middle)]
    if len(bars) < 2:
        return
    middles, axes = np.array([bar.middle for bar in bars]), np.array([bar.axis for bar in bars])
    pairs = KDTree(middles).query_pairs(widest_gap(site), output_type="ndarray")
    first, second = pairs.T
    offsets = middles[second] - middles[first]
    runs = norm(reject(reject(offsets, axes[first]), UP))
    in_a_row = (np.abs(inner(axes[first], axes[second])) > 0.94) & (np.abs(offsets[:, 2]) < 0.5 * runs)
    for members in groups(len(bars), pairs[in_a_row & (np.abs(inner(offsets, axes[first])) < 0.25)]):
        forward = unit(cross(axes[members[0]], UP))
        order = members[np.argsort(middles[members] @ forward)]
        yield from _crossings(terrain, [(bars[member], middles[member]) for member in order], 1.0)


def _crossings(terrain: Terrain, row: list[tuple[Hold, Floats]], rate: float) -> Iterator[MonkeyBars]:
    """Yield a link over each stretch of a row without ground, and one along all of it."""
    if len(row) < 2:
        return
    site, points = terrain.site, np.array([point for _, point in row])
    forward = unit(reject(points[-1] - points[0], UP))
    along = points @ forward
    stations = np.arange(along[0] - FARTHEST_HOP, along[-1] + FARTHEST_HOP, 0.05)
    line = interpolated(stations, along, points)
    line += np.outer(stations - line @ forward, forward)
    lowest, highest = standing_reach(site) + 0.08 + HIGHEST_HOP, float(site.carriage.heights[0]) - 0.15
    found = terrain.find(line - 0.5 * (lowest + highest) * UP, 0.5 * (lowest - highest))
    rows = np.flatnonzero((found >= 0) & (terrain.postures[found] <= SIDEWAYS)) if len(terrain) else found[:0]
    steps = np.abs(np.diff(terrain.places[found[rows], 2])) > site.build.step_height
    runs = np.split(rows, np.flatnonzero((np.diff(rows) > 3) | steps) + 1)
    ends = [
        (before[max(len(before) - 4, 0)], after[min(3, len(after) - 1)]) for before, after in pairwise(runs)
    ]
    if len(runs) > 2:
        ends.append((ends[0][0], ends[-1][1]))
    if len(rows):
        ends.append(
            tuple(
                rows[np.abs(stations[rows] - each).argmin()] for each in (along[0] - 0.12, along[-1] + 0.12)
            )
        )
    for start, end in ends:
        first, last = (
            int(np.abs(along - stations[at] - lead).argmin()) for at, lead in ((start, 0.15), (end, -0.15))
        )
        gaps = np.abs([along[first] - stations[start], along[last] - stations[end]])
        if (
            last > first
            and gaps.max() <= FARTHEST_HOP
            and np.diff(along[first : last + 1]).max() <= widest_gap(site)
        ):
            places = int(found[start]), int(found[end])
            cost = rate * (4 + 4 * (stations[end] - stations[start]))
            yield MonkeyBars(places, terrain.places[list(places)], float(cost), row[first : last + 1])
