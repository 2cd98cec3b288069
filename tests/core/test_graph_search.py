"""A* and potential descent, on grids."""

from itertools import pairwise, product

import numpy as np
import pytest
from scipy.sparse.csgraph import dijkstra

from motionwright.planning_core.progress import Progress, finish
from motionwright.planning_core.search.a_star import a_star
from motionwright.planning_core.search.descent import descend

SIZE, START, GOAL = 12, (0, 5), (11, 5)
CELLS = list(product(range(SIZE), repeat=2))
WALL = {(6, y) for y in range(SIZE)}
CUP = {(6, 4), (6, 5), (6, 6), (5, 4), (5, 6)}  # open towards the start
PROGRESS = Progress("Searching", 0.0)


def beside(cell, walls=()):
    x, y = cell
    around = [(x + 1, y), (x - 1, y), (x, y + 1), (x, y - 1)]
    return [each for each in around if min(each) >= 0 and max(each) < SIZE and each not in walls]


def distance(cell):
    return abs(cell[0] - GOAL[0]) + abs(cell[1] - GOAL[1])


def search(tolls=None, walls=(), budget=1000, **options):
    def expand(cell, _):
        return [(each, 1 if tolls is None else tolls[each], distance(each)) for each in beside(cell, walls)]

    return finish(a_star([START], expand, GOAL.__eq__, budget, PROGRESS, **options))


def slide(walls, budget, seed=0):
    rng = np.random.default_rng(seed)
    return finish(
        descend(START, lambda cell: beside(cell, walls), distance, GOAL.__eq__, rng, budget, PROGRESS)
    )


def assert_leads_to_the_goal(outcome, walls=()):
    assert outcome.arrived
    assert (outcome.path[0], outcome.path[-1]) == (START, GOAL)
    assert all(second in beside(first, walls) for first, second in pairwise(outcome.path))
    assert len(set(outcome.path)) == len(outcome.path)


@pytest.mark.parametrize("seed", range(5))
def test_a_star_finds_as_cheap_a_path_as_dijkstra(seed):
    tolls, graph = np.random.default_rng(seed).uniform(1, 6, (SIZE, SIZE)), np.zeros((SIZE**2, SIZE**2))
    for row, cell in enumerate(CELLS):
        for each in beside(cell):
            graph[row, CELLS.index(each)] = tolls[each]
    assert_leads_to_the_goal(outcome := search(tolls))
    least = dijkstra(graph, indices=CELLS.index(START))[CELLS.index(GOAL)]
    assert sum(tolls[cell] for cell in outcome.path[1:]) == pytest.approx(least)


def test_a_star_checks_only_the_edges_that_it_takes():
    checked = []
    outcome = search(passable=lambda _, first, second: checked.append((first, second)) or True)
    assert checked == list(pairwise(outcome.path))


def test_a_star_goes_round_edges_that_fail_their_check():
    outcome = search(passable=lambda _, __, cell: cell not in CUP)
    assert_leads_to_the_goal(outcome, CUP)
    assert len(outcome.path) == distance(START) + 5


@pytest.mark.parametrize(("limits", "nearest"), [({"walls": WALL}, (5, 5)), ({"budget": 4}, (3, 5))])
def test_a_star_that_fails_leads_as_near_as_it_came(limits, nearest):
    path, arrived, _ = search(**limits)
    assert (path[0], path[-1], arrived) == (START, nearest, False)


@pytest.mark.parametrize("seed", range(5))
def test_random_walks_get_a_descent_out_of_a_local_minimum(seed):
    stuck = slide(CUP, 0)
    assert (stuck.path[-1], stuck.arrived) == ((5, 5), False)
    assert_leads_to_the_goal(slide(CUP, 2000, seed), CUP)


def test_a_descent_that_fails_leads_to_the_lowest_place():
    path, arrived, _ = slide(WALL, 100)
    assert (path[0], path[-1], arrived) == (START, (5, 5), False)
