"""When everything happens: transits and transfers in turn, with the walks. Times are in seconds."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import groupby, pairwise
from typing import NamedTuple

import numpy as np
from scipy.ndimage import gaussian_filter1d

from ..arrays import Floats
from ..body.body import ARM_PARTS
from ..body.tracks import Tracks
from ..geometry.rigid import inverted, placed, sampled
from ..geometry.rotations import UP, norm, unit
from ..motion.easing import RATE, clock, ease
from ..motion.timing import minimum_jerk, natural_duration
from .assignments import Change
from .itinerary import Itinerary
from .person import Person
from .strokes import ROWS, steps_along
from .walks import Carry
from .workers import Effector, FaultError, Station, Worker
from .worksite import Worksite

CLOSING, OPENING = 0.2, 0.16  # from touching to bearing, and from loosening to leaving
_FIRST_GLANCE, _SETTLED, _CLEARING, _NEAR_AT_HAND, _AFTERWARDS = 0.32, 1.0, 0.5, 0.72, 0.2
_INTO_A_STAND, _OUT_OF_A_STAND = 0.8, 0.55  # by which handling overlaps a walk
_ROBOT_TRANSIT = 2.1
_WITHDRAWAL = 0.9  # of the time of a reach, since it needs no aim


@dataclass(eq=False)
class Clasp:
    """One arm's time on the prop. It may have begun before the motion, and last beyond it."""

    effector: Effector
    row: int
    postures: Floats | None
    reach: float = -np.inf
    touch: float = -np.inf
    let_go: float = np.inf
    gone: float = np.inf
    # For one that began before the motion: the share, at some times, to which the fingers have a new shape.
    shifts: Callable[[Floats], Floats] | None = None

    def as_at_first(self, times: Floats) -> Floats:
        """Return the share to which the fingers keep the shape that they start with."""
        return self.gripping(times) * (1 - self.shifts(times) if self.shifts else 1)

    def gripping(self, times: Floats) -> Floats:
        """Return the share to which the fingers have not yet opened to let go."""
        if np.isinf(self.let_go):
            return np.ones(len(times))
        return ease(times, self.let_go + OPENING + 0.14, self.let_go - 0.02)


class Transfer(NamedTuple):
    begin: float
    end: float
    rows: Floats  # of the itinerary's path, at RATE
    sets_off: bool  # whether a walk follows


class Regard(NamedTuple):
    """A time in which a worker looks at another's face rather than at the prop."""

    worker: Worker
    other: Person
    begin: float
    end: float


