"""The poses in which a prop can be set down: on an obstacle, or to be taken again in another grip."""

import numpy as np

from ..arrays import Floats
from ..geometry.rigid import all_placed, placed, rigid, shifted
from ..geometry.rotations import (
    UP,
    about,
    basis_along,
    cross,
    from_vectors,
    inner,
    norm,
    reject,
    swing_between,
    unit,
)
from ..geometry.sampling import area_normals
from ..geometry.world import World
from .prop import Prop

_MOST_FACES, _YAWS = 6, 8
_LEVEL, _CARRIED = np.cos(np.radians([0.5, 30.0]))
_HAIR = 1e-4  # metres
_FLAT, _LEAST_TIPPING = np.cos(np.radians(3.0)), np.tan(np.radians(7.0))


def set_onto(prop: Prop, world: World, name: str, rotation: Floats) -> Floats:
    """Return where the prop first touches something as it is lowered over the middle of an obstacle."""
    points = world.corners(name)
    low, high, corners = points.min(0), points.max(0), prop.corners @ rotation.T
    middle = 0.5 * (low + high - corners.min(0) - corners.max(0))
    base = rigid(rotation, np.append(middle[:2], -corners[:, 2].min()))
    above, below = high[2] + _HAIR, low[2]
    for _ in range(3):
        heights = np.linspace(above, below, 40)
        blocked = np.append(prop.fine.crosses(world, shifted(base, np.outer(heights, UP)))[:-1], True)
        first = int(blocked.argmax())
        above, below = heights[max(first - 1, 0)], heights[first]
    return shifted(base, above * UP)


def stable_faces(prop: Prop) -> Floats:
    """Return (F, 3) outward normals of the hull's faces that it stands on, the steadiest first."""
    planes, faces = prop.hull.equations, list[tuple[float, Floats]]()
    corners = prop.hull.points[prop.hull.simplices]
    order = np.argsort(-norm(area_normals(corners)))
    angles = np.linspace(0, 2 * np.pi, 24, endpoint=False)
    for normal in planes[order[:200], :3]:
        if any(normal @ each > _FLAT for _, each in faces):
            continue
        offsets = prop.corners - prop.centre
        heights = offsets @ normal
        feet = offsets[heights > heights.max() - 0.004 * prop.radius]
        across = basis_along(normal)[:, 1]
        ways = np.outer(np.cos(angles), across) + np.outer(np.sin(angles), cross(normal, across))
        faces.append(((feet @ ways.T).max(0).min() / max(heights.max(), 1e-9), normal))
    steady = sorted((each for each in faces if each[0] > _LEAST_TIPPING), key=lambda each: -each[0])
    return np.array([normal for _, normal in steady[:_MOST_FACES]]).reshape(-1, 3)


def levelled(prop: Prop, rotation: Floats) -> Floats:
    """Take out the tilt that carrying has given a (3, 3) rotation, if it nearly stands on a face."""
    normals = stable_faces(prop) @ rotation.T
    if not len(normals) or not _CARRIED < -normals[:, 2].min() < _LEVEL:
        return rotation
    return from_vectors(swing_between(normals[normals[:, 2].argmin()], -UP)) @ rotation


def resting_poses(prop: Prop, world: World, like: Floats, towards: Floats, may_tilt: bool) -> list[Floats]:
    """Return placements on the same support as one that rests, and if need be nearer to a place."""
    turns = [like[:3, :3]]
    for normal in stable_faces(prop) @ like[:3, :3].T if may_tilt else ():
        if inner(normal, -UP) < _FLAT:
            swing = (
                swing_between(normal, -UP)
                if normal[2] < _FLAT
                else np.pi * like[:3, np.abs(like[2, :3]).argmin()]
            )
            turn = from_vectors(swing)
            turns.append(from_vectors(swing_between(turn @ normal, -UP)) @ turn @ like[:3, :3])
    rotations = (about(UP, 2 * np.pi * np.arange(_YAWS) / _YAWS) @ np.array(turns)[:, None]).reshape(-1, 3, 3)
    out = prop.way_out(world, like, 0.03 * prop.radius + 0.02)
    centre, floor = (
        placed(like, prop.centre),
        all_placed(like, prop.corners)[:, 2].min() + (0 if out is None else out[2]),
    )
    placements = rigid(rotations, centre - rotations @ prop.centre)
    placements = shifted(
        placements, np.outer(floor + 2e-4 - all_placed(placements, prop.corners)[..., 2].min(1), UP)
    )
    way, found = unit(reject(towards - centre, UP)), []
    for placement in placements[1:]:
        trials = shifted(placement, np.outer([0, 0.8, -0.8, 1.8], prop.radius * way))
        free = trials[
            prop.rough.gaps(world, shifted(trials, 0.03 * prop.radius * UP), 0.02 * prop.radius).triangles < 0
        ]
        found += [each for each in free[:2] if prop.is_supported(world, each)][:1]
    return found
