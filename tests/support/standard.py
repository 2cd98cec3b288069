"""Measure baked motion against the motion standard, from Blender's evaluated scene alone.

Nothing here calls the product, so that a mistake in its collision checks or kinematics cannot hide itself.
"""

import functools
import re
from dataclasses import asdict, dataclass
from itertools import compress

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
_CELLS = 40
_LONGEST_JUMP = 0.7  # seconds; the captured jump of 1 m is in the air for 0.5
_KNEE = re.compile(r"(shin\.[LR]|Calf|calf_[lr]|(Left|Right)Leg| knee)$")
_WRIST = re.compile(r"(hand\.[LR]|hand_[lr]|Hand| wrist)$")
_ASKEW = Vector((0.31, 0.53, 0.79)).normalized()  # rays in this direction meet no edge of a box

TRAVEL_LIMITS = {
    "skin_depth_mm": 5,
    "sole_depth_mm": 10,
    "bone_crossings": 0,
    "quaternion_flips": 0,
    "skate_cm_s": 2,
    "stretch_mm": 1,
    "snap_deg_s2": 20_000,
    "end_error_cm": 10,
}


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


def _planes_if_convex(triangles):
    """Return (3, T) outward normals and their offsets, if a closed surface is small and convex."""
    if len(triangles) > 200:
        return None
    triangles, middle = triangles.astype(float), triangles.mean((0, 1))
    normals = np.cross(triangles[:, 1] - triangles[:, 0], triangles[:, 2] - triangles[:, 0])
    sizes = np.linalg.norm(normals, axis=1) * np.sign(((triangles[:, 0] - middle) * normals).sum(1))
    if not sizes.all():
        return None
    normals = normals.T / sizes
    offsets = (triangles[:, 0].T * normals).sum(0)
    return (normals, offsets) if (triangles @ normals - offsets).max() < 1e-6 else None


class _Solid:
    """One connected piece of an obstacle. Pieces of one object may overlap, as boards of a shelf do."""

    def __init__(self, points, triangles, closed):
        self._all_points, self._triangles, self.closed = points, triangles, closed
        self.points = points[np.unique(triangles)]
        self.low, self.high = self.points.min(0), self.points.max(0)

    @functools.cached_property
    def tree(self):
        return BVHTree.FromPolygons(self._all_points.tolist(), self._triangles.tolist())

    @functools.cached_property
    def _planes(self):
        return _planes_if_convex(self._all_points[self._triangles])

    @functools.cached_property
    def _air(self):
        return np.full((_CELLS,) * 3, -1, np.int8)

    def depths(self, points):
        depths = np.zeros(len(points))
        rows = np.arange(len(points) * self.closed)
        for axis in np.argsort(self.high - self.low):  # the thinnest leaves the fewest
            values = points[:, axis] if len(rows) == len(points) else points[rows, axis]
            rows = rows[(values > self.low[axis]) & (values < self.high[axis])]
        if len(rows) and self._planes is not None:
            normals, offsets = self._planes
            depths[rows] = np.maximum((offsets - points[rows] @ normals).min(1), 0)
            return depths
        for index in rows[~self._are_well_outside(points[rows])] if len(rows) > _CELLS else rows:
            if self._contains(point := Vector(points[index])):
                depths[index] = self.tree.find_nearest(point)[3]
        return depths

    def _are_well_outside(self, points):
        """Most of a chair's box is air. A cell whose middle is outside by more than its radius is all air."""
        sizes = (self.high - self.low) / _CELLS
        cells = np.minimum(((points - self.low) / sizes).astype(int), _CELLS - 1)
        unknown = np.unique(np.ravel_multi_index(cells[self._air[tuple(cells.T)] < 0].T, self._air.shape))
        for cell in np.transpose(np.unravel_index(unknown, self._air.shape)):
            middle = Vector(self.low + (cell + 0.5) * sizes)
            self._air[tuple(cell)] = not self.touches(
                middle, np.linalg.norm(sizes) / 2
            ) and not self._contains(middle)
        return self._air[tuple(cells.T)] > 0

    def touches(self, point, margin):
        return self.tree.find_nearest(point, margin)[0] is not None

    def pierced(self, starts, ends):
        near = ((np.maximum(starts, ends) >= self.low) & (np.minimum(starts, ends) <= self.high)).all(1)
        for index in np.flatnonzero(near):
            along = Vector(ends[index] - starts[index])
            near[index] = self.tree.ray_cast(Vector(starts[index]), along, along.length)[0] is not None
        return near

    def _contains(self, point):
        """A ray that clips a corner counts one crossing for two, so the opposite ray must agree."""
        return self._leaves(point, _ASKEW) and self._leaves(point, -_ASKEW)

    def _leaves(self, point, direction):
        crossings = 0
        while (hit := self.tree.ray_cast(point, direction)[0]) is not None and crossings < 64:
            crossings, point = crossings + 1, hit + 2e-5 * direction
        return crossings % 2 == 1


