"""Operators for goals."""

import bpy

GOAL_OPERATORS: list[type] = []


def draw_goal_menu(menu: bpy.types.Menu, _: bpy.types.Context) -> None:
    for operator in GOAL_OPERATORS:
        menu.layout.operator(operator.bl_idname)  # type: ignore[attr-defined]
