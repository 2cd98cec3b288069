"""Correct: what it finds, what it changes, and what it leaves alone."""

import json
import math

import bpy
import numpy as np
import pytest

import motionwright
from motionwright import InputError, PlanningError, correct
from motionwright.addon.demos import time as demos
from motionwright.addon.demos.sets import add_boxes, add_vessel
from motionwright.addon.demos.time import key_steadily
from support.obstructions import contact, faults, judge, load_clip, obstruct
from support.scenes import curves, empty_file, go_to, key_turns, keys, play, reopen, save, snapshot, span
from support.standard import beyond_limits, measure_in_time

pytestmark = pytest.mark.once


@pytest.fixture
def waver(character):
    """Raises its left arm once, through a box."""
    key_turns(character, "upper_arm.L", {1: 0, 16: 0, 40: -100, 56: -100})
    bpy.context.scene.frame_end = 56
    box_at(character, "hand.L", 28)
    return character


def box_at(character, bone, frame, half=0.05):
    go_to(frame)
    middle = np.array(character.matrix_world @ character.pose.bones[bone].head)
    go_to(1)
    return add_boxes("Obstacle", [(middle - half, middle + half)])


def mended(character, **fields):
    """Correct, and check what any correction must do. Returns the result, and the bones that moved."""
    scene = bpy.context.scene
    frames = scene.frame_start, scene.frame_end
    before = play(character, span(frames))
    result = correct(character, **fields)
    assert result.collisions
    assert all(each["mended"] for each in result.collisions)
    assert not faults(judge(character, before, result))
    moved = np.abs(play(character, span(frames)) - before).max((0, 2, 3)) > 1e-4
    return result, {bone.name for bone, flag in zip(character.pose.bones, moved, strict=True) if flag}


@pytest.mark.parametrize("name", ["umbrella", "dodge"])
def test_the_demos_meet_the_standard(name):
    empty_file()
    character, result = demos.perform(name)
    assert all(each["mended"] for each in result.collisions)
    assert len({each["obstacle"] for each in result.collisions}) == 2
    first, last = min(result.phases.values())[0], max(result.phases.values())[1]
    figures = measure_in_time(character, (first, last), bpy.data.objects.get("Umbrella"))
    assert not beyond_limits(figures), figures


@pytest.mark.parametrize("seed", [13, 14, 15])
def test_an_obstacle_in_the_way_of_a_captured_arm_is_avoided(seed):
    character, _ = obstruct(seed)
    scene = bpy.context.scene
    depth, crossings = contact(
        character, (scene.frame_start, scene.frame_end), [bpy.data.objects["Obstacle"]], 0.5
    )
    assert depth > 5 or crossings
    _, moved = mended(character)
    assert not moved & {"Hips", "Head", "LeftFoot", "RightFoot"}


def test_a_clip_that_is_too_low_as_a_whole_does_not_collide_with_the_floor():
    character = load_clip("accad_Male1_C03_Run")
    add_boxes("Floor", [((-30, -30, -1), (30, 30, 0))])
    assert correct(character).collisions == ()


def test_a_scan_lists_and_marks_but_changes_nothing(waver, registered):
    scene = bpy.context.scene
    scene.timeline_markers.new("Mine", frame=3)
    before = snapshot()
    for _ in range(2):
        (found,) = correct(waver, mend=False, markers=True).collisions
    assert snapshot() == before
    assert (found["limb"], found["obstacle"], found["mended"], found["reason"]) == (
        "left arm",
        "Obstacle",
        False,
        "",
    )
    assert found["frames"][0] <= 28 <= found["frames"][1] <= found["frames"][0] + 6
    assert sorted(each.frame for each in scene.timeline_markers) == [3, round(found["frame"])]
    bpy.context.window_manager.motionwright_collisions.active = 0
    assert scene.frame_current == round(found["frame"])
    correct(waver, markers=True)
    assert scene.timeline_markers.keys() == ["Mine"]


