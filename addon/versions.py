"""The differences between Blender versions. Actions gained slots in 4.4, and lost `fcurves` in 5.0."""

from typing import Any

import bpy

_SLOTTED = bpy.app.version >= (4, 4, 0)


def slot_of(user: Any) -> Any:
    """Return the slot that animation data or an NLA strip plays, or None where there are no slots."""
    return user.action_slot if _SLOTTED else None


def curves_of(action: Any, slot: Any) -> list[bpy.types.FCurve]:
    if action is None:
        return []
    if not _SLOTTED:
        return list(action.fcurves)
    bags = [strip.channelbag(slot) for layer in action.layers for strip in layer.strips] if slot else []
    return [curve for bag in bags if bag for curve in bag.fcurves]


def new_action(name: str, obj: bpy.types.Object) -> tuple[bpy.types.Action, Any, Any]:
    """Return an empty action, its slot for an object, and whatever holds that slot's curves and groups."""
    action: Any = bpy.data.actions.new(name)
    if not _SLOTTED:
        return action, None, action
    slot = action.slots.new("OBJECT", obj.name)
    return action, slot, action.layers.new("Layer").strips.new(type="KEYFRAME").channelbag(slot, ensure=True)


def assign_action(animation: Any, action: bpy.types.Action | None, slot: Any) -> None:
    animation.action = action
    if _SLOTTED and action:
        animation.action_slot = slot


def use_nodes(datablock: Any) -> Any:
    """Return the node tree of a world or material, which from 5.0 always has one."""
    if bpy.app.version < (5, 0, 0):
        datablock.use_nodes = True
    return datablock.node_tree
