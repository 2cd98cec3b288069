"""The live preview of a reach or a route, and what the character has learned."""

from collections import Counter
from typing import Any

from ..addon import experience, ghost, preview
from ..addon.properties import chosen_character
from ..planning_core.errors import InputError
from .base import SidebarPanel
from .sidebar import draw_message


class ReachPanel(SidebarPanel):
    bl_parent_id = "MOTIONWRIGHT_PT_task"

    @classmethod
    def poll(cls, context: Any) -> bool:
        return bool(context.scene.motionwright.task == "REACH")


class MOTIONWRIGHT_PT_preview(ReachPanel):
    bl_label = "Live Preview"
    bl_options = {"HIDE_HEADER"}

    @classmethod
    def poll(cls, context: Any) -> bool:
        return preview.is_on() or context.scene.motionwright.task in ("REACH", "NAVIGATE")

    def draw(self, context: Any) -> None:
        is_on = preview.is_on()
        self.layout.operator("motionwright.preview", icon="HIDE_OFF" if is_on else "HIDE_ON", depress=is_on)
        if is_on:
            draw_message(self.layout, context, ghost.sight.message, "ERROR" if ghost.sight.failed else "INFO")
            if context.scene.motionwright.task == "NAVIGATE":
                self.legend(tuple(f"{name}: {kind}" for kind, (name, _) in ghost.ROUTE_COLOURS.items()))


class MOTIONWRIGHT_PT_experience(ReachPanel):
    bl_label = "Experience"
    bl_options = {"DEFAULT_CLOSED"}

    def draw(self, context: Any) -> None:
        layout, character = self.layout, chosen_character(context)
        layout.prop(context.scene.motionwright.reach, "experience", expand=True)
        if character is None:
            return
        try:
            hands = Counter(each.hand for each in experience.read_lessons(character))
        except InputError as error:
            draw_message(layout, context, str(error), "ERROR")
        else:
            counts = ", ".join(f"{count} {hand}" for hand, count in sorted(hands.items()))
            layout.label(text=f"Learned: {counts}" if hands else "Nothing learned yet")
            if not hands:
                return
        layout.operator("motionwright.clear_experience", icon="TRASH")


REUSE_PANELS = [MOTIONWRIGHT_PT_preview, MOTIONWRIGHT_PT_experience]
