"""Plan a Give: the giver comes up to the receiver, who stays in place, and holds the prop out between them.

Lengths are the World's metres. The giver is worker 0, and the receiver worker 1.
"""

from collections.abc import Sequence
from itertools import product

import numpy as np

from ..arrays import Floats
from ..body.tracks import Tracks
from ..errors import InputError, PlanningError
from ..fields import Target
from ..geometry.rigid import all_placed, inverted, level, placed, rigid, shifted
from ..geometry.rotations import UP, facing, from_vectors, norm, swing_between, wrapped, yaw_of
from ..geometry.world import World
from ..locomotion.marks import Mark
from ..motion.burden import bearing_sides
from ..motion.easing import RATE
from ..motion.motion import Motion
from ..progress import Progress, Steps
from . import diagnosis
from .assignments import Change
from .carrying import carrying_poses
from .casting import Casting
from .give_task import Give
from .itinerary import Itinerary
from .marks import GraspMark
from .person import Person
from .planner import Planner, make_worksite
from .prop import Prop
from .schedule import Regard, Schedule
from .stands import PER_METRE, SETTING_OFF
from .task import Move
from .workers import Character, Effector, Footing, Station, Worker
from .worksite import Cast, Worksite

_HAND_OVER = Cast((0,), (1,))
_BEARINGS = np.radians(np.arange(-180.0, 180.0, 22.5))
_WITHOUT_TURNING = np.radians(35.0)  # how far to the side somebody takes or gives a thing
_DISTANCES = (1.0, 0.87, 1.15)  # of that at which both are at ease
_YAWS, _RISES = (0.0, 0.7, -0.7, 1.4, -1.4), (0.03, 0.16)  # radians; an adult's metres
_ROOM, _TURNING_ROUND, _PLACES_TRIED = 0.06, 1.2, 12
_TRINKET = 0.05  # an adult's metres: the radius of what has no way up that matters
_FROM_UNDER = 1.0  # a cost, less than that of a regrasp
_TURNED_BY, _LEAST_WAIT = 0.5, 1.0  # seconds before the receiver reaches, and before it turns


def plan_give(
    characters: Sequence[Character],
    world: World,
    prop: Prop,
    task: Give,
    fps: float,
    seed: int = 0,
    marks: Sequence[Mark] = (),
    grasp_marks: Sequence[GraspMark] = (),
) -> Steps[Motion]:
    """Plan for the giver and then the receiver, whose motion is a partner. Otherwise like `plan_move`."""
    yield Progress("Finding grasps", 0.0)
    receiver = characters[1]
    hips = receiver.pose.positions[min(receiver.body.parts)]
    placements = np.array([prop.start, shifted(prop.start, hips - placed(prop.start, prop.centre))])
    as_a_move = Move(task.object, Target(receiver.name, hips), task.hand, keep_hold=True)
    site = yield from make_worksite(characters, world, prop, as_a_move, placements, seed, marks, grasp_marks)
    if 1 in site.holders:
        raise InputError(f'"{receiver.name}" holds "{prop.name}" already. Give it to somebody else.')
    for worker in site.workers:
        _spare_laden_hands(worker)
    for arm in site.workers[1].effectors if prop.radius > _TRINKET * site.scale else ():
        _keep_from_under(arm, prop)
    start = Station(prop.start, (), (), rests=not site.holders or prop.is_supported(site.world, prop.start))
    diagnosis.check_prop(site)
    diagnosis.check_targets(site, [start], [])
    targets = [start, Station(placements[1], (), ())]
    handing = _Handing(site, targets)
    try:
        return (yield from Planner(site, targets, fps, task.arrival, handing, _HandingSchedule).plan())
    except PlanningError as error:
        if error.stage == "regrasp":
            message = f'"{prop.name}" has no room for the hands of both. Pin the first grasp near one end.'
            raise PlanningError(message, "regrasp", point=error.point) from None
        if handing.has_no_place:
            message = (
                f'There is no place that can be walked to from which "{receiver.name}" can take '
                f'"{prop.name}". Clear the way, or bring them nearer.'
            )
            raise PlanningError(message, "route", point=hips) from None
        raise


def _spare_laden_hands(worker: Worker) -> None:
    for side in bearing_sides(worker.puppet) if isinstance(worker, Person) else ():
        worker.effectors[side].banned[:] = worker.effectors[side].present < 0


def _keep_from_under(arm: Effector, prop: Prop) -> None:
    """Favour the grasps in which the prop could be set down again, the way up that it is."""
    ends = arm.grasps.capsules(np.arange(len(arm.grasps)), prop.start)
    lowest = (ends[..., 2].min(2) - arm.grasps.gripper.flat.radii).min(1)
    arm.grasps.costs[:] += _FROM_UNDER * (lowest < all_placed(prop.start, prop.corners)[:, 2].min())


