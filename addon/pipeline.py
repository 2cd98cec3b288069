"""Read, plan, write: the one path that every way in takes."""

import time
from typing import Any

import bpy
import numpy as np

from ..planning_core.errors import InputError, PlanningError
from ..planning_core.fields import Target, fields_of
from ..planning_core.geometry.rotations import basis
from ..planning_core.geometry.world import World
from ..planning_core.progress import Progress, Steps
from ..planning_core.reaching.planner import plan_reach
from . import overlay
from .keys import visiting, write_motion
from .obstacles import read_world
from .request import LONGEST_SECONDS, TASKS, Place, Request, find_character, find_object
from .result import Result
from .rig import posed_matrices, read_rig
from .scene import world_matrix

_PLANNERS = {"reach": plan_reach}


def carry_out(request: Request) -> Steps[Result]:
    """Plan a request in the context's scene and key it. Closing the generator early changes nothing.

    No Blender data is held across a yield, since the user may delete or undo it meanwhile.
    """
    began = time.perf_counter()
    yield Progress("Reading the scene", 0.0)
    scene = bpy.context.scene
    armature = find_character(scene, request.character)
    fps = scene.render.fps / scene.render.fps_base
    with visiting(scene, armature, request.start_frame):
        depsgraph = bpy.context.evaluated_depsgraph_get()
        rig, world = read_rig(armature, depsgraph), read_world(armature, depsgraph)
        task = _make_task(request, depsgraph, world, fps)
    del scene, armature, depsgraph

    overlay.show_character(rig)
    try:
        motion = yield from _PLANNERS[request.kind](rig.body, world, rig.pose, task, fps, request.seed)
    except PlanningError as error:
        overlay.show_failure(error, world)
        raise

    yield Progress("Writing keys", 0.95)
    scene = bpy.context.scene
    armature = find_character(scene, request.character)
    with visiting(scene, armature, request.start_frame):
        names = rig.body.skeleton.names
        same_bones = set(names) == set(armature.pose.bones.keys())
        if not same_bones or not np.allclose(
            posed_matrices(armature, bpy.context.evaluated_depsgraph_get(), names),
            rig.matrices,
            atol=1e-4 * rig.body.scale,
        ):
            raise InputError(f'"{armature.name}" changed while it was being planned. Plan again.')
    action = write_motion(scene, armature, rig, motion, request.start_frame, request.kind.title())
    overlay.show_paths(list(motion.traces.values()))
    start, arrival = request.start_frame, motion.phases[0].last
    return Result(
        action=action,
        frames=(start, start + len(motion) - 1),
        phases={phase.label: (start + phase.first, start + phase.last) for phase in motion.phases},
        palms={name: tuple(path[arrival].tolist()) for name, path in motion.traces.items()},
        seconds=time.perf_counter() - began,
    )


def _make_task(request: Request, depsgraph: bpy.types.Depsgraph, world: World, fps: float) -> Any:
    """Convert the user's objects and frames to the planner's places and seconds."""
    values = dict(request.values)
    for field in fields_of(TASKS[request.kind]):
        if (value := values[field.name]) is None:
            continue
        if field.kind == "target":
            values[field.name] = _target(field.name, value, depsgraph, world)
        elif field.kind == "frame":
            values[field.name] = (value - request.start_frame) / fps
            if not 0 < values[field.name] <= LONGEST_SECONDS:
                raise InputError(
                    f"{field.name} is frame {value}, but must come after the start "
                    f"at frame {request.start_frame}, by at most {LONGEST_SECONDS} seconds."
                )
    return TASKS[request.kind](**values)


def _target(role: str, place: Place, depsgraph: bpy.types.Depsgraph, world: World) -> Target:
    if not isinstance(place, str):
        return Target("({:g}, {:g}, {:g})".format(*place), np.array(place))
    matrix = np.array(world_matrix(find_object(depsgraph.scene, role, place), depsgraph))
    if not np.isfinite(matrix).all():
        raise InputError(f'The {role} "{place}" has a transform that is NaN or infinite. Reset it.')
    rotation = basis(matrix[:3, 1], matrix[:3, 2])[:, [2, 0, 1]]
    is_obstacle = any(obstacle.name == place for obstacle in world.obstacles)
    return Target(
        f'"{place}"',
        matrix[:3, 3],
        rotation if rotation[:, 0].any() else np.eye(3),
        place if is_obstacle else None,
    )
