"""Turn planned poses into values of the pose bones' own channels."""

from collections.abc import Collection, Iterable, Iterator
from typing import Any, NamedTuple

import bpy
import numpy as np
from mathutils import Euler, Quaternion

from ...planning_core.arrays import Floats
from ...planning_core.body.body import Body
from ...planning_core.body.creature import Creature
from ...planning_core.body.skeleton import Pose
from ...planning_core.geometry.rotations import norm, to_quaternions, unit, without_flips
from .. import versions
from ..layouts.layout import Control, active_constraints
from ..rig import Rig
from .bases import control_bases, direct_bases

_STILL = 3e-5  # in a quaternion, or in an adult's metres; single precision is not much finer
# How far one bone's fitted curves may move the skin, in an adult's metres. Legs must keep the feet planted.
_FIT, _FIT_OF_LEGS = 0.003, 0.0002


class Channel(NamedTuple):
    """Components of one property over a motion's frames."""

    path: str
    indices: tuple[int, ...]
    group: str
    values: Floats  # (F, components), or (1, components) if it does not change
    tolerance: float  # for fitting keys
    until: float | None = None  # the value of a switch up to the motion's first frame


def read_channel(armature: bpy.types.Object, path: str, indices: tuple[int, ...]) -> list[float]:
    value = armature.path_resolve(path)
    is_array = hasattr(value, "__len__") and not isinstance(value, str)
    return [float(value[index] if is_array else value) for index in indices]


def motion_channels(
    armature: bpy.types.Object, rig: Rig, poses: Pose, bases: dict[Control, Floats] | None = None
) -> list[Channel]:
    """Return all that it takes to play poses, whose `bases` may be known. The rig must be in the first."""
    own = channels_of(armature, rig, bases) if bases else bone_channels(armature, rig, poses)
    channels = {channel.path: channel for channel in own}
    for solver in chain_solvers(armature, rig):
        path = solver.path_from_id("influence")
        channels[path] = Channel(path, (0,), "", np.zeros((1, 1)), 1e-3, solver.influence)
    if not channels:  # controls that all stay at their defaults would leave the action empty
        channels = {each.path: each for each in _held_rotations(armature, rig.controls)}
    return [*channels.values(), *held_channels(armature, channels)]


def _held_rotations(armature: bpy.types.Object, controls: Iterable[Control]) -> Iterator[Channel]:
    for bone in (armature.pose.bones[each.bone] for each in controls):
        values = getattr(bone, attribute := rotation_property(bone))[:]
        yield Channel(
            bone.path_from_id(attribute), tuple(range(len(values))), bone.name, np.array([values]), 1e-3
        )


def held_channels(obj: bpy.types.Object, keyed: Collection[str]) -> list[Channel]:
    """Hold whatever else was animated at its present value, so that nothing moves under a motion."""
    held: dict[str, tuple[str, set[int]]] = {}
    for curve in playing_curves(obj):
        if curve.data_path not in keyed:
            held.setdefault(curve.data_path, (curve.group.name if curve.group else "", set()))[1].add(
                curve.array_index
            )
    channels = []
    for path, (group, components) in held.items():
        indices = tuple(sorted(components))
        try:
            channels.append(Channel(path, indices, group, np.array([read_channel(obj, path, indices)]), 1e-3))
        except (ValueError, TypeError, IndexError):
            continue  # a curve for something that this object does not have, or that is no number
    return channels


def chain_solvers(armature: bpy.types.Object, rig: Rig) -> list[Any]:
    """Return the IK constraints on a planned chain. The motion takes over from them, by keying them off."""
    names = (
        []
        if isinstance(rig.body, Body | Creature)
        else [rig.body.skeleton.names[joint] for joint in rig.body.parts]
    )
    return [
        each for name in names for each in active_constraints(armature.pose.bones[name]) if each.type == "IK"
    ]


def playing_strips(armature: bpy.types.Object) -> list[Any]:
    animation = armature.animation_data
    tracks = animation.nla_tracks if animation and animation.use_nla else ()
    return [strip for track in tracks if not track.mute for strip in track.strips if not strip.mute]


def playing_curves(armature: bpy.types.Object) -> Iterator[bpy.types.FCurve]:
    for user in [armature.animation_data, *playing_strips(armature)] if armature.animation_data else []:
        yield from versions.curves_of(user.action, versions.slot_of(user))


def is_layered(obj: bpy.types.Object) -> bool:
    """Tell whether what plays is more than the keys of one action."""
    return bool(playing_strips(obj)) or any(curve.modifiers for curve in playing_curves(obj))


def rotation_property(bone: bpy.types.PoseBone | bpy.types.Object) -> str:
    return {"QUATERNION": "rotation_quaternion", "AXIS_ANGLE": "rotation_axis_angle"}.get(
        bone.rotation_mode, "rotation_euler"
    )


def bone_channels(armature: bpy.types.Object, rig: Rig, poses: Pose) -> Iterator[Channel]:
    return channels_of(armature, rig, (control_bases if rig.controls else direct_bases)(armature, rig, poses))


