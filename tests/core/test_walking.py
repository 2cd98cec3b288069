"""Walking looks human, gets past what is in the way, and keeps to the pace and way that are asked for."""

import numpy as np
import pytest

from motionwright.addon.course import Course
from motionwright.planning_core.errors import InputError, PlanningError
from motionwright.planning_core.fields import Target
from motionwright.planning_core.progress import finish
from motionwright.planning_core.reaching import approach
from motionwright.planning_core.reaching.approach import plan_reach_with_steps
from motionwright.planning_core.reaching.task import Reach
from support.courses import world_of
from support.figures import box, room
from support.trips import Trip, runs

STRAIGHT = Course().walkway(7)
AHEAD = (0, -3, 0)


@pytest.fixture(scope="module")
def walk(traverse):
    return traverse(STRAIGHT.goal, world_of(STRAIGHT))


def under_way(trip):
    """Tell which frames are clear of starting and stopping."""
    return np.abs(trip.joint("hips")[:, 1] - trip.goal[1] / 2) < abs(trip.goal[1]) / 2 - 1.2


def stances(trip, side):
    """Return the first and last frame of each time that a foot is down at full speed."""
    found = [run for run in runs(trip.planted("foot", side)) if under_way(trip)[run].all()]
    assert len(found) >= 2
    return found


def cruising_speed(trip):
    return -24 * np.diff(trip.joint("hips")[under_way(trip), 1]).mean()


def take(traverse, course, **fields):
    trip = traverse(course.goal, world_of(course), **fields)
    trip.assert_arrives()
    assert trip.modes == ["walk"]
    return trip


def test_a_walk_arrives_with_a_foot_always_planted(walk):
    walk.assert_arrives()
    assert walk.modes == ["walk"]
    assert (walk.planted("foot", "L") | walk.planted("foot", "R")).all()


