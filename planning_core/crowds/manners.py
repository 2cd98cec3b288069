"""A pedestrian's velocity, from its wish: it slows in a throng, sidesteps, keeps back and gives way."""

import math
from typing import NamedTuple

from ..arrays import Floats
from ..compiled import inlined
from . import agents as ag
from .agents import STEP, Agents
from .buckets import Buckets, cell_range
from .floor import Floor, rise_to, room, walk
from .throng import HEIGHT, MOST_CLOSE, RADIUS, RANK, SPEED_X, SPEED_Y, WAY_X, WAY_Y, Throng, X, Y, Z, length

_SIGHT, _DISC_SIGHT = 3.0, 12.0  # within which other agents are noticed, and what moves in the scene
_MARGIN = 0.08  # that it leaves to a wall, or to the one ahead
_ADULT_HEIGHT, STOUT = 1.8, 0.3  # distances grow with a body that is taller, or of a larger radius
_JAM_DENSITY, _WEIDMANN = 5.4, 1.913  # persons per square metre
_SHUFFLE = 0.15  # of its wish, what even a jam leaves
# Density is felt in an ellipse: its half length and width, and how far ahead its middle is.
_FELT_LONG, _FELT_WIDE, _FELT_AHEAD = 1.5, 0.9, 1.0
_HORIZON, _PASSING, _DISC_PASSING = 3.0, 0.22, 0.3  # seconds; the gaps at which it likes to pass
_TRAFFIC, _CROSSING = 2.0, 4.0  # the speed from which it lets a thing go first, if due within those seconds
_KEEP_RIGHT = 0.12
_ELBOW_ROOM, _EDGING = 0.16, 0.45  # the gap below which it edges away, and how fast at most
_LEG_ROOM = 0.15  # seconds. That gap grows with the speeds of both, since feet then swing out farther.
_HEADWAY, _CLOSING = 0.25, 0.5  # seconds: of the gap to the one ahead, and to restore that gap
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


class _Sight(NamedTuple):
    """What one pedestrian makes of the others."""

    crowding: float  # people in the ellipse ahead, weighted
    fastest: float  # that those in its line allow
    aside_x: float  # the velocity that would pass them
    aside_y: float
    apart_x: float  # the velocity that makes room
    apart_y: float
    yielding: float  # from 0 to 1
    driver: float  # the highest rank of those who come against it


@inlined
def _size(bodies: Floats, row: int) -> float:
    return max(bodies[row, HEIGHT] / _ADULT_HEIGHT, bodies[row, RADIUS] / STOUT)


@inlined
def _regard(bodies: Floats, row: int, other: int, wish: float, seen: _Sight, backs_out: bool) -> _Sight:
    """Add one neighbour to what a row has seen."""
    crowding, fastest, aside_x, aside_y, apart_x, apart_y, yielding, driver = seen
    dx, dy, size = bodies[other, X] - bodies[row, X], bodies[other, Y] - bodies[row, Y], _size(bodies, row)
    own_x, own_y, way_x, way_y = (
        bodies[row, SPEED_X],
        bodies[row, SPEED_Y],
        bodies[row, WAY_X],
        bodies[row, WAY_Y],
    )
    its_x, its_y, both = (
        bodies[other, WAY_X],
        bodies[other, WAY_Y],
        bodies[row, RADIUS] + bodies[other, RADIUS],
    )
    ahead, beside = dx * way_x + dy * way_y, abs(dx * way_y - dy * way_x)
    facing, outranked = way_x * its_x + way_y * its_y, bodies[other, RANK] > bodies[row, RANK]
    remoteness = ((ahead / size - _FELT_AHEAD) / _FELT_LONG) ** 2 + (beside / size / _FELT_WIDE) ** 2
    crowding += (1.0 if outranked or facing > 0.5 else _MAKING_WAY) * max(1 - remoteness, 0.0) ** 2
    if ahead > -0.5 * both and wish > 0:
        # It judges collisions by where it is going, and by where it would like to.
        closing_x = 0.7 * own_x + 0.3 * wish * way_x - bodies[other, SPEED_X]
        closing_y = 0.7 * own_y + 0.3 * wish * way_y - bodies[other, SPEED_Y]
        bias, share = _KEEP_RIGHT * max(-facing, 0.0), 0.8 if its_x or its_y else 1.3
        step_x, step_y = _sidestep(dx, dy, closing_x, closing_y, both + _PASSING * size, bias)
        aside_x, aside_y = aside_x + share * step_x, aside_y + share * step_y
    if dx * dx + dy * dy < (both + size) ** 2:
        distance = length(dx, dy) + 1e-9
        gap, coming = distance - both, -(dx * its_x + dy * its_y) / distance
        paces = length(own_x, own_y) + length(bodies[other, SPEED_X], bodies[other, SPEED_Y])
        push = _EDGING * max(1 - gap / (_ELBOW_ROOM * size + _LEG_ROOM * paces), 0.0) / distance
        apart_x, apart_y = apart_x - push * dx, apart_y - push * dy
        if outranked and facing < 0.5 and coming > 0.3 and gap < _GIVING_WAY * size:
            # Out of the other's line, and back if it must.
            urge = (1 - max(gap, 0.0) / (_GIVING_WAY * size)) * (coming - 0.3) / 0.7
            # With a lead towards its own way, so that one who is half across goes on.
            side = math.copysign(1.0, its_y * (dx - 0.5 * both * way_x) - its_x * (dy - 0.5 * both * way_y))
            back = 0.6 * max(-facing, 0.0) if wish > 0 else 0.3  # one who crosses would be swept along
            apart_x += 0.6 * urge * (back * its_x - side * its_y)
            apart_y += 0.6 * urge * (back * its_y + side * its_x)
            yielding = max(yielding, urge)
        sign = -1 if backs_out else 1
        if coming > 0.5 and sign * ahead > 0 and sign * facing < -0.3:
            driver = max(driver, bodies[other, RANK])
        if ahead > 0 and beside < both:
            leading = max(bodies[other, SPEED_X] * way_x + bodies[other, SPEED_Y] * way_y, 0.0)
            allowed = leading + (gap - _MARGIN * size - _HEADWAY * length(own_x, own_y)) / _CLOSING
            allowed = max(allowed, 0.0 if outranked else _INSISTING if facing < 0.5 else 0.1)
            fastest = min(fastest, allowed + wish * (beside / both) ** 4)
    return _Sight(crowding, fastest, aside_x, aside_y, apart_x, apart_y, yielding, driver)


