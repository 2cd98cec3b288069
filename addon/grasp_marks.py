"""What users have said about grasps, kept on Empties that are children of the object. Loads nothing heavy.

A spherical Empty concerns the grasps inside it. Any other is one grasp: the hand comes in along its +Y,
with the thumb on its -Z side.
"""

from typing import Any

import bpy
import numpy as np
from mathutils import Matrix

from ..planning_core.arrays import Floats
from ..planning_core.errors import InputError
from ..planning_core.manipulation.marks import USES, GraspMark
from .scene import world_matrix
from .spelling import choice_of
from .units import metres_per_unit

FORMAT = 1
_KEY = "motionwright_grasp"
_USUAL_RADIUS, _SAME_PLACE = 0.04, 0.015  # metres


def use_of(obj: bpy.types.Object) -> str | None:
    """Return one of USES, or None if it is no marker.

    Raises:
        InputError: The mark is from a later version, or was edited into something else.
    """
    stored: Any = obj.get(_KEY)
    if stored is None:
        return None
    if not hasattr(stored, "get") or stored.get("format") != FORMAT or str(stored.get("use")) not in USES:
        raise InputError(
            f'The grasp "{obj.name}" cannot be read by this version. Update Motionwright, or delete it.'
        )
    return str(stored["use"])


def is_marker(obj: bpy.types.Object) -> bool:
    return obj.type == "EMPTY" and obj.get(_KEY) is not None


def checked_use(use: Any) -> str:
    return choice_of("A grasp", use, USES)


def set_use(marker: bpy.types.Object, use: Any) -> None:
    name = checked_use(use)
    if marker.library:
        raise InputError(f'"{marker.name}" is linked from another file. Add a marker of your own.')
    marker[_KEY] = {"format": FORMAT, "use": name}
    if name == "added" and marker.empty_display_type == "SPHERE":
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
    use = checked_use(use)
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
            use, along = use_of(marker) or "", matrix[:3, 1] / sizes[1]
            if marker.empty_display_type == "SPHERE" and use != "added":
                marks.append(
                    GraspMark(
                        use, matrix[:3, 3], marker.empty_display_size * float(sizes.max()), None, marker.name
                    )
                )
            else:
                across = np.cross(matrix[:3, 2], along)
                across /= np.linalg.norm(across)
                radius = _SAME_PLACE / _USUAL_RADIUS * marker.empty_display_size * float(sizes.max())
                marks.append(
                    GraspMark(
                        use,
                        matrix[:3, 3],
                        radius,
                        np.column_stack([along, across, np.cross(along, across)]),
                        marker.name,
                    )
                )
    return marks
