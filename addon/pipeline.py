"""Read, plan, write: the one path that every way in takes."""

import math
import time
from collections import Counter
from typing import Any

import bpy
import numpy as np

from ..planning_core.arrays import Floats
from ..planning_core.errors import InputError, PlanningError
from ..planning_core.fields import Target, fields_of
from ..planning_core.geometry.rotations import basis, transform
from ..planning_core.geometry.world import World
from ..planning_core.locomotion.marks import Mark
from ..planning_core.motion.motion import Motion
from ..planning_core.progress import Progress, Steps
from . import overlay, takes
from .baking.blending import is_animated_after
from .baking.keys import Bake, must_blend
from .checkup import animation_warnings, size_warnings, stuck_gear
from .frames import outside_tweak_mode, visiting
from .hold_marks import read_marks
from .obstacles import read_world
from .planners import PLANNERS, differ
from .request import LAST_FRAME, LONGEST_SECONDS, TASKS, Place, Request, find_character, find_object
from .result import Result
from .rig import Rig
from .scene import world_matrix

MOST_FRAMES = 20_000  # in one motion


def carry_out(request: Request) -> Steps[Result]:
    """Plan a request in the context's scene and key it. Closing the generator early changes nothing.

    No Blender data is held across a yield, since the user may delete or undo it meanwhile.
    """
    began, options = time.perf_counter(), request.options
    yield Progress("Reading the scene", 0.0)
    start = bpy.context.scene.frame_current if options.start_frame is None else options.start_frame
    with outside_tweak_mode(bpy.context.scene.objects.get(request.character)):
        rig, world, marks, task, fps, warnings = _read(request, start)
    overlay.forget_outcome()
    overlay.show_character(rig)
    try:
        motions = yield from _plan_takes(rig, world, marks, task, fps, request)
        _check_length(max(map(len, motions)), start)
        yield Progress("Writing keys", 0.95)
        name = f"{request.character} {request.kind.title()}"
        scene = bpy.context.scene
        with outside_tweak_mode(scene.objects.get(rig.name), stay_out=True):
            written = Bake(scene, _unchanged(rig, start), rig, world, options, start, name).write(motions)
    except PlanningError as error:
        overlay.show_failure(error, world, rig)
        if error.point:
            error.point = tuple(transform(np.linalg.inv(rig.to_plan), np.array(error.point)).tolist())
        raise
    actions, motion = [action for action, _ in written], motions[0]
    if len(actions) > 1:
        takes.tag(actions, name)
    if len(actions) < options.takes:
        warnings.append(f"Only {len(actions)} of {options.takes} takes could be made to differ.")
    pelvis = min(rig.body.parts)
    overlay.show_paths(
        [trace for each in motions for trace in each.traces.values() or [each.poses.positions[:, pelvis]]]
    )
    arrival, to_world = motion.arrival, np.linalg.inv(rig.to_plan)
    return Result(
        action=actions[0],
        frames=(start, written[0][1]),
        phases=_phases(motion, start),
        palms={
            name: tuple(transform(to_world, path[arrival]).tolist()) for name, path in motion.traces.items()
        },
        takes=tuple(actions),
        warnings=tuple(warnings),
        seconds=time.perf_counter() - began,
    )


def _phases(motion: Motion, start: int) -> dict[str, tuple[int, int]]:
    """A label that comes again gets a number: "walk", "climb", "walk 2"."""
    counts, phases = Counter[str](), {}
    for label, first, last in motion.phases:
        counts[label] += 1
        phases[label if counts[label] == 1 else f"{label} {counts[label]}"] = start + first, start + last
    return phases


def _check_length(frames: float, start: int) -> None:
    if frames > MOST_FRAMES or start + frames > LAST_FRAME:
        raise InputError(
            f"The motion would take about {frames:.0f} frames from frame {start}. "
            f"The limits are {MOST_FRAMES} frames, and frame {LAST_FRAME}. Shorten it."
        )


