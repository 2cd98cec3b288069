"""One agent's trail as its body needs it: at RATE, in its own adult's metres, and with time to spare."""

from typing import NamedTuple

import numpy as np
from scipy.interpolate import make_interp_spline
from scipy.ndimage import minimum_filter1d

from ...arrays import Floats, Ints
from ...geometry.rotations import UP, facing, inner, norm
from ...geometry.scenery import Scenery
from ...motion.easing import RATE, blurred, clock, ease
from ..trails import Trails

MARGIN = 1.25  # seconds before the first frame and after the last, in which a step may begin or end
_LOOKS_A_SECOND = 6
_FAR = 1.0  # the gap beyond which a neighbour or a wall is of no account


class Way(NamedTuple):
    """N samples. The first frame is at MARGIN seconds."""

    places: Floats  # (N, 3) on the ground
    velocities: Floats  # (N, 3) smoothed
    headings: Floats  # (N,)
    gaps: Floats  # (N,) to the nearest neighbour or wall, from the rim of its disc

    @property
    def times(self) -> Floats:
        return np.arange(len(self.places)) / RATE


def frames_of(trails: Trails, agent: int) -> int:
    """Return for how many frames an agent is there, but at least one."""
    return max(min(int(trails.ends[agent]), trails.frames), 1)


def way_of(trails: Trails, agent: int, scenery: Scenery) -> Way:
    """Follow an agent for as long as it is there. The scenery has that agent's scale."""
    count, scale = frames_of(trails, agent), scenery.scale
    samples = np.column_stack([trails.positions[:count, agent] / scale, trails.headings[:count, agent]])
    samples, seconds = samples.astype(float), (count - 1) / trails.fps
    times = clock(seconds + 2 * MARGIN) - MARGIN
    spline = make_interp_spline(
        np.arange(count) / trails.fps, samples, k=3 if count > 3 else min(count - 1, 1)
    )
    path = spline(times.clip(0, seconds))
    # Beyond its ends it runs on, and comes to rest.
    span = min(max(round(0.1 * trails.fps), 1), count - 1)
    for beyond, end, inside in ((-times, 0, min(span, 1)), (times - seconds, -1, -1 - span)):
        frames = max(abs(inside - end), 1)
        velocity = (samples[end] - samples[inside]) * trails.fps / frames * [1, 1, 0, 0.3]
        path += np.outer(MARGIN * 0.7 * np.tanh(np.maximum(beyond, 0) / (MARGIN * 0.7)), velocity)
    places = path[:, :3]
    _follow_the_ground(scenery, places, np.flatnonzero(times > seconds))

    looks = np.arange(0, count, max(round(trails.fps / _LOOKS_A_SECOND), 1))
    gaps, radius = _gaps_to_others(trails, agent, looks) / scale, trails.radii[agent] / scale
    hips = samples[looks, :3] + (radius + _FAR) * UP
    walls = scenery.nearest(hips, hips, 0.6 * _FAR + radius).distances - radius
    gaps = np.interp(times, looks / trails.fps, np.minimum(gaps, np.where(walls < 0.59 * _FAR, walls, _FAR)))
    return Way(
        places,
        np.gradient(blurred(places, 0.12), axis=0) * RATE,
        path[:, 3],
        blurred(minimum_filter1d(gaps, RATE), 0.25),
    )


def _follow_the_ground(scenery: Scenery, places: Floats, rows: Ints) -> None:
    """Give the rows after the last frame their height, so that stairs go on."""
    for first in rows[:: RATE // 10]:
        places[first:, 2] = _height(scenery, places[first])


def _height(scenery: Scenery, place: Floats) -> float:
    hit = scenery.ground(place[None], 0.4, 0.4)
    return float(hit.points[0, 2] if hit.found[0] else place[2])


def _gaps_to_others(trails: Trails, agent: int, frames: Ints) -> Floats:
    gaps = np.empty(len(frames))
    for row, frame in enumerate(frames):
        apart = norm(trails.positions[frame] - trails.positions[frame, agent]) - trails.radii
        apart[agent] = np.inf
        gaps[row] = apart[trails.ends > frame].min(initial=np.inf)
    return gaps - trails.radii[agent]


def stepping_headings(way: Way) -> Floats:
    """Return the way that the feet face: partly into a sidestep, and turning no faster than they can."""
    ahead = inner(way.velocities, facing(way.headings))
    aside = inner(way.velocities, facing(way.headings + np.pi / 2))
    headings = way.headings + np.arctan2(aside, np.abs(ahead) + 0.35) * np.tanh((ahead + 0.25) / 0.2)
    most = np.cumsum(1.9 + 0.8 * norm(way.velocities[:, :2])) / RATE
    bounds = [
        (
            extreme.accumulate(headings - sign * most) + sign * most,
            extreme.accumulate((headings + sign * most)[::-1])[::-1] - sign * most,
        )
        for extreme, sign in ((np.minimum, 1), (np.maximum, -1))
    ]
    return blurred(0.5 * (np.minimum(*bounds[0]) + np.maximum(*bounds[1])), 0.15)


def stillness(way: Way) -> Floats:
    """Return 1 where it stands, and 0 where it walks."""
    return blurred(ease(norm(way.velocities[:, :2]), 0.3, 0.05), 0.35)
