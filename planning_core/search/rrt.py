"""RRT-Connect from one start to several goals at once.

While the trees grow, edges are only spot-checked. When they meet, each edge of that one path is proved
clear, and a branch whose edge fails is cut off. Most edges never lie on a path, so this is the cheap way.
"""

import math

import numpy as np

from ..arrays import Floats, Ints
from ..body.collision import CLEAR, Collider, check_edge, check_state, interpolate
from ..body.space import Space
from ..compiled import kernel, subroutine, summing
from ..geometry.bvh import TriangleTree
from ..geometry.vectors import clamp

STRIDE = 8.0  # the longest edge, in the space's distance
SPOT_CHECK = 0.3  # the spacing of checks along a new edge
_SELF_CHECK = 4  # one in so many also tests the body against itself, which is thicker than a board
# Each failure at a node beyond the first few adds to the divisor of its stride, up to a limit.
_PATIENCE, _CAUTION, _MOST_CAUTION = 6, 0.4, 23.0

# Columns of the node table, and values of its SIDE column.
_PARENT, _SIDE, _PROVED, _FAILURES = 0, 1, 2, 3
_START, _GOAL, _CUT = 0, 1, 2


@summing
def _nearest(
    nodes: Floats, table: Ints, count: int, side: int, q: Floats, weights: Floats
) -> tuple[int, float]:
    best, found = math.inf, -1
    for node in range(count):
        if table[node, _SIDE] == side:
            squared = 0.0
            for index in range(len(q)):
                squared += (weights[index] * (nodes[node, index] - q[index])) ** 2
            if squared < best:
                best, found = squared, node
    return found, math.sqrt(best)


@subroutine
def _looks_clear(collider: Collider, tree: TriangleTree, start: Floats, end: Floats, checks: float) -> bool:
    """Check the far end, and then ever more closely spaced states, which meets a collision soonest."""
    count, skip = max(math.ceil(checks), 1), 1
    while 2 * skip <= count:
        skip *= 2
    first, step = 0, skip
    while skip:
        for back in range(first, count, step):
            interpolate(start, end, 1.0 - back / count, collider.between)
            if check_state(collider, tree, collider.between, back % _SELF_CHECK != 0) != CLEAR:
                return False
        first, step, skip = skip // 2, skip, skip // 2
    return True


@subroutine
def _imbalance(table: Ints, count: int) -> int:
    """Return how many more nodes the start's tree has."""
    balance = 0
    for node in range(count):
        balance += int(table[node, _SIDE] == _START) - int(table[node, _SIDE] == _GOAL)
    return balance


@subroutine
def _prove_branch(
    collider: Collider, tree: TriangleTree, nodes: Floats, table: Ints, count: int, node: int
) -> bool:
    """Prove the edges from a node to its root. On failure, cut off all that hangs on the bad edge."""
    while table[node, _PARENT] >= 0:
        parent = table[node, _PARENT]
        if (
            not table[node, _PROVED]
            and check_edge(collider, tree, nodes[parent], nodes[node], False)[0] != CLEAR
        ):
            table[node, _SIDE] = _CUT
            for later in range(node + 1, count):
                if table[table[later, _PARENT], _SIDE] == _CUT:
                    table[later, _SIDE] = _CUT
            return False
        table[node, _PROVED] = 1
        node = parent
    return True


@kernel
def _grow(
    collider: Collider,
    tree: TriangleTree,
    weights: Floats,
    samples: Floats,
    nodes: Floats,
    table: Ints,
    count: int,
    stride: float,
    spacing: float,
) -> tuple[int, int, int]:
    """Use up the samples. Returns the new node count, and two coinciding nodes if the trees have met."""
    counted, balance = 0, 0
    for index in range(len(samples)):
        if counted != count:
            counted, balance = count, _imbalance(table, count)
        # The smaller tree is the hemmed-in one, so it gets most of the tries.
        side = int((balance >= 0) == (index % 4 != 3))
        aim, joint = samples[index], -1
        node, distance = _nearest(nodes, table, count, side, aim, weights)
        while count < len(nodes):
            # A node that keeps failing is in a tight place, where only short steps lead anywhere.
            step = min(
                distance,
                stride / (1.0 + clamp(_CAUTION * (table[node, _FAILURES] - _PATIENCE), 0.0, _MOST_CAUTION)),
            )
            interpolate(nodes[node], aim, step / (distance + 1e-300), nodes[count])
            if not _looks_clear(collider, tree, nodes[node], nodes[count], step / spacing):
                table[node, _FAILURES] += 1
                break
            table[count, _PARENT], table[count, _SIDE], table[count, _PROVED] = node, side, 0
            table[count, _FAILURES] = table[node, _FAILURES] // 2
            node, count, distance = count, count + 1, distance - step
            if joint < 0:  # one stride towards the sample; from here on the other tree runs to meet it
                joint, aim, side = node, nodes[node], 1 - side
                node, distance = _nearest(nodes, table, count, side, aim, weights)
            elif distance <= 0.0:
                from_start, from_goal = (node, joint) if side == _START else (joint, node)
                met = True
                for end in (from_goal, from_start):
                    met = met and _prove_branch(collider, tree, nodes, table, count, end)
                if met:
                    return count, from_start, from_goal
                break
    return count, -1, -1


class Search:
    """Two trees that grow in slices. The caller supplies the samples, and with them the budget."""

    def __init__(self, space: Space, start: Floats, goals: Floats, capacity: int = 4096) -> None:
        """Root one tree at a valid (n,) start, or at (S, n) of them, and the other at (G, n) valid goals."""
        starts = start.reshape(-1, start.shape[-1])
        self._space = space
        self._count = len(starts) + len(goals)
        self._nodes = np.empty((self._count + capacity, starts.shape[1]))
        self._table = np.empty((self._count + capacity, 4), np.int64)
        self._nodes[: len(starts)], self._nodes[len(starts) : self._count] = starts, goals
        self._table[: self._count] = -1, _GOAL, 1, 0
        self._table[: len(starts), _SIDE] = _START

    def grow(self, samples: Floats) -> Floats | None:
        """Grow towards (N, n) samples. Returns a clear polyline from start to goal, once there is one."""
        space = self._space
        self._count, from_start, from_goal = _grow(
            space.collider,
            space.world.tree,
            np.ascontiguousarray(space.weights, float),
            np.ascontiguousarray(samples, float),
            self._nodes,
            self._table,
            self._count,
            STRIDE,
            SPOT_CHECK,
        )
        if from_start < 0:
            return None
        return self._nodes[self._branch(from_start)[::-1] + self._branch(from_goal)[1:]]

    def reached(self) -> Floats:
        """Return the configurations that the start's tree holds."""
        return self._nodes[: self._count][self._table[: self._count, _SIDE] == _START]

    def _branch(self, node: int) -> list[int]:
        branch = []
        while node >= 0:
            branch.append(node)
            node = self._table[node, _PARENT]
        return branch
