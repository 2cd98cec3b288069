"""Read an action as a clip, by playing it on a copy of an armature in a scene of its own."""

import hashlib
import math
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

import bpy
import numpy as np
from mathutils import Matrix

from ..planning_core.body.body import Body
from ..planning_core.errors import InputError
from ..planning_core.navigation.recording import LONGEST_CLIP, MOST_CLIPS, Recording
from . import versions
from .clip_sources import ClipSource, keyed_bones
from .meshes import Memo, fetch
from .rig import Rig, read_rig
from .setups import read_setup

_LEAST_RATE = 30  # samples a second
_ALL_BONES, _ENOUGH_BONES = 0.9, 0.5  # shares of an action's bones that an armature has
_TRANSFORMS = ("location", "rotation_euler", "rotation_quaternion", "rotation_axis_angle", "scale")
_recordings: Memo[Recording] = Memo(MOST_CLIPS)


def read_action(source: ClipSource, character: str) -> Recording:
    """Sample an action over its own range, at the scene's rate. The file is left as it was.

    Raises:
        InputError: It is gone or too long, or no humanoid has its bones.
    """
    action: Any = bpy.data.actions.get(source.action)
    if action is None:
        raise InputError(f'The action "{source.action}" was deleted while it was being read. Plan again.')
    render, (first, last) = bpy.context.scene.render, action.frame_range[:]
    if (seconds := (last - first) * render.fps_base / render.fps) > LONGEST_CLIP:
        raise InputError(
            f'The clip "{action.name}" lasts {seconds:.0f} s, and the limit is {LONGEST_CLIP:.0f} s. '
            "Give it a shorter Manual Frame Range."
        )
    armature, slot = _player(action, source.armature, character)
    return _recordings.get([_digest(action, slot, armature)], lambda: _record(action, slot, armature))


def _slots_in_use(obj: bpy.types.Object, action: bpy.types.Action) -> list[Any]:
    animation = obj.animation_data
    users: list[Any] = (
        [animation, *(strip for track in animation.nla_tracks for strip in track.strips)] if animation else []
    )
    return [versions.slot_of(user) for user in users if user.action == action]


def _player(action: bpy.types.Action, named: str, character: str) -> tuple[bpy.types.Object, Any]:
    """Choose an armature and a slot: one that uses the action, else the character, else any that can."""
    slots = [(slot, set(keyed)) for slot in versions.slots_of(action) if (keyed := keyed_bones(action, slot))]
    if not slots:
        raise InputError(f'The action "{action.name}" moves no bones, so it is no clip. Choose another.')
    options = []
    for obj in bpy.data.objects:
        if obj.type == "ARMATURE" and named in ("", obj.name):
            used, names = _slots_in_use(obj, action), set(obj.data.bones.keys())
            for slot, bones in slots:
                share = len(bones & names) / len(bones)
                rank = slot in used, min(share, _ALL_BONES), obj.name == character, share * len(bones)
                options += [(rank, obj, slot)] * (share >= _ENOUGH_BONES)
    if not options:
        whose = f'"{named}" does not have' if named else "No armature in the file has"
        raise InputError(
            f'{whose} the bones of the clip "{action.name}", such as "{min(slots[0][1])}". '
            "Add the armature that it was made for."
        )
    return max(options, key=lambda option: option[0])[1:]


def _digest(action: bpy.types.Action, slot: Any, armature: bpy.types.Object) -> str:
    """Sum up all that the clip depends on, apart from where the armature stands and which way it faces."""
    scene, bones, curves = bpy.context.scene, armature.data.bones, versions.curves_of(action, slot)
    is_placed = any(curve.data_path in _TRANSFORMS for curve in curves)
    frame = _parent_frame(armature) if is_placed else armature.matrix_world
    facts = [
        (armature.session_uid, bones.keys(), read_setup(armature), action.frame_range[:]),
        (
            scene.render.fps,
            scene.render.fps_base,
            scene.unit_settings.scale_length,
            scene.unit_settings.system,
        ),
        (
            np.round(np.r_[np.array(frame)[2, :3], armature.matrix_world.to_scale()], 5).astype(float) + 0.0
        ).tolist(),
        [(each.data_path, each.array_index, each.mute, len(each.modifiers)) for each in curves],
        [
            (each.name, each.enabled, each.influence)
            for bone in armature.pose.bones
            for each in bone.constraints
        ],
    ]
    digest = hashlib.sha256(repr(facts).encode())
    digest.update(fetch(bones, "matrix_local", 16, np.float32).tobytes())
    for curve in curves:
        for name in ("co", "handle_left", "handle_right"):
            digest.update(fetch(curve.keyframe_points, name, 2, np.float32).tobytes())
        digest.update(fetch(curve.keyframe_points, "interpolation", 1, np.int32).tobytes())
    return digest.hexdigest()


