"""Make a route end at a given time, by retiming it and by waiting."""

import math
from collections.abc import Callable, Iterator

import numpy as np

from ..errors import PlanningError
from ..progress import Steps
from .machine import STAND
from .probing import fits
from .records import Records
from .route import Query
from .trip import Trip

QUICKEST, SLOWEST = 0.9, 1.15  # of a move's own time
_RETRIES = 4

Find = Callable[[Query], Steps[Records]]


def arrive(trip: Trip, find: Find) -> Steps[Records]:
    """Return junctions that end at the trip's arrival. `find` gives the cheapest for a changed Query."""
    query = trip.query
    assert query.arrival is not None
    if query.arrival < trip.record["free_from"]:
        name, seconds = trip.traffic.names[trip.squatter], trip.record["free_from"] - query.departure
        raise _too_soon(trip, seconds, f'"{name}" crosses the goal until then. Let it arrive later.', name)
    steps = yield from find(query)
    busy, factor = len(trip.traffic.discs) > 0, 1.0
    for timed in _timings(trip, steps, factor):
        if not busy or fits(trip.setting, timed):
            return timed
    needed, early = QUICKEST * (steps[-1]["time"] - query.departure), None
    if steps[-1]["time"] <= query.arrival:
        early = steps
    # Traffic is elsewhere at other times, so the route is searched again with a later start or in a hurry.
    delay = max(query.arrival - steps[-1]["time"], 0.0)
    for _ in range(_RETRIES * busy):
        factor = 1.0 if early is not None else QUICKEST
        try:
            steps = yield from find(
                query._replace(departure=query.departure + delay, slowness=query.slowness * factor)
            )
        except PlanningError:
            steps = None
        if steps is not None and fits(trip.setting, steps := trip.waiting(steps, 0, delay)):
            for timed in _timings(trip, steps, factor):
                if fits(trip.setting, timed):
                    return timed
            if steps[-1]["time"] <= query.arrival:
                early = steps
                break
            if not delay:
                needed = max(needed, steps[-1]["time"] - query.departure)
        if not delay:
            break
        delay /= 2
    if early is not None:
        return trip.waiting(early, len(early) - 1, query.arrival - early[-1]["time"])
    raise _too_soon(
        trip,
        needed,
        "Let it arrive later" + ("." if "jog" in trip.tables.machine.gaits else ", or let it jog."),
    )


def _too_soon(trip: Trip, needed: float, remedy: str, blocker: str | None = None) -> PlanningError:
    query = trip.query
    assert query.arrival is not None
    return PlanningError(
        f'"{query.name}" needs {math.ceil(10 * needed) / 10:.1f} s to get to the goal, and has '
        f"{query.arrival - query.departure:.1f} s. {remedy}",
        "timing",
        blocker,
        trip.on_ground(query.goal),
    )


def _timings(trip: Trip, steps: Records, factor: float) -> Iterator[Records]:
    """Yield timings that end on time, best first, of a route that takes `factor` times its own time."""
    query = trip.query
    assert query.arrival is not None
    own, given = (steps["time"] - query.departure) / factor, query.arrival - query.departure
    if given < QUICKEST * own[-1] - 1e-9:
        return
    wait = trip.wait
    timed = steps.copy()
    if given <= SLOWEST * own[-1] and own[-1] > 0:
        timed["time"] = query.departure + own * (given / own[-1])
        yield timed.copy()
    if given >= own[-1]:
        # Whole waits, as far as the moves can make up the rest.
        stretch = given / max(own[-1] + wait * round((given - own[-1]) / wait), 1e-9)
        timed["time"] = query.departure + own * (stretch if QUICKEST <= stretch <= SLOWEST else 1.0)
        for junction in np.flatnonzero(steps["gait"][: max(len(steps) - 1, 1)] == STAND).tolist():
            yield trip.waiting(timed, junction, query.arrival - timed[-1]["time"])
