"""Jumps and vaults obey gravity on their frames, look like a person's, and are refused with a reason."""

import subprocess
import sys

import numpy as np
import pytest

from motionwright.addon.course import Course
from motionwright.planning_core.errors import InputError, PlanningError
from motionwright.planning_core.fields import Target
from motionwright.planning_core.geometry.world import Obstacle, World
from motionwright.planning_core.motion.motion import runs
from motionwright.planning_core.physics.leaping import leap
from motionwright.planning_core.physics.leaping.planner import plan_jump, plan_vault
from motionwright.planning_core.physics.leaping.task import Jump, Vault
from motionwright.planning_core.physics.spacetime.problem import Miss, Solution
from motionwright.planning_core.progress import finish
from support.courses import world_of
from support.figures import box, room
from support.flights import assert_ballistic
from support.trips import Trip

LEDGE = World([box("Ledge", (-2, -0.4, -2), (2, 2, 0)), box("Ground", (-3, -5, -2), (3, 3, -0.8))])
GAP = Course().walkway(0.6).gap(1.2).walkway(1.5)


def spot(point):
    return Target("Goal", np.array(point, float))


@pytest.fixture(scope="module")
def jump(rig):
    def plan(goal, world=None, fps=24, **fields):
        world = world or room()
        return Trip(
            rig, world, finish(plan_jump(rig.body, world, rig.pose(), Jump(spot(goal), **fields), fps)), goal
        )

    return plan


@pytest.fixture(scope="module")
def vault(rig):
    def plan(low, high):
        world, over = room(box("Box", low, high)), Target('"Box"', np.array(low, float), None, "Box")
        return Trip(rig, world, finish(plan_vault(rig.body, world, rig.pose(), Vault(over), 24)), low)

    return plan


@pytest.fixture(scope="module")
def long_jump(jump):
    return jump((0, -1.7, 0))


def assert_flies(trip):
    """Judge each stretch of frames without a contact, with the frames on either side."""
    motion, free = trip.motion, np.ones(len(trip.motion), bool)
    for contact in motion.contacts:
        free[contact.first : contact.last + 1] = False
    flights = [slice(first - 1, last + 2) for first, last in runs(free) if last > first]
    assert flights
    for flight in flights:
        assert_ballistic(trip.rig.body, motion.poses[flight], motion.fps)


def test_a_jump_is_ballistic_and_reports_it(long_jump):
    long_jump.assert_arrives()
    assert_flies(long_jump)
    motion = long_jump.motion
    assert motion.is_physical
    assert long_jump.modes[-3:] == ["anticipation", "flight", "landing"]
    assert motion.figures["parabola_mm"] < 5
    assert motion.figures["momentum_percent"] < 2
    assert max(motion.figures["residuals"].values()) < 1e-3


def test_it_crouches_swings_extends_tucks_reaches_and_gives_way(long_jump):
    trip = long_jump
    before, flight, after = map(trip.during, ("anticipation", "flight", "landing"))
    knee, hips = trip.bend("thigh.L", "shin.L", "foot.L"), trip.joint("thigh.L")
    hand_ahead, foot_ahead = (hips[:, 1] - trip.joint(name)[:, 1] for name in ("hand.L", "foot.L"))
    assert knee[before].max() > 65
    assert hand_ahead[before].min() < -0.05
    assert trip.joint("hand.L")[flight.start, 2] > trip.joint("upper_arm.L")[flight.start, 2]
    assert knee[flight.start] < 30
    assert trip.joint("foot.L")[flight.start, 2] > 0.16, "it does not leave from its toes"
    assert knee[flight].max() > 70
    assert foot_ahead[after.start] > 0.2
    assert knee[after].max() > knee[after.start] + 30
    planted = trip.planted("foot", "L")
    assert planted[: flight.start - 3].all()
    assert planted[after.start + 1 :].all()


@pytest.mark.slow
def test_a_soft_landing_is_deeper_and_lighter(jump):
    hard, soft = (jump((0, -1.1, -0.8), LEDGE, softness=each) for each in (0, 1))
    soft.assert_arrives()
    assert soft.motion.figures["landing_weights"] < 0.8 * hard.motion.figures["landing_weights"]
    assert soft.joint("hips")[:, 2].min() < hard.joint("hips")[:, 2].min() - 0.05


def test_it_walks_up_to_a_hurdle_and_clears_it_by_as_much_as_asked(jump):
    trip = jump((0, -2.6, 0), room(box("Hurdle", (-2, -2.03, 0), (2, -2, 0.3))), clearance=0.2)
    trip.assert_arrives()
    assert trip.modes[0] == "walk"
    assert trip.skin_of("foot", "L")[..., 2].min(1).max() > 0.495


@pytest.mark.slow
@pytest.mark.parametrize(
    ("goal", "fps"), [((0, 0, 0), 24), ((1.2, 0.5, 0), 30), ((0, -1, 0), 12), ((0, -2, 0), 60)]
)
def test_any_heading_and_frame_rate(jump, goal, fps):
    trip = jump(goal, fps=fps)
    trip.assert_arrives()
    assert_flies(trip)


