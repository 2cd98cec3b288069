"""The Jump and Vault tasks. Imports nothing heavy, since the sidebar is built from it."""

from dataclasses import dataclass

from ...fields import Target, declare


@dataclass(frozen=True)
class Jump:
    """Jump to a place, with anticipation, ballistic flight and landing."""

    goal: Target = declare("target", "Goal", "Where it lands", advanced=False)


@dataclass(frozen=True)
class Vault:
    """Vault over a box on both hands."""

    over: Target = declare("target", "Over", "The box", advanced=False)
