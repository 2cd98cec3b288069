"""Operators for exports."""

import bpy

EXPORT_OPERATORS: list[type] = []


def draw_export_menu(menu: bpy.types.Menu, _: bpy.types.Context) -> None:
    for operator in EXPORT_OPERATORS:
        menu.layout.operator(operator.bl_idname)  # type: ignore[attr-defined]
