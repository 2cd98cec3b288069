"""Motionwright: say what a character should do, and get keyframes that do it around the real scene.

The names in `__all__` are the whole public interface; docs/scripting.md describes them. They load on
first use, so that importing this package needs neither Blender nor any heavy library.
"""

import importlib
from typing import TYPE_CHECKING, Any

from .planning_core.errors import InputError, MotionwrightError, PlanningError

if TYPE_CHECKING:
    from .addon.api import (
        CrowdResult,
        Result,
        add_mannequin,
        add_robot_arm,
        check,
        clear_experience,
        correct,
        crowd,
        find_grasps,
        find_holds,
        get_behaviours,
        get_experience,
        get_gaits,
        get_groups,
        get_setup,
        jump,
        keep_take,
        learn,
        move,
        navigate,
        optimize,
        pick,
        place,
        reach,
        reroute,
        run_job,
        set_behaviours,
        set_gaits,
        set_grasp,
        set_groups,
        set_hold,
        set_region,
        set_setup,
        show_take,
        simulate,
        traverse,
        vault,
    )

__all__ = [
    "CrowdResult",
    "InputError",
    "MotionwrightError",
    "PlanningError",
    "Result",
    "add_mannequin",
    "add_robot_arm",
    "check",
    "clear_experience",
    "correct",
    "crowd",
    "find_grasps",
    "find_holds",
    "get_behaviours",
    "get_experience",
    "get_gaits",
    "get_groups",
    "get_setup",
    "jump",
    "keep_take",
    "learn",
    "move",
    "navigate",
    "optimize",
    "pick",
    "place",
    "reach",
    "reroute",
    "run_job",
    "set_behaviours",
    "set_gaits",
    "set_grasp",
    "set_groups",
    "set_hold",
    "set_region",
    "set_setup",
    "show_take",
    "simulate",
    "traverse",
    "vault",
]

_REGISTERING = (
    ".addon.setups",
    ".addon.experience",
    ".addon.physics.gaits",
    ".addon.behaviours",
    ".addon.properties",
    ".addon.crowds.stored_groups",
    ".addon.setup_properties",
    ".addon.overlay",
    ".addon.preview",
    ".addon.collisions",
    ".operators",
    ".panels",
)


def __getattr__(name: str) -> Any:
    if name in __all__:
        return getattr(importlib.import_module(".addon.api", __name__), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def register() -> None:
    """Add the operators and panels to Blender. The script functions work without this."""
    for module in _REGISTERING:
        importlib.import_module(module, __name__).register()


def unregister() -> None:
    for module in reversed(_REGISTERING):
        importlib.import_module(module, __name__).unregister()
