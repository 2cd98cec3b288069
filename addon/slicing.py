"""Cut the reading of Blender's data into steps that are short enough for a window.

A reader cannot yield: it holds Blender data, and the scene may be on another frame. So where it comes to a
long computation it is abandoned, and called again once that is done and its result is in a Memo.
"""

import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import closing
from contextvars import ContextVar
from typing import TypeVar

from ..planning_core.errors import InputError
from ..planning_core.progress import Progress, Steps, finish, telling

Value = TypeVar("Value")

READING = Progress("Reading the scene", 0.0)
_MOST_POSTPONED = 6  # each costs another reading, and a Memo holds only so much
_SLICE_SECONDS, _WORK_OVER_SET_UP = 0.06, 4
_may_postpone = ContextVar("may_postpone", default=False)


class _PostponedError(Exception):
    def __init__(self, work: Steps[object]) -> None:
        self.work = work


def in_steps(read: Callable[[], Value], progress: Progress = READING) -> Steps[Value]:
    """Call a reader, and do in steps what it passes to `now_or_later`. It must bear being called again."""
    for _ in range(_MOST_POSTPONED):
        token = _may_postpone.set(True)
        try:
            return read()
        except _PostponedError as postponed:
            work = postponed.work
        finally:
            _may_postpone.reset(token)
        with closing(work):
            yield progress
            try:
                yield from telling(work, progress)
            except InputError:
                break  # the reader knows what to make of it
        yield progress
    return read()


def now_or_later(work: Steps[Value]) -> Value:
    """Return the result of some `Memo.steps`. Within `in_steps`, work that yields is postponed instead."""
    if not _may_postpone.get():
        return finish(work)
    try:
        next(work)
    except StopIteration as end:
        result: Value = end.value
        return result
    raise _PostponedError(work)


def for_a_while(waiting: deque[Value], set_up: float = 0.0) -> Iterator[Value]:
    """Take items off a queue for as long as a step may last.

    One that took many seconds to `set_up` lasts longer, or most of the time would go into that.
    """
    end = time.perf_counter() + max(_SLICE_SECONDS, _WORK_OVER_SET_UP * set_up)
    while waiting:
        yield waiting.popleft()
        if time.perf_counter() > end:
            return
