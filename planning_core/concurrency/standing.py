"""Meet something that moves from where the character stands.

It gets an ordinary reach to where the thing will be, and the gesture of a task in passing is laid over that.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from ..arrays import Floats
from ..body.vocabulary import SIDES
from ..errors import PlanningError
from ..fields import Target
from ..geometry.rigid import placed
from ..geometry.rotations import UP, norm
from ..manipulation.planner import plan_move
from ..manipulation.prop import Prop
from ..manipulation.task import Move, Pick, Place
from ..motion.motion import Motion
from ..progress import Steps
from ..reaching.approach import plan_reach_with_steps
from ..reaching.task import Reach
from ..retouching.clip import Clip
from .handling import Goal, Handler
from .passing import Passing
from .setting import Setting, varied
from .touching import frozen, nearest_points
from .waiting import clip_of, given_way

# In an adult's metres, and seconds.
_AHEAD, _BELOW = 0.42, 0.28  # from the shoulders to where a thing is easiest to get at
_WITHOUT_STEPS, _WALKING_SPEED = 0.4, 1.0
_SOONEST, _STEPPING, _LINGERING, _SPARE = 1.0, 2.5, 0.3, 1.5
_MOMENTS_TRIED = 4

# Lays a gesture over the Clip of a Setting, to arrive after so many seconds with a given hand.
Overlay = Callable[[Setting, float, str], Steps[Motion]]


class Standing:
    """Of a move, either half may be an ordinary one: the pick, or the place."""

    def __init__(self, passing: Passing) -> None:
        self._passing, self._setting, self._task = passing, passing.setting, passing.task
        self._body, self._fps = passing.character.body, passing.setting.clip.fps

    def plan(self) -> Steps[Motion]:
        passing, task, pose = self._passing, self._task, self._passing.character.pose
        passing.check()
        motion = Motion(self._fps, pose.repeated(1), (), (), {}, 0)
        if passing.prop is None:
            return (yield from self._in_time(motion, task, self._touch))
        prop, holder, goal = passing.prop, passing.holder, passing.goal()
        if holder is None:
            motion = yield from self._pick(motion, prop, None if goal else task.arrival)
            holder = self._body.parts[motion.attachments[-1].joint].side
            prop = Prop(prop.name, prop.triangles, motion.props[prop.name][len(motion) - 1], prop.mass)
        return (yield from self._place(motion, prop, holder, goal)) if goal else motion

    def _pick(self, before: Motion, prop: Prop, arrival: float | None) -> Steps[Motion]:
        task = self._task
        if prop.name not in self._setting.tracks:
            return self._ordinary(
                before, prop, None, Pick(task.object, task.hand, (), task.mass, task.strength, step=task.step)
            )
        centre = Target(f'"{prop.name}"', placed(prop.start, prop.centre), source=prop.name)
        reach = Reach(centre, task.hand, arrival=arrival, go_back=True, step=task.step)
        return self._in_time(before, reach, partial(self._handle, prop, None, None))

    def _place(self, before: Motion, prop: Prop, holder: int, goal: Goal) -> Steps[Motion]:
        task = self._task
        if goal.track is None:
            left = task.arrival and max(task.arrival - (len(before) - 1) / self._fps, 0.1)
            return self._ordinary(
                before, prop, holder, Place(**vars(replace(task, hand="auto", arrival=left)))
            )
        centre = Target(task.goal.name, placed(goal.placements[0], prop.centre), source=task.goal.source)
        reach = Reach(centre, SIDES[holder], arrival=task.arrival, go_back=not task.keep_hold, step=task.step)
        return self._in_time(before, reach, partial(self._handle, prop, holder, goal))

    def _touch(self, setting: Setting, arrival: float, hand: str) -> Steps[Motion]:
        return self._passing.touch(
            setting, replace(self._task, arrival=arrival, hand=hand), self._task.go_back
        )

    def _handle(
        self, prop: Prop, holder: int | None, goal: Goal | None, setting: Setting, arrival: float, hand: str
    ) -> Steps[Motion]:
        passing = self._passing
        handler = Handler(setting, prop, passing.rng, passing.grasp_marks)
        return passing.motion_of((yield from handler.plan(hand, holder, goal, arrival, passing.lets_go)))

    def _ordinary(self, before: Motion, prop: Prop, holder: int | None, task: Move | Pick) -> Steps[Motion]:
        """Append a task in which neither the object nor its goal moves."""
        passing, stage = self._passing, self._setting.stage
        joint = None if holder is None else self._body.anatomy.arms[holder].end
        characters = [passing.character._replace(pose=before.poses[-1], holder=joint)]
        motion = yield from plan_move(
            characters, stage.world, prop, task, self._fps, passing.seed, passing.marks, passing.grasp_marks
        )
        motion = before.then(motion)
        clip = clip_of(self._body, motion, prop, motion.props[prop.name])
        return (yield from given_way(motion, clip, stage, passing.rng))

    def _in_time(self, before: Motion, reach: Reach, overlay: Overlay) -> Steps[Motion]:
        """Append a reach to where a target will be, with a gesture over it."""
        setting, begun, failures = self._setting, len(before) - 1, list[PlanningError]()
        for frame in self._moments(before, reach):
            try:
                base = before.then((yield from self._arriving(before, reach, frame)))
                frames = np.minimum(np.arange(len(base) + round(_SPARE * self._fps)), len(base) - 1)
                clip, hand = (
                    Clip.from_frames(self._body, base.poses[frames], self._fps),
                    next(iter(base.traces)),
                )
                own = replace(setting, clip=clip, earliest=begun * clip.rate)
                gesture = yield from overlay(own, frame / self._fps, "both" if len(base.traces) > 1 else hand)
                motion = self._joined(before, base, gesture)
                return (
                    yield from given_way(
                        motion, clip_of(self._body, motion), setting.stage, self._passing.rng
                    )
                )
            except PlanningError as error:
                failures.append(error)
        raise failures[0]

    def _at_hand(self, motion: Motion) -> Floats:
        anatomy, pose = self._body.anatomy, motion.poses[-1]
        forward = pose.rotations[anatomy.pelvis] @ anatomy.forward
        shoulders = pose.positions[[arm.upper for arm in anatomy.arms]].mean(0)
        return shoulders + self._body.scale * (_AHEAD * forward - _BELOW * UP)

    def _moments(self, before: Motion, reach: Reach) -> list[int]:
        """Return frames on which a target is near, and there is time to get to it."""
        if reach.arrival is not None:
            return [max(round(reach.arrival * self._fps), len(before))]
        clip, at_hand = self._setting.clip, self._at_hand(before)
        waits = np.arange(
            round(_SOONEST * self._fps), max(len(clip) // clip.rate, round(3 * _STEPPING * self._fps))
        )
        frames, seconds = len(before) - 1 + waits, waits / self._fps
        points = nearest_points(
            self._setting, reach.target, frames * clip.rate, np.tile(at_hand, (len(frames), 1))
        )
        gaps = norm((points - at_hand) * [1, 1, 0.3]) / self._body.scale  # bending is easier than walking
        is_late = (gaps > _WITHOUT_STEPS) & (seconds < _SOONEST + _STEPPING + gaps / _WALKING_SPEED)
        costs = 4 * gaps + 0.1 * seconds + 100 * is_late
        return [int(frames[index]) for index in varied(costs, 2.5 * seconds[:, None], _MOMENTS_TRIED)]

    def _arriving(self, before: Motion, reach: Reach, frame: int) -> Steps[Motion]:
        """Plan a reach to where a target is on a frame, in at most its natural time and after a wait."""
        setting, passing, frames = self._setting, self._passing, frame - len(before) + 1
        row = frame * setting.clip.rate
        place = nearest_points(setting, reach.target, np.array([row]), self._at_hand(before)[None])[0]
        target = replace(frozen(setting, reach.target, row), position=place, obstacle=None)
        left = reach.left_target and frozen(setting, reach.left_target, row)

        def plan(arrival: float | None) -> Steps[Motion]:
            task = replace(
                reach, target=target, left_target=left, arrival=arrival, hold=reach.hold + _LINGERING
            )
            world, pose = setting.stage.world, before.poses[-1]
            return plan_reach_with_steps(
                self._body, world, pose, task, self._fps, passing.seed, passing.take, passing.marks
            )

        motion = yield from plan(None)
        if motion.arrival > frames:
            motion = yield from plan(frames / self._fps)
        return motion.delayed(max(frames - motion.arrival, 0))

    def _joined(self, before: Motion, base: Motion, gesture: Motion) -> Motion:
        """Cut a gesture down to the frames that it needs, and add the phases and grips before it."""
        last = max(len(base) - 1, gesture.phases[-1].last)
        start = next(each.first for each in base.phases[::-1] if each.label == "reach")
        phases = [each for each in base.phases if each.last <= start]
        phases += [gesture.phases[0]._replace(first=start), *gesture.phases[1:]]
        phases[-1] = phases[-1]._replace(last=last)
        feet = [each for each in base.contacts if each.part.kind == "foot"]
        taken = [each.first for each in before.attachments[-1:]]
        return replace(
            gesture,
            poses=gesture.poses[: last + 1],
            phases=tuple(phases),
            contacts=(
                *gesture.contacts,
                *(each._replace(last=last) if each.last == len(base) - 1 else each for each in feet),
            ),
            traces={side: trace[: last + 1] for side, trace in gesture.traces.items()},
            attachments=tuple(
                each._replace(first=max([each.first, *taken]), last=min(each.last, last))
                for each in gesture.attachments
            ),
            props={name: self._placements(before, gesture, name, last) for name in gesture.props},
            meets=True,
        )

    def _placements(self, before: Motion, gesture: Motion, name: str, last: int) -> Floats:
        """Return the object's whole way. On a goal that moves, that goes on past the last frame."""
        placements, begun = gesture.props[name][: last + 1].copy(), len(before) - 1
        placements[:begun] = before.props.get(name, placements)[:begun]
        track = self._setting.track_of(self._task.goal) if isinstance(self._task, Move) else None
        if track is None or gesture.attachments[-1].last >= last:
            return placements
        rows = np.arange(last, max(round(track.times[-1] * self._fps), last) + 1) * self._setting.clip.rate
        return np.concatenate(
            [placements[:last], self._setting.moves(track, rows, rows[0]) @ placements[last]]
        )
