"""The NLA tracks of a shot. Each has one strip, whose action says which task it is of, and in what role.

A task has a strip on all that it keys. Its "join" leads into it from the task before, and its "idle" fills
the time after it. Under all of them lies an object's "start", with the values that it has before the shot.
"""

import hashlib
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import bpy
import numpy as np

from .. import versions
from ..meshes import fetch
from .records import FORMAT, parsed

TAG, _START = "motionwright_task", "Shot Start"
_STRIP_SETTINGS = ("action_frame_start", "action_frame_end", "frame_start_ui", "extrapolation", "blend_type")


class Layer(NamedTuple):
    obj: Any
    track: Any

    @property
    def strip(self) -> Any:
        return self.track.strips[0]

    @property
    def curves(self) -> list[Any]:
        return versions.curves_of(self.strip.action, versions.slot_of(self.strip))

    @property
    def offset(self) -> int:
        """Scene frames less the action's."""
        return round(float(self.strip.frame_start - self.strip.action_frame_start))


def tag_of(action: Any) -> dict[str, Any]:
    tag = action.get(TAG) if action else None
    return tag.to_dict() if hasattr(tag, "to_dict") else {}


def all_layers(obj: Any) -> list[Layer]:
    """Return an object's tracks that have a strip, from the bottom up."""
    tracks = obj.animation_data.nla_tracks if obj and obj.animation_data else ()
    return [Layer(obj, track) for track in tracks if len(track.strips)]


def keyed(entry: Any) -> list[Any]:
    return [each.object for each in entry.keyed if each.object]


def layers(entry: Any, *roles: str, objects: Iterable[Any] | None = None) -> list[Layer]:
    """Return a task's tracks in some roles, or in all."""
    return [
        layer
        for obj in (keyed(entry) if objects is None else objects)
        for layer in all_layers(obj)
        if (tag := tag_of(layer.strip.action)).get("task") == entry.uid
        and (not roles or tag["role"] in roles)
    ]


def start_layer(obj: Any) -> Layer | None:
    return next((each for each in all_layers(obj) if tag_of(each.strip.action).get("role") == "start"), None)


def outplayed(objects: Iterable[Any], frame: float) -> list[Layer]:
    """Return the tracks that no longer show from a frame on, but that Blender would still work out."""
    found = []
    for obj in objects:
        over = [
            each
            for each in all_layers(obj)
            if tag_of(each.strip.action).get("role") == "task"
            and not each.track.mute
            and each.strip.frame_end < frame
        ]
        if over and over[-1].strip.extrapolation == "HOLD_FORWARD":
            found += [each for each in over[:-1] if len(each.curves) <= len(over[-1].curves)]
    return found


def note_keyed(entry: Any, obj: Any) -> None:
    if obj not in keyed(entry):
        entry.keyed.add().object = obj


def set_playing(some: Iterable[Layer], plays: bool) -> None:
    for layer in some:
        if layer.track.mute == plays:
            layer.track.mute = not plays
            layer.obj.update_tag(refresh={"TIME"})


def refresh() -> None:
    """Show the present frame as the strips now have it."""
    scene = bpy.context.scene
    scene.frame_set(scene.frame_current)


@contextmanager
def silenced(some: Iterable[Layer]) -> Iterator[None]:
    playing = [each for each in some if not each.track.mute]
    set_playing(playing, False)
    refresh()
    try:
        yield
    finally:
        set_playing(playing, True)
        refresh()


def shift(some: Iterable[Layer], frames: int) -> None:
    for layer in some if frames else ():
        layer.strip.frame_start_ui += frames


def constraints(entry: Any) -> Iterator[tuple[Any, Any]]:
    """Yield the constraints that a task has added, each after its object."""
    record = parsed(entry.record)
    for place, name in record.constraints if record else ():
        if (obj := entry.keyed[place].object) and name in obj.constraints:
            yield obj, obj.constraints[name]


def digest(all_curves: Iterable[Any]) -> str:
    """Sum up the keys of some curves, wherever their strips are. Those of constraints come and go."""
    total = hashlib.sha256()
    for curve in (each for each in all_curves if not each.data_path.startswith("constraints[")):
        total.update(f"{curve.data_path} {curve.array_index} {curve.mute} {len(curve.modifiers)}".encode())
        for name in ("co", "handle_left", "handle_right"):
            total.update(fetch(curve.keyframe_points, name, 2, np.float32).tobytes())
    return total.hexdigest()[:16]


def keys_digest(entry: Any) -> str:
    return digest(curve for layer in layers(entry, "task") for curve in layer.curves)


def claim(entry: Any, role: str, added: Collection[Layer], name: str, **facts: Any) -> None:
    """Make tracks that were just written a task's own."""
    for layer in added:
        note_keyed(entry, layer.obj)
        layer.strip.action[TAG] = {"format": FORMAT, "task": entry.uid, "role": role, **facts}
        layer.track.name = layer.strip.name = name
        layer.track.select = layer.strip.select = False
        layer.strip.action.name = f"{layer.obj.name} {name}"


