"""Plan a Move, a Pick or a Place: who and from where, the prop's way, the grasps, and a performance.

Where a stage fails, the one before it is varied: another grasp, another way, another stand, another cast.
"""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..arrays import Floats
from ..body.body import Body
from ..body.tracks import Tracks
from ..errors import InputError
from ..fields import Target
from ..geometry.rigid import placed, rigid
from ..geometry.rotations import norm
from ..geometry.world import World
from ..locomotion.marks import Mark
from ..locomotion.planner import FARTHEST
from ..locomotion.stops import furnished
from ..motion.motion import Motion
from ..progress import Progress, Steps
from . import diagnosis
from .acting import after_settling
from .assignments import Assignments, Change
from .carrying import others
from .casting import Casting
from .itinerary import Itineraries, Itinerary, NoWayError
from .marks import GraspMark
from .performance import perform
from .person import Person
from .prop import Prop
from .resting import levelled, set_onto
from .robot import Robot
from .schedule import Schedule
from .task import Move, Pick, Place
from .walks import stand_in
from .workers import Character, FaultError, Footing, Station, Worker
from .worksite import Cast, Worksite

_MOST_PERFORMANCES = 9
_EASY_REGRASP = 12.0  # what one costs that has no awkward moment
_ATTEMPTS, _TRIES_OF_A_CAST, _BANS, _WIDTHS = 9, 5, 2, (30, 120)


def plan_move(
    characters: Sequence[Character],
    world: World,
    prop: Prop,
    task: Move | Pick,
    fps: float,
    seed: int = 0,
    marks: Sequence[Mark] = (),
    grasp_marks: Sequence[GraspMark] = (),
) -> Steps[Motion]:
    """Plan for the task's character, which comes first, and its helpers. The World is all else but the prop.

    The same arguments give the same motion, and another seed favours other grasps.

    Raises:
        InputError: The task does not suit the characters or the prop.
        PlanningError: No motion was found; it says at which stage.
    """
    yield Progress("Finding grasps", 0.0)
    aims = [*task.via, task.goal] if isinstance(task, Move) else []
    placements, is_held = [prop.start], any(each.holder is not None for each in characters)
    for aim in aims:
        turn = placements[-1][:3, :3] if aim.rotation is None or aim.obstacle else aim.rotation
        if is_held and (aim.rotation is None or aim.obstacle):
            turn = levelled(prop, turn)
        placements.append(
            set_onto(prop, world, aim.obstacle, turn) if aim.obstacle else rigid(turn, aim.position)
        )
    site = yield from make_worksite(
        characters, world, prop, task, np.array(placements), seed, marks, grasp_marks
    )
    rests = [
        not site.holders or prop.is_supported(site.world, prop.start),
        *(prop.is_supported(site.world, each) for each in placements[1:-1]),
        *[True] * bool(aims),
    ]
    targets = [
        Station(placement, (), (), rests=flag) for placement, flag in zip(placements, rests, strict=True)
    ]
    diagnosis.check_prop(site)
    warnings = diagnosis.check_marks(site, grasp_marks)
    warnings += diagnosis.check_targets(site, targets, [_name(task, each) for each in aims])
    yield site.progress
    motion = yield from Planner(site, targets, fps, task.arrival).plan()
    return replace(motion, warnings=tuple(warnings))


def _name(task: Move | Pick, aim: Target) -> str:
    return f"{'goal' if isinstance(task, Move) and aim is task.goal else 'via'} {aim.name}"


def furnished_for(
    characters: Sequence[Character], world: World, centres: Floats, marks: Sequence[Mark]
) -> World:
    """Give everybody a floor for a way through (K, 3) places. Raises InputError if that is too long."""
    first = characters[0]
    distance = float(norm(np.diff([first.pose.positions[min(first.body.parts)], *centres], axis=0)).sum())
    if distance > FARTHEST * first.body.scale:
        raise InputError(
            f"The way is {distance:.0f} m long, and the limit for this character is "
            f"{FARTHEST * first.body.scale:.0f} m."
        )
    for each in characters:
        world = (
            furnished(each.body, world, each.pose, marks, centres) if isinstance(each.body, Body) else world
        )
    return world


