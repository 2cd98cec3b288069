"""Each steering behaviour does what it is for, on the ground and in the air."""

import numpy as np
import pytest
from scipy.spatial import KDTree

from motionwright.planning_core.crowds.floor import locate
from motionwright.planning_core.crowds.groups import Group, point
from motionwright.planning_core.crowds.simulation import record, set_up, simulate
from motionwright.planning_core.errors import InputError, PlanningError
from motionwright.planning_core.geometry.world import Obstacle, World
from motionwright.planning_core.navigation.ground import Passer
from motionwright.planning_core.progress import finish
from support.crowds import area, block, run, slab, wall_depth, world_of, worst_overlap
from support.flocks import FISH, depth_in, line, moving, order, pen, speeds, spread

pytestmark = pytest.mark.newest

FIELD = [slab(15, 15)]
everywhere = pytest.mark.parametrize("flies", [False, True], ids=["ground", "air"])


def steered(count, start, weights, **more):
    return Group("Some", count, start, "steer", steering=weights, variety=0, **more)


def distances(trails, place, agents=slice(None)):
    """(F, N) from a Place, which may move."""
    centres = np.array([place.centre(frame / trails.fps) for frame in range(trails.frames)])
    return np.linalg.norm(trails.positions[:, agents] - centres[:, None], axis=-1)


@everywhere
def test_seek_passes_its_goal_at_speed_where_arrive_stops(flies):
    start, goal = point(0, 0, 2 * flies), point(5, 0, 3 * flies)
    seeks, arrives = (
        run([steered(1, start, {rule: 1}, goals=(goal,), flies=flies)], FIELD, 7)
        for rule in ("seek", "arrive")
    )
    assert speeds(seeks)[np.argmax(distances(seeks, goal) < 0.3)] > 1.2
    assert seeks.positions[..., 0].max() > 5.1
    assert distances(arrives, goal)[-1] < 0.5
    assert speeds(arrives)[-1] < 0.03
    assert arrives.positions[..., 0].max() < 5.1
    assert min(seeks.arrivals[0], arrives.arrivals[0]) > 0


def test_a_goal_behind_a_wall_is_not_reached_through_it():
    blocks, goal = [slab(8, 8), block(0, 0.05, -8, 2)], point(0.4, 0)
    trails = run([steered(3, point(-2, 0), {"seek": 1}, goals=(goal,), leaves=True)], blocks, 8)
    assert (trails.ends < trails.frames).all()
    assert (trails.positions[-1, :, 0] > 0).all()


def test_fliers_spiral_up_to_a_goal_overhead_and_each_finds_a_place():
    trails = run([Group("Fish", 12, point(0, 0, 1), goals=(point(0, 0, 5),), **FISH)], FIELD, 13)
    moves = np.diff(trails.positions, axis=0) * trails.fps
    assert (trails.arrivals > 0).all()
    assert np.abs(trails.positions[-1] - (0, 0, 5)).max() < 1.3
    assert np.percentile(moves[..., 2] - 0.7 * np.linalg.norm(moves[..., :2], axis=-1), 99) < 0.15


@everywhere
def test_pursuit_heads_off_what_seeking_trails(flies):
    runner = moving([0, 12], [(-6, 5, 2 * flies), (6, 5, 2 * flies)])
    start = point(0, 0, 2 * flies)
    seeks = run([steered(1, start, {"seek": 1}, goals=(runner,), flies=flies)], FIELD, 7)
    pursues = run([Group("Dog", 1, start, "pursue", target=runner, flies=flies, variety=0)], FIELD, 7)
    assert pursues.positions[..., 0].min() > seeks.positions[..., 0].min() + 0.4
    assert distances(pursues, runner)[3 * 24] < distances(seeks, runner)[3 * 24] + 0.3
    assert 0.25 < distances(pursues, runner)[-1] < 1.2


def test_evading_leaves_the_line_of_a_threat_that_outruns_fleeing():
    bull = moving([0, 5], [(-10, 0.01, 0), (15, 0.01, 0)])
    flees, evades = (
        run([steered(1, point(0, 0), {rule: 1}, threats=(bull,))], FIELD, 4.5) for rule in ("flee", "evade")
    )
    assert flees.positions[48, 0, 0] > 1.5
    assert distances(flees, bull).min() < 1
    assert distances(evades, bull).min() > 2.5


