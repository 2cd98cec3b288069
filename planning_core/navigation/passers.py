"""Cover what moves with discs, for as long as it is at the height of a body. Lengths are the World's."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import NamedTuple

import numpy as np

from ..arrays import Floats, Ints, Mask
from ..geometry.rigid import all_placed
from ..geometry.rotations import UP, facing, norm
from ..geometry.scenery import Scenery
from .ground import Ground, Passer

# In an adult's metres.
STILL = 0.002  # what moves no farther stands
PERSON = 0.45  # the radius of one
_SOLE, _HEAD = 0.03, 1.95  # between which heights a thing is in the way
_LOOSE = 0.1  # by which a disc may stand out from what it covers
_FINEST, _SHAFT = 0.04, 0.6  # the spacing of points on a surface; a hollow that holds no body
_MOST_DISCS, _MOST_POINTS, _KEY_SAMPLES, _SAMPLES_AT_ONCE, _MOST_FLOORS = 32, 4000, 7, 128, 6
_WAYS = facing(np.arange(16) * np.pi / 8)[:, :2]


class _Discs(NamedTuple):
    """M upright cylinders at T times."""

    centres: Floats  # (T, M, 2)
    radii: Floats  # (T, M) 0 while it is not there
    levels: Floats  # (T, M, 2) bottom and top


@dataclass(frozen=True, eq=False)
class Coverer:
    """Makes the Passers that one character sees.

    Attributes:
        scenery: What stands still, at the character's scale.
        feet: The height of the ground that is assumed where the scenery has none.
    """

    scenery: Scenery
    feet: float

    def rigid(
        self, name: str, times: Floats, triangles: Floats, matrices: Floats, shown: Mask
    ) -> list[Passer]:
        """Cover (N, 3, 3) triangles that (T, 4, 4) affine maps place."""
        largest = matrices[(norm(matrices[:, :3, :3].reshape(-1, 9)) * shown).argmax()]
        rows, weights, slack = _spread(all_placed(largest, triangles)[None], self.scenery.scale)
        points = np.einsum("pc,pcx->px", weights, triangles[rows])
        discs = _cover(
            lambda at: all_placed(matrices[at], points),
            np.flatnonzero(shown),
            len(times),
            self.scenery.scale,
            slack,
        )
        return self._passers(name, times, discs)

    def changing(self, name: str, times: Floats, meshes: Sequence[tuple[Floats, Ints]]) -> list[Passer]:
        """Cover (V, 3) vertices and (N, 3) triangles at each time, anew whenever those are another array."""
        passers = []
        for _, run in groupby(range(len(times)), lambda row: id(meshes[row][1])):
            rows = np.array(list(run))
            if not len(triangles := meshes[rows[0]][1]):
                continue
            # It is there from the sample before to the one after, since when it changed is not known.
            first, end = max(rows[0] - 1, 0), min(rows[-1] + 2, len(times))
            vertices = [meshes[row][0] for row in np.arange(first, end).clip(rows[0], rows[-1])]
            passers += self._passers(
                name, times[first:end], self._deforming(vertices, triangles, rows - first)
            )
        return passers

    def person(self, name: str, times: Floats, joints: Floats, skin: Floats) -> list[Passer]:
        """Cover a character by one disc, from (T, J, 3) joints with the hips first, and its first (V, 3) skin."""
        hips, size = joints[:, :1, :2], float(np.ptp(skin[:, 2])) / 1.8
        reach = norm(joints[..., :2] - hips).max(1, keepdims=True)
        flesh = max(float(norm(skin[:, :2] - hips[0]).max() - reach[0, 0]), 0.08 * size)
        levels = np.column_stack([joints[..., 2].min(1), joints[..., 2].max(1)])
        levels += np.array([skin[:, 2].min(), skin[:, 2].max()]) - levels[0]
        return self._passers(
            name, times, _Discs(hips, np.maximum(reach + flesh, PERSON * size), levels[:, None])
        )

    def _deforming(self, vertices: list[Floats], triangles: Ints, shown: Ints) -> _Discs:
        shapes = np.array([vertices[row][triangles] for row in _keys(shown, 3)], float)
        rows, weights, slack = _spread(shapes, self.scenery.scale)
        corners = triangles[rows]
        return _cover(
            lambda at: np.array([np.einsum("pc,pcx->px", weights, vertices[row][corners]) for row in at]),
            shown,
            len(vertices),
            self.scenery.scale,
            slack,
        )

    def _passers(self, name: str, times: Floats, discs: _Discs) -> list[Passer]:
        """Keep the samples at which something changes, and the discs that are ever in the way."""
        changes = np.any(
            [np.abs(np.diff(each, axis=0)).reshape(len(times) - 1, -1).max(1) > 1e-6 for each in discs], 0
        )
        kept = np.r_[True, changes] | np.r_[changes, False]
        centres, radii, levels = (each[kept] for each in discs)
        # What falls through the height of a body between two samples has been in the way.
        ahead = np.r_[1 : len(levels), -1]
        passes = np.abs(levels[ahead, :, 0] - levels[..., 0]) > _HEAD * self.scenery.scale
        levels[..., 0] = np.where(passes, np.minimum(levels[..., 0], levels[ahead, :, 0]), levels[..., 0])
        levels[..., 1] = np.where(passes, np.maximum(levels[..., 1], levels[ahead, :, 1]), levels[..., 1])
        floors = self._floors(centres, levels)
        passer = Passer(name, times[kept], centres, radii, levels)
        return _in_the_way(passer, floors, floors, self.scenery.scale)

    def _floors(self, centres: Floats, levels: Floats) -> Floats:
        """Return the height of the highest floor under each disc's top, and under its feet if it stands on one."""
        scenery, scale = self.scenery, self.scenery.scale
        tops = np.minimum(levels[..., 1] / scale, levels[..., 0] / scale + _HEAD)
        starts = np.column_stack([centres.reshape(-1, 2) / scale, tops.ravel() + _SOLE])
        floors, rows = np.full(len(starts), self.feet), np.arange(len(starts))
        for _ in range(_MOST_FLOORS):
            hits = scenery.ground(starts, 0.0, 1e3)
            rows, points = rows[hits.found], hits.points[hits.found]
            # A gate that is drawn into a wall, or into the ground, is above a surface that nobody stands on.
            sideways = np.column_stack([_SHAFT * _WAYS[::2], np.zeros(8)])
            middles = points[:, None] + 2 * _SOLE * UP
            widths = norm(scenery.cast(middles, middles + sideways).points - middles)
            hollow = (widths[:, :4] + widths[:, 4:] < _SHAFT).any(1)
            hollow |= scenery.cast(points + 0.1 * _SOLE * UP, points + _SHAFT * UP).found
            floors[rows[~hollow]] = scale * points[~hollow, 2]
            rows, starts = rows[hollow], points[hollow] - 0.1 * _SOLE * UP
        return floors.reshape(levels.shape[:2])


