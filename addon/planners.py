"""What differs between the kinds of task: the body that each needs, its planner, and how long it may take."""

from collections.abc import Callable, Collection
from dataclasses import replace
from typing import Any, NamedTuple

import bpy

from ..planning_core.body.body import Body
from ..planning_core.chains.planner import plan_chain_reach
from ..planning_core.geometry.rotations import norm
from ..planning_core.locomotion.planner import plan_traverse
from ..planning_core.locomotion.task import Traverse
from ..planning_core.motion.motion import Motion
from ..planning_core.progress import Steps
from ..planning_core.reaching.approach import plan_reach_with_steps
from ..planning_core.reaching.task import Reach
from .rig import Rig, read_rig

_DISTINCT = 0.03  # an adult's metres, by which some joint must be elsewhere for a take to count


class Planner(NamedTuple):
    plan: Callable[..., Steps[Motion]]  # takes a body, world, pose, task, frame rate, seed, take and marks
    seconds: Callable[[Rig, Any], float]  # about how long a task's motion will last
    # Gives the task as it must be if other animation takes over after it, or None if that cannot be.
    handing_back: Callable[[Any], Any]
    on_legs: bool  # whether a rig that is no humanoid is read as an animal, rather than as a chain

    def read(self, armature: bpy.types.Object, values: dict[str, Any], dropped: Collection[int] = ()) -> Rig:
        depsgraph, chain = bpy.context.evaluated_depsgraph_get(), values.get("chain_length", 0)
        return read_rig(armature, depsgraph, values.get("bone"), chain, dropped, self.on_legs)


def differ(rig: Rig, first: Motion, second: Motion) -> bool:
    """Tell whether two takes are worth keeping both: they arrive differently, or travel differently."""
    shared = slice(min(len(first), len(second)))
    places = [each.poses.positions[shared if first.travels else each.arrival] for each in (first, second)]
    return bool(norm(places[0] - places[1]).max() > _DISTINCT * rig.body.scale)


def _plan_reach(body: Any, *arguments: Any) -> Steps[Motion]:
    return (
        plan_reach_with_steps(body, *arguments)
        if isinstance(body, Body)
        else plan_chain_reach(body, *arguments[:-1])
    )


def _reach_seconds(_: Rig, task: Reach) -> float:
    return (task.arrival or 3) + task.hold + 3 * task.go_back


def _traverse_seconds(rig: Rig, task: Traverse) -> float:
    distance = float(norm(task.goal.position - rig.pose.positions[min(rig.body.parts)])) / rig.body.scale
    return task.arrival or min(2 + distance, 60.0)


PLANNERS = {
    # A blend knows nothing of obstacles, so the hand comes out along a planned path first.
    "reach": Planner(
        _plan_reach, _reach_seconds, lambda task: replace(task, go_back=True, step=False), False
    ),
    "traverse": Planner(plan_traverse, _traverse_seconds, lambda _: None, True),
}
