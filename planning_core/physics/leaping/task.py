"""The Jump and Vault tasks. Imports nothing heavy, since the sidebar is built from it."""

from dataclasses import dataclass
from typing import Any

from ...fields import Target, declare

USUAL_SOFTNESS = 0.5


def _softness() -> Any:
    description = "How the landing is taken: from 0, stiffly and hard, to 1, in a deep crouch and lightly"
    return declare("number", "Softness", description, USUAL_SOFTNESS, bounds=(0, 1))


@dataclass(frozen=True)
class Jump:
    """Jump to a place, with anticipation, ballistic flight and landing."""

    goal: Target = declare(
        "target",
        "Goal",
        "Where the character lands: on the ground at or below an object's origin or a point, "
        "or on top of a rendered mesh",
        advanced=False,
    )
    takeoff: Target | None = declare(
        "target",
        "Take-off",
        "Where it walks to first. Without it, it jumps from where it stands, "
        "or walks up to the gap, step or obstacle before the goal",
        None,
    )
    clearance: float | None = declare(
        "length",
        "Clearance (m)",
        "How far the soles rise above the highest of the take-off, the landing and all between. "
        "Without it, as is easiest",
        None,
    )
    softness: float = _softness()


@dataclass(frozen=True)
class Vault:
    """Vault over a box on both hands."""

    over: Target = declare(
        "target",
        "Over",
        "The box or wall: a rendered mesh, or an object or a point above the place where it is crossed",
        advanced=False,
    )
    softness: float = _softness()
