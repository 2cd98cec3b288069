"""Goals in real scenes: what they write, and what a failure leaves."""

import json
from dataclasses import asdict

import bpy
import pytest

import motionwright as mw
from motionwright.addon import jobs
from motionwright.addon.demos import fetch_key
from motionwright.addon.demos.fixtures import add_drawer, add_key
from motionwright.addon.demos.sets import add_boxes, add_marker, add_vessel
from motionwright.addon.goals import achieving
from motionwright.planning_core.progress import finish
from support.handling import matrix_at
from support.scenes import empty_file, go_to, reopen, save, snapshot
from support.standard import beyond_limits, measure, standing_place

pytestmark = pytest.mark.newest

SWITCH_ON = {
    "name": "switch on",
    "parameters": ["lamp", "switch"],
    "preconditions": "?switch controls ?lamp and ?lamp is not lit",
    "effects": "?lamp is lit",
    "tasks": [{"kind": "reach", "target": "?switch", "go_back": True}],
}


def names(result=None):
    return [each["name"] for each in (result.tasks if result else mw.get_tasks())]


def state():
    return snapshot(), mw.get_tasks(), mw.check_shot()


@pytest.fixture
def study(character):
    add_boxes("Desk", [((-0.7, -0.8, 0), (-0.1, -0.3, 0.9))])
    add_boxes("Stand", [((0.1, -0.8, 0), (0.6, -0.3, 0.9))])
    add_vessel("Cup", (-0.25, -0.4, 0.9), [(0.034, 0), (0.036, 0.11)], (1, 0, 0))
    add_marker("Button", (0.25, -0.4, 1.3))["controls"] = add_marker("Lamp", (0, 0, 3))
    add_marker("Bell Push", (-0.25, -0.4, 1.3))
    return character


def test_from_the_goal_alone_a_key_is_fetched_and_the_door_unlocked():
    empty_file()
    fetch_key.build_room()
    ann = mw.add_mannequin("Ann", 1.72)
    assert {"Key is in Drawer", "Drawer is closed", "Door is locked"} <= set(mw.get_facts())
    result = mw.achieve("Ann is outside")
    assert names(result) == ["Open Drawer", "Pick Key", "Unlock Door", "Open Door", "Go to Outside"]
    assert {each["status"] for each in result.tasks} == {"planned"}
    assert {"Ann holds Key", "Door is open"} <= set(mw.get_facts(result.frames[1]))
    go_to(result.frames[1])
    assert standing_place(ann)[:2] == pytest.approx(bpy.data.objects["Outside"].location[:2], abs=0.1)


@pytest.mark.parametrize(
    "goal", ["Ann has the cup", pytest.param("the cup is on the table", marks=pytest.mark.slow)]
)
def test_the_box_that_blocks_the_cup_is_put_aside(goal):
    empty_file()
    fetch_key.build_pantry()
    ann = mw.add_mannequin("Ann", 1.72)
    result = mw.achieve(goal)
    assert names(result)[:3] == ["Pick Box", "Put Box aside", "Pick Cup"]
    assert '"Box" seemed to be in the way' in result.warnings[0]
    facts = mw.get_facts(result.frames[1])
    assert any(each.startswith("Box is on") for each in facts)
    assert ("Cup is on Table" if "table" in goal else "Ann holds Cup") in facts
    if "table" in goal:
        movers = [bpy.data.objects[name] for name in ("Box", "Cup")]
        assert not beyond_limits(asdict(measure(ann, result.frames, travelling=True, movers=movers)))


def test_a_goal_again_replaces_its_tasks_and_a_stop_brings_them_back(study):
    first, cup = mw.achieve("the cup is on the stand"), bpy.data.objects["Cup"]
    x, _, z = matrix_at(cup, first.frames[1])[:3, 3]
    assert 0.14 < x < 0.56
    assert z == pytest.approx(0.9, abs=0.004)
    go_to(1)
    before = state()
    assert not any(each["replanned"] for each in mw.achieve("Cup on Stand.").tasks)
    assert state() == before

    cup.location.y -= 0.04
    bpy.context.view_layer.update()
    mw.check_shot()
    before, steps = state(), achieving.achieve("the cup is on the stand", None, 0)
    next(each for each in steps if each.stage.startswith("Put Cup"))  # the pick has been planned anew
    steps.close()
    assert state() == before

    cup.location = (0.3, -0.5, 0.9)
    assert "true already" in mw.achieve("the cup is on the stand").warnings[0]
    assert (names(), list(bpy.data.actions), bpy.data.objects.get("Cup on Stand")) == ([], [], None)


