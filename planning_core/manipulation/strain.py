"""How uncomfortable an arm is, given its shoulder and its hand. Lengths are an adult's metres."""

from typing import NamedTuple

import numpy as np

from ..arrays import Floats
from ..body.puppet_limbs import Arm
from ..geometry.rotations import apply, cross, inner, inverse, norm, reject, unit

SWIVELS = np.radians([-14.0, 2.0, 17.0, 32.0, 48.0, 65.0, 85.0])
UNBEARABLE = 9.0
# The least, the easiest and the most: extension, deviation towards the thumb, and pronation.
_WRIST = np.radians([[-62.0, 8.0, 62.0], [-38.0, -6.0, 25.0], [-80.0, 25.0, 92.0]])
_PAST_A_LIMIT, _EASY_SWIVEL = np.radians([4.0, 17.0])


class Strain(NamedTuple):
    """For N hands and K swivels."""

    costs: Floats  # (N, K) about 1 for each joint at its limit, and steep beyond it
    shoulders: Floats  # (N, 3) moved by the clavicle
    elbows: Floats  # (N, K, 3)


def wrist_angles(outward: int, forearms: Floats, hinges: Floats) -> Floats:
    """Return (3, ...) angles, from the forearm's direction and the elbow's axis in the hand's frame."""
    x, y, z = np.moveaxis(forearms, -1, 0)
    pronation = np.arctan2(-cross(forearms, hinges)[..., 2], -outward * hinges[..., 2])
    return np.array([np.arctan2(-z, x), np.arcsin(np.clip(outward * y, -1, 1)), pronation])


def strain(arm: Arm, chests: Floats, shoulders: Floats, hands: Floats, swivels: Floats = SWIVELS) -> Strain:
    """Rate a Puppet's arm for (N, 3, 3) chests, (N, 3) shoulders at rest and (N, 4, 4) hands."""
    upper, lower, outward = norm(arm.bones.upper), norm(arm.bones.lower), arm.outward
    wrists = apply(inverse(chests), hands[:, :3, 3] - shoulders)
    shifts = arm.shrugs(unit(wrists)) @ arm.collar - arm.collar
    wrists = wrists - shifts
    spans, lines = norm(wrists), unit(wrists)
    held = spans.clip(abs(upper - lower) + 1e-3, upper + lower)
    along = (held**2 + upper**2 - lower**2) / (2 * held)
    level = unit(reject(np.array([0, -1.0, 0]), lines))[:, None]
    below = cross(lines[:, None], level)
    cosines, sines = np.cos(swivels)[..., None], outward * np.sin(swivels)[..., None]
    hinges = level * cosines + below * sines
    radii = np.sqrt(np.maximum(upper**2 - along**2, 0))[:, None, None]
    elbows = (along[:, None] * lines)[:, None] + radii * (below * cosines - level * sines)

    to_hand = inverse(chests) @ hands[:, :3, :3]
    angles = wrist_angles(outward, unit(wrists[:, None] - elbows) @ to_hand, hinges @ to_hand)
    costs = np.zeros(elbows.shape[:2]) + 0.9 * (swivels - _EASY_SWIVEL) ** 2
    for angle, (least, easy, most) in zip(angles, _WRIST, strict=True):
        costs += 0.6 * ((angle - easy) / np.where(angle > easy, most - easy, easy - least)) ** 2
        costs += ((angle - angle.clip(least, most)) / _PAST_A_LIMIT) ** 2
    # An elbow is not lifted above shoulder and wrist, nor drawn into the ribs or far behind the back.
    x, y, z = np.moveaxis(elbows / upper, -1, 0)
    costs += 5 * np.maximum(z + 0.35 - 0.8 * np.maximum(wrists[:, 2:] / upper, 0), 0) ** 2
    costs += (
        45 * np.maximum(-outward * y - 0.85 * np.maximum(x - 0.2, 0), 0) ** 2
        + 12 * np.maximum(-x - 0.55, 0) ** 2
    )
    shares, sideways = spans / arm.bones.length, outward * lines[:, 1]
    whole = 18 * np.maximum(shares - 0.85, 0) ** 2 + 5000 * np.maximum(shares - 0.965, 0) ** 2
    whole += 14 * np.maximum(0.55 - shares, 0) ** 2 + 1500 * np.maximum(0.39 - shares, 0) ** 2
    # A Puppet's swivel is not defined for an arm that points straight to the side.
    whole += 60 * np.maximum(sideways - 0.6, 0) ** 2 + 3000 * np.maximum(np.abs(sideways) - 0.88, 0) ** 2
    whole += (
        12 * np.maximum(-sideways - 0.45, 0) ** 2
        + 25 * np.maximum(-inner(lines, np.array([1, 0, -0.15])), 0) ** 2
    )
    moved = shoulders + apply(chests, shifts)
    return Strain(costs + whole[:, None], moved, moved[:, None] + elbows @ inverse(chests))
