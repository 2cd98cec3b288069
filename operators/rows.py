"""Add to and remove from the lists of the sidebar's task, such as a simulation's pushes."""

from typing import Any

import bpy

from ..addon.registration import props
from ..addon.request import all_fields
from ..planning_core.fields import Field, fields_of


def _listed(context: Any, name: str) -> tuple[Field, Any] | None:
    settings = context.scene.motionwright
    kind = settings.task.lower()
    field = next((each for each in all_fields(kind) if (each.name, each.kind) == (name, "rows")), None)
    return (field, getattr(getattr(settings, kind), name)) if field else None


class MOTIONWRIGHT_OT_add_row(bpy.types.Operator):
    bl_idname, bl_label = "motionwright.add_row", "Add"
    bl_options = {"INTERNAL", "UNDO"}

    field: props.StringProperty()

    @classmethod
    def description(cls, context: Any, properties: Any) -> str:
        return listed[0].description if (listed := _listed(context, properties.field)) else ""

    def execute(self, context: Any) -> set[Any]:
        if not (listed := _listed(context, self.field)):
            return {"CANCELLED"}
        row = listed[1].add()
        for column in fields_of(listed[0].row):
            if column.kind == "frame":
                setattr(row, column.name, context.scene.frame_current)
        return {"FINISHED"}


class MOTIONWRIGHT_OT_remove_row(bpy.types.Operator):
    bl_idname, bl_label = "motionwright.remove_row", "Remove"
    bl_description = "Remove this from the list"
    bl_options = {"INTERNAL", "UNDO"}

    field: props.StringProperty()
    index: props.IntProperty(min=0)

    def execute(self, context: Any) -> set[Any]:
        if not (listed := _listed(context, self.field)) or self.index >= len(listed[1]):
            return {"CANCELLED"}
        listed[1].remove(self.index)
        return {"FINISHED"}


ROW_OPERATORS = [MOTIONWRIGHT_OT_add_row, MOTIONWRIGHT_OT_remove_row]
