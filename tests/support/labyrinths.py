"""Mazes, suites of rooms and pastures, and measures of how a crowd explores them."""

from itertools import product

import numpy as np
from scipy.spatial import KDTree

from motionwright.planning_core.crowds.groups import Group, point

from .crowds import area, block, slab


def post(x, y, half):
    return block(x - half, x + half, y - half, y + half)


def labyrinth(seed, columns=6, rows=4, side=3.0, door=None, loops=0.1):
    """Square cells joined by a random tree and some loops: through a door of some width, or with no wall."""
    random, seen, stack, joined = np.random.default_rng(seed), {(0, 0)}, [(0, 0)], set()
    cells = set(product(range(columns), range(rows)))
    while stack:
        x, y = stack[-1]
        if not (free := sorted({(x + 1, y), (x - 1, y), (x, y + 1), (x, y - 1)} & cells - seen)):
            stack.pop()
            continue
        stack.append(cell := free[random.integers(len(free))])
        seen.add(cell)
        joined.add(frozenset((cell, (x, y))))
    blocks = [slab(columns * side / 2, rows * side / 2)]
    for (x, y), axis in product(sorted(cells), (0, 1)):
        other, pieces = (x + 1 - axis, y + axis), [(0, side)]
        if other not in cells:
            continue
        if frozenset((other, (x, y))) in joined or random.random() < loops:
            jamb = random.uniform(0.2, side - (door or 0) - 0.2)
            pieces = [(0, jamb), (jamb + door, side)] if door else []
        corner = side * (np.array([x, y]) - (columns / 2, rows / 2))
        for first, last in pieces:
            spans = np.array([(side - 0.1, side + 0.1), (first, last)])[:: 1 - 2 * axis]
            blocks.append(block(*(spans + corner[:, None]).ravel()))
    return blocks


def far_corners(blocks, inset=1.5):
    x, y = blocks[0][1, :2] - inset
    return point(-x, -y), point(x, y)


def two_storeys():
    """Stairs a metre and a half wide lead to a deck over the ground at x above 3."""
    stairs = [block(-2 + 0.3 * step, -1.7 + 0.3 * step, 2, 3.5, 0, 0.175 * (step + 1)) for step in range(16)]
    return [slab(9, 5), *stairs, block(2.8, 9, -4, 4, 2.6, 2.8)]


def coverage(trails, blocks, within=1.5):
    """The share of the ground's square metres that an agent came near."""
    x, y = blocks[0][1, :2]
    middles = np.array(list(product(np.arange(0.5 - x, x), np.arange(0.5 - y, y))))
    return (KDTree(trails.positions[..., :2].reshape(-1, 2)).query(middles)[0] < within).mean()


def seconds_to_find(trails, goal, within=2.0):
    there = (np.linalg.norm(trails.positions - goal.data, axis=-1) < within).any(1)
    return there.argmax() / trails.fps if there.any() else np.inf


def fold(x, y, half, gate, side=0):
    """A square fence with a gate to the west, east, south or north."""
    fences = []
    for number, (axis, sign) in enumerate(product((0, 1), (-1, 1))):
        for along in [(-half, -gate / 2), (gate / 2, half)] if number == side else [(-half, half)]:
            spans = np.array([(sign * half - 0.05, sign * half + 0.05), along])[:: 1 - 2 * axis]
            fences.append(block(*(spans + np.array([[x], [y]])).ravel(), 0, 1.1))
    return fences


def flock_and_dogs(start, count, dog_start, dogs, pen):
    return [
        Group("Sheep", count, start, "graze", threats=(1,), radius=0.35, height=0.9, speed=1.0),
        Group("Dogs", dogs, dog_start, "shepherd", (pen,), target=0, radius=0.3, height=0.7, speed=1.8),
    ]


def pasture(seed):
    """Return groups and blocks: 8 to 39 sheep, 1 to 3 dogs, rocks, and a fold that faces any way."""
    random = np.random.default_rng(seed)
    count, (x, y) = int(random.integers(8, 40)), random.uniform((9, -4), (12, 4))
    half, rocks = max(2.5, 0.62 * count**0.5), random.uniform((-6, -10, 0.3), (3, 10, 1.2), (seed % 7, 3))
    blocks = [slab(22, 15), *(post(*rock) for rock in rocks)]
    blocks += fold(x, y, half, random.uniform(1.8, 3), seed % 4)
    start, dog_start = area(-13, *random.uniform((-4, 4, 4), (4, 6, 9))), point(random.uniform(-18, 5), -13)
    return flock_and_dogs(start, count, dog_start, (1, 1, 2, 1, 3)[seed % 5], area(x, y, half, half)), blocks
