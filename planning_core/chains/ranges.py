"""How far, and how readily, each joint of a chain turns."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..arrays import Floats, Mask
from ..body.space import Limits
from ..geometry.rotations import angle_between, basis, cross, inverse, norm, unit
from .chain import Chain

X, Y, Z = range(3)  # a joint's three coordinates; Y is the twist

_BEND_IN_ALL, _LEAST_SWING, _MOST_SWING, _TWIST = np.radians([300, 45, 70, 40])
_KNEE_BEND, _KNEE_RANGE = np.radians(15), np.radians([3, 150])
_KNEE_TWIST, _KNEE_SIDEWAYS, _STUB_SWING = np.radians([15, 20, 25])
_STUB = 0.3  # of the next segment's length
_MOST_LIMB_JOINTS = 6  # a longer chain is a tail or a tentacle, whose bends are no knees


class Ranges(NamedTuple):
    """The N joints of a chain, organic ones included, each about its X, Y and Z axes."""

    axes: Floats  # (N, 3, 3) right-handed, in world space at rest
    low: Floats  # (N, 3) radians from rest; -inf without a limit
    high: Floats  # (N, 3)
    weights: Floats  # (N, 3) what a radian counts for, in distances and in effort


def joint_ranges(chain: Chain, points: Floats) -> Ranges:
    """Complete a chain's ranges, given (N + 1, 3) rest positions of its joints and its working point.

    An organic joint's axes follow the limb rather than the bone, whose tail may point anywhere.
    """
    # A mirror reverses the sense of every turn, as reversing all three axes does.
    axes = chain.axes * np.sign(np.linalg.det(chain.axes))[:, None, None]
    low, high, ease = chain.low.copy(), chain.high.copy(), 1 - chain.stiffness
    spans, count = np.diff(points, axis=0), len(chain.joints)
    lengths = norm(spans)
    swing = np.clip(_BEND_IN_ALL / count, _LEAST_SWING, _MOST_SWING)
    for index in np.flatnonzero(chain.organic):
        own, span, before = axes[index].copy(), spans[index], spans[index - 1]
        along = unit(span) if lengths[index] > 1e-6 * lengths.sum() else own[:, Y]
        across, shares = own[:, np.abs(along @ own).argmin()], np.array([1.0, 0.5, 1.0])
        high[index] = swing, _TWIST, swing
        low[index] = -high[index]
        is_inner, bend = 0 < index < count - 1 and count <= _MOST_LIMB_JOINTS, angle_between(before, span)
        is_even = lengths[index - 1] > _STUB * lengths[index] > _STUB**2 * lengths[index - 1]
        if index == 0 and count > 2 and lengths[0] < _STUB * lengths[1]:  # a hip or a collar bone
            low[index], high[index], shares = -_STUB_SWING, _STUB_SWING, np.full(3, 0.25)
        elif is_inner and is_even and _KNEE_BEND < bend < _KNEE_RANGE[1]:
            across, shares = cross(before, span), np.array([1.0, 0.2, 0.2])
            low[index] = _KNEE_RANGE[0] - bend, -_KNEE_TWIST, -_KNEE_SIDEWAYS
            high[index] = _KNEE_RANGE[1] - bend, _KNEE_TWIST, _KNEE_SIDEWAYS
        axes[index] = basis(along, across)[:, [1, 0, 2]] * [1, 1, -1]
        ease[index] = shares * ((inverse(axes[index]) @ own) ** 2 @ ease[index])
    # Joints near the root move more of the limb, and so move less.
    levers = np.cumsum(lengths[::-1])[::-1] / lengths.sum()
    return Ranges(axes, low, high, (0.45 + 0.55 * levers[:, None]) / np.sqrt(ease))


@dataclass(frozen=True)
class ConeLimits(Limits):
    """Blender's swing limits: a quarter ellipse between each pair of bounds, in sines of half angles.

    `swing_radii` widens the ellipses here, and is 1 where the bounds alone give their size.
    """

    def swing_use(self, qs: Floats) -> Floats:
        swings = qs[..., self.swings]
        bounds = np.where(swings < 0, -self.low[self.swings], self.high[self.swings])
        sines = unit(swings) * np.sin(0.5 * np.minimum(norm(swings), np.pi))[..., None]
        return norm(sines / (self.swing_radii * np.maximum(np.sin(0.5 * bounds), 1e-9)))

    def clip(self, qs: Floats) -> Floats:
        qs = np.clip(qs, self.low, self.high)
        swings, use = qs[..., self.swings], self.swing_use(qs)
        angles = 2 * np.arcsin(np.sin(0.5 * np.minimum(norm(swings), np.pi)) / np.maximum(use, 1))
        qs[..., self.swings] = np.where((use > 1)[..., None], unit(swings) * angles[..., None], swings)
        return qs


def limits_around(ranges: Ranges, locked: Mask, start: Floats) -> ConeLimits:
    """Return limits on the 3 N coordinates, widened where the (N, 3) start lies beyond them."""
    limited = np.isfinite(ranges.low) & ~locked
    # An axis without a limit turns half a turn either way from where it is, but a swing folds over there.
    is_ball = ~locked[:, X] & ~locked[:, Z]
    middle = np.where(is_ball[:, None] & [True, False, True], 0, start)
    low = np.where(locked, start, np.minimum(np.where(limited, ranges.low, middle - np.pi), start))
    high = np.where(locked, start, np.maximum(np.where(limited, ranges.high, middle + np.pi), start))
    swings = 3 * np.flatnonzero(limited[:, X] & limited[:, Z])[:, None] + [X, Z]
    use = ConeLimits(low.ravel(), high.ravel(), swings, np.ones(swings.shape)).swing_use(start.ravel())
    return ConeLimits(low.ravel(), high.ravel(), swings, np.outer(np.maximum(use + 1e-9, 1), [1, 1]))
