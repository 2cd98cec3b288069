"""Ease a motion out of the animation that is already there, and back into it."""

import math

import bpy
import numpy as np

from ...planning_core.arrays import Floats
from ...planning_core.motion.motion import Motion
from ...planning_core.motion.timing import minimum_jerk
from .channels import Channel, playing_strips, read_channel

_SHORTEST_SECONDS, _LONGEST_SECONDS = 0.3, 1.5
_SECONDS_PER_ROOT = 0.55  # of the largest change in any channel, which keeps the acceleration human


def is_animated_after(armature: bpy.types.Object, frame: int) -> bool:
    action = armature.animation_data.action if armature.animation_data else None
    return bool(action and action.frame_range[1] > frame) or any(
        strip.frame_end > frame for strip in playing_strips(armature)
    )


def blended(
    scene: bpy.types.Scene, armature: bpy.types.Object, channels: list[Channel], motion: Motion, start: int
) -> tuple[list[Channel], int]:
    """Return longer channels that begin and end on the present animation, and the frames of the blend in.

    Changes the scene's frame.
    """

    def original(first: int, count: int) -> list[Floats]:
        rows = []
        for frame in range(first, first + count):
            scene.frame_set(frame)
            rows.append([read_channel(armature, channel.path, channel.indices) for channel in channels])
        return [np.array(column) for column in zip(*rows, strict=True)]

    def facing(channel: Channel, values: Floats) -> Floats:
        opposite = channel.path.endswith("rotation_quaternion") and values[0] @ channel.values[-1] < 0
        return -values if opposite else values

    end = start + len(motion) - 1
    gaps = [
        np.abs(facing(channel, values) - channel.values[-1]).max()
        for channel, values in zip(channels, original(end, 1), strict=True)
        if "rotation" in channel.path
    ]
    seconds = np.clip(
        _SECONDS_PER_ROOT * math.sqrt(max(gaps, default=0)), _SHORTEST_SECONDS, _LONGEST_SECONDS
    )
    lead, tail = (
        min(math.ceil(_SHORTEST_SECONDS * motion.fps), motion.phases[0].last // 2),
        math.ceil(seconds * motion.fps) + 1,
    )
    fading, rising = (
        1 - minimum_jerk(np.linspace(0, 1, lead + 1))[:, None],
        minimum_jerk(np.arange(1, tail + 1) / tail)[:, None],
    )
    result = []
    for channel, early, late in zip(
        channels, original(start, lead + 1), original(end + 1, tail), strict=True
    ):
        values = np.broadcast_to(channel.values, (len(motion), len(channel.indices))).copy()
        values[: lead + 1] += fading * (early - early[0])  # the old motion's momentum dies away
        returning = values[-1] + rising * (facing(channel, late) - values[-1])
        result.append(channel._replace(values=np.vstack([values, returning])))
    return result, lead
