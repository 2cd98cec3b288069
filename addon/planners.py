"""What differs between the kinds of task: the body that each needs, its planner, and how long it may take."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Any

import bpy

from ..planning_core.body.body import Body
from ..planning_core.chains.planner import plan_chain_reach
from ..planning_core.geometry.rotations import norm
from ..planning_core.geometry.world import World
from ..planning_core.locomotion.marks import Mark
from ..planning_core.locomotion.planner import plan_traverse
from ..planning_core.motion.motion import Motion
from ..planning_core.progress import Steps
from ..planning_core.reaching.approach import plan_reach_with_steps
from .rig import Rig, read_rig

_DISTINCT = 0.03  # an adult's metres, by which some joint must be elsewhere for a take to count


class ReachPlanner:
    def read(
        self,
        armature: bpy.types.Object,
        depsgraph: bpy.types.Depsgraph,
        values: dict[str, Any],
        dropped: Collection[int] = (),
    ) -> Rig:
        return read_rig(armature, depsgraph, values["bone"], values["chain_length"], dropped)

    def seconds(self, rig: Rig, task: Any) -> float:
        """Return about how long the motion will last."""
        return float((task.arrival or 3) + task.hold + 3 * task.go_back)

    def handing_back(self, task: Any) -> Any:
        """Return the task as it must be if other animation takes over after it, or None if that cannot be."""
        # A blend knows nothing of obstacles, so the hand comes out along a planned path first.
        return replace(task, go_back=True, step=False)

    def plan(
        self, rig: Rig, world: World, task: Any, fps: float, seed: int, take: int, marks: Sequence[Mark]
    ) -> Steps[Motion]:
        if isinstance(rig.body, Body):
            return plan_reach_with_steps(rig.body, world, rig.pose, task, fps, seed, take, marks)
        return plan_chain_reach(rig.body, world, rig.pose, task, fps, seed, take)

    def differ(self, rig: Rig, first: Motion, second: Motion) -> bool:
        ends = [each.poses.positions[each.arrival] for each in (first, second)]
        return bool(norm(ends[0] - ends[1]).max() > _DISTINCT * rig.body.scale)


class TraversePlanner(ReachPlanner):
    def read(
        self,
        armature: bpy.types.Object,
        depsgraph: bpy.types.Depsgraph,
        values: dict[str, Any],
        dropped: Collection[int] = (),
    ) -> Rig:
        return read_rig(armature, depsgraph, dropped=dropped, on_legs=True)

    def seconds(self, rig: Rig, task: Any) -> float:
        distance = norm(task.goal.position - rig.pose.positions[min(rig.body.parts)]) / rig.body.scale
        return float(task.arrival or min(2 + distance, 60))

    def handing_back(self, task: Any) -> Any:
        return None

    def plan(
        self, rig: Rig, world: World, task: Any, fps: float, seed: int, take: int, marks: Sequence[Mark]
    ) -> Steps[Motion]:
        return plan_traverse(rig.body, world, rig.pose, task, fps, seed, take, marks)

    def differ(self, rig: Rig, first: Motion, second: Motion) -> bool:
        shared = min(len(first), len(second))
        return bool(
            norm(first.poses.positions[:shared] - second.poses.positions[:shared]).max()
            > _DISTINCT * rig.body.scale
        )


PLANNERS = {"reach": ReachPlanner(), "traverse": TraversePlanner()}
