"""Long motions are tried on a stand-in, which must show what the scene would and leave nothing behind."""

import bpy
import numpy as np
import pytest

from motionwright import InputError, wait
from motionwright.addon.baking import bake
from motionwright.addon.baking.playback import PLAYING
from motionwright.addon.baking.stand_in import play_alone
from motionwright.addon.demos.sets import add_marker
from motionwright.addon.demos.time import key_steadily
from motionwright.addon.launch import launch
from motionwright.addon.request import make_request
from motionwright.addon.rig import read_rig
from motionwright.planning_core.progress import finish
from support.scenes import go_to, key_turns, keys, snapshot

pytestmark = pytest.mark.alternate
FRAMES = np.arange(1, 30)


@pytest.fixture(autouse=True)
def work_in_progress(character):
    key_turns(character, "head", {1: 0, 30: 10})
    go_to(7)
    character.pose.bones["head"].rotation_quaternion = (0.99, 0, 0.1, 0)


def rehearsing():
    """Return the steps of a long wait, with its stand-in made."""
    steps = launch(make_request(bpy.context.scene, "wait", "Mannequin", {"seconds": 4}))
    next(each for each in steps if each == PLAYING and len(bpy.data.scenes) == 2)
    return steps


def alone(character):
    rig = read_rig(character, bpy.context.evaluated_depsgraph_get())
    return rig, play_alone(
        bpy.context.scene, character, FRAMES, lambda graph: rig.evaluated(character, graph)
    )


def test_an_armature_plays_alone_as_in_its_scene(character):
    key_steadily(cart := add_marker("Cart", (0, 0, 0)), "location", {1: (0, 0, 0), 30: (2, 0, 0)})
    character.parent = cart
    rig, played = alone(character)
    for frame, matrices in zip(FRAMES.tolist(), played, strict=True):
        go_to(frame)
        assert np.array_equal(matrices, rig.evaluated(character))
    assert len(bpy.data.scenes) == 1


def test_it_is_not_played_alone_if_a_script_may_pose_it(character):
    bpy.app.handlers.frame_change_pre.append(handler := lambda *_: None)
    try:
        assert alone(character)[1] is None
    finally:
        bpy.app.handlers.frame_change_pre.remove(handler)


def test_nor_if_a_driver_reads_the_active_scene(character):
    character.driver_add("location", 0).driver.variables.new().type = "CONTEXT_PROP"
    assert alone(character)[1] is None


def test_stopping_a_rehearsal_changes_nothing():
    before, steps = snapshot(), rehearsing()
    next(each for each in steps if len(bpy.data.actions) == 2)
    steps.close()
    bpy.context.view_layer.update()
    assert snapshot() == before
    assert len(bpy.data.scenes) == 1


def test_the_keys_are_the_same_if_the_stand_in_is_deleted(character, monkeypatch):
    def planned(steps):
        result = keys(finish(steps).action)
        assert (len(bpy.data.scenes), len(bpy.data.armatures), character.data.users) == (1, 1, 1)
        character.animation_data.action = earlier
        go_to(7)
        return result

    earlier, results = character.animation_data.action, []
    go_to(7)
    with monkeypatch.context() as patch:
        patch.setattr(bake, "playback_fault", lambda *_: pytest.fail("The rehearsal was of no use."))
        results.append(planned(rehearsing()))
    steps = rehearsing()
    bpy.data.scenes.remove(next(each for each in bpy.data.scenes if each != bpy.context.scene))
    results.append(planned(steps))
    assert results[0] == results[1]


def stiffen(character):
    limit = character.pose.bones["chest"].constraints.new("LIMIT_ROTATION")
    limit.name, limit.owner_space = "Stiff", "LOCAL"
    limit.use_limit_x = limit.use_limit_y = limit.use_limit_z = True
    for name in ("upper_arm.R", "forearm.R"):
        character.pose.bones[name].constraints.copy(limit)


def test_a_constraint_that_fights_a_long_motion_is_named(character):
    stiffen(character)
    before = snapshot()
    with pytest.raises(InputError, match="Stiff"):
        wait(character, seconds=4)
    assert snapshot() == before


def test_what_only_the_real_armature_does_is_still_found(character):
    steps = rehearsing()
    track = character.animation_data.nla_tracks.new()
    track.strips.new("Earlier", 1, character.animation_data.action)
    track.is_solo = True
    go_to(7)
    character.pose.bones["head"].rotation_quaternion = (0.99, 0, 0.1, 0)
    with pytest.raises(InputError, match="does not follow the plan"):
        finish(steps)
