"""Route many characters one after another, each round those before it."""

from collections import deque
from collections.abc import Callable, Sequence

import numpy as np

from ..errors import PlanningError
from ..progress import Progress, Steps
from .ground import Passer
from .probing import Records, fits
from .route import Query, Route
from .tables import Tables
from .traffic import Traffic, as_passer
from .trip import Trip

_GRACE = 3.0  # seconds for which a character that has no route yet is left its place
_MOST_PRECEDENCES = 4  # for one character

Solve = Callable[[Trip, bool, Progress], Steps[Records]]  # with whether to try hard


def route_crowd(
    tables: Tables, queries: Sequence[Query], passers: Sequence[Passer], solve: Solve
) -> Steps[list[Route]]:
    """One that finds no route gets precedence, and those that it then meets are routed again."""
    traffic, peers = Traffic(queries, passers, crowded=True), len(passers)
    places = [traffic.add(_standing(query, _GRACE)) for query in queries]
    routed: dict[int, tuple[int, Records, Route]] = {}  # with its owner in the traffic
    withdrawn: set[int] = set()
    waiting, precedences = deque(_order(queries)), [0] * len(queries)

    def trip_of(number: int, *others: int) -> Trip:
        ignored = {*withdrawn, *others, places[number], *(places[each] for each in routed)}
        return Trip(tables, queries[number], traffic, ignored, peers)

    def withdraw(number: int) -> None:
        withdrawn.add(routed.pop(number)[0])
        waiting.appendleft(number)

    while waiting:
        number, progress = waiting.popleft(), Progress("Routing", len(routed) / len(queries))
        yield progress
        trip, displaces = trip_of(number), False
        last_chance = precedences[number] == _MOST_PRECEDENCES or not routed
        try:
            steps = yield from solve(trip, last_chance, progress)
        except PlanningError:
            if last_chance:
                raise
            precedences[number] += 1
            rivals = [owner for owner, _, _ in routed.values()]
            # The others get longer to leave each time, and those that it does not meet keep their routes.
            held = [traffic.add(_standing(queries[each], _GRACE * precedences[number])) for each in routed]
            trip, displaces = trip_of(number, *rivals), True
            steps = yield from solve(trip, True, progress)
            withdrawn.update(held)
        route = trip.route(steps)
        owner = traffic.add(as_passer(queries[number], route))
        for other in list(routed) if displaces else ():
            check = Trip(tables, queries[other], traffic, set(range(owner)), peers)
            if check.record["free_from"] > routed[other][1][-1]["time"] or not fits(
                check.setting, routed[other][1]
            ):
                withdraw(other)
        routed[number] = owner, steps, route
    return [routed[number][2] for number in range(len(queries))]


def _standing(query: Query, seconds: float) -> Passer:
    """Return a character that stands at its start until some time after its departure, and is then gone."""
    times = query.departure + seconds * query.slowness + np.array([0.0, 1e-3])
    return Passer(query.name, times, np.tile(query.start[:2], (2, 1, 1)), np.array([[query.radius], [0.0]]))


def _order(queries: Sequence[Query]) -> list[int]:
    """Those go first that have no choice, and then those whose goals lie behind the others' goals."""
    starts, goals = (
        np.array([query.start[:2] for query in queries]),
        np.array([query.goal for query in queries]),
    )
    lengths = np.linalg.norm(goals - starts, axis=1)
    depths = ((goals - goals.mean(0)) * (goals - starts)).sum(1) / np.maximum(lengths, 1e-9)
    free = [query.arrival is None for query in queries]
    return np.lexsort((-depths, free, lengths > 0.01)).tolist()  # type: ignore[no-any-return]
