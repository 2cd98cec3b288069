"""Replace a scene by plain skeletons and objects with a key on every frame, which any exporter gets right.

This destroys the open file, so it runs only in the worker. It loads nothing but NumPy.
"""

from collections.abc import Mapping
from typing import Any

import bpy
import numpy as np
from mathutils import Matrix

from ...planning_core.arrays import Floats
from .. import versions
from ..render_state import as_rendered
from ..scene import is_crowd, is_skinned_to, rendered_meshes, world_matrix

_LINEAR = 1
_MIRROR = np.diag([-1.0, 1, 1, 1])
_CHANNELS = {"location": slice(0, 3), "rotation_quaternion": slice(3, 7), "scale": slice(7, 10)}


def flatten(order: Mapping[str, Any], samples: Mapping[str, Any]) -> None:
    scene, (first, last) = bpy.context.scene, order["frames"]
    old, frames = {obj.name_full: obj for obj in bpy.data.objects}, np.arange(first, last + 1)
    metres, copies = np.diag([order["metres"]] * 3 + [1.0]), dict[bpy.types.Object, str]()
    armatures = {old[name]: number for number, name in enumerate(order["armatures"])}
    tracks = {old[name]: samples[f"object {number}"] for number, name in enumerate(order["objects"])}
    scene.frame_set(first)
    shapes = _shapes(armatures)
    depsgraph = bpy.context.evaluated_depsgraph_get()
    places = {obj: np.array(world_matrix(obj, depsgraph), float) for obj in (*shapes, *armatures, *tracks)}

    def add(name: str, data: Any, parent: bpy.types.Object | None = None) -> bpy.types.Object:
        copies[new := bpy.data.objects.new("Copy", data)] = name
        scene.collection.objects.link(new)
        new.parent = parent
        return new

    skeletons = {}
    for armature, number in armatures.items():
        skeletons[armature] = add(armature.name, bpy.data.armatures.new(armature.name))
        joints = {
            key: samples[f"{key} {number}"] for key in ("names", "parents", "rest", "posed", "placements")
        }
        if np.linalg.det(places[armature]) < 0:  # glTF's exporter gets a mirrored armature wrong
            places[armature] = places[armature] @ _MIRROR
            joints |= {key: _MIRROR @ joints[key] @ _MIRROR for key in ("rest", "posed")}
            joints["placements"] = joints["placements"] @ _MIRROR
        _build_skeleton(skeletons[armature], armature, frames, **joints)
    for obj, meshes in shapes.items():
        armature = next((each for each in armatures if is_skinned_to(obj, each)), None)
        if armature and len(meshes) == 1:
            _bind(
                add(obj.name, meshes[0][0], skeletons[armature]),
                np.linalg.inv(places[armature]) @ meshes[0][1],
            )
            continue
        track = tracks.get(obj, (metres @ places[obj])[None])
        values, shown = _decomposed(track)
        relative = [np.linalg.pinv(shown[0]) @ metres @ matrix for _, matrix in meshes]
        is_alone = len(meshes) == 1 and (
            np.allclose(relative[0], np.eye(4), atol=1e-4) or not np.linalg.det(shown[0])
        )
        new = add(obj.name, meshes[0][0] if is_alone else None)
        _key(new, frames, {"": values})
        for (mesh, _), matrix in zip(() if is_alone else meshes, relative, strict=False):
            _place(add(f"{obj.name} Part", mesh, new), matrix)
    for obj, track in tracks.items():  # a prop may be an empty with meshes under it
        if obj not in shapes and obj.type == "EMPTY" and any(each in shapes for each in obj.children):
            _key(add(obj.name, None), frames, {"": _decomposed(track)[0]})
    bpy.data.batch_remove(list(old.values()))
    for new, name in sorted(copies.items(), key=lambda each: each[0].parent is not None):
        new.name = name
    scene.unit_settings.system, scene.unit_settings.scale_length = "METRIC", 1.0
    scene.frame_set(first)


def _shapes(armatures: Mapping[Any, int]) -> dict[Any, list[tuple[bpy.types.Mesh, Floats]]]:
    """Return rendered meshes with all modifiers but the skinning applied, and their world matrices."""
    depsgraph, shapes, made = bpy.context.evaluated_depsgraph_get(), dict[Any, list[Any]](), dict[Any, Any]()
    obj: Any
    for obj in bpy.context.scene.objects:
        for modifier in obj.modifiers:
            if modifier.type == "ARMATURE" and modifier.object in armatures:
                modifier.show_viewport = modifier.show_render = False
        if obj.parent_type == "ARMATURE" and obj.parent in armatures:
            obj.parent_type = "OBJECT"
            modifier = obj.modifiers.new("Armature", "ARMATURE")
            modifier.object, modifier.show_viewport, modifier.show_render = obj.parent, False, False
    depsgraph.update()
    with as_rendered(depsgraph, lambda obj: True):
        for owner, is_instance, mesh, to_world in rendered_meshes(
            depsgraph, lambda lineage: not is_crowd(lineage[0])
        ):
            # Shape keys do not survive the applying of modifiers.
            has_keys = (
                not is_instance
                and owner.data.shape_keys
                and not any(each.show_viewport for each in owner.modifiers)
            )
            if mesh not in made:
                made[mesh] = copy = (owner.data if has_keys else mesh).copy()
                if copy.shape_keys and not has_keys:
                    holder = bpy.data.objects.new("Holder", copy)
                    holder.shape_key_clear()
                    bpy.data.objects.remove(holder)
                for index, slot in enumerate(
                    [] if is_instance else owner.material_slots[: len(copy.materials)]
                ):
                    copy.materials[index] = slot.material
            shapes.setdefault(owner, []).append((made[mesh], np.array(to_world, float)))
    return shapes


