"""What the live previews share: waiting for the user to be still, and working in slices of time."""

import time
from abc import ABC, abstractmethod
from collections.abc import Collection
from typing import Any

import bpy

from ..planning_core.errors import MotionwrightError
from ..planning_core.progress import Steps
from . import ghost
from .properties import applies, chosen_character
from .request import Request, all_fields, make_request

_STILL_SECONDS = 0.2  # without a change, after which what is slow is begun
_SLICE_SECONDS = 0.015


class Follower(ABC):
    """Keeps a preview up with the scene. Holds names and arrays, never Blender data."""

    def __init__(self) -> None:
        self.character = ""
        self._changed_at, self._awaits_character = 0.0, False

    def step(self, changes: Collection[str]) -> bool:
        """Do a frame's worth of work, given what may have changed. Tells whether more is waiting."""
        if "character" in changes and not self._awaits_character:
            ghost.show(ghost.Sight("Waiting for the character to be still"))
        if "character" in changes:  # reading a new pose takes too long to follow a drag
            self._awaits_character, self._changed_at = True, time.monotonic()
        if self._awaits_character:
            if not self._is_still():
                return True
            self._awaits_character, changes = False, {"character"}
        try:
            self._read(changes)
            return self._work()
        except MotionwrightError as error:
            self._forget()
            if ghost.sight.message != str(error):
                ghost.show(ghost.Sight(str(error), failed=True))
            return False

    def _is_still(self) -> bool:
        return time.monotonic() - self._changed_at > _STILL_SECONDS

    @abstractmethod
    def _read(self, changes: Collection[str]) -> None:
        """Take in the sidebar, and what has changed."""

    @abstractmethod
    def _work(self) -> bool:
        """Go on for a slice of time, and tell whether more is waiting."""

    @abstractmethod
    def _forget(self) -> None:
        """Drop all work after an error, until something changes."""


def advanced(steps: Steps[None], seconds: float = _SLICE_SECONDS) -> Steps[None] | None:
    """Run for a slice of time. Returns None at the end."""
    deadline = time.perf_counter() + seconds
    return steps if any(time.perf_counter() > deadline for _ in steps) else None


def sidebar_request(kind: str, **overrides: Any) -> Request:
    """Ask for one of the sidebar's tasks, in the scene as it stands on the present frame."""
    context: Any = bpy.context
    settings, given = getattr(context.scene.motionwright, kind), {}
    for field in (each for each in all_fields(kind) if hasattr(settings, each.name)):
        if applies(settings, field) and getattr(settings, f"use_{field.name}", True):
            value = getattr(settings, field.name)
            given[field.name] = None if value == "" else value
    return make_request(context.scene, kind, chosen_character(context), given | overrides)
