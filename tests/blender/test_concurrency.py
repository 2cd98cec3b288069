"""Reach, pick and place while the character, the target or an obstacle moves."""

import json

import bpy
import numpy as np
import pytest

from motionwright import InputError, PlanningError, move, pick, place, reach, run_job
from motionwright.addon.demos import time as demos
from motionwright.addon.demos.sets import add_boxes, add_marker, add_vessel
from motionwright.addon.demos.time import key_steadily
from support.handling import matrix_at
from support.obstructions import contact
from support.scenes import curves, empty_file, go_to, key_turns, play, save, select_only, snapshot, span
from support.standard import assert_palm_on, beyond_limits, measure_in_time

pytestmark = pytest.mark.once
LEGS = ["hips", "foot.L", "foot.R"]


def add_can(start, end=None, last=120):
    can = add_vessel("Can", start, [(0.033, 0), (0.033, 0.15)], (1, 0, 0))
    if end:
        key_steadily(can, "location", {1: start, last: end})
    return can


def bones(character, names, frames):
    return play(character, frames)[:, [character.pose.bones.find(name) for name in names]]


def slip(character, hand, obj, frames):
    """Return how far an object moves against a hand within some frames."""
    seen = [
        np.linalg.inv(bones(character, [hand], [frame])[0, 0]) @ matrix_at(obj, frame) for frame in frames
    ]
    return np.ptp(np.array(seen)[:, :3, 3], axis=0).max()


def test_the_catch_demo_meets_the_standard_and_matches_the_speed_of_the_can():
    empty_file()
    character, result = demos.perform("catch")
    can, (grip,) = bpy.data.objects["Can"], result.grips
    caught, last = grip["frames"]
    figures = measure_in_time(character, (result.phases["reach"][0], result.frames[1]), can)
    assert not beyond_limits(figures), figures
    places = np.array([matrix_at(can, caught + offset)[:3, 3] for offset in (-2, -1, 0, 1)])
    assert np.diff(places, axis=0) * 24 == pytest.approx(np.tile([0, -0.4, 0], (3, 1)), abs=0.06)
    assert slip(character, grip["bone"], can, np.arange(caught - 0.5, result.frames[1] + 4)) < 0.002
    assert last == bpy.context.scene.frame_end


def test_a_walker_reaches_in_passing_and_walks_on(walker):
    frames, target = span((1, bpy.context.scene.frame_end + 20)), (-0.5, -1.3, 1.3)
    before = play(walker, frames)
    legs = bones(walker, LEGS, frames)
    result = reach(walker, target, start_frame=1)
    first, arrival = result.phases["reach"]
    assert_palm_on(walker, "hand.R", target, arrival)
    hands = bones(walker, ["hand.R"], [arrival - 1, arrival + 1])[:, 0, :3, 3]
    assert np.linalg.norm(hands[1] - hands[0]) * 12 < 0.25  # the body passes at 1.2 m/s
    assert np.abs(bones(walker, LEGS, frames) - legs).max() < 1e-5
    changes = np.abs(play(walker, frames) - before).max((1, 2, 3))
    assert changes[:first].max() < 1e-5 > changes[result.frames[1] - 1 :].max()
    assert not beyond_limits(measure_in_time(walker, (first, result.frames[1])))


def test_a_walker_stops_for_what_is_off_its_way_unless_told_to_go_on(walker):
    state = snapshot()
    with pytest.raises(PlanningError, match=r"never comes in reach.*beyond the fingertips"):
        reach(walker, (-1.6, -0.5, 1.2), concurrent="always")
    with pytest.raises(InputError, match="one hand"):
        pick(walker, add_can((-0.5, -1.5, 1)), hand="both", concurrent="always")
    bpy.data.objects.remove(bpy.data.objects["Can"])
    assert snapshot()["keys"] == state["keys"]
    result = reach(walker, (-1.6, -0.5, 1.2))
    assert "walk" in result.phases
    assert "in passing" in result.warnings[0]


def test_a_walker_picks_and_then_places_on_a_goal_that_moves(walker):
    add_boxes("Bench", [((-0.82, -3.5, 0.9), (-0.42, -0.3, 0.98))])
    can, goal = add_can((-0.52, -0.7, 0.98)), add_marker("Goal", (0, 0, 0))
    key_steadily(goal, "location", {1: (-0.52, -1.9, 0.98), 120: (-0.52, -2.9, 0.98)})
    picked = pick(walker, can, output="insert")
    placed = place(walker, can, goal, start_frame=picked.frames[1])
    released = placed.grips[0]["frames"][1]
    assert slip(walker, "hand.R", can, np.arange(picked.grips[0]["frames"][0], released, 1.5)) < 0.002
    for frame in (released, released + 20):
        assert np.abs(matrix_at(can, frame) - matrix_at(goal, frame)).max() < 0.003
    figures = measure_in_time(walker, (picked.phases["reach"][0], placed.frames[1]), can)
    assert not beyond_limits(figures), figures


