"""The Simulate task. Imports nothing heavy, since the sidebar is built from it."""

from dataclasses import dataclass
from typing import Any

from ...arrays import Floats
from ...errors import InputError
from ...fields import Target, declare

GAITS = ("walk", "run", "stand", "limp")
MOST_ROWS, MOST_ROUNDS = 200, 50


def _speed() -> Any:
    description = "Metres per second. Without it, one that suits the gait and the character"
    return declare("speed", "Speed (m/s)", description, None, advanced=False)


def _heading(without: str) -> Any:
    return declare(
        "angle", "Heading (°)", f"The way to go or face, in degrees about Z from -Y. {without}", None
    )


@dataclass(frozen=True)
class Command:
    frame: float = declare("frame", "Frame", "When it is given. It takes effect at the next footfall")
    gait: str = declare("choice", "Gait", "What to do from then on", "walk", choices=GAITS)
    speed: float | None = _speed()
    heading: float | None = _heading("Without it, as before")


@dataclass(frozen=True)
class Push:
    frame: float = declare("frame", "Frame", "When it begins")
    side: str = declare(
        "choice",
        "From",
        "The side of the character from which it comes",
        "back",
        choices=("back", "front", "left", "right"),
    )
    force: float = declare("number", "Force (N)", "How hard it is, in newtons", 300.0, bounds=(0, 1e9))
    seconds: float = declare("seconds", "Duration", "How long it lasts", 0.1)
    part: str = declare(
        "choice", "On", "The part that is pushed", "chest", choices=("chest", "pelvis", "head")
    )


@dataclass(frozen=True, eq=False)
class Simulate:
    """Stand, walk and run by physics, take pushes, and fall."""

    gait: str = declare(
        "choice",
        "Gait",
        "What to do from the start. Limp is a ragdoll",
        "walk",
        choices=GAITS,
        advanced=False,
    )
    speed: float | None = _speed()
    goal: Target | None = declare(
        "target",
        "Goal",
        "A place to go straight to, and stop at. It comes after any path",
        None,
        advanced=False,
    )
    path: Floats | None = declare(
        "curve", "Path", "A curve to follow from its nearer end, and stop at the other", None
    )
    end_frame: float | None = declare(
        "frame",
        "End Frame",
        "The last frame. Without it, on arrival, or 4 seconds after the last command or push",
        None,
    )
    heading: float | None = _heading("Without it, the way that it faces")
    commands: tuple[Command, ...] = declare(
        "rows",
        "Commands",
        "Changes of gait, speed or heading on the way",
        (),
        bounds=(0, MOST_ROWS),
        row=Command,
    )
    pushes: tuple[Push, ...] = declare(
        "rows", "Pushes", "Shoves that the character must ride out", (), bounds=(0, MOST_ROWS), row=Push
    )
    take_over: bool = declare(
        "flag", "Keep Velocity", "Start with the velocity of the animation before the start frame", True
    )
    mass: float | None = declare(
        "mass", "Mass (kg)", "It tells how much a push does. Without it, 75 kg for a height of 1.8 m", None
    )
    tune: int = declare(
        "count",
        "Tuning Rounds",
        "Optimise the controller's gains for this character and task. A round takes a few seconds",
        0,
        bounds=(0, MOST_ROUNDS),
    )

    def __post_init__(self) -> None:
        has_headings = self.heading is not None or any(each.heading is not None for each in self.commands)
        if has_headings and self.has_way:
            raise InputError("A heading and a goal or path both say where to go. Leave one of them out.")
        if self.has_way and {self.gait, *(each.gait for each in self.commands)} <= {"stand", "limp"}:
            raise InputError('A goal or path needs the gait "walk" or "run". Choose one, or leave it out.')

    @property
    def has_way(self) -> bool:
        return self.goal is not None or self.path is not None
