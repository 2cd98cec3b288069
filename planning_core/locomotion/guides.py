"""How a body faces, ducks and squeezes along a Lane."""

import numpy as np
from scipy.ndimage import gaussian_filter1d

from ..arrays import Floats
from ..geometry.rotations import UP, facing, inner, norm, wrapped
from ..motion.easing import ease
from ..motion.footprints import Guide
from .lanes import SPACING, Lane
from .site import Site

_SIDEWAYS_TURN = np.radians(85.0)
_TURN_ON_THE_MOVE, _TURN_PER_STEP = np.radians(70.0), np.radians(58.0)
_TURN_ON_THE_SPOT = np.radians(80.0)  # by which the leading foot steps round
_HEADROOM = 0.07
_FEW_STEPS, _LEVEL = 1.6, 0.05  # leg lengths along a way, and up or down it
_WORTH_FACING = 0.3  # steps that it may cost to see where one goes


def crouches_at(site: Site, places: Floats) -> Floats:
    """Return how far the body must crouch to stand at each place."""
    carriage, radius = site.carriage, 0.13
    crouches, base = np.zeros(len(places)), places + (carriage.heights[-1] - 0.1) * UP
    rows = np.arange(len(places))
    for crouch, height in zip(carriage.crouches[1:], carriage.heights[:-1], strict=True):
        room = site.scenery.nearest(
            base[rows], places[rows] + (height + _HEADROOM - radius) * UP, radius
        ).distances
        # What is as near to the chest is a wall, which no crouch avoids.
        rows = rows[room < site.scenery.nearest(base[rows], base[rows], radius).distances - 0.01]
        crouches[rows] = crouch
    return crouches


def _spread(values: Floats, before: float, after: float, softness: float) -> Floats:
    """Let each value begin so many metres earlier and last so many longer, with soft ends."""
    earlier, later = round(before / SPACING), round(after / SPACING)
    padded = np.pad(values, (later, earlier))
    widest = np.lib.stride_tricks.sliding_window_view(padded, earlier + later + 1).max(1)
    return gaussian_filter1d(widest, softness / SPACING, mode="nearest")


def _room_beside(site: Site, lane: Lane, crouches: Floats) -> Floats:
    """Return the distance to what is beside the body at each place, or 1 if that is farther."""
    carriage, bottom, places = site.carriage, site.build.upright.bottom, lane.places
    tops = np.maximum(np.interp(crouches, carriage.crouches, carriage.heights) - 0.35, bottom)
    near = site.scenery.nearest(places + bottom * UP, places + np.outer(tops, UP), 1.0)
    aside = inner(near.points - places, facing(lane.heading_at(lane.distances) + np.pi / 2))
    return np.where(np.abs(aside) > 0.8 * near.distances, near.distances, 1.0)


def headings_along(lane: Lane, usual: Floats, first: float, last: float | None, span: float) -> Floats:
    """Return the `usual` headings, led from the first and into the last over about `span` metres.

    Two rows are added, one at either end, for what has to be turned on the spot.
    """
    if lane.length < 0.9 * span and (last is not None or lane.length < 0.45 * span):
        # For so short a way nobody turns to face it.
        return _sidestepping(lane, first, first if last is None else last, span)
    headings = usual + first - wrapped(first - usual[0]) - usual[0]
    last = headings[-1] + (0.0 if last is None else float(wrapped(last - headings[-1])))
    used = min(span, 0.5 * lane.length)
    most = _TURN_ON_THE_MOVE * used / span
    for wanted, row, away in ((first, 0, lane.distances), (last, -1, lane.length - lane.distances)):
        headings += np.clip(wanted - headings[row], -most, most) * (1 - away / used).clip(0) ** 1.5
    return np.r_[first, headings, last]


def _sidestepping(lane: Lane, first: float, last: float, span: float) -> Floats:
    """Return headings that turn straight from the first to the last, whichever way the lane goes."""
    turn = float(wrapped(last - first))
    moving = np.clip(turn, -_TURN_ON_THE_MOVE, _TURN_ON_THE_MOVE) * min(2 * lane.length / span, 1)
    return np.r_[first, first + turn - moving * (1 - lane.distances / lane.length), first + turn]


def padded(values: Floats) -> Floats:
    """Add the two rows that `headings_along` does."""
    return np.concatenate([values[:1], values, values[-1:]])


def guide_along(
    site: Site, lane: Lane, first: float, last: float | None, step: float, may_sidestep: bool = True
) -> Guide:
    """Guide a humanoid from one heading to another, or to any. `step` is the length of an ordinary step.

    If it `may_sidestep`, it goes a short way sideways or backwards where that saves turning there and back.
    """
    carriage, places, leg = site.carriage, lane.places.copy(), site.puppet.leg_length
    places[:, 2] = gaussian_filter1d(places[:, 2], 0.1 / SPACING, mode="nearest")
    needed = crouches_at(site, lane.places)
    crouches = _spread(needed, 0.55 + 0.4 * needed.max(), 0.55, 0.2)
    room = _room_beside(site, lane, needed)
    tucks = _spread(ease(room, carriage.half_width + 0.1, carriage.half_width), 0.5, 0.4, 0.15)
    # Where the body starts or ends it already fits, as it does just past the rails of a ladder.
    narrow = (room < site.build.upright.radius + 0.015) & (
        np.abs(lane.distances - 0.5 * lane.length) < 0.5 * lane.length - 0.2
    )
    sidles = _spread(narrow.astype(float), 0.42, 0.36, 0.13)
    tangents = lane.heading_at(lane.distances)
    side = np.sign(wrapped(first - tangents[0]) + 1e-9) if sidles[0] > 0.1 else 1.0
    headings = headings_along(lane, tangents + side * _SIDEWAYS_TURN * sidles, first, last, 0.9 * leg)
    places, crouches, tucks = map(padded, (places, crouches, tucks))

    def steps(headings: Floats) -> float:
        return float(paces_along(site, places, headings, crouches, tucks, step).sum())

    is_easy = lane.length < _FEW_STEPS * leg and np.ptp(lane.places[:, 2]) < _LEVEL * leg and not narrow.any()
    if may_sidestep and is_easy and last is not None:
        sideways = _sidestepping(lane, first, last, 0.9 * leg)
        headings = sideways if steps(sideways) + _WORTH_FACING < steps(headings) else headings
    paces = paces_along(site, places, headings, crouches, tucks, step)
    # On the spot the steps are unequal, and a station is the longer kind.
    paces[[0, -1]] *= _TURN_PER_STEP / _TURN_ON_THE_SPOT
    return Guide(np.r_[0, np.cumsum(paces)], places, headings, crouches, tucks)


def paces_along(
    site: Site, places: Floats, headings: Floats, crouches: Floats, tucks: Floats, step: float
) -> Floats:
    """Return how many steps it takes from each row of a Guide to the next."""
    leg = site.puppet.leg_length
    moves, middle = np.diff(places, axis=0), 0.5 * (headings[1:] + headings[:-1])
    ahead, across = inner(moves, facing(middle)), inner(moves, facing(middle + np.pi / 2))
    strides = step * np.where(ahead > 0, 1, 0.55) * (1 - 0.35 * crouches[1:]) * (1 - 0.2 * tucks[1:])
    paces = [
        ahead / strides,
        across / (0.3 * leg),
        moves[:, 2] / (0.235 * leg),
        np.diff(headings) / _TURN_PER_STEP,
    ]
    return norm(np.column_stack(paces)) + 1e-9