def _read(request: Request, start: int) -> tuple[Rig, World, list[Mark], Any, float, list[str]]:
    scene, options, planner = bpy.context.scene, request.options, PLANNERS[request.kind]
    armature = find_character(scene, request.character)
    fps = scene.render.fps / scene.render.fps_base
    blends = must_blend(armature, options, start)
    with visiting(scene, armature, start):
        depsgraph = bpy.context.evaluated_depsgraph_get()
        rig = planner.read(armature, request.values)
        world = read_world(armature, depsgraph, rig.to_plan, options.include, options.exclude)
        marks = read_marks(depsgraph, rig.to_plan, {each.name for each in world.obstacles})
        task = _make_task(request, depsgraph, world, rig.to_plan, start, fps)
        warnings = size_warnings(rig)
        if (stuck := stuck_gear(rig, world)) is not None:
            rig = planner.read(armature, request.values, stuck.joints)
            warnings.append(stuck.warning)
    _check_length(frames := planner.seconds(rig, task) * fps, start)
    warnings += animation_warnings(scene, armature, request, world, start, start + frames)
    if blends and (handing_back := planner.handing_back(task)):
        task = handing_back
    elif blends and is_animated_after(armature, start):
        if options.output == "insert":
            raise InputError(
                f'"{armature.name}" has keys after frame {start}, which would pull it back. '
                'Start after its last key, or use the output "action" or "strip".'
            )
        warnings.append(f"The new strip hides the animation after frame {start}.")
    return rig, world, marks, task, fps, warnings


def _plan_takes(
    rig: Rig, world: World, marks: list[Mark], task: Any, fps: float, request: Request
) -> Steps[list[Motion]]:
    planner, wanted, motions = PLANNERS[request.kind], request.options.takes, list[Motion]()
    for take in range(3 * wanted - 2):
        try:
            motion = yield from planner.plan(
                rig.body, world, rig.pose, task, fps, request.options.seed, take, marks
            )
        except PlanningError:
            if not motions:
                raise
            continue
        if all(differ(rig, motion, other) for other in motions):
            motions.append(motion)
        if len(motions) == wanted:
            break
    return motions


def _unchanged(rig: Rig, start: int) -> bpy.types.Object:
    """Find the armature again, and make sure that the plan still fits it."""
    scene = bpy.context.scene
    armature: Any = scene.objects.get(rig.name)
    if (
        armature
        and armature.pose
        and {*rig.layout.parents, *(each.bone for each in rig.controls)} <= set(armature.pose.bones.keys())
    ):
        with visiting(scene, find_character(scene, armature), start):
            if np.allclose(
                rig.evaluated(armature),
                rig.matrices,
                rtol=0,
                atol=1e-3 * max(rig.body.scale, np.abs(rig.matrices[:, :3, :3]).max()),
            ):
                return armature
    raise InputError(f'"{rig.name}" was changed or deleted while it was being planned. Plan again.')


def _make_task(
    request: Request, depsgraph: bpy.types.Depsgraph, world: World, to_plan: Floats, start: int, fps: float
) -> Any:
    """Convert the user's objects and frames to the planner's places and seconds."""
    values = dict(request.values)
    for field in fields_of(TASKS[request.kind]):
        if (value := values[field.name]) is None:
            continue
        if field.kind == "target":
            values[field.name] = _target(field.name, value, depsgraph, world, to_plan)
        elif field.kind == "targets":
            role = field.name.removesuffix("s")
            values[field.name] = tuple(_target(role, each, depsgraph, world, to_plan) for each in value)
        elif field.kind == "angle":
            values[field.name] = math.radians(value)
        elif field.kind == "frame":
            values[field.name] = (value - start) / fps
            if not 0 < values[field.name] <= LONGEST_SECONDS:
                raise InputError(
                    f"{field.name} is frame {value}, but must come after the start at frame {start}, "
                    f"by at most {LONGEST_SECONDS} seconds."
                )
    return TASKS[request.kind](**values)


def _target(role: str, place: Place, depsgraph: bpy.types.Depsgraph, world: World, to_plan: Floats) -> Target:
    if not isinstance(place, str):
        return Target("({:g}, {:g}, {:g})".format(*place), transform(to_plan, np.array(place)))
    matrix = np.array(world_matrix(find_object(depsgraph.scene, role, place), depsgraph), float)
    if not np.isfinite(matrix).all():
        raise InputError(f'The {role} "{place}" has a transform that is NaN or infinite. Reset it.')
    matrix = to_plan @ matrix
    rotation = basis(matrix[:3, 1], matrix[:3, 2])[:, [2, 0, 1]]
    is_obstacle = any(obstacle.name == place for obstacle in world.obstacles)
    return Target(
        f'"{place}"',
        matrix[:3, 3],
        rotation if rotation[:, 0].any() else np.eye(3),
        place if is_obstacle else None,
    )
