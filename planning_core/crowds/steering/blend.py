"""Add up steering rules."""

import numpy as np

from ...arrays import Floats, Mask
from ...geometry.rotations import norm

_HURRY = 1.25  # times the usual speed, which forces alone do not exceed


class Blend:
    """Reynolds's forces are desired minus present velocities, so they balance at the desires' mean."""

    def __init__(self, speeds: Floats) -> None:
        self._speeds, self._sum = speeds, np.zeros((len(speeds), 3))
        self._weights, self._busy = np.zeros((2, len(speeds)))
        self._fastest = speeds.copy()

    def desire(self, velocities: Floats, weight: Floats | float, share: Floats | float = 1.0) -> None:
        """Add a rule, which applies to each agent by a `share` from 0 to 1."""
        weights = weight * share * np.ones(len(velocities))
        self._sum += weights[:, None] * velocities
        self._weights += weights
        self._busy = np.maximum(self._busy, share * (weights > 0))
        self._fastest = np.maximum(self._fastest, norm(velocities) * (weights > 0))

    def push(self, forces: Floats, weight: Floats | float) -> None:
        self._sum += (weight * self._speeds)[:, None] * forces

    @property
    def is_busy(self) -> Mask:
        return self._busy > 0

    def wishes(self) -> Floats:
        # As far as no rule applies, it wants to stand.
        wishes = self._sum / (self._weights + 1 - self._busy)[:, None]
        most = np.maximum(self._fastest, _HURRY * self._speeds)
        return wishes * np.minimum(1, most / (norm(wishes) + 1e-12))[:, None]
