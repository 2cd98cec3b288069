"""The list of collisions that the last scan found."""

from typing import Any

import bpy

from .base import SidebarPanel
from .sidebar import draw_message


class MOTIONWRIGHT_UL_collisions(bpy.types.UIList):
    def draw_item(  # type: ignore[override]
        self, _context: Any, layout: Any, _listing: Any, entry: Any, _icon: Any, _owner: Any, _active: Any
    ) -> None:
        row = layout.split(factor=0.8)
        icon = "CHECKMARK" if entry.mended else "CANCEL" if entry.reason else "ERROR"
        row.label(text=entry.name, icon=icon, translate=False)
        row.label(text=str(round(entry.frame)))


class MOTIONWRIGHT_PT_collisions(SidebarPanel):
    bl_label = "Collisions"
    bl_parent_id = "MOTIONWRIGHT_PT_task"

    @classmethod
    def poll(cls, context: Any) -> bool:
        return context.scene.motionwright.task == "CORRECT" and bool(
            context.window_manager.motionwright_collisions.entries
        )

    def draw(self, context: Any) -> None:
        listing = context.window_manager.motionwright_collisions
        self.layout.template_list(
            "MOTIONWRIGHT_UL_collisions", "", listing, "entries", listing, "active", rows=3
        )
        if 0 <= listing.active < len(listing.entries):
            entry = listing.entries[listing.active]
            outcome = " Mended." if entry.mended else f" {entry.reason}"
            draw_message(self.layout, context, f"{entry.text}.{outcome}", "INFO")
