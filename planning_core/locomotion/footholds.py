"""Fit soles to the ground, and measure the ground that a foot must clear between two footprints."""

from typing import NamedTuple

import numpy as np
from scipy.ndimage import maximum_filter1d

from ..arrays import Floats
from ..body.feet import Foot
from ..geometry.rotations import (
    UP,
    about,
    apply,
    cross,
    facing,
    from_vectors,
    norm,
    reject,
    swing_between,
    unit,
)
from ..motion.footprints import Footprint, Relief, Stand
from .site import Site

_FLUSH = 0.03  # ground this near to a sole's plane carries it
_OVERHANG = np.array([0.1, 0.5, 1.5, 0.8, 0.06])  # what it costs, from the heel to the toes
_SHIN_LEANS = np.array([(-0.22, 0, 0.4), (0.33, 0, 0.36)])  # in leg lengths
_TOE_OUT = np.radians(5.0)
_FINE, _COARSE = 0.015, 0.05  # a Relief's cells, along and across


class Footholds(NamedTuple):
    """K footprints. A cost of infinity marks one where the foot cannot stand."""

    places: Floats  # (K, 3)
    yaws: Floats
    slopes: Floats  # (K, 3)
    costs: Floats
    overhangs: Floats  # the part of the costs that is due to missing ground

    def footprint(self, index: int) -> Footprint:
        return Footprint(self.places[index], float(self.yaws[index]), self.slopes[index])


def fit_soles(site: Site, foot: Foot, places: Floats, yaws: Floats, hips: Floats) -> Footholds:
    """Put a sole on the ground near each of (K, 3) places, within sight of the `hips` that go with it."""
    scenery, reach = site.scenery, site.build.step_height
    turns = about(UP, yaws)
    inset = 0.06 * foot.length
    along = [foot.heel + inset, 0.45 * foot.heel, 0.2 * foot.ball, 0.9 * foot.ball, foot.toe - inset]
    outline = np.array([(x, y * foot.half_width, 0) for x in along for y in (-0.6, 0.6)])
    hits = scenery.ground(places[:, None] + apply(turns[:, None], outline), reach, reach)
    bears, heights = site.bears(hits), hits.points[..., 2]

    # The middle of the foot says which surface it is on.
    every, middle = np.arange(len(places)), 4 + np.where(bears, heights, -np.inf)[:, 4:8].argmax(1)
    normals = apply(about(UP, -yaws), hits.normals[every, middle])
    grades = -normals[:, :2] / np.maximum(normals[:, 2:], 0.5)
    above = (
        heights
        - heights[every, middle, None]
        - ((outline[:, :2] - outline[middle, None, :2]) * grades[:, None]).sum(2)
    )
    carried = bears & (np.abs(above) < _FLUSH)
    design = np.column_stack([outline[:, :2], np.ones(len(outline))]) * carried[..., None]
    normal = design.swapaxes(1, 2) @ design + np.diag([1e-3, 1e-3, 1e-6]) * [foot.length, foot.length, 1]
    grades += np.linalg.solve(normal, design.swapaxes(1, 2) @ (above * carried)[..., None])[:, :2, 0]
    levels = heights - grades @ outline[:, :2].T
    level = np.where(carried, levels, -1e9).max(1)
    rows = carried.reshape(-1, 5, 2)
    costs = (~rows).mean(2) @ _OVERHANG + 20 * np.where(carried, level[:, None] - levels, 0).mean(1)
    overhangs, both = costs.copy(), rows.all(2)
    costs[~((both[:, 1:4] & both[:, 2:5]).any(1) & bears[every, middle])] = np.inf
    costs[(hits.found & ~carried & (levels > level[:, None] - 0.01)).any(1)] = np.inf

    slopes = swing_between(UP, unit(np.column_stack([-grades, np.ones(len(places))])))
    places = np.column_stack([places[:, :2], np.where(np.isfinite(costs), level, places[:, 2])])
    kept = np.flatnonzero(np.isfinite(costs))
    radius, side = 0.02, max(foot.half_width - 0.012, 0)
    shoe = np.array([[(x, y, 0.028) for x in (foot.heel, foot.toe + 0.006)] for y in (-side, 0, side)])
    shoe = shoe + (grades[kept] @ shoe[..., :2].reshape(-1, 2).T).reshape(-1, 3, 2, 1) * UP
    shoe = places[kept, None, None] + apply(turns[kept, None, None], shoe)
    ankles = places[kept] + apply(turns[kept] @ from_vectors(slopes[kept]), foot.ankle) + 0.05 * UP
    clear = scenery.clear(shoe[:, :, 0], shoe[:, :, 1], radius).all(1)
    clear &= scenery.clear(
        ankles, ankles + 0.3 * site.puppet.leg_length * UP, min(1.2 * foot.half_width, 0.065)
    )
    clear &= ~scenery.cast(ankles + 0.3 * site.puppet.leg_length * UP, hips[kept]).found
    costs[kept[~clear]] = np.inf
    # Toes under a tread's nose would catch on it as they lift.
    costs[kept] += 1.5 * ~scenery.clear(shoe[:, :, 1], shoe[:, :, 1] + 0.5 * reach * UP, radius).all(1)
    # A shin leans back as its foot lands, and forwards before it leaves.
    for lean in _SHIN_LEANS * site.puppet.leg_length if site.puppet.arms else ():
        costs[kept] += 1.2 * ~scenery.clear(ankles + 0.03 * UP, ankles + turns[kept] @ lean, 0.07)
    return Footholds(places, yaws, slopes, costs, overhangs)


