"""When and where a humanoid's feet come down along a Way. Lengths are an adult's metres.

The feet take turns to a beat that follows the speed, and never stops. Each is put where the hips will be in
the middle of its stance, and a step that would get nowhere is left out. That one rule gives starts, stops,
shuffles, sidesteps and turns on the spot. Dynamic programming bends the beat until the feet meet the treads.
"""

from typing import NamedTuple

import numpy as np
from scipy.ndimage import maximum_filter1d

from ...arrays import Floats, Ints
from ...geometry.rotations import LEFT, facing, inner, norm
from ...locomotion.footholds import track_widths
from ...locomotion.site import Site
from ...motion.easing import RATE, blurred, ease
from ...motion.footprints import Footprint, Stand
from ...motion.gait import ADULT_LEG, step_length
from ...progress import Progress, Steps
from .style import Style
from .treads import foothold, survey
from .way import Way

RUNNING = 2.05  # metres a second, from which an adult runs
_SLOWEST_CADENCE, _FASTEST_CADENCE = 1.55, 3.0  # an adult's steps a second
_SHORTEST_BEAT, _LONGEST_BEAT = 14, 54  # samples
_LEADS = 0.46, 0.27  # beats from a landing to mid-stance, walking and running
_LEAST_OVERLAP, _SHUNNED_SAMPLES = 4, 5
_OFF_BEAT, _SHUNNED = 5.0, 1.5  # costs
_RISER = 0.24  # leg lengths, up to which a step is easy
_NOWHERE, _NO_TURN = 0.085, 0.3  # metres and radians that are not worth a step
_MOST_TOE_IN = 0.2


class Footstep(NamedTuple):
    leg: int
    lift: int  # samples
    land: int
    beat: float  # seconds from the other foot's stance to this one's
    to: Footprint
    leaps: bool  # whether it leaves before the other foot is down
    runs: bool  # whether it lands after the other foot has left


class Footwork(NamedTuple):
    first: tuple[Footprint, Footprint]
    steps: list[Footstep]  # in the order of their landings


def running_speed(leg_length: float) -> float:
    return RUNNING * float(np.sqrt(leg_length / ADULT_LEG))


def at_origin(site: Site) -> Stand:
    width = track_widths(site)[0]
    return Stand(tuple(Footprint(side * width * LEFT, 0.0, np.zeros(3)) for side in (1, -1)), 0.0)


