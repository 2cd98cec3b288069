"""Where a reach ends, and how much of the body it takes."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from motionwright.planning_core.body import coordinates as co
from motionwright.planning_core.body.body import build_body
from motionwright.planning_core.body.whole_body import WholeBody
from motionwright.planning_core.fields import Target
from motionwright.planning_core.geometry.rotations import angle_between, norm
from motionwright.planning_core.geometry.world import World
from motionwright.planning_core.motion.timing import snap
from motionwright.planning_core.progress import finish
from support.figures import ARMS_DOWN, FINGERS, T_POSE, box, room, shelf, turn

NEAR, LOW = (-0.25, -0.4, 1.2), (-0.2, -0.4, 0.1)
TARGETS = [NEAR, LOW, (-0.2, -0.25, 1.95), (-0.1, -0.95, 1.1), (-0.85, 0, 1.2), (0.3, -0.4, 1.3)]


def miss(body, motion, side, target):
    return norm(body.palm(motion.poses[-1], side) - target)


def bend(rig, poses, *bones):
    a, b, c = (poses.positions[..., rig[bone], :] for bone in bones)
    return np.degrees(angle_between(b - a, c - b))


@pytest.mark.parametrize("target", TARGETS, ids=str)
def test_a_reach_arrives_on_still_feet_in_balance_and_within_limits(reach, rig, body, whole, target):
    poses = (motion := reach(target, hand="right")).poses
    assert miss(body, motion, 1, target) < 0.005
    assert_allclose(poses.positions[0], rig.heads, atol=1e-6)
    feet = [rig["foot.L"], rig["toe.L"], rig["foot.R"], rig["toe.R"]]
    assert np.abs(poses.positions[:, feet] - rig.heads[feet]).max() < 1e-6
    centres = sum(mass * poses.carry(rig.skeleton, joint, at) for joint, mass, at in body.masses)[:, :2]
    soles = rig.vertices[rig.vertices[:, 2] < 0.02, :2]
    assert ((centres > soles.min(0)) & (centres < soles.max(0))).all()
    assert bend(rig, poses, "upper_arm.R", "forearm.R", "hand.R").max() < 150
    assert bend(rig, poses, "thigh.R", "shin.R", "foot.R").max() < 150
    end = WholeBody(body, room(), poses[-1]).start
    arms = co.ARMS.ravel()
    assert_allclose(whole.space.limits.clip(end)[arms], end[arms], atol=0.06)
    assert np.degrees(snap(rig.skeleton, poses, 24)) < 8000


def test_a_near_target_takes_only_the_arm(reach, rig):
    poses = reach(NEAR).poses
    assert norm(poses.positions[:, rig["neck"]] - rig.head("neck")).max() < 0.05
    assert np.ptp(bend(rig, poses, "thigh.R", "shin.R", "foot.R")) < 8


def test_a_target_by_the_floor_takes_a_squat(reach, rig):
    end = reach(LOW).poses[-1]
    assert bend(rig, end, "thigh.R", "shin.R", "foot.R") > 60
    assert end.positions[rig["hips"], 2] < 0.75


@pytest.mark.parametrize(("side", "x"), [(0, 0.35), (1, -0.35)])
def test_auto_takes_the_nearer_hand(reach, body, side, x):
    assert miss(body, reach((x, -0.4, 1.2)), side, (x, -0.4, 1.2)) < 0.005


def test_both_hands_take_a_target_each(reach, body):
    left = Target("Left", np.array([0.3, -0.35, 1.45]))
    motion = reach(NEAR, hand="both", left_target=left)
    assert miss(body, motion, 0, left.position) < 0.005
    assert miss(body, motion, 1, NEAR) < 0.005


def test_both_hands_take_one_target_between_them(reach, body):
    end = reach((0, -0.4, 1.2), hand="both").poses[-1]
    left, right = body.palm(end, 0), body.palm(end, 1)
    assert_allclose(0.5 * (left + right), (0, -0.4, 1.2), atol=0.005)
    assert 0 < left[0] - right[0] < 0.1


@pytest.mark.parametrize(("side", "hand", "sign"), [(0, "left", 1), (1, "right", -1)])
@pytest.mark.parametrize("roll", [0, 90, 150])
def test_the_hand_takes_the_targets_rotation(reach, body, side, hand, sign, roll):
    rotation = turn(0, sign * roll, 0) @ turn(0, 0, 180)
    target = Target("Handle", np.array([0.22 * sign, -0.45, 1.2]), rotation)
    motion = reach(target, hand=hand, orient=True)
    turned = motion.poses.rotations[-1, body.anatomy.arms[side].end]
    assert miss(body, motion, side, target.position) < 0.005
    assert np.degrees(angle_between(turned @ body.hands[side].direction, rotation[:, 1])) < 2
    assert np.degrees(angle_between(turned @ body.hands[side].normal, -rotation[:, 2])) < 2


def test_the_palm_lies_on_an_object_that_is_the_target(reach, body):
    world = room(box("Crate", (-0.3, -0.6, 1.0), (-0.1, -0.4, 1.2)))
    palm = body.palm(reach(Target("Crate", np.array([-0.2, -0.5, 1.1]), None, "Crate"), world).poses[-1], 1)
    assert world.nearest(palm, palm, 1.0).distances[0] < 0.008
    assert world.encloser(palm, np.array([0, 0, 1.0])) is None


@pytest.mark.parametrize("first", [NEAR, LOW], ids=["standing", "squatting"])
def test_a_reach_continues_from_the_end_of_another(reach, body, first):
    end = reach(first).poses[-1]
    motion = reach((0.25, -0.35, 1.5), pose=end, hand="left")
    assert_allclose(motion.poses.positions[0], end.positions, atol=1e-5)
    assert_allclose(motion.poses.rotations[0], end.rotations, atol=1e-4)
    assert miss(body, motion, 0, (0.25, -0.35, 1.5)) < 0.005


def test_a_seated_body_stays_on_its_seat(reach, rig, body):
    legs = {f"{bone}.{side}": (x, 0, 0) for bone, x in (("thigh", -90), ("shin", 90)) for side in "LR"}
    pose, target = rig.pose(legs, (0, 0, -0.415)), (-0.2, -0.7, 0.85)
    motion = reach(target, room(box("Seat", (-0.2, -0.25, 0), (0.2, 0.2, 0.43))), pose)
    still = [rig["hips"], rig["shin.L"], rig["foot.R"]]
    assert np.abs(motion.poses.positions[:, still] - pose.positions[still]).max() < 1e-9
    assert miss(body, motion, 1, target) < 0.005


@pytest.mark.parametrize("target", [NEAR, LOW], ids=["near", "low"])
@pytest.mark.parametrize("floor", [0.01, None], ids=["soles 1 cm deep", "no floor"])
def test_the_floor_need_not_meet_the_soles(reach, body, floor, target):
    assert miss(body, reach(target, room(floor=floor) if floor else World()), 1, target) < 0.005


BODIES = {
    "no skin": lambda rig: finish(build_body(rig.skeleton)),
    "no hands": lambda rig: rig.without("hand", *FINGERS).body,
    "no clavicles or neck": lambda rig: rig.without("shoulder", "neck").body,
    "no spine or head": lambda rig: rig.without("spine", "chest", "neck", "head").body,
    "T-pose": lambda rig: rig.resting_in(T_POSE).body,
    "arms down": lambda rig: rig.resting_in(ARMS_DOWN).body,
}


@pytest.mark.parametrize("kind", BODIES)
def test_other_rigs_reach_into_a_shelf(reach, rig, kind):
    body, target = BODIES[kind](rig), (-0.33, -0.55, 1.3)
    assert miss(body, reach(target, room(shelf()), body=body, hand="right"), 1, target) < 0.005


@pytest.mark.parametrize(("scale", "facing", "x"), [(0.02, 90, 0), (50, 180, 0), (1, -37, 7000)])
def test_size_facing_and_place_do_not_matter(reach, rig, scale, facing, x):
    def place(points):
        return scale * points @ turn(0, 0, facing).T + (x, 0, 0)

    world = World([each._replace(triangles=place(each.triangles)) for each in room(shelf()).obstacles])
    body, target = rig.warped(place).body, place(np.array([-0.33, -0.55, 1.3]))
    assert miss(body, reach(target, world, body=body, hand="right"), 1, target) < 0.005 * scale
