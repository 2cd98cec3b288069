"""The convex solid round some skin: its volume and inertia, and capsules that collide as it would."""

from typing import NamedTuple

import numpy as np
from scipy.spatial import ConvexHull, HalfspaceIntersection

from ..arrays import Floats
from ..geometry.rotations import UP, norm, unit
from .model import Shape

# In the Model's units.
_PADDING = 0.0005  # gives flat skin a volume
_PROUD = 0.001  # capsules may stand out of the solid by this
_SHORT_BELOW, _SHORT_ELSEWHERE = 0.001, 0.003  # and fall short of it by these
_MOST_CAPSULES = 12
_RADII = (0.95, 0.7, 0.45, 0.25, 0.12)  # of the solid's half thickness
_SMALLEST_RADIUS = 0.005


def _spiral(count: int) -> Floats:
    heights, angles = np.linspace(-1, 1, count), np.arange(count) * np.pi * (3 - np.sqrt(5))
    rings = np.sqrt(1 - heights**2)
    return np.column_stack([rings * np.cos(angles), rings * np.sin(angles), heights])


_AROUND = _spiral(240)
# A flat base must stand on its whole rim, so directions crowd round the one in which the ground is.
_BELOW = unit(0.35 * _spiral(60) - UP)
_DIRECTIONS = np.vstack([_AROUND, _BELOW])


class Solid(NamedTuple):
    volume: float
    centre: Floats  # (3,)
    spread: Floats  # (3, 3) second moments about the centre, for a unit of mass
    corners: Floats  # (V, 3)
    planes: Floats  # (F, 4) outward normals and offsets, negative inside


def solid_round(points: Floats) -> Solid:
    """Wrap (V, 3) points, which may be few or flat."""
    outer = points[np.unique((points @ _DIRECTIONS.T).argmax(0))]
    origin = outer.mean(0)
    if len(outer) < 4 or np.linalg.svd(outer - origin)[1][2] < 4 * _PADDING:
        outer = (outer[:, None] + _PADDING * np.vstack([np.eye(3), -np.eye(3)])).reshape(-1, 3)
    hull = ConvexHull(outer - origin)
    faces = hull.points[hull.simplices]
    volumes, sums = np.abs(np.linalg.det(faces)) / 6, faces.sum(1)
    shares = volumes / volumes.sum()
    centre = shares @ sums / 4
    moments = (np.einsum("f,fvi,fvj->ij", shares, faces, faces) + (shares * sums.T) @ sums) / 20
    planes = np.unique(hull.equations.round(9), axis=0)
    planes[:, 3] -= planes[:, :3] @ origin
    spread = moments - np.outer(centre, centre)
    return Solid(float(volumes.sum()), origin + centre, spread, outer[hull.vertices], planes)


def capsules_in(solid: Solid) -> tuple[Shape, ...]:
    """Choose few capsules inside a solid that reach nearly as far as it does in every direction."""
    planes = solid.planes.copy()
    planes[:, 3] += planes[:, :3] @ solid.centre - _PROUD
    thickness = -planes[:, 3].max()
    radii = [share * thickness for share in _RADII if share * thickness > 1.5 * _SMALLEST_RADIUS]
    radii.append(min(_SMALLEST_RADIUS, 0.9 * thickness))
    # The balls of one radius that fit have their centres in the solid shrunk by it.
    centres = [_corners(planes + radius * np.eye(4)[3]) for radius in radii]
    # No ball fits into a claw or a spike, so the smallest may stand out sideways there.
    spikes = solid.corners - solid.centre
    inwards = centres[-1][norm(spikes[:, None] - centres[-1]).argmin(1)] - spikes
    centres[-1] = np.vstack(
        [centres[-1], (spikes + radii[-1] * unit(inwards))[norm(inwards) > 2 * radii[-1]]]
    )
    allowed = np.where(_DIRECTIONS[:, 2] < -0.9, _SHORT_BELOW, _SHORT_ELSEWHERE)
    extents = ((solid.corners - solid.centre) @ _DIRECTIONS.T).max(0)
    gaps = [
        np.maximum(extents - own @ _DIRECTIONS.T - radius, 0) / allowed
        for own, radius in zip(centres, radii, strict=True)
    ]
    remaining, shapes = np.full(len(_DIRECTIONS), np.inf), list[Shape]()
    while len(shapes) < _MOST_CAPSULES and remaining.max() > 1:
        # The first is the thickest, so that an edge cannot pass between the others.
        offers = [_best_pair(own, remaining) for own in (gaps if shapes else gaps[:2])]
        best = min(range(len(offers)), key=lambda index: offers[index][0])
        ends = offers[best][1]
        closer = np.minimum(remaining, gaps[best][ends].min(0))
        if shapes and _cost(remaining) - _cost(closer) < 0.5:
            break
        remaining = closer
        shapes.append(Shape(solid.centre + centres[best][ends], float(radii[best])))
    return tuple(shapes)


def _corners(planes: Floats) -> Floats:
    corners = HalfspaceIntersection(planes, np.zeros(3), qhull_options="QJ").intersections
    return corners[np.unique((corners @ _DIRECTIONS.T).argmax(0))]


def _cost(gaps: Floats) -> Floats:
    return (np.maximum(gaps - 0.8, 0) ** 2).sum(-1)


def _best_pair(gaps: Floats, remaining: Floats) -> tuple[float, list[int]]:
    """Of N balls that leave (N, D) gaps, find two that together leave the least of the (D,) remaining."""
    gaps, pair = np.minimum(gaps, remaining), [0, 0]
    pair[0] = int(_cost(gaps).argmin())
    for end in (1, 0, 1):
        costs = _cost(np.minimum(gaps, gaps[pair[1 - end]]))
        pair[end] = int(costs.argmin())
    return float(costs.min()), pair
