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
from ..clip_sources import TAG
from ..rig import Rig
from . import curves
from .channels import Channel, bone_channels
from .keys import new_action
from .roots import mounting

FORMAT = 1
_LOOSENESS = {"sparse": 0.4, "every_frame": 0.0}  # shares of a channel's tolerance
_ON_HANDS, _NEAR_THE_GROUND = 0.15, 0.15  # the most where hands may be planted; an adult's metres
_WIDEST_GAP = 16  # samples between the keys of what moves. Starting so close halves the time to fit them.
_SLACK = 0.05  # a share of the tolerance, by which what counts as still or as alike may differ
_EQUAL = 2e-5  # an adult's metres
_ALIKE = 1e-5  # between the means of two stretches' values


class InPlace:
    """One stretch as the values of a character's channels. Holds no Blender data."""

    def __init__(
        self, armature: bpy.types.Object, rig: Rig, mount: Floats, stretch: Stretch, fps: float
    ) -> None:
        """The armature, which is to ride the root at `mount`, must be in the Rig's pose."""
        channels = list(bone_channels(armature, rig, _from_the_present(rig, mount, stretch.poses)))
        self.present = [each._replace(values=each.values[:1]) for each in channels]
        self.channels = list(map(_of_the_stretch, channels))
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


def _of_the_stretch(channel: Channel) -> Channel:
    """Take out of a channel all that depends on the present pose: its first row, and a quaternion's sign."""
    values = channel.values[len(channel.values) > 1 :]
    if np.ptp(values, axis=0).max() < _SLACK * channel.tolerance:
        values = values[:1]
    is_opposite = channel.path.endswith("rotation_quaternion") and values[0, 0] < 0
    return channel._replace(values=-values if is_opposite else values)


class Repertory:
    """The stretches of characters with one Body, which all ride their roots as the first does."""

    def __init__(self, rig: Rig, fps: float) -> None:
        self.mount, self._fps = mounting(rig), fps
        self._known, self._distinct = dict[Pose, InPlace](), dict[tuple[str, int], list[Pose]]()

    def in_place(self, armature: bpy.types.Object, rig: Rig, stretch: Stretch) -> InPlace:
        """Each character sets off in a stretch of its own, but many of those are equal."""
        if (poses := stretch.poses) not in self._known:
            others = self._distinct.setdefault((stretch.label, len(stretch.roots)), [])
            if equal := next((each for each in others if _are_equal(each, poses, rig.body.scale)), None):
                self._known[poses] = self._known[equal]
            else:
                self._known[poses] = InPlace(armature, rig, self.mount, stretch, self._fps)
                others.append(poses)
        return self._known[poses]


def _are_equal(first: Pose, second: Pose, scale: float) -> bool:
    return all(
        np.abs(first.positions[rows] - second.positions[rows]).max() < _EQUAL * scale
        and np.abs(first.rotations[rows] - second.rotations[rows]).max() < 10 * _EQUAL
        for rows in (len(first.positions) // 2, slice(None))
    )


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
            looseness = min(self._looseness, _ON_HANDS) if stretch.is_on_hands else self._looseness
            alike = (
                action
                for label, mean, action in self._actions
                if label == stretch.label and abs(mean - stretch.mean) < _ALIKE
            )
            found = next((each for each in alike if _plays(each, stretch, looseness)), None)
            self._given[stretch] = found or self._make(stretch, armature, looseness, undo)
        return self._given[stretch]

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
        return action


def _plays(action: bpy.types.Action, stretch: InPlace, looseness: float) -> bool:
    """Tell whether an action, which the user may have edited, is as good as a new one."""
    own, (first, last) = versions.curves_of(action, versions.first_slot(action)), action.frame_range[:]
    found = {(curve.data_path, curve.array_index): curve for curve in own if not curve.mute}
    if found.keys() != {(each.path, index) for each in stretch.channels for index in each.indices}:
        return False
    for path, indices, _, values, tolerance, _ in stretch.channels:
        frames = np.linspace(first, last, len(values) if len(values) > 1 else 3).tolist()
        played = np.array([[found[path, index].evaluate(frame) for index in indices] for frame in frames])
        if np.abs(played - values).max() > (looseness + _SLACK) * tolerance:
            return False
    return True