def on_ground(passers: Sequence[Passer], ground: Ground, scale: float) -> list[Passer]:
    """Leave out what passes on other floors than those of a Ground."""
    kept = []
    for passer in passers:
        if passer.levels is None:
            kept.append(passer)
            continue
        rims = (passer.radii[..., None, None] + PERSON * scale) * np.vstack([np.zeros(2), _WAYS[::4]])
        heights = ground.heights[ground.cells(passer.centres[:, :, None] + rims)]
        kept += _in_the_way(passer, heights.min(-1), heights.max(-1), scale)
    return kept


def _in_the_way(passer: Passer, lowest: Floats, highest: Floats, scale: float) -> list[Passer]:
    """Keep the discs that a body meets on ground between two (T, M) heights. Return no Passer without any."""
    name, times, centres, radii, levels = passer
    assert levels is not None
    radii = radii * ((levels[..., 1] > lowest + _SOLE * scale) & (levels[..., 0] < highest + _HEAD * scale))
    used = radii.any(0)
    return [Passer(name, times, centres[:, used], radii[:, used], levels[:, used])] if used.any() else []


def _keys(rows: Ints, count: int) -> Ints:
    """Choose a few samples, at uneven distances so that they do not beat with what repeats."""
    return np.unique(rows[np.rint(np.linspace(0, 1, count) ** 1.3 * (len(rows) - 1)).astype(int)])


