"""Turn a Schedule into a Motion for every worker: corrected, timed, and checked with the skin."""

import math
from dataclasses import replace

import numpy as np

from ..arrays import Floats, Ints
from ..body.self_collision import axis_distances
from ..body.skeleton import Pose
from ..errors import LateError
from ..geometry.rigid import inverted, placed, sampled
from ..geometry.rotations import norm
from ..motion import pacing
from ..motion.easing import RATE
from ..motion.motion import Attachment, Contact, Motion, Phase, runs
from ..motion.verification import Intrusion, all_faults, faults
from ..progress import Progress, Steps
from .acting import Actor, PersonActor
from .person import Person
from .robot import Robot, RobotActor
from .schedule import Schedule
from .workers import Bulk, FaultError
from .worksite import Worksite

MOST_SNAP = math.radians(6800)  # a second², while the feet are still
_ROUNDS, _POSES_AT_ONCE = 4, 99
_GRIP_DEPTH, _MOST_DRIFT = 0.004, 0.0011  # an adult's metres
_HASTIEST, _SLOWEST = 0.7, 1.3  # how far time may be scaled to meet an arrival


def perform(
    site: Worksite, schedule: Schedule, fps: float, arrival: float | None, progress: Progress
) -> Steps[Motion]:
    """Return the first worker's motion, with the others' as its partners.

    Raises:
        FaultError: Something could not be corrected.
        LateError: The arrival is too soon.
    """
    actors = list[Actor]()
    for worker in site.workers:
        yield progress
        if isinstance(worker, Robot):
            actors.append(RobotActor(worker, schedule))
        elif isinstance(worker, Person):
            actors.append((yield from PersonActor.cast(worker, schedule, site.load.mass, progress)))
    return (yield from Performance(site, schedule, actors, fps, arrival).motion(progress))


