"""Carry out a Jump or a Vault."""

from typing import Any

from ...planning_core.body.body import Body
from ...planning_core.geometry.rotations import norm
from ...planning_core.motion.motion import Motion
from ...planning_core.physics.leaping.planner import plan_jump, plan_vault
from ...planning_core.physics.leaping.task import Jump
from ...planning_core.progress import Steps
from .. import pipeline
from ..humanoids import humanoid_reader
from ..planners import Planner
from ..reading import Reading
from ..request import Request
from ..result import Result
from ..rig import Rig


def carry_out(request: Request) -> Steps[Result]:
    return pipeline.carry_out(request, Planner(_plan, _seconds, read=humanoid_reader))


def _plan(reading: Reading, seed: int, _take: int) -> Steps[Motion]:
    (rig,), world, marks, task, fps, *_ = reading
    assert isinstance(rig.body, Body)
    planner = plan_jump if isinstance(task, Jump) else plan_vault
    return planner(rig.body, world, rig.pose, task, fps, seed, marks)


def _seconds(rig: Rig, task: Any) -> float:
    target, scale = task.goal if isinstance(task, Jump) else task.over, rig.body.scale
    distance = float(norm(target.position - rig.pose.positions[min(rig.body.parts)])) / scale
    return min(distance, 60.0) + 3 * float(scale**0.5)
