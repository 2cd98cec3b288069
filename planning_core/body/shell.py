"""The Shell: what collision checks need to know of any rig, humanoid or not."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..arrays import Floats, Ints, Mask
from ..geometry.capsules import fit_capsules
from ..geometry.rotations import apply, inverse
from ..progress import Progress, Steps
from .skeleton import Pose, Skeleton
from .skin import Skin
from .vocabulary import SIDES

FITTING = Progress("Fitting capsules", 0.0)
_MOST_CAPSULES = {"finger": 1, "shoulder": 1, "neck": 1, "hand": 4, "head": 4, "pelvis": 3, "torso": 3}
_MOST_GEAR_CAPSULES = 6


class Part(NamedTuple):
    """A region of the body. `side` indexes SIDES, and is -1 on the midline."""

    kind: str
    side: int = -1

    def __str__(self) -> str:
        return f"{SIDES[self.side]} {self.kind}" if self.side >= 0 else self.kind


@dataclass(frozen=True, eq=False)
class Capsules:
    """C capsules, each fixed to a joint, at rest in world space. Parents' capsules come first."""

    joints: Ints  # (C,)
    ends: Floats  # (C, 2, 3)
    radii: Floats  # (C,) enclosing the skin
    core_radii: Floats  # (C,) typical of the skin
    gear: Mask  # (C,) round something worn or held


@dataclass(frozen=True, eq=False)
class Shell:
    """A skeleton with its skin, and capsules round the parts that planners move."""

    skeleton: Skeleton
    skin: Skin
    parts: dict[int, Part]  # the joints that planners move; every other rides on one of them
    carriers: Ints  # (J,) for each joint, the one that it rides on; -1 outside the body
    capsules: Capsules
    scale: float  # size against an adult of 1.8 m; every threshold is multiplied by it

    def capsule_ends(self, pose: Pose) -> Floats:
        """Return (..., C, 2, 3) capsule ends in a pose."""
        ends = [pose.carry(self.skeleton, self.capsules.joints, self.capsules.ends[:, end]) for end in (0, 1)]
        return np.stack(ends, axis=-2)

    def points_on(self, *joints: int, gear: bool = True) -> Ints:
        """Return the rows of the skin that ride on these of `parts`, with or without what is worn or held."""
        return np.flatnonzero(np.isin(self.carriers[self.skin.owners], joints) & (gear | ~self.skin.gear))

    def name_capsule(self, capsule: int) -> str:
        """Say what a capsule stands for, as in "right forearm"."""
        part = self.parts[self.capsules.joints[capsule]]
        return f"gear on the {part}" if self.capsules.gear[capsule] else str(part)


def fit_part_capsules(
    skeleton: Skeleton, skin: Skin, pose: Pose, parts: dict[int, Part], carriers: Ints
) -> Steps[Capsules]:
    """Fit to the posed skin, which covers whatever rides along in a pose of its own, such as a tail."""
    posed, riders = skin.posed(skeleton, pose), carriers[skin.owners]
    rows = []
    for joint in sorted(parts):
        yield FITTING
        for gear in (False, True):
            points = posed[(riders == joint) & (skin.gear == gear)]
            if len(points):
                points = apply(inverse(pose.rotations[joint]), points - pose.positions[joint])
                most = _MOST_GEAR_CAPSULES if gear else _MOST_CAPSULES.get(parts[joint].kind, 2)
                rows += [
                    (joint, gear, *each) for each in fit_capsules(points + skeleton.positions[joint], most)
                ]
    joints, gears, starts, ends, radii, cores = map(np.array, zip(*rows, strict=True))
    return Capsules(joints, np.stack([starts, ends], axis=1), radii, cores, gears)
