"""Damped Jacobian inverse kinematics for any linkage, with limits and clearance."""

from collections.abc import Callable

import numpy as np

from ..arrays import Floats, Ints
from .clearance import NUDGE, Margins, Quadratic, clearance_penalty
from .space import Space

Residuals = Callable[[Floats], Floats]

_LONGEST_STEP = 0.4


def differentiate(function: Residuals, qs: Floats, free: Ints) -> tuple[Floats, Floats]:
    """Return values (N, R) and their derivatives (N, m, R) by the free coordinates.

    `function` maps (N, any, n) configurations to (N, any, R) values. Finite differences serve every
    kind of link alike, also those placed by leg IK.
    """
    nudged = np.repeat(qs[:, None], len(free) + 1, axis=1)
    nudged[:, np.arange(len(free)) + 1, free] += NUDGE
    values = function(nudged)
    return values[:, 0], (values[:, 1:] - values[:, :1]) / NUDGE


def damped_least_squares(
    space: Space, margins: Margins, residuals: Residuals, qs: Floats, free: Ints, iterations: int
) -> tuple[Floats, Floats]:
    """Improve (N, n) configurations side by side, by Levenberg-Marquardt. Returns them with their costs."""

    def measure(points: Floats) -> Quadratic:
        values, slopes = differentiate(residuals, points, free)
        costs, gradients, hessians = clearance_penalty(
            space.collider, space.world.tree, margins, points, free
        )
        return Quadratic(
            costs + (values**2).sum(1),
            gradients + (slopes @ values[..., None])[..., 0],
            hessians + slopes @ slopes.transpose(0, 2, 1),
        )

    low, high = space.limits.low[free], space.limits.high[free]
    qs = space.limits.clip(qs)
    now, damping = measure(qs), np.full(len(qs), 0.5)
    for _ in range(iterations):
        # A coordinate that presses on its limit is taken out, so that the others make up for it.
        loose = ~(
            ((qs[:, free] <= low) & (now.gradients > 0)) | ((qs[:, free] >= high) & (now.gradients < 0))
        )
        system = now.hessians * loose[:, None] * loose[..., None] + damping[:, None, None] * np.eye(len(free))
        steps = -np.linalg.solve(system, (now.gradients * loose)[..., None])[..., 0]
        sizes = np.abs(steps).max(1, keepdims=True)
        if sizes.max() < 1e-4:
            break
        trials = qs.copy()
        trials[:, free] += steps / np.maximum(sizes / _LONGEST_STEP, 1)
        trials = space.limits.clip(trials)
        tried = measure(trials)
        better = tried.costs < now.costs
        for kept, new in zip((qs, *now), (trials, *tried), strict=True):
            kept[better] = new[better]
        damping = np.where(better, np.maximum(0.4 * damping, 0.02), 8 * damping + 1)
    return qs, now.costs
