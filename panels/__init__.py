"""Sidebar panels: they only draw."""

from ..addon.registration import register_classes, unregister_classes
from .character import CHARACTER_PANELS
from .sidebar import (
    MOTIONWRIGHT_PT_overlay,
    MOTIONWRIGHT_PT_reach,
    MOTIONWRIGHT_PT_reach_options,
    MOTIONWRIGHT_PT_reach_output,
)

_CLASSES = [
    MOTIONWRIGHT_PT_reach,
    MOTIONWRIGHT_PT_reach_options,
    MOTIONWRIGHT_PT_reach_output,
    *CHARACTER_PANELS,
    MOTIONWRIGHT_PT_overlay,
]


def register() -> None:
    register_classes(_CLASSES)


def unregister() -> None:
    unregister_classes(_CLASSES)
