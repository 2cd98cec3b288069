"""The left arm and leg: rigid shells between ball joints.

Unlike a continuous skin, these keep their volume under any bend or twist, with no twist bones.
"""

from __future__ import annotations

import numpy as np

from .lofting import Frame, Section, Surface, loft
from .parts import Finish, Part, ball_joint, chain_weights, limb_frame, rigid
from .skeleton import FORWARD, LEFT, UP, Bone

# The slanted first sections cap the outside of the shoulder and hip and leave the inside free to fold.
_UPPER_ARM = (
    Section(-0.006, 0.040, 0.042, -0.042, side_slant=-0.30),
    Section(0.006, 0.053, 0.056, -0.056, sideways=0.001, side_slant=-0.30),
    Section(0.055, 0.054, 0.058, -0.058, sideways=0.005, side_slant=-0.20),
    Section(0.125, 0.044, 0.050, -0.051),
    Section(0.190, 0.042, 0.050, -0.046),
    Section(0.276, 0.037, 0.037, -0.038, front_slant=-0.20),
    Section(0.283, 0.027, 0.027, -0.028, front_slant=-0.20),
)
_FOREARM = (
    Section(0.016, 0.027, 0.027, -0.028, front_slant=0.20),
    Section(0.023, 0.037, 0.037, -0.038, front_slant=0.20),
    Section(0.075, 0.040, 0.044, -0.043),
    Section(0.165, 0.028, 0.034, -0.033),
    Section(0.247, 0.022, 0.026, -0.026),
    Section(0.254, 0.015, 0.018, -0.018),
)
_THIGH = (
    Section(0.008, 0.056, 0.058, -0.058, side_slant=-0.55),
    Section(0.018, 0.078, 0.081, -0.084, sideways=0.002, side_slant=-0.55),
    Section(0.105, 0.084, 0.091, -0.089, sideways=0.003, side_slant=-0.25),
    Section(0.215, 0.074, 0.084, -0.075, sideways=0.002),
    Section(0.325, 0.059, 0.066, -0.058),
    Section(0.402, 0.052, 0.054, -0.050, front_slant=0.22),
    Section(0.410, 0.038, 0.040, -0.037, front_slant=0.22),
)
_SHIN = (
    Section(0.019, 0.037, 0.038, -0.037, front_slant=-0.22),
    Section(0.027, 0.049, 0.050, -0.050, front_slant=-0.22),
    Section(0.085, 0.055, 0.048, -0.068, sideways=0.001),
    Section(0.145, 0.056, 0.045, -0.073, sideways=0.001),
    Section(0.255, 0.040, 0.036, -0.048),
    Section(0.345, 0.031, 0.032, -0.034),
    Section(0.402, 0.031, 0.032, -0.033),
    Section(0.411, 0.023, 0.024, -0.025),
)
# From heel to toe, measured from the floor under the ankle. What dips below the floor becomes the sole.
_FOOT = (
    Section(-0.062, 0.010, 0.038, 0.014),
    Section(-0.053, 0.025, 0.060, -0.001, squareness=2.3),
    Section(-0.028, 0.035, 0.075, -0.008, squareness=2.6),
    Section(0.008, 0.037, 0.078, -0.010, squareness=2.6),
    Section(0.045, 0.040, 0.082, -0.014, squareness=2.4),
    Section(0.095, 0.046, 0.059, -0.011, squareness=2.5),
    Section(0.138, 0.050, 0.042, -0.007, squareness=2.9),
    Section(0.175, 0.045, 0.032, -0.005, sideways=-0.002, squareness=2.9),
    Section(0.199, 0.030, 0.026, -0.001, sideways=-0.008, squareness=2.6),
    Section(0.208, 0.012, 0.017, 0.007, sideways=-0.012),
)


def left_limb_parts(bones: dict[str, Bone]) -> list[Part]:
    """Return the left arm down to the wrist and the left leg with its foot."""

    def shell(name: str, sections: tuple[Section, ...], columns: int) -> Part:
        return rigid(loft(limb_frame(bones[name]), sections, columns, steps=2), name)

    return [
        ball_joint(bones["upper_arm.L"], 0.053, columns=16),
        shell("upper_arm.L", _UPPER_ARM, columns=16),
        ball_joint(bones["forearm.L"], 0.036, columns=12),
        shell("forearm.L", _FOREARM, columns=16),
        ball_joint(bones["hand.L"], 0.022, columns=12),
        ball_joint(bones["thigh.L"], 0.075, columns=16),
        shell("thigh.L", _THIGH, columns=20),
        ball_joint(bones["shin.L"], 0.050, columns=16),
        shell("shin.L", _SHIN, columns=16),
        ball_joint(bones["foot.L"], 0.033, columns=12),
        _foot(bones["foot.L"], bones["toe.L"]),
    ]


def _foot(foot: Bone, toe: Bone) -> Part:
    under_ankle = foot.head * (1.0, 1.0, 0.0)
    rounded = loft(Frame(under_ankle, LEFT, UP, FORWARD), _FOOT, columns=16, steps=2)
    vertices = np.maximum(rounded.vertices, (-np.inf, -np.inf, 0.0))
    past_ball = (vertices - toe.head) @ FORWARD
    weights = chain_weights(past_ball, foot.name, [(toe.name, -0.025, 0.020)])
    return Part(Surface(vertices, rounded.faces), Finish.SHELL, weights)
