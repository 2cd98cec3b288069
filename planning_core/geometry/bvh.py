"""A bounding volume hierarchy over triangles, and the one query on it: the nearest to a segment."""

import math
from typing import NamedTuple

import numpy as np

from ..arrays import Floats, Ints
from ..compiled import inlined, kernel, subroutine
from ..progress import Progress, Steps
from ..simd import WIDTH, lane
from .distances import FAR, segment_to_triangle
from .vectors import Vector, along, cross, dot, length, load, minus, store, times

# Small leaves answer sooner, and large ones are built sooner, which is what a huge scene waits for.
_SMALL_LEAF, _LARGE_LEAF, _HUGE = 2, 5, 250_000
_BINS = 8
_MAX_DEPTH = 96
_ROWS_AT_ONCE = 1_000_000  # summed over the nodes that are made in one step
INDEXING = Progress("Indexing the scene", 0.0)


class TriangleTree(NamedTuple):
    """Arrays only, so that kernels can take it whole."""

    boxes: Floats  # (N, 6) centre and half size
    contents: Ints  # (N, 2) first triangle and count; with count 0, the first of two adjacent children
    triangles: Floats  # (T, 12) corners and unit normal, in leaf order
    pending: Floats  # (depth, 2) scratch for traversal: node, and its squared distance


def build_tree(corners: Floats) -> Steps[tuple[TriangleTree, Ints]]:
    """Index (T, 3, 3) triangles. Also returns, for each row of the tree, its index in the input.

    A few thousand take no step.
    """
    count = len(corners)
    flat = np.ascontiguousarray(corners, float).reshape(count, 9)
    boxes, contents = np.empty((2 * count + 1, 6)), np.empty((2 * count + 1, 2), np.int32)
    triangles, order = np.empty((count, 12)), np.arange(count)
    boxes[0], contents[0] = (0, 0, 0, -1e100, -1e100, -1e100), 0  # an empty world is far from everything
    scratch, todo = (np.empty((count, 6)), np.empty((_BINS + 2, 8))), np.empty((_MAX_DEPTH + 2, 4), np.int64)
    todo[0], waiting, used = (0, 0, count, 0), min(count, 1), 1
    leaf_size = _LARGE_LEAF if count > _HUGE else _SMALL_LEAF
    while waiting:
        waiting, used = _build(
            flat, order, boxes, contents, triangles, *scratch, todo, waiting, used, leaf_size
        )
        if waiting:
            yield INDEXING
    pending = np.empty((_MAX_DEPTH + 2, 2))
    return TriangleTree(boxes[:used].copy(), contents[:used].copy(), triangles, pending), order


@subroutine
def _empty(bins: Floats, row: int) -> None:
    for axis in range(3):
        bins[row, axis], bins[row, axis + 3] = FAR, -FAR
    bins[row, 6] = 0.0


@subroutine
def _absorb(bins: Floats, row: int, bounds: Floats, source: int, count: float) -> None:
    for axis in range(3):
        bins[row, axis] = min(bins[row, axis], bounds[source, axis])
        bins[row, axis + 3] = max(bins[row, axis + 3], bounds[source, axis + 3])
    bins[row, 6] += count


@subroutine
def _area_cost(bins: Floats, row: int) -> float:
    x, y, z = minus(load(bins, row, 3), load(bins, row, 0))
    return (x * y + y * z + z * x) * bins[row, 6] if bins[row, 6] else FAR


