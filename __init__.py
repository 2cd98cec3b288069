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
        close,
        correct,
        crowd,
        find_grasps,
        find_holds,
        get_behaviours,
        get_experience,
        get_gaits,
        get_groups,
        get_setup,
        give,
        go,
        jump,
        keep_take,
        learn,
        look,
        move,
        navigate,
        open,
        optimize,
        pick,
        place,
        play,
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
        unlock,
        vault,
        wait,
    )
    from .addon.batches.api import run_batch
    from .addon.exports.api import export, measure
    from .addon.fixtures.api import get_fixture, set_fixture
    from .addon.goals.api import achieve, get_actions, get_facts, set_actions
    from .addon.shots.api import (
        ShotResult,
        check_shot,
        export_job,
        get_tasks,
        import_job,
        plan_shot,
        set_tasks,
    )

__all__ = [
    "CrowdResult",
    "InputError",
    "MotionwrightError",
    "PlanningError",
    "Result",
    "ShotResult",
    "achieve",
    "add_mannequin",
    "add_robot_arm",
    "check",
    "check_shot",
    "clear_experience",
    "close",
    "correct",
    "crowd",
    "export",
    "export_job",
    "find_grasps",
    "find_holds",
    "get_actions",
    "get_behaviours",
    "get_experience",
    "get_facts",
    "get_fixture",
    "get_gaits",
    "get_groups",
    "get_setup",
    "get_tasks",
    "give",
    "go",
    "import_job",
    "jump",
    "keep_take",
    "learn",
    "look",
    "measure",
    "move",
    "navigate",
    "open",
    "optimize",
    "pick",
    "place",
    "plan_shot",
    "play",
    "reach",
    "reroute",
    "run_batch",
    "run_job",
    "set_actions",
    "set_behaviours",
    "set_fixture",
    "set_gaits",
    "set_grasp",
    "set_groups",
    "set_hold",
    "set_region",
    "set_setup",
    "set_tasks",
    "show_take",
    "simulate",
    "traverse",
    "unlock",
    "vault",
    "wait",
]

# All other names are those of addon/api.py.
_FAMILIES = {
    "shots": ("ShotResult", "check_shot", "export_job", "get_tasks", "import_job", "plan_shot", "set_tasks"),
    "goals": ("achieve", "get_actions", "get_facts", "set_actions"),
    "fixtures": ("get_fixture", "set_fixture"),
    "exports": ("export", "measure"),
    "batches": ("run_batch",),
}
_REGISTERING = (
    ".addon.setups",
    ".addon.experience",
    ".addon.physics.gaits",
    ".addon.behaviours",
    ".addon.properties",
    ".addon.crowds.stored_groups",
    ".addon.shots.lists",
    ".addon.shots.watching",
    ".addon.goals.stored",
    ".addon.fixtures.marks",
    ".addon.exports.settings",
    ".addon.setup_properties",
    ".addon.overlay",
    ".addon.preview",
    ".addon.collisions",
    ".addon.batches.command",
    ".operators",
    ".panels",
)


def __getattr__(name: str) -> Any:
    if name in __all__:
        folder = next((f".{family}" for family, names in _FAMILIES.items() if name in names), "")
        return getattr(importlib.import_module(f".addon{folder}.api", __name__), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def register() -> None:
    """Add the operators and panels to Blender. The script functions work without this."""
    for module in _REGISTERING:
        importlib.import_module(module, __name__).register()


def unregister() -> None:
    for module in reversed(_REGISTERING):
        importlib.import_module(module, __name__).unregister()
