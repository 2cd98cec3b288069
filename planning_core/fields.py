"""How a task declares its fields. Panel, operator, script API, job file and reference all read this."""

import dataclasses
from collections.abc import Iterator
from dataclasses import MISSING, dataclass
from typing import Any, Literal, NamedTuple

from .arrays import Floats

# A "frame" is a scene frame to the user, and seconds after the task's start to the planner.
# A "curve" is an object to the user, and (K, 3) points to the planner.
# "rows" are a list of tables to the user, and a tuple of the declared `row` dataclass to the planner.
# An "angle" is in degrees to the user, and in radians to the planner.
Kind = Literal[
    "target", "targets", "speed", "angle", "choice", "flag", "seconds", "frame", "count", "bone",
    "collection", "object", "characters", "mass", "clips", "behaviours",
    "text", "groups", "figures", "other", "others", "curve", "vector", "hazards", "weights", "share",
    "length", "crowd", "agent", "agents", "number", "rows", "character", "clip",
]  # fmt: skip


@dataclass(frozen=True, eq=False)
class Target:
    """A place in the world."""

    name: str  # for messages
    position: Floats  # (3,)
    rotation: Floats | None = None  # (3, 3)
    obstacle: str | None = None  # set if the place is itself an obstacle, whose surface is then meant
    source: str | None = None  # the name of the object that marks it, which may move


class Field(NamedTuple):
    """One input of a task. A default of MISSING makes it required."""

    name: str
    default: Any
    kind: Kind
    label: str
    description: str
    choices: tuple[str, ...]
    bounds: tuple[Any, Any]  # of a count or a number, or of the length of a list
    advanced: bool  # folded away in the sidebar
    needs: tuple[tuple[str, str], ...]  # other fields' choices, without which this one has no meaning
    row: Any  # for rows, the dataclass that declares the fields of each


def declare(
    kind: Kind,
    label: str,
    description: str,
    default: Any = MISSING,
    *,
    choices: tuple[str, ...] = (),
    bounds: tuple[float, float] = (0, 2**31 - 1),
    advanced: bool = True,
    needs: tuple[tuple[str, str], ...] = (),
    row: Any = None,
) -> Any:
    """Declare a field of a task's dataclass."""
    declared = kind, label, description, choices, bounds, advanced, needs, row
    return dataclasses.field(default=default, metadata={"declared": declared})


def concurrency() -> Any:
    """Declare the field by which a task is laid over the character's animation."""
    return declare(
        "choice",
        "Keep Playing",
        "Let the character's animation play on under the task. Auto does so if that takes it somewhere, "
        "or if something else moves. Never takes the whole scene as it stands at the start",
        "auto",
        choices=("auto", "always", "never"),
    )


def fields_of(task_type: Any) -> Iterator[Field]:
    for field in dataclasses.fields(task_type):
        yield Field(field.name, field.default, *field.metadata["declared"])