def _vertices(mesh, matrix):
    local = np.empty((len(mesh.vertices), 3), np.float32)
    if len(local):
        mesh.attributes["position"].data.foreach_get("vector", local.ravel())
    matrix = np.array(matrix)
    # Stored by columns, since bounds and box tests go through one coordinate at a time.
    return (matrix[:3, :3] @ local.T + matrix[:3, 3:]).T


def _belongs(obj, armature):
    return obj is not None and (armature in (obj, obj.find_armature()) or _belongs(obj.parent, armature))


def meshes_of(armature):
    """Return the character's skin and gear."""
    objects = bpy.context.scene.objects
    return [obj for obj in objects if obj.type == "MESH" and not obj.hide_render and _belongs(obj, armature)]


def skin_points(armature, without=()):
    return _points_of([obj for obj in meshes_of(armature) if obj not in without])


def _points_of(meshes):
    depsgraph = bpy.context.evaluated_depsgraph_get()
    evaluated = [obj.evaluated_get(depsgraph) for obj in meshes]
    return np.hstack([_vertices(obj.data, obj.matrix_world).T for obj in evaluated]).T


def solids_in(wanted, weld=False, within=(-np.inf, np.inf)):
    """Yield the pieces of the wanted objects that reach into the box `within`.

    Importers split vertices along seams, which `weld` undoes.
    """
    widgets = {bone.custom_shape for obj in bpy.data.objects if obj.pose for bone in obj.pose.bones}
    for instance in bpy.context.evaluated_depsgraph_get().object_instances:
        obj = instance.object.original
        if instance.object.type != "MESH" or obj.hide_render or obj in widgets or not wanted(obj):
            continue
        points = _vertices(instance.object.data, instance.matrix_world)
        if (points < within[0]).all(0).any() or (points > within[1]).all(0).any():
            continue
        triangles = np.empty((len(instance.object.data.loop_triangles), 3), np.int32)
        instance.object.data.loop_triangles.foreach_get("vertices", triangles.ravel())
        if len(triangles):
            if weld:
                _, firsts, groups = np.unique(points.round(5), axis=0, return_index=True, return_inverse=True)
                triangles = firsts[groups.ravel()][triangles].astype(np.int32)
            yield from (_Solid(points, *piece) for piece in _pieces(triangles.tobytes()))


@functools.lru_cache(256)  # what moves is read in every sample
def _pieces(indices):
    """Split triangles, as bytes, into connected sets, and tell whether each is closed."""
    triangles = np.frombuffer(indices, np.int32).reshape(-1, 3)
    links = (triangles[:, :2].ravel(), triangles[:, 1:].ravel())
    graph = coo_matrix((np.ones(len(links[0])), links), shape=(triangles.max() + 1,) * 2)
    labels, pieces = connected_components(graph, directed=False)[1][triangles[:, 0]], []
    for piece in (triangles[labels == label] for label in np.unique(labels)):
        edges = np.sort(piece[:, [0, 1, 1, 2, 2, 0]].reshape(-1, 2))
        pieces.append((piece, (np.unique(edges, axis=0, return_counts=True)[1] == 2).all()))
    return pieces


def skinning_links(armature):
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
        if None in (four := [found.get((path, index)) for index in range(4)]):  # the user's own, and broken
            continue
        frames = sorted({key.co.x for curve in four for key in curve.keyframe_points})
        values = np.array([[curve.evaluate(frame) for curve in four] for frame in frames])
        flips += int(((values[1:] * values[:-1]).sum(1) < 0).sum())
    return flips


def _fps():
    return bpy.context.scene.render.fps / bpy.context.scene.render.fps_base


def _bearing_skin(armature, scale, without):
    """Tell which skin is sole, knee or hand, from where it lies on the character at rest."""
    armature.data.pose_position = "REST"
    bpy.context.view_layer.update()
    skin, joints = skin_points(armature, without), bone_matrices(armature)[:, :3, 3]
    armature.data.pose_position = "POSE"
    bpy.context.view_layer.update()
    bearing = skin[:, 2] < skin[:, 2].min() + _SOLE * scale
    for bone, joint in zip(armature.pose.bones, joints, strict=True):
        if _KNEE.search(bone.name):
            bearing |= np.linalg.norm(skin - joint, axis=1) < 0.12 * scale
        elif _WRIST.search(bone.name):
            beyond = (skin - joint) @ (joint - joints[armature.pose.bones.find(bone.parent.name)]) > 0
            bearing |= beyond & (np.linalg.norm(skin - joint, axis=1) < 0.25 * scale)
    return bearing


