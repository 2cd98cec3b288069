"""Eight public characters, as their importers leave them, with no manual mapping."""

import math
import random

import bpy
import numpy as np
import pytest

from motionwright import InputError, reach
from motionwright.addon.demos.sets import add_boxes, add_marker, shelf_boxes
from motionwright.addon.rig import read_rig
from support.data import HUMANOIDS, load_humanoid, load_rig
from support.standard import assert_meets_standard, assert_palm_on, meshes_of, skin_points

pytestmark = pytest.mark.once


def scramble_names(armature):
    """Give each bone a meaningless name, and return the new names by the old."""
    # Blender renames the curves of some actions only, and the present pose is all that matters here.
    armature.animation_data_clear()
    old = armature.data.bones.keys()
    new = {
        name: f"q{number}"
        for name, number in zip(old, random.Random(1).sample(range(999), len(old)), strict=True)
    }
    for name in old:
        armature.data.bones[name].name = new[name]
    return new


def mapping(armature):
    body = read_rig(armature, bpy.context.evaluated_depsgraph_get()).body
    return (
        body.anatomy,
        body.skeleton.names,
        {body.skeleton.names[joint]: str(part) for joint, part in body.parts.items()},
    )


def build_cubby(armature, name):
    """Put a floor under the character and a shelf before it. Returns a target in a cubby, and the scale."""
    humanoid, skin = HUMANOIDS[name], skin_points(armature)
    floor, scale = skin[:, 2].min(), float(np.ptp(skin[:, 2])) / 1.8
    top = armature
    while top.parent:
        top = top.parent
    if abs(floor) > 0.02 * scale:
        top.parent = add_marker("Lift", (0, 0, -floor))
        bpy.context.view_layer.update()
    shoulder, pelvis = (
        armature.matrix_world @ armature.pose.bones[bone].head
        for bone in (humanoid.upper_arm, humanoid.pelvis)
    )
    side = abs(shoulder.x - pelvis.x) / scale
    if name == "knight":  # short arms under a huge head: a low shelf, off to the side
        boards, front, target = [0.08, 0.4, 0.9], -0.42, (side + 0.12, -0.46, 0.68)
    else:
        level = shoulder.z / scale - 0.17
        boards, front, target = (
            [level + 0.36 * row - 0.14 for row in range(-2, 2)],
            -0.45,
            (side, -0.55, level),
        )
    shelf = add_boxes(
        "Shelf", shelf_boxes([target[0] - 0.66, target[0] - 0.22, target[0] + 0.22], boards, front, 0.34)
    )
    shelf.scale, shelf.location = (scale,) * 3, (pelvis.x, pelvis.y, 0)
    shelf.rotation_euler.z = math.pi * (humanoid.facing > 0)
    add_boxes("Floor", [((-30, -30, -scale), (30, 30, 0))])
    marker = add_marker("Target", target)
    marker.parent = shelf
    bpy.context.view_layer.update()
    return marker, scale


@pytest.mark.parametrize("name", HUMANOIDS)
def test_limbs_are_found_whatever_the_bones_are_called(name):
    armature, expected = load_humanoid(name), HUMANOIDS[name]
    anatomy, names, parts = mapping(armature)
    found = (anatomy.pelvis, anatomy.arms[0].upper, anatomy.arms[0].end, anatomy.legs[0].end)
    assert tuple(names[joint] for joint in found) == expected[1:5]
    assert anatomy.forward == pytest.approx((0, expected.facing, 0), abs=0.01)
    renamed = scramble_names(armature)
    assert mapping(armature)[2] == {renamed[bone]: part for bone, part in parts.items()}


@pytest.mark.parametrize(
    "scrambled", [False, pytest.param(True, marks=pytest.mark.slow)], ids=["own names", "nonsense names"]
)
@pytest.mark.parametrize("name", HUMANOIDS)
def test_a_reach_into_a_cubby_meets_the_standard(name, scrambled):
    armature, hand = load_humanoid(name), HUMANOIDS[name].hand
    if name == "knight":
        for obj in meshes_of(armature):
            if obj.parent_bone.startswith("handslot"):
                bpy.data.objects.remove(obj)
    target, scale = build_cubby(armature, name)
    if scrambled:
        hand = scramble_names(armature)[hand]
    result = reach(armature, target, hand="left")
    assert_meets_standard(armature, result.frames, scale=scale, hand=hand)
    point = target.matrix_world.translation
    assert result.palms["left"] == pytest.approx(point[:], abs=0.005 * scale)
    hand_scale = scale * (2 if name == "knight" else 1)
    assert_palm_on(armature, hand, point, result.frames[1], hand_scale)


def test_the_knight_keeps_its_swords_and_shields_out_of_the_shelf():
    armature = load_humanoid("knight")
    target, scale = build_cubby(armature, "knight")
    # Its longest sword points 2 m ahead, so the shelf stands back and the target is before it.
    target.parent.location.y -= 0.6 * scale
    target.location.y += 0.35
    result = reach(armature, target)
    assert_meets_standard(armature, result.frames, scale=scale)
    [palm] = result.palms.values()
    assert palm == pytest.approx(target.matrix_world.translation[:], abs=0.005 * scale)


@pytest.mark.parametrize("file", ["fox.glb", "spider.glb"])
def test_an_animal_is_refused_by_name(file):
    armature = load_rig(file)
    with pytest.raises(InputError, match=f"{armature.name}.*humanoid"):
        reach(armature, (0, -1, 1))


def test_the_armed_knight_reaches_into_a_cubby_at_his_side():
    knight, scale = load_rig("kaykit_knight.glb"), 1.29
    boards = [((-0.95, -0.35, z - 0.01), (-0.6, 0.35, z + 0.01)) for z in (0.3, 0.95)]
    add_boxes("Shelf", scale * np.array([*boards, ((-0.97, -0.35, 0), (-0.951, 0.35, 0.96))]))
    add_boxes("Floor", [((-3, -3, -0.1), (3, 3, 0))])
    result = reach(knight, target := scale * np.array((-0.66, -0.1, 0.65)))
    assert not any("holds" in warning for warning in result.warnings)
    assert_meets_standard(knight, result.frames, scale=scale, hand="wrist.r")
    assert_palm_on(knight, "wrist.r", target, result.frames[1], scale)


def test_a_sword_that_starts_through_a_shelf_is_left_out_with_a_warning():
    knight = load_rig("kaykit_knight.glb")
    add_boxes("Shelf", 1.29 * np.array(shelf_boxes([-0.55, 0, 0.55], [0.1, 0.45, 0.85], -0.42, 0.35)))
    result = reach(knight, (-0.32, -0.65, 0.84))
    assert 'holds starts in "Shelf"' in result.warnings[0]
    assert result.palms["right"] == pytest.approx((-0.32, -0.65, 0.84), abs=0.005)
