"""Carry out a Give: the pipeline of a move, with a planner of its own."""

from ..planning_core.manipulation.giving import plan_give
from ..planning_core.motion.motion import Motion
from ..planning_core.progress import Steps
from . import pipeline
from .planners import Planner, characters_of
from .reading import Reading
from .request import Request
from .result import Result


def _give(reading: Reading, seed: int, _take: int) -> Steps[Motion]:
    _, world, marks, task, fps, _warnings, cargo, *_ = reading
    assert cargo
    return plan_give(characters_of(reading), world, cargo.prop, task, fps, seed, marks, cargo.marks)


def carry_out(request: Request) -> Steps[Result]:
    return pipeline.carry_out(request, Planner(_give, lambda _, task: (task.arrival or 8) + 2, waits=True))
