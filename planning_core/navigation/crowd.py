"""Route many characters one after another, each round those before it."""

from collections import deque
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import numpy as np
from scipy.sparse.csgraph import connected_components
from scipy.spatial.distance import cdist

from ..errors import PlanningError
from ..progress import Progress, Steps
from .ground import Passer
from .probing import fits
from .records import Records
from .route import Query, Route
from .tables import Tables
from .traffic import Traffic, as_passer
from .trip import Trip

_GRACE = 3.0  # seconds for which a character that has no route yet is left its place
_MOST_FAILURES, _SPARE_FAILURES = 8, 24  # of one character; and of all, besides one for every two
_CLOSED = 4.6  # radii between two goals, within which nobody gets between those that stand there

Solve = Callable[[Trip, bool, Progress], Steps[Records]]  # with whether to be thorough


class _Routed(NamedTuple):
    owner: int  # in the traffic
    steps: Records
    route: Route


class Crowd:
    """One that finds no route takes precedence over those in its way, which are then routed again."""

    def __init__(
        self, tables: Tables, queries: Sequence[Query], passers: Sequence[Passer], solve: Solve
    ) -> None:
        self._tables, self._queries, self._solve = tables, queries, solve
        self._traffic, self._peers = Traffic(queries, passers, crowded=True), len(passers)
        self._places = [self._traffic.add(_standing(query, _GRACE)) for query in queries]
        self._routed: dict[int, _Routed] = {}
        self._gone: list[int] = []  # owners in the traffic
        self._waiting = deque(_order(queries))
        self._failures = [0] * len(queries)

    def route(self) -> Steps[list[Route]]:
        while self._waiting:
            number = self._waiting.popleft()
            progress = Progress("Routing", len(self._routed) / len(self._queries))
            yield progress
            trip = self._trip(number)
            is_hopeless = sum(self._failures) > _SPARE_FAILURES + len(self._queries) // 2
            last_chance = self._failures[number] == _MOST_FAILURES or not self._routed or is_hopeless
            try:
                steps = yield from self._solve(trip, last_chance, progress)
            except PlanningError:
                if last_chance:
                    raise
                self._failures[number] += 1
                if self._failures[number] % 3 and self._free_start(trip):
                    self._waiting.appendleft(number)
                    continue
                steps = yield from self._take_precedence(number, progress)
            route = trip.route(steps)
            self._routed[number] = _Routed(self._traffic.add(as_passer(trip.query, route)), steps, route)
        return [self._routed[number].route for number in range(len(self._queries))]

    def _trip(self, number: int, ignored: Iterable[int] = ()) -> Trip:
        left = (self._places[each] for each in (number, *self._routed))
        return Trip(
            self._tables, self._queries[number], self._traffic, [*self._gone, *left, *ignored], self._peers
        )

    def _free_start(self, trip: Trip) -> bool:
        """Withdraw those that cross a character's start, so that it can wait there. Tells whether any did."""
        radii = trip.record["radius"] - trip.setting.leeway[:, :2].max(1)
        visits = self._traffic.last_visits(trip.query.start, radii)
        crossing = [
            each for each, routed in self._routed.items() if visits[routed.owner] > trip.query.departure
        ]
        self._withdraw(crossing)
        return bool(crossing)

    def _take_precedence(self, number: int, progress: Progress) -> Steps[Records]:
        """Route a character as if it were the first, and withdraw those that it meets."""
        seconds = _GRACE * self._failures[number]
        places = [self._traffic.add(_standing(self._queries[each], seconds)) for each in self._routed]
        trip = self._trip(number, [routed.owner for routed in self._routed.values()])
        self._gone += places
        steps = yield from self._solve(trip, True, progress)
        alone, met = Traffic(self._queries, [as_passer(trip.query, trip.route(steps))]), []
        for other, routed in self._routed.items():
            check = Trip(self._tables, self._queries[other], alone, peers=0)
            if check.record["free_from"] > routed.route.times[-1] or not fits(check.setting, routed.steps):
                met.append(other)
        self._withdraw(met)
        return steps

    def _withdraw(self, numbers: list[int]) -> None:
        self._gone += [self._routed.pop(number).owner for number in numbers]
        self._waiting.extendleft(numbers[::-1])


def _standing(query: Query, seconds: float) -> Passer:
    """Return a character that stands at its start until some time after its departure, and is then gone."""
    times = query.departure + seconds * query.slowness + np.array([0.0, 1e-3])
    return Passer(query.name, times, np.tile(query.start[:2], (2, 1, 1)), np.array([[query.radius], [0.0]]))


def _order(queries: Sequence[Query]) -> list[int]:
    """Short ways go first, as they soon end. Goals that would shut each other in fill from the far side."""
    starts, goals = (
        np.array([query.start[:2] for query in queries]),
        np.array([query.goal for query in queries]),
    )
    lengths = np.linalg.norm(goals - starts, axis=1)
    directions = (goals - starts) / np.maximum(lengths, 1e-9)[:, None]
    turns = lengths.copy()
    radii = np.array([query.radius for query in queries])
    count, groups = connected_components(cdist(goals, goals) < _CLOSED * (radii + radii[:, None]) / 2)
    for group in range(count):
        members = np.flatnonzero(groups == group)
        # Where they come from all sides, the far side is the middle.
        drift = directions[members].mean(0)
        core = (
            goals[members].mean(0) + 3 * np.ptp(goals[members], axis=0).max() * np.linalg.norm(drift) * drift
        )
        turns[members[np.linalg.norm(goals[members] - core, axis=1).argsort()]] = np.sort(
            lengths[members]
        ) + 1e-6 * np.arange(len(members))
    free = [query.arrival is None for query in queries]
    return np.lexsort((turns, free, lengths > radii / 10)).tolist()