def channels_of(armature: bpy.types.Object, rig: Rig, local: dict[Control, Floats]) -> Iterator[Channel]:
    """Channels that stay at their default are left out, except the rotations of a plain rig's parts."""
    body = rig.body
    metres = abs(np.linalg.det(rig.placement)) ** (1 / 3) / body.scale
    levers, was_solved = joint_levers(rig), bool(chain_solvers(armature, rig))
    carries_legs = {
        "pelvis",
        "thigh",
        "shin",
        "foot",
        *(["torso"] if rig.controls or isinstance(body, Creature) else []),
    }
    for (name, joint, _), all_bases in local.items():
        bone, count = armature.pose.bones[name], len(all_bases)
        part = body.parts.get(body.carriers[joint])
        fit = _FIT_OF_LEGS if part and part.kind in carries_legs else _FIT

        # Most fingers change at most once, and need not be worked out for each frame.
        bases = (
            all_bases[:2] if count > 2 and np.abs(all_bases[2:] - all_bases[1]).max() < 1e-9 else all_bases
        )

        def channel(
            attribute: str, values: Floats, tolerance: float, bone: Any = bone, count: int = count
        ) -> Channel:
            if 1 < len(values) < count:
                values = values.repeat([1, count - 1], axis=0)
            return Channel(
                bone.path_from_id(attribute), tuple(range(values.shape[1])), bone.name, values, tolerance
            )

        # Only the change is applied, since the evaluated pose also holds what constraints did.
        axes = unit(bases[:, :3, :3].transpose(0, 2, 1)) * np.sign(np.array(bone.scale))[:, None]
        own = (
            np.array(present_rotation(bone).to_matrix()).T if was_solved and joint in body.parts else axes[0]
        )
        turns = to_quaternions(own @ axes.transpose(0, 2, 1))
        turning, attribute = np.abs(turns[:, :3]).max() > _STILL, rotation_property(bone)
        if turning or (joint in body.parts and not rig.controls) or abs(present_rotation(bone).w) < 1 - 1e-7:
            values = np.array([getattr(bone, attribute)[:]])
            if turning:
                values = rotation_values(bone.rotation_mode, values[0], present_rotation(bone), turns)
            yield channel(
                attribute, values, fit / levers[joint] * (0.5 if bone.rotation_mode == "QUATERNION" else 1)
            )
        locations = np.array(bone.location) + (bases[:, :3, 3] - bases[0, :3, 3]) * (
            not bone.bone.use_connect
        )
        moving = np.ptp(locations, axis=0).max() * metres > 3 * _STILL
        if moving or norm(locations[0]) * metres > _STILL:
            yield channel("location", locations if moving else locations[:1], fit / metres)
        if np.abs(np.array(bone.scale) - 1).max() > 1e-4:
            yield channel("scale", np.array([bone.scale[:]]), 1e-3)


def joint_levers(rig: Rig) -> Floats:
    """Return about how far the skin extends beyond each joint, in an adult's metres."""
    skeleton = rig.body.skeleton
    levers = np.full(len(skeleton), 0.15)
    for joint in np.flatnonzero((skeleton.parents >= 0) & (rig.body.carriers >= 0))[::-1]:
        parent = skeleton.parents[joint]
        bone = norm(skeleton.positions[joint] - skeleton.positions[parent]) / rig.body.scale
        levers[parent] = max(levers[parent], min(levers[joint] + bone, 1.0))
    return levers


def present_rotation(bone: bpy.types.PoseBone | bpy.types.Object) -> Quaternion:
    if bone.rotation_mode == "QUATERNION":
        return bone.rotation_quaternion.normalized()
    if bone.rotation_mode == "AXIS_ANGLE":
        return Quaternion(bone.rotation_axis_angle[1:], bone.rotation_axis_angle[0])
    return bone.rotation_euler.to_quaternion()


def rotation_values(mode: Any, first: Floats, present: Quaternion, turns: Floats) -> Floats:
    """Apply (F, 4) turns to a rotation whose values in a mode are `first`, with no jump between frames."""
    w, x, y, z = present[:]
    product = np.array([[-x, w, z, -y], [-y, -z, w, x], [-z, y, -x, w], [w, x, y, z]])  # takes x, y, z, w
    quaternions = without_flips(np.vstack([[w, x, y, z], turns @ product]))
    if mode == "QUATERNION":
        return quaternions[1:]
    if mode == "AXIS_ANGLE":
        return _axis_angles(quaternions, first)[1:]
    eulers = [Euler(first.tolist(), mode)]
    for each in quaternions[1:].tolist():
        eulers.append(Quaternion(each).to_euler(mode, eulers[-1]))
    return np.array([each[:] for each in eulers[1:]])


def _axis_angles(quaternions: Floats, first: Floats) -> Floats:
    """Let the angle change sign rather than the axis flip, since Blender blends each number alone."""
    rows, axis = [first], first[1:]
    for w, *vector in quaternions[1:]:
        if norm(np.array(vector)) > _STILL:
            axis = unit(np.array(vector)) * (1 if axis @ vector >= 0 else -1)
        angle = 2 * np.arctan2(axis @ vector, w)
        rows.append(np.array([angle + 2 * np.pi * round((rows[-1][0] - angle) / (2 * np.pi)), *axis]))
    for row, following in zip(rows[-2::-1], rows[::-1], strict=False):
        if abs(row[0]) < _STILL:  # no turn has any axis, so it takes the one that comes next
            row[1:] = following[1:]
    return np.array(rows)
