"""Look at other frames of the scene without losing the user's unkeyed changes."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial

import bpy
import numpy as np

from .meshes import fetch

POSE_CHANNELS = {
    "location": 3,
    "rotation_quaternion": 4,
    "rotation_euler": 3,
    "rotation_axis_angle": 4,
    "scale": 3,
}


def remember_poses(objects: Iterable[bpy.types.Object]) -> Callable[[], None]:
    """Return a function that brings back the objects' present transforms and poses."""
    stored = [
        (
            obj,
            name,
            getattr(obj, name)[:],
            fetch(obj.pose.bones, name, width, np.float32) if obj.pose else None,
        )
        for obj in objects
        for name, width in POSE_CHANNELS.items()
    ]

    def restore() -> None:
        for obj, name, own, of_bones in stored:
            if getattr(obj, name)[:] != own:
                setattr(obj, name, own)
            if of_bones is not None and not np.array_equal(
                fetch(obj.pose.bones, name, len(own), np.float32), of_bones
            ):
                obj.pose.bones.foreach_set(name, of_bones.ravel())
                obj.update_tag()

    return restore


def remember_frame(scene: bpy.types.Scene) -> Callable[[], None]:
    """Return a function that goes back to the present frame."""
    # Before frame 0 Blender gives a negative subframe, but does not take one.
    carry, subframe = divmod(scene.frame_subframe, 1)
    return partial(scene.frame_set, scene.frame_current + int(carry), subframe=subframe)


def other_animated(scene: bpy.types.Scene, armature: bpy.types.Object | None) -> list[bpy.types.Object]:
    """Return the objects whose unkeyed changes a change of frame would undo, apart from the character."""
    return [obj for obj in scene.objects if obj.animation_data and obj != armature]


@contextmanager
def outside_tweak_mode(armature: bpy.types.Object | None, stay_out: bool = False) -> Iterator[None]:
    """Leave a strip's Tweak Mode, in which that strip poses as the action and those above it are silent.

    It is entered again afterwards, or with `stay_out` only after an error.
    """
    animation = armature.animation_data if armature else None
    if not (animation and animation.use_tweak_mode):
        yield
        return
    track = animation.nla_tracks.active
    with ExitStack() as undo:
        animation.use_tweak_mode = False
        undo.callback(setattr, animation, "use_tweak_mode", True)
        undo.callback(setattr, animation.nla_tracks, "active", track)
        yield
        if stay_out:
            undo.pop_all()


@contextmanager
def excursion(scene: bpy.types.Scene, armature: bpy.types.Object | None) -> Iterator[None]:
    """Come back to the present frame and pose, whatever happens inside."""
    go_back = remember_frame(scene)
    restore = remember_poses(filter(None, [armature, *other_animated(scene, armature)]))
    try:
        yield
    finally:
        go_back()
        restore()


@contextmanager
def visiting(
    scene: bpy.types.Scene, armature: bpy.types.Object | None, frame: int, as_keyed: bool = False
) -> Iterator[None]:
    """Be at a frame. At the present one that means the pose as the user sees it, unless `as_keyed`."""
    if frame == scene.frame_current and not as_keyed:
        yield
        return
    with excursion(scene, armature):
        scene.frame_set(frame)
        yield


@contextmanager
def others_as_keyed(scene: bpy.types.Scene, kept: Iterable[bpy.types.Object]) -> Iterator[None]:
    """Undo, for a while, the unkeyed changes to all but some objects. Playback would undo them too."""
    restore = remember_poses(kept)
    with excursion(scene, None):
        scene.frame_set(scene.frame_current)
        restore()
        yield
