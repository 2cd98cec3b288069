"""Say why a reach failed: at which stage, what was in the way, and how near it came."""

import numpy as np

from ..arrays import Floats
from ..body.collision import CLEAR, check_path, check_states
from ..body.space import Space
from ..body.whole_body import WholeBody
from ..errors import PlanningError, spell_length
from ..geometry.rotations import norm
from ..motion.verification import Intrusion
from .aims import Aim
from .goals import Goals
from .task import Reach

_STAGES = ("target", "posture", "path", "verify")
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

    def no_posture(self, space: Space, goals: Goals) -> None:
        clear = space.valid(goals.qs)
        closest = float(goals.misses[clear].min()) if clear.any() else None
        near = "" if closest is None else f"; closest {spell_length(closest)}"
        # What stops the nearest posture is what it would run into by going on to the unobstructed one.
        nearest = goals.qs[np.where(clear, goals.misses, np.inf).argmin()]
        onward = np.linspace(nearest, goals.unobstructed, 20)
        verdicts = check_states(space.collider, space.world.tree, onward)
        blocked = np.flatnonzero(verdicts != CLEAR)
        in_world = [row for row in blocked if 0 <= verdicts[row] < len(space.collider.capsules)]
        if in_world or (len(blocked) and closest is None):
            row = (in_world or list(blocked))[0]
            cause, blocker, point = self._whole.explain(space, onward[row], verdicts[row])
            message = f"No posture reaches the target: {cause}{near}. Make room, or move the target."
            self._failures.append(PlanningError(message, "posture", blocker, point, closest))
        elif self._task.orient and (closest or 0) < 0.03 * self._whole.body.scale:
            message = f"The wrist cannot turn to the target's rotation{near}. Turn the target."
            self._failures.append(
                PlanningError(message, "posture", None, self._task.target.position, closest)
            )
        else:
            message = f"The target is out of reach with both feet planted{near}. {_MOVE_CLOSER}"
            self._failures.append(
                PlanningError(message, "posture", None, self._task.target.position, closest)
            )

    def no_path(self, space: Space, sides: tuple[int, ...], reached: Floats, goal: Floats) -> None:
        whole = self._whole
        poses = whole.poses(np.vstack([reached, goal]))
        palms = np.array([whole.body.palm(poses, side) for side in sides])
        misses = norm(palms[:, :-1] - palms[:, -1:]).max(0)
        nearest, closest = reached[misses.argmin()], float(misses.min())
        verdict, fraction = check_path(space.collider, space.world.tree, np.array([nearest, goal]))
        cause, blocker, point = "the way is too tight for a smooth movement", None, self._task.target.position
        if verdict != CLEAR:
            cause, blocker, point = whole.explain(space, nearest + fraction * (goal - nearest), verdict)
        near = spell_length(closest)
        message = f"No path to the target: {cause}; closest {near}. Make room, or try another seed."
        self._failures.append(PlanningError(message, "path", blocker, point, closest))

    def skin_fault(self, fault: Intrusion) -> None:
        part = self._whole.body.parts[fault.joint]
        message = f'Every motion found takes the skin of the {part} into "{fault.obstacle}". Make room there.'
        self._failures.append(PlanningError(message, "verify", fault.obstacle, fault.point))

    def error(self) -> PlanningError:
        def standing(failure: PlanningError) -> tuple[int, float]:
            return -_STAGES.index(failure.stage), np.inf if failure.closest is None else failure.closest

        return min(self._failures, key=standing)
