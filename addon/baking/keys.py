"""The one module that changes actions. All that it does before `finish` can be undone."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from typing import Any

import bpy
import numpy as np

from ...planning_core.arrays import Floats
from ...planning_core.errors import InputError
from ...planning_core.motion.motion import Phase
from .. import versions
from ..frames import other_animated, remember_frame, remember_poses
from . import curves
from .channels import playing_curves, playing_strips

_RUNS_ON = 100_000  # frames past the scene's end for which a cycle goes on once it is in a strip

Tables = dict[tuple[str, int], tuple[str, Floats]]  # group and keys, by data path and component


@dataclass
class Keying:
    """Where one object's keys go. It holds Blender data, so it must not outlive the call."""

    scene: bpy.types.Scene
    obj: bpy.types.Object
    output: str
    start: int
    name: str
    host: "Keying | None" = None  # whose new action takes these keys too, so that exporters make one clip
    hands_back: bool = False  # whether other animation takes over after the keys
    ends: list[int] = field(default_factory=list)  # the last frame of each take
    _accepted: list[tuple[bpy.types.Action, Tables, Sequence[Phase]]] = field(default_factory=list)

    @contextmanager
    def session(self, rollback: ExitStack) -> Iterator[None]:
        """Place keys and change frames within this. Afterwards the first take plays, at the present frame."""
        with joint_session([self], rollback):
            yield
            if len(self._accepted) > 1:
                versions.assign_action(
                    self._animation, self.first_action, versions.first_slot(self.first_action)
                )

    def _begin(self, rollback: ExitStack) -> None:
        if self.obj.animation_data is None:
            self.obj.animation_data_create()
            rollback.callback(self.obj.animation_data_clear)
        self._animation = self.obj.animation_data
        self._previous, self._previous_slot = self._animation.action, versions.slot_of(self._animation)

    @property
    def first_action(self) -> bpy.types.Action:
        return self._accepted[0][0]

    def place(self, tables: Tables, undo: ExitStack) -> bpy.types.Action:
        """Let some keys play."""
        ways = {"action": self._as_action, "strip": self._as_strip, "insert": self._as_insert}
        return ways[self.output](tables, undo)

    def accept(self, action: bpy.types.Action, tables: Tables, phases: Sequence[Phase], last: int) -> None:
        self._accepted.append((action, tables, phases))
        self.ends.append(last)

    def finish(self) -> list[bpy.types.Action]:
        """Make the changes that cannot be undone, and return the takes."""
        actions = []
        for placed, tables, phases in self._accepted:
            is_own = self.output == "insert" and self._previous and not self._is_shared()
            actions.append(self._adopt(placed, tables) if is_own else placed)
            for phase in phases if not self.host or placed != self.host.first_action else ():
                actions[-1].pose_markers.new(phase.label).frame = self.start + phase.first
        if self._previous and self._previous.users == 0:
            self._previous.use_fake_user = True  # or Blender would drop it on saving
        self.scene.frame_end = max(self.scene.frame_end, *self.ends)
        return actions

    def _assign(self, action: bpy.types.Action | None, slot: Any, undo: ExitStack) -> None:
        undo.callback(
            versions.assign_action, self._animation, self._animation.action, versions.slot_of(self._animation)
        )
        versions.assign_action(self._animation, action, slot)

    def _set(self, undo: ExitStack, **settings: Any) -> None:
        for name, value in settings.items():
            undo.callback(setattr, self._animation, name, getattr(self._animation, name))
            setattr(self._animation, name, value)

    def _spliced(self, tables: Tables, keep_later: bool) -> Tables:
        result = dict(tables)
        for old in versions.curves_of(self._previous, self._previous_slot):
            if (key := (old.data_path, old.array_index)) in tables and not old.mute:
                group, table = tables[key]
                result[key] = group, curves.spliced(old, table, self.scene.frame_start, keep_later)
        return result

    def _as_action(self, tables: Tables, undo: ExitStack) -> bpy.types.Action:
        """A new action repeats the old one up to the start, so that motions can be chained."""
        animation = self._animation
        layered = bool(playing_strips(self.obj))
        if self.start > self.scene.frame_start and self._previous:
            if not (layered or animation.action_influence < 1 or animation.action_blend_type != "REPLACE"):
                tables = self._spliced(tables, keep_later=False)
            elif animation.action == self._previous:  # its mix with the strips cannot be repeated, only kept
                self._push_down(undo)
            layered = bool(playing_strips(self.obj))
        # An action over strips plays from its first key in any slot, and would hide them too early.
        if self.host and versions.can_share_actions() and not playing_strips(self.host.obj):
            action = self.host.first_action
            slot, holder = versions.curve_holder(action, None, self.obj)
            undo.callback(versions.remove_slot, action, slot)
            _fill(holder, tables)
        else:
            action, slot = new_action(self.name, self.obj, tables, undo)
        self._assign(action, slot, undo)
        self._set(undo, action_blend_type="REPLACE", action_influence=1.0)
        if layered:  # the strips go on playing until the motion starts
            self._set(undo, action_extrapolation="HOLD_FORWARD")
        return action

    def _as_strip(self, tables: Tables, undo: ExitStack) -> bpy.types.Action:
        self._prepare_stack({key: (group, table[:1]) for key, (group, table) in tables.items()}, undo)
        action, slot = new_action(self.name, self.obj, tables, undo)
        self._add_strip(action, slot, "NOTHING" if self.hands_back else "HOLD_FORWARD", undo)
        return action

    def _prepare_stack(self, pose: Tables, undo: ExitStack) -> None:
        """Let new strips play on top. The `pose` has one key for each of their channels, as it is now."""
        animation = self._animation
        animated = {(curve.data_path, curve.array_index) for curve in playing_curves(self.obj)}
        if not animation.use_nla:
            raise InputError(
                f'"{self.obj.name}" has its NLA stack turned off. Turn it on, or use another output.'
            )
        if animation.action:  # it would play on top of all strips
            self._push_down(undo)
        # Outside its strips the NLA resets a channel, which would lose a pose that was never keyed.
        if unkeyed := {key: entry for key, entry in pose.items() if key not in animated}:
            self._add_strip(*new_action(f"{self.name} Pose", self.obj, unkeyed, undo), "HOLD", undo)

    def _push_down(self, undo: ExitStack) -> None:
        animation = self._animation
        strip = self._add_strip(self._previous, self._previous_slot, animation.action_extrapolation, undo)
        strip.blend_type = animation.action_blend_type
        if any(map(_runs_on, versions.curves_of(self._previous, self._previous_slot))):
            # A strip plays only its own range of the action.
            first, last = self._previous.frame_range[:]
            strip.action_frame_start = min(first, self.scene.frame_start)
            strip.action_frame_end = max(last, self.scene.frame_end) + _RUNS_ON
            strip.frame_start_ui = strip.action_frame_start
        if animation.action_influence < 1:
            strip.use_animated_influence, strip.influence = True, animation.action_influence
            strip.keyframe_insert("influence", frame=strip.frame_start)
        self._assign(None, None, undo)

    def _add_strip(self, action: bpy.types.Action, slot: Any, extrapolation: Any, undo: ExitStack) -> Any:
        track = self._animation.nla_tracks.new()
        undo.callback(self._animation.nla_tracks.remove, track)
        track.name, first = action.name, action.frame_range[0]
        strip = track.strips.new(action.name, int(first), action)
        versions.assign_action(strip, action, slot)
        strip.frame_start_ui, strip.extrapolation = first, extrapolation
        return strip

    def _as_insert(self, tables: Tables, undo: ExitStack) -> bpy.types.Action:
        """Keys go into a copy first, so that a failure has nothing to mend."""
        if self._previous is None:
            return self._as_action(tables, undo)
        action = self._previous.copy()
        undo.callback(bpy.data.actions.remove, action)
        slot, holder = versions.curve_holder(
            action, versions.same_slot(action, self._previous_slot), self.obj
        )
        _fill(holder, self._changed(tables))
        self._assign(action, slot, undo)
        return action

    def _changed(self, tables: Tables) -> Tables:
        """Return the spliced curves, less those of properties that stand still and were never animated."""
        animated = {curve.data_path for curve in versions.curves_of(self._previous, self._previous_slot)}
        moving = {path for (path, _), (_, table) in tables.items() if np.ptp(table[:, curves.VALUE])}
        return self._spliced(
            {key: entry for key, entry in tables.items() if key[0] in moving | animated}, keep_later=True
        )

    def _is_shared(self) -> bool:
        """Tell whether the keys of the current action's slot are anybody else's, or cannot be edited."""
        if self._previous.library or self._previous.override_library:
            return True
        animations = [obj.animation_data for obj in bpy.data.objects if obj.animation_data]
        users = animations + [
            strip for each in animations for track in each.nla_tracks for strip in track.strips
        ]
        return any(
            user.action == self._previous and versions.slot_of(user) == self._previous_slot for user in users
        )

    def _adopt(self, copy: bpy.types.Action, tables: Tables) -> bpy.types.Action:
        """Repeat the edit in the action itself, now that it has been seen to play."""
        changed = self._changed(tables)
        slot, holder = versions.curve_holder(self._previous, self._previous_slot, self.obj)
        _fill(holder, changed)
        versions.assign_action(self._animation, self._previous, slot)
        bpy.data.actions.remove(copy)
        return self._previous


