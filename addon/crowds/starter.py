"""A new group for the sidebar that can be baked as it is. Loads nothing heavy."""

import math
from itertools import count
from typing import Any

import bpy
from mathutils import Matrix, Vector

from ..units import metres_per_unit
from . import stored_groups

_HALF_WAY, _HALF_WIDTH = 4.0, 2.5  # metres. People cover that in the ten seconds of a new scene.
_TURNS = (0, 0.25, 0.5, 0.75)  # so that the first few cross


def add_starter(scene: Any, collection: bpy.types.Collection) -> None:
    """Add a group, with a start area on one side of the 3D cursor and a goal area on the other."""
    groups = stored_groups.groups_of(scene).groups
    name = next(each for number in count(1) if (each := f"Group {number}") not in groups)
    metre = 1.0 / metres_per_unit(scene)
    way = Matrix.Rotation(math.tau * _TURNS[len(groups) % len(_TURNS)], 3, "Z") @ Vector(
        (0, _HALF_WAY * metre, 0)
    )
    group = stored_groups.add_group(scene, name)
    for field, shape, side in (("start", "CUBE", 1), ("goal", "CIRCLE", -1)):
        marker: Any = bpy.data.objects.new(f"{name} {field.title()}", None)
        marker.empty_display_type, marker.empty_display_size = shape, _HALF_WIDTH * metre
        marker.location, marker.show_name = scene.cursor.location + side * way, True
        if shape == "CUBE":
            marker.scale.z = 0.1
        else:
            marker.rotation_euler.x = math.pi / 2
        (scene.collection if collection.library or collection.override_library else collection).objects.link(
            marker
        )
        getattr(group, field)[0].object = marker
