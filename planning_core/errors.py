"""The two ways in which a request fails. Either leaves the user's data as it was."""

import difflib
from collections.abc import Iterable
from typing import Any


class MotionwrightError(Exception):
    """Base of every error that Motionwright raises on purpose.

    Attributes:
        task: In a shot, the name of the task that is at fault.
    """

    task: str | None = None


class InputError(MotionwrightError):
    """The request cannot be understood. The message names the cause and the remedy."""


class PlanningError(MotionwrightError):
    """The request is understood, but no motion was found.

    Attributes:
        stage: Where planning stopped: "start", "target", "posture", "path", "route", "contacts",
            "weight", "goal", "grasp", "regrasp", "timing", "mend" or "verify". The pages of the physical
            tasks list theirs.
        blocker: Name of the obstacle in the way, if there is one.
        point: World position of the trouble, if it has one.
        closest: How near a palm or the character came to its target, in metres, if that is known.
        collisions: Of a correction that could mend nothing, as in its `Result`.
    """

    collisions: tuple[dict[str, Any], ...] = ()

    def __init__(
        self,
        message: str,
        stage: str = "",
        blocker: str | None = None,
        point: Iterable[float] | None = None,
        closest: float | None = None,
    ) -> None:
        super().__init__(message)
        self.stage = stage
        self.blocker = blocker
        self.point = None if point is None else tuple(float(value) for value in point)
        self.closest = closest


class LateError(PlanningError):
    """An arrival frame that is too soon. A shot tries to make up the `lacking` frames in earlier tasks."""

    def __init__(self, what: str, needed: int, given: int) -> None:
        super().__init__(
            f"The arrival is too soon: {what} needs {needed} frames and has {given}. "
            "Choose a later arrival, or none.",
            "timing",
        )
        self.lacking = needed - given


def suggest(wrong: str, valid: Iterable[str]) -> str:
    """Return a sentence that offers the nearest valid name, or lists a few, to append to a message."""
    names = list(valid)
    by_folded = {name.casefold(): name for name in names}
    if nearest := difflib.get_close_matches(wrong.casefold(), by_folded, n=1):
        return f' Did you mean "{by_folded[nearest[0]]}"?'
    listed = ", ".join(f'"{name}"' for name in names[:12])
    return f" Choose from {listed}{', ...' if len(names) > 12 else '.'}" if names else ""


def spell_length(metres: float) -> str:
    """Write a length in the unit that a person would use for it."""
    if metres >= 1:
        return f"{metres:.2f} m"
    return f"{100 * metres:.0f} cm" if metres >= 0.02 else f"{1000 * metres:.0f} mm"
