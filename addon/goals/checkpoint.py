"""Note all that planning a shot can change, so that it can be brought back exactly."""

from contextlib import suppress
from typing import Any, NamedTuple

import bpy
import numpy as np

from .. import versions
from ..baking.props import HOLD
from ..frames import remember_poses
from ..meshes import fetch
from ..shots import lists, tracks

_TRACK = ("name", "mute", "lock")
# In the order in which they can be set, since each shifts or limits the next.
_STRIP = (
    "name", "action_frame_start", "action_frame_end", "scale", "repeat", "frame_start_ui", "extrapolation",
    "blend_type", "blend_in", "blend_out", "mute", "use_reverse",
)  # fmt: skip
_ACTIVE = ("action_blend_type", "action_extrapolation", "action_influence", "use_tweak_mode")
_ENTRY = ("record", "pace", "failure", "mute")


def _values(owner: Any, names: Any) -> dict[str, Any]:
    found = {name: getattr(owner, name) for name in names}
    return {name: each.copy() if name.endswith("matrix") else each for name, each in found.items()}


def _assign(owner: Any, values: dict[str, Any]) -> None:
    for name, value in values.items():
        if getattr(owner, name) != value:
            setattr(owner, name, value)


def _contents(action: Any) -> list[Any]:
    curves = [
        each for slot in versions.slots_of(action) or [None] for each in versions.curves_of(action, slot)
    ]
    parts = ("co", "handle_left", "handle_right")
    return [
        (
            each.data_path,
            each.array_index,
            [fetch(each.keyframe_points, n, 2, np.float32).tobytes() for n in parts],
        )
        for each in curves
    ]


def _marks(obj: Any) -> dict[str, Any]:
    own = {
        name: value
        for name, value in obj.items()
        if name.startswith(("motionwright_fix", "motionwright_unl"))
    }
    return {name: value.to_dict() if hasattr(value, "to_dict") else value for name, value in own.items()}


class _Strip(NamedTuple):
    """One of a shot's own. Planning removes and changes their actions, so each has a copy."""

    action: int  # its session_uid
    copy: Any
    name: str
    slot: int
    track: dict[str, Any]
    settings: dict[str, Any]


class _Kept:
    """One object's animation. A row of its stack is a _Strip, or the name of a track that is the user's."""

    def __init__(self, obj: Any) -> None:
        self._obj, self._marks, animation = obj, _marks(obj), obj.animation_data
        self._constraints = {
            each.name: (each.type, _values(each, self._settable(each))) for each in obj.constraints
        }
        self._active = animation and (
            animation.action,
            versions.slot_of(animation),
            _values(animation, _ACTIVE),
        )
        self.stack = [self._row(each) for each in (animation.nla_tracks if animation else ())]

    @staticmethod
    def _settable(constraint: Any) -> list[str]:
        if not constraint.name.startswith(HOLD):
            return ["enabled", "influence"]
        return [each.identifier for each in constraint.bl_rna.properties if not each.is_readonly]

    @staticmethod
    def _row(track: Any) -> _Strip | str:
        if not (len(track.strips) and tracks.tag_of(action := track.strips[0].action)):
            return str(track.name)
        strip, slots = track.strips[0], versions.slots_of(action)
        slot = slots.index(own) if (own := versions.slot_of(strip)) in slots else 0
        (copy := action.copy()).name, copy.use_fake_user = "~", False
        return _Strip(
            action.session_uid, copy, action.name, slot, _values(track, _TRACK), _values(strip, _STRIP)
        )

    def clear(self, known: set[int]) -> None:
        """Remove the tracks and holds that have come since."""
        obj, animation = self._obj, self._obj.animation_data
        own = {each if isinstance(each, str) else each.action for each in self.stack}
        for layer in tracks.all_layers(obj):
            action = layer.strip.action
            is_pushed_down = self._active and action == self._active[0] and layer.track.name not in own
            if action and (is_pushed_down or action.session_uid not in known):
                animation.use_tweak_mode = False
                animation.nla_tracks.remove(layer.track)
        for constraint in [each for each in obj.constraints if each.name not in self._constraints]:
            obj.constraints.remove(constraint)

    def restore(self, actions: dict[int, Any]) -> None:
        obj = self._obj
        for index, (name, (kind, values)) in enumerate(self._constraints.items()):
            if name not in obj.constraints:
                obj.constraints.new(kind).name = name
                obj.constraints.move(len(obj.constraints) - 1, index)
            _assign(obj.constraints[name], values)
        for name in _marks(obj).keys() - self._marks.keys():
            del obj[name]
        for name, value in self._marks.items():
            if _marks(obj).get(name) != value:
                obj[name] = value
        if not self._active:
            if obj.animation_data:
                obj.animation_data_clear()
            return
        animation, below = obj.animation_data or obj.animation_data_create(), None
        for row in self.stack:
            below = (
                animation.nla_tracks.get(row, below)
                if isinstance(row, str)
                else self._strip(row, below, actions)
            )
        action, slot, settings = self._active
        if animation.action != action:
            versions.assign_action(animation, action, slot)
        _assign(animation, settings)
        obj.update_tag(refresh={"TIME"})

    def _strip(self, row: _Strip, below: Any, actions: dict[int, Any]) -> Any:
        """Return its track."""
        action, animation = actions.get(row.action), self._obj.animation_data
        layer = next(
            (each for each in tracks.all_layers(self._obj) if action and each.strip.action == action), None
        )
        if layer is None:
            track = animation.nla_tracks.new(prev=below) if below else animation.nla_tracks.new()
            track.strips.new(row.name, int(row.settings["frame_start_ui"]), row.copy)
            layer = tracks.Layer(self._obj, track)
        if layer.strip.action != action or _contents(action) != _contents(row.copy):
            versions.assign_action(layer.strip, row.copy, [*versions.slots_of(row.copy), None][row.slot])
            if action:
                action.user_remap(row.copy)
                bpy.data.actions.remove(action)
        _assign(layer.track, row.track)
        _assign(layer.strip, row.settings)
        layer.strip.action.name = row.name
        return layer.track


