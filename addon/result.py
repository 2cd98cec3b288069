"""What a planned task gives back."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import bpy


@dataclass(frozen=True, kw_only=True)
class Result:
    """A task that has been planned and keyed.

    Attributes:
        action: The new action, already assigned to the character. If a correction changes nothing, the one
            that plays, or None. With the output "clips", the root curve.
        frames: The motion's first and last scene frame.
        phases: First and last frame of each phase, such as "reach", "hold" and "return", or "walk",
            "climb" and "walk 2". For a correction, of each window in which a limb is changed.
        palms: For "left", "right" or both, the world position of the palm's middle on arrival.
            For a chain, that of its tip, under the last bone's name. Empty for all but a reach.
        grips: Each time that an arm holds the object, in order: its "character", "hand", "bone", "kind",
            and first and last "frames".
        collisions: All that a correction found, in order. Each has its "limb", the "part" or held object that
            goes deepest, the "obstacle", whether that is the character's "own_body", its first and last
            "frames", the "frame", "depth" and "point" of its worst, whether it is "mended", and any "reason".
        others: The new actions of the rest of a group, or of the helpers and the object that is moved, by
            their names. From Blender 4.4 on, with the output "action", those of a move are slots of `action`,
            unless the character plays NLA strips.
        takes: The actions of all takes that were found; `action` is the first.
        in_passing: Whether the character's animation plays on under the task, and after it.
        figures: What a physical task measured of its motion, by the names on its page of the manual.
        warnings: Things that did not stop the planning, but that the user should know.
        seconds: How long reading, planning and writing took.
    """

    action: bpy.types.Action
    frames: tuple[int, int]
    phases: dict[str, tuple[int, int]]
    palms: dict[str, tuple[float, ...]]
    grips: tuple[dict[str, Any], ...] = ()
    collisions: tuple[dict[str, Any], ...] = ()
    others: dict[str, bpy.types.Action] = field(default_factory=dict)
    takes: tuple[bpy.types.Action, ...]
    in_passing: bool = False
    figures: dict[str, Any] = field(default_factory=dict)
    warnings: tuple[str, ...]
    seconds: float


def numbered_phases(phases: Iterable[tuple[str, int, int]], start: int) -> dict[str, tuple[int, int]]:
    """Return scene frames by label. A label that comes again gets a number: "walk", "climb", "walk 2"."""
    counts, numbered = Counter[str](), {}
    for label, first, last in phases:
        counts[label] += 1
        numbered[label if counts[label] == 1 else f"{label} {counts[label]}"] = start + first, start + last
    return numbered
