"""Find the holds and grasp surfaces round a character, to show them."""

from typing import Any

import bpy
import numpy as np

from ..planning_core.geometry.rotations import UP, transform
from ..planning_core.locomotion.holds import find_holds
from ..planning_core.locomotion.marks import USES
from ..planning_core.locomotion.site import Site
from ..planning_core.locomotion.stops import furnished
from ..planning_core.locomotion.terrain import CELL, Region, survey
from ..planning_core.progress import Progress, finish
from . import overlay
from .hold_marks import read_marks
from .lookup import find_character
from .obstacles import read_world
from .rig import read_rig

RADIUS = 12.0  # an adult's metres round the character
_NAMES = {use: name for name, use in USES.items()}


def show_holds(
    scene: bpy.types.Scene, character: Any, include: str | None = None, exclude: str | None = None
) -> list[dict[str, Any]]:
    """Put them in the overlay, and return each bar and ledge with its ends in the world."""
    armature, depsgraph = find_character(scene, character), bpy.context.evaluated_depsgraph_get()
    rig = read_rig(armature, depsgraph, on_legs=True)
    world = read_world(armature, depsgraph, rig.to_plan, include, exclude)
    marks = read_marks(depsgraph, rig.to_plan, {each.name for each in world.obstacles})
    middle = rig.pose.positions[[min(rig.body.parts)] * 2]
    site = Site(rig.body, furnished(rig.body, world, rig.pose, marks, middle), rig.pose, marks, {})
    region = Region(middle / rig.body.scale, RADIUS)
    holds, places = find_holds(site, region), finish(survey(site, region, Progress("", 0.0))).places
    to_world = np.linalg.inv(rig.to_plan) @ np.diag([*3 * [rig.body.scale], 1])
    places = places[(np.rint((places[:, :2] - region.origin) / CELL) % 2 == 0).all(1)]
    crosses = (
        places[:, None, None]
        + 0.005 * UP
        + 0.025 * np.array([[[-1, 0, 0], [1, 0, 0]], [[0, -1, 0], [0, 1, 0]]])
    )
    ends = transform(to_world, np.array([hold.ends + hold.top * UP for hold in holds]).reshape(-1, 2, 3))
    uses = np.array([_NAMES[hold.use] for hold in holds])
    overlay.drawing.surfaces = transform(to_world, crosses.reshape(-1, 2, 3))
    overlay.drawing.holds = {str(use): ends[uses == use] for use in np.unique(uses)}
    return [
        {
            "kind": "ledge" if hold.outward.any() else "bar",
            "use": str(use),
            "ends": tuple(map(tuple, line.tolist())),
        }
        for hold, use, line in zip(holds, uses, ends, strict=True)
    ]
