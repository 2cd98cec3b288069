"""Climb a Ladder, one limb at a time. A climb down is a climb up, played backwards."""

from functools import partial

import numpy as np

from ..geometry.rotations import yaw_of
from ..motion.footprints import Stand
from ..motion.gait import ADULT_LEG
from ..motion.hull import Hull
from ..progress import Progress, Steps
from ..search.a_star import a_star
from ..search.descent import descend
from .ascent import perform_climb
from .footholds import find_stand
from .guides import crouches_at
from .ladders import STAND_OFF, Ladder
from .options import Options
from .passages import Piece, StuckError
from .site import Site
from .stances import Stance, Stances, mover

_ON_THE_GROUND: Stance = (0, 0, 0, 0)
_RANDOM_WALKS, _TIDYING = 250, 700
_COST_OF_A_MOVE = 1.45  # about that of a comfortable one, which keeps the search narrow
_GREEDS = 1.0, 1.3, 1.8, 2.6


def climb(
    site: Site, hull: Hull, ladder: Ladder, rng: np.random.Generator, varied: bool, progress: Progress
) -> Steps[Piece]:
    """Go from a ladder's lower place to its upper one.

    Raises:
        StuckError: No sequence of holds leads there.
    """
    low, high = (_stand(site, ladder, end) for end in range(2))
    options = Options(site, ladder, low, high)
    stances = Stances(site, hull, options)
    # A limb moves on by two rungs at a time, so close rungs take more moves.
    spacing = np.median(np.diff([option.advance for option in stances.options[0]]))
    per_metre = _COST_OF_A_MOVE / float(np.clip(2 * spacing, 0.45, 0.6))
    yield progress
    found = yield from descend(
        _ON_THE_GROUND,
        lambda stance: stances.neighbours(stance, backwards=True),
        lambda stance: 2 * per_metre * stances.remaining(stance) + stances.discomfort(stance),
        stances.is_on_top,
        rng,
        _RANDOM_WALKS,
        progress,
    )

    luck = [varied * rng.uniform(0, 1.0, len(each)) for each in stances.options]

    def expand(stance: Stance, before: Stance | None, per_metre: float) -> list[tuple[Stance, float, float]]:
        last = mover(before, stance) if before else -1
        children = []
        for following in stances.neighbours(stance):
            limb = mover(stance, following)
            # Hand and foot take turns, and a foot follows the hand of the other side.
            rhythm = (
                0.5 * (limb // 2 == last // 2) + 0.1 * (limb < 2 and last == limb + 2) + 0.6 * (limb == last)
            )
            start, end = (stances.options[limb][each[limb]] for each in (stance, following))
            rhythm += 6 * max(end.advance - start.advance - 0.62, 0) * bool(start.grip)
            cost = 0.6 + rhythm + 0.7 * stances.discomfort(following) + luck[limb][following[limb]]
            children.append((following, cost, per_metre * stances.remaining(following)))
        return children

    # A descent is quick and sure, but takes each hold as it comes. A* then looks for a steadier way, more
    # greedily each time that it runs out of patience.
    for greed in _GREEDS:
        search = partial(expand, per_metre=greed * per_metre)
        tidy = yield from a_star(
            [_ON_THE_GROUND], search, stances.is_on_top, _TIDYING + 30 * len(found.path), progress
        )
        if tidy.arrived:
            break
    if not (tidy.arrived or found.arrived):
        grips = [stances.options[limb][found.path[-1][limb]].grip for limb in range(4)]
        raise StuckError(
            max((grip.place for grip in grips if grip), key=lambda place: place[2]),
            "no hold within reach",
            "route",
        )
    yield progress
    return perform_climb(options, stances, tidy.path if tidy.arrived else found.path)._replace(link=ladder)


def _stand(site: Site, ladder: Ladder, end: int) -> Stand:
    """Stand facing the ladder at one of its places, as near to it as both soles are carried."""
    face, point = ladder.face, ladder.points[end]
    ahead, aside = (point - face.at(point[2])) @ np.array([face.forward, face.left]).T
    foot, options = site.puppet.legs[0].foot, []
    if abs(aside) > face.half_width and ahead > 0.1:
        options = [
            (extra - foot.heel, np.sign(aside) * (face.half_width + 0.31))
            for extra in np.arange(0.03, 0.6, 0.05)
        ]
    elif abs(aside) > face.half_width:
        options = [
            (ahead, np.sign(aside) * (face.half_width + extra)) for extra in (0.22, 0.3, 0.38, 0.46, 0.55)
        ]
    elif ahead > 0:
        options = [(extra - foot.heel, 0) for extra in np.arange(0.03, 0.6, 0.05)]
    else:
        nearest = (STAND_OFF + 0.06) * site.puppet.leg_length / ADULT_LEG - 0.8 * face.lean @ face.forward
        options = [(-max(float(nearest), foot.toe + 0.1) - extra, 0) for extra in np.arange(0, 0.5, 0.08)]
    for offset in options:
        place = face.at(point[2]) + np.array(offset) @ [face.forward, face.left]
        crouch = float(crouches_at(site, place[None])[0])
        stand = find_stand(site, place, float(yaw_of(face.forward)), 0.0, crouch, most_cost=0.45)
        if stand and abs(stand.place[2] - point[2]) < 0.15:
            return stand
    raise StuckError(point, "no room to stand at the ladder", "route")
