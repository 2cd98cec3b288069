"""Plan a Reach for a chain: aim, goal posture, path, timing, and a last check with the skin."""

from dataclasses import replace

import numpy as np
from scipy.interpolate import BSpline

from ..arrays import Floats
from ..body.skeleton import Pose
from ..errors import PlanningError
from ..geometry.rotations import norm
from ..geometry.world import World
from ..motion.motion import Contact, Motion
from ..motion.timing import SAMPLES_PER_FRAME, STATIONS, PacedStroke, join_strokes, snap
from ..motion.verification import check_start, first_fault, start_error
from ..progress import Progress, Steps
from ..reaching.task import Reach
from . import diagnosis
from .aims import aim_for
from .body import TIP_ZONE, ChainBody
from .goals import GoalFinder, Goals
from .mechanism import Mechanism
from .paths import arched, arcs_for, connect

_ROUNDS, _GOALS_PER_ROUND = 5, 3
_SAME_POSTURE = 0.3  # in the space's distance
_RESTING_TIP_DEPTH = 0.05  # an adult's metres
_TAKE_LEAN = 0.45  # radians by which a take shifts each joint's most comfortable angle


class _Stroke(PacedStroke):
    """One minimum-jerk movement of the working point along a curve."""

    def __init__(self, mechanism: Mechanism, curve: BSpline, fps: float) -> None:
        self._mechanism, self._curve, self.fps = mechanism, curve, fps
        qs = curve(STATIONS)
        steps = norm(np.diff(mechanism.tips(qs)[0], axis=0)) / mechanism.body.scale
        self._set_pace(steps, norm(np.diff(qs, axis=0)))

    def _sample(self, frames: int) -> Floats:
        return self._curve(self._places(np.linspace(0, 1, SAMPLES_PER_FRAME * frames + 1)))

    def _snap(self, qs: Floats) -> float:
        return snap(self._mechanism.body.skeleton, self._mechanism.poses(qs[::SAMPLES_PER_FRAME]), self.fps)


def plan_chain_reach(
    body: ChainBody, world: World, pose: Pose, task: Reach, fps: float, seed: int = 0, take: int = 0
) -> Steps[Motion]:
    """Plan from a pose. The same arguments give the same motion; each `take` above 0 gives a variant.

    Of the task, `target`, `orient`, `arrival`, `hold` and `go_back` apply.

    Raises:
        PlanningError: No motion was found; it says at which stage, and what was in the way.
    """
    yield Progress("Checking the start", 0.0)
    rng = np.random.default_rng([seed, take])
    mechanism = Mechanism(body, world, pose)
    resting = _resting_contacts(mechanism)
    lean = bool(take) * _TAKE_LEAN * rng.uniform(-1, 1, len(mechanism.start))
    rotation = task.target.rotation if task.orient else None
    finder = GoalFinder(mechanism, aim_for(mechanism, task.target, rng), rotation, lean)

    failures: list[PlanningError] = []
    tried: list[Goals] = []
    for effort in range(_ROUNDS):
        done = 1 - 0.9 * 0.6**effort
        goals = yield from finder.find(rng, min(effort / 2, 1.0), Progress("Finding a posture", done))
        tried.append(goals)
        for goal in _distinct(goals.qs[goals.arrived & goals.clear], mechanism.space.weights):
            ends = mechanism.poses(np.array([mechanism.start, goal]))
            if fault := first_fault(body, world, ends, resting, set()):
                failures.append(diagnosis.skin_fault(mechanism, fault, "posture"))
                continue
            space = mechanism.admitting(mechanism.space, goal)
            progress = Progress("Finding a path", done + 0.2 * (1 - done))
            way = yield from connect(mechanism, space, goal, rng, effort, progress)
            if way.curve is None:
                failures.append(diagnosis.no_path(mechanism, space, way.reached, goal))
                continue
            yield Progress("Verifying", done + 0.35 * (1 - done))
            curve = arched(mechanism, space, way.curve, arcs_for(mechanism, goal, take))
            stroke = _Stroke(mechanism, curve, fps)
            back = stroke.natural()[::-1] if task.go_back else None
            qs, phases = join_strokes(stroke.arriving(task.arrival), task.hold, back, fps)
            poses = mechanism.poses(qs)
            if fault := first_fault(body, world, poses, resting, set()):
                failures.append(diagnosis.skin_fault(mechanism, fault, "verify"))
                continue
            poses = poses[::SAMPLES_PER_FRAME]
            released = max(phase.last for phase in phases if phase.label != "return")
            contact = Contact(body.parts[body.chain.joints[-1]], phases[0].last, released)
            traces = {body.tip_name: body.working_point(poses)}
            return Motion(fps, poses, phases, (contact,), traces, phases[0].last)
    raise diagnosis.farthest(failures or [(yield from diagnosis.no_posture(finder, task, tried, rng))])


def _resting_contacts(mechanism: Mechanism) -> dict[int, float]:
    """Like `check_start`, but the tip may be sunk as far as a sole, together with a joint that lies in it."""
    body, skeleton, last = mechanism.body, mechanism.body.skeleton, mechanism.body.chain.joints[-1]
    if norm(body.tip - skeleton.positions[last]) < TIP_ZONE * body.scale:
        parents = np.where(np.arange(len(skeleton)) == last, -1, skeleton.parents)
        body = replace(body, skeleton=replace(skeleton, parents=parents))
    resting = check_start(body, mechanism.world, mechanism.pose)
    if sunk := mechanism.sunk_tip():
        if sunk.depth > _RESTING_TIP_DEPTH * body.scale:
            raise start_error(mechanism.body, sunk)
        resting[last] = max(resting.get(last, 0.0), sunk.depth)
    return resting


def _distinct(qs: Floats, weights: Floats) -> list[Floats]:
    """Return the first few of (G, 3 N) postures that differ from one another."""
    kept: list[Floats] = []
    for q in qs:
        if all(norm((q - other) * weights) > _SAME_POSTURE for other in kept):
            kept.append(q)
    return kept[:_GOALS_PER_ROUND]
