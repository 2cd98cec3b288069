"""Operators for shots."""

import bpy

SHOT_OPERATORS: list[type] = []


def draw_shot_menu(menu: bpy.types.Menu, _: bpy.types.Context) -> None:
    for operator in SHOT_OPERATORS:
        menu.layout.operator(operator.bl_idname)  # type: ignore[attr-defined]
