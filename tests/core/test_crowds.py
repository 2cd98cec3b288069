from dataclasses import replace

import numpy as np
import pytest

from motionwright import InputError, PlanningError
from motionwright.planning_core.crowds.groups import Group, Place, point
from motionwright.planning_core.crowds.rerouting import reroute
from motionwright.planning_core.crowds.simulation import set_up, simulate
from motionwright.planning_core.crowds.walking import Walking
from motionwright.planning_core.geometry.world import Obstacle, World
from motionwright.planning_core.navigation.ground import Passer
from motionwright.planning_core.progress import finish
from support.crowds import (
    area,
    block,
    corridor_speed,
    random_scene,
    run,
    slab,
    stairs,
    wall_depth,
    weidmann,
    world_of,
    worst_overlap,
)

pytestmark = pytest.mark.newest


def doorway(width):
    return [slab(11, 7), block(-0.05, 0.05, -7, -width / 2), block(-0.05, 0.05, width / 2, 7)]


def streams(count):
    west, east = area(-7, 0, 3, 5), area(7, 0, 3, 5)
    return [Group("East", count, west, goals=(east,)), Group("West", count, east, goals=(west,))]


def check(trails, blocks):
    assert (trails.arrivals >= 0).all()
    assert worst_overlap(trails) < 0.05
    assert wall_depth(trails, blocks) < 0.05


@pytest.mark.parametrize(
    "seed", [3, 4, *(pytest.param(each, marks=pytest.mark.slow) for each in range(5, 15))]
)
def test_all_arrive_untouched_in_a_random_scene(seed):
    groups, blocks = random_scene(seed)
    check(run(groups, blocks, 110 if seed < 5 else 240, seed, fps=6), blocks)


def test_two_streams_take_turns_at_a_door_of_80_cm():
    check(run(streams(12), doorway(0.8), 90, fps=6), doorway(0.8))


def test_one_stream_backs_out_of_a_long_passage_for_one():
    blocks = [slab(11, 7), block(-3, 3, -7, -0.45), block(-3, 3, 0.45, 7)]
    check(run(streams(10), blocks, 70, fps=6), blocks)


@pytest.mark.parametrize("density", [0.5, 1.5, pytest.param(3.0, marks=pytest.mark.slow)])
def test_a_corridor_is_walked_at_weidmanns_speed(density):
    measured, speed = corridor_speed(density)
    assert measured == pytest.approx(density, rel=0.15)
    assert speed == pytest.approx(weidmann(measured), abs=0.2)


def test_people_climb_to_a_floor_right_above_their_start_and_slow_on_the_stairs():
    blocks = [
        slab(8, 6),
        *stairs(0, -6, -4, 15),
        block(4.2, 8, -6, 6, 2.35, 2.55),
        block(-8, 4.2, -2, 6, 2.35, 2.55),
    ]
    trails = run([Group("Up", 8, area(-3, 2, 2, 2), goals=(area(-3, 2, 2, 2, 2.55),))], blocks, 50, fps=10)
    check(trails, blocks)
    assert trails.positions[0, :, 2] == pytest.approx(0, abs=1e-4)
    assert trails.positions[-1, :, 2] == pytest.approx(2.55, abs=1e-4)
    steps, heights = np.diff(trails.positions, axis=0), trails.positions[1:, :, 2]
    assert np.abs(steps[..., 2]).max() < 0.18
    assert 0.4 < 10 * np.linalg.norm(steps[..., :2], axis=-1)[(heights > 0.5) & (heights < 2)].mean() < 0.85


@pytest.mark.parametrize(("degrees", "passes"), [(25, True), (55, False)])
def test_a_slope_is_climbed_unless_it_is_too_steep(degrees, passes):
    top = 3 * np.tan(np.radians(degrees))
    corners = np.array([(0, -3, 0), (3, -3, top), (3, 3, top), (0, 3, 0)])
    level = world_of([block(-6, 0, -3, 3, -0.2, 0), block(3, 9, -3, 3, top - 0.2, top)])
    world = World([*level.obstacles, Obstacle("Ramp", corners[[[0, 1, 2], [0, 2, 3]]])])
    steps = simulate([Group("Up", 3, point(-3, 0), goals=(point(6, 0, top),))], world, 120, 6)
    if passes:
        assert finish(steps).positions[-1, :, 2] == pytest.approx(top, abs=1e-3)
    else:
        with pytest.raises(PlanningError, match='"Up" has no way'):
            finish(steps)