@subroutine
def _split(bounds: Floats, order: Ints, bins: Floats, first: int, last: int) -> int:
    """Partition rows first..last by the surface area heuristic; return where the second part starts."""
    axis, low, extent = 0, 0.0, 0.0
    for candidate in range(3):
        least, most = FAR, -FAR
        for row in range(first, last):
            centre = bounds[row, candidate] + bounds[row, candidate + 3]
            least, most = min(least, centre), max(most, centre)
        if most - least > extent:
            axis, low, extent = candidate, least, most - least
    if extent < 1e-12:
        return (first + last) // 2
    per_bin = 0.999 * _BINS / extent
    for index in range(_BINS + 2):
        _empty(bins, index)
    for row in range(first, last):
        _absorb(bins, int((bounds[row, axis] + bounds[row, axis + 3] - low) * per_bin), bounds, row, 1.0)
    for index in range(_BINS - 1, 0, -1):
        _absorb(bins, _BINS, bins, index, bins[index, 6])
        bins[index, 7] = _area_cost(bins, _BINS)
    best, cut = FAR, 1
    for index in range(1, _BINS):
        _absorb(bins, _BINS + 1, bins, index - 1, bins[index - 1, 6])
        cost = _area_cost(bins, _BINS + 1) + bins[index, 7]
        if cost < best:
            best, cut = cost, index
    middle = first
    for row in range(first, last):
        if int((bounds[row, axis] + bounds[row, axis + 3] - low) * per_bin) < cut:
            order[row], order[middle] = order[middle], order[row]
            for column in range(6):
                bounds[row, column], bounds[middle, column] = bounds[middle, column], bounds[row, column]
            middle += 1
    return middle


@subroutine
def _fill(triangles: Floats, row: int, corners: Floats, source: int) -> None:
    for column in range(9):
        triangles[row, column] = corners[source, column]
    origin = load(triangles, row, 0)
    u, v = minus(load(triangles, row, 3), origin), minus(load(triangles, row, 6), origin)
    size = length(cross(u, v))
    # The normal of a sliver is rounding noise, so it counts as its edges alone.
    has_area = size > 1e-9 * (dot(u, u) + dot(v, v))
    store(triangles, row, 9, times(cross(u, v), 1.0 / size if has_area else 0.0))


@kernel
def _build(
    corners: Floats,
    order: Ints,
    boxes: Floats,
    contents: Ints,
    triangles: Floats,
    bounds: Floats,
    bins: Floats,
    todo: Ints,
    waiting: int,
    used: int,
    leaf_size: int,
) -> tuple[int, int]:
    """Make some of the `waiting` nodes of `todo`. Returns how many then wait, and how many are `used`."""
    for row in range(len(corners) if used == 1 else 0):
        for axis in range(3):
            p, q, r = corners[row, axis], corners[row, axis + 3], corners[row, axis + 6]
            bounds[row, axis], bounds[row, axis + 3] = min(min(p, q), r), max(max(p, q), r)
    rows = 0
    while waiting and rows < _ROWS_AT_ONCE:
        waiting -= 1
        node, first, last, depth = todo[waiting, 0], todo[waiting, 1], todo[waiting, 2], todo[waiting, 3]
        rows += last - first
        _empty(bins, 0)
        for row in range(first, last):
            _absorb(bins, 0, bounds, row, 1.0)
        for axis in range(3):
            boxes[node, axis] = 0.5 * (bins[0, axis + 3] + bins[0, axis])
            boxes[node, axis + 3] = 0.5 * (bins[0, axis + 3] - bins[0, axis])
        if last - first <= leaf_size or depth == _MAX_DEPTH:
            contents[node, 0], contents[node, 1] = first, last - first
            for row in range(first, last):
                _fill(triangles, row, corners, order[row])
            continue
        middle = _split(bounds, order, bins, first, last)
        contents[node, 0], contents[node, 1] = used, 0
        for start, end in ((first, middle), (middle, last)):
            todo[waiting, 0], todo[waiting, 1], todo[waiting, 2] = used, start, end
            todo[waiting, 3] = depth + 1
            waiting, used = waiting + 1, used + 1
    return waiting, used


@inlined
def _for_box_tests(a: Vector, b: Vector) -> tuple[Vector, Vector, Vector]:
    """Return a segment's middle, its half, and one over the squared length of each axis crossed with that."""
    half = times(minus(b, a), 0.5)
    xx, yy, zz = half[0] * half[0], half[1] * half[1], half[2] * half[2]
    weights = 1.0 / (yy + zz + 1e-30), 1.0 / (zz + xx + 1e-30), 1.0 / (xx + yy + 1e-30)
    return along(a, half, 1.0), half, weights


