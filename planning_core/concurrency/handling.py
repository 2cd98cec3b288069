"""Pick, place or move with one hand on top of a Clip, while the object or its goal may move."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from ..arrays import Floats, Ints
from ..body import coordinates as co
from ..body.anatomy import LEFT, RIGHT
from ..body.puppet import Puppet
from ..errors import PlanningError
from ..geometry.rigid import inverted, placed, rigid, sampled, shifted
from ..geometry.rotations import UP, about, apply, from_vectors, to_vectors
from ..geometry.stage import RigidMover, Track
from ..manipulation.fingers import Fingers
from ..manipulation.grasps import GraspSet, find_grasps
from ..manipulation.marks import GraspMark
from ..manipulation.prop import Prop
from ..manipulation.sites import PALM
from ..manipulation.workers import present_grasp
from ..motion.easing import ease
from ..motion.motion import Attachment, Phase
from ..progress import Progress, Steps
from ..retouching.clip import Clip, Load, joint_frames
from .gesture import Gesture, Meeting, Performer
from .postures import Reacher
from .setting import Setting, never_in_reach, varied

# A meeting runs from so many beats before its moment to so many after. A beat is shorter at a higher speed.
_BEFORE, _AFTER, _BEATS, _TRAVEL = 1.3, 1.2, (0.07, 0.24), 0.42
_LIFT, _CLOSING = 0.035, 0.3  # an adult's metres; seconds
_MOST_GRASPS, _ATTEMPTS, _MISFITS = 160, 7, 30
_CARRIED = np.array(
    [[0.1, 0.5, -0.45], [0.14, 0.42, -0.62], [0.25, 0.6, -0.4], [0.2, 0.12, -0.88]]
)  # as `Reacher.local`
_HANGING = np.radians([0, 0, -62, -22, 10, 16, 8, 4, 0])


class Goal(NamedTuple):
    """Where an object is put."""

    name: str
    placements: Floats  # (K, 4, 4) any of which will do, at the start
    track: Track | None


class Handling(NamedTuple):
    """Its phases and its attachment are in rows."""

    gesture: Gesture
    phases: list[Phase]
    attachment: Attachment
    placements: Floats  # (T, 4, 4) of the object


class Hand:
    """One hand's grasps of the object. `palms` holds their (G, 4, 4) hands in the object's frame."""

    def __init__(
        self, clip: Clip, side: int, prop: Prop, marks: Sequence[GraspMark], held: Floats | None
    ) -> None:
        """With `held`, the object's placement in the hand at row 0, there is just that grasp."""
        self.reacher, self._puppet, self._prop = Reacher(clip, side), Puppet(clip.body, clip.poses[0]), prop
        self.fingers, end = Fingers(self._puppet, clip.body, side), self.reacher.end
        at_origin = joint_frames(
            self._puppet.hand_poses(side, self.fingers.gripper.flat.closings[None]), end
        )[0]
        (grasps,) = find_grasps(prop, [self.fingers.gripper], marks)
        if held is None:
            kept = (grasps.kinds != PALM) | (not grasps.gripper.jaws and prop.radius < grasps.gripper.length)
            kept &= (grasps.pins >= 0) | (grasps.pins < 0).all()
            self.grasps: GraspSet = grasps[kept]
        else:
            self.grasps = present_grasp(prop, grasps, inverted(held) @ inverted(at_origin))
        self.palms = self.grasps.hands(np.arange(len(self.grasps))) @ at_origin @ self.reacher.in_joint
        self._closed: dict[int, Floats | None] = {}

    def closed(self, row: int) -> Floats | None:
        """Return the fingers' closings in a grasp, or None if their skin does not fit it."""
        if row not in self._closed:
            grasps, shape, surface = self.grasps, self.grasps.shape_of(row), self._prop.surface
            closings = self.fingers.close(shape, int(grasps.kinds[row]), [(surface, grasps.hands(row))])
            misfit = self.fingers.misfit(shape, closings, surface, grasps.frames[row], grasps.leads[row])
            self._closed[row] = closings if np.isfinite(misfit) else None
        return self._closed[row]

    def turns(self, closings: Floats, row: int) -> Floats:
        """Return (J, 3) local rotation vectors of the whole body, of which the fingers' count."""
        poses = self._puppet.hand_poses(self.reacher.side, closings[None], self.grasps.shape_of(row).opposed)
        return to_vectors(poses[0].local_rotations(self._puppet.body.skeleton))


