"""Read what a crowd must keep clear of: the scene as it stands, and all that moves in it."""

from collections.abc import Mapping, Sequence
from typing import Any

import bpy
import numpy as np

from ...planning_core.arrays import Floats
from ...planning_core.crowds.groups import Group
from ...planning_core.geometry.scenery import Scenery
from ...planning_core.geometry.world import Obstacle, World
from ...planning_core.navigation.ground import Passer
from ...planning_core.progress import Progress, Steps
from ..frames import visiting
from ..obstacles import read_world
from ..options import Options
from ..recording import Onlooker
from ..slicing import in_steps
from ..traffic import read_traffic
from ..units import to_metres
from . import records

_MARGIN = 20.0  # an adult's metres of assumed ground round all places


def read_surroundings(
    settings: Mapping[str, Any],
    own: bpy.types.Collection | None,
    frames: range,
    fps: float,
    scale: float,
    feet: float,
) -> Steps[tuple[World, Sequence[Passer]]]:
    """The `settings` have "include" and "exclude". The crowd's `own` earlier bake is left out."""
    yield (progress := Progress("Reading the scene", 0.03))
    scene, options = bpy.context.scene, Options(include=settings["include"], exclude=settings["exclude"])
    to_plan, parts = to_metres(scene), [obj.name for obj in records.parts_of(own)] if own else []
    names, seconds = [*parts, *(obj.name for obj in records.all_points(scene))], (len(frames) - 1) / fps

    def read() -> World:
        with visiting(bpy.context.scene, None, frames.start, as_keyed=True):  # as it will be played
            left_out = [obj for obj in bpy.context.scene.objects if obj.name in names]
            depsgraph = bpy.context.evaluated_depsgraph_get()
            return read_world(None, depsgraph, to_plan, options.include, options.exclude, left_out)

    world = yield from in_steps(read, progress)
    world, passers = yield from read_traffic(
        Onlooker(to_plan, scale, feet), names, options, world, frames.start, seconds, fps
    )
    return world, [each for each in passers if each.name not in parts]


def missing_ground(world: World, groups: Sequence[Group], scale: float) -> float | None:
    """Return the height at which a floor is assumed, if there is nothing under any group that walks."""
    if not (starts := [each.start for each in groups if not each.flies]):
        return None
    if world.obstacles:
        spots = [(each.centre(), each.corners[:: len(each.corners) // 100 + 1]) for each in starts]
        points = np.vstack(
            [np.vstack([centre, (centre + corners) / 2, corners]) for centre, corners in spots]
        )
        if Scenery(world, scale).ground(points / scale, 0.6, 1e4).found.any():
            return None
    return min(float(each.centre()[2]) for each in starts)


def with_ground(world: World, height: float, points: Floats, scale: float) -> World:
    """Add a level floor round some (K, 3) points."""
    (left, near), (right, far) = points.min(0)[:2] - _MARGIN * scale, points.max(0)[:2] + _MARGIN * scale
    corners = np.array([(x, y, height) for x, y in ((left, near), (right, near), (right, far), (left, far))])
    return World([*world.obstacles, Obstacle("the ground", corners[[[0, 1, 2], [0, 2, 3]]])])
