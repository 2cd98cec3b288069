"""Measure baked motion against the motion standard, from Blender's evaluated scene alone.

Nothing here calls the product, so that a mistake in its collision checks or kinematics cannot hide itself.
"""

from dataclasses import dataclass

import bpy
import numpy as np
from mathutils import Vector
from mathutils.bvhtree import BVHTree
from scipy.signal import find_peaks
from scipy.sparse import coo_matrix
from scipy.sparse.csgraph import connected_components
from scipy.spatial.transform import Rotation

from .scenes import bone_matrices, curves, go_to

_SUPPORT = 0.015  # an adult's metres: skin this near to the floor stands on it
_SOLE = 0.05  # and skin this near counts as sole
_ASKEW = Vector((0.31, 0.53, 0.79)).normalized()  # rays in this direction meet no edge of a box


@dataclass(frozen=True)
class Measures:
    """Lengths are those of a 1.8 m adult, whatever the character's size."""

    skin_depth_mm: float  # inside closed obstacles, beyond the depth in the first frame
    sole_depth_mm: float
    bone_crossings: int  # samples in which a limb pierces a surface that it did not pierce at first
    quaternion_flips: int
    skate_cm_s: float  # mean speed of the stillest skin on the floor
    stretch_mm: float
    snap_deg_s2: float


class _Solid:
    """One connected piece of an obstacle. Pieces of one object may overlap, as boards of a shelf do."""

    def __init__(self, points, triangles):
        self.tree = BVHTree.FromPolygons(points.tolist(), triangles.tolist())
        self.low, self.high = points[triangles].min((0, 1)), points[triangles].max((0, 1))
        edges = np.sort(triangles[:, [0, 1, 1, 2, 2, 0]].reshape(-1, 2))
        self.closed = (np.unique(edges, axis=0, return_counts=True)[1] == 2).all()

    def depths(self, points):
        depths = np.zeros(len(points))
        for index in np.flatnonzero(((points > self.low) & (points < self.high)).all(1) & self.closed):
            if self._contains(point := Vector(points[index])):
                depths[index] = self.tree.find_nearest(point)[3]
        return depths

    def pierced(self, starts, ends):
        near = ((np.maximum(starts, ends) >= self.low) & (np.minimum(starts, ends) <= self.high)).all(1)
        for index in np.flatnonzero(near):
            along = Vector(ends[index] - starts[index])
            near[index] = self.tree.ray_cast(Vector(starts[index]), along, along.length)[0] is not None
        return near

    def _contains(self, point):
        crossings = 0
        while (hit := self.tree.ray_cast(point, _ASKEW)[0]) is not None and crossings < 64:
            crossings, point = crossings + 1, hit + 2e-5 * _ASKEW
        return crossings % 2 == 1


def _vertices(mesh, matrix):
    local = np.empty((len(mesh.vertices), 3), np.float32)
    mesh.vertices.foreach_get("co", local.ravel())
    return local @ np.array(matrix)[:3, :3].T + np.array(matrix)[:3, 3]


def _belongs(obj, armature):
    return obj is not None and (armature in (obj, obj.find_armature()) or _belongs(obj.parent, armature))


def meshes_of(armature):
    """Return the character's skin and gear."""
    objects = bpy.context.scene.objects
    return [obj for obj in objects if obj.type == "MESH" and not obj.hide_render and _belongs(obj, armature)]


def skin_points(armature):
    depsgraph = bpy.context.evaluated_depsgraph_get()
    evaluated = [obj.evaluated_get(depsgraph) for obj in meshes_of(armature)]
    return np.vstack([_vertices(obj.data, obj.matrix_world) for obj in evaluated])


def _solids(armature):
    widgets = {bone.custom_shape for bone in armature.pose.bones}
    for instance in bpy.context.evaluated_depsgraph_get().object_instances:
        obj = instance.object.original
        if instance.object.type != "MESH" or obj.hide_render or obj in widgets or _belongs(obj, armature):
            continue
        points = _vertices(instance.object.data, instance.matrix_world)
        triangles = np.array([each.vertices[:] for each in instance.object.data.loop_triangles], int)
        if len(triangles):
            links = (triangles[:, :2].ravel(), triangles[:, 1:].ravel())
            graph = coo_matrix((np.ones(len(links[0])), links), shape=(len(points),) * 2)
            pieces = connected_components(graph, directed=False)[1][triangles[:, 0]]
            yield from (_Solid(points, triangles[pieces == piece]) for piece in np.unique(pieces))


def _skinning_links(armature):
    """Return the indices of the bones that move skin under a parent that does too, and of those parents."""
    used = set()
    for obj in meshes_of(armature):
        groups = {each.group for vertex in obj.data.vertices for each in vertex.groups if each.weight > 0.1}
        used |= {group.name for group in obj.vertex_groups if group.index in groups}
    bones = armature.pose.bones
    links = [
        (index, bones.find(bone.parent.name))
        for index, bone in enumerate(bones)
        if bone.parent and {bone.name, bone.parent.name} <= used
    ]
    return np.array(links).T


def count_quaternion_flips(armature):
    animation = armature.animation_data
    users = [animation, *(strip for track in animation.nla_tracks for strip in track.strips)]
    return sum(_count_flips(curves(user.action)) for user in users if user.action)


