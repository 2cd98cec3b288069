"""From a task's goal to the place where a route ends, and to the Query for it."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.spatial.distance import cdist

from ..arrays import Floats
from ..errors import InputError, spell_length
from ..geometry.rotations import norm, wrapped
from ..locomotion.ending import final_yaw
from .ground import Ground
from .machine import BLOCKED, NARROW
from .performance import Performer
from .route import Query
from .task import Navigate

_THERE, _FACING = 0.06, np.radians(2.0)  # nobody takes a step for less
_ACCESS, _ELBOW_ROOM = 0.28, 1.25


def places_to_end(
    names: Sequence[str],
    performers: Sequence[Performer],
    grounds: Sequence[Ground],
    tasks: Sequence[Navigate],
    goals: Sequence[Floats],
) -> Floats:
    """Return the (N, 3) places to end at. Those who go to one mesh stand side by side.

    Raises:
        InputError: Two would end in each other.
    """
    ends, actors = np.array(goals), [each.troupe.actor for each in performers]
    is_set = np.array([not task.goal.obstacle for task in tasks])
    for number in np.flatnonzero(~is_set).tolist():
        taken = [(ends[each], actors[each].radius + actors[number].radius) for each in np.flatnonzero(is_set)]
        ends[number] = _beside(grounds[number], performers[number], tasks[number], goals[number], taken)
        is_set[number] = True
    widths = np.array([each.stature.radius for each in actors])
    for first, second in np.argwhere(np.triu(cdist(ends, ends) < 0.9 * (widths + widths[:, None]), 1))[:1]:
        raise InputError(
            f'"{names[first]}" and "{names[second]}" would end in each other: their '
            f"goals are {spell_length(norm(ends[first] - ends[second]).item())} apart, and they need "
            f"{spell_length(widths[first] + widths[second])}. Move one of the goals."
        )
    return ends


def make_query(
    name: str, performer: Performer, task: Navigate, goal: Floats, ground: Ground, pace: str
) -> Query:
    actor, scale, stand = performer.troupe.actor, performer.site.puppet.scale, performer.stand
    start = np.array([*scale * stand.place[:2], stand.heading])
    heading = final_yaw(task)
    if norm(goal[:2] - start[:2]) < _THERE * scale:
        goal = start
        heading = None if heading is None or abs(wrapped(heading - stand.heading)) < _FACING else heading
    else:
        ground = _with_access(ground, goal, scale)
    slowness, size = performer.troupe.slowness(pace), scale * actor.stretch
    return Query(
        name,
        ground,
        start,
        goal[:2],
        heading,
        performer.departure,
        task.arrival,
        size,
        slowness,
        actor.radius,
    )


def _with_access(ground: Ground, goal: Floats, scale: float) -> Ground:
    """Open a way to a goal that has room to stand on, but is nearer to something than a walk passes."""
    if not ground.needs_at(goal) & BLOCKED:
        return ground
    around = goal[:2] + _ACCESS * scale * (np.indices((15, 15)).reshape(2, -1).T / 7 - 1)
    free = around[
        (ground.needs_at(around) & BLOCKED == 0)
        & (np.abs(ground.heights[ground.cells(around)] - goal[2]) < 0.1 * scale)
    ]
    nearest = free[norm(free - goal[:2]).argmin()] if len(free) else goal[:2]
    beside = 0.6 * ground.cell * (np.indices((3, 3)).reshape(2, -1).T - 1)
    cells = ground.cells(np.linspace(goal[:2], nearest, 9)[:, None] + beside)
    needs, heights, is_shut = ground.needs.copy(), ground.heights.copy(), ground.needs[cells] & BLOCKED > 0
    needs[cells], heights[cells] = (
        np.where(is_shut, NARROW, needs[cells]),
        np.where(is_shut, goal[2], heights[cells]),
    )
    return replace(ground, needs=needs, heights=heights)


def _beside(
    ground: Ground,
    performer: Performer,
    task: Navigate,
    middle: Floats,
    taken: Sequence[tuple[Floats, float]],
) -> Floats:
    """Return the free place that is nearest to a mesh: on it if that can be, or else on the near side.

    `taken` has places with the distance to keep from each.
    """
    assert task.goal.obstacle
    scale, world = performer.site.puppet.scale, performer.site.scenery.world
    corners = world.corners(task.goal.obstacle)
    cells = np.argwhere(ground.needs & ~np.uint8(NARROW) == 0)
    if not len(cells):
        return middle
    places = np.column_stack([ground.origin + ground.cell * (cells + 0.5), ground.heights[tuple(cells.T)]])
    gaps = norm(places - places.clip(corners.min(0) - [0, 0, 2 * scale], corners.max(0)))
    costs = 10 * gaps + 2 * scale * (ground.needs[tuple(cells.T)] > 0) + norm((places - middle)[:, :2])
    costs += 0.5 * norm((places - scale * performer.stand.place)[:, :2])
    for place, distance in taken:
        costs[norm(places - place) < _ELBOW_ROOM * distance] = np.inf
    return places[costs.argmin()]
