"""Actions that play a stretch of a journey in place. They are shared, within a plan and across plans."""

from contextlib import ExitStack
from typing import Any

import bpy
import numpy as np

from ...planning_core.arrays import Floats
from ...planning_core.body.skeleton import Pose
from ...planning_core.geometry.rotations import transform
from ...planning_core.motion.keyframing import thin_keys
from ...planning_core.navigation.planner import Stretch
from .. import versions
from ..rig import Rig
from . import curves
from .channels import Channel, bone_channels
from .keys import new_action

FORMAT = 1
TAG = "motionwright_clip"
_LOOSENESS = {"sparse": 0.8, "every_frame": 0.0}  # shares of a channel's tolerance
_ON_HANDS, _NEAR_THE_GROUND = 0.15, 0.15  # the most where hands may be planted; an adult's metres
_WIDEST_GAP = 16  # samples between the keys of what moves. Starting so close halves the time to fit them.
_SLACK = 0.05  # likewise, between two stretches that count as one
_ALIKE = 1e-5  # between the means of two stretches' values


class InPlace:
    """One stretch as the values of a character's channels. Holds no Blender data."""

    def __init__(
        self, armature: bpy.types.Object, rig: Rig, mount: Floats, stretch: Stretch, fps: float
    ) -> None:
        """The armature, which is to ride the root at `mount`, must be in the Rig's pose."""
        channels = list(bone_channels(armature, rig, _from_the_present(rig, mount, stretch.poses)))
        self.present = [each._replace(values=each.values[:1]) for each in channels]
        self.channels = [
            _positive(each._replace(values=each.values[len(each.values) > 1 :])) for each in channels
        ]
        self.name, self.label = f"{rig.name} {stretch.label.title()}", stretch.label
        hands, feet = (
            stretch.poses.positions[:, [limb.end for limb in limbs], 2].min(1)
            for limbs in (rig.body.anatomy.arms, rig.body.anatomy.legs)
        )
        self.is_on_hands = bool((hands - feet).min() < _NEAR_THE_GROUND * rig.body.scale)
        self.frames = max(stretch.seconds * fps, 1.0)
        self.mean = float(np.mean([each.values.mean() for each in self.channels]))


def _from_the_present(rig: Rig, mount: Floats, poses: Pose) -> Pose:
    """Return the Rig's pose, and then the poses as they are on the armature where it stands now."""
    move = rig.placement @ np.linalg.inv(mount)
    rotations = np.concatenate([rig.pose.rotations[None], move[:3, :3] @ poses.rotations])
    positions = np.concatenate([rig.pose.positions[None], transform(move, poses.positions)])
    outside = rig.body.carriers < 0  # such as a root bone, which goes with the object
    rotations[:, outside], positions[:, outside] = rotations[0, outside], positions[0, outside]
    return Pose(rotations, positions)


def _positive(channel: Channel) -> Channel:
    """Choose a quaternion's sign regardless of the pose that the character had."""
    is_opposite = channel.path.endswith("rotation_quaternion") and channel.values[0, 0] < 0
    return channel._replace(values=-channel.values) if is_opposite else channel


def is_clip(action: bpy.types.Action | None) -> bool:
    tag: Any = action.get(TAG) if action else None
    return hasattr(tag, "get") and tag.get("format") == FORMAT


class Stock:
    """The file's actions of stretches. It holds Blender data, so it must not outlive the call."""

    def __init__(self, keys: str) -> None:
        self._looseness, self._given = _LOOSENESS[keys], dict[InPlace, bpy.types.Action]()
        self._meant = dict[bpy.types.Action, InPlace]()  # the first stretch that each was given for
        self._actions = [
            (action[TAG].get("label"), action[TAG].get("mean", np.inf), action)
            for action in bpy.data.actions
            if is_clip(action) and not action.library
        ]

    def action(self, stretch: InPlace, armature: bpy.types.Object, undo: ExitStack) -> bpy.types.Action:
        """Return an action that plays a stretch, making one if there is none."""
        if stretch not in self._given:
            looseness = min(self._looseness, _ON_HANDS) if stretch.is_on_hands else self._looseness
            alike = (
                action
                for label, mean, action in self._actions
                if label == stretch.label and abs(mean - stretch.mean) < _ALIKE
            )
            found = next((each for each in alike if self._serves(each, stretch, looseness)), None)
            self._given[stretch] = action = found or self._make(stretch, armature, looseness, undo)
            self._meant.setdefault(action, stretch)
        return self._given[stretch]

    def _serves(self, action: bpy.types.Action, stretch: InPlace, looseness: float) -> bool:
        if (other := self._meant.get(action)) is None:
            return _plays(action, stretch, looseness)
        return len(other.channels) == len(stretch.channels) and all(
            (own.path, own.values.shape) == (each.path, each.values.shape)
            and np.abs(own.values - each.values).max() < _SLACK * own.tolerance
            for own, each in zip(stretch.channels, other.channels, strict=True)
        )

    def _make(
        self, stretch: InPlace, armature: bpy.types.Object, looseness: float, undo: ExitStack
    ) -> bpy.types.Action:
        tables = {}
        for path, indices, group, values, tolerance, _ in stretch.channels:
            keys, step = (
                thin_keys(values, looseness * tolerance, range(0, len(values), _WIDEST_GAP), True),
                stretch.frames / max(len(values) - 1, 1),
            )
            keys = keys._replace(frames=keys.frames * step, slopes=keys.slopes / step)
            for component, index in enumerate(indices):
                tables[path, index] = group, curves.component_table(keys, component, 0)
        action, _ = new_action(stretch.name, armature, tables, undo)
        action.use_frame_range, action.frame_start, action.frame_end = True, 0, stretch.frames
        action[TAG] = {"format": FORMAT, "label": stretch.label, "mean": stretch.mean}
        self._actions.append((stretch.label, stretch.mean, action))
        return action


def _plays(action: bpy.types.Action, stretch: InPlace, looseness: float) -> bool:
    """Tell whether an action, which the user may have edited, is as good as a new one."""
    own = versions.curves_of(action, versions.first_slot(action))
    found = {(curve.data_path, curve.array_index): curve for curve in own if not curve.mute}
    if found.keys() != {(each.path, index) for each in stretch.channels for index in each.indices}:
        return False
    for path, indices, _, values, tolerance, _ in stretch.channels:
        frames = np.linspace(*action.frame_range[:], len(values) if len(values) > 1 else 3).tolist()
        played = np.array([[found[path, index].evaluate(frame) for index in indices] for frame in frames])
        if np.abs(played - values).max() > (looseness + _SLACK) * tolerance:
            return False
    return True
