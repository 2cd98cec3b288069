"""A* led by distances over the Ground, for where the tree has no path: near by, or else all the way."""

import numpy as np

from ..arrays import Floats
from ..progress import Progress, Steps
from .bitmap import make_bitmap
from .coarse import distances
from .forward import LAND, PASS, Aim, Search
from .records import STEP, Record, Records
from .trip import Trip

# The metres that are taken back and those that are looked ahead, the grain, and the budget of expansions.
RESCUES = ((2.0, 4.0, 0.2, 20_000), (5.0, 5.0, 0.1, 60_000))
_GREED = 1.3
_ROOM = 3.0  # round the way, and before the goal for landing
_PASSING = 0.4  # how near it must come to a point of the way
# The greed, the grain and the budget for all the way; and whether it may wait anywhere.
_LAST_RESORTS = ((1.5, 0.2, 100_000, False), (2.5, 0.07, 300_000, False), (3.0, 0.3, 200_000, True))


def rescue(
    trip: Trip, way: Floats, steps: Records, farthest: int, attempt: int, progress: Progress
) -> Steps[tuple[Records | None, bool]]:
    """Take back some of the junctions, and get past place `farthest` of the way.

    Returns all the junctions, or None; and whether they end at the goal.
    """
    size, ground, lengths = trip.query.size, trip.ground, way[:, 2] / trip.query.size
    back, ahead, grain, budget = RESCUES[attempt]
    first = len(steps) - 1
    while first > 0 and lengths[steps[first]["place"]] > lengths[farthest] - back:
        first -= 1
    landing = lengths[-1] < lengths[farthest] + ahead + _ROOM
    last = len(way) - 1 if landing else int(np.searchsorted(lengths, lengths[farthest] + ahead))
    part = way[steps[first]["place"] : last + 1, :2]
    points = np.vstack([part, [steps[first]["x"], steps[first]["y"]]])
    low, high = (
        np.array(ground.cells(each)) for each in (points.min(0) - _ROOM * size, points.max(0) + _ROOM * size)
    )
    bitmap = make_bitmap(
        ground.needs[low[0] : high[0] + 1, low[1] : high[1] + 1].copy(), trip.tables.tempered.prices, 1
    )
    field = distances(bitmap, tuple((ground.cells(part[-1]) - low).tolist()))
    aim = Aim(LAND if landing else PASS, part[-1], _PASSING * size, _GREED, field, tuple(low))
    found = yield from _search(trip, steps[first], aim, grain).run(budget, progress)
    if found is None:
        return None, False
    # The search aims at a point and not beyond it, so that its last move may be of no use.
    found = found[1:] if landing else found[1:-1]
    gaps = np.hypot(found["x"][:, None] - part[:, 0], found["y"][:, None] - part[:, 1])
    found["place"] = steps[first]["place"] + gaps.argmin(1)
    return np.concatenate([steps[: first + 1], found], dtype=STEP), landing


def last_resort(trip: Trip, progress: Progress) -> Steps[Records]:
    """Return the junctions of a whole route, or raise PlanningError."""
    query, field = trip.query, trip.distances()
    trip.record["blocker"], nearest = -1, []
    for greed, grain, budget, patient in _LAST_RESORTS:
        if patient and trip.record["blocker"] < 0:
            continue
        aim = Aim(LAND, query.goal, 0.0, greed, field, patient=patient)
        search = _search(trip, trip.first_step()[0], aim, grain)
        if (steps := (yield from search.run(budget, progress))) is not None:
            return steps
        nearest.append(np.array([search.nearest["x"], search.nearest["y"]]))
    raise trip.stuck(min(nearest, key=lambda point: float(np.linalg.norm(point - query.goal))))


def _search(trip: Trip, start: Record, aim: Aim, grain: float) -> Search:
    tables = trip.tables.tempered
    aim = aim._replace(greed=aim.greed * tables.rate / trip.tables.rate)
    return Search(trip.setting._replace(moves=tables.moves), start, aim, grain * trip.query.size)