@inlined
def _box_gap_squared(boxes: Floats, node: int, middle: Vector, half: Vector, weights: Vector) -> float:
    """Bound a segment's squared distance from a box from below, along their separating axes."""
    x, y, z = minus(middle, load(boxes, node, 0))
    ex, ey, ez = load(boxes, node, 3)
    hx, hy, hz = abs(half[0]), abs(half[1]), abs(half[2])
    gx, gy, gz = max(abs(x) - ex - hx, 0.0), max(abs(y) - ey - hy, 0.0), max(abs(z) - ez - hz, 0.0)
    # Each crossed axis is square to one box axis, so those two gaps add by Pythagoras.
    cx = max(abs(y * half[2] - z * half[1]) - ey * hz - ez * hy, 0.0)
    cy = max(abs(z * half[0] - x * half[2]) - ez * hx - ex * hz, 0.0)
    cz = max(abs(x * half[1] - y * half[0]) - ex * hy - ey * hx, 0.0)
    gx, gy, gz = gx * gx, gy * gy, gz * gz
    return max(
        max(gx + gy + gz, gx + cx * cx * weights[0]),
        max(gy + cy * cy * weights[1], gz + cz * cz * weights[2]),
    )


@subroutine
def nearest_triangle(
    tree: TriangleTree, a: Vector, b: Vector, limit: float, enough: float
) -> tuple[float, int]:
    """Return the distance from segment ab to the nearest triangle and its row, or (limit, -1).

    The search ends at the first triangle nearer than `enough`.
    """
    boxes, contents, triangles, pending = tree
    middle, half, weights = _for_box_tests(a, b)
    best, found = min(limit * limit, FAR), -1  # an empty tree's root lies beyond FAR
    pending[0, 0], pending[0, 1] = 0.0, _box_gap_squared(boxes, 0, middle, half, weights)
    waiting = 1
    while waiting:
        waiting -= 1
        node, gap = int(pending[waiting, 0]), pending[waiting, 1]
        while gap < best and contents[node, 1] == 0:
            node = contents[node, 0]
            other = node + 1
            gap = _box_gap_squared(boxes, node, middle, half, weights)
            other_gap = _box_gap_squared(boxes, other, middle, half, weights)
            if other_gap < gap:
                node, other, gap, other_gap = other, node, other_gap, gap
            if other_gap < best:
                pending[waiting, 0], pending[waiting, 1] = other, other_gap
                waiting += 1
        if gap >= best:
            continue
        for row in range(contents[node, 0], contents[node, 0] + contents[node, 1]):
            squared = segment_to_triangle(a, b, triangles, row, best)[0]
            if squared < best:
                best, found = squared, row
                if best < enough * enough:
                    return math.sqrt(best), found
    return (math.sqrt(best), found) if found >= 0 else (limit, -1)


@inlined
def any_touches(tree: TriangleTree, a: Vector, b: Vector, radius: float) -> bool:
    """Tell whether any of a pack of segments ab is nearer than `radius` to a triangle."""
    boxes, contents, triangles, pending = tree
    middle, half, weights = _for_box_tests(a, b)
    squared = radius * radius
    pending[0, 0], waiting = 0.0, 1
    while waiting:
        waiting -= 1
        node = int(pending[waiting, 0])
        near = _box_gap_squared(boxes, node, middle, half, weights) < squared
        first, count = contents[node, 0], contents[node, 1]
        if near and not count:
            pending[waiting, 0], pending[waiting + 1, 0] = first, first + 1
            waiting += 2
        elif near:
            for index in range(WIDTH):
                if near >> index & 1:
                    start = lane(a[0], index), lane(a[1], index), lane(a[2], index)
                    end = lane(b[0], index), lane(b[1], index), lane(b[2], index)
                    for row in range(first, first + count):
                        if segment_to_triangle(start, end, triangles, row, squared)[0] < squared:
                            return True
    return False


@kernel
def nearest_triangles(tree: TriangleTree, segments: Floats, rows: Ints, results: Floats) -> None:
    """For (N, 7) segments and limits, fill tree rows (N,) and distances with nearest points (N, 4)."""
    for index in range(len(segments)):
        a, b = load(segments, index, 0), load(segments, index, 3)
        results[index, 0], row = nearest_triangle(tree, a, b, segments[index, 6], 1e-12)
        rows[index] = row
        store(results, index, 1, segment_to_triangle(a, b, tree.triangles, row, FAR)[2] if row >= 0 else a)
