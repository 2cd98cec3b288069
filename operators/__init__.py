"""Operators: they gather input, call the add-on, and report."""

import bpy

from ..addon.registration import register_classes, unregister_classes
from .add import (
    MOTIONWRIGHT_OT_add_mannequin,
    MOTIONWRIGHT_OT_add_robot_arm,
    MOTIONWRIGHT_OT_add_target,
    draw_add_menu,
)
from .behaviours import BEHAVIOUR_OPERATORS
from .character import CHARACTER_OPERATORS
from .crowd import CROWD_OPERATORS, draw_crowd_menu
from .exports import EXPORT_OPERATORS, draw_export_menu
from .fixtures import FIXTURE_OPERATORS, draw_fixture_menu
from .gaits import MOTIONWRIGHT_OT_clear_gaits, draw_gaits_menu
from .goals import GOAL_OPERATORS, draw_goal_menu
from .grasps import GRASP_OPERATORS
from .holds import HOLD_OPERATORS
from .plan import TASK_OPERATORS, draw_object_menu
from .regions import REGION_OPERATORS, draw_region_menu
from .reuse import REUSE_OPERATORS, draw_reuse_menu
from .rows import ROW_OPERATORS
from .shots import SHOT_OPERATORS, draw_shot_menu

_CLASSES = [
    MOTIONWRIGHT_OT_add_mannequin,
    MOTIONWRIGHT_OT_add_robot_arm,
    MOTIONWRIGHT_OT_add_target,
    *TASK_OPERATORS,
    *ROW_OPERATORS,
    *CHARACTER_OPERATORS,
    *HOLD_OPERATORS,
    *GRASP_OPERATORS,
    *REGION_OPERATORS,
    *REUSE_OPERATORS,
    MOTIONWRIGHT_OT_clear_gaits,
    *BEHAVIOUR_OPERATORS,
    *CROWD_OPERATORS,
    *SHOT_OPERATORS,
    *GOAL_OPERATORS,
    *FIXTURE_OPERATORS,
    *EXPORT_OPERATORS,
]
# Operator search lists only what is in a menu.
_MENU_ENTRIES = [
    (bpy.types.VIEW3D_MT_add, draw_add_menu),
    (bpy.types.VIEW3D_MT_object_animation, draw_object_menu),
    (bpy.types.VIEW3D_MT_object_animation, draw_reuse_menu),
    (bpy.types.VIEW3D_MT_object_animation, draw_gaits_menu),
    (bpy.types.VIEW3D_MT_object_animation, draw_region_menu),
    (bpy.types.VIEW3D_MT_object_animation, draw_crowd_menu),
    (bpy.types.VIEW3D_MT_object_animation, draw_shot_menu),
    (bpy.types.VIEW3D_MT_object_animation, draw_goal_menu),
    (bpy.types.VIEW3D_MT_object_animation, draw_fixture_menu),
    (bpy.types.VIEW3D_MT_object_animation, draw_export_menu),
    (bpy.types.VIEW3D_MT_pose, draw_object_menu),
    (bpy.types.VIEW3D_MT_pose, draw_reuse_menu),
]


def register() -> None:
    register_classes(_CLASSES)
    for menu, draw in _MENU_ENTRIES:
        menu.append(draw)


def unregister() -> None:
    for menu, draw in _MENU_ENTRIES:
        menu.remove(draw)
    unregister_classes(_CLASSES)
