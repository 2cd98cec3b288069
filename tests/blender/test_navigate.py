"""Navigate in Blender: its ways in, its outputs, groups, and its demos."""

import json
import math

import bpy
import numpy as np
import pytest
from mathutils import Matrix
from scipy.spatial.distance import pdist

import motionwright
from motionwright import InputError, PlanningError, navigate
from motionwright.addon.demos.navigate import add_copy, perform_course, perform_crowd
from motionwright.addon.demos.sets import add_boxes, add_marker, add_object
from motionwright.addon.demos.time import key_steadily
from support.rigify_human import saved_human
from support.scenes import bone_matrices, empty_file, go_to, key_turns, keys, play, reopen, save, snapshot
from support.standard import (
    assert_palm_on,
    assert_travels_to,
    beyond_limits,
    measure_in_time,
    standing_place,
)

pytestmark = pytest.mark.newest

GOAL = (1.5, -5, 0)
ENDS = ("hips", "head", "hand.L", "hand.R", "toe.L", "toe.R")


def strips(character, track="Navigate Clips"):
    return [
        strip for each in character.animation_data.nla_tracks if each.name == track for strip in each.strips
    ]


def body_joints(character, frames):
    """Return (F, J, 3) places of the hips, the head, and the ends of the limbs."""
    return play(character, frames)[..., :3, 3][:, list(map(character.pose.bones.find, ENDS))]


def least_gap(group, frames, step=2):
    """Return how near any two come to each other, between their hips."""
    gaps = []
    for frame in range(frames[0], frames[1] + 1, step):
        go_to(frame)
        gaps.append(pdist([(each.matrix_world @ each.pose.bones["hips"].head)[:2] for each in group]).min())
    return min(gaps)


def assert_stands_at(character, goal):
    assert np.linalg.norm(standing_place(character) - goal) < 0.1


def assert_joins_are_smooth(character):
    for strip in strips(character)[1:]:
        around = body_joints(character, strip.frame_start + np.array([-0.002, 0, 0.002]))
        assert np.ptp(around, axis=0).max() < 0.002, f"{character.name} on frame {strip.frame_start}"


def test_every_way_in_gives_the_same_keys(character, registered, tmp_path):
    def current_keys():
        return keys(bpy.data.objects["Mannequin"].animation_data.action)

    add_marker("Door", (0, -2, 0))
    scene = save(tmp_path / "scene.blend")
    result = navigate("Mannequin", "Door", heading=90)
    expected, frames = keys(result.action), list(result.frames)

    reopen(scene)
    bpy.ops.motionwright.navigate(character="Mannequin", goal="Door", heading=90)
    assert current_keys() == expected

    reopen(scene)
    sidebar = bpy.context.scene.motionwright.navigate
    sidebar.goal, sidebar.use_heading, sidebar.heading = bpy.data.objects["Door"], True, 90
    bpy.ops.motionwright.navigate("INVOKE_DEFAULT")
    assert current_keys() == expected

    (job := tmp_path / "job.toml").write_text(
        'scene = "scene.blend"\noutput = "out.blend"\n[[task]]\n'
        'kind = "navigate"\ngoal = "Door"\nheading = 90\n'
    )
    motionwright.run_job(job)
    (task,) = json.loads((tmp_path / "out.json").read_text())["tasks"]
    assert (task["kind"], task["status"], task["frames"]) == ("navigate", "ok", frames)
    reopen(tmp_path / "out.blend")
    assert current_keys() == expected


def test_the_legs_keep_clear_of_each_other_in_sharp_turns(character):
    last = navigate(character, (-2, 4, 0), heading=30).frames[1]
    assert not motionwright.correct(character, mend=False, end_frame=last).collisions


