"""Rigid placements as (..., 4, 4) matrices. Leading axes broadcast."""

import numpy as np

from ..arrays import Floats
from .rotations import UP, about, apply, basis, inverse, mixed, to_vectors


def rigid(rotations: Floats, positions: Floats) -> Floats:
    result = np.zeros((*np.broadcast_shapes(rotations.shape[:-2], np.shape(positions)[:-1]), 4, 4))
    result[..., :3, :3], result[..., :3, 3], result[..., 3, 3] = rotations, positions, 1
    return result


def unscaled(matrices: Floats) -> Floats:
    """Return the placements of (..., 4, 4) matrices. Their Y and Z are kept, also if they are mirrored."""
    return rigid(basis(matrices[..., :3, 1], matrices[..., :3, 2])[..., [2, 0, 1]], matrices[..., :3, 3])


def level(yaws: Floats | float, positions: Floats) -> Floats:
    """Return placements that are turned about the vertical alone."""
    return rigid(about(UP, yaws), positions)


def shifted(placements: Floats, offsets: Floats) -> Floats:
    return rigid(placements[..., :3, :3], placements[..., :3, 3] + offsets)


def scaled(placements: Floats, factor: float) -> Floats:
    """Return the same placements in another unit of length."""
    return rigid(placements[..., :3, :3], factor * placements[..., :3, 3])


def inverted(placements: Floats) -> Floats:
    back = inverse(placements[..., :3, :3])
    return rigid(back, -apply(back, placements[..., :3, 3]))


def placed(placements: Floats, points: Floats) -> Floats:
    """Put one point in each placement."""
    return apply(placements[..., :3, :3], points) + placements[..., :3, 3]


def all_placed(placements: Floats, points: Floats) -> Floats:
    """Put all of some points, of any shape that ends in 3, in each placement."""
    moved = points.reshape(-1, 3) @ inverse(placements[..., :3, :3]) + placements[..., None, :3, 3]
    return moved.reshape(*placements.shape[:-2], *points.shape)


def turns_between(first: Floats, second: Floats) -> Floats:
    """Return the rotation vectors, in the world, that take some placements' axes to others'."""
    return to_vectors(second[..., :3, :3] @ inverse(first[..., :3, :3]))


def sampled(placements: Floats, rows: Floats) -> Floats:
    """Interpolate (N, 4, 4) placements at fractional rows."""
    before = np.minimum(rows.astype(int), len(placements) - 2)
    first, second, shares = placements[before], placements[before + 1], (rows - before)[:, None]
    turns = mixed(first[:, :3, :3], second[:, :3, :3], shares)
    return rigid(turns, first[:, :3, 3] + shares * (second - first)[:, :3, 3])