def _build_skeleton(
    new: Any,
    armature: Any,
    frames: Floats,
    names: Any,
    parents: Any,
    rest: Floats,
    posed: Floats,
    placements: Floats,
) -> None:
    layer = bpy.context.view_layer
    layer.objects.active = new
    bpy.ops.object.mode_set(mode="EDIT")
    bones: list[Any] = []
    for name, parent, matrix in zip(names.tolist(), parents, rest, strict=True):
        bones.append(bone := new.data.edit_bones.new(name))
        bone.tail = 0, max(armature.data.bones[name].length, 1e-4), 0
        bone.matrix, bone.parent = Matrix(matrix.tolist()), bones[parent] if parent >= 0 else None
        bone.use_deform = armature.data.bones[name].use_deform
    bpy.ops.object.mode_set(mode="OBJECT")
    values, shown = {}, {}
    values[""], shown[-1] = _decomposed(placements)
    homes = {-1: np.eye(4)}
    for joint, (name, parent) in enumerate(zip(names.tolist(), parents.tolist(), strict=True)):
        homes[joint] = np.array(new.data.bones[name].matrix_local, float)
        # Keys cannot shear. Each bone is placed against what its parent really does, so no error adds up.
        space = shown[parent] @ np.linalg.inv(homes[parent]) @ homes[joint]
        wanted = placements @ posed[:, joint] @ np.linalg.inv(rest[joint]) @ homes[joint]
        values[name], local = _decomposed(np.linalg.pinv(space) @ wanted)
        shown[joint] = space @ local
    _key(new, frames, values)


def _bind(skin: Any, matrix: Floats) -> None:
    """Skin an object to its parent. The matrix takes its mesh into that armature's space."""
    if not np.allclose(matrix, np.eye(4), atol=1e-6):
        skin.data = skin.data.copy()  # another character may share it
        skin.data.transform(Matrix(matrix.tolist()), shape_keys=True)
        if np.linalg.det(matrix) < 0:
            skin.data.flip_normals()
    bones = skin.parent.data.bones
    for group in [
        each for each in skin.vertex_groups if each.name in bones and not bones[each.name].use_deform
    ]:
        skin.vertex_groups.remove(group)
    skin.modifiers.new("Armature", "ARMATURE").object = skin.parent


def _place(obj: Any, matrix: Floats) -> None:
    _key(obj, np.zeros(1), {"": _decomposed(matrix[None])[0]})


def _decomposed(matrices: Floats) -> tuple[Floats, Floats]:
    """Return (F, 10) values of _CHANNELS, and the (F, 4, 4) matrices that they make."""
    values, shown, before = np.empty((len(matrices), 10)), np.empty_like(matrices), None
    for row, matrix in enumerate(matrices.tolist()):
        place, turn, size = Matrix(matrix).decompose()
        turn.normalize()
        if before is not None and turn.dot(before) < 0:
            turn.negate()
        values[row], shown[row], before = (
            place[:] + turn[:] + size[:],
            Matrix.LocRotScale(place, turn, size),
            turn,
        )
    return values, shown


def _key(obj: Any, frames: Floats, values: Mapping[str, Floats]) -> None:
    """Set, and if they change key, the channels of bones by their names, and under "" the object's own."""
    curves = None
    for name, table in values.items():
        target = obj.pose.bones[name] if name else obj
        target.rotation_mode = "QUATERNION"
        for channel, columns in _CHANNELS.items():
            setattr(target, channel, table[0, columns].tolist())
            if not name and np.ptp(table, axis=0).max() < 1e-7:
                continue
            if curves is None:
                action = bpy.data.actions.new("Motion")
                slot, holder = versions.curve_holder(action, None, obj)
                versions.assign_action(obj.animation_data_create(), action, slot)
                curves = holder.fcurves
            for index, column in enumerate(table[:, columns].T):
                points = (curve := curves.new(target.path_from_id(channel), index=index)).keyframe_points
                points.add(len(frames))
                points.foreach_set("co", np.stack([frames, column], axis=1).astype(np.float32).ravel())
                points.foreach_set("interpolation", np.full(len(frames), _LINEAR, np.int32))
                curve.update()


def _write_glb(path: str) -> None:
    bpy.ops.export_scene.gltf(
        filepath=path,
        export_format="GLB",
        use_active_scene=True,
        export_animation_mode="SCENE",
        export_anim_scene_split_object=False,
        export_frame_range=True,
        export_all_influences=True,
    )


def _write_fbx(path: str) -> None:
    bpy.ops.export_scene.fbx(
        filepath=path,
        object_types={"ARMATURE", "MESH", "EMPTY"},
        use_mesh_modifiers=False,
        add_leaf_bones=False,
        bake_anim_use_nla_strips=False,
        bake_anim_use_all_actions=False,
        bake_anim_simplify_factor=0.0,
        path_mode="COPY",
        embed_textures=True,
    )


WRITERS = {"glb": _write_glb, "fbx": _write_fbx}
