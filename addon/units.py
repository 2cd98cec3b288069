"""How long a scene's unit is."""

import bpy
import numpy as np

from ..planning_core.arrays import Floats


def metres_per_unit(scene: bpy.types.Scene) -> float:
    """Without a unit system, Blender ignores the Unit Scale."""
    units = scene.unit_settings
    return 1.0 if units.system == "NONE" else units.scale_length


def to_metres(scene: bpy.types.Scene) -> Floats:
    """Return the (4, 4) map from the world to metres."""
    return np.diag([*[metres_per_unit(scene)] * 3, 1.0])
