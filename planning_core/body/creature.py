"""A creature on any number of legs: the chains that reach the ground, and the trunk that they hang on."""

from dataclasses import dataclass

import numpy as np

from ..arrays import Floats
from ..errors import InputError
from ..geometry.rotations import UP, cross, norm, reject, unit
from ..progress import Steps
from .limb_search import Limb, Outline
from .shell import Part, Shell, fit_part_capsules
from .skeleton import Pose, Skeleton
from .skin import Skin

_ON_THE_GROUND = 0.06  # of the creature's size
_ADULT_LEG = 0.93  # metres from hip to sole
MOST_LEGS = 64


@dataclass(frozen=True, eq=False)
class Creature(Shell):
    """Joint indices by role, and the body's unit axes at rest, in world space."""

    pelvis: int
    spine: tuple[int, ...]  # forwards
    neck: tuple[int, ...]  # ending with the head
    tail: tuple[int, ...]
    legs: tuple[Limb, ...]  # from the rear forwards, the left one of each pair first
    forward: Floats
    left: Floats


def build_creature(skeleton: Skeleton, skin: Skin | None, pose: Pose) -> Steps[Creature]:
    """Find the legs of a rig that stands on them at rest.

    Raises:
        InputError: Fewer than two legs reach the ground, or they hang on no common trunk.
    """
    flesh = skin if skin is not None and not skin.gear.all() else _stick_skin(skeleton)
    outline = Outline(skeleton, flesh)
    legs = _find_legs(outline, flesh)
    lines = [skeleton.lineage(leg.upper) for leg in legs]
    if not 2 <= len(legs) <= MOST_LEGS or any(line[0] != lines[0][0] for line in lines):
        raise InputError(f"it does not stand on 2 to {MOST_LEGS} legs that hang on one trunk.")
    shared = [joint for joint in lines[0] if all(joint in line for line in lines)]
    pelvis = next((joint for joint in shared if outline.spans[joint].any()), shared[-1])
    while skeleton.attached[pelvis] and skeleton.parents[pelvis] >= 0:
        pelvis = int(skeleton.parents[pelvis])

    hips = skeleton.positions[[leg.upper for leg in legs]]
    middle, length = hips.mean(0), float(np.mean([_length(leg) for leg in legs]))
    in_a_leg = skeleton.inherit({leg.upper: 1 for leg in legs}, 0) > 0
    in_the_body = skeleton.inherit({pelvis: 1}, 0) > 0
    trunk = np.flatnonzero(in_the_body & ~in_a_leg & outline.spans.any(1))
    forward = _facing(skeleton, flesh, trunk, legs)
    left = cross(UP, forward)
    offsets = (skeleton.positions - middle) @ np.array([forward, left]).T
    legs.sort(key=lambda leg: (round((leg.tip - middle) @ forward / (0.1 * length)), -offsets[leg.upper, 1]))

    midline = [int(joint) for joint in trunk if abs(offsets[joint, 1]) < 0.015 * length] or [pelvis]
    front, rear = (skeleton.lineage(pick(midline, key=lambda j: offsets[j, 0])) for pick in (max, min))
    front = front[front.index(pelvis) + 1 :]
    bears_legs = {joint for line in lines for joint in line}
    spine = tuple(joint for joint in front if joint in bears_legs)
    neck = tuple(joint for joint in front if joint not in bears_legs)
    tail = tuple(joint for joint in rear if joint not in bears_legs and joint not in neck)

    parts = {pelvis: Part("pelvis")} | dict.fromkeys(spine, Part("torso"))
    parts |= dict.fromkeys(neck, Part("head")) | dict.fromkeys(tail, Part("tail"))
    for leg in legs:
        for joint, kind in zip((leg.upper, leg.lower, leg.end), ("thigh", "shin", "foot"), strict=True):
            parts[joint] = Part(kind, int(offsets[leg.upper, 1] < 0))
    carriers = skeleton.inherit({joint: joint for joint in parts}, -1)
    skin = flesh if flesh is skin else flesh.joined(skin)
    capsules = yield from fit_part_capsules(skeleton, skin, pose, parts, carriers)
    scale = length / _ADULT_LEG
    return Creature(
        skeleton,
        skin,
        parts,
        carriers,
        capsules,
        scale,
        pelvis,
        spine,
        neck,
        tail,
        tuple(legs),
        forward,
        left,
    )


def _length(leg: Limb) -> float:
    return float(sum(leg.lengths) + norm(leg.tip - leg.end_position))


