"""Which of a body's capsules must stay apart, and by how much."""

import numpy as np

from ..arrays import Floats, Ints
from ..geometry.capsules import nearest_on_segments
from ..geometry.rotations import cross, norm
from .body import ARM_PARTS, LEG_PARTS, Body
from .skeleton import Pose


def nearest_between(first: Floats, second: Floats) -> tuple[Floats, Floats]:
    """Return the points at which (..., 2, 3) segments come nearest to each other."""
    a, b, c, d = first[..., 0, :], first[..., 1, :], second[..., 0, :], second[..., 1, :]
    u, v, w = b - a, d - c, c - a
    square = cross(v, cross(u, v))
    fraction = np.clip((w * square).sum(-1) / ((u * square).sum(-1) + 1e-300), 0, 1)
    on_second = nearest_on_segments(a + fraction[..., None] * u, c, d)
    return nearest_on_segments(on_second, a, b), on_second


def axis_distances(first: Floats, second: Floats) -> Floats:
    """Return distances between (..., 2, 3) segments."""
    return norm(np.subtract(*nearest_between(first, second)))


def self_collision_pairs(body: Body, pose: Pose) -> tuple[Ints, Floats]:
    """Return (P, 2) capsule pairs and the (P,) distances that their axes should keep.

    Flesh gives, so the distances lie between the skin's typical and its outermost radius.
    """
    capsules, anatomy = body.capsules, body.anatomy
    parts = [body.parts[joint] for joint in capsules.joints]
    kinds, sides = np.array([part.kind for part in parts]), np.array([part.side for part in parts])
    # Inner finger joints lie between the palm and the fingertips, which are checked.
    tips = [finger[-1] for hand in body.hands for finger in hand.fingers]
    arm = np.isin(kinds, ARM_PARTS) & ((kinds != "finger") | np.isin(capsules.joints, tips))
    leg, trunk = np.isin(kinds, LEG_PARTS), np.isin(kinds, ("pelvis", "torso", "neck", "head"))
    top = np.isin(capsules.joints, anatomy.spine[1:][-1:] + anatomy.neck) & ~capsules.gear
    other_arm = np.outer(sides == 0, sides == 1) & arm
    checked = (arm[:, None] & (trunk | leg | other_arm)) | np.outer(top, leg & (kinds != "foot"))
    pairs = np.argwhere(checked)
    distances = (0.6 * capsules.core_radii + 0.4 * capsules.radii)[pairs].sum(1)

    # An upper arm is rooted in the trunk, and armpit and sleeve fold flat against it. So only the arm's
    # middle must stay outside, and not even that where its root lies deeper.
    ends = body.capsule_ends(pose)
    rooted = np.flatnonzero((kinds[pairs[:, 0]] == "upper arm") & trunk[pairs[:, 1]])
    own, other = pairs[rooted].T
    shoulders = pose.positions[capsules.joints[own]]
    from_root = norm(shoulders - nearest_on_segments(shoulders, ends[other, 0], ends[other, 1]))
    at_root = (
        norm(shoulders - nearest_on_segments(shoulders, ends[own, 0], ends[own, 1]))
        < 0.3 * anatomy.arms[0].lengths[0]
    )
    least = np.minimum(
        capsules.core_radii[other] + 0.3 * capsules.core_radii[own], np.where(at_root, 0.4, 0.7) * from_root
    )
    distances[rooted] = least
    return pairs[distances > 0], distances[distances > 0]
