"""The mannequin stands, walks and runs by its joints alone."""

import mujoco
import numpy as np
import pytest

from motionwright import InputError, PlanningError
from motionwright.planning_core.body.skeleton import Pose
from motionwright.planning_core.fields import Target
from motionwright.planning_core.geometry.world import Obstacle, World
from motionwright.planning_core.physics import engine
from motionwright.planning_core.physics.control.gains import Gains
from motionwright.planning_core.physics.control.orders import Order
from motionwright.planning_core.physics.control.simulation import Simulation
from motionwright.planning_core.physics.simulating.planner import plan_simulate
from motionwright.planning_core.physics.simulating.task import Command, Push, Simulate
from motionwright.planning_core.physics.simulating.tuning import cost, tuned
from motionwright.planning_core.progress import finish
from support.figures import box
from support.simulated import SIDES, Subject, floor
from support.trips import Trip


@pytest.fixture(scope="module")
def subject(rig):
    return Subject(rig.body, rig.pose())


def plan(rig, *obstacles, poses=None, **fields):
    poses = poses or Pose(rig.pose().rotations[None], rig.pose().positions[None])
    return finish(plan_simulate(rig.body, World([floor(), *obstacles]), poses, Simulate(**fields), 24))


def hips(rig, motion):
    return motion.poses.positions[:, rig.body.anatomy.pelvis]


def labels(motion):
    return [phase.label for phase in motion.phases]


def test_the_model_is_the_body_that_mujoco_simulates(subject, rng):
    model = subject.model
    compiled = engine.describe(model, 0.01).compile()
    data = mujoco.MjData(compiled)
    data.qpos[7:] = [rng.uniform(0.6 * each.low, 0.6 * each.high) for each in model.hinges]
    data.qpos[3:7] = (turn := np.abs(rng.normal(size=4))) / np.linalg.norm(turn)
    mujoco.mj_forward(compiled, data)
    assert model.frames(data.qpos)[1] == pytest.approx(data.xpos[1:])
    assert model.centre_of_mass(data.qpos) == pytest.approx(data.subtree_com[1])
    assert model.coordinates(model.poses(data.qpos)) == pytest.approx(data.qpos)
    assert model.mass * model.kilogram == pytest.approx(75 * subject.figure.humanoid.puppet.scale**3)


@pytest.mark.parametrize(
    ("gait", "speed", "seconds"), [("walk", 1.3, 60), ("walk", 0.5, 8), ("run", 3.0, 20)]
)
def test_it_keeps_the_ordered_speed(subject, gait, speed, seconds):
    record = subject.run(gait=gait, speed=speed, end_frame=seconds)
    assert record.states[-1] == gait
    assert subject.speed(record) == pytest.approx(speed, rel=0.15)
    assert subject.flight(record) > 0.15 if gait == "run" else subject.flight(record) < 0.01
    assert record.efforts.max() <= 1


@pytest.mark.parametrize(("gait", "time"), [("stand", 1.0), ("walk", 2.2), ("run", 3.6)])
def test_it_recovers_from_a_push_from_any_side(subject, gait, time):
    assert [side for side in SIDES if not subject.recovers(gait, side, time)] == []


def test_only_gravity_moves_a_body_that_touches_nothing(subject):
    trial = subject.trial()
    simulation = Simulation(subject.figure, World(), Gains(), trial.coordinates, trial.velocities)
    centres = []
    for _ in range(25):
        simulation.advance(Order("run", 3.0), [])
        centres.append(subject.model.centre_of_mass(simulation.coordinates))
        assert not simulation.data.qfrc_actuator[:6].any()
        assert not simulation.data.xfrc_applied.any()
    # The limbs thrash for the ground, and MuJoCo's steps keep their momentum only to about 1%.
    assert 2 * np.polyfit(0.01 * np.arange(25), centres, 2)[0] == pytest.approx([0, 0, -9.81], abs=0.15)


def test_a_push_gives_its_impulse_and_moves_a_heavy_body_less(rig):
    def speed(mass):
        light = Subject(rig.body, rig.pose(), mass)
        trial = light.trial(gait="limp", pushes=(Push(0.0, "left", 300.0, 0.105, "pelvis"),), end_frame=0.2)
        trial.coordinates[2] += 2
        centres = light.model.centre_of_mass(finish(trial.run(Gains())).coordinates[-2:])
        return (centres[1, 0] - centres[0, 0]) * light.model.metre / light.tick

    assert [speed(50), speed(100)] == pytest.approx([-0.63, -0.315], rel=0.02)  # its left is +X


def test_commands_join_into_one_motion(rig):
    commands = Command(1, "walk"), Command(3, "run", heading=np.pi / 2), Command(7, "stand")
    motion = plan(rig, gait="stand", commands=commands, end_frame=12)
    assert labels(motion) == ["stand", "walk", "run", "walk", "stand"]
    way = hips(rig, motion)[7 * 24] - hips(rig, motion)[6 * 24]
    assert abs(way[1]) < 0.15 * way[0]
    assert np.array_equal(motion.poses.positions[0], rig.pose().positions)
    assert not motion.warnings


