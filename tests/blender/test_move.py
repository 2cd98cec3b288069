"""Moves in Blender, judged from the evaluated scene."""

import json
import math

import bpy
import numpy as np
import pytest
from mathutils import Matrix

import motionwright
from motionwright.addon.demos.move import SETS, build_set
from motionwright.addon.demos.sets import add_boxes, add_marker, add_vessel
from support.data import load_character, load_things
from support.errands import random_errand
from support.handling import assert_moves, build_errand, matrix_at
from support.rigify_human import saved_human
from support.scenes import empty_file, go_to, keys, reopen, save, select_only, snapshot

pytestmark = pytest.mark.once

TOP = 0.92


@pytest.fixture
def can(character):
    """A can on a table before the mannequin, and an Empty named Goal beside it."""
    add_boxes("Table", [((-0.65, -1, TOP - 0.04), (0.65, -0.31, TOP))])
    add_marker("Goal", (0.1, -0.45, TOP)).rotation_euler.z = 0.5
    return add_vessel("Can", (-0.2, -0.45, TOP), [(0.034, 0), (0.034, 0.13)], (1, 0, 0))


def named(name):
    return bpy.context.scene.objects[name]


def path_of(obj, first, last):
    return np.array([matrix_at(obj, frame) for frame in np.arange(first, last + 0.1, 0.25)])


def assert_never_jumps(obj, first, last):
    path = path_of(obj, first, last)
    assert (
        np.abs(np.diff(path, 2, axis=0)[:, :3] / [*np.linalg.norm(path[0, :3, :3], axis=0), 0.3]).max()
        < 0.006
    )


def assert_ends_on(obj, goal, frame):
    found, wanted = (Matrix(matrix_at(each, frame).tolist()) for each in (obj, goal))
    assert (found.translation - wanted.translation).length < 0.001
    assert abs(found.to_quaternion().dot(wanted.to_quaternion())) > math.cos(0.002)


@pytest.mark.parametrize(
    "name", [pytest.param(name, marks=pytest.mark.slow) if name == "team-lift" else name for name in SETS]
)
def test_the_demos_meet_the_standard(name):
    empty_file()
    fields = build_set(name)
    result = motionwright.move(motionwright.add_mannequin(), **fields)
    assert_moves(result, named(fields["object"]), named("Goal"))
    holders = [grip["character"] for grip in result.grips]
    expected = {
        "pick-place": holders == ["Mannequin"],
        "regrasp": holders == ["Mannequin"] * 2 and "regrasp" in result.phases,
        "hand-over": holders == ["Mannequin", "Helper"] and "hand over" in result.phases,
        "team-lift": sorted(holders) == ["Helper"] * 2 + ["Mannequin"] * 2 and "carry" in result.phases,
        "robot-helper": set(holders) == {"Mannequin", "Robot Arm"},
    }
    assert expected[name], result.grips


def test_two_carry_a_table_through_a_door():
    """The demo team-lift, from nearer the door and to just beyond it."""
    empty_file()
    fields = build_set("team-lift")
    for name, x, y, degrees in (("Table", 0, -1.1, 70), ("Goal", 0, -3.3, 90), ("Helper", -0.1, -2.5, 180)):
        named(name).location, named(name).rotation_euler.z = (x, y, 0), math.radians(degrees)
    result = motionwright.move(motionwright.add_mannequin(location=(0.3, 0.2, 0)), **fields)
    assert_moves(result, named("Table"), named("Goal"))
    assert sorted(grip["character"] for grip in result.grips) == ["Helper"] * 2 + ["Mannequin"] * 2
    assert "carry" in result.phases


@pytest.mark.parametrize(
    ("name", "seed"), [("rocketbox", 0), pytest.param("quaternius", 1, marks=pytest.mark.slow)]
)
def test_public_rigs_carry_the_public_bottle_and_chair(name, seed):
    things = load_things()
    character, scale = load_character(name)
    fields = build_errand(random_errand(seed, things), things)
    assert_moves(motionwright.move(character, **fields), named(fields["object"]), named("Goal"), scale=scale)


