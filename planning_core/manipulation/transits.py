"""A person's arms over time: to each grasp along its approach, with the prop, and away again.

Lengths are an adult's metres.
"""

import copy
from collections.abc import Iterable, Iterator
from itertools import pairwise

import numpy as np

from ..arrays import Floats, Ints
from ..body import tracks as tr
from ..body.puppet_limbs import end_rotations
from ..body.tracks import Tracks
from ..geometry.rigid import placed, rigid
from ..geometry.rotations import UP, about, facing, from_vectors, norm, to_vectors, unit, unwrapped
from ..motion.departure import FADE
from ..motion.easing import RATE, blurred, ease
from ..motion.timing import minimum_jerk
from ..progress import Progress, Steps
from .hazards import Hazards
from .person import Person
from .schedule import CLOSING, OPENING, Clasp, Schedule
from .strain import SWIVELS

_RAISED, _LINED_UP = (
    0.74,
    0.42,
)  # shares of a reach: when the arm is up, and when it starts along the approach
_HOVERS_BELOW = 1.3  # seconds between two grasps in which it is not worth letting the arm hang
_DETOURS, _ROUNDS, _GOOD_ENOUGH = 26, 4, 4.0


def reach_shares(clasp: Clasp, times: Floats) -> Floats:
    """Return how far an arm is through its reach, from 0 to 1 on the prop. A withdrawal runs backwards."""
    coming = (times - clasp.reach) / (clasp.touch - clasp.reach) if np.isfinite(clasp.touch) else 1.0
    going = (clasp.gone - times) / (clasp.gone - clasp.let_go - OPENING) if np.isfinite(clasp.gone) else 1.0
    return np.minimum(coming, going).clip(0, 1) + 0 * times


def add_arm(person: Person, schedule: Schedule, tracks: Tracks, side: int) -> None:
    clasps, times = (
        [each for each in schedule.clasps if each.effector is person.effectors[side]],
        schedule.times,
    )
    channels, grasps = tracks.limb(2 + side), person.effectors[side].grasps
    channels[:, tr.YAW] = tracks.trunk[:, tr.YAW]
    if not any(np.isinf(each.touch) for each in clasps):
        channels[:, tr.REST] += np.outer(
            1 - minimum_jerk(times / FADE), _first_rest(person, side) - channels[0, tr.REST]
        )
    for before, after in pairwise(clasps):
        if after.reach - before.gone < _HOVERS_BELOW:
            ready = person.puppet.arms[side].at_rest(np.array([0.3]), np.array([1.35]), 0.3)
            shares = ease(times, before.let_go - 0.2, before.let_go) * ease(
                times, after.touch + 0.2, after.touch
            )
            channels[:, tr.REST] += shares[:, None] * (ready - channels[:, tr.REST])
    for number, clasp in enumerate(clasps):
        # Where the arm is idle its aim does not count, so that can jump.
        rows = np.flatnonzero(times >= (0.5 * (clasps[number - 1].gone + clasp.reach) if number else 0))
        shares, row = reach_shares(clasp, times[rows]), clasp.row
        ends = np.clip([clasp.touch, clasp.let_go + OPENING], 0, times[-1]) * RATE
        placements = schedule.placements[
            rows.clip(int(ends[0]), int(np.ceil(ends[1]).clip(0, len(times) - 1)))
        ]
        hands = person.hands(side, row, placements)
        approaches = (placements @ grasps.frames[row])[:, :3, 0]
        back = 1.25 * grasps.leads[row] / person.scale * ease(shares, 1, _LINED_UP)
        held = minimum_jerk(shares / _RAISED)
        channels[rows, tr.PLACE] = hands[:, :3, 3] - back[:, None] * approaches
        channels[rows, tr.TURN] = unwrapped(to_vectors(about(UP, -channels[rows, tr.YAW]) @ hands[:, :3, :3]))
        channels[rows, tr.HELD], channels[rows, tr.FREE] = held, ease(shares, 0.9, 0.55)
        _shape_hand(person, schedule, tracks, clasp, rows, shares)
    if clasps:
        _choose_swivels(person, schedule, tracks, side)
    for _, rows, shares in _transits(clasps, times):
        _turn_with_the_forearm(person, tracks, side, rows, shares)


def _transits(clasps: Iterable[Clasp], times: Floats) -> Iterator[tuple[Clasp, Ints, Floats]]:
    """Yield the samples of each reach and each withdrawal, with their `reach_shares`."""
    for clasp in clasps:
        shares = reach_shares(clasp, times)
        for half in (times < clasp.touch, times > clasp.let_go):
            if len(rows := np.flatnonzero(half & (shares > 0) & (shares < 1))):
                yield clasp, rows, shares[rows]


