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
_LOOSENESS = {"sparse": 0.3, "every_frame": 0.0}  # shares of a channel's tolerance
_ON_HANDS = 0.4  # times that, where hands are planted too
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
        self._actions = [
            (action[TAG].get("label"), action[TAG].get("mean", np.inf), action)
            for action in bpy.data.actions
            if is_clip(action) and not action.library
        ]

    def action(self, stretch: InPlace, armature: bpy.types.Object, undo: ExitStack) -> bpy.types.Action:
        """Return an action that plays a stretch, making one if there is none."""
        if stretch not in self._given:
            looseness = self._looseness * (_ON_HANDS if "crawl" in stretch.label else 1)
            alike = (
                action
                for label, mean, action in self._actions
                if label == stretch.label
                and abs(mean - stretch.mean) < _ALIKE
                and _plays(action, stretch, looseness)
            )
            self._given[stretch] = next(alike, None) or self._make(stretch, armature, looseness, undo)
        return self._given[stretch]

    def _make(
        self, stretch: InPlace, armature: bpy.types.Object, looseness: float, undo: ExitStack
    ) -> bpy.types.Action:
        tables = {}
        for path, indices, group, values, tolerance, _ in stretch.channels:
            keys, step = (
                thin_keys(values, looseness * tolerance, (), True),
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
        if np.abs(played - values).max() > (looseness + 0.05) * tolerance:
            return False
    return True
