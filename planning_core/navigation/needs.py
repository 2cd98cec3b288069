"""Tell what each cell of a window asks of whoever is on it. Lengths are an adult's metres."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from ..arrays import Floats, Ints, Mask
from .edits import Region
from .ground import Stature
from .machine import BLOCKED, CRAWL, DUCK, JUMP, NARROW, STAIRS
from .spans import CEILING, CELL, FLOOR, GENTLE, STEEPEST, TOP, Spans, Window, bounds
from .sweeps import (
    BEVEL,
    CEILING_TO_DUCK,
    LEVEL,
    LOW_CEILING,
    WALL,
    find_jumps,
    grow_obstacles,
    jump_headroom,
)

MOST_PLAIN = 3.0
_DROP, _NARROW, _FEET, _ROUND_STAIRS = 0.2, 0.2, 0.22, 0.3  # by which things are grown
_RISER, _LONGEST_TREAD = 0.06, 7  # the lowest; and in cells along an axis
_STEEP, _CRAWLED = np.tan(np.radians([22, 12]))
_THIN = 4  # cells. What is narrower than so many cannot be stepped on.
_CROSS = ndimage.generate_binary_structure(2, 1)


class Patch(NamedTuple):
    """A window of a Ground."""

    needs: Ints
    heights: Floats  # where there is no ground, that of the nearest
    plain: Floats


def influence(stature: Stature) -> int:
    """Return over how many cells a change can be felt."""
    return int(max(MOST_PLAIN, stature.leap + stature.radius + 1) / CELL) + 3


def floor_levels(spans: Spans, layer: Ints) -> Floats:
    """Return (X, Y, 5) levels for (X, Y) spans, NaN where there is none."""
    levels: Floats = spans.levels.take(layer.clip(0), axis=0)
    levels[layer < 0] = np.nan
    return levels


def classify(spans: Spans, layer: Ints, stature: Stature, regions: Sequence[Region], window: Window) -> Patch:
    """Rate the cells of a window. Those within `influence` of a side that is not the map's may be wrong.

    The Regions are in the units of the Spans.
    """
    box, levels = bounds(window), floor_levels(spans, layer[window])
    floors, is_steep = levels[..., FLOOR], spans.slopes[layer[window]] != GENTLE
    for _ in range(BEVEL):  # what is steep and leads to nothing is the flank of an obstacle
        floors = np.where(is_steep & ndimage.maximum_filter(np.isnan(floors), 3), np.nan, floors)
    walked = _without_hurdles(floors, np.where(np.isnan(floors), np.nan, levels[..., TOP]))
    flights = _flights(spans, stature, box, walked)
    heights = np.where(np.isnan(flights), walked, flights)
    marked = _marked(regions, window, heights, stature)
    if "jump" in marked:
        flights = np.where(marked["jump"], _nearest(np.where(marked["jump"], np.nan, walked)), flights)
        heights = np.where(np.isnan(flights), walked, flights)
    flown = ~np.isnan(flights)

    distances, even = _distances(spans, stature, box, heights, flown)
    stairs, uneven, cliffs = _relief(np.where(flown, np.nan, heights), stature)
    # The edge of the ground at a wall is no drop, and the wall is known more exactly.
    edges = (_rim(heights, stature.step) | cliffs) & (distances[WALL] > np.where(flown, 3, 1.8) * CELL)
    room = np.minimum(distances[WALL] - stature.radius, _distance_to(edges) + 0.4 * CELL - _DROP)
    # A wall's upper part is a ceiling too, and must not seem to be nearer than its foot.
    crawled, ducked = distances[[LOW_CEILING, CEILING_TO_DUCK]] < stature.radius - 0.2 * CELL
    jumped = _distance_to(flown) < _FEET + 0.4 * CELL
    posture = np.select([crawled, ducked], [CRAWL, DUCK], 0) | JUMP * jumped
    blocked = np.isnan(heights) | (room < 0)
    unfit = jumped & (crawled | ducked | (levels[..., CEILING] - heights < jump_headroom(stature)))
    unfit |= crawled & uneven
    for passage, bit in (("duck", DUCK), ("crawl", CRAWL), ("jump", JUMP)):
        if (inside := marked.get(passage)) is not None:
            posture[inside], unfit[inside] = bit, (jumped & (bit != JUMP))[inside]
            stairs &= ~inside | (bit == DUCK)
    if "forbidden" in marked:
        room = np.minimum(room, _distance_to(marked["forbidden"]) - 0.4 * CELL - stature.radius)
    needs = posture | STAIRS * stairs | NARROW * (room < _NARROW)
    needs[blocked | unfit | (room < 0)] = BLOCKED
    # From anywhere in one cell to anywhere in another is up to a diagonal less than between their centres.
    plain = (_distance_to(~even | flown) - np.sqrt(2) * CELL).clip(0, MOST_PLAIN)
    return Patch(needs.astype(np.uint8), _or(_nearest(heights), 0), plain)


def _distance_to(cells: Mask) -> Floats:
    distances: Floats = (
        CELL * ndimage.distance_transform_edt(~cells) if cells.any() else np.full(cells.shape, np.inf)
    )
    return distances


def _nearest(heights: Floats) -> Floats:
    """Fill NaNs from the nearest cell that has none."""
    missing = np.isnan(heights)
    if missing.all() or not missing.any():
        return heights
    sources = ndimage.distance_transform_edt(missing, return_distances=False, return_indices=True)
    return heights[tuple(sources)]


def _or(heights: Floats, default: float) -> Floats:
    return np.where(np.isnan(heights), np.float32(default), heights)


def _without_hurdles(floors: Floats, tops: Floats) -> Floats:
    """Take out of the ground what is low enough for a step but too thin, and keep thresholds in it."""
    sunk = ndimage.minimum_filter(_or(floors, np.inf), _THIN, mode="nearest")
    # It is widened by two more cells, or the corners of what is broad would be thin.
    broad = ndimage.maximum_filter(sunk, _THIN + 4, mode="nearest", origin=_THIN % 2 - 1)
    return np.where(tops - broad > LEVEL, np.nan, floors)


def _rim(heights: Floats, step: float) -> Mask:
    """Find the ground that has none beside it, or only more than a step below."""
    rim: Mask = (
        heights - ndimage.minimum_filter(_or(heights, -np.inf), footprint=_CROSS, mode="nearest") > step
    )
    return rim


def _flights(spans: Spans, stature: Stature, box: Ints, walked: Floats) -> Floats:
    """Return the height of the sides where a jump passes over, and NaN elsewhere."""
    flights = np.full_like(walked, np.nan)
    rim = np.argwhere(_rim(walked, stature.step) | _rim(-walked, stature.step))
    # Nobody takes off from a slope, where most of the ground near a cell is at another height.
    near = (rim[:, None] + np.indices((5, 5)).reshape(2, -1).T - 2).clip(0, np.array(walked.shape) - 1)
    rises = np.abs(walked[near[..., 0], near[..., 1]] - walked[rim[:, :1], rim[:, 1:]])
    rim = rim[(rises <= 0.8 * _RISER).sum(1) > 0.6 * (rises <= stature.step).sum(1)]
    find_jumps(spans, stature, box, walked, np.ascontiguousarray(rim), flights)
    if np.isnan(flights).all():
        return flights
    # Lines that fan out leave cells between them, and beside a wall they go astray.
    is_between = ndimage.minimum_filter(ndimage.maximum_filter(~np.isnan(walked), 7), 7)
    for allowed in (True, is_between, is_between):
        beside = ndimage.maximum_filter(_or(flights, -np.inf), 3)
        missed = np.isnan(flights) & np.isfinite(beside) & ~(np.abs(walked - beside) <= stature.step)
        flights = np.where(missed & allowed, beside, flights)
    return flights


def _distances(
    spans: Spans, stature: Stature, box: Ints, heights: Floats, flown: Mask
) -> tuple[Floats, Mask]:
    reach = stature.radius + _NARROW + 0.01
    lowest = ndimage.minimum_filter(_or(heights, np.inf), footprint=_CROSS, mode="nearest")
    is_near = ndimage.maximum_filter(~np.isnan(heights), 2 * int(reach / CELL + 0.5) + 1)
    harmless = np.where(np.isinf(lowest) & is_near, -np.inf, lowest + stature.step)
    if flown.any():  # a hurdle's ends may be in a wall, where nothing is flown
        sides = ndimage.maximum_filter(np.where(flown, heights, -np.inf), 5)
        jumped = np.maximum(harmless, sides + stature.hurdle + LEVEL / 4)
        harmless = np.where(flown | np.isnan(heights), jumped, harmless)
    distances, even = np.full((3, *heights.shape), reach), np.empty(heights.shape, bool)
    grow_obstacles(spans, stature, box, heights, harmless.astype(np.float32), reach, distances, even)
    return distances, even


def _relief(heights: Floats, stature: Stature) -> tuple[Mask, Mask, Mask]:
    """Return where the ground asks for short steps, where it is too uneven to crawl, and where too steep."""
    stairs, risers, cliffs = np.zeros((3, *heights.shape), bool)
    grades = []
    for axis in range(2):
        rises = np.diff(heights, axis=axis, append=np.float32(np.nan))
        rises[~(np.abs(rises) <= stature.step)] = 0
        before, after = np.roll(rises, 1, axis), np.roll(rises, -1, axis)
        lasts = (before * rises > 0) & (after * rises > 0)
        grades.append(lasts * np.minimum(np.abs(rises), np.minimum(np.abs(before), np.abs(after))) / CELL)
        cliffs |= np.abs(before + rises) > stature.step + _RISER
        # A riser stands out from the slope round it, and one that is bevelled is still just one.
        sharp = np.abs(rises) - np.minimum(np.abs(before), np.abs(after)) > 0.5 * _RISER
        others = np.abs(np.arange(-_LONGEST_TREAD, _LONGEST_TREAD + 1)) > 1
        for sign in (1, -1):
            if (steps := sharp & (sign * rises >= _RISER - 1e-4)).any():
                follows = ndimage.maximum_filter(steps, footprint=np.expand_dims(others, 1 - axis))
                steps, risers = steps & (follows | (sign * rises > LEVEL + 0.02)), risers | steps
                stairs |= steps | np.roll(steps, 1, axis)
    grade = np.hypot(*grades)
    return (
        _distance_to(stairs | (grade > _STEEP)) <= _ROUND_STAIRS + 1e-6,
        _distance_to(risers | (grade > _CRAWLED)) <= stature.radius,
        cliffs | (grade > 1.1 * np.tan(STEEPEST)),
    )


def footprint(region: Region, shape: Sequence[int]) -> Window:
    """Return the cells of a map that a Region, in the units of Spans, may cover."""
    middle, half = region.placement[:2, 3], np.abs(region.placement[:2, :3]).sum(1) + 1
    low, high = np.clip([middle - half, middle + half + 1], 0, shape).astype(int).tolist()
    return slice(low[0], high[0]), slice(low[1], high[1])


def _marked(regions: Sequence[Region], window: Window, heights: Floats, stature: Stature) -> dict[str, Mask]:
    """Return, for each passage that has any, the cells on which a body would be in its Regions."""
    marked: dict[str, Mask] = {}
    ground = _nearest(heights) if regions else heights
    for passage, original in regions:
        placement = original.copy()
        placement[:2, 3] -= window[0].start, window[1].start
        part = footprint(Region(passage, placement), heights.shape)
        inverse = np.linalg.inv(placement)
        feet = np.dstack([*(np.mgrid[part] + 0.5), ground[part]]) @ inverse[:3, :3].T + inverse[:3, 3]
        # A box is at least a cell thick, so that none lies between the centres.
        half = np.maximum(0.5 * np.abs(inverse[:3, :2]).sum(1), 1)
        up = np.where(inverse[:3, 2] == 0, 1e-12, inverse[:3, 2])
        ends = np.sort([(-half - feet) / up, (half - feet) / up], axis=0)
        inside = ends[0].max(-1).clip(-0.05) <= ends[1].min(-1).clip(None, stature.upright)
        if inside.any():
            marked.setdefault(passage, np.zeros(heights.shape, bool))[part] |= inside
    return marked
