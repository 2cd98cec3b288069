"""Hand a World to MuJoCo, which collides only convex shapes.

Lengths are the Model's. Windings are not trusted, so a surface has no inside. It gets its thickness from
what is round it: what can be stood on grows downwards, and walls and undersides stay thin.
"""

import itertools
from typing import Any

import mujoco
import numpy as np

from ..arrays import Floats
from ..errors import InputError
from ..geometry.rotations import UP, norm, to_quaternions
from ..geometry.scenery import Scenery
from ..geometry.world import World
from .clipping import clip, islands, members, neighbours
from .model import Model
from .splitting import Facet, facets, solid

MOST_PIECES = 20_000
# Thicknesses: of a wall, of a top with room beneath it, and of one with nothing beneath it.
_THIN, _SHEET, _DEEP = 0.002, 0.04, 0.3
_STEEP = 0.3  # a wall's normal rises by less
_HEADROOM = 1.0  # nothing lands hard on what is covered this closely
_CELLAR = 0.5  # nothing gets under a floor that has less room beneath it
_FAR = 1e3
_SERIALS = itertools.count()  # meshes need names of their own, and counting a spec's takes long


def add_scenery(spec: Any, world: World, model: Model, low: Floats, high: Floats) -> list[str]:
    """Add static geoms to an MjSpec for what is in the box low..high, in the Model's units.

    Returns the obstacle's name for each, in order. They belong to the world body, so MuJoCo numbers them
    before the links' geoms. Outside the box there may be no ground. If any is thin, this also turns
    speculative contacts on.

    Raises:
        InputError: The box holds more than MOST_PIECES convex pieces.
    """
    low, high = np.asarray(low, float), np.asarray(high, float)
    solids: list[tuple[str, Floats]] = []
    flats: list[tuple[str, Facet]] = []
    for name, whole in world.obstacles:
        triangles = clip(whole / model.metre, low, high)
        if not len(triangles):
            continue
        pairs = neighbours(triangles)
        labels, rest = islands(len(triangles), pairs), np.ones(len(triangles), bool)
        for rows in members(labels):
            if (corners := solid(triangles[rows])) is not None and np.ptp(corners[:, 2]) >= _SHEET:
                solids.append((name, corners))
                rest[rows] = False
        if rest.any():
            pairs = (np.cumsum(rest) - 1)[pairs[rest[pairs[:, 0]]]]
            flats += [(name, facet) for facet in facets(triangles[rest], pairs)]
        if len(solids) + len(flats) > MOST_PIECES:
            raise InputError(
                f'"{name}" is too detailed to simulate: the scenery round the character makes more than '
                f"{MOST_PIECES:,} convex pieces. Decimate it, or hide it and put a simple shape in its place."
            )
    names = []
    if floor := _floor(flats, solids, low, high):
        name, (corners, normal) = floor
        normal = normal * np.sign(normal[2])
        geom = spec.worldbody.add_geom(type=mujoco.mjtGeom.mjGEOM_PLANE, size=[0, 0, 1], pos=corners.mean(0))
        mujoco.mju_quatZ2Vec(geom.quat, normal)
        names.append(name)
        flats = [each for each in flats if ((each[1].corners - corners[0]) @ normal).max() > 0.5 * _THIN]
    for name, corners in solids:
        _add_hull(spec, corners)
        names.append(name)
    depths = _depths([facet for _, facet in flats], Scenery(world, model.metre))
    for (name, facet), depth in zip(flats, depths.tolist(), strict=True):
        _add_prism(spec, facet, depth)
        names.append(name)
    if solids or len(flats) > 1 or (depths < _DEEP).any():
        spec.option.enableflags |= mujoco.mjtEnableBit.mjENBL_SPECULATIVE
    return names


def _floor(
    flats: list[tuple[str, Facet]], solids: list[tuple[str, Floats]], low: Floats, high: Floats
) -> tuple[str, Facet] | None:
    """Find the highest facet that goes right through the box and has no room beneath it."""
    wide = [each for each in flats if len(each[1].corners) > 3 and abs(each[1].normal[2]) > _STEEP]
    for name, (corners, normal) in sorted(wide, key=lambda each: -each[1].corners[0, 2]):
        if np.minimum(corners[0] - low, high - corners[0]).min() > 1e-6:
            continue
        middles = 0.5 * (corners + np.roll(corners, 1, axis=0))
        if np.minimum(middles - low, high - middles).min(1).max() < 1e-4:
            points = np.concatenate([each.corners for _, each in flats] + [each for _, each in solids])
            if ((corners[0] - points) @ normal / normal[2]).max() < _CELLAR:
                return name, Facet(corners, normal)
    return None


def _depths(flats: list[Facet], scenery: Scenery) -> Floats:
    """Return how far down each facet may reach, or 0 if it must stay thin."""
    if not flats:
        return np.empty(0)
    counts = np.array([len(each.corners) for each in flats])
    starts, corners = np.cumsum(counts) - counts, np.concatenate([each.corners for each in flats])
    middles = np.add.reduceat(corners, starts) / counts[:, None]
    points = np.r_[0.9 * corners + 0.1 * np.repeat(middles, counts, axis=0), middles]

    def anywhere(marks: Floats) -> Floats:
        return np.logical_or.reduceat(marks[: len(corners)], starts) | marks[len(corners) :]

    is_open = anywhere(~scenery.ground(points, _HEADROOM, -_THIN).found)
    is_over = anywhere(scenery.ground(points, -_THIN, _FAR).found)
    is_wall = np.abs([each.normal[2] for each in flats]) < _STEEP
    return np.select([is_wall, ~is_over, is_open], [0.0, _DEEP, _SHEET], 0.0)


def _add_prism(spec: Any, facet: Facet, depth: float) -> None:
    corners, normal = facet
    if not depth:
        corners = corners + 0.5 * _THIN * normal
    reach = -depth * UP if depth else -_THIN * normal
    # Balls and capsules meet a box in closed form, and a mesh by iteration.
    if len(corners) == 4 and (not depth or abs(normal[2]) > 1 - 1e-9):
        edges = np.array([corners[1] - corners[0], corners[3] - corners[0], reach])
        sizes = norm(edges)
        skew = np.abs(corners[0] + edges[0] + edges[1] - corners[2]).max()
        if skew < 1e-4 and abs(edges[0] @ edges[1]) < 1e-4 * sizes[:2].min():
            axes = edges / sizes[:, None]
            axes[2] = np.cross(axes[0], axes[1])
            spec.worldbody.add_geom(
                type=mujoco.mjtGeom.mjGEOM_BOX,
                size=0.5 * sizes,
                pos=corners[0] + 0.5 * edges.sum(0),
                quat=to_quaternions(axes.T)[[3, 0, 1, 2]],
            )
            return
    _add_hull(spec, np.concatenate([corners, corners + reach]))


def _add_hull(spec: Any, points: Floats) -> None:
    # Meshes are kept in single precision, so each has an origin of its own.
    name = f"scenery {next(_SERIALS)}"
    spec.add_mesh(name=name, uservert=(points - points[0]).ravel().tolist())
    spec.worldbody.add_geom(type=mujoco.mjtGeom.mjGEOM_MESH, meshname=name, pos=points[0])
