"""The Go, Wait, Look and Play tasks. Imports nothing heavy, since the sidebar is built from them."""

from dataclasses import dataclass
from typing import Any

from ..fields import Target, declare
from ..locomotion import ending


@dataclass(frozen=True)
class Go:
    """Get to a goal: by clips on open ground, and contact by contact where they cannot serve."""

    goal: Target = declare(
        "target",
        "Goal",
        "Where the character ends: on the ground at or below an object's origin or a point, "
        "or beside a rendered mesh",
        advanced=False,
    )
    arrival: float | None = ending.arrival()
    heading: float | None = ending.heading()
    orient: bool = ending.orient()
    means: str = declare(
        "choice",
        "Means",
        "Clips are those of navigate, and contacts those of traverse. Auto tries them in that order",
        "auto",
        choices=("auto", "clips", "contacts"),
    )

    def __post_init__(self) -> None:
        ending.check(self)


@dataclass(frozen=True)
class Wait:
    """Stand at ease for a while, or until another task of the shot is done."""

    seconds: float | None = declare(
        "number",
        "Seconds",
        "How long to wait. With another task, how long after its end. Without either, one second",
        None,
        bounds=(0, 600),
        advanced=False,
    )
    until: str = declare(
        "text", "For Task", "In a task list, the name of the task to wait for", "", advanced=False
    )
    arrival: float | None = declare("frame", "Until Frame", "The frame on which the wait ends", None)


@dataclass(frozen=True)
class Look:
    """Turn the head to something and follow it, turning round if it is behind."""

    target: Target = declare(
        "target", "Target", "What is looked at: an object, another character, or a point", advanced=False
    )
    hold: float = declare("seconds", "Hold", "Seconds to keep looking", 1.0, advanced=False)
    go_back: bool = declare("flag", "Return", "Look ahead again afterwards", True)
    arrival: float | None = declare(
        "frame", "Arrival Frame", "The frame on which the head has turned to the target", None
    )


@dataclass(frozen=True)
class Play:
    """Play a clip from where the character stands, and the way that it faces."""

    clip: Any = declare(
        "clip", "Clip", "An action of this character or another, or a BVH file", advanced=False
    )
    repeat: int = declare("count", "Repeat", "How many times it plays", 1, bounds=(1, 100))
    speed: float = declare("number", "Speed", "2 plays it twice as fast", 1.0, bounds=(0.1, 10))
