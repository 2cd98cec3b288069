"""Keep the preview up with the scene: a draft after each change, and the real plan once all is still."""

import time
from collections.abc import Collection
from dataclasses import replace
from typing import Any

import bpy
import numpy as np

from ..planning_core.arrays import Floats
from ..planning_core.body.body import Body
from ..planning_core.body.skeleton import Pose
from ..planning_core.errors import MotionwrightError, PlanningError
from ..planning_core.progress import Steps
from ..planning_core.reaching.preview import Drafter
from . import ghost
from .overlay import blocker_lines
from .planners import PLANNERS
from .properties import applies, chosen_character
from .reading import Reading, read_again, read_scene
from .request import Request, all_fields, make_request

_STILL_SECONDS = 0.2  # without a change, after which the real plan is begun
_SLICE_SECONDS = 0.015


class Follower:
    """Holds names and arrays, never Blender data."""

    def __init__(self) -> None:
        self.character = ""
        self._request: Request | None = None
        self._reading: Reading | None = None
        self._drafter: Drafter | None = None
        self._building: Steps[None] | None = None
        self._planning: Steps[None] | None = None
        self._is_drafted, self._changed_at = True, 0.0
        self._awaits_character = False

    def step(self, changes: Collection[str]) -> bool:
        """Do a frame's worth of work, given what may have changed. Tells whether more is waiting."""
        if "character" in changes and not self._awaits_character:
            ghost.show(ghost.Sight("Waiting for the character to be still"))
        if "character" in changes:  # reading a new pose takes too long to follow a drag
            self._awaits_character, self._changed_at = True, time.monotonic()
        if self._awaits_character:
            if not self._is_still():
                return True
            self._awaits_character, changes = False, {"character"}
        try:
            self._read(changes)
        except MotionwrightError as error:
            self._reading = self._building = self._planning = None
            self._is_drafted = True
            if ghost.sight.message != str(error):
                ghost.show(ghost.Sight(str(error), failed=True))
        if self._building:
            self._building = _advanced(self._building)
        elif not self._is_drafted:
            self._draft()
        elif self._planning and self._is_still():
            self._planning = _advanced(self._planning)
        return bool(self._building or self._planning or not self._is_drafted)

    def _is_still(self) -> bool:
        return time.monotonic() - self._changed_at > _STILL_SECONDS

    def _read(self, changes: Collection[str]) -> None:
        before, earlier, self._request = self._reading, self._request, None
        self._request = request = _sidebar_request()
        self.character, is_new = request.character, request != earlier
        if not (is_new or changes):
            return
        if before is None or is_new or "character" in changes:
            reading = read_scene(request, bpy.context.scene.frame_current)
            self._keep_drafter(reading)
        else:
            reading = read_again(before, request, "obstacles" in changes)
            if reading.world is before.world and _places(reading) == _places(before):
                return
        self._reading, self._planning = reading, self._plan(request)
        self._is_drafted, self._changed_at = False, time.monotonic()

    def _keep_drafter(self, reading: Reading) -> None:
        """The roadmaps last as long as the body and its pose."""
        rig = reading.rigs[0]
        if not isinstance(rig.body, Body):
            self._drafter = self._building = None
            return
        if self._drafter is None or not self._drafter.suits(rig.body, rig.pose):
            self._drafter = Drafter(rig.body, reading.world, rig.pose)
        self._building = self._build(self._drafter, reading)

    @staticmethod
    def _build(drafter: Drafter, reading: Reading) -> Steps[None]:
        for progress in drafter.prepare(reading.task):
            ghost.show(ghost.Sight(progress.stage))
            yield progress

    def _draft(self) -> None:
        reading, self._is_drafted = self._reading, True
        assert reading
        if self._drafter is None:
            ghost.show(ghost.Sight("A chain is planned once all is still"))
            return
        pose, traces, trouble = self._drafter.draft(reading.world, reading.task)
        _show(reading, "Draft", pose, traces, trouble)

    def _plan(self, request: Request) -> Steps[None]:
        """Show what Plan would bake. Its lesson is not stored: it only tells the drafts the way."""
        reading = self._reading
        assert reading
        try:
            reading = read_scene(request, bpy.context.scene.frame_current)  # also what drafts do without
            learning = reading._replace(task=replace(reading.task, experience="learn"))
            motion = yield from PLANNERS["reach"].plan(learning, request.options.seed, 0)
        except MotionwrightError as error:
            _show(reading, "As planned", None, [], error)
            return
        if self._drafter and motion.lesson and not motion.travels:
            self._drafter.adopt(motion.lesson)
        traces = [trace[: motion.arrival + 1] for trace in motion.traces.values()]
        _show(reading, "As planned", motion.poses[motion.arrival], traces, None)


def _advanced(steps: Steps[None]) -> Steps[None] | None:
    """Run for a slice of time. Returns None at the end."""
    deadline = time.perf_counter() + _SLICE_SECONDS
    return steps if any(time.perf_counter() > deadline for _ in steps) else None


def _sidebar_request() -> Request:
    """Ask for the sidebar's reach, in the scene as it stands on the present frame."""
    context: Any = bpy.context
    settings, given = context.scene.motionwright.reach, {}
    for field in all_fields("reach"):
        if applies(settings, field) and getattr(settings, f"use_{field.name}", True):
            value = getattr(settings, field.name)
            given[field.name] = None if value == "" else value
    return make_request(context.scene, "reach", chosen_character(context), given | {"concurrent": "never"})


def _places(reading: Reading) -> list[Any]:
    targets = filter(None, (reading.task.target, reading.task.left_target))
    return [(each.position.tolist(), np.asarray(each.rotation).tolist()) for each in targets]


def _show(
    reading: Reading, stage: str, pose: Pose | None, traces: list[Floats], trouble: MotionwrightError | None
) -> None:
    rig = reading.rigs[0]
    ghost.show(
        ghost.Sight(
            f"{stage}: {trouble}" if trouble else stage,
            failed=trouble is not None,
            paths=traces,
            capsules=None if pose is None else (rig.body.capsule_ends(pose), rig.body.capsules.core_radii),
            blocker=blocker_lines(trouble, reading.world, rig.body.scale)
            if isinstance(trouble, PlanningError)
            else [],
            to_world=np.linalg.inv(rig.to_plan),
        )
    )
