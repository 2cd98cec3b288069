"""Collision checks of a Linkage's capsules against the World and each other, at states and along edges."""

import math
from typing import NamedTuple

import numpy as np

from ..arrays import Floats, Ints
from ..compiled import inlined, kernel, subroutine
from ..geometry.bvh import TriangleTree, any_touches, nearest_triangle
from ..geometry.distances import segment_to_segment
from ..geometry.vectors import along, clamp, dot, length, load, minus, store
from ..simd import as_packs, room_for_packs
from .linkage import (
    COORDINATE,
    DRIVES,
    KNEE_COORDINATE,
    OFFSET,
    PARENT,
    PELVIS,
    SLIDE,
    SOLVED,
    SQUARED_MEAN,
    TURN,
    WORLD,
    Linkage,
    carried,
    mass_centre,
    place_links,
)

# A check returns CLEAR, UNBALANCED, a capsule's index (it hits the world) or C plus a pair's index.
CLEAR, UNBALANCED = -1, -2

# Columns of Collider.capsules. A radius of 0 exempts a capsule from checks against the world.
RADIUS, HALF_LENGTH = 6, 7
# Columns of Collider.sweep: a capsule's ends and distance when last measured, then per-step values.
_MEASURED, _BEFORE, _AFTER, _CURVATURE, _TRAVEL = 6, 7, 8, 9, 10
_SMALLEST_STEP = 1e-5


class Collider(NamedTuple):
    """A linkage with capsules, the pairs of them to keep apart, and a region to balance over."""

    linkage: Linkage
    capsule_links: Ints  # (C,)
    capsules: Floats  # (C, 8) both ends relative to the link's origin, radius, half length
    pairs: Ints  # (P, 2)
    pair_distances: Floats  # (P,) least allowed distance between the two axes
    support: Floats  # (H, 3) the centre of mass keeps a x + b y + c <= 0 for each row
    frames: Floats  # scratch from here on: (L, 7)
    ends: Floats  # (2, C, 6)
    sweep: Floats  # (max(C, L), 13)
    between: Floats  # (n,)
    packed_between: Floats  # (n, WIDTH)
    packed_places: Floats  # (L + C, 7, WIDTH) frames, then capsule ends


def make_collider(
    linkage: Linkage,
    coordinates: int,
    capsule_links: Ints,
    ends: Floats,
    radii: Floats,
    pairs: Ints,
    pair_distances: Floats,
    support: Floats | None = None,
) -> Collider:
    """Assemble a Collider. `ends` is (C, 2, 3), relative to each capsule's link at the reference."""
    count, links = len(radii), len(linkage.links)
    half_lengths = 0.5 * np.linalg.norm(ends[:, 1] - ends[:, 0], axis=1)
    return Collider(
        linkage,
        np.array(capsule_links, np.int64),
        np.column_stack([ends.reshape(count, 6), radii, half_lengths]),
        np.array(pairs, np.int64, order="C").reshape(-1, 2),
        np.array(pair_distances, float),
        np.zeros((0, 3)) if support is None else np.array(support, float, order="C"),
        np.empty((links, 7)),
        np.empty((2, count, 6)),
        np.empty((max(count, links), 13)),
        np.empty(coordinates),
        room_for_packs(coordinates),
        room_for_packs(links + count, 7),
    )


@inlined
def _place_capsule(collider: Collider, frames: Floats, capsule: int, ends: Floats) -> None:
    link = collider.capsule_links[capsule]
    first = carried(frames, link, load(collider.capsules, capsule, 0))
    second = carried(frames, link, load(collider.capsules, capsule, 3))
    store(ends, capsule, 0, first)
    store(ends, capsule, 3, second)


@subroutine
def place_capsules(collider: Collider, q: Floats, ends: Floats) -> None:
    """Fill (C, 6) world-space capsule ends, and the collider's link frames."""
    place_links(collider.linkage, q, collider.frames, 0, len(collider.frames))
    for capsule in range(len(collider.capsules)):
        _place_capsule(collider, collider.frames, capsule, ends)


