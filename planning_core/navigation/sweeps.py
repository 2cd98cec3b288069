"""The loops of a survey that go over Spans. A Stature here is in an adult's metres."""

import math

from ..arrays import Floats, Ints, Mask
from ..compiled import kernel, subroutine
from .ground import Stature
from .spans import CELL, FLOOR, GENTLE, HIGH, LOW, PARTS, TOP, Spans

LEVEL = 0.2  # the most by which the two sides of a jump differ, and the height from which a thing is jumped
WALL, LOW_CEILING, CEILING_TO_DUCK = range(3)
BEVEL = 2  # steep cells in a row that a step crosses
_WAYS = (1, 0), (-1, 0), (0, 1), (0, -1), (1, 1), (1, -1), (-1, 1), (-1, -1)
_DEEPEST_HURDLE = 0.55  # of a leap
_EVEN = 3e-5  # from cell to cell, which adds up to less than 1 mm in 3 m


@subroutine
def jump_headroom(stature: Stature) -> float:
    return stature.upright + 0.6 * stature.hurdle


@subroutine
def _floor_near(spans: Spans, x: int, y: int, height: float, tolerance: float, step: float) -> int:
    """Return the floor of a cell that can be stood on near a height, or -1."""
    span = spans.heads[x, y]
    while span >= 0:
        floor = spans.levels[span, FLOOR]
        if abs(floor - height) <= tolerance and spans.levels[span, TOP] - floor <= step:
            break
        span = spans.links[span]
    return int(span)


@subroutine
def _highest(spans: Spans, x: int, y: int, below: float) -> float:
    """Return how high the things in a cell reach that begin below a height."""
    span, highest = spans.heads[x, y], -math.inf
    while span >= 0:
        if spans.levels[span, LOW] < below:
            highest = max(highest, spans.levels[span, HIGH])
        span = spans.links[span]
    return highest


@kernel
def flood(
    spans: Spans,
    stature: Stature,
    marked: Mask,
    queue: Ints,
    count: int,
    parents: Ints,
    layer: Ints,
    once: bool,
) -> bool:
    """Spread over the floors by steps and jumps, breadth first. Tell whether two were reached in one cell.

    Args:
        marked: (X, Y) where a jump may be of any length.
        queue: (N, 2) spans and their flat cells. The first `count` are given, and the rest are those reached.
        parents: (N,) for each span, the row of the queue from which it was reached. Below -1 until it is.
        layer: (X, Y) the first floor that is reached in each cell. -1 until one is.
        once: Whether to pass over cells that have a floor already.
    """
    (width, depth), overlaps, row = layer.shape, False, -1
    farthest = 1.1 * stature.leap / CELL + 2  # a gap may lie between two of the directions
    while (row := row + 1) < count:
        if spans.slopes[queue[row, 0]] != GENTLE and parents[queue[row, 0]] >= 0:
            continue
        height = spans.levels[queue[row, 0], FLOOR]
        is_rim = False
        for way in range(8):
            if way == 4 and not is_rim:  # the diagonals are only for jumps
                break
            way_x, way_y = _WAYS[way]
            x, y = divmod(queue[row, 1], depth)
            walked, flown, is_jump = 0, 0.0, False
            while walked <= BEVEL and flown <= farthest:
                x, y = x + way_x, y + way_y
                if not (0 <= x < width and 0 <= y < depth):
                    break
                span = _floor_near(spans, x, y, height, LEVEL if is_jump else stature.step, stature.step)
                if span < 0:
                    if _highest(spans, x, y, height + stature.upright) > height + stature.hurdle:
                        break
                    flown += 0.0 if marked[x, y] else math.hypot(way_x, way_y)
                    is_jump = is_rim = True
                    continue
                if way >= 4 and not is_jump:
                    break
                if parents[span] < -1 and not (once and layer[x, y] >= 0):
                    if layer[x, y] < 0:
                        layer[x, y] = span
                    else:
                        overlaps = True
                    parents[span], queue[count, 0], queue[count, 1] = row, span, x * depth + y
                    count += 1
                if spans.slopes[span] == GENTLE:
                    break
                walked += 1
    return overlaps


@subroutine
def _outwards(heights: Floats, x: int, y: int) -> tuple[float, float]:
    """Return the direction from a cell across the edge of its level, with a length of 1 on its main axis."""
    way_x, way_y = 0, 0
    for i in range(max(x - 3, 0), min(x + 4, heights.shape[0])):
        for j in range(max(y - 3, 0), min(y + 4, heights.shape[1])):
            if (i - x) ** 2 + (j - y) ** 2 <= 10 and not abs(heights[i, j] - heights[x, y]) <= LEVEL:
                way_x += i - x
                way_y += j - y
    longer = max(abs(way_x), abs(way_y), 1)
    return way_x / longer, way_y / longer


