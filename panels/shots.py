"""The Shot panel: a character's task list."""

import json
from collections.abc import Iterable
from typing import Any

import bpy

from ..addon import status
from ..addon.field_widgets import draw_fields
from ..addon.properties import chosen_character
from ..addon.shots import lists, watching
from ..planning_core.fields import Field
from .base import SidebarPanel
from .sidebar import draw_message

_ICONS = {
    "new": "RADIOBUT_OFF",
    "planned": "CHECKMARK",
    "locked": "CHECKMARK",
    "stale": "FILE_REFRESH",
    "failed": "ERROR",
    "muted": "BLANK1",
}
_TIMING = ("start_frame", "arrival")


class MOTIONWRIGHT_UL_tasks(bpy.types.UIList):
    def draw_item(  # type: ignore[override]
        self, _context: Any, layout: Any, _shot: Any, task: Any, _icon: Any, _owner: Any, _active: Any
    ) -> None:
        state, row = watching.states.get(task.name, {}), layout.row(align=True)
        name = row.row(align=True)
        name.active, name.alert = not task.mute, state.get("status") == "failed"
        name.prop(task, "name", text="", emboss=False, icon=_ICONS[state.get("status", "new")])
        row.prop(task, "lock", text="", emboss=False, icon="LOCKED" if task.lock else "UNLOCKED")
        row.prop(task, "mute", text="", emboss=False, icon="HIDE_ON" if task.mute else "HIDE_OFF")

    def filter_items(self, context: Any, shot: Any, _name: Any) -> tuple[list[int], list[int]]:  # type: ignore[override]
        shown = (lists.belongs(context.scene, each, chosen_character(context)) for each in shot.tasks)
        return [self.bitflag_filter_item * each for each in shown], []

    def draw_filter(self, _context: Any, _layout: Any) -> None:
        """The order is the story's, and is not to be sorted."""


class MOTIONWRIGHT_PT_shot(SidebarPanel):
    bl_label = "Shot"
    bl_options = {"DEFAULT_CLOSED"}

    def draw(self, context: Any) -> None:
        layout, shot, character = self.form(), lists.shot_of(context.scene), chosen_character(context)
        placeholder = character.name if character else ""
        layout.prop(context.scene.motionwright, "character", placeholder=placeholder, translate=False)
        row = layout.row()
        row.template_list("MOTIONWRIGHT_UL_tasks", "", shot, "tasks", shot, "active", rows=4)
        column: Any = row.column(align=True)
        column.operator_menu_enum("motionwright.add_task", "kind", text="", icon="ADD")
        column.operator("motionwright.remove_task", text="", icon="REMOVE")
        column.separator()
        for direction in ("UP", "DOWN"):
            column.operator("motionwright.move_task", text="", icon=f"TRIA_{direction}").direction = direction
        if entry := lists.active_entry(context.scene, character):
            _draw_entry(layout, context, entry)
        button: Any = layout.row(align=True)
        button.scale_y = 1.5
        if progress := status.current.progress:
            button.progress(factor=progress.fraction, text=progress.stage)
            return
        due = sum(
            watching.states.get(each.name, {}).get("status") not in ("planned", "locked", "muted")
            for each in shot.tasks
        )
        button.enabled = bool(len(shot.tasks))
        button.operator(
            "motionwright.plan_shot", text=f"Plan {due} of {len(shot.tasks)}" if due else "Plan", icon="PLAY"
        )
        row = layout.row(align=True)
        row.operator("motionwright.import_job", text="Import Job", icon="IMPORT")
        row.operator("motionwright.export_job", text="Export Job", icon="EXPORT")


def _draw_entry(layout: Any, context: Any, entry: Any) -> None:
    state = watching.states.get(entry.name, {})
    about = [entry.kind.title(), *([f"by {state['means']}"] if state.get("means") else [])]
    layout.label(
        text=" ".join(about) + (", {} to {}".format(*state["frames"]) if state.get("frames") else "")
    )
    if entry.character is None or entry.character.name not in context.scene.objects:
        layout.prop(entry, "character")
    fields = lists.fields_in_list(entry.kind)
    _draw_settings(layout, context, entry, (each for each in fields if not each.advanced))
    _draw_settings(layout, context, entry, (each for name in _TIMING for each in fields if each.name == name))
    if state.get("reason"):
        draw_message(layout, context, state["reason"], _ICONS[state["status"]])


def _draw_settings(layout: Any, context: Any, entry: Any, fields: Iterable[Field]) -> None:
    settings = getattr(entry, entry.kind)
    as_text = json.loads(settings.as_text or "{}")
    for field in fields:
        if field.name == "until":
            layout.prop_search(settings, "until", lists.shot_of(context.scene), "tasks", icon="TIME")
        elif field.name in as_text and not getattr(settings, field.name, None):
            layout.label(text=f"{field.label}: a list of {len(as_text[field.name])}")
        elif field.kind == "target" and hasattr(settings, field.name) and not field.needs:
            layout.prop(settings, field.name)
            if getattr(settings, field.name) is None and settings.is_property_set(f"{field.name}_point"):
                layout.prop(settings, f"{field.name}_point", text="Or Point")
        else:
            draw_fields(layout, settings, [field], entry.character)


class MOTIONWRIGHT_PT_shot_options(SidebarPanel):
    bl_label = "Task Options"
    bl_parent_id = "MOTIONWRIGHT_PT_shot"
    bl_options = {"DEFAULT_CLOSED"}

    @classmethod
    def poll(cls, context: Any) -> bool:
        return lists.active_entry(context.scene, chosen_character(context)) is not None

    def draw(self, context: Any) -> None:
        entry = lists.active_entry(context.scene, chosen_character(context))
        fields = (
            each for each in lists.fields_in_list(entry.kind) if each.advanced and each.name not in _TIMING
        )
        _draw_settings(self.form(), context, entry, fields)


SHOT_PANELS: list[type] = [MOTIONWRIGHT_UL_tasks, MOTIONWRIGHT_PT_shot, MOTIONWRIGHT_PT_shot_options]
