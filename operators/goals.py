"""Operators for goals."""

from collections.abc import Sequence
from typing import Any

import bpy

from ..addon.goals import achieving, stored
from ..addon.registration import props
from ..addon.shots import watching
from ..addon.shots.result import ShotResult
from ..planning_core.progress import Steps
from .shots import ListOperator
from .stepped import SteppedOperator


class MOTIONWRIGHT_OT_achieve(SteppedOperator):
    bl_idname, bl_label = "motionwright.achieve", "Achieve Goal"
    bl_description = "Write and plan the tasks that make the goal true, after those that the lists have"
    bl_options = {"UNDO"}

    goal: props.StringProperty(
        name="Goal",
        description="How things are to end. Without it, the sidebar's goal",
        options={"SKIP_SAVE"},
    )
    seed: props.IntProperty(
        name="Seed", description="Without it, the sidebar's", min=0, options={"SKIP_SAVE"}
    )

    def steps(self, context: bpy.types.Context, responsive: bool) -> Steps[ShotResult]:
        own: Any = self.properties
        sidebar = stored.settings_of(context.scene)
        seed = own.seed if own.is_property_set("seed") else sidebar.seed
        return achieving.achieve(own.goal or sidebar.text, None, seed, responsive)

    def outcome(self, result: ShotResult) -> tuple[str, Sequence[str]]:
        watching.look_soon()
        count, (first, last) = sum(each["replanned"] for each in result.tasks), result.frames
        tally = f"The goal holds. Planned {count} of {len(result.tasks)} tasks in {result.seconds:.1f} s."
        return f"{tally} Frames {first} to {last}.", result.warnings


class MOTIONWRIGHT_OT_new_actions(ListOperator):
    bl_idname, bl_label = "motionwright.new_actions", "New Text of Actions"
    bl_description = "Start a text for actions of your own, to be edited in the Text Editor"

    def change(self, context: Any) -> None:
        stored.settings_of(context.scene).actions = None
        self.report({"INFO"}, f'Edit "{stored.own_text(context.scene).name}" in the Text Editor.')


class MOTIONWRIGHT_OT_check_actions(ListOperator):
    bl_idname, bl_label = "motionwright.check_actions", "Check Actions"
    bl_description = "Read the text of actions, and say what is wrong with it"
    bl_options = {"REGISTER"}

    def change(self, context: Any) -> None:
        names = ", ".join(f'"{each.name}"' for each in stored.declared(context.scene)[0])
        self.report({"INFO"}, f"The actions are {names}." if names else "The text declares no action.")


GOAL_OPERATORS: list[type] = [
    MOTIONWRIGHT_OT_achieve,
    MOTIONWRIGHT_OT_new_actions,
    MOTIONWRIGHT_OT_check_actions,
]


def draw_goal_menu(menu: bpy.types.Menu, _: bpy.types.Context) -> None:
    menu.layout.operator_context = "INVOKE_DEFAULT"
    menu.layout.operator(MOTIONWRIGHT_OT_achieve.bl_idname)
