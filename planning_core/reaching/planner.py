"""Plan a Reach: aims, goal postures, a path, its timing, and a last check with the skin."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.interpolate import BSpline

from ..arrays import Floats
from ..body import coordinates as co
from ..body.body import Body
from ..body.collision import RADIUS
from ..body.linkage import forward_kinematics
from ..body.shell import Part
from ..body.skeleton import Pose
from ..body.space import Space
from ..body.vocabulary import SIDES
from ..body.whole_body import WholeBody
from ..geometry.rotations import apply, inverse, norm, unit
from ..geometry.world import World
from ..motion.motion import Contact, Motion, Phase
from ..motion.timing import SAMPLES_PER_FRAME, join_strokes
from ..motion.verification import Intrusion, check_start, first_fault
from ..progress import Progress, Steps
from ..search.lessons import Lesson
from .aims import Aim, aims_for, hand_choices
from .comfort import Comfort
from .diagnosis import Diagnosis, refuse_out_of_range
from .goals import Goals, find_goals
from .paths import connect
from .performance import Stroke
from .recall import HABITS, learn, recall
from .task import Reach

_ROUNDS = 8
_EASY = 2.5  # discomfort below which the other hand is not even considered
_OTHER_HAND = 1.0  # and by how much it must be the better one


@dataclass
class _Attempt:
    """One choice of hands."""

    sides: tuple[int, ...]
    comfort: Comfort
    space: Space
    guides: list[Floats]  # the postures of similar reaches


def plan_reach(
    body: Body,
    world: World,
    pose: Pose,
    task: Reach,
    fps: float,
    seed: int = 0,
    take: int = 0,
    lessons: Sequence[Lesson] = (),
) -> Steps[Motion]:
    """Plan from a pose. The same arguments give the same motion.

    Take 0 is the most natural reach, and each later one has a manner of its own. Take 0 is guided by
    the `lessons`, if the task uses experience.

    Raises:
        PlanningError: No motion was found; it says at which stage, and what was in the way.
    """
    yield Progress("Checking the start", 0.0)
    rng = np.random.default_rng([seed, take])
    resting = check_start(body, world, pose)
    whole = WholeBody(body, world, pose)
    attempts = []
    for sides in hand_choices(whole, task)[:: -1 if take % 4 == 3 else 1]:
        aims = aims_for(whole, task, sides, rng)
        point = np.mean([aim.positions[0] for aim in aims], axis=0)
        guides = recall(whole, sides, point, lessons) if task.experience != "off" and not take else []
        attempts.append(
            _Attempt(sides, Comfort(whole, task, aims, take), space_for_touching(whole, aims), guides)
        )
    refuse_out_of_range(whole, task, [attempt.comfort.aims for attempt in attempts])

    diagnosis = Diagnosis(whole, task)
    for round_number in range(_ROUNDS):
        variety, done = min(round_number / 3, 1.0), 1 - 0.9 * 0.6**round_number
        found: list[tuple[float, _Attempt, Goals]] = []
        for rank, attempt in enumerate(attempts):
            habits = [guide[-1] for guide in attempt.guides[:HABITS]]
            goals = yield from find_goals(
                attempt.comfort, attempt.space, rng, variety, Progress("Finding a posture", done), habits
            )
            if not goals.valid.any():
                if round_number in (1, _ROUNDS - 1):  # finding out why costs as much as a round
                    diagnosis.no_posture(attempt.comfort, attempt.space, goals)
                if round_number == 0:
                    break  # the likelier hand gets a second try before the other gets its first
                continue
            found.append((goals.costs[goals.valid][0] + _OTHER_HAND * rank, attempt, goals))
            if found[-1][0] < _EASY:
                break
        for _, attempt, goals in sorted(found, key=lambda entry: entry[0]):
            ends = goals.best(round_number)
            progress = Progress("Finding a path", done + 0.2 * (1 - done))
            slices = 24 + 16 * round_number
            way = yield from connect(
                whole, attempt.space, attempt.sides, whole.start, ends, rng, slices, progress, attempt.guides
            )
            attempt.guides = []  # if another round is needed, they have misled
            if way.curve is None:
                diagnosis.no_path(attempt.space, attempt.sides, way.reached, ends[0])
                continue
            qs, phases = yield from _perform(whole, attempt, task, way.curve, fps, rng, progress)
            yield Progress("Verifying", done + 0.35 * (1 - done))
            poses = whole.poses(qs)
            touching = {aim.side for aim in attempt.comfort.aims if aim.standoff}
            if (fault := first_fault(body, world, poses, resting, touching)) is None:
                poses = poses[::SAMPLES_PER_FRAME]
                traces = {SIDES[side]: body.palm(poses, side) for side in attempt.sides}
                contacts, learns = _contacts(whole, attempt.sides, qs, phases), task.experience == "learn"
                lesson = learn(whole, attempt.space, attempt.sides, way.curve) if learns else None
                return Motion(fps, poses, phases, contacts, traces, phases[0].last, lesson=lesson)
            diagnosis.skin_fault(fault)
            attempt.space = _thickened(whole, attempt.space, fault)
    raise diagnosis.error()


def _perform(
    whole: WholeBody,
    attempt: _Attempt,
    task: Reach,
    curve: BSpline,
    fps: float,
    rng: np.random.Generator,
    progress: Progress,
) -> Steps[tuple[Floats, tuple[Phase, ...]]]:
    """Return the samples of the reach, the hold and the return, and which frames each takes."""
    outward = Stroke(whole, attempt.space, curve, attempt.sides, attempt.comfort.sight, fps).arriving(
        task.arrival
    )
    back = None
    if task.go_back:
        way = yield from _way_back(whole, attempt, task, curve, rng, progress)
        back = Stroke(whole, attempt.space, way, attempt.sides, None, fps).natural()
    return join_strokes(outward, task.hold, back, fps)


def _way_back(
    whole: WholeBody,
    attempt: _Attempt,
    task: Reach,
    curve: BSpline,
    rng: np.random.Generator,
    progress: Progress,
) -> Steps[BSpline]:
    """Return to the start, but with arms hanging where that was a T- or A-pose."""
    at_ease = Comfort(whole, task, [])
    if at_ease.hanging:
        goals = yield from find_goals(at_ease, attempt.space, rng, 0.0, progress)
        if goals.valid.any():
            way = yield from connect(
                whole, attempt.space, attempt.sides, curve(1.0), goals.qs[goals.valid], rng, 40, progress
            )
            if way.curve is not None:
                return way.curve
    return BSpline(curve.t, curve.c[::-1], curve.k)


def _contacts(
    whole: WholeBody, sides: tuple[int, ...], qs: Floats, phases: tuple[Phase, ...]
) -> tuple[Contact, ...]:
    landed = int(qs[::SAMPLES_PER_FRAME, co.SETTLE].round(6).argmax())
    feet = [
        Contact(Part("foot", side), landed * bool(whole.stance.landings[side].any()), phases[-1].last)
        for side in range(2)
    ]
    released = max(phase.last for phase in phases if phase.label != "return")
    hands = [Contact(Part("hand", side), phases[0].last, released) for side in sides]
    return (*hands, *feet * whole.stance.standing)


def space_for_touching(whole: WholeBody, aims: list[Aim]) -> Space:
    """Draw back the capsules of a hand that is to press on something, since they bulge beyond its palm."""
    collider = whole.space.collider
    capsules = collider.capsules.copy()
    for aim in aims:
        if aim.standoff:
            arm, flat = whole.arms[aim.side], whole.start.copy()
            flat[[co.RELAX[aim.side], co.FLATTEN[aim.side]]] = 1
            own = np.flatnonzero(whole.of_kind("hand", "finger", side=aim.side) & ~whole.body.capsules.gear)
            normal = arm.hand_axes[:, 1]
            heights = ((whole.body.capsule_ends(whole.poses(flat))[own] - arm.palm) @ normal) + capsules[
                own, RADIUS, None
            ]
            excess = np.maximum(heights - aim.standoff + 0.0035 * whole.body.scale, 0)
            back = apply(
                inverse(forward_kinematics(whole.linkage, flat, collider.capsule_links[own]).rotations),
                normal,
            )
            capsules[own, :6] -= (excess[..., None] * back[:, None]).reshape(-1, 6)
            # The forearm's cap would reach under the heel of the hand.
            forearm = arm.wrist - arm.elbow
            for capsule in np.flatnonzero(whole.of_kind("forearm", side=aim.side)):
                ends = capsules[capsule, :6].reshape(2, 3)
                beyond = ends @ unit(forearm) + 1.3 * capsules[capsule, RADIUS] - norm(forearm)
                ends -= np.maximum(beyond, 0)[:, None] * unit(forearm)
    return whole.reshaped(whole.space, capsules)


def _thickened(whole: WholeBody, space: Space, fault: Intrusion) -> Space:
    """Grow the capsules whose skin got out of them."""
    capsules = space.collider.capsules.copy()
    own = (whole.body.capsules.joints == fault.joint) & (capsules[:, RADIUS] > 0)
    capsules[own, RADIUS] += min(fault.depth, 0.015 * whole.body.scale)
    return whole.reshaped(space, capsules)
