"""The whole-body configuration: what each coordinate means, its limits, and its weight in distances.

The first 22 are the searched posture. The rest follow it: balance, gaze, fingers and a landing foot.
Angles are in radians, and mean the same on both sides.
"""

import numpy as np

from ..arrays import Floats, Ints
from .space import Limits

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

# Low, high and weight. Joint ranges follow the AAOS tables; weights grow with the mass that moves.
_TRUNK = [(-20, 110, 2.0), (-32, 32, 2.0), (-65, 65, 1.3), (1, 140, 1.5)]
_ARM = [
    (-8, 32, 0.8), (-16, 24, 0.8), (-118, 118, 1.0), (-105, 105, 1.0), (-105, 105, 0.7), (3, 148, 0.8),
    (-85, 95, 0.3), (-72, 72, 0.35), (-30, 30, 0.35),
]  # fmt: skip
_SHIFT = [(-0.4, 0.2, 3.0), (-0.2, 0.2, 3.0)]
_HEAD = [(-70, 70, 0.3), (-50, 50, 0.3)]
_TO_RADIANS = np.array([np.pi / 180, np.pi / 180, 1])
_TABLE = np.vstack(
    [(_TRUNK + 2 * _ARM) * _TO_RADIANS, _SHIFT, _HEAD * _TO_RADIANS, [(0, 1, 0.15)] * 4, (0, 1, 1.0)]
)
_SWINGS = ARMS[:, [[RAISE, SWEEP], [FLEX, DEVIATE]]].reshape(-1, 2)

WEIGHTS: Floats = _TABLE[:, 2]


def limits_around(start: Floats, locked: list[int]) -> Limits:
    """Return human limits, widened where the (n,) start lies beyond them, with some coordinates held."""
    low, high = np.minimum(_TABLE[:, 0], start), np.maximum(_TABLE[:, 1], start)
    low[locked] = high[locked] = start[locked]
    radii = _TABLE[_SWINGS, 1]
    use = np.linalg.norm(start[_SWINGS] / radii, axis=1, keepdims=True)
    return Limits(low, high, _SWINGS, radii * np.maximum(use + 1e-9, 1))
