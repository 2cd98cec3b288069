"""Rigs made by hand from constraints, and constraints and drivers that fight a plan."""

import math

import bpy
import numpy as np
import pytest
from mathutils import Vector

from motionwright import InputError, check, reach, set_setup
from motionwright.addon.baking.bake import rehearse
from motionwright.addon.baking.channels import motion_channels
from motionwright.addon.demos.sets import add_boxes
from motionwright.addon.options import Options
from motionwright.addon.rig import read_rig
from motionwright.planning_core.geometry.world import World
from motionwright.planning_core.progress import finish
from motionwright.planning_core.shots.standing import plan_wait
from support.mutations import add_bone, add_cubby, add_twist_bone, editing
from support.scenes import bone_matrices, curves, go_to, play, snapshot
from support.standard import assert_meets_standard, assert_palm_on

pytestmark = pytest.mark.alternate

LOW = (0.25, -0.4, 0.4)
ARM, LEG = ("upper_arm", "forearm", "hand"), ("thigh", "shin", "foot")


def constrain(rig, bone, kind, target=None, **settings):
    constraint = rig.pose.bones[bone].constraints.new(kind)
    if target:
        constraint.target, constraint.subtarget = rig, target
    for setting, value in settings.items():
        setattr(constraint, setting, value)
    return constraint


def add_copies(rig, prefix):
    """Add a second skeleton that deforms nothing, and return the names of the first."""
    with editing(rig) as bones:
        originals = [bone for bone in bones if bone.use_deform]
        for bone in originals:
            add_bone(bones, prefix + bone.name, bone.head, bone.tail).roll = bone.roll
        for bone in originals:
            bones[prefix + bone.name].parent = bones.get(prefix + bone.parent.name, bone.parent)
        return [bone.name for bone in originals]


def fk_controls(rig):
    for name in add_copies(rig, "c_"):
        constrain(rig, name, "COPY_TRANSFORMS", f"c_{name}")


def local_fk_controls(rig):
    for name in add_copies(rig, "c_"):
        constrain(rig, name, "COPY_ROTATION", f"c_{name}", owner_space="LOCAL", target_space="LOCAL")
    constrain(rig, "hips", "COPY_LOCATION", "c_hips")


def driven_by_controls(rig):
    """Drivers turn the left arm, and nothing tells which bones they read."""
    for name in add_copies(rig, "c_"):
        if name.removesuffix(".L") not in ARM:
            constrain(rig, name, "COPY_TRANSFORMS", f"c_{name}")
            continue
        for index in range(4):
            driver = rig.pose.bones[name].driver_add("rotation_quaternion", index).driver
            driver.type, source = "SUM", driver.variables.new().targets[0]
            source.id, source.data_path = rig, f'pose.bones["c_{name}"].rotation_quaternion[{index}]'


def ik_limbs(rig, poles=True, hanging_feet=False):
    for side in "LR":
        for parts in (ARM, LEG):
            upper, lower, end = (f"{part}.{side}" for part in parts)
            with editing(rig) as bones:
                target = add_bone(bones, f"ik_{end}", bones[end].head, bones[end].tail, bones["root"])
                target.roll = bones[end].roll
                line = (bones[end].head - bones[upper].head).normalized()
                bulge = bones[lower].head - bones[upper].head
                bulge = (bulge - bulge.project(line)).normalized()
                place = bones[lower].head + 0.5 * bulge
                add_bone(bones, f"pole_{lower}", place, place + Vector((0, 0, 0.1)), bones["root"])
                across = bones[upper].x_axis - bones[upper].x_axis.project(line)
                angle = math.atan2(bulge.cross(across).dot(line), bulge.dot(across))
                if hangs := hanging_feet and parts is LEG:
                    bones[end].use_connect, bones[end].parent = False, target
            solver = constrain(rig, lower, "IK", f"ik_{end}", chain_count=2)
            if poles:
                solver.pole_target, solver.pole_subtarget, solver.pole_angle = rig, f"pole_{lower}", angle
            if not hangs:
                constrain(rig, end, "COPY_ROTATION", f"ik_{end}")


def ik_without_poles(rig):
    ik_limbs(rig, poles=False)


def feet_on_their_controls(rig):
    ik_limbs(rig, hanging_feet=True)


def stretchy_ik(rig):
    ik_limbs(rig)
    for bone in rig.pose.bones:
        bone.ik_stretch = 0.1


