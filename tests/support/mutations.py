"""Turn the mannequin into the rigs that users bring, and stand any character before a shelf.

A rig gets one mutation from each of TRAITS, in that order. All leave it standing at the origin, facing -Y.
"""

import math
import random
import re
from contextlib import contextmanager

import bpy
import numpy as np
from mathutils import Euler, Matrix, Vector

from motionwright.addon.demos.sets import add_boxes, add_marker, shelf_boxes

from .scenes import select_only
from .standard import meshes_of, skin_points

MODES = ["QUATERNION", "AXIS_ANGLE", "XYZ", "XZY", "YXZ", "YZX", "ZXY", "ZYX"]
_TRUNK = ["hips", "spine", "spine.001", "chest", "neck", "head"]
_LIMBS = ["shoulder", "upper_arm", "forearm", "hand", "thigh", "shin", "foot", "toe"]
_QUARTER_TURN = Matrix.Rotation(math.pi / 2, 4, "X")


@contextmanager
def editing(armature):
    select_only(armature)
    bpy.ops.object.mode_set(mode="EDIT")
    yield armature.data.edit_bones
    bpy.ops.object.mode_set(mode="OBJECT")


def add_bone(bones, name, head, tail, parent=None, deform=False):
    bone = bones.new(name)
    bone.head, bone.tail, bone.parent, bone.use_deform = head, tail, parent, deform
    return bone


def add_twist_bone(armature, name, segment, in_chain=False):
    """Give the far half of a limb's segment, and of its skin, to a new bone."""
    with editing(armature) as bones:
        whole = bones[segment]
        below, middle, along = list(whole.children), whole.center.copy(), whole.vector.copy()
        twist = add_bone(bones, name, middle, whole.tail, whole, deform=True)
        twist.roll = whole.roll
        if in_chain:
            for child in below:
                child.parent = twist
            whole.tail = middle
    [skin] = meshes_of(armature)
    old, new = skin.vertex_groups[segment], skin.vertex_groups.new(name=name)
    for vertex in skin.data.vertices:
        weight = sum(each.weight for each in vertex.groups if each.group == old.index)
        if weight and (vertex.co - middle).dot(along) > 0:
            new.add([vertex.index], weight, "REPLACE")
            old.remove([vertex.index])


def transform_room(matrix):
    """Move everything in the scene by any matrix, changing no object's own transform."""
    holder = add_marker("Room", (0, 0, 0))
    for obj in bpy.context.scene.objects:
        if obj.parent is None and obj != holder:
            obj.parent, obj.matrix_parent_inverse = holder, matrix
    bpy.context.view_layer.update()


def add_cubby(shoulder, scale=1.0):
    """Add a shelf before whoever has this shoulder and faces -Y. Returns an Empty 10 cm inside a cubby."""
    side, level = shoulder[0] / scale, shoulder[2] / scale - 0.17
    boards = [level + 0.36 * row - 0.14 for row in range(-2, 2)]
    shelf = add_boxes("Shelf", shelf_boxes([side - 0.66, side - 0.22, side + 0.22], boards, -0.45, 0.34))
    shelf.scale = (scale,) * 3
    target = add_marker("Target", (side, -0.55, level))
    target.parent = shelf
    bpy.context.view_layer.update()
    return target


