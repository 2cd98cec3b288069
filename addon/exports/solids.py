"""A body and its surroundings over some frames, as arrays in world metres. Frames are counted from 0."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.sparse import coo_matrix, csr_matrix
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from ...planning_core.arrays import Floats, Ints, Mask
from ...planning_core.geometry.rigid import inverted, placed
from ...planning_core.geometry.rotations import norm
from ...planning_core.geometry.world import Nearest, Obstacle, World

HANDS = 2  # limbs 0 and 1 are the left and right hand, and all further ones are feet
_PATCH = 0.2  # an adult's metres
_WELD = 5  # decimals of a metre


class Patches(NamedTuple):
    """The skin's edges in C small groups, each within a ball, so that most need never be looked at."""

    edges: list[Ints]  # for each (E, 2) vertices
    centres: Floats  # (F, C, 3)
    radii: Floats  # (F, C)
    arms: Ints  # (C,) as in Flesh


@dataclass(frozen=True, eq=False)
class Flesh:
    points: Floats  # (F, V, 3), best as a view of (F, 3, V)
    edges: Ints  # (E, 2)
    joints: Ints  # (V,) that each point mostly follows
    limbs: Ints  # (V,) the hand or foot, or -1
    arms: Ints  # (V,) the side, for a hand and its forearm, or -1
    limb_count: int
    scale: float  # against an adult
    fps: float

    @cached_property
    def boxes(self) -> Floats:
        """(F, 2, 3) corners."""
        return box_of(self.points)

    @cached_property
    def neighbours(self) -> csr_matrix:
        links = self.edges.ravel(), self.edges[:, ::-1].ravel()
        return csr_matrix((np.ones(self.edges.size, bool), links), shape=(len(self.joints),) * 2)

    @cached_property
    def patches(self) -> Patches:
        starts = self.edges[:, 0]
        cells = ((self.points[0, starts] - self.boxes[0, 0]) / (_PATCH * self.scale)).astype(np.int64)
        keys = cells @ [1, 2**12, 2**24] + ((self.joints[starts].astype(np.int64) + 1) << 36)
        order = np.argsort(keys, kind="stable")
        groups = np.split(self.edges[order], np.flatnonzero(np.diff(keys[order])) + 1)
        members = [np.unique(each) for each in groups]
        firsts = np.cumsum([0, *map(len, members[:-1])])
        axes = self.points.swapaxes(1, 2).take(np.concatenate(members), axis=2)
        ends = [each.reduceat(axes, firsts, axis=2).swapaxes(1, 2) for each in (np.minimum, np.maximum)]
        corners = np.stack(ends, axis=2)
        radii = norm(corners[:, :, 1] - corners[:, :, 0]) / 2
        return Patches(groups, corners.mean(2), radii, self.arms[[each[0, 0] for each in groups]])


def box_of(points: Floats) -> Floats:
    """Return the (..., 2, 3) corners round (..., V, 3) points."""
    axes = np.ascontiguousarray(points.swapaxes(-1, -2))  # NumPy reduces the last axis far faster
    return np.stack([axes.min(-1), axes.max(-1)], axis=-2)


def box_gaps(first: Floats, second: Floats) -> Floats:
    gaps = np.maximum(first[..., 0, :] - second[..., 1, :], second[..., 0, :] - first[..., 1, :])
    return np.linalg.norm(np.maximum(gaps, 0), axis=-1)


class Piece:
    """One connected surface of an object."""

    def __init__(self, name: str, triangles: Floats, corners: Ints) -> None:
        self.name, self.triangles, self._corners = name, triangles, corners.astype(np.int64)
        self.box = box_of(triangles.reshape(-1, 3))

    @cached_property
    def world(self) -> World:
        return World([Obstacle(self.name, self.triangles)])

    @cached_property
    def is_closed(self) -> bool:
        edges = np.sort(self._corners[:, [0, 1, 1, 2, 2, 0]].reshape(-1, 2), axis=1)
        return not (np.unique(edges @ [1, 2**32], return_counts=True)[1] % 2).any()


