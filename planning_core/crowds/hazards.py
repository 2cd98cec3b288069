"""Ground that could be walked on, but that a group keeps off. Lengths are an adult's metres."""

import numpy as np
from scipy.ndimage import distance_transform_edt
from scipy.spatial import ConvexHull

from ..arrays import Floats, Ints
from ..geometry.rotations import UP, norm, transform, unit
from ..geometry.sampling import ranks_within
from ..geometry.scenery import Scenery
from ..geometry.world import Obstacle, World
from .agents import DISC_BOTTOM, DISC_TOP
from .floor import FAR, Floor
from .groups import Place
from .situation import Situation

_CELL, _MOST_CELLS, _MOST_DISCS = 0.05, 120, 48  # of the picture of one hazard; along its longer side
_SLACK = 0.12  # by which its discs may stick out
_BELOW, _ABOVE = 2.0, 1.0  # how far under and over a hazard a floor is still its own
_OUT_OF_IT = 1e4  # longer than any way


def discs_of(situation: Situation, place: Place) -> Floats:
    """Return (M, 7) discs that cover a Place at the start, seen from above. See `agents.DISC_X`."""
    key = ("hazard", place.name)
    if key not in situation.shared:
        circles, heights = _cover(*_picture(place)), place.corners[:, 2]
        rest = heights.min() - _BELOW, heights.max() + _ABOVE, 0.0, 0.0
        situation.shared[key] = np.column_stack([circles, np.tile(rest, (len(circles), 1))])
    discs: Floats = situation.shared[key]
    return discs


def _triangles(place: Place) -> Floats:
    if place.shape == "surface":
        return place.data
    if place.shape in ("point", "line"):
        points = place.corners
        return np.stack([points, points, np.r_[points[1:], points[-1:]]], axis=1)
    lattice = np.indices((5, 5, 5)).reshape(3, -1).T / 2 - 1
    skin = lattice[np.abs(lattice).max(1) == 1]
    skin = unit(skin) if place.shape == "ball" else skin
    return transform(place.data, skin)[ConvexHull(skin).simplices]


def _picture(place: Place) -> tuple[Ints, Floats, float]:
    """Return which cells it covers from above, the middle of the first, and their side."""
    triangles = _triangles(place)
    low, high = triangles.min((0, 1)), triangles.max((0, 1))
    cell = max(_CELL, float((high - low)[:2].max()) / _MOST_CELLS)
    origin, shape = low[:2] - cell, np.ceil((high - low)[:2] / cell).astype(int) + 3
    covered = np.zeros(shape, bool)
    if place.shape not in ("point", "line"):
        middles = np.dstack([*(origin[:, None, None] + cell * np.indices(shape)), np.zeros(shape)])
        sheet = Scenery(World([Obstacle("", triangles)]), 1.0)
        covered = sheet.cast(middles + (high[2] + 1) * UP, middles + (low[2] - 1) * UP).found
    # Rays miss what is thin or upright.
    starts, ends = triangles[..., :2].reshape(-1, 2), np.roll(triangles, 1, axis=1)[..., :2].reshape(-1, 2)
    counts = (norm(ends - starts) / cell).astype(int) + 1
    edges = np.repeat(np.arange(len(starts)), counts)
    shares = ranks_within(counts) / counts[edges]
    points = starts[edges] + shares[:, None] * (ends - starts)[edges]
    covered[tuple(np.rint((points - origin) / cell).astype(int).T)] = True
    return covered, origin, cell


def _cover(covered: Ints, origin: Floats, cell: float) -> Floats:
    """Return (M, 3) centres and radii, each about the deepest cell that those before it leave."""
    depths = cell * (distance_transform_edt(covered)[covered] - 0.5)
    middles, slack = origin + cell * np.argwhere(covered), max(_SLACK, cell)
    while True:
        circles, rest = list[tuple[float, ...]](), np.argsort(-depths, kind="stable")
        while len(rest) and len(circles) < _MOST_DISCS:
            middle, radius = middles[rest[0]], depths[rest[0]] + slack
            circles.append((*middle, radius))
            rest = rest[norm(middles[rest] - middle) > radius]
        if not len(rest):
            return np.array(circles)
        slack *= 1.3


def safe_floor(situation: Situation, group: int) -> Floor:
    """Return the Floor with a group's fixed hazards as walls, whose berth grows with their strength.

    Only the clearances differ, and are negative inside a hazard. Groups with the same hazards get the same
    object, and a group with none gets the Floor itself.
    """
    own, floor = situation.groups[group], situation.floor
    fixed = [(place, strength) for place, strength in own.hazards if strength > 0 and not place.moves]
    key = ("safe floor", *((place.name, strength) for place, strength in fixed))
    if fixed and key not in situation.shared:
        clearances, body = floor.clearances.copy(), 1.2 * own.radius
        for place, strength in fixed:
            discs, berth = discs_of(situation, place), max(strength, 1.0)
            low = (discs[:, :2] - discs[:, 2:3]).min(0) - FAR
            high = (discs[:, :2] + discs[:, 2:3]).max(0) + FAR
            inside = (floor.places > (*low, discs[0, DISC_BOTTOM])) & (
                floor.places < (*high, discs[0, DISC_TOP])
            )
            nodes = np.flatnonzero(inside.all(1))
            (xs, ys, _), gaps = floor.places[nodes].T, np.full(len(nodes), np.inf)
            for x, y, radius in discs[:, :3].tolist():
                gaps = np.minimum(gaps, np.hypot(xs - x, ys - y) - radius)
            clearances[nodes] = np.minimum(clearances[nodes], np.minimum(gaps, body + (gaps - body) / berth))
        situation.shared[key] = floor._replace(clearances=clearances)
    safe: Floor = situation.shared.get(key, floor)
    return safe


def leading_out(lengths: Floats, floor: Floor, safe: Floor, radius: float) -> Floats:
    """Complete distances over a `safe_floor`, so that they lead out one who is pushed into a hazard."""
    if safe is not floor:
        within = np.isinf(lengths) & (safe.clearances < np.minimum(floor.clearances, radius))
        lengths[within] = _OUT_OF_IT - safe.clearances[within]
    return lengths
