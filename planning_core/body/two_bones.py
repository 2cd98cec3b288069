"""Exact inverse kinematics for an upper and a lower segment joined by a hinge."""

import functools
from dataclasses import dataclass

import numpy as np

from ..arrays import Floats
from ..geometry.rotations import about, apply, basis, from_vectors, inner, inverse, swing_between
from .linkage import hinge_geometry


@dataclass(frozen=True, eq=False)
class TwoBones:
    """The segments in a neutral pose. A positive turn about the unit `hinge` bends them."""

    upper: Floats  # (3,)
    lower: Floats
    hinge: Floats

    @functools.cached_property
    def _geometry(self) -> tuple[Floats, Floats, Floats]:
        return hinge_geometry(self.upper, self.lower, self.hinge)

    @property
    def length(self) -> float:
        return float(self.span(0.0))

    def span(self, bends: Floats | float) -> Floats:
        """Return the distance from end to end at (...) bends."""
        mean, swing, _ = self._geometry
        return np.sqrt(mean + swing * np.cos(bends))

    def solve(self, lines: Floats, hinges: Floats) -> tuple[Floats, Floats]:
        """Return the (N, 3, 3) rotations of both segments that span (N, 3) lines, hinged near these axes.

        A line that is too long gets a straight limb.
        """
        mean, swing, bend = self._geometry
        bending = about(self.hinge, np.arccos(np.clip((inner(lines, lines) - mean) / swing, -1, 1)) - bend)
        uppers = basis(lines, hinges) @ inverse(basis(self.upper + bending @ self.lower, self.hinge))
        return uppers, uppers @ bending


def respan(upper: Floats, lower: Floats, hinges: Floats, lines: Floats) -> tuple[Floats, Floats]:
    """Return the least (N, 3, 3) turns of two posed segments that make them span (N, 3) lines."""
    mean, swing, bends = hinge_geometry(upper, lower, hinges)
    wanted = np.arccos(np.clip((inner(lines, lines) - mean) / swing, -1, 1))
    bending = from_vectors(hinges * (np.where(bends < 0, -wanted, wanted) - bends)[:, None])
    aiming = from_vectors(swing_between(upper + apply(bending, lower), lines))
    return aiming, aiming @ bending
