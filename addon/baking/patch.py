"""Key a change of the animation that is playing: only the bones that it moves, and only where it does."""

from contextlib import ExitStack
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import bpy
import numpy as np
from mathutils import Quaternion

from ...planning_core.arrays import Floats, Ints, Mask
from ...planning_core.body.skeleton import Pose
from ...planning_core.geometry.rotations import (
    inverse,
    nearest_rotations,
    norm,
    to_quaternions,
    to_vectors,
    transform,
    unit,
)
from ...planning_core.motion.keyframing import Keys, thin_keys
from ...planning_core.motion.motion import Motion, runs
from ..rig import Rig
from . import curves
from .bases import control_bases, direct_bases
from .channels import is_layered, joint_levers, present_rotation, rotation_property, rotation_values
from .keys import Patching, Tables
from .playback import astray_error

# In an adult's metres, or in a quaternion.
_FIT, _STILL, _ASTRAY, _ASTRAY_AT_A_FOOT = 0.0003, 1e-4, 0.003, 0.001
_SPOT_CHECKS = 12  # frames outside the windows that are played too


class _Change(NamedTuple):
    """One property over the F frames of a window."""

    path: str
    group: str
    values: Floats  # (F, components)
    tolerance: float  # for fitting keys
    is_changed: Mask  # (F,)


def patch_output(armature: bpy.types.Object, output: str) -> str:
    """Keys in a copy of the action cannot change a mix of strips, or one turn of a cycle. A strip can."""
    animation = armature.animation_data
    is_mixed = bool(animation) and (
        animation.action_influence < 1 or animation.action_blend_type != "REPLACE"
    )
    return "strip" if is_mixed or is_layered(armature) else output


