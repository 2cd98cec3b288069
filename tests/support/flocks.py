"""Scenes for flocks, and measures of how they move."""

import numpy as np

from motionwright.planning_core.crowds.groups import Place

from .crowds import block, slab

FISH = {"flies": True, "radius": 0.12, "speed": 1.0}


def pen(half_width, half_depth, top=2.5, lid=False):
    x, y = half_width, half_depth
    walls = [block(side - 0.1, side, -y - 0.1, y + 0.1, 0, top) for side in (-x, x + 0.1)]
    walls += [block(-x, x, side - 0.1, side, 0, top) for side in (-y, y + 0.1)]
    return [slab(x + 0.1, y + 0.1), *walls, *[block(-x, x, -y, y, top, top + 0.1)] * lid]


def moving(times, points):
    points = np.array(points, float)
    return Place('"Mover"', "point", points[0], np.array(times, float), points - points[0])


def line(points):
    return Place('"Curve"', "line", np.array(points, float))


def speeds(trails):
    return np.linalg.norm(np.diff(trails.positions, axis=0), axis=-1) * trails.fps


def spread(trails, agents=slice(None)):
    """On each frame, the median distance from the middle."""
    positions = trails.positions[:, agents]
    return np.median(np.linalg.norm(positions - positions.mean(1, keepdims=True), axis=-1), axis=1)


def order(trails, agents=slice(None)):
    """On each frame, 1 if all go the same way and about 0 if each goes its own."""
    moves = np.diff(trails.positions[:, agents], axis=0)
    return np.linalg.norm((moves / (np.linalg.norm(moves, axis=-1, keepdims=True) + 1e-9)).mean(1), axis=-1)


def depth_in(trails, blocks):
    """How deep a flier ever is in a block, in its radii."""
    points = trails.positions
    gaps = [
        np.linalg.norm(np.maximum(np.maximum(low - points, points - high), 0), axis=-1)
        for low, high in blocks
    ]
    return float((1 - np.min(gaps, axis=0) / trails.radii).max())
