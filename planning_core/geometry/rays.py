"""The first triangle that a segment meets."""

from ..arrays import Floats, Ints
from ..compiled import kernel, subroutine
from .bvh import TriangleTree
from .vectors import Vector, cross, dot, load, minus

_SEAM = 1e-9  # triangles overlap by this share, so that no ray slips between two of them


@subroutine
def _enters(boxes: Floats, node: int, origin: Vector, inverse: Vector, limit: float) -> bool:
    first, last = 0.0, limit
    for axis in range(3):
        middle = (boxes[node, axis] - origin[axis]) * inverse[axis]
        half = (boxes[node, axis + 3] + _SEAM) * abs(inverse[axis])
        first, last = max(first, middle - half), min(last, middle + half)
    return first <= last


@subroutine
def _meeting(triangles: Floats, row: int, origin: Vector, span: Vector) -> float:
    """Return the fraction of the segment at which it meets a triangle, or -1 (Möller and Trumbore)."""
    corner = load(triangles, row, 0)
    first, second = minus(load(triangles, row, 3), corner), minus(load(triangles, row, 6), corner)
    across, offset = cross(span, second), minus(origin, corner)
    volume = dot(first, across)
    if abs(dot(span, load(triangles, row, 9))) < 1e-9 * abs(span[0] + span[1] + span[2]) or volume == 0.0:
        return -1.0
    lever = cross(offset, first)
    u, v = dot(offset, across) / volume, dot(span, lever) / volume
    return dot(second, lever) / volume if min(u, v) >= -_SEAM and u + v <= 1.0 + _SEAM else -1.0


@kernel
def first_hits(tree: TriangleTree, segments: Floats, rows: Ints, fractions: Floats) -> None:
    """For (N, 6) segments, fill the (N,) tree rows that they meet first, or -1, and where along them."""
    boxes, contents, triangles, pending = tree
    for index in range(len(segments)):
        origin = load(segments, index, 0)
        span = minus(load(segments, index, 3), origin)
        inverse = 1.0 / (span[0] + 1e-30), 1.0 / (span[1] + 1e-30), 1.0 / (span[2] + 1e-30)
        best, found, waiting = 1.0, -1, min(len(triangles), 1)
        pending[0, 0] = 0.0
        while waiting:
            waiting -= 1
            node = int(pending[waiting, 0])
            if not _enters(boxes, node, origin, inverse, best):
                continue
            first, count = contents[node, 0], contents[node, 1]
            if count == 0:
                pending[waiting, 0], pending[waiting + 1, 0] = first, first + 1
                waiting += 2
            for row in range(first, first + count):
                fraction = _meeting(triangles, row, origin, span)
                if 0.0 <= fraction <= best:
                    best, found = fraction, row
        rows[index], fractions[index] = found, best
