"""When and how a character ends at a goal: the fields that tasks on foot share. Imports nothing heavy."""

import math
from typing import Any

from ..errors import InputError
from ..fields import declare


def arrival() -> Any:
    return declare(
        "frame", "Arrival Frame", "The frame on which the character has come to rest at the goal", None
    )


def heading() -> Any:
    description = "Where it faces at the end, in degrees about Z from -Y. Without it, the way that it came"
    return declare("angle", "Heading (°)", description, None)


def orient() -> Any:
    return declare("flag", "Match Rotation", "End facing along the goal object's -Y", False)


def check(task: Any) -> None:
    if task.orient and task.heading is not None:
        raise InputError("heading and orient both set the final heading. Leave one of them out.")
    if task.orient and task.goal.rotation is None:
        raise InputError(
            f"orient needs a goal with a rotation, and {task.goal.name} is a point. Use an object."
        )


def final_yaw(task: Any) -> float | None:
    """Return the angle from +X at which a task wants the character to end, if it has one."""
    if task.orient:
        return math.atan2(-task.goal.rotation[1, 1], -task.goal.rotation[0, 1])
    return None if task.heading is None else task.heading - math.pi / 2