def _heading(footing: Footing) -> float:
    return float(yaw_of(footing.frame[:3, 0]))


class _Handing(Casting):
    """Attributes:
    has_no_place: Whether the giver could take the prop, but no meeting was ever found.
    """

    def __init__(self, site: Worksite, targets: Sequence[Station]) -> None:
        super().__init__(site, targets)
        self.has_no_place, self._has_met = False, False
        self._spots: dict[Footing, list[tuple[Floats, float, float]]] = {}
        self._waiting: list[tuple[Footing, Footing, Footing, Floats]] = []

    def casts(self) -> list[Cast]:
        return [_HAND_OVER]

    def hardest(self, cast: Cast) -> Station:
        return self._targets[0]

    def stations(self, cast: Cast) -> Steps[list[Station] | None]:
        """Return the prop's start, the meeting, and how the receiver has it afterwards."""
        site, start = self._site, self._targets[0]
        origins = yield from self.stands[0].choose([start.placement], [site.workers[1].home.place])
        if origins is None:
            return None
        origin = origins[0]
        if origin not in self._spots:
            self._spots[origin] = yield from self._rank_spots(origin)
        self._waiting = [each for each in self._waiting if each[0] is origin]
        while self._waiting or self._spots[origin]:
            if not self._waiting:
                yield from self._offer(origin, *self._spots[origin].pop(0))
                continue
            _, own, other, placement = self._waiting.pop(0)
            meeting = self._station(Station(placement, (), ()), {0: own, 1: other})
            taken = meeting._replace(crew=(1,))
            if (hold := (yield from site.hold_for(taken))) and len(kept := carrying_poses(site, taken, hold)):
                self.has_no_place, self._has_met = False, True
                first = self._station(start, {0: origin, 1: other}, (0,))
                return [first, meeting, taken._replace(placement=kept[0], erect=1.0)]
        self.has_no_place = not self._has_met
        return None

    def _reach(self, worker: Worker) -> float:
        """Return how far ahead of its feet a worker has the prop's middle when holding it out."""
        ahead = float(norm((worker.focus(worker.home) - worker.home.place)[:2]))
        if not isinstance(worker, Person):
            return ahead
        arm = worker.scale * worker.puppet.arms[0].bones.length
        return max(ahead + 0.1 * arm, 0.85 * arm + 0.3 * self._site.prop.radius)

    def _rank_spots(self, origin: Footing) -> Steps[list[tuple[Floats, float, float]]]:
        """Return the best places for the giver, each with its bearing from the receiver and its way."""
        giver, receiver = self._site.workers
        centre, ahead, scale = receiver.home.place, _heading(receiver.home), giver.body.scale
        easy, line = self._reach(giver) + self._reach(receiver), origin.place - centre
        direct = float(yaw_of(line))
        bearings = np.r_[direct, ahead + np.clip(wrapped(direct - ahead), -0.4, 0.4), ahead + _BEARINGS]
        shares, bearings = (each.ravel() for each in np.meshgrid(_DISTANCES, bearings))
        places = centre + (easy * shares)[:, None] * facing(bearings)
        ways = np.full(len(places), np.inf)
        if walker := self.stands[0].walker:
            ground = walker.person.site.scenery.ground(places / scale, 0.45, 1.0)
            places = scale * ground.points
            ways[ground.found] = yield from walker.distances(places[ground.found], self._site.progress)
        round_about = np.maximum(np.abs(wrapped(bearings - direct)) - 0.8, 0)
        costs = SETTING_OFF + PER_METRE * (norm(places - origin.place) / scale + 0.3 * ways + round_about)
        # It may also be near enough where it is, if need be after a turn.
        share, askew = float(norm(line[:2])) / easy, abs(wrapped(direct + np.pi - _heading(origin)))
        staying = 0.0 if askew < _WITHOUT_TURNING or not walker else SETTING_OFF
        places, bearings, shares = (
            np.vstack([places, origin.place]),
            np.r_[bearings, direct],
            np.r_[shares, share],
        )
        ways, costs = np.r_[ways, self.stands[0].ways[origin]], np.r_[costs, staying]
        costs += np.where((shares > 0.7) & (shares < 1.6), 25 * (shares - 1) ** 2, np.inf)
        turns = np.abs(wrapped(bearings - ahead)) * isinstance(receiver, Person)
        costs += 0.2 * turns + (turns > _WITHOUT_TURNING) * (
            _TURNING_ROUND if receiver.can_walk else 6 * turns
        )
        order = [row for row in np.argsort(costs, kind="stable") if np.isfinite(costs[row])]
        return [(places[row], float(bearings[row]), float(ways[row])) for row in order[:_PLACES_TRIED]]

    def _footing(
        self, number: int, present: Footing, place: Floats, heading: float, way: float
    ) -> Footing | None:
        """Return a footing with room to stand, or the present one if that will do."""
        worker = self._site.workers[number]
        is_there = np.array_equal(place, present.place)
        if is_there and (not worker.can_walk or abs(wrapped(heading - _heading(present))) < _WITHOUT_TURNING):
            return present
        assert isinstance(worker, Person)
        fits = is_there or worker.site.build.upright.fits(worker.site.scenery, place[None] / worker.scale)[0]
        return self.stands[number].at(place, heading, way) if fits else None

    def _tipping(self, placement: Floats, way: Floats) -> Floats:
        """Return the (3, 3) turn that points the giver's fingers at the receiver, rather than down."""
        held = [
            arm.grasps.frames[arm.present, :3, 0]
            for arm in self._site.workers[0].effectors
            if arm.present >= 0
        ]
        fingers = placement[:3, :3] @ held[0] if held else 0.3 * way - UP
        return from_vectors(swing_between(fingers, way - 0.2 * UP))

    def _offer(self, origin: Footing, place: Floats, bearing: float, way: float) -> Steps[None]:
        """Let the easiest placements for a meeting at a spot wait for their turn."""
        site, prop, (giver, receiver) = self._site, self._site.prop, self._site.workers
        own = self._footing(0, origin, place, bearing + np.pi, way)
        other = self._footing(1, receiver.home, receiver.home.place, bearing, 0.0)
        if own is None or other is None:
            return
        reaches = np.array([self._reach(receiver), self._reach(giver)])
        middle = reaches @ [own.place, other.place] / reaches.sum()
        middle[2] = np.quantile([giver.focus(own)[2], receiver.focus(other)[2]], 0.3)  # a child is stooped to
        # It turns with whoever brings it, and keeps to the side of the hand that has it.
        brought = own.frame @ inverted(origin.frame) @ prop.start
        centred = shifted(brought, -placed(brought, prop.centre))
        if prop.radius < _TRINKET * site.scale:
            centred = rigid(self._tipping(brought, facing(bearing + np.pi)), np.zeros(3)) @ centred
        aside = sum(1 - 2 * arm.side for arm in giver.effectors if arm.present >= 0)
        middle += 0.05 * site.scale * aside * facing(bearing - np.pi / 2)
        placements = np.array(
            [level(yaw, middle + rise * site.scale * UP) @ centred for yaw, rise in product(_YAWS, _RISES)]
        )
        costs = np.repeat(0.5 * np.abs(_YAWS), len(_RISES))
        costs[prop.rough.gaps(site.world, placements, _ROOM * site.scale).triangles >= 0] = np.inf
        giving, taking = self.stands
        before = giving.outlook(origin, prop.start)
        for row in np.flatnonzero(np.isfinite(costs)):
            yield site.progress
            costs[row] += 2 * giving.eases([before], [giving.outlook(own, placements[row])])[0, 0]
            if np.isfinite(costs[row]):
                costs[row] += taking.ease(taking.outlook(other, placements[row]))
        best = [row for row in np.argsort(costs, kind="stable")[:2] if np.isfinite(costs[row])]
        self._waiting += [(origin, own, other, placements[row]) for row in best]


class _HandingSchedule(Schedule):
    """The receiver turns only as the giver comes near, and they look at each other before and after."""

    def __init__(
        self, site: Worksite, itinerary: Itinerary, changes: Sequence[Change], approaches: dict[int, Tracks]
    ) -> None:
        super().__init__(site, itinerary, changes, approaches)
        giver, receiver = site.workers
        taking = self.clasps_of(receiver)[0]
        if turn := approaches.get(1):
            first = round(RATE * (taking.reach - _TURNED_BY)) - len(turn)
            self.walks[1] = [(first if first > _LEAST_WAIT * RATE else 0, turn)]
        self.arrival = taking.touch
        # The hand-over begins as the receiver reaches, and what that does with it afterwards is part of it.
        before = [each for each in self.labels if each[1] < taking.reach and each[0] != "hand over"]
        self.labels = [*before, ("hand over", taking.reach)]
        lifted = max(self.clasps_of(giver)[0].touch + 0.7, 0.0)
        for worker, other in ((giver, receiver), (receiver, giver)):
            if isinstance(other, Person):
                self.regards.append(Regard(worker, other, lifted, taking.reach))
                self.regards.append(Regard(worker, other, taking.touch + 0.4, np.inf))
