"""The prop's whole way, as stations, with the holds that take it along. Variants come the simplest first."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy.sparse.csgraph import dijkstra

from ..arrays import Floats
from ..geometry.rigid import inverted, placed, turns_between
from ..geometry.rotations import norm, wrapped, yaw_of
from ..progress import Steps
from ..search.graphs import way_to
from .carrying import carry, carrying_poses, hands_bulk
from .load import Grip
from .resting import resting_poses
from .stands import REGRASP, Stands
from .strokes import ROWS, End, Stroke, joined_bulk
from .walks import Carry
from .workers import Bulk, Station
from .worksite import Worksite

MOST_SUNK = 0.02  # an adult's metres, by which a prop may start in its support
_ERECT = 0.4  # nobody bows over what they could as well hold up
_MAY_GO_ROUND = np.radians(110.0)
# A wrist twists with a swing and back again. Beyond the first angle, the second is swung either way instead.
_MOST_SWING, _PART_SWING = np.radians([72.0, 50.0])


@dataclass
class Itinerary:
    """Station number k is row k ROWS of `path`."""

    stations: list[Station]
    path: Floats  # (R, 4, 4)
    stops: list[int] = field(default_factory=list)  # stations at which the prop comes to rest
    carries: dict[int, Carry] = field(default_factory=dict)  # by the station where each sets off

    def add_stroke(self, path: Floats, crew: tuple[int, ...], end: Station, erect: float) -> None:
        """`erect` is for its middle."""
        count = len(path) // ROWS
        for number in range(1, count):
            self.stations.append(
                Station(
                    path[number * ROWS],
                    end.footings,
                    crew,
                    number % 2 == 0,
                    False,
                    0.8 / count,
                    erect * float(np.sin(np.pi * number / count)) ** 4,
                )
            )
        self._arrive(path[1:], end._replace(weight=0.4))

    def add_carry(self, walk: Carry, end: Station) -> None:
        self.carries[len(self.stations) - 1] = walk
        self._arrive(np.tile(end.placement, (ROWS, 1, 1)), end._replace(weight=0.8))

    def _arrive(self, path: Floats, end: Station) -> None:
        self.path = np.concatenate([self.path, path])
        self.stations.append(end)
        self.stops.append(len(self.stations) - 1)


class Variant(NamedTuple):
    """How to get past the places where no hold lasts."""

    in_the_air: bool = False  # bring the prop before the chest, where the hands have room to change
    long_way: bool = False
    sets_down: bool = False
    squares_up: bool = False  # swing it round, so that it tumbles from one hand to the other
    sense: int = 1  # anticlockwise or not, if it cannot be swung all the way


class NoWayError(Exception):
    """`stage` is one of a PlanningError's. It concerns a station."""

    def __init__(self, stage: str, station: Station, blocker: str | None = None) -> None:
        super().__init__(stage)
        self.stage, self.station, self.blocker = stage, station, blocker


