"""Solve a spacetime Problem (Witkin and Kass) by sequential quadratic programming.

The rows that must hold begin as soft penalties, under which a rough guess can change freely, and are
stiffened in stages. Each step is damped as by Levenberg and Marquardt, and corrected for curvature.
"""

from collections.abc import Generator
from typing import NamedTuple

import numpy as np
from scipy.linalg import LinAlgError

from ...arrays import Floats
from ...errors import PlanningError
from ...progress import Progress, Steps, telling
from ..model import ROOT_VELOCITIES
from .problem import Problem, Solution
from .quadratic import Step, Terms, best_step
from .transcription import State, Transcription


class _Stage(NamedTuple):
    give: float
    price: float
    share: float  # of the budget, by which it ends
    enough: float  # the share of the cost below which a step's gain ends it


_STAGES = (_Stage(1e-1, 1e1, 0.2, 1e-2), _Stage(1e-3, 1e2, 0.7, 5e-4), _Stage(1e-7, 1e3, 1.0, 5e-4))
_PUSH_DAMPING, _LEAST_DAMPING, _MOST_DAMPING = 0.02, 1e-3, 1e7
_CORRECTIONS = 4


def solve(
    problem: Problem,
    iterations: int = 80,
    stage: str = "Optimising",
    *,
    is_near: bool = False,
    tolerance: float = 0.0,
) -> Steps[Solution]:
    """Return the best motion found within a budget of iterations. Look at its `is_feasible`.

    If the guess `is_near`, such as the answer to a slightly different Problem, the softest stage is skipped.
    A `tolerance` ends each stage as soon as a step gains less than that share of the cost.

    Raises:
        PlanningError: The numbers blew up.
    """
    diverged = PlanningError(
        "The optimisation diverged. Look for extreme masses, strengths or poses.", "timing"
    )
    if not np.isfinite(problem.guess).all():
        raise diverged
    work = Transcription(problem)
    state, damping, done = work.start(), 1.0, 0
    values = work.values(state)
    multipliers, has_converged = np.zeros(len(values)), False
    for give, price, share, least in _STAGES[is_near:]:
        enough = max(least, tolerance)
        terms, has_converged = work.rows.terms(give, price), False
        while done < max(share * iterations, 1) and not has_converged:
            progress, done, cost = Progress(stage, done / iterations), done + 1, terms.cost(values)
            if not np.isfinite(cost):
                raise diverged
            steps = _iterate(work, state, values, terms, damping, 0.1 * enough * cost + 1e-9)
            try:
                state, values, damping, step = yield from telling(steps, progress)
            except LinAlgError:
                raise diverged from None
            multipliers, gain = step.multipliers, cost - terms.cost(values)
            has_converged = gain < enough * cost + 1e-9
    return _solution(work, state, values, multipliers, done, has_converged)


def _iterate(
    work: Transcription, state: State, values: Floats, terms: Terms, damping: float, accuracy: float
) -> Generator[None, None, tuple[State, Floats, float, Step]]:
    """Take one step that lowers the cost, if there is one. Returns the next damping too."""
    slopes, cost = (yield from work.slopes(state)), terms.cost(values)
    while True:
        dampings = damping * np.where(work.is_push, _PUSH_DAMPING, 1)
        step = yield from best_step(work.pattern, slopes, values, terms, dampings, accuracy)
        linear = work.pattern.times(slopes, step.change)
        promised = cost - terms.cost(values + linear)
        if not np.isfinite(promised):
            raise LinAlgError
        if promised < accuracy:
            return state, values, damping, step
        for length in (1.0, 0.5, 0.2):
            change, best = length * step.change, (cost, state, values)
            for _ in range(_CORRECTIONS):
                yield
                tried = work.advanced(state, change)
                found = work.values(tried)
                if (spent := terms.cost(found)) < best[0]:
                    best = spent, tried, found
                if not np.isfinite(spent) or cost - spent > 0.9 * promised:
                    break
                errors = found - values - work.pattern.times(slopes, change)
                change = length * step.change + step.correction(work.pattern, slopes, errors)
            if (kept := (cost - best[0]) / promised) > 0.1 * length:
                factor = 2 / length if length < 1 else 0.3 if kept > 0.7 else 1 if kept > 0.35 else 2
                return best[1], best[2], max(factor * damping, _LEAST_DAMPING), step
        if damping > _MOST_DAMPING:
            return state, values, damping, step
        damping *= 20


def _solution(
    work: Transcription, state: State, values: Floats, multipliers: Floats, done: int, has_converged: bool
) -> Solution:
    needed, forces = work.needed(state) * (work.shares > 0), []
    for samples, slots in work.slots:
        forces.append(np.zeros((len(needed), slots.shape[1], 3)))
        forces[-1][samples[:, 0]] = work.weight * state.pushes[samples, slots]
    root, free = needed[:, :ROOT_VELOCITIES] / work.weight, work.ways[:ROOT_VELOCITIES]
    restraint = float(np.abs(root - root @ free @ np.linalg.pinv(free)).max())
    torques = needed[:, ROOT_VELOCITIES:]
    return Solution(
        state.coordinates,
        torques,
        tuple(forces),
        float((work.shares * (torques[:, work.moving] / work.strengths) ** 2).sum()),
        work.rows.residuals(values) | {"restraint": restraint},
        *work.rows.verdict(values, multipliers),
        done,
        has_converged,
    )
