"""Find where a humanoid's sole can lie near the place that its step asks for. In an adult's metres."""

import numpy as np

from ...arrays import Floats
from ...geometry.rotations import UP, about, facing, norm
from ...locomotion.footholds import Footholds, fit_soles
from ...locomotion.site import Site
from ...motion.footprints import Footprint

_GOOD, _SHIFTING, _NO_HOLD = 0.05, 22.0, 30.0  # costs
_COARSE = 4  # samples between those that are surveyed
_COARSE_SHIFTS = np.array([-0.14, -0.09, -0.045, 0.045, 0.09, 0.14])
_FINE_SHIFTS = np.array([(x, y, 0) for x in np.arange(-8, 9) * 0.02 for y in (0, -0.045, 0.045)])
# A foot that is tight against a riser has to jerk past it. What each lacking gap costs:
_GAPS, _CRAMPED = np.array([0.025, 0.05, 0.08]), np.array([0.5, 0.3, 0.15])


def _fit(site: Site, leg: int, places: Floats, yaws: Floats, middles: Floats) -> Footholds:
    foot = site.puppet.legs[leg].foot
    holds = fit_soles(site, foot, places, yaws, middles + (site.carriage.hip_height - 0.15) * UP)
    along = np.array([foot.heel - _GAPS, foot.toe + _GAPS])
    lines = facing(yaws) - np.outer(np.tan(holds.slopes[:, 1]), UP)
    middle = holds.places[:, None] + 0.06 * UP
    hits = site.scenery.cast(middle, middle + along[:, -1, None] * lines[:, None])
    reached = np.abs(((hits.points - middle) * facing(yaws)[:, None]).sum(2))
    cramped = hits.found[..., None] & (reached[..., None] <= np.abs(along))
    return holds._replace(costs=holds.costs + (cramped @ _CRAMPED).sum(1))


def survey(site: Site, leg: int, middles: Floats, homes: Floats, yaws: Floats) -> tuple[Floats, Floats]:
    """Return the cost and the height of the best foothold near each of a foot's (N, 3) homes.

    `middles` are the places of the body on the ground.
    """
    some = np.arange(0, len(homes), _COARSE)
    holds = _fit(site, leg, homes[some], yaws[some], middles[some])
    costs, heights = holds.costs, holds.places[:, 2]
    if len(poor := np.flatnonzero(costs > _GOOD)):
        rows, count = some[poor], len(_COARSE_SHIFTS)
        places = homes[rows, None] + _COARSE_SHIFTS[:, None] * facing(yaws[rows])[:, None]
        others = _fit(
            site, leg, places.reshape(-1, 3), yaws[rows].repeat(count), middles[rows].repeat(count, 0)
        )
        table = others.costs.reshape(-1, count) + _SHIFTING * _COARSE_SHIFTS**2
        better = table.min(1) < costs[poor]
        best = (np.arange(len(poor)) * count + table.argmin(1))[better]
        costs[poor[better]], heights[poor[better]] = table.min(1)[better], others.places[best, 2]
    every = np.arange(len(homes))
    nearest = np.minimum((every + _COARSE // 2) // _COARSE, len(some) - 1)
    return np.interp(every, some, np.minimum(costs, _NO_HOLD)), heights[nearest]


def foothold(site: Site, leg: int, place: Floats, yaw: float, middle: Floats, height: float) -> Footprint:
    """Put a sole down near a place, if possible on the tread at that height."""
    for shifts in (np.zeros((1, 3)), _FINE_SHIFTS):
        places = place + shifts @ about(UP, yaw).T
        holds = _fit(site, leg, places, np.full(len(places), yaw), np.tile(middle, (len(places), 1)))
        costs = holds.costs + _SHIFTING * norm(shifts * [1, 2, 0]) ** 2
        costs += 12 * np.maximum(np.abs(holds.places[:, 2] - height) - 0.07, 0)
        if costs[0] < _GOOD:
            break
    if np.isfinite(costs.min()):
        return holds.footprint(int(costs.argmin()))
    # On rubble, or at a brink: level, on the highest ground under it.
    foot = site.puppet.legs[leg].foot
    hits = site.scenery.ground(place + np.outer(np.linspace(foot.heel, foot.toe, 5), facing(yaw)), 0.25, 0.25)
    level = hits.points[hits.found, 2].max() if hits.found.any() else place[2]
    return Footprint(np.append(place[:2], level), yaw, np.zeros(3))
