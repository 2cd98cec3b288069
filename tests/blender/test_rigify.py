"""Generated Rigify humans: the animator's controls take the keys, and the deform bones follow the plan."""

import bpy
import numpy as np
import pytest
from mathutils import Matrix

from motionwright import InputError, PlanningError, check, reach
from motionwright.addon.demos.sets import add_boxes
from support.mutations import add_cubby
from support.rigify_human import saved_human
from support.scenes import bone_matrices, curves, go_to, play, reopen, snapshot
from support.standard import assert_meets_standard, assert_palm_on

LIMBS = ("upper_arm_parent.L", "upper_arm_parent.R", "thigh_parent.L", "thigh_parent.R")
SCALE = 1.1  # the metarig is 1.98 m tall
LOW = (0.3, -0.45, 0.4)

pytestmark = pytest.mark.alternate


@pytest.fixture
def load(tmp_path_factory):
    def opened(metarig="human", fk=()):
        reopen(saved_human(tmp_path_factory.getbasetemp(), metarig))
        add_boxes("Floor", [((-9, -9, -0.1), (9, 9, 0))])
        rig = bpy.data.objects["rig"]
        set_limbs(rig, fk, IK_FK=1.0)
        return rig

    return opened


def set_limbs(rig, limbs, **settings):
    for limb in limbs:
        for name, value in settings.items():
            rig.pose.bones[limb][name] = value
    rig.update_tag()
    bpy.context.view_layer.update()


def cubby(rig):
    return add_cubby(rig.data.bones["DEF-upper_arm.L"].head_local, SCALE)


def keyed(action):
    return {path.split('"')[1] for path, _ in curves(action)}


def assert_reaches(rig, target, scale=SCALE, hand="left", **fields):
    before = bone_matrices(rig)
    result = reach(rig, target, hand=hand, **fields)
    point = target.matrix_world.translation.copy() if hasattr(target, "matrix_world") else target
    assert not [name for name in keyed(result.action) if name.startswith(("DEF-", "ORG-", "MCH-", "VIS_"))]
    deforming = [bone.bone.use_deform for bone in rig.pose.bones]
    assert np.abs(play(rig, result.frames[:1])[0] - before)[deforming].max() < 1e-3, "the start pose jumps"
    assert_meets_standard(rig, result.frames, scale=scale)
    assert_palm_on(rig, f"DEF-hand.{hand[0].upper()}", point, result.phases["reach"][1], scale)
    return result


@pytest.mark.newest
@pytest.mark.parametrize(
    ("fk", "used", "unused"),
    [
        pytest.param(
            (),
            {"hand_ik.L", "hand_ik.R"},
            {"forearm_fk.L", "forearm_fk.R", "shin_fk.L"},
            marks=pytest.mark.slow,
        ),
        pytest.param(
            LIMBS,
            {"forearm_fk.L", "forearm_fk.R"},
            {"hand_ik.L", "hand_ik.R", "foot_ik.L"},
            marks=pytest.mark.slow,
        ),
        (LIMBS[1:3], {"hand_ik.L", "forearm_fk.R"}, {"forearm_fk.L", "hand_ik.R", "shin_fk.R"}),
    ],
    ids=["ik", "fk", "mixed"],
)
def test_the_shelf_reach_keys_each_limb_as_it_is_set(load, fk, used, unused):
    """Hands must not freeze under keys on the wrong controls, nor shoulders under mixed rotation modes,
    and the deform bones map to four limbs although they form no clean tree."""
    rig = load(fk=fk)
    assert check(rig) == []
    names = keyed(assert_reaches(rig, cubby(rig)).action)
    assert used <= names
    assert not unused & names


def test_poles_are_keyed_where_they_are_on(load):
    rig = load("basic_human")
    set_limbs(rig, LIMBS, pole_vector=True)
    assert "upper_arm_ik_target.L" in keyed(assert_reaches(rig, cubby(rig)).action)


@pytest.mark.parametrize(
    "settings",
    [{"IK_parent": 4, "pole_vector": True}, {"IK_Stretch": 0.0}, {"IK_FK": 1.0, "FK_limb_follow": 1.0}],
    ids=["carried by the body", "no stretch", "limb follow"],
)
def test_other_settings_of_the_arms_are_heeded(load, settings):
    rig = load("basic_human")
    set_limbs(rig, LIMBS[:2], **settings)
    assert_reaches(rig, LOW)
    assert {name: rig.pose.bones[LIMBS[0]][name] for name in settings} == settings


