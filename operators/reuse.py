"""Operators that switch the live preview, and clear a character's experience."""

from typing import Any

import bpy

from ..addon import experience, preview
from ..addon.properties import chosen_character


class MOTIONWRIGHT_OT_preview(bpy.types.Operator):
    """Show the sidebar's reach or route while you move its target or an obstacle, or stop that"""

    bl_idname = "motionwright.preview"
    bl_label = "Live Preview"

    def execute(self, _: Any) -> set[Any]:
        if preview.is_on():
            preview.stop()
        else:
            preview.start()
        return {"FINISHED"}


class MOTIONWRIGHT_OT_clear_experience(bpy.types.Operator):
    """Forget the reaches that the character has learned"""

    bl_idname = "motionwright.clear_experience"
    bl_label = "Clear Experience"
    bl_options = {"REGISTER", "UNDO"}

    @classmethod
    def poll(cls, context: Any) -> bool:
        return (character := chosen_character(context)) is not None and not character.library

    def execute(self, context: Any) -> set[Any]:
        character: Any = chosen_character(context)
        experience.clear(character)
        return {"FINISHED"}


REUSE_OPERATORS = [MOTIONWRIGHT_OT_preview, MOTIONWRIGHT_OT_clear_experience]


def draw_reuse_menu(menu: bpy.types.Menu, _: bpy.types.Context) -> None:
    for operator in REUSE_OPERATORS:
        menu.layout.operator(operator.bl_idname)
