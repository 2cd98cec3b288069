"""Climbing, crawling and swinging, and the choice between them."""

import functools

import numpy as np
import pytest

from motionwright.addon.course import Course
from motionwright.planning_core.errors import PlanningError
from support.courses import random_course, world_of
from support.figures import box
from support.trips import LIMBS, runs

HEIGHT, BARS = 2.1, 2.25
COURSES = {
    "up": Course().walkway(0.5).ladder(HEIGHT).walkway(1.6),
    "down": Course().walkway(0.8).ladder(-HEIGHT).walkway(1.8),
    "duct": Course().walkway(1.5).duct(1.2, 0.85).walkway(2.4),
    "bars": Course().walkway(0.6).monkey_bars(2.4, height=BARS).walkway(1.8),
    "stairs": Course().walkway(0.3).stairs(4).walkway(1.2).stairs(3, -0.2).walkway(1.4),
}
MODES = {"up": "climb", "down": "climb", "duct": "crawl", "bars": "swing"}


@pytest.fixture(scope="module")
def trips(traverse):
    return functools.cache(lambda name: traverse(COURSES[name].goal, world_of(COURSES[name])))


def held(trip, part):
    """Return the frames of each contact that the motion claims for a kind of part, with its side."""
    found = [each for each in trip.motion.contacts if each.part.kind == part and each.last > each.first]
    return [("LR"[each.part.side], slice(each.first, each.last + 1)) for each in found]


def pivot(trip, side, frames):
    """Return the path of that point of a hand which moves least: the middle of the bar that it turns on."""
    rotations = trip.motion.poses.rotations[frames, trip.rig[f"hand.{side}"]]
    wrists = trip.joint(f"hand.{side}")[frames]
    turns, shifts = (rotations - rotations.mean(0)).reshape(-1, 3), (wrists - wrists.mean(0)).ravel()
    offset = np.linalg.solve(turns.T @ turns + 1e-6 * np.eye(3), -turns.T @ shifts)
    assert np.linalg.norm(offset) < 0.2, "the hand turns about a point outside it"
    return wrists + rotations @ offset


def curl(trip, side):
    """Return the degrees between the hand and the last bone of its middle finger."""
    hand, tip = (trip.motion.poses.rotations[:, trip.rig[f"{bone}.{side}"]] for bone in ("hand", "middle.03"))
    return np.degrees(np.arccos(np.clip(((hand * tip).sum((1, 2)) - 1) / 2, -1, 1)))


@pytest.mark.parametrize("name", COURSES)
def test_a_course_is_taken_in_the_mode_that_it_calls_for(trips, name):
    trips(name).assert_arrives()
    assert trips(name).modes == (["walk", MODES[name], "walk"] if name in MODES else ["walk"])


@pytest.mark.parametrize("name", COURSES)
def test_planted_feet_do_not_slide(trips, name):
    trip = trips(name)
    slips = {side: trip.slips("foot", side) for side in "LR"}
    for side, frames in held(trip, "foot"):
        if name != "duct" or trip.joint("hips")[frames, 2].min() > 0.8:  # on all fours, the knees bear
            assert 24 * slips[side][frames][:-1].mean() <= 0.02, (side, frames)


@pytest.mark.parametrize("name", MODES)
def test_hands_stay_where_they_hold(trips, name):
    trip = trips(name)
    assert len(held(trip, "hand")) >= 4
    for side, frames in held(trip, "hand"):
        assert np.ptp(pivot(trip, side, frames), axis=0).max() < 0.002, (side, frames)
        skin = trip.skin_of("hand", side)[[frames.start, frames.stop - 1]]
        gaps = trip.world.nearest(skin.reshape(-1, 3), skin.reshape(-1, 3), 0.02).distances
        assert gaps.reshape(len(skin), -1).min(1).max() < 0.01, (side, frames)


@pytest.mark.parametrize("name", ["up", "down"])
def test_climbing_keeps_three_contacts_between_the_ground_and_the_top(trips, name):
    trip = trips(name)
    planted = np.array([trip.planted(*limb) for limb in LIMBS])
    soles = np.array([trip.skin_of("foot", side)[:-1, :, 2].min(1) for side in "LR"]) - min(trip.goal[2], 0)
    on_top = (planted[:2] & (soles > HEIGHT - 0.1)).any(0)
    aloft = np.zeros(trip.frames, bool)
    aloft[trip.during("climb")] = ((soles.max(0) > 0.1) & ~on_top)[trip.during("climb")]
    assert aloft.sum() > 48
    assert not np.flatnonzero(aloft & (planted.sum(0) < 3)).tolist()


