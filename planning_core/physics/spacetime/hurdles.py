"""Obstacles as upright boxes, to go over or to keep out of. All is in the Model's units."""

from typing import NamedTuple

import numpy as np

from ...arrays import Floats, Mask
from ...fields import Target
from ...geometry.rotations import FORWARD, UP, about, basis, norm, reject
from ...geometry.world import World

_WIDE, _THIN = 3.0, 0.01  # half sizes of the bar that a point stands for


class Hurdle(NamedTuple):
    name: str  # for messages
    centre: Floats
    axes: Floats  # (3, 3) as columns, of which the last is up
    halves: Floats
    is_over: bool  # whether the way is over it

    @property
    def top(self) -> float:
        return float(self.centre[2] + self.halves[2])

    def aside(self, points: Floats) -> Floats:
        """Return how far (..., 3) points are from being above or below it."""
        beyond = np.abs((points - self.centre) @ self.axes[:, :2]) - self.halves[:2]
        return norm(np.maximum(beyond, 0))

    def holds(self, points: Floats, depth: float) -> Mask:
        """Tell which points are deeper in it than that."""
        return (np.abs((points - self.centre) @ self.axes) < self.halves - depth).all(-1)


def boxed(world: World, obstacle: str, metre: float, is_over: bool) -> Hurdle:
    """Return the upright box round an obstacle that covers the least ground."""
    corners = world.corners(obstacle) / metre
    yaw, corners = 0.0, corners[:: 1 + len(corners) // 200_000]
    for reach in np.pi / 4 * 0.125 ** np.arange(4):
        yaws = yaw + np.linspace(-reach, reach, 17)
        yaw = yaws[np.argmin([np.ptp(corners @ each[:, :2], axis=0).prod() for each in about(UP, yaws)])]
    axes = about(UP, yaw)
    low, high = (corners @ axes).min(0), (corners @ axes).max(0)
    return Hurdle(f'"{obstacle}"', axes @ (low + high) / 2, axes, (high - low) / 2, is_over)


def bar(target: Target, world: World, metre: float, travel: Floats) -> Hurdle:
    """A mesh stands for itself, and a point for a level bar across the way."""
    if target.obstacle:
        return boxed(world, target.obstacle, metre, True)
    along = reject(travel, UP)
    axes = basis(UP, along if norm(along) > 1e-6 else FORWARD)[:, [1, 2, 0]]
    return Hurdle(
        target.name, target.position / metre - _THIN * UP, axes, np.array([_THIN, _WIDE, _THIN]), True
    )
