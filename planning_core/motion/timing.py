"""How people spread a movement over time."""

import numpy as np

from ..arrays import Floats
from ..body.skeleton import Pose, Skeleton
from ..geometry.rotations import inverse, norm, to_vectors


def minimum_jerk(fractions: Floats) -> Floats:
    """Return the share of the way covered at fractions of the duration. It is flat outside [0, 1]."""
    s = np.clip(fractions, 0, 1)
    return s**3 * (10 - 15 * s + 6 * s**2)


def natural_duration(hand_travel: float, body_travel: float) -> float:
    """Return the seconds that an unhurried adult takes, from the metres that hand and trunk cover.

    Time grows much more slowly than distance, since longer movements are also faster.
    """
    return float(0.3 + 0.85 * np.sqrt(hand_travel + 2.5 * body_travel))


def snap(skeleton: Skeleton, poses: Pose, fps: float) -> float:
    """Return the largest angular acceleration of any joint against its parent, in radians per second²."""
    local = poses.local_rotations(skeleton)
    spins = to_vectors(inverse(local[:-1]) @ local[1:])
    at_rest = np.zeros_like(local[:1, :, 0])
    return float(norm(np.diff(spins, axis=0, prepend=at_rest, append=at_rest)).max() * fps**2)
