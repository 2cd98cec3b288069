"""Task lists: joins, what goes stale, locks, and what a failure leaves."""

from dataclasses import asdict

import bpy
import numpy as np
import pytest
from mathutils import Vector

import motionwright as mw
from motionwright.addon.demos import shot
from motionwright.addon.demos.sets import add_boxes, add_marker, add_vessel
from motionwright.addon.shots import directing
from support.handling import matrix_at
from support.scenes import NEAR, curves, go_to, key_turns, keys, play, reopen, save, snapshot, span
from support.shots import linked_human, measure_joins
from support.standard import assert_palm_on, beyond_limits, measure, standing_place

pytestmark = pytest.mark.newest

ERRAND = [
    {"name": "Out", "kind": "go", "goal": "Corner"},
    {"name": "On", "kind": "go", "goal": (0.4, -3.9, 0)},
    {"name": "Take", "kind": "pick", "object": "Cup"},
    {"name": "Away", "kind": "go", "goal": (1.6, -4.2, 0)},
]


@pytest.fixture(scope="module")
def errand_file(stage_file, tmp_path_factory):
    reopen(stage_file)
    add_boxes("Table", [((-0.2, -5.5, 0), (1.0, -4.9, 0.9))])
    add_boxes("Crate", [((4, 0, 0), (4.4, 0.4, 0.8))])
    add_vessel("Cup", (0.3, -5.02, 0.9), [(0.034, 0), (0.036, 0.11)], (1, 0, 0))
    add_marker("Corner", (0, -2.6, 0))
    bpy.context.scene.frame_end = 1
    mw.set_tasks(ERRAND)
    mw.plan_shot()
    return save(tmp_path_factory.mktemp("shot") / "errand.blend")


@pytest.fixture
def hero(errand_file):
    reopen(errand_file)
    return bpy.data.objects["Mannequin"]


def by_name(key, tasks=None):
    return {each["name"]: each[key] for each in tasks or mw.check_shot()}


def replanned(result):
    return [each["name"] for each in result.tasks if each["replanned"]]


def having(status):
    return [name for name, own in by_name("status").items() if own == status]


def strips(obj):
    return {strip.name: strip for track in obj.animation_data.nla_tracks for strip in track.strips}


def change(name, **fields):
    mw.set_tasks([each | fields if each["name"] == name else each for each in mw.get_tasks()])


def assert_sound(armature, frames):
    figures = asdict(
        measure(armature, frames, travelling=True, from_rest=False, movers=[bpy.data.objects.get("Cup")])
    )
    assert not beyond_limits(figures), figures


def hips(armature, frames):
    return play(armature, frames)[:, armature.pose.bones.find("thigh.L"), :3, 3]


def test_tasks_are_named_strips_that_join_without_a_stop(hero):
    frames = by_name("frames")
    assert {"Out", "On", "Take", "Away", "Into On"} <= strips(hero).keys()
    assert by_name("means")["Out"] == "clips"
    assert having("planned") == list(frames)
    assert bpy.context.scene.frame_end == frames["Away"][1]
    speeds = 24 * np.linalg.norm(np.diff(hips(hero, range(30, frames["On"][1] - 6)), axis=0), axis=1)
    assert speeds.min() > 0.2
    assert_sound(hero, (frames["On"][0] - 4, frames["Away"][0] + 30))


def test_the_cup_goes_with_the_hand_through_the_join(hero):
    (grip,), cup = by_name("grips")["Take"], bpy.data.objects["Cup"]
    frames, bone = (
        range(grip["frames"][0] + 1, by_name("frames")["Away"][1], 2),
        hero.pose.bones.find(grip["bone"]),
    )
    held = np.linalg.inv(play(hero, frames)[:, bone]) @ [matrix_at(cup, each) for each in frames]
    assert np.ptp(held[:, :3, 3], axis=0).max() < 0.002


def test_planning_again_changes_nothing(hero):
    before = snapshot()
    assert replanned(mw.plan_shot()) == []
    assert snapshot() == before


def test_moving_the_cup_replans_only_what_depends_on_it(hero):
    cup, first = bpy.data.objects["Cup"], keys(strips(hero)["On"].action)
    cup.location.x += 0.1
    assert having("stale") == ["Take", "Away"]
    go_to(40)  # which would undo an unkeyed change
    result = mw.plan_shot()
    assert replanned(result) == ["Take", "Away"]
    assert not result.warnings
    assert keys(strips(hero)["On"].action) == first
    assert matrix_at(cup, by_name("grips")["Take"][0]["frames"][0])[0, 3] == pytest.approx(0.4, abs=0.002)
    assert [each.name for each in cup.constraints] == ["Motionwright Hold"]
    assert all(each.users for each in bpy.data.actions)


