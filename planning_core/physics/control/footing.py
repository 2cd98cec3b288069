"""What a controller sees of the ground. Places are complex, as in `orders`."""

import cmath
import math
from typing import NamedTuple

import numpy as np

from ...geometry.scenery import Scenery
from ..humanoid import Sole

_STEEPEST = 0.7  # the upward part of a normal
_STEP_UP, _STEP_DOWN = 0.42, 0.5
_SPACING, _FARTHEST, _EVEN, _FROM_AN_EDGE = 0.03, 0.24, 0.012, 0.025


class Ground(NamedTuple):
    height: float
    slope: complex = 0j  # the way in which it rises, by how much per metre

    def tilt(self, yaw: float) -> tuple[float, float]:
        """Return the pitch and roll of a sole that lies on it."""
        slope = self.slope * cmath.rect(1, -yaw)
        return -math.atan(slope.real), math.atan(slope.imag)


class Footing:
    def __init__(self, scenery: Scenery, sole: Sole) -> None:
        self._scenery = scenery
        self._under = np.arange(sole.heel[0] - _FROM_AN_EDGE, sole.toe + _FROM_AN_EDGE, _SPACING)
        self._spare = round(_FARTHEST / _SPACING)
        self._along = self._under[0] + _SPACING * np.arange(-self._spare, len(self._under) + self._spare)
        self._nudges = _SPACING * np.arange(-self._spare, self._spare + 1)
        self._rows = np.arange(len(self._nudges))[:, None] + np.arange(len(self._under))
        self._fit = np.linalg.pinv(np.column_stack([np.ones(len(self._under)), self._under])).T

    def near(
        self, place: complex, yaw: float, height: float, may_move: bool = True
    ) -> tuple[complex, Ground]:
        """Return how far a footprint is best moved along its length, to be off any edge, and its ground.

        Where there is none near that `height`, the foot expects it all the same, and the body will fall.
        """
        facing = cmath.rect(1, yaw)
        line = place + facing * self._along
        hits = self._scenery.ground(
            np.column_stack([line.real, line.imag, np.full(len(line), height)]), _STEP_UP, _STEP_DOWN
        )
        heights, best = hits.points[self._rows, 2], self._spare
        lines = heights @ self._fit
        misfits = np.abs(heights - lines[:, :1] - lines[:, 1:] * self._under).max(1) + ~hits.found[
            self._rows
        ].all(1)
        if may_move and misfits[best] > _EVEN:
            best = int((np.maximum(misfits, _EVEN) + 0.03 * np.abs(self._nudges)).argmin())
        middle = self._rows[best, len(self._under) // 2]
        if not hits.found[middle]:
            return 0j, Ground(height)
        x, y, z = hits.normals[middle].tolist()
        across = (complex(-x, -y) / z / facing).imag if z > _STEEPEST else 0.0
        level, rise = lines[best].tolist() if misfits[best] <= _EVEN else (float(hits.points[middle, 2]), 0.0)
        return facing * float(self._nudges[best]), Ground(level, complex(rise, across) * facing)
