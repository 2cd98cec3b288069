"""Planners are generators that yield progress, so that one code path serves windows and scripts."""

from collections.abc import Callable, Generator
from contextlib import closing
from typing import NamedTuple, TypeAlias, TypeVar

Result = TypeVar("Result")


class Progress(NamedTuple):
    """What a planner is doing, and roughly how much of the work is done (0 to 1)."""

    stage: str
    fraction: float


Steps: TypeAlias = Generator[Progress, None, Result]


def finish(steps: Steps[Result], watch: Callable[[Progress], None] | None = None) -> Result:
    """Run a planner to its end and return its result."""
    try:
        while True:
            try:
                progress = next(steps)
            except StopIteration as end:
                result: Result = end.value
                return result
            if watch:
                watch(progress)
    finally:
        steps.close()


def relayed(steps: Steps[Result], change: Callable[[Progress], Progress]) -> Steps[Result]:
    """Run a planner within another, and pass its progress on through a function."""
    with closing(steps):
        while True:
            try:
                progress = next(steps)
            except StopIteration as end:
                result: Result = end.value
                return result
            yield change(progress)
