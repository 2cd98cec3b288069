"""Read an armature and the meshes that it moves into a Body and its present Pose."""

from dataclasses import dataclass, replace

import bpy
import numpy as np
from scipy.sparse import csr_matrix, vstack

from ..planning_core.arrays import Floats, Ints
from ..planning_core.body.body import Body, build_body
from ..planning_core.body.skeleton import Pose, Skeleton
from ..planning_core.body.skin import Skin
from ..planning_core.errors import InputError
from ..planning_core.geometry.rotations import inverse
from .meshes import Memo, fetch, world_vertices
from .scene import is_part_of, is_skinned_to, rendered_meshes

_WEIGHT_PROBES = 400
_bodies: Memo[tuple[Body, Pose]] = Memo(4)
_weights: Memo[tuple[Ints, Ints, Floats]] = Memo(64)


@dataclass(frozen=True, eq=False)
class Rig:
    """A character as it stood when it was read. Holds no Blender data, so undo cannot invalidate it."""

    name: str
    body: Body
    pose: Pose
    to_world: Floats  # (4, 4) the armature object's matrix
    matrices: Floats  # (J, 4, 4) the bones' world matrices in `pose`

    def bone_matrices(self, poses: Pose) -> Floats:
        """Return (..., J, 4, 4) world matrices for poses of this rig. Bones keep their present scale."""
        matrices = np.zeros((*poses.positions.shape[:-1], 4, 4))
        matrices[..., :3, :3] = poses.rotations @ inverse(self.pose.rotations) @ self.matrices[:, :3, :3]
        matrices[..., :3, 3], matrices[..., 3, 3] = poses.positions, 1
        return matrices


def posed_matrices(
    armature: bpy.types.Object, depsgraph: bpy.types.Depsgraph, names: tuple[str, ...]
) -> Floats:
    """Return (J, 4, 4) world matrices of the named bones, as Blender has evaluated them."""
    evaluated = armature.evaluated_get(depsgraph)
    return np.array(evaluated.matrix_world) @ _matrices(evaluated.pose.bones, "matrix", names)


def read_rig(armature: bpy.types.Object, depsgraph: bpy.types.Depsgraph) -> Rig:
    """Read a character at the current frame. The result is reused while nothing about it changes."""
    bones = sorted(armature.data.bones, key=lambda bone: len(bone.parent_recursive))
    if not bones:
        raise InputError(f'"{armature.name}" has no bones. Choose a humanoid armature.')
    names = tuple(bone.name for bone in bones)
    index = {name: joint for joint, name in enumerate(names)}
    to_world = np.array(armature.evaluated_get(depsgraph).matrix_world)
    rest = to_world @ _matrices(armature.data.bones, "matrix_local", names)
    posed = posed_matrices(armature, depsgraph, names)
    broken = ~np.isfinite(posed).all(axis=(1, 2))
    if broken.any() or abs(np.linalg.det(to_world)) < 1e-30:
        culprit = (
            f'bone "{names[broken.argmax()]}"'
            if broken.any() and np.isfinite(to_world).all()
            else "the object"
        )
        raise InputError(
            f'"{armature.name}": the transform of {culprit} is NaN, infinite or of zero scale. Reset it.'
        )
    lengths = np.array([bone.length for bone in bones])
    skeleton = Skeleton(
        names,
        np.array([index[bone.parent.name] if bone.parent else -1 for bone in bones]),
        rest[:, :3, 3],
        rest[:, :3, 3] + rest[:, :3, 1] * lengths[:, None],
        np.array([bone.use_deform for bone in bones]),
        np.array([bone.use_connect for bone in bones]),
    )
    pose = Pose(_rotation_part(posed[:, :3, :3] @ np.linalg.inv(rest[:, :3, :3])), posed[:, :3, 3])
    surface = _read_surface(armature, depsgraph, index)

    key = [names, skeleton.parents, skeleton.deforms, skeleton.attached, lengths, rest, posed]
    if surface:
        key += [surface.vertices, surface.edges, surface.weights.indices, surface.weights.data, surface.gear]
    try:
        body, pose = _bodies.get(key, lambda: _build(skeleton, pose, posed, lengths, surface))
    except InputError as error:
        raise InputError(f'"{armature.name}" cannot be mapped: {error}') from None
    return Rig(armature.name, body, pose, to_world, posed)


