"""What a World has in a box, as convex pieces. Lengths are the Model's.

Windings are not trusted, so a surface has no inside. It gets its thickness from what is round it: what can
be stood on grows downwards, and walls and undersides stay thin.
"""

import weakref
from typing import NamedTuple

import numpy as np

from ..arrays import Floats, Ints, Mask
from ..errors import InputError
from ..geometry.rotations import UP, norm
from ..geometry.scenery import Scenery
from ..geometry.world import World
from .clipping import among, area_vectors, clip, islands, members, neighbours
from .patches import patches
from .splitting import Facet, coplanar, facets, solid

MOST_TRIANGLES, MOST_PIECES = 500_000, 10_000
# Thicknesses: of a wall, of a top with room beneath it, and of one with nothing beneath it.
_THIN, _SHEET, _DEEP = 0.002, 0.04, 0.15
_STEEP = 0.3  # a wall's normal rises by less
_HEADROOM = 1.0  # nothing lands hard on what is covered this closely
_CELLAR = 0.5  # nothing gets under a floor that has less room beneath it
_FAR = 1e3
_DENSE = 2500  # so many triangles in curved surfaces are simplified
_TOLERANCES = (0.0015, 0.005, 0.015)  # each is used only if the one before leaves too many pieces

_BOUNDS = weakref.WeakKeyDictionary[World, Floats]()


class Piece(NamedTuple):
    points: Floats  # (N, 3) of which it is the hull
    owner: int  # the obstacle


class Pieces(NamedTuple):
    floor: Facet | None  # it goes right through the box, and all beneath it is solid
    hulls: list[Piece]


def convex_pieces(scenery: Scenery, low: Floats, high: Floats) -> Pieces:
    """Split what is in the box low..high.

    Raises:
        InputError: There are more than MOST_TRIANGLES in it, or they make more than MOST_PIECES.
    """
    triangles, owners = _gather(scenery, low, high)
    if len(triangles) > MOST_TRIANGLES:
        raise _too_detailed(scenery.world, owners, f"has more than {MOST_TRIANGLES:,} triangles")
    if not len(triangles):
        return Pieces(None, [])
    pairs = neighbours(triangles, owners)
    labels, rest, hulls = islands(len(triangles), pairs), np.ones(len(triangles), bool), []
    for rows in members(labels):
        # A rug is better off as facets, which reach into the floor beneath it.
        is_tall = len(rows) > 3 and np.ptp(triangles[rows, :, 2]) >= _SHEET
        if is_tall and (corners := solid(triangles[rows])) is not None:
            hulls.append(Piece(corners, owners[rows[0]]))
            rest[rows] = False
    flats = _flatten(triangles[rest], labels[rest], owners[rest], among(pairs, rest), scenery)
    if flats is None or len(hulls) + len(flats) > MOST_PIECES:
        raise _too_detailed(scenery.world, owners, f"makes more than {MOST_PIECES:,} convex pieces")
    if floor := _floor(flats, triangles.reshape(-1, 3), low, high):
        level = floor.corners[0] @ floor.normal + 0.5 * _THIN
        flats = [each for each in flats if (each.corners @ floor.normal).max() > level]
    for (corners, normal, owner), depth in zip(flats, _depths(flats, scenery).tolist(), strict=True):
        front, back = (0.0, depth * UP) if depth else (0.5 * _THIN * normal,) * 2
        hulls.append(Piece(np.concatenate([corners + front, corners - back]), owner))
    return Pieces(floor, hulls)


def _gather(scenery: Scenery, low: Floats, high: Floats) -> tuple[Floats, Ints]:
    """Return the (T, 3, 3) triangles in a box, and their obstacles."""
    world, scale = scenery.world, scenery.scale
    if world not in _BOUNDS:
        bounds = [(each.triangles.min(0).min(0), each.triangles.max(0).max(0)) for each in world.obstacles]
        _BOUNDS[world] = np.reshape(bounds, (-1, 2, 3))
    near = np.flatnonzero(
        ((_BOUNDS[world][:, 0] <= scale * high) & (_BOUNDS[world][:, 1] >= scale * low)).all(1)
    )
    parts = [world.obstacles[index].triangles for index in near]
    triangles, sources = clip(np.concatenate([np.empty((0, 3, 3)), *parts]) / scale, low, high)
    return triangles, np.repeat(near, [len(each) for each in parts])[sources]