def _turn_with_the_forearm(person: Person, tracks: Tracks, side: int, rows: Ints, shares: Floats) -> None:
    """Far from the prop a hand's final direction may be one that its wrist cannot take, or not smoothly."""
    channels, lined_up = tracks.limb(2 + side), np.abs(shares - _RAISED).argmin()
    forearms = person.puppet.frames(tracks[rows])[0][person.puppet.arms[side].lower].rotations
    swings = unwrapped(to_vectors(forearms @ forearms[lined_up].T)) * ease(shares, _RAISED, 0.35)[:, None]
    turns = to_vectors(
        about(UP, -channels[rows, tr.YAW]) @ from_vectors(swings) @ end_rotations(channels[rows])
    )
    # They must join the turns on the prop's side without a jump.
    order = np.argsort(-shares)
    joined = np.vstack([channels[rows[order[0]], tr.TURN], turns[order]])
    channels[rows[order], tr.TURN] = unwrapped(joined, from_first=True)[1:]


def _first_rest(person: Person, side: int) -> Floats:
    """Return the REST that is nearest to an arm of the starting pose, so that its way down can be mended."""
    puppet, arm = person.puppet, person.puppet.arms[side]
    wrist, shoulder = (puppet.started_frame(joint).positions for joint in (arm.end, arm.upper))
    line = (wrist - shoulder) @ puppet.started_frame(puppet.chest).rotations
    # A Puppet's swivel is not defined for an arm that points straight to the side.
    line[2] -= max(0.35 * abs(line[1]) - np.hypot(line[0], line[2]), 0) + 0.35 * abs(line[1]) * (
        0 < line[2] < 0.3 * abs(line[1])
    )
    return unit(line) * np.minimum(norm(wrist - shoulder), arm.bones.span(0.3))


def _shape_hand(
    person: Person, schedule: Schedule, tracks: Tracks, clasp: Clasp, rows: Ints, shares: Floats
) -> None:
    side, grasps, times = clasp.effector.side, clasp.effector.grasps, schedule.times
    shape, hand = grasps.shape_of(clasp.row), grasps.hands(clasp.row)
    ends = (np.clip([clasp.touch, clasp.let_go], 0, times[-1]) * RATE).astype(int)
    kind, fingers, own = int(grasps.kinds[clasp.row]), person.fingers[side], (person.prop.surface, hand)
    closed = np.tile(free := fingers.close(shape, kind, [own]), (len(rows), 1))
    # A support may stop the fingers early. They close the rest of the way as they come off it, unless the
    # prop is so thin that it could then not be put down again.
    places = placed(schedule.placements[rows], grasps.contacts[clasp.row])
    for placement in schedule.placements[ends]:
        nearness = ease(
            norm(places - placed(placement, grasps.contacts[clasp.row])) / person.scale, 0.06, 0.012
        )
        stopped = fingers.close(shape, kind, [own, (person.world, placement @ hand)])
        nearness[:] = np.maximum(nearness, person.finds_thin(placement))
        closed = np.minimum(closed, free + np.outer(nearness, stopped - free))
    opened, closing = ease(shares, 0.03, 0.58), clasp.gripping(times[rows])
    if np.isfinite(clasp.touch):
        closing *= ease(times[rows], clasp.touch - 0.12, clasp.touch + CLOSING)
    channels = tracks.limb(2 + side)
    channels[rows, tr.CURL], channels[rows, tr.OPPOSE] = opened, opened * shape.opposed
    tracks.fingers(side)[rows] = np.outer(opened, shape.closings) + closing[:, None] * (
        closed - shape.closings
    )


def _choose_swivels(person: Person, schedule: Schedule, tracks: Tracks, side: int) -> None:
    """Find the elbow's easiest course by dynamic programming."""
    channels, puppet = tracks.limb(2 + side), person.puppet
    rows = np.flatnonzero(channels[:, tr.HELD] > 0.97)[::5]
    trunk, own = tracks.trunk[rows], channels[rows]
    hands = rigid(end_rotations(own), own[:, tr.PLACE])
    chests = puppet.trunk_frames(trunk)[puppet.chest].rotations
    costs = person.arm_costs(
        side, chests, puppet.roots(trunk)[2 + side], hands, schedule.placements[rows], 40
    )
    turning, totals, choices = 14 * (SWIVELS[:, None] - SWIVELS) ** 2, costs[0], []
    for following, gap in zip(costs[1:], np.diff(rows), strict=True):
        steps = totals[:, None] + turning * 5 / gap
        choices.append(steps.argmin(0))
        totals = steps.min(0) + following
    course = [int(totals.argmin())]
    for choice in choices[::-1]:
        course.append(int(choice[course[-1]]))
    swivels = blurred(np.interp(np.arange(len(tracks)), rows, SWIVELS[course[::-1]]), 0.14)
    channels[:, tr.SWIVEL] += channels[:, tr.HELD] * (swivels - channels[:, tr.SWIVEL])