def test_a_jam_sends_some_through_a_farther_door():
    blocks = [slab(11, 7), *(block(-0.05, 0.05, *each) for each in ((-7, -0.5), (0.5, 4.5), (5.5, 7)))]
    trails = run(
        [Group("All", 70, area(-6, -1, 4, 3), goals=(area(9, -1, 1, 1),), leaves=True)], blocks, 70, fps=4
    )
    at_the_wall = trails.positions[(trails.positions[..., 0] > 0).argmax(0), np.arange(70), 1]
    assert (trails.ends < trails.frames).all()
    assert 8 < (at_the_wall > 4).sum() < 40


def test_walkers_and_bystanders_keep_clear_of_a_hero():
    times, line = np.array([0.0, 16]), np.array([[[9.0, 0]], [[-9.0, 0]]])
    hero = Passer("Hero", times, line, np.full((2, 1), 0.45))
    groups = [streams(30)[0], Group("Idle", 15, area(2, 0, 2, 2), "stand")]
    trails = run(groups, [slab(11, 7)], 16, passers=[hero])
    places = np.linspace(line[0], line[1], trails.frames)
    assert (np.linalg.norm(trails.positions[..., :2] - places, axis=-1) - trails.radii).min() > 0.44


def test_people_let_a_fast_car_go_first():
    discs = np.array([(x, y) for x in (-0.5, 0.5) for y in np.linspace(-1.8, 1.8, 5)])
    line = discs + np.array([[(0, -18.0)], [(0, 62.0)]])
    car = Passer("Car", np.array([0.0, 20]), line, np.full((2, 10), 0.65))
    people = Group("People", 25, area(-5, 0, 2, 2), goals=(area(5, 0, 2, 2),))
    trails = run([people], [slab(11, 7)], 20, passers=[car])
    places = np.linspace(line[0], line[1], trails.frames)
    assert np.linalg.norm(trails.positions[:, :, None, :2] - places[:, None], axis=-1).min() > 0.85
    assert (trails.positions[-1, :, 0] > 2).all()


def test_people_go_round_a_bus_that_has_stopped_across_their_way():
    discs = np.column_stack([np.zeros(9), np.linspace(-4, 4, 9)])
    bus = Passer("Bus", np.array([0.0, 1]), np.stack([discs + np.array([0, 1]), discs]), np.full((2, 9), 0.8))
    trails = run(
        [Group("Few", 4, point(-5, 0), goals=(point(5, 0),))], [slab(11, 7)], 30, fps=4, passers=[bus]
    )
    assert (trails.arrivals >= 0).all()
    assert np.linalg.norm(trails.positions[4:, :, None, :2] - discs, axis=-1).min() > 1.03


def test_a_goal_that_moves_is_followed():
    goal = Place('"Guide"', "point", np.zeros(3), np.array([0.0, 12]), np.array([[0.0, 0, 0], [8, 4, 0]]))
    trails = run([Group("Tour", 6, point(-5, 0), goals=(goal,))], [slab(11, 7)], 25, fps=4)
    assert np.linalg.norm(trails.positions[-1] - (8, 4, 0), axis=1).max() < 2.5


