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


def corridor_speed(density, width=4.0, seed=0):
    """Fill a long corridor, let all walk one way, and return the density and speed in its middle."""
    half, side = 45.0, 0.5 * width
    blocks = [block(-half, 2 * half, -side - 1, side + 1, -0.2, 0)]
    blocks += [block(-half, 2 * half, y, y + 0.1) for y in (-side - 0.1, side)]
    start, goal = area(0, 0, half, side), area(2 * half - 1, 0, 1, side)
    people = Group("People", round(density * 2 * half * width), start, goals=(goal,), leaves=True, radius=0.24)
    along = run([people], blocks, 25, seed, fps=2).positions[20:, :, 0]
    inside = np.abs(along[:-1] - 10) < 15
    return inside.sum(1).mean() / (30 * width), 2 * np.diff(along, axis=0)[inside].mean()