@pytest.mark.slow
def test_ground_that_slopes_ahead_and_aside(jump):
    x, y = np.array([(-4, -5), (4, -5), (4, 2), (-4, 2)], float).T
    corners = np.column_stack([x, y, 0.12 * x - 0.15 * (y + 0.5)])
    world = room(Obstacle("Bank", corners[[[0, 1, 2], [0, 2, 3]]]))
    assert_flies(jump((0, -2.4, 0.3), world, takeoff=spot((0, -1.1, 0.1))))


@pytest.mark.parametrize(
    ("goal", "obstacles", "fields", "words"),
    [
        ((0, -3, 0), [], {}, r"is 2\.9\d m away"),
        ((0, -1.2, 1.5), [box("Stage", (-2, -3, 0), (2, -0.7, 1.5))], {}, r"1\.50 m up"),
        ((0, -1.5, 0), [box("Wall", (-9, -0.8, 0), (9, -0.7, 2))], {}, '"Wall" is too high'),
        ((0, -1.5, 0), [box("Beam", (-9, -0.9, 1.2), (9, -0.6, 4))], {}, 'under "Beam"'),
        ((0, -1, 0), [], {"clearance": 2}, "cannot rise 2.00 m"),
    ],
)
def test_a_jump_beyond_the_body_says_what_it_can_do(jump, goal, obstacles, fields, words):
    with pytest.raises(PlanningError, match=rf"{words}.*jumps 2\.\d\d m on the level"):
        jump(goal, room(*obstacles), **fields)


def test_a_vault_rests_on_both_hands_and_never_on_the_feet(vault):
    trip = vault((-0.7, -1.35, 0), (0.7, -0.85, 0.9))
    assert trip.modes[-5:] == ["anticipation", "flight", "support", "flight", "landing"]
    assert_flies(trip)
    support = trip.during("support")
    for side in "LR":
        assert trip.planted("hand", side)[support.start : support.stop - 2].all()
        feet = trip.skin_of("foot", side)
        assert feet[(feet[..., 1] > -1.35) & (feet[..., 1] < -0.85), 2].min() > 0.91
        assert feet[-1, :, 1].max() < -1.5


@pytest.mark.parametrize(
    ("high", "words"),
    [((1, -1, 1.6), "1.60 m high"), ((1, -1, 0.2), "20 cm high"), ((1, -0.4, 0.9), "1.10 m deep")],
)
def test_a_box_of_the_wrong_size_is_refused_with_the_sizes(vault, high, words):
    with pytest.raises(PlanningError, match=f"{words}.*50 cm to 1.20 m high"):
        vault((-1, -1.5, 0), high)


def test_a_vault_whose_hands_miss_the_top_is_not_tried_from_other_stands(vault, monkeypatch):
    solves = []

    def failing(problem, _):
        yield solves.append(problem)
        unmet = (Miss("contact", "hands", 30, 0.03, 1.0),)
        return Solution(problem.guess, None, (), 0.0, {"dynamics": 0.0}, unmet, (), 1, True)

    monkeypatch.setattr(leap, "solve", failing)
    with pytest.raises(PlanningError, match="hands miss its top by 3 cm") as caught:
        vault((-0.7, -1.35, 0), (0.7, -0.85, 0.9))
    assert (caught.value.stage, caught.value.blocker, len(solves)) == ("contacts", "Box", 2)


def test_a_point_over_nothing_cannot_be_vaulted(rig):
    with pytest.raises(InputError, match="nothing to vault"):
        finish(plan_vault(rig.body, room(), rig.pose(), Vault(spot((0, -2, 9))), 24))


def test_a_traverse_jumps_a_gap_and_still_arrives_on_time(traverse):
    trip = traverse(GAP.goal, world_of(GAP), arrival=8.5)
    trip.assert_arrives()
    assert_flies(trip)
    assert trip.modes == ["walk", "jump", "walk"]
    assert trip.frames == 8.5 * 24
    assert trip.motion.figures["jumps"][0]["parabola_mm"] < 5


def test_a_traverse_may_be_forbidden_to_jump(traverse):
    with pytest.raises(PlanningError, match=r'gap of 1\.2.*jump is set to "never"'):
        traverse(GAP.goal, world_of(GAP), jump="never")


def test_it_takes_a_bridge_unless_it_prefers_to_jump(traverse):
    world = world_of(GAP, box("Bridge", (0.7, -3.6, -1), (2.2, 0, 0)))
    assert traverse(GAP.goal, world).modes == ["walk"]
    assert "jump" in traverse(GAP.goal, world, jump="prefer").modes


@pytest.mark.slow
def test_a_gap_that_is_jumped_down_is_not_jumped_up(traverse):
    down, up = (Course().walkway(0.6).gap(1.5, rise).walkway(1.5) for rise in (-1.0, 1.0))
    traverse(down.goal, world_of(down)).assert_arrives()
    with pytest.raises(PlanningError, match="No route"):
        traverse(up.goal, world_of(up))


@pytest.mark.slow
def test_the_traverse_planner_loads_no_optimiser():
    code = "import sys, motionwright.planning_core.locomotion.planner; print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True, timeout=120
    )
    assert "mujoco" not in loaded.stdout
    assert "spacetime.solver" not in loaded.stdout
