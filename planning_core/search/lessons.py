"""What solved reaches leave behind, and its stored form. Imports nothing heavy: the sidebar lists it."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from ..arrays import Floats
from ..errors import InputError

FORMAT = 1
MOST_LESSONS, MOST_POSTURES = 200, 12
HANDS = {"left": (0,), "right": (1,), "both": (0, 1)}
PROBES, COORDINATES = 14, 31  # in this format
_DECIMALS, _SAME, _LARGEST = 3, 0.005, 100.0


class Lesson(NamedTuple):
    """One solved reach. Lengths are an adult's metres: left, forward and up from between the ankles."""

    hand: str  # a key of HANDS
    target: Floats  # (3,) where the palm ended, or the middle between both
    surroundings: Floats  # (PROBES,) distances to the nearest obstacle from fixed places round the target
    postures: Floats  # (K, COORDINATES) the start, the attractors, and the end

    def repeats(self, other: "Lesson") -> bool:
        """Tell whether two lessons are of the same task: one hand, start, target and surroundings."""
        mine, theirs = (np.r_[each.target, each.surroundings, each.postures[0]] for each in (self, other))
        return self.hand == other.hand and bool(np.abs(mine - theirs).max() < _SAME)


def to_table(lessons: Sequence[Lesson]) -> dict[str, Any]:
    """Return plain lists and numbers, fit for JSON. Beyond MOST_LESSONS the oldest are left out."""
    reaches = [
        {"hand": each.hand}
        | {name: getattr(each, name).round(_DECIMALS).tolist() for name in Lesson._fields[1:]}
        for each in lessons[-MOST_LESSONS:]
    ]
    return {"format": FORMAT, "reaches": reaches}


def from_table(table: Any, subject: str) -> tuple[Lesson, ...]:
    """Undo `to_table`. `subject` begins the message of any InputError."""
    version = table.get("format") if isinstance(table, dict) else None
    if isinstance(version, int) and version > FORMAT:
        raise InputError(
            f"{subject} has format {version}, which is newer than {FORMAT}. Update Motionwright."
        )
    try:
        if version != FORMAT or not isinstance(table.get("reaches"), list):
            raise ValueError('it needs a "format" and a list of "reaches"')
        if len(table["reaches"]) > MOST_LESSONS:
            raise ValueError(f"it has more than {MOST_LESSONS} reaches")
        return tuple(_lesson(entry, number) for number, entry in enumerate(table["reaches"], 1))
    except ValueError as error:
        raise damaged(subject, error) from None


def damaged(subject: str, cause: Exception) -> InputError:
    return InputError(f'{subject} is damaged ({cause}). Clear it, or set experience to "off".')


def _lesson(entry: Any, number: int) -> Lesson:
    if not isinstance(entry, dict) or entry.get("hand") not in tuple(HANDS):
        raise ValueError(f'reach {number} has no valid "hand"')
    shapes: dict[str, Sequence[tuple[int, ...]]] = {
        "target": [(3,)],
        "surroundings": [(PROBES,)],
        "postures": [(count, COORDINATES) for count in range(2, MOST_POSTURES + 1)],
    }
    arrays = []
    for name, allowed in shapes.items():
        try:
            values = np.array(entry.get(name), float)
        except (TypeError, ValueError, OverflowError):
            values = np.zeros(0)
        if values.shape not in allowed or not (np.abs(values) < _LARGEST).all():
            raise ValueError(f'reach {number} has no valid "{name}"')
        arrays.append(values)
    return Lesson(entry["hand"], *arrays)
