"""Refuse characters and props whose size, place or skin is beyond what can be planned and keyed."""

import bpy
import numpy as np

from ..planning_core.arrays import Floats, Mask
from ..planning_core.body.shell import Shell
from ..planning_core.errors import InputError
from ..planning_core.geometry.rotations import norm
from .meshes import fetch

_SMALLEST, _LARGEST = 1e-3, 1e4  # metres
# In its own sizes. There Blender's single precision has steps of a thousandth of it.
_FARTHEST = 8000
_MOST_MISFIT = 10  # between the size of a skin and that of its bones
_LONG_PARTS, _LEAST_SCALE = ("upper arm", "forearm", "thigh", "shin"), 1e-3
_FEWEST_JOINTS = 4  # that tell a size, which the lengths of bones do not


def checked_size(name: str, points: Floats) -> float:
    """Return the longest side of the box round (..., 3) points, which are in metres."""
    if not _SMALLEST <= (size := _across(points)) <= _LARGEST:
        raise InputError(
            f'"{name}" is {size:.2g} m across, and must be {_SMALLEST:g} to {_LARGEST:g} m. '
            "Correct its scale or the scene's Unit Scale, or delete stray vertices."
        )
    return size


def check_character(
    armature: bpy.types.Object,
    depsgraph: bpy.types.Depsgraph,
    to_plan: Floats,
    names: list[str],
    skin: Floats,
    skinning: Mask,
) -> None:
    """Take the (V, 3) `skin` in planning space, and which of the named joints are `skinning` it."""
    shown, name = armature.evaluated_get(depsgraph), armature.name
    bones, placement = shown.pose.bones, to_plan @ np.array(shown.matrix_world, float)
    place = {each: row for row, each in enumerate(bones.keys())}
    ends = np.array([fetch(bones, end, 3, np.float32) for end in ("head", "tail")], float)
    # Without the translation, which far away would swallow all else.
    ends = ends[:, [place[each] for each in names]] @ placement[:3, :3].T
    size, distance = checked_size(name, ends), float(np.median(norm(ends[0] + placement[:3, 3])))
    if distance > _FARTHEST * size:
        raise InputError(
            f'"{name}" is {distance:.3g} m from the world\'s origin, where Blender cannot place it exactly. '
            f"Bring it and the set within {_FARTHEST * size:.0f} m."
        )
    if skinning.sum() >= _FEWEST_JOINTS:
        own, least, most = _across(skin), _across(ends[0, skinning]), _across(ends[:, skinning])
        if not least / _MOST_MISFIT <= own <= most * _MOST_MISFIT:
            raise InputError(
                f'The skin of "{name}" is {own:.3g} m across, and its bones are {least:.3g} m. '
                "Delete stray vertices, or fit the one to the other."
            )


def check_limbs(name: str, body: Shell, posed: Floats, placement: Floats) -> None:
    """Take the joints' (J, 4, 4) matrices and the armature's. A head or a hand may be scaled away."""
    scales = norm(posed[:, :3, 1]) / norm(placement[:3, :3].T).max()
    for joint, part in body.parts.items():
        if part.kind in _LONG_PARTS and scales[joint] < _LEAST_SCALE:
            raise InputError(
                f'"{name}": the bone "{body.skeleton.names[joint]}" is scaled to no length. '
                "Clear its scale and that of its parents, and any keys or drivers on those."
            )


def _across(points: Floats) -> float:
    return float(np.ptp(points.reshape(-1, 3), axis=0).max())
