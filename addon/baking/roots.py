"""The root curve: keys that take an armature object along a journey, while its bones move in place."""

from collections.abc import Sequence

import bpy
import numpy as np

from ...planning_core.arrays import Floats
from ...planning_core.geometry.rigid import level
from ...planning_core.geometry.rotations import UP, inverse, to_quaternions, unit, yaw_of
from ...planning_core.motion.keyframing import Keys, thinned
from ...planning_core.navigation.planner import Stretch
from ..rig import Rig
from . import curves
from .channels import present_rotation, rotation_property, rotation_values
from .keys import Tables

_FIT = 0.00005  # an adult's metres, or a rotation's numbers
# The slopes of the cubic through four even samples, at each of them.
_DERIVATIVES = np.array([[-11, 18, -9, 2], [-2, -3, 6, -1], [1, -6, 3, 2], [-2, 9, -18, 11]]) / 6


def mounting(rig: Rig) -> Floats:
    """Return the (4, 4) placement of an armature on a root at the origin, facing +X.

    It depends on the rest pose alone, so that the actions of one plan fit the next. The origin is right over
    the root, where it does not swing out in a turn.
    """
    placement = level(-yaw_of(rig.body.anatomy.forward), np.zeros(3)) @ rig.placement
    skin = rig.body.skin
    placement[:3, 3] = (placement[2, 3] - skin.points[~skin.gear, 2].min()) * UP
    return placement


def why_fixed(armature: bpy.types.Object, rig: Rig) -> str:
    """Say why keys cannot turn an armature object about the vertical, or return an empty string."""
    if active := [each for each in armature.constraints if each.enabled and each.influence > 0]:
        return f'has the constraint "{active[0].name}"'
    present, turned = _bases(armature, rig, level(np.arange(2.0), np.zeros(3)) @ rig.placement)[:, :3, :3]
    is_rigid = np.linalg.cond(turned @ np.linalg.inv(present)) < 1.0001
    return "" if is_rigid else "is scaled unevenly"


def root_tables(
    armature: bpy.types.Object, rig: Rig, mount: Floats, stretches: Sequence[Stretch], start: int, fps: float
) -> Tables:
    """Return keys for the object's location and rotation. The scene must be at the start frame."""
    roots = np.vstack([each.roots for each in stretches])
    bases = _bases(armature, rig, level(roots[:, 3], roots[:, :3]) @ mount)
    locations = np.array(armature.location) + bases[:, :3, 3] - np.array(armature.matrix_basis.translation)
    values = np.hstack([locations, _rotations(armature, bases)])
    ends = np.cumsum([len(each.roots) for each in stretches])
    times = [fps * (each.start + np.linspace(0, each.seconds, len(each.roots))) for each in stretches]
    slopes = [
        _slopes(rows) / (own[1] - own[0])
        for own, rows in zip(times, np.split(values, ends[:-1]), strict=True)
    ]
    frames, values, rates = (
        np.delete(each, ends[:-1] - 1, axis=0) for each in (np.concatenate(times), values, np.vstack(slopes))
    )
    joins = (ends[:-1] - np.arange(1, len(ends))).tolist()
    metres = abs(np.linalg.det(rig.placement) / np.linalg.det(bases[0])) ** (1 / 3) / rig.body.scale
    tables = {}
    for path, columns, fit in (
        ("location", slice(3), _FIT / metres),
        (rotation_property(armature), slice(3, None), _FIT),
    ):
        keys = thinned(Keys(frames, values[:, columns], rates[:, columns]), fit, joins)
        for index in range(keys.values.shape[1]):
            tables[path, index] = curves.TRANSFORMS, curves.component_table(keys, index, start)
    return tables


def _slopes(values: Floats) -> Floats:
    """Return the change from row to row of (N, D) values, exactly if they lie on a cubic."""
    rows = np.arange(len(values))
    firsts = (rows - 1).clip(0, len(values) - 4)
    return np.einsum("nk,nkd->nd", _DERIVATIVES[rows - firsts], values[firsts[:, None] + np.arange(4)])


def _bases(armature: bpy.types.Object, rig: Rig, placements: Floats) -> Floats:
    """Return the object's own matrices, under its parent, for (..., 4, 4) placements in planning space."""
    return np.array(armature.matrix_basis, float) @ np.linalg.inv(rig.placement) @ placements


def _turns(armature: bpy.types.Object, bases: Floats) -> Floats:
    """Return the (N, 3, 3) turns from the object's present rotation, about its own axes."""
    signs = np.sign(np.array(armature.scale) * np.array(armature.delta_scale))[:, None]
    present, axes = (
        unit(inverse(each[..., :3, :3])) * signs for each in (np.array(armature.matrix_basis, float), bases)
    )
    return present @ inverse(axes)


def _rotations(armature: bpy.types.Object, bases: Floats) -> Floats:
    mode, present = armature.rotation_mode, present_rotation(armature)
    first, turns = np.array(getattr(armature, rotation_property(armature))), _turns(armature, bases)
    if len(mode) == 3:
        # Adding to the outermost angle is exact, even in gimbal lock.
        axis = "XYZ".index(mode[2])
        own = np.array(present.to_matrix(), float)
        outer = own @ turns @ own.T
        if np.abs(outer[:, axis] - np.eye(3)[axis]).max() < 1e-5:
            angles = np.unwrap(np.arctan2(outer[:, axis - 1, axis - 2], outer[:, axis - 2, axis - 2]))
            return first + np.outer(angles, np.eye(3)[axis])
    return rotation_values(mode, first, present, to_quaternions(turns))
