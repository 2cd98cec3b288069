"""What is odd or broken in the files that users bring. Each oddity takes its victim and a random.Random."""

import math

import bmesh
import bpy
import numpy as np
from mathutils import Euler, Matrix, Vector

from motionwright.addon.demos.sets import add_boxes, add_marker, add_object

from . import mutations
from .mutations import MODES, editing, transform_room
from .scenes import curves, select_only

OF_MESHES, OF_OBJECTS, OF_RIGS, OF_SCENES = [], [], [], []
ODD_NAMES = ['say "hi"', "back\\slash", "a.b[0]", "左手 🖐", " ", "x" * 63, "é" * 31, "{0} %s", "Bone"]


def _among(oddities):
    return lambda oddity: oddities.append(oddity) or oddity


def _any_vector(rng, size=1.0):
    return Vector([rng.uniform(-size, size) for _ in range(3)])


def _reshape(obj, change):
    points = np.array([vertex.co for vertex in obj.data.vertices]).reshape(-1, 3)
    obj.data.vertices.foreach_set("co", np.ravel(change(points)))
    obj.data.update()


def _delete_faces(obj, choose, context):
    mesh = bmesh.new()
    mesh.from_mesh(obj.data)
    bmesh.ops.delete(mesh, geom=[face for face in mesh.faces if choose()], context=context)
    mesh.to_mesh(obj.data)
    mesh.free()


@_among(OF_MESHES)
def emptied(obj, rng):
    obj.data.clear_geometry()


@_among(OF_MESHES)
def without_faces(obj, rng):
    _delete_faces(obj, lambda: True, "FACES_ONLY")


@_among(OF_MESHES)
def with_holes(obj, rng):
    share = rng.choice((0.2, 0.8))
    _delete_faces(obj, lambda: rng.random() < share, "FACES")


@_among(OF_MESHES)
def flattened(obj, rng):
    kept = rng.sample([0, 1, 1], 3)
    _reshape(obj, lambda points: points * kept)


@_among(OF_MESHES)
def without_area(obj, rng):
    kept = rng.sample([0, 0, rng.randrange(2)], 3)
    _reshape(obj, lambda points: points * kept)


@_among(OF_MESHES)
def huge_or_tiny_mesh(obj, rng):
    factor = rng.choice((1e-7, 1e-3, 100, 1e5))
    _reshape(obj, lambda points: points * factor)


@_among(OF_MESHES)
def stray_vertex(obj, rng):
    if obj.data.vertices:
        rng.choice(obj.data.vertices).co[rng.randrange(3)] = rng.choice((math.nan, math.inf, 50, -1e4, 1e12))


@_among(OF_MESHES)
def crumpled(obj, rng):
    _reshape(obj, lambda points: points + np.reshape([_any_vector(rng, 0.05) for _ in points], (-1, 3)))


@_among(OF_MESHES)
def inside_out(obj, rng):
    obj.data.flip_normals()


@_among(OF_MESHES)
def doubled(obj, rng):
    obj.modifiers.new("Double", "ARRAY").use_relative_offset = False


@_among(OF_MESHES)
def far_from_its_origin(obj, rng):
    shift = Matrix.Translation(_any_vector(rng, rng.choice((3, 1000))))
    obj.data.transform(shift)
    obj.matrix_basis = obj.matrix_basis @ shift.inverted()


@_among(OF_OBJECTS)
def scaled_to_zero(obj, rng):
    obj.scale = rng.sample([0, rng.randrange(2), rng.randrange(2)], 3)


@_among(OF_OBJECTS)
def scaled_negatively(obj, rng):
    obj.scale = rng.sample([-1, 1, rng.choice((-1, 1))], 3)


@_among(OF_OBJECTS)
def scaled_unevenly(obj, rng):
    obj.scale[rng.randrange(3)] *= rng.choice((1e-4, 0.5, 1.3, 50))


@_among(OF_OBJECTS)
def huge_or_tiny(obj, rng):
    obj.scale *= rng.choice((1e-6, 0.01, 0.3, 3, 100, 1e6))


@_among(OF_OBJECTS)
def far_away(obj, rng):
    obj.location[rng.randrange(3)] += rng.choice((-2000, 1e5, 1e9, 1e30))


@_among(OF_OBJECTS)
def nudged(obj, rng):
    obj.location.z += rng.choice((-1, -0.1, -0.02, 0.02, 0.3, 3))


@_among(OF_OBJECTS)
def at_the_origin(obj, rng):
    obj.location = 0, 0, rng.randrange(2)


@_among(OF_OBJECTS)
def not_finite(obj, rng):
    channel = getattr(obj, rng.choice(("location", "rotation_euler", "scale")))
    channel[rng.randrange(3)] = rng.choice((math.nan, math.inf))