def _count_flips(found):
    flips = 0
    for path in {path for path, _ in found if path.endswith("rotation_quaternion")}:
        four = [found[path, index] for index in range(4)]
        frames = sorted({key.co.x for curve in four for key in curve.keyframe_points})
        values = np.array([[curve.evaluate(frame) for curve in four] for frame in frames])
        flips += int(((values[1:] * values[:-1]).sum(1) < 0).sum())
    return flips


def _fps():
    return bpy.context.scene.render.fps / bpy.context.scene.render.fps_base


def measure(armature, frames, scale=1.0):
    """Measure from the first frame to the last, among obstacles that stand still, on a floor at z = 0.

    `scale` is the character's size against an adult's.
    """
    go_to(frames[0])
    solids, (children, parents) = list(_solids(armature)), _skinning_links(armature)
    skins, depths, piercings, matrices = [], [], [], []
    for frame in np.arange(frames[0], frames[1] + 0.25, 0.5):
        go_to(frame)
        skins.append(skin := skin_points(armature))
        matrices.append(bone_matrices(armature))
        low, high, joints = skin.min(0), skin.max(0), matrices[-1][:, :3, 3]
        near = [solid for solid in solids if (solid.low <= high).all() and (solid.high >= low).all()]
        depths.append(np.max([np.zeros(len(skin)), *(solid.depths(skin) for solid in near)], axis=0))
        hits = [solid.pierced(joints[parents], joints[children]) for solid in near]
        piercings.append(np.any([np.zeros(len(children), bool), *hits], axis=0))
    skins, depths, piercings, matrices = map(np.array, (skins, depths, piercings, matrices))

    heights, deeper = skins[..., 2] / scale, 1000 * (depths - depths[0]) / scale
    standing = np.maximum(heights[:-2:2], heights[2::2]) < max(heights[0].min(), 0) + _SUPPORT
    slides = np.linalg.norm(np.diff(skins[::2, :, :2], axis=0), axis=2)
    heads = matrices[..., :3, 3]
    lengths = np.linalg.norm(heads[:, children] - heads[:, parents], axis=2)

    axes = matrices[::2, :, :3, :3] / np.linalg.norm(matrices[::2, :, :3, :3], axis=2, keepdims=True)
    local = axes[:, parents].swapaxes(2, 3) @ axes[:, children]
    steps = Rotation.from_matrix((local[:-1].swapaxes(2, 3) @ local[1:]).reshape(-1, 3, 3))
    speeds = steps.as_rotvec(degrees=True).reshape(-1, len(children), 3) * _fps()
    speeds = np.pad(speeds, ((1, 1), (0, 0), (0, 0)))  # from and to a standstill
    return Measures(
        skin_depth_mm=float(deeper[heights >= _SOLE].max()),
        sole_depth_mm=float(deeper[heights < _SOLE].max(initial=0)),
        bone_crossings=int((piercings & ~piercings[0]).any(1).sum()),
        quaternion_flips=count_quaternion_flips(armature),
        skate_cm_s=float(100 * np.where(standing, slides, np.inf).min(1).mean() * _fps() / scale),
        stretch_mm=float(1000 * np.abs(lengths - lengths[0]).max() / scale),
        snap_deg_s2=float(np.linalg.norm(np.diff(speeds, axis=0), axis=2).max() * _fps()),
    )


def speed_profile(armature, bone, frames):
    """Return how many peaks a bone's speed has, and its highest speed over its mean while it moves."""
    points = []
    for frame in range(frames[0], frames[1] + 1):
        go_to(frame)
        points.append(armature.matrix_world @ armature.pose.bones[bone].head)
    speeds = np.linalg.norm(np.diff(points, axis=0), axis=1)
    moving = np.flatnonzero(speeds > 0.01 * speeds.max())
    peaks = find_peaks(np.pad(speeds, 1), prominence=0.1 * speeds.max())[0]
    return len(peaks), float(speeds.max() / speeds[moving[0] : moving[-1] + 1].mean())


def assert_meets_standard(armature, frames, *, scale=1.0, hand=None, free_space=False, gripping=False):
    """With `hand`, a bone's name, the frames are also judged as one reach of that hand.

    `gripping` allows the depth of a hand that presses on something.
    """
    found = measure(armature, frames, scale)
    assert found.skin_depth_mm <= (10 if gripping else 5), found
    assert found.sole_depth_mm <= 10, found
    assert found.bone_crossings == 0, found
    assert found.quaternion_flips == 0, found
    assert found.skate_cm_s <= 1, found
    assert found.stretch_mm <= 1, found
    assert found.snap_deg_s2 <= 8000, found
    if hand:
        peaks, ratio = speed_profile(armature, hand, frames)
        assert 1 <= peaks <= (1 if free_space else 2), f"{peaks} speed peaks"
        assert not free_space or 1.6 <= ratio <= 2.1, f"peak over mean speed is {ratio:.2f}"


def assert_palm_on(armature, hand, point, frame, scale=1.0):
    """Check that skin lies on the point, within a hand's length of the named wrist."""
    go_to(frame)
    wrist = armature.matrix_world @ armature.pose.bones[hand].head
    assert (wrist - Vector(point)).length < 0.2 * scale
    assert np.linalg.norm(skin_points(armature) - np.array(point), axis=1).min() < 0.04 * scale
