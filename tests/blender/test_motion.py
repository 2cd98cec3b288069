"""The demos, and each option of a reach, judged by what Blender plays."""

import bpy
import numpy as np
import pytest
from mathutils import Euler, Vector

from motionwright import reach
from motionwright.addon.demos import reach as demo
from motionwright.addon.demos.sets import add_marker
from support.scenes import NEAR, empty_file, go_to, play, span
from support.standard import assert_meets_standard, assert_palm_on

pytestmark = pytest.mark.once


def test_the_reach_demo_meets_the_standard():
    empty_file()
    character, moments = demo.play()
    assert_meets_standard(character, (moments[0], moments[-1]), hand="hand.R")
    assert_palm_on(character, "hand.R", bpy.data.objects["Target"].location, moments[-1])


def test_the_tour_demo_meets_the_standard():
    empty_file()
    character, moments = demo.play_tour()
    assert_meets_standard(character, (moments[0], moments[-1]), gripping=True)


@pytest.mark.parametrize(
    "target", [NEAR, (-0.2, -0.25, 1.9), (-0.25, -0.4, 0.3)], ids=["near", "high", "low"]
)
def test_a_reach_in_free_space_is_one_smooth_stroke(character, target):
    result = reach(character, target, hand="right")
    assert_meets_standard(character, result.frames, hand="hand.R", free_space=True)
    assert_palm_on(character, "hand.R", target, result.frames[1])
    assert result.palms["right"] == pytest.approx(target, abs=0.002)


def test_both_hands_take_a_target_each(character):
    left = (0.2, -0.4, 1.4)
    result = reach(character, NEAR, hand="both", left_target=left)
    assert_palm_on(character, "hand.R", NEAR, result.frames[1])
    assert_palm_on(character, "hand.L", left, result.frames[1])


def test_orient_turns_the_hand_as_the_target_turns(character):
    target, turns = add_marker("Target", NEAR), []
    for angles in ((0, 0, 3.1), (0.2, 0.6, 3.4)):
        target.rotation_euler = angles
        go_to(reach(character, target, hand="right", orient=True, start_frame=1).frames[1])
        turns.append(Euler(angles).to_matrix().inverted() @ character.pose.bones["hand.R"].matrix.to_3x3())
    assert np.array(turns[0]) == pytest.approx(np.array(turns[1]), abs=np.radians(2))
    assert (turns[0] @ Vector((0, 1, 0))).y > 0.95


def test_the_hand_arrives_on_the_given_frame_holds_and_returns(character):
    result = reach(character, NEAR, arrival=50, hold=0.5, go_back=True, relax=False, start_frame=10)
    assert result.phases == {"reach": (10, 50), "hold": (50, 62), "return": (62, result.frames[1])}
    assert np.ptp(play(character, span(result.phases["hold"])), axis=0).max() < 1e-4
    start, end = play(character, result.frames)
    assert end == pytest.approx(start, abs=1e-3)
    assert_palm_on(character, "hand.R", NEAR, 50)


@pytest.mark.parametrize(("fps", "base"), [(24, 1), (30, 1.001), (6, 0.1)])
def test_seconds_follow_the_frame_rate_and_its_base(character, fps, base):
    natural = reach(character, NEAR).frames[1] - 1
    bpy.context.scene.render.fps, bpy.context.scene.render.fps_base = fps, base
    phases = reach(character, NEAR, hold=2).phases
    assert len(span(phases["hold"])) - 1 == round(2 * fps / base)
    assert (phases["reach"][1] - 1) / (fps / base) == pytest.approx(natural / 24, abs=0.1)
