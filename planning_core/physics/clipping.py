"""Cut a World's triangles to a box, and find which of them adjoin."""

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from ..arrays import Floats, Ints, Mask
from ..geometry.rotations import norm
from ..geometry.sampling import area_normals

_WELD = 1e-5  # corners in one cell of this size are one


def clip(triangles: Floats, low: Floats, high: Floats) -> tuple[Floats, Ints]:
    """Return the parts of (T, 3, 3) triangles that are in a box and have an area, and which each is from."""
    sources = np.arange(len(triangles))
    for axis in range(3):
        for sign, bound in ((1, low[axis]), (-1, high[axis])):
            depths = sign * (triangles[..., axis] - bound)
            inside = depths >= 0
            counts = inside[:, 0].astype(np.int8) + inside[:, 1] + inside[:, 2]
            if inside.all():
                continue
            parts, origins = [triangles[counts == 3]], [sources[counts == 3]]
            for count in (1, 2):
                rows = np.flatnonzero(counts == count)[:, None]
                # The corner that is alone on its side comes first.
                order = ((inside[rows[:, 0]] == (count == 1)).argmax(1)[:, None] + np.arange(3)) % 3
                (a, b, c), (da, db, dc) = triangles[rows, order].swapaxes(0, 1), depths[rows, order].T
                ab, ac = a + (b - a) * (da / (da - db))[:, None], a + (c - a) * (da / (da - dc))[:, None]
                ab[:, axis] = ac[:, axis] = bound
                kept = [(a, ab, ac)] if count == 1 else [(ab, b, c), (ab, c, ac)]
                parts += [np.stack(corners, axis=1) for corners in kept]
                origins += [sources[rows[:, 0]]] * len(kept)
            triangles, sources = np.concatenate(parts), np.concatenate(origins)
    # Qhull complains of slivers, and nothing fits through the cracks that they leave.
    longest = norm(triangles - np.roll(triangles, 1, axis=1)).max(1)
    has_area = norm(area_vectors(triangles)) > 0.5 * _WELD * longest
    return triangles[has_area], sources[has_area]


def area_vectors(triangles: Floats) -> Floats:
    """Return (T, 3) normals whose lengths are the triangles' areas."""
    return 0.5 * area_normals(triangles)


def neighbours(triangles: Floats, owners: Ints) -> Ints:
    """Return (N, 2) triangles of one owner that share an edge, those with the longest first."""
    # The offset keeps round numbers off the borders of cells.
    cells = np.rint(triangles.reshape(-1, 3) / _WELD + 0.123).astype(np.int64)
    cells = np.c_[cells, np.repeat(owners, 3)]
    order = np.lexsort(cells.T)
    corners = np.empty(len(cells), np.int64)
    corners[order] = np.cumsum(np.r_[False, np.diff(cells[order], axis=0).any(1)])
    starts, ends = corners, np.roll(corners.reshape(-1, 3), -1, axis=1).ravel()
    edges = np.minimum(starts, ends) * len(corners) + np.maximum(starts, ends)
    order = np.argsort(edges, kind="stable")
    # Where three or four faces meet, the two that are in one plane may be any of them.
    pairs = np.concatenate(
        [np.c_[order[:-gap], order[gap:]][edges[order[:-gap]] == edges[order[gap:]]] for gap in (1, 2, 3)]
    )
    lengths = norm(np.roll(triangles, -1, axis=1) - triangles).ravel()[pairs[:, 0]]
    return pairs[np.argsort(-lengths, kind="stable")] // 3


def islands(count: int, pairs: Ints) -> Ints:
    """Number so many triangles by the connected sets that (N, 2) pairs of them make."""
    graph = coo_array((np.ones(len(pairs), bool), tuple(pairs.T.astype(np.int32))), shape=(count, count))
    return np.asarray(connected_components(graph, directed=False)[1])


def among(pairs: Ints, kept: Mask) -> Ints:
    """Return the pairs of triangles that are both kept, as indices into those that are."""
    return np.asarray((np.cumsum(kept) - 1)[pairs[kept[pairs[:, 0]] & kept[pairs[:, 1]]]])


def members(labels: Ints, count: int = 0) -> list[Ints]:
    """Return the indices that have each label, for at least `count` labels."""
    ends = np.cumsum(np.bincount(labels, minlength=count)).tolist()
    order = np.argsort(labels, kind="stable")
    return [order[start:end] for start, end in zip([0, *ends], ends, strict=False)]