def test_one_that_flees_gets_out_of_a_corner():
    blocks, monster = pen(6, 6), moving([0, 7], [(-3, -3, 0), (5.5, 5.5, 0)])
    trails = run([Group("People", 4, point(4.5, 4.5), "flee", threats=(monster,))], blocks, 11)
    assert distances(trails, monster).min() > 1.5
    assert distances(trails, monster)[-1].min() > 5


@everywhere
def test_an_escort_keeps_its_formation_round_a_corner(flies):
    z = 2 * flies
    leader = moving([0, 6, 14], [(0, 0, z), (6, 0, z), (6, 8, z)])
    guards = Group("Guards", 4, point(-2, 0, z), "escort", target=leader, offset=(-1, 3, 0), flies=flies)
    trails = run([guards], FIELD, 13)
    before, after = (trails.positions[round(24 * at)] - leader.centre(at) for at in (5.8, 13))
    turned = after[:, [1, 0, 2]] * (1, -1, 1)
    assert np.abs(turned - before).max() < 0.35
    assert np.linalg.norm(turned.mean(0) - (-1, 3, 0)) < 0.6


def test_wanderers_roam_a_room_smoothly_and_never_stop():
    blocks = [*pen(5, 5), block(-1, 1, -1, 1)]
    trails = run([Group("People", 4, area(0, 0, 4, 4), "wander")], blocks, 30)
    assert len(np.unique(np.floor(trails.positions[..., :2] / 2.5).reshape(-1, 2), axis=0)) >= 15
    assert np.linalg.norm(trails.positions[48:] - trails.positions[:-48], axis=-1).min() > 0.6
    assert np.percentile(np.abs(np.diff(trails.headings, 2, axis=0)) * 24**2, 99) < 6
    assert wall_depth(trails, blocks) < 0.05


@everywhere
def test_avoidance_goes_round_what_would_else_be_run_into(flies):
    blocks, z = [slab(15, 15), block(3, 4, -1, 1, 0, 6)], 2 * flies
    chaser = moving([0, 9], [(-2, 0, z), (2, 0, z)])
    blind, sighted = (
        run([steered(1, point(0, 0, z), {"flee": 1, **more}, threats=(chaser,), flies=flies)], blocks, 3)
        for more in ({}, {"avoid": 1})
    )
    assert speeds(blind)[24:].min() < 0.5
    assert speeds(sighted)[24:].min() > 1.2
    assert sighted.positions[-1, 0, 0] > 4


@everywhere
def test_a_path_that_crosses_itself_is_followed_in_order_to_its_end(flies):
    corners = np.array([(-5, 0, 0), (3, 0, 1), (3, 4, 2), (-1, 4, 1), (-1, -5, 0)]) * (1, 1, flies) + (
        0,
        0,
        1,
    )
    group = Group("File", 5, point(*corners[0]), "follow_path", path=line(corners), flies=flies, speed=1.8)
    trails = run([group], FIELD, 20)
    misses = np.linalg.norm(trails.positions[:, :, None, :2] - corners[:, :2], axis=-1)
    assert misses[..., :-1].min(0).max() < 1.7
    assert (np.diff(misses.argmin(0), axis=1) > 0).all()
    assert (trails.arrivals > 0).all()
    assert misses[-1, :, -1].max() < 3.5


@pytest.mark.slow
@everywhere
def test_a_path_through_a_rock_is_taken_up_beyond_it(flies):
    blocks = [slab(10, 10), block(-2, 2, -2, 1.5, -0.1, 4)]
    path = line([(-5, 0, 1), (6, 0, 1)])
    group = Group("File", 3, point(-5, 0, 1), "follow_path", path=path, flies=flies, leaves=True)
    assert (run([group], blocks, 13).arrivals > 0).all()


@everywhere
def test_a_wall_is_followed_round_inner_and_outer_corners(flies):
    blocks = [*pen(3, 3, 6), block(0, 3, 0, 3, 0, 6)]
    trails = run([Group("Guard", 1, point(-2, -1, 3 * flies), "follow_wall", flies=flies)], blocks, 18)
    points = trails.positions[48:, 0]
    gaps = [
        np.linalg.norm(np.maximum(np.maximum(low - points, points - high), 0), axis=1)
        for low, high in blocks[1:]
    ]
    assert 0.4 < np.min(gaps, axis=0).min() < np.min(gaps, axis=0).max() < 1.3
    assert np.ptp(np.unwrap(np.arctan2(points[:, 1] + 1, points[:, 0] + 1))) > 2 * np.pi