def _stick_skin(skeleton: Skeleton) -> Skin:
    """Put a thin tube round each bone of a rig without skin."""
    joints = np.flatnonzero(skeleton.deforms) if skeleton.deforms.any() else np.arange(len(skeleton))
    starts, spans = skeleton.positions[joints], (skeleton.tails - skeleton.positions)[joints]
    ring = 0.01 * np.ptp(starts, axis=0).max() * np.vstack([np.eye(3), -np.eye(3)])
    points = starts[:, None, None] + np.linspace(0, 1, 6)[:, None, None] * spans[:, None, None] + ring
    return Skin.rigid(points.reshape(-1, 3), np.repeat(joints, 36), len(skeleton))


def _find_legs(outline: Outline, skin: Skin) -> list[Limb]:
    """A leg is a long run of joints that comes down to the ground, off the midline or not."""
    skeleton, points = outline.skeleton, skin.points[~skin.gear]
    floor, size = points[:, 2].min(), float(np.ptp(points, axis=0) @ [0.2, 0.2, 0.6])
    low = points[:, 2] < floor + _ON_THE_GROUND * size
    grounded = set(skin.owners[~skin.gear][low].tolist())
    runs = {}
    for joint in sorted(grounded):
        run = [joint]
        # Toes fork just above the ground, and still belong to one leg.
        while (parent := int(skeleton.parents[run[0]])) >= 0 and not any(
            child != run[0] and outline.extent[child] > 0.5 * outline.extent[run[0]] > 0.08 * size
            for child in outline.children(parent)
        ):
            run.insert(0, parent)
        runs[run[0]] = outline.chain(run[0])
    legs = []
    for first, run in runs.items():
        own = skin.flesh(np.flatnonzero(skeleton.inherit({first: 1}, 0)))
        sole = own[own[:, 2] < own[:, 2].min() + 0.004 * size]
        tip = np.append(sole[:, :2].mean(0), own[:, 2].min())
        path = np.vstack([skeleton.positions[run], tip])
        segments = norm(np.diff(path, axis=0))
        arches = path[:, 2].max() - floor > 0.2 * segments.sum()
        holds_others = any(first in skeleton.lineage(other)[:-1] for other in runs)
        if len(run) < 2 or not arches or holds_others or tip[2] > floor + _ON_THE_GROUND * size:
            continue
        longest = sorted(
            index for index in np.argsort(-segments)[:3] if segments[index] > 0.07 * segments.sum()
        )
        if len(longest) < 2:
            continue
        upper, lower, end = (run[index] for index in (longest[0], longest[1], longest[-1]))
        end_position = tip if end == lower else skeleton.positions[end]
        knee = skeleton.positions[lower]
        lengths = float(norm(knee - skeleton.positions[upper])), float(norm(end_position - knee))
        legs.append(Limb((), upper, lower, end, end_position, tip, lengths))
    # A tail or an abdomen may touch the ground too, but has no twin.
    lengths_of = np.array([_length(leg) for leg in legs])
    twins = (np.abs(np.log(lengths_of[:, None] / lengths_of)) < 0.08).sum(1) > 1
    return [leg for leg, has_twin in zip(legs, twins, strict=True) if has_twin]


def _facing(skeleton: Skeleton, skin: Skin, trunk: Floats, legs: list[Limb]) -> Floats:
    """Return the level direction in the plane of symmetry that leads to the head."""
    tips = np.array([leg.tip for leg in legs])
    offsets = reject(tips - tips.mean(0), UP)
    spans = unit(offsets[:, None] - offsets).reshape(-1, 3)
    spans = np.vstack([np.eye(3)[:2], spans[norm(spans) > 0.5]])
    body = reject(skin.points[:: len(skin.points) // 200 + 1] - tips.mean(0), UP)

    def lopsidedness(across: Floats) -> float:
        mirrored = offsets - 2 * np.outer(offsets @ across, across)
        unmatched = norm(mirrored[:, None] - offsets).min(1).mean()
        return float(unmatched + abs(np.mean((body @ across) ** 3)) ** (1 / 3) * 0.2)

    forward = cross(min(spans, key=lopsidedness), UP)
    ahead = np.sign((skeleton.positions[trunk] - tips.mean(0)) @ forward)
    names = [skeleton.names[joint].lower() for joint in trunk]
    named = sum(sign * (("head" in name) - ("tail" in name)) for sign, name in zip(ahead, names, strict=True))
    # Without names: Blender's characters face -Y, and a head is carried higher than a tail.
    heights = skeleton.positions[trunk, 2]
    raised = (
        float(ahead @ (heights - heights.mean())) / max(np.ptp(skin.points[:, 2]), 1e-30) if len(trunk) else 0
    )
    return forward if named + raised - 0.3 * forward[1] >= 0 else -forward
