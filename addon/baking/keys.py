"""The one module that writes keys. It either writes all of a motion or leaves the file as it was."""

from contextlib import ExitStack
from dataclasses import dataclass
from typing import Any

import bpy
import numpy as np

from ...planning_core.arrays import Floats
from ...planning_core.errors import InputError
from ...planning_core.geometry.world import World
from ...planning_core.motion.keyframing import Keys, fit_keys, thin_keys
from ...planning_core.motion.motion import Motion
from .. import versions
from ..frames import excursion, other_animated, remember_poses, visiting
from ..options import Options
from ..rig import Rig
from . import curves
from .blending import blended, is_animated_after
from .channels import Channel, chain_solvers, motion_channels, playing_curves, playing_strips
from .playback import playback_fault

# Fits to try until the playback is right, as a share of the tolerance and the most keys per frame.
_FITS = {"sparse": ((1.0, 0.25), (0.7, 1.0), (0.2, 1.0), (0.0, 1.0)), "every_frame": ((0.0, 1.0),)}
# A motion that travels has too many frames to try them all, and keeps its contacts only if fitted closely.
_TRAVELLING_FITS = {"sparse": ((0.3, 1.0), (0.0, 1.0)), "every_frame": ((0.0, 1.0),)}

Tables = dict[tuple[str, int], tuple[str, Floats]]  # group and keys, by data path and component


def must_blend(armature: bpy.types.Object, options: Options, start: int) -> bool:
    """Tell whether a motion has to hand back to other animation. Raises InputError if it cannot be placed."""
    if options.output == "insert":
        if playing_strips(armature) or any(curve.modifiers for curve in playing_curves(armature)):
            raise InputError(
                f'"{armature.name}" plays NLA strips or curves with modifiers, which keys inside its action '
                'would change on other frames too. Use the output "strip".'
            )
        return True
    return options.output == "strip" and is_animated_after(armature, start)


