"""Geometry for random placements: where a surface is, and whether a box is free. Needs no Blender."""

from collections.abc import Sequence
from itertools import product

import numpy as np

from ...planning_core.arrays import Floats
from ...planning_core.geometry.rigid import all_placed, inverted
from ...planning_core.geometry.sampling import area_normals
from ...planning_core.geometry.world import Obstacle, World
from ..course import BOX_FACES

_STEEPEST = 0.7  # the least upward part of the normal of what can be a surface


def heights_at(triangles: Floats, point: Floats) -> Floats:
    """Return the heights at which (T, 3, 3) triangles that are no walls lie over or under a level point."""
    flat = triangles[..., :2] - point[:2]
    near = (flat.min(1) <= 0).all(1) & (flat.max(1) >= 0).all(1)
    triangles, flat = triangles[near], flat[near]
    after, last = np.roll(flat, -1, 1), np.roll(flat, -2, 1)
    weights = after[..., 0] * last[..., 1] - after[..., 1] * last[..., 0]
    normals = area_normals(triangles)
    hit = (weights * normals[:, 2:] >= 0).all(1)
    hit &= abs(normals[:, 2]) > _STEEPEST * np.linalg.norm(normals, axis=1)
    return np.unique(((weights[hit] * triangles[hit, :, 2]).sum(1) / normals[hit, 2]).round(6))


def corners_of(low: Floats, high: Floats) -> Floats:
    return np.array(list(product(*zip(low, high, strict=True))))


def box_triangles(frame: Floats, low: Floats, high: Floats) -> Floats:
    quads = all_placed(frame, corners_of(low, high))[np.array(BOX_FACES)]
    return np.vstack([quads[:, :3], quads[:, [0, 2, 3]]])


def _meets(triangles: Floats, half: Floats) -> bool:
    """Tell whether any triangle reaches into a box round the origin, by separating axes."""
    triangles = triangles[((triangles.min(1) < half) & (triangles.max(1) > -half)).all(1)]
    edges = np.roll(triangles, -1, 1) - triangles
    crossed = np.cross(edges[:, :, None], np.eye(3)).reshape(-1, 9, 3)
    axes = np.concatenate([crossed, np.cross(edges[:, :1], edges[:, 1:2])], axis=1)
    spans, radii = axes @ triangles.swapaxes(1, 2), abs(axes) @ half
    return bool(((spans.min(2) <= radii) & (spans.max(2) >= -radii)).all(1).any())


class Surroundings:
    """Obstacles to place something among. A closed one is solid, unless it is a room round `home`."""

    def __init__(self, obstacles: Sequence[Obstacle], home: Floats, room_size: float) -> None:
        self._obstacles, self._home, self._room_size = obstacles, home, room_size
        bounds = [(each.triangles.min((0, 1)), each.triangles.max((0, 1))) for each in obstacles]
        self._lows, self._highs = np.reshape(bounds, (-1, 2, 3)).swapaxes(0, 1)
        self._worlds: dict[int, World] = {}

    def blocker(self, frame: Floats, low: Floats, high: Floats) -> str | None:
        """Name what reaches into a box, or buries it. Its corners are given in a (4, 4) frame."""
        corners, back, middle = all_placed(frame, corners_of(low, high)), inverted(frame), (low + high) / 2
        near = np.flatnonzero(
            ((self._lows <= corners.max(0)) & (self._highs >= corners.min(0))).all(1)
        ).tolist()
        for row in near:
            name, triangles = self._obstacles[row]
            if _meets(all_placed(back, triangles) - middle, high - middle):
                return name
        for row in near:
            is_large = (self._highs[row] - self._lows[row] > self._room_size).all()
            if self._encloses(row, corners.mean(0)) and not (is_large and self._encloses(row, self._home)):
                return self._obstacles[row].name
        return None

    def _encloses(self, row: int, point: Floats) -> bool:
        if row not in self._worlds:
            self._worlds[row] = World([self._obstacles[row]])
        return self._worlds[row].encloser(point, 2 * self._highs[row] - self._lows[row] + 1) is not None
