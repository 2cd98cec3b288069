"""One choice that a user has made about an object, kept in a custom property of it. Loads nothing heavy."""

from collections.abc import Collection
from typing import Any, NamedTuple

import bpy

from ..planning_core.errors import InputError
from .spelling import choice_of

FORMAT, AUTOMATIC = 1, "automatic"


class Marking(NamedTuple):
    """A kind of mark. An object without one is AUTOMATIC."""

    noun: str
    key: str  # of the custom property
    field: str  # under which that holds the choice
    choices: Collection[str]  # which a user may give

    def is_on(self, obj: bpy.types.Object) -> bool:
        return obj.get(self.key) is not None

    def read(self, obj: bpy.types.Object) -> str:
        """Raises InputError if the mark is from a later version, or was edited into something else."""
        stored: Any = obj.get(self.key)
        if stored is None:
            return AUTOMATIC
        is_known = hasattr(stored, "get") and stored.get("format") == FORMAT
        if is_known and (choice := str(stored.get(self.field))) in set(self.choices) - {AUTOMATIC}:
            return choice
        raise InputError(
            f'The {self.noun} on "{obj.name}" is not one that this version can read. '
            f"Update Motionwright, or set it again in the {self.noun.title()}s panel."
        )

    def checked(self, choice: Any) -> str:
        return choice_of(f"A {self.noun}", choice, self.choices)

    def write(self, obj: bpy.types.Object, choice: Any) -> None:
        choice = self.checked(choice)
        if obj.library:
            raise InputError(
                f'"{obj.name}" is linked from another file. Add an Empty of your own there, and mark that.'
            )
        if choice != AUTOMATIC:
            obj[self.key] = {"format": FORMAT, self.field: choice}
        elif self.is_on(obj):
            del obj[self.key]
