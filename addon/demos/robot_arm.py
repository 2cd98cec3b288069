"""The robot arm's demo. It returns the arm and the frames worth a picture."""

import math

import bpy
from mathutils import Vector

from ..api import add_robot_arm, reach
from .film_strip import Framing
from .sets import add_boxes, add_marker, add_studio, add_vessel, aim_camera, shelf_boxes

FRAMING = Framing((0, -0.35, 0.52), 4.3, (-28, 128), (320, 300))


def build_set() -> bpy.types.Object:
    """Stand the arm at a bench with a screen across it. The Empties Pick and Place lie on either side."""
    add_studio()
    aim_camera(bpy.context.scene.camera, Vector(FRAMING.focus), FRAMING.bearings[1], 3.8)
    legs = [((x, y, 0), (x + 0.04, y + 0.04, 0.27)) for x in (-0.73, 0.69) for y in (-0.93, -0.5)]
    add_boxes("Bench", [((-0.75, -0.95, 0.27), (0.75, -0.44, 0.3)), *legs], (0.3, 0.33, 0.37))
    add_boxes("Screen", [((-0.01, -0.93, 0.3), (0.01, -0.46, 0.62))], (0.1, 0.3, 0.55))
    add_vessel(
        "Part",
        (-0.42, -0.62, 0.3),
        [(0.045, 0), (0.045, 0.03), (0.025, 0.04), (0.025, 0.08)],
        (0.75, 0.08, 0.06),
    )
    rack = add_boxes(
        "Rack", shelf_boxes([0.3, 0.72], [0.012, 0.3], front=-0.66, depth=0.25), (0.75, 0.75, 0.7)
    )
    rack.location.z = 0.3
    # The tool points along a target's +Y.
    add_marker("Pick", (-0.42, -0.62, 0.38)).rotation_euler = (-math.pi / 2, 0, math.pi)
    add_marker("Place", (0.5, -0.76, 0.44)).rotation_euler = (0, 0, math.pi)
    return add_robot_arm()


def play() -> tuple[bpy.types.Object, list[int]]:
    """Touch a part from above, then swing over the screen and into a rack, level."""
    arm = build_set()
    pick = reach(arm, "Pick", orient=True, hold=0.3)
    first, last = reach(arm, "Place", orient=True, start_frame=pick.frames[1]).frames
    return arm, [1, first, *(round(first + share * (last - first)) for share in (0.35, 0.5, 0.65, 1))]
