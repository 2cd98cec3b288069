"""Work out the channels that make the copy of a character take some poses."""

from collections.abc import Sequence
from typing import Any

import bpy
import numpy as np

from ...planning_core.arrays import Floats
from ...planning_core.body.skeleton import Pose, concatenated
from ...planning_core.progress import Progress, Steps
from ..baking.bases import control_bases, direct_bases
from ..baking.channels import Channel, channels_of
from ..layouts.layout import Control
from ..rig import Rig
from .copies import staged
from .figure import Member

_POSES_AT_ONCE = 12  # of a control rig, between two reports of progress


def mechanism_of(parts: Sequence[Any]) -> list[Member]:
    """List an armature with what may steer its bones, but without the skin that is slow to evaluate."""
    return [Member(each.name, None, True, {}) for each in parts if each.type != "MESH"]


def posed_channels(parts: Sequence[Any], rig: Rig, poses: Pose, progress: Progress) -> Steps[list[Channel]]:
    """The armature, which is the first of the parts, must be in the pose of the Rig, wherever it stands."""
    yield progress
    if rig.controls:
        pieces = []
        for first in range(0, len(poses.positions), _POSES_AT_ONCE):
            pieces.append(_solved(parts, rig, _after(rig.pose, poses[first : first + _POSES_AT_ONCE])))
            yield progress
        bases = {
            control: np.concatenate([own[:1], *(each[control][1:] for each in pieces)])
            for control, own in pieces[0].items()
        }
    else:
        bases = direct_bases(parts[0], rig, _after(rig.pose, poses))
    channels = channels_of(parts[0], rig, bases)
    return [each._replace(values=each.values[len(each.values) > 1 :]) for each in channels]


def _after(present: Pose, poses: Pose) -> Pose:
    """Channels are worked out as changes from the present pose, which so has to come first."""
    return concatenated(present.repeated(1), poses)


def _solved(parts: Sequence[Any], rig: Rig, poses: Pose) -> dict[Control, Floats]:
    """Blender has to evaluate each pose a few times, so it gets a scene with as little as possible in it."""
    with (
        staged(mechanism_of(parts), parts[0].matrix_world) as (bare, depsgraph),
        bpy.context.temp_override(scene=depsgraph.scene, view_layer=depsgraph.scene.view_layers[0]),
    ):
        return control_bases(bare[0], rig, poses)
