"""When and where a humanoid's feet come down along a Way. Lengths are an adult's metres.

The feet take turns to a beat that follows the speed, and never stops. Each is put where the hips will be in
the middle of its stance, and a step that would get nowhere is left out. That one rule gives starts, stops,
shuffles, sidesteps and turns on the spot. Dynamic programming bends the beat until the feet meet the treads.
"""

from typing import NamedTuple

import numpy as np
from scipy.ndimage import maximum_filter1d

from ...arrays import Floats, Ints
from ...geometry.rotations import LEFT, UP, about, facing, inner, norm
from ...locomotion.footholds import Footholds, fit_soles, track_widths
from ...locomotion.site import Site
from ...motion.easing import RATE, blurred, ease
from ...motion.footprints import Footprint, Stand
from ...motion.gait import ADULT_LEG, step_length
from .style import Style
from .way import Way

RUNNING = 2.05  # metres a second, from which an adult runs
_SLOWEST_CADENCE, _FASTEST_CADENCE = 1.55, 3.0  # an adult's steps a second
_SHORTEST_BEAT, _LONGEST_BEAT = 14, 54  # samples
_OFF_BEAT, _SHIFTING, _NO_HOLD = 5.0, 22.0, 30.0  # costs
_COARSE = 4  # samples between the footholds that the beat is chosen by
_COARSE_SHIFTS = np.array([(x, 0, 0) for x in (-0.14, -0.09, -0.045, 0.045, 0.09, 0.14)])
_FINE_SHIFTS = np.array([(x, y, 0) for x in np.arange(-8, 9) * 0.02 for y in (0, -0.045, 0.045)])
_GOOD = 0.05  # a foothold's cost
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


def plan_steps(site: Site, way: Way, headings: Floats, style: Style) -> Footwork:
    cadences = _cadences(site.puppet.leg_length, way, headings, style)
    homes, yaws = _homes(site, way, headings, cadences, style)
    surveys = [_survey(site, leg, way, homes[leg], yaws[leg]) for leg in range(2)]
    costs, heights = (np.array(each) for each in zip(*surveys, strict=True))
    rows, legs = _choose_beat(cadences, costs, heights, 0.24 * site.puppet.leg_length, style.phase)

    def hold(leg: int, row: int, place: Floats, yaw: float) -> Footprint:
        return _foothold(site, leg, place, yaw, way.places[row], heights[leg, row])

    first = hold(0, 0, homes[0, 0], yaws[0, 0]), hold(1, 0, homes[1, 0], yaws[1, 0])
    prints, steps, least = list(first), list[Footstep](), 2 * track_widths(site)[2]
    beats, speeds = np.diff(rows), blurred(norm(way.velocities[:, :2]), 0.15)
    runs = speeds[(rows[:-1] + rows[1:]) // 2] > running_speed(site.puppet.leg_length)
    runs &= np.abs(np.diff(heights[legs, rows])) < 0.15 * site.puppet.leg_length
    for index in range(2, len(rows)):
        row, leg, beat = int(rows[index]), int(legs[index]), int(beats[index - 1])
        own, other, outward = prints[leg], prints[1 - leg], 1 - 2 * leg
        place, out = homes[leg, row], outward * facing(headings[row] + np.pi / 2)
        # It neither crosses the other foot nor treads on it.
        offset = place - other.place
        crossing = max(least - offset @ out, 0) * ease(norm(offset[:2]), 0.6, 0.35)
        place, yaw = place + crossing * out, float(yaws[leg, row])
        if norm(offset[:2]) < 0.45:
            yaw += outward * max(outward * (other.yaw - yaw) - _MOST_TOE_IN, 0)
        if _is_near(own, place, yaw) or _is_near(own, (to := hold(leg, row, place, yaw)).place, yaw):
            continue
        leaps, lands_running = bool(runs[index - 2]), bool(runs[index - 1])
        land = row - round((0.27 if lands_running else 0.46) * beat)
        before, last_beat = int(rows[index - 1]), int(beats[index - 2])
        if leaps:
            lift = before - round(0.27 * last_beat) - max(round(0.25 * last_beat), 4)
        else:
            shared = np.interp(speeds[before], [0.4, 1.2, 1.9], [0.27, 0.195, 0.17])
            lift = before - round(0.46 * last_beat) + max(round(shared * last_beat), 4)
            lift = max(lift, land - round(RATE * (0.34 + 0.4 * norm(to.place - own.place))))
        steps.append(Footstep(leg, max(lift, 2), land, beat / RATE, to, leaps, lands_running))
        prints[leg] = to
    return Footwork(first, [each for each in steps if each.land < len(cadences) - 2])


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
    ]
    needed = np.clip(np.max(demands, axis=0), _SLOWEST_CADENCE * quick**0.5, _FASTEST_CADENCE * quick)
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


def _fit(site: Site, leg: int, places: Floats, yaws: Floats, middles: Floats) -> Footholds:
    hips = middles + (site.carriage.hip_height - 0.15) * UP
    return fit_soles(site, site.puppet.legs[leg].foot, places, yaws, hips)


def _survey(site: Site, leg: int, way: Way, homes: Floats, yaws: Floats) -> tuple[Floats, Floats]:
    """Return for each sample the cost and the height of the best foothold near a foot's home."""
    some = np.arange(0, len(homes), _COARSE)
    holds = _fit(site, leg, homes[some], yaws[some], way.places[some])
    costs, heights = holds.costs, holds.places[:, 2]
    if len(poor := np.flatnonzero(costs > _GOOD)):
        rows, count = some[poor], len(_COARSE_SHIFTS)
        places = homes[rows, None] + _COARSE_SHIFTS[:, :1] * facing(yaws[rows])[:, None]
        others = _fit(
            site, leg, places.reshape(-1, 3), yaws[rows].repeat(count), way.places[rows].repeat(count, 0)
        )
        table = others.costs.reshape(-1, count) + _SHIFTING * _COARSE_SHIFTS[:, 0] ** 2
        better = table.min(1) < costs[poor]
        best = (np.arange(len(poor)) * count + table.argmin(1))[better]
        costs[poor[better]], heights[poor[better]] = table.min(1)[better], others.places[best, 2]
    every = np.arange(len(homes))
    nearest = np.minimum((every + _COARSE // 2) // _COARSE, len(some) - 1)
    return np.interp(every, some, np.minimum(costs, _NO_HOLD)), heights[nearest]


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


def _foothold(site: Site, leg: int, place: Floats, yaw: float, middle: Floats, height: float) -> Footprint:
    """Put a sole down near a place, if possible on the tread at that height."""
    for shifts in (np.zeros((1, 3)), _FINE_SHIFTS):
        places = place + shifts @ about(UP, yaw).T
        holds = _fit(site, leg, places, np.full(len(places), yaw), np.tile(middle, (len(places), 1)))
        costs = holds.costs + _SHIFTING * norm(shifts * [1, 2, 0]) ** 2
        costs += 12 * np.maximum(np.abs(holds.places[:, 2] - height) - 0.07, 0)
        if costs[0] < _GOOD:
            break
    if np.isfinite(costs.min()):
        return holds.footprint(int(costs.argmin()))
    # On rubble, or at a brink: level, on the highest ground under it.
    foot = site.puppet.legs[leg].foot
    sole = place + np.outer(np.linspace(foot.heel, foot.toe, 5), facing(yaw))
    hits = site.scenery.ground(sole, 0.25, 0.25)
    level = hits.points[hits.found, 2].max() if hits.found.any() else place[2]
    return Footprint(np.append(place[:2], level), yaw, np.zeros(3))
