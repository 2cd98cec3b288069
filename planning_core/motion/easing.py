"""Smooth curves over evenly spaced samples, from which Tracks are made."""

import functools
from collections.abc import Sequence

import numpy as np
from scipy import sparse
from scipy.interpolate import PchipInterpolator
from scipy.linalg import cholesky, solve_triangular, solveh_banded
from scipy.ndimage import gaussian_filter1d
from scipy.optimize import nnls
from scipy.sparse.linalg import spsolve

from ..arrays import Floats

RATE = 60  # samples per second of Tracks, until they are timed for a scene
GRAVITY = 9.81


def clock(seconds: float) -> Floats:
    """Return the times of the samples of a stretch of at least this length."""
    return np.arange(int(np.ceil(seconds * RATE - 1e-6)) + 1) / RATE


def ease(values: Floats | float, start: float = 0.0, end: float = 1.0) -> Floats:
    """Rise from 0 to 1, with no speed at either end, as the values go from `start` to `end`."""
    share = np.clip((np.asarray(values) - start) / (end - start), 0, 1)
    return share * share * (3 - 2 * share)


def keyed(times: Floats, keys: Sequence[tuple[float, Floats | float]]) -> Floats:
    """Pass through (time, value) keys without overshoot, from rest to rest. Equal keys hold exactly."""
    moments = np.maximum.accumulate([time for time, _ in keys]) + 1e-7 * np.arange(len(keys))
    values = np.array([value for _, value in keys], float)
    moments = np.r_[min(moments[0], times[0]) - 1, moments, max(moments[-1], times[-1]) + 1]
    return PchipInterpolator(moments, np.concatenate([values[:1], values, values[-1:]]))(times)


def blurred(values: Floats, seconds: float) -> Floats:
    return gaussian_filter1d(values, seconds * RATE, axis=0, mode="nearest")


def curvature_bands(count: int, stiffness: float) -> Floats:
    """Return stiffness times DᵀD for the second difference D, as `solveh_banded` takes it."""
    bands, rows = np.zeros((3, count)), np.ones(max(count - 2, 0))
    if len(rows):
        bands[0, 2:] = rows
        bands[1, 1:] = np.convolve(rows, [-2, -2])
        bands[2] = np.convolve(rows, [1, 4, 1])
    return stiffness * bands


def beneath(ceiling: Floats, seconds: float) -> Floats:
    """Return a curve that keeps close under a jagged one, and takes about so many seconds to bend."""
    stiff, weights, curve = (
        curvature_bands(len(ceiling), (seconds * RATE) ** 4),
        np.ones(len(ceiling)),
        ceiling,
    )
    for _ in range(30):
        bands = stiff.copy()
        bands[2] += weights
        curve = solveh_banded(bands, weights * ceiling)
        if np.array_equal(weights, weights := np.where(curve > ceiling, 400.0, 1.0)):
            break
    return curve


def balanced_over(pressure: Floats, height: float) -> Floats:
    """Return the (N, 2) path, from rest to rest, of a mass that is borne at these centres of pressure.

    It is an inverted pendulum of that height, so it leans before it moves, and sways from foot to foot.
    """
    count, lag = len(pressure), height / GRAVITY * RATE**2
    pendulum = sparse.diags([-lag, 1 + 2 * lag, -lag], [0, 1, 2], (count - 2, count), "csc")
    path = pressure - pressure[0]
    ends = [0, 1, -2, -1]
    inner, wanted = pendulum[:, 2:-2], path[1:-1] - pendulum[:, ends] @ path[ends]
    path[2:-2] = spsolve((inner.T @ inner).tocsc(), inner.T @ wanted)
    return path + pressure[0]


@functools.cache
def _beam(count: int) -> Floats:
    """Return the Cholesky factor of the deflections of a beam that is clamped at both ends."""
    bending = np.diff(np.eye(count + 2), 2, axis=0)[:, 2:-2]
    return cholesky(np.linalg.inv(bending.T @ bending), lower=True)


def least_arch(needed: Floats) -> Floats:
    """Return the smoothest curve, from rest at 0 to rest at 0, that is nowhere below `needed` between."""
    if needed[1:-1].max(initial=0) <= 0:
        return np.zeros(len(needed))
    factor = _beam(len(needed))
    loads = nnls(factor.T, solve_triangular(factor, needed[1:-1], lower=True), maxiter=30 * len(needed))[0]
    return np.pad(factor @ (factor.T @ loads), 1)
