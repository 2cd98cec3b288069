"""Say why a chain's reach failed: at which stage, what was in the way, and how near it came."""

from dataclasses import replace

import numpy as np

from ..arrays import Floats
from ..body.collision import CLEAR, RADIUS, check_states
from ..body.space import Space
from ..errors import PlanningError, spell_length
from ..geometry.rotations import norm
from ..motion.verification import Intrusion
from ..progress import Progress, Steps
from ..reaching.task import Reach
from ..search.failure import path_failure
from .goals import GoalFinder, Goals
from .mechanism import Mechanism


def no_posture(
    finder: GoalFinder, task: Reach, tried: list[Goals], rng: np.random.Generator
) -> Steps[PlanningError]:
    """Solve again as if nothing were solid: what that posture hits is to blame, or else the limits are."""
    mechanism, collider = finder.mechanism, finder.space.collider
    capsules = collider.capsules.copy()
    capsules[:, RADIUS] = 0
    ghost = collider._replace(capsules=capsules, pairs=collider.pairs[:0], pair_distances=np.zeros(0))
    progress = Progress("Finding what is in the way", 0.95)
    goals = yield from finder.find(rng, 1.0, progress, replace(finder.space, collider=ghost))

    # A posture that was pulled into something counts for as far as it gets on its way there.
    ends = np.vstack([each.qs for each in (*tried, goals)])
    qs = (mechanism.start + np.linspace(0, 1, 41)[:, None, None] * (ends - mechanism.start)).reshape(
        -1, ends.shape[1]
    )
    tips = mechanism.tips(qs[mechanism.space.valid(qs)])[0]
    closest = float(norm(tips[:, None] - finder.aim.positions).min())
    near = spell_length(closest)
    verdicts = check_states(collider, mechanism.world.tree, goals.qs)
    if len(blocked := np.flatnonzero(goals.arrived & (verdicts != CLEAR))):
        cause, blocker, point = mechanism.explain(goals.qs[blocked[0]], int(verdicts[blocked[0]]))
        message = f"No posture reaches the target: {cause}; closest {near}. Make room, or move it."
        return PlanningError(message, "posture", blocker, point, closest)
    wanted, verb = (
        ("take the target's place and rotation", "Turn or move")
        if task.orient
        else ("reach the target", "Move")
    )
    message = (
        f'"{mechanism.body.tip_name}" cannot {wanted} within the limits of its chain; closest {near}. '
        f"{verb} the target, raise chain_length, or set wider limits under Bone > Inverse Kinematics."
    )
    return PlanningError(message, "posture", None, task.target.position, closest)


def no_path(mechanism: Mechanism, space: Space, reached: Floats, goal: Floats) -> PlanningError:
    """Blame what lies between the goal and the nearest of the configurations that the search reached."""
    point = mechanism.tips(goal)[0]
    misses = norm(mechanism.tips(reached)[0] - point)
    return path_failure(space, reached, misses, goal, point, mechanism.explain)


def skin_fault(mechanism: Mechanism, fault: Intrusion, stage: str) -> PlanningError:
    """Report skin inside an obstacle, at the goal (stage "posture") or on the way ("verify")."""
    what = "posture" if stage == "posture" else "motion"
    part = mechanism.body.parts[fault.joint]
    message = f'Every {what} found takes the skin of {part} into "{fault.obstacle}". Make room there.'
    return PlanningError(message, stage, fault.obstacle, fault.point)


def farthest(failures: list[PlanningError]) -> PlanningError:
    """Return the failure of the latest stage, and within it the nearest miss."""
    stages = ("verify", "path", "posture")
    return min(failures, key=lambda each: (stages.index(each.stage), each.closest or np.inf))
