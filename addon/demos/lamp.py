"""The demo of spacetime constraints: two lamps make the same jump, one with a much heavier base."""

import bpy
from mathutils import Vector

from ..api import optimize
from .film_strip import Demo, Framing
from .lamp_model import add_lamp
from .sets import add_boxes, add_marker, add_studio, aim_camera

FRAMING = Framing((0, -0.36, 0.98), 5.6, (-92,), (250, 400), pitch=3)

_UPPER = 1.02  # metres between the two shelves
_ABOVE_THE_BASE = {"Lower Arm": 0.25, "Upper Arm": 0.25, "Head": 0.7}  # kg
BASES = {"Light Lamp": 0.3, "Heavy Lamp": 2.0}


def lamp_masses(base: float) -> list[dict[str, str | float]]:
    """Return the rows of `masses` for a base of so many kg."""
    return [{"bone": bone, "mass": mass} for bone, mass in {"Base": base, **_ABOVE_THE_BASE}.items()]


def play() -> tuple[bpy.types.Object, list[int]]:
    """Each is told only where to land and what to clear. The heavy one is the lower."""
    add_studio()
    aim_camera(bpy.context.scene.camera, Vector(FRAMING.focus), FRAMING.bearings[0], 5.5, FRAMING.pitch)
    add_boxes("Shelf", [((-0.3, -1.2, _UPPER + 0.1), (0.3, 0.45, _UPPER + 0.13))], (0.45, 0.3, 0.18))
    for (name, base), level in zip(BASES.items(), (_UPPER + 0.13, 0.0), strict=True):
        lamp = add_lamp(name, (0, 0, level))
        book = add_boxes(
            f"{name} Book", [((-0.14, -0.4, level), (0.14, -0.3, level + 0.05))], (0.6, 0.1, 0.08)
        )
        goal = add_marker(f"{name} Goal", (0, -0.7, level))
        result = optimize(lamp, goal=goal, over=book, masses=lamp_masses(base), start_frame=1)
    (leaves, lands), last = result.phases["flight"], result.frames[1]
    flight = [round(leaves + share * (lands - leaves)) for share in (0, 0.3, 0.65, 1)]
    return lamp, [1, leaves - 4, *flight, lands + 3, last]


DEMOS: dict[str, Demo] = {"lamp-jump": (play, FRAMING)}
