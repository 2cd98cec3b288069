"""What is noted of a task once it is planned, to tell later whether it still fits."""

import json
from dataclasses import asdict, dataclass, field
from typing import Any

FORMAT = 1


@dataclass
class Record:
    """Frames are those of the task's actions. Its strips may have been moved since."""

    first: int
    last: int
    phases: dict[str, list[int]]
    grips: list[dict[str, Any]]
    in_passing: bool
    means: str
    warnings: list[str]
    constraints: list[list[Any]]  # that it has added: the place of an object among its own, and a name
    overhang: int = 0  # by which it ends after its character's strip does
    keys: str = ""  # a digest of its actions as they were written
    inputs: dict[str, str] = field(default_factory=dict)  # digests of its fields, and of each object named
    after: dict[str, str] = field(default_factory=dict)  # digests of how earlier tasks left what it uses
    near: dict[str, str] = field(default_factory=dict)  # digests of what lies in its boxes
    boxes: list[list[float]] = field(default_factory=list)  # round its way: lowest and highest corner
    thing_box: list[float] = field(default_factory=list)  # round the object that it handles, at its end
    placed: int | None = None  # the scene frame on which the shot has put its start
    seam: str = ""  # a digest of all that its start and its join depend on

    def as_text(self) -> str:
        return json.dumps({"format": FORMAT, **asdict(self)})


def parsed(text: str) -> Record | None:
    """Return None for a task that was never planned, or whose record cannot be read."""
    try:
        table = json.loads(text)
        return Record(**table) if table.pop("format") == FORMAT else None
    except (ValueError, TypeError, KeyError, AttributeError):
        return None
