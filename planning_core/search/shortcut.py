"""Take the detours out of a searched path."""

from collections.abc import Sequence

import numpy as np

from ..arrays import Floats, Ints
from ..body.space import Space

_SPOTS = np.array([0.2, 0.5, 0.7, 0.88])


def resample(path: Floats, distances: Floats, wanted: Floats) -> Floats:
    """Return the configurations at some distances along a polyline whose corners are at `distances`."""
    place = np.interp(wanted, distances, np.arange(len(path)))
    before = np.minimum(place.astype(int), len(path) - 2)
    return path[before] + (place - before)[:, None] * (path[before + 1] - path[before])


def shorten(
    space: Space, path: Floats, groups: Sequence[Ints], rng: np.random.Generator, tries: int
) -> Floats:
    """Straighten random stretches of a clear polyline, wholly or in one group of coordinates at a time.

    Whole shortcuts alone would leave the search's wandering in every joint that does not collide.
    """
    for attempt in range(len(groups) + tries):
        if len(path) == 2:
            break
        distances = space.distances_along(path)
        span = (
            np.array([0, 1]) if attempt < len(groups) else np.sort(np.clip(rng.uniform(-0.15, 1.15, 2), 0, 1))
        )
        first, last = span * distances[-1]
        inside = (distances > first) & (distances < last)
        if not inside.any():
            continue
        stations = np.concatenate([[first], distances[inside], [last]])
        stretch = resample(path, distances, stations)
        if attempt < len(groups) or attempt % 2:
            group = groups[attempt if attempt < len(groups) else int(rng.integers(len(groups)))]
            line = resample(stretch[[0, -1]], stations[[0, -1]], stations)
            stretch[:, group] = line[:, group]
        else:
            stretch = stretch[[0, -1]]
        # Most failures show in a few spot checks, which cost far less than a proof.
        spots = resample(stretch, np.linspace(0, 1, len(stretch)), _SPOTS)
        if space.valid(spots).all() and space.passable(stretch):
            path = np.vstack([path[distances < first], stretch, path[distances > last]])
    return path
