"""The mannequin, measured as Blender holds and deforms it."""

import itertools
import math

import bpy
import numpy as np
import pytest
from mathutils import Quaternion, Vector
from mathutils.bvhtree import BVHTree
from scipy.sparse import coo_matrix
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from motionwright.addon.mannequin.figure import build_figure
from motionwright.addon.mannequin.objects import add_mannequin

pytestmark = pytest.mark.alternate

FINGERS = ("index", "middle", "ring", "pinky")
PHALANGES = [f"{digit}.0{number}" for digit in ("thumb", *FINGERS) for number in (1, 2, 3)]
SIDED = ["shoulder", "upper_arm", "forearm", "hand", *PHALANGES, "thigh", "shin", "foot", "toe"]
CENTRAL = ["root", "hips", "spine", "spine.001", "chest", "neck", "head"]
X, Y, Z = (1, 0, 0), (0, 1, 0), (0, 0, 1)
POSES = {
    "rest": [],
    "arm hanging": [("upper_arm.L", X, 10), ("upper_arm.L", Z, -40)],
    "arm overhead": [("shoulder.L", X, 25), ("upper_arm.L", Z, 110)],
    "arm forward and twisted": [("upper_arm.L", X, 90), ("forearm.L", Y, 90), ("hand.L", X, 70)],
    "fist": [(f"{name}.L", X, 40 if "thumb" in name else 85) for name in PHALANGES],
    "squat": [("thigh.L", X, -125), ("shin.L", X, 140), ("foot.L", X, -35)],
    "bent and twisted": [(name, axis, 22) for name in CENTRAL[2:] for axis in (X, Y)],
}


@pytest.fixture(autouse=True)
def empty_file():
    bpy.ops.wm.read_factory_settings(use_empty=True)


def skin(armature):
    bpy.context.view_layer.update()
    body = armature.children[0].evaluated_get(bpy.context.evaluated_depsgraph_get())
    return np.array([body.matrix_world @ vertex.co for vertex in body.data.vertices])


def turn(armature, turns):
    for name, axis, degrees in turns:
        armature.pose.bones[name].rotation_quaternion @= Quaternion(axis, math.radians(degrees))
    bpy.context.view_layer.update()


def faces_by_part(figure):
    faces, count = figure.faces, len(figure.vertices)
    edges = coo_matrix((np.ones(faces.size), (faces.ravel(), np.roll(faces, 1, 1).ravel())), (count, count))
    parts, labels = connected_components(edges, directed=False)
    return [faces[labels[faces[:, 0]] == part] for part in range(parts)]


def volume(vertices, quads):
    a, b, c, d = vertices[quads.T]
    return (np.sum(a * np.cross(b, c)) + np.sum(a * np.cross(c, d))) / 6


def carried_by(figure, *names):
    share = sum(figure.weights[:, figure.bone_names.index(name)] for name in names)
    return figure.vertices[share > 0.5]


@pytest.mark.parametrize("height", [0.3, 1.8, 2.4])
def test_height_is_baked_into_the_data(height):
    armature = add_mannequin("Ada", height, (1, 2, 3))
    points = skin(armature)
    assert (points[:, 2].min(), points[:, 2].max()) == pytest.approx((3, 3 + height), abs=1e-5)
    assert points[:, 0].mean() == pytest.approx(1, abs=1e-5)
    assert armature.data.bones["head"].tail_local.z == pytest.approx(height)
    assert [child.name for child in armature.children] == ["Ada Body"]
    assert tuple(armature.scale) == tuple(armature.children[0].scale) == (1, 1, 1)


def test_bones():
    armature = add_mannequin()
    bones = armature.data.bones
    assert set(bones.keys()) == {*CENTRAL, *(f"{name}.{side}" for name in SIDED for side in "LR")}
    assert [bone.name for bone in bones if not bone.use_deform] == ["root"]
    assert not bones["hips"].use_connect
    assert bones["forearm.R"].use_connect
    ancestors = [bone.name for bone in bones["index.01.R"].parent_recursive]
    assert ancestors == ["hand.R", "forearm.R", "upper_arm.R", "shoulder.R", *CENTRAL[4::-1]]
    assert all(bone.rotation_mode == "QUATERNION" and not bone.constraints for bone in armature.pose.bones)


def test_soles_are_flat_on_the_floor():
    foot = carried_by(build_figure(), "foot.L", "toe.L")
    width, length, _ = np.ptp(foot[foot[:, 2] == 0], axis=0)
    assert foot[:, 2].min() == 0
    assert width > 0.06
    assert length > 0.22


def test_skin_and_bones_are_symmetric_even_when_posed():
    armature = add_mannequin()
    for name in SIDED:
        turn(armature, [(f"{name}.L", (1, 1, 1), 20), (f"{name}.R", (1, -1, -1), 20)])
    points = skin(armature)
    distances, _ = KDTree(points).query(points * (-1, 1, 1))
    assert distances.max() < 1e-4


def test_parts_are_closed_and_face_outwards():
    figure = build_figure()
    edges = list(zip(figure.faces.ravel(), np.roll(figure.faces, 1, 1).ravel(), strict=True))
    assert len(set(edges)) == len(edges)
    assert set(edges) == {(end, start) for start, end in edges}
    assert all(volume(figure.vertices, faces) > 0 for faces in faces_by_part(figure))

    mesh = add_mannequin().children[0].data
    assert not mesh.validate()
    assert 4000 <= len(mesh.vertices) <= 8000
    assert all(face.use_smooth and face.area > 1e-8 for face in mesh.polygons)


