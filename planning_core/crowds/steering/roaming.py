"""Going nowhere in particular."""

import math

import numpy as np

from ...arrays import Floats
from ...geometry.rotations import UP, inner, norm, unit
from ..agents import STEP
from ..vehicle import turn_rates
from .senses import Senses

_WHIM_SECONDS = 2.0
_OWN_SWAY, _SHARED_SWAY, _RISE = 0.14, 0.25, 0.2  # radians
_STANDING, _STEPPING = 9.0, 2.5  # mean seconds of a grazer's bouts
_PURPOSE = 12


class Roaming:
    def __init__(self, senses: Senses, together: bool) -> None:
        """Those that are `together` set out one way, and share some whims, which would else cancel."""
        self._senses, self._together, own = senses, together, senses.group
        self._random = random = senses.situation.random(senses.number, _PURPOSE)
        self.first_yaws = random.uniform(-np.pi, np.pi) + random.uniform(-1, 1, own.count) * (
            0.4 if together else np.pi
        )
        self._whims = random.normal(size=(own.count + 1, 2))  # sideways and upwards; the last is shared
        self._is_stepping = random.random(own.count) < _STEPPING / (_STANDING + _STEPPING)
        # Home is an ellipsoid round the start, with room to turn in.
        turning = own.speed / (float(turn_rates(np.array(own.radius), np.array(own.speed))) + 1e-9)
        least = np.array(
            [2 * senses.extent + 3 * turning + 2 * own.speed] * 2 + [0.6 * senses.extent + senses.spacing]
        )
        self._home = np.maximum(0.5 * np.ptp(own.start.corners, axis=0), least)

    def velocities(self, headings: Floats) -> Floats:
        """Return the wish of one step: towards a point that drifts about in front."""
        senses, kept = self._senses, math.exp(-STEP / _WHIM_SECONDS)
        self._whims = kept * self._whims + math.sqrt(1 - kept * kept) * self._random.normal(
            size=self._whims.shape
        )
        sway = _OWN_SWAY * self._whims[:-1, 0] + self._together * _SHARED_SWAY * self._whims[-1, 0]
        rise = _RISE * (self._whims[:-1, 1] + self._together * self._whims[-1, 1]) * senses.group.flies
        left = headings[:, [1, 0, 2]] * (-1, 1, 0)
        return unit(headings + sway[:, None] * left + rise[:, None] * UP) * senses.speeds[:, None]

    def bouts(self) -> Floats:
        """Tell for one step which grazers are on the move."""
        chances = STEP / np.where(self._is_stepping, _STEPPING, _STANDING)
        self._is_stepping ^= self._random.random(len(chances)) < chances
        return 1.0 * self._is_stepping

    def kept_home(self, wishes: Floats, shares: Floats) -> Floats:
        """Bend the wishes of those that fly, by some share, so that they stay round their start."""
        senses = self._senses
        own = (senses.positions - senses.group.start.centre(senses.situation.seconds)) / self._home
        outside, inwards = (2 * norm(own[:, :2]) - 1.4).clip(0, 1.5), -unit(own * (1, 1, 0))
        speeds, ways = norm(wishes), unit(wishes)
        # The pull turns them and does not brake them, and it ends once they head for home.
        pulls = inwards * (0.35 * outside * np.minimum(1 - inner(ways, inwards), 1))[:, None]
        pulls[:, 2] = -0.3 * np.sign(own[:, 2]) * (np.abs(own[:, 2]) - 0.5).clip(0, 1.5)
        return unit(ways + shares[:, None] * pulls) * speeds[:, None]
