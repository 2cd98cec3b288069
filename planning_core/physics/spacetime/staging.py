"""From a Schedule to a Problem: the guess, and what the animator wishes."""

import numpy as np

from ...arrays import Floats
from ...body.body import Body
from ...motion.easing import GRAVITY
from ...motion.motion import runs
from .constraints import arriving, key_pose
from .frames import blended, difference
from .performer import admitting
from .problem import Constraint, Problem, freedom
from .schedule import Schedule
from .storyboard import Storyboard
from .task import Optimize

LANDING = "the landing speed"
# Weights of wishes, for samples as far apart as this.
_USUAL_STEP = 1 / 24
# Posed by eye, a key is a few millimetres off its contacts, so even an exact one is just a very stiff wish.
_EXACT, _LOOSE = 5e3, 3.0
_POSTURE, _SUPPLE_POSTURE, _HUMAN_POSTURE = 0.02, 0.3, 0.12
_GIVING = "knee bend", "hip swing"
_KNEE_PER_SECOND, _DEEPEST_KNEE = 2.8, 1.6  # radians of bend, by the time in the air
# Seconds from a take-off and from a landing, and the share of that bend then.
_CROUCH, _CUSHION = ((-0.6, -0.25, -0.08), (0, 1, 0.3)), ((0, 0.17, 0.55), (0.35, 1, 0))
_SMOOTHNESS, _TOLERANCE_PER_HINGE = 2e-5, 1.5e-4
# Radians per second² of the World. A body smaller than this share of an adult cannot leap so gently.
_SNAP, _SMALLEST = np.radians(17_500), 0.4
_GENTLENESS = 0.02  # for one body weight, shared among all points


def staged(board: Storyboard, schedule: Schedule, task: Optimize) -> Problem:
    """Return the Problem without any clearance."""
    keys, step, count = schedule.keys, board.clock.step, schedule.count
    poses = np.array([key.coordinates for key in keys])
    model, guess = admitting(board.model, poses), _guess(schedule, step)
    dense, is_human = _USUAL_STEP / step, isinstance(board.performer.body, Body)
    is_supple = board.performer.forward is None
    posture = _HUMAN_POSTURE if is_human else _SUPPLE_POSTURE if is_supple else _POSTURE
    constraints = [
        key_pose(keys[0].name, [0], keys[0].coordinates),
        # Of motions that cost nearly the same, this picks the one without idle gestures.
        key_pose("posture", range(count), guess, place=False, turn=is_supple, weight=posture),
        Constraint(
            "heading",
            range(count),
            lambda frames: difference(guess, frames.coordinates)[..., 5:6],
            0,
            0,
            _LOOSE,
        ),
    ]
    for key in keys[1:]:
        where = key.name, [key.sample], key.coordinates
        if key.match == "loose":
            constraints.append(key_pose(*where, weight=dense * _LOOSE))
        elif key.match == "exact" or (key.match == "auto" and key.supports):
            constraints.append(key_pose(*where, weight=dense * _EXACT))
            # An error of the root moves the whole body.
            constraints.append(key_pose(*where, hinges=(), weight=dense * 5 * _EXACT))
        elif key.match != "guess":
            constraints.append(key_pose(*where, place=False, turn=False, weight=dense * _EXACT))
            constraints.append(
                key_pose(*where, hinges=(), weight=dense * 10 * _LOOSE * (key.match == "auto"))
            )
    if is_human:
        constraints.append(_giving_legs(board, schedule))
    if task.landing_speed:
        speed = task.landing_speed * model.second / model.metre
        constraints += [
            arriving(LANDING, each.first, each.link, each.points, speed, each.normal)
            for each in schedule.contacts
            if each.first > 0
        ]
    forward, points = board.performer.forward, np.zeros(count)
    for each in schedule.contacts:
        points[each.first : each.last + 1] += len(each.points)
    return Problem(
        model,
        step,
        guess,
        schedule.contacts,
        constraints,
        None if forward is None else freedom(model, range(len(model.hinges)), forward),
        task.strength,
        _SMOOTHNESS,
        _GENTLENESS * max(points.max(), 1),
        ends_at_rest=not schedule.airborne[-1],
        sharpest=_SNAP * float(np.clip(model.metre, _SMALLEST, 1)) * max(dense, 1),
    )


def tolerance_for(problem: Problem) -> float:
    """With many hinges a step is dear, and the last few percent of effort are spread too thin to be seen."""
    return _TOLERANCE_PER_HINGE * len(problem.model.hinges)


def _giving_legs(board: Storyboard, schedule: Schedule) -> Constraint:
    """Locked joints bear a leap for no effort at all, but no person would let them."""
    hinges = [index for index, hinge in enumerate(board.model.hinges) if hinge.name.endswith(_GIVING)]
    times, least = board.clock.step * np.arange(schedule.count), np.full(schedule.count, -np.inf)
    for first, last in runs(schedule.airborne):
        depth = min(_KNEE_PER_SECOND * (times[last + 1] - times[first]), _DEEPEST_KNEE)
        for moment, (offsets, shares) in ((first, _CROUCH), (last + 1, _CUSHION)):
            wanted = depth * np.interp(times - times[moment], offsets, shares, -np.inf, -np.inf)
            least = np.maximum(least, wanted)
    return Constraint(
        "legs", range(len(times)), lambda frames: frames.angles[..., hinges], least[:, None], weight=_LOOSE
    )


def _guess(schedule: Schedule, step: float) -> Floats:
    """Ease from key to key, and fly on parabolas."""
    keys = schedule.keys
    guess = blended(
        np.array([key.sample for key in keys]), np.array([key.coordinates for key in keys]), schedule.count
    )
    for first, last in runs(schedule.airborne):
        times = step * np.arange(last + 2 - first)
        guess[first : last + 2, :3] = np.linspace(guess[first, :3], guess[last + 1, :3], len(times))
        guess[first : last + 2, 2] += 0.5 * GRAVITY * times * (times[-1] - times)
    return guess
