"""What users have said about holds, kept on the objects that it is about. Loads nothing heavy."""

from typing import Any

import bpy
import numpy as np

from ..planning_core.arrays import Floats
from ..planning_core.errors import InputError
from ..planning_core.locomotion.marks import USES, Mark
from .scene import rendered_objects, world_matrix
from .spelling import choice_of
from .units import metres_per_unit

FORMAT, AUTOMATIC = 1, "automatic"
_KEY = "motionwright_hold"
_USUAL_RADIUS = 0.15  # metres


def use_of(obj: bpy.types.Object) -> str:
    """Return one of USES, or AUTOMATIC.

    Raises:
        InputError: The mark is from a later version, or was edited into something else.
    """
    stored: Any = obj.get(_KEY)
    if stored is None:
        return AUTOMATIC
    if not hasattr(stored, "get") or stored.get("format") != FORMAT or str(stored.get("use")) not in USES:
        raise InputError(
            f'The hold on "{obj.name}" is not one that this version can read. '
            "Update Motionwright, or set it again in the Holds panel."
        )
    return str(stored["use"])


def _checked(use: Any) -> str:
    return choice_of("A hold", use, (*USES, AUTOMATIC))


def set_use(obj: bpy.types.Object, use: Any) -> None:
    name = _checked(use)
    if obj.library:
        raise InputError(
            f'"{obj.name}" is linked from another file. Put an Empty round its holds, and mark that.'
        )
    if name != AUTOMATIC:
        obj[_KEY] = {"format": FORMAT, "use": name}
    elif obj.get(_KEY) is not None:
        del obj[_KEY]


def add_marker(
    scene: bpy.types.Scene, collection: bpy.types.Collection, location: Any, use: Any
) -> bpy.types.Object:
    """Add a spherical Empty with a use."""
    use = _checked(use)
    marker = bpy.data.objects.new("Hold", None)
    marker.empty_display_type, marker.location = "SPHERE", location
    marker.empty_display_size = _USUAL_RADIUS / metres_per_unit(scene)
    set_use(marker, use)
    collection.objects.link(marker)
    return marker


def read_marks(depsgraph: bpy.types.Depsgraph, to_plan: Floats, obstacles: set[str]) -> list[Mark]:
    """Read the marks on these obstacles, and on all Empties that are not disabled in renders."""
    marks = []
    for obj in dict.fromkeys(each for each in rendered_objects(depsgraph) if each.get(_KEY) is not None):
        matrix = to_plan @ np.array(world_matrix(obj, depsgraph), float)
        sizes, is_obstacle = np.linalg.norm(matrix[:3, :3], axis=0), obj.name in obstacles
        if is_obstacle or (obj.type == "EMPTY" and np.isfinite(matrix).all() and sizes.min() > 0):
            radius, axis = obj.empty_display_size * float(sizes.max()), matrix[:3, 0] / max(sizes[0], 1e-30)
            marks.append(
                Mark(USES[use_of(obj)], obj.name if is_obstacle else None, matrix[:3, 3], radius, axis)
            )
    return marks
