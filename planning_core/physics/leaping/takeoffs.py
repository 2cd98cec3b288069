"""Where a jump lands, and the places from which it might be made."""

from typing import NamedTuple

import numpy as np

from ...arrays import Floats
from ...errors import PlanningError
from ...fields import Target
from ...geometry.rotations import UP, norm, yaw_of
from ...locomotion.route import NEAR_LEVELS, Router, Stop
from ...locomotion.site import Site
from ...locomotion.stops import locate
from ...progress import Progress, Steps
from .ballistics import DEEPEST, easiest_arc, size_of
from .lane import CELL, Lane, Track

_ONTO_A_TOP = 0.4  # from its near edge
_BEARINGS = np.radians([0, 15, -15, 30, -30, 45, -45, 60, -60])
_NEAREST, _FARTHEST, _APART = 0.5, 3.2, 0.1  # take-offs from the landing, for an adult's legs
_BREAK = 0.1  # a step in the ground that is worth a jump
_EASY = 0.85  # a vigour that leaves no reason to look further


class Takeoff(NamedTuple):
    place: Floats  # (3,) on the ground
    vigour: float  # as in an Arc


def landing_place(site: Site, goal: Target, start: Floats) -> Floats:
    """Return the ground that a goal stands for. On a mesh that is its middle, or less far if it is long.

    Raises:
        PlanningError: There is none, or no room on it.
    """
    if not goal.obstacle:
        return locate(site, goal, "goal").point
    scenery, corners = site.scenery, site.scenery.corners(goal.obstacle)
    low, high = corners.min(0), corners.max(0)
    middle = 0.5 * (low + high)
    nearest = start.clip(low, high)
    line = np.linspace(nearest, middle, min(int(norm((middle - nearest)[:2]) / CELL), 4000) + 1)
    hits = scenery.ground(line * [1, 1, 0] + high[2] * UP, 0.01, high[2] - low[2] + 0.02)
    on_top = site.bears(hits) & scenery.world.belong_to(hits.triangles, goal.obstacle)
    if not on_top.any():
        raise PlanningError(
            f"The goal {goal.name} has no top to land on. Use an Empty.",
            "target",
            goal.obstacle,
            goal.position,
        )
    rows = np.flatnonzero(on_top)
    point = hits.points[rows[min(round(_ONTO_A_TOP / CELL), len(rows) - 1)]]
    return locate(site, Target(goal.name, scenery.scale * point), "goal").point


def find_takeoffs(site: Site, start: Floats, landing: Floats, progress: Progress) -> Steps[list[Takeoff]]:
    """Return places that can be walked to, with something between them and the landing. The best is first."""
    size, found = size_of(site.puppet), list[tuple[float, Takeoff]]()
    router = Router(site, start, [Stop("", landing)], NEAR_LEVELS)
    level = float(np.clip(start[2] - landing[2], -1.0, DEEPEST * size))
    for bearing in _BEARINGS:
        yield progress
        back = Track(landing, float(yaw_of(start - landing) + bearing))
        # Straight back it looks farther than any jump, so that a failure can tell how wide a gap is.
        lane = Lane(site.scenery, back, _FARTHEST * max(size, 0.6) * (1 if bearing else 2), level, 0.18)
        yield progress
        if not (options := _along(lane, size)):
            continue
        walks = yield from router.potentials(np.array([each.place for _, each in options]), progress)
        found += [
            (cost + 0.1 * abs(bearing) + 0.01 * walk, each)
            for (cost, each), walk in zip(options, walks, strict=True)
            if np.isfinite(walk)
        ]
        if any(each.vigour < _EASY for _, each in found):
            break
    return [each for _, each in sorted(found, key=lambda entry: entry[0])]


def _along(lane: Lane, size: float) -> list[tuple[float, Takeoff]]:
    """Rate the places along a lane that leads back from the landing. Each comes after its cost."""
    stations, tops, found = lane.stations, lane.tops, []
    for distance in np.arange(_NEAREST * max(size, 0.6), stations[-1] - 1, _APART * max(size, 0.6)):
        under, between = np.abs(stations - distance) < 0.19, (stations > 0) & (stations < distance)
        height = float(np.interp(distance, stations, tops))
        if np.abs(np.diff(tops[under])).max() > 1.2 * CELL or height > DEEPEST * size:
            continue
        if np.abs(tops[between][2:] - tops[between][:-2]).max() < _BREAK * size:
            continue

        def floor(ahead: Floats, distance: float = distance, height: float = height) -> Floats:
            return lane.floor(distance - ahead) - height

        # The arms need room to swing through, and the feet for coming up.
        ahead = np.arange(0.3, 0.95, 0.05)
        cramped = float((np.minimum(floor(ahead), 1.0) * size**-0.5 - 1.5 * (ahead - 0.3)).clip(0).max())
        vigour = easiest_arc(size, distance, -height, floor).vigour
        place = lane.track.to_world(np.array([distance, 0, height]))
        found.append((vigour + cramped, Takeoff(place, vigour)))
    return found