@dataclass
class Bake:
    """Where and how motions are written. It holds Blender data, so it must not outlive the call."""

    scene: bpy.types.Scene
    armature: bpy.types.Object
    rig: Rig
    world: World
    options: Options
    start: int
    name: str

    def write(self, motions: list[Motion]) -> list[tuple[bpy.types.Action, int]]:
        """Key each motion as an action, leave the first one playing, and return them with their last frames.

        Raises:
            InputError, PlanningError: Blender does not play the keys as planned. Nothing has changed then.
        """
        scene, armature = self.scene, self.armature
        frame, subframe = scene.frame_current, scene.frame_subframe
        restore_pose, restore_others = (
            remember_poses([armature]),
            remember_poses(other_animated(scene, armature)),
        )
        self._blends = must_blend(armature, self.options, self.start) and not any(
            each.travels for each in motions
        )
        with visiting(scene, armature, self.start):
            takes = _completed([motion_channels(armature, self.rig, motion.poses) for motion in motions])
        with ExitStack() as rollback:
            for solver in chain_solvers(armature, self.rig):
                rollback.callback(setattr, solver, "influence", solver.influence)
            rollback.callback(restore_others)
            rollback.callback(restore_pose)
            rollback.callback(scene.frame_set, frame, subframe=subframe)
            if armature.animation_data is None:
                armature.animation_data_create()
                rollback.callback(armature.animation_data_clear)
            self._animation = armature.animation_data
            self._previous, self._previous_slot = self._animation.action, versions.slot_of(self._animation)
            written = [
                self._write_one(motion, channels, rollback)
                for motion, channels in zip(motions, takes, strict=True)
            ]
            rollback.pop_all()
        if self.options.output == "action":
            versions.assign_action(self._animation, written[0][0], versions.first_slot(written[0][0]))
        if self._previous and self._previous.users == 0:
            self._previous.use_fake_user = True  # or Blender would drop it on saving
        restore_pose()
        scene.frame_set(frame, subframe=subframe)
        restore_others()
        scene.frame_end = max(scene.frame_end, *(last for _, last in written))
        return written

    def _write_one(
        self, motion: Motion, channels: list[Channel], rollback: ExitStack
    ) -> tuple[bpy.types.Action, int]:
        lead, length = 0, len(motion)
        if self._blends:
            with excursion(self.scene, self.armature):
                channels, lead = blended(self.scene, self.armature, channels, motion, self.start)
            length = len(channels[0].values)
        place = {"action": self._as_action, "strip": self._as_strip, "insert": self._as_insert}[
            self.options.output
        ]
        fault = None
        for looseness, rate in (_TRAVELLING_FITS if motion.travels else _FITS)[self.options.keys]:
            with ExitStack() as attempt:
                tables = self._tables(channels, motion, looseness, rate)
                action = place(tables, attempt)
                blends = (lead, length - len(motion))
                if fault := playback_fault(
                    self.scene, self.armature, self.rig, self.world, motion, self.start, blends, looseness > 0
                ):
                    continue
                rollback.push(attempt.pop_all())
            if self.options.output == "insert" and self._previous and not self._is_shared():
                action = self._adopt(action, tables)
            for phase in motion.phases:
                action.pose_markers.new(phase.label).frame = self.start + phase.first
            return action, self.start + length - 1
        assert fault is not None
        raise fault

    def _tables(self, channels: list[Channel], motion: Motion, looseness: float, rate: float) -> Tables:
        stops = [phase.last for phase in motion.phases[: -1 if self._blends else None]]
        # A small error shows in a short movement, as an uneven speed.
        travel = min((np.ptp(trace, axis=0).max() for trace in motion.traces.values()), default=np.inf)
        looseness *= float(np.clip(travel / self.rig.body.scale / 0.6, 0.15, 1))
        if motion.travels and any(each.part.kind == "hand" for each in motion.contacts):
            looseness *= 0.4
        tables = {}
        for path, indices, group, values, tolerance, until in channels:
            if motion.travels:
                keys = thin_keys(values, looseness * tolerance, stops)
            else:
                keys = fit_keys(values, looseness * tolerance, stops, self._blends, rate)
            if self._blends and len(keys.frames) == 1:
                keys = keys._replace(
                    frames=np.array([0, len(values) - 1]), values=values[[0, -1]], slopes=0 * values[[0, -1]]
                )
            if until is not None:  # the switch is thrown just before the first frame
                keys = Keys(np.r_[-1, keys.frames], np.r_[[[until]], keys.values], np.r_[[[0]], keys.slopes])
            for component, index in enumerate(indices):
                tables[path, index] = group, curves.component_table(keys, component, self.start)
        return tables

    def _new_action(self, name: str, tables: Tables, undo: ExitStack) -> tuple[bpy.types.Action, Any]:
        action = bpy.data.actions.new(name)
        undo.callback(bpy.data.actions.remove, action)
        slot, holder = versions.curve_holder(action, None, self.armature)
        _fill(holder, tables)
        return action, slot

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
        layered = bool(playing_strips(self.armature))
        if self.start > self.scene.frame_start and self._previous:
            if not (layered or animation.action_influence < 1 or animation.action_blend_type != "REPLACE"):
                tables = self._spliced(tables, keep_later=False)
            elif animation.action == self._previous:  # its mix with the strips cannot be repeated, only kept
                self._push_down(undo)
            layered = bool(playing_strips(self.armature))
        action, slot = self._new_action(self.name, tables, undo)
        self._assign(action, slot, undo)
        self._set(undo, action_blend_type="REPLACE", action_influence=1.0)
        if layered:  # the strips go on playing until the motion starts
            self._set(undo, action_extrapolation="HOLD_FORWARD")
        return action

    def _as_strip(self, tables: Tables, undo: ExitStack) -> bpy.types.Action:
        animation = self._animation
        animated = {(curve.data_path, curve.array_index) for curve in playing_curves(self.armature)}
        if not animation.use_nla:
            raise InputError(
                f'"{self.armature.name}" has its NLA stack turned off. Turn it on, or use another output.'
            )
        if self._previous:  # the active action would play on top of all strips
            self._push_down(undo)
        # Outside its strips the NLA resets a channel, which would lose a pose that was never keyed.
        if unkeyed := {
            key: (group, table[:1]) for key, (group, table) in tables.items() if key not in animated
        }:
            self._add_strip(*self._new_action(f"{self.name} Pose", unkeyed, undo), "HOLD", undo)
        action, slot = self._new_action(self.name, tables, undo)
        self._add_strip(action, slot, "NOTHING" if self._blends else "HOLD_FORWARD", undo)
        return action

    def _push_down(self, undo: ExitStack) -> None:
        animation = self._animation
        strip = self._add_strip(self._previous, self._previous_slot, animation.action_extrapolation, undo)
        strip.blend_type = animation.action_blend_type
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
            action, versions.same_slot(action, self._previous_slot), self.armature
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
        slot, holder = versions.curve_holder(self._previous, self._previous_slot, self.armature)
        _fill(holder, changed)
        versions.assign_action(self._animation, self._previous, slot)
        bpy.data.actions.remove(copy)
        return self._previous


def _fill(holder: Any, tables: Tables) -> None:
    for (path, index), (group, table) in tables.items():
        curve = holder.fcurves.find(path, index=index) or holder.fcurves.new(path, index=index)
        if group and curve.group is None:
            curve.group = holder.groups.get(group) or holder.groups.new(group)
        curves.write_table(curve, table)


def _completed(takes: list[list[Channel]]) -> list[list[Channel]]:
    """Give all takes the same channels, or flipping to one would leave behind what another had moved."""
    still = {channel.path: channel._replace(values=channel.values[:1]) for take in takes for channel in take}
    return [list((still | {channel.path: channel for channel in take}).values()) for take in takes]
