from itertools import combinations

import bpy
import numpy as np
import pytest

import motionwright
from motionwright.addon.launch import launch
from motionwright.addon.request import make_request
from motionwright.planning_core.progress import finish
from support.scenes import NEAR, play, reopen, save, snapshot
from support.standard import assert_meets_standard, assert_palm_on

pytestmark = pytest.mark.alternate


def test_takes_differ_and_each_meets_the_standard(character):
    result = motionwright.reach(character, NEAR, hand="right", takes=4)
    assert character.animation_data.action == result.action == result.takes[0]
    ends = []
    for number, action in enumerate(result.takes, 1):
        motionwright.show_take(character, number)
        last = int(action.frame_range[1])
        assert_meets_standard(character, (1, last), hand="hand.R", free_space=True)
        assert_palm_on(character, "hand.R", NEAR, last)
        ends.append(play(character, [last])[0, :, :3, 3])
    assert len(ends) == 4
    assert all(np.linalg.norm(a - b, axis=1).max() > 0.03 for a, b in combinations(ends, 2))


def test_takes_survive_saving_until_one_is_kept(character, registered, tmp_path):
    motionwright.reach(character, NEAR, takes=3)
    reopen(save(tmp_path / "takes.blend"))
    bpy.ops.motionwright.show_take(number=2)
    bpy.ops.motionwright.keep_take()
    assert bpy.data.actions.keys() == ["Mannequin Reach Take 2"]
    with pytest.raises(motionwright.InputError, match="not playing a take"):
        motionwright.keep_take("Mannequin")


def test_keeping_a_take_spares_one_that_the_user_copied_or_uses(character):
    _, second, third = motionwright.reach(character, NEAR, takes=3).takes
    copy = second.copy()
    character.animation_data.nla_tracks.new().strips.new("Third", 100, third)
    motionwright.keep_take(character)
    assert sorted(bpy.data.actions.keys()) == sorted(["Mannequin Reach Take 1", copy.name, third.name])


def test_takes_need_an_action_each(character):
    with pytest.raises(motionwright.InputError, match='takes needs output = "action"'):
        motionwright.reach(character, NEAR, takes=2, output="strip")


def test_undo_removes_a_plan_and_redo_brings_it_back(character, registered):
    bpy.ops.ed.undo_push(message="Before")
    bpy.ops.motionwright.reach(target_location=NEAR, takes=2)
    bpy.ops.ed.undo_push(message="Planned")
    bpy.ops.ed.undo()
    assert not bpy.data.actions
    bpy.ops.ed.redo()
    assert len(bpy.data.actions) == 2
    bpy.ops.motionwright.show_take(number=2)
    assert bpy.ops.motionwright.reach(target_location=NEAR) == {"FINISHED"}


def test_loading_another_file_in_mid_plan_changes_nothing_in_it(character):
    steps = launch(make_request(bpy.context.scene, "reach", character, {"target": NEAR}))
    while next(steps).stage != "Finding a posture":
        pass
    bpy.ops.wm.read_factory_settings(use_empty=True)
    motionwright.add_mannequin(location=(1, 0, 0))
    before = snapshot()
    with pytest.raises(motionwright.InputError, match="changed or deleted"):
        finish(steps)
    assert snapshot() == before