@dataclass(frozen=True, eq=False)
class _Surface:
    vertices: Floats
    edges: Ints
    weights: csr_matrix
    gear: Floats

    def skin(self, skeleton: Skeleton, pose: Pose) -> Skin:
        return Skin.from_posed(skeleton, pose, self.vertices, self.edges, self.weights, self.gear)


def _build(
    skeleton: Skeleton, pose: Pose, posed: Floats, lengths: Floats, surface: _Surface | None
) -> tuple[Body, Pose]:
    try:
        return build_body(skeleton, surface.skin(skeleton, pose) if surface else None, pose), pose
    except InputError:
        # Motion capture skeletons often rest in no human shape at all; the present pose then serves.
        tails = pose.positions + posed[:, :3, 1] * lengths[:, None]
        skeleton = replace(skeleton, positions=pose.positions, tails=tails)
        pose = skeleton.rest_pose()
        return build_body(skeleton, surface.skin(skeleton, pose) if surface else None), pose


def _matrices(bones: bpy.types.bpy_prop_collection, attribute: str, names: tuple[str, ...]) -> Floats:
    place = {name: row for row, name in enumerate(bones.keys())}
    columns = fetch(bones, attribute, 16, np.float32).reshape(-1, 4, 4)
    return columns.transpose(0, 2, 1)[[place[name] for name in names]].astype(float)


def _rotation_part(matrices: Floats) -> Floats:
    left, _, right = np.linalg.svd(matrices)
    left[..., 2] *= np.sign(np.linalg.det(left @ right))[..., None]
    return left @ right


def _read_surface(
    armature: bpy.types.Object, depsgraph: bpy.types.Depsgraph, index: dict[str, int]
) -> _Surface | None:
    """Gather the evaluated vertices that bones move, whether by weights or by parenting."""
    vertices, edges, weights, gear = [], [], [], []
    count = 0
    for source, is_instance, mesh, to_world in rendered_meshes(depsgraph):
        if is_instance or not is_part_of(source, armature):
            continue
        points, skinned = world_vertices(mesh, to_world), is_skinned_to(source, armature)
        rows, joints, values = np.arange(len(points)), np.full(len(points), -1), np.ones(len(points))
        if skinned:
            rows, groups, values = _vertex_weights(mesh, source)
            deforming = [
                index[group.name]
                if group.name in index and armature.data.bones[group.name].use_deform
                else -1
                for group in source.vertex_groups
            ]
            joints = np.array([*deforming, -1])[np.minimum(groups, len(deforming))]
        else:
            joints[:] = index.get(_holding_bone(source, armature), -1)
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
    if not count:
        return None
    return _Surface(np.vstack(vertices), np.vstack(edges), vstack(weights).tocsr(), np.concatenate(gear))


def _holding_bone(obj: bpy.types.Object, armature: bpy.types.Object) -> str:
    while obj.parent and obj.parent != armature:
        obj = obj.parent
    return str(obj.parent_bone) if obj.parent and obj.parent_type == "BONE" else ""


def _vertex_weights(mesh: bpy.types.Mesh, source: bpy.types.Object) -> tuple[Ints, Ints, Floats]:
    """Return vertex, group and weight columns.

    Blender offers weights only one at a time, so they are read again only if a sample of them has changed.
    """

    def read(vertices: range) -> Floats:
        table = mesh.vertices
        rows = [(vertex, each.group, each.weight) for vertex in vertices for each in table[vertex].groups]
        return np.array(rows).reshape(-1, 3)

    def read_all() -> tuple[Ints, Ints, Floats]:
        table = read(range(count))
        return table[:, 0].astype(int), table[:, 1].astype(int), table[:, 2]

    count = len(mesh.vertices)
    return _weights.get(
        [source.data.session_uid, count, read(range(0, count, count // _WEIGHT_PROBES + 1))], read_all
    )