def make_worksite(
    characters: Sequence[Character],
    world: World,
    prop: Prop,
    task: Move | Pick,
    placements: Floats,
    seed: int = 0,
    marks: Sequence[Mark] = (),
    grasp_marks: Sequence[GraspMark] = (),
) -> Steps[Worksite]:
    """Find everybody's grasps, and who holds the prop already. It is to pass (K, 4, 4) placements."""
    first, world = characters[0], furnished_for(characters, world, placed(placements, prop.centre), marks)
    workers, rng = list[Worker](), np.random.default_rng(seed)
    for number, each in enumerate(characters):
        yield Progress("Finding grasps", 0.05)
        strength = task.helper_strength if number else task.strength
        if isinstance(each.body, Body):
            steps = Person.ready(each, world, prop, marks, grasp_marks, number, strength, task.step)
            workers.append((yield from steps))
        else:
            workers.append(Robot(each, number, world, prop, strength, grasp_marks))
    yield Progress("Finding grasps", 0.1)
    is_attached = (
        any(each.holder is not None for each in characters)
        or isinstance(task, Place)
        or not prop.is_supported(world, prop.start)
    )
    for worker in workers:
        for arm in worker.effectors if seed else ():
            arm.grasps.costs[:] += rng.uniform(0, 1.0, len(arm.grasps))
        worker.hold_on(is_attached)
    upright, lets_go = (task.upright, not task.keep_hold) if isinstance(task, Move) else (False, False)
    site = Worksite(
        world,
        prop,
        workers,
        task.hand,
        task.mass,
        upright,
        lets_go,
        rng,
    )
    if isinstance(task, Place) and not site.holders:
        raise InputError(f'"{first.name}" does not hold "{prop.name}". Pick it up first, or use move.')
    if isinstance(task, Pick) and site.holders:
        raise InputError(f'"{workers[site.holders[0]].name}" holds "{prop.name}" already. Use place or move.')
    return site


class _Candidate(NamedTuple):
    cost: float
    stations: list[Station]  # the targets, with their footings
    itinerary: Itinerary
    assignments: Assignments
    changes: list[Change]
    bans: int = 0

    @property
    def is_plain(self) -> bool:
        """Whether no arm takes hold more than once, so that it is not worth looking for a better one."""
        return max(Counter(each.effector for each in self.changes if each.takes).values()) == 1


