"""Where people put their elbow when they point at something (Soechting and Flanders, 1989).

Vectors are in the torso's frame with the shoulder as origin: x outward, y forward, z up.
"""

import numpy as np

from ..arrays import Floats
from ..geometry.rotations import inner, norm, signed_angle, unit

_MODEL_ARM = 30.0, 25.0  # centimetres
_CENTRE = unit(np.array([0.5, 1.0, 0.0]))
_DOWN = np.array([0.0, 0.0, -1.0])


def predicted_arm(distance: Floats, elevation: Floats, azimuth: Floats) -> tuple[Floats, Floats]:
    """Return the model's elbow and wrist in centimetres, for a target in centimetres and degrees."""
    upper_elevation = np.radians(-4.0 + 1.10 * distance + 0.90 * elevation)  # from straight down
    lower_elevation = np.radians(39.4 + 0.54 * distance - 1.06 * elevation)  # from straight up
    upper_yaw = np.radians(13.2 + 0.86 * azimuth + 0.11 * elevation)
    lower_yaw = np.radians(-10.0 + 1.08 * azimuth - 0.35 * elevation)
    elbow = _MODEL_ARM[0] * _direction(np.pi - upper_elevation, upper_yaw)
    return elbow, elbow + _MODEL_ARM[1] * _direction(lower_elevation, lower_yaw)


def _direction(from_up: Floats, yaw: Floats) -> Floats:
    return np.stack([np.sin(from_up) * np.sin(yaw), np.sin(from_up) * np.cos(yaw), np.cos(from_up)], axis=-1)


def low_elbow(lines: Floats) -> Floats:
    """Return the elbow direction of zero swivel, for (..., 3) unit shoulder-to-hand lines.

    It is down for a level arm, back for a hanging one and forward for a raised one. Taking the lowest
    point of the elbow's circle instead would be undefined at the last two.
    """
    halfway = unit(lines + _CENTRE)
    return _DOWN - 2 * inner(halfway, _DOWN)[..., None] * halfway


def natural_swivel(targets: Floats) -> Floats:
    """Return the swivel, positive with the elbow out, for (..., 3) targets in arm lengths.

    The model misses its own target by 12 cm, so only its elbow's swivel is kept. Targets outside the
    range that it was fitted on get the swivel at the edge of that range.
    """
    distance = norm(targets) + 1e-12
    elbow, wrist = predicted_arm(
        np.clip(distance * sum(_MODEL_ARM), 25, 50),
        np.clip(np.degrees(np.arcsin(targets[..., 2] / distance)), -45, 45),
        np.clip(np.degrees(np.arctan2(targets[..., 0], np.abs(targets[..., 1]))), -45, 45),
    )
    return -signed_angle(low_elbow(unit(wrist)), elbow, unit(wrist))
