"""Try networks on level ground. All is in the Model's units."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ...arrays import Floats
from ...geometry.rotations import norm
from ...motion.easing import ease
from ...progress import Progress, Steps
from ..engine import add_floor
from .animal import Animal
from .herd import TICK, Herd, describe_animal
from .judging import Log, judge
from .records import Gait, Network

EASING = 0.7  # seconds in which a gait sets in, or dies away
_WARM = 1.0  # seconds before the gait is judged
_TICKS_AT_ONCE = 5
_HOPELESS_AFTER, _HOPELESS_WAY = 2.0, 0.05
_SHOVE = 0.12  # a change of speed


class Course(NamedTuple):
    """What one trial asks. Each field may have a row for each network."""

    seconds: float
    bearings: Floats  # (..., 2) of its goal, in the first half and the second
    shoves: Floats  # (..., 3) added to its velocity, a third of the way in
    strictness: float = 1.0  # the power to which flaws count
    support: float = 0.0  # how much a beginner is steadied
    stops: bool = False  # whether it must also come to rest at the end


class Outcome(NamedTuple):
    """How N networks did."""

    gaits: list[Gait]
    distances: Floats  # (N,) from start to end, as the crow flies
    upright: Floats  # (N,) whether it lasted
    diverged: Floats  # (N,)


def random_course(rng: np.random.Generator, objective: str, seconds: float, count: int = 1) -> Course:
    """Every gait must be able to hold a heading. One that follows must also turn sharply."""
    bearings = np.sqrt(seconds) * np.array([0.42, 0.82]) if objective == "follow" else np.array([0.25, 0])
    bearings = bearings * rng.uniform(0.85, 1, (count, 2)) * rng.choice([-1, 1], (count, 1))
    return Course(seconds, bearings, _SHOVE * rng.normal(size=(count, 3)) * [1, 1, 0])


class Ground:
    """Where an animal makes its trials."""

    def __init__(self, animal: Animal) -> None:
        self.animal, self._compiled = animal, []
        for rough in (False, True):
            add_floor(spec := describe_animal(animal, rough))
            self._compiled.append(spec.compile())

    def run(
        self,
        networks: Sequence[Network],
        course: Course,
        objective: str,
        progress: Progress,
        rough: bool = True,
    ) -> Steps[Outcome]:
        """A `rough` trial takes longer steps, and ends early for those that are getting nowhere."""
        animal, ticks, feet = self.animal, round(course.seconds / TICK), list(self.animal.feet)
        herd = Herd(animal, self._compiled[rough], networks, animal.standing)
        soles, start, rows = animal.soles - animal.model.pivots[feet], herd.centres.copy(), []
        lasted, culled = np.zeros(len(networks)), np.zeros(len(networks), bool)
        for tick in range(ticks + course.stops * round(2 * EASING / TICK)):
            if tick % _TICKS_AT_ONCE == 0:
                yield progress
            if tick == ticks // 3:
                herd.velocities[:, :3] += course.shoves
            if rough and tick == round(_HOPELESS_AFTER / TICK):
                herd.stop(
                    culled := herd.going
                    & (herd.centres[:, 0] - start[:, 0] < _HOPELESS_WAY * (not animal.crawls))
                )
            if course.support:
                herd.steady(course.support)
            bearings = course.bearings[..., int(2 * tick > ticks)]
            herd.tick(bearings, ease(min(tick, ticks + EASING / TICK - tick) * TICK / EASING))
            if tick < ticks:
                heights = herd.places[:, feet, 2] + (herd.turns[:, feet, 6:] * soles).sum(-1)
                seen = herd.centres, herd.axes, herd.rates, herd.torques, herd.senses, herd.touching, heights
                rows.append([each.copy() for each in seen])
                lasted += herd.going / ticks
            if not herd.going.any():
                break
        rows += rows[-1:] * (ticks - len(rows))
        log = Log(*map(np.array, zip(*rows[round(_WARM / TICK) :], strict=True)))
        halves = 2 * np.arange(round(_WARM / TICK), ticks) > ticks
        asked = np.atleast_2d(course.bearings).T[halves.astype(int)]
        with np.errstate(all="ignore"):  # the numbers of those that diverged are not used
            scores, measures = judge(animal, log, asked, objective, course.strictness)
            ways = np.nan_to_num(log.centres[-1] - start)
        # Among failures, going farther or lasting longer is still better, so that there is a slope to climb.
        failures = np.where(culled, np.clip(ways[:, 0], -1, 1) / 4 - 0.5, lasted - 2)
        scores, measures = np.where(herd.going, scores, failures), measures | {"stride": herd.cycles}
        gaits = [
            Gait(network, _rounded(scores[row]), {key: _rounded(each[row]) for key, each in measures.items()})
            for row, network in enumerate(networks)
        ]
        return Outcome(gaits, norm(ways[:, :2]), herd.going | culled, herd.diverged)


def _rounded(value: float) -> float:
    return round(float(np.clip(np.nan_to_num(value), -1e3, 1e3)), 6)
