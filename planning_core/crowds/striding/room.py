"""How much room an agent has among its neighbours and the walls, in its own adult's metres."""

import numpy as np

from ...arrays import Floats, Ints
from ...geometry.rotations import UP, facing, inner, norm, unit
from ...geometry.scenery import Scenery
from ..trails import Trails

_FAR = 1.0  # what is farther from its disc is of no account
_STOREY = 1.2
_HANDS, _SHOULDERS = 0.75, 1.45  # heights
_ARM_SWING = 0.15  # ahead and behind


def room_round(trails: Trails, agent: int, scenery: Scenery, frames: Ints) -> Floats:
    """Return (3, frames): the gap to the nearest neighbour, and the room beyond its disc for each arm.

    Two neighbours have half of their gap each, so neither needs to know the other's pose.
    """
    scale, headings = scenery.scale, trails.headings[frames, agent].astype(float)
    places, radius = trails.positions[frames, agent] / scale, trails.radii[agent] / scale
    forward, left = facing(headings), facing(headings + np.pi / 2)
    room, (rows, others) = np.full((3, len(frames)), _FAR), _neighbours(trails, agent, frames, scale)
    offsets = (trails.positions[frames[rows], others] / scale - places[rows]) * (1 - UP)
    gaps, ways = norm(offsets) - radius - trails.radii[others] / scale, unit(offsets)
    np.minimum.at(room[0], rows, gaps)
    for side, outward in enumerate((1, -1)):
        reach = outward * radius * inner(ways, left[rows]) + _ARM_SWING * np.abs(inner(ways, forward[rows]))
        np.minimum.at(room[1 + side], rows, radius + 0.5 * gaps - reach)
        arms = places + outward * 0.6 * radius * left
        walls = scenery.nearest(arms + _HANDS * UP, arms + _SHOULDERS * UP, radius + 0.25)
        room[1 + side] = np.where(
            walls.triangles < 0, room[1 + side], np.minimum(room[1 + side], walls.distances - 0.4 * radius)
        )
    return room


def _neighbours(trails: Trails, agent: int, frames: Ints, scale: float) -> tuple[Ints, Ints]:
    """Return for each encounter the row of its frame, and the other agent."""
    reach, rows, others = trails.radii + trails.radii[agent] + _FAR * scale, [], []
    for row, frame in enumerate(frames):
        positions = trails.positions[frame]
        near = np.flatnonzero(np.abs(positions[:, 0] - positions[agent, 0]) < reach)
        offsets = np.abs(positions[near] - positions[agent])
        near = near[
            (offsets[:, 1] < reach[near]) & (offsets[:, 2] < _STOREY * scale) & (trails.ends[near] > frame)
        ]
        others.append(near[near != agent])
        rows.append(np.full(len(others[-1]), row))
    return np.concatenate(rows), np.concatenate(others)