def test_a_job_mixes_it_with_other_tasks(character, tmp_path):
    save(tmp_path / "scene.blend")
    tasks = [
        {"kind": "traverse", "goal": [0, -1, 0]},
        {"kind": "navigate", "goal": [0, -4, 0], "output": "clips", "heading": 0},
        {"kind": "reach", "target": [-0.25, -4.4, 1.2], "go_back": True},
        {"kind": "navigate", "goal": [2, -5, 0]},
    ]
    (job := tmp_path / "job.json").write_text(
        json.dumps({"scene": "scene.blend", "output": "out.blend", "tasks": tasks})
    )
    entries = motionwright.run_job(job)["tasks"]
    reopen(tmp_path / "out.blend")
    character, spans = bpy.data.objects["Mannequin"], [each["frames"] for each in entries]
    assert [first for first, _ in spans[1:]] == [last for _, last in spans[:-1]]
    assert all(each["action"] in bpy.data.actions for each in entries)
    for first, _ in spans[1:]:
        assert np.ptp(body_joints(character, [first - 0.5, first, first + 0.5]), axis=0).max() < 0.003
    assert_palm_on(character, "hand.R", tasks[2]["target"], entries[2]["phases"]["reach"][1])
    go_to(spans[-1][1])
    assert_stands_at(character, tasks[-1]["goal"])


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"goal": None}, "goal is missing"),
        ({"character": "Robot Arm"}, "no humanoid"),
        (
            {"group": ["Mannequin", "Other"], "goals": [GOAL], "goal": None},
            "2 characters, and there is 1 goal",
        ),
        ({"group": ["Robot Arm"], "goals": [(3, 3, 0)]}, "no humanoid"),
        ({"group": ["Floor"], "goals": [(3, 3, 0)]}, "not an armature"),
        ({"group": "Other", "goals": [GOAL], "goal": None}, '"Mannequin" is not in the group'),
        ({"goals": [GOAL] * 1001}, "more than 1000 goals"),
        ({"output": "clip"}, 'Did you mean "clips"'),
        ({"takes": 2}, 'no field "takes"'),
        ({"heading": 0, "orient": True}, "both set the final heading"),
    ],
)
def test_bad_input_is_named_and_changes_nothing(character, fields, message):
    motionwright.add_robot_arm(location=(5, 5, 0))
    add_copy(character, "Other", (-3, 0, 0))
    before = snapshot()
    with pytest.raises(InputError, match=message):
        navigate(**{"character": character, "goal": GOAL} | fields)
    assert snapshot() == before


def test_clips_play_what_keys_play_and_meet_the_standard(character, stage_file, tmp_path):
    goal = (2, -8.5, 0)
    frames = navigate(character, goal).frames
    moments = np.arange(frames[0] + 23, frames[1] + 0.1, 0.5)  # the first pose fades out over whole frames
    keyed = body_joints(character, moments)
    reopen(stage_file)
    result = navigate("Mannequin", goal, output="clips")
    assert result.frames == frames
    assert max(map(len, keys(result.action).values())) < len(moments) / 20
    reopen(save(tmp_path / "clips.blend"))
    character = bpy.data.objects["Mannequin"]
    own = strips(character)
    assert character.animation_data.action is None
    assert [strip.frame_start for strip in own[1:]] == [strip.frame_end for strip in own[:-1]]
    gaps = np.linalg.norm(body_joints(character, moments) - keyed, axis=2)
    assert gaps[::2].max() < 0.004
    assert gaps.max() < 0.02  # keys on whole frames round off what happens between them
    assert len(own) > 3
    assert_joins_are_smooth(character)
    assert_travels_to(character, frames, goal)


def in_centimetres_under_a_parent(character):
    """As from an FBX file: Y up, at a scale of 0.01, and with its origin in the air."""
    inner = (
        Matrix.Scale(100, 4) @ Matrix.Rotation(-math.pi / 2, 4, "X") @ Matrix.Translation((0.2, 0.1, -0.9))
    )
    character.data.transform(inner)
    character.children[0].data.transform(inner)
    character.parent = add_object("Parent", None, (1, 2, 3))
    character.parent.rotation_euler, character.parent.scale = (0.3, 0.2, 1), (2, 2, 2)
    character.matrix_basis = character.parent.matrix_basis.inverted() @ inner.inverted()


@pytest.mark.parametrize(
    "mode", [pytest.param("XYZ", marks=pytest.mark.slow), "ZXY", "QUATERNION", "AXIS_ANGLE"]
)
def test_clips_suit_any_transform_and_leave_earlier_frames_alone(character, mode):
    character.rotation_mode = mode
    in_centimetres_under_a_parent(character)
    key_turns(character, "head", {1: 20, 9: 0})
    earlier = np.arange(0, 9.9, 0.5)
    before = play(character, earlier)
    frames = navigate(character, (1, 3, 0), output="clips", start_frame=10).frames
    assert character.rotation_mode == mode
    assert np.abs(play(character, earlier) - before).max() < 1e-5
    assert np.ptp(body_joints(character, [9.5, 10, 10.1]), axis=0).max() < 0.002
    go_to(frames[1])
    assert_stands_at(character, (1, 3, 0))


