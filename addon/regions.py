"""Boxes that users have marked as admitting only one way of getting past. Loads nothing heavy."""

from typing import Any

import bpy
import numpy as np

from ..planning_core.arrays import Floats
from ..planning_core.errors import InputError, suggest
from ..planning_core.navigation.edits import PASSAGES, Region
from .marks import AUTOMATIC, Marking
from .scene import view_layers, world_matrix
from .units import metres_per_unit

REGIONS = Marking("region", "motionwright_region", "passage", (*PASSAGES, AUTOMATIC))
BOXED = ("EMPTY", "MESH")  # the types of object that can be marked
_THINNEST = 0.005  # half the thickness that is given to a plane, in metres


def set_region(obj: bpy.types.Object, passage: Any) -> None:
    if REGIONS.checked(passage) != AUTOMATIC and obj.type not in BOXED:
        raise InputError(
            f'"{obj.name}" is neither a mesh nor an Empty. Put an Empty round it, and mark that.'
        )
    REGIONS.write(obj, passage)
    obj.update_tag()  # so that a live route notices


def add_region(
    scene: bpy.types.Scene, collection: bpy.types.Collection, location: Any, passage: Any
) -> bpy.types.Object:
    """Add a cube Empty of 2 m."""
    name = REGIONS.checked(passage)
    if name == AUTOMATIC:
        raise InputError(f"A new region needs a passage.{suggest('', PASSAGES)}")
    marker = bpy.data.objects.new(f"{name.title()} Region", None)
    marker.empty_display_type, marker.location = "CUBE", location
    marker.empty_display_size = 1.0 / metres_per_unit(scene)
    set_region(marker, name)
    collection.objects.link(marker)
    return marker


def read_regions(depsgraph: bpy.types.Depsgraph, to_plan: Floats) -> list[Region]:
    """Read the marks in the view layer. Hidden ones count, since that keeps a mesh from being an obstacle."""
    regions = []
    for obj in (obj for layer in view_layers(depsgraph) for obj in layer.objects if REGIONS.is_on(obj)):
        passage = REGIONS.read(obj)
        with np.errstate(invalid="ignore"):
            placement = to_plan @ np.array(world_matrix(obj, depsgraph), float) @ _own_box(obj, depsgraph)
        if not np.isfinite(placement).all():
            raise InputError(f'The region "{obj.name}" has a transform that is NaN or infinite. Reset it.')
        left, sizes, right = np.linalg.svd(placement[:3, :3])
        if sizes.max() > 0:
            placement[:3, :3] = left * np.maximum(sizes, _THINNEST) @ right
            regions.append(Region(passage, placement))
    return regions


def _own_box(obj: Any, depsgraph: bpy.types.Depsgraph) -> Floats:
    """Return the (4, 4) map from the cube between -1 and 1 to an object's box, in its own space."""
    if obj.type == "EMPTY":
        return np.diag([*[obj.empty_display_size] * 3, 1.0])
    corners = np.array(obj.evaluated_get(depsgraph).bound_box, float)
    box = np.diag([*np.ptp(corners, axis=0) / 2, 1.0])
    box[:3, 3] = corners.mean(0)
    return box
