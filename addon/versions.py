"""The differences between Blender versions. Actions gained slots in 4.4, and lost `fcurves` in 5.0."""

from typing import Any

import bpy

_SLOTTED = bpy.app.version >= (4, 4, 0)
# The options of a path property that may begin with //.
RELATIVE_PATH = {"PATH_SUPPORTS_BLEND_RELATIVE"} if bpy.app.version >= (4, 5, 0) else set()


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


def slots_of(action: Any) -> list[Any]:
    """Return an action's slots, or just None where there are no slots."""
    return list(action.slots) if _SLOTTED else [None]


def first_slot(action: Any) -> Any:
    return action.slots[0] if _SLOTTED and action.slots else None


def same_slot(copy: Any, slot: Any) -> Any:
    """Find a slot again in a copy of its action."""
    return next(each for each in copy.slots if each.handle == slot.handle) if slot else None


def curve_holder(action: Any, slot: Any, obj: bpy.types.Object) -> tuple[Any, Any]:
    """Return the slot, a new one for `obj` if none is given, and whatever holds its curves and groups."""
    if not _SLOTTED:
        return None, action
    slot = slot or action.slots.new("OBJECT", obj.name)
    layer = action.layers[0] if action.layers else action.layers.new("Layer")
    strip = layer.strips[0] if layer.strips else layer.strips.new(type="KEYFRAME")
    return slot, strip.channelbag(slot, ensure=True)


def remove_slot(action: Any, slot: Any) -> None:
    action.slots.remove(slot)


def can_share_actions() -> bool:
    """Tell whether one action can hold different keys for several objects."""
    return _SLOTTED


def assign_action(animation: Any, action: bpy.types.Action | None, slot: Any) -> None:
    animation.action = action
    if _SLOTTED and action:
        animation.action_slot = slot


def use_nodes(datablock: Any) -> Any:
    """Return the node tree of a world or material, which from 5.0 always has one."""
    if bpy.app.version < (5, 0, 0):
        datablock.use_nodes = True
    return datablock.node_tree