@_among(OF_OBJECTS)
def toppled(obj, rng):
    obj.rotation_euler[rng.randrange(3)] += rng.choice((0.2, -math.pi / 2, math.pi / 2, math.pi))


@_among(OF_OBJECTS)
def other_rotation_mode(obj, rng):
    obj.rotation_mode = rng.choice(MODES)
    if rng.random() < 0.3:
        obj.rotation_quaternion = obj.rotation_axis_angle = 0, 0, 0, 0


@_among(OF_OBJECTS)
def with_deltas(obj, rng):
    obj.delta_location, obj.delta_rotation_euler.z = (shift := _any_vector(rng)), 0.3
    obj.location -= shift


@_among(OF_OBJECTS)
def under_an_odd_parent(obj, rng):
    parent = add_marker("Holder", _any_vector(rng))
    parent.rotation_euler, parent.scale = _any_vector(rng, 3), rng.choice(((1, 2, 3), (-1, 1, 1), (0, 0, 0)))
    obj.parent, obj.matrix_parent_inverse = parent, parent.matrix_basis.inverted_safe()


@_among(OF_OBJECTS)
def hidden(obj, rng):
    setattr(obj, rng.choice(("hide_viewport", "hide_render", "hide_select")), True)


@_among(OF_OBJECTS)
def excluded(obj, rng):
    bpy.context.scene.collection.children.link(collection := bpy.data.collections.new("Off"))
    for each in obj.users_collection:
        each.objects.unlink(obj)
    collection.objects.link(obj)
    bpy.context.view_layer.layer_collection.children[collection.name].exclude = True


@_among(OF_OBJECTS)
def animated(obj, rng):
    channel, first = rng.choice(("location", "location", "rotation_euler", "scale")), rng.choice((1, 10))
    obj.keyframe_insert(channel, frame=first)
    values, axis = getattr(obj, channel), rng.randrange(3)
    values[axis] = rng.choice((0, values[axis] + 0.3, values[axis] - 2, 1e6, math.nan))
    obj.keyframe_insert(channel, frame=first + rng.choice((1, 30)))


@_among(OF_OBJECTS)
def driven(obj, rng):
    driver = obj.driver_add(rng.choice(("location", "rotation_euler")), rng.randrange(3)).driver
    driver.expression = rng.choice(("0", "frame / 100", "1 / (frame - 5)", "missing(frame)"))


@_among(OF_OBJECTS)
def constrained(obj, rng):
    kinds = "CHILD_OF", "COPY_LOCATION", "COPY_ROTATION", "DAMPED_TRACK", "LIMIT_DISTANCE", "FLOOR"
    others = [each for each in bpy.context.scene.objects if each != obj]
    obj.constraints.new(rng.choice(kinds)).target = rng.choice([None, *others])


@_among(OF_OBJECTS)
def of_another_type(obj, rng):
    data = rng.choice(
        (
            lambda name: None,
            bpy.data.cameras.new,
            bpy.data.lattices.new,
            bpy.data.armatures.new,
            bpy.data.meshes.new,
            lambda name: bpy.data.curves.new(name, "CURVE"),
            lambda name: bpy.data.curves.new(name, "FONT"),
        )
    )
    name, matrix = obj.name, obj.matrix_basis.copy()
    bpy.data.objects.remove(obj)
    add_object(name, data(name)).matrix_basis = matrix


@_among(OF_OBJECTS)
def walled_in(obj, rng):
    half = rng.choice((0.05, 0.4, 3))
    add_boxes("Block", [((-half,) * 3, (half,) * 3)]).location = obj.location


def _any_bone(bones, rng):
    """Most of a humanoid's bones are in its fingers, and those matter least."""
    large = [
        bone for bone in bones if not any(each.name.startswith("hand") for each in bone.parent_recursive)
    ]
    return rng.choice(large if rng.random() < 0.85 else list(bones))


def _skins(armature):
    return [obj for obj in armature.children if obj.type == "MESH"]


def _key_a_bone(armature, rng, frames=(1, 30)):
    bone = _any_bone(armature.pose.bones, rng)
    channel = "rotation_quaternion" if bone.rotation_mode == "QUATERNION" else "rotation_euler"
    for frame in frames:
        bone.keyframe_insert(channel, frame=frame)
        getattr(bone, channel)[1] += 0.1
    return list(curves(armature.animation_data.action).values())


@_among(OF_RIGS)
def bone_without_length(armature, rng):
    """Blender itself removes a bone that is any shorter."""
    with editing(armature) as bones:
        bone = _any_bone(bones, rng)
        bone.tail = bone.head + Vector((0, 0, 1e-5))


