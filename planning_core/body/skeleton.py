"""Joints and their poses. Only joint positions are trusted: bone rolls never enter the core."""

import functools
from dataclasses import dataclass

import numpy as np

from ..arrays import Floats, Ints, Mask
from ..geometry.rigid import placed
from ..geometry.rotations import apply, inverse


@dataclass(frozen=True, eq=False)
class Skeleton:
    """A forest of J joints at rest, in world space. Parents come before their children."""

    names: tuple[str, ...]  # hints for mapping, and for messages
    parents: Ints  # (J,) -1 for a root
    positions: Floats  # (J, 3)
    tails: Floats  # (J, 3) a last resort for the length of a leaf without skin
    deforms: Mask  # (J,) which joints count where there is no skin to tell
    attached: Mask  # (J,) joints that cannot be moved away from their parent

    def __len__(self) -> int:
        return len(self.names)

    @functools.cached_property
    def children(self) -> list[list[int]]:
        children: list[list[int]] = [[] for _ in self.names]
        for joint, parent in enumerate(self.parents):
            if parent >= 0:
                children[parent].append(joint)
        return children

    def lineage(self, joint: int) -> list[int]:
        """Return the joints from the root down to this one."""
        line = []
        while joint >= 0:
            line.append(int(joint))
            joint = self.parents[joint]
        return line[::-1]

    def inherit(self, values: dict[int, int], default: int) -> Ints:
        """Give each joint its own value, or else that of its nearest ancestor that has one."""
        result = np.empty(len(self), int)
        for joint, parent in enumerate(self.parents):
            result[joint] = values.get(joint, result[parent] if parent >= 0 else default)
        return result

    def below(self, *joints: int) -> Ints:
        """Return these joints and all their descendants, parents first."""
        return np.flatnonzero(self.inherit(dict.fromkeys(joints, 1), 0))

    def rest_pose(self) -> "Pose":
        return Pose(np.tile(np.eye(3), (len(self), 1, 1)), self.positions)


@dataclass(frozen=True, eq=False)
class Pose:
    """Where every joint is, at one moment or (with leading axes) at many."""

    rotations: Floats  # (..., J, 3, 3) world-space change from rest
    positions: Floats  # (..., J, 3) world space

    def __getitem__(self, moments: int | slice | Ints) -> "Pose":
        return Pose(self.rotations[moments], self.positions[moments])

    def copy(self) -> "Pose":
        return Pose(self.rotations.copy(), self.positions.copy())

    def repeated(self, frames: int) -> "Pose":
        """Return a single pose, so many times over."""
        return Pose(np.tile(self.rotations, (frames, 1, 1, 1)), np.tile(self.positions, (frames, 1, 1)))

    def moved(self, placements: Floats) -> "Pose":
        """Move each pose as a whole by its (..., 4, 4) rigid placement."""
        each = placements[..., None, :, :]
        return Pose(each[..., :3, :3] @ self.rotations, placed(each, self.positions))

    def carry(self, skeleton: Skeleton, joints: int | Ints, rest_points: Floats) -> Floats:
        """Return where points that are fixed to joints have gone from their rest positions."""
        offsets = rest_points - skeleton.positions[joints]
        return self.positions[..., joints, :] + apply(self.rotations[..., joints, :, :], offsets)

    def local_rotations(self, skeleton: Skeleton) -> Floats:
        """Return each joint's change from rest relative to its parent, about rest-pose world axes."""
        above = np.where(
            (skeleton.parents >= 0)[:, None, None], self.rotations[..., skeleton.parents, :, :], np.eye(3)
        )
        return inverse(above) @ self.rotations


def concatenated(*runs: Pose) -> Pose:
    return Pose(*map(np.concatenate, ([each.rotations for each in runs], [each.positions for each in runs])))