class Mutant:
    """The mannequin, whose bones can still be found by the names that they had."""

    def __init__(self, armature, seed):
        self.armature, [self.skin], self.rng = armature, meshes_of(armature), random.Random(seed)
        self.names = {bone.name: bone.name for bone in armature.data.bones}
        self.stretch = Matrix.Identity(4)  # in the world, by a non-uniform scale
        self.mirrored = False

    def bone(self, name):
        return self.armature.pose.bones[self.names[name]]

    def place(self, name):
        bpy.context.view_layer.update()
        return self.armature.matrix_world @ self.bone(name).head

    def rename(self, renamed):
        bones = self.armature.data.bones
        new = {name: renamed(name) for name in list(bones.keys())}
        for name in new:
            bones[name].name = f"~{name}"
        for name in new:
            bones[f"~{name}"].name = new[name]
        self.names = {first: new.get(name) for first, name in self.names.items()}

    def aim(self, name, direction):
        bone = self.bone(name)
        turn = bone.vector.rotation_difference(Vector(direction)).to_matrix().to_4x4()
        bone.matrix = Matrix.Translation(bone.head) @ turn @ Matrix.Translation(-bone.head) @ bone.matrix
        bpy.context.view_layer.update()

    def rest_as_posed(self):
        points = skin_points(self.armature)
        self.skin.data.vertices.foreach_set("co", points.ravel())
        select_only(self.armature)
        bpy.ops.object.mode_set(mode="POSE")
        bpy.ops.pose.armature_apply()
        bpy.ops.object.mode_set(mode="OBJECT")
        self.transform_data(Matrix.Translation((0, 0, -points[:, 2].min())))

    def transform_data(self, matrix):
        for data in (self.armature.data, self.skin.data):
            data.transform(matrix)
            data.update_tag()
        for bone in self.armature.pose.bones:
            bone.location *= matrix.median_scale
        bpy.context.view_layer.update()

    def transform_object(self, matrix):
        """Give the object a transform, and its data the opposite one."""
        self.transform_data(matrix.inverted())
        self.armature.matrix_basis = self.armature.matrix_basis @ matrix

    def any_turn(self):
        return Euler([self.rng.uniform(-math.pi, math.pi) for _ in range(3)]).to_matrix().to_4x4()


def unchanged(rig):
    pass


def other_proportions(rig):
    for part in ("spine", "spine.001", "chest", "neck", "shoulder", "upper_arm", "forearm", "thigh", "shin"):
        length = rig.rng.uniform(0.85, 1.2)
        for name in {part, f"{part}.L", f"{part}.R"} & rig.names.keys():
            rig.bone(name).scale.y = length
    for bone in rig.armature.data.bones:
        bone.inherit_scale = "NONE"
    rig.rest_as_posed()
    for bone in rig.armature.data.bones:
        bone.inherit_scale = "FULL"


def _rest_arms(rig, outwards, upwards):
    for side, sign in (("L", 1), ("R", -1)):
        for part in ("upper_arm", "forearm"):
            rig.aim(f"{part}.{side}", (sign * outwards, 0, upwards))
    rig.rest_as_posed()


def t_pose(rig):
    _rest_arms(rig, 1, 0)


def arms_down(rig):
    _rest_arms(rig, 0.2, -1)


def no_hand_bones(rig):
    for side in "LR":
        hand = rig.bone(f"hand.{side}")
        gone = [bone.name for bone in (hand, *hand.children_recursive)]
        groups = [rig.skin.vertex_groups[name] for name in gone]
        indices, forearm = {group.index for group in groups}, rig.skin.vertex_groups[f"forearm.{side}"]
        for vertex in rig.skin.data.vertices:
            if weight := sum(each.weight for each in vertex.groups if each.group in indices):
                forearm.add([vertex.index], weight, "ADD")
        for group in groups:
            rig.skin.vertex_groups.remove(group)
        with editing(rig.armature) as bones:
            for name in gone:
                bones.remove(bones[name])
        rig.names[f"hand.{side}"] = f"forearm.{side}"


def several_roots(rig):
    with editing(rig.armature) as bones:
        bones["hips"].parent = None
        add_bone(bones, "camera", (0, -1, 1.6), (0, -1.2, 1.6))
        prop = add_bone(bones, "prop", (0.5, 0, 0), (0.5, 0, 0.4), deform=True)
        add_bone(bones, "prop tip", prop.tail, (0.5, 0, 0.8), prop, deform=True)


