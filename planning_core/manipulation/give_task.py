"""The Give task. Imports nothing heavy, since the sidebar is built from it."""

from dataclasses import dataclass

from ..fields import declare


@dataclass(frozen=True)
class Give:
    """Take an object to another character, who ends holding it."""

    object: str = declare(
        "object", "Object", "What is handed over, together with its children", advanced=False
    )
    to: str = declare("character", "To", "The character who takes it", advanced=False)
    hand: str = declare(
        "choice",
        "Hand",
        "Which of the giver's hands pick the object up, if it is not held yet",
        "auto",
        choices=("auto", "left", "right", "both"),
    )
    arrival: float | None = declare(
        "frame", "Arrival Frame", "The frame on which the other character takes hold", None
    )
