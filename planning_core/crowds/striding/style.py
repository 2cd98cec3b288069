"""The small ways in which one agent's walk differs from the next."""

from typing import NamedTuple

import numpy as np

from ...arrays import Floats
from ...motion.easing import blurred


class Style(NamedTuple):
    phase: float  # of its stride, from 0 to 1
    stride: float  # times the usual, as are the next two
    arm_swing: float
    width: float  # of its track
    toe_out: float  # radians, as are the next three
    elbows: float  # more bend
    stoop: float
    nod: float
    seed: int  # of its glances and shifts of weight


def style_of(seed: int) -> Style:
    random = np.random.default_rng([seed])
    low, high = [0, 0.93, 0.6, 0.97, 0.03, -0.04, -0.03, -0.04], [1, 1.05, 1.3, 1.2, 0.17, 0.2, 0.06, 0.1]
    return Style(*random.uniform(low, high).tolist(), seed)  # type: ignore[call-arg]


def fidget(style: Style, purpose: int, times: Floats, hold: float, change: float) -> Floats:
    """Return values from -1 to 1 that stay for about `hold` seconds, and take about `change` to move on.

    They do not depend on the length of the motion.
    """
    draws = np.random.default_rng([style.seed, purpose]).random((int(times[-1] / (0.4 * hold)) + 3, 2))
    moments = np.cumsum(hold * (0.4 + 1.2 * draws[:, 0])) - hold * style.phase
    return blurred(2 * draws[np.searchsorted(moments, times), 1] - 1, 0.25 * change)
