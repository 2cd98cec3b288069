"""Keep a route up with the scene, as its goal, an obstacle or a region is dragged."""

import time
from collections import Counter
from collections.abc import Collection
from dataclasses import replace
from typing import Any, NamedTuple

import bpy
import numpy as np

from ..planning_core.errors import MotionwrightError, PlanningError
from ..planning_core.geometry.rotations import UP
from ..planning_core.geometry.world import Obstacle, World
from ..planning_core.navigation.edits import Region
from ..planning_core.navigation.ground import Passer
from ..planning_core.navigation.planner import Draft, Navigator, Walker
from ..planning_core.progress import Progress, Result, Steps, relayed
from . import ghost
from .analysis import read_library
from .behaviours import read_stored
from .follower import Follower, advanced, sidebar_request
from .lookup import find_character
from .obstacles import read_world
from .overlay import blocker_lines
from .reading import Reading, read_again, read_scene
from .regions import read_regions
from .request import Request
from .traffic import read_traffic

_FORESIGHT = 30.0  # seconds for which the scene is played, until a route takes longer
_SLICE_SECONDS = 0.05  # in which most drafts are done, so that a route does not wait for two redraws
_PATIENCE = 0.5  # seconds after which a draft says that it is being worked on


class _Traffic(NamedTuple):
    seconds: float
    passers: list[Passer]
    names: list[str]  # of the objects that move
    standing: list[Obstacle]  # their parts and children that do not


class RouteFollower(Follower):
    """A draft is always finished before the next begins, so that a drag cannot starve it."""

    def __init__(self) -> None:
        super().__init__()
        self._request: Request | None = None
        self._stored: Any = None  # the scene's clips and behaviours
        self._pending: set[str] = set()
        self._steps: Steps[None] | None = None
        self._forget()

    def _forget(self) -> None:
        self._reading: Reading | None = None
        self._navigator: Navigator | None = None
        self._regions: list[Region] = []
        self._traffic = _Traffic(0.0, [], [], [])
        self._steps, self._pending = None, set()

    def _read(self, changes: Collection[str]) -> None:
        earlier, self._request = self._request, None
        self._request = request = sidebar_request("navigate")
        self.character = request.character
        stored = read_stored(bpy.context.scene) if changes or request != earlier else self._stored
        if changes:
            self._changed_at = time.monotonic()
        self._pending |= set(changes)
        if request != earlier:
            self._pending.add("task")
        if (
            "character" in changes
            or earlier is None
            or (earlier.characters, earlier.options, self._stored)
            != (request.characters, request.options, stored)
            or (self._pending and not self._navigator)
        ):
            self._stored, self._pending, self._steps = stored, set(), self._begin(request)

    def _work(self) -> bool:
        if not self._steps and self._request:
            # Playing the scene is too slow to follow a drag.
            changes = self._pending - (set() if self._is_still() else {"animation"})
            self._pending -= changes
            self._steps = self._follow(self._request, changes) if changes else None
        if self._steps:
            self._steps = advanced(self._steps, _SLICE_SECONDS)
        return bool(self._steps or self._pending)

    def _begin(self, request: Request) -> Steps[None]:
        reading = self._reading = read_scene(request, bpy.context.scene.frame_current)
        rig = reading.rigs[0]
        self._navigator = None
        library = yield from _told(read_library(request))
        self._navigator = Navigator(
            Walker(rig.name, rig.body, rig.pose, reading.task), reading.world, library
        )
        self._traffic = _Traffic(_FORESIGHT, [], [], [])
        yield from self._follow(request, {"animation"})

    def _follow(self, request: Request, changes: Collection[str]) -> Steps[None]:
        before, regions, scene = self._reading, self._regions, bpy.context.scene
        assert before
        assert self._navigator
        world, to_plan = before.world, before.rigs[0].to_plan
        if plays := "animation" in changes or any(name not in scene.objects for name in self._traffic.names):
            world = yield from self._play(request, before)
        elif "obstacles" in changes:
            world = _world(request, before, self._traffic.names)
            world = World([*world.obstacles, *self._traffic.standing]) if self._traffic.standing else world
        # The user may have gone on while the scene was played.
        reading = self._reading = read_again(before._replace(world=world), sidebar_request("navigate"), False)
        self._regions = read_regions(bpy.context.evaluated_depsgraph_get(), to_plan)
        is_same = world is before.world and _places(reading, self._regions) == _places(before, regions)
        if is_same and not plays and "task" not in changes:
            return
        try:
            self._navigator.update(world, self._regions)
            task = replace(reading.task, group=(), goals=())
            draft = yield from _told(self._navigator.draft(task, self._traffic.passers))
        except MotionwrightError as error:
            _show_failure(reading, error)
            return
        _show(reading, draft)
        if draft.seconds > self._traffic.seconds and self._traffic.names:
            self._traffic = self._traffic._replace(seconds=1.5 * draft.seconds)
            self._pending.add("animation")

    def _play(self, request: Request, reading: Reading) -> Steps[World]:
        whole, frame, seconds = (
            _world(request, reading, ()),
            bpy.context.scene.frame_current,
            self._traffic.seconds,
        )
        world, passers = yield from _told(
            read_traffic(
                reading.rigs[0], reading.left_out, request.options, whole, frame, seconds, reading.fps
            )
        )
        names = list(_sizes(whole) - _sizes(world)) + [each.name for each in passers]
        kept = _sizes(_world(request, reading, names) if names else world)
        self._traffic = _Traffic(
            seconds, passers, names, [each for each in world.obstacles if each.name not in kept]
        )
        return world