def _slide_on_any(solids, before, after, margin):
    """Return how far the stillest skin moves that is on a surface in both frames: infinity in the air."""
    slides, least = np.linalg.norm(after - before, axis=1), np.inf
    for solid in solids:
        near = np.flatnonzero(((after > solid.low - margin) & (after < solid.high + margin)).all(1))
        for index in near[np.argsort(slides[near])]:
            if slides[index] >= least:
                break
            if solid.touches(before[index], margin) and solid.touches(after[index], margin):
                least = slides[index]
    return least


def _without_jumps(slides):
    """Leave out the frames in the air, unless it hovers there for longer than a jump takes."""
    aloft = np.isinf(slides)
    flights = np.diff(np.flatnonzero(np.diff(np.r_[0, aloft, 0])))[::2]
    return slides if aloft.all() or (flights > _LONGEST_JUMP * _fps()).any() else np.array(slides)[~aloft]


class Meter:
    """Takes a sample on every half frame, among obstacles that stand still, on a floor at z = 0.

    `scale` is the character's size against an adult's. With `travelling`, any surface at any height may
    support it, and soles, knees and hands all count as soles. The `movers` are no obstacles, and what is
    `without` is no skin. The `animated` obstacles are read anew in each sample.
    """

    def __init__(self, armature, scale=1.0, travelling=False, movers=(), without=(), animated=()):
        self._armature, self._scale, self._travelling = armature, scale, travelling
        self._meshes, self._animated = [obj for obj in meshes_of(armature) if obj not in without], animated
        self._still = list(
            solids_in(lambda obj: obj not in (*movers, *animated) and not _belongs(obj, armature))
        )
        self.links = skinning_links(armature)
        self._bearing = _bearing_skin(armature, scale, without) if travelling else None
        self._before, self._depths, self._slides, self._piercings, self.matrices = None, [], [], [], []

    def sample(self, frame):
        """Measure the scene as it is, which must be on that frame, and return the skin."""
        children, parents = self.links
        skin, margin = _points_of(self._meshes), _SUPPORT * self._scale
        self.matrices.append(bone_matrices(self._armature))
        low, high, joints = skin.min(0) - margin, skin.max(0) + margin, self.matrices[-1][:, :3, 3]
        solids = (
            [*self._still, *solids_in(self._animated.__contains__, within=(low, high))]
            if self._animated
            else self._still
        )
        lows, highs = (
            np.reshape([getattr(each, end) for each in solids], (-1, 3)) for end in ("low", "high")
        )
        near = list(compress(solids, ((lows <= high) & (highs >= low)).all(1)))
        inside = np.max([np.zeros(len(skin)), *(solid.depths(skin) for solid in near)], axis=0)
        hits = [solid.pierced(joints[parents], joints[children]) for solid in near]
        self._piercings.append(np.any([np.zeros(len(children), bool), *hits], axis=0))
        if (before := self._before) is None:
            self._first_depths, self._before, self._floor = inside, skin, max(skin[:, 2].min(), 0)
        elif frame % 1 == 0:
            if self._travelling:
                self._slides.append(_slide_on_any(near, before, skin, margin))
            else:
                standing = np.maximum(before[:, 2], skin[:, 2]) < self._floor + margin
                self._slides.append(np.linalg.norm((skin - before)[standing, :2], axis=1).min(initial=np.inf))
            self._before = skin
        soles = self._bearing if self._travelling else skin[:, 2] < _SOLE * self._scale
        deeper = inside - self._first_depths
        self._depths.append([deeper[~soles].max(initial=0), deeper[soles].max(initial=0)])
        return skin

    def measures(self, from_rest=True):
        (children, parents), scale = self.links, self._scale
        piercings, matrices = np.array(self._piercings), np.array(self.matrices)
        skin_depth, sole_depth = 1000 * np.max(self._depths, axis=0) / scale
        slides = _without_jumps(self._slides) if self._travelling else self._slides

        heads = matrices[..., :3, 3]
        lengths = np.linalg.norm(heads[:, children] - heads[:, parents], axis=2)

        axes = matrices[::2, :, :3, :3] / np.linalg.norm(matrices[::2, :, :3, :3], axis=2, keepdims=True)
        local = axes[:, parents].swapaxes(2, 3) @ axes[:, children]
        steps = Rotation.from_matrix((local[:-1].swapaxes(2, 3) @ local[1:]).reshape(-1, 3, 3))
        speeds = steps.as_rotvec(degrees=True).reshape(-1, len(children), 3) * _fps()
        speeds = np.pad(speeds, ((int(from_rest),) * 2, (0, 0), (0, 0)))  # from and to a standstill
        return Measures(
            skin_depth_mm=float(skin_depth),
            sole_depth_mm=float(sole_depth),
            bone_crossings=int((piercings & ~piercings[0]).any(1).sum()),
            quaternion_flips=count_quaternion_flips(self._armature),
            skate_cm_s=float(100 * np.mean(slides) * _fps() / scale),
            stretch_mm=float(1000 * np.abs(lengths - lengths[0]).max() / scale),
            snap_deg_s2=float(np.linalg.norm(np.diff(speeds, axis=0), axis=2).max() * _fps()),
        )


