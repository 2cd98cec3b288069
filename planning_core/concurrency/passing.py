"""Plan a Reach, Pick, Place or Move in which a hand meets something in passing, on top of a Clip."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..body.shell import Part
from ..body.vocabulary import SIDES
from ..errors import InputError
from ..geometry.rigid import rigid
from ..geometry.rotations import UP, about
from ..geometry.world import World
from ..locomotion.marks import Mark
from ..manipulation.marks import GraspMark
from ..manipulation.person import ADULT_STRENGTH
from ..manipulation.prop import Prop
from ..manipulation.resting import set_onto
from ..manipulation.task import Move, Pick, Place
from ..manipulation.workers import Character
from ..motion.motion import Contact, Motion, Phase
from ..progress import Steps
from ..reaching.task import Reach
from ..retouching.figure import limb_of
from ..retouching.mending import Mender
from ..retouching.scan import Scanner
from .handling import Goal, Handler, Handling
from .setting import Setting
from .touching import plan_touch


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
        self.rng, self._body = np.random.default_rng([self.seed, self.take]), self.character.body
        joint = self.character.holder
        self.holder = None if joint is None else self._body.parts[joint].side

    def check(self) -> None:
        """Raises InputError if the task cannot be done in passing."""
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
        if isinstance(task, Place) and self.holder is None:
            return (
                f'"{self.character.name}" does not hold "{prop.name}" by a parent or a constraint. '
                "Pick it up first, or use move"
            )
        if isinstance(task, Pick) and self.holder is not None:
            return f'"{self.character.name}" holds "{prop.name}" already. Use place or move'
        return ""

    def over_the_clip(self) -> Steps[Motion]:
        """Return a change of the Clip."""
        self.check()
        clip = self.setting.clip
        if self.prop is None:
            motion = yield from self.touch(self.setting, self.task, returns=True)
        else:
            handler = Handler(self.setting, self.prop, self.rng, self.grasp_marks)
            handling = yield from handler.plan(
                self.task.hand, self.holder, self.goal(), self.task.arrival, self.lets_go
            )
            handling, warnings = yield from self._carried_clear(handling)
            motion = replace(self.motion_of(handling), warnings=warnings)
        return replace(motion, original=clip.poses[:: clip.rate])

    @property
    def lets_go(self) -> bool:
        return isinstance(self.task, Move) and not self.task.keep_hold

    def goal(self) -> Goal | None:
        if not isinstance(self.task, Move) or self.prop is None:
            return None
        target, stage, prop = self.task.goal, self.setting.stage, self.prop
        if target.rotation is not None and not target.obstacle:
            placements = rigid(target.rotation, target.position)[None]
        else:  # it keeps its rotation if it can, and otherwise turns about the vertical
            turns = about(UP, np.arange(8) * np.pi / 4) @ prop.start[:3, :3]
            placements = rigid(turns, target.position)
            if target.obstacle:
                world = World([*stage.world.obstacles, *stage.obstacles_at(0.0)])
                placements = np.array([set_onto(prop, world, target.obstacle, turn) for turn in turns])
        return Goal(f"The goal {target.name}", placements, self.setting.track_of(target))

    def _carried_clear(self, handling: Handling) -> Steps[tuple[Handling, tuple[str, ...]]]:
        """Mend what the arm and its load run into once the gesture is over."""
        clip, last = handling.gesture.clip, handling.gesture.last
        if last >= len(clip) - clip.rows(0.3) or handling.attachment.last < last:
            return handling, ()
        touching = self._body.skeleton.below(handling.attachment.joint).tolist()
        scanner, arm = (
            Scanner(clip, self.setting.stage, touching=touching),
            limb_of(self._body.parts[handling.attachment.joint]),
        )
        held = np.zeros((len(clip), 2), bool)
        held[: handling.attachment.first + clip.rows(0.3), arm.side] = True
        found = scanner.scan(clip, last, only=scanner.figure.of_limb(arm))
        clip, collisions, _ = yield from Mender(scanner, self.rng, (False, True), held).mend(clip, found)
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

    def touch(self, setting: Setting, task: Reach, returns: bool) -> Steps[Motion]:
        (clip, _, _), phases, sides = yield from plan_touch(setting, task, self.rng, returns)
        poses, phases = clip.poses[:: clip.rate], _in_frames(phases, clip.rate)
        arrival, released = phases[0].last, phases[-1].first
        contacts = tuple(Contact(Part("hand", side), arrival, released) for side in sides)
        return Motion(
            clip.fps,
            poses,
            tuple(phases),
            contacts,
            {SIDES[side]: self._body.palm(poses, side) for side in sides},
            arrival,
        )

    def motion_of(self, handling: Handling) -> Motion:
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
            clip.fps,
            clip.poses[:: clip.rate],
            tuple(phases),
            contacts,
            {},
            phases[-1].first,
            (attachment,),
            props,
        )


def _in_frames(phases: list[Phase], rate: int) -> list[Phase]:
    return [Phase(label, int(first) // rate, int(last) // rate) for label, first, last in phases]
