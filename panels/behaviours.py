"""The scene's clips, and the state machine that is made of them."""

from typing import Any

import bpy

from ..addon.behaviours import library_of
from ..planning_core.navigation.edits import STRIDING
from .base import SidebarPanel
from .sidebar import draw_message


class MOTIONWRIGHT_UL_clips(bpy.types.UIList):
    def draw_item(  # type: ignore[override]
        self, _context: Any, layout: Any, _library: Any, clip: Any, _icon: Any, _owner: Any, _active: Any
    ) -> None:
        row = layout.split(factor=0.55, align=True)
        row.active = clip.role != "unused"
        name = clip.action.name if clip.action else clip.name
        row.label(text=name, icon="FILE" if clip.file else "ACTION", translate=False)
        row = row.row(align=True)
        row.prop(clip, "role", text="")
        row.prop(clip, "mirror", text="", icon="MOD_MIRROR")


class MOTIONWRIGHT_UL_behaviours(bpy.types.UIList):
    def draw_item(  # type: ignore[override]
        self, _context: Any, layout: Any, _library: Any, behaviour: Any, _icon: Any, _owner: Any, _active: Any
    ) -> None:
        layout.prop(behaviour, "enabled", text="")
        row = layout.split(factor=0.5)
        row.active = behaviour.enabled
        row.label(text=behaviour.name, translate=False)
        row.label(text=f"{_gait(behaviour, 'source')} → {_gait(behaviour, 'target')}", translate=False)


def _gait(behaviour: Any, end: str) -> str:
    proposed = getattr(behaviour, f"proposed_{end}")
    return str(getattr(behaviour, end) if proposed in STRIDING else proposed)


class MOTIONWRIGHT_PT_behaviours(SidebarPanel):
    bl_label = "Behaviours"
    bl_options = {"DEFAULT_CLOSED"}

    @classmethod
    def poll(cls, context: Any) -> bool:
        return bool(context.scene.motionwright.task == "NAVIGATE")

    def draw(self, context: Any) -> None:
        layout, library = self.layout, library_of(context.scene)
        row = layout.row(align=True)
        row.operator("motionwright.add_clip_files", text="BVH Files", icon="FILE_FOLDER")
        row.operator("motionwright.add_clip_action", text="Action", icon="ACTION")
        if len(library.clips):
            _draw_clips(layout, context, library)
        else:
            self.legend(("Without clips, all is built in.",))
        row = layout.row(align=True)
        row.operator("motionwright.analyse_clips", text="Analyse", icon="VIEWZOOM")
        if len(library.clips) or len(library.behaviours):
            row.operator("motionwright.remove_clip", text="", icon="TRASH").all = True
        if len(library.behaviours):
            _draw_behaviours(layout, library)


def _draw_clips(layout: Any, context: bpy.types.Context, library: Any) -> None:
    layout.template_list("MOTIONWRIGHT_UL_clips", "", library, "clips", library, "active_clip", rows=3)
    if 0 <= library.active_clip < len(library.clips):
        clip, row = library.clips[library.active_clip], layout.row(align=True)
        row.prop(clip, "file" if clip.file else "armature", text="" if clip.file else "Played By")
        row.operator("motionwright.remove_clip", text="", icon="REMOVE")
        if library.is_analysed:
            draw_message(layout, context, clip.finding, "INFO")


def _draw_behaviours(layout: Any, library: Any) -> None:
    if not library.is_analysed:
        layout.label(text="The clips have changed since", icon="ERROR")
    layout.template_list(
        "MOTIONWRIGHT_UL_behaviours", "", library, "behaviours", library, "active_behaviour", rows=6
    )
    if not 0 <= library.active_behaviour < len(library.behaviours):
        return
    behaviour, column = library.behaviours[library.active_behaviour], layout.column(align=True)
    figures = f"{behaviour.distance:.2f} m in {behaviour.seconds:.2f} s, turns {round(behaviour.turn)}°"
    for line in (behaviour.name, figures, f"Origin: {behaviour.origin}"):
        column.label(text=line, translate=False)
    column = layout.column(align=True)
    column.use_property_split, column.use_property_decorate = True, False
    for end in ("source", "target"):
        if getattr(behaviour, f"proposed_{end}") in STRIDING:
            column.prop(behaviour, end)
    column.prop(behaviour, "weight")


BEHAVIOUR_PANELS = [MOTIONWRIGHT_UL_clips, MOTIONWRIGHT_UL_behaviours, MOTIONWRIGHT_PT_behaviours]
