"""The measurer must notice each fault, or passing it would mean nothing."""

import pytest

from motionwright.addon.demos.sets import add_boxes
from support.scenes import key_turns
from support.standard import measure, speed_profile


def key_locations(owner, locations):
    for frame, location in locations.items():
        owner.location = location
        owner.keyframe_insert("location", frame=frame)


def test_sliding_through_a_board_between_frames_is_noticed(character):
    add_boxes("Board", [((-2, -1.02, 0.5), (2, -0.98, 2))])
    key_locations(character, {1: (0, 0, 0), 2: (0, -2, 0)})
    found = measure(character, (1, 2))
    assert found.skin_depth_mm == pytest.approx(20, abs=1)
    assert found.bone_crossings == 1
    assert found.skate_cm_s == pytest.approx(200 * 24, rel=0.01)


def test_a_flipped_key_and_a_pop_are_noticed(character):
    key_turns(character, "head", {1: 0, 2: 20, 3: 380})
    found = measure(character, (1, 2))
    assert found.quaternion_flips == 1
    assert found.snap_deg_s2 == pytest.approx(20 * 24**2, rel=0.01)


def test_a_dislocated_limb_is_noticed(character):
    key_locations(character.pose.bones["thigh.L"], {1: (0, 0, 0), 3: (0, 0.05, 0)})
    assert measure(character, (1, 3)).stretch_mm > 10


def test_a_halting_movement_has_two_speed_peaks(character):
    key_turns(character, "upper_arm.R", {1: 0, 11: 30, 14: 30, 24: 60})
    assert speed_profile(character, "hand.R", (1, 24))[0] == 2
