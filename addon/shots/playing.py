"""Carry out a Play."""

from ...planning_core.motion.motion import Motion
from ...planning_core.progress import Progress, Steps
from ...planning_core.shots.playing import plan_play
from .. import pipeline
from ..analysis import read_clip
from ..humanoids import humanoid_reader
from ..planners import Planner
from ..reading import Reading
from ..request import Request
from ..result import Result
from ..slicing import in_steps


def carry_out(request: Request) -> Steps[Result]:
    yield (progress := Progress("Reading the clip", 0.0))
    clip = yield from in_steps(lambda: read_clip(request.values["clip"], request.character), progress)

    def plan(reading: Reading, _seed: int, _take: int) -> Steps[Motion]:
        (rig,), world, _, task, fps, *_ = reading
        return plan_play(rig.body, world, rig.pose, task, clip, fps)

    seconds = len(clip.poses.positions) / clip.fps
    planner = Planner(plan, lambda _, task: task.repeat * seconds / task.speed + 1, read=humanoid_reader)
    return (yield from pipeline.carry_out(request, planner))
