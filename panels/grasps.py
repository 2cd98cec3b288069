"""The Grasps panel: how the object can be taken."""

from typing import Any

from ..addon import grasp_marks, overlay
from ..planning_core.errors import InputError
from .base import SidebarPanel

_LEGEND = "Green: power", "Yellow: handle", "Blue: pinch", "Purple: two-handed", "White: pinned"


class MOTIONWRIGHT_PT_grasps(SidebarPanel):
    bl_label = "Grasps"
    bl_options = {"DEFAULT_CLOSED"}

    def draw(self, context: Any) -> None:
        layout, is_shown = self.layout, bool(overlay.drawing.grasped)
        row = layout.row(align=True)
        row.operator(
            "motionwright.show_grasps", text="Refresh" if is_shown else "Show Grasps", icon="HIDE_OFF"
        )
        if is_shown:
            row.operator("motionwright.hide_grasps", text="", icon="X")
            self.legend(_LEGEND)
        layout.operator_menu_enum("motionwright.add_grasp", "use", text="Add at Cursor", icon="ADD")
        active = context.view_layer.objects.active
        if active and grasp_marks.is_marker(active) and active.select_get():
            try:
                use = str(grasp_marks.use_of(active)).title()
            except InputError:
                use = "Unknown"
            row = layout.split(factor=0.45)
            row.label(text=active.name, translate=False)
            row.operator_menu_enum("motionwright.set_grasp", "use", text=use)