@inlined
def _look_round(
    buckets: Buckets, throng: Throng, row: int, reach: float, polite: bool, wish: float, backs_out: bool
) -> _Sight:
    """Also list those that are close enough to touch."""
    bodies, shape, close = throng.bodies, buckets.shape, 0
    x, y, z, touching = bodies[row, X], bodies[row, Y], bodies[row, Z], bodies[row, RADIUS] + reach
    sight = max(_SIGHT * _size(bodies, row), touching) if polite else touching
    seen = _Sight(1e-3, math.inf, 0.0, 0.0, 0.0, 0.0, 0.0, -math.inf)
    left, right = cell_range(buckets, 0, x, sight)
    near, far = cell_range(buckets, 1, y, sight)
    for line in range(near, far):
        first, column = (line & (shape[1] - 1)) * shape[0], left
        while column < right:  # twice, where the grid wraps
            wrapped = column & (shape[0] - 1)
            run = min(right - column, shape[0] - wrapped)
            column += run
            for other in range(buckets.firsts[first + wrapped], buckets.firsts[first + wrapped + run]):
                squared = (bodies[other, X] - x) ** 2 + (bodies[other, Y] - y) ** 2
                if squared >= sight * sight or other == row:
                    continue
                if not -bodies[other, HEIGHT] < bodies[other, Z] - z < bodies[row, HEIGHT]:
                    continue
                if squared < touching * touching:
                    close = _list(throng, row, other, close, squared)
                if polite:
                    seen = _regard(bodies, row, other, wish, seen, backs_out)
    throng.counts[row] = close
    return seen


@inlined
def _round_discs(
    bodies: Floats, row: int, discs: Floats, speed_x: float, speed_y: float
) -> tuple[float, float]:
    """Change a velocity to pass what moves in the scene, which does none of the avoiding itself."""
    for disc in range(len(discs)):
        dx, dy = discs[disc, ag.DISC_X] - bodies[row, X], discs[disc, ag.DISC_Y] - bodies[row, Y]
        berth = discs[disc, ag.DISC_RADIUS] + bodies[row, RADIUS] + _DISC_PASSING
        is_near = dx * dx + dy * dy < (berth + _DISC_SIGHT) ** 2
        if is_near and is_in_the_way(discs, disc, bodies[row, Z], bodies[row, HEIGHT]):
            closing_x, closing_y = (
                speed_x - discs[disc, ag.DISC_SPEED_X],
                speed_y - discs[disc, ag.DISC_SPEED_Y],
            )
            step_x, step_y = _sidestep(dx, dy, closing_x, closing_y, berth, 0.0)
            distance = length(dx, dy) + 1e-9
            excess = (closing_x * dx + closing_y * dy) / distance - (distance - berth) / _CLOSING
            speed_x += 1.6 * step_x - max(excess, 0.0) * dx / distance
            speed_y += 1.6 * step_y - max(excess, 0.0) * dy / distance
    return speed_x, speed_y