@inlined
def pair_distance(
    capsules: Floats, ends: Floats, first: int, second: int, limit: float
) -> tuple[float, float, float]:
    """Return the distance between two capsules' axes, up to `limit`, and the nearest fraction of each."""
    a, b = load(ends, first, 0), load(ends, second, 0)
    u, v = minus(load(ends, first, 3), a), minus(load(ends, second, 3), b)
    apart = minus(along(a, u, 0.5), along(b, v, 0.5))
    bound = limit + capsules[first, HALF_LENGTH] + capsules[second, HALF_LENGTH]
    if not dot(apart, apart) < bound * bound:
        return limit, 0.0, 0.0
    squared, s, t = segment_to_segment(a, u, b, v)
    return min(math.sqrt(squared), limit), s, t


@inlined
def _is_balanced(collider: Collider, frames: Floats) -> bool:
    support = collider.support
    if len(support):
        x, y, _ = mass_centre(collider.linkage.links, frames)
        for side in range(len(support)):
            if dot(load(support, side, 0), (x, y, 1.0)) > 0.0:
                return False
    return True


@subroutine
def interpolate(start: Floats, end: Floats, fraction: float, result: Floats) -> None:
    for index in range(len(result)):
        result[index] = start[index] + fraction * (end[index] - start[index])


@inlined
def check_state(collider: Collider, tree: TriangleTree, q: Floats) -> int:
    """Return CLEAR, or the first thing wrong with a configuration."""
    ends, capsules, pairs = collider.ends[0], collider.capsules, collider.pairs
    place_capsules(collider, q, ends)
    for capsule in range(len(capsules) - 1, -1, -1):  # extremities come last, and collide most
        a, b, radius = load(ends, capsule, 0), load(ends, capsule, 3), capsules[capsule, RADIUS]
        if radius and nearest_triangle(tree, a, b, radius, radius)[1] >= 0:
            return capsule
    for pair in range(len(pairs)):
        least = collider.pair_distances[pair]
        if pair_distance(capsules, ends, pairs[pair, 0], pairs[pair, 1], least)[0] < least:
            return len(capsules) + pair
    return CLEAR if _is_balanced(collider, collider.frames) else UNBALANCED


@inlined
def check_pack(collider: Collider, tree: TriangleTree, q: Floats, suspect: int, world_only: bool) -> int:
    """Return CLEAR, or something wrong with one of the configurations in (n,) packs.

    The capsule `suspect` is tried first, and links are placed only as they are needed.
    """
    places = as_packs(collider.packed_places)
    frames, ends = places[: len(collider.frames)], places[len(collider.frames) :]
    capsules, pairs, placed = collider.capsules, collider.pairs, 0
    for turn in range(len(capsules)):
        capsule = suspect - turn + (len(capsules) if turn > suspect else 0)
        radius, needed = capsules[capsule, RADIUS], collider.capsule_links[capsule] + 1
        if radius or not world_only:
            if placed < needed:
                place_links(collider.linkage, q, frames, placed, needed)
                placed = needed
            _place_capsule(collider, frames, capsule, ends)
        if radius and any_touches(tree, load(ends, capsule, 0), load(ends, capsule, 3), radius):
            return capsule
    if world_only:
        return CLEAR
    for pair in range(len(pairs)):
        least = collider.pair_distances[pair]
        if pair_distance(capsules, ends, pairs[pair, 0], pairs[pair, 1], least)[0] < least:
            return len(capsules) + pair
    place_links(collider.linkage, q, frames, placed, len(frames))
    return CLEAR if _is_balanced(collider, frames) else UNBALANCED


