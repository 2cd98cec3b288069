import re
from dataclasses import replace

import numpy as np
import pytest

from motionwright.planning_core.errors import InputError, PlanningError
from motionwright.planning_core.navigation.machine import CRAWL, DUCK, JUMP, STAIRS, Machine
from motionwright.planning_core.navigation.routing import Router
from motionwright.planning_core.navigation.task import SEARCHES
from motionwright.planning_core.progress import finish
from support.routes import check_route, floor, kinds, query_for, toy_machine, toy_router

pytestmark = pytest.mark.newest


def route_for(query, search="tree"):
    route = finish(toy_router(search).route(query))
    check_route(query, route)
    return route


def failure_of(query, search="tree", agile=True):
    with pytest.raises(PlanningError) as caught:
        finish(toy_router(search, agile).route(query))
    assert "Ann" in str(caught.value)
    return caught.value


def test_the_tree_costs_about_what_a_star_does_and_needs_no_search():
    rng, router, costs = np.random.default_rng(0), toy_router(), []
    for _ in range(4):
        boxes = [(x, x + 2, y, y + 2) for x, y in rng.uniform((4, 0), (19, 10), (7, 2))]
        query = query_for(floor(25, 12, *boxes), (1, 6, rng.uniform(-3, 3)), (24, rng.uniform(1, 11)))
        check_route(query, route := finish(router.route(query)))
        costs.append((route.cost, route_for(query, "a_star").cost))
    assert 0.98 < np.divide(*np.sum(costs, 0)) < 1.04
    assert not router.tally


def test_open_ground_is_crossed_straight_and_without_a_halt():
    route = route_for(query_for(floor(60, 4), (1, 2, 0), (59, 2)))
    assert kinds(route).count("stop") == 1
    assert np.abs(route.junctions[:, 1] - 2).max() < 0.4


@pytest.mark.parametrize("search", SEARCHES)
@pytest.mark.parametrize("distance", [0.0, 0.05, 0.2, 0.6, 1.5, 4.0])
def test_near_goals_are_met_with_their_heading(search, distance):
    for bearing, heading in ((0.3, 0.4), (1.6, -2.0), (3.0, None)):
        goal = 5 + distance * np.array([np.cos(bearing), np.sin(bearing)])
        route = route_for(query_for(floor(10, 10), (5, 5, 0), goal, heading=heading), search)
        assert (len(route.moves) == 0) == (distance == 0 and heading is None)


@pytest.mark.parametrize(
    ("needs", "width", "kind"),
    [(JUMP, 1.2, "jump"), (DUCK, 3, "duck"), (CRAWL, 3, "crawl"), (STAIRS, 4, "short")],
)
def test_a_region_is_crossed_by_its_behaviour(needs, width, kind):
    query = query_for(floor(16, 3, (6, 6 + width, 0, 3, needs)), (1, 1, 2), (15, 2))
    assert {"jump", "duck", "crawl", kind} & set(kinds(route_for(query))) == {kind}


def test_a_tight_winding_corridor_is_followed():
    walls = [
        (x, x + 0.7, low, low + 3.6) for x, low in zip(np.arange(0.4, 6, 1.1), [0, 0.4] * 3, strict=True)
    ]
    assert route_for(query_for(floor(7, 4, *walls), (0.2, 0.2, 0), (6.8, 0.2), heading=1.0)).cost > 20


def test_a_wall_that_is_thinner_than_the_coarse_planner_sees_is_gone_round():
    route = route_for(query_for(floor(10, 24, (5.0, 5.1, 0, 22)), (3, 1, 0), (7, 1)))
    assert route.junctions[:, 1].max() > 21.5


def test_a_gap_that_is_too_wide_to_jump_is_gone_round():
    route = route_for(query_for(floor(12, 12, (5, 7, 0, 10, JUMP)), (2, 1, 0), (10, 1)))
    assert route.junctions[:, 1].max() > 8