def ik_on_the_controls(rig):
    fk_controls(rig)
    for side in "LR":
        with editing(rig) as bones:
            foot = bones[f"foot.{side}"]
            add_bone(bones, f"ik.{side}", foot.head, foot.tail, bones["root"]).roll = foot.roll
        constrain(rig, f"c_shin.{side}", "IK", f"ik.{side}", chain_count=2)
        constrain(rig, f"c_foot.{side}", "COPY_ROTATION", f"ik.{side}")


def deform_bones_in_a_heap(rig):
    fk_controls(rig)
    with editing(rig) as bones:
        for bone in filter(lambda bone: bone.use_deform, bones):
            bone.use_connect, bone.parent = False, bones["root"]


def deform_bones_on_their_controls(rig):
    names = add_copies(rig, "c_")
    with editing(rig) as bones:
        for name in names:
            bones[name].use_connect, bones[name].parent = False, bones[f"c_{name}"]


def ik_on_empties(rig):
    for side in "LR":
        empty = bpy.data.objects.new(f"Foot {side}", None)
        bpy.context.scene.collection.objects.link(empty)
        empty.matrix_world = rig.pose.bones[f"foot.{side}"].matrix
        constrain(rig, f"shin.{side}", "IK", chain_count=2).target = empty
        constrain(rig, f"foot.{side}", "COPY_ROTATION").target = empty


def twist_bones(rig):
    for side in "LR":
        add_twist_bone(rig, f"twist.{side}", f"forearm.{side}")
        spaces = {"owner_space": "LOCAL", "target_space": "LOCAL"}
        constrain(rig, f"twist.{side}", "COPY_ROTATION", f"hand.{side}", use_x=False, use_z=False, **spaces)


def twist_bones_and_ik(rig):
    twist_bones(rig)
    ik_limbs(rig)


def cubby(rig):
    return add_cubby(rig.data.bones["upper_arm.L"].head_local).matrix_world.translation.copy()


def assert_reaches(rig, point):
    """Return the names of the keyed bones."""
    before = bone_matrices(rig)
    result = reach(rig, point, hand="left")
    assert np.abs(play(rig, result.frames[:1])[0] - before).max() < 2e-3, "the start pose jumps"
    assert_meets_standard(rig, result.frames)
    assert_palm_on(rig, "hand.L", point, result.frames[1])
    return {path.split('"')[1] for path, _ in curves(result.action)}


@pytest.mark.parametrize(
    ("build", "squat", "used", "unused"),
    [
        pytest.param(*case, id=case[0].__name__)
        for case in [
            (fk_controls, False, {"c_forearm.L", "c_head"}, {"forearm.L", "head", "hips"}),
            (local_fk_controls, True, {"c_forearm.L"}, {"forearm.L"}),
            (ik_limbs, False, {"ik_hand.L", "pole_forearm.L"}, {"forearm.L", "hand.L"}),
            (ik_without_poles, True, {"ik_hand.L"}, {"hand.L"}),
            (feet_on_their_controls, True, {"ik_hand.L"}, {"shin.L"}),
            (stretchy_ik, True, {"ik_hand.L"}, {"hand.L"}),
            (ik_on_the_controls, True, {"c_forearm.L"}, {"shin.L"}),
            (ik_on_empties, True, {"forearm.L"}, set()),
            (twist_bones, False, {"forearm.L"}, set()),
            (twist_bones_and_ik, False, {"ik_hand.L"}, {"twist.L"}),
        ]
    ],
)
def test_controls_are_found_from_the_constraints(character, build, used, unused, squat):
    """Feet that hang on a control, and twist bones, must still map to four limbs."""
    build(character)
    names = assert_reaches(character, LOW if squat else cubby(character))
    assert used <= names
    assert not unused & names


@pytest.mark.parametrize("build", [deform_bones_in_a_heap, deform_bones_on_their_controls])
def test_deform_bones_that_form_no_tree_arrive_as_those_that_do(character, build):
    """The anatomy then has to be read from the controls."""
    point, names = cubby(character), character.pose.bones.keys()
    plain = reach(character, point, hand="left")
    expected = play(character, plain.frames)[..., :3, 3]
    go_to(1)
    character.animation_data_clear()
    build(character)
    result = reach(character, point, hand="left")
    played = play(character, result.frames)[:, [character.pose.bones.find(name) for name in names]]
    assert np.abs(played[..., :3, 3] - expected).max() < 0.002
    assert all(path.startswith('pose.bones["c_') for path, _ in curves(result.action))


def test_a_prop_on_a_control_is_kept_clear_with_the_bone_that_it_leads(character):
    fk_controls(character)
    prop = add_boxes("Baton", [((-0.01, -0.01, -0.2), (0.01, 0.01, 0.2))])
    prop.parent, prop.parent_type, prop.parent_bone = character, "BONE", "c_hand.L"
    body = read_rig(character, bpy.context.evaluated_depsgraph_get()).body
    assert "gear on the left hand" in map(body.name_capsule, range(len(body.capsules.joints)))


