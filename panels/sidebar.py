"""The Motionwright tab of the 3D viewport's sidebar."""

import textwrap
from typing import Any

import bpy

from ..addon import status, takes
from ..addon.field_widgets import draw_fields
from ..addon.properties import chosen_character
from ..addon.request import TASKS, option_fields
from ..addon.shots.lists import KINDS
from ..planning_core.fields import fields_of
from .base import SidebarPanel
from .crowd import draw_crowd, draw_crowd_options

_PIXELS_PER_LETTER, _MARGIN_PIXELS = 6.2, 75
_DRAWN_ELSEWHERE = ("mend", "experience", "until")  # as buttons, in a panel, and in the Shot panel
_USUAL = ("reach", "go", "move")
_COLUMNS = {
    "Travel": ("go", "traverse", "navigate", "crowd"),
    "Hands": ("reach", "move", "pick", "place", "give"),
    "Doors": ("open", "close", "unlock"),
    "Acting": ("wait", "look", "play", "correct"),
    "Physics": ("jump", "vault", "simulate", "optimize", "learn"),
}


class MOTIONWRIGHT_MT_tasks(bpy.types.Menu):
    """All kinds of task"""

    bl_label = "Tasks"

    def draw(self, context: Any) -> None:
        row = self.layout.row()
        for heading, kinds in _COLUMNS.items():
            column = row.column()
            column.label(text=heading)
            column.separator()
            for kind in kinds:
                column.prop_enum(context.scene.motionwright, "task", kind.upper())


class MOTIONWRIGHT_PT_task(SidebarPanel):
    bl_label = "Task"

    def draw(self, context: Any) -> None:
        layout, settings, character = self.form(), context.scene.motionwright, chosen_character(context)
        kind, tabs = settings.task.lower(), layout.row(align=True)
        tabs.use_property_split = False
        for each in _USUAL if kind in _USUAL else (*_USUAL[:-1], kind):
            tabs.prop_enum(settings, "task", each.upper())
        tabs.menu("MOTIONWRIGHT_MT_tasks", text="", icon="DOWNARROW_HLT")
        if kind == "crowd":
            draw_crowd(layout, context)
        else:
            row = layout.row(align=True)
            row.prop(settings, "character", placeholder=character.name if character else "", translate=False)
            if character is None:
                row.operator("motionwright.add_mannequin", text="", icon="ADD")
            fields = (
                each
                for each in fields_of(TASKS[kind])
                if not (each.advanced or each.name in _DRAWN_ELSEWHERE)
            )
            draw_fields(layout, getattr(settings, kind), fields, character)
        button: Any = layout.row(align=True)
        button.scale_y = 1.5
        if progress := status.current.progress:
            button.progress(factor=progress.fraction, text=progress.stage)
            layout.label(text="Esc cancels")
        else:
            if kind == "correct":
                for text, icon, mends in (("Scan", "VIEWZOOM", False), ("Mend", "PLAY", True)):
                    button.operator("motionwright.correct", text=text, icon=icon).mend = mends
            elif kind == "crowd":
                button.operator("motionwright.crowd", text="Preview", icon="HIDE_OFF").output = "POINTS"
                button.operator("motionwright.crowd", text="Bake", icon="PLAY")
            else:
                button.operator(f"motionwright.{kind}", text="Plan", icon="PLAY")
                if kind in KINDS:
                    button.operator("motionwright.list_task", text="", icon="NLA_PUSHDOWN")
            _draw_takes(layout, None if kind == "crowd" else character)
            if status.current.message:
                draw_message(
                    layout, context, status.current.message, "ERROR" if status.current.failed else "INFO"
                )


class MOTIONWRIGHT_PT_task_options(SidebarPanel):
    bl_label = "Options"
    bl_parent_id = "MOTIONWRIGHT_PT_task"
    bl_options = {"DEFAULT_CLOSED"}

    @classmethod
    def poll(cls, context: Any) -> bool:
        return bool(context.scene.motionwright.task != "CROWD")

    def draw(self, context: Any) -> None:
        kind = context.scene.motionwright.task.lower()
        fields = (
            each for each in fields_of(TASKS[kind]) if each.advanced and each.name not in _DRAWN_ELSEWHERE
        )
        draw_fields(self.form(), getattr(context.scene.motionwright, kind), fields, chosen_character(context))


class MOTIONWRIGHT_PT_task_output(SidebarPanel):
    bl_label = "Output and Obstacles"
    bl_parent_id = "MOTIONWRIGHT_PT_task"
    bl_options = {"DEFAULT_CLOSED"}

    def draw(self, context: Any) -> None:
        kind = context.scene.motionwright.task.lower()
        if kind == "crowd":
            draw_crowd_options(self.form(), context)
        else:
            draw_fields(self.form(), getattr(context.scene.motionwright, kind), option_fields(kind), None)


class MOTIONWRIGHT_PT_overlay(SidebarPanel):
    bl_label = "Overlay"
    bl_options = {"DEFAULT_CLOSED"}

    def draw(self, context: Any) -> None:
        self.layout.prop(context.scene.motionwright, "show_path")
        self.layout.prop(context.scene.motionwright, "show_capsules")


def _draw_takes(layout: bpy.types.UILayout, character: bpy.types.Object | None) -> None:
    if character and (actions := takes.takes_of(character)):
        row = layout.row(align=True)
        for number, action in enumerate(actions, 1):
            playing = action == character.animation_data.action
            button: Any = row.operator("motionwright.show_take", text=str(number), depress=playing)
            button.number = number
        layout.operator("motionwright.keep_take", icon="CHECKMARK")


def draw_message(layout: bpy.types.UILayout, context: bpy.types.Context, message: str, icon: Any) -> None:
    """Labels do not wrap, so a message is broken into lines that fit the sidebar."""
    pixels = context.region.width / (context.preferences.system.ui_scale or 1) - _MARGIN_PIXELS
    column = layout.box().column(align=True)
    column.scale_y = 0.85
    for index, line in enumerate(textwrap.wrap(message, max(int(pixels / _PIXELS_PER_LETTER), 12))):
        column.label(text=line, icon="BLANK1" if index else icon, translate=False)
