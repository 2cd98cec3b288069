"""Split triangles into few convex pieces: whole solids, and flat facets."""

from typing import NamedTuple

import numpy as np
from scipy.spatial import ConvexHull, QhullError

from ..arrays import Floats, Ints
from ..geometry.rotations import inner, norm
from .clipping import among, area_vectors, islands, members

_FLAT = 5e-4  # how far from a facet's plane its triangles may be
_GAP = 1e-4  # the mean width of what a convex outline may add to them
_FEW = 48  # triangles that are merged pair by pair; more are halved first
_ROOM = 1.0  # a body might be inside a closed mesh that is wider than this every way

Outline = list[tuple[float, float]]


class Facet(NamedTuple):
    """A convex polygon."""

    corners: Floats  # (N, 3) in order
    normal: Floats  # (3,) unit; its sign means nothing
    owner: int  # the obstacle


def solid(triangles: Floats) -> Floats | None:
    """Return the (N, 3) corners of triangles that enclose a convex shape with no room for a body."""
    points = triangles.reshape(-1, 3)
    try:
        hull = ConvexHull(points - points[0])
    except QhullError:  # it is flat
        return None
    if abs(norm(area_vectors(triangles)).sum() - hull.area) > 1e-3 * hull.area:
        return None
    planes = hull.equations[:: 1 + len(hull.equations) // 2000]
    middles = triangles.mean(1)[:: 1 + len(triangles) // 200] - points[0]
    heights = middles @ planes[:, :3].T + planes[:, 3]
    if heights.max(1).min() < -4 * _FLAT or not 4 * _FLAT < -heights.min(0).max() < _ROOM:
        return None
    return np.asarray(points[hull.vertices])


def coplanar(triangles: Floats, pairs: Ints) -> Ints:
    """Return those (N, 2) pairs of (T, 3, 3) triangles that are in one plane."""
    areas = area_vectors(triangles)
    normals = areas / norm(areas)[:, None]
    first, second = pairs.T
    offsets = triangles[second] - triangles[first, :1]
    level = np.abs(inner(offsets, normals[first, None])).max(1) < _FLAT
    return np.asarray(pairs[level & (np.abs(inner(normals[first], normals[second])) > 0.999)])


def facets(triangles: Floats, owners: Ints, pairs: Ints) -> list[Facet]:
    """Merge triangles wherever that leaves them convex. The pairs are `coplanar` neighbours."""
    areas = area_vectors(triangles)
    normals = areas / norm(areas)[:, None]
    labels = islands(len(triangles), pairs)
    groups, places = members(labels), np.empty(len(triangles), np.int64)
    found = []
    for rows, own in zip(groups, members(labels[pairs[:, 0]], len(groups)), strict=True):
        if len(rows) == 1:
            found.append(Facet(triangles[rows[0]], normals[rows[0]], owners[rows[0]]))
        else:
            places[rows] = np.arange(len(rows))
            found += _split(triangles[rows], areas[rows], places[pairs[own]], owners[rows[0]])
    return found


def _split(triangles: Floats, areas: Floats, pairs: Ints, owner: int) -> list[Facet]:
    """Do the same for triangles that are nearly in one plane with their neighbours."""
    sizes = norm(areas)
    largest = sizes.argmax()
    normal = np.sign(areas @ areas[largest]) @ areas
    normal /= np.sqrt(normal @ normal)
    heights = (triangles - triangles[largest, 0]) @ normal
    if heights.max() - heights.min() <= 2 * _FLAT:
        # Shadows along the nearest axis are convex if the triangles are.
        axis = np.abs(normal).argmax()
        shadows = (triangles - triangles[largest, 0])[..., [axis - 2, axis - 1]]
        points, sizes = triangles.reshape(-1, 3), sizes * abs(normal[axis])
        if len(triangles) <= _FEW:
            return [Facet(points[rows], normal, owner) for rows in _merge(shadows, sizes, pairs)]
        hull = ConvexHull(shadows.reshape(-1, 2), qhull_options="QJ")
        if abs(hull.volume - sizes.sum()) < _GAP * hull.area:
            rows = {tuple(shadows.reshape(-1, 2)[row].tolist()): row for row in hull.vertices}
            return [Facet(points[[rows[point] for point in _outline(list(rows))]], normal, owner)]
    if len(triangles) == 1:
        return [Facet(triangles[0], normal, owner)]
    # The two halves of a quad mostly have the same bounds, and so stay together.
    middles = triangles.min(1) + triangles.max(1)
    along = middles[:, np.ptp(middles, axis=0).argmax()]
    lower = along < np.sort(along)[len(along) // 2]
    if not lower.any():
        lower[np.argsort(along)[: len(along) // 2]] = True
    return [
        facet
        for half in (lower, ~lower)
        for facet in _split(triangles[half], areas[half], among(pairs, half), owner)
    ]


def _merge(shadows: Floats, sizes: Floats, pairs: Ints) -> list[list[int]]:
    """Join (T, 3, 2) triangles greedily. Returns outlines, as indices into their 3 T corners."""
    points = [(x, y) for x, y in shadows.reshape(-1, 2).tolist()]
    rows = {point: row for row, point in enumerate(points)}
    whole = _outline(points)
    if _is_filled(whole, sizes.sum()):
        return [[rows[point] for point in whole]]
    pieces = {index: (points[3 * index : 3 * index + 3], size) for index, size in enumerate(sizes.tolist())}
    homes, count = list(pieces), 0
    while count != len(pieces):
        count = len(pieces)
        for one, other in pairs.tolist():
            first, second = homes[one], homes[other]
            if first != second:
                outline = _outline(pieces[first][0] + pieces[second][0])
                if _is_filled(outline, size := pieces[first][1] + pieces[second][1]):
                    pieces[first] = outline, size
                    del pieces[second]
                    homes = [first if home == second else home for home in homes]
    return [[rows[point] for point in outline] for outline, _ in pieces.values()]


def _outline(points: Outline) -> Outline:
    """Return the convex hull by Andrew's chains. For so few points, Qhull takes longer to start."""
    points, hull = sorted(set(points)), Outline()
    for run in (points, points[::-1]):
        start = len(hull)
        for x, y in run:
            while len(hull) > start + 1:
                (ax, ay), (bx, by) = hull[-2:]
                if (bx - ax) * (y - ay) - (by - ay) * (x - ax) > 1e-13:
                    break
                hull.pop()
            hull.append((x, y))
        hull.pop()
    return hull


def _is_filled(outline: Outline, size: float) -> bool:
    area = length = 0.0
    for (ax, ay), (bx, by) in zip(outline, outline[1:] + outline[:1], strict=True):
        area, length = area + 0.5 * (ax * by - ay * bx), length + abs(bx - ax) + abs(by - ay)
    return len(outline) > 2 and abs(area - size) < _GAP * length
