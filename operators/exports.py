"""Operators for exports."""

from collections.abc import Sequence
from typing import Any

import bpy

from ..addon.exports.settings import formats_property, settings_of
from ..addon.launch import prepare
from ..addon.properties import chosen_character
from ..addon.registration import props
from ..addon.versions import RELATIVE_PATH
from ..planning_core.errors import InputError
from ..planning_core.progress import Steps
from .stepped import SteppedOperator


class MOTIONWRIGHT_OT_export(SteppedOperator):
    bl_idname, bl_label = "motionwright.export", "Export Motion"
    bl_description = "Write the scene's range as it plays. Files of the same names are replaced"

    filepath: props.StringProperty(subtype="FILE_PATH", options={"SKIP_SAVE", *RELATIVE_PATH})
    formats: formats_property()

    def steps(self, context: bpy.types.Context, responsive: bool) -> Steps[Any]:
        yield from prepare(responsive)
        from ..addon.exports import writing

        own, stored = self.properties, settings_of(bpy.context.scene)
        if own.is_property_set("formats", ghost=False):
            formats = list(own.formats)
        else:  # a path that is given says its own format
            formats = None if own.filepath else list(stored.formats)
        return (yield from writing.export(own.filepath or stored.path, formats))

    def outcome(self, result: Any) -> tuple[str, Sequence[str]]:
        return f"Wrote {', '.join(each.name for each in result.files)}.", result.warnings


class MOTIONWRIGHT_OT_measure(SteppedOperator):
    bl_idname, bl_label = "motionwright.measure", "Measure Motion"
    bl_description = "Find the character's clearance and foot slip over the scene's range"

    def steps(self, context: bpy.types.Context, responsive: bool) -> Steps[dict[str, Any]]:
        yield from prepare(responsive)
        from ..addon.exports import measuring

        if (character := chosen_character(bpy.context)) is None:
            raise InputError("There is no character to measure. Choose one in the Task panel.")
        return (yield from measuring.measure_character(character))

    def outcome(self, result: dict[str, Any]) -> tuple[str, Sequence[str]]:
        missing = result["unmeasured"]
        clearance = missing.get("clearance") or (
            f'Clearance {100 * result["clearance"]:.1f} cm, to "{result["clearance_obstacle"]}" '
            f"on frame {result['clearance_frame']}."
        )
        slip = missing.get("foot_slip") or f"Foot slip {result['foot_slip']:.1f} cm/s."
        return " ".join(dict.fromkeys([clearance, slip])), ()


EXPORT_OPERATORS: list[type] = [MOTIONWRIGHT_OT_export, MOTIONWRIGHT_OT_measure]


def draw_export_menu(menu: bpy.types.Menu, _: bpy.types.Context) -> None:
    for operator in EXPORT_OPERATORS:
        menu.layout.operator(operator.bl_idname)  # type: ignore[attr-defined]
