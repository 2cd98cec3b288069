"""The Regions panel: boxes that a route must jump, duck or crawl through, or keep out of."""

from typing import Any

from ..addon import regions
from ..planning_core.errors import InputError
from .base import SidebarPanel


class MOTIONWRIGHT_PT_regions(SidebarPanel):
    bl_label = "Regions"
    bl_options = {"DEFAULT_CLOSED"}

    @classmethod
    def poll(cls, context: Any) -> bool:
        return bool(context.scene.motionwright.task == "NAVIGATE")

    def draw(self, context: Any) -> None:
        layout, active = self.layout, context.view_layer.objects.active
        layout.operator_menu_enum("motionwright.add_region", "passage", text="Add at Cursor", icon="ADD")
        if not (active and active.type in regions.BOXED and active.select_get()):
            return
        try:
            passage = regions.passage_of(active)
        except InputError:
            passage = "unknown"
        row = layout.split(factor=0.45)
        row.label(text=active.name, translate=False)
        row.operator_menu_enum("motionwright.set_region", "passage", text=passage.title())
        if passage != regions.AUTOMATIC and active.type == "MESH" and not active.hide_render:
            self.legend(("It is still an obstacle, unless", "it is disabled in renders"))