def test_only_the_limb_changes_and_it_joins_with_the_speed_that_it_had(waver):
    old = waver.animation_data.action
    old_keys, hand = keys(old), waver.pose.bones.find("hand.L")
    before = play(waver, np.arange(1, 56.1, 0.25))[:, hand, :3, 3]
    result, moved = mended(waver)
    assert all(name.endswith(".L") and not name.startswith(("thigh", "shin", "foot")) for name in moved)
    assert keys(old) == old_keys
    assert old.use_fake_user
    shifts = np.linalg.norm(play(waver, np.arange(1, 56.1, 0.25))[:, hand, :3, 3] - before, axis=1)
    first, last = (4 * (frame - 1) for frame in result.phases["left arm"])
    assert shifts[: first + 1].max() < 1e-5 > shifts[last:].max()
    assert shifts[[first + 2, last - 2]].max() < 0.001
    assert 0.05 < shifts.max() < 0.25
    assert correct(waver).collisions == ()


def as_cycle(character):
    for curve in curves(character.animation_data.action).values():
        curve.modifiers.new("CYCLES").mode_after = "MIRROR"
    bpy.context.scene.frame_end = 110


def in_other_modes(character):
    character.pose.bones["forearm.L"].rotation_mode = "ZXY"
    character.pose.bones["hand.L"].rotation_mode = "AXIS_ANGLE"


def on_a_turntable(character):
    table = bpy.data.objects.new("Turntable", None)
    bpy.context.scene.collection.objects.link(table)
    character.parent = bpy.data.objects["Obstacle"].parent = table
    key_steadily(table, "rotation_euler", {1: (0, 0, 0), 56: (0, 0, 2)})


@pytest.mark.parametrize(
    ("change", "output"), [(as_cycle, "action"), (in_other_modes, "insert"), (on_a_turntable, "strip")]
)
def test_any_kind_of_animation_is_corrected(waver, change, output):
    change(waver)
    old = waver.animation_data.action
    result, _ = mended(waver, output=output)
    assert (result.action == old) == (output == "insert")
    assert len(result.phases) == 1 + (change is as_cycle)


def test_a_wire_that_passes_between_two_frames_is_found_and_what_jumps_is_not(character):
    bpy.context.scene.frame_end = 40
    wire = add_boxes("Obstacle", [((0.3, -0.001, 1.099), (1, 0.001, 1.101))])
    key_steadily(wire, "location", {10: (0, 20.4, 0), 30: (0, -19.6, 0)})
    ghost = add_boxes("Ghost", [((-0.2, -0.2, 1), (0.2, 0.2, 1.5))])
    key_steadily(ghost, "location", {10: (0, 2, 0), 20: (0, -2, 0)})
    for curve in curves(ghost.animation_data.action).values():
        curve.keyframe_points[0].interpolation = "CONSTANT"
    assert contact(character, (20.1, 20.3), [wire], 0.0004)[1]
    (found,) = correct(character).collisions
    assert (found["obstacle"], found["frames"], found["mended"]) == ("Obstacle", (20, 21), True)
    assert contact(character, (20.1, 20.3), [wire], 0.0004) == (0, 0)


def test_a_mesh_that_deforms_is_followed(waver):
    box = bpy.data.objects["Obstacle"]
    box.shape_key_add()
    away = box.shape_key_add()
    for point in away.data:
        point.co.x += 1
    for frame, value in ((1, 1), (26, 0), (30, 0), (56, 1)):
        away.value = value
        away.keyframe_insert("value", frame=frame)
    mended(waver)


def test_an_arm_is_kept_out_of_the_body(character):
    bone = character.pose.bones["upper_arm.L"]
    axis = bone.bone.matrix_local.to_3x3().inverted() @ type(bone.location)((0, 1, 0))
    for frame, angle in ((1, 0), (10, 0), (30, 0.95), (50, 0), (60, 0)):
        bone.rotation_quaternion = (math.cos(angle / 2), *(math.sin(angle / 2) * axis))
        bone.keyframe_insert("rotation_quaternion", frame=frame)
    bpy.context.scene.frame_end = 60
    assert correct(character, self_collisions=False).collisions == ()
    (found,) = correct(character).collisions
    assert (found["limb"], found["own_body"], found["mended"]) == ("left arm", True, True)
    go_to(30)
    assert character.pose.bones["hand.L"].head.x > 0.17 or abs(character.pose.bones["hand.L"].head.y) > 0.1


