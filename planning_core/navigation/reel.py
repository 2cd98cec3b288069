"""The Reel: a clip that belongs to no skeleton. It has a row for each sample at RATE.

Lengths are the standard figure's. Places and turns are seen from the root, a point that glides over the
ground under the hips, facing +X. So any two Reels can be blended, wherever they were captured.
"""

import numpy as np
from scipy.integrate import cumulative_trapezoid
from scipy.interpolate import CubicSpline

from ..arrays import Floats
from ..geometry.rotations import UP, about, apply, from_vectors, inverse, to_vectors
from ..motion.easing import RATE, ease

DRIVE, SPEED, DRIFT, SWERVE = slice(0, 3), 0, 1, 2  # the root's rates: forwards, to the left, and of yaw
HIPS, HEIGHT = slice(3, 6), 5  # the height is above the ankle of a flat foot
PELVIS, SPINE, HEAD = slice(6, 9), slice(9, 12), slice(12, 15)  # rotation vectors, each from the one before
LOW = 15  # how far the shoulders are lowered, as a share of the deepest crouch
_LEGS, _ARMS, CHANNELS = 16, 28, 36

# A leg's channels. CLEAR is the height of the foot's lowest point, and DOWN is above 0.5 in contact.
AHEAD, ASIDE, CLEAR, YAW, PITCH, DOWN = range(6)
# An arm's. The wrist is in arm lengths from the shoulder, along the chest's axes.
WRIST, SWIVEL = slice(0, 3), 3

HALF_HIPS = 0.09  # from the middle of the standard figure to a hip joint
BLEND = 0.3  # seconds of a transition


def leg(reel: Floats, side: int) -> Floats:
    """Return a view of a leg's channels."""
    return reel[..., _LEGS + 6 * side : _LEGS + 6 * side + 6]


def arm(reel: Floats, side: int) -> Floats:
    return reel[..., _ARMS + 4 * side : _ARMS + 4 * side + 4]


def seconds(reel: Floats) -> float:
    return (len(reel) - 1) / RATE


def shares(reel: Floats) -> Floats:
    return np.linspace(0, 1, len(reel))


def path_of(reel: Floats) -> Floats:
    """Return the root's (N, 3) x, y and yaw, from the origin."""
    yaws = cumulative_trapezoid(reel[:, SWERVE], dx=1 / RATE, initial=0)
    return cumulative_trapezoid(apply(about(UP, yaws), reel[:, DRIVE]), dx=1 / RATE, axis=0, initial=0)


def mirrored(reel: Floats) -> Floats:
    result = reel.copy()
    result[:, [DRIFT, SWERVE, HIPS.start + 1]] *= -1
    for turn in (PELVIS, SPINE, HEAD):
        result[:, turn] *= [-1, 1, -1]
    for side in range(2):
        leg(result, side)[:] = leg(reel, 1 - side) * [1, -1, 1, -1, 1, 1]
        arm(result, side)[:] = arm(reel, 1 - side) * [1, -1, 1, 1]
    return result


def blended(first: Floats, second: Floats, weights: Floats) -> Floats:
    """Go from one Reel to another by (N,) weights: turns by slerp, and all else in a line."""
    result = first + weights[:, None] * (second - first)
    for turn in (PELVIS, SPINE, HEAD):
        start = from_vectors(first[:, turn])
        way = to_vectors(inverse(start) @ from_vectors(second[:, turn]))
        result[:, turn] = to_vectors(start @ from_vectors(weights[:, None] * way))
    return result


def sampled(reel: Floats, rows: Floats) -> Floats:
    return CubicSpline(np.arange(len(reel)), reel)(rows)


def joined(reel: Floats, before: Floats, after: Floats) -> Floats:
    """Ease a Reel out of one cycle and into another, so that it follows and precedes all that do the same."""
    rows, turn = np.arange(len(reel)), reel[:, SWERVE].sum()
    span = min(BLEND * RATE, 0.45 * len(reel))
    reel = blended(reel, before[rows % (len(before) - 1)], ease(rows, span, 0))
    reel = blended(reel, after[(rows - rows[-1]) % (len(after) - 1)], ease(rows[::-1], span, 0))
    middle = np.sin(np.pi * shares(reel)) ** 2
    reel[:, SWERVE] += middle * (turn - reel[:, SWERVE].sum()) / middle.sum()
    return reel