def track_widths(site: Site) -> tuple[float, float, float]:
    """Return how far a foot is from the midline: standing, walking, and at the least."""
    leg = site.puppet.legs[0]
    least = max(leg.foot.half_width + 0.01, 0.055)
    standing = max(abs(float(leg.root[1])) + 0.012, least + 0.03)
    return standing, max(0.72 * standing, least + 0.012), least


def soles_beside(
    site: Site,
    leg: int,
    places: Floats,
    headings: Floats,
    asides: Floats | float,
    turns: Floats | float = 0.0,
) -> Footholds:
    """Fit one of a humanoid's soles beside places on its midline, turned outwards by `turns`."""
    outward = 1 - 2 * leg
    spots = places + (outward * np.asarray(asides))[..., None] * facing(headings + np.pi / 2)
    hips = places + site.carriage.hip_height * UP
    return fit_soles(site, site.puppet.legs[leg].foot, spots, headings + outward * (_TOE_OUT + turns), hips)


def find_stand(
    site: Site, place: Floats, heading: float, radius: float, crouch: float = 0.0, most_cost: float = 100.0
) -> Stand | None:
    """Return the best stand whose middle is within a radius of a place, if there is one.

    `most_cost` limits how much of the soles may hang over an edge.
    """
    standing, _, least = track_widths(site)
    shifts = np.linspace(-radius, radius, 9 if radius else 1)
    ahead, across, widths = (each.ravel() for each in np.meshgrid(shifts, shifts, [standing, least + 0.005]))
    kept = np.hypot(ahead, across) <= radius + 1e-9
    ahead, across, widths = ahead[kept], across[kept], widths[kept]
    places = place + np.outer(ahead, facing(heading)) + np.outer(across, facing(heading + np.pi / 2))
    soles = [soles_beside(site, leg, places, np.full(len(places), heading), widths) for leg in range(2)]
    costs = soles[0].costs + soles[1].costs + 4 * np.hypot(ahead, across) + 0.3 * (widths < standing)
    costs[soles[0].overhangs + soles[1].overhangs > most_cost] = np.inf
    costs += 5 * np.abs(soles[0].places[:, 2] - soles[1].places[:, 2])
    costs += 3 * np.abs(soles[0].places[:, 2] - place[2])
    if not np.isfinite(costs[best := int(costs.argmin())]):
        return None
    return Stand(tuple(each.footprint(best) for each in soles), heading, crouch)


def measure_relief(site: Site, foot: Foot, start: Footprint, end: Footprint, headroom: float) -> Relief:
    """Find all that stands in a foot's way, up to `headroom` above the higher footprint."""
    line = reject(end.place - start.place, UP)
    direction = unit(line) if norm(line) > 0.02 else facing(end.yaw)
    left = cross(UP, direction)
    sole = np.array(
        [(x, y, 0) for x in (foot.heel, foot.toe) for y in (-0.8 * foot.half_width, 0.8 * foot.half_width)]
    )
    corners = np.vstack([each.place - start.place + sole @ about(UP, each.yaw).T for each in (start, end)])
    distances = np.arange((corners @ direction).min(), (corners @ direction).max() + _FINE, _FINE)
    asides = np.linspace(
        (corners @ left).min(), (corners @ left).max(), round(np.ptp(corners @ left) / _COARSE) + 2
    )
    lines = start.place * [1, 1, 0] + asides[:, None, None] * left
    low, high = sorted((start.place[2], end.place[2]))
    down = site.scenery.ground(lines + np.outer(distances, direction) + low * UP, high - low + headroom, 0.1)
    heights = down.points[..., 2]
    # A thin board stands between the rays from above.
    levels = np.arange(low + _FINE, high + headroom, _FINE)
    ends = lines + np.outer(levels, UP) + distances[[0, -1], None, None, None] * direction
    across = site.scenery.cast(ends, ends[::-1])
    upright = across.found & (np.abs(across.normals[..., 2]) < 0.5)
    columns = np.rint(((across.points[upright] - start.place) @ direction - distances[0]) / _FINE).astype(int)
    cells = np.nonzero(upright)[1], columns.clip(0, len(distances) - 1)
    np.maximum.at(heights, cells, across.points[upright][:, 2] + 0.5 * _FINE)
    if np.abs(np.diff(heights)).max(initial=0) > _FINE:
        heights = maximum_filter1d(heights, 3, axis=1)
    to_cells = np.column_stack([left / (asides[1] - asides[0]), direction / _FINE])
    return Relief(lines[0, 0] + distances[0] * direction, to_cells, heights)
