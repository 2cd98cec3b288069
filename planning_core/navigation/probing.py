"""Test moves against the ground, and against traffic in a hash of space and time."""

import math

import numpy as np

from ..arrays import Ints
from ..compiled import kernel, subroutine
from .records import Frame, Record, Records, Setting, frame_of

GROUND, TRAFFIC = 1, 2
MOST_LINKS = 64  # of one disc
_NEARBY = (
    2.0  # round its start and goal, in which the standard figure may be as near to others as it is there
)
_BUCKET_SECONDS = 1.0
_EVERY = 1 << 20  # the index of the buckets that span all of space, or all of time


@subroutine
def bucket(column: int, row: int, moment: int, count: int) -> int:
    return (column * 73856093 + row * 19349663 + moment * 83492791) & (count - 1)


@subroutine
def needs_under(needs: Ints, u: float, v: float) -> int:
    """Return the bits at a point, which is given in cells."""
    if u >= 0 and v >= 0 and u < needs.shape[0] and v < needs.shape[1]:
        return needs[np.uint32(u), np.uint32(v)]
    return np.uint8(255)  # type: ignore[return-value]


@subroutine
def _fits_ground(trip: Record, probes: Records, needs: Ints, move: Record, at: Record, frame: Frame) -> bool:
    u, v = (at.x - trip.left) * trip.density, (at.y - trip.low) * trip.density
    cos, sin = frame[0] * trip.density, frame[1] * trip.density
    bend_u, bend_v = frame[2] * trip.density, frame[3] * trip.density
    for index in range(move.first, move.last):
        probe = probes[np.uint32(index)]
        if probe.lacks & needs_under(
            needs,
            u + cos * probe.x - sin * probe.y + bend_u * probe.eased,
            v + sin * probe.x + cos * probe.y + bend_v * probe.eased,
        ):
            return False
    return True


@subroutine
def _placed(probe: Record, at: Record, frame: Frame) -> tuple[float, float]:
    return (
        at.x + frame[0] * probe.x - frame[1] * probe.y + frame[2] * probe.eased,
        at.y + frame[1] * probe.x + frame[0] * probe.y + frame[3] * probe.eased,
    )


@subroutine
def _gap(disc: Record, x: float, y: float, since: float, until: float) -> float:
    """Return the least distance of a disc's rim from a point between two times."""
    if disc.since > until or disc.until < since:
        return np.inf
    dx, dy = x - disc.x, y - disc.y
    nearest = (dx * disc.vx + dy * disc.vy) / (disc.vx * disc.vx + disc.vy * disc.vy + 1e-18)
    nearest = min(max(nearest, max(since - disc.since, 0.0)), min(until, disc.until) - disc.since)
    dx, dy = dx - nearest * disc.vx, dy - nearest * disc.vy
    return math.sqrt(dx * dx + dy * dy) - disc.radius


@subroutine
def _is_nearby(trip: Record, dx: float, dy: float) -> bool:
    return math.sqrt(dx * dx + dy * dy) < _NEARBY * trip.size


@subroutine
def _fits_traffic(setting: Setting, move: Record, at: Record, frame: Frame, slowness: float) -> bool:
    """Also notes whose traffic is in the way. A group's probes are tested only against discs near it."""
    trip, probes, heads, leeway = setting.trip[0], setting.probes, setting.heads, setting.leeway
    for first in range(move.first, move.last):
        group = probes[first]
        if not group.group:
            continue
        middle_x, middle_y = _placed(probes[first + group.middle], at, frame)
        # Probes are in falling order of time.
        early, late = (
            at.time + slowness * probes[first + group.group - 1].since,
            at.time + slowness * group.until,
        )
        column, row = int(np.floor(middle_x / trip.side)), int(np.floor(middle_y / trip.side))
        moment = int(np.floor((early + late) / (2 * _BUCKET_SECONDS)))
        for kind in range(4):
            u, v = (_EVERY, _EVERY) if kind > 1 else (column, row)
            link = heads[bucket(u, v, _EVERY if kind & 1 else moment, len(heads))]
            while link >= 0:
                disc, link = setting.discs[setting.links[link, 0]], setting.links[link, 1]
                radius = trip.radius - leeway[disc.owner, 0]
                if _gap(disc, middle_x, middle_y, early, late) >= radius + trip.size * group.spread:
                    continue
                for index in range(first, first + group.group):
                    probe = probes[index]
                    x, y = _placed(probe, at, frame)
                    since, until = at.time + slowness * probe.since, at.time + slowness * probe.until
                    allowed = max(
                        leeway[disc.owner, 1] * _is_nearby(trip, x - trip.start_x, y - trip.start_y),
                        leeway[disc.owner, 2] * _is_nearby(trip, x - trip.goal_x, y - trip.goal_y),
                    )
                    if _gap(disc, x, y, since, until) < radius - allowed:
                        trip.blocker = disc.owner
                        return False
    return True


@subroutine
def obstacle_to(setting: Setting, move: Record, at: Record, frame: Frame, slowness: float) -> int:
    """Return what stops a move from a junction: GROUND, TRAFFIC or else 0."""
    if not _fits_ground(setting.trip[0], setting.probes, setting.needs, move, at, frame):
        return GROUND
    return TRAFFIC if setting.trip[0].busy and not _fits_traffic(setting, move, at, frame, slowness) else 0


@kernel
def fits(setting: Setting, steps: Records) -> bool:
    """Tell whether the moves between junctions get through, as they are bent and timed."""
    trip = setting.trip[0]
    for index in range(len(steps) - 1):
        at, to = steps[index], steps[index + 1]
        move = setting.moves[to.move]
        cos, sin, _, _ = frame_of(trip, at)
        frame = cos, sin, to.x - at.x - cos * move.x + sin * move.y, to.y - at.y - sin * move.x - cos * move.y
        if obstacle_to(setting, move, at, frame, (to.time - at.time) / move.seconds):
            return False
    return True


@kernel
def file_discs(
    discs: Records, first: int, heads: Ints, links: Ints, used: int, side: float, reach: float, lag: float
) -> int:
    """Link the discs from `first` on into every bucket from which a probe could meet them.

    Returns the number of links in use, which must leave room for MOST_LINKS a disc.
    """
    for index in range(first, len(discs)):
        disc = discs[index]
        seconds, grown = disc.until - disc.since, disc.radius + reach
        x, y = disc.x + disc.vx * seconds, disc.y + disc.vy * seconds
        left = int(np.floor((min(x, disc.x) - grown) / side))
        right = int(np.floor((max(x, disc.x) + grown) / side))
        low = int(np.floor((min(y, disc.y) - grown) / side))
        high = int(np.floor((max(y, disc.y) + grown) / side))
        early = int(np.floor((disc.since - lag) / _BUCKET_SECONDS))
        late = int(np.floor((disc.until + lag) / _BUCKET_SECONDS))
        if late - early > 7:
            early = late = _EVERY
        if (right - left + 1.0) * (high - low + 1.0) * (late - early + 1.0) > MOST_LINKS:
            left = right = low = high = _EVERY
        for column in range(left, right + 1):
            for row in range(low, high + 1):
                for moment in range(early, late + 1):
                    slot = bucket(column, row, moment, len(heads))
                    links[used, 0], links[used, 1] = index, heads[slot]
                    heads[slot] = used
                    used += 1
    return used
