"""The bones that make up a body, arranged as its anatomy is rather than as the rig is."""

from dataclasses import dataclass, field
from typing import NamedTuple

import bpy
import numpy as np

from ...planning_core.arrays import Floats
from ...planning_core.geometry.rotations import norm, unit


class Control(NamedTuple):
    """A bone to key, and how it has to move: rigidly with one joint, or with the plane of a limb."""

    bone: str
    joint: int
    limb: tuple[int, int] | None = None  # the lower and end joints, if `joint` is the top of such a limb


@dataclass(frozen=True)
class Layout:
    parents: dict[str, str | None]  # of every joint, parents first
    twists: dict[str, str] = field(default_factory=dict)  # bones that show a twist which a joint's own hides
    followers: dict[str, str] = field(default_factory=dict)  # joints that other bones move with, near enough
    hinges: dict[str, Floats] = field(default_factory=dict)  # armature-space axes of IK elbows and knees
    roles: dict[str, str] = field(default_factory=dict)  # those that the rig itself gives away


def ordered(parents: dict[str, str | None]) -> dict[str, str | None]:
    """Put parents before their children."""
    depths: dict[str | None, int] = {None: 0}
    for name in parents:
        line = []
        above: str | None = name
        while above is not None and above not in depths:
            line.append(above)
            above = parents[above]
        depths |= {each: depths[above] + steps for steps, each in enumerate(reversed(line), 1)}
    return {name: parents[name] for name in sorted(parents, key=depths.__getitem__)}


def hinge_of(upper: bpy.types.Bone, lower: bpy.types.Bone) -> dict[str, Floats]:
    """IK bends a limb in the plane in which it is bent at rest. A straight one has no such plane."""
    thigh = unit(np.array(lower.head_local - upper.head_local))
    axis = np.cross(thigh, unit(np.array(lower.tail_local - lower.head_local)))
    return {lower.name: unit(axis)} if norm(axis) > 0.002 else {}


def active_constraints(bone: bpy.types.PoseBone) -> list[bpy.types.Constraint]:
    return [each for each in bone.constraints if each.enabled and each.influence > 0]
