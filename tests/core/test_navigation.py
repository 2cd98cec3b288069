"""Routes as the mannequin performs them, judged on its own mesh."""

from itertools import combinations

import numpy as np
import pytest

from motionwright import InputError, PlanningError
from motionwright.addon.course import Course
from motionwright.planning_core.fields import Target
from motionwright.planning_core.geometry.rotations import UP, about
from motionwright.planning_core.geometry.world import Obstacle, World
from motionwright.planning_core.motion.pacing import snaps
from motionwright.planning_core.navigation.library import build_library
from motionwright.planning_core.navigation.planner import Walker, plan_navigation
from motionwright.planning_core.navigation.task import Navigate
from motionwright.planning_core.progress import finish
from support.courses import world_of
from support.figures import box
from support.trips import Trip

pytestmark = pytest.mark.newest

FLOOR = box("Floor", (-12, -12, -0.2), (12, 12, 0))


@pytest.fixture(scope="module")
def journeys(rig):
    library = finish(build_library([]))

    def plan(world, *ways, **fields):
        walkers = [
            Walker(
                f"No. {number}",
                rig.body,
                rig.pose(shift=start),
                Navigate(Target("Goal", np.array(goal, float)), **fields),
            )
            for number, (start, goal) in enumerate(ways)
        ]
        return finish(plan_navigation(walkers, world, library, 24))

    return plan


@pytest.fixture(scope="module")
def navigate(rig, journeys):
    def plan(goal, world=None, **fields):
        world = world or World([FLOOR])
        trip = Trip(rig, world, journeys(world, ((0, 0, 0), goal), **fields)[0].motion, goal)
        feet = np.concatenate([trip.skin_of("foot", side)[:, ::3] for side in "LR"], axis=1)
        assert np.linalg.norm(np.mean([feet[-1].min(0), feet[-1].max(0)], axis=0)[:2] - goal[:2]) < 0.1
        touching = (world.nearest(feet, feet.reshape(-1, 3), 0.015).triangles >= 0).reshape(feet.shape[:2])
        slips = np.where(
            touching[1:] & touching[:-1], np.linalg.norm(np.diff(feet, axis=0), axis=2), np.inf
        ).min(1)
        assert 24 * slips[np.isfinite(slips)].mean() < 0.02
        assert np.degrees(snaps(rig.body, trip.motion.poses, 24).max()) < 20_000
        return trip

    return plan


def test_it_ends_with_the_heading_and_on_the_frame_that_are_asked(navigate):
    trip = navigate((3, -5, 0), heading=np.radians(120), arrival=10.0)
    assert trip.frames == 240
    assert trip.heading()[-1] % 360 == pytest.approx(120, abs=2)


def test_it_jogs_only_if_it_must_and_says_when_that_is_too_slow(navigate):
    assert navigate((0, -11, 0), arrival=12.0).modes[-1:] == ["walk"]
    assert navigate((0, -11, 0), arrival=7.8).modes == ["walk", "jog", "walk"]
    with pytest.raises(PlanningError, match="needs") as caught:
        navigate((0, -11, 0), arrival=3.0)
    assert caught.value.stage == "timing"


def test_it_takes_no_step_to_a_goal_at_its_feet(navigate):
    trip = navigate((0.02, 0, 0))
    assert trip.modes == ["wait"]
    assert np.ptp(trip.joint("foot.L"), axis=0).max() < 0.002


def test_each_foot_stands_on_every_other_tread(navigate):
    course = Course().walkway(1.5).stairs(6).walkway(2)
    trip = navigate(course.goal, world_of(course))
    treads = [
        set(np.rint(trip.skin_of("foot", side)[:-1, :, 2].min(1)[trip.planted("foot", side)] / 0.17).tolist())
        - {0, 6}
        for side in "LR"
    ]
    assert sorted(map(sorted, treads)) == [[1, 3, 5], [2, 4]]


def test_soles_lie_on_a_slope(navigate):
    ramp = np.array([(-3, -1, 0), (3, -1, 0), (3, -9, 1.6), (-3, -9, 1.6)])[[[0, 1, 2], [0, 2, 3]]]
    trip = navigate((0, -5, 0.8), World([FLOOR, Obstacle("Ramp", ramp)]))
    for side in "LR":
        assert trip.direction(f"foot.{side}", (0, -1, 0))[-1, 2] == pytest.approx(0.196, abs=0.02)


