"""The left hand: a flat palm, and five digits that bend smoothly from their knuckles."""

from __future__ import annotations

from .lofting import Frame, Section, loft
from .parts import Finish, Part, ball_joint, chain_weights, rigid
from .skeleton import FORWARD, Bone

# The front is the palm's face and the side is the thumb's. The slant follows the row of knuckles.
_PALM = (
    Section(0.005, 0.017, 0.010, -0.010),
    Section(0.012, 0.028, 0.014, -0.015, squareness=2.4),
    Section(0.042, 0.039, 0.014, -0.015, squareness=3.0),
    Section(0.072, 0.043, 0.014, -0.014, squareness=3.4, side_slant=0.08),
    Section(0.090, 0.043, 0.012, -0.012, squareness=3.6, side_slant=0.14),
    Section(0.096, 0.036, 0.006, -0.006, squareness=3.0, side_slant=0.14),
)
# Radii at the three joints and at the pad.
_DIGIT_RADII = {
    "thumb": (0.0165, 0.0130, 0.0112, 0.0098),
    "index": (0.0102, 0.0096, 0.0087, 0.0078),
    "middle": (0.0104, 0.0098, 0.0089, 0.0080),
    "ring": (0.0099, 0.0093, 0.0084, 0.0076),
    "pinky": (0.0091, 0.0084, 0.0076, 0.0069),
}
_BEND_HALF_LENGTH = 0.008


def left_hand_parts(bones: dict[str, Bone]) -> list[Part]:
    """Return the palm, the knuckles and the digits."""
    hand = bones["hand.L"]
    frame = Frame.facing(hand.head, hand.direction, hand.z_axis, FORWARD)
    parts = [rigid(loft(frame, _PALM, columns=16, steps=2), hand.name)]
    for name, radii in _DIGIT_RADII.items():
        phalanges = [bones[f"{name}.0{number}.L"] for number in (1, 2, 3)]
        parts.append(_digit(phalanges, radii))
        if name != "thumb":
            parts.append(ball_joint(phalanges[0], radii[0] * 1.1, columns=8))
    return parts


def _digit(phalanges: list[Bone], radii: tuple[float, float, float, float]) -> Part:
    first, second, third = phalanges
    base_radius, *joint_radii, pad_radius = radii
    joints = (first.length, first.length + second.length)
    tip = joints[1] + third.length
    outline = [(-0.7 * base_radius, 0.3 * base_radius), (0.0, 0.8 * base_radius)]
    outline.append((0.35 * first.length, base_radius))
    for joint, radius in zip(joints, joint_radii, strict=True):
        # The swelling makes up for the thickness that blending takes from a bent joint.
        outline += [(joint - _BEND_HALF_LENGTH, radius), (joint, 1.06 * radius)]
        outline.append((joint + _BEND_HALF_LENGTH, 0.96 * radius))
    outline += [(tip - pad_radius, pad_radius), (tip - 0.35 * pad_radius, 0.76 * pad_radius)]
    outline.append((tip, 0.25 * pad_radius))

    frame = Frame.facing(first.head, first.direction, first.z_axis, FORWARD)
    surface = loft(frame, [Section(along, radius, radius, -radius) for along, radius in outline], columns=8)
    handovers = [
        (bone.name, joint - _BEND_HALF_LENGTH, joint + _BEND_HALF_LENGTH)
        for bone, joint in zip((second, third), joints, strict=True)
    ]
    positions = (surface.vertices - first.head) @ first.direction
    return Part(surface, Finish.SHELL, chain_weights(positions, first.name, handovers))