def connected_hips(rig):
    with editing(rig.armature) as bones:
        bones["root"].tail = bones["hips"].head
        bones["hips"].use_connect = True


def twist_bones_in_the_chain(rig):
    for side in "LR":
        for part in ("upper_arm", "forearm", "thigh"):
            add_twist_bone(rig.armature, f"{part}_roll.{side}", f"{part}.{side}", in_chain=True)


def epic_twist_and_ik_bones(rig):
    for side in "LR":
        for part in ("upper_arm", "forearm", "thigh", "shin"):
            add_twist_bone(rig.armature, f"{part}_twist_01.{side}", f"{part}.{side}")
    with editing(rig.armature) as bones:
        for part in ("foot", "hand"):
            above = add_bone(bones, f"ik_{part}_root", (0, 0, 0), (0, 0.2, 0), bones["root"], deform=True)
            if part == "hand":
                above = add_bone(
                    bones, "ik_hand_gun", bones["hand.R"].head, bones["hand.R"].tail, above, True
                )
            for end in (bones[f"{part}.L"], bones[f"{part}.R"]):
                add_bone(bones, f"ik_{end.name}", end.head, end.tail, above, deform=True)


def random_rolls(rig):
    with editing(rig.armature) as bones:
        for bone in bones:
            bone.roll = rig.rng.uniform(-math.pi, math.pi)


def bones_100_times_too_long(rig):
    with editing(rig.armature) as bones:
        for bone in bones:
            bone.use_connect = False
        for bone in bones:
            bone.length *= 100


def bones_all_pointing_up(rig):
    with editing(rig.armature) as bones:
        for bone in bones:
            bone.use_connect = False
        for bone in bones:
            bone.tail = bone.head + Vector((0, 0, 0.1))


def lying_flat(rig):
    """The rest pose lies on its back, and the pose stands it up."""
    rig.transform_data(_QUARTER_TURN.inverted())
    for bone in rig.armature.pose.bones:
        if bone.parent is None:
            bone.matrix = _QUARTER_TURN @ bone.matrix


def centimetres_and_y_up(rig):
    rig.transform_object(_QUARTER_TURN @ Matrix.Scale(0.01, 4))


def turned_object(rig):
    rig.transform_object(Matrix.Translation((0.4, -2, 1)) @ rig.any_turn() @ Matrix.Scale(7, 4))


def mirrored(rig):
    rig.armature.scale.x, rig.mirrored = -1, True


def non_uniform_scale(rig):
    rig.armature.scale = rig.rng.uniform(1.05, 1.2), rig.rng.uniform(0.85, 0.95), 1
    rig.stretch = Matrix.Diagonal((*rig.armature.scale, 1))


def resized(rig):
    rig.armature.scale = (rig.rng.choice((0.2, 0.6, 3)),) * 3


def under_a_parent(rig):
    parent = add_marker("Parent", (0, 0, 0))
    parent.matrix_basis = Matrix.Translation((1, 2, 0.5)) @ rig.any_turn() @ Matrix.Scale(2, 4)
    rig.armature.parent = parent
    rig.armature.matrix_basis = parent.matrix_basis.inverted() @ rig.armature.matrix_basis


def mixed_rotation_modes(rig):
    for bone in rig.armature.pose.bones:
        bone.rotation_mode = rig.rng.choice(MODES)


def other_inheritance(rig):
    bpy.context.view_layer.update()
    posed = [(bone, bone.matrix.copy()) for bone in rig.armature.pose.bones]
    for bone, _ in posed:
        bone.bone.use_inherit_rotation, bone.bone.use_local_location = (rig.rng.random() < 0.7 for _ in "ab")
        bone.bone.inherit_scale = rig.rng.choice(["FULL", "FIX_SHEAR", "ALIGNED", "AVERAGE", "NONE"])
    for bone, matrix in posed:
        bpy.context.view_layer.update()
        bone.matrix = matrix


