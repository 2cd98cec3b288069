"""From Tracks at RATE to a scene's frames, slowing down wherever a joint would snap."""

import math
from typing import NamedTuple

import numpy as np
from scipy.interpolate import PchipInterpolator
from scipy.ndimage import maximum_filter1d

from ..arrays import Floats
from ..body.puppet import Puppet
from ..body.skeleton import Pose
from ..body.tracks import Tracks
from ..geometry.rotations import inverse, norm, to_vectors
from .easing import RATE, blurred

MOST_SNAP = math.radians(18_500)  # a second², measured at this frame rate:
_STANDARD_FPS = 24
_LEAST_CHECKS = 48  # a second


class Sampled(NamedTuple):
    """A motion at a whole number of samples to a frame."""

    tracks: Tracks
    sources: Floats  # (N,) the sample at RATE that each comes from
    per_frame: int


def duration(slowness: Floats) -> float:
    """Return the seconds that Tracks take whose samples each last so many times their natural time."""
    return float(slowness[1:].sum() / RATE)


def sample(tracks: Tracks, slowness: Floats, fps: float, frames: int) -> Sampled:
    """Spread the whole of some Tracks over so many frames after the first."""
    per_frame, elapsed = math.ceil(_LEAST_CHECKS / fps - 1e-3), np.r_[0, np.cumsum(slowness[1:])]
    rows = np.arange(len(tracks))
    sources = np.interp(np.linspace(0, elapsed[-1], frames * per_frame + 1), elapsed, rows)
    return Sampled(
        Tracks(PchipInterpolator(rows, tracks.values)(sources), tracks.limb_count), sources, per_frame
    )


def snaps(puppet: Puppet, poses: Pose, rate: float) -> Floats:
    """Return, for each of poses at a rate, the largest angular acceleration of a joint about then."""
    skeleton, step = puppet.body.skeleton, max(round(rate / _STANDARD_FPS), 1)
    joints = np.flatnonzero((puppet.body.carriers[skeleton.parents] >= 0) & (skeleton.parents >= 0))
    rotations = poses.rotations[::step]
    local = inverse(rotations[:, skeleton.parents[joints]]) @ rotations[:, joints]
    spins = np.pad(to_vectors(inverse(local[:-1]) @ local[1:]), ((1, 1), (0, 0), (0, 0)))
    worst = norm(np.diff(spins, axis=0)).max(1) * (rate / step) ** 2
    return np.repeat(worst, step)[: len(poses.positions)]


def calmed(slowness: Floats, sources: Floats, excesses: Floats) -> Floats:
    """Slow down round the samples whose snap is more than 1 times the limit."""
    factors = np.zeros(len(slowness))
    np.maximum.at(
        factors, np.rint(sources).astype(int), np.where(excesses > 1, np.minimum(excesses**0.7 - 0.9, 1), 0)
    )
    return slowness * (1 + blurred(maximum_filter1d(factors, RATE // 3), 0.08))
