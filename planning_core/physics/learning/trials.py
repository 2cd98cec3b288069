"""Try networks on level ground, and judge how they go. All is in the Model's units."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ...arrays import Floats
from ...geometry.rotations import norm
from ...progress import Progress, Steps
from ..engine import add_floor
from ..model import GRAVITY
from .animal import Animal
from .herd import TICK, Herd, describe_animal, read_senses
from .records import Gait, Network

EASING = 0.7  # seconds in which a gait sets in, or dies away
_WARM = 1.0  # seconds before the gait is judged
_TICKS_AT_ONCE = 5
_HOPELESS_AFTER, _HOPELESS_WAY = 2.0, 0.05
_SHOVE = 0.12  # a change of speed
_RESTING_POWER = 0.15  # per unit of weight. Without it, the cheapest gait is one that hardly moves.
_LIFT, _SNAP = 0.04, 170.0  # how high a foot should rise, and the angular acceleration that is still smooth

_K = [3, 15, 0.1]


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
    """Every gait must be able to hold a heading. One that follows must turn sharply to both sides."""
    turns = rng.uniform(0.6, 1, (count, 2)) * [1, -1] * rng.choice([-1, 1], (count, 1))
    shoves = _SHOVE * rng.normal(size=(count, 3)) * [1, 1, 0]
    return Course(seconds, np.cumsum(turns * (1.1 if objective == "follow" else 0.2), axis=1), shoves)


def eased(share: Floats | float) -> Floats:
    share = np.clip(share, 0, 1)
    return share * share * (3 - 2 * share)


class Ground:
    """Where an animal makes its trials."""

    def __init__(self, animal: Animal) -> None:
        self.animal, self._compiled = animal, []
        for rough in (False, True):
            add_floor(spec := describe_animal(animal, rough))
            self._compiled.append(spec.compile())
        # Seen at the scene's frame rate, a small animal's every move is more sudden.
        self._snap = _SNAP * float(np.clip(animal.model.metre, 0.4, 1))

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
                herd.stop(culled := herd.going & (herd.centres[:, 0] - start[:, 0] < _HOPELESS_WAY))
            if course.support:
                herd.steady(course.support)
            bearings = course.bearings[..., int(2 * tick > ticks)]
            herd.tick(bearings, eased(min(tick, ticks + EASING / TICK - tick) * TICK / EASING))
            if tick < ticks:
                heights = herd.places[:, feet, 2] + (herd.turns[:, feet, 6:] * soles).sum(-1)
                seen = herd.centres, herd.axes, herd.rates, herd.torques, herd.senses, herd.touching, heights
                rows.append([each.copy() for each in seen])
                lasted += herd.going / ticks
            if not herd.going.any():
                break
        rows += rows[-1:] * (ticks - len(rows))
        with np.errstate(all="ignore"):  # the numbers of those that diverged are not used
            log = _Log(*map(np.array, zip(*rows, strict=True)))
            scores, measures = self._judge(log, course, objective)
            ways = np.nan_to_num(log.centres[-1] - start)
        # One that falls is still better the longer it lasts, so that there is a slope to climb.
        scores = np.where(
            herd.going, scores, np.where(culled, np.clip(ways[:, 0], -1, 1) / 4 - 0.5, lasted - 2)
        )
        gaits = [
            Gait(
                network,
                _rounded(score),
                {key: _rounded(each[row]) for key, each in measures.items()} | {"stride": round(cycle, 4)},
            )
            for row, (network, score, cycle) in enumerate(
                zip(networks, scores, herd.cycles.tolist(), strict=True)
            )
        ]
        return Outcome(gaits, norm(ways[:, :2]), herd.going | culled, herd.diverged)

    def _judge(self, log: "_Log", course: Course, objective: str) -> tuple[Floats, dict[str, Floats]]:
        ticks, first = len(log.centres), round(_WARM / TICK)
        halves = (2 * np.arange(first, ticks) > ticks).astype(int)
        bearings = np.atleast_2d(course.bearings).T[halves]
        moves = np.diff(log.centres[first - 1 :], axis=0) / TICK
        log = _Log(*(each[first:] for each in log))
        speed = (moves[..., 0] * np.cos(bearings) + moves[..., 1] * np.sin(bearings)).mean(0)
        power = np.abs(log.torques * log.rates).sum(-1).mean(0) / (self.animal.model.mass * GRAVITY)
        forces, slips, _ = read_senses(log.senses)
        slip = (forces * slips).sum((0, 2)) / (forces.sum((0, 2)) + 1e-9)
        flaws = dict(self._flaws(log, speed, slip))
        askew = np.arctan2(-log.axes[..., 0, 1], log.axes[..., 1, 1]) - bearings
        flaws["askew"] = (3 if objective == "follow" else 4) * (1 - np.cos(askew)).mean(0)
        worth = 3 * speed * _RESTING_POWER / (power + _RESTING_POWER) if objective == "efficiency" else speed
        self.flaws = flaws
        scores = np.where(
            worth > 0,
            worth / np.prod(1 + np.array(list(flaws.values())), axis=0) ** course.strictness,
            0.1 * worth,
        )
        return scores, {"speed": speed, "cost": power / np.maximum(speed, 1e-3), "slip": slip}

    def _flaws(self, log: "_Log", speed: Floats, slip: Floats) -> Iterator[tuple[str, Floats]]:
        """Yield what keeps a way of moving from looking like a gait. A flaw of 1 halves its score."""
        has_legs, (_, slips, scrapes) = self.animal.has_legs, read_senses(log.senses)
        pace = np.abs(speed) + 0.2
        drag = (slips * log.touching).sum((0, 2)) / (log.touching.sum((0, 2)) + 1)
        yield "skating", (_K[0] if has_legs else _K[0] / 2) * (slip + drag) / pace
        firmest = np.where(log.touching, slips, np.inf).min(-1)
        yield "unfooted", _K[1] * np.where(np.isfinite(firmest), firmest, _K[2] * has_legs).mean(0)
        yield "scraping", 3 * scrapes.mean(0)
        yield "leaning", (25 if has_legs else 3) * (1 - log.axes[..., 2, 2]).mean(0)
        if has_legs:
            yield "rocking", 0.4 * (np.diff(log.axes, axis=0) ** 2).sum((2, 3)).mean(0) / (2 * TICK**2)
            rest = self.animal.model.centre_of_mass(self.animal.standing)[2]
            yield "crouching", 4 * np.maximum(0.88 - log.centres[..., 2].mean(0) / rest, 0)
            yield "shuffling", np.maximum(1 - np.quantile(log.heights, 0.9, axis=0) / _LIFT, 0).mean(-1)
            yield "limping", 2 * np.maximum(1 - log.touching.mean(0) / 0.25, 0).mean(-1)
        snaps = np.abs(log.rates[2:] - log.rates[:-2]).max(-1) / (2 * TICK * self._snap)
        yield "snapping", (snaps**4).mean(0) ** 0.5


class _Log(NamedTuple):
    """What a Herd showed at each of T ticks. Arrays begin with (T, N)."""

    centres: Floats
    axes: Floats
    rates: Floats
    torques: Floats
    senses: Floats
    touching: Floats
    heights: Floats  # of the soles


def _rounded(value: float) -> float:
    return round(float(np.clip(np.nan_to_num(value), -1e3, 1e3)), 4)