class Performance:
    def __init__(
        self, site: Worksite, schedule: Schedule, actors: list[Actor], fps: float, arrival: float | None
    ) -> None:
        self._site, self._schedule, self._actors, self._fps = site, schedule, actors, fps
        self._slowness, self._arrives = np.ones(len(schedule)), round(schedule.arrival * RATE)
        self._wanted = None if arrival is None else max(round(arrival * fps), 1)
        self._per_frame = pacing.checks_per_frame(fps)

    def _neighbours(self, actor: Actor) -> list[Bulk]:
        return [each.bulk() for each in self._actors if each is not actor]

    def motion(self, progress: Progress) -> Steps[Motion]:
        for actor in sorted(self._actors, key=lambda each: isinstance(each, PersonActor)):
            yield progress
            yield from actor.rehearse(self._neighbours(actor), self._site.rng, progress)
        self._check_prop()
        for remaining in reversed(range(_ROUNDS)):
            for actor in self._actors:
                if slip := actor.slip():
                    raise FaultError(
                        f"the {actor.worker.body.parts[slip[0]]} cannot keep its hold",
                        actor.worker,
                        slip[1],
                        slip[0],
                    )
            sources, poses = yield from self._calm(progress)
            found = []
            for actor, own in zip(self._actors, poses, strict=True):
                found.append((yield from self._faults(actor, sources, own, progress)))
                yield progress
                found[-1] += self._brushes(actor, sources, poses)
            if not any(found):
                return self._finished(sources, poses)
            for actor, wrong in zip(self._actors, found, strict=True):
                hopeless = [each for each in wrong if not remaining or self._is_hopeless(actor, each)]
                for fault in hopeless:
                    cause = f'the {actor.worker.body.parts[fault.joint]} hits "{fault.obstacle}"'
                    raise FaultError(cause, actor.worker, int(fault.moments[0]), fault.joint, fault.obstacle)
                if wrong:
                    yield from actor.mend(wrong, self._neighbours(actor), progress)
        raise AssertionError

    def _is_hopeless(self, actor: Actor, fault: Intrusion) -> bool:
        """No correction moves a hand that is on the prop."""
        part, seconds = actor.worker.body.parts[fault.joint], fault.moments / RATE
        return part.kind in ("hand", "finger") and any(
            each.effector.side == part.side
            and ((seconds > each.touch - 0.1) & (seconds < each.let_go + 0.25)).any()
            for each in actor.clasps
        )

    def _check_prop(self) -> None:
        """Strokes and walks were checked apart, but they overlap."""
        site, placements = self._site, self._schedule.placements
        is_stroked = np.abs(placements - self._schedule.stills).max((1, 2)) > 1e-3 * site.scale
        for first, _, walk in self._schedule.carries:
            rows = np.arange(first, first + len(walk.moves), 2)
            rows = rows[is_stroked[rows]]
            if blocked := site.prop.fine.first_blocker(site.world, placements[rows]):
                carrier, (index, blocker) = site.workers[next(iter(walk.tracks))], blocked
                raise FaultError(
                    f'"{site.prop.name}" hits "{blocker}"', carrier, int(rows[index]), None, blocker
                )

    def _in_whole_frames(self) -> Floats:
        """Fit the slowness so that the arrival and the end fall on frames, and return each frame's sample."""
        slowness, fps, split = self._slowness, self._fps, self._arrives + 1
        natural = pacing.duration(slowness[:split]) * fps
        frames = max(round(natural), 1)
        if self._wanted is not None and self._wanted < _SLOWEST * self._arrives / RATE * fps:
            frames = self._wanted
        elif self._wanted is not None:
            frames = min(frames, self._wanted)
        slowness[:split] *= frames / max(natural, 1e-9)
        after = max(math.ceil(slowness[split:].sum() / RATE * fps - 1e-6), 1)
        slowness[split:] *= after / (slowness[split:].sum() / RATE * fps)
        self._arrival = frames
        elapsed = np.r_[0, np.cumsum(slowness[1:])]
        return np.interp(np.linspace(0, elapsed[-1], frames + after + 1), elapsed, np.arange(len(slowness)))

    def _calm(self, progress: Progress) -> Steps[tuple[Floats, list[Pose]]]:
        natural = math.ceil(self._arrives / RATE * self._fps)
        for _ in range(8 if self._wanted is None or self._wanted >= _HASTIEST * natural else 0):
            yield progress
            sources = self._in_whole_frames()
            poses = [each.poses(sources, self._fps) for each in self._actors]
            excesses = np.array(
                [
                    pacing.snaps(actor.worker.body, own, self._fps)
                    / np.where(actor.walking[np.rint(sources).astype(int)], pacing.MOST_SNAP, MOST_SNAP)
                    for actor, own in zip(self._actors, poses, strict=True)
                ]
            )
            excesses = np.maximum(
                excesses,
                [
                    self._drift(actor, sources, own) / _MOST_DRIFT
                    for actor, own in zip(self._actors, poses, strict=True)
                ],
            )
            if excesses.max() <= 1:
                return sources, poses
            self._slowness = pacing.calmed(self._slowness, sources, excesses.max(0), self._fps)
        if self._wanted is not None and self._wanted < natural:
            raise LateError("this", natural, self._wanted)
        worst, frame = np.unravel_index(excesses.argmax(), excesses.shape)
        actor, local = (
            self._actors[worst],
            poses[worst][max(frame - 2, 0) : frame + 3].local_rotations(
                self._actors[worst].worker.body.skeleton
            ),
        )
        joints = sorted(actor.worker.body.parts)[1:]
        joint = joints[np.abs(np.diff(local, 2, axis=0))[:, joints].max((0, 2, 3)).argmax()]
        raise FaultError(
            f"the {actor.worker.body.parts[joint]} would jerk", actor.worker, round(sources[frame]), joint
        )

    def _drift(self, actor: Actor, sources: Floats, frames: Pose) -> Floats:
        """Return for each frame how far a hand slides on the prop just after it, in an adult's metres.

        Between frames the prop and each joint follow curves of their own.
        """
        body, drifts = actor.worker.body, np.zeros(len(sources))
        if self._per_frame == 1 or not actor.clasps:
            return drifts
        halves = pacing.as_played(body.skeleton, frames, 2)[1::2]
        placements = sampled(self._schedule.placements, sources)
        between = pacing.placements_as_played(placements, 2)[1::2]
        for clasp in actor.clasps:
            if len(
                held := np.flatnonzero(
                    (sources[:-1] >= clasp.touch * RATE) & (sources[1:] <= clasp.let_go * RATE)
                )
            ):
                joint, contact = (
                    actor.worker.end_of(clasp.effector),
                    clasp.effector.grasps.contacts[clasp.row],
                )
                offset = (
                    placed(placements[held[0]], contact) - frames.positions[held[0], joint]
                ) @ frames.rotations[held[0], joint]
                slides = (
                    halves.positions[held, joint]
                    + halves.rotations[held, joint] @ offset
                    - placed(between[held], contact)
                )
                drifts[held] = np.maximum(drifts[held], norm(slides) / body.scale)
        return drifts

    def _faults(
        self, actor: Actor, sources: Floats, frames: Pose, progress: Progress
    ) -> Steps[list[Intrusion]]:
        """Check the skin as it will play. The faults' moments are samples."""
        worker, body, found = actor.worker, actor.worker.body, []
        poses = pacing.as_played(body.skeleton, frames, self._per_frame)
        moments = np.arange(len(poses.positions))
        between = np.interp(moments / self._per_frame, np.arange(len(sources)), sources)
        rows = np.rint(between).astype(int)
        inside = inverted(
            pacing.placements_as_played(sampled(self._schedule.placements, sources), self._per_frame)
        )
        at_prop = poses.moved(inside)
        feet = {part for part in body.parts.values() if part.kind == "foot"}
        tips = [
            joint
            for joint, part in body.parts.items()
            if part.kind in ("hand", "finger") or (joint == max(body.parts) and isinstance(worker, Robot))
        ]
        pressing = dict.fromkeys(tips, _GRIP_DEPTH * body.scale)
        # Where fingers are to shift the prop, it is not yet known where that is.
        firm = np.ones(len(rows), bool)
        for shifts in filter(None, (each.shifts for each in actor.clasps)):
            firm &= shifts(between / RATE) > 0.999
        given = {
            each.joint for each in faults(body, worker.prop.surface, at_prop[:1], pressing, ()) if firm[0]
        }
        sunk = {each.joint for each in faults(body, worker.world, poses[:1], {}, ())}
        early = rows < actor.settled
        for some in filter(
            len, [moments[early], *np.array_split(moments[~early], len(moments) // _POSES_AT_ONCE + 1)]
        ):
            yield (verifying := Progress("Verifying", progress.fraction))
            own = yield from all_faults(body, worker.world, poses[some], worker.resting, feet, verifying)
            own = [
                each
                for each in own
                if not (early[some[0]] and (each.joint in worker.touching or body.parts[each.joint] in feet))
                and not (each.joint in sunk and not worker.can_walk and not np.isfinite(each.depth))
            ]
            found += [each._replace(moments=rows[some[each.moments]]) for each in own]
            if len(known := some[firm[some]]):
                own = yield from all_faults(
                    body, worker.prop.surface, at_prop[known], pressing, (), verifying
                )
                found += [
                    each._replace(moments=rows[known[each.moments]])
                    for each in own
                    if each.joint not in given
                ]
        return found

    def _brushes(self, actor: Actor, sources: Floats, poses: list[Pose]) -> list[Intrusion]:
        """Return where a person's capsules are in those of another worker."""
        body, found = actor.worker.body, []
        ends = body.capsule_ends(poses[self._actors.index(actor)])
        for other, theirs in zip(self._actors, poses, strict=True):
            if other is actor or (isinstance(actor, RobotActor) and isinstance(other, PersonActor)):
                continue
            others, shell = other.worker.body.capsule_ends(theirs), other.worker.body.capsules
            apart = (0.5 * (body.capsules.radii + body.capsules.core_radii))[:, None] + 0.5 * (
                shell.radii + shell.core_radii
            )
            halves = 0.5 * (
                norm(ends[0, :, 1] - ends[0, :, 0])[:, None] + norm(others[0, :, 1] - others[0, :, 0])
            )
            frames, own, second = np.nonzero(
                norm(ends.mean(2)[:, :, None] - others.mean(2)[:, None]) < apart + halves
            )
            depths = apart[own, second] - axis_distances(ends[frames, own], others[frames, second])
            for capsule in np.unique(own[depths > 0]):
                hit = (own == capsule) & (depths > 0)
                if frames[hit].min():  # or else they were put there
                    samples: Ints = np.rint(sources[frames[hit]]).astype(int)
                    found.append(
                        Intrusion(
                            float(depths[hit].max()),
                            int(body.capsules.joints[capsule]),
                            other.worker.name,
                            ends[frames[hit][0], capsule, 0],
                            samples,
                        )
                    )
        return found

    def _finished(self, sources: Floats, poses: list[Pose]) -> Motion:
        schedule, prop = self._schedule, self._site.prop
        wait = 0 if self._wanted is None else self._wanted - self._arrival
        frames = np.r_[np.zeros(wait, int), np.arange(len(sources))]
        sources, last = sources[frames], len(frames) - 1

        def frame_at(seconds: float) -> int:
            return min(int(np.searchsorted(sources, seconds * RATE - 1e-6)), last)

        starts = [("wait", 0)] * bool(wait) + [
            (label, max(frame_at(time), wait) if number else wait)
            for number, (label, time) in enumerate(schedule.labels)
        ]
        phases = tuple(
            Phase(label, first, end)
            for (label, first), (_, end) in zip(starts, [*starts[1:], ("", last)], strict=True)
            if end > first
        )
        placements, motions = sampled(schedule.placements, sources), []
        for actor, own in zip(self._actors, poses, strict=True):
            body = actor.worker.body
            contacts = [
                Contact(body.parts[joint], *run)
                for joint, down in actor.planted(sources).items()
                for run in runs(down)
            ]
            attachments = tuple(
                Attachment(
                    prop.name,
                    actor.worker.end_of(each.effector),
                    each.effector.grasps.kind_of(each.row),
                    frame_at(each.touch),
                    frame_at(each.let_go) - bool(np.isfinite(each.let_go)),
                )
                for each in actor.clasps
            )
            motions.append(
                Motion(
                    self._fps,
                    own[frames],
                    phases,
                    tuple(contacts),
                    {},
                    wait + self._arrival,
                    attachments,
                    {prop.name: placements},
                )
            )
        partners = {
            each.worker.name: motion for each, motion in zip(self._actors[1:], motions[1:], strict=True)
        }
        return replace(motions[0], partners=partners)
