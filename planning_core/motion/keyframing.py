"""Fit a few Bezier keys to values sampled on every frame."""

import functools
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ..arrays import Floats, Ints


class Keys(NamedTuple):
    """A cubic Hermite curve with D components."""

    frames: Ints  # (K,) counted from the first sample
    values: Floats  # (K, D)
    slopes: Floats  # (K, D) per frame


def fit_keys(
    samples: Floats, tolerance: float, stops: Sequence[int], moving_ends: bool, rate: float = 1.0
) -> Keys:
    """Fit (F, D) samples within a tolerance. All components share their key frames, as animators like.

    The curve passes exactly through its ends and the `stops`, and rests at them; with `moving_ends` the
    two ends keep the samples' own speed instead. A `rate` below 1 limits the keys per frame, even if the
    tolerance is then missed.
    """
    last = len(samples) - 1
    if not np.ptp(samples, axis=0).any():
        return Keys(np.zeros(1, int), samples[:1], np.zeros_like(samples[:1]))
    # A fit would ripple where the samples wait to begin, or have already finished.
    moving = np.flatnonzero(np.abs(np.diff(samples, axis=0)).max(1) > 1e-3 * tolerance)
    waits = [
        frame
        for frame in (*moving[:1], *moving[-1:] + 1)
        if min(abs(frame - np.array([0, last, *stops]))) > 1
    ]
    bounds = sorted({0, last, *stops, *map(int, waits)})
    spare = int(rate * (last + 1)) - len(bounds)
    pieces = []
    for first, final in pairwise(bounds):
        slopes = np.zeros((2, samples.shape[1]))
        if moving_ends:
            slopes[:] = (
                (samples[1] - samples[0]) * (first == 0),
                (samples[-1] - samples[-2]) * (final == last),
            )
        share = (final - first) / max(moving[-1] + 1 - moving[0], final - first) if len(moving) else 0
        most = 2 + max(round(spare * share), 0) if rate < 1 else None
        frames, values, slopes = _fit_piece(samples[first : final + 1], slopes, tolerance, most)
        pieces.append([part[bool(first) :] for part in (frames + first, values, slopes)])
    return Keys(*(np.concatenate(parts) for parts in zip(*pieces, strict=True)))


def _fit_piece(samples: Floats, end_slopes: Floats, tolerance: float, most: int | None) -> Keys:
    last = len(samples) - 1
    if not np.ptp(samples, axis=0).any():
        return Keys(np.array([0, last]), samples[[0, -1]], end_slopes)
    ends = np.vstack([samples[0], end_slopes[0], samples[-1], end_slopes[1]])

    def attempt(frames: tuple[int, ...]) -> tuple[Floats, Floats]:
        shapes, solver = _hermite(frames)
        inner = solver @ (samples - shapes[:, [0, 1, -2, -1]] @ ends)
        coefficients = np.vstack([ends[:2], inner, ends[2:]])
        return np.linalg.norm(shapes @ coefficients - samples, axis=1), coefficients

    frames: tuple[int, ...] = (0, last)
    errors, coefficients = attempt(frames)
    # Keys nearer than two frames would leave the fit free to swing between the samples.
    while errors.max() > tolerance and 2 * len(frames) <= last and len(frames) != most:
        gaps = np.abs(np.arange(last + 1)[:, None] - frames).min(1)
        options = [tuple(np.linspace(0, last, len(frames) + 1).round().astype(int).tolist())]
        if gaps.max() > 1:
            options.append(tuple(sorted([*frames, int(((errors + 1e-30) * (gaps > 1)).argmax())])))
        frames = min(options, key=lambda option: float(attempt(option)[0].max()))
        errors, coefficients = attempt(frames)
    if errors.max() > tolerance and most is None:
        slopes = np.gradient(samples, axis=0)
        slopes[[0, -1]] = end_slopes
        return Keys(np.arange(last + 1), samples, slopes)
    return Keys(np.array(frames), coefficients[::2], coefficients[1::2])


@functools.lru_cache(maxsize=256)
def _hermite(frames: tuple[int, ...]) -> tuple[Floats, Floats]:
    """Return the (F, 2K) weights of each key's value and slope, and a solver for the inner keys."""
    knots, times = np.array(frames), np.arange(frames[-1] + 1)
    span = np.minimum(np.searchsorted(knots, times, "right") - 1, len(knots) - 2)
    width = np.diff(knots)[span]
    s = (times - knots[span]) / width
    shapes = np.zeros((len(times), 2 * len(knots)))
    weights = (1 + 2 * s) * (1 - s) ** 2, width * s * (1 - s) ** 2, s**2 * (3 - 2 * s), width * s**2 * (s - 1)
    shapes[times[:, None], 2 * span[:, None] + np.arange(4)] = np.column_stack(weights)
    return shapes, np.linalg.pinv(shapes[:, 2:-2])


def thin_keys(samples: Floats, tolerance: float, stops: Sequence[int], moving_ends: bool = False) -> Keys:
    """Keep those of (F, D) samples that a curve through them needs to stay within a tolerance of the rest.

    Unlike `fit_keys` this takes time in proportion to the length, and does not rest at the `stops`.
    """
    if not np.ptp(samples, axis=0).any():
        return Keys(np.zeros(1, int), samples[:1], np.zeros_like(samples[:1]))
    slopes, times = np.gradient(samples, axis=0), np.arange(len(samples))
    # A key beside a stretch that holds still must not tilt, or a planted foot would quiver.
    is_still = np.abs(np.diff(samples, axis=0)).max(1) < 1e-7
    slopes[np.r_[not moving_ends, is_still] | np.r_[is_still, not moving_ends]] = 0
    return thinned(Keys(times, samples, slopes), tolerance, stops)


def thinned(keys: Keys, tolerance: float, kept: Sequence[int]) -> Keys:
    """Drop the keys that a curve does not need to stay within a tolerance of all, except the `kept` rows."""
    times, samples, slopes = keys
    rows = np.unique([0, len(times) - 1, *kept]) if tolerance else np.arange(len(times))
    while True:
        # SciPy's Hermite spline takes ten times as long to make as this does to evaluate.
        spans = np.minimum(np.searchsorted(times[rows], times, "right"), len(rows) - 1)
        before, after = rows[spans - 1], rows[spans]
        widths = (times[after] - times[before])[:, None]
        s, rise = (times - times[before])[:, None] / widths, samples[after] - samples[before]
        bulge = (1 - s) * (widths * slopes[before] - rise) - s * (widths * slopes[after] - rise)
        errors = np.linalg.norm(samples[before] + s * (rise + (1 - s) * bulge) - samples, axis=1)
        wrong = (np.maximum.reduceat(errors, rows[:-1]) > tolerance) & (np.diff(rows) > 1)
        if not wrong.any():
            return Keys(times[rows], samples[rows], slopes[rows])
        rows = np.union1d(rows, ((rows[:-1] + rows[1:]) // 2)[wrong])
