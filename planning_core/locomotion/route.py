"""The route: down a potential, which is the cheapest way over the Terrain and its links."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_matrix
from scipy.sparse.csgraph import connected_components, dijkstra

from ..arrays import Floats, Ints
from ..geometry.rotations import UP, norm
from ..progress import Progress, Steps
from ..search.graphs import way_to
from .gaps import Gap, find_gaps
from .holds import find_holds
from .ladders import find_ladders
from .monkey_bars import find_monkey_bars
from .passages import Link
from .site import Site
from .terrain import CELL, Edges, Region, Terrain, scene_bounds, survey

# How far from the straight line a way is looked for, until one is found or the cells run out.
MARGINS, MOST_CELLS = (2.5, 7.0, 18.0, 45.0, 110.0), 2_500_000
NEAR_LEVELS = 3  # of the margins, within which a place to jump from is looked for
_SHUNNED_RADIUS = 0.3
_AROUND = np.array([(1, 0, 0), (-1, 0, 0), (0, 1, 0), (0, -1, 0)])
_LINK_FINDERS = {"climb": find_ladders, "swing": find_monkey_bars}


class Stop(NamedTuple):
    """Somewhere to get to. Without `choose` it is the point itself, on the ground."""

    name: str
    point: Floats
    # Gives the places that would do, with what each costs beyond the way there.
    choose: Callable[[Terrain], tuple[Ints, Floats]] | None = None


class Route(NamedTuple):
    """Stretches over the ground, with a link between each two."""

    terrain: Terrain
    stretches: list[list[Ints]]  # each a list of ways, which meet at waypoints
    links: list[Link]


class DeadEndError(Exception):
    """No way leads to a stop. `furthest` is the nearest to it of the places that can be reached."""

    def __init__(self, stop: Stop, furthest: Floats) -> None:
        super().__init__(stop.name)
        self.stop, self.furthest = stop, furthest


class Router:
    """Finds routes from a start through some stops, avoiding what has turned out not to work."""

    def __init__(self, site: Site, start: Floats, stops: Sequence[Stop], levels: int = len(MARGINS)) -> None:
        self.site, self.start, self.stops, self._levels = site, start, stops, levels
        self.shunned_links: list[Link] = []
        self.shunned_points: list[Floats] = []
        self._corners = np.array([start, *(stop.point for stop in stops)])
        self._level, self._surveyed = 0, -1
        self._jumps = "jump" in site.rates and site.wishes["jump"] == "prefer"
        self._potential: tuple[int, int, Floats] | None = None  # with its level and its source

    def _region(self, level: int) -> Region:
        return Region(self._corners, MARGINS[level] + self.site.build.half_width)

    def _survey(self, progress: Progress) -> Steps[None]:
        site, region = self.site, self._region(self._level)
        self._terrain = yield from survey(site, region, progress)
        self._edges = yield from self._terrain.connect(progress)
        modes = [mode for mode in _LINK_FINDERS if mode in site.rates]
        holds = find_holds(site, region) if modes else []
        yield progress
        self._links = [
            (link, site.rates[mode]) for mode in modes for link in _LINK_FINDERS[mode](self._terrain, holds)
        ]
        if self._jumps:
            gaps = yield from find_gaps(self._terrain, self._edges, progress)
            self._links += [(gap, site.rates["jump"]) for gap in gaps]
        self._surveyed = self._level

    def _graph(self) -> tuple[csr_matrix, dict[tuple[int, ...], Link]]:
        terrain, (ends, costs) = self._terrain, self._edges
        for point in self.shunned_points:
            near = np.zeros(len(terrain), bool)
            near[terrain.near(point, _SHUNNED_RADIUS, 1.0)] = True
            for corner in self._corners:  # there is no way round these
                near[terrain.near(corner, 2 * CELL, 0.5)] = False
            kept = ~near[ends].any(1)
            ends, costs = ends[kept], costs[kept]
        usable = [
            (link, rate * link.cost)
            for link, rate in self._links
            if not any(map(link.is_like, self.shunned_links))
        ]
        if self._jumps:  # what can be jumped down cannot always be jumped up
            ends, costs = np.vstack([ends, ends[:, ::-1]]), np.tile(costs, 2)
        cheapest = {
            key: (link, cost)
            for link, cost in sorted(usable, key=lambda entry: -entry[1])
            for key in self._keys(link)
        }
        if cheapest:
            pairs = ends if self._jumps else np.sort(ends)
            kept = ~np.isin(pairs @ [len(terrain), 1], np.array(list(cheapest)) @ [len(terrain), 1])
            ends, costs = Edges(
                np.vstack([ends[kept], list(cheapest)]),
                np.r_[costs[kept], [cost for _, cost in cheapest.values()]],
            )
        return csr_matrix((costs, ends.T), shape=(len(terrain),) * 2), {
            key: link for key, (link, _) in cheapest.items()
        }

    def _keys(self, link: Link) -> list[tuple[int, ...]]:
        """Return a link's entries in the graph, which is directed once there are jumps."""
        if not self._jumps:
            return [tuple(sorted(link.places))]
        return [link.places] if isinstance(link, Gap) else [link.places, link.places[::-1]]

    def _near(self, point: Floats) -> tuple[Ints, Floats]:
        """Return the places from which a point is a short, unobstructed step away."""
        terrain, build = self._terrain, self.site.build
        places = terrain.near(point, 0.45, build.step_height)
        low = (build.crawling or build.upright).bottom * UP
        places = places[~self.site.scenery.cast(point + low, terrain.places[places] + low).found]
        return places, 20 * norm(terrain.places[places] - point)

    def route(self, progress: Progress) -> Steps[Route]:
        """Look in ever wider regions. Jumps that are only allowed are the last resort.

        Raises:
            DeadEndError: There is no way.
        """
        try:
            return (yield from self._search(progress))
        except DeadEndError:
            if self._jumps or "jump" not in self.site.rates:
                raise
        self._jumps, self._level, self._surveyed, self._levels = True, 0, -1, NEAR_LEVELS
        return (yield from self._search(progress))

    def _search(self, progress: Progress) -> Steps[Route]:
        wishful = "prefer" in self.site.wishes.values()
        while True:
            if self._surveyed != self._level:
                yield from self._survey(progress)
            graph, links = self._graph()
            ways, cost, failure = [], 0.0, None
            source = self._near(self.start)[0][:1]
            for stop in self.stops:
                yield progress
                if not len(source):
                    raise DeadEndError(stop, self.start)
                potential, before, _ = dijkstra(
                    graph, directed=self._jumps, indices=source, return_predecessors=True, min_only=True
                )
                places, extras = stop.choose(self._terrain) if stop.choose else self._near(stop.point)
                if not np.isfinite(totals := potential[places] + extras).any():
                    reached = self._terrain.places[np.isfinite(potential)]
                    failure = DeadEndError(stop, reached[norm(reached - stop.point).argmin()])
                    if not len(places) or self._is_cut_off(graph, source) or self._is_cut_off(graph, places):
                        raise failure
                    break
                ways.append(np.array(way_to(places[totals.argmin()], before)))
                source, cost = ways[-1][-1:], cost + totals.min()
            # A costly way may have a cheap one just outside a narrow region.
            straight = norm(np.diff(self._corners, axis=0)).sum()
            is_good = self._level > 0 or (cost < 1.35 * np.hypot(straight, 2 * MARGINS[0]) and not wishful)
            if not failure and is_good:
                return _split(self._terrain, ways, links, self._jumps)
            if not self._widen():
                if failure:
                    raise failure
                return _split(self._terrain, ways, links, self._jumps)

    def potentials(self, points: Floats, progress: Progress) -> Steps[Floats]:
        """Return the costs of the ways from the start to (N, 3) points. Widens until one has a way."""
        while True:
            if self._surveyed != self._level:
                yield from self._survey(progress)
            if not len(source := self._near(self.start)[0][:1]):
                return np.full(len(points), np.inf)
            if self._potential is None or self._potential[:2] != (self._level, source[0]):
                self._potential = (
                    self._level,
                    source[0],
                    dijkstra(self._graph()[0], directed=False, indices=source[0]),
                )
            costs = np.full(len(points), np.inf)
            for distance in (0.0, 0.6 * CELL, 0.6 * self.site.build.upright.radius):
                # A point close to a wall or a table may lie in a cell that has no place.
                rows = np.flatnonzero(np.isinf(costs))
                places = self._terrain.find(
                    points[rows, None] + distance * _AROUND, 0.3 * self.site.build.step_height
                )
                costs[rows] = np.where(places >= 0, self._potential[2][places], np.inf).min(1)
            if np.isfinite(costs).any() or self._is_cut_off(self._graph()[0], source) or not self._widen():
                return costs

    def _is_cut_off(self, graph: csr_matrix, places: Ints) -> bool:
        """Tell whether all that these places lead to lies well inside the region, so no wider one helps."""
        labels = connected_components(graph, directed=False)[1]
        depths = self._terrain.region.depths(self._terrain.places[np.isin(labels, labels[places])])
        # Bars can lead out of a region, and back in.
        return bool(self._level > 0 and depths.min() > 3.0)

    def _widen(self) -> bool:
        if self._level + 1 == self._levels:
            return False
        bounds = scene_bounds(self.site)
        cells = [self._region(level).count(*bounds) for level in (self._level, self._level + 1)]
        self._level += cells[0] < cells[1] <= MOST_CELLS
        return self._level != self._surveyed


def _split(
    terrain: Terrain, ways: list[Ints], links: dict[tuple[int, ...], Link], is_directed: bool
) -> Route:
    route = Route(terrain, [[]], [])
    for way in ways:
        first, pairs = 0, np.column_stack([way[:-1], way[1:]])
        for at, pair in enumerate((pairs if is_directed else np.sort(pairs)).tolist()):
            if link := links.get(tuple(pair)):
                route.stretches[-1].append(way[first : at + 1])
                route.stretches.append([])
                route.links.append(link)
                first = at + 1
        route.stretches[-1].append(way[first:])
    return route
