"""Perform a sequence of stances: the hands take hold, the limbs move in turn, and the body stands up."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ..arrays import Floats
from ..body import tracks as tr
from ..body.tracks import Tracks
from ..geometry.rotations import UP, norm
from ..motion.easing import blurred, clock, ease, keyed, least_arch
from ..motion.grips import Grip, Move, play_moves
from .options import Options
from .passages import Piece
from .stances import ELBOW_SWIVEL, KNEE_SWIVEL, Stance, Stances, mover

_REACHING_UP, _STANDING_UP = 1.05, 1.05  # seconds
_TUCKED = -0.12  # the spread of arms that trail


class _Schedule(NamedTuple):
    """Times are in seconds."""

    moves: list[list[Move]]  # for each limb
    trunks: list[tuple[float, Floats]]  # keys

    @property
    def now(self) -> float:
        return self.trunks[-1][0]


def perform_climb(options: Options, stances: Stances, path: list[Stance]) -> Piece:
    site, path = options.site, path[2:]  # both hands take hold together
    trunks, standing = _trunks(stances, path), [site.carriage.standing(each) for each in options.stands]
    grips = [_grips(options, stances, limb, path, trunks) for limb in range(4)]
    held = [[grips[limb][option] for limb, option in enumerate(stance)] for stance in path]
    chosen = [
        [own[option] for own, option in zip(stances.options, path[end], strict=True)] for end in (0, -1)
    ]
    on_rails = [
        bool(each.grasp and not each.grasp.hold.is_level and not options.aside) for each in chosen[1][2:]
    ]

    schedule = _take_hold(standing[0].trunk[0], trunks[0], held[0])
    begin = schedule.now
    for (stance, following), (start, end), trunk in zip(
        pairwise(path), pairwise(held), trunks[1:], strict=True
    ):
        limb = mover(stance, following)
        _move_on(options, schedule, limb, start[limb], end[limb], trunk)
    letting_go = schedule.now
    last_steps = {
        leg: own[-1].grip for leg, own in enumerate(stances.options[:2]) if chosen[1][leg] is not own[-1]
    }
    _stand_up(options, schedule, last_steps, standing[1].trunk[0], any(on_rails))

    times = clock(schedule.now + 0.25 + 0.2 * any(on_rails))
    tracks, trunk = standing[0].repeated(len(times)), keyed(times, schedule.trunks)
    climbing = ease(times, 0.1, 0.8) * ease(times, schedule.now, schedule.now - 0.7)
    tracks.trunk[:] = trunk + climbing[:, None] * (blurred(trunk, 0.16) - trunk)
    for limb, moves in enumerate(schedule.moves):
        play_moves(site.puppet, tracks, times, limb, held[0][limb] if limb < 2 else None, moves)
    # Hands that were on rails come in behind the back, and follow the body through.
    trailing = np.outer(
        on_rails, ease(times, letting_go - 0.2, letting_go) * ease(times, times[-1], schedule.now - 0.2)
    )
    spread = site.carriage.spread
    site.carriage.hang_arms(tracks, -0.5 * trailing, spread + (_TUCKED - spread) * trailing.max(0))
    _flourish(options, tracks, climbing)
    for side in range(2):
        if chosen[0][2 + side].grasp:
            _raise_clear(options, tracks[: int((times < begin).sum())], side)
    site.carriage.settle(tracks, *options.stands)
    return Piece("climb", tracks, *options.stands)


def _take_hold(standing: Floats, trunk: Floats, grips: list[Grip]) -> _Schedule:
    end = _REACHING_UP + 0.5 * float(np.abs(trunk - standing)[: tr.SPINE.start].max())
    hands = [[Move(0.05 + delay, end - 0.2 + delay, grips[limb])] for limb, delay in ((2, 0.0), (3, 0.15))]
    return _Schedule([[], [], *hands], [(0.2, standing), (end, trunk)])


def _move_on(options: Options, schedule: _Schedule, limb: int, start: Grip, end: Grip, trunk: Floats) -> None:
    now, before = schedule.trunks[-1]
    line, leg_length = end.place - start.place, options.site.puppet.leg_length
    seconds = 0.3 + 0.33 * float(norm(line)) + 0.4 * float(norm((trunk - before)[tr.PLACE]))
    if limb < 2 and line[2] > 0.8 * leg_length:  # straight up, the foot would have to pass through its hip
        end = end._replace(away=end.away + (1 - 2 * limb) * 0.3 * leg_length * options.face.left)
        seconds += 0.25
    seconds += 0.8 * max(float(norm(end.away)) - 0.2, 0)
    schedule.moves[limb].append(Move(now, now + seconds, end))
    schedule.trunks.append((now + (seconds + 0.02), trunk))


def _stand_up(
    options: Options,
    schedule: _Schedule,
    last_steps: dict[int, Grip | None],
    standing: Floats,
    on_rails: bool,
) -> None:
    """The hands let go, and a foot that is still on the ladder follows as in any step."""
    (now, trunk), to_one_side = schedule.trunks[-1], bool(options.aside)
    end = now + _STANDING_UP + 0.4 * to_one_side + 0.6 * abs(standing[tr.HEIGHT] - trunk[tr.HEIGHT])
    for limb in (2, 3):
        schedule.moves[limb].append(Move(now + 0.05 * limb - 0.05, now + 0.05 * limb + 0.55, None))
    for leg, grip in last_steps.items():
        assert grip is not None
        away = grip.away if to_one_side else 0.6 * grip.away * UP
        schedule.moves[leg].append(Move(end - 0.7 - 0.4 * to_one_side, end - 0.15, grip._replace(away=away)))
    if on_rails or to_one_side:  # the body first rises, or goes past the rail, and only then forwards
        risen, left = 0.6 * trunk + 0.4 * standing, options.face.left
        risen[:2] = 0.75 * trunk[:2] + 0.25 * standing[:2]
        risen[tr.PLACE] += to_one_side * ((standing - risen)[tr.PLACE] @ left) * 0.9 * left
        schedule.trunks.append((now + 0.5 + 0.3 * to_one_side, risen))
    schedule.trunks.append((end, standing))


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


def _grips(
    options: Options, stances: Stances, limb: int, path: list[Stance], trunks: Floats
) -> dict[int, Grip]:
    """Return a limb's grips by option. A hand turns round its rung to line up with its arm, and closes."""
    own, held = stances.options[limb], np.array([stance[limb] for stance in path])
    grips = {int(index): grip for index in np.unique(held) if (grip := own[index].grip)}
    shoulders, grasps = options.site.puppet.roots(trunks)[limb], {}
    for index in grips:
        if grasp := own[index].grasp:
            lines = grasp.centre - shoulders[held == index]
            rise = np.mean(np.arctan2(lines[:, 2], lines @ options.face.forward)) + 0.45
            is_rung = abs(grasp.hold.axis @ options.face.left) > 0.9
            turned = (
                options.overhand(limb - 2, grasp.hold, grasp.centre, float(np.clip(rise, 0.1, 1.15)))
                if is_rung
                else None
            )
            grasps[index] = turned or grasp
    closed = options.palms[limb - 2].closed(list(grasps.values())) if grasps else []
    return grips | dict(zip(grasps, closed, strict=True))


