"""Carry out a Go, by the means that suits the way."""

from dataclasses import replace

import bpy
import numpy as np

from ...planning_core.arrays import Floats
from ...planning_core.body.body import Body
from ...planning_core.errors import PlanningError
from ...planning_core.geometry.lines import distances_along
from ...planning_core.geometry.rotations import norm
from ...planning_core.geometry.world import World
from ...planning_core.motion.motion import Motion
from ...planning_core.navigation.planner import Journey
from ...planning_core.progress import Steps
from ...planning_core.shots.avoiding import LONGEST_WAIT, Way, as_it_ends
from .. import pipeline
from ..crowds.records import all_points
from ..frames import visiting
from ..lookup import find_character
from ..navigating import navigate
from ..planners import PLANNERS, Planner
from ..reading import Reading, read_scene
from ..request import Request, all_fields
from ..result import Result
from ..slicing import READING, in_steps
from ..traffic import read_traffic

# In an adult's metres. A clip needs a few strides, and has none for stairs.
_FEW_STEPS, _A_STAIR, _A_TREAD = 2.0, 0.1, 0.3
_ROUNDS = 4


class _UnevenError(PlanningError):
    """The clips have a way, but it is not over open ground."""


def carry_out(request: Request) -> Steps[Result]:
    """With the means "auto", the error is that of contact planning, which tries the most."""
    yield READING
    means, errors = request.values["means"], list[PlanningError]()
    order = [means] if means != "auto" else (yield from in_steps(lambda: _order(request)))
    while order:
        each = order.pop(0)
        try:
            if each == "contacts":
                result = yield from pipeline.carry_out(_as("traverse", request), _planner(request))
            else:
                judge = _on_open_ground if order else lambda _: None
                result = yield from navigate(_as("navigate", request), judge)
            return replace(result, figures={"means": each})
        except _UnevenError:
            order.append("clips")  # they are the last resort
        except PlanningError as error:
            errors.insert(0 if each == "contacts" else len(errors), error)
    raise errors[0]


def _as(kind: str, request: Request) -> Request:
    own = vars(request.options)
    values = {
        each.name: request.values.get(each.name, each.default)
        for each in all_fields(kind)
        if each.name not in own
    }
    return replace(request, kind=kind, values=values)


def _order(request: Request) -> list[str]:
    scene, start = bpy.context.scene, _start(request)
    with pipeline.untweaked(request), visiting(scene, find_character(scene, request.character), start):
        (rig,), world, _, task, *_ = read_scene(_as("traverse", request), start)
    if not isinstance(rig.body, Body):
        return ["contacts"]
    ankles = rig.pose.positions[[leg.end for leg in rig.body.anatomy.legs]].mean(0)
    is_near = norm((task.goal.position - ankles)[:2]) < _FEW_STEPS * rig.body.scale
    is_uneven = _has_stairs(world, ankles, task.goal.position, rig.body.scale) and not task.goal.obstacle
    return ["contacts", "clips"] if is_near or is_uneven else ["clips", "contacts"]


def _has_stairs(world: World, start: Floats, goal: Floats, scale: float) -> bool:
    """Tell whether the goal is on another level, with steps in a straight line to it. That spares a route."""
    if abs(goal[2] - start[2]) < 2 * _A_STAIR * scale:
        return False
    line = np.linspace(
        start, goal, min(round(float(norm(goal - start)) / (0.5 * _A_STAIR * scale)), 2000) + 2
    )
    tops, bottoms = line.copy(), line.copy()
    tops[:, 2], bottoms[:, 2] = line[:, 2].max() + _A_STAIR * scale, line[:, 2].min() - scale
    hits = world.crossings(tops, bottoms)
    heights = hits.points[hits.triangles >= 0, 2] / scale
    return len(heights) > 1 and min(np.abs(np.diff(heights)).max(), abs(heights[-1] - heights[0])) > _A_STAIR


def _start(request: Request) -> int:
    start = request.options.start_frame
    return int(bpy.context.scene.frame_current if start is None else start)


def _on_open_ground(journey: Journey) -> None:
    path = journey.path / journey.puppet.scale
    along = distances_along(path[:, :2])
    if np.abs(np.interp(along + _A_TREAD, along, path[:, 2]) - path[:, 2]).max() > _A_STAIR:
        raise _UnevenError("The way has steps in it.", "route")


def _planner(request: Request) -> Planner:
    traverse, start = PLANNERS["traverse"], _start(request)

    def plan(reading: Reading, seed: int, take: int) -> Steps[Motion]:
        """Walk round what stays in the way, and wait for what passes."""
        rig, fps = reading.rigs[0], reading.fps
        seconds = 1.5 * traverse.seconds(rig, reading.task) + 0.5 * LONGEST_WAIT
        crowds = [each.name for each in all_points(bpy.context.scene)]
        world, passers = yield from read_traffic(
            rig, crowds, request.options, reading.world, start, seconds, fps
        )
        floor, task, delay = float(rig.pose.positions[:, 2].min()), reading.task, 0
        for _ in range(_ROUNDS):
            motion = yield from traverse.plan(reading._replace(world=world, task=task), seed, take)
            way = Way(rig.body, motion.poses, fps)
            if (blocker := way.blocker(passers, delay)) is None:
                return motion.delayed(delay)
            if (needed := way.least_delay(passers)) is None:
                stays = way.blocker(passers, round(LONGEST_WAIT * fps)) or blocker
                world = yield from World.in_steps(
                    [*world.obstacles, *as_it_ends(stays, floor, rig.body.scale)]
                )
            elif reading.task.arrival is None:
                return motion.delayed(needed)
            elif (left := reading.task.arrival - needed / fps) > 0:
                task, delay = replace(task, arrival=left), needed
        raise PlanningError(
            f'"{rig.name}" cannot get past "{blocker.name}" in time. Choose another start or arrival frame.',
            "timing",
            blocker.name,
        )

    return traverse._replace(plan=plan)