@pytest.mark.newest
def test_a_rigify_character_moves_a_can_with_its_controls(tmp_path_factory):
    reopen(saved_human(tmp_path_factory.getbasetemp(), "human"))
    add_boxes("Table", [((-0.65, -1, 1), (0.65, -0.35, 1.04)), ((-3, -3, -0.1), (3, 3, 0))])
    can = add_vessel("Can", (-0.2, -0.48, 1.04), [(0.034, 0), (0.034, 0.13)], (1, 0, 0))
    result = motionwright.move("rig", can, goal := add_marker("Goal", (0.05, -0.48, 1.04)))
    assert_ends_on(can, goal, result.frames[1])
    (grip,) = result.grips
    offsets = [
        np.linalg.inv(matrix_at(can, frame)) @ np.array(named("rig").pose.bones[grip["bone"]].matrix)
        for frame in np.arange(*grip["frames"], 1.5)
    ]
    assert np.ptp(offsets, axis=0)[:3, 3].max() < 0.002


def test_all_four_ways_in_give_the_same_keys(can, registered, tmp_path):
    scene = save(tmp_path / "scene.blend")
    result = motionwright.move("Mannequin", "Can", "Goal", hand="right")
    expected = [keys(result.action), keys(result.others["Can"])]

    def found():
        return [keys(named(name).animation_data.action) for name in ("Mannequin", "Can")]

    reopen(scene)
    assert bpy.ops.motionwright.move(object="Can", goal="Goal", hand="RIGHT") == {"FINISHED"}
    assert found() == expected

    reopen(scene)
    bpy.context.scene.motionwright.move.hand = "RIGHT"
    select_only(named("Goal"), named("Can"))
    assert bpy.ops.motionwright.move() == {"FINISHED"}
    assert found() == expected

    task = {"kind": "move", "character": "Mannequin", "object": "Can", "goal": "Goal", "hand": "right"}
    (job := tmp_path / "job.json").write_text(
        json.dumps({"scene": scene.name, "output": "out.blend", "tasks": [task]})
    )
    (entry,) = motionwright.run_job(job)["tasks"]
    reopen(tmp_path / "out.blend")
    assert found() == expected
    assert entry["grips"][0]["hand"] == "right"
    assert entry["others"] == {"Can": named("Can").animation_data.action.name}


def test_what_is_picked_up_goes_with_the_hand_until_it_is_placed(can, character):
    add_boxes("Counter", [((1.5, 0, 0), (2, 1, TOP))])
    named("Goal").location = (1.65, 0.5, TOP)
    picked = motionwright.pick(character, can)
    assert picked.grips[0]["frames"][1] == picked.frames[1]
    walked = motionwright.traverse(character, (0.6, 0.5, 0), start_frame=picked.frames[1])
    hand = character.pose.bones[picked.grips[0]["bone"]]
    offsets = [np.linalg.inv(matrix_at(can, frame)) @ np.array(hand.matrix) for frame in walked.frames]
    assert np.allclose(*offsets, atol=1e-4)

    placed = motionwright.place(character, can, "Goal", start_frame=walked.frames[1])
    assert placed.grips[0]["frames"][0] == placed.frames[0]
    assert_moves(placed, can, named("Goal"))
    for frame in (picked.frames[1], placed.frames[0]):
        assert_never_jumps(can, frame - 3, frame + 3)
    with pytest.raises(motionwright.InputError, match="already"):
        motionwright.pick(character, can, start_frame=picked.frames[1])


def test_a_child_of_the_hand_that_was_put_down_is_reached_for_again(can, character):
    go_to(1)
    matrix = can.matrix_world.copy()
    can.parent, can.parent_type, can.parent_bone = character, "BONE", "hand.R"
    can.matrix_world = matrix
    result = motionwright.move(character, can, "Goal")
    assert "reach" in result.phases
    assert_ends_on(can, named("Goal"), result.frames[1])


def test_a_mesh_as_the_goal_is_stood_on_and_a_via_may_rest_on_the_table(can, character):
    coaster = add_boxes("Coaster", [((0.05, -0.5, TOP), (0.15, -0.4, TOP + 0.01))])
    result = motionwright.move(character, can, coaster, via=[(-0.06, -0.45, TOP)])
    assert np.allclose(matrix_at(can, result.frames[1])[:3, 3], (0.1, -0.45, TOP + 0.01), atol=0.001)
    assert np.linalg.norm(path_of(can, *result.frames)[:, :3, 3] - (-0.06, -0.45, TOP), axis=1).min() < 0.002
    assert not result.warnings


