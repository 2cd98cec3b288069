"""Find routes for one character or for many."""

from collections.abc import Sequence

import numpy as np

from ..progress import Progress, Steps
from .coarse import block_of, distances, make_bitmap
from .forward import LAND, Aim, Search
from .ground import Passer
from .machine import Machine
from .route import Query, Route
from .tables import Tables
from .traffic import Traffic, as_passer
from .trip import Trip

__all__ = ["Router", "as_passer"]


class Router:
    def __init__(self, machine: Machine, search: str = "tree", memory: int = 10) -> None:
        self._tables = Tables(machine)

    def prepare(self) -> Steps[None]:
        yield Progress("Routing", 0.0)

    def route(self, query: Query, passers: Sequence[Passer] = ()) -> Steps[Route]:
        trip = Trip(self._tables, query, Traffic([query], passers))
        if trip.is_there():
            return trip.route(trip.first_step())
        trip.check_goal()
        ground = trip.ground
        field = distances(make_bitmap(ground.needs, self._tables.prices, 1), block_of(ground, 1, query.goal))
        if np.isinf(field[1:, 1:][block_of(ground, 1, query.start)]):
            raise trip.cut_off()
        search = Search(
            trip.setting, trip.first_step()[0], Aim(LAND, query.goal, 0, 1.2, field), 0.15 * query.size
        )
        steps = yield from search.run(1_000_000, Progress("Routing", 0.5))
        if steps is None:
            raise trip.stuck(np.array([search.nearest["x"], search.nearest["y"]]), trip.record["blocker"])
        return trip.route(steps)

    def route_all(self, queries: Sequence[Query], passers: Sequence[Passer] = ()) -> Steps[list[Route]]:
        others, routes = list(passers), []
        for query in queries:
            routes.append((yield from self.route(query, others)))
            others.append(as_passer(query, routes[-1]))
        return routes
