"""A pedestrian's velocity, from its wish: it slows in a throng, sidesteps, keeps back and gives way."""

import math

from ..arrays import Floats
from ..compiled import inlined
from . import agents as ag
from .agents import STEP, Agents
from .buckets import Buckets, cell_range
from .floor import Floor, rise_to, room
from .throng import HEIGHT, MOST_CLOSE, RADIUS, RANK, SPEED_X, SPEED_Y, WAY_X, WAY_Y, Throng, X, Y, Z, length

SIGHT = 3.0  # within which others are noticed
_ADULT_HEIGHT, STOUT = 1.8, 0.3  # distances grow with a body that is taller, or of a larger radius
_JAM_DENSITY, _WEIDMANN = 5.4, 1.913  # persons per square metre
_SHUFFLE = 0.15  # of its wish, what even a jam leaves
# Density is felt in an ellipse: its half length and width, and how far ahead its middle is.
_FELT_LONG, _FELT_WIDE, _FELT_AHEAD = 1.5, 0.9, 1.0
_HORIZON, _PASSING, _DISC_PASSING = 3.0, 0.22, 0.3  # seconds; the gaps at which it likes to pass
_KEEP_RIGHT = 0.12
_ELBOW_ROOM, _EDGING = 0.16, 0.45  # the gap below which it edges away, and how fast at most
_HEADWAY, _CLOSING = 0.15, 0.5  # seconds: of the gap to the one ahead, and to restore that gap
_GIVING_WAY, _INSISTING = 0.9, 0.45  # the gap at which one gives way; the speed at which the other goes on
_MAKING_WAY = 0.4  # of a person, what one who is outranked adds to the density
_RESPONSE = 0.35  # seconds
_STAIR_SIGHT, _STAIR_TOLL = 0.6, 1.9


@inlined
def weidmann(density: float) -> float:
    """Return the share of their free speed that people keep at a density (Weidmann 1993)."""
    return 1 - math.exp(-_WEIDMANN * (1 / density - 1 / _JAM_DENSITY))


@inlined
def _sidestep(
    x: float, y: float, speed_x: float, speed_y: float, gap: float, bias: float
) -> tuple[float, float]:
    """Return the change of velocity that passes, with a gap between centres, what is at (x, y).

    The speeds are relative to it. With a `bias`, the right is preferred by that much.
    """
    closing, squared = x * speed_x + y * speed_y, speed_x * speed_x + speed_y * speed_y
    if closing <= 0 or closing >= _HORIZON * squared:
        return 0.0, 0.0
    speed = math.sqrt(squared)
    on_the_left = (speed_x * y - speed_y * x) / speed
    if abs(on_the_left) >= gap:
        return 0.0, 0.0
    seconds, side = closing / squared, math.copysign(1.0, on_the_left + bias)
    change = side * (gap - side * on_the_left) / (seconds + 0.35) * (1 - (seconds / _HORIZON) ** 2) / speed
    return change * speed_y, -change * speed_x