class Patching(Keying):
    """Changes windows of the animation that is playing, and leaves all other frames as they are."""

    def patch(self, windows: Sequence[Tables], undo: ExitStack) -> tuple[bpy.types.Action, Tables]:
        """Let the windows play, and return what `accept` takes. Without `hands_back` the last one holds."""
        if self.output == "strip":
            hands_back = self.hands_back
            for tables in windows:
                self.hands_back = hands_back or tables is not windows[-1]
                action = self._as_strip(tables, undo)
            return action, {}
        action = self._previous.copy() if self._previous else bpy.data.actions.new(self.name)
        undo.callback(bpy.data.actions.remove, action)
        if self.output == "action":
            action.name, action.use_fake_user = self.name, False
        slot, holder = versions.curve_holder(
            action, versions.same_slot(action, self._previous_slot), self.obj
        )
        whole: Tables = {}
        for tables in windows:
            for (path, index), (group, table) in tables.items():
                old = holder.fcurves.find(path, index=index)
                is_playing = old and len(old.keyframe_points) and not old.mute
                whole[path, index] = (
                    group,
                    curves.spliced(old, table, self.start, True) if is_playing else table,
                )
            _fill(holder, {key: whole[key] for key in tables})
        self._assign(action, slot, undo)
        return action, whole

    def _changed(self, tables: Tables) -> Tables:
        return tables


