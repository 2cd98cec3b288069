"""What the searches share: the records that their kernels read, and the tests of a move and of a landing."""

import math
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from ..arrays import Floats, Ints
from ..compiled import kernel, subroutine

Record: TypeAlias = Any  # one element of a structured array
Records: TypeAlias = Any


def layout(**fields: str) -> np.dtype:
    """Make the type of a record from names, listed by their NumPy type."""
    return np.dtype([(name, code) for code, names in fields.items() for name in names.split()], align=True)


# `give` is how far its end may be bent, and `first` and `last` bound its probes.
MOVE = layout(f8="x y yaw seconds cost give", i4="first last target number", b1="waits jumps")
# `window` is the time to the next probe, and `eased` the share of a bend that applies.
PROBE = layout(f8="x y seconds window eased", u1="lacks")
# A junction, with the move that led to it and the cost so far. The searches use the last four.
STEP = layout(f8="x y yaw time cost", i4="parent place", i2="move gait waits jumped")
# A disc that goes straight from (x, y) at `since` until `until`.
DISC = layout(f8="since until x y vx vy radius", i8="owner")
# `rate` is the least cost of a World's metre, `left` and `low` the Ground's origin, `density` its cells to a
# metre. Traffic matters before `busy_until`, rests from `calm_from`, and keeps off the goal from `free_from`.
TRIP = layout(
    f8="start_x start_y goal_x goal_y heading size slowness radius rate left low density "
    "busy_until calm_from free_from",
    i8="blocker",
    b1="oriented",
)

MOST_BENT = 5  # moves over which a landing is spread
MOST_TWIST = math.radians(20)  # of one move
LANDING_RADIUS = 0.7  # from within which a landing is tried, for the standard figure
MISS_PRICE, TWIST_PRICE = 1.6, 0.6  # of a metre and of a radian that are made up by bending
NEARBY = 2.0  # metres round its start and goal, in which a character may be as near to others as it is there
BUCKET_METRES, BUCKET_SECONDS = 1.5, 1.0
EVERY = 1 << 20  # the index of the buckets that span all of space, or all of time


class Setting(NamedTuple):
    """One Query, as kernels read it."""

    trip: Records  # (1,) TRIP
    moves: Records  # MOVE, sorted by their source
    firsts: Ints  # (gaits + 1,) bounds the moves that follow each gait
    probes: Records
    needs: Ints
    discs: Records
    heads: Ints  # the first link of each bucket of space and time, or -1
    links: Ints  # (L, 2) a disc, and the next link
    leeway: Floats  # (owners, 3) by which discs shrink anywhere, near the start and near the goal


@subroutine
def wrapped(angle: float) -> float:
    return angle - 2 * math.pi * np.floor(angle / (2 * math.pi) + 0.5)


@subroutine
def bucket(column: int, row: int, moment: int, count: int) -> int:
    return (column * 73856093 + row * 19349663 + moment * 83492791) & (count - 1)


@subroutine
def needs_under(needs: Ints, u: float, v: float) -> int:
    """Return the bits at a point, which is given in cells."""
    if u >= 0 and v >= 0 and u < needs.shape[0] and v < needs.shape[1]:
        return needs[np.uint32(u), np.uint32(v)]  # type: ignore[no-any-return]
    return np.uint8(255)  # type: ignore[return-value]


