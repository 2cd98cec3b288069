"""Read a group of characters. Those that are copies of one another are read once, and share a Body."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

import bpy
import numpy as np

from ..planning_core.arrays import Floats
from ..planning_core.body.skeleton import Pose
from ..planning_core.errors import InputError
from ..planning_core.geometry.rigid import level
from ..planning_core.geometry.rotations import transform, yaw_of
from .meshes import fetch, world_vertices
from .rig import Rig
from .scene import carriers_of, rendered_meshes
from .setups import read_setup

_SAME = 2e-4  # an adult's metres, or the numbers of a rotation
_SKIN_PROBES = 200


class _Likeness(NamedTuple):
    """What two characters must have in common to play the same keys, and to take the same room."""

    build: str
    to_world: Floats  # (4, 4)
    matrices: Floats  # (N, 4, 4) of the bones at rest, posed and as keyed, in the armature's own units
    skin: Floats  # (V, 3) some of its vertices, in the armature's space


def read_group(armatures: Sequence[bpy.types.Object], read: Callable[[bpy.types.Object], Rig]) -> list[Rig]:
    """Return a Rig for each, calling `read` only for those that are like none before them."""
    if len(armatures) == 1:
        return [read(armatures[0])]
    rigs, originals = list[Rig](), dict[str, list[tuple[_Likeness, Rig]]]()
    for armature, own in zip(armatures, _likenesses(armatures), strict=True):
        copies = (_as_copy(armature.name, own, *each) for each in originals.setdefault(own.build, []))
        if (rig := next(filter(None, copies), None)) is None:
            originals[own.build].append((own, rig := read(armature)))
        rigs.append(rig)
        if not np.allclose(rig.to_plan, rigs[0].to_plan):
            uneven = rig if np.linalg.cond(rig.to_plan[:3, :3]) > 1.00001 else rigs[0]
            raise InputError(
                f'"{uneven.name}" is scaled unevenly, so it cannot be planned with others. '
                "Give it and its parents the same scale on all three axes, or apply the scale."
            )
    return rigs


def _likenesses(armatures: Sequence[bpy.types.Object]) -> list[_Likeness]:
    depsgraph, skins = bpy.context.evaluated_depsgraph_get(), {each: list[Floats]() for each in armatures}
    for owner, _, mesh, to_world in rendered_meshes(depsgraph):
        for armature in carriers_of(owner) & skins.keys():
            points = world_vertices(mesh, to_world)
            skins[armature].append(points[:: len(points) // _SKIN_PROBES + 1])
    return [_likeness(each, each.evaluated_get(depsgraph), skins[each]) for each in armatures]


def _likeness(armature: bpy.types.Object, shown: bpy.types.Object, meshes: list[Floats]) -> _Likeness:
    bones, to_world = shown.pose.bones, np.array(shown.matrix_world, float)
    meshes = sorted(meshes, key=len)
    build = [
        (shown.is_evaluated, read_setup(armature), [len(each) for each in meshes]),
        [(bone.name, bone.rotation_mode, bone.parent and bone.parent.name) for bone in bones],
        [(each.type, each.enabled, each.influence) for bone in bones for each in bone.constraints],
    ]
    columns = [
        fetch(holder, name, 16, np.float32)
        for holder, name in (
            (armature.data.bones, "matrix_local"),
            (bones, "matrix"),
            (bones, "matrix_basis"),
        )
    ]
    is_sound = np.isfinite(to_world).all() and np.linalg.det(to_world)
    skin = transform(
        np.linalg.inv(to_world) if is_sound else to_world, np.vstack([np.zeros((0, 3)), *meshes])
    )
    return _Likeness(repr(build), to_world, np.vstack(columns).reshape(-1, 4, 4).swapaxes(1, 2), skin)


def _as_copy(name: str, own: _Likeness, original: _Likeness, rig: Rig) -> Rig | None:
    """Return the original's Rig, moved to where a character is, if that differs by nothing but the move."""
    placement = rig.to_plan @ own.to_world
    moved = placement @ np.linalg.inv(rig.placement)
    move = level(yaw_of(moved[:3, 0]), moved[:3, 3])
    metres = abs(np.linalg.det(rig.placement)) ** (1 / 3) / rig.body.scale
    gaps = (
        moved - move,
        (own.matrices - original.matrices) * [1, 1, 1, metres],
        (own.skin - original.skin) * metres,
    )
    if not all((np.abs(each) < _SAME).all() for each in gaps):
        return None
    move[:3, 3] += placement[:3, 3] - (move @ rig.placement)[:3, 3]
    pose = Pose(move[:3, :3] @ rig.pose.rotations, transform(move, rig.pose.positions))
    return replace(rig, name=name, pose=pose, placement=move @ rig.placement, matrices=move @ rig.matrices)
