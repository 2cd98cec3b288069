"""What users have said about holds, kept on the objects that it is about. Loads nothing heavy."""

from typing import Any

import bpy
import numpy as np

from ..planning_core.arrays import Floats
from ..planning_core.locomotion.marks import USES, Mark
from .marks import AUTOMATIC, Marking
from .scene import rendered_objects, world_matrix
from .units import metres_per_unit

HOLDS = Marking("hold", "motionwright_hold", "use", (*USES, AUTOMATIC))
_USUAL_RADIUS = 0.15  # metres


def add_marker(
    scene: bpy.types.Scene, collection: bpy.types.Collection, location: Any, use: Any
) -> bpy.types.Object:
    """Add a spherical Empty with a use."""
    use = HOLDS.checked(use)
    marker = bpy.data.objects.new("Hold", None)
    marker.empty_display_type, marker.location = "SPHERE", location
    marker.empty_display_size = _USUAL_RADIUS / metres_per_unit(scene)
    HOLDS.write(marker, use)
    collection.objects.link(marker)
    return marker


def read_marks(depsgraph: bpy.types.Depsgraph, to_plan: Floats, obstacles: set[str]) -> list[Mark]:
    """Read the marks on these obstacles, and on all Empties that are not disabled in renders."""
    marks = []
    for obj in dict.fromkeys(filter(HOLDS.is_on, rendered_objects(depsgraph))):
        matrix = to_plan @ np.array(world_matrix(obj, depsgraph), float)
        sizes, is_obstacle = np.linalg.norm(matrix[:3, :3], axis=0), obj.name in obstacles
        if is_obstacle or (obj.type == "EMPTY" and np.isfinite(matrix).all() and sizes.min() > 0):
            radius, axis = obj.empty_display_size * float(sizes.max()), matrix[:3, 0] / max(sizes[0], 1e-30)
            marks.append(
                Mark(USES[HOLDS.read(obj)], obj.name if is_obstacle else None, matrix[:3, 3], radius, axis)
            )
    return marks
