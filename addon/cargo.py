"""Read the object that is moved. The meshes that go with it, such as its children, are part of it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import bpy
import numpy as np

from ..planning_core.arrays import Floats
from ..planning_core.errors import InputError
from ..planning_core.geometry.rigid import all_placed, inverted, unscaled
from ..planning_core.geometry.rotations import transform, unit
from ..planning_core.manipulation.marks import GraspMark
from ..planning_core.manipulation.prop import Prop
from .grasp_marks import read_grasp_marks
from .meshes import triangle_count, triangle_vertices, world_vertices
from .render_state import as_rendered
from .rig import Rig
from .scene import holding_bone, is_part_of, rendered_meshes, world_matrix
from .sizes import checked_size
from .surface import nearest_joint

MOST_TRIANGLES = 2_000_000
_GHOSTS_DIFFER = 1.5  # the most by which the length, width or height of one is scaled


@dataclass(frozen=True, eq=False)
class Cargo:
    """An object as it was when it was read. Holds no Blender data."""

    prop: Prop
    matrix: Floats  # (4, 4) in the world, with its scale
    to_plan: Floats
    marks: list[GraspMark]

    def matrices(self, placements: Floats) -> Floats:
        """Return the object's (..., 4, 4) matrices in the world, for placements of the prop."""
        moves = np.linalg.inv(self.to_plan) @ placements @ inverted(self.prop.start) @ self.to_plan
        return moves @ self.matrix


def read_cargo(
    obj: bpy.types.Object,
    depsgraph: bpy.types.Depsgraph,
    to_plan: Floats,
    apart: Sequence[bpy.types.Object] = (),
) -> Cargo:
    """Some of its children may be set `apart`.

    Raises:
        InputError: It has no surface, too dense a one, an absurd size or a broken transform.
    """

    def belongs(each: bpy.types.Object) -> bool:
        return is_part_of(each, obj) and not any(is_part_of(each, other) for other in apart)

    matrix = np.array(world_matrix(obj, depsgraph), float)
    if not np.isfinite(matrix).all() or abs(np.linalg.det(matrix)) < 1e-30:
        raise InputError(
            f'The object "{obj.name}" has a transform that is NaN, infinite or of zero scale. Reset it.'
        )
    triangles = transform(to_plan, triangles_of(obj.name, belongs, depsgraph))
    if not np.isfinite(triangles).all():
        raise InputError(f'"{obj.name}" has coordinates that are NaN or infinite. Repair it.')
    if (
        not len(triangles)
        or not np.cross(triangles[:, 1] - triangles[:, 0], triangles[:, 2] - triangles[:, 0]).any()
    ):
        raise InputError(
            f'The object "{obj.name}" has no faces that are rendered, nor have its children. Choose a mesh.'
        )
    checked_size(obj.name, triangles)
    start = unscaled(to_plan @ matrix)
    body: Any = obj.rigid_body
    prop = Prop(
        obj.name,
        all_placed(inverted(start), triangles),
        start,
        body.mass if body and body.type == "ACTIVE" else None,
    )
    return Cargo(prop, matrix, to_plan, read_grasp_marks(obj, depsgraph, inverted(start) @ to_plan))


def triangles_of(
    name: str, belongs: Callable[[bpy.types.Object], bool], depsgraph: bpy.types.Depsgraph
) -> Floats:
    """Return the (T, 3, 3) rendered triangles of some objects, in the world."""
    parts, total = [np.zeros((0, 3, 3))], 0
    with as_rendered(depsgraph, belongs):
        for _, _, mesh, to_world in rendered_meshes(depsgraph, lambda lineage: belongs(lineage[0])):
            if (total := total + triangle_count(mesh)) > MOST_TRIANGLES:
                raise InputError(f'"{name}" has more than {MOST_TRIANGLES:,} triangles. Decimate it.')
            if triangle_count(mesh):
                parts.append(world_vertices(mesh, to_world)[triangle_vertices(mesh)])
    return np.concatenate(parts)


def ghosts(
    cargo: Cargo, places: Sequence[bpy.types.Object], depsgraph: bpy.types.Depsgraph
) -> list[bpy.types.Object]:
    """Return the goals that only show where the object is to be, such as a copy of it."""
    found, sizes = [], np.sort(np.ptp(cargo.prop.corners, axis=0))
    for obj in places:
        members = [
            each.evaluated_get(depsgraph) for each in (obj, *obj.children_recursive) if each.type != "EMPTY"
        ]
        corners = [
            transform(cargo.to_plan @ np.array(each.matrix_world), np.array(each.bound_box))
            for each in members
        ]
        axes = unit((cargo.to_plan @ np.array(world_matrix(obj, depsgraph)))[:3, :3].T)
        own = np.sort(np.ptp(np.vstack(corners) @ axes.T, axis=0)) if corners else sizes
        ratios = (own + 0.05 * sizes[2]) / (sizes + 0.05 * sizes[2])
        if np.maximum(ratios, 1 / ratios).max() < _GHOSTS_DIFFER:
            found.append(obj)
    return found


def holder(obj: bpy.types.Object, armature: bpy.types.Object, rig: Rig) -> int | None:
    """Return the joint of a hand or a tool to which an object is attached, if it is."""
    return hand_joint(bone, armature, rig) if (bone := holding_bone(obj, armature)) else None


def hand_joint(bone: str, armature: bpy.types.Object, rig: Rig) -> int | None:
    """Return the joint of a hand or a tool that a bone goes with, if there is one."""
    body, index = rig.body, {name: joint for joint, name in enumerate(rig.layout.parents)}
    joint = int(
        body.carriers[nearest_joint(armature.data.bones, rig.layout.followers.get(bone, bone), index)]
    )
    is_end = (
        joint == max(body.parts)
        if hasattr(body, "chain")
        else joint >= 0 and body.parts[joint].kind in ("hand", "finger")
    )
    return joint if is_end else None
