"""The whole-body configuration: what each coordinate means, its limits, and its weight in distances.

The first 22 are the searched posture. The rest follow it: balance, gaze, fingers and a landing foot.
Angles are in radians, and mean the same on both sides.
"""

import numpy as np

from ..arrays import Floats, Ints
from .space import Limits
from .vocabulary import ARM_LIMITS, HEAD_LIMITS, TRUNK_LIMITS

BEND, LEAN, TWIST = 0, 1, 2  # of the torso: forwards, to the left, to the left
KNEE = 3
# Within an arm's block. RAISE and SWEEP swing the upper arm from a direction forward, out and a little down.
SHRUG, PROTRACT, RAISE, SWEEP, ROLL, ELBOW, PRONATE, FLEX, DEVIATE = range(9)
ARMS: Ints = 4 + np.arange(18).reshape(2, 9)  # [side, coordinate]
SHIFT: Ints = np.array([22, 23])  # of the pelvis: forwards and to the left, in an adult's metres
HEAD: Ints = np.array([24, 25])  # to the left, down
RELAX: Ints = np.array([26, 27])  # per side: 0 fingers as they were, 1 relaxed
FLATTEN: Ints = np.array([28, 29])  # per side: 0 relaxed, 1 flat
SETTLE = 30  # 0 a lifted foot where it was, 1 on the ground
COUNT = 31

TORSO: Ints = np.array([BEND, LEAN, TWIST])
TRUNK: Ints = np.array([BEND, LEAN, TWIST, KNEE, *SHIFT])

# Weights grow with the mass that a coordinate moves.
WEIGHTS: Floats = np.array(
    [2, 2, 1.3, 1.5, *2 * [0.8, 0.8, 1, 1, 0.7, 0.8, 0.3, 0.35, 0.35], 3, 3, 0.3, 0.3, *4 * [0.15], 1]
)
_SWINGS = ARMS[:, [[RAISE, SWEEP], [FLEX, DEVIATE]]].reshape(-1, 2)


def limits_around(start: Floats, locked: list[int], corrected: dict[str, tuple[float, float]]) -> Limits:
    """Return human limits, widened where the (n,) start lies beyond them, with some coordinates held."""
    trunk, arm, head = (
        np.radians([corrected.get(name, usual) for name, usual in table.items()])
        for table in (TRUNK_LIMITS, ARM_LIMITS, HEAD_LIMITS)
    )
    ranges = np.vstack([trunk, arm, arm, (-0.4, 0.2), (-0.2, 0.2), head, *5 * [(0, 1)]])
    low, high = np.minimum(ranges[:, 0], start), np.maximum(ranges[:, 1], start)
    low[locked] = high[locked] = start[locked]
    radii = np.maximum(np.abs(ranges).max(1), 0.05)[_SWINGS]
    use = np.linalg.norm(start[_SWINGS] / radii, axis=1, keepdims=True)
    return Limits(low, high, _SWINGS, radii * np.maximum(use + 1e-9, 1))
