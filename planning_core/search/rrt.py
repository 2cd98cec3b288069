"""RRT-Connect from one start to several goals at once.

While the trees grow, edges are only spot-checked. When they meet, each edge of that one path is proved
clear, and a branch whose edge fails is cut off. Most edges never lie on a path, so this is the cheap way.
"""

import math

import numpy as np

from ..arrays import Floats, Ints
from ..body.collision import CLEAR, Collider, check_edge, check_pack, interpolate
from ..body.space import Space
from ..compiled import kernel, subroutine, summing
from ..geometry.bvh import TriangleTree
from ..geometry.vectors import clamp
from ..simd import WIDTH, as_packs, lane_numbers

STRIDE = 8.0  # the longest edge, in the space's distance
SPOT_CHECK = 0.3  # the spacing of checks along a new edge
_SELF_CHECK = 4  # one pack in so many also tests the body against itself, which is thicker than a board
# Each failure at a node beyond the first few adds to the divisor of its stride, up to a limit.
_PATIENCE, _CAUTION, _MOST_CAUTION = 4, 0.15, 23.0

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
def _spot_check(
    collider: Collider, tree: TriangleTree, start: Floats, end: Floats, checks: float, suspect: int
) -> int:
    """Return CLEAR or what blocks an edge. Each pack spans all of it, which meets a collision soonest."""
    q = as_packs(collider.packed_between)
    packs = max(math.ceil(checks / WIDTH), 1)
    for pack in range(packs):
        interpolate(start, end, 1.0 - (lane_numbers() + pack / packs) * (1.0 / WIDTH), q)
        verdict = check_pack(collider, tree, q, suspect, pack % _SELF_CHECK != 0)
        if verdict != CLEAR:
            return verdict
    return CLEAR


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


@subroutine
def _trace(nodes: Floats, table: Ints, from_start: int, from_goal: int) -> int:
    """Copy the path through two coinciding nodes to the last rows of `nodes`, and return its length."""
    row, node = len(nodes), from_goal
    while node >= 0:
        row, node = row - 1, table[node, _PARENT]
    meeting = row
    for first, direction in ((from_goal, 1), (from_start, -1)):
        row, node = meeting, first
        while node >= 0:
            interpolate(nodes[node], nodes[node], 0.0, nodes[row])
            row, node = row + direction, table[node, _PARENT]
    return len(nodes) - row - 1


@kernel
def _grow(
    collider: Collider,
    tree: TriangleTree,
    weights: Floats,
    samples: Floats,
    nodes: Floats,
    table: Ints,
    starts: int,
    roots: int,
    count: int,
) -> tuple[int, int]:
    """Use up the samples. Returns the new node count, and how many last rows of `nodes` hold a path.

    Roots are entered and the path is traced here, because in NumPy that takes as long as an easy search.
    """
    for node in range(roots if count == roots else 0):
        table[node, _PARENT], table[node, _SIDE] = -1, _START if node < starts else _GOAL
        table[node, _PROVED], table[node, _FAILURES] = 1, 0
    counted, balance, suspect = 0, 0, len(collider.capsules) - 1
    for index in range(len(samples)):
        if counted != count:
            counted, balance = count, _imbalance(table, count)
        # The smaller tree is the hemmed-in one, so it gets most of the tries.
        side = int((balance >= 0) == (index % 4 != 3))
        aim, joint = samples[index], -1
        node, distance = _nearest(nodes, table, count, side, aim, weights)
        while count < len(table):
            # A node that keeps failing is in a tight place, where only short steps lead anywhere.
            step = min(
                distance,
                STRIDE / (1.0 + clamp(_CAUTION * (table[node, _FAILURES] - _PATIENCE), 0.0, _MOST_CAUTION)),
            )
            interpolate(nodes[node], aim, step / (distance + 1e-300), nodes[count])
            verdict = _spot_check(collider, tree, nodes[node], nodes[count], step / SPOT_CHECK, suspect)
            if verdict != CLEAR:
                # What blocked one edge is likely to block the next.
                suspect = verdict if 0 <= verdict < len(collider.capsules) else suspect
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
                    return count, _trace(nodes, table, from_start, from_goal)
                break
    return count, 0


class Search:
    """Two trees that grow in slices. The caller supplies the samples, and with them the budget."""

    def __init__(self, space: Space, start: Floats, goals: Floats, capacity: int = 4096) -> None:
        """Root one tree at a valid (n,) start, or at (S, n) of them, and the other at (G, n) valid goals."""
        self._space = space
        self._starts = start.size // goals.shape[1]
        self._roots = self._count = self._starts + len(goals)
        rows = self._roots + capacity
        self._nodes = np.empty((2 * rows, goals.shape[1]))  # the second half is for a path
        self._table = np.empty((rows, 4), np.int64)
        self._nodes[: self._starts] = start
        self._nodes[self._starts : self._roots] = goals

    def grow(self, samples: Floats) -> Floats | None:
        """Grow towards (N, n) samples. Returns a clear polyline from start to goal, once there is one."""
        space = self._space
        self._count, corners = _grow(
            space.collider,
            space.world.tree,
            np.ascontiguousarray(space.weights, float),
            np.ascontiguousarray(samples, float),
            self._nodes,
            self._table,
            self._starts,
            self._roots,
            self._count,
        )
        return self._nodes[-corners:].copy() if corners else None

    def reached(self) -> Floats:
        """Return the configurations that the start's tree holds."""
        grown = np.flatnonzero(self._table[self._roots : self._count, _SIDE] == _START)
        return self._nodes[np.r_[: self._starts, self._roots + grown]]
