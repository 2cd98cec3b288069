"""The Give task. Imports nothing heavy, since the sidebar is built from it."""

from dataclasses import dataclass

from ..fields import declare


@dataclass(frozen=True)
class Give:
    """Take an object to another character, who ends holding it."""

    object: str = declare("object", "Object", "What is handed over", advanced=False)
    to: str = declare("character", "To", "The character who takes it", advanced=False)
