"""The Simulate task. Imports nothing heavy, since the sidebar is built from it."""

from dataclasses import dataclass

from ...fields import declare


@dataclass(frozen=True)
class Simulate:
    """Stand, walk and run by physics, take pushes, and fall."""

    mass: float | None = declare("mass", "Mass (kg)", "Without it, by the character's size", None)
