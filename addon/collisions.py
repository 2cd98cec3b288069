"""The list of the last scan's collisions, and their markers. Only the markers are saved with the file."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import bpy
import numpy as np

from ..planning_core.errors import PlanningError
from . import overlay, status
from .registration import props, register_classes, unregister_classes

_MARKERS = "motionwright_markers"
FORMAT = 1


def describe(collision: Mapping[str, Any]) -> str:
    first, last = collision["frames"]
    return f"{_name(collision)} on frame" + (f"s {first} to {last}" if last > first else f" {first}")


def _name(collision: Mapping[str, Any]) -> str:
    part, obstacle = collision["part"], collision["obstacle"]
    return f"{part[0].upper()}{part[1:]} in " + (
        f"the {obstacle}" if collision["own_body"] else f'"{obstacle}"'
    )


def show(character: str, collisions: Sequence[Mapping[str, Any]]) -> None:
    """List them in the sidebar, if the add-on is registered."""
    if listing := getattr(bpy.context.window_manager, "motionwright_collisions", None):
        listing.entries.clear()
        listing.character, listing.active = character, -1
        for each in collisions:
            entry = listing.entries.add()
            entry.name, entry.text = _name(each), describe(each)
            entry.frame, entry.point, entry.mended, entry.reason = (
                each["frame"],
                each["point"],
                each["mended"],
                each["reason"],
            )


def mark(scene: bpy.types.Scene, character: str, collisions: Sequence[Mapping[str, Any]]) -> None:
    """Replace the markers of a character's last scan. Those of the user, and of other characters, stay."""
    # From Blender 5 on a marker takes no properties, so the scene lists those that were made here.
    stored = scene.get(_MARKERS)
    is_known = hasattr(stored, "get") and stored.get("format") == FORMAT
    made = [dict(each) for each in stored.get("markers", ())] if is_known else []
    for marker in list(scene.timeline_markers):
        if {"character": character, "name": marker.name, "frame": marker.frame} in made:
            scene.timeline_markers.remove(marker)
    made = [each for each in made if each.get("character") != character]
    for each in collisions:
        if not each["mended"]:
            marker = scene.timeline_markers.new(_name(each), frame=round(each["frame"]))
            made.append({"character": character, "name": marker.name, "frame": marker.frame})
    scene[_MARKERS] = {"format": FORMAT, "markers": made}


def _jump(listing: Any, context: bpy.types.Context) -> None:
    if 0 <= listing.active < len(listing.entries):
        entry = listing.entries[listing.active]
        # Something fast may be in the body only between two frames.
        frame = entry.frame if context.scene.show_subframe else round(entry.frame)
        context.scene.frame_set(math.floor(frame), subframe=frame % 1)
        from ..planning_core.geometry.world import World  # a scan has loaded it

        spot = PlanningError("", point=np.linalg.solve(overlay.drawing.to_world[:3, :3], entry.point))
        overlay.drawing.blocker = overlay.blocker_lines(spot, World(), overlay.drawing.scale)
        status.redraw("WINDOW")


class MotionwrightCollision(bpy.types.PropertyGroup):
    text: props.StringProperty()
    frame: props.FloatProperty()
    point: props.FloatVectorProperty()
    mended: props.BoolProperty()
    reason: props.StringProperty()


class MotionwrightCollisions(bpy.types.PropertyGroup):
    character: props.StringProperty()
    entries: props.CollectionProperty(type=MotionwrightCollision)
    active: props.IntProperty(
        name="Collision", description="Click one to jump to it", default=-1, update=_jump
    )


_CLASSES = [MotionwrightCollision, MotionwrightCollisions]


@bpy.app.handlers.persistent
def _forget(*_: Any) -> None:
    show("", ())


def register() -> None:
    register_classes(_CLASSES)
    bpy.types.WindowManager.motionwright_collisions = props.PointerProperty(type=MotionwrightCollisions)  # type: ignore[attr-defined]
    bpy.app.handlers.load_post.append(_forget)


def unregister() -> None:
    bpy.app.handlers.load_post.remove(_forget)
    del bpy.types.WindowManager.motionwright_collisions  # type: ignore[attr-defined]
    unregister_classes(_CLASSES)
