"""Thin lines on the ground behind the agents of a crowd, so that a still picture shows where they went."""

from typing import Any

import bpy
import numpy as np

from .. import versions
from ..crowds.instances import read_trails
from ..crowds.result import CrowdResult
from .sets import Colour, add_object, painted

_FRAMES_APART = 4


def add_tracks(result: CrowdResult, group: str, colour: Colour, width: float) -> None:
    """Add one curve for a group, which grows as the scene plays."""
    trails, first = read_trails(result.points)
    curve: Any = bpy.data.curves.new(f"Tracks of {group}", "CURVE")
    curve.dimensions, curve.bevel_depth, curve.bevel_resolution = "3D", width / 2, 0
    curve.materials.append(painted(curve.name, colour))
    samples = trails.positions[::_FRAMES_APART]
    for agent in result.groups[group]["agents"]:
        points = np.column_stack([samples[:, agent], np.ones(len(samples))])
        points[:, 2] += np.linspace(0, 0.01, len(samples))  # points that coincide would have no direction
        spline = curve.splines.new("POLY")
        spline.points.add(len(points) - 1)
        spline.points.foreach_set("co", points.ravel())
    for share in (0, 1):
        curve.bevel_factor_end = share
        curve.keyframe_insert("bevel_factor_end", frame=first + share * _FRAMES_APART * (len(samples) - 1))
    for each in versions.curves_of(curve.animation_data.action, versions.slot_of(curve.animation_data)):
        each.keyframe_points[0].interpolation = "LINEAR"
    add_object(curve.name, curve).visible_shadow = False
