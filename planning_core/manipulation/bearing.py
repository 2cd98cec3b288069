"""A working person's trunk and head over time. Lengths are an adult's metres."""

from collections.abc import Mapping, Sequence
from itertools import pairwise

import numpy as np

from ..arrays import Floats
from ..body import tracks as tr
from ..body.puppet_limbs import Frame
from ..body.tracks import Tracks
from ..geometry.rigid import inverted, placed, shifted
from ..geometry.rotations import UP, about, apply, facing, inverse, norm, unit
from ..motion.easing import RATE, blurred, ease, keyed
from ..motion.idling import idle_waves
from ..progress import Progress, Steps
from .balance import ADULT_MASS, FOLLOWS_HIPS
from .person import Person
from .postures import TURNS
from .schedule import Clasp, Schedule

_KEY_GAP, _WORTH_RISING, _CHOOSINESS = 0.28, 1.6, 0.18  # seconds, seconds, and a difference in cost
_MOST_COUNTERPOISE = 0.11
_WORTH_SHIFTING, _SHIFTING = 1.0, 0.9  # seconds with nothing to do, and to take the weight to one leg
_ON_ONE_LEG = 0.035  # by which the hips then go aside
_LOOK, _NOD = (0.8, 1.1), (0.5, 0.5)  # the share that the eyes leave to the head, and its limit


def standing_and_walking(person: Person, schedule: Schedule) -> Tracks:
    tracks = person.at_ease(person.home).repeated(len(schedule))
    for first, walk in schedule.walks[person.number]:
        turns = round((tracks.trunk[first, tr.YAW] - walk.trunk[0, tr.YAW]) / (2 * np.pi))
        values = walk.turned(2 * np.pi * turns).values
        tracks.values[first:], tracks.values[first : first + len(values)] = values[-1], values
    return tracks


def add_idling(person: Person, schedule: Schedule, tracks: Tracks) -> None:
    """Whoever has to wait for another breathes, and rests on one leg and then on the other."""
    times, walks = schedule.times, schedule.walks[person.number]
    busy = [(each.reach, each.gone) for each in schedule.clasps_of(person)]
    busy += [(first / RATE, (first + len(walk)) / RATE) for first, walk in walks]
    weights, free = np.zeros(len(times)), 0.0
    for begin, end in sorted([*busy, (times[-1], np.inf)]):
        if begin - free > _WORTH_SHIFTING:
            weights += ease(times, free, free + _SHIFTING) * ease(times, begin, begin - _SHIFTING)
        free = max(free, end)
    if not weights.any():
        return
    breath, sway, _ = idle_waves(times, person.number)
    breath, sway = weights * breath, weights * np.tanh(2 * sway) * (not person.is_seated)
    offsets = np.zeros_like(tracks.trunk)
    offsets[:, tr.PLACE] = _ON_ONE_LEG * sway[:, None] * facing(tracks.trunk[:, tr.YAW] + np.pi / 2)
    # The hip rises over the leg that bears, and the shoulders tilt against it.
    offsets[:, tr.ROLL], offsets[:, tr.LEAN], offsets[:, tr.BEND] = (
        0.045 * sway,
        -0.06 * sway,
        -0.018 * breath,
    )
    _add_to_trunk(person, tracks, offsets)


def counterpoise(person: Person, schedule: Schedule, tracks: Tracks, mass: float) -> Floats:
    """Return the (N, 3) shifts of the body's centre of mass that make up for its share of the load."""
    moments, strengths, times = np.zeros((len(schedule), 3)), np.zeros(len(schedule)), schedule.times
    for clasp in schedule.clasps:
        strength = clasp.effector.strength * ((times >= clasp.touch) & (times <= clasp.let_go))
        strengths += strength
        if clasp.effector.worker is person:
            contacts = placed(schedule.placements, clasp.effector.grasps.contacts[clasp.row]) / person.scale
            moments += strength[:, None] * (contacts - tracks.trunk[:, tr.PLACE]) * [1, 1, 0]
    stations = schedule.itinerary.stations
    is_borne = [
        not (stations[round(row)].rests and abs(row - round(row)) < 1e-3)
        for row in schedule.rows * (len(stations) - 1) / max(len(schedule.itinerary.path) - 1, 1)
    ]
    shifts = (
        -moments
        * (mass * np.array(is_borne) / np.maximum(strengths, 1e-9))[:, None]
        / (ADULT_MASS * person.scale**3)
    )
    shifts /= np.maximum(norm(shifts) / _MOST_COUNTERPOISE, 1)[:, None]
    return blurred(shifts, 0.16) * (not person.is_seated)