def _spread(shapes: Floats, scale: float) -> tuple[Ints, Floats, float]:
    """Spread points over a surface that is given as (K, N, 3, 3) at a few times.

    Returns:
        Their triangles, their (P, 3) weights in those, and how far from a point the surface gets, on the level.
    """
    sides = norm(np.roll(shapes, -1, axis=2) - shapes).max(0)
    areas = norm(np.cross(shapes[:, :, 1] - shapes[:, :, 0], shapes[:, :, 2] - shapes[:, :, 0])).max(0) / 2
    longest = sides.max(1)
    spacing = max(_FINEST * scale, np.sqrt(areas.sum() / _MOST_POINTS), longest.max() / _MOST_POINTS)
    spacing = max(spacing, longest.sum() / (500 * _MOST_POINTS))
    # Rows of points run along the longest side, so that a sliver gets only as many as it needs.
    along = np.ceil(longest / spacing).clip(1).astype(int) + 1
    across = np.ceil(2 * areas / (longest + 1e-30) / spacing).clip(1).astype(int) + 1
    counts = along * across
    rows = np.repeat(np.arange(len(counts)), counts)
    up, on = np.divmod(np.arange(len(rows)) - np.repeat(np.cumsum(counts) - counts, counts), along[rows])
    up, on = up / (across[rows] - 1), on / (along[rows] - 1)
    turned = (np.arange(3) - sides.argmax(1)[rows, None]) % 3
    weights = np.take_along_axis(np.column_stack([(1 - up) * (1 - on), (1 - up) * on, up]), turned, 1)
    boxes = np.zeros(len(rows), np.int64)
    for shape in shapes:
        for places in np.floor(np.einsum("pc,pcx->xp", weights, shape[rows]) / (0.6 * spacing)):
            boxes = boxes * 1_000_003 + places.astype(np.int64)  # a hash, which may overflow
    kept = np.unique(boxes, return_index=True)[1]
    return rows[kept], weights[kept], float(1.2 * spacing)


def _cover(
    points_at: Callable[[Ints], Floats], shown: Ints, count: int, scale: float, slack: float
) -> _Discs:
    """Halve the points until a disc fits each piece. `points_at` gives (K, P, 3) for K of `count` samples."""
    keys = points_at(_keys(shown, _KEY_SAMPLES))
    pieces = [_piece(keys, np.arange(keys.shape[1]), scale)]
    while len(pieces) < _MOST_DISCS:
        worst = max(range(len(pieces)), key=lambda index: pieces[index].looseness)
        looseness, rows, side = pieces[worst]
        if looseness <= max(_LOOSE * scale, slack) or side.all() or not side.any():
            break
        pieces[worst : worst + 1] = _piece(keys, rows[side], scale), _piece(keys, rows[~side], scale)
    sizes, order = [len(each.rows) for each in pieces], np.concatenate([each.rows for each in pieces])
    starts, parts = np.cumsum(sizes) - sizes, []
    for first in range(0, count, _SAMPLES_AT_ONCE):
        points = points_at(np.arange(first, min(first + _SAMPLES_AT_ONCE, count)))[:, order]
        low, high = np.minimum.reduceat(points, starts, 1), np.maximum.reduceat(points, starts, 1)
        centres = (low + high)[..., :2] / 2
        radii = np.maximum.reduceat(norm(points[..., :2] - np.repeat(centres, sizes, 1)), starts, 1) + slack
        parts.append((centres, radii, np.stack([low[..., 2], high[..., 2]], -1)))
    centres, radii, levels = map(np.concatenate, zip(*parts, strict=True))
    return _Discs(centres, radii * np.isin(np.arange(count), shown)[:, None], levels)


class _Piece(NamedTuple):
    looseness: float  # the most by which its disc stands out
    rows: Ints  # of its points
    side: Mask  # one of its halves


def _piece(keys: Floats, rows: Ints, scale: float) -> _Piece:
    points = keys[:, rows]
    offsets = points[..., :2] - (points.min(1, keepdims=True) + points.max(1, keepdims=True))[..., :2] / 2
    distances, spans = norm(offsets), offsets @ _WAYS.T
    # A roof does not fill the disc, and nor does a ring.
    is_low = points[..., 2] < points[..., 2].min(1, keepdims=True) + _HEAD * scale
    filled = np.where(is_low[..., None], spans, -np.inf).max(1).min(1)
    hollow = np.where(is_low, distances, np.inf).min(1)
    looseness = np.maximum(distances.max(1) - filled, hollow - _LOOSE * scale)
    worst = spans[looseness.argmax()]
    lengthwise = worst[:, np.ptp(worst, axis=0)[:8].argmin() + 4]
    return _Piece(float(looseness.max()), rows, lengthwise > (lengthwise.min() + lengthwise.max()) / 2)
