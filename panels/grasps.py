"""The Grasps panel: how the object can be taken."""

from typing import Any

from ..addon import grasp_marks, overlay
from .base import SidebarPanel
from .marking import draw_marks, draw_show_row

_LEGEND = "Green: power", "Yellow: handle", "Blue: pinch", "Purple: two-handed", "White: pinned"


class MOTIONWRIGHT_PT_grasps(SidebarPanel):
    bl_label = "Grasps"
    bl_options = {"DEFAULT_CLOSED"}

    def draw(self, context: Any) -> None:
        active, is_shown = context.view_layer.objects.active, bool(overlay.drawing.grasped)
        draw_show_row(self.layout, grasp_marks.GRASPS, is_shown)
        if is_shown:
            self.legend(_LEGEND)
        can_be_marked = active and grasp_marks.is_marker(active) and active.select_get()
        draw_marks(self.layout, grasp_marks.GRASPS, active if can_be_marked else None)
