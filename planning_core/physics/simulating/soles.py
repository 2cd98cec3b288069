"""Keep a simulated runner's feet from creeping and scuffing.

MuJoCo's contacts are soft, so a planted foot creeps by about a centimetre a second, and one that leaves
may skim the ground for a frame. The legs take that up, by millimetres. A walker's creep less, and its
nearly straight knees would jerk.
"""

from collections.abc import Sequence

import numpy as np
from scipy.ndimage import gaussian_filter1d, maximum_filter1d

from ...arrays import Floats
from ...body.puppet import Puppet
from ...body.skeleton import Pose
from ...geometry.rotations import norm
from ...geometry.scenery import Scenery
from ...geometry.world import World
from ...motion.departure import pin_limb
from ...motion.motion import runs
from ...progress import Progress, Steps

# An adult's metres, and those a second.
_OFF, _NEAR, _CLEAR, _MOST_CREEP, _UNDER_WAY = 0.0015, 0.016, 0.0185, 0.02, 0.45
_SHARP = 36  # frames a second, above which one frame is too short for a lift
_POINTS, _FRAMES_AT_ONCE = 240, 200


def steady_feet(puppet: Puppet, world: World, poses: Pose, states: Sequence[str], fps: float) -> Steps[None]:
    """Change the poses in place. `states` are a Simulation's, for each frame."""
    running = maximum_filter1d(np.array(states) == "run", 2 * round(0.2 * fps) + 1) & (
        np.array(states) != "fall"
    )
    if not running.any():
        return
    body, scenery, count = puppet.body, Scenery(world, puppet.scale), len(poses.positions)
    for index, leg in enumerate(puppet.legs):
        chosen = body.points_on(leg.end, gear=False)
        depths = puppet.from_joint(leg.end, body.skin.points[chosen])[:, 2] + leg.foot.ankle[2]
        chosen = chosen[depths < 0.4 * leg.foot.ankle[2]]
        if not len(chosen := chosen[:: len(chosen) // _POINTS + 1]):
            continue
        points, heights = np.empty((count, len(chosen), 3)), np.empty((count, len(chosen)))
        for first in range(0, count, _FRAMES_AT_ONCE):
            yield Progress("Steadying the feet", 0.8)
            some = slice(first, first + _FRAMES_AT_ONCE)
            points[some] = body.skin.posed(body.skeleton, poses[some], chosen) / puppet.scale
            hits = scenery.ground(points[some], 0.03, 0.03)
            heights[some] = np.where(hits.found, points[some, :, 2] - hits.points[..., 2], np.inf)
        heights[~running] = np.inf
        wanted = poses.copy()
        wanted.positions[:] += puppet.scale * _offsets(points, heights, fps * puppet.scale**0.5)[:, None]
        start = poses[0].copy()
        pin_limb(puppet, index, poses, wanted)
        poses.rotations[0], poses.positions[0] = start.rotations, start.positions


def _offsets(points: Floats, heights: Floats, rate: float) -> Floats:
    """Return (F, 3) shifts of a foot, given (F, V, 3) points of its sole and their (F, V) heights."""
    frames, moves = np.arange(len(points)), np.diff(points, axis=0)
    lows = heights.min(1)
    lifts = np.clip(-lows, 0, _NEAR) * (frames > 0)
    # A foot that is just off the ground is under way at a lower speed.
    fastest = np.where(np.maximum(lows[1:], lows[:-1]) > _OFF, 0.1, 1) * _UNDER_WAY / rate
    for _ in range(3):
        near = heights + lifts[:, None] < _NEAR
        slips = np.where(near[1:] & near[:-1], norm(moves), np.inf)
        skims = np.flatnonzero(np.isfinite(least := slips.min(1)) & (least > fastest))
        # Of two such frames, the one nearer to a planted one stays down.
        planted = np.pad(least <= fastest, 1)
        aloft = skims + np.where(
            planted[skims] != planted[skims + 2], planted[skims], lows[skims + 1] > lows[skims]
        )
        lifts[aloft] = _CLEAR - lows[aloft]
        lifts[0] = 0
    creep, down = np.full((len(points), 2), np.nan), least <= fastest
    slips += np.maximum(np.maximum(heights[1:], heights[:-1]) - 0.5 * _NEAR, 0) * 10  # low points count first
    for first, last in runs(down):
        steps = moves[np.arange(first, last + 1), slips[first : last + 1].argmin(1), :2]
        drift = np.vstack([np.zeros(2), np.cumsum(steps, axis=0)])
        creep[first : last + 2] = np.clip(drift - drift.mean(0) * (first > 0), -_MOST_CREEP, _MOST_CREEP)
    creep[0] = 0
    known = np.isfinite(creep[:, 0])
    # In the air a lift fades out over the next frames, so that the knee does not jerk.
    faded = np.maximum(lifts, np.convolve(lifts, [0.3, 0.7, 0, 0.7, 0.3])[2:-2] * ~known)
    if rate > _SHARP:
        faded = gaussian_filter1d(maximum_filter1d(faded, 2 * round(0.02 * rate) + 1), 0.02 * rate)
    return np.column_stack([*(-np.interp(frames, frames[known], each[known]) for each in creep.T), faded])
