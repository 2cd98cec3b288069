"""The forces that a sampled motion needs.

Newton's and Euler's laws are differenced link by link, in the world, and not joint by joint. So without
outside forces the samples lie exactly on a parabola and keep their angular momentum, however long the step.
"""

from typing import NamedTuple

import numpy as np

from ...arrays import Floats, Ints
from ...geometry.rotations import UP, apply, cross, inner, inverse, norm
from ...motion.easing import GRAVITY
from ..model import ROOT_VELOCITIES, Model, links_below
from .frames import Frames


class Pull(NamedTuple):
    """Momenta of a step from each sample to a neighbour, over the step. Both neighbours' add up to forces."""

    forces: Floats  # (..., N, L, 3)
    torques: Floats  # (..., N, L, 3) about each link's centre
    turning: Floats  # (..., N, 3 + H) likewise for the root's and the hinges' angular acceleration


class Dynamics:
    """Inverse dynamics at N samples, with up to P outside forces at each.

    `links` (N, P) and `points` (N, P, 3), in the neutral pose, say where those act. Only the first
    `counts` (N,) of each sample do.
    """

    def __init__(self, model: Model, step: float, links: Ints, points: Floats, counts: Ints) -> None:
        self.model, self.step, self.links = model, step, links
        self.offsets = points - model.pivots[links]
        self.masses = model.masses[:, None]
        self.inertias = np.array([link.inertia for link in model.links])
        self.rotors = np.array([hinge.rotor for hinge in model.hinges])
        # Rows are the root and then the hinges.
        self.carries = links_below(model.links)[np.r_[0, model.owners]].astype(float)
        acts = np.arange(links.shape[1]) < counts[:, None]
        self.bears = (self.carries[:, links] * acts).transpose(1, 0, 2)

    def pull(self, here: Frames, there: Frames) -> Pull:
        turned = _rotation_vectors(inverse(here.turns) @ there.turns) / self.step**2
        torques = apply(here.turns + there.turns, apply(0.5 * self.inertias, turned))
        root = apply(here.turns[..., 0, :, :], turned[..., 0, :])
        turning = np.concatenate([root, (there.angles - here.angles) / self.step**2], axis=-1)
        return Pull(self.masses * (there.centres - here.centres) / self.step**2, torques, turning)

    def needed(self, here: Frames, back: Pull, on: Pull, pushes: Floats) -> Floats:
        """Return as (..., N, 6 + H) what root and hinges must add to (N, P, 3) outside forces.

        The root's is a force, and a torque about the centre of mass.
        """
        own = back.forces + on.forces + self.masses * GRAVITY * UP
        forces = self.carries @ own - self.bears @ pushes
        torques = self.carries @ (back.torques + on.torques + cross(here.centres, own))
        torques -= self.bears @ cross(self.places(here), pushes)
        torques -= cross(self._pivots(here), forces)
        hinges = inner(here.axes, torques[..., 1:, :]) + self.rotors * (back.turning + on.turning)[..., 3:]
        return np.concatenate([forces[..., 0, :], torques[..., 0, :], hinges], axis=-1)

    def by_pushes(self, here: Frames) -> Floats:
        """Return the (N, 6 + H, 3 P) derivatives of `needed` by the outside forces."""
        arms = self.places(here)[:, None] - self._pivots(here)[:, :, None]
        count, slots = self.links.shape
        slopes = np.zeros((count, ROOT_VELOCITIES + len(self.model.owners), slots, 3))
        slopes[:, :3] = np.eye(3)[:, None]
        slopes[:, 3:ROOT_VELOCITIES] = cross(np.eye(3)[:, None], arms[:, :1])
        slopes[:, ROOT_VELOCITIES:] = cross(here.axes[:, :, None], arms[:, 1:])
        slopes *= self.bears[:, np.maximum(np.arange(slopes.shape[1]) - ROOT_VELOCITIES + 1, 0), :, None]
        return -slopes.reshape(count, slopes.shape[1], 3 * slots)

    def places(self, here: Frames) -> Floats:
        """Return as (..., N, P, 3) where the outside forces act."""
        samples = np.arange(len(self.links))[:, None]
        turns = here.turns[..., samples, self.links, :, :]
        return here.pivots[..., samples, self.links, :] + apply(turns, self.offsets)

    def _pivots(self, here: Frames) -> Floats:
        return np.concatenate(
            [here.centre_of_mass[..., None, :], here.pivots[..., self.model.owners, :]], axis=-2
        )


def _rotation_vectors(turns: Floats) -> Floats:
    """For turns of well under half a circle, which spares the way through quaternions."""
    sines = 0.5 * (turns[..., [2, 0, 1], [1, 2, 0]] - turns[..., [1, 2, 0], [2, 0, 1]])
    sine, cosine = norm(sines) + 1e-30, 0.5 * (np.einsum("...ii->...", turns) - 1)
    return sines * (np.arctan2(sine, cosine) / sine)[..., None]