def test_a_full_hand_keeps_its_load_level_and_is_named_when_asked_for_more(can, character):
    other = add_vessel("Other", (0.25, -0.45, TOP), [(0.034, 0), (0.034, 0.13)], (0, 1, 0))
    start = motionwright.pick(character, can, hand="right").frames[1]
    with pytest.raises(motionwright.PlanningError, match=r"right hand .* holds something else"):
        motionwright.pick(character, other, hand="right", start_frame=start, step=False)
    path = path_of(can, *motionwright.pick(character, other, start_frame=start).frames)
    assert (path[:, :3, 2] @ path[0, :3, 2]).min() > math.cos(math.radians(10))


def test_a_report_names_the_actions_that_the_file_has(can, tmp_path):
    tasks = [
        {"kind": "pick", "object": "Can", "hand": "right"},
        {"kind": "reach", "target": [0.2, -0.4, 1.3], "hand": "left"},
        {"kind": "place", "object": "Can", "goal": "Goal"},
    ]
    scene, job = save(tmp_path / "scene.blend"), tmp_path / "job.json"
    job.write_text(json.dumps({"scene": scene.name, "output": "out.blend", "tasks": tasks}))
    entries = motionwright.run_job(job)["tasks"]
    reopen(tmp_path / "out.blend")
    assert {name for each in entries for name in (each["action"], *each["others"].values())} == set(
        bpy.data.actions.keys()
    )


def on_a_turning_parent(can):
    parent = add_marker("Turntable", (-0.3, -0.6, TOP))
    parent.scale, can.rotation_mode, can.delta_location.x, can.delta_rotation_quaternion = (
        (2, 2, 2),
        "QUATERNION",
        0.02,
        (0.8, 0, 0, 0.6),
    )
    for frame, turn in ((1, -0.02), (5, 0.0), (8, 0.0), (100, 1.5)):
        parent.rotation_euler.z = turn
        parent.keyframe_insert("rotation_euler", frame=frame)
    go_to(5)
    can.parent, can.matrix_parent_inverse = parent, parent.matrix_world.inverted()


def under_a_constraint(can):
    can.constraints.new("COPY_LOCATION").target = add_marker("Anchor", can.location[:])
    can.location, can.rotation_mode = (4, 4, 4), "AXIS_ANGLE"


def mirrored_and_with_a_child(can):
    can.scale = (1, -1, 1.4)
    add_boxes("Lid", [((-0.02, -0.02, 0.13), (0.02, 0.02, 0.14))]).parent = can
    named("Goal").scale = can.scale


@pytest.mark.parametrize(
    ("arrange", "output"),
    [
        (on_a_turning_parent, "action"),
        (under_a_constraint, "strip"),
        (mirrored_and_with_a_child, "insert"),
    ],
)
def test_a_prop_never_jumps_whatever_placed_it(can, character, arrange, output):
    arrange(can)
    before = path_of(can, 1, 5)
    concurrent = "never" if arrange is on_a_turning_parent else "auto"  # or it would be caught as it turns
    result = motionwright.move(character, can, "Goal", start_frame=5, output=output, concurrent=concurrent)
    assert np.allclose(path_of(can, 1, 5), before, atol=1e-4)
    assert np.allclose(path_of(can, 5, result.grips[0]["frames"][0] - 1), before[-1], atol=1e-3)
    assert_never_jumps(can, result.grips[0]["frames"][0], result.frames[1])
    assert_ends_on(can, named("Goal"), result.frames[1])


def test_the_prop_survives_export(can, character, tmp_path):
    first, last = motionwright.move(character, can, "Goal").frames
    frames, bpy.context.scene.frame_end = np.linspace(first, last, 9).round(), last
    expected = np.array([matrix_at(can, frame)[:3, 3] for frame in frames])
    bpy.ops.export_scene.gltf(filepath=str(tmp_path / "shot.glb"))
    bpy.ops.export_scene.fbx(
        filepath=str(tmp_path / "shot.fbx"),
        bake_anim_use_all_actions=False,
        bake_anim_use_nla_strips=False,
        bake_anim_simplify_factor=0,
    )
    for load, name in ((bpy.ops.import_scene.gltf, "shot.glb"), (bpy.ops.import_scene.fbx, "shot.fbx")):
        empty_file()
        load(filepath=str(tmp_path / name))
        assert named("Mannequin").animation_data.action
        animation = named("Can").animation_data
        if not animation.action:  # without slots there are two actions, and the importer assigns only one
            animation.action = animation.nla_tracks[0].strips[0].action
        shift = animation.action.frame_range[0] - first
        assert np.allclose(
            [matrix_at(named("Can"), frame + shift)[:3, 3] for frame in frames], expected, atol=0.001
        )


