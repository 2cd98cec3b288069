"""Key the copies that take no steps: the object goes along the trail, while its own action loops."""

import math
from collections.abc import Sequence
from typing import Any

import bpy
import numpy as np
from scipy.ndimage import gaussian_filter1d

from ...planning_core.arrays import Floats
from ...planning_core.crowds.trails import Trails
from ...planning_core.geometry.rotations import FORWARD, LEFT, UP, about, apply, norm, to_quaternions
from ...planning_core.motion.easing import GRAVITY
from .. import versions
from ..baking import curves
from ..baking.channels import Channel, playing_strips, present_rotation, rotation_values
from .figure import Figure
from .figures import metres_per_unit

_FIT = 0.003  # of the figure's radius, or a quaternion's numbers
_STEEPEST, _MOST_BANK = math.radians(70.0), math.radians(50.0)
_GOLDEN = 0.381966  # spreads any run of numbers evenly over a cycle


def trail_channels(top: Any, figure: Figure, trails: Trails, agent: int, flies: bool) -> list[Channel]:
    """Return the location, rotation and scale of a copy that is still where its figure is."""
    metres, size = metres_per_unit(bpy.context.scene), float(trails.sizes[agent])
    places, headings = (each[:, agent].astype(float) for each in (trails.positions, trails.headings))
    if not flies:  # the ground under a trail has steps, even on a slope
        places[:, 2] = gaussian_filter1d(places[:, 2], 0.08 * trails.fps, mode="nearest")
    turns = about(UP, headings)
    if flies and trails.frames > 1:
        turns = turns @ _attitudes(places, headings, trails.fps, figure.speed)
    turns = turns @ about(UP, -figure.heading)
    pivot = figure.origin + 0.5 * figure.height * flies * UP
    locations = (places + size * apply(turns, metres * np.array(top.location) - pivot)) / metres
    present = present_rotation(top)
    own, top.rotation_mode = np.array(present.to_matrix(), float), "QUATERNION"
    rotations = rotation_values("QUATERNION", np.zeros(4), present, to_quaternions(own.T @ turns @ own))
    return [
        Channel("location", (0, 1, 2), curves.TRANSFORMS, locations, _FIT * figure.radius / metres),
        Channel("rotation_quaternion", (0, 1, 2, 3), curves.TRANSFORMS, rotations, _FIT),
        Channel("scale", (0, 1, 2), curves.TRANSFORMS, size * np.array([top.scale[:]]), _FIT),
    ]


def _attitudes(places: Floats, headings: Floats, fps: float, usual_speed: float) -> Floats:
    """Return (F, 3, 3) turns that point the nose along the climb, and bank into a bend."""
    velocities, turning = (
        gaussian_filter1d(np.gradient(each, axis=0) * fps, 0.15 * fps, axis=0, mode="nearest")
        for each in (places, headings)
    )
    level = norm(velocities[:, :2])
    pitches = -np.arctan2(velocities[:, 2], np.hypot(level, 0.2 * usual_speed)).clip(-_STEEPEST, _STEEPEST)
    return about(LEFT, pitches) @ about(
        FORWARD, -np.arctan(level * turning / GRAVITY).clip(-_MOST_BANK, _MOST_BANK)
    )


def loop_own_actions(
    parts: Sequence[Any], sources: Sequence[Any], start: int, frames: int, agent: int
) -> None:
    """Let each part repeat what its source plays, in a strip, with a phase and a tempo of the agent's own."""
    for part, source in zip(parts, sources, strict=True):
        users = [source.animation_data, *playing_strips(source)] if source.animation_data else []
        if (user := next((each for each in users if each.action), None)) is None:
            continue
        first, last = user.action.frame_range
        track = (part.animation_data or part.animation_data_create()).nla_tracks.new()
        part.animation_data.use_nla, track.name = True, user.action.name
        strip = track.strips.new(user.action.name, start, user.action)
        versions.assign_action(strip, user.action, versions.slot_of(user))
        strip.scale = 0.9 + 0.2 * (agent * math.sqrt(2) % 1)
        period = max(last - first, 1) * strip.scale
        strip.repeat = math.ceil(frames / period) + 1
        strip.frame_start_ui = start - period * (agent * _GOLDEN % 1)
