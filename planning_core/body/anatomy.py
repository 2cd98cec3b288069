"""Work out which joints of a humanoid are its pelvis, spine, head, arms and legs, and where it faces."""

import math
import re
from dataclasses import dataclass
from itertools import product

import numpy as np

from ..arrays import Floats
from ..errors import InputError
from ..geometry.rotations import angle_between, cross, norm, reject, unit
from .corrected_limbs import corrected_pair
from .limb_search import ARM, LEG, Limb, Outline, Pair
from .skeleton import Skeleton
from .skin import Skin
from .vocabulary import ARM_ROLES, LEG_ROLES, ROLES

LEFT, RIGHT = 0, 1
OUTWARD = (1, -1)  # for each side, the sign of Anatomy.left that points away from the body

_LEFT_NAME = re.compile(r"(?i:left)|(^|[^a-zA-Z])[lL]($|[^a-z])")


@dataclass(frozen=True, eq=False)
class Anatomy:
    """Joint indices by role, and the body's unit axes at rest. Sides are the character's own."""

    pelvis: int  # the joint that carries the whole body
    spine: tuple[int, ...]  # upwards; may be empty
    neck: tuple[int, ...]  # upwards, ending with the head; may be empty
    arms: tuple[Limb, Limb]
    legs: tuple[Limb, Limb]
    left: Floats
    forward: Floats
    up: Floats

    def roles(self) -> dict[str, int]:
        """Return the joint of each of ROLES that the rig has."""
        limbs = [joint for limb in (*self.arms, *self.legs) for joint in (limb.upper, limb.lower, limb.end)]
        joints = [self.pelvis, self.neck[-1] if self.neck else -1, *limbs]
        return {role: joint for role, joint in zip(ROLES, joints, strict=True) if joint >= 0}


def map_anatomy(skeleton: Skeleton, skin: Skin | None = None, roles: dict[str, int] | None = None) -> Anatomy:
    """Map a humanoid from its structure, helped by its skin and names where it has them.

    `roles` overrules what is found.

    Raises:
        InputError: It has no two arms and two legs on one trunk, or does not rest in a standing shape.
    """
    outline, roles = Outline(skeleton, skin), roles or {}
    if not roles:
        return _assemble(outline, *_find_limbs(outline), roles)
    try:
        found = _assemble(outline, *_find_limbs(outline), {})
    except InputError:
        found = None
    arms = corrected_pair(outline, found.arms if found else None, ARM_ROLES, roles)
    legs = corrected_pair(outline, found.legs if found else None, LEG_ROLES, roles)
    if not _share_a_trunk(skeleton, arms, legs):
        raise InputError("its arms and legs are not on one trunk. Correct them in the Character panel.")
    return _assemble(outline, arms, legs, roles)


def _find_limbs(outline: Outline) -> tuple[Pair, Pair]:
    skeleton, leg_pairs = outline.skeleton, outline.limb_pairs(LEG)
    options = [
        (arms.score + legs.score + _plausibility(outline, arms, legs), arms, legs)
        for arms, legs in product(outline.limb_pairs(ARM)[:8], leg_pairs[:8])
        if _share_a_trunk(skeleton, arms, legs)
    ]
    if not options:
        raise InputError(
            "it has no matching pair of arms and of legs on one trunk. Map it in the Character panel."
        )
    _, arms, legs = max(options, key=lambda option: option[0])
    # Two of a spider's legs pass for arms. Stilts have a short torso too, and a skirt has many chains.
    length = sum(legs.limbs[0].lengths)
    limbs = {limb.upper for pair in leg_pairs for limb in pair.limbs if sum(limb.lengths) > 0.7 * length}
    if len(limbs) > 4 and norm(_middle(skeleton, arms) - _middle(skeleton, legs)) < 0.35 * length:
        raise InputError("it has more than four limbs, and no torso between them.")
    return arms, legs


def _assemble(outline: Outline, arms: Pair, legs: Pair, roles: dict[str, int]) -> Anatomy:
    skeleton = outline.skeleton
    shoulders, hips = _middle(skeleton, arms), _middle(skeleton, legs)
    ankles = np.mean([leg.end_position for leg in legs.limbs], axis=0)
    if angle_between(hips - ankles, shoulders - hips) > math.radians(55):
        raise InputError("its spine does not rise from its legs as a humanoid's does.")
    up = _snap(unit(shoulders - ankles))
    left = _snap(unit(reject(_spread(skeleton, arms), up)))
    if not roles and _facing_evidence(skeleton, arms, legs, cross(left, up)) < 0:
        left = -left
    left = unit(reject(left, up))

    def left_first(pair: Pair) -> tuple[Limb, Limb]:
        return pair.limbs if _spread(skeleton, pair) @ left > 0 else (pair.limbs[1], pair.limbs[0])

    above_arms, above_legs = skeleton.lineage(arms.branch), skeleton.lineage(legs.branch)
    fork = sum(joint in above_legs for joint in above_arms)
    torso = float((shoulders - hips) @ up)
    # Some rigs hang the clavicles on the neck, which must not bend as if it were spine.
    spine = [
        joint for joint in above_arms[fork:] if (shoulders - skeleton.positions[joint]) @ up > -0.06 * torso
    ]
    pelvis = _pelvis(outline, above_arms[fork - 1], hips, torso)
    neck = _neck(outline, arms, shoulders, up, torso)
    if (pelvis := roles.get("pelvis", pelvis)) not in above_arms[:fork]:
        raise InputError(f'its pelvis "{skeleton.names[pelvis]}" does not carry both legs and the spine.')
    if "head" in roles:
        above_head = skeleton.lineage(roles["head"])
        neck = tuple(above_head[len(above_arms) :])
        on_an_arm = any(arm.first in neck for arm in arms.limbs)
        if above_head[: len(above_arms)] != above_arms or not neck or on_an_arm:
            raise InputError(f'its head "{skeleton.names[roles["head"]]}" does not sit on top of its spine.')
    return Anatomy(pelvis, tuple(spine), neck, left_first(arms), left_first(legs), left, cross(left, up), up)


