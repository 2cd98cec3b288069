"""What the Holds, Grasps and Regions panels share."""

import bpy

from ..addon.marks import Marking
from ..planning_core.errors import InputError


def draw_show_row(layout: bpy.types.UILayout, marking: Marking, is_shown: bool) -> None:
    row, noun = layout.row(align=True), marking.noun
    text = "Refresh" if is_shown else f"Show {noun.title()}s"
    row.operator(f"motionwright.show_{noun}s", text=text, icon="HIDE_OFF")
    if is_shown:
        row.operator(f"motionwright.hide_{noun}s", text="", icon="X")


def draw_marks(layout: bpy.types.UILayout, marking: Marking, obj: bpy.types.Object | None) -> None:
    """Offer to add a mark, and to change that of an object if there is one."""
    layout.operator_menu_enum(
        f"motionwright.add_{marking.noun}", marking.field, text="Add at Cursor", icon="ADD"
    )
    if obj is None:
        return
    try:
        choice = marking.read(obj).replace("_", "-").title()
    except InputError:
        choice = "Unknown"
    row = layout.split(factor=0.45)
    row.label(text=obj.name, translate=False)
    row.operator_menu_enum(f"motionwright.set_{marking.noun}", marking.field, text=choice)
