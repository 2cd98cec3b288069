"""Operators that show an object's grasps, and add, pin or forbid some."""

from typing import Any

import bpy

from ..addon import grasp_marks, overlay, status
from ..addon.launch import choose_cache_folder
from ..addon.properties import chosen_character, chosen_object
from ..addon.registration import props
from .marking import mark_all, show_found
from .selection import select_alone

_USE_ITEMS = [
    ("ADDED", "Added", "One more grasp to choose from. The hand comes in along the Empty's Y axis"),
    ("PINNED", "Pinned", "The object is taken up there"),
    ("FORBIDDEN", "Forbidden", "No hand takes hold there"),
]


def _show(operator: bpy.types.Operator, context: Any) -> set[Any]:
    choose_cache_folder()
    from ..addon.grasp_survey import show_grasps

    character, obj = chosen_character(context), chosen_object(context)
    return show_found(operator, "Grasps", lambda: show_grasps(context.scene, character, obj))


class GraspOperator(bpy.types.Operator):
    @classmethod
    def poll(cls, context: Any) -> bool:
        if chosen_object(context) is None:
            cls.poll_message_set("Choose an object to move, or select one")
        return chosen_object(context) is not None

    def refresh(self, context: Any) -> None:
        if overlay.drawing.grasped:
            _show(self, context)


class MOTIONWRIGHT_OT_show_grasps(GraspOperator):
    """Find the character's grasps of the object, and show some of each kind in the viewport"""

    bl_idname = "motionwright.show_grasps"
    bl_label = "Show Grasps"

    def execute(self, context: Any) -> set[Any]:
        return _show(self, context)


class MOTIONWRIGHT_OT_hide_grasps(bpy.types.Operator):
    """Stop showing grasps in the viewport"""

    bl_idname = "motionwright.hide_grasps"
    bl_label = "Hide Grasps"

    def execute(self, _: Any) -> set[Any]:
        overlay.drawing.grasped, overlay.drawing.grasps = "", {}
        status.redraw("UI", "WINDOW")
        return {"FINISHED"}


class MOTIONWRIGHT_OT_add_grasp(GraspOperator):
    """Add an Empty at the 3D cursor: one more grasp, or a sphere that pins or forbids those in it"""

    bl_idname = "motionwright.add_grasp"
    bl_label = "Add Grasp"
    bl_options = {"REGISTER", "UNDO"}

    use: props.EnumProperty(name="Use", items=_USE_ITEMS, default="PINNED")

    def execute(self, context: Any) -> set[Any]:
        obj: Any = chosen_object(context)
        marker = grasp_marks.add_marker(context.scene, obj, self.use, context.scene.cursor.location)
        context.view_layer.update()
        if marker.name in context.view_layer.objects:
            select_alone(context, marker)
        self.refresh(context)
        return {"FINISHED"}


class MOTIONWRIGHT_OT_set_grasp(GraspOperator):
    """Change what the selected grasp Empties do"""

    bl_idname = "motionwright.set_grasp"
    bl_label = "Set Grasps"
    bl_options = {"REGISTER", "UNDO"}

    use: props.EnumProperty(name="Use", items=_USE_ITEMS, default="PINNED")

    @classmethod
    def poll(cls, context: Any) -> bool:
        return any(map(grasp_marks.is_marker, context.view_layer.objects.selected))

    def execute(self, context: Any) -> set[Any]:
        markers = filter(grasp_marks.is_marker, context.view_layer.objects.selected)
        if not mark_all(self, markers, grasp_marks.set_use, self.use):
            return {"CANCELLED"}
        self.refresh(context)
        return {"FINISHED"}


GRASP_OPERATORS = [
    MOTIONWRIGHT_OT_show_grasps,
    MOTIONWRIGHT_OT_hide_grasps,
    MOTIONWRIGHT_OT_add_grasp,
    MOTIONWRIGHT_OT_set_grasp,
]