def half_frames(frames):
    return np.arange(frames[0], frames[1] + 0.25, 0.5)


def measure(
    armature, frames, scale=1.0, travelling=False, movers=(), without=(), animated=(), from_rest=True
):
    """Measure from the first frame to the last with a Meter."""
    go_to(frames[0])
    meter = Meter(armature, scale, travelling, movers, without, animated)
    for frame in half_frames(frames):
        go_to(frame)
        meter.sample(frame)
    return meter.measures(from_rest)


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


def standing_place(armature, scale=1.0):
    """Return the middle of the soles of a character that stands on the level."""
    skin = skin_points(armature)
    soles = skin[skin[:, 2] < skin[:, 2].min() + _SOLE * scale]
    return np.append((soles.min(0) + soles.max(0))[:2] / 2, soles[:, 2].min())


def measure_travel(armature, frames, goal, scale=1.0, bones=None):
    """Return a figure for each of TRAVEL_LIMITS.

    Where the ground is not level, name the `bones` whose middle is to end over the goal.
    """
    figures = asdict(measure(armature, frames, scale, travelling=True))
    miss = standing_place(armature, scale) - goal
    if bones:
        heads = [armature.matrix_world @ armature.pose.bones[bone].head for bone in bones]
        miss[:2] = (np.mean(heads, axis=0) - goal)[:2]
    return figures | {"end_error_cm": float(100 * np.linalg.norm(miss) / scale)}


def measure_in_time(armature, frames, prop=None, scale=1.0):
    """Measure part of a longer motion, among obstacles that move, and with a `prop` that may be in a hand."""
    meshes = [obj for obj in bpy.context.scene.objects if obj.type == "MESH" and not _belongs(obj, armature)]
    animated = [obj for obj in meshes if obj.animation_data or obj == prop]
    go_to(frames[0])
    meter, depths = Meter(armature, scale, True, animated=animated), [0.0]
    still = list(solids_in(lambda obj: obj in meshes and obj not in animated)) if prop else []
    ends = [edge.vertices[:] for edge in prop.data.edges] if prop else []
    for frame in half_frames(frames):
        go_to(frame)
        meter.sample(frame)
        if prop:
            edges = _vertices(prop.data, prop.matrix_world)[ends]
            points = np.linspace(edges[:, 0], edges[:, 1], 6).reshape(-1, 3)
            moving = solids_in(
                lambda obj: obj in animated and obj != prop, within=(points.min(0), points.max(0))
            )
            depths += [each.depths(points).max() for each in (*still, *moving)]
    return asdict(meter.measures(from_rest=False)) | {"prop_depth_mm": 1000 * max(depths) / scale}


def beyond_limits(figures):
    limits = TRAVEL_LIMITS | {"prop_depth_mm": 5}
    return {name: value for name, value in figures.items() if name in limits and not value <= limits[name]}


def assert_travels_to(armature, frames, goal, scale=1.0, bones=None):
    """Judge the frames as motion on the move, which ends standing at the goal."""
    excesses = beyond_limits(figures := measure_travel(armature, frames, goal, scale, bones))
    assert not excesses, f"{excesses} of {figures}"


def assert_palm_on(armature, hand, point, frame, scale=1.0):
    """Check that skin lies on the point, within a hand's length of the named wrist."""
    go_to(frame)
    wrist = armature.matrix_world @ armature.pose.bones[hand].head
    assert (wrist - Vector(point)).length < 0.2 * scale
    assert np.linalg.norm(skin_points(armature) - np.array(point), axis=1).min() < 0.04 * scale