class Planner:
    """Attributes:
    assignments: Those of the plan that was last performed.
    """

    assignments: Assignments

    def __init__(
        self,
        site: Worksite,
        targets: list[Station],
        fps: float,
        arrival: float | None,
        casting: Casting | None = None,
        scheduling: type[Schedule] = Schedule,
    ) -> None:
        self._site, self._targets, self._fps, self._arrival = site, targets, fps, arrival
        self._casting, self._scheduling = casting or Casting(site, targets), scheduling
        self._failures: list[NoWayError | FaultError] = []
        self._approaches: dict[tuple[Footing, ...], dict[int, Tracks]] = {}
        self._waiting, self._performances = list[_Candidate](), 0

    def plan(self) -> Steps[Motion]:
        site, casts, tries = self._site, self._casting.casts(), Counter[Cast]()
        for attempt in range(_ATTEMPTS):
            left = [each for each in casts if tries[each] < _TRIES_OF_A_CAST]
            if not left or self._performances == _MOST_PERFORMANCES:
                break
            cast = min(left, key=lambda each: tries[each] + 1.5 * casts.index(each))
            site.progress = Progress("Choosing grasps", 1 - 0.88 * 0.65**attempt)
            tries[cast] += 1
            yield site.progress
            if (stations := (yield from self._casting.stations(cast))) is None:
                tries[cast] = _TRIES_OF_A_CAST
                self._failures.append(NoWayError("grasp", self._casting.hardest(cast)))
                continue
            known = len(self._failures)
            if motion := (yield from self._attempt(cast, stations, tries[cast] - 1)):
                return motion
            troubles = [each.station for each in self._failures[known:] if each.stage != "regrasp"]
            self._casting.discourage(stations, (troubles or stations[-1:])[0])
            if attempt and (motion := (yield from self._perform_best(lambda _: True))):
                return motion
        if motion := (yield from self._perform_best(lambda _: True)):
            return motion
        raise diagnosis.explain(
            site, self._failures or [NoWayError("grasp", self._targets[0])], self._targets
        )

    def _attempt(self, cast: Cast, stations: list[Station], effort: int) -> Steps[Motion | None]:
        """Go through the variants of the way. Plans with many changes of grip are kept waiting."""
        site, itineraries = self._site, Itineraries(self._site, self._casting.stands, stations, effort)
        wanted = min(site.wanted(cast.takers), site.wanted(cast.placers))
        try:
            variants = yield from itineraries.variants()
        except NoWayError as error:
            self._failures.append(error)
            return None
        for variant in variants:
            try:
                itinerary = yield from itineraries.build(variant)
            except NoWayError as error:
                self._failures.append(error)
                if error.stage == "route":
                    break
                continue
            keeps = not (variant.in_the_air or variant.sets_down) and cast.takers == cast.placers
            assignments = yield from site.assignments(itinerary.stations, wanted, keeps, site.lets_go)
            yield from self._consider(_Candidate(0.0, stations, itinerary, assignments, []))
            known = len(self._failures)
            # Of a regrasp's ways round, one is often much the easier.
            following = variants[variants.index(variant) + 1 :][:1]
            is_alike = following and following[0].in_the_air and following[0].squares_up == variant.squares_up
            if variant.in_the_air and is_alike and not self._has_easy_plan():
                continue
            if motion := (yield from self._perform_best(lambda each: each.is_plain)):
                return motion
            if any(each.stage != "regrasp" for each in self._failures[known:]):
                break  # it is these footings that do not work
        return (yield from self._perform_best(lambda each: each.is_plain))

    def _has_easy_plan(self) -> bool:
        return any(each.is_plain and each.assignments.cost < _EASY_REGRASP for each in self._waiting)

    def _consider(self, candidate: _Candidate) -> Steps[None]:
        """Search for the holds along an itinerary, and let it wait for its turn."""
        stations = candidate.itinerary.stations
        if (changes := (yield from candidate.assignments.search(_WIDTHS, self._site.progress))) is None:
            self._failures.append(NoWayError("regrasp", stations[-1]))
            return
        ways = [
            stands.effort(dict.fromkeys(each.footings[number] for each in stations))
            for number, stands in enumerate(self._casting.stands)
        ]
        self._waiting.append(candidate._replace(cost=candidate.assignments.cost + sum(ways), changes=changes))

    def _perform_best(self, will_do: Callable[[_Candidate], bool]) -> Steps[Motion | None]:
        """Perform the cheapest plan that is waiting. If a grasp fails in that, go back and do without it."""
        site = self._site
        progress = Progress(
            "Correcting the posture", site.progress.fraction + 0.2 * (1 - site.progress.fraction)
        )
        while any(map(will_do, self._waiting)) and self._performances < _MOST_PERFORMANCES:
            self._performances += 1
            self._waiting.sort(key=lambda each: each.cost)
            _, _, itinerary, self.assignments, changes, bans = candidate = self._waiting.pop(0)
            try:
                schedule = self._scheduling(
                    site, itinerary, changes, (yield from self._approach(itinerary.stations[0]))
                )
                return (yield from perform(site, schedule, self._fps, self._arrival, progress))
            except NoWayError as error:
                self._failures.append(error)
            except FaultError as error:
                error.station = schedule.station_at(error.sample)
                error.point = placed(schedule.placements[error.sample], site.prop.centre)
                self._failures.append(error)
                if (clasp := schedule.blame(error)) and bans < _BANS:
                    clasp.effector.ban(clasp.row)
                    candidate.assignments.refresh()
                    yield from self._consider(candidate._replace(bans=bans + 1))
        return None

    def _approach(self, station: Station) -> Steps[dict[int, Tracks]]:
        """Return the walks that bring everybody to the first footings."""
        site, walks = self._site, dict[int, Tracks]()
        if (key := station.footings) in self._approaches:
            return self._approaches[key]
        for worker, stands, footing in zip(site.workers, self._casting.stands, station.footings, strict=True):
            if footing is worker.home or not stands.walker:
                continue
            obstacles = [site.prop.obstacle(site.prop.start), *others(site, station, (worker.number,))]
            obstacles += [
                stand_in(each.name, each.bulk(each.home, None))
                for each in site.workers
                if each is not worker and each.home is not station.footings[each.number]
            ]
            if (
                walk := (yield from stands.walker.walk(worker.home, footing, 1.0, obstacles, site.progress))
            ) is None:
                raise NoWayError("route", station)
            walks[worker.number] = after_settling(stands.walker.person, walk)
        self._approaches[key] = walks
        return walks
