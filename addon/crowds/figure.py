"""A character as a crowd uses it: any armature with its skin, or any other object with its children."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from ...planning_core.arrays import Floats
from ..rig import Rig


class Member(NamedTuple):
    """One of a character's objects."""

    name: str
    library: str | None  # the path of the file that it is linked from
    shown: bool  # in a render of the character
    channels: dict[str, Floats]  # when it was read: (1 + B, width) of the object, and then of its bones


@dataclass(frozen=True, eq=False)
class Figure:
    """Holds no Blender data. Lengths are real metres, and the World is the scene in those."""

    name: str  # of its armature or topmost object
    rig: Rig | None  # if it is a humanoid, or a creature that walks on legs
    origin: Floats  # (3,) in the World: the ground under its middle, as it stands there
    heading: float  # the way it faces there, from +X about +Z
    radius: float  # of the disc that it takes in a crowd
    height: float
    scale: float  # a humanoid's against an adult, or 0 for anything else
    speed: float  # its usual one
    members: tuple[Member, ...] = ()  # the top object first
    placement: Floats = field(default_factory=lambda: np.eye(4))  # of the top object, in the scene's units
