"""Cover a moving surface with few upright cylinders, each of which keeps to its piece of it."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from scipy.spatial import ConvexHull, QhullError

from ..arrays import Floats, Ints, Mask
from ..geometry.rigid import all_placed
from ..geometry.rotations import cross, facing, norm
from ..geometry.sampling import ranks_within

# In an adult's metres.
HEAD = 1.95  # what is higher above the ground is not in the way
_LOOSE = 0.06  # by which a disc may stand out from what it covers
_FINEST = 0.025  # the spacing of points on a surface
_HUGE = 0.5  # what needs a wider spacing than this is huge
_MOST_DISCS, _MOST_POINTS, _KEY_SAMPLES, _SAMPLES_AT_ONCE = 32, 4000, 7, 128
WAYS = facing(np.arange(16) * np.pi / 8)[:, :2]


class Discs(NamedTuple):
    """M cylinders at T times."""

    centres: Floats  # (T, M, 2)
    radii: Floats  # (T, M) 0 while it is not there
    levels: Floats  # (T, M, 2) bottom and top


class _Piece(NamedTuple):
    looseness: float  # the most by which its disc stands out
    rows: Ints  # of its points
    side: Mask  # one of its halves


def rigid_discs(triangles: Floats, matrices: Floats, shown: Mask, scale: float, box: Floats) -> Discs | None:
    """Cover (N, 3, 3) triangles that (T, 4, 4) affine maps place, at the times when they are shown.

    Of a huge thing, only what comes into a (2, 3) box is covered. Returns None if nothing does.
    """
    largest = matrices[(norm(matrices[:, :3, :3].reshape(-1, 9)) * shown).argmax()]
    rows, weights, slack = _spread(all_placed(largest, triangles)[None], scale)
    points = np.einsum("pc,pcx->px", weights, triangles[rows])
    if slack > _HUGE * scale:  # such as a sky that turns, whose few discs would cover all that is under it
        enters = np.zeros(len(points), bool)
        for matrix in np.unique(matrices[shown], axis=0):
            placed = all_placed(matrix, points)
            enters |= (np.abs(placed - placed.clip(*box)) < slack).all(1)
        if not len(points := points[enters]):
            return None
    keys = all_placed(matrices[_keys(np.flatnonzero(shown), _KEY_SAMPLES)], points)
    pieces = [_hull(points[piece]) for piece in _split(keys, scale, slack)]
    outlines = np.vstack(pieces)
    return _fit(lambda at: all_placed(matrices[at], outlines), list(map(len, pieces)), shown, slack)


def deforming_discs(vertices: Sequence[Floats], triangles: Ints, shown: Ints, scale: float) -> Discs:
    """Cover (N, 3) triangles of (V, 3) vertices at each time, at the samples in which they are shown."""
    rows, weights, slack = _spread(
        np.array([vertices[at][triangles] for at in _keys(shown, 3)], float), scale
    )

    def points_at(samples: Ints, which: Ints) -> Floats:
        corners, shares = triangles[rows[which]], weights[which]
        return np.array([np.einsum("pc,pcx->px", shares, vertices[at][corners]) for at in samples])

    pieces = _split(points_at(_keys(shown, _KEY_SAMPLES), np.arange(len(rows))), scale, slack)
    order, is_shown = np.concatenate(pieces), np.isin(np.arange(len(vertices)), shown)
    return _fit(lambda at: points_at(at, order), list(map(len, pieces)), is_shown, slack)


def _keys(rows: Ints, count: int) -> Ints:
    """Choose a few samples, at uneven distances so that they do not beat with what repeats."""
    return np.unique(rows[np.rint(np.linspace(0, 1, count) ** 1.3 * (len(rows) - 1)).astype(int)])


def _spread(shapes: Floats, scale: float) -> tuple[Ints, Floats, float]:
    """Spread points over a surface that is given as (K, N, 3, 3) at a few times.

    Returns:
        Their triangles, their (P, 3) weights in those, and how far from them the surface gets.
    """
    sides = norm(np.roll(shapes, -1, axis=2) - shapes).max(0)
    areas = norm(cross(shapes[:, :, 1] - shapes[:, :, 0], shapes[:, :, 2] - shapes[:, :, 0])).max(0) / 2
    longest = sides.max(1)
    spacing = max(_FINEST * scale, np.sqrt(areas.sum() / _MOST_POINTS), longest.max() / _MOST_POINTS)
    spacing = max(spacing, longest.sum() / (500 * _MOST_POINTS))
    # Rows of points run along the longest side, so that a sliver gets only as many as it needs.
    along = np.ceil(longest / spacing).clip(1).astype(int) + 1
    across = np.ceil(2 * areas / (longest + 1e-30) / spacing).clip(1).astype(int) + 1
    counts = along * across
    rows = np.repeat(np.arange(len(counts)), counts)
    up, on = np.divmod(ranks_within(counts), along[rows])
    up, on = up / (across[rows] - 1), on / (along[rows] - 1)
    turned = (np.arange(3) - sides.argmax(1)[rows, None]) % 3
    weights = np.take_along_axis(np.column_stack([(1 - up) * (1 - on), (1 - up) * on, up]), turned, 1)
    boxes = np.zeros(len(rows), np.int64)
    for shape in shapes:
        for places in np.floor(np.einsum("pc,pcx->xp", weights, shape[rows]) / (0.6 * spacing)):
            boxes = boxes * 1_000_003 + places.astype(np.int64)  # a hash, which may overflow
    kept = np.unique(boxes, return_index=True)[1]
    return rows[kept], weights[kept], float(1.2 * spacing)


def _split(keys: Floats, scale: float, slack: float) -> list[Ints]:
    """Halve points, given as (K, P, 3) at a few times, until a disc fits each piece."""
    pieces = [_piece(keys, np.arange(keys.shape[1]), scale)]
    while len(pieces) < _MOST_DISCS:
        worst = max(range(len(pieces)), key=lambda index: pieces[index].looseness)
        looseness, rows, side = pieces[worst]
        if looseness <= max(_LOOSE * scale, slack) or side.all() or not side.any():
            break
        pieces[worst : worst + 1] = _piece(keys, rows[side], scale), _piece(keys, rows[~side], scale)
    return [each.rows for each in pieces]


def _piece(keys: Floats, rows: Ints, scale: float) -> _Piece:
    points = keys[:, rows]
    offsets = points[..., :2] - (points.min(1, keepdims=True) + points.max(1, keepdims=True))[..., :2] / 2
    distances, spans = norm(offsets), offsets @ WAYS.T
    # A roof does not fill the disc, and nor does a ring.
    is_low = points[..., 2] < points[..., 2].min(1, keepdims=True) + HEAD * scale
    filled = np.where(is_low[..., None], spans, -np.inf).max(1).min(1)
    hollow = np.where(is_low, distances, np.inf).min(1)
    looseness = np.maximum(distances.max(1) - filled, hollow - _LOOSE * scale)
    worst = spans[looseness.argmax()]
    lengthwise = worst[:, np.ptp(worst, axis=0)[:8].argmin() + 4]
    return _Piece(float(looseness.max()), rows, lengthwise > (lengthwise.min() + lengthwise.max()) / 2)


def _hull(points: Floats) -> Floats:
    """Keep those of (P, 3) points that are outermost, also if they lie in a plane."""
    offsets = points - points.mean(0)
    _, spreads, axes = np.linalg.svd(offsets, full_matrices=False)
    try:
        return points[ConvexHull(offsets @ axes[spreads > 1e-6 * spreads[0]].T).vertices]
    except (QhullError, ValueError):  # they lie on a line, and so are few
        return points


def _fit(points_at: Callable[[Ints], Floats], sizes: list[int], shown: Mask, slack: float) -> Discs:
    """Put a disc round each piece. `points_at` gives (K, P, 3) for K samples, one piece after the other."""
    starts, parts = np.cumsum(sizes) - sizes, []
    for first in range(0, len(shown), _SAMPLES_AT_ONCE):
        points = points_at(np.arange(first, min(first + _SAMPLES_AT_ONCE, len(shown))))
        low, high = np.minimum.reduceat(points, starts, 1), np.maximum.reduceat(points, starts, 1)
        centres = (low + high)[..., :2] / 2
        radii = np.maximum.reduceat(norm(points[..., :2] - np.repeat(centres, sizes, 1)), starts, 1) + slack
        parts.append((centres, radii, np.stack([low[..., 2], high[..., 2]], -1)))
    centres, radii, levels = map(np.concatenate, zip(*parts, strict=True))
    return Discs(centres, radii * shown[:, None], levels)
