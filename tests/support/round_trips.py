"""Import an exported file again, and compare it with what Blender played. Uses none of the product's code."""

import bpy
import numpy as np

from .mutations import editing
from .scenes import bone_matrices, empty_file, go_to


def _skin_box(armature):
    depsgraph = bpy.context.evaluated_depsgraph_get()
    points = [np.zeros((0, 3))]
    for obj in bpy.context.scene.objects:
        if obj.type == "MESH" and obj.find_armature() == armature and not obj.hide_render:
            shown = obj.evaluated_get(depsgraph)
            own = np.empty((len(shown.data.vertices), 3), np.float32)
            shown.data.vertices.foreach_get("co", own.ravel())
            matrix = np.array(shown.matrix_world)
            points.append(own @ matrix[:3, :3].T + matrix[:3, 3])
    points = np.vstack(points)
    return np.array([points.min(0), points.max(0)]) if len(points) else None


def positions(frames, props=()):
    """Return world metres of joints by (object, bone), of skins by (object, "skin"), and of props."""
    scene, found = bpy.context.scene, {}
    for frame in frames:
        go_to(frame)
        now = {}
        for armature in (obj for obj in scene.objects if obj.type == "ARMATURE"):
            heads = bone_matrices(armature)[:, :3, 3]
            now |= {
                (armature.name, bone.name): head
                for bone, head in zip(armature.pose.bones, heads, strict=True)
            }
            if (box := _skin_box(armature)) is not None:
                now[armature.name, "skin"] = box
        for name in props:
            shown = scene.objects[name].evaluated_get(bpy.context.evaluated_depsgraph_get())
            corners = np.array([shown.matrix_world @ each.co for each in shown.data.vertices])
            now[name, ""] = np.array([shown.matrix_world.translation, corners.min(0), corners.max(0)])
        for key, value in now.items():
            found.setdefault(key, []).append(value * scene.unit_settings.scale_length)
    return {key: np.array(values) for key, values in found.items()}


def errors_after_import(path, played, frames, props=(), character=None, first=1, fps=24):
    """Empty the file. Returns the worst error in metres by each key of `played` that the import has."""
    empty_file()
    bpy.context.scene.render.fps = fps
    if path.suffix == ".glb":
        bpy.ops.import_scene.gltf(filepath=str(path))
    elif path.suffix == ".fbx":
        bpy.ops.import_scene.fbx(filepath=str(path), anim_offset=0)
        # The importer connects bones that touch at rest, and Blender then ignores their location keys.
        for armature in (obj for obj in bpy.context.scene.objects if obj.type == "ARMATURE"):
            with editing(armature) as bones:
                for bone in bones:
                    bone.use_connect = False
    else:
        bpy.ops.import_anim.bvh(filepath=str(path), frame_start=first)
        bpy.context.scene.objects[0].name, props = character, ()
    back = positions(frames, props)
    spelt = {
        (owner, name.replace(" ", "_") if path.suffix == ".bvh" else name): (owner, name)
        for owner, name in played
    }
    return {spelt[key]: float(np.abs(back[key] - played[spelt[key]]).max()) for key in back if key in spelt}
