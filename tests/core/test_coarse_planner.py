import numpy as np
import pytest

from motionwright.planning_core.navigation.bitmap import make_bitmap
from motionwright.planning_core.navigation.coarse import find_way
from motionwright.planning_core.navigation.machine import BLOCKED, CRAWL, DUCK, JUMP, NARROW, STAIRS
from motionwright.planning_core.navigation.tables import Tables
from support.data import data_path
from support.routes import CELL, floor, ground_of, toy_machine

pytestmark = pytest.mark.newest


def way_over(ground, start, goal, block=4, agile=True):
    prices = Tables(toy_machine(agile)).prices
    return find_way(ground, prices, make_bitmap(ground.needs, prices, block), np.array(start), np.array(goal))


@pytest.mark.parametrize(
    ("name", "count"),
    [("arena", 160), ("maze512-32-9", 25), pytest.param("maze512-32-9", 8010, marks=pytest.mark.slow)],
)
def test_ways_have_the_published_optimal_lengths(name, count):
    rows = data_path(f"maps/{name}.map").read_text().splitlines()[4:]
    ground = ground_of(
        np.array([[BLOCKED * (cell != ".") for cell in row] for row in rows], np.uint8).T.copy()
    )
    problems = np.loadtxt(data_path(f"maps/{name}.map.scen"), skiprows=1, usecols=range(4, 9))
    prices = Tables(toy_machine()).prices
    bitmap = make_bitmap(ground.needs, prices, 1)
    for problem in np.random.default_rng(0).choice(problems, count, replace=False):
        way = find_way(ground, prices, bitmap, *CELL * (problem[:4].reshape(2, 2) + 0.5))
        assert np.linalg.norm(np.diff(way[:, :2], axis=0), axis=1).sum() / CELL == pytest.approx(
            problem[4], abs=1e-3
        )
        assert not ground.needs_at(way).any()


@pytest.mark.parametrize("low", [3.0, 3.1, 3.2, 3.3])
def test_a_door_of_one_cell_is_found_wherever_it_lies_in_a_block(low):
    way = way_over(floor(10.1, 6.3, (4.5, 5.2, 0, low), (4.5, 5.2, low + CELL, 7)), (1, 1), (10.05, 6.25))
    assert np.interp(4.8, *way[:, :2].T) == pytest.approx(low + CELL / 2, abs=CELL)


def test_a_wall_that_fills_no_block_is_still_closed():
    assert way_over(floor(10, 6, (4.6, 5.0, 0, 6)), (1, 1), (9, 1)) is None


@pytest.mark.parametrize("needs", [JUMP, DUCK, CRAWL])
def test_a_region_is_crossed_only_with_the_ability_and_only_if_the_way_round_is_long(needs):
    def highest(depth, agile):
        return way_over(floor(10, 30, (4, 5.2, 0, depth, needs)), (1, 1), (9, 1), agile=agile)[:, 1].max()

    assert highest(25, True) < 2
    assert highest(25, False) > 25
    assert highest(1.2, True) > 1.2


def test_no_way_needs_two_abilities_that_no_move_has_at_once():
    assert way_over(floor(10, 3, (4, 5, 0, 3, JUMP | STAIRS)), (1, 1), (9, 1)) is None


def test_open_ground_is_preferred():
    way = way_over(floor(20, 4, (2, 18, 0, 1.2, NARROW)), (1, 1), (19, 1))
    assert np.interp(10, *way[:, :2].T) > 1.2
