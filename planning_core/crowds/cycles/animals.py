"""An animal's clips: one loop, which fades into standing. It is the animal's own, or else generated."""

from typing import NamedTuple

import numpy as np
from scipy.interpolate import CubicSpline

from ...arrays import Floats
from ...body.creature import Creature
from ...body.skeleton import Pose
from ...body.tracks import Tracks
from ...geometry.rotations import FORWARD, norm
from ...geometry.world import Obstacle, World
from ...locomotion.lanes import SPACING, Lane
from ...locomotion.multiped import Multiped
from ...locomotion.site import Site
from ...motion.easing import RATE
from ...motion.footprints import Footprint, Stand
from ...navigation import footing
from .repertoire import WALKING, Clip, afforded

PHASES = 48
_SHARES = (0.12, 0.26, 0.42, 0.6, 0.8, 1.0)  # of the full stride
_STRIDES_WALKED = 6
_MOST_MODES, _TOLERANCE = 24, 0.0015  # of the animal's size
_ON_THE_GROUND, _LEAST_STRIDE = 0.012, 0.08  # likewise
_OPEN = 0.35  # a gap between last pose and first, against the whole motion, that is no loop's


class Loop(NamedTuple):
    """A mesh that moves on the spot, facing +X."""

    points: Floats  # (K, V, 3) evenly spaced in time
    seconds: float
    stride: float  # how far its feet would take it, or 0


class Shapes(NamedTuple):
    """K poses of V vertices, each the sum of a mean and of R modes."""

    mean: Floats  # (V, 3)
    modes: Floats  # (R, V, 3)
    amounts: Floats  # (K, R)


def _faded(
    standing: Floats, loop: Floats, seconds: float, stride: float, vertices: int
) -> tuple[list[Clip], Floats]:
    """Blend a loop of (K, C) values with standing. A foot that is planted in both stays so."""
    curve = CubicSpline(np.linspace(0, 1, len(loop) + 1), np.vstack([loop, loop[:1]]), bc_type="periodic")
    clips, rows = [Clip(0, 1, seconds)], [standing[None]]
    for share, count in zip(
        _SHARES, afforded(PHASES * np.maximum(_SHARES, 0.5), vertices).tolist(), strict=True
    ):
        clips.append(Clip(sum(map(len, rows)), count, seconds, share * stride, 0.0, WALKING, WALKING))
        rows.append(standing + share * (curve((np.arange(count) + 0.5) / count) - standing))
    return clips, np.vstack(rows)


def generated_clips(body: Creature, pose: Pose, vertices: int) -> tuple[list[Clip], Pose]:
    """Walk a creature over level ground. Return its clips, and their poses at the origin, facing +X."""
    floor = 1e3 * body.scale * np.array([[(-1, -1, 0), (2, -1, 0), (-1, 2, 0)]], float)
    site = Site(body, World([Obstacle("", floor)]), pose, (), {})
    gait = Multiped(site.puppet)
    distances = np.arange(0, _STRIDES_WALKED * gait.stride + SPACING, SPACING)
    lane = Lane(distances, np.outer(distances, FORWARD), np.zeros(len(distances), int))
    start = Stand(tuple(Footprint(sole * [1, 1, 0], 0.0, np.zeros(3)) for sole in gait.soles), 0.0)
    tracks = gait.walk(site, lane, start, 0.0, gait.usual_speed).tracks
    period = round(gait.stride / gait.usual_speed * RATE)
    first = (len(tracks) - period) // 2
    begins, ends = tracks.trunk[[first, first + period], 0]
    roots = np.outer(np.linspace(begins, ends, period + 1), [1, 0, 0, 0])
    loop = footing.unplaced(tracks[first : first + period + 1], roots).values
    loop -= np.outer(np.linspace(0, 1, len(loop)), loop[-1] - loop[0])
    seconds, stride = period / RATE * body.scale**0.5, float(ends - begins) * body.scale
    clips, values = _faded(tracks.values[0], loop[:-1], seconds, stride, vertices)
    return clips, site.puppet.poses(Tracks(values, tracks.limb_count))


def repeats(points: Floats) -> int:
    """Count the like cycles in (K, V, 3) samples whose last should be as the first. Return 0 for no loop."""
    points = on_the_spot(points)
    size = np.ptp(points[0], axis=0).max()
    motion, gap = norm(np.ptp(points, axis=0)).max(), norm(points[-1] - points[0]).max()
    if motion < _TOLERANCE * size or gap > _OPEN * motion:
        return 0
    energies = (np.abs(np.fft.rfft(points[:-1], axis=0)[1:]) ** 2).sum((1, 2))
    counts = range(1, len(energies) // 3 + 1)
    return max(
        (each for each in counts if energies[each - 1 :: each].sum() > 0.99 * energies.sum()), default=1
    )


def on_the_spot(points: Floats) -> Floats:
    """Take root motion out of (K, V, 3) samples of a whole cycle."""
    return points - np.linspace(0, 1, len(points))[:, None, None] * np.median(points[-1] - points[0], axis=0)


def measure_loop(points: Floats, seconds: float) -> Loop:
    """Find the stride in (K + 1, V, 3) samples of one cycle, from how what is on the ground moves back."""
    points = on_the_spot(points)
    size, heights = np.ptp(points[0], axis=0).max(), points[..., 2]
    low = heights < heights.min() + _ON_THE_GROUND * size
    moves = -np.diff(points[..., 0], axis=0)[low[1:] & low[:-1]] * (len(points) - 1)
    stride = float(np.median(moves)) if len(moves) else 0.0
    return Loop(points[:-1], seconds, stride * (stride > _LEAST_STRIDE * size))


def own_clips(loop: Loop, standing: Floats) -> tuple[list[Clip], Shapes]:
    """Return the clips of a loop. If it has a stride, it fades into (V, 3) `standing`."""
    count, vertices = loop.points.shape[:2]
    samples = np.concatenate([loop.points, standing[None]] if loop.stride else [loop.points])
    mean = samples.mean(0)
    offsets = (samples - mean).reshape(len(samples), -1)
    bases = np.linalg.eigh(offsets @ offsets.T)[1][:, ::-1][:, :_MOST_MODES]
    modes, limit = bases.T @ offsets, _TOLERANCE * np.ptp(mean, axis=0).max()
    # The modes come largest first, and no sample holds more of one than its peak.
    peaks = np.abs(bases).max(0) * np.abs(modes).max(1)
    kept = int((np.sqrt(np.cumsum(peaks[::-1] ** 2))[::-1] > limit).sum())
    amounts = bases[:, :kept]
    if loop.stride:
        clips, amounts = _faded(amounts[-1], amounts[:-1], loop.seconds, loop.stride, vertices)
    else:
        clips = [Clip(0, count, loop.seconds)]
    return clips, Shapes(mean, modes[:kept].reshape(kept, vertices, 3), amounts)
