"""Read all that a request needs from the scene, at its start frame."""

import math
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any, NamedTuple

import bpy
import numpy as np

from ..planning_core.arrays import Floats
from ..planning_core.body.body import Body
from ..planning_core.errors import InputError
from ..planning_core.fields import Target, fields_of
from ..planning_core.geometry.rigid import unscaled
from ..planning_core.geometry.rotations import transform
from ..planning_core.geometry.world import World
from ..planning_core.locomotion.marks import Mark
from ..planning_core.search.lessons import Lesson
from .cargo import Cargo, ghosts, holder, read_cargo
from .checkup import size_warnings, stuck_gear
from .crowds.records import all_points
from .experience import read_lessons
from .group import read_group
from .hold_marks import read_marks
from .lookup import find_character, find_movable, find_object
from .meshes import curve_line
from .obstacles import read_world
from .request import LONGEST_SECONDS, TASKS, Place, Request
from .rig import Rig, read_rig
from .scene import is_part_of, world_matrix

_FEWEST_ARM_BONES = 4


class Reading(NamedTuple):
    """Holds no Blender data."""

    rigs: list[Rig]  # the character, and then its helpers or the rest of its group
    world: World
    marks: list[Mark]
    task: Any
    fps: float
    warnings: list[str]
    cargo: Cargo | None = None
    holders: Sequence[int | None] = ()  # for each rig, the joint to which the cargo is attached
    lessons: Sequence[Lesson] = ()  # the character's, if the task uses them
    left_out: Sequence[str] = ()  # those others, the cargo and its ghosts, which are no obstacles
    more: Any = None  # whatever else a planner that has its own way of reading needs


def read_scene(
    request: Request, start: int, reader: Callable[[bpy.types.Object, Collection[int]], Rig] | None = None
) -> Reading:
    """The scene must be at the start frame. A `reader` takes an armature, and joints whose gear is out."""
    scene, options, values = bpy.context.scene, request.options, request.values
    armatures = [find_character(scene, name) for name in request.characters]
    obj = find_movable(scene, values["object"], armatures) if "object" in values else None

    def read(armature: bpy.types.Object, dropped: Collection[int] = ()) -> Rig:
        if reader:
            return reader(armature, dropped)
        if obj:
            return read_worker(armature, obj, dropped)
        if request.kind == "navigate":
            return read_humanoid(armature, "navigate", dropped)
        depsgraph, chain = bpy.context.evaluated_depsgraph_get(), values.get("chain_length", 0)
        return read_rig(armature, depsgraph, values.get("bone"), chain, dropped, request.kind == "traverse")

    rigs = read_group(armatures, read) if request.kind == "navigate" else list(map(read, armatures))
    depsgraph = bpy.context.evaluated_depsgraph_get()
    to_plan, fps = rigs[0].to_plan, scene.render.fps / scene.render.fps_base
    cargo, movers, holders, warnings = None, list(armatures), [], size_warnings(rigs[0])
    if obj:
        cargo = read_cargo(obj, depsgraph, to_plan)
        places = [
            scene.objects[each]
            for each in (values.get("goal"), *values.get("via", ()))
            if isinstance(each, str)
        ]
        movers += [obj, *ghosts(cargo, [each for each in places if not is_part_of(obj, each)], depsgraph)]
        holders = [holder(obj, *each) for each in zip(armatures, rigs, strict=True)]
        warnings += _attachment_warnings(obj, armatures, holders, start)
    if request.kind == "navigate":  # it follows their trails instead
        movers += all_points(scene)
    world = read_world(armatures[0], depsgraph, to_plan, options.include, options.exclude, movers[1:])
    marks = read_marks(depsgraph, to_plan, {each.name for each in world.obstacles})
    task = make_task(request, depsgraph, world, to_plan, start, fps)
    for number, armature in enumerate(armatures):
        if (stuck := stuck_gear(rigs[number], world)) is not None:
            rigs[number] = read(armature, stuck.joints)
            warnings.append(stuck.warning)
    lessons = read_lessons(armatures[0]) if values.get("experience", "off") != "off" else ()
    return Reading(
        rigs, world, marks, task, fps, warnings, cargo, holders, lessons, [each.name for each in movers[1:]]
    )


def read_again(reading: Reading, request: Request, obstacles: bool) -> Reading:
    """Bring a reach's target, and perhaps the `obstacles`, up to date. This spares reading the character."""
    scene, depsgraph, options = bpy.context.scene, bpy.context.evaluated_depsgraph_get(), request.options
    world, to_plan = reading.world, reading.rigs[0].to_plan
    if obstacles:
        armature = scene.objects[request.character]
        world = read_world(armature, depsgraph, to_plan, options.include, options.exclude)
    task = make_task(request, depsgraph, world, to_plan, scene.frame_current, reading.fps)
    return reading._replace(world=world, task=task)