@subroutine
def _is_met(setting: Setting, x: float, y: float, since: float, until: float) -> bool:
    """Tell whether traffic comes too near a point between two times, and note whose it is."""
    trip, heads = setting.trip[0], setting.heads
    column, row = int(np.floor(x / BUCKET_METRES)), int(np.floor(y / BUCKET_METRES))
    moment = int(np.floor((since + until) / (2 * BUCKET_SECONDS)))
    for kind in range(4):
        wide = kind > 1
        link = heads[
            bucket(
                EVERY if wide else column, EVERY if wide else row, EVERY if kind & 1 else moment, len(heads)
            )
        ]
        while link >= 0:
            disc = setting.discs[setting.links[link, 0]]
            link = setting.links[link, 1]
            if disc.since > until or disc.until < since:
                continue
            dx, dy = x - disc.x, y - disc.y
            nearest = (dx * disc.vx + dy * disc.vy) / (disc.vx * disc.vx + disc.vy * disc.vy + 1e-18)
            nearest = min(max(nearest, max(since - disc.since, 0.0)), min(until, disc.until) - disc.since)
            dx, dy = dx - nearest * disc.vx, dy - nearest * disc.vy
            depth = disc.radius + trip.radius - math.sqrt(dx * dx + dy * dy)
            if depth <= setting.leeway[disc.owner, 0]:
                continue
            if depth <= setting.leeway[disc.owner, 1] and _within(x - trip.start_x, y - trip.start_y):
                continue
            if depth <= setting.leeway[disc.owner, 2] and _within(x - trip.goal_x, y - trip.goal_y):
                continue
            trip.blocker = disc.owner
            return True
    return False


@subroutine
def _within(dx: float, dy: float) -> bool:
    return dx * dx + dy * dy < NEARBY * NEARBY


@subroutine
def fits_ground(
    trip: Record, probes: Records, needs: Ints, move: Record, at: Record, frame: tuple[float, ...]
) -> bool:
    """Test a move from a junction. `frame` is the cosine and sine of its yaw times the size, and a bend."""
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
def fits_traffic(
    setting: Setting, move: Record, at: Record, frame: tuple[float, ...], slowness: float
) -> bool:
    cos, sin, bend_x, bend_y = frame
    for index in range(move.first, move.last):
        probe = setting.probes[index]
        x = at.x + cos * probe.x - sin * probe.y + bend_x * probe.eased
        y = at.y + sin * probe.x + cos * probe.y + bend_y * probe.eased
        since = at.time + slowness * max(probe.seconds - probe.window, 0.0)
        until = at.time + slowness * min(probe.seconds + probe.window, move.seconds)
        if _is_met(setting, x, y, since, until):
            return False
    return True


@subroutine
def frame_of(trip: Record, at: Record) -> tuple[float, ...]:
    return trip.size * math.cos(at.yaw), trip.size * math.sin(at.yaw), 0.0, 0.0


@subroutine
def advance(trip: Record, move: Record, at: Record, frame: tuple[float, ...], to: Record) -> None:
    """Write the junction at which a move ends, all but the move's number."""
    to.x = at.x + frame[0] * move.x - frame[1] * move.y + frame[2]
    to.y = at.y + frame[1] * move.x + frame[0] * move.y + frame[3]
    to.yaw = at.yaw + move.yaw
    to.time = at.time + trip.slowness * move.seconds
    to.cost = at.cost + move.cost
    to.gait = move.target


@subroutine
def _count_fitting(setting: Setting, steps: Records, first: int, last: int) -> int:
    """Return the junction up to which the moves from `first` on get through, as they are bent and timed."""
    trip = setting.trip[0]
    for index in range(first, last):
        at, to = steps[index], steps[index + 1]
        move = setting.moves[to.move]
        cos, sin, _, _ = frame_of(trip, at)
        frame = cos, sin, to.x - at.x - cos * move.x + sin * move.y, to.y - at.y - sin * move.x - cos * move.y
        if not fits_ground(trip, setting.probes, setting.needs, move, at, frame):
            return index
        slowness = (to.time - at.time) / move.seconds
        if at.time < trip.busy_until and not fits_traffic(setting, move, at, frame, slowness):
            return index
    return last


@kernel
def fits(setting: Setting, steps: Records) -> bool:
    return _count_fitting(setting, steps, np.int64(0), len(steps) - 1) == len(steps) - 1  # type: ignore[arg-type]


@kernel
def extend(setting: Setting, steps: Records, move: int) -> bool:
    """Write the junction after steps[0] and a move, and tell whether that gets through."""
    trip, at, to = setting.trip[0], steps[0], steps[1]
    advance(trip, setting.moves[move], at, frame_of(trip, at), to)
    to.move, to.place = move, at.place
    return _count_fitting(setting, steps, np.int64(0), np.int64(1)) == 1  # type: ignore[arg-type]


