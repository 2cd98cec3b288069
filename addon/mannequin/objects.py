"""Puts the mannequin, or any other generated figure, into the Blender scene: an armature and its skin."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, cast

import bpy
import numpy as np

from .figure import Figure, build_figure
from .skeleton import HEIGHT

Paint = tuple[str, tuple[float, float, float, float], float]  # a material's name, linear RGBA and roughness

_MATERIALS = (  # by `Finish`
    ("Mannequin Shell", (0.90, 0.74, 0.56, 1.0), 0.45),
    ("Mannequin Joints", (0.06, 0.20, 0.26, 1.0), 0.40),
)


def add_mannequin(
    name: str = "Mannequin", height: float = 1.8, location: Sequence[float] = (0, 0, 0)
) -> bpy.types.Object:
    """Add a mannequin `height` metres tall to the context's collection, and return its armature.

    `location` is the point on the floor between the feet. Like Blender's own Add commands, this
    leaves the new armature active and the only object selected, in Object mode.
    """
    return add_figure(name, build_figure(), _MATERIALS, location, height / HEIGHT)


def add_figure(
    name: str, figure: Figure, paints: Sequence[Paint], location: Sequence[float], scale: float = 1.0
) -> bpy.types.Object:
    """Add a figure as `add_mannequin` does, and return its armature. Its one child is the skin."""
    scene, view_layer = bpy.context.scene, bpy.context.view_layer
    collection = bpy.context.collection or scene.collection
    if bpy.context.mode != "OBJECT":
        bpy.ops.object.mode_set(mode="OBJECT")

    data = bpy.data.armatures.new(name)
    # Octahedral bones would poke through the fingers and ankles.
    data.display_type = "STICK"
    armature = bpy.data.objects.new(name, data)
    # Bones are made in Edit mode, which needs a visible object, and `collection` may be hidden.
    scene.collection.objects.link(armature)
    _select_only(armature, view_layer)
    with bpy.context.temp_override(active_object=armature, object=armature):
        bpy.ops.object.mode_set(mode="EDIT")
        try:
            _add_bones(data, figure, scale)
        finally:
            bpy.ops.object.mode_set(mode="OBJECT")
    if collection != scene.collection:
        collection.objects.link(armature)
        scene.collection.objects.unlink(armature)
    armature.location = tuple(location)

    body = _new_body(f"{name} Body", figure, paints, scale)
    body.parent = armature
    cast("bpy.types.ArmatureModifier", body.modifiers.new("Armature", "ARMATURE")).object = armature
    collection.objects.link(body)
    view_layer.update()
    return armature


def _select_only(target: bpy.types.Object, view_layer: bpy.types.ViewLayer) -> None:
    """Any other selected armature would enter Edit mode too, and have its bones rebuilt."""
    view_layer.update()
    for selected in list(view_layer.objects.selected):
        selected.select_set(False)
    target.select_set(True)
    view_layer.objects.active = target


def _add_bones(armature: bpy.types.Armature, figure: Figure, scale: float) -> None:
    for index, name in enumerate(figure.bone_names):
        bone = armature.edit_bones.new(name)
        bone.head = (figure.heads[index] * scale).tolist()
        bone.tail = (figure.tails[index] * scale).tolist()
        bone.align_roll(figure.z_axes[index].tolist())
        bone.use_deform = bool(figure.weights[:, index].any())
        if figure.parents[index] >= 0:
            bone.parent = armature.edit_bones[figure.bone_names[figure.parents[index]]]
            bone.use_connect = bool(figure.connected[index])


def _new_body(name: str, figure: Figure, paints: Sequence[Paint], scale: float) -> bpy.types.Object:
    mesh = bpy.data.meshes.new(name)
    mesh.from_pydata((figure.vertices * scale).tolist(), [], figure.faces.tolist())
    mesh.shade_smooth()
    for paint in paints:
        mesh.materials.append(_material(paint))
    mesh.polygons.foreach_set("material_index", figure.face_finishes.tolist())
    mesh.update()

    body = bpy.data.objects.new(name, mesh)
    for bone_name, weights in zip(figure.bone_names, figure.weights.T, strict=True):
        if weights.any():
            group = body.vertex_groups.new(name=bone_name)
            for vertex in np.flatnonzero(weights).tolist():
                group.add([vertex], float(weights[vertex]), "REPLACE")
    return body


def _material(paint: Paint) -> bpy.types.Material:
    """Return the paint's material, which all figures in a file share."""
    name, colour, roughness = paint
    material: bpy.types.Material | None = bpy.data.materials.get(name)
    if material is not None:
        return material
    material = bpy.data.materials.new(name)
    material.diffuse_color = cast("Any", colour)  # The stubs refuse the tuple that Blender takes.
    material.roughness = roughness
    if material.node_tree is None:  # Blender 5 always makes the tree, and deprecates the switch.
        material.use_nodes = True
    assert material.node_tree is not None
    # By type, because node names are translated into the user's language.
    shader: Any = next(node for node in material.node_tree.nodes if node.type == "BSDF_PRINCIPLED")
    shader.inputs["Base Color"].default_value = colour
    shader.inputs["Roughness"].default_value = roughness
    return material
