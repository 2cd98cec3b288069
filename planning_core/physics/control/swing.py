"""A foot in the air. Walking, it follows a low path; running, the knee folds and the foot hangs from it."""

import cmath
import math

import numpy as np

from ..model import ROOT_COORDINATES, ROOT_VELOCITIES
from .curves import cubic, eased, steered
from .foot import Foot
from .footing import Ground
from .senses import TICK
from .steps import Step, turn_to
from .torques import Grip, Torques

_TOE_OUT = 0.09
_WEIGHTS = np.array([1, 1, 1.17, 0.16, 0.2, 0.3])
_NO_CONTACTS = np.zeros((0, 3))
_SOONEST = 0.055  # seconds; a nearer end would ask for endless force
_SETTING_DOWN = 0.12  # metres a second
_TIME_TO_FOLD, _PASSED = 0.3, 0.6  # seconds; the share of a swing by which it has passed the other leg
# Two weights, and the share of the first that a folded leg gives up.
_SWINGING, _FOLDING, _SLACK = 5.6, 3.4, 0.24
_WALK_STRIKE, _RUN_STRIKE = 0.28, 0.008  # radians: toes up per unit of speed, and heel up
_RUN_LANDING, _CARRIED = 0.31, 0.26  # metres a second down at the end, and up at the start
_ARCH = 0.025  # metres of clearance
# Radians of knee before speed adds to it, their rate, and of ankle.
_FOLD, _FIRST_FOLDING, _POINT = 1.28, 0.49, 0.037
_FOLD_PEAK, _UNFOLDS, _UNFOLDED = 0.56, 0.83, 0.91  # shares of the swing
LANDING_KNEE = 0.54  # radians


def strike(step: Step) -> float:
    """Return the pitch at which a foot lands."""
    return _RUN_STRIKE if step.runs else -_WALK_STRIKE * min(step.speed, 1.3)


