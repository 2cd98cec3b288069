"""The arc of the centre of mass, by rules of thumb: what a body can jump, and a first guess for the rest.

Lengths are an adult's metres, from the middle of the take-off stand. The rules are for legs of 85 cm. Other
bodies follow by their `size`, and their times by its root.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ...arrays import Floats
from ...body.puppet import Puppet
from ...motion.easing import GRAVITY, ease
from ...motion.gait import ADULT_LEG

FASTEST = 3.3  # metres a second at take-off
DEEPEST = 1.6  # drop
# The centre of mass leaves ahead of the feet, and lands behind them, by so many seconds of its travel.
_LEAD, _LAG = 0.17, 0.145
_BALL = 0.09  # of the foot, ahead of the stand's middle
# From the feet to the centre of mass.
_STRETCHED, _REACHING, _SQUATTING, _TUCKED = 1.11, 0.98, 0.68, 0.56
_FLIGHTS, _TUCKS = np.arange(0.29, 1.1, 0.01), np.linspace(0, 1, 11)
_SPAN = np.array([-0.2, -0.1, 0, 0.1, 0.2])  # of the feet round their middle, with the knees


class Arc(NamedTuple):
    """A flight. Its ends are the centre of mass, as (ahead, up)."""

    seconds: float
    start: Floats
    end: Floats
    tuck: float  # how far the knees are drawn up, from 0 to 1
    squat: float  # likewise as the feet land
    vigour: float  # the take-off speed, as a share of the fastest

    @property
    def velocity(self) -> Floats:
        return (self.end - self.start) / self.seconds + [0, 0.5 * GRAVITY * self.seconds]

    @property
    def impact(self) -> float:
        """The speed at which it comes down."""
        return GRAVITY * self.seconds - float(self.velocity[1])

    def at(self, times: Floats) -> Floats:
        return self.start + np.outer(times, self.velocity) - np.outer(times**2, [0, 0.5 * GRAVITY])


def size_of(puppet: Puppet) -> float:
    return puppet.leg_length / ADULT_LEG


def easiest_arc(
    size: float,
    distance: float,
    rise: float,
    floor: Callable[[Floats], Floats] | None = None,
    summit: float = -np.inf,
    tick: float = 0.0,
    roof: Callable[[Floats], Floats] | None = None,
) -> Arc:
    """Return the arc that takes least effort. It is beyond the body if its vigour is above 1.

    The soles keep above the `floor`, a height for each distance, and get as high as the `summit`. The flight
    lasts a multiple of `tick`, and the centre of mass keeps below the `roof` if it can.
    """
    far, up, second = distance / size, rise / size, math.sqrt(size)
    seconds = np.unique(np.ceil(_FLIGHTS * second / tick)) * tick / second if tick else _FLIGHTS
    ahead = max(far - _BALL, 0) / (seconds + _LEAD + _LAG)
    squat = np.clip(0.14 * np.maximum(ahead - 1, 0) * ease(up, -0.6, 0) + max(up, 0) / 0.65, 0, 1)
    leaving, landing = _STRETCHED - 0.14 * ease(-up, 0, 0.8), _REACHING + squat * (_SQUATTING - _REACHING)
    lead, lag = np.minimum(_LEAD * ahead, 0.8), np.minimum(_LAG * ahead, 0.6)
    starts = np.column_stack([min(_BALL, 0.5 * far) + lead, np.sqrt(leaving**2 - lead**2)])
    ends = np.column_stack([far - lag, up + np.sqrt(landing**2 - lag**2)])
    rising = (ends - starts)[:, 1] / seconds + 0.5 * GRAVITY * seconds
    speeds = np.hypot(ahead, rising)

    # (flights, tucks, moments) of the feet, which overtake the centre of mass as the legs fold and reach.
    shares = np.linspace(0, 1, 21)[2:-2]
    times = np.outer(seconds, shares)
    heights = starts[:, 1:] + rising[:, None] * times - 0.5 * GRAVITY * times**2
    legs = starts[:, 1:] + ease(shares) * (ends[:, 1:] - up - starts[:, 1:])
    folded = np.outer(_TUCKS, np.sin(np.pi * shares**1.1) ** 1.5) * ease(seconds, 0.2, 0.5)[:, None, None]
    soles = heights[:, None] - legs[:, None] + folded * (legs[:, None] - _TUCKED)
    short = np.maximum(summit / size - soles.max(2), 0)
    if floor:
        passing = far * (0.35 * shares + 0.65 * ease(shares))
        needed = floor(size * (passing[:, None] + _SPAN)).max(1) / size
        short = np.maximum(short, (needed - soles).max(2))
    # The feet must come down onto the ground, and not up to it.
    short += np.maximum(rising - GRAVITY * seconds + 0.7, 0)[:, None]
    # People jump higher than they need to, which gives the legs time to come through.
    lofty = 30 * np.maximum(min(0.33 + 0.07 * far, 0.5) - seconds, 0)
    costs = (speeds**2)[:, None] * (1 + 0.3 * _TUCKS**2) + 1.5 * _TUCKS**2 + 300 * short
    # Joints turn no faster in short legs than they may in long ones.
    fastest = FASTEST * min(size, 1) ** 0.2
    costs += 100 * np.maximum(speeds - fastest, 0)[:, None] + lofty[:, None]
    if roof:
        room = roof(size * (starts[:, :1] + ahead[:, None] * times)) / size
        costs += 60 * np.maximum(heights - room, 0).max(1, keepdims=True)
    best, tuck = np.unravel_index(costs.argmin(), costs.shape)
    vigour = math.sqrt(speeds[best] ** 2 + 2 * GRAVITY * short[best, tuck]) / fastest
    return Arc(
        second * float(seconds[best]),
        size * starts[best],
        size * ends[best],
        float(_TUCKS[tuck]),
        float(squat[best]),
        vigour,
    )


def farthest(size: float, rise: float) -> float:
    """Return how far the feet get in the open, to ground so much higher; 0 if they cannot get there."""
    if rise < -DEEPEST * size:
        return 0.0
    return _most(lambda distance: easiest_arc(size, distance, rise), 0.6 * size, 5 * size)


def highest(size: float) -> float:
    """Return the greatest step that the body jumps onto."""
    return _most(lambda rise: easiest_arc(size, 0.85 * size, rise), 0.0, 2 * size)


def _most(arc: Callable[[float], Arc], low: float, high: float) -> float:
    if arc(low).vigour > 1:
        return 0.0
    for _ in range(9):
        middle = 0.5 * (low + high)
        low, high = (middle, high) if arc(middle).vigour <= 1 else (low, middle)
    return low
