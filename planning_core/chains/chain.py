"""A Chain: which joints of a skeleton move, and what the rig's author allows each of them."""

from dataclasses import dataclass, fields
from typing import Any

import numpy as np

from ..arrays import Floats, Mask
from ..body.skeleton import Skeleton
from ..errors import InputError, suggest
from ..geometry.capsules import nearest_on_segments
from ..geometry.rotations import norm

MOST_JOINTS = 64


@dataclass(frozen=True, eq=False)
class Chain:
    """N joints from root to tip, each the parent of the next.

    As in Blender's IK, a joint's turn from rest is a twist about its Y axis followed by a swing about an
    axis between X and Z. Columns are X, Y and Z. A joint with no lock and no limit is *organic*, and
    `ranges` gives it limits from the shape of the limb.
    """

    joints: tuple[int, ...]
    axes: Floats  # (N, 3, 3) unit columns in world space at rest; left-handed in a mirrored rig
    locked: Mask  # (N, 3)
    low: Floats  # (N, 3) radians, at most 0; -inf without a limit
    high: Floats  # (N, 3) radians, at least 0; inf without a limit
    stiffness: Floats  # (N, 3) from 0 to 0.99

    @property
    def organic(self) -> Mask:
        """(N,) joints about whose range the rig says nothing."""
        return np.logical_not((self.locked | np.isfinite(self.low) | np.isfinite(self.high)).any(1))

    def key(self) -> list[Any]:
        """Return all that a cache must compare."""
        return [getattr(self, field.name) for field in fields(self)]


def find_tip(skeleton: Skeleton, name: str | None) -> int:
    """Return the named joint, or without a name the end of a skeleton that has only one.

    Raises:
        InputError: There is no such joint, or there are several ends.
    """
    if name is not None:
        if name not in skeleton.names:
            raise InputError(f'There is no bone "{name}".{suggest(name, skeleton.names)}')
        return skeleton.names.index(name)
    counts = _body_joints(skeleton)
    ends = [int(joint) for joint in np.flatnonzero(counts) if not counts[skeleton.children[joint]].any()]
    if len(ends) > 1:
        ends.sort(key=lambda joint: -len(limb_of(skeleton, joint)))
        listed = ", ".join(f'"{skeleton.names[joint]}"' for joint in ends[:8])
        raise InputError(
            f"The rig is no humanoid and has {len(ends)} ends, so set `bone` to the last bone of the chain "
            f"that should reach, such as {listed}."
        )
    return ends[0]


def limb_of(skeleton: Skeleton, tip: int) -> list[int]:
    """Return the joints from where a limb leaves the rest of the body down to `tip`."""
    counts, limb = _body_joints(skeleton), [tip]
    while (parent := int(skeleton.parents[limb[0]])) >= 0:
        others = [child for child in skeleton.children[parent] if child != limb[0] and counts[child]]
        if not all(_is_twist_joint(skeleton, other, limb[0]) for other in others):
            break
        limb.insert(0, parent)
    return limb


def last_joints(skeleton: Skeleton, tip: int, count: int) -> list[int]:
    """Return `count` joints that end at `tip`.

    Raises:
        InputError: There are not so many.
    """
    lineage = skeleton.lineage(tip)
    if not 0 < count <= len(lineage):
        raise InputError(
            f'chain_length is {count}, but "{skeleton.names[tip]}" ends a chain of {len(lineage)} bones. '
            f"Use 1 to {len(lineage)}, or 0 to have it chosen."
        )
    return lineage[-count:]


def _body_joints(skeleton: Skeleton) -> Mask:
    """Tell which joints deform or carry one that does, unlike IK targets and other controls."""
    counts = skeleton.deforms.copy() if skeleton.deforms.any() else np.ones(len(skeleton), bool)
    for joint in reversed(range(len(skeleton))):
        if counts[joint] and skeleton.parents[joint] >= 0:
            counts[skeleton.parents[joint]] = True
    return counts


def _is_twist_joint(skeleton: Skeleton, joint: int, sibling: int) -> bool:
    """Tell whether a joint is a leaf partway along the bone that leads to its sibling."""
    point, start, end = skeleton.positions[[joint, skeleton.parents[joint], sibling]]
    aside, length = norm(point - nearest_on_segments(point, start, end)), norm(end - start)
    return bool(not skeleton.children[joint] and aside < 0.05 * length < norm(end - point))