def test_a_bake_that_fails_at_the_prop_takes_back_the_character_too(can, character):
    can.driver_add("location", 0).driver.expression = "-0.2"
    go_to(1)
    before = snapshot()
    with pytest.raises(motionwright.InputError, match="Turn off the drivers"):
        motionwright.pick(character, can)
    assert snapshot() == before


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"object": "Cam"}, 'Did you mean "Can"'),
        ({"object": "Goal", "goal": "Can"}, "no faces"),
        ({"object": "Mannequin"}, "is the character"),
        ({"goal": "Can"}, "its own goal"),
        ({"helpers": ["Table"]}, "not an armature"),
        ({"helpers": 3}, "must be an object"),
        ({"mass": -1}, "kilograms"),
        ({"strength": float("nan")}, "kilograms"),
        ({"takes": 2}, 'no field "takes"'),
        ({"goal": (900, 0, 0)}, "the limit"),
        ({"mass": 80}, "too heavy"),
        ({"goal": (0, -0.5, 0.89)}, 'collides: there "Can" is in "Table"'),
    ],
)
def test_a_refusal_names_its_cause_and_changes_nothing(can, character, fields, message):
    before = snapshot()
    with pytest.raises(motionwright.MotionwrightError, match=message):
        motionwright.move(character, **{"object": "Can", "goal": "Goal"} | fields)
    assert snapshot() == before


def test_a_copy_that_marks_the_goal_is_no_obstacle_and_a_rigid_body_gives_the_mass(can, character):
    ghost = add_vessel("Ghost", (0.1, -0.45, TOP), [(0.034, 0), (0.034, 0.13)], (0, 1, 0))
    select_only(can)
    bpy.ops.rigidbody.object_add()
    can.rigid_body.mass = 55
    with pytest.raises(motionwright.PlanningError, match="55 kg"):
        motionwright.move(character, can, ghost)
    assert_ends_on(can, ghost, motionwright.move(character, can, ghost, mass=0.4).frames[1])


def test_grasps_are_shown_marked_and_saved(can, character, registered, tmp_path):
    grasps = motionwright.find_grasps(character, can)
    assert len(grasps) > 500
    assert {each["hand"] for each in grasps} == {"left", "right"}
    chosen = min((each for each in grasps if each["hand"] == "right"), key=lambda each: each["approach"][2])
    marker = motionwright.set_grasp(can, chosen, "pinned")
    assert marker["motionwright_grasp"].to_dict() == {"format": 1, "use": "pinned"}

    bpy.context.scene.cursor.location = can.location
    select_only(can)
    assert (
        bpy.ops.motionwright.add_grasp(use="PINNED")
        == bpy.ops.motionwright.set_grasp(use="FORBIDDEN")
        == {"FINISHED"}
    )
    assert bpy.ops.motionwright.show_grasps() == bpy.ops.motionwright.hide_grasps() == {"FINISHED"}
    reopen(save(tmp_path / "marked.blend"))
    marked = motionwright.find_grasps("Mannequin", "Can")
    assert min(math.dist(each["position"], named("Can").location) for each in marked) > 0.04
    assert all(np.dot(each["approach"], chosen["approach"]) > 0.8 for each in marked if each["pinned"])
    (grip,) = motionwright.pick("Mannequin", "Can").grips
    go_to(grip["frames"][0])
    assert named("Mannequin").pose.bones[grip["bone"]].head.z > TOP + 0.16, "it is taken from above"

    named("Grasp")["motionwright_grasp"] = {"format": 2, "use": "pinned"}
    with pytest.raises(motionwright.InputError, match="Update Motionwright"):
        motionwright.find_grasps("Mannequin", "Can")
