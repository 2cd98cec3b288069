"""Changes of a bone's or an object's channels in a window of frames, and keys for them.

A window's values have one more frame at either end, which gives the curves their slopes there.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import bpy
import numpy as np
from mathutils import Quaternion

from ...planning_core.arrays import Floats, Ints, Mask
from ...planning_core.geometry.rotations import inverse, norm, to_quaternions, unit
from ...planning_core.motion.keyframing import Keys, thin_keys
from ...planning_core.motion.motion import runs
from . import curves
from .channels import present_rotation, rotation_property, rotation_values
from .keys import Tables

STILL = 1e-4  # in an adult's metres, or in a rotation's numbers
_FIT = 0.0002  # an adult's metres


class Channels(NamedTuple):
    """What a bone or an object has in one frame."""

    values: tuple[float, ...]  # of its rotation, in its own mode
    rotation: Quaternion
    location: tuple[float, ...]
    signs: Floats  # of its scale

    @staticmethod
    def of(holder: Any) -> "Channels":
        values = getattr(holder, rotation_property(holder))[:]
        return Channels(values, present_rotation(holder), holder.location[:], np.sign(holder.scale))


class Change(NamedTuple):
    """One property over F frames."""

    path: str
    group: str
    values: Floats  # (F, components)
    tolerance: float  # for fitting keys
    is_changed: Mask  # (F,)


def windows_of(is_changed: Mask) -> list[Ints]:
    """Return the frames of each changed stretch, with one more at either end where there is one."""
    return [
        np.arange(first, last + 1) for first, last in runs(np.convolve(is_changed, [1, 1, 1], "same") > 0)
    ]


def padded(window: Ints, count: int) -> Ints:
    return np.clip(np.r_[window[0] - 1, window, window[-1] + 1], 0, count - 1)


def changes_of(
    holder: Any, own: Sequence[Channels], bases: Floats, lever: float, metres: float
) -> list[Change]:
    """Apply the change between (2, F, 4, 4) local matrices to what a bone or an object has in those frames.

    What it carries extends by `lever`, and a unit of its location is so many `metres`, both an adult's.
    """
    is_bone = isinstance(holder, bpy.types.PoseBone)
    group, mode, changes = holder.name if is_bone else curves.TRANSFORMS, holder.rotation_mode, []
    axes = unit(inverse(bases[..., :3, :3])) * np.array([each.signs for each in own])[..., None]
    turns = to_quaternions(axes[0] @ inverse(axes[1]))
    if (sizes := np.abs(turns[:, :3]).max(1)).max() > 0.5 * STILL:
        values, is_turned = np.array([each.values for each in own]), sizes > 0.01 * STILL
        for row in np.flatnonzero(is_turned).tolist():
            near = values[row - bool(row and is_turned[row - 1])].copy()
            values[row] = rotation_values(mode, near, own[row].rotation, turns[row, None])[0]
            values[row] *= -1 if mode == "QUATERNION" and values[row] @ near < 0 else 1
        tolerance = _FIT / lever * (0.5 if mode == "QUATERNION" else 1)
        changes.append(
            Change(holder.path_from_id(rotation_property(holder)), group, values, tolerance, is_turned)
        )
    shifts = (bases[1] - bases[0])[:, :3, 3] * (not (is_bone and holder.bone.use_connect))
    if (sizes := norm(shifts) * metres).max() > STILL:
        values = np.array([each.location for each in own]) + shifts
        changes.append(
            Change(holder.path_from_id("location"), group, values, _FIT / metres, sizes > 0.01 * STILL)
        )
    return changes


def tables_of(changes: Sequence[Change], first_frame: int, looseness: float, trimmed: bool) -> Tables:
    """Return the keys of a window that begins on a scene frame. `trimmed` ones span only what they change."""
    tables = {}
    for path, group, values, tolerance, is_changed in changes:
        first, last, changed = 1, len(values) - 2, np.flatnonzero(is_changed)
        if trimmed:
            first, last = max(changed[0] - 1, first), min(changed[-1] + 1, last)
        ends = [1, last - first + 1]
        keys = thin_keys(values[first - 1 : last + 2], looseness * tolerance, ends)
        if len(keys.frames) == 1:
            keys = Keys(np.array(ends), keys.values[[0, 0]], keys.slopes[[0, 0]])
        else:
            keys = Keys(*(each[1:-1] for each in keys))
        for index in range(values.shape[1]):
            tables[path, index] = group, curves.component_table(keys, index, first_frame + first - 2)
    return tables
