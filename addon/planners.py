"""What differs between the kinds of task: the planner of each, and how long it may take."""

from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import replace
from typing import Any, NamedTuple

from ..planning_core.body.body import Body
from ..planning_core.chains.planner import plan_chain_reach
from ..planning_core.geometry.rotations import norm
from ..planning_core.locomotion.planner import plan_traverse
from ..planning_core.manipulation.planner import plan_move
from ..planning_core.manipulation.workers import Character
from ..planning_core.motion.motion import Motion
from ..planning_core.progress import Steps
from ..planning_core.reaching.approach import plan_reach_with_steps
from .baking.keys import Keying
from .reading import Reading, read_scene
from .request import Request
from .rig import Rig

_DISTINCT = 0.03  # an adult's metres, by which some joint must be elsewhere for a take to count


class Planner(NamedTuple):
    plan: Callable[[Reading, int, int], Steps[Motion]]  # with a seed and a take
    seconds: Callable[[Rig, Any], float]  # about how long a task's motion will last
    # Gives the task as it must be if other animation takes over after it, or None if that cannot be.
    handing_back: Callable[[Any], Any] = lambda _: None
    read: Callable[[Request, int], Reading] = (
        read_scene  # with the scene at the start frame, which it is given
    )
    waits: bool = False  # whether it lets moving things pass, although its task has no field "concurrent"
    # Keys other objects after the first character's and the cargo's, and returns where those keys went.
    write_more: Callable[[Reading, Request, Motion, Keying, ExitStack], list[Keying]] = lambda *_: []


def differ(rig: Rig, first: Motion, second: Motion) -> bool:
    """Tell whether two takes are worth keeping both: they arrive differently, or travel differently."""
    shared = slice(min(len(first), len(second)))
    places = [each.poses.positions[shared if first.travels else each.arrival] for each in (first, second)]
    return bool(norm(places[0] - places[1]).max() > _DISTINCT * rig.body.scale)


def _reach(reading: Reading, seed: int, take: int) -> Steps[Motion]:
    (rig,), world, marks, task, fps, *_ = reading
    if isinstance(rig.body, Body):
        return plan_reach_with_steps(rig.body, world, rig.pose, task, fps, seed, take, marks, reading.lessons)
    return plan_chain_reach(rig.body, world, rig.pose, task, fps, seed, take)


def _traverse(reading: Reading, seed: int, take: int) -> Steps[Motion]:
    (rig,), world, marks, task, fps, *_ = reading
    return plan_traverse(rig.body, world, rig.pose, task, fps, seed, take, marks)


def characters_of(reading: Reading) -> list[Character]:
    pairs = zip(reading.rigs, reading.holders, strict=True)
    return [Character(rig.name, rig.body, rig.pose, joint) for rig, joint in pairs]


def _move(reading: Reading, seed: int, _take: int) -> Steps[Motion]:
    _, world, marks, task, fps, _warnings, cargo, *_ = reading
    assert cargo
    return plan_move(characters_of(reading), world, cargo.prop, task, fps, seed, marks, cargo.marks)


def _way_seconds(rig: Rig, task: Any) -> float:
    distance = float(norm(task.goal.position - rig.pose.positions[min(rig.body.parts)])) / rig.body.scale
    return task.arrival or min(2 + distance, 60.0)


_MOVE = Planner(_move, lambda rig, task: _way_seconds(rig, task) + 3)
PLANNERS = {
    "reach": Planner(
        _reach,
        lambda _, task: (task.arrival or 3) + task.hold + 3 * task.go_back,
        # A blend knows nothing of obstacles, so the hand comes out along a planned path first.
        lambda task: replace(task, go_back=True, step=False),
    ),
    "traverse": Planner(_traverse, _way_seconds),
    "move": _MOVE,
    "pick": Planner(_move, lambda _, task: task.arrival or 4),
    "place": _MOVE,
}
