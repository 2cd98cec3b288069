"""Grow the precomputed tree within a memory budget."""

import numpy as np

from ..arrays import Floats, Ints
from ..progress import Progress, Steps
from .forward import GROW, Aim, Search
from .lookup import ANGLE, DEEPEST, ENVIRONMENT_CELL, GOAL_CELL, NODE, ROOT, UNIT, Tree
from .machine import STAND
from .records import STEP, Records
from .tables import Tables
from .trip import open_setting

MEGABYTE = 1_000_000
_STAGE = "Growing the search tree"
_NODE_BYTES = NODE.itemsize + 2  # with its verdict
_CRUISE_SHARE, _STAND_SHARE = 6, 3  # of the memory, against the root of another gait
_GRAIN = 0.25  # of a root with 100,000 nodes
_FARTHEST = 40.0


def grow_tree(tables: Tables, megabytes: float) -> Steps[Tree]:
    """Grow each root cheapest first, with one node for each gait, heading and small square."""
    shares = np.ones(len(tables.machine.gaits))
    shares[STAND], shares[tables.cruise] = _STAND_SHARE, _CRUISE_SHARE
    shares /= shares.sum()
    roots, nodes, goals = np.zeros(len(shares), ROOT), list[Records](), list[Ints]()
    for gait, share in enumerate(shares):
        room = int(share * megabytes * MEGABYTE) - 1000
        found = yield from _grow_root(
            tables, gait, room // _NODE_BYTES, Progress(_STAGE, shares[:gait].sum())
        )
        distances = np.hypot(found["x"], found["y"])
        halves = (np.maximum.accumulate(distances) / GOAL_CELL + 0.1).astype(int) + 1
        maps = 4 * 2 * (2 * halves) ** 2 + 2 * _environment_side(halves) ** 2
        count = max(int(np.searchsorted(_NODE_BYTES * np.arange(1, len(found) + 1) + maps, room)), 1)
        half, before = int(halves[count - 1]), sum(map(len, nodes))
        packed, firsts = _pack(found[:count], half, tables.rate, before)
        reach = np.percentile(distances[:count], 97)
        roots[gait] = (reach, tables.overheads[gait], half, sum(map(len, goals)))
        nodes.append(packed)
        goals.append(firsts)
    return tree_of(roots, np.concatenate(nodes), np.concatenate(goals))


def tree_of(roots: Records, nodes: Records, goals: Ints) -> Tree:
    side = _environment_side(roots["half"].max())
    blank = np.zeros((side, side), np.uint16), np.zeros(len(nodes), np.uint16)
    return Tree(roots, nodes, goals, *blank, np.zeros(1, np.int64), np.zeros(DEEPEST, np.int64))


def _environment_side(half: Ints) -> Ints:
    return 2 * half * round(GOAL_CELL / ENVIRONMENT_CELL)


def _grow_root(tables: Tables, gait: int, count: int, progress: Progress) -> Steps[Records]:
    """Return up to `count` junctions, cheapest first, with their parents among them."""
    start = np.zeros(1, STEP)
    start["gait"] = gait
    grain = _GRAIN * (100_000 / count) ** 0.25
    search = Search(open_setting(tables), start[0], Aim(GROW, np.zeros(2)), grain, int(1.8 * count))
    yield from search.run(count, progress)
    nodes = search.nodes
    ancestors = np.maximum(nodes["parent"], 0)
    for _ in range(DEEPEST.bit_length() - 1):
        ancestors = ancestors[ancestors]
    kept = np.flatnonzero((nodes["place"] < 0) & (ancestors == 0))
    kept = kept[np.argsort(nodes["cost"][kept], kind="stable")]
    kept = kept[np.logical_and.accumulate(np.hypot(nodes["x"][kept], nodes["y"][kept]) < _FARTHEST)]
    return _reordered(nodes, kept, 0)


def _reordered(nodes: Records, order: Ints, offset: int) -> Records:
    places = np.full(len(nodes) + 1, -1)  # the last is for the root's parent
    places[order] = offset + np.arange(len(order))
    nodes = nodes.take(order)
    nodes["parent"] = places[nodes["parent"]]
    return nodes


def _pack(found: Records, half: int, rate: float, offset: int) -> tuple[Records, Ints]:
    """Return one root's nodes and goal gridmap, for a place in the Tree that begins at `offset`."""
    nodes, side = np.zeros(len(found), NODE), 2 * half
    for field in ("cost", "parent", "move"):
        nodes[field] = found[field]
    nodes["x"], nodes["y"] = np.rint(found["x"] / UNIT), np.rint(found["y"] / UNIT)
    nodes["yaw"] = np.rint(found["yaw"] / ANGLE).astype(np.int64)  # wraps round
    column, row = ((found[axis] / GOAL_CELL + half).astype(int) for axis in "xy")
    cells = ((found["gait"] == STAND) * side + column) * side + row
    excess: Floats = nodes["cost"] - rate * UNIT * np.hypot(nodes["x"], nodes["y"], dtype=float)
    order = np.argsort(cells * (excess.max() + 1) + excess, kind="stable")
    firsts = offset + np.searchsorted(cells[order], np.arange(2 * side * side + 1))
    return _reordered(nodes, order, offset), firsts.astype(np.int32)
