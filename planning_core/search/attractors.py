"""Attractor-guided planning (Jiang and Kallmann): the corners of solved paths draw RRT's samples to them."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np

from ..arrays import Floats
from ..body.space import Space
from .rrt import Search

_TOLERANCE = 0.2  # by how much the corners' polyline may miss a path, in the space's distance
_SAMPLES = 48
# Of the Gaussians in the batches that follow one another, in radians. After the last, sampling is unguided.
_SPREADS = (0.08, 0.16, 0.25, 0.35, 0.5)


def corners(space: Space, path: Floats, most: int) -> Floats:
    """Fit a polyline of at most `most` of a dense path's (N, n) configurations, clear if that many allow."""
    weighted, kept = path * space.weights, [0, len(path) - 1]

    def worst(first: int, last: int) -> tuple[float, int]:
        """Return how badly a chord stands for its stretch, and where to split that."""
        if last - first < 2:
            return 0.0, first
        chord, offsets = weighted[last] - weighted[first], weighted[first + 1 : last] - weighted[first]
        shares = np.clip(offsets @ chord / (chord @ chord + 1e-30), 0, 1)
        misses = np.linalg.norm(offsets - shares[:, None] * chord, axis=1)
        blocked = not space.passable(path[[first, last]])
        return float(misses.max()) + 2 * _TOLERANCE * blocked, first + 1 + int(misses.argmax())

    while len(kept) < most:
        miss, split = max(worst(*pair) for pair in pairwise(kept))
        if miss < _TOLERANCE:
            break
        kept = sorted([*kept, split])
    return path[kept]


def refit(space: Space, guide: Floats, start: Floats, goal: Floats) -> Floats:
    """Bend a (K, n) polyline so that it runs from a start to a goal. Each corner follows the nearer end."""
    distances = space.distances_along(guide)
    shares = (distances / (distances[-1] + 1e-30))[:, None]
    bent = space.limits.clip(guide + (1 - shares) * (start - guide[0]) + shares * (goal - guide[-1]))
    bent[0], bent[-1] = start, goal
    return bent


def _variants(space: Space, guide: Floats, start: Floats, goal: Floats) -> Iterator[Floats]:
    """The guide's own corners suit the obstacles, and bent ones suit the new ends."""
    yield np.vstack([start, space.limits.clip(guide[1:-1]), goal])
    yield refit(space, guide, start, goal)


def follow(
    space: Space,
    search: Search,
    start: Floats,
    goals: Floats,
    guides: Sequence[Floats],
    rng: np.random.Generator,
) -> Floats | None:
    """Return a clear polyline like one of some (K, n) guides, the likeliest first, or None.

    `search` is from the (n,) start to the (G, n) goals. After a failure it can go on with other samples.
    """
    attractors = []
    for guide in guides:
        goal = goals[np.linalg.norm((goals - guide[-1]) * space.weights, axis=1).argmin()]
        for path in _variants(space, guide, start, goal):
            if space.passable(path[::-1]):  # trouble is likelier near the goal
                return path
            attractors.append(path[-2:0:-1])
        attractors.append(guide[-1])
    if not attractors:
        return None
    centres = np.resize(np.vstack(attractors), (_SAMPLES, len(start)))
    # Coordinates that the guides leave alone stay nearly quiet.
    moving = np.ptp(np.vstack([centres, start]), axis=0).clip(0.15, 1)
    for spread in _SPREADS:
        samples = space.limits.clip(centres + spread * moving * rng.normal(size=centres.shape))
        if (found := search.grow(samples)) is not None:
            return found
    return None
