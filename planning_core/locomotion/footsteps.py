"""Sequence the steps of a walk: A* over which foot has just been set down, and where (Kallmann).

From both feet, either may move; from then on they take turns. A step's parameters are how far along the
Guide, how far beside it, and how far turned. The roadmap of these is thin on open ground, grows where the
ground is broken, and grows again, at random, if no sequence is found.
"""

import numpy as np
from scipy.ndimage import maximum_filter1d

from ..arrays import Floats, Ints
from ..geometry.rotations import facing, inner, norm
from ..motion.easing import ease
from ..motion.footprints import Guide, Relief, Stand, Step
from ..progress import Progress, Steps
from ..search.a_star import a_star
from .footholds import Footholds, measure_relief, soles_beside, track_widths
from .passages import StuckError
from .site import Site

_SPACING, _LONGEST, _BUCKET = 0.04, 3.3, 0.11  # in stations
_ASIDES = np.array([-0.36, -0.26, -0.17, -0.1, -0.05, 0.05, 0.1, 0.17, 0.26, 0.36])  # of an adult's leg
_TURNED_IN, _TURNED_OUT = np.radians(22.0), np.radians(95.0)  # one foot against the other
_TIGHT = np.radians(40.0)  # a turn, for each station
_ON_THE_SPOT = np.radians(70.0)  # likewise
_OUT_ASIDE, _STEPPING_OUT = 0.08, 0.1  # the room that a heel needs as it turns, and what such a step costs
_GREED, _UNEVEN = 1.25, 2.5
_START, _END = (0, 1), (2, 3)  # the roadmap's first rows, by leg


class _Roadmap:
    """Footholds along a Guide. A node of the search is a row, or the last two in either order."""

    def __init__(
        self, site: Site, guide: Guide, start: Stand, end: Stand, rng: np.random.Generator | None
    ) -> None:
        self.site, self.length = site, float(guide.stations[-1])
        prints = [*start.prints, *end.prints]
        places, yaws, slopes = map(np.array, zip(*prints, strict=True))
        given = Footholds(places, yaws, slopes, np.zeros(4), np.zeros(4))
        parts = [(np.array([0, 1, 0, 1]), np.array([0, 0, self.length, self.length]), *given)]
        along = guide.at(np.arange(0.0, self.length, _SPACING))
        standing, walking, self._least = track_widths(site)
        forwards = inner(
            np.gradient(along.places, axis=0) if len(along.places) > 1 else 0 * along.places,
            facing(along.headings),
        )
        widths = standing + (walking - standing) * ease(forwards / _SPACING, 0.1, 0.5) * (1 - along.crouches)
        # In a tight turn the leading foot steps out, or else the heels would meet before it had turned far.
        turning = np.abs(guide.at(along.stations + _SPACING).headings - along.headings) / _SPACING
        pivots = turning > _TIGHT
        for leg in range(2):
            soles = soles_beside(site, leg, along.places, along.headings, widths)
            parts.append((np.full(len(widths), leg), along.stations, *soles))
            broken = maximum_filter1d(soles.costs > 0.3, 15) | pivots | (rng is not None)
            rows = np.repeat(np.flatnonzero(broken)[::2], len(_ASIDES))
            asides, turns = np.resize(_ASIDES, len(rows)) * site.puppet.leg_length / 0.85, np.zeros(len(rows))
            if rng is not None:
                asides, turns = asides * rng.uniform(0.1, 1.2, len(rows)), rng.normal(0, 0.25, len(rows))
            soles = soles_beside(
                site, leg, along.places[rows], along.headings[rows], widths[rows] + asides, turns
            )
            costs = soles.costs + 2 * np.abs(asides) + 10 * asides**2 + 2 * turns**2
            parts.append((np.full(len(rows), leg), along.stations[rows], *soles._replace(costs=costs)))
        ordinary = sum(len(part[0]) for part in parts)
        # On the spot a foot also steps ahead and out. The heels then clear each other in a quarter turn.
        rows, width = np.flatnonzero(turning > _ON_THE_SPOT), 2 * self._least
        places = along.places[rows] + width * facing(along.headings[rows])
        for leg in range(2 if len(rows) else 0):
            soles = soles_beside(site, leg, places, along.headings[rows], width + _OUT_ASIDE)
            soles.costs[:] += _STEPPING_OUT
            parts.append((np.full(len(rows), leg), along.stations[rows], *soles))
        columns = [np.concatenate(column) for column in zip(*parts, strict=True)]
        self.steps_out = np.flatnonzero(np.isfinite(columns[-2])) >= ordinary
        self.legs, self.stations, *rest = (column[np.isfinite(columns[-2])] for column in columns)
        self.soles = Footholds(*rest)
        if rng is not None:
            self.soles.costs[4:] += rng.uniform(0, 0.3, len(self.legs) - 4)
        order = 2 + np.argsort(self.stations[2:], kind="stable")
        self._by_leg = [order[self.legs[order] == leg] for leg in range(2)]
        self._sorted = [self.stations[rows] for rows in self._by_leg]
        self._axes = facing(self.soles.yaws), facing(self.soles.yaws + np.pi / 2)
        self.reliefs: dict[tuple[int, int], Relief] = {}

    def steps_from(self, row: int, before: int | None) -> tuple[Ints, Floats]:
        """Return where the other foot can go while this one stands, and at what cost."""
        leg, station, build = 1 - self.legs[row], self.stations[row], self.site.build
        first, last = np.searchsorted(self._sorted[leg], [station - 0.3, station + _LONGEST])
        rows, outward = self._by_leg[leg][first:last], 1 - 2 * leg
        offsets, advances = self.soles.places[rows] - self.soles.places[row], self.stations[rows] - station
        turns = outward * (self.soles.yaws[rows] - self.soles.yaws[row])
        foot = self.site.puppet.legs[leg].foot
        ahead, aside = offsets @ self._axes[0][row], outward * offsets @ self._axes[1][row]
        sides = np.minimum(aside, outward * inner(offsets, self._axes[1][rows]))
        # Feet that are clear of each other lengthwise may stand in line.
        room = 2 * self._least * ease(norm(offsets[:, :2]), 1.7 * foot.length, foot.length) - 0.02
        stretch = (
            norm(
                np.column_stack(
                    [
                        ahead / np.where(ahead > 0, 1, 0.6),
                        aside / 0.75,
                        offsets[:, 2] * 0.75 * build.stride / build.step_height,
                    ]
                )
            )
            / build.stride
        )
        possible = (stretch <= 1) & (sides >= room + 0.08 * np.maximum(turns - 0.3, 0))
        possible &= (turns >= -_TURNED_IN) & (turns <= _TURNED_OUT)
        if row in _END:
            possible = np.isin(rows, _END)
        usual = np.where(np.isin(rows, _END) | (row in _START), 0.8, 1.0)
        costs = (
            advances.clip(0)
            + 0.1
            + _UNEVEN * (advances - usual) ** 2 * (row not in _END)
            + self.soles.costs[rows]
        )
        costs += 20 * np.maximum(stretch - 0.82, 0) ** 2
        if before is not None and row not in _END:
            costs += 0.4 * (advances - station + self.stations[before]) ** 2
        return rows[possible], costs[possible]

    def relief(self, start: int, end: int) -> Relief:
        if (start, end) not in self.reliefs:
            foot, headroom = self.site.puppet.legs[self.legs[end]].foot, self.site.build.step_height + 0.1
            prints = self.soles.footprint(start), self.soles.footprint(end)
            self.reliefs[start, end] = measure_relief(self.site, foot, *prints, headroom)
        return self.reliefs[start, end]