@_among(OF_RIGS)
def coincident_joints(armature, rng):
    with editing(armature) as bones:
        first = _any_bone(bones, rng)
        place = (first.parent or first).head.copy()
        for bone in rng.choice(([first], [first], [first, *first.children_recursive], list(bones))):
            bone.use_connect = False
            bone.head, bone.tail = place, place + Vector((0, 0, 0.1))


@_among(OF_RIGS)
def missing_bones(armature, rng):
    with editing(armature) as bones:
        first = _any_bone(bones, rng)
        for bone in [first, *first.children_recursive * rng.randrange(2)]:
            bones.remove(bone)


@_among(OF_RIGS)
def loose_bones(armature, rng):
    with editing(armature) as bones:
        for bone in bones if rng.random() < 0.2 else [_any_bone(bones, rng)]:
            bone.parent = None


@_among(OF_RIGS)
def misplaced_joint(armature, rng):
    with editing(armature) as bones:
        _any_bone(bones, rng).head += _any_vector(rng, rng.choice((0.05, 0.3, 1000)))


@_among(OF_RIGS)
def odd_bone_names(armature, rng):
    for name in ODD_NAMES:
        _any_bone(armature.data.bones, rng).name = name


@_among(OF_RIGS)
def without_skin(armature, rng):
    for skin in _skins(armature):
        bpy.data.objects.remove(skin)


@_among(OF_RIGS)
def lost_weights(armature, rng):
    share = rng.choice((0.2, 0.9, 1))
    for skin in _skins(armature):
        for group in [each for each in skin.vertex_groups if rng.random() < share]:
            skin.vertex_groups.remove(group)


@_among(OF_RIGS)
def bones_that_deform_nothing(armature, rng):
    share = rng.choice((0.2, 1))
    for bone in armature.data.bones:
        bone.use_deform &= rng.random() > share


@_among(OF_RIGS)
def odd_bone_scale(armature, rng):
    size = rng.choice((0, -1, 1e-4, 1.5, 1000))
    _any_bone(armature.pose.bones, rng).scale = rng.sample([size, *rng.choice(((1, 1), (size, size)))], 3)


@_among(OF_RIGS)
def broken_pose(armature, rng):
    bone = _any_bone(armature.pose.bones, rng)
    if rng.randrange(2):
        bone.rotation_quaternion = rng.choice((0, math.nan, 1e20)), 0, 0, 0
    else:
        bone.location.x = rng.choice((0.2, 1e6, math.inf))


@_among(OF_RIGS)
def contorted(armature, rng):
    size = rng.choice((0.1, 0.5, 3))
    for bone in armature.pose.bones:
        bone.rotation_euler = _any_vector(rng, size)
        bone.rotation_quaternion = Euler(bone.rotation_euler).to_quaternion()


@_among(OF_RIGS)
def other_rotation_modes(armature, rng):
    for bone in armature.pose.bones:
        bone.rotation_mode = rng.choice(MODES)


@_among(OF_RIGS)
def locked_joints(armature, rng):
    for bone in armature.pose.bones if rng.randrange(2) else [_any_bone(armature.pose.bones, rng)]:
        bone.lock_location = bone.lock_rotation = True, True, True
        bone.lock_ik_y = bone.lock_ik_z = bone.use_ik_limit_x = True
        bone.ik_min_x = bone.ik_max_x = 0


@_among(OF_RIGS)
def odd_action(armature, rng):
    found = _key_a_bone(armature, rng, rng.choice(((1,), (1, 30), (-50, 0.5, 7.25), (1, 900_000))))
    curve, twist = rng.choice(found), rng.randrange(7)
    if twist == 0:
        curve.modifiers.new(rng.choice(("CYCLES", "NOISE", "GENERATOR", "STEPPED")))
    elif twist == 1:
        curve.mute = curve.lock = True
    elif twist == 2:
        curve.data_path = 'pose.bones["gone"].location'
    elif twist == 3:
        curve.keyframe_points.clear()
    elif twist == 4:
        curve.keyframe_points[-1].co.y = math.nan
    elif twist == 5:
        armature.animation_data.action_influence = rng.choice((0, 0.5))
        armature.animation_data.action_blend_type = rng.choice(("REPLACE", "ADD", "COMBINE"))


@_among(OF_RIGS)
def empty_action(armature, rng):
    armature.animation_data_create().action = bpy.data.actions.new("Empty")


