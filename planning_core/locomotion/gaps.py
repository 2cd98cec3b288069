"""Where there is a gap to jump: ground that ends, and begins again within the body's range."""

import functools
from dataclasses import dataclass

import numpy as np

from ..arrays import Floats, Ints
from ..geometry.rotations import UP, facing, norm
from ..physics.leaping.ballistics import DEEPEST, farthest, highest, size_of
from ..progress import Progress, Steps
from .passages import Link, Piece
from .programme import leap_piece
from .site import Site
from .terrain import CELL, UPRIGHT, Edges, Terrain

_BEFORE, _BEYOND = 0.2, 0.15  # from the last place to the take-off, and from the first to the landing
_IN_HAND = 0.05  # of the range, for what finding the stands adds
_BEARINGS, _RIM_AT_ONCE = 32, 600
_ALIKE = 0.3  # jumps whose ends share squares of this size are one
_HEADROOM = 0.12  # above the standing body


@dataclass(frozen=True, eq=False)
class Gap(Link):
    """A jump from the first place to the second. The way back is another."""


def widest_gap(site: Site) -> float:
    """Return the width that is sure to be jumped on the level, wherever its edges fall on the grid."""
    size = size_of(site.puppet)
    return max(farthest(size, 0.0) - _IN_HAND - _BEFORE - _BEYOND - CELL, 0.0)


@functools.lru_cache(maxsize=8)
def _ranges(size: float) -> tuple[Floats, Floats]:
    """Return rises, and how far a body jumps to each."""
    rises = np.r_[np.linspace(-DEEPEST * size, 0, 4), np.array([0.4, 0.7, 0.97]) * highest(size)]
    return rises, np.array([farthest(size, rise) for rise in rises.tolist()]) - _IN_HAND


def find_gaps(terrain: Terrain, edges: Edges, progress: Progress) -> Steps[list[Gap]]:
    """Look out from all places that lack a neighbour, for ground at about their height."""
    site, found = terrain.site, [np.zeros((0, 2), int)]
    rises, ranges = _ranges(size_of(site.puppet))
    is_short = norm(np.subtract(*terrain.places[edges.ends.T])[:, :2]) < 1.5 * CELL
    rim = np.flatnonzero(np.bincount(edges.ends[is_short].ravel(), minlength=len(terrain)) < 8)
    rim = rim[(terrain.postures[rim] == UPRIGHT) & (terrain.region.depths(terrain.places[rim]) > 0)]
    for first in range(0, len(rim), _RIM_AT_ONCE):
        yield progress
        found.append(_across(terrain, rim[first : first + _RIM_AT_ONCE], rises, ranges))
    pairs = np.vstack(found)
    ends = terrain.places[pairs]
    lines = ends[:, 1] - ends[:, 0]
    efforts = norm(lines[:, :2]) / np.interp(lines[:, 2], rises, ranges)
    # Near an edge to one side, a place is dear.
    costs = 4 + 8 * efforts**2 + 2 * np.abs(lines[:, 2]) + terrain.rates[pairs].sum(1)
    order = np.argsort(costs, kind="stable")
    kept = order[np.unique((ends[order] // _ALIKE).reshape(-1, 6), axis=0, return_index=True)[1]]
    return [Gap(tuple(pairs[row].tolist()), ends[row], float(costs[row])) for row in kept]


def _across(terrain: Terrain, rim: Ints, rises: Floats, ranges: Floats) -> Ints:
    """Return the (K, 2) places at which jumps from some of the rim take off and land."""
    site, step = terrain.site, terrain.site.build.step_height
    ways = np.tile(facing(np.arange(_BEARINGS) * 2 * np.pi / _BEARINGS), (len(rim), 1))
    edges = np.repeat(terrain.places[rim], _BEARINGS, axis=0)
    starts = terrain.find(edges - _BEFORE * ways, 0.5 * step)
    kept = (starts >= 0) & (terrain.find(edges + CELL * ways, step) < 0)
    kept[kept] = ~site.scenery.ground((edges + 2 * CELL * ways)[kept], step, step).found
    starts, edges, ways, found = starts[kept], edges[kept], ways[kept], [np.zeros((0, 2), int)]
    middle, spread = 0.5 * (rises[-1] + rises[0]) * UP, 0.5 * (rises[-1] - rises[0])
    floors = np.full(len(starts), -np.inf)  # the highest ground that has been passed over
    for distance in np.arange(CELL, ranges.max() - _BEFORE - _BEYOND, 0.7 * CELL):
        others = terrain.find(edges + distance * ways, rises[-1])
        others = np.where(others < 0, terrain.find(edges + distance * ways + middle, spread), others)
        rows = np.flatnonzero((others >= 0) & (terrain.places[others, 2] > floors + step))
        floors[rows] = terrain.places[others[rows], 2]
        if distance > 3 * CELL:
            ends = terrain.find(terrain.places[others[rows]] + _BEYOND * ways[rows], 0.5 * step)
            found.append(np.column_stack([starts[rows], ends])[ends >= 0])
    pairs = np.unique(np.vstack(found), axis=0)
    ends = terrain.places[pairs]
    lines = ends[:, 1] - ends[:, 0]
    kept = (terrain.postures[pairs] == UPRIGHT).all(1)
    kept &= norm(lines[:, :2]) < np.interp(lines[:, 2], rises, ranges, 0, 0)
    pairs, ends, column = pairs[kept], ends[kept], site.build.upright
    ends[..., 2] = ends[..., 2].max(1, keepdims=True)
    kept = np.ones(len(pairs), bool)
    for height in np.linspace(column.bottom, column.top + _HEADROOM, 4):
        kept &= site.scenery.clear(ends[:, 0] + height * UP, ends[:, 1] + height * UP, column.radius)
    return pairs[kept]


def jump_over(
    site: Site, gap: Gap, rng: np.random.Generator, varied: bool, fps: float, progress: Progress
) -> Steps[Piece]:
    """Raises StuckError if there is no room at either end, or the body cannot make the jump."""
    # The optimiser is loaded only now, so that a traverse without a jump does not pay for it.
    from ..physics.leaping import jumping, script, stands, task

    first, last = gap.points + varied * rng.uniform(-0.07, 0.07, (2, 3)) * (1 - UP)
    start = stands.take_off(site, first, last)
    end = stands.landing_stand(site, start, last, 0.09)
    motion = yield from jumping.jump(site, start, end, script.Style(task.USUAL_SOFTNESS, None), fps, progress)
    return leap_piece(site, motion, start, end)