def test_weights_are_normalised_and_few():
    for vertex in add_mannequin().children[0].data.vertices:
        assert 1 <= len(vertex.groups) <= 4
        assert sum(group.weight for group in vertex.groups) == pytest.approx(1, abs=1e-6)


def test_proportions_are_an_adults():
    figure = build_figure()
    bones = add_mannequin().data.bones
    assert 7.3 < 1.8 / np.ptp(carried_by(figure, "head")[:, 2]) < 8.1
    assert 0.50 < bones["thigh.L"].head_local.z / 1.8 < 0.54
    arm = sum(bones[f"{name}.L"].length for name in ("upper_arm", "forearm", "hand", *PHALANGES[6:9]))
    assert 1.0 < 2 * (bones["upper_arm.L"].head_local.x + arm) / 1.8 < 1.07
    palm_normal = np.array(bones["hand.L"].matrix_local.col[2].xyz)
    palm = carried_by(figure, "hand.L")
    beyond_wrist = np.linalg.norm(palm - np.array(bones["hand.L"].head_local), axis=1) > 0.03
    assert np.ptp(palm[beyond_wrist] @ palm_normal) == pytest.approx(0.028, abs=0.002)


def test_rests_in_an_a_pose_facing_minus_y():
    bones = add_mannequin().pose.bones
    assert bones["hand.L"].head.x > 0
    assert bones["toe.L"].tail.y < bones["foot.L"].head.y - 0.15
    assert math.degrees(bones["upper_arm.L"].vector.angle(Vector(X))) == pytest.approx(45, abs=2)
    assert bones["hand.L"].z_axis.dot((-1, 0, -1)) > 1.4
    assert bones["thumb.03.L"].tail.y < bones["index.01.L"].head.y


@pytest.mark.parametrize("side", "LR")
@pytest.mark.parametrize(
    ("upper", "lower", "folds_to_y"), [("upper_arm", "forearm", -1), ("thigh", "shin", 1)]
)
def test_hinges_start_bent_the_way_that_x_bends_them(side, upper, lower, folds_to_y):
    armature = add_mannequin()
    upper, lower = (armature.pose.bones[f"{name}.{side}"] for name in (upper, lower))
    at_rest = math.degrees(upper.vector.angle(lower.vector))
    assert 3 < at_rest < 12
    assert (lower.y_axis - upper.y_axis).y * folds_to_y > 0
    turn(armature, [(lower.name, X, 60)])
    assert math.degrees(upper.vector.angle(lower.vector)) == pytest.approx(at_rest + 60, abs=0.5)


@pytest.mark.parametrize("pose", POSES)
def test_poses_open_no_gaps_and_keep_volume(pose):
    figure = build_figure()
    parts = faces_by_part(figure)
    armature = add_mannequin()
    turn(armature, POSES[pose])
    points = skin(armature)

    corners = points.tolist()
    trees = [BVHTree.FromPolygons(corners, faces.tolist()) for faces in parts]
    touching = np.zeros((len(parts), len(parts)))
    for first, second in itertools.combinations(range(len(parts)), 2):
        touching[first, second] = bool(trees[first].overlap(trees[second]))
    assert connected_components(touching, directed=False)[0] == 1
    assert min(volume(points, faces) / volume(figure.vertices, faces) for faces in parts) > 0.8


def test_viewport_and_render_colours_agree_and_are_shared():
    first, second = (add_mannequin().children[0].data for _ in range(2))
    assert list(first.materials) == list(second.materials)
    assert {face.material_index for face in first.polygons} == {0, 1}
    for material in first.materials:
        colour = material.node_tree.nodes["Principled BSDF"].inputs["Base Color"].default_value
        assert tuple(colour) == tuple(material.diffuse_color)


@pytest.mark.parametrize("mode", ["OBJECT", "EDIT", "POSE"])
def test_leaves_a_selected_armature_alone(mode):
    bpy.ops.object.armature_add()
    other = bpy.context.object
    bpy.ops.object.mode_set(mode=mode)
    armature = add_mannequin()
    assert bpy.context.mode == other.mode == "OBJECT"
    assert other.data.bones.keys() == ["Bone"]
    assert bpy.context.selected_objects == [armature] == [bpy.context.active_object]


@pytest.mark.parametrize("mode", ["EDIT", "SCULPT", "WEIGHT_PAINT"])
def test_works_from_mesh_modes(mode):
    bpy.ops.mesh.primitive_cube_add()
    cube = bpy.context.object
    bpy.ops.object.mode_set(mode=mode)
    assert len(add_mannequin().data.bones) == 53
    assert bpy.context.mode == cube.mode == "OBJECT"


@pytest.mark.parametrize("hidden", [False, True])
def test_goes_into_the_active_collection(hidden):
    cast = bpy.data.collections.new("Cast")
    bpy.context.scene.collection.children.link(cast)
    view_layer = bpy.context.view_layer
    view_layer.active_layer_collection = view_layer.layer_collection.children["Cast"]
    cast.hide_viewport = hidden
    expected = bpy.context.collection
    armature = add_mannequin()
    assert armature.users_collection == armature.children[0].users_collection == (expected,)
    assert len(armature.data.bones) == 53
    assert hidden or bpy.context.selected_objects == [armature] == [bpy.context.active_object]
