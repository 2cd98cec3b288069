"""The Body: a rig reduced to named parts, capsules and masses."""

import math
from dataclasses import dataclass, replace

import numpy as np

from ..arrays import Floats
from ..geometry.rotations import angle_between, basis, cross, norm, reject, unit
from ..progress import Steps
from .anatomy import OUTWARD, Anatomy, map_anatomy
from .feet import find_toe
from .hands import Hand, describe_hand
from .limb_search import Limb, plausible_tails
from .shell import FITTING, Part, Shell, fit_part_capsules
from .skeleton import Pose, Skeleton
from .skin import Skin
from .vocabulary import Corrections

ADULT_HEIGHT = 1.8


ARM_PARTS = ("upper arm", "forearm", "hand", "finger")
LEG_PARTS = ("thigh", "shin", "foot")

# For a rig without skin: an adult's radii in metres.
_STAND_IN_RADII = {
    "pelvis": 0.11, "torso": 0.11, "neck": 0.05, "head": 0.09, "shoulder": 0.05, "upper arm": 0.045,
    "forearm": 0.036, "hand": 0.02, "finger": 0.008, "thigh": 0.07, "shin": 0.05, "foot": 0.025,
}  # fmt: skip
# Fractions of body mass, for each side: de Leva (1996), male. The trunk is shared among its joints.
_MASSES = {
    "upper arm": 0.0271,
    "forearm": 0.0162,
    "hand": 0.0061,
    "thigh": 0.1416,
    "shin": 0.0433,
    "foot": 0.0137,
}
_TRUNK_MASS, _HEAD_MASS = 0.4346, 0.0694


@dataclass(frozen=True, eq=False)
class Body(Shell):
    """All that planners know of a humanoid. Positions and directions are in world space at rest."""

    anatomy: Anatomy
    hands: tuple[Hand, Hand]
    toes: tuple[int, ...]  # for each foot, the joint that carries its front, or -1
    elbow_axes: Floats  # (2, 3) a positive turn bends the elbow
    masses: list[tuple[int, float, Floats]]  # joint, fraction of the whole, centre
    corrections: Corrections
    has_skin: bool  # or else tubes of a usual thickness stand in for it

    def palm(self, pose: Pose, side: int) -> Floats:
        """Return (..., 3) positions of the middle of a palm."""
        return pose.carry(self.skeleton, self.anatomy.arms[side].end, self.hands[side].palm)


def build_body(
    skeleton: Skeleton,
    skin: Skin | None = None,
    pose: Pose | None = None,
    corrections: Corrections | None = None,
) -> Steps[Body]:
    """Map a humanoid and fit capsules to its skin as it is in `pose` (default: at rest).

    Raises:
        InputError: The skeleton is no humanoid.
    """
    corrections = corrections or Corrections()
    flesh = skin if skin is not None and not skin.gear.all() else None
    if flesh is None:
        skeleton = replace(skeleton, tails=plausible_tails(skeleton))
    anatomy = map_anatomy(skeleton, flesh, corrections.roles)
    yield FITTING
    parts = _name_parts(anatomy)
    covered = flesh or _stand_in_skin(skeleton, anatomy, parts)
    scale = float(np.ptp(covered.points[~covered.gear] @ anatomy.up)) / ADULT_HEIGHT
    elbow_axes = np.array(
        [
            corrections.hinges.get(arm.lower, _elbow_axis(skeleton, arm, anatomy.forward))
            for arm in anatomy.arms
        ]
    )
    left, right = (
        describe_hand(skeleton, covered, arm, outward, outward * axis)
        for arm, outward, axis in zip(anatomy.arms, OUTWARD, elbow_axes, strict=True)
    )
    for side, hand in enumerate((left, right)):
        parts |= {joint: Part("finger", side) for joint in hand.flat}
    skin = flesh or _stand_in_skin(skeleton, anatomy, parts).joined(skin)
    carriers = skeleton.inherit({joint: joint for joint in parts}, -1)
    capsules = yield from fit_part_capsules(skeleton, skin, pose or skeleton.rest_pose(), parts, carriers)
    padding = [corrections.padding.get(parts[joint].kind.replace(" ", "_"), 0.0) for joint in capsules.joints]
    capsules = replace(capsules, radii=np.maximum(capsules.radii + padding, 0.2 * capsules.radii))
    masses = _place_masses(skeleton, anatomy, scale)
    return Body(
        skeleton,
        skin,
        parts,
        carriers,
        capsules,
        scale,
        anatomy,
        (left, right),
        tuple(find_toe(skeleton, skin, leg, anatomy.forward, anatomy.up) for leg in anatomy.legs),
        elbow_axes,
        masses,
        corrections,
        flesh is not None,
    )


def _name_parts(anatomy: Anatomy) -> dict[int, Part]:
    parts = {anatomy.pelvis: Part("pelvis")} | dict.fromkeys(anatomy.spine, Part("torso"))
    parts |= dict.fromkeys(anatomy.neck[:-1], Part("neck")) | dict.fromkeys(anatomy.neck[-1:], Part("head"))
    for side in range(2):
        parts |= dict.fromkeys(anatomy.arms[side].lead[:1], Part("shoulder", side))
        for limb, kinds in ((anatomy.arms[side], ARM_PARTS), (anatomy.legs[side], LEG_PARTS)):
            for joint, kind in zip((limb.upper, limb.lower, limb.end), kinds, strict=False):
                parts.setdefault(joint, Part(kind, side))
    return parts


