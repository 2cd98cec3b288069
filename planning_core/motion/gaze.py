"""Turning the head towards a point."""

import numpy as np

from ..arrays import Floats
from ..body import coordinates as co
from ..body.linkage import forward_kinematics
from ..body.whole_body import WholeBody
from ..geometry.rotations import apply, inverse, unit

HEAD_SHARE = np.array([0.85, 0.45])  # of the turn and of the nod; the eyes do the rest


def sight_lines(whole: WholeBody, rotations: Floats, positions: Floats, point: Floats) -> Floats:
    """Return unit directions to a point as (left, forward, up) of the head, from its link's frames."""
    return unit(apply(inverse(rotations @ whole.head_axes), point - positions - apply(rotations, whole.eyes)))


def look_at(whole: WholeBody, qs: Floats, point: Floats) -> Floats:
    """Return (N, 2) head coordinates that look at a point from (N, n) configurations."""
    level = qs.copy()
    level[:, co.HEAD] = 0
    frames = forward_kinematics(whole.linkage, level, [whole.head_link])
    left, forward, up = sight_lines(whole, frames.rotations[:, 0], frames.positions[:, 0], point).T
    # Nobody turns their head towards what is straight above or below, where the bearing is undefined.
    ahead = np.maximum(forward, 0) + 0.5 * up**2
    angles = np.column_stack([np.arctan2(left, ahead + 0.05), -np.arcsin(up)]) * HEAD_SHARE
    return np.clip(angles, whole.space.limits.low[co.HEAD], whole.space.limits.high[co.HEAD])
