"""Step closer to a target that cannot be reached from where the character stands."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..arrays import Floats, Ints
from ..body.body import Body
from ..body.skeleton import Pose
from ..body.stance import read_stance
from ..errors import InputError, LateError, PlanningError
from ..geometry.rotations import UP, norm
from ..geometry.world import World
from ..locomotion.marks import Mark
from ..locomotion.planner import FARTHEST, Journey
from ..locomotion.route import Stop
from ..locomotion.site import ON_FOOT, Site
from ..locomotion.stops import furnished
from ..locomotion.terrain import UPRIGHT, Terrain
from ..motion.motion import Motion
from ..progress import Steps
from ..search.lessons import Lesson
from .planner import plan_reach
from .task import Reach

# In an adult's metres, on the level from between the feet to the target.
_AT_EASE, _NEAR_ENOUGH, _TOO_FAR = 0.46, 0.62, 1.2
_STANDS_TRIED = 3
_SHORTEST_REACH = 0.9  # seconds that are left for it before an arrival


def plan_reach_with_steps(
    body: Body,
    world: World,
    pose: Pose,
    task: Reach,
    fps: float,
    seed: int = 0,
    take: int = 0,
    marks: Sequence[Mark] = (),
    lessons: Sequence[Lesson] = (),
) -> Steps[Motion]:
    """Like `plan_reach`, but walk first if the feet cannot stay where they are."""
    stance = read_stance(body, world, pose)
    point = np.mean([each.position for each in (task.target, task.left_target) if each], axis=0)
    distance = float(norm(point[:2] - stance.centre)) / body.scale
    may_step, failure = task.step and stance.standing and _NEAR_ENOUGH < distance < FARTHEST, None
    if distance < _TOO_FAR or not may_step:
        try:
            return (yield from plan_reach(body, world, pose, task, fps, seed, take, lessons))
        except PlanningError as error:
            is_buried = error.stage == "target" and error.closest is None
            if not may_step or is_buried or error.stage not in ("target", "posture", "path"):
                raise
            failure = error

    tried: list[Floats] = []
    try:
        site = Site(body, furnished(body, world, pose, marks, point[None]), pose, marks, ON_FOOT)
        stop = Stop(
            f"target {task.target.name}",
            point / body.scale,
            lambda terrain: _stands(terrain, task, point / body.scale, tried),
        )
        for _ in range(_STANDS_TRIED):
            walk = yield from Journey(site, fps, seed, take).plan([stop], None, None, None)
            if task.arrival is not None and (len(walk) - 1) / fps > task.arrival - _SHORTEST_REACH:
                walk = yield from _hurried(Journey(site, fps, seed, take), stop, task.arrival, walk)
            left = replace(task, arrival=task.arrival and task.arrival - (len(walk) - 1) / fps)
            try:
                reach = yield from plan_reach(body, world, walk.poses[-1], left, fps, seed, take, lessons)
                return walk.then(reach)
            except PlanningError as error:
                failure = error
                tried.append(walk.poses.positions[-1, body.anatomy.pelvis] / body.scale)
                if error.stage == "target":
                    break
    except (InputError, PlanningError) as error:
        if isinstance(error, PlanningError) and error.stage in ("start", "timing"):
            raise
        if failure is None:
            planted = plan_reach(body, world, pose, task, fps, seed, take, lessons)
            return (yield from _without_steps(planted, error))
    assert failure is not None
    raise failure


def _hurried(journey: Journey, stop: Stop, arrival: float, unhurried: Motion) -> Steps[Motion]:
    try:
        return (yield from journey.plan([stop], None, None, max(arrival - _SHORTEST_REACH, 0.1)))
    except PlanningError as error:
        if error.stage == "timing":
            needed = len(unhurried) + round(_SHORTEST_REACH * unhurried.fps)
            raise LateError("with its steps this reach", needed, round(arrival * unhurried.fps)) from None
        raise


def _without_steps(planted: Steps[Motion], obstacle: Exception) -> Steps[Motion]:
    """Reach without steps after all, or say both why that fails and why there are none."""
    try:
        return (yield from planted)
    except PlanningError as error:
        error.args = (f"{error} Steps do not help. {obstacle}",)
        raise


def _stands(terrain: Terrain, task: Reach, point: Floats, tried: list[Floats]) -> tuple[Ints, Floats]:
    """Return the places from which a point is in sight and in range, with what each costs."""
    scenery, arm = terrain.site.scenery, terrain.site.puppet.arms[0]
    shoulder, size = terrain.site.carriage.hip_height + arm.root[2], arm.bones.length / 0.56
    highest = shoulder + arm.bones.length + 0.1
    places = terrain.near(point - 0.5 * (highest - 0.1) * UP, 1.0 * size, 0.5 * (highest + 0.1))
    places = places[terrain.postures[places] == UPRIGHT]
    ground = terrain.places[places]
    heights, distances = point[2] - ground[:, 2], norm((ground - point)[:, :2])
    costs = 25 * np.abs(
        distances - size * _AT_EASE * np.interp(heights, [shoulder + 0.2, highest], [1, 0.55])
    )
    # Seen level it is easy to get at. Seen only from the shoulder, it is at least possible.
    seen = []
    for level in (np.clip(heights, 0.3, shoulder), np.full(len(places), shoulder)):
        hits = scenery.cast(ground + np.outer(level, UP), point)
        seen.append(norm(hits.points - point) < 0.03)
        if task.target.obstacle:
            seen[-1] |= hits.found & scenery.world.belong_to(hits.triangles, task.target.obstacle)
    costs += 3 * ~seen[0] + 1 * ~seen[1] + 30 * ~(seen[0] | seen[1])
    for earlier in tried:
        costs[norm((ground - earlier)[:, :2]) < 0.2] = np.inf
    return places[np.isfinite(costs)], costs[np.isfinite(costs)]
