"""Operators that add a mannequin or a target."""

from typing import Any

import bpy
from mathutils import Matrix, Vector

from ..addon.api import add_mannequin, add_robot_arm
from ..addon.properties import chosen_character
from ..addon.registration import props
from ..addon.request import all_fields
from .selection import select_alone

_IN_FRONT = {"reach": (-0.1, -0.28, 0.75), "look": (0.5, -0.8, 0.9)}  # in heights; else on the ground


class MOTIONWRIGHT_OT_add_mannequin(bpy.types.Operator):
    """Add a skinned figure that is ready to plan with"""

    bl_idname = "motionwright.add_mannequin"
    bl_label = "Motionwright Mannequin"
    bl_options = {"REGISTER", "UNDO"}

    height: props.FloatProperty(
        name="Height",
        description="From sole to crown",
        default=1.8,
        min=0.01,
        max=1000,
        soft_max=3,
        unit="LENGTH",
    )

    def execute(self, context: Any) -> set[Any]:
        add_mannequin(height=max(self.height, 0.01), location=context.scene.cursor.location[:])
        return {"FINISHED"}


class MOTIONWRIGHT_OT_add_robot_arm(bpy.types.Operator):
    """Add a six-axis robot arm that is ready to plan with"""

    bl_idname = "motionwright.add_robot_arm"
    bl_label = "Motionwright Robot Arm"
    bl_options = {"REGISTER", "UNDO"}

    def execute(self, context: Any) -> set[Any]:
        add_robot_arm(location=context.scene.cursor.location[:])
        return {"FINISHED"}


def _first_place(context: Any, kind: str) -> Vector:
    """A new character stands on the cursor, and a target between its feet is neither seen nor of any use."""
    cursor, character = context.scene.cursor.location, chosen_character(context)
    if character is None or not character.pose or not len(character.pose.bones):
        return cursor
    matrix = character.matrix_world
    height = max((matrix @ bone.head).z for bone in character.pose.bones) - cursor.z
    if (matrix.translation - cursor).length > 0.05 * height:
        return cursor
    heading = Matrix.Rotation(matrix.to_euler().z, 3, "Z")
    return cursor + height * (heading @ Vector(_IN_FRONT.get(kind, (0, -1, 0))))


class MOTIONWRIGHT_OT_add_target(bpy.types.Operator):
    """Add an Empty as the target or goal: at the 3D cursor, or in front of a character that stands on it"""

    bl_idname = "motionwright.add_target"
    bl_label = "Add Target"
    bl_options = {"REGISTER", "UNDO"}

    def execute(self, context: Any) -> set[Any]:
        settings = context.scene.motionwright
        kind = "reroute" if settings.task == "CROWD" else settings.task.lower()
        if (field := next((each for each in all_fields(kind) if each.kind == "target"), None)) is None:
            return {"CANCELLED"}
        target = bpy.data.objects.new(field.label, None)
        target.empty_display_type, target.empty_display_size = "ARROWS", 0.1
        target.location = _first_place(context, kind)
        if thing := getattr(getattr(settings, kind), "object", None):  # or the goal would turn it
            target.rotation_euler = thing.matrix_world.to_euler()
        context.collection.objects.link(target)
        setattr(getattr(settings, kind), field.name, target)
        select_alone(context, target, activate=False)
        return {"FINISHED"}


def draw_add_menu(menu: bpy.types.Menu, _: bpy.types.Context) -> None:
    menu.layout.separator()
    menu.layout.operator(MOTIONWRIGHT_OT_add_mannequin.bl_idname, icon="OUTLINER_OB_ARMATURE")
    menu.layout.operator(MOTIONWRIGHT_OT_add_robot_arm.bl_idname, icon="CON_KINEMATIC")
