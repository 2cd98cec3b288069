"""The groups of a crowd, and rerouting."""

from collections.abc import Iterable
from typing import Any

import bpy

from ..addon import status
from ..addon.crowds import stored_groups
from ..addon.crowds.picking import chosen_crowd
from ..addon.field_widgets import draw_fields
from ..addon.request import all_fields
from ..planning_core.fields import Field
from .base import SidebarPanel


class MOTIONWRIGHT_UL_groups(bpy.types.UIList):
    def draw_item(  # type: ignore[override]
        self, _context: Any, layout: Any, _stored: Any, group: Any, _icon: Any, _owner: Any, _active: Any
    ) -> None:
        row = layout.split(factor=0.5)
        row.prop(group, "name", text="", emboss=False)
        row = row.row()
        row.alignment, row.active = "RIGHT", False
        row.label(text=f"{group.count:,} {stored_groups.label(group.behaviour).lower()}", translate=False)


def draw_crowd_options(layout: bpy.types.UILayout, context: Any) -> None:
    fields = {each.name: each for each in all_fields("crowd") if each.advanced}
    first = [fields.pop(name) for name in ("name", "start_frame", "end_frame")]
    draw_fields(layout, context.scene.motionwright.crowd, [*first, *fields.values()], None)


def draw_crowd(layout: bpy.types.UILayout, context: Any) -> None:
    """Draw the tab down to its buttons."""
    stored, group = stored_groups.groups_of(context.scene), stored_groups.active_group(context.scene)
    if not len(stored.groups):
        layout.operator("motionwright.add_group", text="Add Group", icon="ADD")
        return
    row = layout.row()
    row.template_list("MOTIONWRIGHT_UL_groups", "", stored, "groups", stored, "active", rows=2)
    column = row.column(align=True)
    column.operator("motionwright.add_group", text="", icon="ADD")
    column.operator("motionwright.remove_group", text="", icon="REMOVE")
    if group:
        _draw_group(layout, context, (each for each in stored_groups.used_fields(group) if not each.advanced))
    layout.separator()
    sidebar = context.scene.motionwright.crowd
    layout.prop(sidebar, "output")
    if sidebar.output in ("AUTO", "INSTANCES"):
        draw_fields(
            layout, sidebar, (each for each in all_fields("crowd") if each.name == "foreground"), None
        )


def _draw_group(layout: bpy.types.UILayout, context: bpy.types.Context, fields: Iterable[Field]) -> None:
    group = stored_groups.active_group(context.scene)
    for field in fields:
        if field.kind in stored_groups.SOURCES:
            _draw_references(layout.column(align=True), context, getattr(group, field.name), field)
        elif field.kind == "vector":
            column = layout.column(align=True)
            for index, text in enumerate(("Ahead (m)", "Left", "Up")):
                column.prop(group, field.name, index=index, text=text)
        elif field.name != "name":
            draw_fields(layout, group, [field], None)


def _draw_references(column: Any, context: bpy.types.Context, items: Any, field: Field) -> None:
    for number, item in enumerate(list(items) or [None]):
        split = column.split(factor=0.28, align=True)
        split.use_property_split = False
        heading, row = split.row(), split.row(align=True)
        heading.alignment = "RIGHT"
        heading.label(text="" if number else field.label)
        if item:
            _draw_reference(row, context, item, field)
        if field.kind in stored_groups.LISTS or not item:
            button = row.operator("motionwright.group_row", text="", icon="REMOVE" if number else "ADD")
            button.field, button.remove = field.name, number or -1


def _draw_reference(row: Any, context: bpy.types.Context, item: Any, field: Field) -> None:
    if len(stored_groups.SOURCES[field.kind]) > 1:
        row.prop(item, "source", text="", icon_only=True)
    if item.source == "GROUP":
        row.prop_search(item, "group", stored_groups.groups_of(context.scene), "groups", text="", icon="DOT")
    elif item.source == "POINT":
        row.column(align=True).prop(item, "point", text="")
    else:
        row.prop(item, item.source.lower(), text="", placeholder="Mannequin" * (field.kind == "figures"))
    if field.kind == "hazards":
        strength = row.row(align=True)
        strength.ui_units_x = 2.2
        strength.prop(item, "strength", text="")


class CrowdPanel(SidebarPanel):
    bl_parent_id = "MOTIONWRIGHT_PT_task"
    bl_options = {"DEFAULT_CLOSED"}

    @classmethod
    def poll(cls, context: Any) -> bool:
        return context.scene.motionwright.task == "CROWD" and bool(stored_groups.active_group(context.scene))


class MOTIONWRIGHT_PT_group(CrowdPanel):
    bl_label = "Group Options"

    def draw(self, context: Any) -> None:
        fields = stored_groups.used_fields(stored_groups.active_group(context.scene))
        _draw_group(
            self.form(), context, (each for each in fields if each.advanced and each.kind != "weights")
        )


class MOTIONWRIGHT_PT_steering(CrowdPanel):
    bl_label = "Steering"

    def draw(self, context: Any) -> None:
        group, column = stored_groups.active_group(context.scene), self.form().column(align=True)
        weights = next(each for each in stored_groups.FIELDS if each.kind == "weights")
        fields = (weights._replace(name=each, label=stored_groups.label(each)) for each in weights.choices)
        draw_fields(column, group, fields, None)
        self.legend(("Ticked ones replace the behaviour's.",))


class MOTIONWRIGHT_PT_reroute(SidebarPanel):
    bl_label = "Reroute"
    bl_options = {"DEFAULT_CLOSED"}

    @classmethod
    def poll(cls, context: Any) -> bool:
        return bool(context.scene.motionwright.task == "CROWD")

    def draw(self, context: Any) -> None:
        layout: Any = self.form()
        sidebar, crowd = context.scene.motionwright.reroute, chosen_crowd(context)
        layout.prop(sidebar, "crowd", placeholder=crowd.name if crowd else "", translate=False)
        layout.prop(sidebar, "agent")
        row = layout.row(align=True)
        for text, by in (("Selected", "SELECTION"), ("At Cursor", "CURSOR")):
            row.operator("motionwright.pick_agent", text=text).by = by
        row = layout.row(align=True)
        row.prop(sidebar, "goal")
        if sidebar.goal is None:
            row.operator("motionwright.add_target", text="", icon="ADD")
        draw_fields(
            layout,
            sidebar,
            (each for each in all_fields("reroute") if hasattr(sidebar, f"use_{each.name}")),
            None,
        )
        row = layout.row()
        row.enabled = bool(crowd or sidebar.crowd) and status.current.progress is None
        row.operator("motionwright.reroute", text="Reroute", icon="PLAY")


GROUP_PANELS = [MOTIONWRIGHT_UL_groups, MOTIONWRIGHT_PT_group, MOTIONWRIGHT_PT_steering]
