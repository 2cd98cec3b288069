"""A sheep and a collie, which trot on the spot. Their origins are on the ground."""

from collections.abc import Sequence
from itertools import product
from typing import NamedTuple

import bpy
import numpy as np

from ....planning_core.arrays import Floats
from .model import Model, Pattern, X, Z, ball, blade, tube

_WHITE, _BLACK, _EYE = range(3)
_TRUNK = ("Hips", "Chest")
_ANKLE = 0.04  # metres above the ground


class _Trot(NamedTuple):
    frames: int  # of a stride
    stance: float  # the share of it for which a foot is down
    travel: float  # metres that the foot moves back meanwhile


class _Legs(NamedTuple):
    x: float
    y: float  # of the hind hips; the shoulders are as far forward
    z: float
    radii: tuple[float, float, float]  # at the top, the knee and the foot
    paint: Pattern


def add_sheep(name: str = "Sheep", location: Sequence[float] = (0, 0, 0)) -> bpy.types.Object:
    """Add a black-faced sheep 1.1 m long, and return its armature."""
    model = Model(
        [
            ("Sheep Wool", (0.86, 0.81, 0.70, 1), 1.0),
            ("Sheep Face", (0.035, 0.03, 0.028, 1), 0.8),
            ("Sheep Eyes", (0.8, 0.65, 0.3, 1), 0.3),
        ]
    )
    _add_spine(model, 0.25, 0.52, head=(-0.38, 0.72), nose=(-0.58, 0.66), tail=((0.43, 0.6), (0.5, 0.42)))
    rows = [(-0.36, 0.55, 0.07, 0.08), (-0.26, 0.53, 0.18, 0.19), (0.04, 0.51, 0.22, 0.21)]
    fleece = tube([*rows, (0.33, 0.53, 0.19, 0.19), (0.45, 0.55, 0.07, 0.08)], 16, 3)
    fleece.vertices[:] += np.random.default_rng(0).uniform(-0.012, 0.012, fleece.vertices.shape)
    model.skin(_TRUNK, _WHITE, fleece)
    neck = tube(
        [(-0.24, 0.52, 0.13, 0.13), (-0.32, 0.66, 0.11, 0.12), (-0.38, 0.76, 0.07, 0.07)], upright=True
    )
    model.skin(["Neck"], _WHITE, neck)
    rows = [(-0.59, 0.655, 0.022, 0.022), (-0.56, 0.665, 0.038, 0.042), (-0.47, 0.72, 0.062, 0.07)]
    model.skin(["Head"], _BLACK, tube([*rows, (-0.38, 0.73, 0.06, 0.065)]))
    model.skin(["Head"], _WHITE, ball((0, -0.41, 0.78), 0.058))
    for side in (1, -1):
        ear = blade(
            (side * 0.05, -0.42, 0.755), (side * 0.17, -0.42, 0.73), Z, 0.025, (0.025, 0.05, 0.045, 0.012)
        )
        model.skin(["Head"], _BLACK, ear)
        model.skin(["Head"], _EYE, ball((side * 0.047, -0.485, 0.735), 0.011))
    rows = [(0.49, 0.42, 0.015, 0.015), (0.48, 0.49, 0.04, 0.035), (0.43, 0.61, 0.04, 0.04)]
    model.skin(["Tail"], _WHITE, tube(rows, upright=True))
    legs = _Legs(0.1, 0.25, 0.48, (0.08, 0.029, 0.026), lambda x, y, z: np.where(z > 0.3, _WHITE, _BLACK))
    return _finish(model, name, location, legs, _Trot(14, 0.5, 0.34))


def add_dog(name: str = "Dog", location: Sequence[float] = (0, 0, 0)) -> bpy.types.Object:
    """Add a black and white collie 53 cm high at the shoulder, and return its armature."""
    model = Model(
        [
            ("Dog White", (0.9, 0.89, 0.86, 1), 0.9),
            ("Dog Black", (0.018, 0.017, 0.02, 1), 0.7),
            ("Dog Eyes", (0.5, 0.22, 0.05, 1), 0.3),
        ]
    )
    _add_spine(model, 0.21, 0.44, head=(-0.36, 0.58), nose=(-0.56, 0.55), tail=((0.28, 0.47), (0.58, 0.34)))
    rows = [(-0.32, 0.43, 0.04, 0.06), (-0.24, 0.41, 0.095, 0.12), (-0.08, 0.4, 0.1, 0.12)]
    rows += [(0.1, 0.435, 0.075, 0.08), (0.23, 0.43, 0.088, 0.09), (0.31, 0.43, 0.04, 0.05)]
    model.skin(_TRUNK, lambda x, y, z: np.where((y < -0.24) | (z < 0.3), _WHITE, _BLACK), tube(rows, 12, 2))
    rows = [(-0.39, 0.575, 0.05, 0.055), (-0.31, 0.51, 0.088, 0.115), (-0.2, 0.45, 0.08, 0.09)]
    model.skin(["Neck"], _WHITE, tube(rows))
    rows = [(-0.56, 0.555, 0.017, 0.018), (-0.48, 0.563, 0.031, 0.034), (-0.45, 0.582, 0.055, 0.054)]
    head = tube([*rows, (-0.39, 0.585, 0.068, 0.065), (-0.33, 0.58, 0.04, 0.045)], 16)
    model.skin(["Head"], lambda x, y, z: np.where((y < -0.48) | (abs(x) < 0.016), _WHITE, _BLACK), head)
    model.skin(["Head"], _BLACK, ball((0, -0.56, 0.563), 0.015))
    for side in (1, -1):
        ear = blade((side * 0.04, -0.375, 0.62), (side * 0.058, -0.39, 0.71), X, 0.03, (0.058, 0.048, 0.008))
        model.skin(["Head"], _BLACK, ear)
        model.skin(["Head"], _EYE, ball((side * 0.032, -0.456, 0.602), 0.009))
    rows = [(0.27, 0.47, 0.02, 0.025), (0.38, 0.38, 0.035, 0.055), (0.49, 0.33, 0.035, 0.045)]
    tail = tube([*rows, (0.6, 0.36, 0.005, 0.006)], steps=2)
    model.skin(["Tail"], lambda x, y, z: np.where(y > 0.49, _WHITE, _BLACK), tail)
    legs = _Legs(
        0.06, 0.21, 0.42, (0.062, 0.026, 0.027), lambda x, y, z: np.where(z < 0.2 - 0.4 * y, _WHITE, _BLACK)
    )
    return _finish(model, name, location, legs, _Trot(12, 5 / 12, 0.34))


