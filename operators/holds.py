"""Operators that show holds, add them, and change what they are good for."""

from typing import Any

import bpy

from ..addon import hold_marks, overlay, status
from ..addon.launch import choose_cache_folder
from ..addon.properties import chosen_character
from ..addon.registration import props
from .marking import AUTOMATIC_ITEM, mark_all, show_found
from .selection import select_alone

USE_ITEMS = [
    ("LOAD_BEARING", "Load-Bearing", "For feet, and for the palms of someone crawling"),
    ("PENDENT", "Pendent", "For hands only"),
    ("HYBRID", "Hybrid", "For hands and feet"),
    ("FORBIDDEN", "Forbidden", "For neither. It is still an obstacle"),
]


def _show(operator: bpy.types.Operator, context: Any) -> set[Any]:
    choose_cache_folder()
    from ..addon.hold_survey import show_holds

    settings = context.scene.motionwright.traverse
    include, exclude = (each and each.name for each in (settings.include, settings.exclude))
    character = chosen_character(context)
    return show_found(
        operator, "Bars and ledges", lambda: show_holds(context.scene, character, include, exclude)
    )


def _refresh(operator: bpy.types.Operator, context: Any) -> None:
    if overlay.drawing.surfaces is not None:
        _show(operator, context)


class MOTIONWRIGHT_OT_show_holds(bpy.types.Operator):
    """Find what the character can stand on and hold, and show it in the viewport"""

    bl_idname = "motionwright.show_holds"
    bl_label = "Show Holds"

    def execute(self, context: Any) -> set[Any]:
        return _show(self, context)


class MOTIONWRIGHT_OT_hide_holds(bpy.types.Operator):
    """Stop showing holds in the viewport"""

    bl_idname = "motionwright.hide_holds"
    bl_label = "Hide Holds"

    def execute(self, _: Any) -> set[Any]:
        overlay.drawing.holds, overlay.drawing.surfaces = {}, None
        status.redraw("UI", "WINDOW")
        return {"FINISHED"}


class MOTIONWRIGHT_OT_add_hold(bpy.types.Operator):
    """Add a sphere at the 3D cursor. It sets the use of the holds inside it, or adds one along its X axis"""

    bl_idname = "motionwright.add_hold"
    bl_label = "Add Hold"
    bl_options = {"REGISTER", "UNDO"}

    use: props.EnumProperty(name="Use", items=USE_ITEMS, default="HYBRID")

    def execute(self, context: Any) -> set[Any]:
        marker = hold_marks.add_marker(
            context.scene, context.collection, context.scene.cursor.location, self.use
        )
        select_alone(context, marker)
        _refresh(self, context)
        return {"FINISHED"}


class MOTIONWRIGHT_OT_set_hold(bpy.types.Operator):
    """Say what the holds of the selected objects are good for, or those inside the selected Empties"""

    bl_idname = "motionwright.set_hold"
    bl_label = "Set Holds"
    bl_options = {"REGISTER", "UNDO"}

    use: props.EnumProperty(name="Use", items=[AUTOMATIC_ITEM, *USE_ITEMS])

    @classmethod
    def poll(cls, context: Any) -> bool:
        return any(obj.type != "ARMATURE" for obj in context.view_layer.objects.selected)

    def execute(self, context: Any) -> set[Any]:
        chosen = [obj for obj in context.view_layer.objects.selected if obj.type != "ARMATURE"]
        if not mark_all(self, chosen, hold_marks.HOLDS.write, self.use):
            return {"CANCELLED"}
        _refresh(self, context)
        return {"FINISHED"}


HOLD_OPERATORS = [
    MOTIONWRIGHT_OT_show_holds,
    MOTIONWRIGHT_OT_hide_holds,
    MOTIONWRIGHT_OT_add_hold,
    MOTIONWRIGHT_OT_set_hold,
]
