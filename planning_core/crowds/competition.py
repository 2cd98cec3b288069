"""Seeking and avoiding compete for an agent, after Goldenstein, Large and Metaxas.

Each weight follows dw/dt = relevance w (1 - w²) - suppression w other², and so settles on one of the tasks,
or on a blend, while the heading has hardly changed.
"""

import math

from ..compiled import subroutine

LEAST_WEIGHT = 0.01  # in place of noise: from exactly 0 a weight would never grow again
_STEPS, _STEP = 4, 0.1  # of the weights, in their own time, for each step of the heading
_SEEKING, _SUPPRESSION_OF_AVOIDING = 0.4, 0.05
_SHARPNESS = 2.0


@subroutine
def compete(
    seeking: float, avoiding: float, relevances: tuple[float, float], suppressions: tuple[float, float]
) -> tuple[float, float]:
    """Return both weights a moment later. The pairs are for seeking, and then for avoiding."""
    for _ in range(_STEPS):
        first = relevances[0] * (1 - seeking * seeking) - suppressions[0] * avoiding * avoiding
        second = relevances[1] * (1 - avoiding * avoiding) - suppressions[1] * seeking * seeking
        seeking = min(max(seeking * (1 + _STEP * first), LEAST_WEIGHT), 1.0)
        avoiding = min(max(avoiding * (1 + _STEP * second), LEAST_WEIGHT), 1.0)
    return seeking, avoiding


@subroutine
def stakes(
    off_target: float, push: float, slope: float, window: float, nearness: float
) -> tuple[tuple[float, float], tuple[float, float]]:
    """Return the relevances and the suppressions for `compete`.

    Args:
        off_target: The heading less the target's bearing.
        push, slope: The sum of the repellers at that heading, and its derivative.
        window, nearness: The sums of how far each is ahead, and of how near it is, both from 0 to 1.
    """
    # Each is near -1 on an attractor of the heading, and near 1 on a repeller.
    target = -math.copysign(math.exp(-_SHARPNESS * abs(math.sin(off_target))), math.cos(off_target))
    obstacles = min(window, 1.0) * math.copysign(math.exp(-_SHARPNESS * abs(push)), slope)
    danger = math.tanh(nearness)
    conflict = math.exp(-_SHARPNESS * (min(target, 0.0) * obstacles + 1))
    # Once it has turned aside, what is before it no longer bars its goal.
    barred = danger * min(max(0.75 + math.cos(off_target), 0.0), 1.0)
    return (_SEEKING * (1 - barred), danger), (conflict, _SUPPRESSION_OF_AVOIDING)
