"""Hand a new object to the user."""

from typing import Any

import bpy


def select_alone(context: Any, obj: bpy.types.Object, activate: bool = True) -> None:
    """Does nothing in Pose or Edit mode, where that would lose what the user is working on."""
    if context.mode == "OBJECT":
        for each in context.selected_objects:
            each.select_set(False)
        obj.select_set(True)
        if activate:
            context.view_layer.objects.active = obj
