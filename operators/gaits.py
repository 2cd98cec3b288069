"""Operators for the gaits that a creature has learned."""

from typing import Any

import bpy

from ..addon.physics import gaits
from ..addon.properties import chosen_character


class MOTIONWRIGHT_OT_clear_gaits(bpy.types.Operator):
    """Forget all the gaits that the creature has learned, and the trials that led to them"""

    bl_idname = "motionwright.clear_gaits"
    bl_label = "Forget Gaits"
    bl_options = {"REGISTER", "UNDO"}

    @classmethod
    def poll(cls, context: Any) -> bool:
        return (character := chosen_character(context)) is not None and not character.library

    def execute(self, context: Any) -> set[Any]:
        character: Any = chosen_character(context)
        gaits.store(character, None)
        return {"FINISHED"}


def draw_gaits_menu(menu: bpy.types.Menu, _: bpy.types.Context) -> None:
    menu.layout.operator(MOTIONWRIGHT_OT_clear_gaits.bl_idname)
