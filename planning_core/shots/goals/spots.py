"""Find room to stand, or to put something down. Lengths are an adult's metres, but a Prop's are metres."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ...arrays import Floats, Mask
from ...geometry.rigid import all_placed, rigid, shifted
from ...geometry.rotations import UP, about, norm, yaw_of, yaw_of_turn
from ...manipulation.prop import Prop
from .facts import ASIDE, Fact
from .layout import ROUND, Layout
from .rooms import surfaces
from .situation import NO_ROOM

_SAMPLES, _MOST_TESTED, _BATCH = 48, 350, 40
_RANGES = (2.2, 5.0, 12.0)  # within which a spot is looked for that has no place of its own
_BODY, _HANDY = 0.24, 0.9  # the radius that one needs, and the best height of a surface
# Fingers round a thin thing reach to its underside, so it is let go just above. So is any on a second try.
_THIN, _LIFTS = 0.02, (0.0002, 0.0015, 0.003)
_ARM = (0.3, 0.42, 0.55, 0.7)  # from the side of a thing to where one stands


class Wish(NamedTuple):
    """Attributes:
    fact: What is to be true. Its relation may be ASIDE.
    who: The character, who walks there.
    shunned: Facts that must not become true.
    kept_clear: (N, 4) points, each with a radius within which nothing is put aside.
    """

    fact: Fact
    who: str
    shunned: Sequence[Fact] = ()
    kept_clear: Floats = np.zeros((0, 4))


def _regions(layout: Layout, wish: Wish) -> Iterator[Floats]:
    """Yield (2, 3) boxes to look in, one after another."""
    place, feet = wish.fact.other, layout.foot(wish.who)
    if wish.fact.relation == ASIDE:
        yield from (feet + np.array([(-each, -each, -0.5), (each, each, 1.5)]) for each in _RANGES)
    elif place not in layout.boxes:
        for each in (0.35 if wish.fact.relation != "in" else 1.0, *_RANGES):
            yield layout.middle(place) + np.array([(-each, -each, -2.6), (each, each, 1.3)])
    else:
        margin = 0.9 * (wish.fact.relation == "at")
        box = layout.boxes[place] + np.array([(-margin, -margin, -0.1 - 2.5 * margin), (margin, margin, 0.1)])
        if np.ptp(box[:, :2], axis=0).max() > 6:  # a floor is tried nearby first
            yield (feet.clip(*box) + np.array([(-3, -3, -50), (3, 3, 50)])).clip(*box)
        yield box


def _candidates(layout: Layout, wish: Wish, box: Floats, radius: float) -> Floats:
    """Return (N, 3) points on level faces at which the Wish is met."""
    is_character, (relation, _, place, _) = wish.fact.subject == wish.who, wish.fact
    axes = [np.linspace(low, high, 2 * _SAMPLES + 3)[1::2] for low, high in box.T[:2]]
    tops = np.stack(np.meshgrid(*axes, box[1, 2]), axis=-1).reshape(-1, 3)
    points = surfaces(layout.scenery, tops, box[0, 2], 0.8 if is_character else 0.995)[1]
    points = points[~layout.scenery.ground(points + 0.002 * UP, 0.0, -0.04).found]
    if relation != ASIDE:
        points = points[layout.contains(relation, place, points, is_character)]
    for fact in wish.shunned:
        points = points[~layout.contains(fact.relation, fact.other, points, is_character)]
    zones = [wish.kept_clear if relation == ASIDE else np.zeros((0, 4))]
    others = [name for name, each in layout.items.items() if each.kind == "character" and name != wish.who]
    zones += [np.append(layout.foot(name), 0.4)[None] for name in others]
    if relation == ASIDE or place not in layout.boxes or layout.size(place) > 3:
        gap = 0.1 if is_character and relation != ASIDE else 0.3
        zones += [np.append(each.foot, 2 * each.half_width + gap)[None] for each in layout.doorways.values()]
    for *centre, reach in np.vstack(zones):
        is_clear = (norm((points - centre)[:, :2]) > reach + radius) | (np.abs(points[:, 2] - centre[2]) > 2)
        points = points[is_clear] if is_clear.any() or relation == ASIDE else points
    if relation == ASIDE and layout.doorways:
        room = layout.floor_plan.room_at(layout.foot(wish.who))
        points = points[np.isin(layout.floor_plan.rooms_under(points), (room, NO_ROOM)) | (room == NO_ROOM)]
    return points


def _fits(layout: Layout, feet: Floats, radius: float) -> Mask:
    """Tell where one can stand upright."""
    scenery = layout.scenery
    fits = scenery.clear(feet + (radius + 0.2) * UP, feet + 1.5 * UP, radius)
    fits &= ~scenery.ground(feet + 0.01 * UP, 0.0, -1.7).found
    return fits & scenery.ground(feet[..., None, :] + 0.16 * ROUND[::3], 0.06, 0.06).found.all(-1)


def _apart(points: Floats, order: Floats, gap: float) -> Iterator[int]:
    """Yield rows in an order, without those that are near an earlier one."""
    left = np.asarray(order, int)
    while len(left):
        yield int(left[0])
        left = left[norm(points[left] - points[left[0]]) > gap]


def standing_spots(layout: Layout, wish: Wish) -> Iterator[Floats]:
    """Yield (3,) points on the ground, the best first."""
    feet, place = layout.foot(wish.who), wish.fact.other
    for box in _regions(layout, wish):
        points = _candidates(layout, wish, box, _BODY)
        points = points[_fits(layout, points, _BODY)]
        room = layout.scenery.nearest(points + 0.9 * UP, points + 1.2 * UP, 0.7).distances
        costs = 0.2 * norm(points - feet) - 2 * room + 2 * np.abs(points[:, 2] - feet[2])
        if place:
            costs += norm((points - layout.middle(place))[:, :2]) * (0.3 if place in layout.boxes else 1.0)
        yield from (points[row] for row in _apart(points, np.argsort(costs, kind="stable"), 0.4))


def _approaches(layout: Layout, points: Floats, size: Floats, feet: Floats) -> tuple[Floats, Floats]:
    """Return how awkward it is to get at each of (N, 3) points, and the (N, 3) best place to do it from."""
    arms = np.repeat(_ARM, len(ROUND))
    stands = points[:, None] + (arms + size[0])[:, None] * np.tile(ROUND, (len(_ARM), 1))
    ground = layout.scenery.ground(stands, 0.05, 1.9)
    # A table is not to be stood on, though a platform is: so the lowest ground round about is taken.
    heights = np.where(ground.found, ground.points[..., 2], np.inf)
    is_good = ground.found & (heights < np.maximum(heights.min(1, keepdims=True), feet[2]) + 0.25)
    is_good[is_good] = _fits(layout, ground.points[is_good], 0.18)
    tops, rises = points[:, None] + 0.6 * size[1] * UP, points[:, None, 2] - ground.points[..., 2]
    shoulders = ground.points + np.clip(rises + 0.5, 0.7, 1.45)[..., None] * UP
    is_good &= ~layout.scenery.cast(tops, shoulders).found
    costs = 2 * arms + 1.3 * np.abs(rises - _HANDY) + 0.1 * norm(ground.points - feet)
    costs = np.where(is_good, costs, np.inf)
    # Of places that are about as good, the middle one is square to the table's edge.
    weights = np.exp(-12 * (costs - np.minimum(costs.min(1, keepdims=True), 1e3))) + 1e-30
    middles = (weights[..., None] * ground.points).sum(1) / weights.sum(1, keepdims=True)
    best = ground.points[np.arange(len(points)), costs.argmin(1)]
    return costs.min(1), np.where(norm(middles - best)[:, None] < 0.35, middles, best)


def resting_spots(layout: Layout, wish: Wish, prop: Prop, upright: Floats) -> Iterator[Floats]:
    """Yield (4, 4) placements in metres for a Prop that is held, the best first.

    It gets the tilt of the (3, 3) rotation `upright`, and turns with its carrier, who so keeps the grip.
    """
    scenery, scale, feet = layout.scenery, layout.scenery.scale, layout.foot(wish.who)
    corners = prop.corners @ upright.T
    foot = np.append(0.5 * (corners.min(0) + corners.max(0))[:2], corners[:, 2].min())
    radius, height = float(norm((corners - foot)[:, :2]).max()) / scale, np.ptp(corners[:, 2]) / scale
    soles = corners[corners[:, 2] < foot[2] + 0.004] - foot
    soles = 0.9 * soles[(soles @ ROUND.T).argmax(0)] * [1, 1, 0] / scale
    bearing = yaw_of(all_placed(prop.start, prop.centre[None])[0] / scale - feet)
    yaw = yaw_of_turn(prop.start[:3, :3] @ upright.T) - bearing
    place, given = wish.fact.other, list[Floats]()
    for box in _regions(layout, wish):
        points = _candidates(layout, wish, box, radius)
        is_borne = scenery.ground(points[:, None] + 0.5 * min(radius, 0.1) * ROUND[::3], 0.004, 0.004).found
        points = points[is_borne.all(1) & ~scenery.ground(points + 0.002 * UP, 0.0, -height).found]
        is_low = points[:, 2] < feet[2] + 0.3  # thinned apart, or a floor would crowd out a shelf
        points = np.vstack(
            [each[:: len(each) // _MOST_TESTED + 1] for each in (points[~is_low], points[is_low])]
        )
        costs, stands = _approaches(layout, points, np.array([0.6 * radius, height]), feet)
        # A hand needs room beside it and above it, and nothing is put on the very edge.
        middles = points[:, None] + 0.5 * height * UP
        costs += 2 * scenery.cast(middles, middles + (radius + 0.1) * ROUND).found.mean(1)
        costs += 0.6 * scenery.ground(points + 0.002 * UP, 0.0, -height - 0.25).found
        for margin in (0.03, 0.1):
            costs += 0.7 * (
                ~scenery.ground(points[:, None] + (radius + margin) * ROUND, 0.01, 0.01).found
            ).mean(1)
        if place and place not in layout.boxes:
            costs += (1 if wish.fact.relation == "in" else 20) * norm((points - layout.middle(place))[:, :2])
        order = np.argsort(costs, kind="stable")[: np.isfinite(costs).sum()]
        for rows in (order[first : first + _BATCH] for first in range(0, len(order), _BATCH)):
            for extra in (0, np.pi / 2):
                turns = about(UP, yaw + extra + yaw_of(points[rows] - stands[rows]))
                placements = rigid(turns @ upright, scale * points[rows] - turns @ foot)
                lifted = shifted(placements, 0.008 * scale * UP)
                is_good = prop.rough.gaps(scenery.world, lifted, 0.006 * scale).triangles < 0
                under = points[rows, None] + soles @ turns.swapaxes(1, 2)
                is_good &= scenery.ground(under, 0.003, 0.003).found.all(1)
                for row in np.flatnonzero(is_good):
                    if all(norm(points[rows[row]] - each) > max(radius, 0.15) for each in given):
                        given.append(points[rows[row]])
                        yield shifted(
                            placements[row], _LIFTS[min(len(given) - (height > _THIN), 2)] * scale * UP
                        )
