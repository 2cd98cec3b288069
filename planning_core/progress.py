"""Planners are generators that yield progress, so that one code path serves windows and scripts."""

from collections.abc import Callable, Generator
from contextlib import closing
from typing import NamedTuple, TypeAlias, TypeVar

Result = TypeVar("Result")
Told = TypeVar("Told")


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


def relayed(steps: Generator[Told, None, Result], change: Callable[[Told], Progress]) -> Steps[Result]:
    """Run a planner within another, and pass its progress on through a function."""
    with closing(steps):
        while True:
            try:
                progress = next(steps)
            except StopIteration as end:
                result: Result = end.value
                return result
            yield change(progress)


def telling(steps: Generator[Told, None, Result], progress: Progress) -> Steps[Result]:
    """Run some work within a planner, and tell the same progress whenever that pauses."""
    return relayed(steps, lambda _: progress)
