"""Keep what an animator does to an object that a shot has keyed, before a change of frame undoes it."""

from typing import Any

import bpy
import numpy as np

from .. import versions
from ..frames import POSE_CHANNELS
from . import tracks
from .records import parsed

_UNCHANGED = 1e-4


def _first_moves(entries: list[Any]) -> dict[Any, tuple[float, tracks.Layer]]:
    """Return for each object the last frame on which it is still at its start, and its first task's track."""
    firsts: dict[Any, tuple[float, tracks.Layer]] = {}
    for entry in entries:
        record = parsed(entry.record)
        for layer in tracks.layers(entry, "task") if record else ():
            assert record
            is_thing = layer.obj.type != "ARMATURE"
            grip = min((each["frames"][0] for each in record.grips if is_thing), default=record.first)
            if not layer.track.mute and (
                layer.obj not in firsts or grip + layer.offset < firsts[layer.obj][0]
            ):
                firsts[layer.obj] = grip + layer.offset, layer
    return firsts


def undo_late_changes(scene: bpy.types.Scene, entries: list[Any]) -> list[str]:
    """Show the present frame as it is keyed. Returns a warning for each prop that was moved too late."""
    late = {
        obj: (until, np.array(obj.matrix_basis))
        for obj, (until, _) in _first_moves(entries).items()
        if obj.type != "ARMATURE" and scene.frame_current > until
    }
    tracks.refresh()
    return [
        f'"{obj.name}" was moved on frame {scene.frame_current}, when the shot has taken it. '
        f"To change where it starts, move it on a frame up to {until}."
        for obj, (until, shown) in late.items()
        if np.abs(shown - np.array(obj.matrix_basis)).max() > 10 * _UNCHANGED
    ]


def adopt_changes(scene: bpy.types.Scene, entries: list[Any]) -> None:
    """Take an unkeyed change for a new start, if no task has moved the object by the present frame."""
    bpy.context.view_layer.update()
    firsts = _first_moves(entries)
    for obj in {each for entry in entries for each in tracks.keyed(entry)}:
        until, first = firsts.get(obj, (float("inf"), None))
        if (start := tracks.start_layer(obj)) and scene.frame_current <= until and _shows_the_shot(start):
            _adopt(start, first, scene.frame_current)


def _shows_the_shot(start: tracks.Layer) -> bool:
    """Tell whether nothing but the shot moves an object. Auto-keying may have left one key on a prop."""
    animation, order = start.obj.animation_data, tracks.all_layers(start.obj)
    if (
        start.track.mute
        or animation.use_tweak_mode
        or not animation.use_nla
        or any(each.track.is_solo for each in order)
    ):
        return False
    if any(not (tracks.tag_of(each.strip.action) or each.track.mute) for each in order[order.index(start) :]):
        return False
    keys = (
        len(each.keyframe_points)
        for each in versions.curves_of(animation.action, versions.slot_of(animation))
    )
    return max(keys, default=0) <= (start.obj.type != "ARMATURE")


def _adopt(start: tracks.Layer, first: tracks.Layer | None, frame: int) -> None:
    shown = {}
    if first and frame >= first.strip.frame_start:
        shown = {
            (each.data_path, each.array_index): each.evaluate(frame - first.offset) for each in first.curves
        }
    for curve in start.curves:
        if curve.data_path.rpartition(".")[2] not in POSE_CHANNELS:
            continue
        try:
            value = start.obj.path_resolve(curve.data_path)[curve.array_index]
        except ValueError:
            continue  # a bone that is gone
        kept = curve.keyframe_points[0].co.y
        expected = shown.get((curve.data_path, curve.array_index), kept)
        if abs(value - expected) > _UNCHANGED and value != kept:
            tracks.set_start(start, curve, value)
            start.strip.action[tracks.TAG]["changes"] = (
                tracks.tag_of(start.strip.action).get("changes", 0) + 1
            )
