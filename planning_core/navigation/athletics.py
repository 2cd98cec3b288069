"""A jog and a jump for the standard figure, as Reels. The gait generator knows no flight.

The angles are the usual ones of running and of the standing long jump, eased for an unhurried figure.
"""

from collections.abc import Sequence

import numpy as np
from scipy.interpolate import PchipInterpolator

from ..arrays import Floats
from ..body.anatomy import OUTWARD
from ..geometry.rotations import FORWARD, LEFT, about, apply, inverse
from ..motion.easing import GRAVITY, RATE, blurred, clock, ease, keyed
from . import reel as rl
from .capture import SOLE
from .machine import STANDARD_LEG

_BONE = 0.5 * STANDARD_LEG
_JOG_SAMPLES, _JOG_SPEED, _JOG_DUTY, _JOG_PASSING = 46, 2.45, 0.37, 0.19
# Degrees over a stride, from the foot's strike.
_THIGH = (0, 21), (0.15, 14), (0.37, -17), (0.46, -19), (0.62, 1), (0.8, 27), (0.9, 28)
_KNEE = (0, 19), (0.15, 38), (0.37, 21), (0.47, 37), (0.67, 84), (0.82, 58), (0.96, 20)
_FOOT = (0, -5), (0.09, 0), (0.18, 0), (0.37, 40), (0.5, 68), (0.62, 70), (0.8, 24), (0.94, -7)
_TAKE_OFF, _LANDING, _JUMP_ENDS, _JUMP_LENGTH = 0.9, 1.3, 2.35, 1.3  # seconds, and metres


def _cyclic(keys: Sequence[tuple[float, float]], phases: Floats) -> Floats:
    times, degrees = np.array(keys).T
    curve = PchipInterpolator(np.r_[times - 1, times, times + 1], np.tile(np.radians(degrees), 3))
    return blurred(curve(phases % 1), 0.012)


def _swing_arm(reel: Floats, side: int, swings: Floats, bends: Floats, spreads: Floats | float) -> None:
    wrists = -0.53 * about(LEFT, -swings)[..., 2] - 0.47 * about(LEFT, -swings - bends)[..., 2]
    rl.arm(reel, side)[:, rl.WRIST] = apply(about(FORWARD, OUTWARD[side] * np.asarray(spreads)), wrists)
    rl.arm(reel, side)[:, rl.SWIVEL] = 0.25


def jog() -> Floats:
    """Return one stride, cut as in `cuts`."""
    phases = _JOG_PASSING + np.arange(3 * _JOG_SAMPLES) / _JOG_SAMPLES
    reel, lead = np.zeros((len(phases), rl.CHANNELS)), np.cos(2 * np.pi * (phases - 0.9))
    reel[:, rl.SPEED], load = _JOG_SPEED, np.cos(2 * np.pi * (phases - 0.17))
    reel[:, rl.HEIGHT] = 0.826 - 0.03 * np.cos(4 * np.pi * (phases - 0.17))
    reel[:, rl.HIPS][:, 1] = 0.008 * load
    reel[:, rl.PELVIS] = np.column_stack([0.05 * load, 0.11 + 0 * lead, -0.06 * lead])
    reel[:, rl.SPINE] = np.column_stack([-0.06 * load, 0.05 + 0 * lead, 0.24 * lead])
    reel[:, rl.HEAD] = np.column_stack([0.01 * load, -0.1 + 0 * lead, -0.16 * lead])
    for side, outward in enumerate(OUTWARD):
        own, channels = phases + 0.5 * side, rl.leg(reel, side)
        thighs, knees, pitches = (_cyclic(keys, own) for keys in (_THIGH, _KNEE, _FOOT))
        ankles = reel[:, rl.HEIGHT] - _BONE * (np.cos(thighs) + np.cos(thighs - knees))
        lowest = (SOLE @ inverse(about(LEFT, pitches)))[..., 2].min(1) - SOLE[0, 2]
        channels[:, rl.AHEAD] = _BONE * (np.sin(thighs) + np.sin(thighs - knees))
        channels[:, rl.DOWN] = blurred((own % 1 < _JOG_DUTY).astype(float), 0.03)
        channels[:, rl.ASIDE] = outward * (0.08 - 0.02 * channels[:, rl.DOWN])
        channels[:, rl.CLEAR] = np.maximum(ankles + lowest, 0)
        channels[:, rl.YAW], channels[:, rl.PITCH] = outward * 0.07, pitches
        swing = -outward * lead
        _swing_arm(reel, side, -0.3 + 0.42 * swing, 1.5 + 0.22 * swing, 0.08 - 0.12 * swing)
    return reel[_JOG_SAMPLES : 2 * _JOG_SAMPLES + 1]


def jump(standing: Floats) -> Floats:
    """Return a standing long jump. `standing` is one row of a Reel."""
    times, off, on, length = clock(_JUMP_ENDS), _TAKE_OFF, _LANDING, _JUMP_LENGTH
    reel, tall = np.tile(standing, (len(times), 1)), standing[rl.HEIGHT]

    def curve(*keys: tuple[float, float]) -> Floats:
        return blurred(keyed(times, [(0.05, keys[0][1]), *keys[1:]]), 0.03)

    leaving, arriving = 0.32, length - 0.24
    ahead = curve(
        (0, 0), (0.45, -0.04), (off, leaving), (on, arriving), (on + 0.35, length - 0.03), (2.2, length)
    )
    flight = np.linspace(0, on - off, 6)
    arc = tall + 0.015 - 0.08 * flight / flight[-1] + 0.5 * GRAVITY * flight * (flight[-1] - flight)
    reel[:, rl.HEIGHT] = curve(
        (0, tall),
        (0.58, tall - 0.25),
        *zip(off + flight, arc, strict=True),
        (on + 0.24, tall - 0.26),
        (2.25, tall),
    )
    root = blurred(ahead, 0.15)
    reel[:, rl.SPEED], reel[:, rl.HIPS.start] = np.gradient(root) * RATE, ahead - root
    bow = curve((0, 0), (0.55, 0.95), (off + 0.1, 0.3), (on, 0.45), (on + 0.27, 0.8), (2.25, 0))
    for turn, share in ((rl.PELVIS, 0.65), (rl.SPINE, 0.35), (rl.HEAD, -0.55)):
        reel[:, turn][:, 1] += share * bow
    swings = curve(
        (0, -0.05), (0.5, -0.7), (off + 0.12, 1.45), (on + 0.05, 0.7), (on + 0.35, 0.85), (2.3, -0.05)
    )
    bends = curve((0, 0.3), (0.5, 0.3), (off + 0.1, 0.85), (on + 0.35, 0.7), (2.3, 0.3))
    pitches = curve((0, 0), (0.55, 0), (off, 0.72), (off + 0.12, 0.9), (on, -0.08), (on + 0.1, 0))
    for side in range(2):
        channels = rl.leg(reel, side)
        channels[:, rl.AHEAD] += length * ease(times, off - 0.04, on + 0.02) - root + 0.1 * pitches
        channels[:, rl.CLEAR] = 0.3 * np.sin(np.pi * ((times - off) / (on - off)).clip(0, 1)) ** 1.5
        channels[:, rl.PITCH], channels[:, rl.DOWN] = (
            pitches,
            blurred(1.0 * ((times < off) | (times > on)), 0.03),
        )
        _swing_arm(reel, side, swings, bends, 0.14 + 0.1 * bow)
    return reel
