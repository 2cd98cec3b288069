"""Find the objects that a user names, or say why they will not do."""

import re
import unicodedata
from collections.abc import Sequence
from typing import Any

import bpy

from ..planning_core.errors import InputError, suggest
from .scene import is_part_of, is_skinned_to


def natural_order(name: str) -> str:
    """Return a key by which "Point 10" comes after "Point 9"."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), name)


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
