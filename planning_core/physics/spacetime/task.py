"""The Optimize task. Imports nothing heavy, since the sidebar is built from it."""

from dataclasses import dataclass

from ...fields import declare


@dataclass(frozen=True)
class Optimize:
    """Find the motion through key poses that obeys physics at the least effort."""

    mass: float | None = declare("mass", "Mass (kg)", "Without it, by the character's size", None)
