"""Read and change the open Blender file in the ways that many tests need."""

import math

import bpy
import numpy as np

NEAR = (-0.25, -0.4, 1.2)  # in easy reach of the right hand of a mannequin at the origin
CHANNELS = ("location", "rotation_quaternion", "rotation_euler", "rotation_axis_angle", "scale")


def empty_file():
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)


def save(path):
    bpy.ops.wm.save_as_mainfile(filepath=str(path), copy=True)
    return path


def reopen(path):
    bpy.ops.wm.open_mainfile(filepath=str(path))


def select_only(*objects):
    """The last becomes active."""
    bpy.context.view_layer.update()
    for obj in bpy.context.view_layer.objects:
        obj.select_set(obj in objects)
    bpy.context.view_layer.objects.active = objects[-1] if objects else None


def go_to(frame):
    bpy.context.scene.frame_set(math.floor(frame), subframe=frame % 1)


def bone_matrices(armature):
    """Return (J, 4, 4) evaluated world matrices, in the order of the pose bones."""
    evaluated = armature.evaluated_get(bpy.context.evaluated_depsgraph_get())
    columns = np.empty((len(evaluated.pose.bones), 4, 4), np.float32)
    evaluated.pose.bones.foreach_get("matrix", columns.ravel())
    return np.array(evaluated.matrix_world) @ columns.swapaxes(1, 2).astype(float)


def play(armature, frames):
    """Return (F, J, 4, 4) world matrices."""
    matrices = []
    for frame in frames:
        go_to(frame)
        matrices.append(bone_matrices(armature))
    return np.array(matrices)


def span(frames):
    return range(frames[0], frames[1] + 1)


def curves(action):
    """Return an action's curves by path and index."""
    if bpy.app.version < (4, 4, 0):
        found = action.fcurves
    else:
        bags = [bag for layer in action.layers for strip in layer.strips for bag in strip.channelbags]
        found = [curve for bag in bags for curve in bag.fcurves]
    return {(curve.data_path, curve.array_index): curve for curve in found}


def keys(action):
    return {
        channel: [
            (*key.co, *key.handle_left, *key.handle_right, key.interpolation) for key in curve.keyframe_points
        ]
        for channel, curve in curves(action).items()
    }


def key_turns(armature, bone, turns):
    """Key a bone's turn about its X axis, from {frame: degrees}."""
    bone = armature.pose.bones[bone]
    for frame, degrees in turns.items():
        half = math.radians(degrees) / 2
        bone.rotation_quaternion = (math.cos(half), math.sin(half), 0, 0)
        bone.keyframe_insert("rotation_quaternion", frame=frame)


def snapshot():
    """Return all that a failed request must leave alone, in a form that == compares, NaN included."""
    scene, layer = bpy.context.scene, bpy.context.view_layer
    kinds = ("objects", "meshes", "armatures", "actions", "collections", "materials")
    state = {
        kind: [(each.name, each.users, each.use_fake_user) for each in getattr(bpy.data, kind)]
        for kind in kinds
    }
    state["time"] = (scene.frame_current, scene.frame_subframe, scene.frame_start, scene.frame_end)
    state["selection"] = (bpy.context.mode, repr(layer.objects.active), sorted(layer.objects.selected.keys()))
    state["keys"] = {action.name: keys(action) for action in bpy.data.actions}
    for obj in bpy.data.objects:
        for part in (obj, *(obj.pose.bones if obj.pose else ())):
            state[obj.name, part.name] = (
                repr([tuple(getattr(part, channel)) for channel in CHANNELS]),
                part.rotation_mode,
                [(each.name, each.enabled, each.influence) for each in part.constraints],
            )
        if animation := obj.animation_data:
            settings = (
                "action",
                "action_slot",
                "action_blend_type",
                "action_influence",
                "action_extrapolation",
            )
            state[obj.name, "animation", "data"] = (
                [repr(getattr(animation, name, None)) for name in settings],
                [(track.name, track.mute, track.strips.keys()) for track in animation.nla_tracks],
            )
    return state
