"""Climb a Ladder, one limb at a time. A climb down is a climb up, played backwards."""

from itertools import pairwise

import numpy as np

from ..arrays import Floats
from ..body import tracks as tr
from ..geometry.rotations import UP, facing, norm, yaw_of
from ..motion.easing import blurred, clock, ease, keyed
from ..motion.footprints import Stand
from ..motion.grips import Grip, Move, play_moves
from ..motion.hull import Hull
from ..progress import Progress, Steps
from ..search.a_star import a_star
from ..search.descent import descend
from .footholds import find_stand
from .guides import crouches_at
from .ladders import STAND_OFF, Ladder
from .passages import Piece, StuckError
from .site import Site
from .stances import ELBOW_SWIVEL, KNEE_SWIVEL, Stance, Stances

_ON_THE_GROUND: Stance = (0, 0, 0, 0)
_REACHING_UP, _STANDING_UP = 0.8, 1.0  # seconds
_RANDOM_WALKS, _TIDYING = 250, 1500
_COST_PER_METRE = 2.3  # about what comfortable moves cost, which keeps the search for better ones narrow


def climb(
    site: Site, hull: Hull, ladder: Ladder, rng: np.random.Generator, varied: bool, progress: Progress
) -> Steps[Piece]:
    """Go from a ladder's lower place to its upper one.

    Raises:
        StuckError: No sequence of holds leads there.
    """
    low, high = (_stand(site, ladder, end) for end in range(2))
    stances = Stances(site, hull, ladder, low, high)
    yield progress
    found = yield from descend(
        _ON_THE_GROUND,
        lambda stance: stances.neighbours(stance, backwards=True),
        lambda stance: 2 * _COST_PER_METRE * stances.remaining(stance) + stances.discomfort(stance),
        stances.is_on_top,
        rng,
        _RANDOM_WALKS,
        progress,
    )

    def expand(stance: Stance, before: Stance | None) -> list[tuple[Stance, float, float]]:
        last = _mover(before, stance) if before else -1
        children = []
        for following in stances.neighbours(stance):
            limb = _mover(stance, following)
            # Hand and foot take turns, and a foot follows the hand of the other side.
            rhythm = (
                0.5 * (limb // 2 == last // 2) + 0.1 * (limb < 2 and last == limb + 2) + 0.6 * (limb == last)
            )
            start, end = (stances.options[limb][each[limb]] for each in (stance, following))
            rhythm += 6 * max(end.advance - start.advance - 0.62, 0) * bool(start.grip)
            cost = 0.6 + rhythm + 0.7 * stances.discomfort(following) + varied * rng.uniform(0, 0.8)
            children.append((following, cost, _COST_PER_METRE * stances.remaining(following)))
        return children

    # A descent is quick and sure, but takes each hold as it comes. A* then looks for a steadier way.
    tidy = yield from a_star(
        [_ON_THE_GROUND], expand, stances.is_on_top, _TIDYING + 60 * len(found.path), progress
    )
    if not (tidy.arrived or found.arrived):
        grips = [stances.options[limb][found.path[-1][limb]].grip for limb in range(4)]
        raise StuckError(
            max((grip.place for grip in grips if grip), key=lambda place: place[2]), "no hold within reach"
        )
    return _perform(site, stances, tidy.path if tidy.arrived else found.path, low, high)._replace(link=ladder)


def _mover(stance: Stance, following: Stance) -> int:
    return next(limb for limb in range(4) if stance[limb] != following[limb])


def _from_afar(grip: Grip, back: Floats) -> Grip:
    """A hand is raised well clear of the rungs before it takes the first."""
    return grip._replace(away=grip.away + 0.14 * back)


def _stand(site: Site, ladder: Ladder, end: int) -> Stand:
    """Stand facing the ladder at one of its places, as near to it as both soles are carried."""
    face, point = ladder.face, ladder.points[end]
    ahead, aside = (point - face.at(point[2])) @ np.array([face.forward, face.left]).T
    foot, options = site.puppet.legs[0].foot, []
    if abs(aside) > face.half_width:
        options = [
            (ahead, np.sign(aside) * (face.half_width + extra)) for extra in (0.22, 0.3, 0.38, 0.46, 0.55)
        ]
    elif ahead > 0:
        options = [(extra - foot.heel, 0) for extra in np.arange(0.03, 0.6, 0.05)]
    else:
        nearest = STAND_OFF * site.puppet.leg_length / 0.85 - 0.8 * face.lean @ face.forward
        options = [(-max(nearest, foot.toe + 0.1) - extra, 0) for extra in np.arange(0, 0.5, 0.08)]
    for offset in options:
        place = face.at(point[2]) + np.array(offset) @ [face.forward, face.left]
        crouch = float(crouches_at(site, place[None])[0])
        stand = find_stand(site, place, float(yaw_of(face.forward)), 0.0, crouch, most_cost=0.45)
        if stand and abs(stand.place[2] - point[2]) < 0.15:
            return stand
    raise StuckError(point, "no room to stand at the ladder")


def _trunks(stances: Stances, path: list[Stance]) -> Floats:
    """Choose a posture for each stance, so that all are comfortable and none is far from the one before."""
    scales = np.zeros(tr.TRUNK_CHANNELS)
    scales[tr.PLACE], scales[tr.PITCH] = (3.5, 3.5, 3.0), 1.6
    layers, totals, choices = list[Floats](), np.zeros(1), []
    for stance in path:
        rows, costs = stances.costs(stance)
        best = np.argsort(costs, kind="stable")[: min(int(np.isfinite(costs).sum()), 120)]
        layers.append(stances.trunks[rows][best])
        moves = layers[-1][:, None] - layers[-2] if len(layers) > 1 else np.zeros((len(best), 1, len(scales)))
        table = totals + norm(moves * scales) ** 2 + 8 * np.maximum(-moves[..., 2], 0)
        totals = table.min(1) + costs[best]
        choices.append(table.argmin(1))
    chosen, row = [], int(totals.argmin())
    for layer, before in zip(layers[::-1], choices[::-1], strict=True):
        chosen.append(layer[row])
        row = before[row]
    return np.array(chosen[::-1])


def _perform(site: Site, stances: Stances, path: list[Stance], low: Stand, high: Stand) -> Piece:
    puppet, path = site.puppet, path[2:]  # both hands take hold together
    grips: list[dict[int, Grip]] = []
    for limb, options in enumerate(stances.options):
        used = {stance[limb]: grip for stance in path if (grip := options[stance[limb]].grip)}
        closing = [index for index in used if options[index].pulls]
        closed = stances.palms[limb - 2].closed([used[index] for index in closing]) if limb > 1 else []
        grips.append(used | dict(zip(closing, closed, strict=True)))

    trunks, standing = _trunks(stances, path), [site.carriage.standing(each) for each in (low, high)]
    now = _REACHING_UP + 0.25 + float(np.abs(trunks[0] - standing[0].trunk[0])[: tr.SPINE.start].max()) * 0.5
    moves: list[list[Move]] = [[], []]
    back = -facing(low.heading)
    moves += [
        [Move(0.05 + delay, now - 0.2 + delay, _from_afar(grips[limb][path[0][limb]], back))]
        for limb, delay in ((2, 0.0), (3, 0.15))
    ]
    keys = [(0.1, standing[0].trunk[0]), (now, trunks[0])]
    for (stance, following), before, after in zip(pairwise(path), trunks, trunks[1:], strict=False):
        limb = _mover(stance, following)
        start, end = grips[limb][stance[limb]], grips[limb][following[limb]]
        seconds = (
            0.3 + 0.4 * float(norm(end.place - start.place)) + 0.5 * float(norm((after - before)[tr.PLACE]))
        )
        moves[limb].append(Move(now, now + seconds, end))
        now += seconds + 0.02
        keys.append((now, after))
    # The last foot follows as in any step up, while the hands let go and trail behind.
    end = now + _STANDING_UP + 0.6 * abs(standing[1].trunk[0, tr.HEIGHT] - trunks[-1, tr.HEIGHT])
    for limb, options in enumerate(stances.options):
        if limb > 1:
            moves[limb].append(Move(now + 0.05 * limb - 0.05, now + 0.05 * limb + 0.55, None))
        elif path[-1][limb] < len(options) - 1:
            moves[limb].append(Move(end - 0.7, end - 0.15, options[-1].grip._replace(away=0.04 * UP)))
    times = clock(end + 0.25)
    tracks = standing[0].repeated(len(times))
    trunk = keyed(times, [*keys, (end, standing[1].trunk[0])])
    climbing = ease(times, 0.1, 0.8) * ease(times, end, end - 0.7)
    tracks.trunk[:] = trunk + climbing[:, None] * (blurred(trunk, 0.16) - trunk)
    for limb in range(4):
        play_moves(puppet, tracks, times, limb, grips[limb][0] if limb < 2 else None, moves[limb])
    behind = [stances.options[limb][path[-1][limb]].advance > high.place[2] + 0.4 for limb in (2, 3)]
    trailing = np.outer(behind, ease(times, now - 0.2, now) * ease(times, end + 0.2, end - 0.35))
    site.carriage.hang_arms(tracks, -0.55 * trailing, site.carriage.spread * (1 - trailing.max(0)))
    for limb in range(4):
        swivels = tracks.limb(limb)[:, tr.SWIVEL]
        swivels += climbing * ((KNEE_SWIVEL if limb < 2 else ELBOW_SWIVEL) - swivels)

    # The weight goes over the foot that stays, and the eyes to the hand that moves.
    lifted = [blurred(tracks.limb(limb)[:, tr.FREE], 0.15) * climbing for limb in range(4)]
    tracks.trunk[:, tr.PLACE] += np.outer(0.03 * (lifted[1] - lifted[0]), stances.left)
    tracks.trunk[:, tr.ROLL] += 0.07 * (lifted[0] - lifted[1])
    tracks.trunk[:, tr.LEAN] -= 0.07 * (lifted[0] - lifted[1]) - 0.05 * (lifted[2] - lifted[3])
    tracks.trunk[:, tr.LOOK] += 0.18 * (lifted[2] - lifted[3])
    rise = (
        np.maximum(tracks.limb(2)[:, tr.HEIGHT], tracks.limb(3)[:, tr.HEIGHT])
        - puppet.roots(tracks.trunk)[2, :, 2]
    )
    tracks.trunk[:, tr.NOD] -= climbing * blurred(np.clip(0.9 * rise, -0.1, 0.4), 0.25)
    site.carriage.settle(tracks, low, high)
    return Piece("climb", tracks, low, high)
