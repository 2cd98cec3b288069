"""Keep the preview of a reach up: a draft after each change, and the real plan once all is still."""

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
from .follower import Follower, advanced, sidebar_request
from .overlay import blocker_lines
from .planners import PLANNERS
from .reading import Reading, read_again, read_scene
from .request import Request


class ReachFollower(Follower):
    def __init__(self) -> None:
        super().__init__()
        self._request: Request | None = None
        self._reading: Reading | None = None
        self._drafter: Drafter | None = None
        self._building: Steps[None] | None = None
        self._planning: Steps[None] | None = None
        self._is_drafted = True

    def _forget(self) -> None:
        self._reading = self._building = self._planning = None
        self._is_drafted = True

    def _work(self) -> bool:
        if self._building:
            self._building = advanced(self._building)
        elif not self._is_drafted:
            self._draft()
        elif self._planning and self._is_still():
            self._planning = advanced(self._planning)
        return bool(self._building or self._planning or not self._is_drafted)

    def _read(self, changes: Collection[str]) -> None:
        before, earlier, self._request = self._reading, self._request, None
        self._request = request = sidebar_request("reach", concurrent="never")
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