def rename(entry: Any) -> None:
    for layer in layers(entry, "task"):
        layer.track.name = layer.strip.name = entry.name


def keep_as_start(layer: Layer) -> None:
    """Take a strip that holds values which were never keyed into the object's one start."""
    if (start := start_layer(layer.obj)) is None:
        layer.strip.action[TAG] = {"format": FORMAT, "role": "start"}
        layer.track.name = layer.strip.name = _START
        layer.track.select = layer.strip.select = False
        layer.strip.action.name = f"{layer.obj.name} {_START}"
        # It holds for ever, and must not pass for animation that a task would hide.
        layer.strip.frame_start_ui = min(layer.strip.frame_start, bpy.context.scene.frame_start) - 1
        return
    holder = versions.curve_holder(start.strip.action, versions.slot_of(start.strip), start.obj)[1]
    for curve in layer.curves:
        if not holder.fcurves.find(curve.data_path, index=curve.array_index):
            own = holder.fcurves.new(curve.data_path, index=curve.array_index)
            set_start(start, own, curve.keyframe_points[0].co.y)
    remove([layer])


def set_start(start: Layer, curve: Any, value: float) -> None:
    curve.keyframe_points.clear()
    curve.keyframe_points.insert(start.strip.action_frame_start, value)
    start.strip.action.update_tag()


def lower(layer: Layer, beneath: Any) -> None:
    """Put a track directly under another. Blender can only add one there, so it is made anew."""
    tracks, strip = layer.obj.animation_data.nla_tracks, layer.strip
    order = list(tracks)
    if not 0 < order.index(beneath) < order.index(layer.track):
        return
    track, name = tracks.new(prev=order[order.index(beneath) - 1]), layer.track.name
    copy = track.strips.new(strip.name, int(strip.frame_start), strip.action)
    versions.assign_action(copy, strip.action, versions.slot_of(strip))
    for setting in _STRIP_SETTINGS:
        setattr(copy, setting, getattr(strip, setting))
    tracks.remove(layer.track)
    track.name = copy.name = name
    track.select = copy.select = False


def remove(some: Iterable[Layer], keep_actions: bool = False) -> None:
    for layer in list(some):
        action = layer.strip.action
        layer.obj.animation_data.use_tweak_mode = False
        layer.track.strips.remove(layer.strip)
        if not len(layer.track.strips):
            layer.obj.animation_data.nla_tracks.remove(layer.track)
        if keep_actions:
            action.use_fake_user = True
            action.pop(TAG, None)
        elif not action.users:
            bpy.data.actions.remove(action)
        layer.obj.update_tag(refresh={"TIME"})


def remove_constraint(obj: Any, constraint: Any, spared: Collection[Layer] = ()) -> None:
    """Its curves go too, or they would drive the next constraint that gets its name."""
    path = constraint.path_from_id("influence")
    for layer in all_layers(obj):
        if tag_of(layer.strip.action) and layer not in spared:
            holder = versions.curve_holder(layer.strip.action, versions.slot_of(layer.strip), obj)[1]
            if curve := holder.fcurves.find(path):
                holder.fcurves.remove(curve)
    obj.constraints.remove(constraint)


def is_edited(entry: Any) -> bool:
    record = parsed(entry.record)
    return bool(layers(entry, "task")) and (record is None or record.keys != keys_digest(entry))


def discard(entry: Any) -> None:
    """Remove all that was planned for a task. Actions that an animator has edited stay in the file."""
    objects = keyed(entry)
    remove(layers(entry, "task"), is_edited(entry))
    remove(layers(entry))
    for obj, constraint in list(constraints(entry)):
        remove_constraint(obj, constraint)
    entry.keyed.clear()
    entry.record = entry.pace = ""
    for obj in objects:
        release(obj)


def release(obj: Any) -> None:
    """Give an object that no task keys any longer its own values back."""
    start = start_layer(obj)
    if start is None or any("task" in tag_of(each.strip.action) for each in all_layers(obj)):
        return
    values = [(each.data_path, each.array_index, each.keyframe_points[0].co.y) for each in start.curves]
    remove([start])
    for path, index, value in values:
        _set_channel(obj, path, index, value)
    animation = obj.animation_data
    if not (animation.action or len(animation.nla_tracks) or len(animation.drivers)):
        obj.animation_data_clear()


def _set_channel(obj: Any, path: str, index: int, value: float) -> None:
    try:
        found = obj.path_resolve(path, False)
        present = obj.path_resolve(path)
    except ValueError:
        return  # such as a bone that is gone
    if hasattr(present, "__len__"):
        present[index] = type(present[index])(value)
    elif path.endswith('"]'):
        owner, _, key = path[:-2].rpartition('["')
        (obj.path_resolve(owner) if owner else obj)[bpy.utils.unescape_identifier(key)] = type(present)(value)
    else:
        setattr(found.data, path.rpartition(".")[2], type(present)(value))