def test_it_follows_a_path_from_its_nearer_end_and_stops(rig):
    angles = np.linspace(np.pi, 0, 40)
    motion = plan(rig, path=np.column_stack([2 - 2 * np.cos(angles), -2 * np.sin(angles), 0 * angles]))
    places = hips(rig, motion)[:, :2]
    assert np.abs(np.linalg.norm(places - (2, 0), axis=1) - 2).max() < 0.25
    assert np.linalg.norm(places[-1] - (4, 0)) < 0.1
    assert labels(motion)[-1] == "stand"


def test_it_walks_up_a_ramp_and_a_kerb_inside_one_concave_mesh(rig):
    ramp = np.array([(-2, -1, 0), (2, -1, 0), (2, -3, 0.2), (-2, -3, 0.2)])[[[0, 1, 2], [0, 2, 3]]]
    boxes = [((-2, -4, 0), (2, -3, 0.2)), ((-2, -7, 0), (2, -4, 0.27)), ((-2, -7, 2.6), (2, 1, 2.7))]
    hall = Obstacle("Hall", np.concatenate([ramp, *(box("", *each).triangles for each in boxes)]))
    motion = plan(rig, hall, goal=Target("goal", np.array([0, -5.5, 0.27])))
    assert hips(rig, motion)[-1] - hips(rig, motion)[0] == pytest.approx([0, -5.5, 0.27], abs=0.1)


def test_feet_that_start_in_the_ground_rise_out_of_it(rig):
    motion = plan(rig, box("Mound", (-2, -2, -0.1), (2, 2, 0.1)), gait="stand", end_frame=1)
    heights = motion.poses.positions[:, rig.body.anatomy.legs[0].end, 2]
    assert heights[-1] - heights[0] == pytest.approx(0.1, abs=0.005)
    assert np.diff(heights).max() < 0.025
    assert not motion.warnings


def test_it_takes_over_a_run_at_its_speed(rig):
    before = plan(rig, gait="run", end_frame=4.5)
    for last in (100, 103, 106):
        after = plan(rig, poses=before.poses[last - 2 : last + 1], gait="run", end_frame=1.5)
        assert labels(after) == ["run"]
        assert np.abs(hips(rig, after)[:3] - hips(rig, before)[last : last + 3]).max() < 0.03


def test_a_hard_push_fells_it_and_it_comes_to_rest(rig):
    motion = plan(rig, gait="stand", pushes=(Push(0.5, "front", 1500.0, 0.2),))
    assert labels(motion)[-1] == "fall"
    assert motion.figures["fell"]
    assert "falls after" in motion.warnings[0]
    assert motion.poses.positions[-1, :, 2].max() < 0.6
    assert np.abs(np.diff(hips(rig, motion)[-6:], axis=0)).max() < 0.005


@pytest.mark.parametrize(("side", "first"), [("front", "hips"), ("back", "hand.L")])
def test_a_fall_is_broken_by_the_seat_or_the_hands_with_the_knees_bent(rig, side, first):
    motion = plan(rig, gait="stand", pushes=(Push(0.2, side, 1200.0, 0.2),), end_frame=1.2)
    trip = Trip(rig, None, motion, (0, 0, 0))
    landing = np.flatnonzero(trip.joint(first)[:, 2] < 0.25)[0]
    assert trip.joint("head")[landing, 2] > 0.4
    assert max(trip.bend(f"thigh.{each}", f"shin.{each}", f"foot.{each}")[landing] for each in "LR") > 45


def test_tuning_lowers_the_cost(subject):
    trial = subject.trial(speed=0.9, end_frame=3)
    gains = finish(tuned(trial, 1, np.random.default_rng(0)))
    assert cost(finish(trial.run(gains))) < cost(finish(trial.run(Gains())))


def test_a_wall_before_the_goal_is_named(rig):
    with pytest.raises(PlanningError, match=r'short of the end of its way.*"Wall"') as caught:
        plan(rig, box("Wall", (-3, -1.7, 0), (3, -1.5, 2.5)), goal=Target("goal", np.array([0, -3.0, 0])))
    assert caught.value.blocker == "Wall"


@pytest.mark.parametrize(
    ("fields", "error", "message"),
    [
        ({"pushes": (Push(0.2, "back", 1e9),)}, PlanningError, "diverged after 0"),
        ({"speed": 3.0}, InputError, r"can walk at 0\.30 to 1\.\d+ m/s"),
        ({"goal": Target("goal", np.array([0, 5e4, 0]))}, InputError, "over 600 seconds"),
        ({"goal": Target("goal", np.ones(3)), "heading": 0.0}, InputError, "both say where to go"),
        ({"goal": Target("goal", np.ones(3)), "gait": "stand"}, InputError, "needs the gait"),
    ],
)
def test_what_cannot_be_simulated_says_why(rig, fields, error, message):
    with pytest.raises(error, match=message):
        plan(rig, **fields)
