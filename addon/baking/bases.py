"""Work out the local matrices that make a rig take planned poses."""

from collections.abc import Iterable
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
    """Return (F, 4, 4) local matrices for a rig's controls. The rig must be in its starting pose."""
    solver = ControlSolver(armature, rig, poses)
    solver.solve(armature, range(1, len(poses.positions)))
    return solver.bases


class ControlSolver:
    """Finds `control_bases` a few frames at a time, and holds no Blender data between.

    Where a control has to be is known, but its parent hangs on constraints that only Blender can work
    out. So each frame is posed, evaluated and corrected until the parents stop moving.
    """

    def __init__(self, armature: bpy.types.Object, rig: Rig, poses: Pose) -> None:
        self._controls, self._names = rig.controls, tuple(armature.pose.bones.keys())
        row = {name: index for index, name in enumerate(self._names)}
        bones = [armature.pose.bones[control.bone] for control in rig.controls]
        self._parents = np.array([row[bone.parent.name] if bone.parent else -1 for bone in bones])
        self._metres = abs(np.linalg.det(rig.placement)) ** (1 / 3) / rig.body.scale
        self._shown, to_armature = self._evaluate(armature), np.linalg.inv(rig.placement)
        at_start = [
            _convert(bone.bone, bone.matrix_basis, self._above(index, self._shown), False)
            for index, bone in enumerate(bones)
        ]
        self._wanted = to_armature @ _displacements(rig, poses) @ rig.placement @ np.array(at_start, float)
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
        places = np.concatenate([to_armature @ rig.bone_matrices(poses), self._wanted], axis=1)
        self._guided, self._guides = list(guides), places[:, list(guides.values())]
        self._bases = np.tile(np.array([bone.matrix_basis for bone in bones], float), (len(places), 1, 1, 1))

    @property
    def bases(self) -> dict[Control, Floats]:
        return dict(zip(self._controls, self._bases.transpose(1, 0, 2, 3), strict=True))

    def solve(self, armature: bpy.types.Object, frames: Iterable[int]) -> None:
        """Do the next frames, counted on from 1, with the armature or a copy. Its pose is put back."""
        bones = [armature.pose.bones[control.bone] for control in self._controls]
        restore = remember_poses([armature])
        try:
            for frame in frames:
                if np.array_equal(self._wanted[frame], self._wanted[frame - 1]):
                    self._bases[frame] = self._bases[frame - 1]
                else:
                    self._settle(armature, bones, frame)
        finally:
            restore()

    def _settle(self, armature: bpy.types.Object, bones: list[Any], frame: int) -> None:
        parents, expected, stale = self._parents, self._shown.copy(), np.ones(len(bones), bool)
        watched, moves = parents[parents >= 0], self._guides[frame] @ np.linalg.pinv(self._guides[frame - 1])
        expected[self._guided] = moves @ self._shown[self._guided]
        for _ in range(_MOST_PASSES):
            for index in np.flatnonzero(stale).tolist():
                wanted = Matrix(self._wanted[frame, index].tolist())
                local = _convert(bones[index].bone, wanted, self._above(index, expected), True)
                bones[index].matrix_basis = self._bases[frame, index] = local
            shown = self._shown = self._evaluate(armature)
            stale = (np.abs(shown - expected)[parents] * [1, 1, 1, self._metres]).max((1, 2)) > _SETTLED
            stale &= parents >= 0
            if not stale.any():
                break
            expected[watched] = shown[watched]

    def _evaluate(self, armature: bpy.types.Object) -> Floats:
        shown = armature.evaluated_get(bpy.context.evaluated_depsgraph_get())
        return named_matrices(shown.pose.bones, "matrix", self._names)

    def _above(self, index: int, matrices: Floats) -> Floats | None:
        """Return the matrix of a control's parent, out of those of all bones."""
        return matrices[self._parents[index]] if self._parents[index] >= 0 else None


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