def _add_spine(
    model: Model,
    y: float,
    z: float,
    head: Sequence[float],
    nose: Sequence[float],
    tail: Sequence[Sequence[float]],
) -> None:
    """The hips are at `y` and `z`, and the other joints are (y, z) too."""
    joints = [(0, y, z), (0, 0, z), (0, -y, z), (0, *head), (0, *nose)]
    model.chain([*_TRUNK, "Neck", "Head"], joints, None, X)
    model.chain(["Tail"], [(0, *joint) for joint in tail], "Hips", Z)


def _finish(model: Model, name: str, location: Sequence[float], legs: _Legs, trot: _Trot) -> bpy.types.Object:
    """Give a trunk its legs and its trot, and add it to the scene."""
    phases = np.linspace(0, 1, 2 * trot.frames + 1)
    beat = np.cos(4 * np.pi * (phases - trot.stance / 2))  # 1 in the middle of each stance
    bob = -0.025 - 0.008 * beat
    turns = {"Neck": 0.06 + 0.04 * beat, "Head": -0.04 * beat, "Tail": 0.2 * np.sin(2 * np.pi * phases)}
    top, knee, foot = legs.radii
    drop = legs.z - _ANKLE
    for side, end in product((1, -1), (1, -1)):
        # A hind leg's hock points back, and a foreleg's knee forward.
        x, y, bend = side * legs.x, end * legs.y, end * 0.12 * drop
        bones = [
            f"{'Hind' if end > 0 else 'Front'} {part}.{'L' if side > 0 else 'R'}"
            for part in ("Thigh", "Shin", "Foot")
        ]
        joints = [(x, y, legs.z), (x, y + bend, legs.z - drop / 2), (x, y, _ANKLE), (x, y - 0.04, 0.01)]
        model.chain(bones, joints, _TRUNK[end < 0], X)
        rows = [
            (y, _ANKLE / 2, 0.75 * foot, 0.75 * foot),
            (y + bend / 2, legs.z - 0.75 * drop, 0.75 * knee, 0.8 * knee),
        ]
        rows += [(*joints[1][1:], 0.9 * knee, knee), (y + bend / 3, legs.z - drop / 5, 0.7 * top, top)]
        model.skin(
            bones[:2], legs.paint, tube([*rows, (y, legs.z + 0.05, 0.4 * top, 0.8 * top)], 8, 1, x, True)
        )
        rows = [(y - 0.012, 0, foot, 1.4 * foot), (y - 0.002, 1.2 * _ANKLE, 0.8 * foot, 0.9 * foot)]
        model.skin(bones[2:], legs.paint, tube(rows, x=x, upright=True))
        back, up = _step((phases + (side == end) / 2) % 1, trot)
        turns |= zip(bones, _leg_angles(back, drop + bob - up, drop, bend), strict=True)
    return model.add(name, location, turns, bob)


def _step(phases: Floats, trot: _Trot) -> tuple[Floats, Floats]:
    """Return how far a foot is behind its hip, and above the ground. It lands at phase 0."""
    swing = np.clip((phases - trot.stance) / (1 - trot.stance), 0, 1)
    # The steady drift goes on through the swing, so that the foot leaves and lands without a scuff.
    back = (phases - swing**2 * (3 - 2 * swing)) / trot.stance - 0.5
    return trot.travel * back, 0.07 * np.abs(np.sin(np.pi * swing)) ** 1.5


def _leg_angles(back: Floats, down: Floats, drop: float, bend: float) -> tuple[Floats, Floats, Floats]:
    """Turn two equal bones about X to put a level foot `back` and `down` from the hip.

    At rest the foot is `drop` under the hip, and the knee `bend` behind both.
    """
    fold = np.sign(bend) * np.arccos(np.minimum(np.hypot(back, down) / np.hypot(drop, 2 * bend), 1))
    fold -= np.arctan2(2 * bend, drop)
    aim = np.arctan2(back, down)
    return aim + fold, -2 * fold, fold - aim
