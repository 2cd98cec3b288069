"""What users have said about grasps, kept on Empties that are children of the object. Loads nothing heavy.

A spherical Empty concerns the grasps inside it. Any other is one grasp: the hand comes in along its +Y,
with the thumb on its -Z side.
"""

from typing import Any

import bpy
import numpy as np
from mathutils import Matrix

from ..planning_core.arrays import Floats
from ..planning_core.manipulation.marks import USES, GraspMark
from .marks import Marking
from .scene import world_matrix
from .units import metres_per_unit

GRASPS = Marking("grasp", "motionwright_grasp", "use", USES)
_USUAL_RADIUS, _SAME_PLACE = 0.04, 0.015  # metres


def is_marker(obj: bpy.types.Object) -> bool:
    return obj.type == "EMPTY" and GRASPS.is_on(obj)


def set_use(marker: bpy.types.Object, use: Any) -> None:
    GRASPS.write(marker, use)
    if GRASPS.read(marker) == "added" and marker.empty_display_type == "SPHERE":
        marker.empty_display_type = "ARROWS"


def add_marker(
    scene: bpy.types.Scene,
    obj: bpy.types.Object,
    use: Any,
    place: Any,
    approach: Any = None,
    closing: Any = None,
) -> bpy.types.Object:
    """Add a sphere at a place in the world, or with an approach one grasp. An added one is always one."""
    use = GRASPS.checked(use)
    bpy.context.view_layer.update()
    if approach is None and use == "added":  # level, and towards the middle
        approach = (np.array(obj.matrix_world) @ [*np.mean(obj.bound_box, axis=0), 1])[:3] - place
        approach[2] = 0
    marker, turn = bpy.data.objects.new("Grasp", None), np.eye(3)
    if approach is not None:
        along = np.array(approach if np.any(approach) else (0, 0, -1), float)
        ways = [*([] if closing is None else [closing]), np.cross(along, (0, 0, 1)), (1, 0, 0)]
        across = next(each for way in ways if np.linalg.norm(each := np.cross(along, way)) > 1e-9)
        turn = np.column_stack([across, along, np.cross(across, along)])
        turn /= np.linalg.norm(turn, axis=0)
    marker.empty_display_type, marker.show_in_front = "SPHERE" if approach is None else "ARROWS", True
    marker.empty_display_size = _USUAL_RADIUS / metres_per_unit(scene)
    marker.parent, marker.matrix_parent_inverse = obj, obj.matrix_world.inverted_safe()
    marker.matrix_basis = Matrix.Translation(place) @ Matrix(turn.tolist()).to_4x4()
    set_use(marker, use)
    next(
        (each for each in obj.users_collection if not each.library and not each.override_library),
        scene.collection,
    ).objects.link(marker)
    return marker


def read_grasp_marks(
    obj: bpy.types.Object, depsgraph: bpy.types.Depsgraph, to_prop: Floats
) -> list[GraspMark]:
    """Read the markers among an object's children, unless they are disabled in renders."""
    marks = []
    for marker in sorted(filter(is_marker, obj.children_recursive), key=lambda each: each.name):
        matrix = to_prop @ np.array(world_matrix(marker, depsgraph), float)
        sizes = np.linalg.norm(matrix[:3, :3], axis=0)
        if not marker.hide_render and np.isfinite(matrix).all() and sizes.min() > 0:
            use, along = GRASPS.read(marker), matrix[:3, 1] / sizes[1]
            radius, axes = marker.empty_display_size * float(sizes.max()), None
            if marker.empty_display_type != "SPHERE" or use == "added":
                across = np.cross(matrix[:3, 2], along)
                across /= np.linalg.norm(across)
                radius *= _SAME_PLACE / _USUAL_RADIUS
                axes = np.column_stack([along, across, np.cross(along, across)])
            marks.append(GraspMark(use, matrix[:3, 3], radius, axes, marker.name))
    return marks
