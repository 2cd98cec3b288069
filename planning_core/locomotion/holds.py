"""Find the grasp points of a scene: bars and ledges, from its edges alone.

A bar is where a small ring round an edge touches nothing. A ledge is a level edge with a top behind it and
a drop in front.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.sparse import coo_matrix
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from ..arrays import Floats, Ints, Mask
from ..geometry.rotations import FORWARD, UP, cross, inner, norm, reject, unit
from ..geometry.sampling import ranks_within
from ..geometry.scenery import Scenery
from .marks import FEET, HANDS
from .site import Site
from .terrain import Region

_SPACING, _SHORTEST_EDGE, _SHORTEST_HOLD = 0.05, 0.015, 0.06
_RINGS, _THICKEST, _WIDEST_FACE = (0.045, 0.07, 0.11), 0.055, 0.115
_LEVEL = 0.2  # the sine of the steepest hold that takes a foot
_LIP, _ADDED_RADIUS = 0.015, 0.015
_MOST_EDGES = 400_000  # the longest are kept
_HIGHEST_CLIMB = 500.0  # above and below a region's corners
_AROUND = np.exp(2j * np.pi * np.arange(9) / 8)
_HASH = np.array([0x9E3779B97F4A7C1, 0x3C6EF372FE94F83, 0x5851F42D4C957F2D])


@dataclass(frozen=True, eq=False)
class Hold:
    """A straight hold, in an adult's metres."""

    ends: Floats  # (2, 3) of the line that fingers close round
    radius: float
    top: float  # how far above that line a sole stands
    outward: Floats  # (3,) where the drop of a ledge is; zero for a bar
    use: int

    @property
    def middle(self) -> Floats:
        return self.ends.mean(0)

    @property
    def axis(self) -> Floats:
        return unit(self.ends[1] - self.ends[0])

    @property
    def length(self) -> float:
        return float(norm(self.ends[1] - self.ends[0]))

    @property
    def is_level(self) -> bool:
        return bool(abs(self.axis[2]) < _LEVEL)

    def points(self, count: int) -> Floats:
        """Return the middles of so many equal parts."""
        return np.linspace(self.ends[0], self.ends[1], 2 * count + 1)[1::2]

    def nearest(self, point: Floats, inset: float = 0.0) -> Floats:
        """Return the nearest point of its line that is `inset` from the ends, or else its middle."""
        half = max(0.5 * self.length - inset, 0)
        return self.middle + np.clip((point - self.middle) @ self.axis, -half, half) * self.axis


class _Spots(NamedTuple):
    """Points of holds, with the fields of a Hold."""

    centres: Floats
    axes: Floats
    radii: Floats
    tops: Floats
    outwards: Floats
    triangles: Ints


def find_holds(site: Site, region: Region) -> list[Hold]:
    """Return the holds in a region, with the user's marks applied. Forbidden ones have no use."""
    points, axes, narrow, triangles = _edge_points(site.scenery, region)
    bars, is_bar = _bars(site.scenery, points[narrow], axes[narrow], triangles[narrow])
    rest = np.abs(axes[:, 2]) < _LEVEL
    rest[np.flatnonzero(narrow)[is_bar]] = False
    ledges = [_ledges(site.scenery, points[rest], side * axes[rest]) for side in (1, -1)]
    spots = _Spots(*map(np.concatenate, zip(bars, *ledges, strict=True)))
    usual = np.where(np.abs(spots.axes[:, 2]) < _LEVEL, FEET | HANDS, HANDS)
    holds = _joined(spots, site.uses(spots.centres, spots.triangles, usual))
    for mark in site.marks:
        if (
            mark.obstacle is None
            and mark.use & HANDS
            and not (norm(spots.centres - mark.centre) <= mark.radius).any()
        ):
            ends = mark.centre + np.outer([-1, 1], max(mark.radius, _SHORTEST_HOLD) * mark.axis)
            holds.append(Hold(ends, _ADDED_RADIUS, _ADDED_RADIUS, np.zeros(3), mark.use))
    return holds


