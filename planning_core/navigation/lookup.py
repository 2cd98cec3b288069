"""Reverse path lookup: from the nodes that end near a goal, back to the root."""

import math
from typing import NamedTuple

import numpy as np

from ..arrays import Floats, Ints
from ..compiled import subroutine
from .landing import LANDING_RADIUS, MISS_PRICE, TWIST_PRICE, land
from .machine import BLOCKED
from .probing import needs_under, obstacle_to
from .records import Frame, Record, Records, Setting, advance, as_int, frame_of, layout, wrapped

# Seen from its root, in steps of UNIT and of ANGLE. Lookups lay out the exact junctions again.
NODE = layout(f4="cost", i4="parent", i2="x y yaw move")
# `half` is the number of its goal cells to each side, and `reach` how far it covers well.
ROOT = layout(f8="reach overhead", i8="half offset")
UNIT, ANGLE = 0.005, math.pi / 32768
GOAL_CELL, ENVIRONMENT_CELL = 0.5, 0.25
DEEPEST = 64  # moves from a root; a power of two

_SUB_GOAL_RADIUS = 0.8  # wide enough to hold the end of some whole stride
_BEYOND = 2.5  # how far past the sub-goal the way is looked at, to tell which ends lead on well
_SWERVE_PRICE = 0.5  # of a square radian between an end's heading and the way on
_LAST_STAMP = 65534


class Tree(NamedTuple):
    """For each gait, the cheapest ways from it to everywhere near. Lengths are the standard figure's."""

    roots: Records
    # In the order of the goal gridmap, and in each cell by how much more they cost than a straight line.
    nodes: Records
    goals: Ints  # the goal gridmap: each cell's first node. A root has a layer for moving and for standing.
    # What one lookup has learnt. Its stamp means blocked, and one more means free; others are out of date.
    environment: Ints  # (N, N) uint16, the environment gridmap, round the root
    verdicts: Ints  # (nodes,) uint16
    stamp: Ints  # (1,)
    chain: Ints  # (DEEPEST,) room for the nodes of one path

    @property
    def nbytes(self) -> int:
        return sum(array.nbytes for array in self)


@subroutine
def _is_walled(needs: Ints, environment: Ints, stamp: int, node: Record, place: Frame) -> bool:
    """Tell whether a node's cell of the environment gridmap is in an obstacle. It is mapped on first use.

    `place` is the root among the Ground's cells, and the cosine and sine that take lengths there.
    """
    half = len(environment) // 2
    column, row = (
        int(node.x * (UNIT / ENVIRONMENT_CELL) + half),
        int(node.y * (UNIT / ENVIRONMENT_CELL) + half),
    )
    if environment[column, row] < stamp:
        u, v, cos, sin = place
        environment[column, row] = stamp
        for corner in range(4):
            x, y = (
                (column - half + (corner & 1)) * ENVIRONMENT_CELL,
                (row - half + (corner >> 1)) * ENVIRONMENT_CELL,
            )
            if not needs_under(needs, u + cos * x - sin * y, v + sin * x + cos * y) & BLOCKED:
                environment[column, row] = stamp + 1
                break
    return environment[column, row] == stamp


@subroutine
def _sees(trip: Record, needs: Ints, at: Record, point: Floats) -> bool:
    """Tell whether a junction is on the same side of every wall as a point close by."""
    u, v = (at.x - trip.left) * trip.density, (at.y - trip.low) * trip.density
    du, dv = (point[0] - at.x) * trip.density, (point[1] - at.y) * trip.density
    count = int(max(abs(du), abs(dv))) + 1
    walled = 0
    for index in range(1, count):
        walled += needs_under(needs, u + du * index / count, v + dv * index / count) >= BLOCKED
    return walled < 2


@subroutine
def _lay_out(
    setting: Setting, tree: Tree, node: int, place: Frame, steps: Records, point: Floats, landing: bool
) -> int:
    """Write the way to a node after steps[0], and return its number of moves.

    That is 0 if it is blocked, or neither lands nor leads on to a point.
    """
    trip, stamp, chain, verdicts = setting.trip[0], tree.stamp[0], tree.chain, tree.verdicts
    count, blocked = 0, 0
    while tree.nodes[node].parent >= 0 and not blocked:
        chain[count] = node
        count += 1
        if verdicts[node] == stamp or _is_walled(
            setting.needs, tree.environment, stamp, tree.nodes[node], place
        ):
            blocked = count
        node = tree.nodes[node].parent
    for index in range(0 if blocked else count):
        node, at, to = chain[count - 1 - index], steps[index], steps[index + 1]
        to.move = tree.nodes[node].move
        move, frame = setting.moves[to.move], frame_of(trip, at)
        if verdicts[node] < stamp and obstacle_to(setting, move, at, frame, trip.slowness):
            blocked = count - index
            break
        verdicts[node] = stamp + 1
        advance(trip, move, at, frame, to)
    for index in range(blocked):
        verdicts[chain[index]] = stamp
    if blocked or not count:
        return 0
    if landing:
        return count * (land(setting, steps[: count + 1], np.inf) < np.inf)
    return count * _sees(trip, setting.needs, steps[count], point)