def test_a_jump_clears_a_hurdle_with_both_feet(navigate):
    course = Course().walkway(2.5).hurdle().walkway(3)
    trip = navigate(course.goal, world_of(course))
    assert trip.modes == ["walk", "jump", "walk"]
    soles = np.minimum(*(trip.skin_of("foot", side)[..., 2].min(1) for side in "LR"))
    assert soles.max() > 0.3
    assert 6 <= (soles > 0.015).sum() <= 12


@pytest.mark.parametrize(
    ("obstacle", "top"),
    [(box("Wall", (-3, -4.2, 0), (3, -3.27, 2)), 1.85), (box("Roof", (-3, -5, 1.5), (3, -2, 1.7)), 1.5)],
    ids=["wall", "roof"],
)
def test_it_ends_close_to_a_wall_or_under_a_low_roof(navigate, obstacle, top):
    assert top - 0.35 < navigate((0, -3, 0), World([FLOOR, obstacle])).skin[-1, :, 2].max() < top


def test_copies_share_stretches_that_play_as_their_motions_do(journeys, rig):
    first, second = journeys(World([FLOOR]), ((0, 0, 0), (0, -8, 0)), ((5, 1, 0), (6, -9, 0)))
    shared = {id(each.poses) for each in first.stretches} & {id(each.poses) for each in second.stretches}
    assert sum(id(each.poses) in shared for each in second.stretches) >= 4
    joints = sorted(rig.body.parts)
    for _, start, seconds, poses, roots in second.stretches[1:]:
        played = roots[:, None, :3] + poses.positions[:, joints] @ about(UP, -roots[:, 3])
        frames = np.arange(np.ceil(24 * start), 24 * (start + seconds)).astype(int)
        rows = np.interp(frames / 24, [start, start + seconds], [0, len(roots) - 1])
        between = (
            played[rows.astype(int)]
            + (rows % 1)[:, None, None] * np.diff(played, axis=0, append=played[-1:])[rows.astype(int)]
        )
        assert np.abs(between - second.motion.poses.positions[frames][:, joints]).max() < 0.003


@pytest.mark.slow
def test_crawlers_follow_each_other_through_a_duct_without_touching(journeys, rig):
    walls = [box("Wall", (x, -6, 0), (x + 11.4, -4, 2)) for x in (-12, 0.6)]
    world = World([FLOOR, *walls, box("Duct", (-0.6, -6, 0.9), (0.6, -4, 2))])
    motions = [each.motion for each in journeys(world, *(((x, 0, 0), (x, -10, 0)) for x in (-2, 0, 2)))]
    assert all("crawl" in [phase.label for phase in each.phases] for each in motions)
    frames, joints = np.arange(max(map(len, motions))), sorted(rig.body.parts)
    places = [each.poses.positions[frames.clip(0, len(each) - 1)][:, joints] for each in motions]
    for first, second in combinations(places, 2):
        assert np.linalg.norm(first[:, :, None] - second[:, None], axis=3).min() > 0.25


def test_two_cannot_end_in_one_place(journeys):
    with pytest.raises(InputError, match=r'"No. 0" and "No. 1" would end in each other'):
        journeys(World([FLOOR]), ((0, 0, 0), (0, -3, 0)), ((2, 0, 0), (0.2, -3, 0)))


def test_two_that_go_to_one_mesh_stand_side_by_side(rig):
    task = Navigate(Target('"Table"', np.array([1, -4.5, 0.4]), obstacle="Table"))
    walkers = [Walker(f"No. {x}", rig.body, rig.pose(shift=(x, 0, 0)), task) for x in (0, 2)]
    world = World([FLOOR, box("Table", (0.5, -5, 0), (1.5, -4, 0.8))])
    ends = np.array(
        [each.path[-1] for each in finish(plan_navigation(walkers, world, finish(build_library([])), 24))]
    )
    assert np.linalg.norm(ends[0] - ends[1]) > 1
    assert np.linalg.norm(ends - (1, -4.5, 0), axis=1).max() < 1.5
