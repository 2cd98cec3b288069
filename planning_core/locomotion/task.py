"""The Traverse task. Imports nothing heavy, since the sidebar is built from it."""

from dataclasses import dataclass
from typing import Any

from ..errors import InputError
from ..fields import Target, declare

MODES = ("walk", "climb", "crawl", "swing")
MOST_WAYPOINTS = 100


def _mode(label: str, what: str) -> Any:
    description = f"Whether to {what}: where it is the easiest way, wherever it can be done, or never"
    return declare("choice", label, description, "allow", choices=("allow", "prefer", "never"))


@dataclass(frozen=True)
class Traverse:
    """Walk, climb, crawl and swing to a goal, and end standing there."""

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
    arrival: float | None = declare(
        "frame", "Arrival Frame", "The frame on which the character has come to rest at the goal", None
    )
    heading: float | None = declare(
        "angle",
        "Heading (°)",
        "Where it faces at the end, in degrees about Z from -Y. Without it, the way that it came",
        None,
    )
    orient: bool = declare("flag", "Match Rotation", "End facing along the goal object's -Y", False)
    walk: str = _mode("Walk", "walk")
    climb: str = _mode("Climb", "climb ladders and ledges")
    crawl: str = _mode("Crawl", "go on hands and knees")
    swing: str = _mode("Swing", "swing along overhead bars")

    def __post_init__(self) -> None:
        if self.speed is not None and self.arrival is not None:
            raise InputError("speed and arrival both set the pace. Leave one of them out.")
        if self.orient and self.heading is not None:
            raise InputError("heading and orient both set the final heading. Leave one of them out.")
        if self.orient and self.goal.rotation is None:
            raise InputError(
                f"orient needs a goal with a rotation, and {self.goal.name} is a point. Use an object."
            )
        if self.walk == self.crawl == "never":
            raise InputError(
                'walk and crawl are both "never", which leaves no way over the ground. Allow one.'
            )
