"""Reduce a character's evaluated meshes to points at rest and the few joints that move each."""

from typing import Any

import numpy as np
from scipy.sparse import csr_matrix
from scipy.spatial import KDTree

from ...planning_core.arrays import Floats, Ints
from ...planning_core.body.body import Body
from ...planning_core.body.skeleton import Pose
from ...planning_core.geometry.rigid import rigid
from ...planning_core.geometry.rotations import apply, transform
from ..meshes import world_vertices
from ..rig import Rig
from ..scene import PlacedMesh, holding_bone, is_skinned_to
from ..surface import nearest_joint, vertex_weights

_MOST_INFLUENCES = 4


def from_rest(rig: Rig, poses: Pose) -> Floats:
    """Return (..., J, 4, 4) maps from the rest pose."""
    return rigid(poses.rotations, poses.positions - apply(poses.rotations, rig.body.skeleton.positions))


def bind(piece: PlacedMesh, armature: Any, rig: Rig) -> tuple[Floats, Ints, Floats]:
    """Return a mesh's (V, 3) points at rest, and the (V, I) joints and weights that move them."""
    index, bones = {name: joint for joint, name in enumerate(rig.layout.parents)}, armature.data.bones
    points, body = transform(rig.to_plan, world_vertices(piece.mesh, piece.to_world)), rig.body
    holder = holding_bone(piece.owner, armature)
    weights = np.zeros((len(points), len(index)), np.float32)
    if not piece.is_instance and is_skinned_to(piece.owner, armature):
        rows, groups, values = vertex_weights(piece.mesh, piece.owner)
        named = [each.name for each in piece.owner.vertex_groups]
        deforming = [index[name] if name in index and bones[name].use_deform else -1 for name in named]
        joints = np.array([*deforming, -1])[np.minimum(groups, len(deforming))]
        kept = joints >= 0
        weights = csr_matrix((values[kept], (rows[kept], joints[kept])), weights.shape, np.float32).toarray()
    loose = weights.sum(1) < 1e-4
    if holder:
        weights[loose, nearest_joint(bones, rig.layout.followers.get(holder, holder), index)] = 1
    elif loose.all() and not piece.owner.find_armature():
        weights[:, body.anatomy.pelvis if isinstance(body, Body) else body.pelvis] = 1
    elif loose.any():  # such as a face that another rig bends
        nearest = KDTree(body.skin.posed(body.skeleton, rig.pose)).query(np.nan_to_num(points[loose]))[1]
        weights[loose] = body.skin.weights[nearest].toarray()
    count = min(int((weights > 1e-3 * weights.max(1, keepdims=True)).sum(1).max()), _MOST_INFLUENCES)
    joints = np.argsort(-weights, axis=1)[:, :count]
    weights = np.take_along_axis(weights, joints, axis=1)
    weights /= weights.sum(1, keepdims=True)
    posed = from_rest(rig, rig.pose)
    blended = np.einsum("vi,vijk->vjk", weights, posed[joints])
    collapsed = np.abs(np.linalg.det(blended)) < 0.05  # as by a half-turn twist, which cannot be undone
    blended[collapsed] = posed[joints[collapsed, 0]]
    rest = np.linalg.solve(blended[:, :3, :3], (points - blended[:, :3, 3])[..., None])[..., 0]
    return rest, joints, weights