def test_a_failure_leaves_the_lists_and_the_animation_as_they_were(study):
    study.keyframe_insert("location", frame=1)
    mw.set_tasks([{"kind": "wait", "seconds": 0.5}])
    far = SWITCH_ON | {"tasks": [*SWITCH_ON["tasks"], {"kind": "pick", "object": "Cup", "mass": 500}]}
    before = state()
    with pytest.raises(mw.PlanningError, match='could not switch on "Lamp"'):
        mw.achieve("the lamp is lit", actions=[far])
    assert state() == before


def test_a_saved_action_is_used_from_the_sidebar_after_the_tasks_of_others(study, registered, tmp_path):
    mw.set_actions([SWITCH_ON])
    bob = mw.add_mannequin("Bob", 1.8, (3, 3, 0))
    mw.set_tasks([{"character": bob, "kind": "wait", "name": "Dawdle", "seconds": 1}])
    bpy.context.scene.motionwright_goal.text = "the lamp is lit"
    reopen(save(tmp_path / "study.blend"))
    assert mw.get_actions() == [SWITCH_ON]
    assert bpy.ops.motionwright.achieve() == {"FINISHED"}
    dawdle, wait, reach = mw.check_shot()
    assert (wait["name"], reach["name"]) == ("Wait for Dawdle", "Switch on Lamp")
    assert mw.get_tasks()[2]["target"] == "Button"
    assert reach["frames"][0] >= dawdle["frames"][1]
    assert "Lamp is lit" not in mw.get_facts(1)
    assert "Lamp is lit" in mw.get_facts(reach["frames"][1])


def test_a_job_has_a_goal_and_actions(study, tmp_path):
    save(tmp_path / "study.blend")
    (job := tmp_path / "job.toml").write_text(
        'scene = "study.blend"\noutput = "out.blend"\ngoal = "the mannequin is announced"\n'
        '[[action]]\nname = "ring"\neffects = "?who is announced"\n'
        '[[action.task]]\nkind = "reach"\ntarget = "Bell Push"\n'
    )
    finish(jobs.run(job))
    report = json.loads((tmp_path / "out.json").read_text())
    assert [(each["name"], each["status"]) for each in report["tasks"]] == [("Ring", "ok")]


def test_bad_input_changes_nothing(study):
    mw.set_actions([SWITCH_ON])
    before = state()
    for call, message in (
        (lambda: mw.achieve(""), "The goal is empty"),
        (lambda: mw.achieve("the cup is on the dessk"), 'Did you mean "Desk"'),
        (lambda: mw.achieve("the cup is open"), "not known to be a door"),
        (lambda: mw.achieve("the mannequin is outside"), 'Add an Empty named "Outside"'),
        (lambda: mw.achieve("the lamp is lit", seed=-1), "seed must be"),
        (lambda: mw.set_actions([SWITCH_ON | {"tasks": [{"kind": "raech"}]}]), 'Did you mean "reach"'),
        (
            lambda: mw.achieve("lamp is lit", actions=[SWITCH_ON | {"tasks": [{"kind": "reach"}]}]),
            "target is missing",
        ),
    ):
        with pytest.raises(mw.InputError, match=message):
            call()
        assert (state(), mw.get_actions()) == (before, [SWITCH_ON])
    bpy.data.texts[0].from_string("format = 2")
    with pytest.raises(mw.InputError, match="Update Motionwright"):
        mw.get_actions()


def test_a_key_that_is_a_child_of_its_drawer_lies_in_it(character):
    drawer = add_drawer(location=(0, -2, 0), yaw=180)
    add_key().parent = drawer
    facts = mw.get_facts()
    assert "Key is in Drawer" in facts
    assert not [each for each in facts if "Handle" in each]
