"""Blender must play exactly the poses that were planned, however the rig is set up."""

import math
import random

import bpy
import numpy as np
import pytest
from mathutils import Matrix, Vector

from motionwright import reach
from motionwright.addon.baking.bake import Bake
from motionwright.addon.demos.sets import add_marker
from support.scenes import NEAR, curves, play, span
from support.standard import assert_meets_standard, assert_palm_on

pytestmark = pytest.mark.alternate

LOW = (-0.25, -0.4, 0.45)  # takes the legs and the spine too
MODES = ["QUATERNION", "AXIS_ANGLE", "XYZ", "XZY", "YXZ", "YZX", "ZXY", "ZYX"]


@pytest.fixture
def plans(monkeypatch):
    """Collect the joint names and motion of each plan on its way to the keys."""
    collected, write = [], Bake.write

    def record(bake, motions, *more):
        collected.append((bake.rig.body.skeleton.names, motions[0]))
        return write(bake, motions, *more)

    monkeypatch.setattr(Bake, "write", record)
    return collected


def as_built(armature):
    pass


def random_rolls(armature):
    rng = random.Random(3)
    bpy.ops.object.mode_set(mode="EDIT")
    for bone in armature.data.edit_bones:
        bone.roll = rng.uniform(-math.pi, math.pi)
    bpy.ops.object.mode_set(mode="OBJECT")


def centimetres_lying_down(armature):
    """As from Mixamo: the object's transform undoes that of its data."""
    matrix = Matrix.Rotation(math.pi / 2, 4, "X") @ Matrix.Scale(0.01, 4)
    for data in (armature.data, armature.children[0].data):
        data.transform(matrix.inverted())
        data.update_tag()
    armature.matrix_basis = matrix


def under_a_parent(armature):
    parent = add_marker("Parent", (1, 2, 0.5))
    parent.rotation_euler, parent.scale = (0.3, 0.2, 1), (2, 2, 2)
    armature.parent, armature.matrix_basis = parent, parent.matrix_basis.inverted()


def all_of_them(armature):
    random_rolls(armature)
    centimetres_lying_down(armature)
    matrix = armature.matrix_basis.copy()
    under_a_parent(armature)
    armature.matrix_basis = armature.matrix_basis @ matrix


def mixed_rotation_modes(armature):
    for number, bone in enumerate(armature.pose.bones):
        bone.rotation_mode = MODES[number % len(MODES)]


def no_inheritance(armature):
    for name in ("head", "upper_arm.R", "hips"):
        bone = armature.data.bones[name]
        bone.use_inherit_rotation, bone.use_local_location, bone.inherit_scale = False, False, "NONE"


@pytest.mark.parametrize(
    "prepare",
    [
        as_built,
        random_rolls,
        centimetres_lying_down,
        under_a_parent,
        all_of_them,
        mixed_rotation_modes,
        no_inheritance,
    ],
)
def test_evaluated_poses_equal_the_planned_ones(character, plans, prepare):
    prepare(character)
    result = reach(character, LOW, hand="right", keys="every_frame")
    [(names, motion)] = plans
    played = play(character, span(result.frames))[:, [character.pose.bones.find(name) for name in names]]
    rest = np.array([character.matrix_world @ character.data.bones[name].matrix_local for name in names])
    assert np.abs(played[..., :3, 3] - motion.poses.positions).max() < 1e-4
    assert np.abs(played[..., :3, :3] @ np.linalg.inv(rest[:, :3, :3]) - motion.poses.rotations).max() < 1e-3
    assert_palm_on(character, "hand.R", LOW, result.frames[1])


def test_rolls_and_object_transforms_do_not_change_the_motion(character):
    plain = play(character, reach(character, NEAR).frames)[-1, :, :3, 3]
    bpy.context.scene.frame_set(1)
    character.animation_data_clear()
    all_of_them(character)
    assert np.abs(play(character, reach(character, NEAR).frames)[-1, :, :3, 3] - plain).max() < 0.005


def test_a_character_placed_and_turned_reaches_in_its_own_frame(character):
    character.location, character.rotation_euler.z = (3, -2, 0), 2.2
    target = character.matrix_basis @ Vector(NEAR)
    assert_palm_on(character, "hand.R", target, reach(character, target).frames[1])


@pytest.mark.parametrize("mode", MODES)
def test_each_rotation_mode_is_kept_and_plays_well(character, mode):
    for bone in character.pose.bones:
        bone.rotation_mode = mode
    result = reach(character, NEAR)
    channel = {"QUATERNION": "quaternion", "AXIS_ANGLE": "axis_angle"}.get(mode, "euler")
    assert {bone.rotation_mode for bone in character.pose.bones} == {mode}
    assert {path.split(".rotation_")[1] for path, _ in curves(result.action) if ".rotation_" in path} == {
        channel
    }
    assert_meets_standard(character, result.frames)
    assert_palm_on(character, "hand.R", NEAR, result.frames[1])


def test_bone_names_may_hold_quotes_and_backslashes(character):
    for bone in list(character.data.bones):
        bone.name = f'"{bone.name}"] \\ it\'s é'
    assert_palm_on(character, '"hand.R"] \\ it\'s é', NEAR, reach(character, NEAR).frames[1])
