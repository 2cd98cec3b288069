"""The demo of a self-taught creature, and the bodies that it could be."""

from collections.abc import Sequence
from itertools import product
from typing import Any

import bpy
import numpy as np

from ..api import learn
from ..mannequin.lofting import Frame, Section, Surface, loft
from .creatures.model import Model, Point, X, Z, ball, tube
from .film_strip import Demo, Framing
from .sets import add_studio, add_vessel

_SHELL, _DARK, _WHITE = range(3)


def _paints(name: str, colour: Sequence[float]) -> Any:
    return [
        (f"{name} Shell", (*colour, 1), 0.4),
        (f"{name} Limbs", (0.04, 0.04, 0.05, 1), 0.6),
        (f"{name} Eyes", (0.9, 0.9, 0.88, 1), 0.3),
    ]


def _rod(start: Point, end: Point, first: float, last: float) -> Surface:
    """Loft a limb from one radius to another."""
    span = np.array(end) - start
    length = float(np.linalg.norm(span))
    sections = [Section(0, first, first, -first), Section(length, last, last, -last)]
    across = np.eye(3)[np.abs(span).argmin()]
    return loft(Frame.facing(np.array(start), span / length, across, np.cross(span, across)), sections, 8)


def _eyes(model: Model, bone: str, x: float, y: float, z: float, radius: float) -> None:
    for side in (1, -1):
        model.skin([bone], _WHITE, ball((side * x, y, z), radius))
        model.skin([bone], _DARK, ball((side * x, y - 0.65 * radius, z), radius / 2))


def _add(model: Model, name: str, location: Sequence[float]) -> bpy.types.Object:
    armature = model.add(name, location, {}, np.zeros(1))
    action = armature.animation_data.action
    armature.animation_data_clear()
    bpy.data.actions.remove(action)
    return armature


def add_beetle(name: str = "Beetle", location: Sequence[float] = (0, 0, 0)) -> bpy.types.Object:
    """Add a beetle on six sprawling legs, 1 m long, and return its armature. Nothing in it is set up."""
    model = Model(_paints(name, (0.05, 0.35, 0.3)))
    model.chain(["Body", "Head"], [(0, 0.3, 0.27), (0, -0.28, 0.27), (0, -0.5, 0.27)], None, X)
    rows = [
        (-0.3, 0.27, 0.08, 0.06),
        (-0.18, 0.28, 0.15, 0.1),
        (0.12, 0.3, 0.2, 0.13),
        (0.36, 0.28, 0.15, 0.1),
    ]
    model.skin(["Body"], _SHELL, tube([*rows, (0.46, 0.26, 0.04, 0.03)], 12, 2))
    model.skin(["Head"], _DARK, ball((0, -0.37, 0.28), 0.1))
    _eyes(model, "Head", 0.05, -0.44, 0.33, 0.035)
    for side, (row, y) in product(
        (1, -1), zip(("Front", "Middle", "Hind"), (-0.17, 0.03, 0.23), strict=True)
    ):
        fan = y - 0.03
        joints = [
            (side * 0.13, y, 0.23),
            (side * 0.33, y + 0.4 * fan, 0.3),
            (side * 0.43, y + 0.7 * fan, 0.022),
        ]
        bones = [f"{row} {part}.{'L' if side > 0 else 'R'}" for part in ("Thigh", "Shin")]
        model.chain(bones, joints, "Body", Z)
        model.skin(bones[:1], _DARK, _rod(joints[0], joints[1], 0.03, 0.026))
        model.skin(bones[1:], _SHELL, ball(joints[1], 0.036))
        model.skin(bones[1:], _DARK, _rod(joints[1], joints[2], 0.025, 0.015), ball(joints[2], 0.022))
    return _add(model, name, location)


def add_inchworm(name: str = "Inchworm", location: Sequence[float] = (0, 0, 0)) -> bpy.types.Object:
    """Add a flat worm of four segments, 1.2 m long, whose IK locks let it only arch. Returns its armature."""
    model, stations = Model(_paints(name, (0.45, 0.6, 0.08))), np.linspace(0.6, -0.6, 5)
    bones = ["Tail", "Rump", "Chest", "Head"]
    model.chain(bones, [(0, y, 0.06) for y in stations], None, X)
    for bone, y in zip(bones, stations[1:], strict=True):
        rows = [(y + along, 0.06, width, 0.06) for along, width in ((0, 0.11), (0.15, 0.15), (0.3, 0.11))]
        segment = tube(rows, 12)
        segment.vertices[:, 2] = np.maximum(1.3 * segment.vertices[:, 2] - 0.036, 0)
        model.skin([bone], _SHELL, segment)
    _eyes(model, "Head", 0.05, -0.55, 0.13, 0.035)
    armature = _add(model, name, location)
    for each in armature.pose.bones:
        each.lock_ik_y = each.lock_ik_z = each.use_ik_limit_x = True
        each.ik_min_x, each.ik_max_x = -1.3, 1.3
    return armature


def play() -> tuple[bpy.types.Object, list[int]]:
    """A beetle learns to follow a target, and goes to a berry that lies off to its left."""
    add_studio()
    berry = add_vessel(
        "Berry", (2.2, -2.6, 0), [(0.04, 0), (0.1, 0.05), (0.1, 0.13), (0.03, 0.19)], (0.7, 0.04, 0.05)
    )
    beetle = add_beetle()
    first, last = learn(beetle, objective="follow", target=berry, trials=1500).frames
    middle = (first + last) // 2
    return beetle, [first, middle, middle + 3, middle + 6, middle + 9, last]


DEMOS: dict[str, Demo] = {"creature": (play, Framing((0, 0, 0), 4.6, (70, 15), (320, 230), True, 22))}