def read_humanoid(armature: bpy.types.Object, verb: str, dropped: Collection[int] = ()) -> Rig:
    """Raises InputError for any other rig, saying that only humanoids can do what the verb says."""
    try:
        rig = read_rig(armature, bpy.context.evaluated_depsgraph_get(), dropped=dropped)
    except InputError as error:
        reason, is_other, _ = str(error).partition(" For any other creature")
        raise InputError(reason + f" Only humanoids can {verb}." * bool(is_other)) from None
    if not isinstance(rig.body, Body):
        raise InputError(f'"{armature.name}" is no humanoid, and only those can {verb}.')
    return rig


def read_worker(armature: bpy.types.Object, obj: bpy.types.Object, dropped: Collection[int] = ()) -> Rig:
    """Read a humanoid or a robot arm that is to move an object, which is then no part of it."""
    depsgraph = bpy.context.evaluated_depsgraph_get()
    try:
        rig = read_rig(armature, depsgraph, dropped=dropped, unworn=obj)
    except InputError as error:
        if (wrist := _wrist(armature)) is None:
            raise InputError(str(error).partition(" For any other creature")[0]) from None
        rig = read_rig(armature, depsgraph, wrist, unworn=obj)
    if np.linalg.cond(rig.to_plan[:3, :3]) > 1.001:
        raise InputError(
            f'"{armature.name}" is scaled unevenly, so its hands would change shape round "{obj.name}". '
            "Give it and its parents the same scale on all three axes, or apply the scale."
        )
    return rig


def _wrist(armature: bpy.types.Object) -> str | None:
    """Name the last bone of a rig that is one arm, which branches only into the fingers of its gripper."""

    def deforming(bones: Any) -> list[Any]:
        return [bone for bone in bones if any(each.use_deform for each in (bone, *bone.children_recursive))]

    below, line = deforming(bone for bone in armature.data.bones if not bone.parent), []
    while len(below) == 1:
        line.append(below[0])
        below = deforming(below[0].children)
    is_arm = len(line) >= _FEWEST_ARM_BONES and all(
        len(bone.children_recursive) < len(line) for bone in below
    )
    return str(line[-1].name) if is_arm else None


def _attachment_warnings(
    obj: bpy.types.Object, armatures: Sequence[bpy.types.Object], holders: Sequence[int | None], start: int
) -> list[str]:
    warnings = []
    for armature, joint in zip(armatures, holders, strict=True):
        if joint is None and is_part_of(obj, armature):
            warnings.append(
                f'"{obj.name}" is worn by "{armature.name}", but is taken as it stands on frame {start}.'
            )
        if is_part_of(obj.parent, armature):
            warnings.append(
                f'"{obj.name}" is still a child of "{armature.name}", and will follow its later motions.'
            )
    return warnings


def make_task(
    request: Request, depsgraph: bpy.types.Depsgraph, world: World, to_plan: Floats, start: int, fps: float
) -> Any:
    """Convert the user's objects and frames to the planner's places and seconds."""

    def made(declaration: Any, given: Mapping[str, Any], in_a_row: bool) -> Any:
        values = dict(given)
        for field in fields_of(declaration):
            if (value := values[field.name]) is None:
                continue
            if field.kind == "target":
                values[field.name] = _target(field.name, value, depsgraph, world, to_plan)
            elif field.kind == "targets":
                role = field.name.removesuffix("s")
                values[field.name] = tuple(_target(role, each, depsgraph, world, to_plan) for each in value)
            elif field.kind == "curve":
                values[field.name] = _line(depsgraph.scene.objects[value], depsgraph, to_plan)
            elif field.kind == "rows":
                values[field.name] = tuple(made(field.row, each, True) for each in value)
            elif field.kind == "angle":
                values[field.name] = math.radians(value)
            elif field.kind == "frame":
                values[field.name] = (value - start) / fps
                if (
                    not (value > start or (in_a_row and value == start))
                    or values[field.name] > LONGEST_SECONDS
                ):
                    raise InputError(
                        f"{field.name} is frame {value}, but must come after the start at frame {start}, "
                        f"by at most {LONGEST_SECONDS} seconds."
                    )
        return declaration(**values)

    return made(TASKS[request.kind], request.values, False)


def _line(curve: bpy.types.Object, depsgraph: bpy.types.Depsgraph, to_plan: Floats) -> Floats:
    points = transform(to_plan @ np.array(world_matrix(curve, depsgraph), float), curve_line(curve))
    if not np.isfinite(points).all():
        raise InputError(f'The curve "{curve.name}" has coordinates that are NaN or infinite. Repair it.')
    return points


def _target(role: str, place: Place, depsgraph: bpy.types.Depsgraph, world: World, to_plan: Floats) -> Target:
    if not isinstance(place, str):
        return Target("({:g}, {:g}, {:g})".format(*place), transform(to_plan, np.array(place)))
    matrix = np.array(world_matrix(find_object(depsgraph.scene, role, place), depsgraph), float)
    if not np.isfinite(matrix).all():
        raise InputError(f'The {role} "{place}" has a transform that is NaN or infinite. Reset it.')
    matrix = to_plan @ matrix
    rotation = unscaled(matrix)[:3, :3]
    is_obstacle = any(obstacle.name == place for obstacle in world.obstacles)
    return Target(
        f'"{place}"',
        matrix[:3, 3],
        rotation if rotation[:, 0].any() else np.eye(3),
        place if is_obstacle else None,
        place,
    )
