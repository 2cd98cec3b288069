"""Look at other frames of the scene without losing the user's unkeyed pose."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

import bpy
import numpy as np

from .meshes import fetch

_POSE_CHANNELS = {
    "location": 3,
    "rotation_quaternion": 4,
    "rotation_euler": 3,
    "rotation_axis_angle": 4,
    "scale": 3,
}


def remember_pose(armature: bpy.types.Object) -> Callable[[], None]:
    """Return a function that brings back the armature's present transform and pose."""
    bones = armature.pose.bones
    pose = {name: fetch(bones, name, width, np.float32) for name, width in _POSE_CHANNELS.items()}
    placement = {name: getattr(armature, name)[:] for name in _POSE_CHANNELS}

    def restore() -> None:
        for name, values in pose.items():
            bones.foreach_set(name, values.ravel())
            if getattr(armature, name)[:] != placement[name]:
                setattr(armature, name, placement[name])
        armature.update_tag()

    return restore


@contextmanager
def excursion(scene: bpy.types.Scene, armature: bpy.types.Object) -> Iterator[None]:
    """Come back to the present frame and pose, whatever happens inside."""
    frame, subframe, restore = scene.frame_current, scene.frame_subframe, remember_pose(armature)
    try:
        yield
    finally:
        scene.frame_set(frame, subframe=subframe)
        restore()


@contextmanager
def visiting(scene: bpy.types.Scene, armature: bpy.types.Object, frame: int) -> Iterator[None]:
    """Be at a frame. At the present one, that means the pose as the user sees it, keyed or not."""
    if frame == scene.frame_current:
        yield
        return
    with excursion(scene, armature):
        scene.frame_set(frame)
        yield