class Schedule:
    """Attributes:
    rows: (N,) how far along the itinerary's path the prop is in each sample.
    stills: (N, 4, 4) its placements there, as if nobody were walking.
    placements: (N, 4, 4).
    walks: For each worker, its walks with the samples in which they begin.
    labels: Names of phases, with the times at which they begin.
    """

    def __init__(
        self, site: Worksite, itinerary: Itinerary, changes: Sequence[Change], approaches: dict[int, Tracks]
    ) -> None:
        self._site, self.itinerary = site, itinerary
        self.clasps, self.transfers, self.carries = (
            list[Clasp](),
            list[Transfer](),
            list[tuple[int, int, Carry]](),
        )
        self.walks: list[list[tuple[int, Tracks]]] = [[] for _ in site.workers]
        self.regards: list[Regard] = []
        self._ready = [_FIRST_GLANCE for _ in site.workers]
        for number, tracks in approaches.items():
            self.walks[number].append((0, tracks))
            self._ready[number] = len(tracks) / RATE - _INTO_A_STAND
        self.labels = [("walk", 0.0)] * bool(approaches)
        self._now, self.arrival, station = 0.1 * bool(site.holders), 0.0, 0
        for number, group in groupby(changes, lambda each: each.station):
            self._travel(station, station := number)
            self._change_grips(number, list(group))
        ends = [each.gone for each in self.clasps if np.isfinite(each.gone)]
        ends += [(first + len(tracks)) / RATE for walks in self.walks for first, tracks in walks]
        self.times = clock(max(self._now, _SETTLED, *ends) + _AFTERWARDS)
        self.labels = self.labels or [("wait", 0.0)]
        self._place_prop()

    def __len__(self) -> int:
        return len(self.times)

    def station_at(self, sample: int) -> Station:
        return self.itinerary.stations[round(self.rows[sample] / ROWS)]

    def blame(self, fault: FaultError) -> Clasp | None:
        """Return the grasp that a fault is likely due to, if any."""
        seconds = fault.sample / RATE
        part = None if fault.joint is None else fault.worker.body.parts[fault.joint]
        clasps = [
            each
            for each in self.clasps
            if each.effector.worker is fault.worker
            and each.reach - 0.1 < seconds < each.gone + 0.1
            and each.row != each.effector.present
        ]
        # Where two hands meet, it is the later one that has a choice.
        clasps += [
            each
            for each in self.clasps
            if each.effector.worker.name == fault.blocker and each.reach < seconds and np.isfinite(each.touch)
        ]
        is_arm = part is not None and part.kind in ARM_PARTS
        if (part is not None and part.kind in ("foot", "shin")) or (fault.blocker and part is None):
            return None
        return max(
            clasps,
            key=lambda each: (
                is_arm
                and part is not None
                and (each.effector.side == part.side or each.effector.worker is not fault.worker),
                each.touch,
            ),
            default=None,
        )

    def _holding(self) -> list[Clasp]:
        return [each for each in self.clasps if each.let_go == np.inf]

    def clasps_of(self, worker: Worker) -> list[Clasp]:
        return [each for each in self.clasps if each.effector.worker is worker]

    def _change_grips(self, number: int, changes: list[Change]) -> None:
        station, is_last = self.itinerary.stations[number], number == len(self.itinerary.stations) - 1
        if is_last and not self._site.lets_go:
            return
        if station.rests and number > 0:
            # On a support, all hands that change do so at once.
            passing = {(each.effector, each.row) for each in changes if each.takes} & {
                (each.effector, each.row) for each in changes if not each.takes
            }
            changes = sorted(
                (each for each in changes if (each.effector, each.row) not in passing),
                key=lambda each: each.takes,
            )
        before, firm, clear, first = (
            {each.effector.worker for each in self._holding()},
            self._now + 0.05,
            self._now + 0.2,
            len(self.clasps),
        )
        for takes, group in groupby(changes, lambda each: each.takes):
            run = list(group)
            if takes:
                clasps = [Clasp(each.effector, each.row, each.postures) for each in run]
                new = [each for each in clasps if number or each.row != each.effector.present]
                if new:
                    firm = self._take(new, station, clear) + CLOSING
                self.clasps += clasps
            else:
                for clasp in (
                    each for each in self._holding() if each.effector in {change.effector for change in run}
                ):
                    again = any(
                        each.takes and each.effector is clasp.effector
                        for each in changes[changes.index(run[0]) :]
                    )
                    clasp.let_go, clasp.gone = (
                        firm,
                        firm + OPENING + _WITHDRAWAL * self._transit(clasp, station, again),
                    )
                    clear = max(
                        clear,
                        firm + _CLEARING + 0.3 if isinstance(clasp.effector.worker, Person) else clasp.gone,
                    )
        reaches = [each.reach for each in self.clasps[first:] if np.isfinite(each.reach)]
        after = {each.effector.worker for each in self._holding()}
        label = (
            "release"
            if not after
            else "reach"
            if not before
            else "regrasp"
            if after == before
            else "hand over"
        )
        if reaches or number or not after:
            self.labels.append((label, self._now if before else min(reaches, default=self._now)))
            self._now = max(firm, clear - 0.3)

    def _take(self, clasps: list[Clasp], station: Station, earliest: float) -> float:
        """Let some arms touch the prop together, and return when."""
        transits, touch = [], max(earliest, _SETTLED)
        for clasp in clasps:
            worker = clasp.effector.worker
            free = max(
                [each.gone for each in self.clasps if each.effector is clasp.effector], default=-np.inf
            )
            transits.append(self._transit(clasp, station, free > self._now))
            # A robot plans its transit round a prop that is still.
            waits = self._now * (not isinstance(worker, Person))
            touch = max(touch, max(free, self._ready[worker.number], waits) + transits[-1])
        for clasp, seconds in zip(clasps, transits, strict=True):
            clasp.reach, clasp.touch = touch - seconds, touch
        return touch

    def _transit(self, clasp: Clasp, station: Station, is_near: bool) -> float:
        worker = clasp.effector.worker
        if not isinstance(worker, Person):
            return _ROBOT_TRANSIT
        if is_near:
            return _NEAR_AT_HAND
        footing = station.footings[worker.number]
        hip = footing.place + worker.scale * worker.site.carriage.hip_height * UP
        travel = (
            norm(placed(station.placement, clasp.effector.grasps.contacts[clasp.row]) - hip) / worker.scale
        )
        return natural_duration(max(float(travel), 0.5), self._trunk_travel(worker, station, None)) + 0.1

    def _trunk_travel(self, person: Person, first: Station, last: Station | None) -> float:
        footing = first.footings[person.number]
        bulks = person.bulk(footing, first.placement), person.bulk(footing, last.placement if last else None)
        return 0.6 * float(norm(bulks[0].ends - bulks[1].ends).max()) / person.scale

    def _travel(self, first: int, last: int) -> None:
        site, itinerary = self._site, self.itinerary
        stops = [first, *(each for each in itinerary.stops if first < each < last), last]
        for start, end in pairwise(stops if last > first else ()):
            holders = {each.effector.worker for each in self._holding()}
            if walk := itinerary.carries.get(start):
                is_lifting = bool(self.transfers) and self.transfers[-1].end == self._now
                sample = round(RATE * max(self._now - _OUT_OF_A_STAND * is_lifting, _SETTLED * 0.5))
                self.carries.append((sample, end * ROWS, walk))
                for number, tracks in walk.tracks.items():
                    self.walks[number].append((sample, tracks))
                self.labels.append(("carry", self._now))
                self._now = (sample + len(walk.moves)) / RATE - _OUT_OF_A_STAND - 0.1
                self.arrival = (sample + len(walk.moves)) / RATE
                continue
            path = itinerary.path[start * ROWS : end * ROWS + 1]
            steps = steps_along(path, site.prop, site.scale)
            # Hands slow down in bends, and as they come to a support.
            ways = unit(np.diff(placed(path, site.prop.centre), axis=0))
            bends = gaussian_filter1d(np.r_[0, norm(np.diff(ways, axis=0))], 6, mode="nearest")
            covered = np.r_[0, np.cumsum(steps + np.minimum(0.04 * bends, steps) + 1e-12)]
            people = [each for each in holders if isinstance(each, Person)]
            trunk = max(
                (
                    self._trunk_travel(each, itinerary.stations[start], itinerary.stations[end])
                    for each in people
                ),
                default=0.3,
            )
            effort = site.load.mass / sum(each.effector.strength for each in self._holding())
            seconds = natural_duration(float(covered[-1]), trunk) * (
                1.05 + 0.45 * effort + 0.3 * site.prop.radius / site.scale
            )
            begin = round(self._now * RATE) / RATE
            times = clock(seconds)
            rows = start * ROWS + np.interp(
                covered[-1] * minimum_jerk(times / times[-1]), covered, np.arange(len(path))
            )
            self.transfers.append(Transfer(begin, begin + times[-1], rows, end in itinerary.carries))
            self.labels.append(("transfer", begin))
            self._now = self.arrival = self.transfers[-1].end

    def _place_prop(self) -> None:
        self.rows = np.zeros(len(self))
        for transfer in self.transfers:
            first = round(transfer.begin * RATE)
            self.rows[first:] = transfer.rows[-1]
            self.rows[first : first + len(transfer.rows)] = transfer.rows
        for first, row, walk in self.carries:
            middle = first + len(walk.moves) // 2
            self.rows[middle:] = np.maximum(self.rows[middle:], row)
        self.stills = sampled(np.concatenate([self.itinerary.path, self.itinerary.path[-1:]]), self.rows)
        self.placements = self.stills.copy()
        for first, _, walk in self.carries:
            moves = walk.moves.copy()
            moves[len(moves) // 2 :] = moves[len(moves) // 2 :] @ inverted(moves[-1])
            self.placements[first : first + len(moves)] = moves @ self.stills[first : first + len(moves)]
