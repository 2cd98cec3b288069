"""The pelvis, waist, chest and neck. Section tables are heights and depths in the figure's own space."""

from __future__ import annotations

import numpy as np

from .lofting import Frame, Section, Surface, loft
from .parts import Finish, Part, chain_weights, hand_over, smoothstep
from .skeleton import FORWARD, LEFT, UP, Floats

UPRIGHT = Frame(np.zeros(3), LEFT, FORWARD, UP)

_PELVIS = (
    Section(0.848, 0.012, 0.022, -0.042),
    Section(0.868, 0.044, 0.056, -0.094, squareness=2.3),
    Section(0.915, 0.108, 0.077, -0.122, squareness=2.4),
    Section(0.975, 0.158, 0.090, -0.120, squareness=2.5),
    Section(1.030, 0.154, 0.094, -0.102, squareness=2.4, front_slant=-0.08),
    Section(1.076, 0.139, 0.094, -0.085, squareness=2.3, front_slant=-0.15),
    Section(1.086, 0.122, 0.080, -0.070, squareness=2.3, front_slant=-0.15),
)
_WAIST = (
    Section(1.030, 0.125, 0.078, -0.076, squareness=2.3),
    Section(1.075, 0.129, 0.086, -0.076, squareness=2.3),
    Section(1.125, 0.124, 0.087, -0.072, squareness=2.3),
    Section(1.175, 0.127, 0.093, -0.076, squareness=2.3),
    Section(1.240, 0.125, 0.093, -0.080, squareness=2.3),
)
_CHEST = (
    Section(1.146, 0.116, 0.082, -0.066, squareness=2.3, front_slant=0.22),
    Section(1.156, 0.133, 0.099, -0.080, squareness=2.3, front_slant=0.22),
    Section(1.225, 0.143, 0.108, -0.094, squareness=2.4, front_slant=0.14),
    Section(1.295, 0.160, 0.115, -0.113, squareness=2.5, front_slant=0.05),
    Section(1.355, 0.171, 0.116, -0.121, squareness=2.6),
    Section(1.415, 0.176, 0.096, -0.120, squareness=2.6),
    Section(1.468, 0.178, 0.064, -0.103, squareness=2.4, front_slant=-0.05),
    Section(1.497, 0.140, 0.044, -0.090, front_slant=-0.10),
    Section(1.524, 0.072, 0.036, -0.076, front_slant=-0.24),
    Section(1.534, 0.046, 0.024, -0.064, front_slant=-0.24),
)
_NECK = (
    Section(1.475, 0.056, 0.028, -0.075),
    Section(1.525, 0.057, 0.036, -0.071),
    Section(1.575, 0.050, 0.043, -0.060),
    Section(1.630, 0.050, 0.048, -0.059),
    Section(1.665, 0.036, 0.032, -0.044),
)

# Pelvis, waist and chest share these weights, so that their overlaps bend together and no gap opens.
_SPINE_HANDOVERS = (("spine", 1.01, 1.13), ("spine.001", 1.10, 1.24), ("chest", 1.21, 1.35))
_NECK_HANDOVERS = (("neck", 1.49, 1.56), ("head", 1.58, 1.65))


def torso_parts() -> list[Part]:
    """Return the parts from the crotch to the top of the neck."""
    neck = loft(UPRIGHT, _NECK, columns=16, steps=2)
    return [
        _on_spine(loft(UPRIGHT, _PELVIS, columns=28, steps=2), Finish.SHELL),
        _on_spine(loft(UPRIGHT, _WAIST, columns=28, steps=2), Finish.JOINT),
        _chest(),
        Part(neck, Finish.JOINT, chain_weights(neck.vertices[:, 2], "chest", _NECK_HANDOVERS)),
    ]


def _on_spine(surface: Surface, finish: Finish) -> Part:
    return Part(surface, finish, chain_weights(surface.vertices[:, 2], "hips", _SPINE_HANDOVERS))


def _chest() -> Part:
    plain = loft(UPRIGHT, _CHEST, columns=32, steps=2)
    surface = Surface(_with_muscles(plain.vertices), plain.faces)
    weights = _on_spine(surface, Finish.SHELL).weights
    x, _, z = surface.vertices.T
    for name, outwards in (("shoulder.L", x), ("shoulder.R", -x)):
        weights = hand_over(weights, name, smoothstep(outwards, 0.05, 0.18) * smoothstep(z, 1.30, 1.44))
    return Part(surface, Finish.SHELL, weights)


def _with_muscles(vertices: Floats) -> Floats:
    """Raise the pectorals and sink the line of the spine, which tell front from back at a distance."""
    x, y, z = vertices.T
    pectorals = (
        np.exp(-(((np.abs(x) - 0.075) / 0.062) ** 2)) * smoothstep(z, 1.28, 1.335) * smoothstep(z, 1.48, 1.35)
    )
    furrow = np.exp(-((x / 0.03) ** 2)) * smoothstep(z, 1.50, 1.40) * smoothstep(z, 1.15, 1.25)
    return np.asarray(vertices + np.outer(np.where(y < 0, 0.012 * pectorals, 0.008 * furrow), FORWARD))
