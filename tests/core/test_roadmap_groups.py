from dataclasses import replace

import numpy as np
import pytest

from motionwright.planning_core.crowds.groups import Group, point
from motionwright.planning_core.crowds.roadmaps.roadmap import roadmap_for
from motionwright.planning_core.crowds.simulation import set_up
from motionwright.planning_core.errors import InputError, PlanningError
from motionwright.planning_core.progress import finish
from support.crowds import area, block, run, slab, wall_depth, world_of, worst_overlap
from support.labyrinths import (
    coverage,
    far_corners,
    flock_and_dogs,
    fold,
    labyrinth,
    pasture,
    post,
    seconds_to_find,
    two_storeys,
)

pytestmark = pytest.mark.newest

SLOW = pytest.mark.slow


def situation_of(groups, blocks):
    return finish(set_up(groups, world_of(blocks))).situation


@pytest.mark.parametrize("seed", range(3))
def test_one_roadmap_joins_all_rooms_through_narrow_doors(seed):
    blocks = labyrinth(seed, 4, 3, 4.0, door=0.7)
    start, goal = far_corners(blocks)
    situation = situation_of([Group("A", 3, start, "cover"), Group("B", 3, goal, "home", (start,))], blocks)
    roadmap = roadmap_for(situation, 0)
    assert roadmap_for(situation, 1) is roadmap
    assert len(set(roadmap.parts)) == 1
    assert len({tuple(each) for each in (roadmap.places[:, :2] + (8, 6)) // 4}) == 12


def test_waypoints_lie_along_the_middle_of_corridors():
    blocks = labyrinth(0)
    roadmap = roadmap_for(situation_of([Group("A", 1, point(1.5, 1.5), "cover")], blocks), 0)
    assert np.mean(roadmap.clearances > 1.3) > 0.9  # the corridors are 2.8 m wide


def test_a_huge_open_floor_is_explored_only_round_the_crowd():
    situation = situation_of([Group("A", 1, point(0, 0), "cover")], [block(-900, 900, -5, 5, -0.2, 0)])
    roadmap = roadmap_for(situation, 0)
    assert 20 < np.abs(roadmap.places[roadmap.marks["cover"].wanted]).max() < 27


@pytest.mark.parametrize("leaves", [True, pytest.param(False, marks=SLOW)])
def test_a_flock_goes_home_up_the_stairs(leaves):
    group = Group("A", 8, area(6, -1, 2, 2), "home", (point(6, -1, 2.8),), leaves=leaves)
    trails = run([group], two_storeys(), 36, fps=5)
    assert (trails.arrivals >= 0).all()
    assert ((trails.ends < trails.frames) == leaves).all()
    assert trails.positions[-1, :, 2] == pytest.approx(2.8, abs=0.01)


@pytest.mark.parametrize("seeds", [range(3), pytest.param(range(30), marks=SLOW)])
def test_the_roadmap_covers_more_and_finds_a_goal_sooner_than_flocking(seeds):
    covered, found = [], []
    for seed in seeds:
        blocks = labyrinth(seed, 4, 3, 4.0, door=1.5, loops=0.3)
        start, goal = far_corners(blocks)
        flock = Group("A", 8, start, "flock")
        groups = flock, replace(flock, behaviour="cover"), replace(flock, behaviour="search", goals=(goal,))
        local, covering, searching = (run([each], blocks, 25, seed, fps=4) for each in groups)
        assert max(wall_depth(each, blocks) for each in (covering, searching)) < 0.05
        covered.append([coverage(each, blocks) for each in (local, covering)])
        found.append([min(seconds_to_find(each, goal), 25) for each in (local, searching)])
    (flocking, roadmap), (by_chance, by_search) = np.mean(covered, axis=0), np.mean(found, axis=0)
    assert roadmap > 1.3 * flocking
    assert by_search < 0.75 * by_chance


def test_searchers_know_nothing_of_the_goal_until_one_sees_it_and_then_all_come():
    # A corridor, with a closet at each end that can be seen into only from nearby.
    blocks = [slab(12, 2), *(block(x - 0.1, x + 0.1, -2, 0.8) for x in (-9, 9))]
    east, west = (
        run([Group("A", 6, point(0, 0), "search", (point(x, -1),))], blocks, 32, fps=5) for x in (10.5, -10.5)
    )
    assert np.array_equal(east.positions[:20], west.positions[:20])
    assert np.ptp(east.positions[20, :, 0]) > 6  # they have split up
    assert (east.arrivals >= 0).all()
    assert (west.arrivals >= 0).all()


@pytest.mark.parametrize(
    "seed", [pytest.param(seed, marks=() if seed in (5, 14) else SLOW) for seed in range(20)]
)
def test_a_queue_gathers_passes_in_order_and_regroups(seed):
    blocks = [slab(12, 5), block(-1, 1, -5, -0.7), block(-1, 1, 0.7, 5)]  # two could go abreast
    trails = run([Group("A", 8, area(-7, 0, 4, 4), "queue", (point(10.5, 0),))], blocks, 45, seed, fps=10)
    positions = trails.positions[..., :2]
    entering, passing, leaving = ((positions[..., 0] > x).argmax(0) for x in (-1, 0, 1))
    assert np.linalg.norm(positions[entering.min()] - (-1, 0), axis=1).max() < 4.5
    assert np.array_equal(np.argsort(entering), np.argsort(leaving))
    assert np.diff(np.sort(passing)).min() >= 0.5 * trails.fps
    along = positions[: leaving.max(), :, 0]
    assert (np.maximum.accumulate(along) - along).max() < 1.5  # nobody turns back
    # The leader is still waiting when the last comes out.
    assert np.linalg.norm(positions[leaving.max()] - (1, 0), axis=1).max() < 5
    assert (trails.arrivals >= 0).all()
    assert worst_overlap(trails) < 0.05


def penned(trails, groups):
    pen = groups[1].goals[0].data
    return (np.abs(trails.positions[-1, : groups[0].count, :2] - pen[:2, 3]) < np.diag(pen)[:2]).all(1)


@pytest.mark.parametrize(
    ("seed", "dogs"), [(0, 1), pytest.param(1, 2, marks=SLOW), pytest.param(1, 3, marks=SLOW)]
)
def test_dogs_go_round_a_scattered_flock_and_pen_it(seed, dogs):
    blocks = [slab(16, 11), post(-1, 3 - 5 * seed, 0.8), *fold(10, 0, 2.5, 2.2)]
    groups = flock_and_dogs(area(-6, 0, 3, 6), 10, point(4, -8), dogs, area(10, 0, 2.5, 2.5))
    trails = run(groups, blocks, 45, seed, fps=5)
    assert penned(trails, groups).all()
    assert (trails.arrivals >= 0).all()
    assert max(wall_depth(trails, blocks), worst_overlap(trails)) < 0.05
    if dogs == 1:
        idle = [groups[0], replace(groups[1], behaviour="stand")]
        assert not penned(run(idle, blocks, trails.arrivals.max() / trails.fps, seed, fps=5), groups).any()


@SLOW
def test_dogs_pen_the_flock_in_random_pastures():
    scenes = [pasture(seed) for seed in range(30)]
    done = [penned(run(*scene, 150, seed, fps=1), scene[0]).all() for seed, scene in enumerate(scenes)]
    assert sum(done) >= 28


@SLOW
@pytest.mark.parametrize("behaviour", ["home", "search", "queue"])
def test_nearly_all_arrive_in_random_rooms(behaviour):
    arrived = []
    for seed in range(30):
        blocks = labyrinth(seed, 4, 3, 6.0, door=0.8 + 0.2 * (seed % 4))
        start, goal = far_corners(blocks, 3)
        trails = run([Group("A", 12, start, behaviour, (goal,))], blocks, 240, seed, fps=4)
        assert max(wall_depth(trails, blocks), worst_overlap(trails)) < 0.05
        arrived += (trails.arrivals >= 0).tolist()
    assert np.mean(arrived) >= 0.99


def test_what_cannot_be_herded_is_refused():
    sheep, dog = flock_and_dogs(point(-4, 0), 2, point(-4, 3), 1, area(3, 0, 1, 1))
    for groups, message in (
        ([sheep, replace(dog, target=point(0, 0))], "another group"),
        ([sheep, replace(dog, goals=())], "one goal"),
        ([replace(sheep, threats=()), dog], "takes no notice"),
        ([replace(sheep, behaviour="queue"), dog], "needs a goal"),
    ):
        with pytest.raises(InputError, match=message):
            situation_of(groups, [slab(6, 4)])
    with pytest.raises(PlanningError, match="gate"):
        situation_of([sheep, dog], [slab(6, 4), *fold(3, 0, 1.5, 0.4)])
