"""The Doors and Drawers panel: what the active object is taken for."""

from typing import Any

from ..addon.fixtures import marks
from ..planning_core.errors import InputError
from .base import SidebarPanel


class MOTIONWRIGHT_PT_fixtures(SidebarPanel):
    bl_label = "Doors and Drawers"
    bl_options = {"DEFAULT_CLOSED"}

    def draw(self, context: Any) -> None:
        layout, active = self.layout, context.view_layer.objects.active
        if active is None or active.type == "ARMATURE":
            self.legend(("Select the part that moves.",))
            return
        try:
            said, kind = marks.stored(active), marks.kind_of(active)
            text = kind.title() if kind != "none" else "Neither" if said else "Not Set"
        except InputError:
            said, text = {}, "Unknown"
        row = layout.split(factor=0.55)
        row.label(text=active.name, translate=False)
        row.label(text=text, icon="LOCKED" if said.get("locked") else "NONE")
        row = layout.row(align=True)
        row.operator("motionwright.set_fixture", text="Set...")
        row.operator("motionwright.describe_fixture", text="Describe")


FIXTURE_PANELS: list[type] = [MOTIONWRIGHT_PT_fixtures]
