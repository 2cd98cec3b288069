"""Keys go to a new, ordinary action, and what was there before is kept."""

import bpy
import numpy as np
import pytest

from motionwright import reach
from support.scenes import NEAR, curves, go_to, key_turns, keys, play, reopen, save, span
from support.standard import assert_meets_standard, assert_palm_on


@pytest.fixture
def old_action(character):
    key_turns(character, "upper_arm.R", {1: 0, 12: 25, 40: -10})
    key_turns(character, "spine", {1: 0, 30: 10})
    character.animation_data.action.name = "Old"
    return character.animation_data.action


def test_the_action_plays_after_reopening_without_the_addon(character, tmp_path):
    frames = span(reach(character, NEAR).frames)
    before = play(character, frames)
    reopen(save(tmp_path / "shot.blend"))
    assert not hasattr(bpy.context.scene, "motionwright")
    assert np.abs(play(bpy.data.objects["Mannequin"], frames) - before).max() < 1e-6
    assert_palm_on(bpy.data.objects["Mannequin"], "hand.R", NEAR, frames[-1])


def test_curves_are_grouped_by_bone(character):
    found = curves(reach(character, NEAR).action)
    assert found
    assert all(path.startswith(f'pose.bones["{curve.group.name}"]') for (path, _), curve in found.items())


def test_the_old_action_survives_unchanged_and_is_saved(character, old_action, tmp_path):
    before = keys(old_action)
    result = reach(character, NEAR, start_frame=20)
    assert character.animation_data.action == result.action != old_action
    reopen(save(tmp_path / "shot.blend"))
    assert keys(bpy.data.actions["Old"]) == before


@pytest.mark.parametrize("start", [12, 20, 60], ids=["on a key", "between keys", "after the keys"])
def test_frames_up_to_the_start_play_as_before(character, old_action, start):
    before = play(character, range(1, start + 1))
    go_to(5)
    result = reach(character, NEAR, start_frame=start)
    assert bpy.context.scene.frame_current == 5
    assert np.abs(play(character, range(1, start + 1)) - before).max() < 1e-4
    assert_meets_standard(character, result.frames)


@pytest.mark.parametrize("blend", ["REPLACE", "COMBINE"])
def test_nla_strips_play_until_the_start_and_are_not_applied_twice(character, old_action, blend):
    animation = character.animation_data
    strip = animation.nla_tracks.new().strips.new("Old", 4, old_action)
    strip.scale, strip.blend_type, animation.action = 1.5, blend, None
    before = play(character, range(1, 21))
    result = reach(character, NEAR)
    assert np.abs(play(character, range(1, 21)) - before).max() < 1e-4
    assert (strip.action, strip.mute, strip.blend_type) == (old_action, False, blend)
    assert_palm_on(character, "hand.R", NEAR, result.frames[1])


def test_the_motion_starts_from_an_unkeyed_pose(character):
    character.pose.bones["forearm.R"].rotation_quaternion = (0.9, 0.3, 0, 0)
    before = play(character, [1])
    reach(character, NEAR)
    assert np.abs(play(character, [1]) - before).max() < 1e-5


def test_the_scene_grows_to_hold_the_motion(character):
    result = reach(character, NEAR, start_frame=245)
    assert bpy.context.scene.frame_end == result.frames[1] > 250
