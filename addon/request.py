"""Check what a user asks for, the same way for panel, operator, script and job file. Loads nothing heavy."""

import math
import numbers
import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import MISSING, dataclass
from itertools import islice
from typing import Any

import bpy

from ..planning_core.errors import InputError, suggest
from ..planning_core.fields import Field, fields_of
from ..planning_core.locomotion.task import MOST_WAYPOINTS, Traverse
from ..planning_core.manipulation.task import MOST_HELPERS, Move, Pick
from ..planning_core.manipulation.task import Place as PlaceTask
from ..planning_core.reaching.task import Reach
from ..planning_core.retouching.task import Correct
from .options import Options
from .scene import is_part_of, is_skinned_to

TASKS: dict[str, Any] = {
    "reach": Reach,
    "traverse": Traverse,
    "move": Move,
    "pick": Pick,
    "place": PlaceTask,
    "correct": Correct,
}

LONGEST_SECONDS = 600
MOST_FRAMES = 20_000  # in one motion
LAST_FRAME = 1_000_000  # Blender's own limit is just above
_FARTHEST = 1e9
_UNITS = {"angle": "degrees", "speed": "metres per second, above 0", "mass": "kilograms, above 0"}

# An object's name, or a point.
Place = str | tuple[float, float, float]


@dataclass(frozen=True)
class Request:
    """A checked task. Objects are held by name, so that it survives undo."""

    kind: str
    character: str
    values: dict[str, Any]  # the task's own fields, in the user's units
    options: Options

    @property
    def keyed(self) -> list[str]:
        """The names of all that gets keys."""
        moved = [self.values["object"]] if "object" in self.values else []
        return [self.character, *self.values.get("helpers", ()), *moved]


def option_fields(kind: str) -> list[Field]:
    """A take is one action that replaces another, which only a reach and a traverse make."""
    return [field for field in fields_of(Options) if field.name != "takes" or kind in ("reach", "traverse")]


def all_fields(kind: str) -> list[Field]:
    """Return a task's own fields, followed by those that every task has."""
    return [*fields_of(TASKS[kind]), *option_fields(kind)]


def make_request(scene: bpy.types.Scene, kind: str, character: Any, given: Mapping[str, Any]) -> Request:
    """Check a task's kind, character and fields. None stands for a field that is not given.

    Raises:
        InputError: Something is unknown, missing, or of the wrong kind.
    """
    if kind not in TASKS:
        raise InputError(f'There is no kind of task "{kind}".{suggest(kind, TASKS)}')
    fields = {field.name: field for field in all_fields(kind)}
    for name in given:
        if name not in fields:
            raise InputError(f'A {kind} task has no field "{name}".{suggest(name, [*fields, "character"])}')
    armature = find_character(scene, character)
    values = {name: _checked(scene, armature, field, given.get(name)) for name, field in fields.items()}
    for field in fields.values():
        place = values[field.name]
        if (
            field.kind == "target"
            and isinstance(place, str)
            and armature_of(scene.objects[place]) == armature
        ):
            raise InputError(f'The {field.name} "{place}" is the character itself. Choose another object.')
        for name, choice in field.needs:
            if values[field.name] != field.default and values[name] != choice:
                raise InputError(
                    f'{field.name} needs {name} = "{choice}". Set that, or leave {field.name} out.'
                )
    if "object" in values:
        obj = find_movable(scene, values["object"], [armature, *map(scene.objects.get, values["helpers"])])
        if obj.name in (values.get("goal"), *values.get("via", ())):
            raise InputError(
                f'"{obj.name}" cannot be its own goal. Add an Empty or a copy where it is to go.'
            )
    options = Options(**{field.name: values.pop(field.name) for field in option_fields(kind)})
    return Request(kind, armature.name, values, options)


def armature_of(obj: bpy.types.Object | None) -> bpy.types.Object | None:
    """Return the armature that an object is, or is skinned to."""
    return obj if obj is None or obj.type == "ARMATURE" else obj.find_armature()


