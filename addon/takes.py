"""Takes are actions that were planned together. Each carries a tag, so that they stay a set in the file."""

import uuid

import bpy

from ..planning_core.errors import InputError
from . import versions
from .request import whole_number

FORMAT = 1
_TAG = "motionwright_take"


def tag(actions: list[bpy.types.Action], name: str) -> None:
    group = uuid.uuid4().hex
    for number, action in enumerate(actions, 1):
        action.name, action.use_fake_user = f"{name} Take {number}", True
        action[_TAG] = {"format": FORMAT, "group": group, "number": number, "name": action.name}


def _group(action: bpy.types.Action | None) -> str | None:
    """A copy that the user made and kept has the tag too, but not the name, and so is no take any more."""
    label = action.get(_TAG) if action else None
    return label["group"] if label and label["format"] == FORMAT and label["name"] == action.name else None


def takes_of(armature: bpy.types.Object) -> list[bpy.types.Action]:
    """Return the set to which the playing action belongs, in order. Empty if it is no take."""
    group = _group(armature.animation_data.action if armature.animation_data else None)
    members = [action for action in bpy.data.actions if group and _group(action) == group]
    return sorted(members, key=lambda action: action[_TAG]["number"])


def _required(armature: bpy.types.Object) -> list[bpy.types.Action]:
    if not (members := takes_of(armature)):
        raise InputError(f'"{armature.name}" is not playing a take. Plan with more than one take first.')
    return members


def show(armature: bpy.types.Object, number: int) -> None:
    members = _required(armature)
    action = members[whole_number("The take", number, 1, len(members)) - 1]
    versions.assign_action(armature.animation_data, action, versions.first_slot(action))


def keep(armature: bpy.types.Object) -> None:
    for action in _required(armature):
        del action[_TAG]
        action.use_fake_user = False
        if not action.users:
            bpy.data.actions.remove(action)
