"""What the operators for holds, grasps and regions share."""

from collections.abc import Callable, Iterable
from typing import Any

import bpy

from ..addon import status
from ..planning_core.errors import MotionwrightError

AUTOMATIC_ITEM = ("AUTOMATIC", "Automatic", "As the geometry suggests")


def mark_all(
    operator: bpy.types.Operator,
    objects: Iterable[bpy.types.Object],
    mark: Callable[[bpy.types.Object, str], None],
    choice: str,
) -> bool:
    """Mark all objects, or else none and report why."""
    try:
        for obj in sorted(objects, key=lambda obj: obj.library is None):  # one that refuses comes first
            mark(obj, choice)
    except MotionwrightError as error:
        operator.report({"ERROR"}, str(error))
        return False
    return True


def show_found(operator: bpy.types.Operator, what: str, show: Callable[[], list[Any]]) -> set[Any]:
    """Run a survey that draws its finds in the viewport, and report how many there are."""
    try:
        found = show()
    except MotionwrightError as error:
        operator.report({"ERROR"}, str(error))
        return {"CANCELLED"}
    status.redraw("UI", "WINDOW")
    operator.report({"INFO"}, f"{what} found: {len(found)}")
    return {"FINISHED"}