class Checkpoint:
    """It covers the tasks that are there now, as long as none of them is removed."""

    def __init__(self, scene: Any) -> None:
        self._scene, self._end, self._active = scene, scene.frame_end, lists.shot_of(scene).active
        self._known = {each.session_uid for each in bpy.data.actions}
        self._entries = {
            each.uid: (_values(each, _ENTRY), tracks.keyed(each)) for each in lists.entries(scene)
        }
        self._poses = remember_poses(scene.objects)
        self._rotations = [(obj, obj.rotation_euler[:]) for obj in scene.objects if not obj.library]
        self._objects = [_Kept(obj) for obj in scene.objects if not obj.library]

    def _copies(self) -> list[Any]:
        return [row.copy for each in self._objects for row in each.stack if isinstance(row, _Strip)]

    def restore(self) -> None:
        scene = self._scene
        for index, entry in reversed(list(enumerate(lists.entries(scene)))):
            if entry.uid not in self._entries:
                lists.remove(scene, index)
            elif entry.record and not self._entries[entry.uid][0]["record"]:
                tracks.discard(entry)
        stored = lists.shot_of(scene).tasks
        for index, (uid, (values, keyed)) in enumerate(self._entries.items()):
            stored.move([each.uid for each in stored].index(uid), index)
            _assign(entry := stored[index], values)
            entry.keyed.clear()
            for obj in keyed:
                tracks.note_keyed(entry, obj)
        for each in self._objects:
            each.clear(self._known)
        copies = self._copies()
        for action in [each for each in bpy.data.actions if each.session_uid not in self._known]:
            if action not in copies:
                bpy.data.actions.remove(action)
        actions = {each.session_uid: each for each in bpy.data.actions}
        for each in self._objects:
            each.restore(actions)
        scene.frame_end, lists.shot_of(scene).active = self._end, self._active
        tracks.refresh()
        self._poses()
        for obj, rotation in self._rotations:  # to the sign of a zero
            if repr(obj.rotation_euler[:]) != repr(rotation):
                obj.rotation_euler = rotation
        bpy.context.view_layer.update()

    def release(self) -> None:
        with suppress(ReferenceError):  # another file has been opened
            bpy.data.batch_remove([each for each in self._copies() if not each.users])
