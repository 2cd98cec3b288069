"""The live preview of a reach or a route: its switch, its timer, and the handlers that tell of changes.

Loads nothing heavy until it is switched on. It writes nothing to the file, and holds no Blender data.
"""

import importlib
from collections.abc import Generator
from typing import Any

import bpy

from . import ghost, status
from .launch import prepare
from .scene import carriers_of, is_part_of

_BUSY, _IDLE = 0.001, 0.02  # seconds between two steps
_PAUSED = "Paused"
_FOLLOWERS = {"REACH": (".live_reach", "ReachFollower"), "NAVIGATE": (".live_route", "RouteFollower")}

_steps: Generator[bool, None, None] | None = None
# What may have changed since the last step: "character", "obstacles", "animation", or only a "place".
_changes: set[str] = set()
_watched = ""  # the character's name


def is_on() -> bool:
    return _steps is not None


def start() -> None:
    global _steps  # noqa: PLW0603
    stop()
    _steps = _run()
    ghost.show(ghost.Sight("Starting"))
    bpy.app.timers.register(_tick)


@bpy.app.handlers.persistent
def stop(*_: Any) -> None:
    global _steps  # noqa: PLW0603
    if bpy.app.timers.is_registered(_tick):
        bpy.app.timers.unregister(_tick)
    if _steps is not None:
        _steps.close()
        _steps = None
        ghost.show(ghost.Sight())


def step() -> bool:
    """Do a frame's worth of work, and tell whether more is waiting. In a window, a timer calls this."""
    return _steps is not None and next(_steps)


def _tick() -> float | None:
    screens = [window.screen for window in bpy.context.window_manager.windows]
    if status.current.progress or any(screen.is_animation_playing for screen in screens):
        if ghost.sight.message != _PAUSED:
            ghost.show(ghost.Sight(_PAUSED))
        _changes.add("character")
        return _IDLE
    try:
        return _BUSY if step() else _IDLE
    except Exception as error:
        _abandon()
        status.conclude(f"The live preview has stopped: {error!r}.", failed=True)
        raise


def _abandon() -> None:
    """Switch off after an unforeseen error, which has ended both the timer and the generator."""
    global _steps  # noqa: PLW0603
    _steps = None
    ghost.show(ghost.Sight())


def _load(kind: str) -> Generator[bool, None, None]:
    for progress in prepare(not bpy.app.background, kind):
        ghost.show(ghost.Sight(f"{progress.stage}, {progress.fraction:.0%}"))
        yield True


def _run() -> Generator[bool, None, None]:
    global _watched  # noqa: PLW0603
    task, follower = "", None
    while True:
        context: Any = bpy.context
        chosen = context.scene.motionwright.task
        if follower is None or chosen in _FOLLOWERS.keys() - {task}:
            task = chosen if chosen in _FOLLOWERS else "REACH"
            yield from _load(task.lower())
            module, name = _FOLLOWERS[task]
            follower = getattr(importlib.import_module(module, __package__), name)()
            _changes.add("character")
        # Fetching the graph evaluates what is pending, and so calls the handler.
        bpy.context.evaluated_depsgraph_get()
        is_busy = follower.step(frozenset(_changes))
        bpy.context.evaluated_depsgraph_get()
        _changes.clear()  # also of what reading has caused, by showing hidden obstacles or playing the scene
        _watched = follower.character
        yield is_busy


@bpy.app.handlers.persistent
def _note_updates(scene: bpy.types.Scene, depsgraph: bpy.types.Depsgraph) -> None:
    if _steps is None:
        return
    armature: Any = scene.objects.get(_watched)
    objects = [each.id.original for each in depsgraph.updates if isinstance(each.id, bpy.types.Object)]
    if armature and any(is_part_of(obj, armature) for obj in objects):
        _changes.add("character")
    elif objects and all(obj.type == "EMPTY" and not obj.is_instancer for obj in objects):
        _changes.add("place")
    else:
        _changes.add("obstacles")
    if any(isinstance(each.id, bpy.types.Action) for each in depsgraph.updates) or any(
        carrier.animation_data for obj in objects for carrier in carriers_of(obj)
    ):
        _changes.add("animation")


@bpy.app.handlers.persistent
def _note_everything(*_: Any) -> None:
    _changes.add("character")


def _handlers() -> list[tuple[Any, Any]]:
    handlers = bpy.app.handlers
    return [
        (handlers.load_pre, stop),
        (handlers.depsgraph_update_post, _note_updates),
        *(
            (each, _note_everything)
            for each in (handlers.undo_post, handlers.redo_post, handlers.frame_change_post)
        ),
    ]


def register() -> None:
    for handlers, handler in _handlers():
        handlers.append(handler)
    ghost.register()


def unregister() -> None:
    stop()
    ghost.unregister()
    for handlers, handler in _handlers():
        handlers.remove(handler)
