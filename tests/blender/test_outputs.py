"""Where keys go: a new action, an NLA strip, or a range inside the current action."""

import bpy
import numpy as np
import pytest

import motionwright
from motionwright.addon import versions
from motionwright.addon.demos.sets import add_boxes, add_marker
from support.scenes import NEAR, curves, go_to, key_turns, keys, play, reopen, save, snapshot, span
from support.standard import assert_meets_standard, assert_palm_on, count_quaternion_flips

pytestmark = pytest.mark.alternate


def sway(character):
    key_turns(character, "spine", {1: 0, 25: 8, 70: -4, 160: 6, 200: 0})
    key_turns(character, "head", {10: 0, 90: 20, 180: -10})
    return character.animation_data.action


def push_down(character, start=1, scale=1.0, blend="REPLACE"):
    animation = character.animation_data
    action = animation.action
    strip = animation.nla_tracks.new().strips.new("Sway", start, action)
    versions.assign_action(strip, action, versions.slot_of(animation))
    strip.scale, strip.blend_type, animation.action = scale, blend, None


def assert_only_changes_its_range(character, step=1.5, **fields):
    moments = np.arange(1, 220, step)
    before = play(character, moments)
    result = motionwright.reach(character, NEAR, start_frame=40, **fields)
    outside = (moments <= 40) | (moments >= result.frames[1])
    assert result.frames[1] < 150
    assert np.abs(play(character, moments) - before)[outside].max() < 2e-5
    assert_palm_on(character, "hand.R", NEAR, result.phases["reach"][1])
    assert_meets_standard(character, (35, result.frames[1] + 5))
    return result


@pytest.mark.parametrize(
    ("interpolation", "density"),
    [
        ("BEZIER", "sparse"),
        ("LINEAR", "every_frame"),
        ("SINE", "sparse"),
        pytest.param("BEZIER", "every_frame", marks=pytest.mark.slow),
        pytest.param("LINEAR", "sparse", marks=pytest.mark.slow),
        pytest.param("SINE", "every_frame", marks=pytest.mark.slow),
    ],
)
def test_an_insert_leaves_all_other_frames_of_the_action(character, interpolation, density):
    action = sway(character)
    for curve in curves(action).values():
        for key in curve.keyframe_points:
            key.interpolation = interpolation
    step = 1 if interpolation == "SINE" else 1.5  # an easing that is cut is exact on whole frames only
    result = assert_only_changes_its_range(character, step, output="insert", keys=density)
    assert result.action == action == character.animation_data.action
    assert list(bpy.data.actions) == [action]


def test_an_insert_into_nothing_ends_where_it_began(character):
    character.pose.bones["head"].rotation_quaternion = (0.98, 0, 0.199, 0)
    assert_only_changes_its_range(character, output="insert")


def test_an_insert_leaves_another_user_of_the_action_alone(character):
    action = sway(character)
    other = motionwright.add_mannequin("Other", location=(3, 0, 0))
    versions.assign_action(other.animation_data_create(), action, versions.slot_of(character.animation_data))
    before = keys(action)
    result = assert_only_changes_its_range(character, output="insert", concurrent="never")
    assert result.action != action == other.animation_data.action
    assert keys(action) == before


@pytest.mark.skipif(bpy.app.version < (4, 4, 0), reason="actions have no slots")
@pytest.mark.parametrize("output", ["insert", "strip", "action"])
def test_another_slot_of_the_action_is_left_alone(character, output):
    action = sway(character)
    other = motionwright.add_mannequin("Other", location=(3, 0, 0))
    versions.assign_action(other.animation_data_create(), action, action.slots.new("OBJECT", "Other"))
    key_turns(other, "upper_arm.R", {1: 0, 120: 40})
    before = play(other, range(1, 130, 4))
    motionwright.reach(character, NEAR, start_frame=40, output=output, concurrent="never")
    assert np.array_equal(play(other, range(1, 130, 4)), before)


@pytest.mark.parametrize("blend", ["REPLACE", "COMBINE"])
def test_a_strip_over_a_shifted_and_scaled_one_leaves_other_frames(character, blend):
    sway(character)
    push_down(character, start=7, scale=0.9, blend=blend)
    character.pose.bones["forearm.L"].rotation_quaternion = (0.98, 0.199, 0, 0)  # posed, but never keyed
    result = assert_only_changes_its_range(character, output="strip")
    assert character.animation_data.action is None
    assert character.animation_data.nla_tracks[-1].strips[0].action == result.action


def test_a_strip_goes_on_top_of_the_active_action(character):
    action = sway(character)
    before = keys(action)
    assert_only_changes_its_range(character, output="strip")
    assert keys(action) == before


def test_strips_chain_and_survive_saving(character, tmp_path):
    first = motionwright.reach(character, NEAR, output="strip")
    second = motionwright.reach(character, (-0.3, -0.3, 1.6), output="strip", start_frame=first.frames[1])
    reopen(save(tmp_path / "strips.blend"))
    character = bpy.data.objects["Mannequin"]
    assert_palm_on(character, "hand.R", NEAR, first.frames[1])
    assert_palm_on(character, "hand.R", (-0.3, -0.3, 1.6), second.frames[1] + 20)
    assert_meets_standard(character, (1, second.frames[1]))


