"""A scene cut into columns: for each cell, the heights at which there are surfaces.

Every cell that a triangle touches gets a span, so nothing is too thin to be seen. X and Y are in cells, and
heights in an adult's metres.
"""

import math
from typing import NamedTuple, TypeAlias

import numpy as np

from ..arrays import Floats, Ints
from ..compiled import kernel, subroutine

CELL = 0.1  # an adult's metres
PARTS = 8  # into which each side of a cell is divided, to tell where in it a span is
LOW, HIGH, FLOOR, TOP, CEILING = range(5)
GENTLE, STEEP, SHEER = range(3)
STEEPEST = math.radians(40)
_GENTLE, _SHEER = math.cos(STEEPEST + 1e-3), math.cos(math.radians(85))
_CRACK = 0.25  # cells. A floor that comes so near to a cell's centre is taken to be there.
_ALIKE, _MOST_COMPARED = 0.04, 6  # dense meshes are thinned by merging spans whose ends are so near

Window: TypeAlias = tuple[slice, slice]


class Spans(NamedTuple):
    """A linked list for each cell. Arrays only, so that kernels can take it whole."""

    heads: Ints  # (X, Y) the first span, or -1
    links: Ints  # (N,) the next
    # (N, 5) LOW and HIGH bound it. FLOOR is its height at the cell's centre, or -inf if it is not there.
    # TOP is that of what stands on this floor, infinite if that is another floor. CEILING is what is above.
    levels: Floats
    slopes: Ints  # (N,) GENTLE, STEEP or SHEER
    corners: Ints  # (N,) a bit for each of the cell's parts in which it has a corner
    used: Ints  # (1,) of the N


def no_spans(shape: tuple[int, ...], room: int) -> Spans:
    return Spans(
        np.full(shape, -1, np.int32),
        np.empty(room, np.int32),
        np.empty((room, 5), np.float32),
        np.empty(room, np.uint8),
        np.empty(room, np.int64),
        np.zeros(1, np.int64),
    )


def bounds(window: Window) -> Ints:
    """Return a Window as kernels take it."""
    return np.array([window[0].start, window[0].stop, window[1].start, window[1].stop], np.int64)


def add_triangles(spans: Spans, triangles: Floats, origin: Floats, scale: float, window: Window) -> Spans:
    """Cut (T, 9 or more) triangles of the World into some cells. `origin` is (3,) and `scale` the body's."""
    units, polygons, done = np.array([scale * CELL, scale * CELL, scale]), np.empty((5, 12, 3)), 0
    while (done := _cut(spans, triangles, done, origin, units, bounds(window), polygons)) < len(triangles):
        larger = no_spans((0, 0), 2 * len(spans.links))._replace(heads=spans.heads)
        for new, old in zip(larger[1:], spans[1:], strict=True):
            new[: len(old)] = old
        spans = larger
    return spans


@subroutine
def _clip(polygons: Floats, source: int, count: int, axis: int, bound: float, side: float) -> int:
    """Copy what of a polygon is on one side of a bound to the next polygon, and count its corners."""
    kept, last = 0, count - 1
    for corner in range(count):
        before = side * (polygons[source, last, axis] - bound)
        here = side * (polygons[source, corner, axis] - bound)
        if before * here < 0:
            share = before / (before - here)
            for each in range(3):
                start = polygons[source, last, each]
                polygons[source + 1, kept, each] = start + share * (polygons[source, corner, each] - start)
            kept += 1
        if here >= 0:
            for each in range(3):
                polygons[source + 1, kept, each] = polygons[source, corner, each]
            kept += 1
        last = corner
    return kept


@subroutine
def _extent(polygons: Floats, which: int, count: int, axis: int) -> tuple[float, float]:
    low, high = math.inf, -math.inf
    for corner in range(count):
        low, high = min(low, polygons[which, corner, axis]), max(high, polygons[which, corner, axis])
    return low, high


@subroutine
def _covers(polygons: Floats, x: float, y: float, turn: float, slack: float) -> bool:
    """Tell whether the first polygon, a triangle seen from above, meets a square round a point."""
    for corner in range(3):
        start_x, start_y = polygons[0, corner, 0], polygons[0, corner, 1]
        along_x = polygons[0, (corner + 1) % 3, 0] - start_x
        along_y = polygons[0, (corner + 1) % 3, 1] - start_y
        inside = turn * (along_x * (y - start_y) - along_y * (x - start_x))
        if inside < -slack * (abs(along_x) + abs(along_y)):
            return False
    left, right = _extent(polygons, 0, 3, 0)
    near, far = _extent(polygons, 0, 3, 1)
    return left - slack <= x <= right + slack and near - slack <= y <= far + slack


