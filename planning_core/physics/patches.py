"""Cover a finely divided surface with fewer, flat patches."""

import numpy as np
from scipy.spatial import ConvexHull

from ..arrays import Floats, Ints, Mask
from ..geometry.rotations import inner, norm
from ..geometry.scenery import Scenery
from .clipping import area_vectors
from .splitting import Facet

_WIDEST = 0.6  # of a patch, which bounds the holes that it can hide
_FEWEST = 3  # triangles


def patches(
    triangles: Floats, labels: Ints, owners: Ints, scenery: Scenery, tolerance: float
) -> tuple[list[Facet], Mask]:
    """Halve each labelled set of (T, 3, 3) triangles until it is within the tolerance of a plane.

    Returns the patches, which overlap a little, and which triangles none of them covers.
    """
    areas, middles = area_vectors(triangles), triangles.mean(1)
    rows = np.argsort(labels, kind="stable")
    labels, left = labels[rows], np.ones(len(triangles), bool)
    found: list[Facet] = []
    while len(rows):
        starts = np.flatnonzero(np.diff(labels, prepend=-1))
        counts = np.diff(starts, append=len(rows))
        labels, centres, own = np.repeat(np.arange(len(starts)), counts), middles[rows], areas[rows]
        low, high = np.minimum.reduceat(centres, starts), np.maximum.reduceat(centres, starts)
        own *= np.where(inner(own, own[starts][labels]) < 0, -1, 1)[:, None]
        normals = np.add.reduceat(own, starts)
        sizes = norm(normals)
        normals /= sizes[:, None]
        heights = np.einsum("tij,tj->it", triangles[rows], normals[labels], order="C")
        bottoms, tops = (
            np.minimum.reduceat(heights.min(0), starts),
            np.maximum.reduceat(heights.max(0), starts),
        )
        done = counts < _FEWEST
        flat = np.flatnonzero(~done & (tops - bottoms < 2 * tolerance) & ((high - low).max(1) < _WIDEST))
        if len(flat):
            sets = [rows[starts[index] : starts[index] + counts[index]] for index in flat]
            levels = 0.5 * (tops + bottoms)
            outlines = [
                _outline(triangles[each].reshape(-1, 3), normals[index], levels[index])
                for index, each in zip(flat, sets, strict=True)
            ]
            for place in np.flatnonzero(_are_backed(outlines, scenery, 1.5 * tolerance)):
                found.append(Facet(outlines[place], normals[flat[place]], owners[sets[place][0]]))
                done[flat[place]], left[sets[place]] = True, False
        axes = (high - low).argmax(1)[labels]
        upper = centres[np.arange(len(rows)), axes] > 0.5 * (low + high)[labels, axes]
        going = ~(done | ((high - low).max(1) < 1e-9))[labels]
        labels = (2 * labels + upper)[going]
        order = np.argsort(labels, kind="stable")
        rows, labels = rows[going][order], labels[order]
    return found, left


def _outline(points: Floats, normal: Floats, level: float) -> Floats:
    """Return the corners of the hull that (N, 3) points have once they are pressed onto a plane."""
    points = points + (level - points @ normal)[:, None] * normal
    axis = np.abs(normal).argmax()
    shadows = (points - points[0])[:, [axis - 2, axis - 1]]
    return np.asarray(points[ConvexHull(shadows, qhull_options="QJ").vertices])


def _are_backed(outlines: list[Floats], scenery: Scenery, reach: float) -> Mask:
    """Tell which outlines are near the true surface along their edges and inside, and so bridge no gap."""
    counts = np.array([len(each) for each in outlines])
    starts, corners = np.cumsum(counts) - counts, np.concatenate(outlines)
    following = np.arange(1, len(corners) + 1)
    following[starts + counts - 1] = starts
    centres = np.repeat(np.add.reduceat(corners, starts) / counts[:, None], counts, axis=0)
    points = np.stack([0.5 * (corners + corners[following]), 0.5 * (corners + centres), centres])
    return np.asarray(~np.logical_or.reduceat(scenery.clear(points, points, reach).any(0), starts))