def find_detours(
    person: Person,
    schedule: Schedule,
    tracks: Tracks,
    hazards: Hazards,
    rng: np.random.Generator,
    progress: Progress,
) -> Steps[None]:
    """Bend each transit round whatever is in its way, which a local correction could not do."""
    hazards = copy.copy(hazards)
    hazards.laden = ()  # such a hand gives way later, in the correction
    early = np.flatnonzero(schedule.times < 1.15 * FADE)
    for side in (side for side in range(2) if tracks.limb(2 + side)[0, tr.FREE]):
        yield from _detour(person, tracks, hazards, side, early, 0.86 * early / early[-1], rng, progress)
    for clasp, rows, shares in _transits(schedule.clasps_of(person), schedule.times):
        yield from _detour(person, tracks, hazards, clasp.effector.side, rows, shares, rng, progress)


def _detour(
    person: Person,
    tracks: Tracks,
    hazards: Hazards,
    side: int,
    rows: Ints,
    shares: Floats,
    rng: np.random.Generator,
    progress: Progress,
) -> Steps[None]:
    hull, columns = (
        person.hull,
        [tr.limb_column(2 + side, each) for each in (*range(tr.NUDGE.start, tr.NUDGE.stop), tr.SWIVEL)],
    )
    # Two swells: one while the arm comes up, and one as it goes out.
    swells = np.column_stack(
        [ease(shares, 0, 0.3) * ease(shares, 0.62, 0.3), ease(shares, 0.15, 0.5) * ease(shares, 0.86, 0.5)]
    )
    some = np.flatnonzero(shares < 0.9)
    some = some[:: max(len(some) // 13, 1)]
    planned = tracks[rows[some]]
    shapes, room = hull.shapes(planned), hull.wanted_room(planned) * (hull.limbs == 2 + side)

    def costs_of(designs: Floats) -> Floats:
        trials = Tracks(np.tile(planned.values, (len(designs), 1)), tracks.limb_count)
        trials.values[:, columns] += (swells[some] @ designs).reshape(-1, 4)
        links, tiled = hull.links_in(trials), np.tile(np.arange(len(some)), len(designs))
        misses = hull.misses(
            trials, links, shapes[tiled], room[tiled], 1 + 0 * room[tiled], hazards, rows[some][tiled]
        )
        own = (hull.link_limbs[misses.links] == 2 + side).any(1)
        faults = np.bincount(misses.samples[own] // len(some), misses.values[own] ** 2, len(designs))
        return faults + ((designs / [0.11, 0.11, 0.11, 0.6]) ** 2).sum((1, 2))

    best = np.zeros((1, 2, 4))
    if (cost := costs_of(best)[0]) < _GOOD_ENOUGH:
        return
    yaw = planned.trunk[0, tr.YAW]
    back, out = -facing(yaw), (1 - 2 * side) * facing(yaw + np.pi / 2)
    ways = np.array([back, back + 0.6 * UP, back + 0.7 * out, UP, out, out + UP, back - 0.5 * UP, UP - out])
    sizes = np.array([(0.1, 0.03), (0.2, 0.1), (0.16, 0.22), (0.3, 0.2)])
    designs = np.pad(
        (sizes[:, None, :, None] * unit(ways)[:, None]).reshape(-1, 2, 3), ((0, 0), (0, 0), (0, 1))
    )
    for spread in 0.6 ** np.arange(_ROUNDS) * 0.07:
        yield progress
        designs = np.concatenate([best, designs])
        order = np.argsort(costs := costs_of(designs))
        best, gain, cost = designs[order[:1]], cost - costs.min(), costs.min()
        if cost < 2 * _GOOD_ENOUGH or (gain < 0.1 * cost and spread < 0.05):
            break
        designs = designs[order[rng.integers(0, 4, _DETOURS)]] + spread * rng.normal(
            size=(_DETOURS, 2, 4)
        ) * [1, 1, 1, 4]
    tracks.values[rows[:, None], columns] += swells @ best[0]