@everywhere
def test_each_flocking_rule_has_its_own_effect(flies):
    def end(weights, width):
        start = area(0, 0, width, width, 5 * flies, 0.5 * width * flies)
        return run([steered(20, start, weights, flies=flies)], FIELD, 4)

    def nearest(positions):
        return KDTree(positions).query(positions, 2)[0][:, 1].mean()

    apart, together = end({"separation": 1}, 1.1 if flies else 1.6), end({"cohesion": 1}, 5)
    assert nearest(apart.positions[-1]) > 1.2 * nearest(apart.positions[0])
    assert spread(together)[-1] < 0.6 * spread(together)[0]
    assert order(end({"wander": 1, "alignment": 2}, 3))[-1] > 0.9
    assert order(end({"wander": 1}, 3))[-1] < 0.5


def test_flocks_do_not_sense_each_other_through_a_wall():
    blocks = [*pen(4, 4), block(-0.05, 0.05, -4, 4)]
    pair = steered(2, area(0, 0, 3, 3), {"cohesion": 1})
    for xs, meets in (((-3, 3), False), ((0.5, 3.5), True)):
        simulation = finish(set_up([pair], world_of(blocks)))
        agents = simulation.situation.agents
        agents.positions[:] = [(x, 0, 0) for x in xs]
        agents.nodes[:] = locate(simulation.situation.floor, agents.positions)
        trails = finish(record(simulation, 48, 24))
        assert (spread(trails)[-1] < 0.9 * spread(trails)[0]) == meets


@pytest.mark.slow
def test_a_flock_with_a_goal_gets_through_a_door():
    blocks = [*pen(7, 5), block(-0.1, 0.1, -5, 1), block(-0.1, 0.1, 2.2, 5)]
    trails = run([Group("Geese", 12, area(-3, -2, 2, 2), "flock", goals=(point(4, -2),))], blocks, 22)
    assert (trails.arrivals > 0).all()
    assert speeds(trails)[-1].max() < 0.2
    assert max(worst_overlap(trails), wall_depth(trails, blocks)) < 0.05


def test_grazers_are_calm_until_a_dog_comes_and_then_bunch_and_go():
    dog = moving([0, 6, 13], [(-14, 0, 0), (-14, 0, 0), (-1, 0, 0)])
    sheep = Group("Sheep", 15, area(0, 0, 4, 4), "graze", threats=(dog,), radius=0.35, speed=1.0)
    trails, calm = run([sheep], FIELD, 16), 6 * 24
    assert speeds(trails)[:calm].mean() < 0.15
    assert (speeds(trails)[:calm] < 0.05).mean() > 0.5
    assert spread(trails)[-1] < 0.75 * spread(trails)[calm]
    assert trails.positions[-1, :, 0].mean() > trails.positions[calm, :, 0].mean() + 3


def test_weights_add_to_another_behaviour():
    loose, close = (
        run([Group("Party", 8, area(-9, 0, 1, 5), goals=(area(9, 0, 2, 5),), steering=weights)], FIELD, 22)
        for weights in ({}, {"cohesion": 1})
    )
    assert spread(close)[8 * 24] < 0.6 * spread(loose)[8 * 24]
    assert (close.arrivals > 0).all()
    assert speeds(close)[-1].max() < 0.1


@pytest.mark.parametrize(
    ("behaviour", "weights", "message"),
    [
        ("steer", {"seek": 1}, '"seek", which needs a goal'),
        ("flock", {"evade": 1}, "needs a threat"),
        ("walk", {"offset_pursuit": 1}, "needs a target"),
        ("follow_path", {}, 'behaviour "follow_path", which needs a path'),
        ("flock", {"cohesian": 1}, 'Did you mean "cohesion"'),
        ("flock", {"cohesion": -1}, "from 0 up"),
        ("hunt", {}, "must be another group"),
    ],
)
def test_a_weight_that_lacks_something_is_refused(behaviour, weights, message):
    with pytest.raises(InputError, match=message):
        run([Group("Some", 2, point(0, 0), behaviour, steering=weights)], [slab(2, 2)], 1)


def test_a_path_that_cannot_be_reached_is_reported():
    group = Group("Some", 2, point(0, 0), "follow_path", path=line([(8, 0, 0), (9, 0, 0)]))
    with pytest.raises(PlanningError, match="cannot get to its path"):
        run([group], [slab(2, 2)], 1)