@kernel
def find_jumps(
    spans: Spans, stature: Stature, box: Ints, heights: Floats, rim: Ints, flights: Floats
) -> None:
    """Look straight across from each of (R, 2) cells for another side, and note the height in between.

    `heights` and `flights` cover the box, and are NaN where nobody walks or jumps.
    """
    for row in range(len(rim)):
        x, y = rim[row, 0], rim[row, 1]
        way_x, way_y = _outwards(heights, x, y)
        # A diagonal can slip between the cells of a narrow gap.
        for _ in range(2):
            if way_x == way_y == 0 or _look_across(spans, stature, box, heights, flights, x, y, way_x, way_y):
                break
            way_x, way_y = (way_x, 0.0) if abs(way_x) >= abs(way_y) else (0.0, way_y)


@subroutine
def _look_across(
    spans: Spans,
    stature: Stature,
    box: Ints,
    heights: Floats,
    flights: Floats,
    x: int,
    y: int,
    way_x: float,
    way_y: float,
) -> bool:
    """Follow one line of `find_jumps`, and tell whether it left the ground."""
    (width, depth), height = heights.shape, heights[x, y]
    stride, lead, crossed, raised, walkable = CELL * math.hypot(way_x, way_y), 0, 0, 0, 0
    while lead <= 2 and (crossed - 0.7) * stride <= stature.leap:
        ahead = lead + crossed + 1
        i, j = math.floor(x + 0.5 + ahead * way_x), math.floor(y + 0.5 + ahead * way_y)
        if not (0 <= i < width and 0 <= j < depth):
            break
        if abs(heights[i, j] - height) <= LEVEL:
            if not crossed:
                lead += 1
                continue
            for over in range(lead + 1, ahead):
                cell = math.floor(x + 0.5 + over * way_x), math.floor(y + 0.5 + over * way_y)
                level = height + (heights[i, j] - height) * (over - lead) / (crossed + 1)
                if not flights[cell] >= level:
                    flights[cell] = level
            break
        rise = _highest(spans, box[0] + i, box[2] + j, height + jump_headroom(stature)) - height
        crossed, raised = crossed + 1, raised + (rise > LEVEL)
        # What is broad enough to be walked along is left for that.
        walkable += not math.isnan(heights[i, j])
        if (
            rise > stature.hurdle
            or (raised - 1.5) * stride > _DEEPEST_HURDLE * stature.leap
            or walkable * stride > 2 * stature.radius
        ):
            break
    return crossed > 0


@kernel
def grow_obstacles(
    spans: Spans,
    stature: Stature,
    box: Ints,
    heights: Floats,
    harmless: Floats,
    reach: float,
    distances: Floats,
    even: Mask,
) -> None:
    """Measure how far each cell's centre is from things, seen from above. All arrays cover the box.

    Args:
        heights: Of the ground, or NaN.
        harmless: The height up to which what is in a cell is ground, or is jumped.
        distances: (3, X, Y) to the nearest WALL, LOW_CEILING and CEILING_TO_DUCK, if within `reach`.
        even: Set where the ground is level, and nothing is on it or over it.
    """
    (width, depth), levels, cells = heights.shape, spans.levels, int(reach / CELL + 0.5)
    for x in range(width):
        for y in range(depth):
            own, span = heights[x, y], spans.heads[box[0] + x, box[2] + y]
            even[x, y] = not math.isnan(own)
            while span >= 0:
                low, high = levels[span, LOW], levels[span, HIGH]
                if high > own + _EVEN and low < own + 1.5 * stature.upright:
                    even[x, y] = False
                if high > harmless[x, y] and not low > own + stature.upright + 2 * stature.step:
                    for i in range(max(x - cells, 0), min(x + cells + 1, width)):
                        for j in range(max(y - cells, 0), min(y + cells + 1, depth)):
                            room = low - heights[i, j]
                            if room < stature.upright and high - heights[i, j] > stature.step:
                                kind = int(room >= stature.crawling) + int(room >= stature.ducked)
                                nearest = distances[kind, i, j]
                                distances[kind, i, j] = _nearer(spans.corners[span], i - x, j - y, nearest)
                span = spans.links[span]
            for i, j in ((x - 1, y), (x + 1, y), (x, y - 1), (x, y + 1)):
                if 0 <= i < width and 0 <= j < depth and not abs(heights[i, j] - own) <= _EVEN:
                    even[x, y] = False


@subroutine
def _nearer(corners: int, x: int, y: int, known: float) -> float:
    """Return the distance from a span's corners to the centre of a cell so far away, if that is less."""
    least = (known / CELL) ** 2
    if max(abs(x) - 0.5, 0.0) ** 2 + max(abs(y) - 0.5, 0.0) ** 2 >= least:
        return known
    for across in range(PARTS):
        strip = (corners >> (PARTS * across)) & (2**PARTS - 1)
        if strip:
            for along in range(PARTS):
                if (strip >> along) & 1:
                    offset_x, offset_y = x + 0.5 - (across + 0.5) / PARTS, y + 0.5 - (along + 0.5) / PARTS
                    least = min(least, offset_x**2 + offset_y**2)
    return CELL * math.sqrt(least)
