"""Keep the sidebar's marks of stale tasks up to date. Drawing may neither take long nor change anything."""

from contextlib import suppress
from typing import Any

import bpy
from bpy.app.handlers import persistent

from ...planning_core.errors import InputError
from .. import status
from . import cues, lists

_PAUSE = 0.25  # seconds without a change, after which the tasks are looked at
states: dict[str, dict[str, Any]] = {}  # as `cues.describe` has them, by name
_is_looking = [False]


def look() -> float | None:
    windows: Any = bpy.context.window_manager.windows
    is_dragging = any(op.bl_idname.startswith("TRANSFORM") for each in windows for op in each.modal_operators)
    if status.current.progress or is_dragging or any(each.screen.is_animation_playing for each in windows):
        return _PAUSE
    _is_looking[0] = True
    try:
        with suppress(InputError):
            found = {each["name"]: each for each in cues.describe(bpy.context.scene)}
            if found != states:
                states.clear()
                states.update(found)
                status.redraw("UI")
    finally:
        _is_looking[0] = False
    return None


@persistent
def look_soon(*_: Any) -> None:
    if bpy.app.background or _is_looking[0] or not len(lists.shot_of(bpy.context.scene).tasks):
        return
    if bpy.app.timers.is_registered(look):
        bpy.app.timers.unregister(look)
    bpy.app.timers.register(look, first_interval=_PAUSE)


def _handlers() -> list[Any]:
    handlers = bpy.app.handlers
    return [handlers.depsgraph_update_post, handlers.load_post, handlers.undo_post, handlers.redo_post]


def register() -> None:
    for each in _handlers():
        each.append(look_soon)


def unregister() -> None:
    for each in _handlers():
        each.remove(look_soon)
    if bpy.app.timers.is_registered(look):
        bpy.app.timers.unregister(look)