def test_one_who_stands_waits_for_a_target_and_keeps_up_with_it(character):
    target = add_marker("Target", (0, 0, 0))
    key_steadily(target, "location", {1: (-1.6, -0.45, 1.2), 100: (1.6, -0.45, 1.3)})
    bpy.context.scene.frame_end = 100
    result = reach(character, target, hand="right", hold=0.2)
    arrival, released = result.phases["hold"]
    assert result.palms["right"] == pytest.approx(matrix_at(target, arrival)[:3, 3], abs=0.002)
    for frame in (arrival - 1, released):
        assert_palm_on(character, "hand.R", matrix_at(target, frame)[:3, 3], frame)
    figures = measure_in_time(character, (result.phases["reach"][0], result.frames[1]))
    assert not beyond_limits(figures)
    assert figures["snap_deg_s2"] < 8000


def test_one_who_stands_takes_a_can_off_a_belt_and_puts_it_aside(character):
    add_boxes("Belt", [((-3, -0.75, 0.9), (3, -0.35, 0.98))])
    add_boxes("Side", [((0.3, -0.6, 1.3), (0.8, -0.3, 1.33))])
    can = add_can((-1.2, -0.48, 0.98), (1.2, -0.48, 0.98))
    result = move(character, can, (0.37, -0.38, 1.33))
    assert matrix_at(can, result.frames[1])[:3, 3] == pytest.approx([0.37, -0.38, 1.33], abs=0.005)
    assert matrix_at(can, 20)[0, 3] == pytest.approx(-1.2 + 2.4 * 19 / 119, abs=1e-4)
    figures = measure_in_time(character, (result.phases["reach"][0], result.frames[1]), can)
    assert not beyond_limits(figures), figures


def test_what_a_simulation_drops_is_caught_although_it_is_not_baked(character):
    can, bpy.context.scene.frame_end = add_can((-0.2, -0.42, 8)), 100
    select_only(can)
    bpy.ops.rigidbody.object_add()
    can.rigid_body.linear_damping = 0.99
    result = pick(character, can)
    (grip,) = result.grips
    assert slip(character, grip["bone"], can, span(grip["frames"])) < 0.002
    assert 0.8 < matrix_at(can, result.frames[1])[2, 3] < 1.5


def test_a_reach_waits_for_a_rod_that_falls_between_two_frames(character):
    target, rod = (-0.2, -0.55, 1.25), add_boxes("Rod", [((-2, -0.003, -0.003), (2, 0.003, 0.003))])
    key_steadily(rod, "location", {1: (0, -0.33, 8), 18: (0, -0.33, 8), 19: (0, -0.33, -5)})
    bpy.context.scene.frame_end = 40
    frozen = reach(character, target, concurrent="never")
    assert contact(character, (18.5, 18.56), [rod], 0.0003)[1]
    go_to(1)
    assert reach(character, target).frames[1] > frozen.frames[1]
    assert contact(character, (18.5, 18.56), [rod], 0.0003) == (0, 0)


def test_a_job_goes_on_from_the_end_of_a_walk_in_which_something_was_done(character, tmp_path):
    save(tmp_path / "scene.blend")
    tasks = [
        {"kind": "traverse", "goal": [0, -3, 0]},
        {"kind": "reach", "target": [-0.5, -1.2, 1.3], "start_frame": 1},
        {"kind": "reach", "target": [0.1, -3.5, 1.2], "concurrent": "never"},
    ]
    (tmp_path / "job.json").write_text(
        json.dumps({"scene": "scene.blend", "output": "out.blend", "tasks": tasks})
    )
    run_job(tmp_path / "job.json")
    walk, passing, last = json.loads((tmp_path / "out.json").read_text())["tasks"]
    assert (passing["in_passing"], last["in_passing"]) == (True, False)
    assert 1 < passing["phases"]["reach"][0] < passing["frames"][1] < walk["frames"][1] == last["frames"][0]


def test_a_cycle_plays_on_under_a_task_and_past_the_end_of_the_scene(character):
    key_turns(character, "spine", {1: 0, 13: 6, 25: 0})
    for curve in curves(character.animation_data.action).values():
        curve.modifiers.new("CYCLES")
    bpy.context.scene.frame_end, later = 60, [150, 400.5, 3000]
    before = play(character, later)
    assert reach(character, (-0.25, -0.4, 1.2), concurrent="always", start_frame=1).in_passing
    assert np.abs(play(character, later) - before).max() < 1e-4
