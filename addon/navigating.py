"""Carry out a Navigate: read the characters and the clips, route them among what moves, and key them."""

import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

import bpy

from ..planning_core.errors import InputError, PlanningError
from ..planning_core.fields import Target
from ..planning_core.geometry.rotations import norm
from ..planning_core.geometry.world import World
from ..planning_core.navigation.edits import Region
from ..planning_core.navigation.library import Library
from ..planning_core.navigation.planner import Journey, Walker, plan_navigation
from ..planning_core.progress import Progress, Steps
from . import overlay
from .analysis import read_library
from .baking.bake import must_blend, rehearse
from .baking.journeys import key_journeys, prepare_journeys
from .baking.roots import why_fixed
from .baking.strips import planned_strips, plays_only_journeys
from .checkup import ending_warnings, frozen_warnings
from .frames import others_as_keyed, visiting
from .lookup import find_character, find_object
from .pipeline import check_length, hiding_warnings, keyed_objects, show_failure, untweaked
from .reading import Reading, read_scene
from .regions import read_regions
from .request import LONGEST_SECONDS, Request
from .result import Result, numbered_phases
from .slicing import READING, in_steps
from .traffic import read_traffic

_SLOW_PACE, _SPARE_SECONDS = 0.7, 10.0  # an adult's metres a second in a straight line; for starts and waits
_MOST_WARNINGS = 10
_ON_THE_GOAL = 0.3  # an adult's metres


def navigate(request: Request, judge: Callable[[Journey], None] = lambda _: None) -> Steps[Result]:
    """Closing the generator early changes nothing, and neither does a PlanningError from the `judge`."""
    began, scene, options = time.perf_counter(), bpy.context.scene, request.options
    yield READING
    start = scene.frame_current if options.start_frame is None else options.start_frame
    request, reading, regions = yield from in_steps(partial(_read, request, start))
    check_length((reading.task.arrival or 0) * reading.fps, start)
    library = yield from read_library(request)
    overlay.forget_outcome()
    overlay.show_character(reading.rigs[0])
    try:
        reading, journeys = yield from _plan(request, reading, library, regions, start)
        judge(journeys[0])
        check_length(frames := max(each.frames for each in journeys), start)
        prepared = yield from prepare_journeys(reading.rigs, journeys, request.options, start)
        rehearsed = []
        if not prepared:
            rehearsed = yield from rehearse(
                reading.rigs[0], reading.world, [journeys[0].motion], request.options, start
            )
        yield Progress("Writing keys", 0.98)
        with untweaked(request, stay_out=True):
            warnings = [
                *reading.warnings,
                *library.warnings,
                *_fitting_warnings(request, start, start + frames),
            ]
            action, *others = key_journeys(
                reading.rigs, journeys, prepared, rehearsed, reading.world, request.options, start
            )
    except PlanningError as error:
        show_failure(error, reading)
        raise
    overlay.show_paths([each.path for each in journeys])
    warnings += [warning for each in journeys for warning in each.warnings]
    return Result(
        action=action,
        frames=(start, start + frames - 1),
        phases=numbered_phases(journeys[0].phases, start),
        palms={},
        others=dict(zip(request.characters[1:], others, strict=True)),
        takes=(action,),
        warnings=tuple(dict.fromkeys(warnings))[:_MOST_WARNINGS],
        seconds=time.perf_counter() - began,
    )


def _read(request: Request, start: int) -> tuple[Request, Reading, Sequence[Region]]:
    """The request that is returned has its output settled."""
    scene = bpy.context.scene
    with untweaked(request), visiting(scene, find_character(scene, request.character), start):
        goals = (find_object(scene, "goal", name) for name in _goal_names(request))
        with others_as_keyed(scene, [*keyed_objects(request), *goals]):
            reading = read_scene(request, start)
        regions = read_regions(bpy.context.evaluated_depsgraph_get(), reading.rigs[0].to_plan)
        request = replace(request, options=replace(request.options, output=_output(request, reading)))
        _fitting_warnings(request, start, start)  # what is refused need not be planned first
    return request, reading, regions