@dataclass
class Patch:
    keying: Patching
    rig: Rig
    keys: str

    def write(self, motion: Motion, rollback: ExitStack) -> None:
        """Key how a motion differs from its `original`.

        Raises:
            InputError: Blender does not play the keys as planned.
        """
        keying, original = self.keying, motion.original
        assert original is not None
        is_changed = (motion.poses.rotations != original.rotations).any((1, 2, 3))
        keying.hands_back = not is_changed[-1]
        windows = [
            np.arange(first, last + 1) for first, last in runs(np.convolve(is_changed, [1, 1, 1], "same") > 0)
        ]
        with keying.session(rollback):
            channels = [self._channels(motion, frames) for frames in windows]
            spots = np.linspace(0, len(motion) - 1, _SPOT_CHECKS).astype(int)
            for looseness in (1.0, 0.0)[self.keys != "sparse" :]:
                with ExitStack() as attempt:
                    tables = [self._tables(*each, looseness) for each in zip(channels, windows, strict=True)]
                    action, whole = keying.patch([each for each in tables if each], attempt)
                    if astray := self._astray(motion, np.union1d(np.concatenate(windows), spots)):
                        continue
                    rollback.push(attempt.pop_all())
                keying.accept(
                    action, whole, (), keying.start + max((each.last for each in motion.phases), default=0)
                )
                return
            raise astray_error(keying.obj, self.rig, astray)

    def _channels(self, motion: Motion, frames: Ints) -> list[_Change]:
        """Return the values in a window, and in one more frame at either end, which gives its slopes there."""
        rig, armature, changes = self.rig, self.keying.obj, dict[str, list[Any]]()
        assert motion.original is not None
        rows = np.clip(np.r_[frames[0] - 1, frames, frames[-1] + 1], 0, len(motion) - 1)
        both = [motion.original[rows], motion.poses[rows]]
        joints = {each.bone: each.joint for each in rig.controls}
        if not rig.controls:
            turned = both[1].local_rotations(rig.body.skeleton) - both[0].local_rotations(rig.body.skeleton)
            moved = np.flatnonzero(np.abs(turned).max((0, 2, 3)) > _STILL)
            joints = {rig.body.skeleton.names[joint]: int(joint) for joint in moved}
        placements, bases = [], []
        for index, row in enumerate(rows.tolist()):
            self.keying.scene.frame_set(self.keying.start + row)
            shown = armature.evaluated_get(bpy.context.evaluated_depsgraph_get())
            placements.append(rig.to_plan @ np.array(shown.matrix_world, float))
            for name in joints:
                bone = armature.pose.bones[name]
                own = (
                    getattr(bone, rotation_property(bone))[:],
                    present_rotation(bone),
                    bone.location[:],
                    np.sign(bone.scale),
                )
                changes.setdefault(name, []).append(own)
            if rig.controls:
                pair = Pose(
                    *(
                        np.array([getattr(each, part)[index] for each in both])
                        for part in ("rotations", "positions")
                    )
                )
                here = replace(rig, pose=pair[0], placement=placements[-1], matrices=rig.evaluated(armature))
                bases.append({key.bone: value for key, value in control_bases(armature, here, pair).items()})
        if rig.controls:
            pairs = {name: np.array([each[name] for each in bases]).swapaxes(0, 1) for name in joints}
        else:
            before, after = (
                direct_bases(armature, rig, _as_placed(rig, each, np.array(placements))) for each in both
            )
            pairs = {key.bone: np.array([before[key], after[key]]) for key in before if key.bone in joints}
        levers = joint_levers(rig)
        return [
            channel
            for name, joint in joints.items()
            for channel in self._bone_channels(
                armature.pose.bones[name], changes[name], pairs[name], levers[joint]
            )
        ]

    def _bone_channels(self, bone: Any, own: list[Any], bases: Floats, lever: float) -> list[_Change]:
        """Apply the change between (2, F, 4, 4) local matrices to the bone's own values in those frames."""
        values, rotations, locations, signs = zip(*own, strict=True)
        axes = unit(inverse(bases[..., :3, :3])) * np.array(signs)[..., None]
        turns, channels = to_quaternions(axes[0] @ inverse(axes[1])), []
        is_turned = np.abs(turns[:, :3]).max(1) > 1e-2 * _STILL
        if np.abs(turns[:, :3]).max() > 0.5 * _STILL:
            new = np.array(values, float)
            for row in np.flatnonzero(is_turned).tolist():
                new[row] = _turned(
                    bone.rotation_mode,
                    new[row],
                    rotations[row],
                    turns[row],
                    new[row - 1] if row and is_turned[row - 1] else None,
                )
            tolerance = _FIT / lever * (0.5 if bone.rotation_mode == "QUATERNION" else 1)
            path = bone.path_from_id(rotation_property(bone))
            channels.append(_Change(path, bone.name, new, tolerance, is_turned))
        metres = abs(np.linalg.det(self.rig.placement)) ** (1 / 3) / self.rig.body.scale
        shifts = (bases[1, :, :3, 3] - bases[0, :, :3, 3]) * (not bone.bone.use_connect)
        if norm(shifts).max() * metres > _STILL:
            new, is_moved = np.array(locations) + shifts, norm(shifts) * metres > 1e-2 * _STILL
            channels.append(_Change(bone.path_from_id("location"), bone.name, new, _FIT / metres, is_moved))
        return channels

    def _tables(self, channels: list[_Change], frames: Ints, looseness: float) -> Tables:
        tables = {}
        for path, group, values, tolerance, is_changed in channels:
            first, last = 1, len(frames)
            if self.keying.output != "strip":  # in a strip, a channel's last key would hold
                changed = np.flatnonzero(is_changed)
                first, last = max(changed[0] - 1, first), min(changed[-1] + 1, last)
            keys = thin_keys(values[first - 1 : last + 2], looseness * tolerance, [1, last - first + 1])
            if len(keys.frames) == 1:
                keys = Keys(np.array([0, 1, last - first + 1, 0]), values[[1] * 4], 0 * values[[1] * 4])
            keys = Keys(*(each[1:-1] for each in keys))
            for index in range(values.shape[1]):
                tables[path, index] = (
                    group,
                    curves.component_table(keys, index, self.keying.start + frames[0] + first - 2),
                )
        return tables

    def _astray(self, motion: Motion, frames: Ints) -> str:
        """Name a bone that Blender does not play as planned, if there is one."""
        rig, body, matrices = self.rig, self.rig.body, []
        for frame in frames.tolist():
            self.keying.scene.frame_set(self.keying.start + frame)
            matrices.append(rig.evaluated(self.keying.obj))
        joints, shown, meant = sorted(body.parts), rig.poses_from(np.array(matrices)), motion.poses[frames]
        kinds = np.array([body.parts[joint].kind for joint in joints])
        turned = norm(to_vectors(shown.rotations[:, joints] @ inverse(meant.rotations[:, joints])))
        errors = norm(shown.positions - meant.positions)[:, joints] / body.scale + 0.05 * turned * (
            kinds != "finger"
        )
        astray = errors.max(0) > np.where(kinds == "foot", _ASTRAY_AT_A_FOOT, _ASTRAY)
        return str(body.skeleton.names[joints[astray.argmax()]]) if astray.any() else ""


def _as_placed(rig: Rig, poses: Pose, placements: Floats) -> Pose:
    """Take the armature's own (F, 4, 4) motion out of poses."""
    back = rig.placement @ np.linalg.inv(placements)
    positions = np.array([transform(*each) for each in zip(back, poses.positions, strict=True)])
    return Pose(nearest_rotations(back[:, None, :3, :3]) @ poses.rotations, positions)


def _turned(mode: str, values: Floats, present: Quaternion, turn: Floats, before: Floats | None) -> Floats:
    """Return a rotation's values after a turn, near those of the frame before, or else its own."""
    near = values if before is None else before
    new = rotation_values(mode, near, present, turn[None])[0]
    return -new if mode == "QUATERNION" and new @ near < 0 else new
