"""Which meshes of a scene count, and which of them belong to a character."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import bpy
from mathutils import Matrix


class PlacedMesh(NamedTuple):
    """An evaluated mesh. It is valid only until the next one is asked for."""

    owner: bpy.types.Object  # the object in the scene that puts it there
    is_instance: bool
    mesh: Any  # a Mesh
    to_world: Matrix


def is_skinned_to(obj: bpy.types.Object, armature: bpy.types.Object) -> bool:
    if obj.parent == armature and obj.parent_type == "ARMATURE":
        return True
    return any(
        isinstance(each, bpy.types.ArmatureModifier) and each.object == armature for each in obj.modifiers
    )


def is_part_of(obj: bpy.types.Object | None, armature: bpy.types.Object) -> bool:
    """Tell whether an object is the character or its skin, or hangs on either."""
    while obj is not None:
        if obj == armature or is_skinned_to(obj, armature):
            return True
        obj = obj.parent
    return False


def rendered_meshes(depsgraph: bpy.types.Depsgraph) -> Iterator[PlacedMesh]:
    """Yield the meshes that a render would show. Curves, text and Geometry Nodes arrive as instances."""
    widgets = {bone.custom_shape for obj in bpy.data.objects if obj.pose for bone in obj.pose.bones}
    rendered = set(_rendered_objects(depsgraph.scene.collection)) - widgets
    unseen = set(rendered)
    for instance in depsgraph.object_instances:
        source = instance.object.original
        owner = instance.parent.original if instance.is_instance else source
        unseen.discard(owner)
        if owner in rendered and instance.object.type == "MESH" and not source.hide_render:
            yield PlacedMesh(owner, instance.is_instance, instance.object.data, instance.matrix_world)
    # Animators hide walls to see past them. The walls are still in the shot.
    for obj in depsgraph.view_layer.objects:
        if obj in unseen and obj.type == "MESH":
            yield PlacedMesh(obj, False, obj.evaluated_get(depsgraph).data, world_matrix(obj, depsgraph))


def world_matrix(obj: bpy.types.Object, depsgraph: bpy.types.Depsgraph) -> Matrix:
    """Return where an object is, also if it is disabled in the viewport, where Blender does not place it."""
    evaluated = obj.evaluated_get(depsgraph)
    if evaluated.is_evaluated:
        return evaluated.matrix_world
    if obj.parent is None:
        return obj.matrix_basis
    return world_matrix(obj.parent, depsgraph) @ obj.matrix_parent_inverse @ obj.matrix_basis


def _rendered_objects(collection: bpy.types.Collection) -> Iterator[bpy.types.Object]:
    if not collection.hide_render:
        yield from (obj for obj in collection.objects if not obj.hide_render)
        for child in collection.children:
            yield from _rendered_objects(child)
