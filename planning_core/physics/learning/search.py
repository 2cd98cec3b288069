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
from .trials import Ground, random_course
from .wiring import Wiring

RANDOM_TRIALS = 240
_ROUND, _PARENTS, _EXAMS = 20, 7, 3  # trials
_SECONDS, _EXAM_SECONDS = 3.6, 8.0
_EXAM_EVERY = 4  # rounds
_FIRST_STEP, _LAST_STEP, _COOLING = 0.35, 0.07, 25.0  # against the spread of random networks, and rounds
_GAIN, _NEG = 1.0, 1.0
_LENIENT, _SCHOOLING = 0.4, 20
_SUPPORT, _WEANING = 1.2, 7
_HOPELESS = 0.15  # of the best score
_FAIR_ROUNDS = 8  # that each line gets before the best is favoured
_LEAST_SPEED = 0.03


def learn(animal: Animal, study: Study, trials: int, keep: Callable[[Study], None]) -> Steps[Study]:
    """Go on until a study has made at least so many trials. `keep` is given it after each round.

    Raises:
        PlanningError: The simulation diverges.
    """
    if study.trials >= trials:
        return study
    ground, wiring, first = Ground(animal), Wiring(animal), study.trials
    while study.trials < trials or (study.finds and not study.lines and trials > RANDOM_TRIALS):
        rng = np.random.default_rng([study.seed, study.trials])
        fraction = 0.9 * min((study.trials - first) / (trials - first), 1)
        if not study.lines and (study.trials < RANDOM_TRIALS or not study.finds):
            study = yield from _generate(
                ground, wiring, study, rng, Progress("Trying random networks", fraction)
            )
        elif not study.lines:
            study = yield from _begin_lines(ground, study, Progress("Choosing the best", fraction))
        else:
            best = study.gaits[:1]
            speed = best[0].measures["speed"] * animal.model.second if best else 0
            progress = Progress(f"Trial {study.trials}: {speed:.2f} m/s", fraction)
            study = yield from _refine(ground, wiring, study, rng, progress)
        keep(study)
    return study


def _generate(
    ground: Ground, wiring: Wiring, study: Study, rng: np.random.Generator, progress: Progress
) -> Steps[Study]:
    networks = [wiring.random(rng) for _ in range(_ROUND)]
    outcome = yield from ground.run(
        networks,
        random_course(rng, "speed", _SECONDS)._replace(
            strictness=_LENIENT, support=_SUPPORT * ground.animal.has_legs
        ),
        study.objective,
        progress,
    )
    if outcome.diverged.mean() > 0.5:
        raise PlanningError(
            "The simulation diverges. Lock the smallest bones on all axes under Bone > Inverse Kinematics, "
            "and clear the scale of any that have one.",
            "simulate",
        )
    ranked = sorted((*study.finds, *outcome.gaits), key=lambda each: -each.score)
    # Hopping is the easiest to find, and would otherwise crowd out every walk.
    usual = [each for each in ranked if each.network.alternates == ground.animal.has_legs]
    other = [each for each in ranked if each.network.alternates != ground.animal.has_legs and each.score > 0][
        :1
    ]
    finds = usual[: MOST_GAITS - len(other)] + other
    return study._replace(trials=study.trials + _ROUND, finds=tuple(finds))


def _begin_lines(ground: Ground, study: Study, progress: Progress) -> Steps[Study]:
    lines = []
    for find in study.finds:
        lines.append(Line((yield from _examine(ground, find.network, study, progress)), find.network, 0))
    return study._replace(trials=study.trials + _EXAMS * len(lines), finds=(), lines=tuple(lines))


def _examine(ground: Ground, network: Network, study: Study, progress: Progress) -> Steps[Gait]:
    """Judge a network on longer courses, which are the same each time. It must last on them all."""
    course = random_course(np.random.default_rng(0), study.objective, _EXAM_SECONDS, _EXAMS)._replace(
        stops=True
    )
    outcome = yield from ground.run([network] * _EXAMS, course, study.objective, progress, rough=False)
    measures = {
        key: round(float(np.mean([each.measures[key] for each in outcome.gaits])), 4) for key in MEASURES
    }
    score = float(np.mean([each.score for each in outcome.gaits]))
    is_gait = outcome.upright.all() and measures["speed"] > _LEAST_SPEED
    return Gait(network, round(score if is_gait else min(score, 0), 4), measures)


def _refine(
    ground: Ground, wiring: Wiring, study: Study, rng: np.random.Generator, progress: Progress
) -> Steps[Study]:
    """Try changes of one line's network in opposite pairs, and move it to a mean of the best."""
    index = _next_line(study.lines)
    best, latest, rounds = study.lines[index]
    if (
        rounds >= _FAIR_ROUNDS
        and rounds % _EXAM_EVERY == 0
        and study.gaits
        and best.score < _HOPELESS * study.gaits[0].score
    ):
        # It starts afresh as a distant cousin of the best, at another pace.
        leap = np.r_[
            rng.choice([-1, 1]), _FIRST_STEP * rng.normal(size=wiring.size(study.gaits[0].network) - 1)
        ]
        latest = wiring.changed(study.gaits[0].network, leap)
    step = _LAST_STEP + (_FIRST_STEP - _LAST_STEP) * np.exp(-rounds / _COOLING)
    changes = step * rng.normal(size=(_ROUND // 2, wiring.size(latest)))
    changes = np.vstack([changes, -changes])
    networks = [wiring.changed(latest, change) for change in changes]
    course = random_course(rng, study.objective, _SECONDS)._replace(
        strictness=min(_LENIENT + rounds / _SCHOOLING, 1),
        support=_SUPPORT * ground.animal.has_legs * max(1 - rounds / _WEANING, 0),
    )
    outcome = yield from ground.run(networks, course, study.objective, progress)
    parents = np.argsort([-each.score for each in outcome.gaits], kind="stable")
    shares = np.log(_ROUND / 2 + 0.5) - np.log(np.arange(_ROUND) + 1)
    shares = _GAIN * np.where(shares < 0, _NEG * shares, shares) / shares[shares > 0].sum()
    latest, trials = wiring.changed(latest, shares @ changes[parents]), study.trials + _ROUND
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
    return int(((rounds - _FAIR_ROUNDS / 2) * 2.5**ranks).argmin())
