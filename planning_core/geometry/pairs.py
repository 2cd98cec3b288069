"""Find the pairs of moving segments that come near each other."""

import math

import numpy as np

from ..arrays import Floats, Ints
from ..compiled import kernel
from .distances import segment_to_segment
from .vectors import along, dot, load, minus


@kernel
def _measure(ends: Floats, halves: Floats, pairs: Ints, distances: Floats) -> None:
    for row in range(len(ends)):
        segments = ends[row]
        for pair in range(len(pairs)):
            first, second, limit = pairs[pair, 0], pairs[pair, 1], distances[row, pair]
            a, b = load(segments, first, 0), load(segments, second, 0)
            u, v = minus(load(segments, first, 3), a), minus(load(segments, second, 3), b)
            apart, bound = minus(along(a, u, 0.5), along(b, v, 0.5)), limit + halves[first] + halves[second]
            is_near = limit > 0.0 and dot(apart, apart) < bound * bound
            distances[row, pair] = math.sqrt(segment_to_segment(a, u, b, v)[0]) if is_near else math.inf


def pair_gaps(ends: Floats, pairs: Ints, limits: Floats) -> tuple[Ints, Ints, Floats]:
    """Return the row, pair and distance wherever rigid (T, C, 2, 3) segments are within (T, P) limits."""
    distances = np.array(np.broadcast_to(limits, (len(ends), len(pairs))), float, order="C")
    halves = 0.5 * np.linalg.norm(ends[0, :, 1] - ends[0, :, 0], axis=1)
    flat = np.ascontiguousarray(ends, float).reshape(*ends.shape[:2], 6)
    _measure(flat, halves, np.ascontiguousarray(pairs, np.int64), distances)
    rows, chosen = np.nonzero(distances < limits)
    return rows, chosen, distances[rows, chosen]
