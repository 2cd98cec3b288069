"""Find gaits: try random networks, and then refine the best few at random.

A round depends only on the Study before it, so learning that is stopped and resumed ends as it would have.
"""

from collections.abc import Callable

import numpy as np

from ...errors import PlanningError
from ...progress import Progress, Steps
from .animal import Animal
from .records import MEASURES, Gait, Line, Network, Study
from .task import MOST_GAITS
from .trials import Course, Ground, random_course
from .wiring import Wiring

RANDOM_TRIALS = 240
_ROUND, _EXAMS = 20, 3  # trials
_SECONDS, _EXAM_SECONDS = 3.6, 8.0
_FIRST_STEP, _LAST_STEP = 0.35, 0.11  # against the spread of random networks
# In rounds of one line: between exams, before the best is favoured, and over which steps shrink.
_EXAM_EVERY, _FAIR_ROUNDS, _COOLING = 4, 8, 20
# A beginner's flaws are partly forgiven, and on legs it is steadied, for so many rounds.
_LENIENCE, _SCHOOLING = 0.6, 12
_SUPPORT, _WEANING = 0.55, 6
_FAVOUR = 2.5  # how many more turns a line gets than the next best
_HOPELESS, _LEAP = 0.15, 0.2  # the share of the best score below which a line starts afresh, and how far off
_LEAST_SPEED = 0.03


def learn(animal: Animal, study: Study, trials: int, keep: Callable[[Study], None]) -> Steps[Study]:
    """Go on until a study has made at least so many trials. `keep` is given it after each round.

    Unless `trials` is 0, all the random networks are tried and the best are examined.

    Raises:
        PlanningError: The simulation diverges.
    """
    trials, first = trials and max(trials, RANDOM_TRIALS + 1), study.trials
    if first >= trials:
        return study
    ground, wiring = Ground(animal), Wiring(animal)
    while study.trials < trials:
        rng = np.random.default_rng([study.seed, study.trials])
        progress = Progress("Trying random networks", 0.9 * (study.trials - first) / (trials - first))
        if study.lines:
            speeds = [f": {each.measures['speed'] * animal.model.second:.2f} m/s" for each in study.gaits]
            progress = progress._replace(stage=f"Trial {study.trials}{speeds[0] if speeds else ''}")
            study = yield from _refine(ground, wiring, study, rng, progress)
        elif study.trials < RANDOM_TRIALS or not study.finds:
            study = yield from _generate(ground, wiring, study, rng, progress)
        else:
            study = yield from _begin_lines(ground, study, progress)
        keep(study)
    return study


def _lesson(ground: Ground, rng: np.random.Generator, objective: str, rounds: int) -> Course:
    """Return a course for a line that has had so many rounds."""
    return random_course(rng, objective, _SECONDS)._replace(
        strictness=1 - _LENIENCE * max(1 - rounds / _SCHOOLING, 0),
        support=_SUPPORT * ground.animal.has_legs * max(1 - rounds / _WEANING, 0),
    )


def _generate(
    ground: Ground, wiring: Wiring, study: Study, rng: np.random.Generator, progress: Progress
) -> Steps[Study]:
    networks = [wiring.random(rng) for _ in range(_ROUND)]
    outcome = yield from ground.run(networks, _lesson(ground, rng, "speed", 0), study.objective, progress)
    if outcome.diverged.mean() > 0.5:
        raise PlanningError(
            "The simulation diverges. Lock the smallest bones on all axes under Bone > Inverse Kinematics, "
            "and clear the scale of any that have one.",
            "simulate",
        )
    # On legs, hopping is the easiest to find, and would otherwise crowd out every walk.
    ranked = sorted((*study.finds, *outcome.gaits), key=lambda each: -each.score)
    usual = [each for each in ranked if each.network.alternates == ground.animal.has_legs]
    others = [each for each in ranked if each.network.alternates != ground.animal.has_legs]
    odd_one = others[:1] if others and others[0].score > 0 else []
    finds = (*usual[: MOST_GAITS - len(odd_one)], *odd_one)
    return study._replace(trials=study.trials + _ROUND, finds=finds)


