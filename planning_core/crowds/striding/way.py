"""One agent's trail as its body needs it: at RATE, in its own adult's metres, and with time to spare."""

from typing import NamedTuple

import numpy as np
from scipy.interpolate import make_interp_spline
from scipy.ndimage import minimum_filter1d

from ...arrays import Floats, Ints
from ...geometry.rotations import facing, inner, norm
from ...geometry.scenery import Scenery
from ...motion.easing import RATE, blurred, clock, ease
from ..trails import Trails
from .room import room_round

MARGIN = 1.25  # seconds before the first frame and after the last, in which a step may begin or end
_COASTING = 0.9  # seconds
_LOOKS_A_SECOND = 12


class Way(NamedTuple):
    """N samples. The first frame is at MARGIN seconds."""

    places: Floats  # (N, 3) on the ground
    velocities: Floats  # (N, 3) smoothed
    headings: Floats  # (N,)
    gaps: Floats  # (N,) to the nearest neighbour, from the rim of its disc
    elbow_room: Floats  # (2, N) how far the left arm and the right may go out beyond its disc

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
    for beyond, velocity in (
        (-times, samples[0] - samples[min(1, count - 1)]),
        (times - seconds, samples[-1] - samples[max(count - 2, 0)]),
    ):
        coasted = _COASTING * np.tanh(np.maximum(beyond, 0) / _COASTING)
        path += np.outer(coasted, velocity * trails.fps * [1, 1, 0, 0.3])
    places = path[:, :3]
    _follow_the_ground(scenery, places, np.flatnonzero(times > seconds))

    looks = np.arange(0, count, max(round(trails.fps / _LOOKS_A_SECOND), 1))
    room = np.array(
        [np.interp(times, looks / trails.fps, each) for each in room_round(trails, agent, scenery, looks)]
    )
    room = blurred(minimum_filter1d(room.T, round(0.8 * RATE), axis=0), 0.17).T
    return Way(places, np.gradient(blurred(places, 0.12), axis=0) * RATE, path[:, 3], room[0], room[1:])


def _follow_the_ground(scenery: Scenery, places: Floats, rows: Ints) -> None:
    """Give the rows after the last frame their height, so that stairs go on."""
    for first in rows[:: RATE // 10]:
        if (hit := scenery.ground(places[first, None], 0.4, 0.4)).found[0]:
            places[first:, 2] = hit.points[0, 2]


def stepping_headings(way: Way) -> Floats:
    """Return the way that the feet face: partly into a sidestep, and turning no faster than they can."""
    ahead = inner(way.velocities, facing(way.headings))
    aside = inner(way.velocities, facing(way.headings + np.pi / 2))
    headings = way.headings + np.arctan2(aside, np.abs(ahead) + 0.35) * np.tanh((ahead + 0.25) / 0.2)
    most = np.cumsum(2.0 + 1.2 * norm(way.velocities[:, :2])) / RATE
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
