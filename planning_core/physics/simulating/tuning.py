"""Tune a controller's gains for one character and task, by the cross-entropy method."""

from dataclasses import astuple

import numpy as np

from ...arrays import Floats
from ...errors import PlanningError
from ...progress import Progress, Steps, telling
from ..control.gains import Gains
from ..control.senses import TICK
from .trial import Record, Trial

_CANDIDATES, _ELITE = 8, 3
_SPREAD, _WIDEST = 0.15, 0.5  # of the gains' logarithms, round the usual ones
_LEAST_SECONDS, _MOST_SECONDS = 5.0, 20.0
_FALL = 10.0


def cost(record: Record) -> float:
    """Rate a run by its effort and its speed. Any fall is worse than none, and an early one worst."""
    upright = np.array(record.states) != "fall"
    if not upright.all():
        return _FALL * (2 - float(upright.mean()))
    steady = record.misses[len(record.misses) // 2 :]
    return float(100 * np.mean(record.efforts**2) + 2 * abs(steady.mean()))


def tuned(trial: Trial, rounds: int, rng: np.random.Generator) -> Steps[Gains]:
    """Return the best gains that were tried, which are no worse than the usual ones."""
    script, usual = trial.script(), np.array(astuple(Gains()))
    # It must see the last push ridden out, and a few strides at full speed.
    ticks = round(np.clip(script.last_event * TICK + 3, _LEAST_SECONDS, _MOST_SECONDS) / TICK)
    tried: list[tuple[float, Floats]] = []

    def rate(logs: Floats) -> Steps[None]:
        progress = Progress("Tuning the gains", 0.8 * len(tried) / (rounds * _CANDIDATES + 1))
        run = trial.run(Gains(*(usual * np.exp(logs)).tolist()), most_ticks=ticks)
        try:
            tried.append((cost((yield from telling(run, progress))), logs))
        except PlanningError:
            tried.append((np.inf, logs))

    middle, spread = np.zeros(len(usual)), np.full(len(usual), _SPREAD)
    yield from rate(middle)
    for _ in range(rounds):
        for logs in np.clip(rng.normal(middle, spread, (_CANDIDATES, len(usual))), -_WIDEST, _WIDEST):
            yield from rate(logs)
        tried.sort(key=lambda each: each[0])
        elite = np.array([logs for _, logs in tried[:_ELITE]])
        middle, spread = elite.mean(0), 0.5 * (spread + elite.std(0))
    return Gains(*(usual * np.exp(tried[0][1])).tolist())
