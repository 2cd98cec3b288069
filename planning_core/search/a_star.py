"""A* over a graph that is made as it is searched, and whose edges are checked only when they are taken."""

import heapq
from collections.abc import Callable, Hashable, Iterable
from itertools import count
from typing import Generic, NamedTuple, TypeVar

from ..progress import Progress, Steps

Node = TypeVar("Node", bound=Hashable)
_SLICE = 20


class Outcome(NamedTuple, Generic[Node]):
    """A path from a start: to a goal, or else to the node that was estimated to be nearest to one."""

    path: list[Node]
    arrived: bool
    cost: float = 0.0  # of a path that A* has arrived by


def a_star(
    starts: Iterable[Node],
    expand: Callable[[Node, Node | None], Iterable[tuple[Node, float, float]]],
    is_goal: Callable[[Node], bool],
    budget: int,
    progress: Progress,
    passable: Callable[[Node | None, Node, Node], bool] = lambda *_: True,
) -> Steps[Outcome[Node]]:
    """Expand at most `budget` nodes.

    `expand` takes a node and its parent, and gives each child with its cost and its estimate to the goal.
    `passable` takes an edge's two nodes after the parent of the first.
    """
    order = count()
    waiting: list[tuple[float, int, float, Node, Node | None]] = [
        (0.0, next(order), 0.0, start, None) for start in starts
    ]
    parents: dict[Node, Node | None] = {}
    nearest, least, arrived = waiting[0][3], float("inf"), False
    cost = 0.0
    while waiting and len(parents) < budget and not arrived:
        total, _, cost, node, parent = heapq.heappop(waiting)
        if node in parents or (parent is not None and not passable(parents[parent], parent, node)):
            continue
        parents[node], arrived = parent, is_goal(node)
        if arrived or (parent is not None and total - cost < least):
            nearest, least = node, total - cost
        for child, step, estimate in () if arrived else expand(node, parent):
            if child not in parents:
                heapq.heappush(waiting, (cost + step + estimate, next(order), cost + step, child, node))
        if len(parents) % _SLICE == 0:
            yield progress
    path = [nearest]
    while (before := parents.get(path[-1])) is not None:
        path.append(before)
    return Outcome(path[::-1], arrived, cost)
