"""How a reach unfolds."""

import re

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from motionwright.planning_core.errors import PlanningError
from motionwright.planning_core.geometry.rotations import norm, to_vectors
from support.figures import ARMS_DOWN, T_POSE, room, shelf

TARGET = (-0.45, -0.35, 1.3)


def turned(rig, motion, bone):
    """Return a bone's degrees from rest against its parent, in each frame."""
    return np.degrees(norm(to_vectors(motion.poses.local_rotations(rig.skeleton)[:, rig[bone]])))


@pytest.mark.parametrize("start", [{}, T_POSE, ARMS_DOWN], ids=["A-pose", "T-pose", "arms down"])
@pytest.mark.parametrize("target", [TARGET, (-0.2, -0.3, 1.85), (-0.2, -0.4, 0.2)], ids=str)
def test_the_hand_has_one_bell_shaped_speed_peak(reach, rig, body, start, target):
    speeds = norm(np.diff(body.palm(reach(target, pose=rig.pose(start)).poses, 1), axis=0))
    middle = speeds[1:-1]
    assert ((middle > speeds[:-2]) & (middle >= speeds[2:]) & (middle > 0.05 * speeds.max())).sum() == 1
    assert 1.6 < speeds.max() / speeds[speeds > 0.01 * speeds.max()].mean() < 2.1


def test_the_head_leads_the_hand(reach, rig, body):
    motion = reach(TARGET)
    head, palms = turned(rig, motion, "head"), body.palm(motion.poses, 1)
    hand = norm(palms - palms[0])
    assert head[-1] > 10
    assert (head > 0.5 * head[-1]).argmax() + 2 <= (hand > 0.5 * hand[-1]).argmax()


def test_without_look_the_head_is_left_alone(reach, rig):
    assert turned(rig, reach(TARGET, look=False), "head").max() < 1


@pytest.mark.parametrize("frames", [24, 48, 240])
def test_the_palm_arrives_on_the_given_frame(reach, body, frames):
    motion = reach(TARGET, arrival=frames / 24)
    misses = norm(body.palm(motion.poses, 1) - TARGET)
    assert (len(motion), motion.phases) == (frames + 1, (("reach", 0, frames),))
    assert misses[-1] < 0.005 < misses[-frames // 4]


def test_too_early_an_arrival_names_one_that_works(reach):
    with pytest.raises(PlanningError, match="too soon") as caught:
        reach(TARGET, arrival=2 / 24)
    assert caught.value.stage == "timing"
    frames = int(re.search(r"needs (\d+) frames", str(caught.value))[1])
    assert len(reach(TARGET, arrival=frames / 24)) == frames + 1


def test_a_hold_keeps_the_pose(reach):
    motion = reach(TARGET, hold=0.5)
    label, first, last = motion.phases[-1]
    assert (label, last - first, last) == ("hold", 12, len(motion) - 1)
    assert np.ptp(motion.poses.positions[first:], axis=0).max() == 0
    assert (("hand", 1), first, last) in motion.contacts


def test_a_return_without_relaxing_ends_in_the_starting_pose(reach, rig):
    motion = reach(TARGET, hold=0.25, go_back=True, relax=False)
    assert [phase.label for phase in motion.phases] == ["reach", "hold", "return"]
    assert_allclose(motion.poses.positions[-1], rig.heads, atol=1e-5)


def test_a_return_to_a_t_pose_lets_both_arms_hang(reach, rig):
    end = reach(TARGET, pose=rig.pose(T_POSE), go_back=True).poses[-1]
    assert end.positions[[rig["hand.L"], rig["hand.R"]], 2].max() < 0.95


def test_the_idle_arm_and_its_fingers_relax(reach, rig):
    motion = reach(TARGET, pose=rig.pose(T_POSE))
    assert motion.poses.positions[-1, rig["hand.L"], 2] < 0.95
    assert turned(rig, motion, "middle.02.L")[-1] > 10


def test_without_relax_the_idle_arm_is_left_alone(reach, rig):
    motion = reach(TARGET, pose=rig.pose(T_POSE), relax=False)
    for bone in ("upper_arm.L", "forearm.L", "middle.02.L"):
        assert np.ptp(turned(rig, motion, bone)) < 2


def test_the_same_seed_gives_the_same_motion(reach):
    first, second = (reach((-0.3, -0.6, 0.7), room(shelf()), seed=5).poses for _ in range(2))
    assert_array_equal(first.rotations, second.rotations)
    assert_array_equal(first.positions, second.positions)
