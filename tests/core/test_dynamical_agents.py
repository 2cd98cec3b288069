import numpy as np
import pytest

from motionwright.planning_core.crowds.competition import LEAST_WEIGHT, compete
from motionwright.planning_core.crowds.dynamical import Dynamical
from motionwright.planning_core.crowds.groups import Group, Place, point
from motionwright.planning_core.errors import InputError
from motionwright.planning_core.navigation.ground import Passer
from support.crowds import area, block, run, slab, wall_depth, worst_overlap
from support.labyrinths import post, two_storeys

pytestmark = pytest.mark.newest

SLOW = pytest.mark.slow


def agents(start, goal, count=1, **fields):
    return Group("Agents", count, start, "dynamical", (goal,) if goal else (), **fields)


def pit(x, y, radius):
    placement = np.diag([radius, radius, 0.0, 1.0])
    placement[:2, 3] = x, y
    return Place('"Pit"', "ball", placement)


def settled(weights, relevances, suppressions):
    for _ in range(400):
        weights = compete(*weights, relevances, suppressions)
    return np.array(weights)


def stable_points(relevances, suppressions):
    """Of dw/dt = a w (1 - w²) - g w other², by the signs of its Jacobian's eigenvalues."""
    (a1, a2), (g1, g2) = relevances, suppressions
    points = (
        [(0, 0)] * (a1 < 0 and a2 < 0) + [(1, 0)] * (a1 > 0 and g2 > a2) + [(0, 1)] * (a2 > 0 and g1 > a1)
    )
    if a1 > g1 and a2 > g2:
        points.append(np.sqrt(np.array([a2 * (a1 - g1), a1 * (a2 - g2)]) / (a1 * a2 - g1 * g2)))
    return np.array(points, float)


def test_the_weights_settle_on_the_fixed_points_that_the_analysis_calls_stable():
    random, kinds = np.random.default_rng(0), set()
    for _ in range(150):
        relevances, suppressions = random.uniform(-0.5, 1, 2).tolist(), random.uniform(0, 1, 2).tolist()
        if np.abs([*relevances, *np.subtract(relevances, suppressions)]).min() < 0.08:
            continue  # it takes for ever near a bifurcation
        points = stable_points(relevances, suppressions)
        end = settled(random.uniform(0.05, 1, 2).tolist(), relevances, suppressions)
        assert np.abs(points - end).max(1).min() < 2 * LEAST_WEIGHT
        for each in points:
            nudged = np.abs(each - 0.03).tolist()
            assert settled(nudged, relevances, suppressions) == pytest.approx(each, abs=2 * LEAST_WEIGHT)
        kinds.add(tuple(map(tuple, np.ceil(points))))
    assert kinds == {((0, 0),), ((1, 0),), ((0, 1),), ((1, 1),), ((1, 0), (0, 1))}


def test_the_task_that_has_won_stays_on_while_both_are_stable():
    assert settled((0.9, 0.2), (0.4, 0.4), (0.8, 0.8)) == pytest.approx((1, 0), abs=0.02)
    assert settled((0.2, 0.9), (0.4, 0.4), (0.8, 0.8)) == pytest.approx((0, 1), abs=0.02)


def arrivals_past_a_gap(seeds):
    """Count the runs that get past two pillars which are too close for a body."""
    arrived = 0
    for seed in seeds:
        random = np.random.default_rng(seed)
        half, gap, aside = random.uniform((0.4, 0.15, -0.3), (0.8, 0.4, 0.3))
        blocks = [slab(6, 5), *(post(0, sign * (half + gap / 2), half) for sign in (-1, 1))]
        trails = run([agents(point(-4, aside), point(4, 0))], blocks, 20, seed, fps=5)
        assert wall_depth(trails, blocks) < 0.05
        arrived += trails.arrivals[0] >= 0
    return arrived


@pytest.mark.parametrize("runs", [5, pytest.param(100, marks=SLOW)])
def test_competition_gets_round_an_impassable_gap_where_fixed_weights_fail(runs, monkeypatch):
    monkeypatch.setattr(Dynamical, "may_be_guided", False)
    assert arrivals_past_a_gap(range(runs)) >= 0.98 * runs
    monkeypatch.setattr(Dynamical, "competes", False)
    assert arrivals_past_a_gap(range(runs)) <= 0.2 * runs


def test_a_flat_fire_pit_gets_a_wider_berth_than_a_pillar():
    def berth(blocks, hazards):
        trails = run(
            [agents(point(-8, 0.3), point(8, 0), hazards=hazards)], [slab(10, 6), *blocks], 20, fps=5
        )
        assert trails.arrivals[0] >= 0
        outside = np.maximum(np.abs(trails.positions[:, 0, :2]) - 0.8, 0)
        return np.linalg.norm(outside, axis=1).min() - trails.radii[0]

    pillar = berth([post(0, 0, 0.8)], ())
    puddle, fire = (berth([], ((area(0, 0, 0.8, 0.8), strength),)) for strength in (1.0, 4.0))
    assert berth([], ()) < 0 < min(pillar, puddle)
    assert fire > max(pillar, puddle) + 0.6


