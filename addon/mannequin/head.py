"""The head: a lofted skull with a brow, nose, chin and ears, enough to show where it looks."""

from __future__ import annotations

import numpy as np

from .lofting import Frame, Section, Surface, ellipsoid, loft
from .parts import Part, rigid, smoothstep
from .skeleton import FORWARD, HEIGHT, LEFT, UP, Floats, unit
from .torso import UPRIGHT

_SKULL = (
    Section(1.573, 0.016, 0.074, 0.015, front_slant=-0.15),
    Section(1.585, 0.044, 0.091, -0.014, front_slant=-0.22),
    Section(1.607, 0.061, 0.097, -0.042, front_slant=-0.20),
    Section(1.636, 0.069, 0.101, -0.070, squareness=2.1, front_slant=-0.14),
    Section(1.655, 0.073, 0.099, -0.084, squareness=2.2, front_slant=-0.08),
    Section(1.678, 0.075, 0.097, -0.095, squareness=2.3, front_slant=-0.03),
    Section(1.700, 0.076, 0.097, -0.101, squareness=2.3),
    Section(1.726, 0.077, 0.096, -0.102, squareness=2.3),
    Section(1.765, 0.066, 0.080, -0.088, squareness=2.15),
    Section(1.791, 0.038, 0.043, -0.055),
    Section(HEIGHT, 0.006, 0.000, -0.016),
)


def head_parts() -> list[Part]:
    """Return the skull and both ears."""
    skull = loft(UPRIGHT, _SKULL, columns=32, steps=3, front_bias=0.68)
    ear_frame = Frame.facing(
        np.array([0.075, 0.010, 1.675]), unit(UP - 0.25 * FORWARD + 0.12 * LEFT), FORWARD - 0.35 * LEFT, LEFT
    )
    ear = rigid(ellipsoid(ear_frame, (0.007, 0.016, 0.027), columns=8), "head")
    return [rigid(Surface(_with_face(skull.vertices), skull.faces), "head"), ear, ear.mirrored()]


def _with_face(vertices: Floats) -> Floats:
    x, y, z = vertices.T

    def mound(offset: float, height: float, half_width: float, half_height: float) -> Floats:
        across, up = (np.abs(x) - offset) / half_width, (z - height) / half_height
        return np.asarray(np.exp(-(across**2) - up**2))

    nose_profile = np.interp(z, (1.634, 1.648, 1.655, 1.694, 1.708), (0.0, 0.018, 0.020, 0.003, 0.0))
    nose_half_width = np.interp(z, (1.645, 1.695), (0.015, 0.009))
    nose = nose_profile * np.exp(-((x / nose_half_width) ** 2))
    brow = 0.004 * mound(0.020, 1.710, 0.040, 0.011)
    eye_sockets = -0.010 * mound(0.032, 1.688, 0.019, 0.013)
    chin = 0.005 * mound(0.0, 1.585, 0.024, 0.014)
    relief = (nose + brow + eye_sockets + chin) * smoothstep(-y, 0.02, 0.06)
    return np.asarray(vertices + np.outer(relief, FORWARD))
