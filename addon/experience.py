"""A character's experience: the reaches that it was told to learn. It is saved with the rig."""

import functools
import json

import bpy

from ..planning_core.search.lessons import Lesson, damaged, from_table, to_table
from .registration import register_text

_PROPERTY = "motionwright_experience"


def register() -> None:
    register_text(_PROPERTY)


def unregister() -> None:
    delattr(bpy.types.Object, _PROPERTY)


def read_lessons(armature: bpy.types.Object) -> tuple[Lesson, ...]:
    """Return what a character has learned, the oldest first.

    Raises:
        InputError: It is damaged, or of a newer format.
    """
    register()  # scripts need not have enabled the add-on
    return _parse(getattr(armature, _PROPERTY), f'The experience of "{armature.name}"')


def remember(armature: bpy.types.Object, lesson: Lesson) -> None:
    """Add a lesson, in place of any of the same task."""
    others = [each for each in read_lessons(armature) if not lesson.repeats(each)]
    _store(armature, json.dumps(to_table([*others, lesson]), separators=(",", ":")))


def clear(armature: bpy.types.Object) -> None:
    _store(armature, "")


def _store(armature: bpy.types.Object, text: str) -> None:
    register()
    setattr(armature, _PROPERTY, text)
    armature.update_tag(refresh={"OBJECT"})  # so that the live preview hears of it


@functools.lru_cache(2)  # the sidebar asks at each redraw
def _parse(text: str, subject: str) -> tuple[Lesson, ...]:
    if not text:
        return ()
    try:
        table = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise damaged(subject, error) from None
    return from_table(table, subject)