def _world(request: Request, reading: Reading, moving: Collection[str]) -> World:
    scene, options = bpy.context.scene, request.options
    others = [scene.objects[name] for name in (*reading.left_out, *moving) if name in scene.objects]
    armature, depsgraph = find_character(scene, request.character), bpy.context.evaluated_depsgraph_get()
    return read_world(armature, depsgraph, reading.rigs[0].to_plan, options.include, options.exclude, others)


def _sizes(world: World) -> Counter[str]:
    sizes = Counter[str]()
    for name, triangles in world.obstacles:
        sizes[name] += len(triangles)
    return sizes


def _places(reading: Reading, regions: list[Region]) -> list[Any]:
    goal = reading.task.goal
    boxes = [(passage, placement.tolist()) for passage, placement in regions]
    return [goal.position.tolist(), np.asarray(goal.rotation).tolist(), boxes]


def _told(steps: Steps[Result]) -> Steps[Result]:
    """Say what is going on if it takes long, and leave the last route where it is."""
    began = time.monotonic()

    def tell(progress: Progress) -> Progress:
        if time.monotonic() - began > _PATIENCE:
            ghost.show(replace(ghost.sight, message=progress.stage, failed=False))
        return progress

    return relayed(steps, tell)


def _show(reading: Reading, draft: Draft) -> None:
    lines, labels = np.stack([draft.path[:-1], draft.path[1:]], axis=1), np.array(draft.labels[1:])
    kinds = list(dict.fromkeys(draft.labels[1:]))
    waits = labels == "wait"  # they go nowhere, so each is shown as a post
    lines[waits, 1] = lines[waits, 0] + 0.5 * reading.rigs[0].body.scale * UP
    whose = f' for "{reading.rigs[0].name}" alone' * (len(reading.rigs) > 1)
    ghost.show(
        ghost.Sight(
            f"Route{whose}: {draft.seconds:.1f} s" + "".join(f", {kind}" for kind in kinds),
            route={kind: lines[labels == kind] for kind in kinds},
            to_world=np.linalg.inv(reading.rigs[0].to_plan),
        )
    )


def _show_failure(reading: Reading, error: MotionwrightError) -> None:
    rig = reading.rigs[0]
    lines = blocker_lines(error, reading.world, rig.body.scale) if isinstance(error, PlanningError) else []
    ghost.show(ghost.Sight(str(error), failed=True, blocker=lines, to_world=np.linalg.inv(rig.to_plan)))
