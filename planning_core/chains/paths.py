"""Connect a chain's start to a goal posture with a smooth, clear curve."""

import numpy as np
from scipy.interpolate import BSpline

from ..arrays import Floats
from ..body.clearance import clearance_penalty
from ..body.jacobian import differentiate
from ..body.space import Space
from ..geometry.rotations import UP, basis, norm, unit
from ..progress import Progress, Steps
from ..search.rrt import Search
from ..search.shortcut import shorten
from ..search.smoothing import Connection, smooth
from .mechanism import Mechanism

_SAMPLES_PER_SLICE = 48
_ALTERNATIVES = 3  # searches whose shortened paths compete, since the first may go the long way round
_STRAIGHT_TIP = 1.6  # per chain length, against a radian at the first joint
_WITHDRAWAL = 0.35  # of the chain's length
_STEP_HEIGHT, _LIFT = 0.15, 0.06  # of the tip's travel, and of the chain's length
_CROWDED = 0.5  # the mean clearance penalty that an arc may add


def connect(
    mechanism: Mechanism,
    space: Space,
    goal: Floats,
    rng: np.random.Generator,
    effort: int,
    progress: Progress,
) -> Steps[Connection]:
    """Search and smooth. Each step of `effort`, from 0, searches longer and keeps farther from things."""
    start, free = mechanism.start, mechanism.free
    groups = [free[free // 3 == joint] for joint in np.unique(free // 3)]
    # Random samples hardly ever leave a surface or land on it, so the search runs between lifted postures.
    first, last = (_lifted(mechanism, space, end) for end in (start, goal))
    direct = [np.array([start, goal])] * (not effort) + [np.array([start, first, last, goal])]
    paths, search = [path for path in direct if space.passable(path)], Search(space, first, last[None])
    if not paths:
        for used in range(30 + 20 * effort):
            yield progress
            if (path := search.grow(_samples(mechanism, goal, rng, used))) is not None:
                paths.append(np.vstack([start, shorten(space, path, groups, rng, tries=30), goal]))
                search = Search(space, first, last[None])
            if len(paths) == _ALTERNATIVES or (paths and used > 12):
                break
        paths.sort(key=lambda path: space.distances_along(path)[-1])

    def landmarks(qs: Floats) -> Floats:
        return _STRAIGHT_TIP / mechanism.length * mechanism.tips(qs)[0]

    margins = mechanism.margins(space, 40 * (1 + effort), 400)
    for path in paths:
        if (curve := (yield from smooth(space, margins, path, free, landmarks, progress))) is not None:
            return Connection(curve, path)
    return Connection(None, search.reached())


def arched(mechanism: Mechanism, space: Space, curve: BSpline, offsets: Floats) -> BSpline:
    """Bow a curve so that its working point passes farther out by the first of (K, 3) offsets that fits."""
    controls, stations = curve.c, np.linspace(0, 1, 4 * len(curve.c))
    places = np.convolve(curve.t[1:-1], np.ones(curve.k) / curve.k, "valid")[1:-1]
    margins = mechanism.margins(space, 40, 400)

    def crowding(qs: Floats) -> float:
        return float(clearance_penalty(space.collider, space.world.tree, margins, qs).costs.mean())

    allowed = crowding(curve(stations)) + _CROWDED
    for offset in offsets:
        trial = controls.copy()
        trial[1:-1] = _displaced(mechanism, controls[1:-1], np.sin(np.pi * places)[:, None] * offset)
        bowed = BSpline(curve.t, trial, curve.k)
        if crowding(bowed(stations)) < allowed and space.passable(bowed(stations)):
            return bowed
    return curve


def arcs_for(mechanism: Mechanism, goal: Floats, take: int) -> Floats:
    """Return (K, 3) offsets for `arched`, the preferred first.

    A tip that rests on something lifts off it, as a foot does. Each take swings out to another side.
    """
    here, there = mechanism.tips(np.array([mechanism.start, goal]))[0]
    travel = there - here
    lift = _STEP_HEIGHT * norm(travel) * mechanism.lift_direction(mechanism.start)
    lifts = np.outer([1, 0.5], lift) if lift.any() else np.zeros((0, 3))
    if not take:
        return lifts
    sides = basis(travel, UP + 0.01 * unit(here - mechanism.root))[:, 1:]
    angles = 2.4 * (take - 1) + np.array([0, 0.7, -0.7, 1.4, -1.4, np.pi])  # the golden angle never repeats
    swings = norm(travel) * np.column_stack([np.cos(angles), np.sin(angles)]) @ sides.T
    return np.vstack([lift + 0.22 * swings, lift + 0.12 * swings, lifts])


def _lifted(mechanism: Mechanism, space: Space, q: Floats) -> Floats:
    """Return a configuration with the tip raised straight off what it rests on in `q`, or else `q`."""
    offsets = np.outer([1, 0.4], _LIFT * mechanism.length * mechanism.lift_direction(q))
    raised = _displaced(mechanism, np.array([q, q]), offsets)
    return next((each for each in raised if space.passable(np.array([q, each]))), q)


def _displaced(mechanism: Mechanism, qs: Floats, offsets: Floats) -> Floats:
    """Move the working point of (K, 3 N) configurations by about (K, 3) offsets, with the least effort."""
    free, space = mechanism.free, mechanism.space
    _, slopes = differentiate(lambda qs: mechanism.tips(qs)[0], qs, free)
    eased = slopes / space.weights[free, None] ** 2
    system = slopes.transpose(0, 2, 1) @ eased + (0.15 * mechanism.length) ** 2 * np.eye(3)
    qs = qs.copy()
    qs[:, free] += (eased @ np.linalg.solve(system, offsets[..., None]))[..., 0]
    return space.limits.clip(qs)


def _samples(mechanism: Mechanism, goal: Floats, rng: np.random.Generator, used: int) -> Floats:
    """Draw configurations ever farther from the straight way, and in turn ones that back out of its ends."""
    count, limits, start = _SAMPLES_PER_SLICE, mechanism.space.limits, mechanism.start
    if used % 2:
        qs = start + rng.random((count, 1)) * (goal - start)
        pull = min(0.3 + used / 20, 1) * rng.random((count, 1))
        return limits.clip(qs + pull * (rng.uniform(limits.low, limits.high, qs.shape) - qs))
    qs = np.where(rng.random((count, 1)) < 0.7, goal, start)
    backwards = -mechanism.tips(qs)[1] @ mechanism.pointing
    offsets = _WITHDRAWAL * mechanism.length * rng.random((count, 1))
    offsets = offsets * unit(backwards + 0.6 * rng.normal(size=(count, 3)))
    return _displaced(mechanism, _displaced(mechanism, qs, offsets / 2), offsets / 2)
