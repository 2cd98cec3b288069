"""Read, plan, write: the one path that every way in takes."""

import time
from dataclasses import replace
from typing import Any

import bpy
import numpy as np

from ..planning_core.arrays import Floats
from ..planning_core.body.body import Body
from ..planning_core.chains.planner import plan_chain_reach
from ..planning_core.errors import InputError, PlanningError
from ..planning_core.fields import Target, fields_of
from ..planning_core.geometry.rotations import basis, norm, transform
from ..planning_core.geometry.world import World
from ..planning_core.motion.motion import Motion
from ..planning_core.progress import Progress, Steps
from ..planning_core.reaching.planner import plan_reach
from . import overlay, takes
from .baking.keys import Bake, must_blend
from .checkup import animation_warnings, size_warnings, stuck_gear
from .frames import outside_tweak_mode, visiting
from .obstacles import read_world
from .request import LAST_FRAME, LONGEST_SECONDS, TASKS, Place, Request, find_character, find_object
from .result import Result
from .rig import Rig, read_rig
from .scene import world_matrix

MOST_FRAMES = 20_000  # in one motion
_DISTINCT = 0.03  # an adult's metres, by which some joint must end elsewhere for a take to count


def carry_out(request: Request) -> Steps[Result]:
    """Plan a request in the context's scene and key it. Closing the generator early changes nothing.

    No Blender data is held across a yield, since the user may delete or undo it meanwhile.
    """
    began, options = time.perf_counter(), request.options
    yield Progress("Reading the scene", 0.0)
    start = bpy.context.scene.frame_current if options.start_frame is None else options.start_frame
    with outside_tweak_mode(bpy.context.scene.objects.get(request.character)):
        rig, world, task, fps, warnings = _read(request, start)
    overlay.clear()
    overlay.show_character(rig)
    try:
        motions = yield from _plan_takes(rig, world, task, fps, request)
        yield Progress("Writing keys", 0.95)
        name = f"{request.character} {request.kind.title()}"
        scene = bpy.context.scene
        with outside_tweak_mode(scene.objects.get(rig.name), stay_out=True):
            written = Bake(scene, _unchanged(rig, start), rig, world, options, start, name).write(motions)
    except PlanningError as error:
        overlay.show_failure(error, world)
        if error.point:
            error.point = tuple(transform(np.linalg.inv(rig.to_plan), np.array(error.point)).tolist())
        raise
    actions, motion = [action for action, _ in written], motions[0]
    if len(actions) > 1:
        takes.tag(actions, name)
    if len(actions) < options.takes:
        warnings.append(f"Only {len(actions)} of {options.takes} takes could be made to differ.")
    overlay.show_paths([trace for each in motions for trace in each.traces.values()])
    arrival, to_world = motion.phases[0].last, np.linalg.inv(rig.to_plan)
    return Result(
        action=actions[0],
        frames=(start, written[0][1]),
        phases={phase.label: (start + phase.first, start + phase.last) for phase in motion.phases},
        palms={
            name: tuple(transform(to_world, path[arrival]).tolist()) for name, path in motion.traces.items()
        },
        takes=tuple(actions),
        warnings=tuple(warnings),
        seconds=time.perf_counter() - began,
    )


def _read(request: Request, start: int) -> tuple[Rig, World, Any, float, list[str]]:
    scene, options, values = bpy.context.scene, request.options, request.values
    armature = find_character(scene, request.character)
    fps = scene.render.fps / scene.render.fps_base
    blends = must_blend(armature, options, start)
    with visiting(scene, armature, start):
        depsgraph = bpy.context.evaluated_depsgraph_get()
        rig = read_rig(armature, depsgraph, values["bone"], values["chain_length"])
        world = read_world(armature, depsgraph, rig.to_plan, options.include, options.exclude)
        task = _make_task(request, depsgraph, world, rig.to_plan, start, fps)
        warnings = size_warnings(rig)
        if (stuck := stuck_gear(rig, world)) is not None:
            rig = read_rig(armature, depsgraph, dropped=stuck.joints)
            warnings.append(stuck.warning)
    frames = ((task.arrival or 3) + task.hold + 3 * task.go_back) * fps
    if frames > MOST_FRAMES or start + frames > LAST_FRAME:
        raise InputError(
            f"The motion would take about {frames:.0f} frames from frame {start}. "
            f"The limits are {MOST_FRAMES} frames, and frame {LAST_FRAME}. Shorten it."
        )
    warnings += animation_warnings(scene, armature, request, world, start, start + frames)
    # A blend knows nothing of obstacles, so the hand comes out along a planned path first.
    return rig, world, replace(task, go_back=True) if blends else task, fps, warnings


def _plan_takes(rig: Rig, world: World, task: Any, fps: float, request: Request) -> Steps[list[Motion]]:
    planner = plan_reach if isinstance(rig.body, Body) else plan_chain_reach
    wanted, motions = request.options.takes, list[Motion]()
    for take in range(3 * wanted - 2):
        try:
            motion = yield from planner(rig.body, world, rig.pose, task, fps, request.options.seed, take)
        except PlanningError:
            if not motions:
                raise
            continue
        ends = [each.poses.positions[each.phases[0].last] for each in (motion, *motions)]
        if all(norm(end - ends[0]).max() > _DISTINCT * rig.body.scale for end in ends[1:]):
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