class Itineraries:
    """For one choice of footings."""

    def __init__(self, site: Worksite, stands: Sequence[Stands], targets: list[Station], effort: int) -> None:
        self._site, self._stands, self._targets, self._effort = site, stands, targets, effort
        self._holds: dict[tuple[int, ...], list[Grip] | None] = {}
        self._carries: dict[int, tuple[Floats, Carry] | None] = {}
        self._strokes: dict[bytes, Floats] = {}
        self._kept: list[Station] = []  # so that their ids stay theirs

    def _hold(self, *stations: Station) -> Steps[list[Grip] | None]:
        if (key := tuple(map(id, stations))) not in self._holds:
            self._kept += stations
            self._holds[key] = yield from self._site.hold_for(*stations)
        return self._holds[key]

    def _holds_between(self, start: Station, end: Station) -> Steps[tuple[list[Grip], list[Grip]]]:
        """Return the likely holds at either end of a part of the way."""
        if hold := (yield from self._hold(start, end)):
            return hold, hold
        crew, holds = start.crew_until(end), []
        for station in (start, end):
            if not (
                hold := (
                    yield from self._hold(station if station.crew == crew else station._replace(crew=crew))
                )
            ):
                raise NoWayError("grasp", station)
            holds.append(hold)
        return holds[0], holds[1]

    def variants(self) -> Steps[list[Variant]]:
        """Raises NoWayError if some target cannot be held at all."""
        site, lasting = self._site, True
        for start, end in pairwise(self._targets):
            first, last = yield from self._holds_between(start, end)
            lasting &= first is last
        turns = [norm(turns_between(a.placement, b.placement)) for a, b in pairwise(self._targets)]
        ways = (False, True)[: 1 + (max(turns, default=0) > _MAY_GO_ROUND)]
        arms = site.arms(sorted({number for each in self._targets for number in each.crew}))
        may_change = (
            len(self._targets) > 1
            and site.load.arms_needed(arms) < len(arms)
            and (site.hand != "both" or len(arms) > 2)
        )
        variants = [Variant(False, way) for way in ways if lasting]
        if may_change and len(arms) == 2:
            swing = abs(_swing(self._targets[-2], self._targets[-1], arms[0].worker.number))
            senses = (-1, 1) if swing > _MOST_SWING else (1,) if swing > 0.4 else ()
            variants += [Variant(True, way, squares_up=True, sense=each) for each in senses for way in ways]
        variants += [Variant(True, way) for way in ways if may_change]
        return variants + [Variant(sets_down=True)] * (len(self._targets) > 1)

    def build(self, variant: Variant) -> Steps[Itinerary]:
        """Raises NoWayError."""
        site, targets = self._site, self._targets
        if len(targets) == 1:  # it is only picked up
            if not (hold := (yield from self._hold(targets[0]))):
                raise NoWayError("grasp", targets[0])
            if not len(poses := carrying_poses(site, targets[0], hold)):
                raise NoWayError("path", targets[0])
            targets = [targets[0], targets[0]._replace(placement=poses[0], rests=False, erect=1.0)]
        if variant.sets_down:
            targets = yield from self._with_set_downs(targets)
        itinerary = Itinerary([targets[0]], targets[0].placement[None])
        turns = [float(norm(turns_between(a.placement, b.placement))) for a, b in pairwise(targets)]
        for (origin, end), turn in zip(pairwise(targets), turns, strict=True):
            start = origin
            first, last = yield from self._holds_between(start, end)
            crew = start.crew_until(end)
            if start.footings != end.footings:
                leaving = start if start.crew == crew else start._replace(crew=crew)
                if (key := id(start)) not in self._carries:
                    self._carries[key] = yield from carry(
                        site, self._stands[crew[0]].walker, leaving, end, first
                    )
                if (found := self._carries[key]) is None:
                    raise NoWayError("route", end)
                ready = leaving._replace(placement=found[0], rests=False, erect=1.0)
                yield from self._add_stroke(itinerary, (start, ready), (first, first), crew, Variant())
                start = end._replace(
                    placement=found[1].moves[-1] @ found[0], crew=crew, rests=False, erect=1.0
                )
                itinerary.add_carry(found[1], start)
            is_hardest = first is not last or turn == max(turns)
            yield from self._add_stroke(
                itinerary, (start, end), (first, last), crew, variant if is_hardest else Variant()
            )
        return itinerary

    def _add_stroke(
        self,
        itinerary: Itinerary,
        stations: tuple[Station, Station],
        holds: tuple[list[Grip], ...],
        crew: tuple[int, ...],
        variant: Variant,
    ) -> Steps[None]:
        site, prop = self._site, self._site.prop
        # A thing that is at its goal already is lifted and put back, unless it is in hand.
        is_there = np.allclose(stations[0].placement, stations[1].placement, rtol=0, atol=1e-5)
        if is_there and not variant.in_the_air and (site.holders or not stations[0].rests):
            return
        ends, foci = [], [site.workers[number].focus(stations[1].footings[number]) for number in crew]
        for station, hold in zip(stations, holds, strict=True):
            out = (
                prop.way_out(site.world, station.placement, MOST_SUNK * site.scale) if station.rests else None
            )
            workers = np.mean([station.footings[number].place for number in crew], axis=0)
            ends.append(End(station.placement, out, hands_bulk(hold), workers))
        spot = np.mean(foci, axis=0) if variant.in_the_air else None
        if spot is not None and len(crew) > 1:  # a team stands round the prop already
            spot = np.append(
                np.mean([placed(each.placement, prop.centre) for each in ends], axis=0)[:2], spot[2]
            )
        long_way = (
            variant.long_way
            and norm(turns_between(ends[0].placement, ends[1].placement)) > 0.5 * _MAY_GO_ROUND
        )
        swing = variant.squares_up * _swing(*stations, crew[0])
        swing = swing if abs(swing) <= _MOST_SWING else variant.sense * _PART_SWING
        key = np.append([each.placement for each in ends], [variant.in_the_air, long_way, swing]).tobytes()

        def bodies(placement: Floats) -> Bulk:
            pairs = zip(site.workers, stations[1].footings, strict=True)
            return joined_bulk(
                [each.bulk(footing, placement if each.number in crew else None) for each, footing in pairs]
            )

        if key not in self._strokes:
            stroke = Stroke(
                prop, site.world, site.scale, (ends[0], ends[1]), bodies, spot, bool(long_way), swing
            )
            if (path := (yield from stroke.plan(site.rng, self._effort, site.progress))) is None:
                raise NoWayError("path", stations[1], stroke.blocker)
            self._strokes[key] = path
        itinerary.add_stroke(self._strokes[key], crew, stations[1], _ERECT * variant.in_the_air)

    def _with_set_downs(self, targets: list[Station]) -> Steps[list[Station]]:
        """Add resting poses wherever no hold lasts from one target to the next, or else before the goal."""
        broken = []
        for start, end in pairwise(targets):
            broken.append((yield from self._hold(start, end)) is None)
        result = targets[:1]
        for number, (start, end) in enumerate(pairwise(targets)):
            if broken[number] or (not any(broken) and end is targets[-1]):
                result += yield from self._set_downs(start, end)
            result.append(end)
        return result

    def _set_downs(self, start: Station, end: Station) -> Steps[list[Station]]:
        """Return the shortest chain of stable poses in which each two have a hold in common."""
        site, crew = self._site, start.crew_until(end)
        for may_tilt in (False, True)[: 2 - site.upright]:
            nodes, places = [start], [0]
            for place, station in enumerate((start, end)):
                is_new = (
                    not place
                    or not start.rests
                    or norm(placed(end.placement - start.placement, site.prop.centre)) > site.prop.radius
                    or not may_tilt
                )
                if station.rests and is_new:
                    towards = np.mean([station.footings[number].place for number in crew], axis=0)
                    poses = resting_poses(site.prop, site.world, station.placement, towards, may_tilt)
                    nodes += [station._replace(placement=each, crew=crew) for each in poses]
                    places += [place] * len(poses)
            nodes.append(end)
            costs = np.full((len(nodes),) * 2, REGRASP)
            for number in crew:
                outlooks = []
                for node in nodes:
                    yield site.progress
                    outlooks.append(self._stands[number].outlook(node.footings[number], node.placement))
                costs += self._stands[number].eases(outlooks, outlooks)
            placements = np.array([each.placement for each in nodes])
            costs += 0.6 * norm(turns_between(placements[:, None], placements))
            costs[np.greater.outer([*places, 1], [*places, 1])] = costs[0, -1] = np.inf
            for _ in range(12):
                graph = np.where(np.isfinite(costs), costs, 0)
                chain = way_to(len(nodes) - 1, dijkstra(graph, indices=0, return_predecessors=True)[1])
                if chain[0]:
                    break
                for first, second in pairwise(chain):
                    if (yield from self._hold(nodes[first], nodes[second])) is None:
                        costs[first, second] = np.inf
                        break
                else:
                    return [nodes[each] for each in chain[1:-1]]
        raise NoWayError("regrasp", end)


def _swing(start: Station, end: Station, worker: int) -> float:
    """Return the least yaw that makes the prop tumble about a worker's line of sight, if it tumbles."""
    frames = start.footings[worker].frame, end.footings[worker].frame
    turn = turns_between(inverted(frames[0]) @ start.placement, inverted(frames[1]) @ end.placement)
    return -float(wrapped(2 * yaw_of(turn))) / 2 if norm(turn[:2]) > 1 else 0.0
