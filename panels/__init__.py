"""Sidebar panels: they only draw."""

import bpy

from .sidebar import MOTIONWRIGHT_PT_overlay, MOTIONWRIGHT_PT_reach, MOTIONWRIGHT_PT_reach_options

register, unregister = bpy.utils.register_classes_factory(
    [MOTIONWRIGHT_PT_reach, MOTIONWRIGHT_PT_reach_options, MOTIONWRIGHT_PT_overlay]
)
