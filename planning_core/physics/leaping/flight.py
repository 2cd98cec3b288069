"""Measure how ballistic some frames are, from the poses and the Body's masses alone."""

import numpy as np

from ...arrays import Floats
from ...body.body import Body
from ...body.skeleton import Pose
from ...geometry.rotations import UP, cross, norm
from ..model import GRAVITY

# m²/s for each kilogram of an adult: a turn in about a minute. A share of less than that would say nothing.
_LEAST_MOMENTUM = 0.013


def flight_errors(body: Body, poses: Pose, fps: float) -> tuple[float, float]:
    """Take three or more frames, from the last on the ground to the first on it again.

    Returns the most metres by which the centre of mass is off a parabola under gravity, and the greatest
    departure of the angular momentum from its mean, as a share of that.
    """
    joints, shares, centres = map(np.array, zip(*body.masses, strict=True))
    points: Floats = poses.carry(body.skeleton, joints, centres)
    centre, times = shares @ points / shares.sum(), np.arange(len(points)) / fps
    line, design = (
        centre + np.outer(0.5 * GRAVITY * times**2, UP),
        np.column_stack([times, np.ones(len(times))]),
    )
    off = norm(line - design @ np.linalg.lstsq(design, line, rcond=None)[0])
    arms = points - centre[:, None]
    momenta = shares @ cross(arms[:-1], arms[1:]) * fps
    mean = momenta.mean(0)
    return float(off.max()), float(
        norm(momenta - mean).max() / max(norm(mean), _LEAST_MOMENTUM * body.scale**1.5)
    )
