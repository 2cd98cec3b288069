"""Place a journey in the NLA: a track with its root curve, under a track of shared actions."""

from collections.abc import Sequence
from contextlib import ExitStack
from itertools import pairwise
from typing import Any

import bpy
import numpy as np

from .. import versions
from ..clip_sources import TAG
from . import curves
from .channels import Channel, held_channels, playing_strips, read_channel
from .keys import Keying, Tables, new_action
from .stretches import FORMAT, InPlace, Stock, is_clip

_ROOT_TRACK, _CLIP_TRACK = "Navigate Root", "Navigate Clips"
# What the NLA gives a channel that no strip has. For all others it is 0.
_DEFAULTS = {"rotation_quaternion": (1, 0, 0, 0), "rotation_axis_angle": (0, 0, 1, 0), "scale": (1, 1, 1)}


class Sequencing(Keying):
    """The root curve is what `place` takes. Call `prepare` first, while the scene is at the start frame."""

    def prepare(
        self, stretches: Sequence[InPlace], joins: Sequence[float], root: Tables, stock: Stock
    ) -> Tables:
        """Take the stretches and the frames round them. Returns the root curve, with what it must hold."""
        self._stretches, self._stock = stretches, stock
        self._joins = np.array(joins, np.float32).tolist()  # as Blender will round them
        distinct = dict.fromkeys(stretches)
        present = {channel.path: channel for each in distinct for channel in each.present}
        self._pose = _still([each for each in present.values() if not _is_default(each)], self.start)
        for (path, index), (group, _) in root.items():
            values = np.array([read_channel(self.obj, path, (index,))])
            self._pose |= _still([Channel(path, (index,), group, values, 0)], self.start)
        always = set.intersection(*({channel.path for channel in each.channels} for each in distinct))
        return root | _still(held_channels(self.obj, always | {path for path, _ in root}), self.start)

    def place(self, tables: Tables, undo: ExitStack) -> bpy.types.Action:
        actions = [self._stock.action(each, self.obj, undo) for each in self._stretches]
        self._prepare_stack(self._pose, undo)
        root, slot = new_action(self.name, self.obj, tables, undo)
        root[TAG] = {"format": FORMAT}
        self._add_strip(root, slot, "HOLD_FORWARD", undo)
        tracks = self._animation.nla_tracks
        tracks[-1].name = _ROOT_TRACK
        undo.callback(tracks.remove, track := tracks.new())
        track.name = _CLIP_TRACK
        for action, stretch, (first, last) in zip(
            actions, self._stretches, pairwise(self._joins), strict=True
        ):
            strip = track.strips.new(stretch.label, int(first) + 2, action)
            versions.assign_action(strip, action, versions.first_slot(action))
            strip.frame_start, strip.extrapolation = first, "HOLD_FORWARD"
            # A strip that outlasts its action by a rounding error would show the first pose at its end.
            strip.scale = (last - first) / (strip.action_frame_end - strip.action_frame_start) * (1 + 1e-6)
            strip.frame_end = last
        return root


def _still(channels: Sequence[Channel], frame: int) -> Tables:
    return {
        (each.path, index): (each.group, curves.make_table(np.array([frame]), each.values[:1, component]))
        for each in channels
        for component, index in enumerate(each.indices)
    }


def _is_default(channel: Channel) -> bool:
    return bool((channel.values[0] == _DEFAULTS.get(channel.path.rpartition(".")[2], 0)).all())


def planned_strips(obj: bpy.types.Object) -> list[tuple[Any, Any]]:
    """Return the tracks and strips of earlier journeys. A muted, locked or renamed track is the user's."""
    return [
        (track, strip)
        for track in (obj.animation_data.nla_tracks if obj.animation_data else ())
        if track.name.startswith((_ROOT_TRACK, _CLIP_TRACK)) and not (track.mute or track.lock)
        for strip in track.strips
        if is_clip(strip.action)
    ]


def plays_only_journeys(obj: bpy.types.Object, start: int) -> bool:
    """Tell whether there are `planned_strips`, and nothing else that is animated after a frame."""
    if not (own := {strip for _, strip in planned_strips(obj)}):
        return False
    ends = [each.frame_end for each in playing_strips(obj) if each not in own]
    ends += [action.frame_range[1]] if (action := obj.animation_data.action) else []
    return max(ends, default=start) <= start + 1  # a strip of one pose is one frame long


def remove_strips(obj: bpy.types.Object, strips: Sequence[tuple[Any, Any]]) -> None:
    """Remove some of `planned_strips`, and the tracks and actions that nothing then needs."""
    actions = {strip.action for _, strip in strips}
    for track, strip in strips:
        track.strips.remove(strip)
        if not len(track.strips):
            obj.animation_data.nla_tracks.remove(track)
    for action in actions:
        if not action.users:
            bpy.data.actions.remove(action)
