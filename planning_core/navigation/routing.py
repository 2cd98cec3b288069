"""Find routes for one character or for many, after Lau and Kuffner."""

import functools
from collections import Counter
from collections.abc import Sequence

from ..errors import InputError, suggest
from ..progress import Progress, Steps
from .arrival import arrive
from .crowd import Crowd
from .forward import LAND, Aim, Search
from .ground import Passer
from .lookup import Tree
from .machine import Machine
from .records import Records
from .rescue import last_resort
from .route import Query, Route
from .tables import Tables
from .task import MOST_MEGABYTES, SEARCHES
from .traffic import Traffic, as_passer
from .tree_cache import cached_tree
from .trip import Trip
from .wayfinding import Wayfinder

__all__ = ["Router", "as_passer"]

_PLAIN_GRAIN, _PLAIN_BUDGET = 0.25, 4_000_000
_PROGRESS = Progress("Routing", 0.5)


class Router:
    """`search` is one of SEARCHES, and `memory` the tree's budget in megabytes.

    Attributes:
        tally: Counts of local searches, detours, refuges, last resorts and plain A*'s expansions.
    """

    def __init__(self, machine: Machine, search: str = "tree", memory: int = 10) -> None:
        if search not in SEARCHES:
            raise InputError(f'There is no search "{search}".{suggest(search, SEARCHES)}')
        if not 1 <= memory <= MOST_MEGABYTES:
            raise InputError(f"The tree's memory must be from 1 to {MOST_MEGABYTES} MB, not {memory}.")
        self._tables, self._search, self._memory = Tables(machine), search, memory
        self._tree: Tree | None = None
        self.tally = Counter[str]()

    def prepare(self) -> Steps[None]:
        """Build or load the tree. Routing does so if this has not."""
        if self._search == "tree" and self._tree is None:
            self._tree = yield from cached_tree(self._tables, self._memory)

    def route(self, query: Query, passers: Sequence[Passer] = ()) -> Steps[Route]:
        """Raises PlanningError, of stage "route" or "timing"."""
        yield from self.prepare()
        trip = Trip(self._tables, query, Traffic([query], passers))
        return trip.route((yield from self._solve(self._wayfinder(), trip, True, _PROGRESS)))

    def route_all(self, queries: Sequence[Query], passers: Sequence[Passer] = ()) -> Steps[list[Route]]:
        """Like `route`, for characters that also avoid each other."""
        if not queries:
            return []
        yield from self.prepare()
        solve = functools.partial(self._solve, self._wayfinder())
        return (yield from Crowd(self._tables, queries, passers, solve).route())

    def _wayfinder(self) -> Wayfinder | None:
        return None if self._tree is None else Wayfinder(self._tree, self.tally)

    def _solve(
        self, wayfinder: Wayfinder | None, trip: Trip, thorough: bool, progress: Progress
    ) -> Steps[Records]:
        def find(query: Query) -> Steps[Records]:
            return self._find(wayfinder, trip.changed(query), thorough, progress)

        trip.check_goal()
        return find(trip.query) if trip.query.arrival is None else arrive(trip, find)

    def _find(
        self, wayfinder: Wayfinder | None, trip: Trip, thorough: bool, progress: Progress
    ) -> Steps[Records]:
        """Return the junctions of a cheap route, whenever that ends."""
        if trip.is_there() and trip.record["free_from"] <= trip.query.departure:
            return trip.first_step()
        steps = yield from (wayfinder.find if wayfinder else self._a_star)(trip, thorough, progress)
        if steps is not None:
            return steps
        if not thorough:
            raise trip.stuck(trip.query.start[:2])
        self.tally["last resorts"] += 1
        return (yield from last_resort(trip, progress))

    def _a_star(self, trip: Trip, thorough: bool, progress: Progress) -> Steps[Records | None]:
        search = Search(
            trip.setting, trip.first_step()[0], Aim(LAND, trip.query.goal), _PLAIN_GRAIN * trip.query.size
        )
        steps = yield from search.run(_PLAIN_BUDGET // 10, progress, settle=not thorough)
        if steps is None and thorough:
            trip.distances()  # fails at once, rather than after the whole budget, if the goal is cut off
            steps = yield from search.run(_PLAIN_BUDGET, progress)
        self.tally["expansions"] += search.expanded
        return steps
