"""Turn a clear polyline into a smooth curve that keeps its distance from things."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.interpolate import BSpline

from ..arrays import Floats, Ints
from ..body.clearance import Margins, clearance_penalty
from ..body.jacobian import Residuals, differentiate
from ..body.space import Space
from ..progress import Progress, Steps
from .shortcut import resample

_DEGREE = 3
_ROUNDNESS = 0.09  # weight of bending against length
_LONGEST_STEP = 0.3
_ITERATIONS = 22
# Few control points give the calmest curve; more can follow the polyline through a tight place.
_CONTROL_POINTS = (10, 17, 28)
_BAND, _BAND_DAMPING = 12, 1.0  # the corners of a polyline that is relaxed


class _Model(NamedTuple):
    cost: float
    gradient: Floats
    hessian: Floats


class Connection(NamedTuple):
    """A curve over [0, 1] if one was found, and the configurations that the search got to."""

    curve: BSpline | None
    reached: Floats


def smooth(
    space: Space, margins: Margins, path: Floats, free: Ints, landmarks: Residuals, progress: Progress
) -> Steps[BSpline | None]:
    """Fit a clear B-spline over [0, 1] between a polyline's ends, or return None.

    The curve is short and round, both in the space and for `landmarks` (weighted world positions of
    chosen points, as a function of configurations), and keeps the margins where it can.
    """
    distances = space.distances_along(path)
    for count in _CONTROL_POINTS:
        knots = np.concatenate([np.zeros(_DEGREE), np.linspace(0, 1, count - _DEGREE + 1), np.ones(_DEGREE)])
        shapes = BSpline(knots, np.eye(count), _DEGREE)
        greville = np.convolve(knots[1:-1], np.ones(_DEGREE) / _DEGREE, "valid")
        controls = resample(path, distances, greville * distances[-1])
        controls[[0, -1]] = path[[0, -1]]
        best = yield from _optimise(space, margins, shapes, controls, free, landmarks, progress)
        if best is not None:
            return BSpline(knots, best, _DEGREE)
    return None


def relax(space: Space, margins: Margins, path: Floats, free: Ints, landmarks: Residuals) -> Floats:
    """Move a clear polyline one quick step towards the curve that `smooth` would make. It stays clear."""
    while len(path) < _BAND:
        longest = int(np.diff(space.distances_along(path)).argmax())
        path = np.insert(path, longest + 1, path[longest : longest + 2].mean(0), axis=0)
    now = _measurer(space, margins, np.eye(len(path)), free, landmarks)(path)
    step = _stepped(space, now, path, free, _BAND_DAMPING) - path
    return next((trial for share in (1, 0.3) if space.passable((trial := path + share * step)[::-1])), path)


def _optimise(
    space: Space,
    margins: Margins,
    shapes: BSpline,
    controls: Floats,
    free: Ints,
    landmarks: Residuals,
    progress: Progress,
) -> Steps[Floats | None]:
    """Return the cheapest clear control points that Levenberg-Marquardt passes through."""
    count = 2 * len(controls) + 8
    blend, dense = shapes(np.linspace(0, 1, count)), shapes(np.linspace(0, 1, 2 * count))
    measure = _measurer(space, margins, blend, free, landmarks)
    best = controls if space.passable(dense @ controls) else None
    now, damping = measure(controls), 0.3
    for iteration in range(_ITERATIONS):
        yield progress
        if best is None and iteration == len(controls):
            break
        trial = _stepped(space, now, controls, free, damping)
        tried = measure(trial)
        # The samples can miss a thin board between them, so a clear curve is never traded for a blocked one.
        clear = tried.cost < now.cost and space.passable(dense @ trial)
        if tried.cost >= now.cost or (best is not None and not clear):
            damping = 6 * damping + 0.5
            if damping > 3000:
                break
            continue
        settled = tried.cost > 0.985 * now.cost and (damping < 2 or iteration > 6)
        controls, now, damping = trial, tried, 0.4 * damping
        best = controls if clear else None
        if settled and clear:
            break
    return best


def _measurer(
    space: Space, margins: Margins, blend: Floats, free: Ints, landmarks: Residuals
) -> Callable[[Floats], _Model]:
    """Return the cost of (K, n) control points, which a (samples, K) `blend` turns into a curve."""
    count = len(blend)
    inner_blend, size = blend[:, 1:-1], (blend.shape[1] - 2) * len(free)
    # x' stiffness x approximates the integral of speed² plus weighted acceleration², for samples x.
    speed, bending = np.diff(np.eye(count), axis=0), np.diff(np.eye(count), 2, axis=0)
    stiffness = count * speed.T @ speed + _ROUNDNESS**2 * count**3 * bending.T @ bending
    weights = space.weights[free] ** 2
    fixed_hessian = np.kron(inner_blend.T @ stiffness @ inner_blend, np.diag(weights))
    products = (inner_blend[:, :, None] * inner_blend[:, None]).reshape(count, -1)

    def measure(points: Floats) -> _Model:
        qs = blend @ points
        marks, slopes = differentiate(landmarks, qs, free)
        marks = marks - marks[0]
        penalty = clearance_penalty(space.collider, space.world.tree, margins, qs[1:-1], free)
        joint_pull, mark_pull = stiffness @ qs[:, free] * weights, stiffness @ marks
        gradients = joint_pull + (slopes @ mark_pull[..., None])[..., 0]
        gradients[1:-1] += penalty.gradients / count
        jacobian = (inner_blend[:, None, :, None] * slopes.transpose(0, 2, 1)[:, :, None]).reshape(count, -1)
        blocks = products[1:-1].T @ penalty.hessians.reshape(count - 2, -1) / count
        blocks = blocks.reshape(len(points) - 2, -1, len(free), len(free)).transpose(0, 2, 1, 3)
        hessian = jacobian.reshape(-1, size).T @ (stiffness @ jacobian).reshape(-1, size)
        cost = (qs[:, free] * joint_pull).sum() + (marks * mark_pull).sum() + penalty.costs.sum() / count
        return _Model(
            cost, (inner_blend.T @ gradients).ravel(), fixed_hessian + hessian + blocks.reshape(size, size)
        )

    return measure


def _stepped(space: Space, now: _Model, controls: Floats, free: Ints, damping: float) -> Floats:
    low, high = space.limits.low[free], space.limits.high[free]
    values, gradient = controls[1:-1, free], now.gradient.reshape(-1, len(free))
    loose = ~(((values <= low) & (gradient > 0)) | ((values >= high) & (gradient < 0))).ravel()
    system = now.hessian * np.outer(loose, loose) + damping * np.eye(len(loose))
    step = -np.linalg.solve(system, now.gradient * loose).reshape(values.shape)
    trial = controls.copy()
    trial[1:-1, free] += step / max(np.abs(step).max() / _LONGEST_STEP, 1)
    trial[1:-1] = space.limits.clip(trial[1:-1])
    return trial
