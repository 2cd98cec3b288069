"""How the prop is held for a walk, and the walk itself. Lengths are the World's metres."""

from itertools import product

import numpy as np

from ..arrays import Floats
from ..geometry.rigid import all_placed, inverted, level, placed, shifted
from ..geometry.rotations import UP, norm
from ..geometry.scenery import Scenery
from ..geometry.world import Obstacle
from ..progress import Steps
from .formation import walk_in_formation
from .load import Grip
from .person import Person
from .strain import strain
from .walks import Carry, Walker, carried_by, stand_in, striding
from .workers import Bulk, Footing, Station
from .worksite import Worksite

# Of a wrist from the shoulders' middle, in arm's lengths.
_AHEAD, _BELOW, _ASIDE = (0.1, 0.25, 0.4, 0.55, 0.7, 0.82), (0.85, 0.72, 0.58, 0.42, 0.25, 0.05), (0.24, 0.42)
_YAWS = (0.0, 0.45, -0.45, 0.9, -0.9)
_LIFTS = np.array([0.07, 0.12, 0.18, 0.26, 0.36, 0.48, 0.62, 0.78])  # an adult's metres, as are the next
_ROOM, _ROOM_FROM_A_BODY = 0.025, 0.03
_TOO_HARD = 60.0


def hands_bulk(hold: list[Grip]) -> Bulk:
    """Return a few capsules, in the prop's frame, that stand for the grippers of a hold."""
    ends, radii = [np.zeros((0, 2, 3))], [np.zeros(0)]
    for arm, row in hold:
        grasps, size = arm.grasps, arm.grasps.gripper.length
        some = slice(None, None, len(grasps.gripper.flat.radii) // 8 + 1)
        wrist = placed(grasps.hands(row), -size * np.outer([0, 0.45], [1, 0, 0]))
        ends += [
            grasps.capsules(np.array([row]), np.eye(4))[0, some],
            wrist[None] * (not grasps.gripper.is_tool) + wrist[:1] * grasps.gripper.is_tool,
        ]
        radii += [grasps.gripper.flat.radii[some], np.array([0.12 * size])]
    return Bulk(np.concatenate(ends), np.concatenate(radii))


def pace_under(site: Worksite, hold: list[Grip]) -> float:
    """Return the share of the usual walking speed."""
    effort = site.load.mass / sum(arm.strength for arm, _ in hold)
    return float(np.clip(0.95 - 0.25 * effort - 0.15 * site.prop.radius / site.scale, 0.6, 1))


def carrying_poses(
    site: Worksite, station: Station, hold: list[Grip], ends: tuple[Station, ...] = ()
) -> Floats:
    """Return (N, 4, 4) ways to have the prop in a hold that leave room to walk, the easiest first.

    They are also clear of the world when they are taken along to the footings of `ends`.
    """
    people = [worker for number in station.crew if isinstance(worker := site.workers[number], Person)]
    is_alone = len(station.crew) == 1 and people
    placements, costs = (_for_one if is_alone else _for_a_team)(site, station, hold)
    prop, scale = site.prop, site.scale
    burden = 1 + 4 * site.load.mass / sum(arm.strength for arm, _ in hold)
    for grip in hold:
        if isinstance(worker := grip[0].worker, Person):
            costs += _upright_costs(worker, station.footings[worker.number], grip, placements, burden)
        else:
            stations = [station._replace(placement=each) for each in placements]
            costs += worker.rate(grip[0], stations, np.array([grip[1]]), False).costs.min(0, initial=50)
    for person in people:
        body = striding(person, station.footings[person.number], pace_under(site, hold) ** 0.5)
        inside, room = all_placed(inverted(placements), body.ends), body.radii + _ROOM_FROM_A_BODY * scale
        near = Scenery(prop.surface, 1.0).nearest(inside[..., 0, :], inside[..., 1, :], room)
        costs += ((room - near.distances).max(1) / (0.02 * scale)) ** 2
    order = np.argsort(costs, kind="stable")[: min(150, int((costs < _TOO_HARD).sum()))]
    frame = inverted(station.footings[station.crew[0]].frame)
    moves = np.array([each.footings[station.crew[0]].frame @ frame for each in (station, *ends)])
    return placements[order[_are_clear(site, placements[order], moves, hold)]]


def _are_clear(site: Worksite, placements: Floats, moves: Floats, hold: list[Grip]) -> Floats:
    """Tell which placements keep off the world, with their hands, under all of (N, 4, 4) moves."""
    every, hands = (moves @ placements[:, None]).reshape(-1, 4, 4), hands_bulk(hold)
    ends = all_placed(every, hands.ends)
    clear = (
        Scenery(site.world, 1.0)
        .clear(ends[..., 0, :], ends[..., 1, :], hands.radii + 0.6 * _ROOM * site.scale)
        .all(1)
    )
    clear &= site.prop.rough.gaps(site.world, every, _ROOM * site.scale).triangles < 0
    return np.asarray(clear.reshape(len(placements), len(moves)).all(1))


def _for_one(site: Worksite, station: Station, hold: list[Grip]) -> tuple[Floats, Floats]:
    person = site.workers[station.crew[0]]
    assert isinstance(person, Person)
    footing, postures, length = (
        station.footings[person.number],
        person.postures,
        person.puppet.arms[0].bones.length,
    )
    wrists = np.mean([(station.placement @ arm.grasps.hands(row))[:3, 3] for arm, row in hold], axis=0)
    outward = np.mean([1 - 2 * arm.side for arm, _ in hold])
    grid = np.array(
        list(product(_AHEAD, outward * np.array(_ASIDE[: 1 + bool(outward)]), -np.array(_BELOW), _YAWS))
    )
    shoulders = postures.shoulders[(slice(None), *postures.upright)].mean(0)
    places = placed(footing.frame, person.scale * (shoulders + length * grid[:, :3]))
    placements = level(grid[:, 3], places) @ shifted(station.placement, -wrists)
    # What is picked up goes up, unless it comes from above the waist.
    heights = [
        (placed(each, site.prop.centre)[..., 2] - footing.place[2]) / person.scale
        for each in (placements, station.placement)
    ]
    costs = 0.5 * grid[:, 3] ** 2 + 7 * np.maximum(
        np.clip(heights[1] + 0.08, 0, 1.08 * person.site.carriage.hip_height) - heights[0], 0
    ) * (heights[1] > 0.55)
    if site.holders and site.is_start(station.placement):  # it is being carried already
        placements, costs = np.concatenate([placements, [station.placement]]), np.r_[costs, -1.5]
    return placements, costs


def _for_a_team(site: Worksite, station: Station, _: list[Grip]) -> tuple[Floats, Floats]:
    lifts = _LIFTS if station.rests else np.r_[0, _LIFTS]
    return shifted(station.placement, np.outer(lifts * site.scale, UP)), 4.0 * np.abs(
        lifts - 0.12 * station.rests
    )


def _upright_costs(person: Person, footing: Footing, grip: Grip, placements: Floats, burden: float) -> Floats:
    """Return the discomforts of an arm that holds the prop in some placements, with the trunk at ease."""
    side, postures, frame = grip[0].side, person.postures, person.frame_of(footing)
    arm, hands, costs = person.puppet.arms[side], person.hands(side, grip[1], placements), []
    for row in postures.walking:
        chest, shoulder = postures.in_frame(frame, postures.upright[0], row, side)
        chests, shoulders = (
            np.broadcast_to(chest, (len(hands), 3, 3)),
            np.broadcast_to(shoulder, (len(hands), 3)),
        )
        # An upper arm that hangs costs nothing to keep there.
        raised = norm((strain(arm, chests, shoulders, hands).elbows - shoulder)[..., :2]) / norm(
            arm.bones.upper
        )
        rated = person.arm_costs(side, chests, shoulders, hands, placements) + 3 * burden * raised**2
        costs.append(rated.min(1) + 5 * postures.costs[postures.upright[0], row])
    return np.min(costs, axis=0)


def others(site: Worksite, station: Station, crew: tuple[int, ...]) -> list[Obstacle]:
    """Return stand-ins for the workers outside a crew."""
    return [
        stand_in(each.name, each.bulk(station.footings[each.number], None), 0.06 * site.scale)
        for each in site.workers
        if each.number not in crew
    ]


def carry(
    site: Worksite, walker: Walker | None, start: Station, end: Station, hold: list[Grip]
) -> Steps[tuple[Floats, Carry] | None]:
    """Return how the prop sets off from one station's footings, and the walk to another's."""
    poses, pace, number = carrying_poses(site, start, hold, (end,)), pace_under(site, hold), start.crew[0]
    obstacles = others(site, start, start.crew)
    if len(poses) and len(start.crew) == 1 and walker:
        footings = start.footings[number], end.footings[number]
        if (tracks := (yield from walker.walk(*footings, pace, obstacles, site.progress))) is None:
            return None
        walk = carried_by(walker.person, tracks, *footings)
        for some in np.split(poses[:40], [2, 10]):
            yield site.progress
            if len(some) and (clear := _are_clear(site, some, walk.moves[::5], hold)).any():
                return some[clear.argmax()], walk
    for pose in poses[:: max(len(poses) // 3, 1)][:3]:
        if together := (
            yield from walk_in_formation(site, start._replace(placement=pose), end, pace, obstacles)
        ):
            return pose, together
    return None