@subroutine
def _bound_curvature(collider: Collider, start: Floats, end: Floats) -> None:
    """Bound the acceleration of each capsule while an edge is run through in unit time.

    A point at distance r from a joint whose chain turns at a summed rate w gains at most r w².
    Links placed by leg IK have no such bound, and get a generous estimate.
    """
    wiring, links, leg_links, legs = collider.linkage
    sweep, rate, acceleration = collider.sweep, 11, 12
    leg_rate = 0.0
    for link in range(len(wiring)):
        parent = wiring[link, PARENT]
        turn, slide = (0.0, 0.0, 0.0), (0.0, 0.0, 0.0)
        for slot in range(wiring[link, DRIVES]):
            change = end[wiring[link, COORDINATE + slot]] - start[wiring[link, COORDINATE + slot]]
            turn = along(turn, load(links, link, TURN + 3 * slot), change)
            slide = along(slide, load(links, link, SLIDE + 3 * slot), change)
        sweep[link, rate], sweep[link, acceleration] = length(turn), 0.0
        if parent == SOLVED:
            sweep[link, rate], sweep[link, acceleration] = leg_rate, sweep[leg_links[0, PELVIS], acceleration]
        elif parent != WORLD:
            inherited = sweep[parent, rate]
            sweep[link, rate] += inherited
            sweep[link, acceleration] = (
                sweep[parent, acceleration] + length(load(links, link, OFFSET)) * inherited**2
            )
        if len(legs) and link <= leg_links[0, PELVIS]:
            size = math.sqrt(legs[0, SQUARED_MEAN])
            leg_rate += 0.5 * length(turn) + 2.0 * length(slide) / size
            if link == leg_links[0, PELVIS]:
                leg_rate += abs(end[leg_links[0, KNEE_COORDINATE]] - start[leg_links[0, KNEE_COORDINATE]])
                sweep[link, acceleration] += 0.5 * size * leg_rate * leg_rate
    for capsule in range(len(collider.capsules)):
        link = collider.capsule_links[capsule]
        arm = max(length(load(collider.capsules, capsule, 0)), length(load(collider.capsules, capsule, 3)))
        sweep[capsule, _CURVATURE] = sweep[link, acceleration] + arm * sweep[link, rate] ** 2


@inlined
def _travel(before: Floats, after: Floats, capsule: int) -> float:
    first = minus(load(before, capsule, 0), load(after, capsule, 0))
    second = minus(load(before, capsule, 3), load(after, capsule, 3))
    return math.sqrt(max(dot(first, first), dot(second, second)))


@subroutine
def _stays_apart(before: float, after: float, travel: float, least: float) -> bool:
    """Tell whether points that move straight by `travel` between two distances keep `least` throughout.

    Their squared distance is at least (1 - t) before² + t after² - t (1 - t) travel².
    """
    first, second, squared = before * before, after * after, travel * travel + 1e-30
    t = clamp(0.5 + 0.5 * (first - second) / squared, 0.0, 1.0)
    return first + t * (second - first) - t * (1.0 - t) * squared >= least * least


