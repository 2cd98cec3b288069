import numpy as np
import pytest
from numpy.testing import assert_allclose

from motionwright.planning_core.body import coordinates as co
from motionwright.planning_core.body.clearance import Margins
from motionwright.planning_core.body.jacobian import damped_least_squares
from motionwright.planning_core.body.linkage import forward_kinematics
from motionwright.planning_core.body.sensorimotor import natural_swivel, predicted_arm
from motionwright.planning_core.geometry.rotations import angle_between, apply, norm, reject, unit
from motionwright.planning_core.geometry.world import World

both_sides = pytest.mark.parametrize("side", [0, 1], ids=["left", "right"])
MARGINS = Margins(np.zeros(9), np.zeros(9), 0.0, 0.0)


def measure(whole, side, values):
    """Return the palms and elbows from the shoulder, and the hand frames, of (N, 7) arm coordinates."""
    arm, qs = whole.arms[side], np.tile(whole.start, (len(values), 1))
    qs[:, co.ARMS[side, co.RAISE :]] = values
    poses = whole.poses(qs)
    palms, elbows = whole.body.palm(poses, side), poses.positions[:, arm.limb.lower]
    return palms - arm.shoulder, elbows - arm.shoulder, poses.rotations[:, arm.limb.end] @ arm.hand_axes


def random_arms(rng):
    return rng.uniform((-1, -1, -1.5, 0.5, -1.4, -0.8, -0.3), (1, 1, 1.5, 2.4, 1.4, 0.8, 0.3), (200, 7))


@both_sides
def test_the_palm_lands_on_a_position_with_the_given_wrist(whole, rng, side):
    values = random_arms(rng)
    palms, elbows, _ = measure(whole, side, values)
    solved = whole.arms[side].solve(palms, elbows, values[:, 4:])
    assert_allclose(measure(whole, side, solved)[0], palms, atol=1e-5)
    assert_allclose(solved[:, 3:], values[:, 3:], atol=1e-4)


@both_sides
def test_oriented_ik_recovers_position_and_rotation(whole, rng, side):
    palms, elbows, hands = measure(whole, side, random_arms(rng))
    found = measure(whole, side, whole.arms[side].solve_oriented(palms, elbows, hands))
    assert_allclose(found[0], palms, atol=1e-5)
    assert_allclose(found[2], hands, atol=1e-5)


@both_sides
def test_swivel_swings_the_elbow_outwards_round_a_still_palm(whole, side):
    arm, swivels = whole.arms[side], np.radians([0, 20, 50, 90])
    offsets = np.tile([0, -0.45, 0], (4, 1))
    directions = arm.elbow_directions(np.eye(3), unit(offsets), swivels)
    palms, elbows, _ = measure(whole, side, arm.solve(offsets, directions, np.zeros(3)))
    assert_allclose(palms, offsets, atol=1e-5)
    across = reject(elbows, unit(offsets))
    assert_allclose(angle_between(across[0], across), swivels, atol=1e-4)
    assert unit(across[0])[2] < -0.98
    assert unit(across[-1]) @ arm.axes[:, 0] > 0.98


@both_sides
def test_a_target_out_of_range_gets_a_straight_arm_that_points_at_it(whole, side):
    far = np.array([[0.3, -2, 0.2]])
    solved = whole.arms[side].solve(far, np.array([[0, 0, -1.0]]), np.zeros(3))
    palm = measure(whole, side, solved)[0]
    assert angle_between(palm, far) < 1e-4
    assert norm(palm) > 0.98 * whole.arms[side].reach


def test_the_sensorimotor_model_gives_its_test_vector():
    elbow, wrist = predicted_arm(40.0, 0.0, 0.0)
    assert_allclose(elbow, (4.4, 18.8, -23.0), atol=0.06)
    assert_allclose(wrist, (0.6, 40.3, -10.9), atol=0.06)


def test_the_natural_swivel_is_moderate_everywhere(rng):
    targets = np.vstack([np.zeros(3), np.eye(3), -np.eye(3), rng.uniform(-1, 1, (500, 3))])
    swivels = np.degrees(natural_swivel(targets))
    assert np.abs(swivels).max() < 60
    assert np.median(swivels) > 0


def tips(space, qs):
    frames = forward_kinematics(space.collider.linkage, qs, [5])
    return frames.positions[..., 0, :] + apply(frames.rotations[..., 0, :, :], np.array([0, 0, 0.2]))


def test_damped_least_squares_reaches_targets_of_a_six_joint_chain(chain, rng):
    space, goals = chain(World()), rng.uniform(-1.5, 1.5, (40, 6))
    targets, starts = tips(space, goals), goals + rng.normal(0, 0.4, goals.shape)
    qs, _ = damped_least_squares(
        space, MARGINS, lambda qs: 50 * (tips(space, qs) - targets[:, None]), starts, np.arange(6), 60
    )
    assert norm(tips(space, qs) - targets).max() < 1e-3


def test_damped_least_squares_keeps_limits_and_held_joints(chain):
    space, start = chain(World()), np.full((1, 6), 0.1)
    space.limits.high[1] = 0.2
    target = tips(space, np.array([0.1, 1.2, 0.8, 0.1, 0.1, 0.1]))
    qs, costs = damped_least_squares(
        space, MARGINS, lambda qs: 50 * (tips(space, qs) - target), start, np.array([1, 2, 4]), 60
    )
    assert qs[0, 1] == 0.2
    assert (qs[0, [0, 3, 5]] == 0.1).all()
    assert norm(tips(space, qs) - target) < 0.2 * norm(tips(space, start) - target)
    assert_allclose(costs, (50 * norm(tips(space, qs) - target)) ** 2)
