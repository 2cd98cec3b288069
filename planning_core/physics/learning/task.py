"""The Learn task. Imports nothing heavy, since the sidebar is built from it."""

from dataclasses import dataclass

from ...fields import declare


@dataclass(frozen=True)
class Learn:
    """Let any small armature teach itself to move."""

    mass: float | None = declare("mass", "Mass (kg)", "Without it, by the character's size", None)
