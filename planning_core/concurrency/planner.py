"""Plan a Reach, Pick, Place or Move in which one hand meets something in passing.

A character that plays an animation keeps it. One that stands gets an ordinary reach to where the thing will
be, and the same gesture is laid over that.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from ..arrays import Floats
from ..body.shell import Part
from ..body.skeleton import Pose
from ..body.vocabulary import SIDES
from ..errors import InputError, PlanningError
from ..fields import Target
from ..geometry.rigid import placed, rigid
from ..geometry.rotations import UP, about, norm
from ..geometry.world import World
from ..locomotion.marks import Mark
from ..manipulation.marks import GraspMark
from ..manipulation.person import ADULT_STRENGTH
from ..manipulation.planner import plan_move
from ..manipulation.prop import Prop
from ..manipulation.resting import set_onto
from ..manipulation.task import Move, Pick, Place
from ..manipulation.workers import Character
from ..motion.motion import Contact, Motion, Phase
from ..progress import Steps
from ..reaching.approach import plan_reach_with_steps
from ..reaching.task import Reach
from ..retouching.clip import Clip
from ..retouching.figure import limb_of
from ..retouching.mending import Mender
from ..retouching.scan import Scanner
from .handling import Goal, Handler, Handling
from .setting import Setting, varied
from .touching import frozen, nearest_points, plan_touch
from .waiting import clip_of, given_way

# In an adult's metres, and seconds.
_AT_HAND, _WITHOUT_STEPS, _WALKING_SPEED = (
    (0.42, 0.28),
    0.4,
    1.0,
)  # the first is ahead of and below the shoulders
_SOONEST, _STEPPING, _LINGERING, _SPARE = 1.0, 2.5, 0.3, 1.5
_MOMENTS_TRIED = 4


@dataclass
class Passing:
    """One task. The prop, if it has one, is neither on the Stage nor a load of the Clip."""

    setting: Setting
    character: Character
    task: Any
    prop: Prop | None = None
    seed: int = 0
    take: int = 0
    marks: Sequence[Mark] = ()
    grasp_marks: Sequence[GraspMark] = ()

    def __post_init__(self) -> None:
        self._rng, self._body, self._fps = (
            np.random.default_rng([self.seed, self.take]),
            self.character.body,
            self.setting.clip.fps,
        )
        holder = self.character.holder
        self._holder = None if holder is None else self._body.parts[holder].side

    def _check(self) -> None:
        if refusal := self._refusal():
            raise InputError(f'{refusal}. With concurrent = "never", all is taken as it stands at the start.')

    def _refusal(self) -> str:
        """Say what about the task cannot be done in passing, if anything."""
        task, prop = self.task, self.prop
        if prop is None:
            return ""
        if task.helpers or task.hand == "both" or getattr(task, "via", ()):
            return (
                "In passing, one hand works alone and goes its own way. Leave out helpers, via and both hands"
            )
        mass, strength = task.mass or prop.mass or 0.0, task.strength or ADULT_STRENGTH * self._body.scale**2
        if mass > strength:
            return (
                f'"{prop.name}" weighs {mass:g} kg, and the one hand that works in passing bears '
                f"{strength:.3g} kg"
            )
        if any(arm.end == arm.lower for arm in self._body.anatomy.arms):
            return f'"{self.character.name}" needs hand bones to hold things'
        if isinstance(task, Place) and self._holder is None:
            return (
                f'"{self.character.name}" does not hold "{prop.name}" by a parent or a constraint. '
                "Pick it up first, or use move"
            )
        if isinstance(task, Pick) and self._holder is not None:
            return f'"{self.character.name}" holds "{prop.name}" already. Use place or move'
        return ""

    def over_the_clip(self) -> Steps[Motion]:
        """Return a change of the Clip."""
        self._check()
        clip, task, warnings = self.setting.clip, self.task, tuple[str, ...]()
        if self.prop is None:
            gesture, phases, sides = yield from plan_touch(self.setting, task, self._rng, returns=True)
            motion = self._touch_motion(gesture.clip, phases, sides)
        else:
            handling = yield from self._handle(
                self.setting, self.prop, self._holder, self._goal(), task.arrival
            )
            handling, warnings = yield from self._carried_clear(handling)
            motion = self._handling_motion(handling)
        return replace(motion, original=clip.poses[:: clip.rate], warnings=warnings)

    def from_standing(self) -> Steps[Motion]:
        """Return a motion from the character's pose."""
        self._check()
        task, pose = self.task, self.character.pose
        motion = Motion(self._fps, Pose(pose.rotations[None], pose.positions[None]), (), (), {}, 0)
        if self.prop is None:
            return (yield from self._in_time(motion, task, self._touch))
        prop, holder, goal = self.prop, self._holder, self._goal()
        if holder is None:
            if prop.name in self.setting.tracks:
                centre = Target(f'"{prop.name}"', placed(prop.start, prop.centre), source=prop.name)
                reach = Reach(
                    centre, task.hand, arrival=None if goal else task.arrival, go_back=True, step=task.step
                )
                motion = yield from self._in_time(motion, reach, partial(self._handled, prop, None, None))
            else:
                pick = Pick(task.object, task.hand, (), task.mass, task.strength, step=task.step)
                motion = yield from self._ordinary(motion, prop, None, pick)
            if goal is None:
                return motion
            holder = self._body.parts[motion.attachments[-1].joint].side
            prop = Prop(prop.name, prop.triangles, motion.props[prop.name][len(motion) - 1], prop.mass)
        assert goal
        if goal.track is None:
            elapsed = (len(motion) - 1) / self._fps
            place = Place(
                **(
                    vars(task)
                    | {"hand": "auto", "arrival": task.arrival and max(task.arrival - elapsed, 0.1)}
                )
            )
            return (yield from self._ordinary(motion, prop, holder, place))
        centre = Target(task.goal.name, placed(goal.placements[0], prop.centre), source=task.goal.source)
        reach = Reach(centre, SIDES[holder], arrival=task.arrival, go_back=not task.keep_hold, step=task.step)
        return (yield from self._in_time(motion, reach, partial(self._handled, prop, holder, goal)))

    def _goal(self) -> Goal | None:
        if not isinstance(self.task, Move) or self.prop is None:
            return None
        target, stage, prop = self.task.goal, self.setting.stage, self.prop
        if target.rotation is not None and not target.obstacle:
            placements = rigid(target.rotation, target.position)[None]
        else:  # it may face any way
            turns = about(UP, np.arange(8) * np.pi / 4) @ prop.start[:3, :3]
            placements = rigid(turns, target.position)
            if target.obstacle:
                world = World([*stage.world.obstacles, *stage.obstacles_at(0.0)])
                placements = np.array([set_onto(prop, world, target.obstacle, turn) for turn in turns])
        return Goal(f"The goal {target.name}", placements, self.setting.track_of(target))

    def _handle(
        self,
        setting: Setting,
        prop: Prop,
        holder: int | None,
        goal: Goal | None,
        arrival: float | None,
        hand: str = "",
    ) -> Steps[Handling]:
        lets_go = isinstance(self.task, Move) and not self.task.keep_hold
        return Handler(setting, prop, self._rng, self.grasp_marks).plan(
            hand or self.task.hand, holder, goal, arrival, lets_go
        )

    def _carried_clear(self, handling: Handling) -> Steps[tuple[Handling, tuple[str, ...]]]:
        """Mend what the arm and its load run into once the gesture is over."""
        clip, last = handling.gesture.clip, handling.gesture.last
        if last >= len(clip) - clip.rows(0.3) or handling.attachment.last < last:
            return handling, ()
        touching = np.flatnonzero(self._body.skeleton.inherit({handling.attachment.joint: 1}, 0)).tolist()
        scanner, arm = (
            Scanner(clip, self.setting.stage, touching=touching),
            limb_of(self._body.parts[handling.attachment.joint]),
        )
        held = np.zeros((len(clip), 2), bool)
        held[: handling.attachment.first + clip.rows(0.3), arm.side] = True
        found = scanner.scan(clip, last, only=scanner.figure.of_limb(arm))
        clip, collisions, _ = yield from Mender(scanner, self._rng, (False, True), held).mend(clip, found)
        placements = np.where(
            clip.loads[-1].held[:, None, None], clip.placements(clip.loads[-1]), handling.placements
        )
        warnings = tuple(
            f"Later the {each}, {each.first // clip.rate} frames after the start."
            for each in collisions
            if each.reason
        )
        return handling._replace(
            gesture=handling.gesture._replace(clip=clip), placements=placements
        ), warnings[:3]

    def _touch_motion(self, clip: Clip, phases: list[Phase], sides: tuple[int, ...]) -> Motion:
        poses, phases = clip.poses[:: clip.rate], _in_frames(phases, clip.rate)
        arrival, released = phases[0].last, phases[-1].first
        contacts = tuple(Contact(Part("hand", side), arrival, released) for side in sides)
        return Motion(
            self._fps,
            poses,
            tuple(phases),
            contacts,
            {SIDES[side]: self._body.palm(poses, side) for side in sides},
            arrival,
        )

    def _handling_motion(self, handling: Handling) -> Motion:
        (clip, _, _), phases, attachment, placements = handling
        phases = _in_frames(phases, clip.rate)
        attachment = attachment._replace(
            first=attachment.first // clip.rate, last=attachment.last // clip.rate
        )
        contacts = tuple(
            Contact(self._body.parts[attachment.joint], each.last - 3, each.last + 3) for each in phases[:-1]
        )
        props = {attachment.prop: placements[:: clip.rate]}
        return Motion(
            self._fps,
            clip.poses[:: clip.rate],
            tuple(phases),
            contacts,
            {},
            phases[-1].first,
            (attachment,),
            props,
        )

    def _touch(self, setting: Setting, arrival: float, hand: str) -> Steps[Motion]:
        gesture, phases, sides = yield from plan_touch(
            setting, replace(self.task, arrival=arrival, hand=hand), self._rng, self.task.go_back
        )
        return self._touch_motion(gesture.clip, phases, sides)

    def _handled(
        self, prop: Prop, holder: int | None, goal: Goal | None, setting: Setting, arrival: float, hand: str
    ) -> Steps[Motion]:
        return self._handling_motion((yield from self._handle(setting, prop, holder, goal, arrival, hand)))

    def _ordinary(self, before: Motion, prop: Prop, holder: int | None, task: Move | Pick) -> Steps[Motion]:
        """Append a task in which neither the object nor its goal moves."""
        joint = None if holder is None else self._body.anatomy.arms[holder].end
        character, stage = self.character._replace(pose=before.poses[-1], holder=joint), self.setting.stage
        motion = before.then(
            (
                yield from plan_move(
                    [character], stage.world, prop, task, self._fps, self.seed, self.marks, self.grasp_marks
                )
            )
        )
        return (
            yield from given_way(
                motion, clip_of(self._body, motion, prop, motion.props[prop.name]), stage, self._rng
            )
        )

    def _in_time(
        self, before: Motion, reach: Reach, overlay: Callable[[Setting, float, str], Steps[Motion]]
    ) -> Steps[Motion]:
        """Append a reach to where a target will be, with a gesture over it."""
        setting, begun, failures = self.setting, len(before) - 1, list[PlanningError]()
        for frame in self._moments(before, reach):
            row = frame * setting.clip.rate
            place = nearest_points(setting, reach.target, np.array([row]), self._at_hand(before)[None])[0]
            there = Target(reach.target.name, place, frozen(setting, reach.target, row).rotation)  # type: ignore[union-attr]
            still = replace(
                reach,
                target=there,
                left_target=frozen(setting, reach.left_target, row),
                arrival=None,
                hold=reach.hold + _LINGERING,
            )
            try:
                base = yield from self._arriving(before, still, frame - begun)
                hand = "both" if len(base.traces) > 1 else next(iter(base.traces))
                base = before.then(base)
                padded = base.poses[
                    np.minimum(np.arange(len(base) + round(_SPARE * self._fps)), len(base) - 1)
                ]
                own = replace(
                    setting,
                    clip=Clip.from_frames(self._body, padded, self._fps),
                    earliest=begun * setting.clip.rate,
                )
                motion = self._joined(before, base, (yield from overlay(own, frame / self._fps, hand)))
                return (yield from given_way(motion, clip_of(self._body, motion), setting.stage, self._rng))
            except PlanningError as error:
                failures.append(error)
        raise failures[0]

    def _at_hand(self, motion: Motion) -> Floats:
        anatomy, pose = self._body.anatomy, motion.poses[-1]
        forward = pose.rotations[anatomy.pelvis] @ anatomy.forward
        shoulders = pose.positions[[arm.upper for arm in anatomy.arms]].mean(0)
        return shoulders + self._body.scale * (_AT_HAND[0] * forward - _AT_HAND[1] * UP)

    def _moments(self, before: Motion, reach: Reach) -> list[int]:
        """Return frames on which a target is near, and there is time to get to it."""
        if reach.arrival is not None:
            return [max(round(reach.arrival * self._fps), len(before))]
        clip, at_hand = self.setting.clip, self._at_hand(before)
        frames = (
            len(before)
            - 1
            + np.arange(
                round(_SOONEST * self._fps), max(len(clip) // clip.rate, round(3 * _STEPPING * self._fps))
            )
        )
        points = nearest_points(
            self.setting, reach.target, frames * clip.rate, np.tile(at_hand, (len(frames), 1))
        )
        gaps, seconds = (
            norm((points - at_hand) * [1, 1, 0.3]) / self._body.scale,
            (frames - len(before) + 1) / self._fps,
        )
        is_late = (gaps > _WITHOUT_STEPS) & (seconds < _SOONEST + _STEPPING + gaps / _WALKING_SPEED)
        costs = 4 * gaps + 0.1 * seconds + 100 * is_late
        return [int(frames[index]) for index in varied(costs, 2.5 * seconds[:, None], _MOMENTS_TRIED)]

    def _arriving(self, before: Motion, reach: Reach, frames: int) -> Steps[Motion]:
        """Plan a reach of at most its natural time, and wait so that it arrives after so many frames."""

        def plan(task: Reach) -> Steps[Motion]:
            world = self.setting.stage.world
            return plan_reach_with_steps(
                self._body, world, before.poses[-1], task, self._fps, self.seed, self.take, self.marks
            )

        motion = yield from plan(reach)
        if motion.arrival > frames:
            motion = yield from plan(replace(reach, arrival=frames / self._fps))
        return motion.delayed(max(frames - motion.arrival, 0))

    def _joined(self, before: Motion, base: Motion, gesture: Motion) -> Motion:
        """Cut a gesture down to the frames that it needs, and add the phases and grips before it."""
        last, begun = max(len(base) - 1, gesture.phases[-1].last), len(before) - 1
        start = next(each.first for each in base.phases[::-1] if each.label == "reach")
        phases = [*(each for each in base.phases if each.last <= start), *gesture.phases]
        phases[-len(gesture.phases)] = gesture.phases[0]._replace(first=start)
        phases[-1] = phases[-1]._replace(last=last)
        feet = tuple(
            each._replace(last=last) if each.last == len(base) - 1 else each
            for each in base.contacts
            if each.part.kind == "foot"
        )
        props = {}
        for name, placements in gesture.props.items():
            placements[:begun] = before.props[name][:begun] if begun else placements[:0]
            props[name] = placements[: last + 1]
            if (
                isinstance(self.task, Move)
                and gesture.attachments[-1].last < last
                and (track := self.setting.track_of(self.task.goal))
            ):
                rows = (
                    np.arange(last, max(round(track.times[-1] * self._fps), last) + 1)
                    * self.setting.clip.rate
                )
                props[name] = np.concatenate(
                    [placements[:last], self.setting.moves(track, rows, rows[0]) @ placements[last]]
                )
        firsts = [each.first for each in before.attachments[-1:]]
        attachments = tuple(
            each._replace(first=max([each.first, *firsts]), last=min(each.last, last))
            for each in gesture.attachments
        )
        traces = {side: trace[: last + 1] for side, trace in gesture.traces.items()}
        return Motion(
            self._fps,
            gesture.poses[: last + 1],
            tuple(phases),
            (*gesture.contacts, *feet),
            traces,
            gesture.arrival,
            attachments,
            props,
            meets=True,
        )


def _in_frames(phases: list[Phase], rate: int) -> list[Phase]:
    return [Phase(label, first // rate, last // rate) for label, first, last in phases]