@subroutine
def _bend(
    setting: Setting, steps: Records, first: int, last: int, twist: float, miss: tuple[float, float]
) -> None:
    """Lay out the junctions after `first`. Each move is turned by `twist`, and shifted by `miss` times its give."""
    trip = setting.trip[0]
    for index in range(first, last):
        at, to = steps[index], steps[index + 1]
        move = setting.moves[to.move]
        cos, sin, _, _ = frame_of(trip, at)
        advance(trip, move, at, (cos, sin, miss[0] * move.give, miss[1] * move.give), to)
        if move.give > 0:
            to.yaw += twist


@subroutine
def land(setting: Setting, steps: Records, last: int, bound: float) -> float:
    """Bend the last moves up to junction `last`, so that they end at the goal.

    Returns the cost with the price of bending. That is infinite, and the junctions are spoilt, if the moves do
    not get there, or not for less than `bound`.
    """
    trip, end = setting.trip[0], steps[last]
    turn = wrapped(trip.heading - end.yaw) if trip.oriented else 0.0
    miss = math.sqrt((trip.goal_x - end.x) ** 2 + (trip.goal_y - end.y) ** 2)
    cost = end.cost + MISS_PRICE * trip.rate * miss + TWIST_PRICE * abs(turn)
    if cost >= bound or end.time < trip.free_from:
        return np.inf
    # As few moves as will do gently, since the others play shared actions.
    first, count, give = last, 0, 0.0
    while (
        first > 0
        and count < MOST_BENT
        and (miss > 0.5 * give * trip.size or abs(turn) > 0.5 * MOST_TWIST * count)
    ):
        if miss < 1e-9 and abs(turn) < 1e-9:
            break
        more = setting.moves[steps[first].move].give
        first, count, give = first - 1, count + (more > 0), give + more
    if abs(turn) > MOST_TWIST * count + 1e-9:
        return np.inf
    twist = turn / max(count, 1)
    _bend(setting, steps, first, last, twist, (0.0, 0.0))
    dx, dy = trip.goal_x - end.x, trip.goal_y - end.y
    if math.sqrt(dx * dx + dy * dy) > give * trip.size + 1e-9:
        return np.inf
    _bend(setting, steps, first, last, twist, (dx / max(give, 1e-9), dy / max(give, 1e-9)))
    return cost if _count_fitting(setting, steps, first, last) == last else np.inf  # type: ignore[no-any-return]


@kernel
def file_discs(
    discs: Records, first: int, heads: Ints, links: Ints, used: int, reach: float, lag: float
) -> int:
    """Link the discs from `first` on into every bucket from which a probe could meet them.

    Returns the number of links in use, which must leave room for 64 a disc.
    """
    for index in range(first, len(discs)):
        disc = discs[index]
        seconds, grown = disc.until - disc.since, disc.radius + reach
        x, y = disc.x + disc.vx * seconds, disc.y + disc.vy * seconds
        left = int(np.floor((min(x, disc.x) - grown) / BUCKET_METRES))
        right = int(np.floor((max(x, disc.x) + grown) / BUCKET_METRES))
        low = int(np.floor((min(y, disc.y) - grown) / BUCKET_METRES))
        high = int(np.floor((max(y, disc.y) + grown) / BUCKET_METRES))
        early = int(np.floor((disc.since - lag) / BUCKET_SECONDS))
        late = int(np.floor((disc.until + lag) / BUCKET_SECONDS))
        if late - early > 7:
            early = late = EVERY
        if (right - left + 1.0) * (high - low + 1.0) * (late - early + 1.0) > 64:
            left = right = low = high = EVERY
        for column in range(left, right + 1):
            for row in range(low, high + 1):
                for moment in range(early, late + 1):
                    slot = bucket(column, row, moment, len(heads))
                    links[used, 0], links[used, 1] = index, heads[slot]
                    heads[slot] = used
                    used += 1
    return used