@subroutine
def _store(
    spans: Spans, x: int, y: int, low: float, high: float, floor: float, slope: int, bits: int
) -> None:
    levels, span = spans.levels, spans.heads[x, y]
    for _ in range(_MOST_COMPARED):
        if span < 0:
            break
        if (
            spans.slopes[span] == slope
            and math.floor(levels[span, LOW] / _ALIKE + 0.3) == math.floor(low / _ALIKE + 0.3)
            and math.floor(levels[span, HIGH] / _ALIKE + 0.3) == math.floor(high / _ALIKE + 0.3)
        ):
            levels[span, LOW], levels[span, HIGH] = min(levels[span, LOW], low), max(levels[span, HIGH], high)
            levels[span, FLOOR] = max(levels[span, FLOOR], floor)
            spans.corners[span] |= bits
            return
        span = spans.links[span]
    new = spans.used[0]
    levels[new, LOW], levels[new, HIGH], levels[new, FLOOR] = low, high, floor
    spans.links[new], spans.slopes[new], spans.corners[new] = spans.heads[x, y], slope, bits
    spans.heads[x, y], spans.used[0] = new, new + 1


@kernel
def _cut(
    spans: Spans, triangles: Floats, first: int, origin: Floats, units: Floats, box: Ints, polygons: Floats
) -> int:
    """Return the triangle at which the room ran out. To cut one twice does no harm."""
    for row in range(first, len(triangles)):
        for corner in range(3):
            for axis in range(3):
                polygons[0, corner, axis] = (triangles[row, 3 * corner + axis] - origin[axis]) / units[axis]
        left, right = _extent(polygons, 0, 3, 0)
        near, far = _extent(polygons, 0, 3, 1)
        if right < box[0] or left >= box[1] or far < box[2] or near >= box[3]:
            continue
        x0, y0, z0 = polygons[0, 0, 0], polygons[0, 0, 1], polygons[0, 0, 2]
        ax, ay, az = polygons[0, 1, 0] - x0, polygons[0, 1, 1] - y0, polygons[0, 1, 2] - z0
        bx, by, bz = polygons[0, 2, 0] - x0, polygons[0, 2, 1] - y0, polygons[0, 2, 2] - z0
        nx, ny, nz = ay * bz - az * by, az * bx - ax * bz, ax * by - ay * bx
        upness = abs(nz) / (math.sqrt((nx * nx + ny * ny) / CELL**2 + nz * nz) + 1e-300)
        slope = GENTLE if upness >= _GENTLE else STEEP if upness >= _SHEER else SHEER
        slack = _CRACK if slope == GENTLE else 1e-6
        for x in range(int(max(left, box[0])), int(min(right + 1, box[1]))):
            in_strip = _clip(polygons, 1, _clip(polygons, 0, 3, 0, float(x), 1.0), 0, x + 1.0, -1.0)
            if not in_strip:
                continue
            near, far = _extent(polygons, 2, in_strip, 1)
            if far < box[2] or near >= box[3]:
                continue
            for y in range(int(max(near, box[2])), int(min(far + 1, box[3]))):
                count = _clip(polygons, 3, _clip(polygons, 2, in_strip, 1, float(y), 1.0), 1, y + 1.0, -1.0)
                if not count:
                    continue
                if spans.used[0] == len(spans.links):
                    return row
                low, high = _extent(polygons, 4, count, 2)
                floor, bits = -math.inf, 0
                if slope != SHEER and _covers(polygons, x + 0.5, y + 0.5, math.copysign(1.0, nz), slack):
                    floor = min(max(z0 - (nx * (x + 0.5 - x0) + ny * (y + 0.5 - y0)) / nz, low), high)
                for corner in range(count):
                    across = min(int(PARTS * (polygons[4, corner, 0] - x)), PARTS - 1)
                    along = min(int(PARTS * (polygons[4, corner, 1] - y)), PARTS - 1)
                    bits |= 1 << (PARTS * across + along)
                _store(spans, x, y, low, high, floor, slope, bits)
    return len(triangles)


@kernel
def measure_floors(spans: Spans, box: Ints, crawling: float) -> None:
    """Find the TOP and CEILING of each floor. All that begins less than `crawling` above it stands on it."""
    levels = spans.levels
    for x in range(box[0], box[1]):
        for y in range(box[2], box[3]):
            span = spans.heads[x, y]
            while span >= 0:
                floor, ceiling = levels[span, FLOOR], math.inf
                top = floor if floor > -math.inf else math.inf
                other = spans.heads[x, y]
                while other >= 0 and top < math.inf:
                    if levels[other, LOW] >= floor + crawling:
                        ceiling = min(ceiling, levels[other, LOW])
                    elif levels[other, FLOOR] > floor or (levels[other, FLOOR] == floor and other > span):
                        top = math.inf
                    else:
                        top = max(top, levels[other, HIGH])
                    other = spans.links[other]
                levels[span, TOP], levels[span, CEILING] = top, ceiling
                span = spans.links[span]
