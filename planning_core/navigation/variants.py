"""Make more behaviours of a few: cycles, bends, short strides, changes of gait, and longer jumps.

Feet may slide in any of these Reels. They are planted when a character plays them.
"""

import numpy as np
from scipy.ndimage import gaussian_filter1d

from ..arrays import Floats
from ..geometry.rotations import LEFT, UP, about, apply, norm
from ..motion.easing import GRAVITY, RATE, blurred, ease
from . import reel as rl
from .cuts import contacts

_LOOK_AHEAD = round(0.3 * RATE)


def cycle(stride: Floats) -> Floats:
    """Close a stride into a straight loop, whose last row is its first."""
    loop = stride - np.outer(rl.shares(stride) - 0.5, stride[-1] - stride[0])
    loop = gaussian_filter1d(loop[:-1], 0.6, axis=0, mode="wrap")
    loop[:, [rl.DRIFT, rl.SWERVE]] = 0
    # A captured figure that always leans to one side would look lame.
    for turn in (rl.PELVIS, rl.SPINE, rl.HEAD):
        loop[:, turn] -= loop[:, turn].mean(0) * [1, 0, 1]
    return np.vstack([loop, loop[:1]])


def seam(stride: Floats) -> float:
    """Rate how badly a stride would loop."""
    gap = np.abs(stride[-1] - stride[0])
    return float(gap.sum() + 4 * gap[rl.SPEED] + 3 * abs(rl.path_of(stride)[-1, 2]))


def shortened(reel: Floats, share: float) -> Floats:
    """Take steps of a share of their length, in the same time."""
    result, liveliness = reel.copy(), share**0.7
    result[:, [rl.SPEED, rl.DRIFT, rl.HIPS.start]] *= share
    top = np.quantile(reel[:, rl.HEIGHT], 0.9)
    result[:, rl.HEIGHT] = top + share * (reel[:, rl.HEIGHT] - top)
    result[:, [rl.PELVIS.stop - 1, rl.SPINE.stop - 1, rl.HEAD.stop - 1]] *= liveliness
    for side in range(2):
        rl.leg(result, side)[:, [rl.AHEAD, rl.CLEAR, rl.PITCH]] *= [share, liveliness, share]
        wrists = rl.arm(result, side)[:, rl.WRIST]
        lengths = norm(wrists)
        wrists[:] = wrists.mean(0) + liveliness * (wrists - wrists.mean(0))
        wrists *= (lengths / norm(wrists))[:, None]
    return result


def bent(reel: Floats, turn: float) -> Floats:
    """Turn by so much more, leaning into it and looking ahead. The ends stay as they are."""
    result, middle = reel.copy(), np.sin(np.pi * rl.shares(reel)) ** 2
    rates = ease(rl.shares(reel), 0, 0.2) * ease(rl.shares(reel), 1, 0.8) * (0.25 + np.abs(reel[:, rl.SPEED]))
    rates *= turn * RATE / rates.sum()
    result[:, rl.SWERVE] += rates
    result[:, rl.SPEED] *= 1 - min(0.3 * abs(turn), 0.55) * middle
    lean = np.arctan(blurred(rates * result[:, rl.SPEED], 0.12) / GRAVITY) * middle
    result[:, rl.PELVIS.start] -= 0.5 * lean
    result[:, rl.HIPS.start + 1] += 0.25 * lean
    yaws = np.cumsum(rates) / RATE
    lead = (np.r_[yaws[_LOOK_AHEAD:], np.full(_LOOK_AHEAD, yaws[-1])] - yaws) * ease(rl.shares(reel), 0, 0.4)
    result[:, rl.SPINE.stop - 1] += 0.3 * lead
    result[:, rl.HEAD.stop - 1] += 0.5 * lead
    for side in range(2):
        rl.leg(result, side)[:, rl.AHEAD] *= 1 - min(0.3 * abs(turn), 0.55) * middle
    return result


def ducked(reel: Floats, crouch: float) -> Floats:
    """Bow and bend the knees, as `Carriage.stoop` does."""
    result = reel.copy()
    result[:, rl.HIPS] -= np.array([0.13 * crouch, 0, 0.23 * crouch**1.3])
    for turn, angle in ((rl.PELVIS, 0.72), (rl.SPINE, 0.6), (rl.HEAD, -0.6 * crouch)):
        result[:, turn][:, 1] += angle * crouch
    result[:, rl.LOW] += crouch
    for side in range(2):
        wrists = rl.arm(result, side)[:, rl.WRIST]
        wrists[:] = apply(about(LEFT, -0.95 * crouch), wrists) * (1 - 0.12 * crouch)
    return result


def change(first: Floats, second: Floats) -> Floats:
    """Return a stride that leaves one cycle and arrives in another, with their footfalls lined up."""

    def events(loop: Floats) -> Floats:
        left, right = (np.flatnonzero(np.diff(down)) + 0.5 for down in contacts(loop))
        # Where a walk has both feet down, a jog has neither, so only the middles of those times match.
        return np.array([0, 0.5 * (left[0] + right[0]), 0.5 * (left[-1] + right[-1]), len(loop) - 1])

    marks = events(first), events(second)
    lengths = np.diff(marks[0]) + np.array([0.1, 0.5, 0.9]) * (np.diff(marks[1]) - np.diff(marks[0]))
    own = np.r_[0, np.cumsum(lengths)]
    rows = np.linspace(0, own[-1], round(own[-1]) + 1)
    leaving, arriving = (
        rl.sampled(loop, gaussian_filter1d(np.interp(rows, own, each) - rows, 2, mode="nearest") + rows)
        for loop, each in zip((first, second), marks, strict=True)
    )
    return rl.blended(leaving, arriving, ease(rows / rows[-1]))


def leap(jump: Floats, length: float) -> Floats:
    """Make a jump go straight ahead, and so far. All that is added is added while it flies."""
    path, result = rl.path_of(jump), jump.copy()
    result[:, [rl.DRIFT, rl.SWERVE]] = 0
    flying = (~contacts(jump).any(0)).astype(float)
    extra = length - float(norm(path[-1, :2]))
    glide, flight = (np.cumsum(each) / each.sum() for each in (blurred(flying, 0.07), blurred(flying, 0.03)))
    result[:, rl.SPEED] += extra * np.gradient(glide) * RATE
    for side in range(2):
        rl.leg(result, side)[:, rl.AHEAD] += extra * (flight - glide)
    # A longer jump is a higher one, and its hips are lower where they are far from the feet.
    result[:, rl.HIPS] += np.outer(0.5 * max(extra, 0) * flight * (1 - flight), UP)
    return result