def test_controls_that_cannot_be_found_are_named_by_the_user(character):
    driven_by_controls(character)
    point, before = cubby(character), snapshot()
    assert any('driver on "forearm.L"' in finding for finding in check(character))
    with pytest.raises(InputError, match=r'driver on "upper_arm.L".*name its control'):
        reach(character, point, hand="left")
    assert snapshot() == before
    set_setup(character, {"controls": {f"left_{part}": f"c_{part}.L" for part in ARM}})
    assert check(character) == []
    assert {"c_upper_arm.L", "c_forearm.L", "c_hand.L"} <= assert_reaches(character, point)


def test_the_user_chooses_which_of_four_arms_reach(character):
    with editing(character) as bones:
        for side in "LR":
            above = bones["chest"]
            for part in ("shoulder", *ARM):
                bone, shift = bones[f"{part}.{side}"], Vector((0, 0.12, -0.05))
                above = add_bone(
                    bones, f"extra {bone.name}", bone.head + shift, bone.tail + shift, above, True
                )
    bpy.data.objects.remove(character.children[0])
    sides = {"left": "L", "right": "R"}
    set_setup(
        character,
        {"bones": {f"{side}_{part}": f"extra {part}.{sides[side]}" for side in sides for part in ARM}},
    )
    point = Vector((0.3, -0.3, 1.3))
    last = play(character, reach(character, point, hand="left").frames)[-1, :, :3, 3]
    assert np.linalg.norm(last[character.pose.bones.find("extra hand.L")] - point) < 0.12


@pytest.mark.parametrize(
    ("setup", "message"),
    [
        ({"bones": {"left_hand": "hnad.L"}}, r"hnad.L.*hand.L"),
        ({"bones": {"left_hand": "foot.L"}}, r"foot.L.*does not hang on"),
        ({"controls": {"left_hand": "hnad.L"}}, r"hnad.L.*hand.L"),
    ],
)
def test_a_wrong_setup_is_refused_by_name(character, setup, message):
    set_setup(character, setup)
    before = snapshot()
    with pytest.raises(InputError, match=message):
        reach(character, LOW)
    assert snapshot() == before


def half_copy(rig):
    constrain(rig, "forearm.L", "COPY_ROTATION", "upper_arm.L", influence=0.5, name="Fighter")


def tight_limit(rig):
    constrain(
        rig, "forearm.L", "LIMIT_ROTATION", owner_space="LOCAL", use_limit_x=True, max_x=0.1, name="Fighter"
    )


def driver(rig):
    rig.pose.bones["forearm.L"].driver_add("rotation_quaternion", 1).driver.expression = "0.05"


@pytest.mark.parametrize("fight", [half_copy, tight_limit, driver])
def test_what_fights_the_plan_is_named_and_all_is_rolled_back(character, fight):
    """Constraints and drivers act on top of keys, so the assigned pose need not be the one shown."""
    fight(character)
    point, before = cubby(character), snapshot()
    with pytest.raises(InputError, match=r'(constraint "Fighter"|driver) on "forearm.L"'):
        reach(character, point, hand="left")
    assert snapshot() == before


def test_a_limit_that_the_plan_stays_within_does_no_harm(character):
    limit = {"use_limit_x": True, "min_x": -0.5, "max_x": 2.8}
    constrain(character, "forearm.L", "LIMIT_ROTATION", owner_space="LOCAL", **limit)
    assert_reaches(character, cubby(character))


def test_controls_are_solved_on_a_stand_in_as_on_the_rig_itself(character):
    ik_limbs(character)
    rig, before = read_rig(character, bpy.context.evaluated_depsgraph_get()), snapshot()
    motion = finish(plan_wait(rig.body, World(), rig.pose, 1.0, 24, 0))
    (take,) = finish(rehearse(rig, World(), [motion], Options(), 1))
    bpy.context.view_layer.update()
    assert snapshot() == before
    for own, direct in zip(take.channels, motion_channels(character, rig, motion.poses), strict=True):
        assert own.path == direct.path
        assert np.allclose(own.values, direct.values, atol=1e-6)

    steps = rehearse(rig, World(), [motion], Options(), 1)
    next(each for each in steps if len(bpy.data.scenes) == 2)
    bpy.data.scenes.remove(next(each for each in bpy.data.scenes if each != bpy.context.scene))
    assert finish(steps) == [], "they are then solved when the keys are written"