@pytest.mark.slow
def test_clips_play_on_rigify(tmp_path_factory):
    reopen(saved_human(tmp_path_factory.getbasetemp(), "basic_human"))
    add_boxes("Floor", [((-9, -9, -0.1), (9, 9, 0))])
    rig = bpy.data.objects["rig"]
    frames = navigate(rig, (0.5, -2.5, 0), output="clips").frames
    assert not [path for strip in strips(rig) for path, _ in keys(strip.action) if "DEF-" in path]
    assert measure_in_time(rig, frames, scale=1.1)["skate_cm_s"] < 2
    assert_stands_at(rig, (0.5, -2.5, 0))


@pytest.mark.parametrize("output", ["strip", "insert"])
def test_it_follows_earlier_animation_with_the_usual_outputs(walker, output):
    start = bpy.context.scene.frame_end
    before = play(walker, range(1, start + 1, 3))
    frames = navigate(walker, (1, -5, 0), output=output, start_frame=start).frames
    assert np.abs(play(walker, range(1, start + 1, 3)) - before).max() < 1e-4
    go_to(frames[1])
    assert_stands_at(walker, (1, -5, 0))


@pytest.fixture
def group(character):
    """Four who change places across the origin, in the collections Group and Goals."""
    members = [character, *(add_copy(character, f"Mannequin {number}", (0, 0, 0)) for number in (9, 10, 11))]
    people, goals = (bpy.data.collections.new(name) for name in ("Group", "Goals"))
    for number, (member, (x, y)) in enumerate(zip(members, [(0, 4), (-4, 0), (0, -4), (4, 0)], strict=True)):
        member.location, member.rotation_euler.z = (x, y, 0), number * math.pi / 2
        people.objects.link(member)
        goals.objects.link(add_marker(f"Goal {number + 8}", (-1.5 * x, -1.5 * y, 0)))
    bpy.context.view_layer.update()
    return members


def test_a_group_shares_its_actions_and_one_of_it_is_rerouted(group, registered):
    sidebar = bpy.context.scene.motionwright.navigate
    sidebar.group, sidebar.goals = bpy.data.collections["Group"], bpy.data.collections["Goals"]
    goals = [-1.5 * np.array(each.location) for each in group]
    bpy.ops.motionwright.navigate()
    frames = 1, math.ceil(max(strips(each)[-1].frame_end for each in group))
    assert set.intersection(*({strip.action for strip in strips(each)} for each in group[:2]))
    assert least_gap(group, frames) > 0.6
    go_to(frames[1])
    for member, goal in zip(group, goals, strict=True):
        assert_stands_at(member, goal)
    for member in group:
        assert_joins_are_smooth(member)

    moved, *fixed = group
    before = [play(each, range(1, frames[1], 20)) for each in fixed]
    tracks, shared = moved.animation_data.nla_tracks.keys(), {strip.action.name for strip in strips(fixed[0])}
    result = navigate(moved, (-3, -6, 0), start_frame=1)
    assert moved.animation_data.nla_tracks.keys() == tracks
    assert result.action.name == "Mannequin Navigate"
    assert shared & {strip.action.name for strip in strips(moved)}
    assert all(action.users for action in bpy.data.actions)
    assert np.array_equal([play(each, range(1, frames[1], 20)) for each in fixed], before)
    assert least_gap(group, result.frames) > 0.6
    go_to(result.frames[1])
    assert_stands_at(moved, (-3, -6, 0))


@pytest.mark.slow
def test_a_job_keys_a_group_of_different_characters(character, tmp_path):
    motionwright.add_mannequin("Short", 1.5, (2, 0, 0))
    save(tmp_path / "scene.blend")
    (job := tmp_path / "job.toml").write_text(
        'scene = "scene.blend"\noutput = "out.blend"\n[[task]]\nkind = "navigate"\noutput = "action"\n'
        'group = ["Short", "Mannequin"]\ngoals = [[0, -3, 0], [2, -3, 0]]\n'
    )
    (task,) = motionwright.run_job(job)["tasks"]
    assert (task["character"], task["others"]) == ("Short", {"Mannequin": "Mannequin Navigate"})
    go_to(task["frames"][1])
    assert_stands_at(bpy.data.objects["Short"], (0, -3, 0))
    assert_stands_at(bpy.data.objects["Mannequin"], (2, -3, 0))


