"""Carry out a `simulate`: read the character with the velocity of its animation."""

import bpy
import numpy as np

from ...planning_core.body.skeleton import Pose
from ...planning_core.geometry.rotations import norm
from ...planning_core.motion.motion import Motion
from ...planning_core.physics.simulating.planner import plan_simulate
from ...planning_core.physics.simulating.task import Simulate
from ...planning_core.progress import Steps
from .. import pipeline
from ..baking.playback import play
from ..frames import excursion
from ..humanoids import humanoid_reader
from ..planners import Planner
from ..reading import Reading
from ..request import Request
from ..result import Result
from ..rig import Rig


def carry_out(request: Request) -> Steps[Result]:
    poses = list[Pose]()

    def read(request: Request, start: int) -> Reading:
        reading = humanoid_reader(request, start, "be simulated")
        poses.append(_lately(reading.rigs[0], start, reading.task.take_over))
        return reading

    def plan(reading: Reading, seed: int, _take: int) -> Steps[Motion]:
        return plan_simulate(reading.rigs[0].body, reading.world, poses[0], reading.task, reading.fps, seed)

    return pipeline.carry_out(request, Planner(plan, _seconds, read=read))


def _lately(rig: Rig, start: int, takes_over: bool) -> Pose:
    """Return the starting pose, after those of the two frames before if its keys lead up to it."""
    matrices = rig.matrices[None]
    if takes_over:
        scene = bpy.context.scene
        with excursion(scene, armature := scene.objects[rig.name]):
            keyed = play(scene, armature, rig, start + np.arange(-2, 1))
        # A pose that was changed by hand has no past.
        if np.allclose(
            keyed[-1], rig.matrices, atol=1e-3 * max(rig.body.scale, np.abs(rig.matrices[:, :3, :3]).max())
        ):
            matrices = np.concatenate([keyed[:-1], matrices])
    return rig.poses_from(matrices)


def _seconds(rig: Rig, task: Simulate) -> float:
    if task.end_frame is not None:
        return task.end_frame
    points = [rig.pose.positions[:1], *([] if task.path is None else [task.path])]
    points += [task.goal.position] if task.goal else []
    way = float(norm(np.diff(np.vstack(points), axis=0)).sum()) / (task.speed or rig.body.scale**0.5 * 3)
    return max([way, *(each.frame for each in task.commands), *(each.frame for each in task.pushes)]) + 4
