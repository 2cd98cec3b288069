"""Operators on the chosen character: its check, its presets and its takes."""

from typing import Any

import bpy

from ..addon import api, setups, status
from ..addon.properties import chosen_character, refresh_capsules
from ..addon.registration import props
from ..planning_core.errors import MotionwrightError


class CharacterOperator(bpy.types.Operator):
    bl_options = {"UNDO"}

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        return chosen_character(context) is not None

    def act(self, character: bpy.types.Object) -> None:
        raise NotImplementedError

    def execute(self, context: Any) -> set[Any]:
        try:
            self.act(chosen_character(context))
        except MotionwrightError as error:
            self.report({"ERROR"}, str(error))
            return {"CANCELLED"}
        refresh_capsules(context.scene.motionwright, context)
        status.redraw("UI", "WINDOW")
        return {"FINISHED"}


class MOTIONWRIGHT_OT_check(CharacterOperator):
    """Map the character, and say what would keep it from being planned well"""

    bl_idname = "motionwright.check"
    bl_label = "Check Character"
    bl_options = set()

    def act(self, character: bpy.types.Object) -> None:
        status.current.checked, status.current.findings = character.name, tuple(api.check(character))
        for finding in status.current.findings:
            self.report({"WARNING"}, finding)


class MOTIONWRIGHT_OT_reset_setup(CharacterOperator):
    """Forget all corrections to this character"""

    bl_idname = "motionwright.reset_setup"
    bl_label = "Reset Setup"

    def act(self, character: bpy.types.Object) -> None:
        api.set_setup(character, {})


class MOTIONWRIGHT_OT_save_preset(CharacterOperator):
    """Save this character's corrections, for use on similar rigs. A preset of the same name is replaced"""

    bl_idname = "motionwright.save_preset"
    bl_label = "Save Preset"
    bl_options = set()

    name: props.StringProperty(name="Name", description="Of the preset", options={"SKIP_SAVE"})

    def invoke(self, context: bpy.types.Context, _: bpy.types.Event) -> set[Any]:
        self.name = self.name or chosen_character(context).name
        return context.window_manager.invoke_props_dialog(self)

    def act(self, character: bpy.types.Object) -> None:
        setups.save_preset(self.name, api.get_setup(character))


class MOTIONWRIGHT_OT_load_preset(CharacterOperator):
    """Replace this character's corrections with saved ones"""

    bl_idname = "motionwright.load_preset"
    bl_label = "Load Preset"

    name: props.StringProperty(name="Name", description="Of the preset", options={"SKIP_SAVE"})

    def act(self, character: bpy.types.Object) -> None:
        api.set_setup(character, setups.load_preset(self.name))


class MOTIONWRIGHT_OT_show_take(CharacterOperator):
    """Play this take"""

    bl_idname = "motionwright.show_take"
    bl_label = "Show Take"

    number: props.IntProperty(name="Take", default=1, min=1)

    def act(self, character: bpy.types.Object) -> None:
        api.show_take(character, self.number)


class MOTIONWRIGHT_OT_keep_take(CharacterOperator):
    """Keep the take that is playing, and delete the others"""

    bl_idname = "motionwright.keep_take"
    bl_label = "Keep This Take"

    def act(self, character: bpy.types.Object) -> None:
        api.keep_take(character)


CHARACTER_OPERATORS = CharacterOperator.__subclasses__()