def test_starts_lie_in_an_area_on_a_surface_or_along_a_line_and_never_on_or_in_things():
    blocks = [
        slab(11, 7),
        block(-8, -6, -1, 1, 0, 0.8),
        block(-5, -3, 2, 4, -0.1, 3),
        block(4, 9, -3, 3, 0, 1),
    ]
    stage = Place('"Stage"', "surface", world_of(blocks).obstacles[3].triangles)
    line = Place('"Line"', "line", np.array([(0.0, -6, 0), (0, 6, 0)]))
    groups = [
        Group(str(each), count, each, "stand")
        for each, count in ((area(-6, 0, 4, 5), 50), (stage, 15), (line, 8))
    ]
    trails = run(groups, blocks, 0.5)
    inside, on_top, in_line = np.split(trails.positions[0], [50, 65])
    check(trails, blocks)
    assert (np.abs(inside - (-6, 0, 0)) <= (4, 5, 1e-4)).all()
    assert on_top[:, 2] == pytest.approx(1)
    assert np.abs(in_line[:, 0]).max() < 0.15
    assert np.ptp(in_line[:, 1]) > 7


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"count": 400}, "room for about"),
        ({"start": point(40, 0)}, "no ground to stand on"),
        ({"goals": (point(40, 0),)}, "no ground at"),
        ({"radius": 0.6, "count": 2}, "has no way"),
    ],
)
def test_what_cannot_be_done_is_named(change, message):
    with pytest.raises(PlanningError, match=message):
        run([replace(streams(5)[0], **change)], doorway(0.9), 1)


def test_a_scene_of_another_size_gives_the_same_crowd():
    groups, blocks = streams(6), doorway(1.5)
    small = run([each.scaled(0.25) for each in groups], [0.25 * each for each in blocks], 5, scale=0.25)
    assert 4 * small.positions == pytest.approx(run(groups, blocks, 5).positions, abs=1e-3)


def test_all_cores_give_the_result_of_one():
    ends = []
    for fewest_for_cores in (1, 1000):
        situation = finish(set_up(streams(60), world_of(doorway(1.5)))).situation
        situation.agents.wishes[:] = -situation.agents.positions / 5
        walking = Walking(situation, np.arange(120, dtype=np.int32), fewest_for_cores)
        for _ in range(40):
            walking.advance()
        ends.append(situation.agents.positions)
    assert np.abs(ends[0][:, 0]).mean() < 5.5
    assert np.array_equal(*ends)


def test_a_goal_whose_top_is_out_of_reach_is_gathered_round():
    blocks = [slab(11, 7), block(2, 5, -1.5, 1.5)]
    world = world_of(blocks)
    kiosk = Place('"Kiosk"', "surface", world.obstacles[1].triangles)
    trails = run([Group("Queue", 8, area(-6, 0, 2, 2), goals=(kiosk,))], blocks, 30, fps=6)
    check(trails, blocks)
    assert "gathers round it" in trails.warnings[0]
    assert np.abs(trails.positions[-1] - (3.5, 0, 0)).max() < 3
    standing = run([Group("Idle", 2, point(-6, 0), "stand")], blocks, 15, fps=6)
    assert finish(reroute(standing, 0, 1, kiosk, world, 1.0)).arrivals[0] > 1


def test_a_reroute_finds_a_long_way_round_and_names_a_goal_without_ground():
    blocks = [slab(5, 30), block(-0.05, 0.05, -30, 26)]
    before = run([Group("Idle", 1, point(-2, 0), "stand")], blocks, 60, fps=3)
    assert finish(reroute(before, 0, 1, point(2, 0), world_of(blocks), 1.0)).arrivals[0] > 1
    with pytest.raises(PlanningError, match="no ground") as failure:
        finish(reroute(before, 0, 1, point(90, 0), world_of(blocks), 1.0))
    assert failure.value.stage == "goal"


def test_one_is_rerouted_through_the_rest_who_stay_as_they_are():
    blocks = doorway(3)
    before = run(streams(20), blocks, 32, fps=12)
    after = finish(reroute(before, 3, 30, point(4, 6), world_of(blocks), 1.0))
    others = np.arange(40) != 3
    assert np.array_equal(after.positions[:, others], before.positions[:, others])
    assert np.array_equal(after.positions[:31], before.positions[:31])
    assert after.positions[-1, 3] == pytest.approx((4, 6, 0), abs=0.1)
    assert after.arrivals[3] > 30
    assert worst_overlap(after) < 0.05
    assert wall_depth(after, blocks) < 0.05
    with pytest.raises(InputError, match="has ended"):
        finish(reroute(before, 3, 384, point(4, 6), world_of(blocks), 1.0))
