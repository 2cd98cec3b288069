"""One foot, and its states on the ground: it strikes with the heel, stands flat, and rises on its toes."""

import cmath
import math

import mujoco
import numpy as np

from ...arrays import Floats
from ..model import ROOT_COORDINATES
from .curves import clamped
from .figure import USUAL_BALL, Figure
from .footing import Ground
from .senses import TICK, Senses, attitude
from .steps import Step
from .torques import Grip

_FLAT = 0.035  # radians within which both ends of a sole count as down
_PLANTED = np.array([60.0, 60, 60, 12, 8, 8])  # weights
_MOST_FLEXED = -0.58  # the ankle, before the heel has to rise
_MOST_RISE, _FASTEST_RISE = 1.1, 9.0
_LONGEST_KNEE = 0.2  # its bend when the heel has to rise


class Foot:
    """Places are complex, as in `orders`. A positive pitch lifts the heel.

    Attributes:
        step, ground: The last that it has made, with the place where it really is, and what it stood on.
        knee: That hinge's index. The hip's twist comes before it, and the ankle's two after.
        toes: The hinge's index, or -1.
        toe_target: What their actuator pulls towards. They are a plain spring.
    """

    def __init__(self, figure: Figure, senses: Senses, side: int) -> None:
        humanoid, data, name = figure.humanoid, senses.data, ("left", "right")[side]
        self.side, self.sole, self.senses = side, humanoid.soles[side], senses
        self.knee, self.toes = humanoid.hinge(f"{name} knee bend"), humanoid.hinge(f"{name} toes lift")
        self._body, self._longest = humanoid.link(f"{name} foot") + 1, figure.span(_LONGEST_KNEE)
        self._hip, self.point = data.xpos[humanoid.link(f"{name} thigh") + 1], data.xpos[self._body]
        self._turn = data.xmat[self._body].reshape(3, 3)
        across = np.array([[0, -0.8, 0], [0, 0.8, 0]]) * self.sole.half_width
        self._contacts = np.vstack([self.sole.heel + across, self.sole.ball + across])
        self._ends = self.sole.heel[::2].tolist(), self.sole.ball[::2].tolist()
        self._jacobian, self._drift = np.zeros((2, 6, senses.engine.nv))
        self.step, self.ground, self.toe_target = Step(side, 0.0, 0.0, 0j, 0.0), Ground(0.0), 0.0
        self._wanted = self._struck = self._planted_yaw = 0.0
        self.feel()

    def feel(self) -> None:
        x, y, self.height = self.point.tolist()
        self.ankle = complex(x, y)
        self._roll, self.pitch, self.yaw = attitude(self._turn.ravel().tolist())

    def ankle_at(self, pitch: float) -> tuple[float, float]:
        """Return how far ahead of its footprint and how high the ankle of a planted foot is."""
        (along, below), cos, sin = self._ends[pitch > 0], math.cos(pitch), math.sin(pitch)
        return along - along * cos - below * sin, self.sole.depth + below + along * sin - below * cos

    def clearance(self, ground: Ground) -> float:
        return self.height - ground.height - self.ankle_at(self.pitch - ground.tilt(self.yaw)[0])[1]

    def plant(self, step: Step, ground: Ground) -> None:
        """Take the foot as it is for the end of a step."""
        self.step, self.ground, self._planted_yaw = step, ground, self.yaw
        self._wanted = self._struck = self.pitch - ground.tilt(self.yaw)[0]
        step.place = self.ankle - cmath.rect(self.ankle_at(self._struck)[0], self.yaw)

    def stand(self, flattened: float, rise: float, reluctance: float = 1.0) -> Grip:
        """Stay planted, so far rolled down from the strike. The heel is up by `rise`, or as the leg needs."""
        level, roll = self.ground.tilt(self._planted_yaw)
        rise *= min(USUAL_BALL / self._ends[1][0], 1)
        wanted = max(rise + self._struck * clamped(1 - flattened, 0, 1) ** 2, self._needed_rise() - level)
        pinched = _MOST_FLEXED - float(self.senses.coordinates[ROOT_COORDINATES + self.knee + 1])
        wanted = max(wanted, min(self.pitch - level + pinched, _MOST_RISE)) if pinched > -0.1 else wanted
        rate = clamped((wanted - self._wanted) / TICK, -_FASTEST_RISE, _FASTEST_RISE)
        wanted = self._wanted = self._wanted + rate * TICK
        pitch = self.pitch - level
        pivot = self._turn @ (self.sole.ball if pitch > 0 else self.sole.heel)
        down = slice(2 * (max(pitch, wanted) > _FLAT), 2 if pitch < -_FLAT else 4)
        velocity = self.measure(point := self.point + pivot)
        wish = [-40 * each for each in velocity[:3]]
        wish[2] -= 400 * clamped(self.clearance(self.ground) - 0.003, 0, 0.05)
        wish += self.turning(velocity, level + wanted, rate, roll, self.yaw)
        self.toe_target = pitch + 0.035 * rate if pitch > 0 else 0.0
        return self.grip(point, wish, _PLANTED, self._contacts[down] @ self._turn.T - pivot, reluctance)

    def _needed_rise(self) -> float:
        """Return the pitch at which the leg just reaches from the ball to the hip, if the hip is ahead."""
        (along, below), (x, y, z) = self._ends[1], self._hip.tolist()
        line = (complex(x, y) - self.step.place) * cmath.rect(1, -self._planted_yaw) - along
        if line.real <= 0:
            return -math.inf
        up, instep = z - self.ground.height - self.sole.depth - below, math.hypot(along, below)
        span = math.hypot(line.real, up)
        cos = (span**2 + instep**2 + line.imag**2 - self._longest**2) / (2 * span * instep)
        rise = math.atan2(up, -line.real) - math.atan2(-below, along) - math.acos(clamped(cos, -1, 0.9))
        return min(rise, _MOST_RISE, 4 * line.real) if rise > 0 else -math.inf

    def nearest(self, place: complex) -> complex:
        """Return the nearest place at which the planted foot can press."""
        facing, width = cmath.rect(1, self.yaw), 0.75 * self.sole.half_width
        local = (place - self.step.place) / facing
        along = clamped(local.real, self._ends[0][0] + 0.005, self._ends[1][0] - 0.005)
        return self.step.place + complex(along, clamped(local.imag, -width, width)) * facing

    def measure(self, point: Floats) -> list[float]:
        """Return the velocity of a point on the foot, and its spin. The next `grip` is for that point."""
        senses, jacobian, drift = self.senses, self._jacobian, self._drift
        mujoco.mj_jac(senses.engine, senses.data, jacobian[:3], jacobian[3:], point, self._body)
        mujoco.mj_jacDot(senses.engine, senses.data, drift[:3], drift[3:], point, self._body)
        velocity: list[float] = (jacobian @ senses.velocities).tolist()
        return velocity

    def turning(
        self, velocity: list[float], pitch: float, rate: float, roll: float, yaw: float
    ) -> list[float]:
        """Return the angular acceleration of a damped spring towards an attitude."""
        facing, stiffness, damping = cmath.rect(1, self.yaw), 840, 52
        level = stiffness * complex(roll - self._roll, pitch - self.pitch) * facing
        level += damping * (1j * rate * facing - complex(*velocity[3:5]))
        return [level.real, level.imag, stiffness * (yaw - self.yaw) - damping * velocity[5]]

    def grip(
        self, point: Floats, wish: list[float], weights: Floats, contacts: Floats, reluctance: float = 1.0
    ) -> Grip:
        wished = wish - self._drift @ self.senses.velocities
        return Grip(point, self._jacobian, wished, weights, contacts, reluctance)
