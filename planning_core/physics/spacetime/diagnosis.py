"""Say why no motion was found, by finding out which demand would have to give."""

from dataclasses import replace

import numpy as np

from ...errors import PlanningError, spell_length
from ...motion.motion import runs
from ...progress import Steps
from .figures import key_miss, muscle_use
from .frames import difference
from .problem import Problem, Solution
from .schedule import Schedule
from .solver import solve
from .staging import LANDING, tolerance_for
from .storyboard import Storyboard
from .task import MOST_STRENGTH

_KEY_MISS = 0.04  # the Model's metres
_RESTRAINT = 0.05  # body weights

_ITERATIONS = 40


def is_good(board: Storyboard, schedule: Schedule, solution: Solution) -> bool:
    misses = [key_miss(board, key, solution.coordinates) for key in schedule.keys]
    return solution.is_feasible and max(misses) < _KEY_MISS and solution.residuals["restraint"] < _RESTRAINT


def is_out_of_reach(solution: Solution) -> bool:
    """Tell whether it is the body's shape that fails, which neither timing nor strength would mend."""
    return bool(solution.unmet) and all(each.kind in ("contact", "limit") for each in solution.unmet)


def is_abrupt(problem: Problem, solution: Solution) -> bool:
    """Tell whether a motion presses against the wish for low accelerations."""
    steps = difference(solution.coordinates[:-1], solution.coordinates[1:])[:, 3:]
    return bool(np.abs(np.diff(steps, axis=0)).max() > problem.sharpest * problem.step**2)


def is_lopsided(solution: Solution) -> bool:
    """Tell whether a failure may be due to a restricted freedom."""
    is_pushed = solution.is_feasible and solution.residuals["restraint"] >= _RESTRAINT
    return is_pushed or is_out_of_reach(solution)


def diagnose(
    board: Storyboard, schedule: Schedule, problem: Problem, failed: Solution, hurdles: list[str]
) -> Steps[PlanningError]:
    """Solve again with one demand after another dropped, and blame the first that this cures."""
    clock, model = board.clock, problem.model

    def cure(eased: Problem) -> Steps[Solution | None]:
        solution = yield from solve(
            eased, _ITERATIONS, "Looking for the cause", tolerance=tolerance_for(eased)
        )
        return solution if is_good(board, schedule, solution) else None

    def without(eased: Problem, *names: str) -> Problem:
        return replace(eased, constraints=[each for each in eased.constraints if each.name not in names])

    def error(message: str, stage: str, sample: int, blocker: str | None = None) -> PlanningError:
        return PlanningError(
            message, stage, blocker, model.metre * model.centre_of_mass(problem.guess[sample])
        )

    if failed.is_feasible and failed.residuals["restraint"] >= _RESTRAINT:
        message = "All its joints bend in one plane, but its weight is off to one side, so it would topple."
        return error(f"{message} Balance it, or unlock another axis of a bone.", "weight", 0)
    if is_out_of_reach(failed):
        return error(_plain_cause(board, schedule, failed), "contacts", failed.unmet[0].sample)
    # Effort counts against strength, and must be made up for if the motion is to stay thrifty.
    mighty = replace(problem, strength=MOST_STRENGTH, effort=(MOST_STRENGTH / max(problem.strength, 1)) ** 2)
    if solution := (yield from cure(mighty)):
        use = muscle_use(problem, solution)
        sample, hinge = divmod(int(use.argmax()), use.shape[1])
        if use.max() > problem.strength:
            return error(
                f'The muscles are too weak: "{model.hinges[hinge].name}" gives out on frame '
                f"{clock.frame(sample)}. A strength of {_rounded_up(use.max()):g} would do. "
                "Or make it lighter, or ask for less.",
                "weight",
                sample,
            )
    landing = max((each.first for each in schedule.contacts), default=0)
    if any(each.name == LANDING for each in problem.constraints) and (
        yield from cure(without(problem, LANDING))
    ):
        return error(
            "It cannot land so softly. Raise landing_speed, or make the flight lower.", "timing", landing
        )
    gripping = replace(mighty, contacts=[each._replace(friction=20.0) for each in problem.contacts])
    worst = next(iter(failed.unmet), None)
    if worst and (yield from cure(gripping)):
        slip = next((each for each in (*failed.unmet, *failed.binding) if each.kind == "friction"), None)
        sample = (slip or worst).sample
        return error(
            f"{slip.name if slip else 'It'} would slip on frame {clock.frame(sample)}. "
            "Raise the friction, allow a longer flight, or shorten the way.",
            "contacts",
            sample,
        )
    if hurdles and (yield from cure(without(gripping, *hurdles))):
        hit = next((each for each in (*failed.unmet, *failed.binding) if each.name in hurdles), None)
        name = hit.name if hit else hurdles[0]
        message = (
            f"It cannot clear {name}. Allow a longer flight, lower that, or start and land farther from it."
        )
        return error(message, "path", hit.sample if hit else landing, name.strip('"'))
    if worst is None:
        key = max(schedule.keys, key=lambda key: key_miss(board, key, failed.coordinates))
        miss = spell_length(model.metre * key_miss(board, key, failed.coordinates))
        message = f"Physics does not allow {key.name}: the nearest motion misses it by {miss}."
        remedy = 'Change it or its frame, or set its match to "loose".'
        if key.sample == schedule.count - 1:
            remedy = "It ends at rest there, so balance the pose over what it stands on, or allow more time."
        return error(f"{message} {remedy}", "posture", key.sample)
    return error(_plain_cause(board, schedule, failed), "timing", worst.sample)


def _rounded_up(value: float) -> float:
    unit = 10.0 ** (np.floor(np.log10(value)) - 1)
    return float(round(np.ceil(value / unit) * unit, 6))


def _plain_cause(board: Storyboard, schedule: Schedule, failed: Solution) -> str:
    worst, frame = failed.unmet[0], board.clock.frame
    when = f"On frame {frame(worst.sample)}"
    if worst.kind == "contact":
        miss = spell_length(worst.amount * board.model.metre)
        return f"{when}, {worst.name} is {miss} off its contact. Change the contacts or the key poses."
    if worst.kind == "limit":
        return f'{when}, "{worst.name}" would bend past its limit. Widen that, or ask for less.'
    if worst.kind == "constraint" and worst.name != "the starting pose":
        return f"{when}, it cannot keep to {worst.name}. Make room, or ask for less."
    if not schedule.keys[0].supports:
        return "It starts in the air, from where it can only fall straight down. Stand it on the ground."
    for first, last in runs(schedule.airborne):
        if first - 2 * board.clock.per_beat <= worst.sample <= last + 1 + 2 * board.clock.per_beat:
            return (
                f"No push within its joints' range gives the flight from frame {frame(first)} to "
                f"{frame(last + 1)}, which is too far, too long or too short. Change the way or the timing, "
                "or lighten what it stands on."
            )
    return (
        f"{when} it would tip over or leave the ground: its contacts cannot give the force that this takes. "
        "Balance the key poses over them, or allow more time."
    )
