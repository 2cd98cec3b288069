"""The secondary laws: an upright waist, a level head that faces the way, and arms that answer the legs."""

import numpy as np

from ..model import ROOT_COORDINATES, ROOT_VELOCITIES
from .curves import clamped, eased
from .figure import Figure
from .gains import Gains
from .senses import TICK, Senses
from .steps import turn_to
from .torques import Torques

_SIDES = ("left", "right")
_TRUNK = "waist bend", "waist lean", "waist twist", "neck nod", "neck tilt", "neck turn"
_ARM = "shoulder swing", "shoulder spread", "shoulder twist", "elbow bend"
# For each kind of joint: how much its wish counts, and how fast it follows it, in radians a second.
_JOINTS = {
    "waist": (5.9, 13.0), "neck": (2.6, 12.0), "shoulder": (0.7, 13.0), "elbow": (0.5, 12.0),
    "hip": (0.04, 0.0), "knee": (0.04, 0.0), "ankle": (0.02, 0.0), "toes": (0.1, 0.0),
}  # fmt: skip
_LEAVING = 0.8  # seconds in which the starting pose is left
_PELVIS, _KNEE_GUARD = 11.5, 3.3  # weights
_RIGHTING = 11.4  # radians a second, for a running pelvis
_RUNNING_ARMS = 0.85  # their swing, against the thighs'


class Posture:
    def __init__(self, figure: Figure, senses: Senses, gains: Gains) -> None:
        humanoid, self._senses, self._gains, self._spread = figure.humanoid, senses, gains, figure.spread
        self._weights, speeds = np.array([_JOINTS[each.name.split()[-2]] for each in humanoid.model.hinges]).T
        self._stiffness, self._damping = speeds**2, np.where(speeds > 0, 1.8 * speeds, 6.0)
        self._angles, self._rates = senses.coordinates[ROOT_COORDINATES:], senses.velocities[ROOT_VELOCITIES:]
        self._hips = [humanoid.hinge(f"{side} hip swing") for side in _SIDES]
        self._knees = [humanoid.hinge(f"{side} knee bend") for side in _SIDES]
        names = [*_TRUNK, *(f"{side} {each}" for side in _SIDES for each in _ARM)]
        self._driven = np.array([humanoid.hinge(name) for name in names])
        self._targets, self._speeds = np.zeros((2, len(speeds) + 1))  # the last is for what the rig lacks
        self._running = self._pace = self._sway = self._spin = self._age = 0.0
        self._yaw, self._first = senses.yaw, self._angles.copy()
        self._first_tilt = senses.roll, senses.pitch

    def join_in(self, speed: float) -> None:
        """Take a body that already runs."""
        self._running, self._pace, self._age = 1.0, speed, 0.6 * _LEAVING

    def wish(self, torques: Torques, yaw: float, look: float, speed: float, runs: bool, sway: float) -> None:
        """Set all wishes but the root's straight ones. `sway` is 1 on the left foot, and -1 on the right."""
        self._spin += TICK * (49 * turn_to(yaw, self._yaw) - 14 * self._spin)
        self._yaw += TICK * self._spin
        self._running += 4 * TICK * (runs - self._running)
        self._pace += 3 * TICK * (speed - self._pace)
        self._sway += 9 * TICK * (sway - self._sway)
        self._age += TICK
        settled, (left, right) = eased(self._age / _LEAVING), self._hips
        # Half the angle between the thighs is the clock of all that swings.
        split, splitting = (0.5 * float(each[left] - each[right]) for each in (self._angles, self._rates))
        lean, turning = (
            self._gains.lean * (0.02 * self._pace + 0.04 * self._running),
            0.1 * self._running - 0.2,
        )
        self._right_pelvis(torques, 0.7 * lean, turning * split, turning * splitting, settled)
        self._aim_joints(lean, clamped(turn_to(look, self._yaw), -0.7, 0.7), turning, split, splitting)
        wanted = self._targets[:-1]
        if settled < 1:
            wanted = self._first + settled * (wanted - self._first)
        pushes = self._stiffness * (wanted - self._angles) + self._damping * (self._speeds[:-1] - self._rates)
        torques.wishes[ROOT_VELOCITIES:], torques.weights[ROOT_VELOCITIES:] = pushes, self._weights
        for knee in self._knees:  # a straight knee would lock, so it is caught before that
            angle, rate = float(self._angles[knee]), float(self._rates[knee])
            nearness, push = min((0.24 - angle - 0.05 * rate) / 0.14, 1.3), 600 * (0.2 - angle) - 40 * rate
            if nearness > 0 and push > 0:
                torques.add_wish(ROOT_VELOCITIES + knee, push, _KNEE_GUARD * nearness**2)

    def _right_pelvis(
        self, torques: Torques, lean: float, turn: float, turning: float, settled: float
    ) -> None:
        senses = self._senses
        speed = self._gains.posture * (12 + (_RIGHTING - 12) * self._running)
        roll, pitch = ((1 - settled) * each for each in self._first_tilt)
        misses = (
            roll + 0.045 * self._sway - senses.roll,
            pitch + settled * lean - senses.pitch,
            turn_to(self._yaw + turn, senses.yaw),
        )
        spins = senses.velocities[3:ROOT_VELOCITIES].tolist()
        spins[2] -= self._spin + turning
        pushes = [speed * (speed * miss - 1.8 * spin) for miss, spin in zip(misses, spins, strict=True)]
        torques.wishes[3:ROOT_VELOCITIES] = pushes
        torques.weights[3:ROOT_VELOCITIES] = _PELVIS, _PELVIS, 0.5 * _PELVIS

    def _aim_joints(self, lean: float, glance: float, turning: float, split: float, splitting: float) -> None:
        running, pace, roll, pitch = self._running, self._pace, self._senses.roll, self._senses.pitch
        twist = (0.32 + 0.12 * running) * self._gains.arm_swing
        targets = [lean - 0.5 * pitch, -0.9 * roll, twist * split + 0.15 * glance]
        targets += [0.05 - 0.9 * lean - 0.4 * pitch, 0, 0.55 * glance - (twist + turning) * split]
        speeds = [0, 0, twist * splitting, 0, 0, -(twist + turning) * splitting]
        swing = self._gains.arm_swing * (0.7 + (_RUNNING_ARMS - 0.7) * running)
        elbow, bending = 0.08 + 0.1 * min(pace, 1.5) + 1.2 * running, 0.45 - 0.15 * running
        for sign in (-1, 1):
            forward, rate = sign * swing * split, sign * swing * splitting
            targets += [forward - 0.07 * min(pace, 1.5) - 0.08 * running, self._spread + 0.1 * running]
            targets += [-0.15 - 0.15 * running, elbow + bending * forward]
            speeds += [rate, 0, 0, bending * rate]
        self._targets[self._driven], self._speeds[self._driven] = targets, speeds