@pytest.mark.parametrize("side", "LR")
def test_the_heel_strikes_and_the_toes_leave_last(walk, side):
    pitch = np.degrees(np.arcsin(walk.direction(f"foot.{side}", (0, -1, 0))[:, 2]))
    sole = walk.skin_of("foot", side)[..., 2]
    behind = walk.skin_of("foot", side)[0, :, 1] > walk.joint(f"foot.{side}")[0, 1]
    for first, last in stances(walk, side):
        assert pitch[first] > 5
        assert behind[sole[first].argmin()]
        assert abs(pitch[(2 * first + last) // 3]) < 1
        assert pitch[last] < -25
        assert sole[last, behind].min() > 0.06


@pytest.mark.parametrize("side", "LR")
def test_the_knee_is_nearly_straight_in_stance_and_bends_in_swing(walk, side):
    knee = walk.bend(f"thigh.{side}", f"shin.{side}", f"foot.{side}")
    for first, last in stances(walk, side):
        assert knee[first : (first + last) // 2].max() < 25
        assert knee[(first + last) // 2 : last].min() < 15
        assert 50 < knee[last : last + 8].max() < 75


@pytest.mark.parametrize("side", "LR")
def test_an_arm_hangs_and_swings_against_its_leg(walk, side):
    hand, foot = (
        (walk.joint(f"{end}.{side}") - walk.joint("hips"))[under_way(walk)] for end in ("hand", "foot")
    )
    assert np.corrcoef(hand[:, 1], foot[:, 1])[0, 1] < -0.8
    assert 0.15 < np.ptp(hand[:, 1]) < 0.6
    assert np.abs(hand[:, 0]).max() < 0.35


def test_the_pelvis_rises_over_the_standing_foot_and_sways_towards_it(walk):
    hips, moving = walk.joint("hips")[:-1], under_way(walk)[:-1]
    left, right = (walk.planted("foot", side) & moving for side in "LR")
    assert 0.02 < np.ptp(hips[moving, 2]) < 0.06
    assert hips[left ^ right, 2].mean() > hips[left & right, 2].mean() + 0.005
    assert 0.01 < hips[left & ~right, 0].mean() - hips[right & ~left, 0].mean() < 0.07


def test_a_walk_gathers_speed_and_loses_it_gradually(walk):
    speeds = -24 * np.diff(walk.joint("hips")[:, 1])
    assert 1.0 < cruising_speed(walk) < 1.5
    assert 24 * np.abs(np.diff(speeds)).max() < 4


@pytest.mark.parametrize("frames", [[0, 1, 2], [-1, -2, -3]], ids=["start", "end"])
def test_a_walk_eases_out_of_rest_and_into_it(walk, frames):
    """From rest, a smooth motion covers less in its first frame than in its second."""
    steps = np.linalg.norm(np.diff(walk.motion.poses.positions[frames], axis=0), axis=2)
    assert (steps[0] - steps[1]).max() < 0.001


def test_a_turn_on_the_spot_is_made_in_few_steps(traverse):
    trip = traverse((0, 0, 0), heading=np.pi)
    trip.assert_arrives()
    assert abs(trip.heading()[-1]) == pytest.approx(180, abs=3)
    assert np.linalg.norm(trip.joint("hips")[:, :2], axis=1).max() < 0.25
    for side in "LR":
        assert 1 <= len(runs(~trip.planted("foot", side))) <= 2
        flat = trip.skin_of("foot", side)[..., 2].min(1) < 0.001
        assert np.abs(np.diff(trip.heading(f"foot.{side}"))[flat[1:] & flat[:-1]]).max() < 1


@pytest.mark.parametrize("goal", [(0.8, 0, 0), (0, 0.9, 0)], ids=["aside", "back"])
def test_a_short_way_is_stepped_without_turning_there_and_back(traverse, goal):
    trip = traverse(goal, room(), heading=0.0)
    trip.assert_arrives()
    assert np.abs(trip.heading()).max() < 20


def test_on_stairs_the_hips_neither_plunge_nor_leap(traverse):
    trip = take(traverse, Course().walkway(0.8).stairs(4).walkway(1.2).stairs(4, -0.17).walkway(1.4))
    rates = 24 * np.diff(trip.joint("hips")[:, 2])
    assert np.abs(rates).max() < 0.9
    assert 24 * np.abs(np.diff(rates)).max() < 0.8 * 9.81


def test_it_ducks_under_a_beam_and_nowhere_else(traverse):
    trip = take(traverse, Course().walkway(2).beam(1.45).walkway(2.5))
    y, z = trip.skin[..., 1], trip.skin[..., 2]
    assert 1.25 < z[(y < -2.7) & (y > -2.95)].max() <= 1.455
    assert z[trip.joint("hips")[:, 1] > -0.8].max(1).min() > 1.7


def test_it_turns_sideways_in_a_gap_narrower_than_its_shoulders(traverse):
    trip = take(traverse, Course().walkway(1.3).squeeze(0.4, 0.5).walkway(2))
    x, y = trip.skin[..., 0], trip.skin[..., 1]
    assert np.abs(x[(y < -2) & (y > -2.5)]).max() <= 0.205
    assert 55 < abs(trip.heading("chest")[np.abs(trip.joint("hips")[:, 1] + 2.25).argmin()]) < 125
    assert abs(trip.heading()[-1]) < 20


def test_it_steps_over_a_hurdle(traverse):
    trip = take(traverse, Course().walkway(1.3).hurdle(0.3, 0.08).walkway(2))
    y, z = trip.skin[..., 1], trip.skin[..., 2]
    assert z[(y < -2) & (y > -2.08)].min() >= 0.295
    assert z.min(1).max() < 0.015, "it stood on the hurdle, or jumped"


def test_it_crosses_a_gap_on_every_stepping_stone(traverse):
    course = Course().walkway(0.6).stones([(0.15, 0), (-0.2, 0.06), (0.1, -0.05)]).walkway(1.6)
    trip = take(traverse, course)
    planted = [trip.planted("foot", side) for side in "LR"]
    assert np.any(planted, axis=0).all()
    balls = np.vstack(
        [trip.joint(f"toe.{side}")[:-1][down] for side, down in zip("LR", planted, strict=True)]
    )
    for stone in (solid.vertices for solid in course.solids if solid.name == "Stone"):
        top = np.append(stone.mean(0)[:2], stone[:, 2].max())
        assert np.linalg.norm(balls - top, axis=1).min() < 0.19


@pytest.mark.parametrize("speed", [0.7, 1.6])
def test_it_walks_at_the_given_speed(traverse, speed):
    assert cruising_speed(take(traverse, STRAIGHT, speed=speed)) == pytest.approx(speed, rel=0.07)


def test_a_speed_that_is_no_walk_is_refused_with_the_range(traverse):
    with pytest.raises(InputError, match=r"9 m/s.*walks at [\d.]+ to [\d.]+ m/s"):
        traverse(AHEAD, speed=9.0)


@pytest.mark.parametrize("seconds", [4.0, 4.75, 6.0])
def test_it_arrives_on_the_given_frame(traverse, seconds):
    trip = traverse(AHEAD, arrival=seconds)
    trip.assert_arrives()
    assert (trip.frames, trip.modes) == (24 * seconds, ["walk"])
    assert trip.joint("hips")[trip.frames // 2, 1] == pytest.approx(-1.5, abs=0.6)


def test_with_too_much_time_it_waits_and_then_walks(traverse):
    trip = traverse((0, -1.5, 0), arrival=15.0)
    assert (trip.frames, trip.modes) == (360, ["wait", "walk"])
    assert not np.ptp(trip.motion.poses.positions[trip.during("wait")], axis=0).any()
    trip.assert_arrives()


def test_an_arrival_too_soon_says_how_many_frames_will_do(traverse):
    with pytest.raises(PlanningError, match=r"needs \d+ frames and has 24") as caught:
        traverse(AHEAD, arrival=1.0)
    needed = int(str(caught.value).split("needs ")[1].split()[0])
    assert caught.value.stage == "timing"
    assert traverse(AHEAD, arrival=needed / 24).frames == needed


def test_it_passes_waypoints_in_order_and_ends_with_the_given_heading(traverse):
    points = np.array([(1.5, -1, 0), (-1.5, -2, 0)])
    trip = traverse(AHEAD, waypoints=tuple(Target("Waypoint", each) for each in points), heading=np.pi / 2)
    trip.assert_arrives()
    distances = np.linalg.norm(trip.joint("hips")[:, None, :2] - points[:, :2], axis=2)
    assert distances.min(0).max() < 0.3
    assert distances[:, 0].argmin() < distances[:, 1].argmin()
    assert trip.direction("hips", (0, -1, 0))[-1] == pytest.approx((1, 0, 0), abs=0.05)


def test_a_take_repeats_exactly_and_differs_from_another(traverse):
    first, again, other = (traverse(AHEAD, seed=3, take=take).motion.poses.positions for take in (1, 1, 2))
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)


def reach_with_steps(rig, world, target, **fields):
    task = Reach(Target("Cup", np.array(target, float)), hand="right", **fields)
    return Trip(rig, world, finish(plan_reach_with_steps(rig.body, world, rig.pose(), task, 24)), target)


@pytest.mark.parametrize("arrival", [None, 4.5])
def test_a_reach_steps_up_to_a_far_target(rig, arrival):
    world = room(box("Table", (-0.8, -3, 0), (0.8, -2.3, 0.8)))
    trip = reach_with_steps(rig, world, (0.2, -2.5, 1), arrival=arrival)
    assert trip.modes[:2] == ["walk", "reach"]
    assert np.linalg.norm(rig.body.palm(trip.motion.poses[-1], 1) - trip.goal) <= 0.005
    assert np.linalg.norm(trip.skin_of("hand", "R")[-1] - trip.goal, axis=1).min() < 0.02
    assert (trip.planted("foot", "L") | trip.planted("foot", "R")).all()
    assert arrival is None or trip.motion.arrival == 24 * arrival


def test_a_reach_takes_no_step_that_it_does_not_need_or_may_not_take(rig):
    assert "walk" not in reach_with_steps(rig, room(), (-0.25, -0.65, 1.2)).modes
    with pytest.raises(PlanningError, match="out of reach"):
        reach_with_steps(rig, room(), (0, -2.5, 1), step=False)


def test_a_reach_that_cannot_step_after_all_keeps_its_seed_and_take(rig, monkeypatch):
    asked = []

    def refuse(*_):
        raise InputError("There is no ground.")

    def planted(*arguments):
        asked.append(arguments[5:7])
        yield from ()

    monkeypatch.setattr(approach, "Site", refuse)
    monkeypatch.setattr(approach, "plan_reach", planted)
    task = Reach(Target("it", np.array([0, -3, 1.0])))
    finish(plan_reach_with_steps(rig.body, room(), rig.pose(), task, 24, seed=3, take=2))
    assert asked == [(3, 2)]
