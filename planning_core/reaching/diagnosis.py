"""Say why a reach failed: at which stage, what was in the way, and how near it came."""

from functools import partial

import numpy as np

from ..arrays import Floats
from ..body.body import ARM_PARTS
from ..body.collision import RADIUS, check_states
from ..body.space import Space
from ..body.whole_body import WholeBody
from ..errors import PlanningError, spell_length
from ..geometry.rotations import norm
from ..motion.verification import Intrusion
from ..search.failure import path_failure
from .aims import Aim
from .comfort import Comfort
from .goals import Goals, closest_approach
from .task import Reach

_STAGES = ("target", "posture", "path", "verify")
_PRESSED = 0.008  # an adult's metres: a part this near to an obstacle is held back by it
_MOVE_CLOSER = "Move the character or the target closer."


def refuse_out_of_range(whole: WholeBody, task: Reach, choices: list[list[Aim]]) -> None:
    """Fail at once where not even a body stretched in a line from its feet could reach."""
    leg = whole.body.anatomy.legs[0]
    hip, ankle = (
        whole.pose.positions[leg.upper],
        whole.pose.carry(whole.body.skeleton, leg.end, leg.end_position),
    )

    def shortfall(aim: Aim) -> float:
        arm = whole.arms[aim.side]
        stretched = sum(leg.lengths) + 1.3 * norm(arm.shoulder - hip) + arm.reach
        return float(norm(aim.positions - ankle).min() - stretched)

    if (least := min(max(map(shortfall, aims)) for aims in choices)) > 0:
        raise PlanningError(
            f"The target is out of reach by more than {spell_length(least)}. {_MOVE_CLOSER}",
            "target",
            point=task.target.position,
            closest=least,
        )


class Diagnosis:
    """Keeps the failure that got farthest: the latest stage, and within it the nearest miss."""

    def __init__(self, whole: WholeBody, task: Reach) -> None:
        self._whole, self._task = whole, task
        self._failures: list[PlanningError] = []

    def no_posture(self, comfort: Comfort, space: Space, goals: Goals) -> None:
        whole, point = self._whole, self._task.target.position
        nearest, closest = closest_approach(comfort, space, goals)
        near, blocker = spell_length(closest), None
        ends, radii = whole.body.capsule_ends(whole.poses(nearest)), space.collider.capsules[:, RADIUS]
        gaps = space.world.nearest(ends[:, 0], ends[:, 1], radii + whole.body.scale).distances - radii
        gaps[(radii == 0) | whole.of_kind("shin")] = np.inf
        for side in {0, 1}.difference(aim.side for aim in comfort.aims):
            gaps[whole.of_kind(*ARM_PARTS, side=side)] = np.inf  # an idle arm brushing something is no cause
        # A wall keeps the hand from getting near enough to press on it; the goals then pass through it.
        verdicts = check_states(space.collider, space.world.tree, goals.qs)
        through = np.flatnonzero((verdicts >= 0) & (verdicts < len(radii)))
        if (pressed := gaps.min() < _PRESSED * whole.body.scale) or len(through):
            culprit = (
                (nearest, int(gaps.argmin())) if pressed else (goals.qs[through[0]], verdicts[through[0]])
            )
            cause, blocker, point = whole.explain(space, *culprit)
            message = f"No posture reaches the target: {cause}; closest {near}. Make room, or move it."
        elif self._task.orient and closest < 0.1 * whole.body.scale:
            message = f"The hand cannot take the target's rotation there; closest {near}. Turn the target."
        elif min(norm(arm.shoulder - point) / arm.reach for arm in whole.arms) < 0.7:
            message = f"The target is too close to the body; closest {near}. Move it away."
        else:
            message = f"The target is out of reach with both feet planted; closest {near}. {_MOVE_CLOSER}"
        self._failures.append(PlanningError(message, "posture", blocker, point, closest))

    def no_path(self, space: Space, sides: tuple[int, ...], reached: Floats, goal: Floats) -> None:
        whole = self._whole
        poses = whole.poses(np.vstack([reached, goal]))
        palms = np.array([whole.body.palm(poses, side) for side in sides])
        misses = norm(palms[:, :-1] - palms[:, -1:]).max(0)
        point, explain = self._task.target.position, partial(whole.explain, space)
        self._failures.append(path_failure(space, reached, misses, goal, point, explain))

    def skin_fault(self, fault: Intrusion) -> None:
        part = self._whole.body.parts[fault.joint]
        message = f'Every motion found takes the skin of the {part} into "{fault.obstacle}". Make room there.'
        self._failures.append(PlanningError(message, "verify", fault.obstacle, fault.point))

    def error(self) -> PlanningError:
        def standing(failure: PlanningError) -> tuple[int, float]:
            return -_STAGES.index(failure.stage), np.inf if failure.closest is None else failure.closest

        return min(self._failures, key=standing)
