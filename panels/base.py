"""What all panels of the sidebar share."""

import bpy


class SidebarPanel(bpy.types.Panel):
    bl_space_type = "VIEW_3D"
    bl_region_type = "UI"
    bl_category = "Motionwright"

    def form(self) -> bpy.types.UILayout:
        self.layout.use_property_split, self.layout.use_property_decorate = True, False
        return self.layout

    def legend(self, lines: tuple[str, ...]) -> None:
        column = self.layout.column(align=True)
        column.scale_y, column.active = 0.8, False
        for line in lines:
            column.label(text=line)
