"""Hand a World to MuJoCo, which collides only convex shapes."""

import itertools
import math
from collections.abc import Iterator
from typing import Any

import mujoco
import numpy as np

from ..arrays import Floats, Ints
from ..geometry.rotations import cross, norm, to_quaternions
from ..geometry.scenery import Scenery
from ..geometry.world import World
from .model import Model
from .pieces import convex_pieces

_CUBE = np.array(list(itertools.product((0, 1), repeat=3)))
_SERIALS = itertools.count()  # meshes need names of their own, and counting a spec's takes long


def add_scenery(spec: Any, world: World, model: Model, low: Floats, high: Floats) -> list[str]:
    """Add static geoms to an MjSpec for what is in the box low..high, in the Model's units.

    Returns the obstacle's name for each, in order. They are the compiled model's *last* geoms, on massless
    bodies after the links' whose `body_weldid` is 0. Outside the box there may be no ground. Unless the
    scenery is one plane, this also turns speculative contacts on, which may begin a step before touching.

    Raises:
        InputError: The scenery in the box is too detailed.
    """
    floor, hulls = convex_pieces(Scenery(world, model.metre), np.asarray(low, float), np.asarray(high, float))
    owners = []
    if floor:
        plane = spec.worldbody.add_body().add_geom(
            type=mujoco.mjtGeom.mjGEOM_PLANE, size=[0, 0, 1], pos=floor.corners.mean(0), density=0
        )
        mujoco.mju_quatZ2Vec(plane.quat, floor.normal)
        owners.append(floor.owner)
    if hulls:
        # Or a fast foot would pass through a wall, or be wedged in the seam between two pieces.
        spec.option.enableflags |= mujoco.mjtEnableBit.mjENBL_SPECULATIVE
        # Those contacts are sought among all the geoms of each body that is near, so bodies are kept small.
        bounds = np.array([(each.points.min(0), each.points.max(0)) for each in hulls]).reshape(-1, 6)
        for rows in _clusters(bounds, np.arange(len(hulls)), math.isqrt(len(hulls)) // 2 + 1):
            body = spec.worldbody.add_body()
            for row in rows:
                _add_hull(spec, body, hulls[row].points)
                owners.append(hulls[row].owner)
    return [world.obstacles[owner].name for owner in owners]


def _clusters(bounds: Floats, rows: Ints, most: int) -> Iterator[Ints]:
    """Halve rows of (N, 6) lows and highs into sets that are alike in place and size."""
    if len(rows) <= most:
        yield rows
        return
    along = bounds[rows, np.ptp(bounds[rows], axis=0).argmax()]
    lower = along < 0.5 * (along.min() + along.max())
    if not lower.any():
        lower[: len(rows) // 2] = True
    for half in (lower, ~lower):
        yield from _clusters(bounds, rows[half], most)


def _add_hull(spec: Any, body: Any, points: Floats) -> None:
    # Balls and capsules meet a box in closed form, and a mesh by iteration.
    if len(points) == len(_CUBE) and (edges := _box_edges(points - points[0])) is not None:
        sizes = norm(edges)
        axes = edges / sizes[:, None]
        axes[2] = cross(axes[0], axes[1])
        turn, centre = to_quaternions(axes.T)[[3, 0, 1, 2]], points[0] + 0.5 * edges.sum(0)
        body.add_geom(type=mujoco.mjtGeom.mjGEOM_BOX, size=0.5 * sizes, pos=centre, quat=turn, density=0)
    else:
        # Meshes are kept in single precision, so each has an origin of its own.
        name = f"scenery {next(_SERIALS)}"
        spec.add_mesh(name=name, uservert=(points - points[0]).ravel().tolist())
        body.add_geom(type=mujoco.mjtGeom.mjGEOM_MESH, meshname=name, pos=points[0], density=0)


def _box_edges(corners: Floats) -> Floats | None:
    """Return the (3, 3) edges from the origin, if (8, 3) corners that include it are those of a box."""
    corners = corners[np.argsort((corners * corners).sum(1))]
    first, second = corners[1:3]
    if abs(first @ second) > 1e-5 * (second @ second):
        return None
    # The third edge is the next longest, unless the diagonal between the first two is.
    third = corners[4 if np.abs(corners[3] - first - second).max() < 1e-4 else 3]
    edges = np.array([first, second, third])
    units = edges / norm(edges)[:, None]
    is_square = np.abs(units @ units.T - np.eye(3)).max() < 1e-4
    is_whole = np.abs((_CUBE @ edges)[:, None] - corners).max(2).min(1).max() < 1e-4
    return edges if is_square and is_whole else None
