"""Read the meshes that an armature moves, whether by weights or by holding them."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import bpy
import numpy as np
from scipy.sparse import csr_matrix, vstack

from ..planning_core.arrays import Floats, Ints, Mask
from ..planning_core.body.skeleton import Pose, Skeleton
from ..planning_core.body.skin import Skin
from ..planning_core.errors import InputError
from ..planning_core.geometry.rotations import transform
from ..planning_core.progress import Steps
from .layouts.layout import Layout
from .meshes import Memo, fetch, world_vertices
from .scene import holding_bone, is_part_of, is_skinned_to, rendered_meshes
from .sizes import check_character
from .slicing import READING, now_or_later

_WEIGHT_PROBES, _WEIGHTS_AT_ONCE = 400, 15_000  # vertices
_weights: Memo[tuple[Ints, Ints, Floats]] = Memo(64)


@dataclass(frozen=True, eq=False)
class Surface:
    """Evaluated vertices, in the pose that the character has now."""

    vertices: Floats
    edges: Ints
    weights: csr_matrix
    gear: Mask

    def key(self) -> list[Floats]:
        return [self.vertices, self.edges, self.weights.indices, self.weights.data, self.gear]

    def skin(self, skeleton: Skeleton, pose: Pose) -> Skin:
        return Skin.from_posed(skeleton, pose, self.vertices, self.edges, self.weights, self.gear)


def read_surface(
    armature: bpy.types.Object,
    depsgraph: bpy.types.Depsgraph,
    to_plan: Floats,
    layout: Layout,
    dropped: Collection[int],
    unworn: bpy.types.Object | None,
) -> Surface | None:
    """Return None if no rendered mesh follows any of the layout's joints.

    Raises:
        InputError: The character's size, place or skin is absurd.
    """
    index, bones = {name: joint for joint, name in enumerate(layout.parents)}, armature.data.bones
    vertices, edges, weights, gear = [], [], [], []
    count = 0
    for source, is_instance, mesh, to_world in rendered_meshes(
        depsgraph,
        lambda lineage: is_part_of(lineage[0], armature) and not (unworn and is_part_of(lineage[0], unworn)),
    ):
        points = transform(to_plan, world_vertices(mesh, to_world))
        skinned = not is_instance and is_skinned_to(source, armature)
        rows, joints, values = np.arange(len(points)), np.full(len(points), -1), np.ones(len(points))
        if skinned:
            rows, groups, values = vertex_weights(mesh, source)
            deforming = [
                index[group.name] if group.name in index and bones[group.name].use_deform else -1
                for group in source.vertex_groups
            ]
            joints = np.array([*deforming, -1])[np.minimum(groups, len(deforming))]
        elif holder := bones.get(holding_bone(source, armature)):
            joint = nearest_joint(bones, layout.followers.get(holder.name, holder.name), index)
            joints[:] = -1 if joint in dropped else joint
        kept = (joints >= 0) & (values > 1e-4)
        matrix = csr_matrix((values[kept], (rows[kept], joints[kept])), shape=(len(points), len(index)))
        totals = np.asarray(matrix.sum(axis=1)).ravel()
        moved = (totals > 0) & np.isfinite(points).all(1)
        links = fetch(mesh.edges, "vertices", 2, np.int32)
        vertices.append(points[moved])
        edges.append((count + np.cumsum(moved) - 1)[links[moved[links].all(1)]])
        weights.append(matrix[moved].multiply(1 / totals[moved, None]))
        gear.append(np.full(moved.sum(), not skinned))
        count += int(moved.sum())
    surface, skin, skinning = None, np.zeros((0, 3)), np.zeros(len(index), bool)
    if count:
        surface = Surface(
            np.vstack(vertices), np.vstack(edges), vstack(weights).tocsr(), np.concatenate(gear)
        )
        skin, skinning = surface.vertices[~surface.gear], surface.weights.T @ ~surface.gear > 0
    check_character(armature, depsgraph, to_plan, list(index), skin, skinning)
    return surface


def nearest_joint(bones: Any, holder: str, index: dict[str, int]) -> int:
    """A prop may hang on a control, which is no joint. It then goes with the joint that lies there."""
    if holder in index:
        return index[holder]
    middle = bones[holder].head_local + bones[holder].tail_local
    return index[
        min(index, key=lambda name: (bones[name].head_local + bones[name].tail_local - middle).length)
    ]


def vertex_weights(mesh: bpy.types.Mesh, source: bpy.types.Object) -> tuple[Ints, Ints, Floats]:
    """Return vertex, group and weight columns.

    Blender offers weights only one at a time, so they are read again only if a sample of them has changed.
    """
    name, count = source.name, len(mesh.vertices)
    probes = range(0, count, count // _WEIGHT_PROBES + 1)
    sample = _weights_of(mesh, probes)

    def read_all() -> Steps[tuple[Ints, Ints, Floats]]:
        if count > _WEIGHTS_AT_ONCE and _shown_mesh(name) == mesh:
            parts = []
            for first in range(0, count, _WEIGHTS_AT_ONCE):
                yield READING
                shown = _shown_mesh(name)
                if not (shown and len(shown.vertices) == count) or not np.array_equal(
                    _weights_of(shown, probes), sample, equal_nan=True
                ):
                    raise InputError(f'"{name}" was changed or deleted while it was being read.')
                parts.append(_weights_of(shown, range(count)[first : first + _WEIGHTS_AT_ONCE]))
            table = np.vstack(parts)
        else:
            table = _weights_of(mesh, range(count))
        return table[:, 0].astype(int), table[:, 1].astype(int), table[:, 2]

    return now_or_later(_weights.steps([source.data.session_uid, count, sample], read_all))


def _shown_mesh(name: str) -> Any:
    obj: Any = bpy.context.scene.objects.get(name)
    return (
        obj.evaluated_get(bpy.context.evaluated_depsgraph_get()).data if obj and obj.type == "MESH" else None
    )


def _weights_of(mesh: bpy.types.Mesh, vertices: range) -> Floats:
    table = mesh.vertices
    rows = [(vertex, each.group, each.weight) for vertex in vertices for each in table[vertex].groups]
    return np.array(rows).reshape(-1, 3)