def _begin_lines(ground: Ground, study: Study, progress: Progress) -> Steps[Study]:
    lines = []
    for find in study.finds:
        lines.append(Line((yield from _examine(ground, find.network, study, progress)), find.network, 0))
    return study._replace(trials=study.trials + _EXAMS * len(lines), finds=(), lines=tuple(lines))


def _examine(ground: Ground, network: Network, study: Study, progress: Progress) -> Steps[Gait]:
    """Judge a network unaided on longer courses, which are the same each time. It must last on them all."""
    course = random_course(np.random.default_rng(0), study.objective, _EXAM_SECONDS, _EXAMS)
    networks, course = [network] * _EXAMS, course._replace(stops=True)
    gaits, _, upright, _ = yield from ground.run(networks, course, study.objective, progress, rough=False)
    measures = {key: round(float(np.mean([each.measures[key] for each in gaits])), 4) for key in MEASURES}
    score = float(np.mean([each.score for each in gaits]))
    is_gait = upright.all() and measures["speed"] > _LEAST_SPEED
    return Gait(network, round(score if is_gait else min(score, 0), 6), measures)


def _refine(
    ground: Ground, wiring: Wiring, study: Study, rng: np.random.Generator, progress: Progress
) -> Steps[Study]:
    """Try changes of one line's network in opposite pairs. It moves to the better, and from the worse."""
    index = _next_line(study.lines)
    best, latest, rounds = study.lines[index]
    is_due = rounds >= _FAIR_ROUNDS and rounds % (2 * _EXAM_EVERY) == 0
    if is_due and study.gaits and best.score < _HOPELESS * study.gaits[0].score:
        latest = study.gaits[0].network  # it goes on as a cousin of the best, at another pace
        leap = np.r_[rng.choice([-1, 1]), _LEAP * rng.normal(size=wiring.size(latest) - 1)]
        latest = wiring.changed(latest, leap)
    step = _LAST_STEP + (_FIRST_STEP - _LAST_STEP) * np.exp(-rounds / _COOLING)
    changes = step * rng.normal(size=(_ROUND // 2, wiring.size(latest)))
    changes = np.vstack([changes, -changes])
    networks = [wiring.changed(latest, change) for change in changes]
    course = _lesson(ground, rng, study.objective, rounds)
    outcome = yield from ground.run(networks, course, study.objective, progress)
    ranked = changes[np.argsort([-each.score for each in outcome.gaits], kind="stable")]
    shares = np.log((_ROUND + 1) / 2) - np.log(np.arange(_ROUND) + 1)
    latest, trials = wiring.changed(latest, shares @ ranked / shares[shares > 0].sum()), study.trials + _ROUND
    if (rounds + 1) % _EXAM_EVERY == 0:
        examined = yield from _examine(ground, latest, study, progress)
        best, trials = max(best, examined, key=lambda each: each.score), trials + _EXAMS
    lines = (*study.lines[:index], Line(best, latest, rounds + 1), *study.lines[index + 1 :])
    return study._replace(trials=trials, lines=lines)


def _next_line(lines: tuple[Line, ...]) -> int:
    """Lines take turns from exam to exam. After a fair start, better ones get more turns."""
    rounds = np.array([line.rounds for line in lines])
    if (rounds % _EXAM_EVERY).any():
        return int((rounds % _EXAM_EVERY).argmax())
    if rounds.min() < _FAIR_ROUNDS:
        return int(rounds.argmin())
    ranks = np.argsort(np.argsort([-line.best.score for line in lines], kind="stable"))
    return int(((rounds - _FAIR_ROUNDS / 2) * _FAVOUR**ranks).argmin())
