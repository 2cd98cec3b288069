"""The Character panel: what was found in the rig, and the user's corrections to it."""

from typing import Any

import bpy

from ..addon import overlay, setups, status
from ..addon.properties import chosen_character
from ..addon.setup_properties import corrections, label
from ..planning_core.body.vocabulary import LIMITS, PADDED_PARTS, ROLES
from .base import SidebarPanel
from .sidebar import draw_message


class MOTIONWRIGHT_MT_presets(bpy.types.Menu):
    bl_label = "Presets"

    def draw(self, _: bpy.types.Context) -> None:
        for name in setups.preset_names():
            button: Any = self.layout.operator("motionwright.load_preset", text=name, translate=False)
            button.name = name
        self.layout.separator()
        self.layout.operator_context = "INVOKE_DEFAULT"
        self.layout.operator("motionwright.save_preset", icon="ADD")
        self.layout.operator("motionwright.reset_setup", icon="LOOP_BACK")


class MOTIONWRIGHT_PT_character(SidebarPanel):
    bl_label = "Character"
    bl_options = {"DEFAULT_CLOSED"}

    def draw(self, context: Any) -> None:
        row, character = self.layout.row(), chosen_character(context)
        row.operator("motionwright.check", text="Check", icon="VIEWZOOM")
        row.menu("MOTIONWRIGHT_MT_presets")
        if character and character.name == status.current.checked:
            for finding in status.current.findings:
                draw_message(self.layout, context, finding, "ERROR")
            if not status.current.findings:
                draw_message(self.layout, context, "Nothing is wrong.", "CHECKMARK")


class Section(SidebarPanel):
    bl_parent_id = "MOTIONWRIGHT_PT_character"
    bl_options = {"DEFAULT_CLOSED"}

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        return chosen_character(context) is not None

    def draw_bones(self, context: Any, section: str) -> None:
        column, corrected = self.form().column(align=True), corrections(section)
        for role in ROLES:
            icon: Any = "PINNED" if role in corrected else "BONE_DATA"
            column.prop_search(
                context.scene.motionwright_editor,
                f"{section}_{role}",
                chosen_character(context).data,
                "bones",
                icon=icon,
            )


class MOTIONWRIGHT_PT_mapping(Section):
    bl_label = "Mapping"

    def draw(self, context: Any) -> None:
        if overlay.drawing.character != chosen_character(context).name:
            self.layout.label(text="Press Check to see what is found")
        self.draw_bones(context, "bones")


class MOTIONWRIGHT_PT_controls(Section):
    bl_label = "Controls"

    def draw(self, context: Any) -> None:
        self.layout.label(text="Only needed if keys have no effect")
        self.draw_bones(context, "controls")


class MOTIONWRIGHT_PT_limits(Section):
    bl_label = "Limits"

    def draw(self, context: Any) -> None:
        column = self.layout.column(align=True)
        for name in LIMITS:
            halves = column.split(factor=0.48)
            halves.label(text=label(name))
            halves.row(align=True).prop(context.scene.motionwright_editor, f"limits_{name}", text="")


class MOTIONWRIGHT_PT_capsules(Section):
    bl_label = "Capsules"

    def draw(self, context: Any) -> None:
        self.form().prop(context.scene.motionwright, "show_capsules", text="Show")
        self.layout.label(text="Added thickness in centimetres")
        column = self.layout.column(align=True)
        for part in PADDED_PARTS:
            column.prop(context.scene.motionwright_editor, f"padding_{part}")


CHARACTER_PANELS = [MOTIONWRIGHT_MT_presets, MOTIONWRIGHT_PT_character, *Section.__subclasses__()]
