"""A generated desk lamp: metres, facing -Y, with its base on z = 0."""

import math
from collections.abc import Sequence

import bpy
import numpy as np

from ...planning_core.arrays import Floats
from ..mannequin.figure import Figure, rigid_chain
from ..mannequin.lofting import Frame, Section, Surface, loft
from ..mannequin.objects import add_figure
from ..mannequin.skeleton import FORWARD, LEFT, UP, unit

_ENAMEL, _STEEL, _BULB = range(3)
_PAINTS = (
    ("Lamp Enamel", (0.10, 0.32, 0.62, 1.0), 0.3),
    ("Lamp Steel", (0.05, 0.055, 0.06, 1.0), 0.35),
    ("Lamp Bulb", (1.0, 0.92, 0.6, 1.0), 0.2),
)
# Each bone starts where the one before it ends: its name, way, length, and range about X in degrees.
_BONES = (
    ("Base", UP, 0.07, None),
    ("Lower Arm", unit(0.82 * UP - 0.57 * FORWARD), 0.34, (-40, 70)),
    ("Upper Arm", unit(0.77 * UP + 0.64 * FORWARD), 0.34, (-65, 65)),
    ("Head", unit(FORWARD - 0.45 * UP), 0.2, (-60, 45)),
)


def add_lamp(name: str = "Lamp", location: Sequence[float] = (0, 0, 0)) -> bpy.types.Object:
    """Return its armature. Its three hinges and their ranges are set as IK locks and limits."""
    armature = add_figure(name, _figure(), _PAINTS, location)
    armature.children[0].data.set_sharp_from_angle(angle=math.radians(40))
    for bone_name, _, _, degrees in _BONES:
        bone = armature.pose.bones[bone_name]
        bone.rotation_mode = "XYZ"
        if degrees:
            bone.lock_ik_y = bone.lock_ik_z = bone.use_ik_limit_x = True
            bone.ik_min_x, bone.ik_max_x = np.radians(degrees)
    bpy.context.view_layer.update()
    return armature


def _figure() -> Figure:
    points = np.cumsum([0.015 * UP, *(length * way for _, way, length, _ in _BONES)], axis=0)
    fronts = np.cross(LEFT, [way for _, way, _, _ in _BONES])
    pieces = [
        (bone, *piece)
        for bone, (name, way, length, _) in enumerate(_BONES)
        for piece in _pieces(name, Frame(points[bone], LEFT, fronts[bone], way), length)
    ]
    return rigid_chain([name for name, *_ in _BONES], points, fronts, pieces)


def _pieces(name: str, frame: Frame, length: float) -> list[tuple[int, Surface]]:
    def turned(*rows: tuple[float, float], offset: Floats | float = 0.0) -> Surface:
        """A body of revolution along the bone, from (distance, radius) rows."""
        return loft(
            frame._replace(origin=frame.origin + offset), [Section(at, r, r, -r) for at, r in rows], 24
        )

    across = Frame(frame.origin, frame.along, frame.front, frame.side)
    knuckle = _STEEL, loft(across, [Section(side, 0.024, 0.024, -0.024) for side in (-0.032, 0.032)], 16)
    if name == "Base":
        disc = turned((-0.015, 0.15), (0.005, 0.15), (0.018, 0.13), (0.028, 0.04))
        return [(_ENAMEL, disc), (_STEEL, turned((0.02, 0.022), (length, 0.018)))]
    if name == "Head":
        shade = turned(
            (-0.035, 0.025), (-0.025, 0.04), (0.05, 0.045), (0.1, 0.085), (0.17, 0.11), (0.18, 0.115)
        )
        bulb = turned((0.17, 0.06), (0.19, 0.052), (0.205, 0.035), (0.212, 0.012))
        return [knuckle, (_ENAMEL, shade), (_BULB, bulb)]
    rods = [(_ENAMEL, turned((0, 0.009), (length, 0.009), offset=side * LEFT)) for side in (-0.02, 0.02)]
    spring = turned((0.05, 0.004), (0.07, 0.011), (0.19, 0.011), (0.21, 0.004))
    return [knuckle, *rods, (_STEEL, spring)]
