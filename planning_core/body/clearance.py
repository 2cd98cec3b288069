"""A smooth penalty for lack of clearance, with the derivatives that least-squares solvers need."""

from typing import NamedTuple

import numpy as np

from ..arrays import Floats, Ints
from ..compiled import kernel, subroutine
from ..geometry.bvh import TriangleTree, nearest_triangle
from ..geometry.distances import FAR, segment_to_triangle
from ..geometry.vectors import Vector, along, dot, load, minus, times
from .collision import RADIUS, Collider, pair_distance, place_capsules
from .linkage import carried, place_links

NUDGE = 1e-5  # of a coordinate, for finite differences
_PIERCED = 8.0  # the extra cost of a capsule whose very axis passes through a surface


class Margins(NamedTuple):
    """How much room is wanted. A shortfall s costs (weight s)², at a soft and at a hard margin."""

    soft: Floats  # (C + P,) for each capsule against the world, then for each pair
    hard: Floats  # (C + P,)
    soft_weight: float
    hard_weight: float


class Quadratic(NamedTuple):
    """Sums of squared residuals r with Jacobians J, for N configurations and m free coordinates."""

    costs: Floats  # (N,) r·r
    gradients: Floats  # (N, m) J'r
    hessians: Floats  # (N, m, m) J'J


@subroutine
def _point(ends: Floats, capsule: int, fraction: float) -> Vector:
    start = load(ends, capsule, 0)
    return along(start, minus(load(ends, capsule, 3), start), fraction)


@kernel
def _penalise(
    collider: Collider,
    tree: TriangleTree,
    margins: Margins,
    qs: Floats,
    free: Ints,
    nudged: Floats,
    slopes: Floats,
    result: Quadratic,
) -> None:
    ends, capsules, q = collider.ends[0], collider.capsules, collider.between
    count, links = len(capsules), collider.capsule_links
    for state in range(len(qs)):
        place_capsules(collider, qs[state], ends)
        have_nudged = False
        for item in range(len(margins.soft)):
            first, second, s, t, other = item, -1, 0.0, 0.0, (0.0, 0.0, 0.0)
            room = max(margins.soft[item], margins.hard[item])
            if item < count:
                least = capsules[item, RADIUS]
                if not least:
                    continue
                a, b = load(ends, item, 0), load(ends, item, 3)
                distance, triangle = nearest_triangle(tree, a, b, least + room, 1e-12)
                if triangle < 0:
                    continue
                _, s, other = segment_to_triangle(a, b, tree.triangles, triangle, FAR)
            else:
                first, second = collider.pairs[item - count, 0], collider.pairs[item - count, 1]
                least = collider.pair_distances[item - count]
                distance, s, t = pair_distance(capsules, ends, first, second, least + room)
                if distance >= least + room:
                    continue
                other = _point(ends, second, t)

            push, stiffness = 0.0, 0.0
            for margin, weight in (
                (margins.soft[item], margins.soft_weight),
                (margins.hard[item], margins.hard_weight),
            ):
                shortfall = least + margin - distance
                if shortfall > 0.0:
                    result.costs[state] += (weight * shortfall) ** 2
                    push, stiffness = push + weight * weight * shortfall, stiffness + weight * weight
            if distance < 1e-9:  # nothing says which way is out, so the only cure is not to get here
                result.costs[state] += _PIERCED
                continue
            if not len(free):
                continue

            if not have_nudged:
                for slot in range(len(free)):
                    for index in range(len(q)):
                        q[index] = qs[state, index]
                    q[free[slot]] += NUDGE
                    place_links(collider.linkage, q, nudged[slot], 0, len(collider.frames))
                have_nudged = True
            apart = minus(_point(ends, first, s), other)
            direction = times(apart, 1.0 / (distance * NUDGE))
            for slot in range(len(free)):
                moved = other
                if second >= 0:
                    moved = carried(nudged[slot], links[second], _point(capsules, second, t))
                own = carried(nudged[slot], links[first], _point(capsules, first, s))
                slopes[slot] = dot(minus(minus(own, moved), apart), direction)
            for row in range(len(free)):
                result.gradients[state, row] -= push * slopes[row]
                for column in range(len(free)):
                    result.hessians[state, row, column] += stiffness * slopes[row] * slopes[column]


def clearance_penalty(
    collider: Collider, tree: TriangleTree, margins: Margins, qs: Floats, free: Ints | None = None
) -> Quadratic:
    """Penalise (N, n) configurations, with derivatives by the `free` coordinates if any are given."""
    free = np.array(() if free is None else free, np.int64)
    count, size = len(qs), len(free)
    result = Quadratic(np.zeros(count), np.zeros((count, size)), np.zeros((count, size, size)))
    nudged = np.empty((size, *collider.frames.shape))
    _penalise(collider, tree, margins, np.ascontiguousarray(qs, float), free, nudged, np.empty(size), result)
    return result