def _edge_points(scenery: Scenery, region: Region) -> tuple[Floats, Floats, Mask, Ints]:
    """Return points along the creases in a region, their directions, which could be a bar's, and whose."""
    table = scenery.world.tree.triangles
    margins = np.array([region.margin, region.margin, _HIGHEST_CLIMB])
    low, high = region.corners.min(0) - margins, region.corners.max(0) + margins
    rows = np.arange(len(table))
    for axis in range(2):
        first, second, third = (table[rows, axis + 3 * corner] / scenery.scale for corner in range(3))
        inside = np.maximum(np.maximum(first, second), third) >= low[axis]
        rows = rows[inside & (np.minimum(np.minimum(first, second), third) <= high[axis])]
    corners = table[rows, :9].reshape(-1, 3, 3) / scenery.scale
    spans = np.roll(corners, -1, axis=1) - corners
    lengths = norm(spans)
    narrow = norm(cross(spans[:, 0], spans[:, 1])) < _WIDEST_FACE * lengths.max(1, initial=0)
    shortest = np.partition(lengths.ravel(), -_MOST_EDGES)[-_MOST_EDGES] if lengths.size > _MOST_EDGES else 0
    face, corner = np.nonzero(lengths >= max(_SHORTEST_EDGE, shortest * 0.999))
    starts, spans, normals = corners[face, corner], spans[face, corner], table[rows[face], 9:]

    # The same for an edge whichever way round its two triangles have it.
    keys = (
        np.rint(np.stack([starts, corners[face, (corner + 1) % 3]]) * 1e4).astype(np.int64) @ _HASH >> 3
    ).sum(0)
    order = np.argsort(keys)
    flat = (np.diff(keys[order]) == 0) & (np.abs(inner(normals[order[1:]], normals[order[:-1]])) > 0.9995)
    kept = order[~(np.r_[flat, False] | np.r_[False, flat])] if len(order) else order
    starts, spans, face = starts[kept], spans[kept], face[kept]

    # Only the part of a long edge that is near the region is walked along.
    limits = (np.array([low, high])[:, None] - starts) / (spans + 1e-12)
    first, last = limits.min(0).max(1).clip(0, 1), limits.max(0).min(1).clip(0, 1)
    counts = np.ceil(np.maximum(last - first, 0) * norm(spans) / _SPACING).astype(int)
    edge = np.repeat(np.arange(len(counts)), counts)
    shares = (ranks_within(counts) + 0.5) / counts[edge]
    points = starts[edge] + (first[edge] + shares * (last - first)[edge])[:, None] * spans[edge]
    axes = unit(spans)[edge]
    axes *= np.sign(axes @ [0.83, 0.47, 0.29])[:, None]
    cells = np.floor(points / 0.012).astype(np.int64) @ _HASH + np.rint(3 * axes).astype(np.int64) @ [
        1,
        8,
        64,
    ]
    order = np.argsort(~narrow[face[edge]], kind="stable")
    kept = order[np.unique(cells[order], return_index=True)[1]]
    kept = kept[region.depths(points[kept]) > 0]
    return points[kept], axes[kept], narrow[face[edge[kept]]], rows[face[edge[kept]]]


def _bars(scenery: Scenery, points: Floats, axes: Floats, triangles: Ints) -> tuple[_Spots, Mask]:
    across = unit(cross(axes, np.where(np.abs(axes[:, 2:]) < 0.9, UP, FORWARD)))
    above = cross(across, axes)
    rings = np.zeros(len(points))
    for radius in _RINGS:
        rows = np.flatnonzero(rings == 0)
        for chord in (0, 4, 2, 6, 1, 5, 3, 7):
            ends = (
                points[rows] + radius * (each.real * across[rows] + each.imag * above[rows])
                for each in _AROUND[chord : chord + 2]
            )
            rows = rows[~scenery.cast(*ends).found]
        rings[rows] = radius
    rows = np.flatnonzero(rings)
    plane, centres = np.stack([across[rows], above[rows]], axis=1), points[rows]
    spokes = np.column_stack([_AROUND.real, _AROUND.imag])[:8] @ plane
    rim = centres[:, None] + rings[rows, None, None] * spokes
    for _ in range(3):
        hits = scenery.cast(rim, centres[:, None] - 0.002 * spokes)
        section = (hits.points - centres[:, None]) @ plane.swapaxes(1, 2)
        shift = 0.5 * (section.max(1) + section.min(1))
        centres, section = centres + (shift[:, None] @ plane)[:, 0], section - shift[:, None]
    # Rays meet the corners of a flat section only by luck, but one of them is the point itself.
    radii = np.maximum(norm(section).max(1), norm(centres - points[rows]))
    kept = (radii < _THICKEST) & (hits.found.sum(1) >= 7)
    is_bar = np.zeros(len(points), bool)
    is_bar[rows[kept]] = True
    spots = centres, axes[rows], radii, section[..., 1].max(1), 0 * centres, triangles[rows]
    return _Spots(*(each[kept] for each in spots)), is_bar