def test_one_tree_serves_every_size():
    query = query_for(floor(20, 8, (8, 10, 0, 5)), (1.03, 1.07, 1), (19, 2), heading=2.0, departure=3.0)
    ground = replace(query.ground, cell=0.01)
    small = query._replace(
        ground=ground, start=query.start / [10, 10, 1], goal=query.goal / 10, size=0.1, slowness=0.5
    )
    route, small_route = route_for(query), route_for(small)
    assert kinds(small_route) == kinds(route)
    assert small_route.times - 3 == pytest.approx((route.times - 3) / 2)


def test_a_start_in_a_grown_obstacle_is_left_without_going_deeper():
    query = query_for(floor(10, 8, (4, 5, 0, 6)), (4.15, 1, 0), (8, 1))
    route = finish(toy_router().route(query))
    check_route(query._replace(ground=floor(10, 8, (4.2, 5, 0, 6))), route)
    assert query.ground.needs[41, 10]


@pytest.mark.parametrize("share", [0.91, 1.0, 1.14, 1.3, 4.0])
def test_an_arrival_is_met_by_retiming_and_by_waiting_at_the_start(share):
    query = query_for(floor(15, 4), (1, 2, 0), (14, 2), departure=2.0)
    free = route_for(query)
    timed = kinds(route_for(query._replace(arrival=2 + share * (free.times[-1] - 2))))
    assert timed == ["wait"] * timed.count("wait") + kinds(free)
    assert ("wait" in timed) == (share > 1.15)


def test_a_character_that_is_there_already_waits_for_its_arrival():
    assert set(kinds(route_for(query_for(floor(4, 4), (2, 2, 0), (2, 2), arrival=1.3)))) == {"wait"}


def test_too_early_an_arrival_says_how_long_is_needed():
    query = query_for(floor(15, 4), (1, 2, 0), (14, 2), arrival=5.0)
    error = failure_of(query)
    assert error.stage == "timing"
    needed = float(re.search(r"needs ([\d.]+) s", str(error))[1])
    route_for(query._replace(arrival=needed))
    assert failure_of(query._replace(arrival=needed - 0.11)).stage == "timing"


@pytest.mark.parametrize("search", SEARCHES)
@pytest.mark.parametrize(("box", "closest"), [((3, 4, 0, 2), 3), ((3, 4, 0, 2, DUCK), 3), ((5, 7, 0, 2), 1)])
def test_a_goal_that_is_cut_off_says_how_near_it_can_be_approached(search, box, closest):
    error = failure_of(query_for(floor(7, 2, box), (1, 1, 0), (6, 1)), search, agile=False)
    assert error.stage == "route"
    assert error.closest == pytest.approx(closest, abs=0.1)
    assert error.point[0] == pytest.approx(6 - closest, abs=0.1)


def test_a_gap_that_no_jump_spans_is_a_failure():
    error = failure_of(query_for(floor(7, 0.4, (2, 5, 0, 1, JUMP)), (1, 0.2, 0), (6, 0.2)))
    assert error.closest == pytest.approx(4, abs=0.3)


@pytest.mark.parametrize("start", [(5, 5, 0), (-1, 1, 0)])
def test_a_start_deep_in_an_obstacle_or_off_the_ground_is_refused(start):
    assert "starts in" in str(failure_of(query_for(floor(10, 10, (2, 8, 2, 8)), start, (9, 9))))


def test_bad_settings_are_refused():
    machine = toy_machine()
    with pytest.raises(InputError, match='mean "a_star"'):
        Router(machine, "astar")
    with pytest.raises(InputError, match="1 to 500 MB"):
        Router(machine, memory=501)
    with pytest.raises(InputError, match="need a wait"):
        Router(Machine(machine.gaits, machine.moves[1:]))


def test_a_behaviour_with_a_high_weight_is_still_used_where_nothing_else_will_do():
    machine = toy_machine()
    moves = tuple(
        move._replace(cost=move.cost * (100 if "jump" in move.name else 1)) for move in machine.moves
    )
    query = query_for(floor(16, 8, (6, 7, 0, 8, JUMP)), (1, 1, 0), (15, 2))
    check_route(query, route := finish(Router(Machine(machine.gaits, moves), memory=1).route(query)))
    assert kinds(route).count("jump") == 1