class Swing:
    """Places are complex, as in `orders`. `share` is how much of it is done."""

    def __init__(self, foot: Foot) -> None:
        self.foot, self.share, self._seconds, self._climb = foot, 0.0, 0.0, 0.0
        velocity, senses = foot.measure(foot.point), foot.senses
        self._pitch, self._height = foot.pitch, foot.height
        self._pitching = (complex(*velocity[3:5]) * cmath.rect(1, -foot.yaw)).imag
        self._angles = senses.coordinates[ROOT_COORDINATES + foot.knee :][:3]
        self._rates = senses.velocities[ROOT_VELOCITIES + foot.knee :][:3]
        self._knee, self._folding = float(self._angles[0]), max(float(self._rates[0]), _FIRST_FOLDING)

    def join_in(self, share: float) -> None:
        """Take a running leg that is already so far on its way."""
        if share > 0.15:
            self.share, self._knee, self._pitching = min(share, 0.9), LANDING_KNEE, 0.0

    def towards(self, step: Step, place: complex, ground: Ground, left: float, torques: Torques) -> Grip:
        """Land at a place in so many seconds. If they have run out, the foot feels for the ground."""
        foot, share, pitch = self.foot, self.share, strike(step)
        if left > 0.5 * TICK or not self._seconds:
            self._seconds = max(left, TICK) / (1 - share)
            self.share += (1 - share) * min(TICK / max(left, TICK), 0.999)
        self._climb = ground.height - foot.ground.height
        yaw = step.yaw + (1 - 2 * foot.side) * _TOE_OUT
        (level, roll), (ahead, height) = ground.tilt(yaw), foot.ankle_at(pitch)
        height, velocity, soonest = height + ground.height, foot.measure(foot.point), max(left, _SOONEST)
        final = cmath.rect(-10 * pitch * foot.sole.depth, yaw)  # it rocks on over the heel
        miss = place + cmath.rect(ahead, yaw) - foot.ankle + final * (soonest - max(left, 0))
        push = steered(miss, complex(*velocity[:2]), soonest, final)
        if left > 0:
            nudge, time = 0.04, 0.04 * self._seconds
            (before, below), (turned, high), (after, above) = (
                self._path(share + each, level + pitch, height) for each in (-nudge, 0, nudge)
            )
            rate, rise = (after - before) / (2 * time), (above - below) / (2 * time)
            lift = (above - 2 * high + below) / time**2
        else:
            turned, high, rate, lift = level + pitch, min(height, foot.height), 0.0, 0.0
            rise = 14 * left - (_RUN_LANDING if step.runs else _SETTING_DOWN)
        wish = [push.real, push.imag, lift + 900 * (high - foot.height) + 55 * (rise - velocity[2])]
        aimed = foot.yaw + turn_to(yaw, foot.yaw) * min(0.1 / soonest, 1)
        wish += foot.turning(velocity, turned, rate, roll, aimed)
        weights = _SWINGING * _WEIGHTS
        if step.runs and left > 0 and self._seconds > _TIME_TO_FOLD:
            drop = height - _RUN_LANDING * (soonest - left) - foot.height
            wish[2] = steered(drop, velocity[2], soonest, -_RUN_LANDING)
            loose = 1 - eased((share - _UNFOLDS) / (_UNFOLDED - _UNFOLDS))
            self._fold(share, _FOLD + 0.1 * step.speed, loose, torques)
            weights[:2] *= 1 - _SLACK * loose
            weights[2:] *= 1.01 - loose
            room = foot.height - max(ground.height, foot.ground.height) - self._drop(foot.pitch, 1)
            short = min(0.2 * (1 - share), 0.06, 0.02 + 0.3 * share) - room - 0.06 * velocity[2]
            if loose and short > 0:  # it is about to stub its toes
                wish[2] = max(wish[2], 700 * short) if loose < 0.5 else 700 * short
                weights[2] = max(weights[2], _SWINGING * min(short / 0.02, 1))
        elif share < _PASSED:  # a trailing leg that is left straight could not be brought forward
            least = (
                0.3 + 0.5 * math.sin(math.pi * share / _PASSED) * min(step.speed, 1) + 2 * max(self._climb, 0)
            )
            short = least - float(self._angles[0] + 0.06 * self._rates[0])
            if short > 0:
                urgency = min(short / 0.15, 1)
                torques.add_wish(ROOT_VELOCITIES + foot.knee, 700 * short, _FOLDING * urgency)
                weights[2] *= 1 - 0.9 * urgency * (self._climb < 0.03)
        bent = min(max(foot.pitch, 0), max(self._pitch, 0) + 0.15)
        foot.toe_target = bent * max(1 - (1.6 * share) ** 2, 0) ** 2
        return foot.grip(foot.point, wish, weights, _NO_CONTACTS)

    def _fold(self, share: float, most: float, weight: float, torques: Torques) -> None:
        (knee, point, roll), rates, seconds = self._angles.tolist(), self._rates.tolist(), self._seconds
        if share < _FOLD_PEAK:
            first, curve = (
                self._knee,
                (most - self._knee, self._folding, _FOLD_PEAK * seconds, share * seconds),
            )
        else:
            first, rest = most, (1 - _FOLD_PEAK) * seconds
            curve = LANDING_KNEE - most, 0.0, rest, (share - _FOLD_PEAK) * seconds
        way, rate, push = cubic(*curve)
        column, pointed = ROOT_VELOCITIES + self.foot.knee, _POINT - min(0.8 * share, 0.5)
        torques.add_wish(
            column, push + 400 * (first + way - knee) + 36 * (rate - rates[0]), _FOLDING * weight
        )
        torques.add_wish(column + 1, 300 * (pointed - point) - 30 * rates[1], weight)
        senses = self.foot.senses
        twist = senses.coordinates[ROOT_COORDINATES + self.foot.knee - 1], senses.velocities[column - 1]
        torques.add_wish(column - 1, -300 * twist[0] - 30 * twist[1], 2 * weight)
        torques.add_wish(column + 2, -300 * roll - 30 * rates[2], weight)

    def _path(self, share: float, last_pitch: float, last_height: float) -> tuple[float, float]:
        """Return the pitch and the ankle's height at a share of the swing."""
        left = 1 - share
        blend, carried = share * share * (3 - 2 * share), share * left**3 * self._seconds
        pitch = self._pitch + blend * (last_pitch - self._pitch) + 0.6 * self._pitching * carried
        first, last = self._height - self._drop(self._pitch, 0), last_height - self._drop(last_pitch, 1)
        # It is up before it reaches an edge, and past one before it goes down.
        climbed = eased(share / 0.4 if self._climb > 0 else (share - 0.4) / 0.6)
        above = first + blend * (last - first - self._climb) + climbed * self._climb + _CARRIED * carried
        arch = _ARCH * min(self._seconds / 0.3, 1) ** 2 + min(0.6 * abs(self._climb), 0.045)
        above += 12 * arch * (share * left) ** 2 * (1.6 - 1.2 * share)
        return pitch, above + self._drop(pitch, blend) + _SETTING_DOWN * self._seconds * share * share * left

    def _drop(self, pitch: float, straightened: float) -> float:
        """Return how far the sole reaches below the ankle, with a rounded change from toes to heel."""
        sole, sin = self.foot.sole, math.sin(pitch)
        ball, heel = float(sole.ball[0]), float(sole.heel[0])
        front = ball + min(2 * straightened, 1) * 0.6 * (sole.toe - ball)
        return sole.depth * math.cos(pitch) + 0.5 * (
            (front + heel) * sin + math.hypot((front - heel) * sin, 0.04)
        )
