"""Draws a task's fields, for the sidebar and for an operator's redo panel alike."""

from collections.abc import Iterable
from dataclasses import MISSING
from typing import Any

import bpy

from ..planning_core.fields import Field, fields_of
from .properties import applies


def draw_fields(
    layout: bpy.types.UILayout, holder: Any, fields: Iterable[Field], character: bpy.types.Object | None
) -> None:
    """Draw some fields of the properties in `holder`."""
    for field in fields:
        if not hasattr(holder, field.name) or not applies(holder, field):
            continue
        name = field.name
        if hasattr(holder, f"use_{name}"):
            row = layout.row(align=True, heading=field.label)
            row.prop(holder, f"use_{name}", text="")
            value = row.row()
            value.active = getattr(holder, f"use_{name}")
            value.prop(holder, name, text="")
        elif field.kind in ("target", "object", "curve", "character") and isinstance(
            getattr(holder, name), str
        ):
            layout.prop_search(holder, name, bpy.context.scene, "objects")
        elif field.kind in ("collection", "targets") and isinstance(getattr(holder, name), str):
            layout.prop_search(holder, name, bpy.data, "collections")
        elif field.kind == "rows" and not isinstance(getattr(holder, name), str):
            _draw_rows(layout, getattr(holder, name), field, character)
        elif field.kind == "agents":
            column = layout.column(align=True)
            count = column.row(align=True)
            count.active = not getattr(holder, f"{name}_agents")
            count.prop(holder, name)
            column.prop(holder, f"{name}_agents", placeholder="3, 14, 15")
        elif field.kind == "bone" and character and character.pose:
            layout.prop_search(holder, name, character.data, "bones")
        elif field.kind == "target":
            row = layout.row(align=True)
            row.prop(holder, name)
            if field.default is MISSING and getattr(holder, name) is None and hasattr(holder, "output"):
                row.operator("motionwright.add_target", text="", icon="ADD")
        else:
            layout.prop(holder, name)


def _draw_rows(
    layout: bpy.types.UILayout, rows: Any, field: Field, character: bpy.types.Object | None
) -> None:
    heading = layout.row()
    heading.label(text=field.label)
    button: Any = heading.operator("motionwright.add_row", text="", icon="ADD")
    button.field = field.name
    for index, row in enumerate(rows):
        box = layout.box().row()
        draw_fields(box.column(), row, fields_of(field.row), character)
        button = box.operator("motionwright.remove_row", text="", icon="X", emboss=False)
        button.field, button.index = field.name, index
