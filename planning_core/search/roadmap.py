"""A dynamic roadmap (Kallmann and Matarić): a graph of configurations that outlasts changes of the world.

A workspace grid knows which cells each node and edge touches. When an obstacle moves, only those in the
cells that it leaves or enters lose their verdict. The paper then counts them as blocked. Here they are
checked again when a route wants them, since in a shelf every useful edge shares a cell with some board.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import chain, pairwise

import numpy as np

from ..arrays import Floats, Ints
from ..body.collision import CLEAR, Collider, check_path, check_states
from ..body.space import Space
from ..geometry.world import World
from .cells import COLUMNS, Cells, Grid, mark_sweep, mark_triangles, spread_costs
from .rrt import Search

_NEIGHBOURS = 6
_MOST_ADDED = 1500  # nodes that queries may add, before all of those are dropped
_LINKS, _CHECKS = 20, 60  # tried from the goals, and made in all, before RRT takes over
_BRIDGEHEADS, _NEAR = 32, 32
_LINK_WEIGHT = 16.0  # a link from a goal is the likeliest part of a route to fail
_WORTH_KEEPING = 0.3  # the distance from the roadmap at which a goal becomes a node

_FREE, _BLOCKED, _WAS_FREE, _WAS_BLOCKED, _UNKNOWN = range(5)
# Of a unit of length, by verdict. Obstacles mostly move a little, so a lost verdict is still a good guess.
_PRICES = np.array([1.0, np.inf, 1.2, 8.0, 2.0])
_PROVED_ONLY = np.array([1.0, *4 * [np.inf]])


class Roadmap:
    """Routes from one start, which is node 0. Whatever RRT finds to bridge a gap is kept.

    Nodes and edges are rows of one table of items, in which a node is the edge from itself to itself.
    """

    def __init__(self, space: Space, nodes: Floats, grid: Grid) -> None:
        """Join (N, n) configurations, the first of them the start, to their nearest neighbours."""
        self._space, self._grid = space, grid
        most_nodes = len(nodes) + _MOST_ADDED
        most_items = most_nodes * (_NEIGHBOURS + 3)
        self._nodes, self._node_items = np.empty((most_nodes, nodes.shape[1])), np.empty(most_nodes, np.int64)
        self._weighted, self._squares = np.empty_like(self._nodes), np.empty(most_nodes)
        self._ends, self._lengths = np.empty((most_items, 2), np.int64), np.empty(most_items)
        self._verdicts = np.zeros(most_items, np.int8)
        # Whether an item is known to be balanced and clear of the body itself, and has its cells marked.
        self._sound = np.zeros(most_items, bool)
        # All the cells that an item touches, and those in which it is blocked. Only checked items use memory.
        self._swept, self._blocked_at = np.zeros((2, most_items, COLUMNS), np.uint32)
        self._node_count = self._item_count = 0
        self._add_nodes(nodes)
        nearest = np.argsort(self._distances(nodes), axis=1)[:, 1 : _NEIGHBOURS + 1]
        pairs = np.column_stack([np.arange(len(nodes)).repeat(nearest.shape[1]), nearest.ravel()])
        self._add_items(np.unique(np.sort(pairs), axis=0))
        self._built = self._node_count, self._item_count

    @property
    def nodes(self) -> Floats:
        """The (N, n) configurations."""
        return self._nodes[: self._node_count]

    def update(self, space: Space) -> int:
        """Take the same body in a changed world. Returns how many nodes and edges lost their verdict."""
        before, self._space = self._space, space
        verdicts = self._verdicts[: self._item_count]
        free, blocked = np.flatnonzero(verdicts == _FREE), np.flatnonzero(verdicts == _BLOCKED)
        if not _same_shape(before.collider, space.collider):
            self._sound[:] = False
        else:
            left, entered = self._changed_cells(before.world, space.world)
            free, blocked = _touching(free, self._swept, entered), _touching(blocked, self._blocked_at, left)
        verdicts[free], verdicts[blocked] = _WAS_FREE, _WAS_BLOCKED
        return len(free) + len(blocked)

    def find(self, goals: Floats, batches: Iterable[Floats]) -> Floats | None:
        """Return a clear polyline from the start to one of (G, n) valid goals, or None.

        `batches` of (N, n) samples are drawn only if RRT has to bridge a gap, and are its budget.
        """
        distances, links = self._distances(goals), dict[int, int]()
        path = self._link(goals, distances, links)
        return self._bridge(goals, distances, links, batches) if path is None else path

    def _changed_cells(self, before: World, after: World) -> Cells:
        """Return the (2, COLUMNS) cells that obstacles have left, and those that they have entered."""
        cells = np.zeros((2, COLUMNS), np.uint32)
        shapes = defaultdict[str, tuple[list[Floats], list[Floats]]](lambda: ([], []))
        for when, world in enumerate((before, after)):
            for name, triangles in world.obstacles:
                shapes[name][when].append(triangles)
        for old, new in shapes.values() if before is not after else ():
            if len(old) != len(new) or not all(map(np.array_equal, old, new)):
                for marks, parts in zip(cells, (old, new), strict=True):
                    for triangles in parts:
                        mark_triangles(self._grid, np.ascontiguousarray(triangles, float), marks)
        return cells

    def _link(self, goals: Floats, distances: Floats, links: dict[int, int]) -> Floats | None:
        """Try the most promising pairs of a goal and a node, and check only the routes that they need.

        Fills `links` with the goal that each node was found to be clear to.
        """
        costs, via = self._routes(_PRICES)
        link_costs, failed_links = _LINK_WEIGHT * distances, 0
        for _ in range(_CHECKS):
            totals = link_costs + costs
            goal, node = divmod(int(totals.argmin()), len(costs))
            if np.isinf(totals[goal, node]) or failed_links == _LINKS:
                break
            if not self._is_free(self._node_items[node]):
                costs[node] = np.inf
            elif node in links or self._space.passable(np.array([goals[goal], self._nodes[node]])):
                goal, route = links.setdefault(node, goal), self._route(node, via)
                if self._is_open(route, via):
                    path = np.vstack([self._nodes[route], goals[goal]])
                    if distances[goal, node] > _WORTH_KEEPING:
                        self._keep(node, goals[goal, None])
                    return path
                costs, via = self._routes(_PRICES)
            else:
                link_costs[goal, node] = np.inf
                failed_links += 1
        return None

    def _bridge(
        self, goals: Floats, distances: Floats, links: dict[int, int], batches: Iterable[Floats]
    ) -> Floats | None:
        """Grow RRT between the nodes that are known to be joined to the start, and those to a goal."""
        costs, via = self._routes(_PROVED_ONLY)
        order = np.argsort(distances.min(0))
        heads = np.union1d([0], order[np.isfinite(costs[order])][:_BRIDGEHEADS])
        costs, onwards = self._routes(_PROVED_ONLY, list(links))
        tails = np.argsort(costs)[: min(np.isfinite(costs).sum(), _BRIDGEHEADS)]
        search = Search(self._space, self._nodes[heads], np.vstack([self._nodes[tails], goals]))
        # Earlier bridges have left nodes in the tight places, so those round the goals are good samples.
        near = self._nodes[order[:_NEAR]]
        for samples in chain([near], batches):
            if (bridge := search.grow(samples)) is None:
                continue
            head = heads[(self._nodes[heads] == bridge[0]).all(1).argmax()]
            parts = [self._nodes[self._route(head, via)], bridge[1:]]
            if len(tail := tails[(self._nodes[tails] == bridge[-1]).all(1)]):
                rest = self._route(tail[0], onwards)[::-1]
                parts += [self._nodes[rest[1:]], goals[links[rest[-1]]]]
            self._keep(head, bridge[1:])
            return np.vstack(parts)
        return None

    def _routes(self, prices: Floats, sources: Sequence[int] = (0,)) -> tuple[Floats, Ints]:
        """Return each node's (N,) cost from the nearest source, and the edge by which it is reached or -1."""
        items, count = slice(self._item_count), self._node_count
        lengths = (self._lengths[items] + 1e-9) * prices[self._verdicts[items]]
        blocked = self._verdicts[self._node_items[:count]] == _BLOCKED
        lengths[blocked[self._ends[items, 0]] | blocked[self._ends[items, 1]]] = np.inf
        costs, via = np.full(count, np.inf), np.full(count, -1, np.int64)
        costs[list(sources)] = 0
        spread_costs(self._ends[items], lengths, costs, via)
        return costs, via

    def _route(self, node: int, via: Ints) -> list[int]:
        """Return the nodes from a source to this one."""
        route = [node]
        while via[route[-1]] >= 0:
            route.append(int(self._ends[via[route[-1]]].sum()) - route[-1])
        return route[::-1]

    def _is_open(self, route: list[int], via: Ints) -> bool:
        """Check a route backwards, since trouble is likelier near the goal."""
        for node, before in pairwise(route[::-1]):
            if not self._is_free(via[node]):
                self._is_free(self._node_items[before])  # if the node is the cause, all its edges go at once
                return False
        return True

    def _is_free(self, item: int) -> bool:
        if self._verdicts[item] > _BLOCKED:
            self._check(item)
        return bool(self._verdicts[item] == _FREE)

    def _check(self, item: int) -> None:
        collider, tree, qs = self._space.collider, self._space.world.tree, self._nodes[self._ends[item]]
        if self._sound[item]:
            collider = collider._replace(pairs=collider.pairs[:0], support=collider.support[:0])
        if self._lengths[item]:
            verdict, fraction = check_path(collider, tree, qs)
        else:
            verdict, fraction = int(check_states(collider, tree, qs[:1])[0]), 0.0
        if verdict == CLEAR:
            self._set_free(item)
            return
        self._verdicts[item], self._blocked_at[item] = _BLOCKED, 0
        if 0 <= verdict < len(collider.capsules):  # only a change at that very place can open it again
            q = qs[0] + fraction * (qs[1] - qs[0])
            mark_sweep(self._grid, collider, q, q, verdict, verdict, self._blocked_at[item])

    def _set_free(self, item: int) -> None:
        if not self._sound[item]:
            collider, (start, end) = self._space.collider, self._nodes[self._ends[item]]
            self._swept[item] = 0
            mark_sweep(self._grid, collider, start, end, 0, len(collider.capsules) - 1, self._swept[item])
        self._verdicts[item], self._sound[item] = _FREE, True

    def _keep(self, node: int, branch: Floats) -> None:
        """Add a clear polyline that goes on from a node through (B, n) configurations."""
        if self._node_count + len(branch) > len(self._nodes):
            self._node_count, self._item_count = self._built
            return
        distances = self._distances(branch)
        distances[0, node] = np.inf
        count = min(_NEIGHBOURS, self._node_count - 1)
        nearest = np.argpartition(distances, count, axis=1)[:, :count]
        added = self._add_nodes(branch)
        for item in self._add_items(np.array(list(pairwise([node, *added])))):
            self._set_free(item)
        self._add_items(np.column_stack([nearest.ravel(), added.repeat(count)]))

    def _add_nodes(self, qs: Floats) -> Ints:
        added = np.arange(self._node_count, self._node_count + len(qs))
        self._nodes[added], self._weighted[added] = qs, qs * self._space.weights
        self._squares[added] = (self._weighted[added] ** 2).sum(1)
        self._node_count += len(qs)
        self._node_items[added] = self._add_items(np.column_stack([added, added]))
        return added

    def _add_items(self, ends: Ints) -> Ints:
        added = np.arange(self._item_count, self._item_count + len(ends))
        self._ends[added], self._verdicts[added], self._sound[added] = ends, _UNKNOWN, False
        self._lengths[added] = np.linalg.norm(self._weighted[ends[:, 0]] - self._weighted[ends[:, 1]], axis=1)
        self._item_count += len(ends)
        return added

    def _distances(self, qs: Floats) -> Floats:
        """Return (Q, N) distances from configurations to the nodes."""
        weighted, count = qs * self._space.weights, self._node_count
        squared = (
            (weighted**2).sum(1)[:, None] + self._squares[:count] - 2 * weighted @ self._weighted[:count].T
        )
        return np.sqrt(np.maximum(squared, 0))


def _touching(items: Ints, table: Cells, cells: Cells) -> Ints:
    """Return the items whose rows of a table share a cell with (COLUMNS,) cells."""
    columns = np.flatnonzero(cells)
    return items[(table[items[:, None], columns] & cells[columns]).any(1)]


def _same_shape(first: Collider, second: Collider) -> bool:
    return first is second or all(
        np.array_equal(getattr(first, name), getattr(second, name))
        for name in ("capsules", "pairs", "pair_distances", "support")
    )