def test_they_keep_out_of_the_way_of_what_moves_and_catch_a_goal_that_does():
    times = np.array([0.0, 20.0])
    goal = Place('"Cart"', "point", np.array([7.0, -3, 0]), times, np.array([(0, 0, 0), (0, 6.0, 0)]))
    ends = np.array([[(-3, 4), (1, -7), (9, 0)], [(-3, -20), (1, 17), (-15, 0)]], float)
    passer = Passer("Barrels", times, ends, np.full((2, 3), 0.6))
    torch = Place('"Torch"', "point", np.array([4.0, 8, 0]), times, np.array([(0, 0, 0), (0, -20.0, 0)]))
    group = agents(area(-8, 0, 1, 2), goal, 4, hazards=((torch, 3.0),))
    trails = run([group], [slab(10, 6)], 28, fps=10, passers=[passer])
    shares = np.minimum(np.arange(trails.frames) / 200, 1)[:, None, None]
    gaps = np.linalg.norm(
        trails.positions[:, :, None, :2] - (ends[0] + shares * (ends[1] - ends[0]))[:, None], axis=-1
    )
    assert (gaps - 0.6 - trails.radii[:, None]).min() > 0.08  # more than contact alone would leave
    assert np.linalg.norm(trails.positions - torch.data - shares * torch.shifts[1], axis=-1).min() > 0.7
    assert (trails.arrivals >= 0).all()
    assert np.linalg.norm(trails.positions[-1] - (7, 3, 0), axis=1).max() < 2


def test_they_follow_another_group_round_a_wall():
    leader = Group("Leader", 1, point(-5, 3), goals=(point(5, 3),), speed=0.8)
    trails = run(
        [leader, agents(point(0, -3), None, 2, target=0)], [slab(7, 5), block(-4, 4, 0, 0.2)], 25, fps=5
    )
    assert np.linalg.norm(trails.positions[-1, 1:] - trails.positions[-1, 0], axis=1).max() < 2


def test_streams_cross_without_touching_and_leave():
    groups = [agents(area(x, 0, 1.5, 2.5), area(-1.3 * x, 0, 0.5, 2.5), 8, leaves=True) for x in (-6, 6)]
    trails = run(groups, [slab(9, 6)], 20, fps=10)
    assert (trails.ends < trails.frames).all()
    assert worst_overlap(trails) == 0
    # They keep going, and do not stop and start against each other.
    assert np.median(trails.ends) / trails.fps < 1.2 * 13 / 1.34


def test_they_find_the_stairs_to_a_goal_overhead():
    trails = run([agents(area(6, -1, 1, 1), point(6, -1, 2.8), 4)], two_storeys(), 35, fps=5)
    assert (trails.arrivals >= 0).all()
    assert trails.positions[-1, :, 2] == pytest.approx(2.8, abs=0.01)


@pytest.mark.parametrize("behaviour", ["walk", "dynamical", "home"])
def test_a_strip_of_lava_is_crossed_by_its_bridge(behaviour):
    lava = (area(0, -2, 0.6, 4), 3.0), (area(0, 5, 0.6, 1), 3.0)
    group = Group("People", 5, point(-5, -3), behaviour, (point(5, -3),), hazards=lava)
    trails = run([group], [slab(7, 6)], 30, fps=5)
    assert (trails.arrivals >= 0).all()
    assert np.abs(trails.positions[np.abs(trails.positions[..., 0]) < 0.6, 1] - 3).max() < 0.8


def test_a_group_with_nothing_to_head_for_is_refused():
    with pytest.raises(InputError, match="goal or a target"):
        run([agents(point(0, 0), None)], [slab(2, 2)], 1)


@SLOW
def test_nearly_all_arrive_in_random_clutter():
    arrived = []
    for seed in range(40):
        random = np.random.default_rng(seed)
        blocks = [slab(14, 9), *(post(*each) for each in random.uniform((-7, -7, 0.2), (7, 7, 0.9), (14, 3)))]
        hazards = ((pit(*random.uniform(-5, 5, 2), 1.0), 4.0),)
        groups = [agents(area(x, 0, 1.5, 6), area(-x, 0, 1.5, 6), 10, hazards=hazards) for x in (-12, 12)]
        trails = run(groups, blocks, 60, seed, fps=10)
        assert max(wall_depth(trails, blocks), worst_overlap(trails)) < 0.05
        assert np.linalg.norm(trails.positions - hazards[0][0].centre(), axis=-1).min() > 1.2
        arrived += (trails.arrivals >= 0).tolist()
    assert np.mean(arrived) >= 0.99
