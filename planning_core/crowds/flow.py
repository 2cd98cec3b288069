"""The length of the way to a goal from all over a Floor, by fast marching. Lengths are an adult's metres."""

import math

import numpy as np

from ..arrays import Floats, Ints
from ..compiled import kernel, subroutine
from ..progress import Progress, Steps, finish
from .floor import SQUEEZE, Floor

_BERTH = 0.55  # beyond its radius, what a body likes to keep from walls
_BRUSHING, _SQUEEZING = 0.9, 5.0  # how much longer a way feels along a wall, and where the body barely fits
_NODES_AT_ONCE = 200_000
FINDING_WAYS = Progress("Finding the ways", 0.12)


def distances_to(
    floor: Floor, goals: Ints, radius: float, farthest: float = math.inf, tolls: Floats | None = None
) -> Floats:
    """Return (K,) float32 lengths to the nearest of some nodes. Infinite where that body has no way.

    With (K,) float32 `tolls`, each metre counts as that many more.
    """
    return finish(marching(floor, goals, radius, farthest, tolls))


def marching(
    floor: Floor, goals: Ints, radius: float, farthest: float, tolls: Floats | None
) -> Steps[Floats]:
    """Find the `distances_to` some nodes in steps."""
    count = len(floor.places)
    lengths, heap = np.full(count, np.inf, np.float32), np.empty(count, np.int32)
    goals = np.unique(goals).astype(np.int32)
    tolls = np.zeros(count, np.float32) if tolls is None else tolls
    rows, waiting = np.full(count, -1, np.int32), len(goals)
    heap[:waiting], rows[goals], lengths[goals] = goals, np.arange(waiting), 0.0
    while waiting := _march(floor, waiting, float(radius), float(farthest), tolls, lengths, heap, rows):
        yield FINDING_WAYS
    return lengths


def islands_of(floor: Floor, nodes: Ints, radius: float) -> Ints:
    """Return (K,) labels from 1 that are equal where a body gets from one of some nodes to another."""
    labels, queue = np.zeros((2, len(floor.places)), np.int32)
    _flood(floor, nodes.astype(np.int32), float(radius - SQUEEZE * floor.grid[2]), labels, queue)
    return labels


@kernel
def _flood(floor: Floor, nodes: Ints, least: float, labels: Ints, queue: Ints) -> None:
    head = tail = label = 0
    for seed in nodes:
        if not labels[seed]:
            label += 1
            labels[seed], queue[tail] = label, seed
            tail += 1
        while head < tail:
            for way in range(4):
                other = floor.links[queue[head], way]
                if other >= 0 and not labels[other] and floor.clearances[other] >= least:
                    labels[other], queue[tail] = label, other
                    tail += 1
            head += 1


@subroutine
def on_a_way(floor: Floor, lengths: Floats, node: int) -> int:
    """Return a node, or a neighbour if it has no length. A body at a wall may be on such a node."""
    best = node
    for way in range(4 if lengths[node] == math.inf else 0):
        other = int(floor.links[node, way])
        if other >= 0 and lengths[other] < lengths[best]:
            best = other
    return best


@subroutine
def downhill(floor: Floor, lengths: Floats, node: int) -> tuple[float, float]:
    """Return the unit direction in which the way goes on from a node, or zeros at its end."""
    own = min(lengths[node], 1e9)
    x = _fall(lengths, own, floor.links[node, 0], floor.links[node, 1])
    y = _fall(lengths, own, floor.links[node, 2], floor.links[node, 3])
    size = math.sqrt(x * x + y * y) + 1e-12
    return x / size, y / size


@subroutine
def _fall(lengths: Floats, own: float, ahead: int, behind: int) -> float:
    forwards = own - lengths[ahead] if ahead >= 0 else 0.0
    backwards = own - lengths[behind] if behind >= 0 else 0.0
    return max(forwards, 0.0) if forwards >= backwards else -max(backwards, 0.0)


@subroutine
def _settled(lengths: Floats, rows: Ints, one: int, other: int) -> float:
    first = lengths[one] if one >= 0 and rows[one] == -2 else math.inf
    return min(first, lengths[other] if other >= 0 and rows[other] == -2 else math.inf)


@kernel
def _march(
    floor: Floor,
    count: int,
    radius: float,
    farthest: float,
    tolls: Floats,
    lengths: Floats,
    heap: Ints,
    rows: Ints,
) -> int:
    """Settle some nodes off a heap of `count`. Returns how many are then on it, or 0 if the march is over.

    `rows` has each node's place in the heap: -1 before it is there, and -2 after.
    """
    cell, links = floor.grid[2], floor.links
    for _ in range(_NODES_AT_ONCE):
        if not (count and lengths[heap[0]] < farthest):
            return 0
        node = heap[0]
        count -= 1
        _sink(lengths, heap, rows, count)
        rows[node] = -2
        for way in range(4):
            other = links[node, way]
            if other < 0 or rows[other] == -2 or floor.clearances[other] < radius - SQUEEZE * cell:
                continue
            nearness = max(1 - (floor.clearances[other] - radius) / _BERTH, 0.0)
            cost = cell * (1 + _BRUSHING * nearness * nearness + tolls[other])
            cost += cell * _SQUEEZING * (floor.clearances[other] < radius + 0.5 * cell)
            across = _settled(lengths, rows, links[other, 0], links[other, 1])
            along = _settled(lengths, rows, links[other, 2], links[other, 3])
            length = min(min(across, along), lengths[node]) + cost
            if abs(across - along) < cost:
                length = 0.5 * (across + along + math.sqrt(2 * cost * cost - (across - along) ** 2))
            if length < lengths[other]:
                lengths[other] = length
                if rows[other] < 0:
                    rows[other] = count
                    count += 1
                _rise(lengths, heap, rows, other)
    return count


@subroutine
def _sink(lengths: Floats, heap: Ints, rows: Ints, count: int) -> None:
    """Fill the top of a heap with the node that is just beyond its end."""
    node, row = heap[count], 0
    while 2 * row + 1 < count:
        child = 2 * row + 1
        if child + 1 < count and lengths[heap[child + 1]] < lengths[heap[child]]:
            child += 1
        if lengths[heap[child]] >= lengths[node]:
            break
        heap[row], rows[heap[child]] = heap[child], row
        row = child
    heap[row], rows[node] = node, row


@subroutine
def _rise(lengths: Floats, heap: Ints, rows: Ints, node: int) -> None:
    row = int(rows[node])
    while row and lengths[heap[(row - 1) // 2]] > lengths[node]:
        parent = (row - 1) // 2
        heap[row], rows[heap[parent]] = heap[parent], row
        row = parent
    heap[row], rows[node] = node, row
