"""The Regions panel: boxes that a route must jump, duck or crawl through, or keep out of."""

from typing import Any

from ..addon import regions
from .base import SidebarPanel
from .marking import draw_marks


class MOTIONWRIGHT_PT_regions(SidebarPanel):
    bl_label = "Regions"
    bl_options = {"DEFAULT_CLOSED"}

    @classmethod
    def poll(cls, context: Any) -> bool:
        return bool(context.scene.motionwright.task == "NAVIGATE")

    def draw(self, context: Any) -> None:
        active = context.view_layer.objects.active
        can_be_marked = active and active.type in regions.BOXED and active.select_get()
        draw_marks(self.layout, regions.REGIONS, active if can_be_marked else None)
        if (
            can_be_marked
            and regions.REGIONS.is_on(active)
            and active.type == "MESH"
            and not active.hide_render
        ):
            self.legend(("It is still an obstacle, unless", "it is disabled in renders"))