def plan_steps(
    site: Site,
    guide: Guide,
    start: Stand,
    end: Stand,
    rng: np.random.Generator,
    varied: bool,
    progress: Progress,
) -> Steps[list[Step]]:
    """Return the steps from one stand to another. With `varied` they differ from call to call.

    Raises:
        StuckError: The feet find no way on.
    """
    for randomness in (rng if varied else None, rng):
        yield progress
        roadmap = _Roadmap(site, guide, start, end, randomness)
        yield progress
        rows, arrived = yield from _search(roadmap, progress)
        yield progress
        if arrived:
            rows = [1 - rows[0], *rows]
            return [
                Step(
                    int(roadmap.legs[row]),
                    roadmap.soles.footprint(row),
                    float(roadmap.stations[row]),
                    roadmap.relief(left, row),
                )
                for left, row in zip(rows, rows[2:], strict=False)
            ]
    ahead = guide.at(np.array([roadmap.stations[rows[-1]] + 0.7])).places[0]
    raise StuckError(ahead, "no foothold within a step")


def _search(roadmap: _Roadmap, progress: Progress) -> Steps[tuple[list[int], bool]]:
    done = len(roadmap.legs)  # added to the row of the second foot to reach the end

    def expand(row: int, before: int | None) -> list[tuple[int, float, float]]:
        rows, costs = roadmap.steps_from(row, before)
        # The best of each length and kind are enough, and keep the search narrow.
        order = np.argsort(costs, kind="stable")
        buckets = 2 * (roadmap.stations[rows] // _BUCKET) + roadmap.steps_out[rows]
        buckets = np.where(np.isin(rows, _END), -1, buckets)[order]
        best = order[np.unique(buckets, return_index=True)[1]]
        estimates = _GREED * (roadmap.length - roadmap.stations[rows[best]])
        nodes = rows[best] + done * (row in _END)
        return list(zip(nodes.tolist(), costs[best].tolist(), estimates.tolist(), strict=True))

    def passable(before: int | None, row: int, following: int) -> bool:
        left, following = 1 - row if before is None else before, following % done
        heights = roadmap.soles.places[[left, following], 2]
        return bool(
            roadmap.relief(left, following).heights.max()
            < heights.max() + roadmap.site.build.step_height + 0.04
        )

    budget = 600 + round(120 * roadmap.length)
    outcome = yield from a_star(_START, expand, lambda node: node >= done, budget, progress, passable)
    return [node % done for node in outcome.path], outcome.arrived
