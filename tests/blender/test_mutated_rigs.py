"""The shelf reach on rigs of every convention, and in scenes of other units."""

import math
import os

import bpy
import numpy as np
import pytest
from mathutils import Matrix

from motionwright import InputError, check, reach
from motionwright.addon.demos.sets import add_boxes
from motionwright.addon.rig import MOST_BONES
from support import mutations
from support.data import data_path
from support.mutations import add_bone, add_cubby, editing, family, mutate, transform_room
from support.scenes import NEAR, empty_file, go_to, play, span
from support.standard import assert_meets_standard, assert_palm_on

pytestmark = pytest.mark.once

# MOTIONWRIGHT_MUTANTS=200 makes a wider sweep.
FAMILY = family(int(os.environ.get("MOTIONWRIGHT_MUTANTS", "12")), seed=1)


def settings(armature):
    """Return what belongs to the rig, and no plan may change."""
    return [np.array(armature.matrix_basis).tolist()] + [
        (bone.rotation_mode, getattr(bone, "hide", bone.bone.hide), np.array(bone.bone.matrix_local).tolist())
        for bone in armature.pose.bones
    ]


def assert_reaches_into_a_cubby(character, chosen, seed=0):
    rig, scale = mutate(character, chosen, seed)
    side = "R" if rig.mirrored else "L"
    target, before = add_cubby(rig.place(f"upper_arm.{side}"), scale), settings(character)
    result = reach(character, target, hand="left")
    assert settings(character) == before
    assert result.palms["left"] == pytest.approx(target.matrix_world.translation[:], abs=0.005 * scale)

    rig.skin.hide_render = False
    transform_room(rig.stretch.inverted())  # a stretched object stretches whatever turns in it
    hand = rig.names[f"hand.{side}"]
    has_hand = mutations.no_hand_bones not in chosen
    assert_meets_standard(character, result.frames, scale=scale, hand=hand if has_hand else None)
    point = target.matrix_world.translation
    assert_palm_on(character, hand, point, result.frames[1], scale * (1 if has_hand else 2.2))


@pytest.mark.parametrize(
    "number",
    range(len(FAMILY)),
    ids=lambda number: "-".join([str(number), *(each.__name__ for each in FAMILY[number])]),
)
def test_a_mutated_rig_meets_the_standard(character, number):
    """Covers unapplied scale and rotation, quarter-turn rolls, rest poses other than a T, mixed rotation
    modes, children that do not inherit, hidden bones that must stay hidden, and mirrored rigs."""
    assert_reaches_into_a_cubby(character, FAMILY[number], number)


def test_mixamo_through_gltf_meets_the_standard(character):
    """Centimetre bones under a scale of 0.01 and a quarter turn about X must not travel short, or upwards."""
    chosen = [
        mutations.t_pose,
        mutations.bones_100_times_too_long,
        mutations.centimetres_and_y_up,
        mutations.mixamo_names,
    ]
    assert_reaches_into_a_cubby(character, chosen)


@pytest.mark.parametrize("tails", [mutations.bones_100_times_too_long, mutations.bones_all_pointing_up])
def test_tails_that_an_importer_made_up_do_not_shape_a_body_without_skin(character, tails):
    assert_reaches_into_a_cubby(character, [tails, mutations.no_skin, mutations.meaningless_names])


def test_connected_hips_can_squat(character):
    mutate(character, [mutations.connected_hips])
    target = (-0.25, -0.4, 0.35)
    result = reach(character, target, hand="right")
    assert_meets_standard(character, result.frames)
    assert_palm_on(character, "hand.R", target, result.frames[1])


@pytest.mark.parametrize(
    ("clip", "scale"), [("cmu_16_33_walk_stop", 0.0564), ("accad_Male1_A1_Stand", 0.01)], ids=["cmu", "accad"]
)
def test_a_motion_capture_skeleton_reaches_from_where_its_clip_ends(clip, scale):
    empty_file()
    bpy.ops.import_anim.bvh(filepath=str(data_path(f"mocap/{clip}.bvh")), global_scale=scale)
    armature = bpy.context.object
    go_to(armature.animation_data.action.frame_range[1])
    bones = armature.pose.bones
    left, right = (bones[f"{side}Arm"].head.copy() for side in ("Left", "Right"))
    target = left + 0.45 * (left - right).cross((0, 0, 1)).normalized()
    floor = min(bone.tail.z for bone in bones) - 0.03
    add_boxes("Floor", [((-30, -30, -1), (30, 30, floor))])
    result = reach(armature, target, hand="left")
    heads = play(armature, span(result.frames))[..., :3, 3]
    assert result.palms["left"] == pytest.approx(target[:], abs=0.005)
    assert np.linalg.norm(heads[-1, bones.find("LeftHand")] - target) < 0.13
    feet = heads[:, [bones.find("LeftFoot"), bones.find("RightFoot")]]
    assert np.ptp(feet[:, feet[0, :, 2].argmin()], axis=0).max() < 0.001  # a lifted one may be set down


def test_a_room_in_centimetres_gives_the_motion_that_it_does_in_metres(character):
    """Unit Scale is neither forced on the user nor ignored."""
    scene, target = bpy.context.scene, add_cubby(character.pose.bones["upper_arm.L"].head)
    first = reach(character, target)
    in_metres = play(character, span(first.frames))[..., :3, 3]
    go_to(1)
    character.animation_data_clear()
    transform_room(Matrix.Scale(100, 4))
    scene.unit_settings.scale_length = 0.01
    second = reach(character, target)
    assert (second.frames, second.warnings) == (first.frames, ())
    assert second.palms["left"] == pytest.approx(100 * np.array(first.palms["left"]), abs=0.1)
    assert np.abs(play(character, span(second.frames))[..., :3, 3] / 100 - in_metres).max() < 0.005
    assert scene.unit_settings.scale_length == pytest.approx(0.01)


def test_a_character_of_180_metres_is_planned_with_a_warning(character):
    """A Unit Scale of 1 is no statement that the scene is in metres."""
    transform_room(Matrix.Scale(100, 4))
    [warning] = reach(character, 100 * np.array(NEAR)).warnings
    assert "180" in warning
    assert "Unit Scale" in warning
    assert warning in check(character)


def test_too_many_bones_are_refused_before_any_is_read(character, monkeypatch):
    with editing(character) as bones:
        for number in range(MOST_BONES + 1 - len(bones)):
            add_bone(bones, str(number), (0, 0, 0), (math.sin(number), 0, 1))
    monkeypatch.delattr("motionwright.addon.layouts.general.layout_of")
    with pytest.raises(InputError, match=f"Mannequin.*{MOST_BONES + 1} bones.*{MOST_BONES}"):
        reach(character, NEAR)
    assert character.animation_data is None