@subroutine
def _ahead(way: Floats, index: int, metres: float) -> int:
    length = way[index, 2] + metres
    while index < len(way) - 1 and way[index, 2] < length:
        index += 1
    return index


@subroutine
def _note_progress(way: Floats, steps: Records, count: int) -> None:
    """Set the `place` of junctions 1 to `count`: how far they have got along the way."""
    for index in range(1, count + 1):
        step, place, least = steps[index], steps[index - 1].place, np.inf
        for other in range(place, len(way)):
            distance = math.sqrt((way[other, 0] - step.x) ** 2 + (way[other, 1] - step.y) ** 2)
            if distance < least:
                step.place, least = other, distance
            elif way[other, 2] - way[step.place, 2] > 1.0 + least:
                break


@subroutine
def look_up(
    setting: Setting, tree: Tree, way: Floats, steps: Records, metres: float, tolerance: float
) -> tuple[float, int]:
    """Find the best path from steps[0] to the sub-goal so far along the way, or to the goal for infinity.

    Returns its regret and its number of moves, and writes their junctions. The regret is the cost beyond
    a straight line's, with what the end bodes for the way on. No path below `tolerance` gives 0 moves.
    """
    trip, at = setting.trip[0], steps[0]
    root, landing, rate = tree.roots[at.gait], metres == np.inf, trip.rate * trip.size
    if tree.stamp[0] >= _LAST_STAMP:
        tree.stamp[0] = 0
        tree.verdicts.fill(0)
        tree.environment.fill(0)
    tree.stamp[0] += 2
    cos, sin, _, _ = frame_of(trip, at)
    place = (
        (at.x - trip.left) * trip.density,
        (at.y - trip.low) * trip.density,
        cos * trip.density,
        sin * trip.density,
    )
    cos, sin = cos / trip.size**2, sin / trip.size**2
    sub_goal = _ahead(way, as_int(at.place), metres)
    beyond = _ahead(way, sub_goal, _BEYOND * trip.size)
    dx, dy = way[sub_goal, 0] - at.x, way[sub_goal, 1] - at.y
    x, y = cos * dx + sin * dy, cos * dy - sin * dx
    dx, dy = way[beyond, 0] - at.x, way[beyond, 1] - at.y
    aim_x, aim_y = cos * dx + sin * dy, cos * dy - sin * dx
    radius, straight = LANDING_RADIUS if landing else _SUB_GOAL_RADIUS, math.sqrt(aim_x**2 + aim_y**2)
    onward, side = math.atan2(aim_y - y, aim_x - x), 2 * root.half
    best, least = as_int(-1), rate * straight + tolerance
    column, row = int(x / GOAL_CELL + root.half), int(y / GOAL_CELL + root.half)
    for cell in range(50):
        # From the middle outwards, and moving ends first, so that good ones soon rule out the rest.
        u, v, standing = column + _OFFSETS[cell % 25, 0], row + _OFFSETS[cell % 25, 1], cell // 25
        dx, dy = (u + 0.5 - root.half) * GOAL_CELL - x, (v + 0.5 - root.half) * GOAL_CELL - y
        if min(u, v) < 0 or max(u, v) >= side or standing < landing or dx * dx + dy * dy > radius * radius:
            continue
        first = root.offset + (standing * side + u) * side + v
        for number in range(tree.goals[first], tree.goals[first + 1]):
            node = tree.nodes[number]
            node_x, node_y = UNIT * node.x, UNIT * node.y
            if node.cost + rate * (straight - math.sqrt(node_x**2 + node_y**2)) >= least:
                break
            left = rate * math.sqrt((aim_x - node_x) ** 2 + (aim_y - node_y) ** 2)
            if landing:
                turn = abs(wrapped(trip.heading - at.yaw - ANGLE * node.yaw)) * trip.oriented
                score = node.cost + MISS_PRICE * left + TWIST_PRICE * turn
            else:
                score = node.cost + left + _SWERVE_PRICE * wrapped(onward - ANGLE * node.yaw) ** 2
                score += tree.roots[setting.moves[node.move].target].overhead
            if score >= least:
                continue
            if _lay_out(setting, tree, as_int(number), place, steps, way[sub_goal], landing):
                best, least = number, score
    if best < 0:
        return np.inf, 0
    count = _lay_out(setting, tree, best, place, steps, way[sub_goal], landing)
    _note_progress(way, steps, count)
    return least - rate * straight, count


_OFFSETS = np.array(sorted(np.ndindex(5, 5), key=lambda cell: math.dist(cell, (2, 2)))) - 2
