"""Pick, place or move with one hand on top of a Clip, while the object or its goal may move."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from ..arrays import Floats, Ints
from ..body.anatomy import LEFT, RIGHT
from ..errors import PlanningError
from ..geometry.rigid import inverted, placed, sampled, shifted
from ..geometry.rotations import UP, apply
from ..geometry.stage import RigidMover, Track
from ..manipulation.marks import GraspMark
from ..manipulation.prop import Prop
from ..motion.easing import ease
from ..motion.motion import Attachment, Phase
from ..progress import Progress, Steps
from ..retouching.clip import Load, joint_frames
from .gesture import Gesture, Meeting, Performer
from .hand import BEATS_AFTER, BEATS_BEFORE, Hand, Visit
from .postures import Reacher
from .setting import Setting, never_in_reach, varied

# A beat is the unit of a Visit's time. It is shorter at a higher speed, so that the hand travels only so far.
_BEATS, _TRAVEL, _LIFT = (0.07, 0.24), 0.42, 0.035  # seconds; an adult's metres
_TURNED = 1.5  # the cost of any but the first of a goal's placements
_MOST_GRASPS, _ATTEMPTS, _MISFITS = 160, 7, 30


class Goal(NamedTuple):
    """Where an object is put."""

    name: str
    placements: Floats  # (K, 4, 4) at the start. Any will do, and the first best.
    track: Track | None


class Handling(NamedTuple):
    """Its phases and its attachment are in rows."""

    gesture: Gesture
    phases: list[Phase]
    attachment: Attachment
    placements: Floats  # (T, 4, 4) of the object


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

    def _rate(self, hand: Hand, stop: Goal, rows: Ints, grasps: Ints) -> tuple[list[Visit], Floats]:
        """Return V visits of a stop, and the (V, G) costs of some grasps in each."""
        setting, clip, reacher = self.setting, self.setting.clip, hand.reacher
        moves, centre = (
            setting.moves(stop.track, np.arange(len(clip))),
            placed(stop.placements[0], self.prop.centre),
        )
        visits, table = [], [np.zeros((0, len(grasps)))]
        for moment, wait in zip(*setting.chances(reacher, rows, placed(moves[rows], centre)), strict=True):
            speed = setting.relative_speed(reacher, stop.track, centre, moment)
            beat = (
                float(np.clip(_TRAVEL / (BEATS_BEFORE + BEATS_AFTER) / (speed + 1e-9), *_BEATS)) * clip.hertz
            )
            for rank, placement in enumerate(stop.placements):
                visits.append(Visit(int(moment), beat, moves @ placement))
                ends = np.minimum(visits[-1].rows(clip.rate)[[0, -1]], len(clip) - 1)
                hands = (visits[-1].placements[ends, None] @ hand.palms[grasps]).reshape(-1, 4, 4)
                table.append(
                    reacher.solve(np.repeat(ends, len(grasps)), hands, True)[1].reshape(2, -1).mean(0)
                    + wait
                    + _TURNED * bool(rank)
                )
        return visits, np.vstack(table)

    def _visit_after(self, hand: Hand, grasp: int, taken: Visit, goal: Goal, arrival: float | None) -> Visit:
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

    def _is_roomy(self, hand: Hand, grasp: int, visit: Visit) -> bool:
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
        taking: Visit | None,
        putting: Visit | None,
        lets_go: bool,
        progress: Progress,
    ) -> Steps[Handling]:
        clip, prop, reacher = self.setting.clip, self.prop, hand.reacher
        rows, meetings = np.arange(len(clip)), list[Meeting]()
        first = taking.moment if taking else 0
        last = putting.moment if putting and lets_go else len(clip) - 1
        if taking:
            meetings.append(self._meeting(hand, grasp, taking, 1, True, hand.carrying(grasp, taking)))
        if putting:
            after = hand.at_ease(putting.moment) if lets_go else None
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
            partial(hand.shaped, laden, grasp, taking, putting if lets_go else None)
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
        self, hand: Hand, grasp: int, visit: Visit, direction: int, opens: bool, after: Floats | None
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
