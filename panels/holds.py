"""The Holds panel: what the character can stand on and hold."""

from typing import Any

from ..addon import hold_marks, overlay
from .base import SidebarPanel
from .marking import draw_marks, draw_show_row

_LEGEND = "Green: load-bearing", "Blue: pendent", "Yellow: hybrid", "Red: forbidden"


class MOTIONWRIGHT_PT_holds(SidebarPanel):
    bl_label = "Holds"
    bl_options = {"DEFAULT_CLOSED"}

    def draw(self, context: Any) -> None:
        active, is_shown = context.view_layer.objects.active, overlay.drawing.surfaces is not None
        draw_show_row(self.layout, hold_marks.HOLDS, is_shown)
        if is_shown:
            self.legend(_LEGEND)
        can_be_marked = active and active.type != "ARMATURE" and active.select_get()
        draw_marks(self.layout, hold_marks.HOLDS, active if can_be_marked else None)