@subroutine
def _check_step(
    collider: Collider, tree: TriangleTree, before: Floats, after: Floats, step: float
) -> tuple[int, bool]:
    """Return what stands in the way of one step, and whether it is a real collision or only a doubt."""
    sweep, capsules, pairs = collider.sweep, collider.capsules, collider.pairs
    bow = 0.125 * step * step  # how far unit acceleration takes a path from its chord
    for capsule in range(len(capsules) - 1, -1, -1):
        travel, radius = _travel(before, after, capsule), capsules[capsule, RADIUS]
        sweep[capsule, _TRAVEL] = travel
        if not radius:
            continue
        least = radius + bow * sweep[capsule, _CURVATURE]
        needed = math.sqrt(least * least + 0.25 * travel * travel)
        distance = sweep[capsule, _MEASURED] - _travel(sweep, after, capsule)
        if distance < needed:
            a, b = load(after, capsule, 0), load(after, capsule, 3)
            distance = nearest_triangle(tree, a, b, needed + 0.5 * travel, radius)[0]
            if distance < radius:
                return capsule, True
            store(sweep, capsule, 0, a)
            store(sweep, capsule, 3, b)
            sweep[capsule, _MEASURED] = distance
        sweep[capsule, _AFTER] = distance
        if not _stays_apart(sweep[capsule, _BEFORE], distance, travel, least):
            a, b = load(before, capsule, 0), load(before, capsule, 3)
            sweep[capsule, _BEFORE] = nearest_triangle(tree, a, b, needed + travel, 0.0)[0]
            if not _stays_apart(sweep[capsule, _BEFORE], distance, travel, least):
                return capsule, sweep[capsule, _BEFORE] < radius
    for pair in range(len(pairs)):
        first, second = pairs[pair, 0], pairs[pair, 1]
        least = collider.pair_distances[pair] + bow * (sweep[first, _CURVATURE] + sweep[second, _CURVATURE])
        travel = sweep[first, _TRAVEL] + sweep[second, _TRAVEL]
        distance = pair_distance(capsules, after, first, second, least + travel)[0]
        if distance < collider.pair_distances[pair]:
            return len(capsules) + pair, True
        if distance < least + travel:
            earlier = pair_distance(capsules, before, first, second, least + travel)[0]
            if not _stays_apart(earlier, distance, travel, least):
                return len(capsules) + pair, False
    return (CLEAR, False) if _is_balanced(collider, collider.frames) else (UNBALANCED, True)


@subroutine
def check_edge(
    collider: Collider, tree: TriangleTree, start: Floats, end: Floats, continues: bool
) -> tuple[int, float]:
    """Prove the straight edge between two configurations clear, however thin the obstacles.

    Steps grow while the clearance at their ends rules out contact between them, and shrink where it
    does not. Returns CLEAR or what is in the way, and the fraction of the edge at which it is.
    An edge that `continues` the one checked just before reuses the distances measured there.
    """
    sweep, before, after = collider.sweep, collider.ends[0], collider.ends[1]
    _bound_curvature(collider, start, end)
    place_capsules(collider, start, before)
    turning = 0.0
    for index in range(len(start)):
        turning += (end[index] - start[index]) ** 2
    for capsule in range(0 if continues else len(before)):
        for column in range(_AFTER):
            sweep[capsule, column] = 0.0
    done, step = 0.0, 0.25 / (math.sqrt(turning) + 1e-12)
    while done < 1.0:
        reached = min(done + step, 1.0)
        interpolate(start, end, reached, collider.between)
        place_capsules(collider, collider.between, after)
        obstruction, certain = _check_step(collider, tree, before, after, reached - done)
        if obstruction == CLEAR:
            done, step, before, after = reached, 1.25 * step, after, before
            for capsule in range(len(before)):
                sweep[capsule, _BEFORE] = sweep[capsule, _AFTER]
        elif certain or step < _SMALLEST_STEP:
            return obstruction, reached
        else:
            step = 0.5 * (reached - done)
    return CLEAR, 1.0


@kernel
def _check_states(collider: Collider, tree: TriangleTree, qs: Floats, verdicts: Ints) -> None:
    for index in range(len(qs)):
        verdicts[index] = check_state(collider, tree, qs[index])


@kernel
def _check_path(collider: Collider, tree: TriangleTree, qs: Floats) -> tuple[int, float]:
    for index in range(len(qs) - 1):
        verdict, fraction = check_edge(collider, tree, qs[index], qs[index + 1], index > 0)
        if verdict != CLEAR:
            return verdict, index + fraction
    return CLEAR, len(qs) - 1.0


def check_states(collider: Collider, tree: TriangleTree, qs: Floats) -> Ints:
    """Return a verdict for each of (N, n) configurations."""
    verdicts = np.empty(len(qs), np.int64)
    _check_states(collider, tree, np.ascontiguousarray(qs, float), verdicts)
    return verdicts


def check_path(collider: Collider, tree: TriangleTree, qs: Floats) -> tuple[int, float]:
    """Return the verdict on the polyline through (N, n) configurations, and the row position it concerns."""
    return _check_path(collider, tree, np.ascontiguousarray(qs, float))
