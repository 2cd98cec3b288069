import numpy as np
import pytest

from motionwright.planning_core.errors import PlanningError
from motionwright.planning_core.navigation.ground import Passer
from motionwright.planning_core.navigation.routing import as_passer
from motionwright.planning_core.navigation.task import SEARCHES
from motionwright.planning_core.progress import finish
from support.routes import ball, check_route, floor, kinds, positions, query_for, toy_router

pytestmark = pytest.mark.newest


def centres_of(passer, times):
    return np.column_stack([np.interp(times, passer.times, passer.centres[:, 0, axis]) for axis in (0, 1)])


def route_past(query, *passers, search="tree"):
    route = finish(toy_router(search).route(query, passers))
    check_route(query, route)
    times = np.arange(query.departure, max(route.times[-1], *(each.times[-1] for each in passers)) + 1, 0.01)
    for passer in passers:
        gaps = np.linalg.norm(positions(route, times) - centres_of(passer, times), axis=1)
        assert gaps.min() >= query.radius + passer.radii.max()
    return route


def least_gap(ground, trips):
    queries = [query_for(ground, (*start, 0), goal)._replace(name=str(start)) for start, goal in trips]
    routes = finish(toy_router().route_all(queries))
    for query, route in zip(queries, routes, strict=True):
        check_route(query, route)
    times = np.arange(0, max(route.times[-1] for route in routes) + 0.1, 0.05)
    paths = np.array([positions(route, times) @ [1, 1j] for route in routes])
    return min(np.abs(paths[number] - paths[:number]).min() for number in range(1, len(paths)))


@pytest.mark.parametrize("search", SEARCHES)
def test_a_gate_is_waited_for(search):
    gate = ball("Gate", 0.5, (0, 5, 0.3), (8, 5, 0.3), (9, 5, 3))
    assert "wait" in kinds(route_past(query_for(floor(9, 0.6), (1, 0.3, 0), (8, 0.3)), gate, search=search))


def test_what_comes_head_on_in_the_open_is_walked_round():
    route = route_past(
        query_for(floor(20, 8), (1, 4, 0), (19, 4)), ball("Cart", 0.6, (0, 25, 4), (30, -5, 4))
    )
    assert "wait" not in kinds(route)


def test_something_fast_is_not_missed_between_probes():
    query = query_for(floor(9, 0.4), (1, 0.2, 0), (8, 0.2))
    for time in np.arange(3, 3.2, 0.02):
        route_past(query, ball("Arrow", 0.05, (time, 4, -20), (time + 0.2, 4, 20)))


def test_a_cart_that_fills_the_corridor_is_let_by_in_an_alcove():
    ground = floor(24, 4, (0, 10, 0.6, 4), (11.5, 24, 0.6, 4))
    route = route_past(
        query_for(ground, (6, 0.3, 0), (23, 0.3)), ball("Cart", 0.5, (0, 24, 0.3), (50, -3, 0.3))
    )
    assert route.junctions[:, 1].max() > 1.2


@pytest.mark.parametrize("start", [(1, 3, 0), (8, 3, 0)])
def test_the_goal_is_kept_off_until_the_last_passer_has_crossed_it(start):
    route_past(query_for(floor(10, 6), start, (8, 3)), ball("Ball", 0.4, (20, 8, -3), (26, 8, 9)))


@pytest.mark.parametrize("arrival", [16, 19, 22, 25, 40])
def test_an_arrival_is_met_in_traffic(arrival):
    guard = ball("Guard", 0.5, *((3 * turn, 7, 0.5 + 3 * (-1) ** turn) for turn in range(14)))
    sweeper = ball("Sweeper", 0.5, (10, 1, -4), (14, 1, 4))
    route_past(query_for(floor(14, 1), (1, 0.5, 0), (13, 0.5), arrival=arrival), guard, sweeper)


def test_an_arrival_before_the_goal_is_last_crossed_is_too_soon():
    query = query_for(floor(10, 6), (1, 3, 0), (8, 3), arrival=22.0)
    with pytest.raises(PlanningError, match=r"needs 23\.5 s .*Ball") as caught:
        finish(toy_router().route(query, [ball("Ball", 0.4, (20, 8, -3), (26, 8, 9))]))
    assert (caught.value.stage, caught.value.blocker) == ("timing", "Ball")


def test_a_disc_without_a_radius_is_not_there():
    overhead = Passer("Crane", np.arange(2.0), np.full((2, 3, 2), 0.3), np.zeros((2, 3)))
    query = query_for(floor(0.6, 6), (0.3, 5, 0), (0.3, 0.3))
    check_route(query, finish(toy_router().route(query, [overhead])))


@pytest.mark.parametrize("x", [3.0, 5.5])
def test_what_stays_in_the_way_is_named(x):
    query = query_for(floor(6, 0.2), (1, 0.1, 0), (5.5, 0.1))
    with pytest.raises(PlanningError, match=r'"Ann" .* "Crate"') as caught:
        finish(
            toy_router(agile=False).route(
                query, [ball("Bird", 1, (0, 0, 9)), ball("Crate", 0.5, (0, x, 0.1))]
            )
        )
    assert (caught.value.stage, caught.value.blocker) == ("route", "Crate")
    assert caught.value.closest == pytest.approx(6.5 - x, abs=0.3)


def test_a_routed_character_is_a_passer_that_follows_its_route():
    query = query_for(floor(12, 8), (1, 1, 3), (10, 6), heading=0.0, departure=2.0, arrival=25.0)
    route, times = finish(toy_router().route(query)), np.arange(0, 30, 0.05)
    assert np.abs(centres_of(as_passer(query, route), times) - positions(route, times)).max() < 0.025


def test_150_characters_cross_in_two_streams():
    starts = [(2 + 1.2 * row, 11.6 + 1.2 * lane) for row in range(5) for lane in range(15)]
    trips = [((x, y)[::order], (x + 30, y)[::order]) for x, y in starts for order in (1, -1)]
    assert least_gap(floor(40, 40), trips) >= 0.9


@pytest.mark.parametrize(("count", "radius"), [(2, 0.7), (12, 3.0)])
def test_characters_swap_places(count, radius):
    spokes = radius * np.array(
        [(np.cos(angle), np.sin(angle)) for angle in np.arange(count) * 2 * np.pi / count]
    )
    assert least_gap(floor(12, 12), zip(6 + spokes, 6 - spokes, strict=True)) >= 0.9


def test_two_characters_swap_rooms_by_one_door():
    ground = floor(12, 6, (5, 7, 0, 2.8), (5, 7, 3.2, 6))
    assert least_gap(ground, [((4, 3), (8, 3)), ((8, 3), (4, 3))]) >= 0.9


def test_characters_that_start_and_end_too_near_come_no_nearer_than_a_sway():
    trips = [
        ((2 + 0.7 * row, 3 + 0.7 * lane), (12 + 0.7 * row, 3 + 0.7 * lane))
        for row in (0, 1)
        for lane in range(3)
    ]
    assert least_gap(floor(16, 8), trips) >= 0.7 - 0.025


def test_two_characters_that_cannot_pass_each_other_are_named():
    ground = floor(4, 0.2)
    queries = [
        query_for(ground, (0.5, 0.1, 0), (3.5, 0.1)),
        query_for(ground, (3.5, 0.1, np.pi), (0.5, 0.1))._replace(name="Bob"),
    ]
    with pytest.raises(PlanningError, match=r'"Ann" .* "Bob"|"Bob" .* "Ann"'):
        finish(toy_router(agile=False).route_all(queries))
