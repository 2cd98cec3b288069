"""Note where joints and objects are on each frame. Matrices are in world metres."""

from collections.abc import Collection
from typing import NamedTuple

import bpy
import numpy as np

from ...planning_core.arrays import Floats, Ints
from ...planning_core.errors import InputError
from ...planning_core.geometry.rigid import rigid, unscaled
from ...planning_core.geometry.rotations import UP, about, yaw_of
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


def sample(
    frames: range, armatures: Collection[bpy.types.Object], objects: Collection[bpy.types.Object]
) -> Steps[Samples]:
    bones = {armature: exported_bones(armature) for armature in armatures}
    if len(frames) * (sum(map(len, bones.values())) + len(objects)) > MOST_MATRICES:
        raise InputError(
            f"{len(frames):,} frames of so many bones are too many to export. Take fewer at once."
        )
    posed = {armature: list[Floats]() for armature in armatures}
    placed = {obj: list[Floats]() for obj in (*armatures, *objects)}

    def look() -> None:
        depsgraph = bpy.context.evaluated_depsgraph_get()
        for obj, matrices in placed.items():
            matrices.append(placement(obj))
        for armature, matrices in posed.items():
            matrices.append(
                named_matrices(armature.evaluated_get(depsgraph).pose.bones, "matrix", tuple(bones[armature]))
            )
            if not np.isfinite(matrices[-1]).all():
                frame = bpy.context.scene.frame_current
                raise InputError(
                    f'"{armature.name}" has a pose that is NaN or infinite on frame {frame}. Reset it.'
                )

    yield from play(frames, look, set(objects), "Playing the scene")
    joints = {}
    for armature, parents in bones.items():
        names, index = tuple(parents), {None: -1} | {name: joint for joint, name in enumerate(parents)}
        joints[armature] = Joints(
            names,
            np.array([index[each] for each in parents.values()]),
            named_matrices(armature.data.bones, "matrix_local", names),
            np.array(posed[armature]),
            np.array(placed[armature]),
        )
    return Samples(frames, joints, {obj: np.array(placed[obj]) for obj in objects})