def _elbow_axis(skeleton: Skeleton, arm: Limb, forward: Floats) -> Floats:
    """Take the plane of an elbow that is clearly bent at rest; a straight one is modelled to bend forward."""
    upper = skeleton.positions[arm.lower] - skeleton.positions[arm.upper]
    lower = arm.end_position - skeleton.positions[arm.lower]
    assumed, seen = unit(cross(upper, forward)), unit(cross(upper, lower))
    bend = angle_between(upper, lower)
    return seen if bend > math.radians(35) or (bend > math.radians(12) and seen @ assumed > 0.5) else assumed


def _stand_in_skin(skeleton: Skeleton, anatomy: Anatomy, parts: dict[int, Part]) -> Skin:
    """Wrap each part's bone in a tube of human thickness."""
    positions = skeleton.positions
    shoulders = positions[[arm.upper for arm in anatomy.arms]].mean(0)
    scale = float(norm(shoulders - np.mean([leg.end_position for leg in anatomy.legs], axis=0))) / 1.36
    trunk = [anatomy.pelvis, *anatomy.spine]
    aims = dict(zip(trunk, [*positions[trunk[1:]], shoulders - 0.06 * scale * anatomy.up], strict=True))
    aims |= dict(zip(anatomy.neck, positions[list(anatomy.neck[1:])], strict=False))
    aims |= {joint: positions[joint] + 0.14 * scale * anatomy.up for joint in anatomy.neck[-1:]}
    for limb in (*anatomy.arms, *anatomy.legs):
        aims |= dict.fromkeys(limb.lead[:1], positions[limb.upper])
        aims |= {limb.upper: positions[limb.lower], limb.lower: limb.end_position}
        # A hand's tail may point anywhere, and nothing says that it has fingers.
        forearm = unit(limb.end_position - positions[limb.lower])
        aims[limb.end] = limb.end_position + (
            _stand_in_foot(limb, anatomy, scale) if limb in anatomy.legs else 0.16 * scale * forearm
        )
    for joint in (joint for joint, part in parts.items() if part.kind == "finger"):
        below = skeleton.children[joint]
        aims[joint] = positions[below[0]] if below else skeleton.tails[joint]
    angles = np.linspace(0, 2 * np.pi, 10, endpoint=False)
    points = []
    for joint, part in parts.items():
        start = positions[joint]
        if part.kind == "pelvis":
            start = positions[[leg.upper for leg in anatomy.legs]].mean(0)
        span, radius = aims[joint] - start + 1e-6 * anatomy.up, _STAND_IN_RADII[part.kind] * scale
        frame = basis(span, anatomy.left + 0.3 * anatomy.forward)
        ring = radius * np.column_stack([np.cos(angles), np.sin(angles)]) @ frame[:, 1:].T
        tube = start + np.linspace(0, 1, 9)[:, None, None] * span + ring
        points.append(np.vstack([tube.reshape(-1, 3), start + span + radius * frame[:, 0]]))
    return Skin.rigid(np.vstack(points), np.repeat(list(parts), len(points[0])), len(skeleton))


def _stand_in_foot(leg: Limb, anatomy: Anatomy, scale: float) -> Floats:
    """Return the way from the ankle to the toes. A last bone that runs on down the shin is not that way."""
    foot = leg.tip - leg.end_position
    ahead, drop = reject(foot, anatomy.up), -float(foot @ anatomy.up)
    if norm(ahead) < 0.5 * drop:
        ahead = 0.15 * scale * anatomy.forward
    return ahead - min(drop, 0.07 * scale) * anatomy.up


def _place_masses(skeleton: Skeleton, anatomy: Anatomy, scale: float) -> list[tuple[int, float, Floats]]:
    positions = skeleton.positions
    masses = []
    for limbs, kinds in ((anatomy.arms, ARM_PARTS), (anatomy.legs, LEG_PARTS)):
        for limb in limbs:
            points = [positions[limb.upper], positions[limb.lower], limb.end_position, limb.tip]
            for index, joint in enumerate((limb.upper, limb.lower, limb.end)):
                masses.append((joint, _MASSES[kinds[index]], 0.57 * points[index] + 0.43 * points[index + 1]))
    hips, shoulders = (
        positions[[limb.upper for limb in limbs]].mean(0) for limbs in (anatomy.legs, anatomy.arms)
    )
    trunk = [anatomy.pelvis, *anatomy.spine]
    for share in np.linspace(0.1, 0.9, 5):
        centre = hips + share * (shoulders - hips)
        below = [joint for joint in trunk[1:] if (centre - positions[joint]) @ anatomy.up > 0]
        masses.append(((below or trunk[:1])[-1], _TRUNK_MASS / 5, centre))
    head = (anatomy.neck or trunk)[-1]
    masses.append(
        (head, _HEAD_MASS, (positions[head] if anatomy.neck else shoulders) + 0.07 * scale * anatomy.up)
    )
    return masses