def find_character(scene: bpy.types.Scene, character: Any) -> bpy.types.Object:
    """Return the armature that a name or object stands for, or for None the scene's only one."""
    armatures = [obj.name for obj in scene.objects if obj.type == "ARMATURE"]
    if not armatures:
        raise InputError("The scene has no armature. Add a character, such as Add > Motionwright Mannequin.")
    if character is None:
        if len(armatures) > 1:
            raise InputError(
                f"The scene has several armatures: say which is the character.{suggest('', armatures)}"
            )
        character = armatures[0]
    obj = find_object(scene, "character", character, armatures)
    armature = armature_of(obj)
    if armature is None or armature.name not in armatures:
        raise InputError(
            f'The character "{obj.name}" is not an armature, nor skinned to one.{suggest("", armatures)}'
        )
    if armature.library:
        raise InputError(
            f'"{armature.name}" is linked from another file and cannot take keys. Make a library override.'
        )
    if armature.override_library and armature.override_library.is_system_override:
        raise InputError(
            f'"{armature.name}" is a library override that cannot be edited. '
            "In the Outliner, choose Library Override > Make > Selected to make it editable."
        )
    if armature.mode == "EDIT":
        raise InputError(f'"{armature.name}" is in Edit Mode. Switch to Object or Pose Mode.')
    if armature.data.pose_position == "REST":
        raise InputError(
            f'"{armature.name}" is shown in Rest Position. Set Pose Position in its armature settings.'
        )
    return armature


def find_movable(scene: bpy.types.Scene, value: Any, armatures: Sequence[Any]) -> bpy.types.Object:
    """Return an object that some characters could move, and that can take keys."""
    obj = find_object(scene, "object", value)
    for armature in armatures:
        if is_skinned_to(obj, armature) or is_part_of(armature, obj):
            raise InputError(
                f'The object "{obj.name}" is the character "{armature.name}", or carries it. Choose another.'
            )
    if obj.library or (obj.override_library and obj.override_library.is_system_override):
        raise InputError(f'"{obj.name}" is linked and cannot take keys. Make an editable library override.')
    if obj.mode == "EDIT":
        raise InputError(f'"{obj.name}" is in Edit Mode. Switch to Object Mode.')
    return obj


def find_object(
    scene: bpy.types.Scene, role: str, value: Any, candidates: list[str] | None = None
) -> bpy.types.Object:
    try:
        name = value.name if isinstance(value, bpy.types.Object) else value
    except ReferenceError:
        raise InputError(f"The {role} has been deleted. Choose another object.") from None
    if not isinstance(name, str):
        raise InputError(f"The {role} must be an object or its name, not {value!r}.")
    # Blender's lookup stops at a NUL, and does not know that an accent can be spelt in two ways.
    found = scene.objects.get(name) if name.isprintable() else None
    if found is None:
        wanted = unicodedata.normalize("NFC", name)
        found = next((obj for obj in scene.objects if unicodedata.normalize("NFC", obj.name) == wanted), None)
    if found is None:
        raise InputError(
            f'The {role} "{name}" is not in the scene.{suggest(name, candidates or scene.objects.keys())}'
        )
    return found


def whole_number(name: str, value: Any, low: int, high: int) -> int:
    if not _is_number(value) or not low <= value <= high or value != int(value):
        raise InputError(f"{name} must be a whole number from {low} to {high}, not {value!r}.")
    return int(value)


def _is_number(value: Any) -> bool:
    return isinstance(value, numbers.Real) and not isinstance(value, bool)


