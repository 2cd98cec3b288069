"""Copy a character with all its parts, into a collection or onto a stage where it can be looked at alone."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

import bpy
import numpy as np
from mathutils import Matrix

from ...planning_core.arrays import Floats
from ...planning_core.errors import InputError
from ..frames import POSE_CHANNELS
from ..meshes import fetch, triangle_count, world_vertices
from ..scene import (
    PlacedMesh,
    carriers_of,
    instanced_collection,
    is_skinned_to,
    rendered_meshes,
    rendered_objects,
    world_matrix,
)
from .figure import Member

_SURFACES = ("MESH", "CURVE", "SURFACE", "FONT", "META")
# Where a figure stands is for the crowd to say.
_PLACING = ("location", "rotation_", "scale", "delta_")


def members_of(obj: bpy.types.Object) -> tuple[Member, ...]:
    """List the character that an object stands for: its top object, and then all that goes with it."""
    instanced = instanced_collection(obj)
    if instanced and (top := _only_armature(list(instanced.all_objects))):
        pool, shown = (
            list(instanced.all_objects),
            {each for each in instanced.all_objects if not each.hide_render},
        )
    else:
        top = (obj.type == "MESH" and obj.find_armature()) or obj
        pool = [each for each in bpy.data.objects if each.users_collection or not top.users_collection]
        shown = set(rendered_objects(bpy.context.evaluated_depsgraph_get()))
        if top.type == "EMPTY":
            top = _only_armature(top.children_recursive) or top
    widgets = {bone.custom_shape for each in pool if each.pose for bone in each.pose.bones}
    parts = [
        top,
        *(each for each in pool if each not in widgets and each != top and top in carriers_of(each)),
    ]
    surfaces = [each for each in parts if each.type in _SURFACES or each.is_instancer]
    # One that is hidden as a whole is merely put away. What is hidden of another is not meant to be seen.
    shown = shown.intersection(surfaces) or {each for each in surfaces if not each.hide_render} or {*surfaces}
    return tuple(
        Member(
            each.name,
            each.library.filepath if each.library else None,
            each in shown or each not in surfaces,
            _channels(each),
        )
        for each in parts
        if each.type not in ("CAMERA", "LIGHT", "SPEAKER") or each == top
    )


def _channels(obj: Any) -> dict[str, Floats]:
    return {
        name: np.vstack(
            [getattr(obj, name), *(fetch(obj.pose.bones, name, width, np.float32) if obj.pose else ())]
        )
        for name, width in POSE_CHANNELS.items()
    }


def _take_pose(obj: Any, member: Member) -> None:
    """The scene may be at another frame than when the original was read."""
    for name, values in member.channels.items():
        setattr(obj, name, values[0])
        if obj.pose and len(obj.pose.bones) == len(values) - 1:
            obj.pose.bones.foreach_set(name, values[1:].astype(np.float32).ravel())


def _only_armature(objects: Sequence[Any]) -> Any:
    """Return the armature that takes along all the meshes among some objects, if there is one."""
    carriers = [carriers_of(each) for each in objects if each.type == "MESH" and not each.hide_render]
    skinned = [own for own in carriers if any(each.type == "ARMATURE" for each in own)]
    if not skinned or 2 * len(skinned) < len(carriers):
        return None
    found = [each for each in objects if each.type == "ARMATURE" and all(each in own for own in skinned)]
    return min(found, key=lambda each: len(carriers_of(each)), default=None)


def find_member(member: Member) -> Any:
    objects: Any = bpy.data.objects
    if (obj := objects.get((member.name, member.library))) is None:
        raise InputError(f'"{member.name}" was renamed or deleted while the crowd was made. Bake again.')
    return obj


def placement_of(obj: bpy.types.Object, members: Sequence[Member]) -> Matrix:
    """Return where the top member is seen, which for an instanced collection is not where it is."""
    depsgraph, top = bpy.context.evaluated_depsgraph_get(), find_member(members[0])
    matrix = world_matrix(top, depsgraph).copy()
    if top != obj and (instanced := instanced_collection(obj)):
        return world_matrix(obj, depsgraph) @ Matrix.Translation(-instanced.instance_offset) @ matrix
    return matrix


def copy_members(
    members: Sequence[Member],
    placement: Matrix,
    collection: bpy.types.Collection,
    name: str,
    undo: ExitStack,
    animated: bool = False,
) -> list[Any]:
    """Return linked duplicates that refer to one another. Unless `animated`, they keep only drivers."""
    sources, copies = [find_member(each) for each in members], dict[Any, Any]()
    undo.callback(remove_all, made := list[Any]())
    for member, source in zip(members, sources, strict=True):
        made.append(copy := source.copy())
        copies[source] = copy
        copy.name = f"{name} {source.name}" if len(made) > 1 else name
        _take_pose(copy, member)
        copy.use_fake_user = copy.hide_select = False
        copy.hide_render = not member.shown
        copy.hide_viewport = source.hide_viewport and not member.shown
        for key in dict(copy.items()).keys() - {"motionwright_setup"}:
            if key.startswith("motionwright_"):  # marks and records are the original's alone
                del copy[key]
        if copy.animation_data and not animated:
            silence(copy.animation_data)
    top, depsgraph = made[0], bpy.context.evaluated_depsgraph_get() if _has_strays(sources) else None
    for source, copy in copies.items():
        if copy != top and source.parent not in copies and depsgraph and _is_stray(source, sources):
            copy.parent, copy.parent_type = top, "OBJECT"
            above = world_matrix(source.parent, depsgraph) if source.parent else Matrix()
            inside = world_matrix(sources[0], depsgraph).inverted_safe() @ above
            copy.matrix_parent_inverse = inside @ source.matrix_parent_inverse if source.parent else inside
        _redirect(copy, copies)
    _set_free(top, placement)
    for copy in made:
        collection.objects.link(copy)
    return list(made)


def _is_stray(obj: Any, sources: Sequence[Any]) -> bool:
    """Tell whether a skin would stay behind when its armature is moved."""
    return obj.parent not in sources and any(is_skinned_to(obj, each) for each in sources if each.pose)


def _has_strays(sources: Sequence[Any]) -> bool:
    return any(_is_stray(each, sources) for each in sources[1:])


def silence(animation: Any) -> None:
    animation.use_tweak_mode = False
    animation.action = None
    for track in list(animation.nla_tracks):
        animation.nla_tracks.remove(track)
    animation.action_blend_type, animation.action_influence = "REPLACE", 1.0


def _set_free(top: Any, placement: Matrix) -> None:
    top.parent = None
    top.constraints.clear()
    for curve in list(top.animation_data.drivers) if top.animation_data else ():
        if curve.data_path.startswith(_PLACING):
            top.animation_data.drivers.remove(curve)
    top.delta_location = top.delta_rotation_euler = (0, 0, 0)
    top.delta_rotation_quaternion, top.delta_scale = (1, 0, 0, 0), (1, 1, 1)
    top.matrix_world = placement


def _redirect(copy: Any, copies: dict[Any, Any]) -> None:
    if copy.parent in copies:
        inverse, kind, bone = copy.matrix_parent_inverse.copy(), copy.parent_type, copy.parent_bone
        copy.parent = copies[copy.parent]
        copy.parent_type, copy.parent_bone, copy.matrix_parent_inverse = kind, bone, inverse
    bones = copy.pose.bones if copy.pose else ()
    constraints = [each for owner in (copy, *bones) for each in owner.constraints]
    drivers = copy.animation_data.drivers if copy.animation_data else ()
    holders = [
        *copy.modifiers,
        *constraints,
        *(target for each in constraints if each.type == "ARMATURE" for target in each.targets),
        *(target for curve in drivers for each in curve.driver.variables for target in each.targets),
    ]
    for holder in holders:
        for name in ("object", "target", "pole_target", "space_object", "mirror_object", "origin", "id"):
            if isinstance(value := getattr(holder, name, None), bpy.types.Object) and value in copies:
                setattr(holder, name, copies[value])


def remove_all(blocks: Sequence[Any]) -> None:
    """Remove data-blocks, of which some may be gone already."""
    living = []
    for block in blocks:
        with suppress(ReferenceError):
            living += [block] * bool(block.name)
    bpy.data.batch_remove(living)


@contextmanager
def staged(
    members: Sequence[Member], placement: Matrix, animated: bool = False
) -> Iterator[tuple[list[Any], Any]]:
    """Give copies of a character and the dependency graph of a scene that holds nothing else.

    There it is evaluated however the original is hidden, and at no cost for the rest of the user's scene.
    """
    own = bpy.context.scene
    with ExitStack() as undo:
        scene = bpy.data.scenes.new("Motionwright Stage")
        undo.callback(bpy.data.scenes.remove, scene)
        scene.unit_settings.system = own.unit_settings.system
        scene.unit_settings.scale_length = own.unit_settings.scale_length
        scene.render.fps, scene.render.fps_base = own.render.fps, own.render.fps_base
        scene.frame_current = own.frame_current
        copies = copy_members(members, placement, scene.collection, "Motionwright Stage", undo, animated)
        scene.view_layers[0].update()
        yield copies, scene.view_layers[0].depsgraph


def pieces_of(depsgraph: Any) -> list[PlacedMesh]:
    """Return the meshes on a stage that have faces."""
    return [each for each in rendered_meshes(depsgraph) if triangle_count(each.mesh)]


def points_of(pieces: Sequence[PlacedMesh]) -> Floats:
    return np.vstack([np.zeros((0, 3)), *(world_vertices(each.mesh, each.to_world) for each in pieces)])