@contextmanager
def joint_session(keyings: Sequence[Keying], rollback: ExitStack) -> Iterator[None]:
    """One `Keying.session` for many objects of a scene, which is then evaluated just once."""
    scene, objects = keyings[0].scene, {each.obj for each in keyings}
    go_back = remember_frame(scene)
    others = set(other_animated(scene, keyings[0].obj)) - objects
    restore_poses, restore_others = remember_poses(objects), remember_poses(others)
    rollback.callback(restore_others)
    rollback.callback(restore_poses)
    rollback.callback(go_back)
    for keying in keyings:
        keying._begin(rollback)
    yield
    restore_poses()
    go_back()
    restore_others()


def new_action(
    name: str, obj: bpy.types.Object, tables: Tables, undo: ExitStack
) -> tuple[bpy.types.Action, Any]:
    """Return an action with some keys for an object, and its slot."""
    action = bpy.data.actions.new(name)
    undo.callback(bpy.data.actions.remove, action)
    slot, holder = versions.curve_holder(action, None, obj)
    _fill(holder, tables)
    return action, slot


def _runs_on(curve: bpy.types.FCurve) -> bool:
    return bool(len(curve.modifiers)) or curve.extrapolation != "CONSTANT"


def _fill(holder: Any, tables: Tables) -> None:
    for (path, index), (group, table) in tables.items():
        curve = holder.fcurves.find(path, index=index) or holder.fcurves.new(path, index=index)
        if group and curve.group is None:
            curve.group = holder.groups.get(group) or holder.groups.new(group)
        curves.write_table(curve, table)
