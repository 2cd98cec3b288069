"""Turn wished-for accelerations into targets for the PD actuators.

The wishes conflict, and only the ground can push the body as a whole. So this finds the accelerations and
the forces within the soles' friction that come nearest, and the joints' torques that go with them.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy.linalg.lapack import dposv, dpotrf, dtrtrs
from scipy.optimize import nnls

from ...arrays import Floats
from ...motion.easing import GRAVITY
from ..model import ROOT_COORDINATES, ROOT_VELOCITIES, Model
from .senses import TICK, Senses

_GRIP = 0.75  # of the soles, less than they have
_EDGES = np.array([[_GRIP, 0, 1], [-_GRIP, 0, 1], [0, _GRIP, 1], [0, -_GRIP, 1]])
_MOMENTS = np.cross(np.eye(3)[:, None], _EDGES).reshape(3, 12)
_EVEN = 0.25  # the weight that spreads force over a sole
_STOPPING, _AT_A_LIMIT, _SHORT_OF_IT = 0.06, 4.0, 0.03  # seconds, a weight, radians
# Weights; the last keeps a runner from spinning.
_PRESSING, _LIFTING, _THROUGH_THE_CENTRE = 23.9, 31.5, 16.9


class Grip(NamedTuple):
    """What is asked of a foot."""

    point: Floats  # (3,) on it
    jacobian: Floats  # (6, V) of that: its velocity, and then its spin
    wish: Floats  # (6,) for the jacobian times the accelerations
    weights: Floats  # (6,)
    contacts: Floats  # (C, 3) from that point to where the ground may push
    reluctance: float = 1.0  # to bear weight


class Torques:
    """For V velocities. `wishes` and `weights` are (V,) accelerations, which the caller fills."""

    def __init__(self, model: Model, senses: Senses) -> None:
        self._mass, self._centre = model.mass, senses.data.subtree_com[1]
        self._inertia, self._bias = senses.inertia, senses.bias
        self.wishes, self.weights = np.zeros((2, len(senses.velocities)))
        columns = [(each.low, each.high, each.stiffness, each.damping) for each in model.hinges]
        low, high, self._stiffness, self._damping = np.array(columns).T
        self._low, self._high = low + _SHORT_OF_IT, high - _SHORT_OF_IT
        self._angles, self._rates = senses.coordinates[ROOT_COORDINATES:], senses.velocities[ROOT_VELOCITIES:]

    def add_wish(self, column: int, wish: float, weight: float) -> None:
        """Join a second wish to the one that a velocity has."""
        both = self.weights[column] ** 2 + weight**2
        self.wishes[column] += (wish - self.wishes[column]) * weight**2 / both
        self.weights[column] = math.sqrt(both)

    def exert(self, grips: list[Grip], pressure: Floats, lift: float | None) -> Floats:
        """Return the (H,) targets, for a (3,) centre of `pressure` and any upward acceleration of all."""
        weights, wishes = self._within_limits()
        tasks = np.concatenate([grip.jacobian * grip.weights[:, None] for grip in grips])
        curvature = tasks.T @ tasks
        curvature.flat[:: len(weights) + 1] += weights**2
        pulls = np.concatenate([grip.wish * grip.weights for grip in grips]) @ tasks + weights**2 * wishes
        root = self._inertia[:ROOT_VELOCITIES]
        solved = dposv(curvature, np.concatenate([pulls[None], root]).T)[1]
        wished, yielding = solved[:, 0], solved[:, 1:]
        needed = root @ wished + self._bias[:ROOT_VELOCITIES]  # what the ground would have to give
        factor = dpotrf(root @ yielding, lower=True)[0]
        pushes = np.zeros(len(weights))
        if pressing := [grip for grip in grips if len(grip.contacts)]:
            edges = np.concatenate([self._edges(grip) for grip in pressing])
            levers = np.concatenate([grip.contacts + (grip.point - pressure) for grip in pressing])
            count, top = len(edges), ROOT_VELOCITIES + 5
            table = np.zeros((top + count, count + 1))
            table[:ROOT_VELOCITIES] = dtrtrs(factor, np.vstack([edges[:, :6], needed]).T, lower=True)[0]
            table[top - 3 : top - 1, :count] = _PRESSING * (levers @ _MOMENTS).reshape(-1, 3).T[:2]
            if lift is not None:
                levers -= self._centre - pressure
                table[top - 5 : top - 3, :count] = (
                    _THROUGH_THE_CENTRE * (levers @ _MOMENTS).reshape(-1, 3).T[:2]
                )
                table[top - 1, :count], table[top - 1, count] = _LIFTING, _LIFTING * (lift + GRAVITY)
            spread = [_EVEN * grip.reluctance for grip in pressing for _ in range(4 * len(grip.contacts))]
            table[top:].flat[:: count + 2] = spread
            pushes = nnls(table[:, :count], table[:, count], maxiter=20 * count)[0] @ edges
        lacking = dtrtrs(factor, pushes[:ROOT_VELOCITIES] - needed, lower=True)[0]
        accelerations = wished + yielding @ dtrtrs(factor, lacking, lower=True, trans=1)[0]
        torques = (self._inertia @ accelerations + self._bias - pushes)[ROOT_VELOCITIES:]
        # The targets lead the joints by just so much that the springs give these torques.
        rates = self._rates + 0.67 * TICK * accelerations[ROOT_VELOCITIES:]
        angles = self._angles + 0.33 * TICK * self._rates
        return angles + (torques + self._damping * rates) / self._stiffness

    def _edges(self, grip: Grip) -> Floats:
        """Return the (4 C, V) generalised forces of a push along each edge of each friction cone."""
        wrenches = np.empty((len(grip.contacts), 4, 6))
        wrenches[..., :3], wrenches[..., 3:] = _EDGES, (grip.contacts @ _MOMENTS).reshape(-1, 4, 3)
        return self._mass * wrenches.reshape(-1, 6) @ grip.jacobian

    def _within_limits(self) -> tuple[Floats, Floats]:
        """Overrule the wishes of joints that are about to meet their limits."""
        ahead = self._angles + _STOPPING * self._rates
        beyond = ahead - np.minimum(np.maximum(ahead, self._low), self._high)
        stopping = -2 * beyond / _STOPPING**2
        beyond *= (self.wishes[ROOT_VELOCITIES:] - stopping) * beyond > 0  # unless they already turn back
        if not beyond.any():
            return self.weights, self.wishes
        weights, wishes, near = self.weights.copy(), self.wishes.copy(), beyond.nonzero()[0]
        weights[near + ROOT_VELOCITIES] += _AT_A_LIMIT * np.minimum(np.abs(beyond[near]) / _SHORT_OF_IT, 1)
        wishes[near + ROOT_VELOCITIES] = stopping[near]
        return weights, wishes