class Solid:
    """Obstacles that keep their shape and go together.

    Attributes:
        rows: The frames on which it is there.
        placements: (F, 4, 4) from its own space to the world, or None if that is the world.
        gaps: For each of `rows`, a distance that the body does not come within.
        group: The topmost moving object that it hangs on, or "" if it cannot be handled as a whole.
    """

    def __init__(
        self,
        source: World | Sequence[Obstacle],
        rows: Ints,
        gaps: Floats | None = None,
        placements: Floats | None = None,
        group: str = "",
    ) -> None:
        self._source, self.rows, self.placements, self.group = source, rows, placements, group
        self.obstacles = source.obstacles if isinstance(source, World) else tuple(source)
        self.gaps = np.zeros(len(rows)) if gaps is None else gaps
        self._back = None if placements is None else inverted(placements)
        self._split: dict[str, tuple[list[Piece], Ints, KDTree]] = {}
        self.whole: Snapshot | None = None  # what it was cut from

    @cached_property
    def world(self) -> World:
        return self._source if isinstance(self._source, World) else World(self._source)

    def keeping(self, obstacles: Sequence[Obstacle]) -> "Solid":
        return Solid(
            [each for each in obstacles if len(each.triangles)], self.rows, self.gaps, self.placements
        )

    def within(self, distance: float) -> Ints:
        """Return the frames on which the body may be nearer than that."""
        return self.rows[self.gaps < distance] if self.obstacles else self.rows[:0]

    def local(self, rows: Ints, points: Floats) -> Floats:
        """Bring (N, ..., 3) points, each lot on its own frame, into this one's space."""
        if self._back is None:
            return points
        return placed(self._back[rows].reshape(len(rows), *[1] * (points.ndim - 2), 4, 4), points)

    def nearest(self, rows: Ints, points: Floats, limits: Floats | float) -> Nearest:
        """Answer for (N, K, 3) points as (N, K). The points found are in this one's space."""
        shape, flat = points.shape[:2], self.local(rows, points).reshape(-1, 3)
        found = self.world.nearest(flat, flat, np.broadcast_to(limits, shape).ravel())
        return Nearest(found[0].reshape(shape), found[1].reshape(shape), found[2].reshape(*shape, 3))

    def pieces(self, name: str) -> list[Piece]:
        if name not in self._split:
            own = (each.triangles for each in self.obstacles if each.name == name)
            triangles = self.whole.points[self.whole.triangles] if self.whole else np.concatenate([*own])
            welded = np.unique(triangles.reshape(-1, 3).round(_WELD), axis=0, return_inverse=True)[1]
            corners, count = welded.reshape(-1, 3), int(welded.max()) + 1
            links = corners[:, :2].ravel(), corners[:, 1:].ravel()
            graph = coo_matrix((np.ones(len(links[0])), links), shape=(count, count))
            labels = connected_components(graph, directed=False)[1][corners[:, 0]]
            order = np.argsort(labels, kind="stable")
            groups = np.split(order, np.flatnonzero(np.diff(labels[order])) + 1)
            pieces = [Piece(name, triangles[each], corners[each]) for each in groups]
            self._split[name] = pieces, labels, KDTree(triangles.mean(1), balanced_tree=False)
        return self._split[name][0]

    def by_piece(self, triangles: Ints) -> dict[Piece, Mask]:
        """Sort (N,) rows of the World's tree by the pieces that they are of."""
        distinct, places = np.unique(triangles, return_inverse=True)
        found: dict[Piece, list[int]] = {}
        for number, row in enumerate(distinct.tolist()):
            pieces = self.pieces(name := self.world.owner(row))
            _, labels, middles = self._split[name]
            middle = self.world.tree.triangles[row, :9].reshape(3, 3).mean(0)
            found.setdefault(pieces[labels[middles.query(middle)[1]]], []).append(number)
        return {piece: np.isin(places, numbers) for piece, numbers in found.items()}


class Snapshot(NamedTuple):
    """An object that deforms, on one frame."""

    name: str
    row: int
    points: Floats  # (V, 3)
    triangles: Ints  # (T, 3)
    gap: float  # between its box and the body's

    def cut(self, flesh: Flesh, reach: float) -> Solid:
        """Keep what may be within reach of the body. To index it all on every frame would be slow."""
        low, high = flesh.boxes[self.row]
        sides = np.packbits(np.hstack([self.points < low - reach, self.points > high + reach]), axis=1)[:, 0]
        first, second, third = sides[self.triangles.T]
        kept = self.points[self.triangles[first & second & third == 0]]
        solid = Solid([Obstacle(self.name, kept)] if len(kept) else [], np.array([self.row]))
        solid.whole = self
        return solid
