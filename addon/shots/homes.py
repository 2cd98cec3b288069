"""Keep what an animator does to an object that a shot has keyed, before a change of frame undoes it."""

from typing import Any

import bpy

from ..frames import POSE_CHANNELS
from . import tracks
from .records import parsed

_UNCHANGED = 1e-4


def adopt_changes(scene: bpy.types.Scene, entries: list[Any]) -> None:
    """Take an unkeyed change for a new start, if no task has moved the object by the present frame."""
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
    for obj in {each for entry in entries for each in tracks.keyed(entry)}:
        until, first = firsts.get(obj, (float("inf"), None))
        start = tracks.start_layer(obj)
        if start is None or start.track.mute or scene.frame_current > until:
            continue
        # What an action over the shot does to a character is no change of its start.
        if not obj.animation_data.use_tweak_mode and (
            obj.type != "ARMATURE" or not obj.animation_data.action
        ):
            _adopt(start, first, scene.frame_current)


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
