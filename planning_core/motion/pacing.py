"""From Tracks at RATE to a scene's frames, slowing down wherever a joint would snap."""

import math
from typing import NamedTuple

import numpy as np
from scipy.interpolate import CubicHermiteSpline, PchipInterpolator
from scipy.ndimage import find_objects, label, maximum_filter1d

from ..arrays import Floats
from ..body.shell import Shell
from ..body.skeleton import Pose, Skeleton
from ..body.tracks import Tracks
from ..geometry.rigid import rigid
from ..geometry.rotations import (
    apply,
    from_quaternions,
    inverse,
    norm,
    to_quaternions,
    to_vectors,
    without_flips,
)
from .easing import RATE, blurred

MOST_SNAP = math.radians(18_500)  # a second²
_STANDARD_FPS = 24  # at which that is measured


class Sampled(NamedTuple):
    """A motion's frames."""

    tracks: Tracks
    sources: Floats  # (F,) the sample at RATE that each comes from


def duration(slowness: Floats) -> float:
    """Return the seconds that Tracks take whose samples each last so many times their natural time."""
    return float(slowness[1:].sum() / RATE)


def sample(tracks: Tracks, slowness: Floats, frames: int) -> Sampled:
    """Spread the whole of some Tracks over so many frames after the first."""
    elapsed, rows = np.r_[0, np.cumsum(slowness[1:])], np.arange(len(tracks))
    sources = np.interp(np.linspace(0, elapsed[-1], frames + 1), elapsed, rows)
    return Sampled(Tracks(PchipInterpolator(rows, tracks.values)(sources), tracks.limb_count), sources)


def checks_per_frame(fps: float) -> int:
    """Half frames are checked too. At lower rates no key could follow a step; at higher, nothing strays."""
    return 2 if 10 <= fps < 90 else 1


def as_played(skeleton: Skeleton, frames: Pose, per_frame: int) -> Pose:
    """Add the poses between frames as keys will play them: joint by joint, with no regard for contacts."""
    if per_frame == 1:
        return frames
    whole, times = (
        np.arange(len(frames.positions)),
        np.arange((len(frames.positions) - 1) * per_frame + 1) / per_frame,
    )

    def between(values: Floats) -> Floats:
        slopes = np.gradient(values, axis=0)
        slopes[[0, -1]] = 0
        return CubicHermiteSpline(whole, values, slopes)(times)

    turns = without_flips(to_quaternions(frames.local_rotations(skeleton)))
    rotations, parents = from_quaternions(between(turns)), skeleton.parents
    bones = apply(inverse(frames.rotations[:, parents]), frames.positions - frames.positions[:, parents])
    positions = between(np.where((parents >= 0)[:, None], bones, frames.positions))
    for joint in np.flatnonzero(parents >= 0):
        above = rotations[:, parents[joint]]
        rotations[:, joint] = above @ rotations[:, joint]
        positions[:, joint] = positions[:, parents[joint]] + apply(above, positions[:, joint])
    return Pose(rotations, positions)


def placements_as_played(placements: Floats, per_frame: int) -> Floats:
    """Like `as_played`, for a prop's (F, 4, 4) placements."""
    origin, flags = np.zeros((1, 3)), np.zeros(1, bool)
    alone = Skeleton(("",), np.array([-1]), origin, origin, flags, flags)
    played = as_played(alone, Pose(placements[:, None, :3, :3], placements[:, None, :3, 3]), per_frame)
    return rigid(played.rotations[:, 0], played.positions[:, 0])


def snaps(body: Shell, poses: Pose, rate: float) -> Floats:
    """Return, for each of poses at a rate, the largest angular acceleration of a joint about then."""
    skeleton, step = body.skeleton, max(round(rate / _STANDARD_FPS), 1)
    joints = np.flatnonzero((body.carriers[skeleton.parents] >= 0) & (skeleton.parents >= 0))
    rotations = poses.rotations[::step]
    local = inverse(rotations[:, skeleton.parents[joints]]) @ rotations[:, joints]
    spins = np.pad(to_vectors(inverse(local[:-1]) @ local[1:]), ((1, 1), (0, 0), (0, 0)))
    worst = norm(np.diff(spins, axis=0)).max(1) * (rate / step) ** 2
    return np.repeat(worst, step)[: len(poses.positions)]


def in_whole_frames(slowness: Floats, fps: float, frames: int | None = None) -> Floats:
    """Scale the slowness so that the motion takes so many frames, or else the nearest whole number."""
    natural = duration(slowness) * fps
    return slowness * (frames or max(round(natural), 2)) / natural


def calmed(slowness: Floats, sources: Floats, excesses: Floats, fps: float) -> Floats:
    """Slow down round the samples whose snap is more than 1 times the limit.

    Each place gains whole frames, so that all other frames show the same moments as before.
    """
    factors = np.zeros(len(slowness))
    np.maximum.at(
        factors, np.rint(sources).astype(int), np.where(excesses > 1, np.minimum(excesses**0.7 - 0.9, 1), 0)
    )
    extra = slowness * blurred(maximum_filter1d(factors, RATE // 3), 0.08)
    extra[0] = 0
    for (place,) in find_objects(label(extra > 0)[0]):
        frames = extra[place].sum() / RATE * fps
        extra[place] *= math.ceil(frames) / frames
    return slowness + extra