@inlined
def choose_velocity(
    agents: Agents, buckets: Buckets, throng: Throng, floor: Floor, discs: Floats, row: int, reach: float
) -> tuple[float, float]:
    """Return the velocity of one row, and list those that are close to it."""
    bodies, agent, shape = throng.bodies, buckets.order[row], buckets.shape
    x, y, z, radius = bodies[row, X], bodies[row, Y], bodies[row, Z], bodies[row, RADIUS]
    own_x, own_y, way_x, way_y = (
        bodies[row, SPEED_X],
        bodies[row, SPEED_Y],
        bodies[row, WAY_X],
        bodies[row, WAY_Y],
    )
    wish = length(agents.wishes[agent, 0], agents.wishes[agent, 1])
    polite, usual, node = agents.polite[agent], agents.speeds[agent], int(agents.nodes[agent])
    # It judges collisions by where it is going, and by where it would like to.
    meant_x, meant_y = 0.7 * own_x + 0.3 * wish * way_x, 0.7 * own_y + 0.3 * wish * way_y
    size = max(bodies[row, HEIGHT] / _ADULT_HEIGHT, radius / STOUT)
    pace, crowding = length(own_x, own_y), 1e-3
    fastest, close = math.inf, 0
    aside_x = aside_y = apart_x = apart_y = yielding = 0.0
    sight = max(SIGHT * size, radius + reach) if polite else radius + reach
    left, right = cell_range(buckets, 0, x, sight)
    near, far = cell_range(buckets, 1, y, sight)
    for line in range(near, far):
        first, column = (line & (shape[1] - 1)) * shape[0], left
        while column < right:  # twice, where the grid wraps
            wrapped = column & (shape[0] - 1)
            run = min(right - column, shape[0] - wrapped)
            column += run
            for other in range(buckets.firsts[first + wrapped], buckets.firsts[first + wrapped + run]):
                dx, dy, dz = bodies[other, X] - x, bodies[other, Y] - y, bodies[other, Z] - z
                squared = dx * dx + dy * dy
                if squared >= sight * sight or other == row:
                    continue
                if dz >= bodies[row, HEIGHT] or -dz >= bodies[other, HEIGHT]:
                    continue
                if squared < (radius + reach) ** 2:
                    close = _list(throng, row, other, close, squared)
                if not polite:
                    continue
                both = radius + bodies[other, RADIUS]
                ahead, beside = dx * way_x + dy * way_y, abs(dx * way_y - dy * way_x)
                remoteness = ((ahead / size - _FELT_AHEAD) / _FELT_LONG) ** 2 + (
                    beside / size / _FELT_WIDE
                ) ** 2
                facing = way_x * bodies[other, WAY_X] + way_y * bodies[other, WAY_Y]
                stands = bodies[other, WAY_X] == 0 and bodies[other, WAY_Y] == 0
                outranked = bodies[other, RANK] > bodies[row, RANK]
                weight = 1.0 if outranked or facing > 0.5 else _MAKING_WAY
                crowding += weight * max(1 - remoteness, 0.0) ** 2
                if ahead > -radius and wish > 0:
                    closing_x, closing_y = meant_x - bodies[other, SPEED_X], meant_y - bodies[other, SPEED_Y]
                    bias = _KEEP_RIGHT * max(-facing, 0.0)
                    step_x, step_y = _sidestep(dx, dy, closing_x, closing_y, both + _PASSING * size, bias)
                    share = 1.3 if stands else 0.8
                    aside_x, aside_y = aside_x + share * step_x, aside_y + share * step_y
                if squared > (both + size) ** 2:
                    continue
                distance = math.sqrt(squared) + 1e-9
                gap, to_x, to_y = distance - both, dx / distance, dy / distance
                push = _EDGING * max(1 - gap / (_ELBOW_ROOM * size), 0.0)
                apart_x, apart_y = apart_x - push * to_x, apart_y - push * to_y
                coming = -(to_x * bodies[other, WAY_X] + to_y * bodies[other, WAY_Y])
                if outranked and facing < 0.5 and coming > 0.3 and gap < _GIVING_WAY * size:
                    # Out of the other's line, and back if it must.
                    urge = (1 - max(gap, 0.0) / (_GIVING_WAY * size)) * (coming - 0.3) / 0.7
                    side = math.copysign(1.0, bodies[other, WAY_Y] * dx - bodies[other, WAY_X] * dy)
                    apart_x += 0.6 * urge * (0.6 * bodies[other, WAY_X] - side * bodies[other, WAY_Y])
                    apart_y += 0.6 * urge * (0.6 * bodies[other, WAY_Y] + side * bodies[other, WAY_X])
                    yielding = max(yielding, urge)
                if ahead > 0 and beside < both:
                    leading = bodies[other, SPEED_X] * way_x + bodies[other, SPEED_Y] * way_y
                    allowed = max(leading, 0.0) + (gap - 0.08 * size - _HEADWAY * pace) / _CLOSING
                    allowed = max(allowed, 0.0 if outranked else _INSISTING if facing < 0.5 else 0.1)
                    fastest = min(fastest, allowed + usual * (beside / both) ** 4)
    throng.counts[row] = close
    if not polite:
        return agents.wishes[agent, 0], agents.wishes[agent, 1]

    wall, out_x, out_y = room(floor, node, x, y)
    density = crowding / (math.pi / 3 * _FELT_LONG * _FELT_WIDE)
    speed = wish * max(weidmann(density), _SHUFFLE)
    if wall > _STAIR_SIGHT or out_x * way_x + out_y * way_y > -0.5:
        grade = (
            rise_to(floor, x + _STAIR_SIGHT * way_x, y + _STAIR_SIGHT * way_y, z, _STAIR_SIGHT) / _STAIR_SIGHT
        )
        speed /= 1 + _STAIR_TOLL * grade * (0.5 + 0.5 * grade)
    most = 0.6 * speed + 0.1
    share = most / max(length(aside_x, aside_y), most)
    forwards = min(speed, fastest) * (1 - yielding)
    new_x, new_y = forwards * way_x + share * aside_x, forwards * way_y + share * aside_y
    share = min(1.0, (speed + 0.05) / (length(new_x, new_y) + 1e-9))
    new_x, new_y = share * new_x + apart_x, share * new_y + apart_y
    for disc in range(len(discs)):
        dx, dy, both = (
            discs[disc, ag.DISC_X] - x,
            discs[disc, ag.DISC_Y] - y,
            discs[disc, ag.DISC_RADIUS] + radius,
        )
        if not is_in_the_way(discs, disc, z, bodies[row, HEIGHT]) or dx * dx + dy * dy > (both + 12) ** 2:
            continue
        its_x, its_y = discs[disc, ag.DISC_SPEED_X], discs[disc, ag.DISC_SPEED_Y]
        step_x, step_y = _sidestep(dx, dy, new_x - its_x, new_y - its_y, both + _DISC_PASSING, 0.0)
        distance = length(dx, dy) + 1e-9
        # It does not close in faster than the gap allows.
        excess = ((new_x - its_x) * dx + (new_y - its_y) * dy) / distance
        excess = max(excess - (distance - both - _DISC_PASSING) / _CLOSING, 0.0) / distance
        new_x, new_y = new_x + 1.6 * step_x - excess * dx, new_y + 1.6 * step_y - excess * dy
    excess = max(-(new_x * out_x + new_y * out_y) - (wall - radius - 0.08 * size) / 0.5, 0.0)
    new_x, new_y = new_x + excess * out_x, new_y + excess * out_y
    share = min(1.0, max(1.4 * usual, wish) / (length(new_x, new_y) + 1e-9))
    blend = 1 - math.exp(-STEP / _RESPONSE)
    return own_x + blend * (share * new_x - own_x), own_y + blend * (share * new_y - own_y)


@inlined
def is_in_the_way(discs: Floats, disc: int, feet: float, height: float) -> bool:
    is_level = discs[disc, ag.DISC_TOP] > feet + 0.03 and discs[disc, ag.DISC_BOTTOM] < feet + height
    return bool(discs[disc, ag.DISC_RADIUS] > 0 and is_level)


@inlined
def _list(throng: Throng, row: int, other: int, count: int, squared: float) -> int:
    """Note a close neighbour. If the list is full, it takes the place of the farthest."""
    if count < MOST_CLOSE:
        throng.close[row, count] = other
        return count + 1
    bodies, farthest = throng.bodies, -1
    for index in range(count):
        listed = throng.close[row, index]
        own = (bodies[listed, X] - bodies[row, X]) ** 2 + (bodies[listed, Y] - bodies[row, Y]) ** 2
        if own > squared:
            farthest, squared = index, own
    if farthest >= 0:
        throng.close[row, farthest] = other
    return count
