"""Key a change of the animation that is playing: only what it moves, and only where it does."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import replace

import bpy
import numpy as np

from ...planning_core.arrays import Floats, Ints
from ...planning_core.body.skeleton import Pose
from ...planning_core.errors import InputError
from ...planning_core.geometry.rigid import placed
from ...planning_core.geometry.rotations import inverse, nearest_rotations, norm, to_vectors
from ...planning_core.motion.motion import Motion
from ..rig import Rig
from ..scene import world_matrix
from .bases import control_bases, direct_bases
from .changes import STILL, Change, Channels, changes_of, padded, tables_of, windows_of
from .channels import is_layered, joint_levers
from .keys import Patching
from .playback import astray_error, play, sampled
from .props import astray_prop_error

_ASTRAY, _ASTRAY_AT_A_CONTACT = 0.003, 0.001  # an adult's metres
_MOST_STRETCH = 1.004  # longest axis over shortest
_SPOT_CHECKS = 12  # frames outside the windows that are played too


def patch_output(obj: bpy.types.Object, output: str) -> str:
    """Keys in a copy of the action cannot change a mix of strips, or one turn of a cycle. A strip can."""
    animation = obj.animation_data
    is_mixed = bool(animation) and (
        animation.action_influence < 1 or animation.action_blend_type != "REPLACE"
    )
    return "strip" if is_mixed or is_layered(obj) else output


def patch_rig(keying: Patching, rig: Rig, motion: Motion, keys: str, rollback: ExitStack) -> None:
    """Key how a motion differs from its `original`.

    Raises:
        InputError: Blender does not play the keys as planned.
    """
    original = motion.original
    assert original is not None
    is_changed = (motion.poses.rotations != original.rotations).any((1, 2, 3))
    windows, keying.hands_back = windows_of(is_changed), not is_changed[-1]
    frames = np.union1d(np.concatenate(windows), np.linspace(0, len(motion) - 1, _SPOT_CHECKS).astype(int))
    with keying.session(rollback):
        rows = [padded(each, len(motion)) for each in windows]
        changes = [_bone_changes(keying, rig, each, original[each], motion.poses[each]) for each in rows]
        end = max((each.last for each in motion.phases), default=0)
        _place(
            keying,
            changes,
            windows,
            keys,
            end,
            lambda: _astray_bone(keying, rig, motion.poses, frames),
            rollback,
        )


def patch_object(
    keying: Patching, rig: Rig, moves: Floats, size: float, keys: str, rollback: ExitStack
) -> None:
    """Move an object of some size, on top of its animation, by (F, 4, 4) matrices in planning space."""
    obj, scene, scale = keying.obj, keying.scene, rig.body.scale
    is_changed = np.abs(moves - np.eye(4)).max((1, 2)) > 1e-9
    windows, keying.hands_back, wanted = windows_of(is_changed), not is_changed[-1], dict[int, Floats]()

    def matrix_at(frame: int) -> Floats:
        scene.frame_set(keying.start + frame)
        return rig.to_plan @ np.array(world_matrix(obj, bpy.context.evaluated_depsgraph_get()), float)

    def astray() -> InputError | None:
        misses = np.array([matrix_at(frame)[:3, 3] - matrix[:3, 3] for frame, matrix in wanted.items()])
        return astray_prop_error(obj) if norm(misses).max() > _ASTRAY_AT_A_CONTACT * scale else None

    with keying.session(rollback):
        changes = []
        for window in windows:
            own, bases = [], []
            for frame in padded(window, len(moves)).tolist():
                matrix, basis = matrix_at(frame), np.array(obj.matrix_basis, float)
                wanted[frame] = moves[frame] @ matrix
                own.append(Channels.of(obj))
                bases.append([basis, basis @ np.linalg.solve(matrix, wanted[frame])])
            metres = abs(np.linalg.det(matrix) / np.linalg.det(basis)) ** (1 / 3) / scale
            changes.append(changes_of(obj, own, np.array(bases).swapaxes(0, 1), size / scale, metres))
        _place(keying, changes, windows, keys, 0, astray, rollback)


def _place(
    keying: Patching,
    changes: Sequence[Sequence[Change]],
    windows: Sequence[Ints],
    keys: str,
    end: int,
    fault: Callable[[], InputError | None],
    rollback: ExitStack,
) -> None:
    """Fit as few keys as play right."""
    is_trimmed = keying.output != "strip"  # in a strip, a channel's last key would hold until the strip ends
    for looseness in (1.0, 0.0)[keys != "sparse" :]:
        with ExitStack() as attempt:
            tables = [
                tables_of(own, keying.start + window[0], looseness, is_trimmed)
                for own, window in zip(changes, windows, strict=True)
            ]
            action, whole = keying.patch([each for each in tables if each], attempt)
            if error := fault():
                continue
            rollback.push(attempt.pop_all())
        keying.accept(action, whole, (), keying.start + end)
        return
    assert error
    raise error


def _bone_changes(keying: Patching, rig: Rig, frames: Ints, before: Pose, after: Pose) -> list[Change]:
    armature, skeleton = keying.obj, rig.body.skeleton
    joints = {each.bone: each.joint for each in rig.controls}
    if not rig.controls:
        turned = np.abs(after.local_rotations(skeleton) - before.local_rotations(skeleton)).max((0, 2, 3))
        joints = {skeleton.names[joint]: joint for joint in np.flatnonzero(turned > STILL).tolist()}
    both = Pose(
        np.stack([before.rotations, after.rotations], 1), np.stack([before.positions, after.positions], 1)
    )

    def look(depsgraph: bpy.types.Depsgraph) -> tuple[Floats, dict[str, Channels]]:
        bones = armature.evaluated_get(depsgraph).pose.bones
        placement = rig.to_plan @ np.array(world_matrix(armature, depsgraph), float)
        return placement, {name: Channels.of(bones[name]) for name in joints}

    seen, solved = [] if rig.controls else sampled(keying.scene, armature, keying.start + frames, look), []
    # Where controls hang, and which of them count, may change from frame to frame.
    for index, frame in enumerate(frames.tolist() if rig.controls else ()):
        keying.scene.frame_set(keying.start + frame)
        seen.append(look(bpy.context.evaluated_depsgraph_get()))
        here = replace(rig, pose=before[index], placement=seen[-1][0], matrices=rig.evaluated(armature))
        solved.append(control_bases(armature, here, both[index]))
    placements, own = zip(*seen, strict=True)
    if np.linalg.cond(np.array(placements)[:, :3, :3]).max() > _MOST_STRETCH:
        raise InputError(
            f'"{armature.name}" is scaled unevenly, and turns or is rescaled as it plays. '
            "Give it and its parents the same scale on all three axes."
        )
    if rig.controls:
        bases = {key.bone: np.stack([each[key] for each in solved], 1) for key in rig.controls}
    else:
        back = (rig.placement @ np.linalg.inv(placements))[:, None]  # takes the armature's own motion out
        turns = nearest_rotations(back[..., :3, :3])
        old, new = (
            direct_bases(armature, rig, Pose(turns @ each.rotations, placed(back, each.positions)))
            for each in (before, after)
        )
        bases = {key.bone: np.array([old[key], new[key]]) for key in old}
    levers, metres = joint_levers(rig), abs(np.linalg.det(rig.placement)) ** (1 / 3) / rig.body.scale
    return [
        change
        for name, joint in joints.items()
        for change in changes_of(
            armature.pose.bones[name], [each[name] for each in own], bases[name], levers[joint], metres
        )
    ]


def _astray_bone(keying: Patching, rig: Rig, poses: Pose, frames: Ints) -> InputError | None:
    body, joints = rig.body, sorted(rig.body.parts)
    shown, meant = rig.poses_from(play(keying.scene, keying.obj, rig, keying.start + frames)), poses[frames]
    kinds = np.array([body.parts[joint].kind for joint in joints])
    turned = norm(to_vectors(shown.rotations[:, joints] @ inverse(meant.rotations[:, joints])))
    errors = norm(shown.positions - meant.positions)[:, joints] / body.scale + 0.05 * turned * (
        kinds != "finger"
    )
    astray = errors.max(0) > np.where(kinds == "foot", _ASTRAY_AT_A_CONTACT, _ASTRAY)
    return (
        astray_error(keying.obj, rig, body.skeleton.names[joints[astray.argmax()]]) if astray.any() else None
    )