@inlined
def _behind_traffic(
    bodies: Floats, row: int, discs: Floats, speed_x: float, speed_y: float
) -> tuple[float, float]:
    """Change a velocity to wait beside the lane of what comes too fast to dodge, unless already in it."""
    new_x, new_y = speed_x, speed_y
    for disc in range(len(discs)):
        pace = length(discs[disc, ag.DISC_SPEED_X], discs[disc, ag.DISC_SPEED_Y])
        if pace > _TRAFFIC and is_in_the_way(discs, disc, bodies[row, Z], bodies[row, HEIGHT]):
            way_x, way_y = discs[disc, ag.DISC_SPEED_X] / pace, discs[disc, ag.DISC_SPEED_Y] / pace
            dx, dy = bodies[row, X] - discs[disc, ag.DISC_X], bodies[row, Y] - discs[disc, ag.DISC_Y]
            both, aside = discs[disc, ag.DISC_RADIUS] + bodies[row, RADIUS], dx * way_y - dy * way_x
            if 0 < dx * way_x + dy * way_y < both + pace * _CROSSING:
                if abs(aside) < both:
                    return speed_x, speed_y
                out_x, out_y = way_y * aside / abs(aside), -way_x * aside / abs(aside)
                gap = abs(aside) - both - _DISC_PASSING
                excess = max(-(new_x * out_x + new_y * out_y) - gap / _CLOSING, 0.0)
                new_x, new_y = new_x + excess * out_x, new_y + excess * out_y
    return new_x, new_y


@inlined
def _capped(x: float, y: float, most: float) -> tuple[float, float]:
    share = most / max(length(x, y), most)
    return share * x, share * y


@inlined
def choose_velocity(
    agents: Agents, buckets: Buckets, throng: Throng, floor: Floor, discs: Floats, row: int, reach: float
) -> tuple[float, float]:
    """Return the velocity of one row, and list those that are within `reach` of its body."""
    bodies, agent = throng.bodies, buckets.order[row]
    wish, polite = length(agents.wishes[agent, 0], agents.wishes[agent, 1]), agents.polite[agent]
    seen = _look_round(buckets, throng, row, reach, polite, wish, bodies[row, RANK] > agents.ranks[agent])
    throng.driven[agent] = -math.inf
    if not polite:
        return agents.wishes[agent, 0], agents.wishes[agent, 1]
    x, y, radius, node = bodies[row, X], bodies[row, Y], bodies[row, RADIUS], int(agents.nodes[agent])
    way_x, way_y = bodies[row, WAY_X], bodies[row, WAY_Y]
    wall, out_x, out_y = room(floor, node, x, y)
    if seen.driver > agents.ranks[agent] and wall < 2 * radius:
        abreast, least = 3.1 * radius - wall, min(radius, wall) - floor.grid[2]
        if walk(floor, node, x, y, x + abreast * out_x, y + abreast * out_y, least) < 0:
            throng.driven[agent] = seen.driver - 1e-3

    speed = wish * max(weidmann(seen.crowding / (math.pi / 3 * _FELT_LONG * _FELT_WIDE)), _SHUFFLE)
    if wall > _STAIR_SIGHT or out_x * way_x + out_y * way_y > -0.5:
        rise = rise_to(
            floor, x + _STAIR_SIGHT * way_x, y + _STAIR_SIGHT * way_y, bodies[row, Z], _STAIR_SIGHT
        )
        speed /= 1 + _STAIR_TOLL * rise / _STAIR_SIGHT * (0.5 + 0.5 * rise / _STAIR_SIGHT)
    forwards = min(speed, seen.fastest) * (1 - seen.yielding)
    aside_x, aside_y = _capped(seen.aside_x, seen.aside_y, 0.6 * speed + 0.1)
    new_x, new_y = _capped(forwards * way_x + aside_x, forwards * way_y + aside_y, speed + 0.05)
    new_x, new_y = _round_discs(bodies, row, discs, new_x + seen.apart_x, new_y + seen.apart_y)
    new_x, new_y = _behind_traffic(bodies, row, discs, new_x, new_y)
    # It does not close in on a wall faster than the gap allows.
    excess = max(
        -(new_x * out_x + new_y * out_y) - (wall - radius - _MARGIN * _size(bodies, row)) / _CLOSING, 0.0
    )
    new_x, new_y = _capped(
        new_x + excess * out_x, new_y + excess * out_y, max(1.4 * agents.speeds[agent], wish)
    )
    kept = math.exp(-STEP / _RESPONSE)
    return new_x + kept * (bodies[row, SPEED_X] - new_x), new_y + kept * (bodies[row, SPEED_Y] - new_y)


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