def add_postures(
    person: Person, schedule: Schedule, tracks: Tracks, shifts: Floats, progress: Progress
) -> Steps[None]:
    """Bow, squat and turn as the hands need it."""
    clasps, times = schedule.clasps_of(person), schedule.times
    if not clasps:
        return
    keys: list[tuple[float, Floats | float]] = []
    still, spans = np.zeros(tr.TRUNK_CHANNELS), _merged(clasps)
    for number, (reach, touch, let_go, gone) in enumerate(spans):
        if np.isfinite(reach) and (not number or touch - spans[number - 1][2] > _WORTH_RISING + 0.6):
            keys.append((reach + 0.05, still))
        first, last = max(touch, 0), min(let_go, times[-1])
        events = [each.touch for each in clasps if first < each.touch < last] + [
            each.let_go for each in clasps if first < each.let_go < last
        ]
        moments = np.unique([first, last, *events])
        moments = np.unique(
            np.concatenate([np.linspace(a, b, 2 + int((b - a) / _KEY_GAP)) for a, b in pairwise(moments)])
        )
        known: dict[tuple[float, int], Floats] = {}
        for moment in moments:
            sample = min(round(moment * RATE), len(times) - 1)
            held = [each for each in clasps if each.touch <= moment <= each.let_go]
            if (key := (schedule.rows[sample], sum(map(id, held)))) not in known:
                yield progress
                local = about(UP, -tracks.trunk[sample, tr.YAW]) @ shifts[sample]
                known[key] = _posture(person, schedule, sample, held, local / FOLLOWS_HIPS)
            keys.append((moment - 0.1 * (moment == touch) + 0.15 * (moment == let_go), known[key]))
        if np.isfinite(gone) and (
            number + 1 == len(spans) or spans[number + 1][1] - let_go > _WORTH_RISING + 0.6
        ):
            keys.append((gone - 0.05, still))
    offsets = blurred(keyed(times, keys), 0.11)
    offsets[:, tr.PLACE] = (
        apply(about(UP, tracks.trunk[:, tr.YAW]), offsets[:, tr.PLACE]) + shifts / FOLLOWS_HIPS
    )
    _add_to_trunk(person, tracks, offsets)


def _merged(clasps: Sequence[Clasp]) -> list[list[float]]:
    """Return the four times of each stretch in which some hand holds."""
    spans: list[list[float]] = []
    for clasp in sorted(clasps, key=lambda each: each.touch):
        if spans and clasp.touch <= spans[-1][2]:
            spans[-1] = [
                *map(min, spans[-1][:2], (clasp.reach, clasp.touch)),
                *map(max, spans[-1][2:], (clasp.let_go, clasp.gone)),
            ]
        else:
            spans.append([clasp.reach, clasp.touch, clasp.let_go, clasp.gone])
    return spans


def _posture(
    person: Person, schedule: Schedule, sample: int, clasps: Sequence[Clasp], shift: Floats
) -> Floats:
    """Return a mean of the postures that suit some hands, which changes smoothly as they move."""
    footing, placement, postures = (
        schedule.station_at(sample).footings[person.number],
        schedule.stills[sample],
        person.postures,
    )
    frame = person.frame_of(footing)
    frame = shifted(frame, frame[:3, :3] @ shift)
    hands = {each.effector.side: person.hands(each.effector.side, each.row, placement) for each in clasps}
    wrists = placed(inverted(frame), np.mean([each[:3, 3] for each in hands.values()], axis=0))
    wanted = float(postures.wanted_turns(wrists[None], next(iter(hands)) if len(hands) == 1 else None)[0])
    costs, turns = [], np.argsort(np.abs(TURNS - wanted))[:3].tolist()
    for turn in turns:
        own = (
            person.posture_costs(footing, placement, turn, schedule.station_at(sample).erect)
            + 2.5 * (TURNS[turn] - wanted) ** 2
        )
        for side, hand in hands.items():
            chests, shoulders = postures.in_frame(frame, turn, slice(None), side)
            own = own + person.arm_costs(
                side, chests, shoulders, np.broadcast_to(hand, (len(chests), 4, 4)), placement, 25
            ).min(1)
        costs.append(own)
    weights = np.exp((np.min(costs) - np.array(costs)) / _CHOOSINESS)
    return np.tensordot(weights, postures.offsets[turns]) / weights.sum()


