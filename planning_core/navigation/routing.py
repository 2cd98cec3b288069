"""Find routes for one character or for many, after Lau and Kuffner."""

import math
from collections import Counter
from collections.abc import Sequence

from ..arrays import Floats
from ..errors import InputError, suggest
from ..progress import Progress, Steps
from .arrival import arrive
from .coarse import Bitmap, block_of, distances, find_way, make_bitmap
from .crowd import route_crowd
from .forward import LAND, Aim, Search
from .ground import Ground, Passer
from .legs import Follower
from .lookup import Tree
from .machine import Machine
from .probing import Records
from .route import Query, Route
from .tables import Tables
from .traffic import Traffic, as_passer
from .tree_cache import cached_tree
from .trip import Trip

__all__ = ["Router", "as_passer"]

SEARCHES = ("tree", "a_star")
MOST_MEGABYTES = 500
_BLOCK = 0.4  # the side of the coarse planner's cells, for the standard figure
_PLAIN_GRAIN, _PLAIN_BUDGET = 0.25, 6_000_000
# For the last resort, an A* that is led by the distances over the Ground: its greed, grain and budget.
_GUIDED = ((1.5, 0.2, 100_000), (2.5, 0.07, 400_000))
_PROGRESS = Progress("Routing", 0.5)


class Router:
    """`search` is one of SEARCHES, and `memory` the tree's budget in megabytes.

    Attributes:
        tally: How many lookups, local searches, guided searches and expansions of plain A* there have been.
    """

    def __init__(self, machine: Machine, search: str = "tree", memory: int = 10) -> None:
        if search not in SEARCHES:
            raise InputError(f'There is no search "{search}".{suggest(search, SEARCHES)}')
        if not 1 <= memory <= MOST_MEGABYTES:
            raise InputError(f"The tree's memory must be from 1 to {MOST_MEGABYTES} MB, not {memory}.")
        self._tables, self._search, self._memory = Tables(machine), search, memory
        self._tree: Tree | None = None
        self._mapped: tuple[Ground, dict[int, Bitmap]] | None = None
        self.tally = Counter[str]()

    def prepare(self) -> Steps[None]:
        """Build or load the tree. Routing does so if this has not."""
        if self._search == "tree" and self._tree is None:
            self._tree = yield from cached_tree(self._tables, self._memory)

    def route(self, query: Query, passers: Sequence[Passer] = ()) -> Steps[Route]:
        """Raises PlanningError, of stage "route" or "timing"."""
        yield from self.prepare()
        self._mapped = None
        trip = Trip(self._tables, query, Traffic([query], passers))
        return trip.route((yield from self._solve(trip, True, _PROGRESS)))

    def route_all(self, queries: Sequence[Query], passers: Sequence[Passer] = ()) -> Steps[list[Route]]:
        """Like `route`, for characters that also avoid each other."""
        if not queries:
            return []
        yield from self.prepare()
        self._mapped = None
        return (yield from route_crowd(self._tables, queries, passers, self._solve))

    def _solve(self, trip: Trip, thorough: bool, progress: Progress) -> Steps[Records]:
        trip.check_goal()
        if trip.query.arrival is None:
            return (yield from self._find(trip, thorough, progress))
        return (yield from arrive(trip, lambda query: self._find(trip.changed(query), thorough, progress)))

    def _find(self, trip: Trip, thorough: bool, progress: Progress) -> Steps[Records]:
        """Return the junctions of a cheap route, whenever that ends."""
        query, first = trip.query, trip.first_step()
        if trip.is_there() and trip.record["free_from"] <= query.departure:
            return first
        steps = None
        if self._tree is None:
            search = Search(trip.setting, first[0], Aim(LAND, query.goal), _PLAIN_GRAIN * query.size)
            steps = yield from search.run(_PLAIN_BUDGET if thorough else _PLAIN_BUDGET // 20, progress)
            self.tally["expansions"] += search.expanded
        else:
            steps = yield from Follower(trip, self._tree, self._way(trip), self.tally).follow(progress)
        if steps is not None:
            return steps
        self.tally["guided searches"] += 1
        yield progress
        field = distances(self._bitmap(trip.ground, 1), block_of(trip.ground, 1, query.goal))
        if field[1:, 1:][block_of(trip.ground, 1, query.start)] == math.inf:
            raise trip.cut_off()
        for greed, grain, budget in _GUIDED if thorough else _GUIDED[:1]:
            trip.record["blocker"] = -1
            search = Search(
                trip.setting, first[0], Aim(LAND, query.goal, 0.0, greed, field), grain * query.size
            )
            if (steps := (yield from search.run(budget if thorough else budget // 5, progress))) is not None:
                return steps
        raise trip.stuck(search.nearest)

    def _way(self, trip: Trip) -> Floats:
        ground, query = trip.ground, trip.query
        bitmap = self._bitmap(ground, max(round(_BLOCK * query.size / ground.cell), 1))
        if (way := find_way(ground, self._tables.prices, bitmap, query.start, query.goal)) is None:
            raise trip.cut_off()
        way[-1, :2] = query.goal
        return way

    def _bitmap(self, ground: Ground, block: int) -> Bitmap:
        """Bitmaps are kept for one call, in which the characters mostly share a Ground."""
        if self._mapped is None or self._mapped[0] is not ground:
            self._mapped = ground, {}
        bitmaps = self._mapped[1]
        if block not in bitmaps:
            bitmaps[block] = make_bitmap(ground.needs, self._tables.prices, block)
        return bitmaps[block]
