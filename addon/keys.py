"""The one module that writes keys. It either writes all of a motion or leaves the file as it was."""

import math
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import bpy
import numpy as np

from ..planning_core.arrays import Floats
from ..planning_core.errors import InputError
from ..planning_core.geometry.rotations import norm
from ..planning_core.motion.motion import Motion
from . import versions
from .channels import bone_channels
from .meshes import fetch
from .rig import Rig, posed_matrices

_POSE_CHANNELS = {
    "location": 3,
    "rotation_quaternion": 4,
    "rotation_euler": 3,
    "rotation_axis_angle": 4,
    "scale": 3,
}
_PLAYBACK_TOLERANCE = 0.002  # an adult's metres, at a joint and 10 cm from it
_KEY_SHAPE = ("interpolation", "easing", "back", "amplitude", "period", "type")


@contextmanager
def visiting(scene: bpy.types.Scene, armature: bpy.types.Object, frame: int) -> Iterator[None]:
    """Go to a frame, and come back to the present one with the armature's unkeyed pose intact."""
    if frame == scene.frame_current:
        yield
        return
    restore = _remember(scene, armature)
    try:
        scene.frame_set(frame)
        yield
    finally:
        restore()


def _remember(scene: bpy.types.Scene, armature: bpy.types.Object) -> Callable[[], None]:
    """Return a function that brings back the present frame and pose."""
    frame, subframe, bones = scene.frame_current, scene.frame_subframe, armature.pose.bones
    pose = {name: fetch(bones, name, width, np.float32) for name, width in _POSE_CHANNELS.items()}
    placement = {name: tuple(getattr(armature, name)) for name in _POSE_CHANNELS}

    def restore() -> None:
        scene.frame_set(frame, subframe=subframe)
        for name, values in pose.items():
            bones.foreach_set(name, values.ravel())
            setattr(armature, name, placement[name])
        armature.update_tag()

    return restore


def write_motion(
    scene: bpy.types.Scene, armature: bpy.types.Object, rig: Rig, motion: Motion, start: int, label: str
) -> bpy.types.Action:
    """Key a motion from frame `start` into a new action, which repeats the old one up to that frame.

    Raises:
        InputError: Blender does not play the keys as planned. Nothing has changed then.
    """
    with ExitStack() as rollback:
        rollback.callback(_remember(scene, armature))
        with visiting(scene, armature, start):
            columns = _columns(armature, rig, motion)
        if armature.animation_data is None:
            rollback.callback(armature.animation_data_clear)
        animation = armature.animation_data or armature.animation_data_create()
        previous, previous_slot = animation.action, versions.slot_of(animation)
        earlier = {
            (curve.data_path, curve.array_index): curve
            for curve in versions.curves_of(previous, previous_slot)
        }

        action, slot, holder = versions.new_action(f"{armature.name} {label}", armature)
        rollback.callback(bpy.data.actions.remove, action)
        for (path, index), (group, values) in columns.items():
            curve = holder.fcurves.new(path, index=index)
            if group:
                curve.group = holder.groups.get(group) or holder.groups.new(group)
            _fill(curve, earlier.get((path, index)), scene.frame_start, start, values)
        for phase in motion.phases:
            action.pose_markers.new(phase.label).frame = start + phase.first

        rollback.callback(versions.assign_action, animation, previous, previous_slot)
        versions.assign_action(animation, action, slot)
        settings: dict[str, Any] = {"action_blend_type": "REPLACE", "action_influence": 1.0}
        if any(_playing_strips(animation)):  # they go on playing until the motion starts
            settings["action_extrapolation"] = "HOLD_FORWARD"
        for name, value in settings.items():
            rollback.callback(setattr, animation, name, getattr(animation, name))
            setattr(animation, name, value)

        frame, subframe = scene.frame_current, scene.frame_subframe
        _check_playback(scene, armature, rig, motion, start)
        scene.frame_set(frame, subframe=subframe)
        rollback.pop_all()
    if previous and previous.users == 0:
        previous.use_fake_user = True  # or Blender would drop it on saving
    scene.frame_end = max(scene.frame_end, start + len(motion) - 1)
    return action


def _playing_strips(animation: Any) -> Iterator[Any]:
    if animation and animation.use_nla:
        for track in animation.nla_tracks:
            yield from (strip for strip in track.strips if not (track.mute or strip.mute))


