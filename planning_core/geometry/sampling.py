"""Choose samples: on triangles, among many points, and so many for each of some things."""

import numpy as np

from ..arrays import Floats, Ints
from .rotations import cross, inner, norm, unit


def ranks_within(counts: Ints) -> Ints:
    """Count from 0 within each of runs of these lengths: (2, 3) gives (0, 1, 0, 1, 2)."""
    return np.arange(counts.sum()) - np.repeat(np.cumsum(counts) - counts, counts)


def area_normals(triangles: Floats) -> Floats:
    """Return the normals of (T, 3, 3) triangles, each twice as long as its triangle's area."""
    return cross(triangles[:, 1] - triangles[:, 0], triangles[:, 2] - triangles[:, 0])


def scattered(triangles: Floats, count: int, rng: np.random.Generator) -> tuple[Floats, Floats]:
    """Draw points evenly over (T, 3, 3) triangles. Return them with their unit normals."""
    normals = area_normals(triangles)
    areas = norm(normals) + 1e-30
    picked = rng.choice(len(triangles), count, p=areas / areas.sum())
    return np.einsum("nc,nci->ni", rng.dirichlet(np.ones(3), count), triangles[picked]), unit(normals[picked])


def spread_out(features: Floats, most: int, least_gap: float = 0.0) -> Ints:
    """Choose rows of (N, D) features, from the first on, each as far as can be from all before it."""
    chosen, gaps = list[int](), np.full(len(features), np.inf)
    while len(chosen) < min(most, len(gaps)) and gaps[farthest := int(gaps.argmax())] > least_gap**2:
        chosen.append(farthest)
        offsets = features - features[farthest]
        np.minimum(gaps, inner(offsets, offsets), out=gaps)
    return np.array(chosen, int)
