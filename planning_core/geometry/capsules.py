"""Fit capsules round points, so that they stick out of the points' convex hull as little as possible."""

from itertools import product
from typing import NamedTuple

import numpy as np

from ..arrays import Floats, Ints
from .rotations import inner, norm, unit

# The hull is known by its extent along these directions, which also works for flat and tiny sets.
_DIRECTIONS = np.unique(
    unit(np.array([v for v in product(range(-2, 3), repeat=3) if any(v)], float)).round(6), axis=0
)
# Where an axis may end, in the points' principal box, thinnest direction first.
_STATIONS = np.array(
    list(product((0.3, 0.5, 0.7), (0.22, 0.5, 0.78), (0.08, 0.2, 0.35, 0.5, 0.65, 0.8, 0.92)))
)
_JITTER = np.vstack([np.zeros((1, 2, 3)), np.random.default_rng(0).normal(size=(47, 2, 3))])
_SPREAD_POINTS = 70  # besides the hull's corners, take part in placing axes; radii cover every point


class Capsule(NamedTuple):
    """A segment with two radii: one that encloses all its points, and one typical of them."""

    start: Floats
    end: Floats
    radius: float
    core_radius: float


def nearest_on_segments(points: Floats, starts: Floats, ends: Floats) -> Floats:
    """Return the nearest point of each segment; all three arguments broadcast over (..., 3)."""
    spans = ends - starts
    fractions = inner(points - starts, spans) / np.maximum(inner(spans, spans), 1e-30)
    return starts + np.clip(fractions, 0, 1)[..., None] * spans


def fit_capsules(points: Floats, most: int) -> list[Capsule]:
    """Enclose (V, 3) points in at most `most` capsules, using more only where they fit better."""
    centre = points.mean(0)
    frame = np.linalg.eigh((points - centre).T @ (points - centre))[1]
    size = float(norm(points - centre).max()) + 1e-12
    local = ((points - centre) @ frame / size).astype(np.float32)
    axes = _long_axis(local) if most == 1 or len(points) < 8 else _place_axes(local, most)
    distances = _distances(axes, local)
    owners = (distances - _depths(axes, (local @ _DIRECTIONS.T).max(0))[:, None]).argmin(0)
    capsules = []
    for index in np.unique(owners):
        start, end = centre + size * axes[index] @ frame.T
        own = norm(points[owners == index] - nearest_on_segments(points[owners == index], start, end))
        capsules.append(Capsule(start, end, float(own.max()) + 1e-3 * size, float(np.median(own))))
    return capsules


def _distances(axes: Floats, points: Floats) -> Floats:
    """Return (A, V) distances of points from (A, 2, 3) segments, by matrix products for speed."""
    starts = axes[:, 0].astype(np.float32)
    spans = axes[:, 1].astype(np.float32) - starts
    lengths = norm(spans)[:, None]
    directions = unit(spans)
    # In place, since fresh arrays of this size cost more than the arithmetic on them.
    along, squared = directions @ points.T, 2 * starts @ points.T
    along -= inner(directions, starts)[:, None]
    np.subtract(inner(points, points), squared, out=squared)
    squared += inner(starts, starts)[:, None]
    inside = np.maximum(along, 0)
    np.minimum(inside, lengths, out=inside)
    along *= 2
    along -= inside
    along *= inside
    squared -= along
    return np.sqrt(np.maximum(squared, 0, out=squared), out=squared)


def _depths(axes: Floats, extents: Floats) -> Floats:
    """Return the largest radius that each segment can have inside the hull."""
    return (extents - axes @ _DIRECTIONS.T).min((1, 2))


def _long_axis(points: Floats) -> Floats:
    """Return the (1, 2, 3) axis of the shortest capsule that is as thin as the points."""
    middle = 0.5 * (points.min(0) + points.max(0))
    across = ((points - middle)[:, :2] ** 2).sum(1)
    cap = np.sqrt(across.max() - across)
    low, high = (points[:, 2] + cap).min(), (points[:, 2] - cap).max()
    heights = (low, high) if low < high else (0.5 * (low + high),) * 2
    return np.array([[[middle[0], middle[1], height] for height in heights]])


def _place_axes(points: Floats, most: int) -> Floats:
    """Cover the points with inscribed capsules, all grown by the least common amount."""
    heights = points @ _DIRECTIONS.T
    extents, low, high = heights.max(0), points.min(0), points.max(0)
    spread = np.linspace(0, len(points) - 1, _SPREAD_POINTS).astype(int)
    few = points[np.union1d(heights.argmax(0), spread)]
    stations = low + _STATIONS * (high - low)
    depths = (extents - stations @ _DIRECTIONS.T).min(1)
    deepest = np.argsort(-depths + 0.4 * np.abs(_STATIONS[:, 0] - 0.5) * (high - low)[0], kind="stable")[:44]
    pairs = deepest[np.array(np.triu_indices(len(deepest))).T]
    axes = stations[pairs]
    growth = _distances(axes, few) - depths[pairs].min(1, keepdims=True).astype(np.float32)

    chosen = np.array([growth.max(1).argmin()])
    enough, too_little = float(growth[chosen].max()), 0.1 * float(depths.max())
    for _ in range(6 if enough > too_little else 0):
        trial = 0.5 * (enough + too_little)
        if (cover := _greedy_cover(growth <= trial, most)) is None:
            too_little = trial
        else:
            chosen, enough = cover, trial
    axes, growth = axes[chosen], growth[chosen]
    for step in (0.06, 0.04, 0.025, 0.015):
        owners = growth.argmin(0)
        for index in np.unique(owners):
            trials = axes[index] + step * _JITTER * np.sqrt(high - low)
            needed = _distances(trials, few) - _depths(trials, extents)[:, None]
            best = needed[:, owners == index].max(1).argmin()
            axes[index], growth[index] = trials[best], needed[best]
    return axes


def _greedy_cover(covers: Floats, most: int) -> Ints | None:
    """Choose at most `most` rows of a boolean matrix that together cover every column."""
    covers = covers.astype(np.float32)
    wanted = 1 / np.sqrt(covers.sum(0) + 1)  # points that few candidates cover count for more
    chosen: list[int] = []
    while wanted.any():
        if len(chosen) == most:
            return None
        chosen.append(int((covers @ wanted).argmax()))
        wanted *= 1 - covers[chosen[-1]]
    return np.array(chosen)
