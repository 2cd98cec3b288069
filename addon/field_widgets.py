"""Draws a task's fields, for the sidebar and for an operator's redo panel alike."""

from typing import Any

import bpy

from ..planning_core.fields import fields_of
from .properties import applies
from .request import TASKS


def draw_fields(
    layout: bpy.types.UILayout, holder: Any, kind: str, advanced: bool, scene: bpy.types.Scene
) -> None:
    """Draw either the plain or the advanced fields of the properties in `holder`."""
    for field in fields_of(TASKS[kind]):
        if field.advanced != advanced or not applies(holder, field):
            continue
        name = field.name
        if field.kind == "frame":
            row = layout.row(align=True, heading=field.label)
            row.prop(holder, f"use_{name}", text="")
            value = row.row()
            value.active = getattr(holder, f"use_{name}")
            value.prop(holder, name, text="")
        elif field.kind == "target" and isinstance(getattr(holder, name), str):
            layout.prop_search(holder, name, scene, "objects")
        elif field.kind == "target":
            row = layout.row(align=True)
            row.prop(holder, name)
            if name == "target" and holder.target is None:
                row.operator("motionwright.add_target", text="", icon="ADD")
        else:
            layout.prop(holder, name)
