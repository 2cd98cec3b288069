"""Stands for a leap: both feet side by side, and the same at the landing as at the take-off."""

import numpy as np

from ...arrays import Floats
from ...geometry.rotations import UP, about, facing, norm, wrapped, yaw_of
from ...locomotion.footholds import find_stand, fit_soles
from ...locomotion.passages import StuckError
from ...locomotion.site import Site
from ...motion.footprints import Stand
from .lane import Track

IN_PLACE = 0.07  # a goal this near needs no turn
_ASKEW, _STAGGERED = 0.04, 0.012  # by which the goal may lie beside a stand's line, and a foot lead
_WIDTHS, _TOE_OUTS = (0.05, 0.22), np.radians([-4.0, 17.0])
_SLACK = 0.06  # by which a stand may miss its place
_MOST_OVERHANG = 0.15  # heels and tips may hang over an edge, but not the balls of the feet


def is_ready(stand: Stand, landing: Floats) -> bool:
    """Tell whether a leap to a place can begin from a stand without a step."""
    track, (left, right) = Track(stand.place, stand.heading), stand.prints
    (ahead, aside, _), (lead, width, _) = track.from_world(landing), track.from_world(left.place)
    toe_out = 0.5 * wrapped(left.yaw - right.yaw)
    is_square = (
        abs(lead) < _STAGGERED and _WIDTHS[0] < width < _WIDTHS[1] and _TOE_OUTS[0] < toe_out < _TOE_OUTS[1]
    )
    return bool(is_square and not stand.crouch and abs(aside) < _ASKEW and ahead > -IN_PLACE)


def evened(site: Site, stand: Stand) -> Stand:
    """Shift the prints by millimetres, so that the ankles are abreast even if the soles are not alike."""
    left, right = (
        each.place + about(UP, each.yaw) @ leg.foot.ankle
        for leg, each in zip(site.puppet.legs, stand.prints, strict=True)
    )
    ahead = facing(stand.heading)
    shift, (first, second) = 0.5 * ((left - right) @ ahead) * ahead, stand.prints
    return stand._replace(
        prints=(first._replace(place=first.place - shift), second._replace(place=second.place + shift))
    )


def take_off(site: Site, place: Floats, landing: Floats, heading: float = 0.0) -> Stand:
    """Return a stand near a place that faces the landing, or has a `heading` if that is the same place.

    Raises:
        StuckError: There is none.
    """
    for slack in (_SLACK, 0.0):
        if norm((landing - place)[:2]) > IN_PLACE:
            heading = float(yaw_of(landing - place))
        if not (stand := find_stand(site, place, heading, slack, most_cost=2 * _MOST_OVERHANG)):
            break
        if is_ready(stand, landing) or not slack:
            return evened(site, stand)
        place = stand.place
    raise StuckError(place, "there is no room for both feet to take off", "route")


def landing_stand(site: Site, start: Stand, place: Floats, slack: float = _SLACK) -> Stand:
    """Carry a stand straight ahead, to within `slack` of a place.

    Raises:
        StuckError: There is no room for it.
    """
    ahead, shifts = facing(start.heading), np.linspace(-slack, slack, 13)
    moves = (
        np.outer(np.maximum((place - start.place) @ ahead + shifts, 0), ahead) + (place - start.place) * UP
    )
    hips = start.place + moves + site.carriage.hip_height * UP
    soles = [
        fit_soles(site, leg.foot, each.place + moves, np.full(len(moves), each.yaw), hips)
        for leg, each in zip(site.puppet.legs, start.prints, strict=True)
    ]
    costs = (
        soles[0].costs + soles[1].costs + np.abs(shifts) + 5 * np.abs(soles[0].places - soles[1].places)[:, 2]
    )
    for each in soles:
        costs[(each.overhangs > 2 * _MOST_OVERHANG) | (np.abs(each.places[:, 2] - place[2]) > 0.15)] = np.inf
    if not np.isfinite(costs[best := int(costs.argmin())]):
        raise StuckError(place, "there is no room for both feet to land", "target")
    return Stand(tuple(each.footprint(best) for each in soles), start.heading)
