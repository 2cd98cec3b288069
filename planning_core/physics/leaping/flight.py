"""Flights as they are in poses, judged by the Body's masses alone.

Each function takes three or more frames, from the last in contact to the first in contact again.
"""

import numpy as np

from ...arrays import Floats
from ...body.body import Body
from ...body.skeleton import Pose
from ...geometry.rotations import UP, apply, cross, from_vectors, inverse, norm
from ...motion.easing import GRAVITY

# m²/s for each kilogram of an adult: a turn in about a minute. A share of less than that would say nothing.
_LEAST_MOMENTUM = 0.013
_ROUNDS = 4


def _masses(body: Body, poses: Pose) -> tuple[Floats, Floats, Floats]:
    """Return the (M,) shares of the mass, its (F, 3) centre, and the (F, M, 3) offsets from that."""
    joints, shares, centres = map(np.array, zip(*body.masses, strict=True))
    points = poses.carry(body.skeleton, joints, centres)
    centre = shares @ points / shares.sum()
    return shares, centre, points - centre[:, None]


def _fallen(count: int, fps: float) -> Floats:
    return np.outer(0.5 * GRAVITY * (np.arange(count) / fps) ** 2, UP)


def flight_errors(body: Body, poses: Pose, fps: float) -> tuple[float, float]:
    """Return the most metres by which the centre of mass is off a parabola under gravity, and the greatest
    departure of the angular momentum from its mean, as a share of that."""
    shares, centre, arms = _masses(body, poses)
    line, design = centre + _fallen(len(centre), fps), np.vander(np.arange(len(centre)), 2)
    off = norm(line - design @ np.linalg.lstsq(design, line, rcond=None)[0])
    momenta = shares @ cross(arms[:-1], arms[1:]) * fps
    mean = momenta.mean(0)
    least = _LEAST_MOMENTUM * body.scale**1.5
    return float(off.max()), float(norm(momenta - mean).max() / max(norm(mean), least))


def let_fly(body: Body, poses: Pose, fps: float) -> None:
    """Place and turn the whole body, in place, as the laws of flight have it between the two ends.

    The optimiser takes both sides to be alike. Where they are not, the body must yield a little to them.
    """
    joints = np.flatnonzero(body.carriers >= 0)
    for _ in range(_ROUNDS):
        shares, centre, arms = _masses(body, poses)
        spreads = inverse(arms[:-1]) * shares @ arms[1:]
        yields = np.linalg.inv(np.einsum("fii->f", spreads)[:, None, None] * np.eye(3) - spreads)
        momenta = shares @ cross(arms[:-1], arms[1:])
        # The one momentum with which the turns from frame to frame add up to none.
        steady = np.linalg.solve(yields.sum(0), apply(yields, momenta).sum(0))
        turns = from_vectors(np.vstack([np.zeros(3), np.cumsum(apply(yields, steady - momenta), axis=0)]))[
            :, None
        ]
        fallen = _fallen(len(centre), fps)
        path = np.linspace(centre[0], centre[-1] + fallen[-1], len(centre)) - fallen
        poses.positions[:, joints] = path[:, None] + apply(
            turns, poses.positions[:, joints] - centre[:, None]
        )
        poses.rotations[:, joints] = turns @ poses.rotations[:, joints]
