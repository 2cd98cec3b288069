"""The configuration space that search and inverse kinematics work in."""

from dataclasses import dataclass, field

import numpy as np

from ..arrays import Floats, Ints, Mask
from ..geometry.world import World
from .collision import CLEAR, Collider, check_path, check_states


@dataclass(frozen=True)
class Limits:
    """Bounds on n coordinates, with elliptical bounds on the swing of ball joints.

    The allowed set is convex, so lines and B-splines between allowed configurations stay inside it.
    """

    low: Floats  # (n,)
    high: Floats  # (n,)
    swings: Ints = field(default_factory=lambda: np.zeros((0, 2), int))  # (S, 2) coordinates
    swing_radii: Floats = field(default_factory=lambda: np.zeros((0, 2)))  # (S, 2) half axes

    def swing_use(self, qs: Floats) -> Floats:
        """Return (..., S) sizes of the swings, 1 being on the ellipse."""
        return np.linalg.norm(qs[..., self.swings] / self.swing_radii, axis=-1)

    def clip(self, qs: Floats) -> Floats:
        """Bring (..., n) configurations inside the limits."""
        qs = np.clip(qs, self.low, self.high)
        if len(self.swings):
            qs[..., self.swings] /= np.maximum(self.swing_use(qs), 1)[..., None]
        return qs


@dataclass(frozen=True)
class Space:
    """A body in a world: what its coordinates may be, and how far apart two configurations are."""

    collider: Collider
    world: World
    limits: Limits
    weights: Floats  # (n,) distance is the length of the weighted difference

    def valid(self, qs: Floats) -> Mask:
        """Tell which of (N, n) configurations are clear and balanced."""
        return check_states(self.collider, self.world.tree, qs) == CLEAR

    def passable(self, path: Floats) -> bool:
        """Tell whether the whole polyline through (N, n) configurations is clear."""
        return check_path(self.collider, self.world.tree, path)[0] == CLEAR

    def distances_along(self, path: Floats) -> Floats:
        """Return (N,) distances from the start of a polyline to each of its corners."""
        steps = np.linalg.norm(np.diff(path, axis=0) * self.weights, axis=1)
        return np.concatenate([[0.0], np.cumsum(steps)])
