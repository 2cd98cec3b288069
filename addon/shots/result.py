"""What a planned shot gives back."""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True, kw_only=True)
class ShotResult:
    """Task lists that have been planned and keyed.

    Attributes:
        tasks: Every task, as `check_shot` describes it, whether it was "replanned", and its "seconds".
        frames: The first and last scene frame of all that is planned.
        warnings: Things that did not stop the planning, but that the user should know.
        seconds: How long it all took.
    """

    tasks: tuple[dict[str, Any], ...]
    frames: tuple[int, int]
    warnings: tuple[str, ...]
    seconds: float
