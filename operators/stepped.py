"""An operator that takes long. In a window it shows progress and can be stopped with Esc."""

import time
from collections.abc import Sequence
from typing import Any

import bpy

from ..addon import status
from ..planning_core.errors import MotionwrightError
from ..planning_core.progress import Steps, finish

# The window freezes for a slice and then for the step that is under way. It is redrawn less often than that,
# since drawing takes time from planning.
_SLICE_SECONDS, _REDRAW_SECONDS = 0.03, 0.12
# The view may be moved while planning. All else waits, so that the scene stays as it was read.
_NAVIGATION = ("MIDDLEMOUSE", "WHEEL", "TRACKPAD", "MOUSE", "INBETWEEN", "NDOF", "TIMER", "WINDOW")


class SteppedOperator(bpy.types.Operator):
    kept = ""  # what to say of the work that stays if it is stopped
    _steps: Steps[Any]
    _timer: bpy.types.Timer
    _redraw_at = 0.0

    def steps(self, context: bpy.types.Context, responsive: bool) -> Steps[Any]:
        raise NotImplementedError

    def outcome(self, result: Any, /) -> tuple[str, Sequence[str]]:
        """Take what the steps return. Gives a message, and any warnings."""
        raise NotImplementedError

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        return status.current.progress is None

    def execute(self, context: bpy.types.Context) -> set[Any]:
        try:
            return self._succeed(finish(self.steps(context, False)))
        except MotionwrightError as error:
            return self._fail(error)

    def invoke(self, context: bpy.types.Context, event: bpy.types.Event) -> set[Any]:
        if bpy.app.background:
            return self.execute(context)
        try:
            self._steps = self.steps(context, True)
        except MotionwrightError as error:
            return self._fail(error)
        self._timer = context.window_manager.event_timer_add(0.01, window=context.window)
        context.window_manager.modal_handler_add(self)
        return {"RUNNING_MODAL"}

    def modal(self, context: bpy.types.Context, event: bpy.types.Event) -> set[Any]:
        if event.type == "ESC":
            self.cancel(context)
            self._keep()
            status.conclude(self.kept or "Cancelled. Nothing has changed.", failed=False)
            return {"CANCELLED"}
        if event.type != "TIMER":
            return {"PASS_THROUGH"} if event.type.startswith(_NAVIGATION) else {"RUNNING_MODAL"}
        deadline = time.perf_counter() + _SLICE_SECONDS
        try:
            progress = next(self._steps)
            while time.perf_counter() < deadline:
                progress = next(self._steps)
        except BaseException as end:
            self.cancel(context)
            if isinstance(end, StopIteration):
                return self._succeed(end.value)
            if isinstance(end, MotionwrightError):
                self._keep()
                return self._fail(end)
            raise
        if (now := time.perf_counter()) >= self._redraw_at:
            self._redraw_at = now + _REDRAW_SECONDS
            status.show_progress(progress)
        return {"RUNNING_MODAL"}

    def cancel(self, context: bpy.types.Context) -> None:
        self._steps.close()
        context.window_manager.event_timer_remove(self._timer)
        status.show_progress(None)

    def _keep(self) -> None:
        if self.kept:  # without a step of its own, the next undo would take that with it
            bpy.ops.ed.undo_push(message=self.bl_label)

    def _succeed(self, result: Any) -> set[Any]:
        outcome, warnings = self.outcome(result)
        message = " ".join([outcome, *warnings])
        status.conclude(message, failed=False)
        self.report({"WARNING" if warnings else "INFO"}, message)
        return {"FINISHED"}

    def _fail(self, error: MotionwrightError) -> set[Any]:
        status.conclude(str(error), failed=True)
        self.report({"ERROR"}, str(error))
        return {"CANCELLED"}
