"""Find routes for one character or for many, after Lau and Kuffner."""

from collections import Counter
from collections.abc import Sequence

from ..arrays import Floats
from ..errors import InputError, suggest
from ..progress import Progress, Steps
from .arrival import arrive
from .coarse import Bitmap, find_way, make_bitmap, with_discs
from .crowd import Crowd
from .forward import LAND, Aim, Search
from .ground import Ground, Passer
from .legs import Follower
from .lookup import Tree
from .machine import Machine
from .records import Records
from .rescue import last_resort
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
_DELAYS = (0, 2, 4, 7, 11, 16, 24, 36, 54, 80, 120, 200, 400)  # waits before setting off, against traffic
_PROGRESS = Progress("Routing", 0.5)


class Router:
    """`search` is one of SEARCHES, and `memory` the tree's budget in megabytes.

    Attributes:
        tally: How many lookups, local searches, last resorts and expansions of plain A* there have been.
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
        return (yield from Crowd(self._tables, queries, passers, self._solve).route())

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
        if self._tree is None:
            search = Search(trip.setting, first[0], Aim(LAND, query.goal), _PLAIN_GRAIN * query.size)
            steps = yield from search.run(_PLAIN_BUDGET if thorough else _PLAIN_BUDGET // 20, progress)
            self.tally["expansions"] += search.expanded
        else:
            steps = yield from self._follow(self._tree, trip, thorough, progress)
        if steps is not None:
            return steps
        if not thorough:
            raise trip.stuck(query.start[:2])
        self.tally["last resorts"] += 1
        return (yield from last_resort(trip, progress))

    def _follow(self, tree: Tree, trip: Trip, thorough: bool, progress: Progress) -> Steps[Records | None]:
        """Where traffic traps the character, it leaves later, or gives what comes towards it a wide berth."""
        plain = Follower(trip, tree, self._way(trip, 0.0, False), self.tally)
        for attempt, waits in enumerate(_DELAYS):
            if not plain.can_wait(waits):
                break
            steps = yield from plain.follow(waits, False, progress)
            if steps is not None or not (plain.hindered or attempt):
                return steps
            if attempt % 2:
                wary = Follower(trip, tree, self._way(trip, (waits - 2) * trip.wait, True), self.tally)
                if (steps := (yield from wary.follow(waits - 2, False, progress))) is not None:
                    return steps
            if trip.query.departure + waits * trip.wait > trip.calm_from:
                break
        return (yield from plain.follow(0, True, progress)) if thorough else None

    def _way(self, trip: Trip, delay: float, wary: bool) -> Floats:
        ground, query = trip.ground, trip.query
        bitmap = self._bitmap(ground, max(round(_BLOCK * query.size / ground.cell), 1))
        if len(trip.traffic.discs):
            bitmap = with_discs(ground, bitmap, trip.obstructions(delay, wary))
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
