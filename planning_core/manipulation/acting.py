"""A worker's part in a Schedule, as poses that can be corrected and timed."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

import numpy as np
from scipy.interpolate import PchipInterpolator
from scipy.ndimage import maximum_filter1d

from ..arrays import Floats, Mask
from ..body import tracks as tr
from ..body.skeleton import Pose
from ..body.tracks import Tracks
from ..geometry.rotations import facing
from ..motion.burden import bearing_sides, keep_bearing
from ..motion.correction import Correction
from ..motion.departure import eased_in, from_start, lead_in_seconds
from ..motion.easing import RATE, blurred
from ..motion.verification import Intrusion
from ..progress import Progress, Steps
from . import bearing
from .balance import centres_of_mass
from .hazards import Hazards
from .person import Person
from .schedule import Schedule
from .transits import add_arm, find_detours
from .workers import Bulk, Worker

STILL_AT_FIRST = 0.25  # seconds before a foot lifts
_STRAIGHTEST = np.radians(2.0)
_SLIP = 0.0006  # an adult's metres


def after_settling(person: Person, walk: Tracks) -> Tracks:
    """Let a first walk wait for as long as it takes to leave the starting pose."""
    waiting = round(RATE * (lead_in_seconds(person.puppet, walk, STILL_AT_FIRST) - STILL_AT_FIRST))
    return walk[np.r_[np.zeros(waiting, int), np.arange(len(walk))]]


class Actor(ABC):
    """Attributes:
    walking: (N,) the samples in which its feet are on the move.
    settled: The first sample in which it must be out of what it started in.
    """

    def __init__(self, worker: Worker, schedule: Schedule) -> None:
        self.worker, self.schedule, self.settled = worker, schedule, 0
        self.clasps = schedule.clasps_of(worker)
        self.walking = np.zeros(len(schedule), bool)
        for first, walk in schedule.walks[worker.number]:
            self.walking[first : first + len(walk)] = True

    @abstractmethod
    def poses(self, sources: Floats, rate: float) -> Pose:
        """Return the poses at fractional samples, which begin with the first and play at a rate."""

    @abstractmethod
    def rehearse(
        self, neighbours: Sequence[Bulk], rng: np.random.Generator, progress: Progress
    ) -> Steps[None]:
        """Get out of the way of the world, the prop, and the others' capsules over time."""

    def mend(
        self, faults: Sequence[Intrusion], neighbours: Sequence[Bulk], progress: Progress
    ) -> Steps[None]:
        """Try to make more room where the skin got into something."""
        yield progress

    def slip(self) -> tuple[int, int] | None:
        """Return a joint that cannot keep its hold, with the sample."""
        return None

    def planted(self, sources: Floats) -> dict[int, Mask]:
        """Tell for the joint of each foot when it is down."""
        return {}

    def bulk(self) -> Bulk:
        """Return its capsules in every sample."""
        body, rows = self.worker.body, np.arange(len(self.schedule))
        ends = body.capsule_ends(self.poses(rows[::3].astype(float), RATE / 3))
        return Bulk(ends[np.minimum((rows + 1) // 3, len(ends) - 1)], body.capsules.radii)


class PersonActor(Actor):
    worker: Person

    @classmethod
    def cast(
        cls, person: Person, schedule: Schedule, mass: float, progress: Progress
    ) -> Steps["PersonActor"]:
        """Make one, with the first draft of its motion under a load of some mass."""
        actor = cls(person, schedule)
        yield from actor._draft(mass, progress)
        return actor

    def _draft(self, mass: float, progress: Progress) -> Steps[None]:
        person, schedule = self.worker, self.schedule
        tracks = bearing.standing_and_walking(person, schedule)
        seconds = lead_in_seconds(person.puppet, tracks, STILL_AT_FIRST if self.walking[0] else 0.8)
        self.settled = round(RATE * (seconds + 0.1))
        shifts = bearing.counterpoise(person, schedule, tracks, mass)
        balance = (
            centres_of_mass(person.hull, person.hull.links_in(tracks))
            + 0.02 * facing(tracks.trunk[:, tr.YAW])
            + shifts
        )
        bearing.add_idling(person, schedule, tracks)
        yield from bearing.add_postures(person, schedule, tracks, shifts, progress)
        bearing.add_gaze(person, schedule, tracks)
        self._tracks = eased_in(person.puppet, tracks, seconds)
        for side in range(2):
            yield progress
            add_arm(person, schedule, self._tracks, side)
        working = {each.effector.side for each in self.clasps}
        self._laden = [side for side in bearing_sides(person.puppet) if side not in working]
        keep_bearing(person.puppet, self._tracks, self._laden, stoops=True)
        self._hazards = Hazards(person, schedule.placements, balance[:, :2], self._laden * bool(working))

    def rehearse(
        self, neighbours: Sequence[Bulk], rng: np.random.Generator, progress: Progress
    ) -> Steps[None]:
        person, self._hazards.neighbours = self.worker, list(neighbours)
        yield from find_detours(person, self.schedule, self._tracks, self._hazards, rng, progress)
        yield progress
        self._correction = Correction(person.hull, self._tracks, self._hazards, person.is_seated, stride=2)
        self._correction.excuse(
            person.touching, len(self.schedule) if person.is_seated else self.settled - RATE // 6
        )
        yield from self._correction.run(progress)
        self._take_correction()

    def _take_correction(self) -> None:
        """Where the correction has had to compromise, the hips come down, so that no foot is pulled up."""
        self._tracks = tracks = self._correction.tracks.copy()
        excesses = tracks.trunk[:, tr.HEIGHT] - self.worker.puppet.highest_trunk(tracks, _STRAIGHTEST).min(0)
        excesses[: self.settled] = 0
        if excesses.max() > 0 and not self.worker.is_seated:
            tracks.trunk[:, tr.HEIGHT] -= 1.1 * blurred(maximum_filter1d(excesses.clip(0), RATE // 3), 0.06)

    def mend(
        self, faults: Sequence[Intrusion], neighbours: Sequence[Bulk], progress: Progress
    ) -> Steps[None]:
        wrong, self._hazards.neighbours = np.zeros(len(self.schedule), bool), list(neighbours)
        for fault in faults:
            self._correction.insist(fault.joint, fault.moments, fault.depth / self.worker.scale)
            wrong[fault.moments] = True
        yield from self._correction.run(progress, wrong)
        self._take_correction()

    def _at(self, sources: Floats) -> Tracks:
        values = PchipInterpolator(np.arange(len(self._tracks)), self._tracks.values)(sources)
        return Tracks(values, self._tracks.limb_count)

    def poses(self, sources: Floats, rate: float) -> Pose:
        puppet, seconds = self.worker.puppet, sources / RATE
        # A hand that holds from the start keeps the fingers that it has, until it lets go.
        gripping = {
            each.effector.side: each.as_at_first(seconds)
            for each in self.clasps
            if not np.isfinite(each.touch)
        } | dict.fromkeys(self._laden, np.ones(len(sources)))
        poses = from_start(puppet, puppet.poses(self._at(sources)), rate, gripping)
        if self.worker.is_seated:
            legs = puppet.body.skeleton.below(*(leg.upper for leg in puppet.legs))
            poses.rotations[:, legs], poses.positions[:, legs] = (
                puppet.start.rotations[legs],
                puppet.start.positions[legs],
            )
        return poses

    def slip(self) -> tuple[int, int] | None:
        puppet = self.worker.puppet
        for index, short in list(enumerate(puppet.shortfalls(self._tracks)))[2 * self.worker.is_seated :]:
            short[: self.settled // 2] = 0  # a limb may start quite straight
            if short.max() > _SLIP * (2 if index < 2 else 1):
                return puppet.limbs[index].end, int(short.argmax())
        return None

    def planted(self, sources: Floats) -> dict[int, Mask]:
        tracks = self._at(sources)
        return {
            leg.end: tracks.limb(index)[:, tr.FREE] < 1e-9
            for index, leg in enumerate(self.worker.puppet.legs)
        }