class _Visit(NamedTuple):
    """A moment at the object or at the goal."""

    moment: int
    beat: float  # in rows
    placements: Floats  # (T, 4, 4) of the object there, if it were left alone

    def rows(self, rate: int) -> Ints:
        before, after = (max(round(each * self.beat), rate + 1) for each in (_BEFORE, _AFTER))
        return self.moment + np.arange(-before, after + 1)


@dataclass
class Handler:
    """The object is neither on the Stage nor a load of the Clip."""

    setting: Setting
    prop: Prop
    rng: np.random.Generator
    marks: Sequence[GraspMark] = ()

    def plan(
        self, hand: str, holder: int | None, goal: Goal | None, arrival: float | None, lets_go: bool
    ) -> Steps[Handling]:
        """Take the object unless the side `holder` has it, and bring it to any goal, by any `arrival`.

        Raises:
            PlanningError: It never comes in reach, has no grasp, or something is in the way.
        """
        setting, prop, clip = self.setting, self.prop, self.setting.clip
        sides = (
            [holder] if holder is not None else {"left": [LEFT], "right": [RIGHT]}.get(hand, [RIGHT, LEFT])
        )
        track = setting.tracks.get(prop.name)
        rows = setting.moments(None if goal and holder is None else arrival, 0.25, 0.35)
        first_stop = Goal(f'"{prop.name}"', prop.start[None], track) if holder is None else goal
        assert first_stop
        points = placed(setting.moves(first_stop.track, rows) @ first_stop.placements[0], prop.centre)
        choices, costs, features, reachers = [], [np.zeros(0)], [np.zeros((0, 8))], []
        for rank, side in enumerate(sides):
            yield Progress("Finding grasps", 0.25)
            reachers.append(Reacher(clip, side))
            if not len(setting.chances(reachers[-1], rows, points)[0]):
                continue
            grip = inverted(joint_frames(clip.poses[setting.earliest], reachers[-1].end)) @ prop.start
            own = Hand(clip, side, prop, self.marks, None if holder is None else grip)
            if not len(own.grasps):
                raise PlanningError(
                    f'"{prop.name}" has no grasp for one hand, which is all that a catch can use.', "grasp"
                )
            visits, table = self._rate(own, first_stop, rows, np.arange(len(own.grasps)))
            table += own.grasps.costs + 0.15 * rank
            at, grasps = np.unravel_index(np.argsort(table, axis=None)[:_MOST_GRASPS], table.shape)
            for visit, grasp in zip(at.tolist(), grasps.tolist(), strict=True):
                choices.append((own, grasp, visits[visit]))
            costs.append(table[at, grasps])
            moments, frames = np.array([visits[each].moment for each in at]), own.grasps.frames[grasps]
            features.append(
                np.column_stack(
                    [
                        1.5 * moments / clip.hertz,
                        np.full(len(at), 2.0 * rank),
                        frames[:, :3, 0],
                        frames[:, :3, 2],
                    ]
                )
            )
        failure, attempts = never_in_reach(first_stop.name, reachers, rows, points), 0
        for index in varied(np.concatenate(costs), np.vstack(features), _MISFITS):
            own, grasp, visit = choices[index]
            progress = Progress("Finding a path", 0.3 + 0.09 * attempts)
            yield progress
            try:
                if holder is None and (own.closed(grasp) is None or not self._is_roomy(own, grasp, visit)):
                    if not attempts:
                        failure = PlanningError("There is no room for the fingers round it.", "grasp")
                    continue
                attempts += 1
                if holder is not None:
                    return (yield from self._perform(own, grasp, None, visit, lets_go, progress))
                later = self._visit_after(own, grasp, visit, goal, arrival) if goal else None
                return (yield from self._perform(own, grasp, visit, later, lets_go, progress))
            except PlanningError as error:
                failure = error if attempts == 1 or failure.stage == "target" else failure
                if attempts == _ATTEMPTS:
                    break
        if failure.stage != "target":
            failure.args = (
                f'No way to handle "{prop.name}" in passing was found. {failure} Make room, or slow it down.',
            )
        raise failure

    def _rate(self, hand: Hand, stop: Goal, rows: Ints, grasps: Ints) -> tuple[list[_Visit], Floats]:
        """Return V visits of a stop, and the (V, G) costs of some grasps in each."""
        setting, clip, reacher = self.setting, self.setting.clip, hand.reacher
        moves, centre = (
            setting.moves(stop.track, np.arange(len(clip))),
            placed(stop.placements[0], self.prop.centre),
        )
        visits, table = [], [np.zeros((0, len(grasps)))]
        for moment, wait in zip(*setting.chances(reacher, rows, placed(moves[rows], centre)), strict=True):
            speed = setting.relative_speed(reacher, stop.track, centre, moment)
            beat = float(np.clip(_TRAVEL / (_BEFORE + _AFTER) / (speed + 1e-9), *_BEATS)) * clip.hertz
            for placement in stop.placements:
                visits.append(_Visit(int(moment), beat, moves @ placement))
                ends = np.minimum(visits[-1].rows(clip.rate)[[0, -1]], len(clip) - 1)
                hands = (visits[-1].placements[ends, None] @ hand.palms[grasps]).reshape(-1, 4, 4)
                table.append(
                    reacher.solve(np.repeat(ends, len(grasps)), hands, True)[1].reshape(2, -1).mean(0) + wait
                )
        return visits, np.vstack(table)

    def _visit_after(
        self, hand: Hand, grasp: int, taken: _Visit, goal: Goal, arrival: float | None
    ) -> _Visit:
        later = replace(
            self.setting,
            earliest=self.setting.clip.on_a_frame(taken.rows(1)[-1]),
        )
        rows = later.moments(arrival, 0.35, 0.35)
        visits, costs = self._rate(hand, goal, rows, np.array([grasp]))
        if not np.isfinite(costs).any():
            points = placed(later.moves(goal.track, rows) @ goal.placements[0], self.prop.centre)
            raise never_in_reach(goal.name, [hand.reacher], rows, points)
        return visits[int(costs.argmin())]

    def _is_roomy(self, hand: Hand, grasp: int, visit: _Visit) -> bool:
        clip, rows = self.setting.clip, np.array([grasp] * 2)
        placement, backs = visit.placements[visit.moment], np.array([0, hand.grasps.leads[grasp]])
        ends = hand.grasps.capsules(rows, placement, backs)
        times = np.full(2, visit.moment / clip.hertz)
        radii = np.broadcast_to(hand.grasps.gripper.flat.radii, ends.shape[:2])
        return bool((self.setting.stage.sweep(times, ends, radii, 1.0, False).movers < 0).all())

    def _perform(
        self,
        hand: Hand,
        grasp: int,
        taking: _Visit | None,
        putting: _Visit | None,
        lets_go: bool,
        progress: Progress,
    ) -> Steps[Handling]:
        clip, prop, reacher = self.setting.clip, self.prop, hand.reacher
        rows, meetings = np.arange(len(clip)), list[Meeting]()
        first = taking.moment if taking else 0
        last = putting.moment if putting and lets_go else len(clip) - 1
        if taking:
            meetings.append(self._meeting(hand, grasp, taking, 1, True, self._carrying(hand, grasp, taking)))
        if putting:
            after = self._at_ease(reacher, putting.moment) if lets_go else None
            meetings.append(self._meeting(hand, grasp, putting, -1, lets_go, after))
        held, grip = (rows >= first) & (rows <= last), reacher.in_joint @ inverted(hand.palms[grasp])
        visits = [each for each in (taking, putting) if each]
        loose = np.where((rows < first)[:, None, None], visits[0].placements, visits[-1].placements)
        stage = self.setting.stage.including(
            RigidMover(prop.name, prop.surface, Track(clip.times, loose), (rows < first) | (rows > last))
        )
        laden = replace(
            clip, loads=(*clip.loads, Load(prop, reacher.end, np.broadcast_to(grip, loose.shape), held))
        )
        performer = Performer(laden, stage, meetings, self.rng, progress, self.setting.earliest)
        gesture = yield from performer.perform(
            lambda shares: self._shaped(
                laden, hand, grasp, taking, putting if lets_go else None, shares[reacher.side]
            )
        )

        # The hand misses its grasp by a hair. That is taken up on the way, so that the object never jumps.
        frames = joint_frames(gesture.clip.poses, reacher.end)
        ends = np.array(
            [grip, *(inverted(frames[each.moment]) @ each.placements[each.moment] for each in visits)]
        )
        grips = sampled(ends[[1 if taking else 0, -1]], ease(rows, first, max(visits[-1].moment, first + 1)))
        gesture = gesture._replace(
            clip=replace(gesture.clip, loads=(*clip.loads, Load(prop, reacher.end, grips, held)))
        )
        bounds = [gesture.first, *(each.moment for each in meetings), gesture.last]
        labels = [
            *["reach"] * bool(taking),
            *["carry"] * bool(putting),
            "lift" if not putting else "release" if lets_go else "hold",
        ]
        phases = [Phase(*each) for each in zip(labels, bounds, bounds[1:], strict=False)]
        attachment = Attachment(prop.name, reacher.end, hand.grasps.kind_of(grasp), first, last)
        return Handling(gesture, phases, attachment, np.where(held[:, None, None], frames @ grips, loose))

    def _meeting(
        self, hand: Hand, grasp: int, visit: _Visit, direction: int, opens: bool, after: Floats | None
    ) -> Meeting:
        """Come in along the grasp's approach, and lift. With a `direction` of -1, lower and draw back."""
        clip, rows = self.setting.clip, visit.rows(self.setting.clip.rate)
        if rows[-1] >= len(clip) - clip.rate:
            raise PlanningError("The scene ends before the hand is done.", "timing")
        beats, placements = direction * (rows - visit.moment) / visit.beat, visit.placements[rows]
        # Once it is in the hand, what would have become of it no longer counts.
        step = visit.placements[visit.moment] @ inverted(visit.placements[visit.moment - direction])
        for index in np.flatnonzero(beats > 0)[::direction]:
            placements[index] = step @ placements[index - direction]
        lifts = _LIFT * clip.body.scale * (np.maximum(beats - 0.2, 0) / (beats.max() - 0.2)) ** 2
        backs = opens * hand.grasps.leads[grasp] * (np.maximum(-beats - 0.1, 0) / (-beats.min() - 0.1)) ** 2
        approaches = apply(placements[:, :3, :3], hand.grasps.frames[grasp, :3, 0])
        hands = shifted(placements @ hand.palms[grasp], np.outer(lifts, UP) - backs[:, None] * approaches)
        sight = placed(visit.placements, self.prop.centre)
        return Meeting(hand.reacher, rows, visit.moment, hands, "all", sight, after, keeps_level=True)

    def _carrying(self, hand: Hand, grasp: int, visit: _Visit) -> Floats:
        """Return (T, 9) coordinates in which the arm carries the object level, and sways a little."""
        reacher, clip = hand.reacher, self.setting.clip
        row = min(visit.moment + clip.rows(1.0), len(clip) - 1)
        turns = (
            about(UP, np.arange(24) * np.pi / 12)
            @ (visit.placements[visit.moment] @ hand.palms[grasp])[:3, :3]
        )
        room = np.array([max(self.prop.radius / reacher.arm.reach - 0.15, 0), 0, 0])
        palms = reacher.shoulders[row] + reacher.arm.reach * (_CARRIED + room) @ reacher.axes[row].T
        qs, costs, _ = reacher.solve(
            np.full(len(palms) * len(turns), row), rigid(turns, palms[:, None]).reshape(-1, 4, 4), True
        )
        own = reacher.limb.original
        carrying = np.clip(qs[costs.argmin()], *reacher.limb.limits.T) + 0.15 * (own - own[row:].mean(0)) * (
            np.arange(9) < co.ELBOW
        )
        carrying[:, : co.RAISE] = own[:, : co.RAISE]
        return carrying

    def _at_ease(self, reacher: Reacher, row: int) -> Floats:
        """Return (T, 9) coordinates after letting go. Where the Clip carries, it swings against the other."""
        own, other = reacher.limb.original, Reacher(reacher.clip, 1 - reacher.side).limb.original
        row = min(row + reacher.clip.rows(1.5), len(own) - 1)  # by then any reach of the Clip's is over
        if own[row:, co.ELBOW].min() < np.radians(50):
            return own
        if other[row:, co.ELBOW].mean() > np.radians(60):
            return np.where(np.arange(9) < co.RAISE, own, _HANGING)
        middle = np.clip(other[row:].mean(0), *reacher.limb.limits.T)
        return np.where(
            np.arange(9) < co.RAISE, own, np.maximum(2 * middle - other, reacher.limb.limits[:, 0])
        )

    def _shaped(
        self,
        clip: Clip,
        hand: Hand,
        grasp: int,
        taking: _Visit | None,
        leaving: _Visit | None,
        shares: Floats,
    ) -> Clip:
        """Open the fingers on the way, close them on arrival, and open and relax them on leaving."""
        skeleton, rows, own = clip.body.skeleton, np.arange(len(clip)), clip.body.hands[hand.reacher.side]
        joints = np.flatnonzero(skeleton.inherit({hand.reacher.end: 1}, 0))[1:].tolist()
        local = to_vectors(clip.poses.local_rotations(skeleton)[:, joints])
        opened, span = hand.turns(hand.grasps.shape_of(grasp).closings, grasp)[joints], _CLOSING * clip.hertz
        stages = []
        if taking and (closed := hand.closed(grasp)) is not None:
            begin = taking.moment - 0.2 * taking.beat - 0.1 * span
            stages += [
                (opened, ease(shares, 0.0, 0.9) * (rows < begin) + (rows >= begin)),
                (hand.turns(closed, grasp)[joints], ease(rows, begin, begin + span)),
            ]
        if leaving:
            end, gone = (
                leaving.moment + 0.2 * leaving.beat + 0.1 * span,
                leaving.rows(clip.rate)[-1] + 0.3 * span,
            )
            relaxed = np.array([own.relaxed.get(joint, np.zeros(3)) for joint in joints]).reshape(-1, 3)
            stages += [
                (opened, ease(rows, end - span, end)),
                (local.copy() if taking else relaxed, ease(rows, gone, gone + 1.5 * span)),
            ]
        for target, share in stages:
            local += share[:, None, None] * (target - local)
        is_changed = np.any([rows < 0, *(share > 0 for _, share in stages)], axis=0)
        if taking and leaving:
            is_changed &= stages[-1][1] < 1
        return clip.with_turns(dict(zip(joints, from_vectors(local).swapaxes(0, 1), strict=True)), is_changed)