class Stepper:
    """Plans the steps along one Way, and plans them otherwise where they turn out badly."""

    def __init__(self, site: Site, way: Way, headings: Floats, style: Style) -> None:
        self._site, self._way, self._headings, self._phase = site, way, headings, style.phase
        self._cadences = _cadences(site.puppet.leg_length, way, headings, style)
        self._homes, self._yaws = _homes(site, way, headings, self._cadences, style)
        surveys = [survey(site, leg, way.places, self._homes[leg], self._yaws[leg]) for leg in range(2)]
        self._costs, self._heights = (np.array(each) for each in zip(*surveys, strict=True))
        self._speeds = blurred(norm(way.velocities[:, :2]), 0.15)
        self._rows = self._legs = np.zeros(0, int)

    def shun(self, samples: Ints) -> None:
        """Avoid in the next plan the stances of the last one that come just before and after some samples."""
        after = np.searchsorted(self._rows, samples)
        for index in np.unique(np.r_[after - 1, after].clip(1, len(self._rows) - 1)):
            row = self._rows[index]
            self._costs[self._legs[index], max(row - _SHUNNED_SAMPLES, 0) : row + _SHUNNED_SAMPLES] += (
                _SHUNNED
            )

    def plan(self, progress: Progress) -> Steps[Footwork]:
        leg_length, heights = self._site.puppet.leg_length, self._heights
        rows, legs = _choose_beat(self._cadences, self._costs, heights, _RISER * leg_length, self._phase)
        self._rows, self._legs = rows, legs
        runs = self._speeds[(rows[:-1] + rows[1:]).clip(0) // 2] > running_speed(leg_length)
        runs &= np.abs(np.diff(heights[legs, rows.clip(0)])) < 0.15 * leg_length
        left, right = (self._hold(leg, 0, self._homes[leg, 0], self._yaws[leg, 0]) for leg in range(2))
        prints, steps = [left, right], list[Footstep]()
        for index in range(2, len(rows)):
            yield progress
            leg = int(legs[index])
            if to := self._next_print(leg, rows[index], prints[leg], prints[1 - leg]):
                length = float(norm(to.place - prints[leg].place))
                steps.append(
                    self._timed(leg, to, length, rows[index - 2 : index + 1], *runs[index - 2 : index])
                )
                prints[leg] = to
        return Footwork((left, right), steps)

    def _hold(self, leg: int, row: int, place: Floats, yaw: float) -> Footprint:
        return foothold(self._site, leg, place, yaw, self._way.places[row], self._heights[leg, row])

    def _next_print(self, leg: int, row: int, own: Footprint, other: Footprint) -> Footprint | None:
        """It neither crosses the other foot nor treads on it. Returns None if it may as well stay."""
        outward, place, yaw = 1 - 2 * leg, self._homes[leg, row], float(self._yaws[leg, row])
        out, offset = outward * facing(self._headings[row] + np.pi / 2), place - other.place
        crossing = max(2 * track_widths(self._site)[2] - offset @ out, 0)
        place = place + crossing * ease(norm(offset[:2]), 0.6, 0.35) * out
        if norm(offset[:2]) < 0.45:
            yaw += outward * max(outward * (other.yaw - yaw) - _MOST_TOE_IN, 0)
        if _is_near(own, place, yaw) or _is_near(own, (to := self._hold(leg, row, place, yaw)).place, yaw):
            return None
        return to

    def _timed(
        self, leg: int, to: Footprint, length: float, middles: Ints, leaps: bool, runs: bool
    ) -> Footstep:
        """`middles` are those of its last stance, of the other foot's, and of its next."""
        last_beat, beat = np.diff(middles).tolist()
        land, others = int(middles[2]) - round(_LEADS[bool(runs)] * beat), int(middles[1])
        # Both feet are down, or both up, for more than a frame. Anything less would read as a slip.
        lift = others - round(_LEADS[bool(leaps)] * last_beat)
        if leaps:
            lift -= max(round(0.25 * last_beat), _LEAST_OVERLAP)
        else:
            shared = np.interp(self._speeds[others], [0.4, 1.2, 1.9], [0.27, 0.195, 0.17])
            lift += max(round(shared * last_beat), _LEAST_OVERLAP)
            lift = max(lift, land - round(RATE * (0.34 + 0.4 * length)))
        return Footstep(leg, max(lift, 2), land, beat / RATE, to, bool(leaps), bool(runs))


def _is_near(footprint: Footprint, place: Floats, yaw: float) -> bool:
    return bool(norm((place - footprint.place)[:2]) / _NOWHERE + abs(yaw - footprint.yaw) / _NO_TURN < 1.2)


def _cadences(leg_length: float, way: Way, headings: Floats, style: Style) -> Floats:
    """Return steps a second."""
    quick, running = np.sqrt(ADULT_LEG / leg_length), running_speed(leg_length)
    speeds = blurred(maximum_filter1d(norm(way.velocities[:, :2]), RATE // 3), 0.1) + 1e-6
    lengths = (
        step_length(1.0, leg_length) * np.sqrt(speeds) * style.stride * (1 - 0.14 * ease(way.gaps, 0.5, 0.1))
    )
    cadences = speeds / np.minimum(lengths, 0.88 * leg_length)
    cadences += ease(speeds / running, 0.92, 1.05) * (quick * (2.45 + 0.4 * speeds / running) - cadences)
    left = facing(headings + np.pi / 2)
    demands = [
        np.abs(np.gradient(blurred(way.places[:, 2], 0.3))) * RATE / (0.21 * leg_length),
        quick * (1.4 + 1.7 * np.abs(inner(way.velocities, left))),
        quick * (1.4 + 1.5 * np.maximum(-inner(way.velocities, facing(headings)), 0)),
        1.4 + 0.5 * np.abs(np.gradient(headings)) * RATE,
        1.4 + 0.35 * norm(np.gradient(way.velocities[:, :2], axis=0)) * RATE,
    ]
    needed = maximum_filter1d(np.max(demands, axis=0), RATE // 3)
    needed = np.clip(needed, _SLOWEST_CADENCE * quick**0.5, _FASTEST_CADENCE * quick)
    return np.minimum(blurred(np.maximum(cadences, needed), 0.12), RATE / (_SHORTEST_BEAT + 1))


def _homes(site: Site, way: Way, headings: Floats, cadences: Floats, style: Style) -> tuple[Floats, Floats]:
    """Return the (2, N, 3) places and (2, N) yaws of feet that are in mid-stance at each sample."""
    standing, walking, least = track_widths(site)
    left, speeds = facing(headings + np.pi / 2), norm(way.velocities[:, :2])
    # A foot that opens by half of a sidestep or a turn leaves room for the other to close.
    widths = np.maximum(style.width * np.interp(speeds, [0.2, 1.0, 2.5], [standing, walking, least]), least)
    widths = np.maximum(widths, least + 0.5 * np.abs(inner(way.velocities, left)) / cadences)
    turns = style.toe_out + 0.4 * np.abs(np.gradient(headings)) * RATE / cadences
    sides = np.array([[1], [-1]])
    return way.places + (sides * widths)[..., None] * left, headings + sides * turns


def _choose_beat(
    cadences: Floats, costs: Floats, heights: Floats, riser: float, phase: float
) -> tuple[Ints, Ints]:
    """Return the samples of mid-stance, and the leg of each. `costs` and `heights` are (2, N)."""
    count, beats = len(cadences), np.arange(_SHORTEST_BEAT, _LONGEST_BEAT + 1)
    phases, before = np.cumsum(cadences) / RATE, np.arange(count)[:, None] - beats
    earlier = before.clip(0)
    rises = np.abs(heights[:, :, None] - heights[::-1, earlier])
    off_beat = _OFF_BEAT * np.log(np.maximum(phases[:, None] - phases[earlier], 1e-3)) ** 2
    # A foothold counts for as long as it is stood on, or fewer and longer steps would be cheaper.
    edges = off_beat + 4 * np.maximum(rises / riser - 1, 0)
    edges += costs[:, :, None] * (phases[:, None] - phases[earlier])
    edges[:, before < 0] = np.inf
    totals, links = np.full((2, count), np.inf), np.full((2, count), -1)
    totals[int(2 * phase), int(np.searchsorted(phases, 2 * phase % 1 * 0.5))] = 0
    for first in range(_SHORTEST_BEAT, count, _SHORTEST_BEAT):
        block = slice(first, first + _SHORTEST_BEAT)
        table = totals[::-1, earlier[block]] + edges[:, block]
        better = table.min(2) < totals[:, block]
        links[:, block] = np.where(better, np.arange(count)[block] - beats[table.argmin(2)], -1)
        totals[:, block] = np.minimum(totals[:, block], table.min(2))
    last = count - int(RATE / cadences[-1]) - 1
    leg, row = (int(each) for each in np.unravel_index(totals[:, last:].argmin(), totals[:, last:].shape))
    chosen = [(row + last, leg)]
    while (row := links[chosen[-1][1], chosen[-1][0]]) >= 0:
        chosen.append((row, 1 - chosen[-1][1]))
    # Both feet are down at first, as though each had just had its turn.
    row, leg = chosen[-1]
    rows, legs = np.array([*chosen, (row - round(RATE / cadences[0]), 1 - leg)])[::-1].T
    return rows, legs
