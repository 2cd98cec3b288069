"""Score how animals went in a trial. All is in the Model's units."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ...arrays import Floats
from ...motion.easing import GRAVITY
from .animal import Animal
from .herd import TICK, read_senses

_EAGERNESS = 1.35  # the power of speed. At 1, a timid gait without flaws beats a brisk one.
_RESTING_POWER = 0.15  # per unit of weight. Without it, the cheapest gait is one that hardly moves.
_SLIDING, _FLYING = 0.067, 0.1  # the slip of the firmest foot that halves a score, and what flight counts as
_CRAWLING = 0.25  # how much skating counts for a body that cannot move without sliding
_LIFT, _SNAP = 0.04, 170.0  # how high a foot should rise, and the angular acceleration that halves a score
_LEAST_HEIGHT, _LEAST_STANCE = 0.88, 0.25  # shares of its standing height, and of the time for each foot


class Log(NamedTuple):
    """What a Herd showed at each of T ticks. Arrays begin with (T, N)."""

    centres: Floats
    axes: Floats
    rates: Floats
    torques: Floats
    senses: Floats
    touching: Floats
    heights: Floats  # of the soles


def judge(
    animal: Animal, log: Log, bearings: Floats, objective: str, strictness: float
) -> tuple[Floats, dict[str, Floats]]:
    """Return (N,) scores and measures. `bearings` (T, N) or (T, 1) are the directions that were asked for."""
    moves = np.gradient(log.centres, TICK, axis=0)
    speed = (moves[..., 0] * np.cos(bearings) + moves[..., 1] * np.sin(bearings)).mean(0)
    power = np.abs(log.torques * log.rates).sum(-1).mean(0) / (animal.model.mass * GRAVITY)
    forces, slips, _ = read_senses(log.senses)
    slip = (forces * slips).sum((0, 2)) / (forces.sum((0, 2)) + 1e-9)
    worth = speed * np.abs(speed) ** (_EAGERNESS - 1)
    if objective == "efficiency":
        worth *= _RESTING_POWER / (power + _RESTING_POWER)
    flaws = np.array(list(_flaws(animal, log, bearings, speed, slip)))
    scores = np.where(worth > 0, worth / np.prod(1 + flaws, axis=0) ** strictness, 0.1 * worth)
    return scores, {"speed": speed, "cost": power / np.maximum(speed, 1e-3), "slip": slip}


def _flaws(animal: Animal, log: Log, bearings: Floats, speed: Floats, slip: Floats) -> Iterator[Floats]:
    """Yield what keeps each way of moving from looking like a gait. A flaw of 1 halves its score."""
    has_legs, (_, slips, scrapes) = animal.has_legs, read_senses(log.senses)
    # Skating: by the feet that bear its weight, by any that drag, and by even the firmest.
    drag = (slips * log.touching).sum((0, 2)) / (log.touching.sum((0, 2)) + 1)
    share = _CRAWLING if animal.crawls else 1
    yield share * (3 if has_legs else 1.5) * (slip + drag) / (np.abs(speed) + 0.2)
    firmest = np.where(log.touching, slips, np.inf).min(-1)
    yield share * np.where(np.isfinite(firmest), firmest, _FLYING * has_legs).mean(0) / _SLIDING
    # Touching the ground with anything else, going askew, and leaning.
    yield 3 * scrapes.mean(0)
    yield 4 * (1 - np.cos(np.arctan2(-log.axes[..., 0, 1], log.axes[..., 1, 1]) - bearings)).mean(0)
    yield (25 if has_legs else 3) * (1 - log.axes[..., 2, 2]).mean(0)
    # Jerking. At the scene's frame rate, a small animal's every move is more sudden.
    smooth = _SNAP * np.clip(animal.model.metre, 0.4, 1)
    snaps = np.abs(log.rates[2:] - log.rates[:-2]).max(-1) / (2 * TICK * smooth)
    yield (snaps**4).mean(0) ** 0.5
    if has_legs:  # Rocking, crouching, shuffling and limping.
        yield 0.2 * (np.diff(log.axes, axis=0) ** 2).sum((2, 3)).mean(0) / TICK**2
        standing = animal.model.centre_of_mass(animal.standing)[2]
        yield 4 * np.maximum(_LEAST_HEIGHT - log.centres[..., 2].mean(0) / standing, 0)
        yield np.maximum(1 - np.quantile(log.heights, 0.9, axis=0) / _LIFT, 0).mean(-1)
        yield 2 * np.maximum(1 - log.touching.mean(0) / _LEAST_STANCE, 0).mean(-1)
