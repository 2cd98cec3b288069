from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from motionwright.planning_core.body.clearance import Margins
from motionwright.planning_core.body.linkage import forward_kinematics
from motionwright.planning_core.body.space import Limits
from motionwright.planning_core.geometry.world import World
from motionwright.planning_core.progress import Progress, finish
from motionwright.planning_core.search.failure import path_failure
from motionwright.planning_core.search.rrt import Search
from motionwright.planning_core.search.shortcut import shorten
from motionwright.planning_core.search.smoothing import smooth
from support.figures import board

START, GOAL = np.array([-0.8, 1.5, 0, 0, 0, 0]), np.array([0.8, 1.5, 0, 0, 0, 0])
GROUPS = [np.arange(3), np.arange(3, 6)]


@pytest.fixture(scope="module")
def space(chain):
    return chain(World([board("Board", (0.9, 0, 0.1), (0.45, 0, 0), (0, 0, 0.6))]))


def search(space, goals, seed):
    samples = np.random.default_rng(seed).uniform(space.limits.low, space.limits.high, (3000, 6))
    return Search(space, START, np.array(goals)).grow(samples)


@pytest.mark.parametrize("seed", range(8))
def test_a_path_goes_clear_round_a_board_from_start_to_goal(space, dense, seed):
    assert not space.passable(np.array([START, GOAL]))
    path = search(space, [GOAL], seed)
    assert_array_equal(path[[0, -1]], [START, GOAL])
    assert dense.clear(space, path)


def test_the_same_samples_give_the_same_path(space):
    assert_array_equal(search(space, [GOAL], 1), search(space, [GOAL], 1))


@pytest.fixture(scope="module")
def walled(chain):
    """An arm that may only swing round, with a wall of no thickness across its way."""
    space = chain(World([board("Wall", (2.2, 0, 0), (2, 0, 0), (0, 0, 2))]), 0.002)
    return replace(space, limits=Limits(START - (1, 0.2, 0.2, 0.2, 0.2, 0.2), GOAL + 0.2))


def test_no_path_leads_through_a_sealed_wall(walled):
    assert walled.valid(np.array([START, GOAL])).all()
    assert [search(walled, [GOAL], seed) for seed in range(3)] == [None] * 3


def test_of_several_goals_the_reachable_one_is_found(walled):
    open_goal = START - (0.9, 0, 0, 0, 0, 0)
    assert_array_equal(search(walled, [GOAL, GOAL + 0.1, open_goal], 0)[-1], open_goal)


@pytest.mark.parametrize("seed", range(4))
def test_shortening_keeps_the_ends_and_stays_clear(space, dense, rng, seed):
    path = search(space, [GOAL], seed)
    short = shorten(space, path, GROUPS, rng, 60)
    assert_allclose(short[[0, -1]], [START, GOAL], atol=1e-12)
    assert dense.clear(space, short)
    assert space.distances_along(short)[-1] < 0.8 * space.distances_along(path)[-1]


@pytest.mark.parametrize("seed", range(3))
def test_smoothing_gives_a_clear_curve_without_corners(space, dense, rng, seed):
    def wrist(qs):
        return forward_kinematics(space.collider.linkage, qs, [5]).positions[..., 0, :]

    path = shorten(space, search(space, [GOAL], seed), GROUPS, rng, 60)
    margins = Margins(np.full(9, 0.04), np.full(9, 0.005), 30.0, 300.0)
    curve = finish(smooth(space, margins, path, np.arange(6), wrist, Progress("", 0)))
    qs = curve(np.linspace(0, 1, 200))
    assert_allclose(qs[[0, -1]], [START, GOAL], atol=1e-12)
    assert_allclose(space.limits.clip(qs), qs)
    assert dense.clear(space, qs)
    assert np.abs(np.diff(qs, 2, axis=0)).max() < 0.15 * np.abs(np.diff(qs, axis=0)).max()


def test_a_failed_search_blames_what_lies_between_its_nearest_node_and_the_goal(chain):
    space = chain(World([board("Wall", (0.5, 0, 0.5), (0, 3, 0), (0, 0, 3))]))
    goal, reached = np.array([0, 1.5, 0, 0, 0, 0]), np.zeros((2, 6))
    error = path_failure(
        space, reached, np.array([0.4, 0.23]), goal, np.zeros(3), lambda q, _: ("it hits", "Wall", q[:3])
    )
    assert (error.stage, error.blocker, error.closest) == ("path", "Wall", 0.23)
    assert "it hits; closest 23 cm" in str(error)
    assert 0 < error.point[1] < 1.5
