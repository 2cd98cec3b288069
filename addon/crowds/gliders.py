"""Key the copies that take no steps: the object goes along the trail, while its own action loops."""

import math
from collections.abc import Sequence
from typing import Any

import bpy
import numpy as np
from scipy.ndimage import gaussian_filter1d

from ...planning_core.crowds.cycles.phasing import leaning
from ...planning_core.crowds.trails import Trails
from ...planning_core.geometry.rotations import FORWARD, LEFT, UP, about, apply, to_quaternions
from .. import versions
from ..baking import curves
from ..baking.channels import Channel, playing_strips, present_rotation, rotation_values
from ..units import metres_per_unit
from .figure import Figure

_FIT = 0.003  # of the figure's radius, or a quaternion's numbers
_GOLDEN = 0.381966  # spreads any run of numbers evenly over a cycle


def trail_channels(top: Any, figure: Figure, trails: Trails, agent: int, flies: bool) -> list[Channel]:
    """Return the location, rotation and scale of a copy that is still where its figure is."""
    metres, size = metres_per_unit(bpy.context.scene), float(trails.sizes[agent])
    places, headings = (each[:, agent].astype(float) for each in (trails.positions, trails.headings))
    if not flies:  # the ground under a trail has steps, even on a slope
        places[:, 2] = gaussian_filter1d(places[:, 2], 0.08 * trails.fps, mode="nearest")
    velocities = np.gradient(places, axis=0) * trails.fps if trails.frames > 1 else 0 * places
    rolls, pitches = leaning(velocities, headings, figure.speed, flies, trails.fps).T
    turns = about(UP, headings) @ about(LEFT, pitches) @ about(FORWARD, rolls) @ about(UP, -figure.heading)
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
