"""Operators that add regions, and change what they admit."""

from typing import Any

import bpy

from ..addon import regions
from ..addon.registration import props
from .marking import AUTOMATIC_ITEM, mark_all
from .selection import select_alone

PASSAGE_ITEMS = [
    ("JUMP", "Jump", "A route crosses it only in the air"),
    ("DUCK", "Duck", "A route crosses it only ducked"),
    ("CRAWL", "Crawl", "A route crosses it only on hands and knees"),
    ("FORBIDDEN", "Forbidden", "A route keeps out of it"),
]


class MOTIONWRIGHT_OT_add_region(bpy.types.Operator):
    """Add a box at the 3D cursor that a navigating character must jump, duck or crawl through, or avoid"""

    bl_idname = "motionwright.add_region"
    bl_label = "Add Region"
    bl_options = {"REGISTER", "UNDO"}

    passage: props.EnumProperty(name="Passage", items=PASSAGE_ITEMS, default="FORBIDDEN")

    def execute(self, context: Any) -> set[Any]:
        scene = context.scene
        marker = regions.add_region(scene, context.collection, scene.cursor.location, self.passage)
        select_alone(context, marker)
        return {"FINISHED"}


class MOTIONWRIGHT_OT_set_region(bpy.types.Operator):
    """Say how a navigating character may pass the boxes of the selected meshes and Empties"""

    bl_idname = "motionwright.set_region"
    bl_label = "Set Regions"
    bl_options = {"REGISTER", "UNDO"}

    passage: props.EnumProperty(name="Passage", items=[AUTOMATIC_ITEM, *PASSAGE_ITEMS])

    @classmethod
    def poll(cls, context: Any) -> bool:
        return any(obj.type in regions.BOXED for obj in context.view_layer.objects.selected)

    def execute(self, context: Any) -> set[Any]:
        chosen = [obj for obj in context.view_layer.objects.selected if obj.type in regions.BOXED]
        return {"FINISHED" if mark_all(self, chosen, regions.set_region, self.passage) else "CANCELLED"}


REGION_OPERATORS = [MOTIONWRIGHT_OT_add_region, MOTIONWRIGHT_OT_set_region]


def draw_region_menu(menu: bpy.types.Menu, _: bpy.types.Context) -> None:
    for operator in REGION_OPERATORS:
        menu.layout.operator_menu_enum(operator.bl_idname, "passage")
