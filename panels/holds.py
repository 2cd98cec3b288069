"""The Holds panel: what the character can stand on and hold."""

from typing import Any

from ..addon import hold_marks, overlay
from ..planning_core.errors import InputError
from .base import SidebarPanel

_LEGEND = "Green: load-bearing", "Blue: pendent", "Yellow: hybrid", "Red: forbidden"


class MOTIONWRIGHT_PT_holds(SidebarPanel):
    bl_label = "Holds"
    bl_options = {"DEFAULT_CLOSED"}

    def draw(self, context: Any) -> None:
        layout, is_shown = self.layout, overlay.drawing.surfaces is not None
        row = layout.row(align=True)
        row.operator("motionwright.show_holds", text="Refresh" if is_shown else "Show Holds", icon="HIDE_OFF")
        if is_shown:
            row.operator("motionwright.hide_holds", text="", icon="X")
            self.legend(_LEGEND)
        layout.operator_menu_enum("motionwright.add_hold", "use", text="Add at Cursor", icon="ADD")
        active = context.view_layer.objects.active
        if active and active.type != "ARMATURE" and active.select_get():
            try:
                use = hold_marks.use_of(active).replace("_", "-").title()
            except InputError:
                use = "Unknown"
            row = layout.split(factor=0.45)
            row.label(text=active.name, translate=False)
            row.operator_menu_enum("motionwright.set_hold", "use", text=use)
