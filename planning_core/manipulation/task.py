"""The Move, Pick and Place tasks. Imports nothing heavy, since the sidebar is built from them."""

from dataclasses import dataclass
from typing import Any

from ..fields import Target, concurrency, declare

MOST_HELPERS = 7
MOST_VIA_POSES = 100


def _object() -> Any:
    return declare("object", "Object", "What is moved, together with its children", advanced=False)


def _goal() -> Any:
    return declare(
        "target",
        "Goal",
        "Where the object ends: in the pose of an Empty or a copy, on top of any other mesh, or at a point",
        advanced=False,
    )


def _hand() -> Any:
    return declare(
        "choice",
        "Hand",
        "Which of the character's hands take the object. Auto goes by its size, its mass and its way",
        "auto",
        choices=("auto", "left", "right", "both"),
        advanced=False,
    )


def _helpers() -> Any:
    return declare(
        "characters",
        "Helpers",
        "Other characters or robot arms that may lend a hand or take over: a collection, or a list",
        (),
        bounds=(0, MOST_HELPERS),
    )


def _mass() -> Any:
    return declare(
        "mass",
        "Mass (kg)",
        "Of the object. Without it, that of its rigid body, or else a guess that is never too heavy",
        None,
    )


def _strength() -> Any:
    return declare(
        "mass",
        "Strength (kg)",
        "What each of the character's arms can bear. Without it, 12 for an adult and 20 for the robot arm",
        None,
    )


def _helper_strength() -> Any:
    return declare("mass", "Helpers Bear (kg)", "What each arm of a helper can bear", None)


def _upright() -> Any:
    return declare(
        "flag", "Keep Upright", "Never tilt the object from how it starts, as with a full cup", False
    )


def _via() -> Any:
    return declare(
        "targets",
        "Via",
        "Poses that the object passes through: a collection, whose objects are taken in the order of their "
        "names, or a list of objects and points",
        (),
        bounds=(0, MOST_VIA_POSES),
    )


def _arrival(what: str) -> Any:
    return declare("frame", "Arrival Frame", f"The frame on which the object {what}", None)


def _step() -> Any:
    return declare("flag", "Walk", "Walk up to the object, and carry it to a goal that is out of reach", True)


@dataclass(frozen=True)
class Move:
    """Take an object and put it at a goal, changing grip and walking as needed."""

    object: str = _object()
    goal: Target = _goal()
    hand: str = _hand()
    helpers: tuple[str, ...] = _helpers()
    mass: float | None = _mass()
    strength: float | None = _strength()
    helper_strength: float | None = _helper_strength()
    upright: bool = _upright()
    via: tuple[Target, ...] = _via()
    arrival: float | None = _arrival("comes to its goal")
    keep_hold: bool = declare("flag", "End Holding", "Do not let go at the goal", False)
    step: bool = _step()
    concurrent: str = concurrency()


@dataclass(frozen=True)
class Pick:
    """Take an object up, and end holding it."""

    object: str = _object()
    hand: str = _hand()
    helpers: tuple[str, ...] = _helpers()
    mass: float | None = _mass()
    strength: float | None = _strength()
    helper_strength: float | None = _helper_strength()
    arrival: float | None = _arrival("has been lifted")
    step: bool = _step()
    concurrent: str = concurrency()


@dataclass(frozen=True)
class Place(Move):
    """Put an object that is already held at a goal."""