@pytest.mark.parametrize("fault", ["walled in", "constrained"])
def test_if_one_of_a_group_fails_nothing_changes(character, fault):
    other = add_copy(character, "Other", (3, 0, 0))
    if fault == "walled in":
        walls = [
            ((1.5, -1.5), (1.6, 1.5)),
            ((4.4, -1.5), (4.5, 1.5)),
            ((1.5, -1.5), (4.5, -1.4)),
            ((1.5, 1.4), (4.5, 1.5)),
        ]
        add_boxes("Pen", [((*low, 0), (*high, 2.5)) for low, high in walls])
    else:
        other.pose.bones["shin.L"].constraints.new("LIMIT_ROTATION").use_limit_x = True
    bpy.context.view_layer.update()
    before = snapshot()
    with pytest.raises(PlanningError if fault == "walled in" else InputError, match="Other"):
        navigate(character, (0, -3, 0), group=other, goals=(3, -3, 0))
    assert snapshot() == before


@pytest.mark.slow
def test_what_moves_is_read_for_as_long_as_the_journey_lasts(character):
    walls = [((x, -6, 0), (x + 0.1, 1, 2.5)) for x in (-1.1, 1)]
    add_boxes("Corridor", [*walls, ((-1.1, 1, 0), (1.1, 1.1, 2.5))])
    gate = add_boxes("Gate", [((-1, -2.1, 0), (1, -2, 2.4))])
    key_steadily(gate, "location", {500: (0, 0, 0), 520: (0, 0, 3)})
    bpy.context.scene.frame_end = 600
    frames = navigate(character, (0, -4, 0), output="clips", start_frame=1).frames
    go_to(510)
    assert bone_matrices(character)[:, 1, 3].min() > -2
    go_to(frames[1])
    assert_stands_at(character, (0, -4, 0))


def test_the_navigate_demo_meets_the_standard():
    empty_file()
    character, result = perform_course()
    assert {"wait", "jump", "duck", "crawl"} <= result.phases.keys()
    assert not beyond_limits(measure_in_time(character, result.frames))
    assert_stands_at(character, bpy.data.objects["Goal"].location)


@pytest.mark.slow
def test_the_many_demo_has_no_overlaps_and_meets_the_standard():
    empty_file()
    group, result = perform_crowd()
    assert len(group) == len(result.others) + 1 == 150
    assert least_gap(group, result.frames, 4) > 0.6
    go_to(result.frames[1])
    for member in group:
        assert_stands_at(member, bpy.data.objects[member.name.replace("Walker", "Goal")].location)
    kept = group[::50]
    for obj in (each for member in group if member not in kept for each in (*member.children, member)):
        bpy.data.objects.remove(obj)
    for member in kept:
        assert not beyond_limits(measure_in_time(member, result.frames))


def test_an_object_with_earlier_keys_does_not_hide_the_strips_before_its_pick(character):
    add_boxes("Table", [((-0.5, -3.2, 0), (0.5, -2.4, 0.8))])
    block = add_boxes("Block", [((-0.03, -2.53, 0.8), (0.03, -2.47, 0.92))])
    block.keyframe_insert("location", frame=1)
    last = motionwright.navigate(character, (0, -2, 0), heading=0, output="clips").frames[1]
    before = body_joints(character, [10, last - 20])
    motionwright.pick(character, block, start_frame=last)
    assert np.abs(body_joints(character, [10, last - 20]) - before).max() < 1e-4


def test_another_character_or_an_animated_mesh_can_be_the_goal(character):
    bob = motionwright.add_mannequin("Bob", location=(0, -3, 0))
    result = navigate(character, bob)
    assert 0.3 < np.linalg.norm(body_joints(character, [result.frames[1]])[0, 0, :2] - (0, -3)) < 1.2
    cart = add_boxes("Cart", [((-0.3, -0.3, 0), (0.3, 0.3, 1))])
    key_steadily(cart, "location", {1: (3, 0, 0), 40: (3, 6, 0)})
    warnings = navigate(character, cart, start_frame=1).warnings
    assert '"Cart" is animated, but is taken as it stands on frame 1.' in warnings


def test_a_door_counts_where_it_is_keyed_and_not_where_it_was_left():
    empty_file()
    add_boxes("Floor", [((-5, -8, -0.1), (5, 2, 0))])
    door, character = add_boxes("Door", [((-1, -3.1, 0), (1, -3, 2.2))]), motionwright.add_mannequin()
    door.keyframe_insert("location", frame=900)
    door.location.x = 5
    door.keyframe_insert("location", frame=950)
    first, last = navigate(character, (0, -6, 0)).frames
    assert door.location.x == 5
    assert np.abs(body_joints(character, range(first, last, 4))[:, 0, 0]).max() > 1.2