def _too_detailed(world: World, owners: Ints, fault: str) -> InputError:
    name = world.obstacles[np.bincount(owners).argmax()].name
    return InputError(
        f'"{name}" is too detailed to simulate: the scenery round the character {fault}. '
        "Decimate it, or hide it and put a simple shape in its place."
    )


def _flatten(
    triangles: Floats, labels: Ints, owners: Ints, pairs: Ints, scenery: Scenery
) -> list[Facet] | None:
    """Return facets for triangles that are labelled by their islands, or None if there would be too many."""
    if not len(triangles):
        return []
    pairs = coplanar(triangles, pairs)
    curved = _are_curved(triangles, pairs)
    if curved.sum() < _DENSE:
        return facets(triangles, owners, pairs)
    for tolerance in _TOLERANCES:
        found, left = patches(triangles[curved], labels[curved], owners[curved], scenery, tolerance)
        if len(found) + left.sum() < MOST_PIECES:
            rest = ~curved
            rest[curved] = left
            return found + (facets(triangles[rest], owners[rest], among(pairs, rest)) if rest.any() else [])
    return None


def _are_curved(triangles: Floats, pairs: Ints) -> Mask:
    """Tell which triangles are not part of a wide, flat face."""
    labels, areas = islands(len(triangles), pairs), area_vectors(triangles)
    sizes = norm(areas)
    largest = np.empty(labels.max() + 1, np.int64)
    order = np.argsort(sizes)
    largest[labels[order]] = order
    rows = largest[labels]
    heights = np.einsum("tij,tj->ti", triangles - triangles[rows, :1], areas[rows]) / sizes[rows, None]
    is_bent = np.bincount(labels, np.abs(heights).max(1) > 0.5 * _THIN) > 0
    return np.asarray((is_bent | (np.bincount(labels, sizes) < 0.02))[labels])


def _floor(flats: list[Facet], points: Floats, low: Floats, high: Floats) -> Facet | None:
    """Find the highest facet that goes right through the box and has no room beneath it. It faces up."""
    wide = [each for each in flats if len(each.corners) > 3 and abs(each.normal[2]) > _STEEP]
    for corners, normal, owner in sorted(wide, key=lambda each: -each.corners[0, 2]):
        if np.minimum(corners[0] - low, high - corners[0]).min() > 1e-4:
            continue
        middles = 0.5 * (corners + np.roll(corners, 1, axis=0))
        spans = np.minimum(middles - low, high - middles).min(1).max() < 1e-4
        if spans and ((corners[0] - points) @ normal / normal[2]).max() < _CELLAR:
            return Facet(corners, normal * np.sign(normal[2]), owner)
    return None


def _depths(flats: list[Facet], scenery: Scenery) -> Floats:
    """Return how far down each facet may reach, or 0 if it must stay thin."""
    if not flats:
        return np.empty(0)
    counts = np.array([len(each.corners) for each in flats])
    starts, corners = np.cumsum(counts) - counts, np.concatenate([each.corners for each in flats])
    middles = np.add.reduceat(corners, starts) / counts[:, None]
    points = np.r_[0.9 * corners + 0.1 * np.repeat(middles, counts, axis=0), middles]

    def anywhere(marks: Mask) -> Mask:
        return np.asarray(np.logical_or.reduceat(marks[: len(corners)], starts) | marks[len(corners) :])

    is_open = anywhere(~scenery.ground(points, _HEADROOM, -_THIN).found)
    is_over = anywhere(scenery.ground(points, -_SHEET, _FAR).found)
    is_wall = np.abs([each.normal[2] for each in flats]) < _STEEP
    return np.select([is_wall, ~is_over, is_open], [0.0, _DEEP, _SHEET], 0.0)
