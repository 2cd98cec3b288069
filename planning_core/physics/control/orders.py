"""What a controller is told to do. Places on the ground are complex numbers, x + iy, in a Model's units."""

import cmath
import math
from typing import NamedTuple, Protocol

import numpy as np

from ...arrays import Floats

_LOOK_AHEAD, _SEARCHED = 0.85, 2.5


class Way(Protocol):
    def aim(self, place: complex, speed: float) -> tuple[float | None, float]:
        """Return the heading to take from a place, as an angle from +X or None for any, and the way left."""

    def reached(self, place: complex) -> None:
        """Take note of how far the body has come."""


class Heading(NamedTuple):
    """Straight on without end. With no angle, the way that the body faces."""

    angle: float | None = None

    def aim(self, place: complex, speed: float) -> tuple[float | None, float]:
        return self.angle, math.inf

    def reached(self, place: complex) -> None:
        pass


class Path:
    """A line to follow to its end. It may cross itself."""

    def __init__(self, points: Floats) -> None:
        """Take (K, 2 or 3) points."""
        corners = points[:, 0] + 1j * points[:, 1]
        distances = np.r_[0, np.cumsum(np.abs(np.diff(corners)))]
        self.length, self.end, self._done = float(distances[-1]), complex(corners[-1]), 0.0
        self._distances = np.linspace(0, self.length, int(self.length / 0.05) + 2)
        self._places = np.interp(self._distances, distances, corners)

    def _nearest(self, place: complex, within: float) -> float:
        first, last = np.searchsorted(self._distances, [self._done, self._done + within])
        return float(self._distances[first + np.abs(self._places[first : last + 1] - place).argmin()])

    def aim(self, place: complex, speed: float) -> tuple[float | None, float]:
        along = self._nearest(place, _SEARCHED + speed)
        ahead = min(along + _LOOK_AHEAD * max(1, 0.6 * speed), self.length)
        line = complex(np.interp(ahead, self._distances, self._places)) - place
        return cmath.phase(line), abs(line) + self.length - ahead

    def reached(self, place: complex) -> None:
        self._done = self._nearest(place, _SEARCHED)


class Order(NamedTuple):
    gait: str  # "stand", "walk", "run" or "limp"
    speed: float = 0.0
    way: Way = Heading()
