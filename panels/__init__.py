"""Sidebar panels: they only draw."""

from ..addon.registration import register_classes, unregister_classes
from .behaviours import BEHAVIOUR_PANELS
from .character import CHARACTER_PANELS
from .collisions import MOTIONWRIGHT_PT_collisions, MOTIONWRIGHT_UL_collisions
from .crowd import GROUP_PANELS, MOTIONWRIGHT_PT_reroute
from .exports import EXPORT_PANELS
from .fixtures import FIXTURE_PANELS
from .gaits import MOTIONWRIGHT_PT_gaits
from .goals import GOAL_PANELS
from .grasps import MOTIONWRIGHT_PT_grasps
from .holds import MOTIONWRIGHT_PT_holds
from .regions import MOTIONWRIGHT_PT_regions
from .reuse import REUSE_PANELS
from .shots import SHOT_PANELS
from .sidebar import (
    MOTIONWRIGHT_MT_tasks,
    MOTIONWRIGHT_PT_overlay,
    MOTIONWRIGHT_PT_task,
    MOTIONWRIGHT_PT_task_options,
    MOTIONWRIGHT_PT_task_output,
)

_CLASSES = [
    MOTIONWRIGHT_MT_tasks,
    MOTIONWRIGHT_PT_task,
    MOTIONWRIGHT_UL_collisions,
    MOTIONWRIGHT_PT_collisions,
    *REUSE_PANELS,
    MOTIONWRIGHT_PT_gaits,
    *GROUP_PANELS,
    MOTIONWRIGHT_PT_task_options,
    MOTIONWRIGHT_PT_task_output,
    MOTIONWRIGHT_PT_reroute,
    *BEHAVIOUR_PANELS,
    *SHOT_PANELS,
    *GOAL_PANELS,
    MOTIONWRIGHT_PT_regions,
    MOTIONWRIGHT_PT_grasps,
    MOTIONWRIGHT_PT_holds,
    *FIXTURE_PANELS,
    *EXPORT_PANELS,
    *CHARACTER_PANELS,
    MOTIONWRIGHT_PT_overlay,
]


def register() -> None:
    register_classes(_CLASSES)


def unregister() -> None:
    unregister_classes(_CLASSES)
