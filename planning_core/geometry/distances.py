"""Nearest points between segments and triangles, for kernels. A capsule is a segment with a radius."""

from ..arrays import Floats
from ..compiled import subroutine
from .vectors import Vector, along, clamp, cross, dot, load, minus

FAR = 1e150


@subroutine
def segment_to_segment(a: Vector, u: Vector, b: Vector, v: Vector) -> tuple[float, float, float]:
    """Return the squared distance between a + s u and b + t v, with the nearest s and t in [0, 1]."""
    w = minus(a, b)
    uu, vv, uv, uw, vw = dot(u, u) + 1e-30, dot(v, v) + 1e-30, dot(u, v), dot(u, w), dot(v, w)
    skewness = max(uu * vv - uv * uv, 1e-14 * uu * vv)  # between parallels, any s will do to start from
    s = clamp((uv * vw - vv * uw) / skewness, 0.0, 1.0)
    t = clamp((uv * s + vw) / vv, 0.0, 1.0)
    s = clamp((uv * t - uw) / uu, 0.0, 1.0)
    gap = along(along(w, u, s), v, -t)
    return dot(gap, gap), s, t


@subroutine
def _over_face(point: Vector, p: Vector, q: Vector, r: Vector, normal: Vector) -> bool:
    return (
        dot(cross(minus(q, p), minus(point, p)), normal) > 0.0
        and dot(cross(minus(r, q), minus(point, q)), normal) > 0.0
        and dot(cross(minus(p, r), minus(point, r)), normal) > 0.0
    )


@subroutine
def segment_to_triangle(
    a: Vector, b: Vector, triangles: Floats, index: int, limit_squared: float
) -> tuple[float, float, Vector]:
    """Return the squared distance, the nearest fraction of the segment and the nearest triangle point.

    A row of `triangles` holds three corners and the unit normal, which is zero if the triangle has no
    area. Where the distance exceeds the limit, the result may be any value that does too.
    """
    p, normal = load(triangles, index, 0), load(triangles, index, 9)
    height_a, height_b = dot(minus(a, p), normal), dot(minus(b, p), normal)
    end, height, fraction = (a, height_a, 0.0) if abs(height_a) <= abs(height_b) else (b, height_b, 1.0)
    crosses_plane = height_a * height_b < 0.0
    if not crosses_plane and height * height >= limit_squared:
        return FAR, 0.0, p
    q, r, u = load(triangles, index, 3), load(triangles, index, 6), minus(b, a)

    best, nearest = FAR, p
    if crosses_plane:
        meeting = height_a / (height_a - height_b)
        if _over_face(along(a, u, meeting), p, q, r, normal):
            return 0.0, meeting, along(a, u, meeting)
    if _over_face(end, p, q, r, normal):
        best, nearest = height * height, along(end, normal, -height)
        if not crosses_plane:
            return best, fraction, nearest
    far_end, far_height = (b, height_b) if fraction == 0.0 else (a, height_a)
    if crosses_plane and far_height * far_height < best and _over_face(far_end, p, q, r, normal):
        best, fraction, nearest = far_height * far_height, 1.0 - fraction, along(far_end, normal, -far_height)
    for _ in range(3):
        edge = minus(q, p)
        squared, s, t = segment_to_segment(a, u, p, edge)
        if squared < best:
            best, fraction, nearest = squared, s, along(p, edge, t)
        p, q, r = q, r, p
    return best, fraction, nearest