def _flourish(options: Options, tracks: Tracks, climbing: Floats) -> None:
    """Turn knees and elbows out. The weight goes over the foot that stays, and the eyes to the hands."""
    limbs, trunk = [tracks.limb(limb) for limb in range(4)], tracks.trunk
    for limb, swivel in zip(limbs, (KNEE_SWIVEL, KNEE_SWIVEL, ELBOW_SWIVEL, ELBOW_SWIVEL), strict=True):
        limb[:, tr.SWIVEL] += climbing * (swivel - limb[:, tr.SWIVEL])
    lifted = [blurred(limb[:, tr.FREE], 0.15) * climbing for limb in limbs]
    for leg in range(2):  # a lifted knee goes round the rungs
        limbs[leg][:, tr.SWIVEL] += 0.3 * lifted[leg]
    foot, hand = lifted[0] - lifted[1], lifted[2] - lifted[3]
    trunk[:, tr.PLACE] -= np.outer(0.03 * foot, options.face.left)
    trunk[:, tr.ROLL] += 0.07 * foot
    trunk[:, tr.LEAN] -= 0.07 * foot - 0.05 * hand
    trunk[:, tr.LOOK] += 0.18 * hand
    rise = (
        np.maximum(limbs[2][:, tr.HEIGHT], limbs[3][:, tr.HEIGHT]) - options.site.puppet.roots(trunk)[2, :, 2]
    )
    trunk[:, tr.NOD] -= climbing * blurred(np.clip(0.9 * rise, -0.1, 0.4), 0.25)


def _raise_clear(options: Options, tracks: Tracks, side: int) -> None:
    """Keep the fingertips of a hand off the rungs that it passes on its way up to the first hold."""
    arm, channels, face = options.site.puppet.arms[side], tracks.limb(2 + side), options.face
    rising = slice(int((channels[:, tr.HELD] < 0.97).sum()) + 6)
    for _ in range(2):
        turns, wrists = options.site.puppet.frames(tracks[rising])[0][arm.end]
        tips = wrists + options.palms[side].length * (turns @ arm.hand_axes[:, 0])
        beyond = (
            (tips - face.at(tips[:, 2])) @ face.forward
            + 0.05 * ease(channels[rising, tr.HELD], 1, 0.85)
            - 0.1 * (channels[rising, tr.HELD] > 0.97)
        )
        channels[rising, tr.NUDGE] -= np.outer(least_arch(beyond), face.forward)