def test_a_swinging_foot_is_lifted_and_a_planted_one_is_left_with_its_reason(walker):
    frames, foot = range(30, 62), walker.pose.bones.find("foot.L")
    before = play(walker, frames)[:, foot, :3, 3]
    speeds = np.linalg.norm(np.diff(before, axis=0), axis=1)
    x, y, _ = before[speeds.argmax()]
    add_boxes("Obstacle", [((x - 0.03, y - 0.05, 0), (x + 0.3, y + 0.05, 0.13))])
    _, moved = mended(walker)
    assert moved <= {"thigh.L", "shin.L", "foot.L", "toe.L"}
    assert np.abs(play(walker, frames)[:, foot, :3, 3] - before)[:-1][speeds < 0.002].max() < 0.001

    x, y, _ = before[speeds.argmin()]
    add_boxes("Kerb", [((x - 0.03, y - 0.05, 0), (x + 0.3, y + 0.05, 0.13))])
    state = snapshot()
    with pytest.raises(PlanningError, match=r'foot in "Kerb".*planted') as caught:
        correct(walker)
    assert (caught.value.stage, caught.value.blocker, len(caught.value.collisions)) == ("mend", "Kerb", 1)
    assert snapshot() == state


def test_what_can_be_mended_is_and_the_rest_is_listed(walker):
    box_at(walker, "hand.R", 35, 0.03)
    add_boxes("Wall", [((-2, -2.4, 0), (2, -2.3, 2.1))])
    result = correct(walker)
    assert {each["obstacle"] for each in result.collisions if each["mended"]} == {"Obstacle"}
    assert all(each["reason"] for each in result.collisions if each["obstacle"] == "Wall")
    assert "is left" in result.warnings[0]


def test_an_object_with_keys_of_its_own_stays_in_the_hand(waver):
    can, bone = (
        add_vessel("Can", (0, 0, 0), [(0.02, 0.05), (0.02, 0.3)], (1, 0, 0)),
        waver.pose.bones.find("hand.L"),
    )
    can.rotation_mode = "QUATERNION"
    for frame in range(1, 57):
        go_to(frame)
        can.matrix_basis = waver.matrix_world @ waver.pose.bones[bone].matrix
        can.keyframe_insert("location")
        can.keyframe_insert("rotation_quaternion")
    result, _ = mended(waver)
    assert list(result.others) == ["Can"]
    for frame in span(result.frames):
        assert np.abs(play(waver, [frame])[0, bone] - np.array(can.matrix_world)).max() < 0.003


def test_every_way_in_gives_the_same_keys(waver, registered, tmp_path):
    path, found = save(tmp_path / "scene.blend"), [keys(correct(waver).action)]
    reopen(path)
    assert bpy.ops.motionwright.correct("INVOKE_DEFAULT") == {"FINISHED"}
    found.append(keys(bpy.data.objects["Mannequin"].animation_data.action))
    (tmp_path / "job.toml").write_text(
        'scene = "scene.blend"\noutput = "out.blend"\nseed = 0\n[[task]]\nkind = "correct"\n'
    )
    motionwright.run_job(tmp_path / "job.toml")
    found.append(keys(bpy.data.objects["Mannequin"].animation_data.action))
    assert found[0] == found[1] == found[2]
    (task,) = json.loads((tmp_path / "out.json").read_text())["tasks"]
    assert (task["frames"], [each["mended"] for each in task["collisions"]]) == ([1, 56], [True])


def test_bad_requests_are_refused_by_their_cause(waver):
    state = snapshot()
    with pytest.raises(InputError, match="Frames 30 to 20"):
        correct(waver, start_frame=30, end_frame=20)
    with pytest.raises(InputError, match="20000"):
        correct(waver, end_frame=900_000)
    with pytest.raises(PlanningError, match="edge of the range"):
        correct(waver, start_frame=27)
    assert snapshot() == state
    with pytest.raises(InputError, match="no humanoid"):
        correct(motionwright.add_robot_arm())