@pytest.mark.parametrize(
    "start", [pytest.param(1, marks=pytest.mark.slow), 6, 11], ids=["still ik", "halfway", "now fk"]
)
def test_an_animated_switch_is_held_as_it_is_at_the_start(load, start):
    """The hand must not freeze when the switch hands it to controls without keys."""
    rig = load("basic_human")
    for frame, value in ((1, 0.0), (11, 1.0)):
        set_limbs(rig, LIMBS[:1], IK_FK=value)
        rig.pose.bones[LIMBS[0]].keyframe_insert('["IK_FK"]', frame=frame)
    go_to(start)
    assert_reaches(rig, cubby(rig))


def test_chained_reaches_return_and_keep_the_earlier_ones(load):
    rig = load("basic_human", fk=LIMBS[1:2])
    target = cubby(rig)
    first = assert_reaches(rig, target, go_back=True, hold=0.2)
    go_to(first.frames[1])
    assert rig.pose.bones["DEF-hand.L"].head.z < 1.1, "the arm does not hang"
    second = assert_reaches(rig, (-0.45, -0.35, 1.3), hand="right")
    go_to(second.frames[1])
    assert_reaches(rig, target)
    assert_palm_on(rig, "DEF-hand.L", target.matrix_world.translation, first.phases["reach"][1], SCALE)


@pytest.mark.parametrize("limbs", ["ik", "fk", "poles"])
def test_a_squat_keeps_the_feet_planted(load, limbs):
    rig = load("basic_human", fk=LIMBS if limbs == "fk" else ())
    set_limbs(rig, LIMBS, pole_vector=limbs == "poles")
    assert_reaches(rig, LOW)
    assert rig.pose.bones["DEF-spine"].head.z < rig.data.bones["DEF-spine"].head_local.z - 0.15


@pytest.mark.newest
def test_a_posed_start_is_kept(load):
    rig = load(fk=LIMBS[1:2])
    bones = rig.pose.bones
    bones["torso"].location = (0.03, 0.02, -0.08)
    bones["foot_ik.L"].location = (0.05, -0.1, 0)
    bones["hand_ik.L"].location = (-0.2, -0.1, -0.12)
    for name, axis, angle in (
        ("chest", "Z", 0.2),
        ("hips", "Y", 0.08),
        ("head", "Y", 0.3),
        ("forearm_fk.R", "X", 0.6),
        ("f_index.01_master.L", "X", 0.4),
    ):
        bones[name].matrix_basis = Matrix.Rotation(angle, 4, axis)
    assert_reaches(rig, cubby(rig))


@pytest.mark.parametrize("moved", ["object", "root"])
def test_a_moved_turned_and_scaled_rig_reaches_in_its_own_frame(load, moved):
    rig = load("basic_human", fk=LIMBS[2:3])
    target, matrix = (
        cubby(rig),
        Matrix.Translation((2, -3, 0)) @ Matrix.Rotation(2.2, 4, "Z") @ Matrix.Scale(0.6, 4),
    )
    target.parent.matrix_basis = matrix @ target.parent.matrix_basis
    (rig if moved == "object" else rig.pose.bones["root"]).matrix_basis = matrix
    assert_reaches(rig, target, 0.6 * SCALE)


def test_an_unevenly_scaled_rig_is_refused_for_that_reason(load):
    rig = load("basic_human")
    rig.scale.x = 1.1
    with pytest.raises(InputError, match="scaled unevenly"):
        reach(rig, LOW)


@pytest.mark.newest
def test_a_rig_without_skin_reaches(load):
    rig, skin = load(), bpy.data.objects["Skin"]
    target, skin.hide_render = cubby(rig), True
    result = reach(rig, target, hand="left")
    skin.hide_render = False
    assert_meets_standard(rig, result.frames, scale=SCALE, hand="DEF-hand.L")
    assert_palm_on(rig, "DEF-hand.L", target.matrix_world.translation, result.frames[1], SCALE)


def test_a_target_out_of_reach_is_refused_although_the_ik_could_stretch(load):
    """Rigify turns stretching on by default, which must not make limbs of rubber."""
    rig = load("basic_human")
    before = snapshot()
    with pytest.raises(PlanningError):
        reach(rig, (0.2, -0.1, 2.6))
    assert snapshot() == before


def test_a_constraint_on_a_control_is_named_and_nothing_changes(load):
    rig = load("basic_human")
    leash = rig.pose.bones["hand_ik.L"].constraints.new("LIMIT_DISTANCE")
    leash.name, leash.target, leash.subtarget, leash.distance = "Leash", rig, "hand_fk.L", 0.05
    target, before = cubby(rig), snapshot()
    assert any("Leash" in finding for finding in check(rig))
    with pytest.raises(InputError, match=r'"DEF-.*does not follow'):
        reach(rig, target, hand="left")
    assert snapshot() == before