@pytest.mark.parametrize("name", ["up", "down", "bars"])
def test_fingers_close_on_a_bar_and_relax_afterwards(trips, name):
    trip = trips(name)
    for side, frames in held(trip, "hand"):
        middle = (frames.start + frames.stop) // 2
        assert curl(trip, side)[middle] > 100, (side, frames)
        tip = trip.joint(f"middle.03.{side}")[middle]
        assert trip.world.nearest(tip, tip, 0.1).distances[0] < 0.025, (side, frames)
    assert max(curl(trip, side)[-1] for side in "LR") < 80


def test_a_swing_has_a_pendulums_timing(trips):
    trip = trips("bars")
    hips, feet = trip.joint("hips"), trip.planted("foot", "L") | trip.planted("foot", "R")
    (first, last) = max(runs(~feet), key=np.ptp)
    grabs = np.sort([frames.start for _, frames in held(trip, "hand") if first < frames.start < last])
    assert len(grabs) >= 3
    # From one bar to the next is half a period. A body is about a rod of its length with the arms up.
    length = 2 / 3 * (BARS - trip.skin[first:last, :, 2].min(1).mean())
    assert np.median(np.diff(grabs)) / 24 == pytest.approx(np.pi * np.sqrt(length / 9.81), rel=0.25)
    between = slice(grabs[0], grabs[-1])
    assert np.corrcoef(-np.gradient(hips[:, 1])[between], hips[between, 2])[0, 1] < -0.5, (
        "not fastest when lowest"
    )


def test_crawling_is_on_hands_and_knees_under_the_roof(trips):
    trip = trips("duct")
    y, z = trip.skin[..., 1], trip.skin[..., 2]
    assert z[(y < -2.2) & (y > -3.4)].max() <= 0.855
    inside = np.abs(trip.joint("hips")[:-1, 1] + 2.8) < 0.6
    hands = np.array([trip.planted("hand", side)[inside] for side in "LR"])
    knees = np.array([trip.skin_of("knee", side)[:-1][inside, :, 2].min(1) for side in "LR"])
    assert hands.any(0).all()
    assert not hands.all(1).any(), "a hand is dragged"
    assert np.abs(knees.min(0)).max() <= 0.015


@pytest.mark.parametrize("name", ["up", "duct", "bars"])
def test_a_mode_set_to_never_is_not_used_and_the_failure_says_so(traverse, name):
    with pytest.raises(PlanningError, match=f'No route.*{MODES[name]} is set to "never"'):
        traverse(COURSES[name].goal, world_of(COURSES[name]), **{MODES[name]: "never"})


def test_bars_over_a_floor_are_used_only_if_swinging_is_preferred(traverse):
    course = COURSES["bars"]
    world = world_of(course, box("Bridge", (-0.7, -3.7, -0.2), (0.7, -1.3, 0)))
    assert traverse(course.goal, world).modes == ["walk"]
    trip = traverse(course.goal, world, swing="prefer")
    trip.assert_arrives()
    assert "swing" in trip.modes


@pytest.mark.parametrize("goal", [(0, -2.4, 0), (0, -3, 0)], ids=["in the open", "a metre from the edge"])
def test_without_walking_it_crawls(traverse, goal):
    trip = traverse(goal, walk="never")
    trip.assert_arrives()
    assert trip.joint("hips")[np.abs(trip.joint("hips")[:, 1] + 1.3) < 0.3, 2].max() < 0.7


def test_the_same_seed_gives_the_same_climb(trips, traverse):
    first, again = trips("up").motion, traverse(COURSES["up"].goal, world_of(COURSES["up"])).motion
    assert np.array_equal(first.poses.rotations, again.poses.rotations)
    assert np.array_equal(first.poses.positions, again.poses.positions)


@pytest.mark.parametrize("seed", [pytest.param(0, marks=pytest.mark.slow), 1])
def test_a_random_course_is_solved(traverse, seed):
    course, _ = random_course(seed, 3)
    traverse(course.goal, world_of(course)).assert_arrives()