@_among(OF_RIGS)
def nla_strips(armature, rng):
    for _ in range(rng.randint(1, 2)):
        _key_a_bone(armature, rng)
        animation = armature.animation_data
        track = animation.nla_tracks.new()
        strip = track.strips.new("Strip", rng.choice((-20, 1, 15)), animation.action)
        animation.action = None
        strip.blend_type = rng.choice(("REPLACE", "REPLACE", "COMBINE", "ADD", "MULTIPLY"))
        strip.extrapolation, strip.scale = rng.choice(("HOLD", "NOTHING")), rng.choice((1, 1, 0.01, 3))
        setattr(track, rng.choice(("select", "select", "mute", "lock", "is_solo")), True)
    animation.use_nla = rng.random() < 0.85


@_among(OF_RIGS)
def constrained_bone(armature, rng):
    kinds = "IK", "COPY_ROTATION", "COPY_TRANSFORMS", "DAMPED_TRACK", "STRETCH_TO", "CHILD_OF", "SPLINE_IK"
    constraint = _any_bone(armature.pose.bones, rng).constraints.new(rng.choice(kinds))
    constraint.influence = rng.choice((0, 0.5, 1, 1))
    if constraint.type != "SPLINE_IK":
        constraint.target = rng.choice((None, armature, add_marker("Control", _any_vector(rng))))
        constraint.subtarget = rng.choice(("gone", _any_bone(armature.pose.bones, rng).name))


@_among(OF_RIGS)
def driven_bone(armature, rng):
    bone = _any_bone(armature.pose.bones, rng)
    driver = bone.driver_add(rng.choice(("location", "rotation_quaternion", "scale")), 1).driver
    driver.expression = rng.choice(("0", "frame / 100"))


@_among(OF_RIGS)
def left_in_another_mode(armature, rng):
    if (mode := rng.choice(("POSE", "POSE", "EDIT", "REST"))) == "REST":
        armature.data.pose_position = mode
    else:
        select_only(armature)
        bpy.ops.object.mode_set(mode=mode)


def mutated(armature, rng):
    """One of the sound rigs that users bring. It must be the mannequin, as it was added."""
    choices = [each for trait in mutations.TRAITS for each in trait if each is not mutations.unchanged]
    mutations.mutate(armature, [rng.choice(choices)], rng.randrange(1000))


@_among(OF_SCENES)
def odd_frame_rate(scene, rng):
    scene.render.fps, scene.render.fps_base = rng.choice(
        ((1, 1), (1, 120), (2, 1), (5, 1), (8, 1), (12, 1), (30, 1.001), (60, 1), (120, 1), (24, 1e-5))
    )


@_among(OF_SCENES)
def wrong_unit_scale(scene, rng):
    scene.unit_settings.system = rng.choice(("METRIC", "METRIC", "IMPERIAL", "NONE"))
    scene.unit_settings.scale_length = rng.choice((1e-9, 0.01, 0.3048, 10, 1000, 1e9))


@_among(OF_SCENES)
def in_other_units(scene, rng):
    scene.unit_settings.scale_length = unit = rng.choice((0.001, 0.01, 0.3048, 100))
    transform_room(Matrix.Scale(1 / unit, 4))


@_among(OF_SCENES)
def all_resized(scene, rng):
    transform_room(Matrix.Scale(rng.choice((1e-4, 0.01, 0.1, 10, 100, 1e4)), 4))


@_among(OF_SCENES)
def all_far_from_the_origin(scene, rng):
    transform_room(Matrix.Translation(_any_vector(rng, rng.choice((100, 3000, 1e5, 1e7)))))


@_among(OF_SCENES)
def all_turned(scene, rng):
    turn = Matrix.Rotation(rng.choice((0.1, 0.6, math.pi / 2, math.pi)), 4, rng.choice("XYZZ"))
    transform_room(turn @ Matrix.Scale(rng.choice((1, 1, -1)), 4, (1, 0, 0)))


@_among(OF_SCENES)
def odd_frame_range(scene, rng):
    scene.frame_start = rng.choice((0, 1, 1001, 500_000, 999_990, 1_048_574))
    scene.frame_end = scene.frame_start + rng.choice((0, 1, 40))
    scene.frame_set(rng.choice((-5, 1, 77)), subframe=rng.choice((0, 0.5)))


@_among(OF_SCENES)
def time_stretched(scene, rng):
    scene.render.frame_map_new = rng.choice((1, 50, 200))


@_among(OF_SCENES)
def odd_gravity(scene, rng):
    scene.gravity, scene.use_gravity = rng.choice(((0, 0, 0), (0, 0, 9.8), (5, 0, -1e4))), rng.random() < 0.8


@_among(OF_SCENES)
def without_ground(scene, rng):
    if floor := scene.objects.get("Floor"):
        bpy.data.objects.remove(floor)