def _output(request: Request, reading: Reading) -> str:
    """Settle what "auto" means. Raises InputError if clips are asked for and cannot be."""
    armatures, output = keyed_objects(request), request.options.output
    if output == "auto" and len(armatures) == 1 and not planned_strips(armatures[0]):
        return "action"
    if output not in ("auto", "clips"):
        return output
    for armature, rig in zip(armatures, reading.rigs, strict=True):
        if reason := why_fixed(armature, rig):
            if output == "auto":
                return "action"
            raise InputError(
                f'"{armature.name}" {reason}, so it cannot follow a root curve. Use the output "action".'
            )
    return "clips"


def _goal_names(request: Request) -> set[str]:
    goals = request.values.get("goal"), *request.values.get("goals", ())
    return {each for each in goals if isinstance(each, str)}


def _fitting_warnings(request: Request, start: int, last: int) -> list[str]:
    """Warn of the animation that the motion ends. Raises InputError if the output cannot be placed."""
    armatures, options = keyed_objects(request), request.options
    warnings = ending_warnings(armatures, request, last)
    warnings += frozen_warnings(bpy.context.scene, armatures, _goal_names(request), start, last)
    for armature in armatures:
        hides = options.output == "clips" or must_blend(armature, options, start)
        if hides and not plays_only_journeys(armature, start):  # those are meant to be replaced
            warnings += hiding_warnings(armature, options.output, start)
    return warnings


def _plan(
    request: Request, reading: Reading, library: Library, regions: Sequence[Region], start: int
) -> Steps[tuple[Reading, list[Journey]]]:
    """Plan among what moves for as long as the journeys last. The Reading's World then lacks all that."""
    task, fps, options = reading.task, reading.fps, request.options
    walkers = [
        Walker(rig.name, rig.body, rig.pose, replace(task, goal=goal, group=(), goals=()))
        for rig, goal in zip(reading.rigs, (task.goal, *task.goals), strict=True)
    ]
    seconds = task.arrival or min(max(map(_usual_seconds, walkers)), LONGEST_SECONDS)
    outcome: list[Journey] | PlanningError | None = None
    while True:
        world, passers = yield from read_traffic(
            reading.rigs[0], reading.left_out, options, reading.world, start, seconds, fps
        )
        if passers or outcome is None:
            try:
                settled = [
                    each._replace(task=replace(each.task, goal=_goal_in(world, each))) for each in walkers
                ]
                outcome = yield from plan_navigation(
                    settled, world, library, fps, options.seed, regions, passers
                )
            except PlanningError as error:
                outcome = error
        if isinstance(outcome, PlanningError):
            # What is in the way may move off before the scene ends.
            needed = min((bpy.context.scene.frame_end - start) / fps, LONGEST_SECONDS)
            if task.arrival or outcome.stage not in ("route", "timing") or needed <= seconds:
                raise outcome
            seconds = needed
        elif (needed := (max(each.frames for each in outcome) - 1) / fps) > seconds + 1 / fps:
            check_length(needed * fps, start)
            seconds = 1.5 * needed
        else:
            return reading._replace(world=world), outcome


def _goal_in(world: World, walker: Walker) -> Target:
    """Let a goal stand for its mesh, or for one of its children that stands on it, if that keeps still."""
    goal, reach = walker.task.goal, _ON_THE_GOAL * walker.body.scale
    source: bpy.types.Object | None = bpy.context.scene.objects.get(goal.source or "")
    children = {each.name for each in source.children_recursive} if source else set()
    for name, triangles in sorted(world.obstacles, key=lambda each: each.name != goal.obstacle):
        if name == goal.obstacle:
            return goal
        if name in children:
            low, high = triangles.min((0, 1)) - goal.position, triangles.max((0, 1)) - goal.position
            if low.max() < reach < high[2] and high.min() > -reach and (high - low)[:2].max() < 15 * reach:
                return replace(goal, obstacle=name)
    return replace(goal, obstacle=None)


def _usual_seconds(walker: Walker) -> float:
    distance = norm(walker.task.goal.position - walker.pose.positions[walker.body.anatomy.pelvis])
    return float(distance) / walker.body.scale**0.5 / _SLOW_PACE + _SPARE_SECONDS
