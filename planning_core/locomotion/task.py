"""The Traverse task. Imports nothing heavy, since the sidebar is built from it."""

from dataclasses import dataclass
from typing import Any

from ..errors import InputError
from ..fields import Target, declare
from . import ending

MODES = ("walk", "climb", "crawl", "swing", "jump")
MOST_WAYPOINTS = 100


def _mode(label: str, what: str) -> Any:
    description = f"Whether to {what}: where it is the easiest way, wherever it can be done, or never"
    return declare("choice", label, description, "allow", choices=("allow", "prefer", "never"))


@dataclass(frozen=True)
class Traverse:
    """Walk, climb, crawl, swing and jump to a goal, and end standing there."""

    goal: Target = declare(
        "target",
        "Goal",
        "Where the character ends: on the ground at or below an object's origin or a point, "
        "or on or beside a rendered mesh",
        advanced=False,
    )
    waypoints: tuple[Target, ...] = declare(
        "targets",
        "Waypoints",
        "Places to pass on the way: a collection, whose objects are taken in the order of their names, "
        "or a list of objects and points",
        (),
        bounds=(0, MOST_WAYPOINTS),
    )
    speed: float | None = declare(
        "speed", "Speed (m/s)", "Metres per second on level ground. Without it, an unhurried walk", None
    )
    arrival: float | None = ending.arrival()
    heading: float | None = ending.heading()
    orient: bool = ending.orient()
    walk: str = _mode("Walk", "walk")
    climb: str = _mode("Climb", "climb ladders and ledges")
    crawl: str = _mode("Crawl", "go on hands and knees")
    swing: str = _mode("Swing", "swing along overhead bars")
    jump: str = declare(
        "choice",
        "Jump",
        "Whether to jump over gaps too wide for a step: where there is no other way, "
        "wherever it can be done, or never",
        "allow",
        choices=("allow", "prefer", "never"),
    )

    def __post_init__(self) -> None:
        if self.speed is not None and self.arrival is not None:
            raise InputError("speed and arrival both set the pace. Leave one of them out.")
        ending.check(self)
        if self.walk == self.crawl == "never":
            raise InputError(
                'walk and crawl are both "never", which leaves no way over the ground. Allow one.'
            )
