"""Work out the local matrices that make a rig take planned poses."""

from typing import Any

import bpy
import numpy as np
from mathutils import Matrix

from ...planning_core.arrays import Floats
from ...planning_core.body.body import Body
from ...planning_core.body.skeleton import Pose
from ...planning_core.geometry.rigid import inverted, rigid
from ...planning_core.geometry.rotations import apply, basis, inverse, unit
from ..frames import remember_poses
from ..layouts.layout import Control
from ..rig import Rig, named_matrices

_MOST_PASSES = 8
_SETTLED = 1e-4  # an adult's metres, or radians


def _is_plain(bone: bpy.types.Bone) -> bool:
    return bool(bone.use_inherit_rotation and bone.use_local_location and bone.inherit_scale == "FULL")


def _convert(bone: bpy.types.Bone, matrix: Any, parent: Floats | None, to_local: bool) -> Matrix:
    """Go between a bone's armature-space and local matrix, under all its inherit settings."""
    above = (
        {}
        if parent is None
        else {"parent_matrix": Matrix(parent.tolist()), "parent_matrix_local": bone.parent.matrix_local}
    )
    return bone.convert_local_to_pose(matrix, bone.matrix_local, invert=to_local, **above)


def direct_bases(armature: bpy.types.Object, rig: Rig, poses: Pose) -> dict[Control, Floats]:
    """Return (F, 4, 4) local matrices for every bone of a rig whose bones are its joints."""
    index = {name: joint for joint, name in enumerate(rig.body.skeleton.names)}
    # A bone is its joint's rigid frame times a constant, so no matrix that moves has to be solved for.
    frames = rigid(poses.rotations.swapaxes(0, 1), poses.positions.swapaxes(0, 1))
    constants = rigid(inverse(rig.pose.rotations) @ rig.matrices[:, :3, :3], np.zeros(3))
    to_armature, backs, bases = np.linalg.inv(rig.placement), inverted(frames), {}
    for name, joint in index.items():
        bone = armature.data.bones[name]
        parent, rest = index[bone.parent.name] if bone.parent else None, np.array(bone.matrix_local, float)
        if parent is None:
            rest, own = rig.placement @ rest, frames[joint]
        else:
            rest = constants[parent] @ np.linalg.solve(np.array(bone.parent.matrix_local, float), rest)
            own = backs[parent] @ frames[joint]
        if not _is_plain(bone):
            matrices = to_armature @ frames[joint] @ constants[joint]
            above = [None] * len(own) if parent is None else to_armature @ frames[parent] @ constants[parent]
            local = np.array(
                [
                    _convert(bone, Matrix(matrix.tolist()), each, True)
                    for matrix, each in zip(matrices, above, strict=True)
                ]
            )
        elif np.linalg.det(rest):
            both = (
                np.linalg.inv(rest).T[:, None, :, None] * constants[joint, None, :, None]
            )  # one product for all frames
            local = (own.reshape(-1, 16) @ both.reshape(16, 16)).reshape(-1, 4, 4)
        else:  # a bone under one that is scaled to nothing has no place of its own
            local = np.tile(to_armature @ rig.matrices[joint], (len(own), 1, 1))
        bases[Control(name, joint)] = local
    return bases


def control_bases(armature: bpy.types.Object, rig: Rig, poses: Pose) -> dict[Control, Floats]:
    """Return (F, 4, 4) local matrices for a rig's controls. The rig must be in its starting pose.

    Where a control has to be is known, but its parent hangs on constraints that only Blender can work
    out. So each frame is posed, evaluated and corrected until the parents stop moving.
    """
    names = tuple(armature.pose.bones.keys())
    row = {name: index for index, name in enumerate(names)}
    bones = [armature.pose.bones[control.bone] for control in rig.controls]
    parents = [row[bone.parent.name] if bone.parent else -1 for bone in bones]
    to_armature = np.linalg.inv(rig.placement)
    metres = abs(np.linalg.det(rig.placement)) ** (1 / 3) / rig.body.scale

    def evaluate() -> Floats:
        return named_matrices(
            armature.evaluated_get(bpy.context.evaluated_depsgraph_get()).pose.bones, "matrix", names
        )

    def convert(index: int, matrix: Any, shown: Floats, to_local: bool) -> Matrix:
        return _convert(
            bones[index].bone, matrix, shown[parents[index]] if parents[index] >= 0 else None, to_local
        )

    shown = evaluate()
    at_start = np.array(
        [convert(index, bone.matrix_basis, shown, False) for index, bone in enumerate(bones)], float
    )
    wanted = to_armature @ _displacements(rig, poses) @ rig.placement @ at_start
    joints = to_armature @ rig.bone_matrices(poses)
    # A parent is first guessed to move as the nearest bone above it whose move is known.
    known = {name: joint for joint, name in enumerate(rig.body.skeleton.names)}
    known |= {bone: known[joint] for bone, joint in rig.layout.followers.items()}
    known |= {bone.name: len(rig.matrices) + index for index, bone in enumerate(bones)}
    guides = {
        row[bone.parent.name]: known[above.name]
        for bone in bones
        for above in reversed(bone.parent_recursive)
        if above.name in known
    }
    places = np.concatenate([joints, wanted], axis=1)[:, list(guides.values())]
    moves, watched = places[1:] @ np.linalg.pinv(places[:-1]), [parent for parent in parents if parent >= 0]

    bases = np.tile(np.array([bone.matrix_basis for bone in bones], float), (len(wanted), 1, 1, 1))
    restore = remember_poses([armature])
    try:
        for frame in range(1, len(wanted)):
            if np.array_equal(wanted[frame], wanted[frame - 1]):
                bases[frame] = bases[frame - 1]
                continue
            expected = shown.copy()
            expected[list(guides)] = moves[frame - 1] @ shown[list(guides)]
            stale = np.ones(len(bones), bool)
            for _ in range(_MOST_PASSES):
                for index in np.flatnonzero(stale).tolist():
                    local = convert(index, Matrix(wanted[frame, index].tolist()), expected, True)
                    bones[index].matrix_basis = bases[frame, index] = local
                shown = evaluate()
                stale = (np.abs(shown - expected)[parents] * [1, 1, 1, metres]).max((1, 2)) > _SETTLED
                stale &= np.array(parents) >= 0
                if not stale.any():
                    break
                expected[watched] = shown[watched]
    finally:
        restore()
    return dict(zip(rig.controls, bases.transpose(1, 0, 2, 3), strict=True))


def _displacements(rig: Rig, poses: Pose) -> Floats:
    """Return (F, controls, 4, 4) rigid moves from the first pose, in planning space."""
    moves = np.tile(np.eye(4), (len(poses.positions), len(rig.controls), 1, 1))
    hinges = rig.body.corrections.hinges if isinstance(rig.body, Body) else {}
    for index, (_, joint, limb) in enumerate(rig.controls):
        frames, pivots = poses.rotations[:, joint], poses.positions[:, joint]
        if limb:
            lower, end = poses.positions[:, limb[0]], poses.positions[:, limb[1]]
            bent_about = unit(np.cross(lower - pivots, end - lower))[-1] @ frames[-1]
            frames = basis(end - pivots, apply(frames, hinges.get(limb[0], bent_about)))
        turns = frames @ inverse(frames[0])
        moves[:, index, :3, :3], moves[:, index, :3, 3] = turns, pivots - apply(turns, pivots[0])
    return moves
