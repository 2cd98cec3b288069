"""Operators for fixtures."""

import bpy

FIXTURE_OPERATORS: list[type] = []


def draw_fixture_menu(menu: bpy.types.Menu, _: bpy.types.Context) -> None:
    for operator in FIXTURE_OPERATORS:
        menu.layout.operator(operator.bl_idname)  # type: ignore[attr-defined]