def _checked(scene: bpy.types.Scene, armature: bpy.types.Object, field: Field, value: Any) -> Any:
    name = field.name
    if value is None:
        if field.default is MISSING:
            other = ", or give a point [x, y, z]" * (field.kind == "target")
            raise InputError(f"The {name} is missing. Choose an object{other}.")
        return field.default
    if field.kind == "target":
        return _place(scene, name, value)
    if field.kind == "targets":
        return _places(scene, name, value)
    if field.kind == "object":
        return find_object(scene, name, value).name
    if field.kind == "characters":
        return _characters(scene, armature, name, value)
    if field.kind in _UNITS:
        if not _is_number(value) or not abs(value) < _FARTHEST or (field.kind != "angle" and value <= 0):
            raise InputError(f"{name} must be a number of {_UNITS[field.kind]}, not {value!r}.")
        return float(value)
    if field.kind == "frame":
        return whole_number(name, value, -LAST_FRAME, LAST_FRAME)
    if field.kind == "count":
        return whole_number(name, value, *field.bounds)
    if field.kind in ("bone", "collection"):
        names = (armature.data.bones if field.kind == "bone" else bpy.data.collections).keys()
        if (chosen := getattr(value, "name", value)) not in names:
            raise InputError(f'{name}: there is no {field.kind} "{chosen}".{suggest(str(chosen), names)}')
        return chosen
    if field.kind == "choice":
        if (choice := str(value).strip().lower().replace(" ", "_").replace("-", "_")) not in field.choices:
            raise InputError(f'{name} cannot be "{value}".{suggest(choice, field.choices)}')
        return choice
    if field.kind == "flag":
        if not isinstance(value, bool):
            raise InputError(f"{name} must be true or false, not {value!r}.")
        return value
    if not _is_number(value) or not 0 <= value <= LONGEST_SECONDS:
        raise InputError(f"{name} must be a number of seconds from 0 to {LONGEST_SECONDS}, not {value!r}.")
    return float(value)


def _place(scene: bpy.types.Scene, name: str, value: Any) -> Place:
    if isinstance(value, str | bpy.types.Object):
        return str(find_object(scene, name, value).name)
    return checked_point(name, value)


def _places(scene: bpy.types.Scene, name: str, value: Any) -> tuple[Place, ...]:
    """Take a collection or its name, a list of objects and points, or one of those."""
    if isinstance(value, str) and value.isprintable() and value in bpy.data.collections:
        value = bpy.data.collections[value]
    if isinstance(value, bpy.types.Collection):
        # "Point 10" comes after "Point 9".
        value = sorted(
            value.all_objects, key=lambda obj: re.sub(r"\d+", lambda digits: digits[0].zfill(20), obj.name)
        )
    if isinstance(value, str | bpy.types.Object) or not isinstance(value, Iterable):
        value = [value]
    places = list(islice(value, MOST_WAYPOINTS + 1))
    if len(places) > MOST_WAYPOINTS:
        raise InputError(
            f"There are more than {MOST_WAYPOINTS} {name.replace('via', 'via poses')}, which is the limit."
        )
    if places and all(map(_is_number, places)):
        places = [places]
    return tuple(_place(scene, name.removesuffix("s"), each) for each in places)


def _characters(scene: bpy.types.Scene, own: bpy.types.Object, name: str, value: Any) -> tuple[str, ...]:
    """Take a collection or its name, a list of characters, or one. The task's own is passed over."""
    if (
        isinstance(value, str)
        and value.isprintable()
        and value in bpy.data.collections
        and not armature_of(scene.objects.get(value))
    ):
        value = bpy.data.collections[value]
    if isinstance(value, bpy.types.Collection):
        value = sorted(obj.name for obj in value.all_objects if obj.type == "ARMATURE")
        if not value:
            raise InputError(f"The collection of {name} has no armature. Put their armatures in it.")
    if isinstance(value, str | bpy.types.Object) or not isinstance(value, Iterable):
        value = [value]
    objects = [find_object(scene, name.removesuffix("s"), each) for each in islice(value, 10 * MOST_HELPERS)]
    names = dict.fromkeys(find_character(scene, each).name for each in objects)
    names.pop(own.name, None)
    if len(names) > MOST_HELPERS:
        raise InputError(f"There are more than {MOST_HELPERS} {name}, which is the limit.")
    return tuple(names)


def checked_point(name: str, value: Any) -> tuple[float, float, float]:
    try:
        x, y, z = point = tuple(value)
    except (TypeError, ValueError):
        raise InputError(f"The {name} must have three coordinates [x, y, z], not {value!r}.") from None
    if not all(_is_number(each) and abs(each) < _FARTHEST and math.isfinite(each) for each in point):
        raise InputError(
            f"The {name} must be three finite numbers (no NaN or infinity), not {list(point)!r}."
        )
    return float(x), float(y), float(z)
