"""Walk a creature along a Way, on however many legs it has. Lengths are an adult's metres.

As with a person, the legs keep a beat that follows the speed, and a step that would get nowhere is left out.
"""

import numpy as np
from scipy.ndimage import maximum_filter1d

from ...arrays import Floats
from ...body import tracks as tr
from ...body.tracks import Tracks
from ...geometry.rotations import norm
from ...locomotion.multiped import Multiped
from ...locomotion.site import Site
from ...motion.easing import RATE, blurred, ease
from ...motion.footfalls import Footfall
from ...motion.footprints import Guide
from .style import Style, fidget
from .way import Way, stillness

_SLOWEST, _FASTEST = 0.9, 4.0  # strides a second
# Against the usual speed; and the share of a stride on the ground, at the latter two.
_PACES, _DUTIES = (1.0, 2.5, 6.0), (0.52, 0.32)
_LEAST_DUTY = 0.2
_NOWHERE = 0.12  # of a stride


def trot(site: Site, multiped: Multiped, way: Way, style: Style) -> tuple[Tracks, float]:
    """Return the Tracks, and the most strides a second in them."""
    times, headings = way.times, blurred(way.headings, 0.12)
    turning = norm(multiped.soles[:, :2]).max() * np.abs(np.gradient(headings)) * RATE
    speeds = blurred(maximum_filter1d(norm(way.velocities * [1, 1, 1.6]) + turning, RATE // 3), 0.1)
    paces, reach = speeds / multiped.usual_speed, multiped.stride * multiped.duty * min(style.stride, 1)
    duties = np.interp(paces, _PACES, (multiped.duty, *_DUTIES))
    rates = np.clip(speeds * duties / reach, _SLOWEST, _FASTEST)
    duties = np.clip(reach * rates / (speeds + 1e-9), _LEAST_DUTY, duties)
    cycles, trotting = np.cumsum(rates) / RATE + style.phase, blurred(ease(paces, 1.2, 2.2), 0.4)

    tracks, still = site.puppet.blank(len(times)), stillness(way)
    body = Guide(times, blurred(way.places, 0.04), headings, 0 * times, 0 * times)
    planes = multiped.carry(site, tracks, body, cycles, 1 - still)
    tracks.trunk[:, tr.LOOK] += 0.6 * still * fidget(style, 3, times, 1.9, 0.6)
    tracks.trunk[:, tr.NOD] += 0.2 * still * fidget(style, 4, times, 2.6, 0.9)
    tracks.trunk[:, tr.WAG] += 0.3 * still * fidget(style, 5, times, 0.9, 0.6)
    for leg, (walking, fast) in enumerate(zip(multiped.phases(), multiped.phases(trots=True), strict=True)):
        own = cycles - walking - trotting * ((fast - walking + 0.5) % 1 - 0.5)
        lifts, lands = _swings(np.maximum.accumulate(own), duties)
        middles = np.r_[0, (lands[:-1] + lifts[1:]) // 2]
        prints = multiped.footprints(site, leg, body.places[middles], headings[middles], planes[middles])[0]
        kept = [0]
        for index in range(1, len(prints)):
            if norm(prints[index].place - prints[kept[-1]].place) > _NOWHERE * multiped.stride:
                kept.append(index)
        footfalls = [Footfall(lifts[index - 1] / RATE, lands[index - 1] / RATE, 0.0) for index in kept[1:]]
        multiped.move_leg(site, tracks, leg, [prints[index] for index in kept], middles[kept], footfalls)
    multiped.keep_in_reach(tracks, 0.07)
    return tracks, float(rates.max())


def _swings(cycles: Floats, duties: Floats) -> tuple[Floats, Floats]:
    """Return the samples in which a leg lifts, once in each cycle, and those in which it lands."""
    whole = np.arange(np.ceil(cycles[2]), np.floor(cycles[-1]) + 1)
    lifts = np.searchsorted(cycles, whole).clip(2, len(cycles) - 1)
    return lifts, np.searchsorted(cycles, whole + 1 - duties[lifts])