def _middle(skeleton: Skeleton, pair: Pair) -> Floats:
    return skeleton.positions[[limb.upper for limb in pair.limbs]].mean(0)


def _spread(skeleton: Skeleton, pair: Pair) -> Floats:
    """Return a vector from the second limb's side to the first's."""
    first, second = (
        skeleton.positions[limb.upper] + 0.1 * skeleton.positions[limb.lower] for limb in pair.limbs
    )
    return first - second


def _snap(direction: Floats) -> Floats:
    """Bodies are modelled along the axes, so a near miss comes from posture, not from their frame."""
    nearest = np.round(direction)
    return nearest if np.abs(direction).max() > math.cos(math.radians(8)) else direction


def _share_a_trunk(skeleton: Skeleton, arms: Pair, legs: Pair) -> bool:
    lines = [skeleton.lineage(limb.upper) for limb in (*arms.limbs, *legs.limbs)]
    if any(line[0] != lines[0][0] for line in lines):
        return False
    starts = [limb.first for limb in (*arms.limbs, *legs.limbs)]
    return all(sum(start in line for line in lines) == 1 for start in starts)


def _plausibility(outline: Outline, arms: Pair, legs: Pair) -> float:
    """Rate one way round against the other: arms are higher, farther from the root, and beside a head."""
    skeleton = outline.skeleton
    deeper = np.sign(len(skeleton.lineage(arms.branch)) - len(skeleton.lineage(legs.branch)))
    torso = _middle(skeleton, arms) - _middle(skeleton, legs)
    downwards = np.mean([leg.end_position for leg in legs.limbs], axis=0) - _middle(skeleton, legs)
    # Chains of foot controls have a leg's proportions, but lie on the floor.
    hanging = -unit(downwards) @ unit(torso)
    return float(3 * deeper + 3 * unit(torso)[2] + 12 * hanging + (len(outline.children(arms.branch)) > 2))


def _facing_evidence(skeleton: Skeleton, arms: Pair, legs: Pair, forward: Floats) -> float:
    """Weigh up whether the body faces `forward`, which makes the first arm the left one."""
    first_is_left, second_is_left = (bool(_LEFT_NAME.search(skeleton.names[arm.upper])) for arm in arms.limbs)
    evidence = 0.15 * (first_is_left - second_is_left) - 0.05 * forward[1]  # Blender's characters face -Y
    for sign, pair in ((1, legs), (-0.5, arms)):  # knees point forward and elbows back
        for limb in pair.limbs:
            line = unit(limb.end_position - skeleton.positions[limb.upper])
            bulge = reject(skeleton.positions[limb.lower] - skeleton.positions[limb.upper], line)
            evidence += sign * bulge @ forward / limb.lengths[0]
    return float(
        evidence + sum((leg.tip - leg.end_position) @ forward / leg.lengths[1] for leg in legs.limbs) * 2
    )


def _pelvis(outline: Outline, joint: int, hips: Floats, torso: float) -> int:
    """Climb from where legs and spine part to the topmost joint that is still body, and can be moved."""
    skeleton = outline.skeleton
    while (parent := int(skeleton.parents[joint])) >= 0:
        is_body = outline.spans[parent].any() or (
            outline.solid[parent] and norm(skeleton.positions[parent] - hips) < 0.3 * torso
        )
        if not (is_body or skeleton.attached[joint]):
            break
        joint = parent
    return joint


def _neck(outline: Outline, arms: Pair, shoulders: Floats, up: Floats, torso: float) -> tuple[int, ...]:
    skeleton = outline.skeleton
    taken = {limb.first for limb in arms.limbs}
    chains = [outline.chain(child)[:5] for child in outline.children(arms.branch) if child not in taken]

    def height(point: Floats) -> float:
        return float((point - shoulders) @ up / torso)

    def headness(joint: int) -> float:
        named = bool(re.search(r"head([^a-z]*|[._][a-z])$", skeleton.names[joint].lower()))
        bulk, below = np.cbrt(np.prod(outline.spans[[joint, skeleton.parents[joint]]] / torso, axis=1))
        away = min(abs(height(skeleton.positions[joint]) - 0.28), 0.35)
        return named + 3 * min(float(bulk), 1.2) - min(float(below), 1.2) - 2 * away

    options = [
        (headness(joint) - 0.5 * (index > 1 and not skeleton.children[joint]), chain[: index + 1])
        for chain in chains
        for index, joint in enumerate(chain)
        if max(height(outline.tips[joint]), height(skeleton.positions[joint])) > 0.1
    ]
    return tuple(max(options)[1]) if options else ()