@pytest.mark.parametrize(("radius", "speed"), [(0.1, 25.0), (0.01, 3.0)])
def test_fliers_pass_through_neither_a_foil_nor_each_other(radius, speed):
    size = 30 * radius
    blocks = [block(0, 1e-4, -99, 99, -99, 99)]
    start, goal = area(-size, 0, 0.6 * size, size, 0, size), point(size, 0, 0)
    rams = steered(80, start, {"seek": 1}, goals=(goal,), flies=True, radius=radius, speed=speed)
    trails = run([rams], blocks, 2.5, fps=60)
    assert trails.positions[..., 0].max() < 0
    assert -0.2 < depth_in(trails, blocks) < 0.05
    assert worst_overlap(trails) < 0.05
    assert (trails.arrivals < 0).all()


def test_fliers_that_meet_head_on_pass_without_overlap():
    one, other = (
        steered(
            40,
            area(x, 0, 1, 1, 0, 1),
            {"seek": 1},
            goals=(point(-9 * x, 0),),
            flies=True,
            radius=0.15,
            speed=8,
        )
        for x in (-4, 4)
    )
    trails = run([one, other], [], 2, fps=120)
    assert worst_overlap(trails) < 0.05
    assert (trails.positions[-1, :, 0] * trails.positions[0, :, 0] < 0).all()


def test_a_flock_in_open_water_stays_round_its_start_and_moves_smoothly():
    trails = run([Group("Fish", 40, area(20, 0, 5, 5, 9, 1), "flock", **FISH)], [], 25)
    accelerations = np.linalg.norm(np.diff(trails.positions[5:], 2, axis=0), axis=-1) * 24**2
    assert (np.abs(trails.positions - (20, 0, 9)).max((0, 1)) < (8, 8, 2.5)).all()
    assert np.median(order(trails)) > 0.9
    assert speeds(trails)[5:].min() > 0.25  # none ever stalls
    assert np.percentile(accelerations, 99) < 2


def test_fliers_keep_clear_of_walkers_and_of_what_moves():
    blocks, times = pen(4, 3, 2.4, lid=True), np.array([0.0, 5, 10])
    xs = np.array([-3.0, 3, -3])
    hero = Passer("Hero", times, np.c_[xs, 0 * xs][:, None], np.full((3, 1), 0.4))
    birds = Group("Birds", 30, area(0, 0, 3, 2, 1, 0.6), "flock", **FISH)
    trails = run([birds, Group("People", 4, area(0, 0, 3, 2), "wander")], blocks, 10, passers=[hero])
    fliers, people = trails.positions[:, :30], trails.positions[:, None, 30:]
    x = np.interp(np.arange(trails.frames) / 24, times, xs)[:, None]
    assert (np.hypot(fliers[..., 0] - x, fliers[..., 1]) - 0.4 - trails.radii[:30]).min() > -0.02
    gaps = np.linalg.norm((fliers[:, :, None] - people)[..., :2], axis=-1) - trails.radii[30:]
    assert (gaps - trails.radii[:30, None])[fliers[..., 2] < 1.7].min() > -0.02


def test_fish_start_all_round_the_rocks_of_a_tank_and_in_none():
    rocks = [block(-0.5, 0.5, -3, 2, -0.1, 3.1), block(1, 3, -2, 0, -0.1, 2)]
    blocks = [*pen(4, 3, 3, lid=True), *rocks]
    trails = run([Group("Fish", 150, area(0, 0, 4.3, 3.3, 1.2, 1.9), "flock", **FISH)], blocks, 0.1)
    assert depth_in(trails, blocks) < 0
    assert (np.abs(trails.positions[0] - (0, 0, 1.5)) < (4, 3, 1.5)).all()
    assert 0.35 < (trails.positions[0, :, 0] < 0).mean() < 0.75


def test_fliers_that_start_on_the_ground_start_above_it():
    sheet = Obstacle("Ground", np.array([[(-50, -50, 0), (50, -50, 0), (0, 50, 0)]], float))
    for start in (point(0, 0), area(0, 0, 2, 2)):
        trails = finish(simulate([Group("Birds", 30, start, "flock", **FISH)], World([sheet]), 2, 24))
        assert trails.positions[..., 2].min() > 0.1


@everywhere
def test_a_flock_is_the_same_for_a_seed_and_at_any_scale(flies):
    group, blocks = Group("Some", 12, area(0, 0, 2, 2, flies, 0.5 * flies), "flock", flies=flies), pen(3, 3)
    first, other = (run([group], blocks, 2, seed=seed) for seed in (1, 2))
    giant = run([group.scaled(4)], [4 * each for each in blocks], 2, seed=1, scale=4.0)
    assert np.allclose(giant.positions, 4 * first.positions, atol=1e-3)
    assert not np.allclose(other.positions, first.positions, atol=0.1)
