"""The measurer must notice each fault, or passing it would mean nothing."""

import pytest

from motionwright.addon.demos.sets import add_boxes
from support.scenes import key_turns
from support.standard import beyond_limits, measure, measure_travel, speed_profile

pytestmark = pytest.mark.alternate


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


def test_gliding_on_a_platform_and_stopping_short_are_noticed(character):
    add_boxes("Platform", [((-2, -2, 0), (2, 2, 3))])
    key_locations(character, {1: (0, 0, 3), 2: (0, -0.01, 3)})
    excesses = beyond_limits(measure_travel(character, (1, 2), (0.3, -0.06, 3)))
    assert excesses == pytest.approx({"skate_cm_s": 24, "end_error_cm": 30}, rel=0.03)


def test_hovering_is_noticed(character):
    key_locations(character, {1: (0, 0, 0.03), 2: (0, 0, 0.03)})
    assert beyond_limits(measure_travel(character, (1, 2), (0, 0, 0))).keys() == {"skate_cm_s"}


@pytest.mark.parametrize(("height", "pressed"), [(0.5, "sole_depth_mm"), (1.3, "skin_depth_mm")])
def test_a_knee_may_press_deeper_than_a_chest(character, height, pressed):
    add_boxes("Bar", [((-0.2, -0.42, height - 0.03), (0.2, -0.38, height + 0.03))])
    key_locations(character, {1: (0, 0, 0), 2: (0, -0.4, 0)})
    found = measure_travel(character, (1, 2), (0, -0.4, 0))
    assert [name for name in ("skin_depth_mm", "sole_depth_mm") if found[name] > 0.1] == [pressed]
