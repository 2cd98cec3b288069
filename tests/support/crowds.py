"""Scenes for crowds, and measures of what they did that use none of the product's geometry."""

import numpy as np
from scipy.spatial import KDTree

from motionwright.planning_core.crowds.groups import Group, Place
from motionwright.planning_core.crowds.simulation import simulate
from motionwright.planning_core.geometry.world import Obstacle, World
from motionwright.planning_core.progress import finish

_FACES = np.array(
    [
        (0, 1, 3), (0, 3, 2), (4, 6, 7), (4, 7, 5), (0, 4, 5), (0, 5, 1),
        (2, 3, 7), (2, 7, 6), (0, 2, 6), (0, 6, 4), (1, 5, 7), (1, 7, 3),
    ]
)  # fmt: skip


def block(left, right, near, far, bottom=0.0, top=2.5):
    return np.array([(left, near, bottom), (right, far, top)], float)


def slab(half_width, half_depth):
    return block(-half_width, half_width, -half_depth, half_depth, -0.2, 0)


def world_of(blocks):
    corners = np.indices((2, 2, 2)).reshape(3, -1).T
    return World(
        Obstacle(f"Block {number}", each[corners, np.arange(3)][_FACES]) for number, each in enumerate(blocks)
    )


def area(x, y, half_width, half_depth, z=0.0, half_height=0.0):
    placement = np.diag([half_width, half_depth, half_height, 1.0])
    placement[:3, 3] = x, y, z
    return Place(f'"Area {x:g} {y:g} {z:g}"', "box", placement)


def run(groups, blocks, seconds, seed=0, fps=24, **more):
    return finish(simulate(groups, world_of(blocks), round(seconds * fps) + 1, fps, seed=seed, **more))


def worst_overlap(trails):
    """The deepest overlap of two agents on any frame, in radii of the smaller."""
    worst = 0.0
    for frame, positions in enumerate(trails.positions):
        there = np.flatnonzero(trails.ends > frame)
        pairs = there[KDTree(positions[there]).query_pairs(2 * trails.radii.max(), output_type="ndarray")]
        radii = trails.radii[pairs]
        depths = radii.sum(1) - np.linalg.norm(positions[pairs[:, 0]] - positions[pairs[:, 1]], axis=1)
        worst = max(worst, (depths / radii.min(1)).max(initial=0))
    return float(worst)


def wall_depth(trails, blocks, knee=0.45, head=1.6):
    """How deep an agent ever is in a block between those heights above its position, in its radii."""
    worst, points = 0.0, trails.positions
    for low, high in blocks:
        gaps = np.maximum(np.maximum(low[:2] - points[..., :2], points[..., :2] - high[:2]), 0)
        level = (high[2] > points[..., 2] + knee) & (low[2] < points[..., 2] + head)
        worst = max(worst, (level * (1 - np.linalg.norm(gaps, axis=-1) / trails.radii)).max())
    return float(worst)


def weidmann(density):
    return 1.34 * (1 - np.exp(-1.913 * (1 / density - 1 / 5.4)))


def corridor_speed(density, width=4.2, seed=0):
    """Fill a long corridor, let all walk one way, and return the density and speed in its middle."""
    half, side = 45.0, 0.5 * width
    blocks = [block(-half, 2 * half, -side - 1, side + 1, -0.2, 0)]
    blocks += [block(-half, 2 * half, y, y + 0.1) for y in (-side - 0.1, side)]
    start, goal = area(0, 0, half, side), area(2 * half - 1, 0, 1, side)
    people = Group("People", round(density * 2 * half * width), start, goals=(goal,), leaves=True)
    along = run([people], blocks, 25, seed, fps=2).positions[20:, :, 0]
    inside = np.abs(along[:-1] - 10) < 15
    return inside.sum(1).mean() / (30 * width), 2 * np.diff(along, axis=0)[inside].mean()


def stairs(x, near, far, risers, riser=0.17, tread=0.28):
    """A flight that rises along +X."""
    return [
        block(x + step * tread, x + (step + 1) * tread, near, far, 0, (step + 1) * riser)
        for step in range(risers)
    ]


def random_scene(seed):
    """Return groups and blocks: a hall with a partition, doors and clutter, and every third with a gallery.

    Two to four groups of 10 to 60 cross it, against and across each other.
    """
    random, blocks = np.random.default_rng(seed), [slab(16, 12)]
    edges = [-12.0]
    for middle in np.sort(random.choice([-7.0, -2.5, 2.5, 7.0], random.integers(1, 4), replace=False)):
        width = random.uniform(0.9, 3.0)
        edges += [middle - width / 2, middle + width / 2]
    blocks += [block(-0.05, 0.05, near, far) for near, far in np.reshape([*edges, 12.0], (-1, 2))]
    for _ in range(random.integers(5, 25)):
        x, y = random.choice([-1, 1]) * random.uniform(2.6, 7), random.uniform(-9, 11)
        width, depth = random.uniform(0.05, 1, 2)
        blocks.append(block(x - width, x + width, y - depth, y + depth, 0, random.uniform(0.5, 2.5)))
    areas = [area(x, y, 3, 3.5) for y in (-5, 6) for x in (-12, 12)]
    if seed % 3 == 0:
        blocks += [*stairs(3.8, -12, -10.2, 15), block(8, 16, -12, 0, 2.35, 2.55)]
        areas.append(area(12, -5, 3, 3.5, 2.55))
    groups = []
    for number, start in enumerate(random.permutation(len(areas))[::-1][: random.integers(2, 5)]):
        across = [each for each in areas if each.centre()[0] * areas[start].centre()[0] < 0]
        goal = across[-1 if number == 0 else random.integers(len(across))]
        if random.random() < 0.4:
            goal = Place(f'"Middle of {goal.name}"', "point", goal.centre())
        groups.append(Group(f"Group {number}", int(random.integers(10, 61)), areas[start], goals=(goal,)))
    return groups, blocks
