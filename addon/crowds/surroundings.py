"""Read what a crowd must keep clear of: the scene as it stands, and all that moves in it."""

from collections.abc import Mapping, Sequence
from typing import Any

import bpy
import numpy as np

from ...planning_core.geometry.world import World
from ...planning_core.navigation.ground import Passer
from ...planning_core.progress import Progress, Steps
from ..frames import visiting
from ..obstacles import read_world
from ..options import Options
from ..recording import Onlooker
from ..traffic import read_traffic
from . import records
from .figures import metres_per_unit


def read_surroundings(
    settings: Mapping[str, Any],
    own: bpy.types.Collection | None,
    frames: range,
    fps: float,
    scale: float,
    feet: float,
) -> Steps[tuple[World, Sequence[Passer]]]:
    """The `settings` have "include" and "exclude". The crowd's `own` earlier bake is left out."""
    yield Progress("Reading the scene", 0.03)
    scene, options = bpy.context.scene, Options(include=settings["include"], exclude=settings["exclude"])
    to_plan, parts = np.diag([*[metres_per_unit(scene)] * 3, 1.0]), records.parts_of(own) if own else []
    left_out = [*parts, *records.all_points(scene)]
    with visiting(scene, None, frames.start):
        depsgraph = bpy.context.evaluated_depsgraph_get()
        world = read_world(None, depsgraph, to_plan, options.include, options.exclude, left_out)
    names, seconds = [obj.name for obj in left_out], (len(frames) - 1) / fps
    world, passers = yield from read_traffic(
        Onlooker(to_plan, scale, feet), names, options, world, frames.start, seconds, fps
    )
    ignored = {obj.name for obj in parts}
    return world, [each for each in passers if each.name not in ignored]