def _parent_frame(obj: bpy.types.Object) -> Matrix:
    return obj.matrix_world @ obj.matrix_basis.inverted_safe() if obj.parent else Matrix()


def _record(action: bpy.types.Action, slot: Any, armature: bpy.types.Object) -> Recording:
    render, (first, last) = bpy.context.scene.render, action.frame_range[:]
    fps = render.fps / render.fps_base
    # An importer may end a loop between two frames, and that end must be a sample.
    steps = math.ceil((last - first) * math.ceil(_LEAST_RATE / fps - 0.01) - 0.001)
    rig = None
    with suppress(InputError):  # its skin helps to map it, but it may be hidden or in another scene
        rig = read_rig(armature, bpy.context.evaluated_depsgraph_get())
    with _stand_in(action, slot, armature) as (scene, copy):
        matrices = []
        for frame in np.linspace(first, last, steps + 1).tolist():
            scene.frame_set(math.floor(frame), subframe=frame % 1)
            depsgraph = scene.view_layers[0].depsgraph
            rig = rig or _read_stand_in(copy, depsgraph, armature.name, action.name)
            matrices.append(rig.evaluated(copy, depsgraph))
    assert rig
    if not isinstance(rig.body, Body):
        raise InputError(f'The clip "{action.name}" is of "{armature.name}", which is no humanoid.')
    if not np.isfinite(matrices).all():
        raise InputError(f'The clip "{action.name}" has keys that are NaN or infinite. Repair them.')
    rate = fps * steps / (last - first) if steps else fps
    return Recording(
        action.name, rig.body.skeleton, rig.poses_from(np.array(matrices)), rate, rig.body.anatomy
    )


def _read_stand_in(copy: bpy.types.Object, depsgraph: bpy.types.Depsgraph, name: str, clip: str) -> Rig:
    try:
        return read_rig(copy, depsgraph)
    except InputError as error:
        reason = str(error).replace(copy.name, name).partition(" For any other creature")[0]
        raise InputError(f'The clip "{clip}" cannot be used. {reason}') from None


@contextmanager
def _stand_in(action: bpy.types.Action, slot: Any, armature: bpy.types.Object) -> Iterator[tuple[Any, Any]]:
    """Give a new scene, with a copy of the armature that plays nothing but the action."""
    own = bpy.context.scene
    copy: Any
    with ExitStack() as undo:
        scene, copy = bpy.data.scenes.new("Clip"), armature.copy()
        undo.callback(bpy.data.scenes.remove, scene)
        if copy.data.pose_position == "REST":
            copy.data = copy.data.copy()
            undo.callback(bpy.data.armatures.remove, copy.data)
            copy.data.pose_position = "POSE"
        scene.collection.objects.link(copy)
        if armature.parent:  # the real one may move
            copy.parent = bpy.data.objects.new("Clip", None)
            undo.callback(bpy.data.objects.remove, copy.parent)
            copy.parent_type, copy.matrix_parent_inverse = "OBJECT", _parent_frame(armature)
        undo.callback(bpy.data.objects.remove, copy)
        scene.render.fps, scene.render.fps_base = own.render.fps, own.render.fps_base
        scene.unit_settings.system = own.unit_settings.system
        scene.unit_settings.scale_length = own.unit_settings.scale_length
        copy.hide_viewport = False
        _play_only(copy, action, slot)
        yield scene, copy


def _play_only(copy: bpy.types.Object, action: bpy.types.Action, slot: Any) -> None:
    animation, keyed = copy.animation_data_create(), keyed_bones(action, slot)
    animation.use_tweak_mode = animation.use_nla = False
    animation.action_blend_type, animation.action_influence, animation.action_extrapolation = (
        "REPLACE",
        1,
        "HOLD",
    )
    versions.assign_action(animation, action, slot)
    for bone in copy.pose.bones:
        paths = keyed.get(bone.name, set())
        if "rotation_quaternion" in paths and not (
            len(bone.rotation_mode) == 3 and "rotation_euler" in paths
        ):
            bone.rotation_mode = "QUATERNION"
        elif "rotation_euler" in paths and len(bone.rotation_mode) != 3:
            bone.rotation_mode = "XYZ"
        bone.matrix_basis = Matrix()