@pytest.mark.parametrize("blend", ["REPLACE", "COMBINE"])
def test_earlier_frames_survive_an_action_that_mixes_with_strips(character, blend):
    key_turns(character, "spine", {1: 0, 30: 12})
    push_down(character)
    key_turns(character, "head", {1: 0, 30: 20})
    character.animation_data.action_blend_type = blend
    before = play(character, range(1, 21))
    result = motionwright.reach(character, NEAR, start_frame=20)
    assert np.abs(play(character, range(1, 21)) - before).max() < 2e-5
    assert_palm_on(character, "hand.R", NEAR, result.frames[1])


@pytest.mark.parametrize("output", ["insert", "strip"])
def test_a_failed_bake_leaves_no_trace(character, output):
    sway(character)
    limit = character.pose.bones["forearm.R"].constraints.new("LIMIT_ROTATION")
    limit.use_limit_x, limit.owner_space = True, "LOCAL"
    go_to(12)
    before = snapshot()
    with pytest.raises(motionwright.InputError, match=r"forearm\.R"):
        motionwright.reach(character, NEAR, output=output, start_frame=40)
    assert snapshot() == before


def test_an_insert_is_refused_where_it_would_change_other_frames(character):
    next(iter(curves(sway(character)).values())).modifiers.new("CYCLES")
    before = snapshot()
    with pytest.raises(motionwright.InputError, match='Use the output "strip"'):
        motionwright.reach(character, NEAR, output="insert")
    assert snapshot() == before


def test_unkeyed_edits_of_other_objects_survive(character):
    marker = add_marker("Cup", (1, 1, 1))
    marker.keyframe_insert("location", frame=1)
    go_to(1)
    marker.location = NEAR
    result = motionwright.reach(character, marker)
    assert marker.location[:] == pytest.approx(NEAR)
    assert result.palms["right"] == pytest.approx(NEAR, abs=0.002)


def test_animation_that_the_plan_ignores_is_pointed_out(character):
    box = add_boxes("Trolley", [((2, 2, 0), (3, 3, 1))])
    for frame in (1, 20):
        box.location.x = frame
        box.keyframe_insert("location", frame=frame)
    sway(character)
    warnings = " ".join(motionwright.reach(character, NEAR, concurrent="never").warnings)
    assert '"Trolley" is animated' in warnings
    assert "no longer plays after this motion" in warnings


def test_sparse_keys_are_few_and_play_like_dense_ones(character, tmp_path):
    scene = save(tmp_path / "scene.blend")
    dense = motionwright.reach(character, NEAR, keys="every_frame")
    frames, expected = span(dense.frames), play(character, span(dense.frames))
    assert max(map(len, keys(dense.action).values())) == len(frames)
    reopen(scene)
    character = bpy.data.objects["Mannequin"]
    sparse = keys(motionwright.reach(character, NEAR).action)
    assert max(map(len, sparse.values())) <= len(frames) / 4
    assert {key[-1] for curve in sparse.values() for key in curve} == {"BEZIER"}
    assert np.abs(play(character, frames) - expected)[..., :3, 3].max() < 0.01


def test_a_turn_past_half_a_circle_has_no_flip(character):
    character.pose.bones["hand.R"].rotation_quaternion = (-1, 0, 0, 0)
    result = motionwright.reach(character, NEAR, go_back=True)
    motionwright.reach(character, (-0.3, -0.3, 1.7), start_frame=result.frames[1])
    assert count_quaternion_flips(character) == 0


@pytest.mark.parametrize("suffix", ["glb", "fbx"])
def test_the_motion_survives_export(character, tmp_path, suffix):
    def wrist(armature):
        row = armature.pose.bones.keys().index("hand.R")
        return play(armature, span(result.frames))[:, row, :3, 3]

    result = motionwright.reach(character, (-0.25, -0.4, 0.6))
    bpy.context.scene.frame_end, path = result.frames[1], str(tmp_path / f"reach.{suffix}")
    expected = wrist(character)
    if suffix == "glb":
        bpy.ops.export_scene.gltf(filepath=path)
    else:
        bpy.ops.export_scene.fbx(filepath=path, bake_anim_simplify_factor=0)
    bpy.ops.wm.read_factory_settings(use_empty=True)
    (bpy.ops.import_scene.gltf if suffix == "glb" else bpy.ops.import_scene.fbx)(filepath=path)
    imported = next(obj for obj in bpy.data.objects if obj.type == "ARMATURE")
    offset = round(imported.animation_data.action.frame_range[0]) - 1
    result = type(result)(**vars(result) | {"frames": (1 + offset, result.frames[1] + offset)})
    assert np.abs(wrist(imported) - expected).max() < 0.001


@pytest.mark.parametrize("output", ["strip", "action"])
def test_a_strip_in_tweak_mode_is_left_alone(character, output):
    action = sway(character)
    push_down(character, start=7, scale=0.9)
    animation, moments = character.animation_data, range(1, 41)
    played, before = play(character, moments), keys(action)
    animation.nla_tracks.active = animation.nla_tracks[0]
    animation.nla_tracks[0].strips[0].select = animation.use_tweak_mode = True
    assert animation.action == action
    with pytest.raises(motionwright.PlanningError):
        motionwright.reach(character, (9, 9, 9), output=output, start_frame=40)
    assert animation.use_tweak_mode
    result = motionwright.reach(character, NEAR, output=output, start_frame=40)
    assert keys(action) == before
    assert np.abs(play(character, moments) - played).max() < 2e-5
    assert_palm_on(character, "hand.R", NEAR, result.phases["reach"][1])
