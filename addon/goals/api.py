"""The script functions for goals."""

from collections.abc import Mapping, Sequence
from typing import Any

import bpy

from ...planning_core.progress import finish
from ...planning_core.shots.goals.facts import Fact
from ..launch import prepare
from ..request import LAST_FRAME, whole_number
from ..shots.result import ShotResult
from . import achieving, stored

__all__ = ["achieve", "get_actions", "get_facts", "set_actions"]


def achieve(goal: str, *, actions: Sequence[Mapping[str, Any]] | None = None, seed: int = 0) -> ShotResult:
    """Write and plan the tasks that make a goal true, after those that the lists have.

    The same goal again replaces the tasks that it wrote before. A failure changes nothing.

    Args:
        goal: How things are to end, such as "the cup is on the table and Ann is outside".
        actions: Tables that declare actions for this call, beside those of `set_actions`.

    Raises:
        InputError: The goal or an action is not understood, or makes no sense.
        PlanningError: No way was found. The message says what was lacking.
    """
    return finish(achieving.achieve(goal, actions, seed))


def get_facts(frame: int | None = None) -> list[str]:
    """Return what is true on a frame, or on the present one, as sentences that a goal could have."""
    scene = bpy.context.scene
    frame = scene.frame_current if frame is None else whole_number("frame", frame, -LAST_FRAME, LAST_FRAME)
    relations = stored.declared(scene)[1].relations
    finish(prepare(False))
    from .reading import Reader  # this loads the kernels

    reader = Reader((), relations)
    with reader.at(frame) as reading:
        facts, layout = reading.facts(), reading.layout
        empties = [
            each.name for each in scene.objects if each.type == "EMPTY" and each.get(stored.SPOT) is None
        ]
        places = [each for each in empties if each in layout.items and each not in layout.boxes]
        for fact in layout.facts(reader.characters, places):
            is_zone = fact.other in places and layout.items[fact.other].zone is not None
            facts |= {fact} if fact.relation == ("in" if is_zone else "at") else set()
    facts |= {Fact("locked", each.subject, "", False) for each in facts if each.relation == "closed"}
    facts -= {each.opposite for each in facts if each.is_so}
    return sorted(map(str, facts))


def get_actions() -> list[dict[str, Any]]:
    """Return the actions that are saved with the scene, as tables like those of a job file."""
    return stored.read_tables(bpy.context.scene)


def set_actions(actions: Sequence[Mapping[str, Any]]) -> None:
    """Replace the actions that are saved with the scene.

    Each table has a "name" and "effects", and perhaps "parameters", "preconditions", "tasks" and a "cost".
    """
    stored.store_tables(bpy.context.scene, actions)