def _columns(
    armature: bpy.types.Object, rig: Rig, motion: Motion
) -> dict[tuple[str, int], tuple[str, Floats]]:
    """Return the group and values of each curve to write."""
    columns = {}
    # Whatever was animated is held at its present value, so that nothing moves under the motion.
    animation = armature.animation_data
    for user in [animation, *_playing_strips(animation)] if animation else []:
        for curve in versions.curves_of(user.action, versions.slot_of(user)):
            try:
                value = armature.path_resolve(curve.data_path)
                value = float(
                    value[curve.array_index]
                    if hasattr(value, "__len__") and not isinstance(value, str)
                    else value
                )
            except (ValueError, TypeError, IndexError):
                continue  # a curve for something that this rig does not have, or that is no number
            columns[curve.data_path, curve.array_index] = (
                curve.group.name if curve.group else "",
                np.array([value]),
            )
    for path, group, values in bone_channels(armature, rig, motion.poses):
        columns |= {(path, index): (group, column) for index, column in enumerate(values.T)}
    return columns


def _fill(
    curve: bpy.types.FCurve, old: bpy.types.FCurve | None, scene_start: int, start: int, values: Floats
) -> None:
    """Key the values on successive frames from `start`, after what the old curve did before that."""
    kept, points = [], []
    if old and not old.mute and start > scene_start:
        kept = [] if old.modifiers else [key for key in old.keyframe_points if key.co.x < start]
        # The segment that the start cuts through would change shape, so its frames are keyed one by one,
        # except where they only hold a value.
        frames = np.arange(math.floor(kept[-1].co.x) + 1 if kept else scene_start, start)
        samples = np.array([old.evaluate(frame) for frame in frames.tolist()])
        changes = np.diff(samples, prepend=kept[-1].co.y if kept else np.nan, append=np.nan) != 0
        points = [key.co[:] for key in kept] + np.column_stack([frames, samples])[
            changes[:-1] | changes[1:]
        ].tolist()
    coordinates = np.vstack(
        [np.reshape(points, (-1, 2)), np.column_stack([start + np.arange(len(values)), values])]
    )
    keys = curve.keyframe_points
    keys.add(len(coordinates))
    keys.foreach_set("co", coordinates.astype(np.float32).ravel())
    for key, original in zip(keys, kept, strict=False):
        for name in _KEY_SHAPE:
            setattr(key, name, getattr(original, name))
        key.handle_left_type = key.handle_right_type = "FREE"
        key.handle_left, key.handle_right = original.handle_left, original.handle_right
    if kept:
        keys[len(kept) - 1].interpolation = "CONSTANT" if kept[-1].interpolation == "CONSTANT" else "LINEAR"
    curve.update()


def _check_playback(
    scene: bpy.types.Scene, armature: bpy.types.Object, rig: Rig, motion: Motion, start: int
) -> None:
    arrival, joints = motion.phases[0].last, sorted(rig.body.parts)
    names = tuple(rig.body.skeleton.names[joint] for joint in joints)
    for frame in (arrival // 2, arrival):
        scene.frame_set(start + frame)
        played = posed_matrices(armature, bpy.context.evaluated_depsgraph_get(), names)
        planned = rig.bone_matrices(motion.poses[frame])[joints]
        turned = norm(played[:, :3, :3] - planned[:, :3, :3]).max(1) / norm(planned[:, :3, :3]).max(1)
        errors = norm(played[:, :3, 3] - planned[:, :3, 3]) / rig.body.scale + 0.1 * turned
        if (errors > _PLAYBACK_TOLERANCE).any():
            name = names[int((errors > _PLAYBACK_TOLERANCE).argmax())]
            raise InputError(
                f'Bone "{name}" of "{armature.name}" does not follow its keys. {_remedy(armature, rig, name)}'
            )


def _remedy(armature: bpy.types.Object, rig: Rig, name: str) -> str:
    bone = armature.pose.bones[name]
    for owner in (bone, *bone.parent_recursive, *bone.children_recursive):
        if constraint := next((each for each in owner.constraints if each.enabled and each.influence), None):
            return f'Turn off the constraint "{constraint.name}" on "{owner.name}".'
    sizes = np.linalg.svd(rig.to_world[:3, :3], compute_uv=False)
    if sizes[0] > 1.001 * sizes[-1]:
        return "Give the armature the same scale on all three axes."
    return "Turn off any driver on it, and any animation or constraint that moves the armature as a whole."