def test_moving_the_cup_once_it_is_taken_is_pointed_out(hero):
    go_to(by_name("frames")["Away"][1])
    bpy.data.objects["Cup"].location.x += 0.1
    result = mw.plan_shot()
    assert replanned(result) == []
    assert "To change where it starts" in result.warnings[0]


def test_an_obstacle_counts_only_near_the_way(hero):
    crate = bpy.data.objects["Crate"]
    crate.location.x += 1
    assert having("stale") == []
    crate.location = (-4.2, -1.4, 0)
    assert having("stale") == ["Out", "On", "Take", "Away"]
    assert '"Crate"' in by_name("reason")["Out"]


def nod(strip, by):
    """Edit all keys of the head but the first and last, as an animator might."""
    curve = curves(strip.action)['pose.bones["head"].rotation_quaternion', 1]
    first, last = strip.action_frame_start, strip.action_frame_end
    curve.keyframe_points.insert((first + last) // 2, curve.evaluate((first + last) // 2) + by)
    return keys(strip.action)


def test_a_locked_task_keeps_its_edits_and_is_led_into(hero):
    mw.set_tasks(ERRAND[:3])
    edited, end = nod(strips(hero)["On"], 0.05), hips(hero, [by_name("frames")["On"][1]])
    change("On", lock=True)
    bpy.data.objects["Corner"].location.x += 0.5
    result = mw.plan_shot()
    assert replanned(result) == ["Out"]
    assert keys(strips(hero)["On"].action) == edited
    assert by_name("status") == {"Out": "planned", "On": "locked", "Take": "planned"}
    assert hips(hero, [by_name("frames")["On"][1]]) == pytest.approx(end, abs=1e-4)
    assert_sound(hero, (by_name("frames")["Out"][1] - 4, by_name("frames")["On"][0] + 8))


def test_edits_that_were_not_locked_stay_in_the_file(hero):
    edited = nod(strips(hero)["Away"], 0.05)
    change("Away", goal=(1.4, -4.0, 0))
    (warning,) = mw.plan_shot().warnings
    (kept,) = [each for each in bpy.data.actions if each.use_fake_user]
    assert kept.name in warning
    assert keys(kept) == edited


def test_muting_leaves_a_task_out_until_it_is_wanted_again(hero):
    before = snapshot()["keys"]
    change("Away", mute=True)
    assert mw.plan_shot().frames[1] == by_name("frames")["Take"][1]
    go_to(1000)
    assert standing_place(hero)[0] < 1
    change("Away", mute=False)
    assert replanned(mw.plan_shot()) == []
    assert snapshot()["keys"].keys() == before.keys()
    go_to(1000)
    assert standing_place(hero)[:2] == pytest.approx((1.6, -4.2), abs=0.1)


def test_removing_all_tasks_gives_the_scene_back(hero):
    cup = bpy.data.objects["Cup"]
    go_to(1000)
    mw.set_tasks([])
    assert not bpy.data.actions
    assert (hero.animation_data, cup.animation_data, len(cup.constraints)) == (None, None, 0)
    assert cup.location[:] == pytest.approx((0.3, -5.02, 0.9))
    assert standing_place(hero)[:2] == pytest.approx((0, 0), abs=0.1)


def test_a_failure_names_its_task_and_leaves_the_strips(hero):
    change("On", goal=(0, -3.9, 9), means="contacts")
    add_boxes("Cloud", [((-1, -5, 8.9), (1, -3, 9))])
    before = snapshot()
    with pytest.raises(mw.PlanningError, match=r'^"On": ') as caught:
        mw.plan_shot()
    assert caught.value.task == "On"
    assert snapshot() == before
    assert by_name("status") == {"Out": "planned", "On": "failed", "Take": "stale", "Away": "stale"}


def test_stopping_early_leaves_the_strips(hero):
    change("On", goal=(0.6, -3.9, 0))
    before, steps = snapshot(), directing.plan()
    while "Joining" not in next(steps).stage:
        pass
    steps.close()
    assert snapshot() == before


def test_an_arrival_sets_the_pace_of_the_walk_before(character):
    tasks = [
        {"kind": "go", "goal": (0, -2.6, 0)},
        {"kind": "reach", "target": (-0.2, -3.05, 1.2), "arrival": 76},
    ]
    mw.set_tasks(tasks)
    walk, reach = mw.plan_shot().tasks
    assert reach["phases"]["reach"][1] == 76
    assert reach["frames"][0] < walk["frames"][1]
    mw.set_tasks([tasks[0], tasks[1] | {"arrival": 20}])
    with pytest.raises(mw.PlanningError, match="too soon") as caught:
        mw.plan_shot()
    assert caught.value.task == "Reach"


def test_characters_wait_for_each_other_and_keep_apart(character):
    other = mw.add_mannequin("Other", 1.7, (1.5, -1.5, 0))
    mw.set_tasks(
        [
            {"character": character, "name": "Cross", "kind": "go", "goal": (0, -3, 0), "means": "contacts"},
            {"character": other, "name": "Cut across", "kind": "traverse", "goal": (-1.5, -1.5, 0)},
            {"character": character, "name": "Wait", "kind": "wait", "until": "Cut across", "seconds": 0.5},
            {"character": character, "name": "Look", "kind": "look", "target": other, "go_back": False},
        ]
    )
    result = mw.plan_shot()
    frames = by_name("frames", result.tasks)
    assert frames["Wait"][1] == frames["Look"][0] == frames["Cut across"][1] + 12
    every = span(result.frames)[::2]
    assert np.linalg.norm(hips(character, every) - hips(other, every), axis=1).min() > 0.45
    go_to(result.frames[1])
    head = character.pose.bones["head"]
    forward = head.matrix.to_3x3() @ head.bone.matrix_local.to_3x3().inverted() @ Vector((0, -1, 0))
    assert forward.angle(other.matrix_world @ other.pose.bones["head"].center - head.center) < 0.2


def test_a_clip_plays_from_where_the_character_stands(character):
    clip = mw.reach(character, (-0.25, -0.4, 1.4), go_back=True)
    top = play(character, span(clip.frames))[:, character.pose.bones.find("hand.R"), :3, 3]
    character.animation_data.action = None
    character.location.x, character.rotation_euler.z = 2, np.pi
    result = mw.play(character, clip.action, repeat=2)
    played = play(character, span(result.frames))[:, character.pose.bones.find("hand.R"), :3, 3]
    wanted = top[top[:, 2].argmax()] * (-1, -1, 1) + (2, 0, 0)
    assert played[played[:, 2].argmax()] == pytest.approx(wanted, abs=0.01)
    assert_sound(character, result.frames)
    add_boxes("Wall", [((1, 0.25, 0.5), (3, 0.5, 2))])
    with pytest.raises(mw.PlanningError, match='into "Wall"'):
        mw.play(character, clip.action)


def test_a_shot_takes_over_from_the_animation_that_a_rig_came_with(character):
    key_turns(character, "head", {1: 0, 150: 20, 300: 0})
    mw.set_tasks([{"kind": "wait", "seconds": 1}, {"kind": "reach", "target": NEAR}])
    result = mw.plan_shot()
    assert list(result.tasks[1]["phases"]) == ["reach"]
    assert len(result.warnings) == 1
    assert having("stale") == []
    assert_palm_on(character, "hand.R", NEAR, 200)


def test_a_layer_over_the_shot_is_not_keyed_into_it(hero):
    first = keys(strips(hero)["Away"].action)
    key_turns(hero, "head", {1: 0, 400: 30})
    layer, hero.animation_data.action_blend_type = hero.animation_data.action, "COMBINE"
    assert having("stale") == []
    hero.animation_data.nla_tracks.remove(hero.animation_data.nla_tracks["Away"])
    assert replanned(mw.plan_shot()) == ["Away"]
    assert (hero.animation_data.action, keys(strips(hero)["Away"].action)) == (layer, first)


def test_the_demo_lifts_the_cup_on_time_and_hands_it_over_on_a_linked_rigify_human(tmp_path_factory):
    rig = linked_human(tmp_path_factory.getbasetemp())
    shot.build_set()
    mw.set_tasks(shot.tasks(rig.name))
    tasks = mw.plan_shot().tasks
    reopen(save(tmp_path_factory.mktemp("linked") / "shot.blend"))
    rig, cup = bpy.data.objects["rig", None], bpy.data.objects["Cup"]
    assert having("planned") == [each["name"] for each in tasks]
    assert np.linalg.norm((matrix_at(cup, 240) - matrix_at(cup, 1))[:3, 3]) > 0.05
    assert by_name("grips")["Hand it over"][-1]["character"] == "Bob"
    assert not beyond_limits(measure_joins(rig, 1.1, [cup]))


def test_what_is_carried_is_not_in_the_way_of_later_walks(hero):
    mw.set_tasks([*ERRAND, {"kind": "go", "goal": (1.6, -2.8, 0)}])
    assert mw.plan_shot().warnings == ()