def _ledges(scenery: Scenery, points: Floats, axes: Floats) -> _Spots:
    outwards = unit(cross(axes, UP))
    drops = ~scenery.ground(points + 0.04 * outwards, 0.12, 0.1).found
    points, axes, outwards = points[drops], axes[drops], outwards[drops]
    top = scenery.ground(points - 0.02 * outwards, 0.06, 0.012)
    kept = top.found & (top.normals[:, 2] > 0.85) & (top.points[:, 2] < points[:, 2] + 0.012)
    kept &= ~scenery.cast(points + 0.2 * outwards + 0.04 * UP, points - 0.03 * outwards + 0.04 * UP).found
    centres = np.column_stack([points[:, :2], top.points[:, 2]]) - _LIP * (outwards + UP)
    sizes = np.full(len(points), _LIP)
    return _Spots(
        *(each[kept] for each in (centres, axes, np.sqrt(2) * sizes, sizes, outwards, top.triangles))
    )


def groups(count: int, pairs: Ints) -> list[Ints]:
    """Return the connected sets of so many items, given (P, 2) pairs that belong together."""
    labels = connected_components(coo_matrix((np.ones(len(pairs)), pairs.T), (count, count)), directed=False)[
        1
    ]
    order = np.argsort(labels, kind="stable")
    return np.split(order, np.flatnonzero(np.diff(labels[order])) + 1) if count else []


def _joined(spots: _Spots, uses: Ints) -> list[Hold]:
    cells = np.floor(spots.centres / 0.03).astype(np.int64) @ _HASH
    cells += np.rint(2 * spots.axes + 5 * spots.outwards).astype(np.int64) @ [1, 16, 256]
    kept = np.unique(cells, return_index=True)[1]
    spots, uses = _Spots(*(each[kept] for each in spots)), uses[kept]
    pairs = KDTree(spots.centres).query_pairs(3 * _SPACING, output_type="ndarray")
    first, second = pairs.T
    in_line = norm(reject(spots.centres[first] - spots.centres[second], spots.axes[first])) < 0.025
    in_line &= np.abs(inner(spots.axes[first], spots.axes[second])) > 0.97
    in_line &= (uses[first] == uses[second]) & (norm(spots.outwards[first] - spots.outwards[second]) < 0.5)
    holds, waiting = [], [rows for rows in groups(len(uses), pairs[in_line]) if len(rows) > 1]
    while waiting:
        rows = waiting.pop()
        centres, axis = spots.centres[rows], spots.axes[rows[len(rows) // 2]]
        middle, along = centres.mean(0), (centres - centres.mean(0)) @ axis
        if np.ptp(along) > 0.3 and norm(reject(centres - middle, axis)).max() > 0.025:  # it is curved
            waiting += [rows[along < 0], rows[along >= 0]]
        elif np.ptp(along) + _SPACING / 2 > _SHORTEST_HOLD:
            ends = middle + np.outer([along.min() - _SPACING / 4, along.max() + _SPACING / 4], axis)
            radius, top = (float(np.median(each[rows])) for each in (spots.radii, spots.tops))
            holds.append(Hold(ends, radius, top, unit(spots.outwards[rows].sum(0)), int(uses[rows[0]])))
    return holds