def hidden_bones(rig):
    for bone in rig.armature.pose.bones:
        (bone if hasattr(bone, "hide") else bone.bone).hide = rig.rng.random() < 0.5


def no_skin(rig):
    """A mesh that is not rendered is no skin. It can be shown again, to measure the motion."""
    rig.skin.hide_render = True


def _convention(rig, middle, sided, sides, trunk, limbs):
    words = dict(zip(_TRUNK + _LIMBS, trunk.split() + limbs.split(), strict=True))

    def renamed(name):
        part, side = re.fullmatch(r"(.*?)(?:\.([LR]))?", name).groups()
        word = words.get(part, part.replace(".", "_"))
        return sided.format(side=sides[side == "R"], word=word) if side else middle.format(word=word)

    rig.rename(renamed)


def mixamo_names(rig):
    trunk, limbs = "Hips Spine Spine1 Spine2 Neck Head", "Shoulder Arm ForeArm Hand UpLeg Leg Foot ToeBase"
    _convention(rig, "mixamorig:{word}", "mixamorig:{side}{word}", ("Left", "Right"), trunk, limbs)


def daz_names(rig):
    trunk, limbs = "hip abdomen abdomen2 chest neck head", "Collar Shldr ForeArm Hand Thigh Shin Foot Toe"
    _convention(rig, "{word}", "{side}{word}", "lr", trunk, limbs)


def vroid_names(rig):
    limbs = "Shoulder UpperArm LowerArm Hand UpperLeg LowerLeg Foot ToeBase"
    _convention(
        rig, "J_Bip_C_{word}", "J_Bip_{side}_{word}", "LR", "Hips Spine Chest UpperChest Neck Head", limbs
    )


def epic_names(rig):
    limbs = "clavicle upperarm lowerarm hand thigh calf foot ball"
    _convention(rig, "{word}", "{word}_{side}", "lr", "pelvis spine_01 spine_02 spine_03 neck_01 head", limbs)


def meaningless_names(rig):
    numbers = rig.rng.sample(range(999), len(rig.armature.data.bones))
    rig.rename(lambda name: f"Bone.{numbers.pop():03}")


def swapped_sides(rig):
    rig.rename(lambda name: re.sub(r"\.[LR]$", lambda side: {".L": ".R", ".R": ".L"}[side[0]], name))


TRAITS = [
    [unchanged, other_proportions],
    [unchanged, t_pose, arms_down],
    [
        unchanged,
        no_hand_bones,
        several_roots,
        connected_hips,
        twist_bones_in_the_chain,
        epic_twist_and_ik_bones,
    ],
    [unchanged, random_rolls, bones_100_times_too_long, bones_all_pointing_up],
    [unchanged, unchanged, unchanged, lying_flat],
    [unchanged, centimetres_and_y_up, turned_object, mirrored, non_uniform_scale, resized],
    [unchanged, under_a_parent],
    [unchanged, mixed_rotation_modes],
    [unchanged, other_inheritance, hidden_bones],
    [unchanged, unchanged, unchanged, no_skin],
    [mixamo_names, daz_names, vroid_names, epic_names, meaningless_names, swapped_sides],
]


def family(size, seed):
    """Return the mutations of each of `size` rigs. Six rigs are enough for each mutation to occur."""
    rng = random.Random(seed)
    columns = [rng.sample((trait * size)[:size], size) for trait in TRAITS]
    return [[each for each in row if each is not unchanged] for row in zip(*columns, strict=True)]


def mutate(armature, mutations, seed=0):
    """Return the Mutant, and its size against an adult's."""
    rig = Mutant(armature, seed)
    for mutation in mutations:
        mutation(rig)
    hidden, rig.skin.hide_render = rig.skin.hide_render, False
    scale = float(np.ptp(skin_points(armature)[:, 2])) / 1.8
    rig.skin.hide_render = hidden
    return rig, scale
