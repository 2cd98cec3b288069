"""The World: everything that a character must not touch."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from ..arrays import Floats, Ints, Mask
from ..errors import InputError
from ..progress import Steps, finish
from .bvh import INDEXING, build_tree, nearest_triangles
from .rotations import cross, inner, norm

_LONGEST_FACE = 1e10  # metres; distances to a longer one are lost in rounding
_AT_ONCE = 200_000  # triangles


class Obstacle(NamedTuple):
    """A named set of (T, 3, 3) world-space triangles. It may be concave, open or non-manifold."""

    name: str
    triangles: Floats


class Nearest(NamedTuple):
    """Answers to a batch of distance queries."""

    distances: Floats  # (N,) the limit where nothing is nearer
    triangles: Ints  # (N,) rows of the World's tree, -1 where nothing is nearer than the limit
    points: Floats  # (N, 3) on those triangles


class World:
    """Static obstacles, indexed once for distance queries. Only their surfaces collide."""

    def __init__(self, obstacles: Iterable[Obstacle] = ()) -> None:
        finish(self._index(obstacles))

    @classmethod
    def in_steps(cls, obstacles: Iterable[Obstacle]) -> Steps["World"]:
        """Make one in short steps. A small one takes none."""
        world = cls.__new__(cls)
        yield from world._index(obstacles)
        return world

    def _index(self, obstacles: Iterable[Obstacle]) -> Steps[None]:
        self.obstacles, corners, is_near = yield from _gathered(obstacles)
        if not is_near:
            self.obstacles, corners, _ = yield from _gathered(map(_within_range, self.obstacles))
        self.tree, order = yield from build_tree(corners)
        sizes = [len(each.triangles) for each in self.obstacles]
        self._owners = np.repeat(np.arange(len(sizes), dtype=np.int32), sizes)[order]

    def owner(self, triangle: int) -> str:
        """Name the obstacle to which a row of the tree belongs."""
        return self.obstacles[self._owners[triangle]].name

    def belong_to(self, triangles: Ints, name: str) -> Mask:
        """Tell which rows of the tree are part of the named obstacle."""
        return np.array([each.name == name for each in self.obstacles], bool)[self._owners[triangles]]

    def corners(self, name: str) -> Floats:
        """Return the (V, 3) corners of the named obstacle's triangles."""
        return np.concatenate([each.triangles for each in self.obstacles if each.name == name]).reshape(-1, 3)

    def normals(self, triangles: Ints) -> Floats:
        """Return unit normals for rows of the tree. Their sign means nothing."""
        return self.tree.triangles[triangles, 9:]

    def nearest(self, starts: Floats, ends: Floats, limits: Floats | float) -> Nearest:
        """Find the surface nearest to each of N segments, looking no farther than its limit."""
        starts = np.reshape(starts, (-1, 3))
        segments = np.empty((len(starts), 7))
        segments[:, :3], segments[:, 3:6], segments[:, 6] = starts, ends, limits
        rows, results = np.empty(len(segments), np.int64), np.empty((len(segments), 4))
        nearest_triangles(self.tree, segments, rows, results)
        return Nearest(results[:, 0], rows, results[:, 1:])

    def crossings(self, starts: Floats, ends: Floats) -> Nearest:
        """Find a surface that each segment passes through, if there is one."""
        return self.nearest(starts, ends, 1e-9)

    def encloser(self, point: Floats, outside: Floats) -> str | None:
        """Name a closed obstacle that separates a point from another, such as a box from its room."""
        if self.crossings(point, outside).triangles[0] < 0:
            return None
        for name, triangles in self.obstacles:
            corners = triangles.reshape(-1, 3)
            if all(corners[:, axis].min() < point[axis] < corners[:, axis].max() for axis in range(3)):
                here, there = _winding(triangles - point), _winding(triangles - outside)
                if abs(here - round(here)) < 1e-3 and round(here) != 0 and abs(here - there) > 0.999:
                    return name
        return None


def _gathered(obstacles: Iterable[Obstacle]) -> Steps[tuple[tuple[Obstacle, ...], Floats, bool]]:
    """Return those that have triangles, all their (T, 3, 3) corners, and whether these are within range."""
    kept, count = [], 0
    for each in (each for each in obstacles if len(each.triangles)):
        kept.append(each)
        if count // _AT_ONCE < (count := count + len(each.triangles)) // _AT_ONCE:
            yield INDEXING
    corners = np.concatenate([np.empty((0, 3, 3)), *(each.triangles for each in kept)])
    if count > _AT_ONCE:
        yield INDEXING
    is_near = -_LONGEST_FACE < 2 * corners.min(initial=0) <= 2 * corners.max(initial=0) < _LONGEST_FACE
    if count > _AT_ONCE:
        yield INDEXING
    return tuple(kept), corners, bool(is_near)


def _within_range(obstacle: Obstacle) -> Obstacle:
    """Leave out what is astronomically far. In a box that held it, all that is near would be rounded away."""
    name, triangles = obstacle
    if not np.isfinite(triangles).all():
        raise InputError(f'"{name}" has coordinates that are NaN or infinite. Repair or hide it.')
    if (size := np.ptp(triangles, axis=1).max()) > _LONGEST_FACE:
        raise InputError(
            f'"{name}" has a face {size:.2g} m long, and the limit is {_LONGEST_FACE:g} m. '
            "Delete its stray vertices, or hide it from renders."
        )
    return Obstacle(name, triangles[np.abs(triangles).max((1, 2)) < 2 * _LONGEST_FACE])


def _winding(triangles: Floats) -> float:
    """Return how often a surface wraps the origin: its solid angle, by van Oosterom and Strackee."""
    a, b, c = triangles[:, 0], triangles[:, 1], triangles[:, 2]
    la, lb, lc = norm(a), norm(b), norm(c)
    spread = la * lb * lc + inner(a, b) * lc + inner(b, c) * la + inner(c, a) * lb
    return float(np.arctan2(inner(a, cross(b, c)), spread).sum() / (2 * np.pi))
