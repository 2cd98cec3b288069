"""Panels for exports."""

from typing import Any

from ..addon.exports.settings import settings_of
from .base import SidebarPanel


class MOTIONWRIGHT_PT_export(SidebarPanel):
    bl_label = "Export"
    bl_options = {"DEFAULT_CLOSED"}

    def draw(self, context: Any) -> None:
        layout, settings = self.form(), settings_of(context.scene)
        layout.prop(settings, "path")
        layout.column(align=True).prop(settings, "formats")
        layout.operator("motionwright.export", icon="EXPORT")
        layout.operator("motionwright.measure", icon="DRIVER_DISTANCE")


EXPORT_PANELS: list[type] = [MOTIONWRIGHT_PT_export]
