"""Turn planned poses into values of the pose bones' own channels."""

from collections.abc import Iterator
from typing import NamedTuple

import bpy
import numpy as np
from mathutils import Matrix, Quaternion

from ..planning_core.arrays import Floats
from ..planning_core.body.skeleton import Pose
from ..planning_core.geometry.rotations import norm, to_quaternions, unit
from .rig import Rig

_STILL = 2e-6  # in a quaternion, or in an adult's metres; about what single precision can tell apart


class Channel(NamedTuple):
    """One animatable array property over a motion's frames."""

    path: str
    group: str
    values: Floats  # (F, width), or (1, width) if it does not change


def rotation_property(bone: bpy.types.PoseBone) -> str:
    return {"QUATERNION": "rotation_quaternion", "AXIS_ANGLE": "rotation_axis_angle"}.get(
        bone.rotation_mode, "rotation_euler"
    )


def bone_channels(armature: bpy.types.Object, rig: Rig, poses: Pose) -> Iterator[Channel]:
    """Yield all that it takes to play the poses, starting exactly from the bones' present values.

    Channels that stay at their default are left out, except the rotations of the joints that planners move.
    """
    skeleton = rig.body.skeleton
    matrices = np.linalg.inv(rig.to_world) @ rig.bone_matrices(poses)
    metres = abs(np.linalg.det(rig.to_world)) ** (1 / 3) / rig.body.scale
    for joint, name in enumerate(skeleton.names):
        bone, parent = armature.pose.bones[name], skeleton.parents[joint]
        bases = _bases(bone.bone, matrices[:, joint], matrices[:, parent] if parent >= 0 else None)
        locations = np.array(bone.location) + (bases[:, :3, 3] - bases[0, :3, 3]) * (
            not bone.bone.use_connect
        )
        # Only the change is applied, since the evaluated pose also holds what constraints did.
        axes = unit(bases[:, :3, :3].transpose(0, 2, 1)) * np.sign(np.array(bone.scale))[:, None]
        turns = to_quaternions(axes[0] @ axes.transpose(0, 2, 1))

        present = np.array(getattr(bone, rotation_property(bone)))[None]
        turning = np.abs(turns[:, :3]).max() > _STILL
        if turning or joint in rig.body.parts or _present_rotation(bone).angle > _STILL:
            values = _rotation_values(bone, turns) if turning else present
            yield Channel(bone.path_from_id(rotation_property(bone)), name, values)
        moving = np.ptp(locations, axis=0).max() * metres > 10 * _STILL
        if moving or norm(locations[0]) * metres > _STILL:
            yield Channel(bone.path_from_id("location"), name, locations if moving else locations[:1])
        if np.abs(np.array(bone.scale) - 1).max() > 1e-4:
            yield Channel(bone.path_from_id("scale"), name, np.array(bone.scale)[None])


def _bases(bone: bpy.types.Bone, matrices: Floats, parents: Floats | None) -> Floats:
    """Return the (F, 4, 4) local matrices that give a bone these armature-space matrices."""
    if bone.use_inherit_rotation and bone.use_local_location and bone.inherit_scale == "FULL":
        rest = np.array(bone.matrix_local)
        if parents is not None:
            rest = parents @ np.linalg.inv(np.array(bone.parent.matrix_local)) @ rest
        return (
            np.linalg.pinv(rest) @ matrices
            if np.any(np.linalg.det(rest) == 0)
            else np.linalg.solve(rest, matrices)
        )
    bases = []
    for frame, matrix in enumerate(matrices):
        above = (
            {}
            if parents is None
            else {"parent_matrix": Matrix(parents[frame]), "parent_matrix_local": bone.parent.matrix_local}
        )
        bases.append(bone.convert_local_to_pose(Matrix(matrix), bone.matrix_local, invert=True, **above))
    return np.array(bases)


def _present_rotation(bone: bpy.types.PoseBone) -> Quaternion:
    if bone.rotation_mode == "QUATERNION":
        return bone.rotation_quaternion.normalized()
    if bone.rotation_mode == "AXIS_ANGLE":
        return Quaternion(bone.rotation_axis_angle[1:], bone.rotation_axis_angle[0])
    return bone.rotation_euler.to_quaternion()


def _rotation_values(bone: bpy.types.PoseBone, turns: Floats) -> Floats:
    """Apply (F, 4) turns to the present rotation, in the bone's mode, with no jump between frames."""
    present = _present_rotation(bone)
    quaternions = [present]
    for x, y, z, w in turns[1:].tolist():
        following = present @ Quaternion((w, x, y, z))
        quaternions.append(following if following.dot(quaternions[-1]) >= 0 else following * -1.0)
    if bone.rotation_mode == "QUATERNION":
        return np.array([each[:] for each in quaternions])
    if bone.rotation_mode == "AXIS_ANGLE":
        return _axis_angles(np.array([each[:] for each in quaternions]), np.array(bone.rotation_axis_angle))
    eulers = [bone.rotation_euler]
    for each in quaternions[1:]:
        eulers.append(each.to_euler(bone.rotation_mode, eulers[-1]))
    return np.array([each[:] for each in eulers])


def _axis_angles(quaternions: Floats, first: Floats) -> Floats:
    """Let the angle change sign rather than the axis flip, since Blender blends each number alone."""
    rows, axis = [first], first[1:]
    for w, *vector in quaternions[1:]:
        if norm(np.array(vector)) > _STILL:
            axis = unit(np.array(vector)) * (1 if axis @ vector >= 0 else -1)
        angle = 2 * np.arctan2(axis @ vector, w)
        rows.append(np.array([angle + 2 * np.pi * round((rows[-1][0] - angle) / (2 * np.pi)), *axis]))
    if first[0] == 0:  # no turn has any axis, so take the one that comes next
        rows[0] = np.array([0, *rows[1][1:]])
    return np.array(rows)
