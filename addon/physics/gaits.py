"""The gaits that a creature has learned. They are saved with its armature. Loads nothing heavy."""

import functools
import json
from collections.abc import Mapping
from typing import Any

import bpy

from ...planning_core.errors import InputError
from ...planning_core.physics.learning.records import FORMAT, Gait, Learned, damaged, from_table, to_table
from ..registration import register_text

_PROPERTY = "motionwright_gaits"


def register() -> None:
    register_text(_PROPERTY)


def unregister() -> None:
    delattr(bpy.types.Object, _PROPERTY)


def read(armature: bpy.types.Object) -> Learned | None:
    """Raises InputError if they are damaged, or of a newer format."""
    register()  # scripts need not have enabled the add-on
    return _parse(getattr(armature, _PROPERTY), f'The gaits of "{armature.name}"')


def store(armature: bpy.types.Object, learned: Learned | None) -> None:
    register()
    setattr(armature, _PROPERTY, json.dumps(to_table(learned), separators=(",", ":")) if learned else "")


def read_table(armature: bpy.types.Object) -> dict[str, Any]:
    return to_table(learned) if (learned := read(armature)) else {"format": FORMAT, "studies": []}


def store_table(armature: bpy.types.Object, table: Any) -> None:
    """Replace them by a table from `read_table`. An empty one forgets them."""
    if armature.library:
        raise InputError(
            f'"{armature.name}" is linked, and cannot keep gaits. Make a library override of it.'
        )
    is_empty = isinstance(table, Mapping) and dict(table) in ({}, {"format": FORMAT, "studies": []})
    store(armature, None if is_empty else from_table(table, "These gaits"))


def figures(gait: Gait, metre: float) -> dict[str, float]:
    """Return what was measured of a gait on level ground, in metres and seconds."""
    second = metre**0.5  # and a speed's unit is the same number
    units = {"speed": second, "stride": second, "slip": second, "cost": 1.0}
    return {key: round(unit * gait.measures[key], 4) for key, unit in units.items()}


@functools.lru_cache(2)  # the sidebar asks at each redraw
def _parse(text: str, subject: str) -> Learned | None:
    if not text:
        return None
    try:
        table = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise damaged(subject, error) from None
    return from_table(table, subject)
