"""Note where joints and objects are on each frame. Matrices are in world metres."""

from collections.abc import Collection
from typing import NamedTuple

import bpy
import numpy as np

from ...planning_core.arrays import Floats, Ints
from ...planning_core.errors import InputError
from ...planning_core.geometry.rigid import rigid, unscaled
from ...planning_core.geometry.rotations import UP, about, yaw_of
from ...planning_core.motion.motion import runs
from ...planning_core.progress import Steps
from ..rig import Rig, named_matrices
from .cast import exported_bones
from .playing import placement, play

MOST_MATRICES = 20_000_000


class Joints(NamedTuple):
    """Of one armature."""

    names: tuple[str, ...]
    parents: Ints  # (J,) earlier joints, or -1
    rest: Floats  # (J, 4, 4) in the armature's space
    posed: Floats  # (F, J, 4, 4) likewise
    placements: Floats  # (F, 4, 4) of the armature

    def world(self) -> Floats:
        """Return (F, J, 4, 4) placements, without scale."""
        return without_scale(self.placements[:, None] @ self.posed)

    def at_rest(self, rig: Rig | None) -> Floats:
        """Return (J, 4, 4) placements with the armature on the origin, facing -Y if it has a front."""
        forward = getattr(getattr(rig.body, "anatomy", rig.body), "forward", None) if rig else None
        turn = np.eye(3) if forward is None else about(UP, -np.pi / 2 - yaw_of(forward))
        return without_scale(rigid(turn @ self.placements[0, :3, :3], np.zeros(3)) @ self.rest)


def without_scale(matrices: Floats) -> Floats:
    """Like `unscaled`, but what is scaled to nothing has no rotation."""
    placements = unscaled(matrices)
    placements[~(np.linalg.det(placements) > 0.5), :3, :3] = np.eye(3)
    return placements


class Samples(NamedTuple):
    frames: range
    joints: dict[bpy.types.Object, Joints]
    placements: dict[bpy.types.Object, Floats]  # (F, 4, 4)


class Sampler:
    """Playing is slow, so this can look on while the scene is played for something else."""

    def __init__(
        self, frames: range, armatures: Collection[bpy.types.Object], objects: Collection[bpy.types.Object]
    ) -> None:
        self._frames, self._seen, self.objects = frames, np.zeros(len(frames), bool), objects
        self._bones = {armature: exported_bones(armature) for armature in armatures}
        if len(frames) * (sum(map(len, self._bones.values())) + len(objects)) > MOST_MATRICES:
            raise InputError(
                f"{len(frames):,} frames of so many bones are too many to export. Take fewer at once."
            )
        self._posed = {obj: np.empty((len(frames), len(bones), 4, 4)) for obj, bones in self._bones.items()}
        self._placed = {obj: np.empty((len(frames), 4, 4)) for obj in (*armatures, *objects)}

    def look(self) -> None:
        """Take note of the present frame, which must be one of the range."""
        frame, depsgraph = bpy.context.scene.frame_current, bpy.context.evaluated_depsgraph_get()
        if self._seen[row := frame - self._frames[0]]:
            return
        for obj, placements in self._placed.items():
            placements[row] = placement(obj)
        for armature, matrices in self._posed.items():
            matrices[row] = named_matrices(
                armature.evaluated_get(depsgraph).pose.bones, "matrix", tuple(self._bones[armature])
            )
            if not np.isfinite(matrices[row]).all():
                raise InputError(
                    f'"{armature.name}" has a pose that is NaN or infinite on frame {frame}. Reset it.'
                )
        self._seen[row] = True

    def finish(self) -> Steps[Samples]:
        """Play the frames that have not been seen."""
        for first, last in runs(~self._seen):
            yield from play(self._frames[first : last + 1], self.look, set(self.objects), "Playing the scene")
        joints = {}
        for armature, parents in self._bones.items():
            names, index = tuple(parents), {None: -1} | {name: joint for joint, name in enumerate(parents)}
            joints[armature] = Joints(
                names,
                np.array([index[each] for each in parents.values()]),
                named_matrices(armature.data.bones, "matrix_local", names),
                self._posed[armature],
                self._placed[armature],
            )
        return Samples(self._frames, joints, {obj: self._placed[obj] for obj in self.objects})