def _add_to_trunk(person: Person, tracks: Tracks, offsets: Floats) -> None:
    puppet, carriage, before = person.puppet, person.site.carriage, tracks.copy()
    tracks.trunk[:] += offsets
    if person.is_seated:
        return
    excesses = [
        (each.trunk[:, tr.HEIGHT] - puppet.highest_trunk(each, np.radians(7.0)).min(0)).clip(0)
        for each in (before, tracks)
    ]
    tracks.trunk[:, tr.HEIGHT] -= blurred(1.2 * np.maximum(excesses[1] - excesses[0], 0), 0.08)
    hanging = [before, tracks.copy()]
    for each in hanging:
        carriage.hang_arms(each, np.zeros((2, len(tracks))))
    for limb in range(2):
        # The knees part to let the belly between them.
        tracks.limb(limb)[:, tr.SWIVEL] -= 0.55 * offsets[:, tr.HEIGHT] / puppet.leg_length
        tracks.limb(2 + limb)[:, tr.REST] += (hanging[1].limb(2 + limb) - hanging[0].limb(2 + limb))[
            :, tr.REST
        ]


def _eyes(person: Person, frames: Mapping[int, Frame]) -> Floats:
    return frames[(person.puppet.chest, *person.body.anatomy.neck)[-1]].positions + 0.08 * UP


def add_gaze(person: Person, schedule: Schedule, tracks: Tracks) -> None:
    """Look where the hands are about to be. While it walks, the gait leads the head."""
    times, prop, puppet = schedule.times, person.prop, person.puppet
    centres = placed(schedule.placements, prop.centre) / person.scale
    clasps = schedule.clasps_of(person)
    points, weights = (
        centres[np.minimum(np.arange(len(times)) + RATE // 3, len(times) - 1)],
        np.ones(len(times)),
    )
    for transfer in schedule.transfers:
        if not transfer.sets_off:
            shares = ease(times, transfer.begin - 0.35, transfer.begin + 0.15) * (times <= transfer.end)
            points += 0.75 * shares[:, None] * (centres[round(transfer.end * RATE)] - points)
    for _, other, begin, end in (each for each in schedule.regards if each.worker is person):
        trunk = standing_and_walking(other, schedule).trunk
        faces = other.scale / person.scale * _eyes(other, other.puppet.trunk_frames(trunk))
        shares = ease(times, begin - 0.2, begin + 0.2) * ease(times, min(end, 1e6) + 0.2, min(end, 1e6) - 0.2)
        points += shares[:, None] * (faces - points)
    for first, walk in schedule.walks[person.number]:
        begin, end = first / RATE, (first + len(walk)) / RATE
        weights *= 1 - ease(times, begin - 0.3 - 9 * (not first), begin + 0.35 - 9 * (not first)) * ease(
            times, end - 1.1, end - 1.9
        )
    if (
        clasps
        and not schedule.regards
        and times[-1] - 1 < (gone := max(each.gone for each in clasps)) < np.inf
    ):
        weights *= 1 - 0.7 * ease(times, gone - 0.6, gone + 0.1)
    frames = puppet.trunk_frames(tracks.trunk)
    eyes = _eyes(person, frames)
    ahead, left, up = unit(apply(inverse(frames[puppet.chest].rotations), points - eyes)).T
    bearings = np.arctan2(left, np.maximum(ahead, 0) + 0.5 * up**2 + 0.05) * ease(ahead, -0.8, -0.2)
    for channel, angles, (share, most) in ((tr.LOOK, bearings, _LOOK), (tr.NOD, -np.arcsin(up), _NOD)):
        wanted = most * np.tanh(share * angles / most)
        tracks.trunk[:, channel] += blurred(weights * (wanted - tracks.trunk[:, channel]), 0.11)
