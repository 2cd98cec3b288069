"""The Goal panel, which writes tasks into the Shot panel's lists."""

from typing import Any

from ..addon import status
from .base import SidebarPanel


class MOTIONWRIGHT_PT_goal(SidebarPanel):
    bl_label = "Goal"
    bl_parent_id = "MOTIONWRIGHT_PT_shot"

    def draw(self, context: Any) -> None:
        layout: Any = self.layout
        settings = context.scene.motionwright_goal
        layout.prop(settings, "text", text="", placeholder="the cup is on the table")
        button = layout.row()
        button.enabled = bool(settings.text.strip()) and status.current.progress is None
        button.operator("motionwright.achieve", text="Achieve", icon="PLAY")


class MOTIONWRIGHT_PT_goal_options(SidebarPanel):
    bl_label = "Actions and Seed"
    bl_parent_id = "MOTIONWRIGHT_PT_goal"
    bl_options = {"DEFAULT_CLOSED"}

    def draw(self, context: Any) -> None:
        layout: Any = self.layout
        settings = context.scene.motionwright_goal
        layout.template_ID(settings, "actions", new="motionwright.new_actions", open="text.open")
        if settings.actions:
            layout.operator("motionwright.check_actions")
            self.legend(("Edit it in the Text Editor.",))
        layout.prop(settings, "seed")


GOAL_PANELS: list[type] = [MOTIONWRIGHT_PT_goal, MOTIONWRIGHT_PT_goal_options]
