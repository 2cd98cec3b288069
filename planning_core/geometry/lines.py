"""Polylines, and other rows of numbers between which one goes straight."""

import numpy as np

from ..arrays import Floats
from .rotations import norm


def distances_along(points: Floats) -> Floats:
    """Return the (K,) lengths of a (K, D) polyline up to each of its corners."""
    return np.r_[0, np.cumsum(norm(np.diff(points, axis=0)))]


def interpolated(wanted: Floats | float, known: Floats, rows: Floats) -> Floats:
    """Return (..., D) values from (K, D) rows at K rising places. As in `np.interp`, the ends hold beyond."""
    return np.stack([np.interp(wanted, known, column) for column in rows.T], axis=-1)
