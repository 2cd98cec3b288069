"""When each of several limbs lifts and lands, in a gait that repeats."""

from typing import NamedTuple

import numpy as np

from ..arrays import Floats
from .easing import RATE, clock, keyed


class Footfall(NamedTuple):
    lift: float  # seconds, on a sample
    land: float
    station: float  # how far the body has come in the middle of the stance that follows


class Rhythm(NamedTuple):
    times: Floats  # (N,)
    progress: Floats  # (N,) of the body
    footfalls: list[list[Footfall]]  # for each limb


def beat_out(length: float, stride: float, period: float, phases: Floats, duty: float, lead: float) -> Rhythm:
    """Cover a length from all limbs at its start to all at its end, in strides no longer than given.

    A limb lifts at its phase of each period, and is down for the share `duty` of it. Nothing lifts
    in the first and last `lead` seconds.
    """
    cycles = int(np.ceil(length / stride + 0.7))
    swing, active = (1 - duty) * period, (cycles - 1 + phases.max() + 1 - duty) * period
    times = clock(active + 2 * lead)
    speeds = keyed(
        times,
        [
            (lead, 0.0),
            (lead + 0.6 * min(period, 0.8 * active), 1.0),
            (lead + active - 0.7 * min(period, 0.7 * active), 1.0),
            (lead + active, 0.0),
        ],
    )
    progress = length * np.cumsum(speeds) / speeds.sum()
    footfalls = []
    for phase in phases:
        lifts = np.round((lead + (np.arange(cycles) + phase) * period) * RATE) / RATE
        lands = lifts + round(swing * RATE) / RATE
        stations = np.r_[np.interp(0.5 * (lands[:-1] + lifts[1:]), times, progress), length]
        footfalls.append(list(map(Footfall, lifts, lands, stations)))
    return Rhythm(times, progress, footfalls)
