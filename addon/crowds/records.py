"""What a bake notes in the file, so that it can be found, replaced and rerouted. Loads nothing heavy."""

import json
import unicodedata
from collections.abc import Iterator, Sequence
from typing import Any

import bpy

from ...planning_core.errors import InputError, suggest
from ..scene import carriers_of

FORMAT = 1
_CROWD, _PART = "motionwright_bake", "motionwright_agent"
POINTS, OTHER = -1, -2  # in place of an agent's number


def write(collection: bpy.types.Collection, facts: dict[str, Any], cast: Sequence[Sequence[str]]) -> None:
    """The characters are held as objects, so that they may be renamed. The mannequin's groups have none."""
    objects = bpy.context.scene.objects
    characters = {
        f"{row} {look}": objects[name] for row, own in enumerate(cast) for look, name in enumerate(own)
    }
    facts = facts | {"characters": [list(own) for own in cast]}
    collection[_CROWD] = {"format": FORMAT, "facts": json.dumps(facts), "cast": characters}


def facts_of(collection: bpy.types.Collection) -> dict[str, Any]:
    """Raises InputError if the crowd is from a later version, or its record was edited."""
    stored: Any = collection[_CROWD]
    try:
        if stored["format"] == FORMAT:
            return dict(json.loads(stored["facts"]))
    except (KeyError, TypeError, ValueError):
        pass
    raise InputError(
        f'The crowd "{collection.name}" is not one that this version can read. '
        "Update Motionwright, or bake it again."
    )


def character_of(collection: bpy.types.Collection, group: int, look: int) -> bpy.types.Object | None:
    """Return None for the built-in mannequin. Raises InputError if the character is no longer in the file."""
    if not (names := facts_of(collection)["characters"][group]):
        return None
    obj: bpy.types.Object | None = collection[_CROWD]["cast"].get(f"{group} {look}")
    if obj is None:
        raise InputError(
            f'The character "{names[look]}" of "{collection.name}" is gone. Bake the crowd again.'
        )
    return obj


def mark(obj: bpy.types.Object, agent: int) -> None:
    """Note that an object was made by a bake. Parts of an agent have its number, like its armature."""
    obj[_PART] = {"format": FORMAT, "agent": agent}


def agent_of(obj: bpy.types.Object) -> int | None:
    """Return an agent's number, POINTS or OTHER, or None for what no bake has made."""
    stored: Any = obj.get(_PART)
    number = stored.get("agent") if hasattr(stored, "get") else None
    return number if isinstance(number, int) else None


def parts_of(collection: bpy.types.Collection, agent: int | None = None) -> list[bpy.types.Object]:
    """Return what a bake has put in its collection, or that for one agent, with the topmost objects first."""
    found = [obj for obj in collection.all_objects if agent_of(obj) is not None]
    return sorted(
        (obj for obj in found if agent in (None, agent_of(obj))), key=lambda obj: len(carriers_of(obj))
    )


def points_of(collection: bpy.types.Collection) -> bpy.types.Object:
    if not (found := parts_of(collection, POINTS)):
        raise InputError(f'The crowd "{collection.name}" has lost its points object. Bake it again.')
    return found[0]


def all_points(scene: bpy.types.Scene) -> list[bpy.types.Object]:
    return [obj for each in crowds(scene) for obj in parts_of(each, POINTS)]


def crowds(scene: bpy.types.Scene) -> Iterator[bpy.types.Collection]:
    return (each for each in scene.collection.children_recursive if each.get(_CROWD) is not None)


def holding(scene: bpy.types.Scene, obj: bpy.types.Object | None) -> bpy.types.Collection | None:
    """Return the crowd that an object is a part of."""
    if obj is None or agent_of(obj) is None:
        return None
    return next((each for each in crowds(scene) if each.all_objects.get(obj.name) == obj), None)


def tidied(name: str) -> str:
    """Spell a crowd's or a group's name in one way, whichever spaces and accents it was typed with."""
    return " ".join(unicodedata.normalize("NFC", name).split())


def named(scene: bpy.types.Scene, name: str) -> bpy.types.Collection | None:
    """Blender numbers a collection whose name is taken, so the name that was asked for counts too."""
    found, name = list(crowds(scene)), tidied(name)
    exact = (each for each in found if tidied(each.name) == name)
    numbered = (each for each in found if each.name[:-3] == f"{name}." and each.name[-3:].isdigit())
    return next(exact, None) or next((each for each in numbered if facts_of(each)["name"] == name), None)


def name_of(value: Any) -> str:
    """Take a crowd's name, its collection, one of its objects, or the result of its bake."""
    try:
        value = getattr(value, "collection", value)
        if isinstance(value, bpy.types.Object):
            if (crowd := holding(bpy.context.scene, value)) is None:
                raise InputError(f'"{value.name}" is no part of a crowd. Choose the collection of one.')
            value = crowd
        if isinstance(value, bpy.types.Collection):
            value = value.name
    except ReferenceError:
        raise InputError("The crowd has been deleted or baked again. Give its name.") from None
    if not isinstance(value, str):
        raise InputError(f"The crowd must be a name, a collection or an object, not {value!r}.")
    return value


def check_editable(crowd: bpy.types.Collection | None) -> None:
    if crowd and (crowd.library or crowd.override_library):
        raise InputError(
            f'The crowd "{crowd.name}" is linked from another file. Edit it there, or use another name.'
        )
    for obj in parts_of(crowd) if crowd else ():
        if obj.mode == "EDIT":
            raise InputError(f'"{obj.name}" is in Edit Mode. Switch to Object Mode.')


def find_crowd(scene: bpy.types.Scene, name: str) -> bpy.types.Collection:
    crowd = named(scene, name) or holding(scene, scene.objects.get(name) if name.isprintable() else None)
    if crowd is None:
        hint = suggest(name, [each.name for each in crowds(scene)]) or " Bake one first."
        raise InputError(f'There is no crowd "{name}" in the scene.{hint}')
    return crowd
