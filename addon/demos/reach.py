"""The reach demos. Each returns its character and the frames worth a picture."""

import bpy
import numpy as np

from ..api import add_mannequin, reach
from .sets import add_boxes, add_marker, add_studio, add_vessel, shelf_boxes

_BOTTLE = [(0.036, 0), (0.036, 0.13), (0.013, 0.18), (0.013, 0.23)]
_JAR = [(0.045, 0), (0.05, 0.02), (0.05, 0.1), (0.04, 0.12)]
_CUP = [(0.03, 0), (0.04, 0.1)]


def build_set() -> bpy.types.Object:
    """Stand the mannequin before a cluttered shelf, with an Empty named Target deep in a cubby."""
    add_studio()
    boards = [0.08, 0.46, 0.82, 1.16, 1.5, 1.84]
    boxes = shelf_boxes([-0.44, 0.0, 0.44], boards, front=-0.42, depth=0.34)
    # The side that faces the camera is two posts, so that the hand stays in view.
    (left, rear, floor), (right, front, top) = boxes.pop(len(boards))
    boxes += [((left, y, floor), (right, y + 0.02, top)) for y in (rear, front - 0.02)]
    add_boxes("Shelf", boxes, (0.36, 0.2, 0.1))
    add_vessel("Bottle", (-0.37, -0.5, 1.171), _BOTTLE, (0.05, 0.3, 0.12))
    add_vessel("Jar", (-0.08, -0.49, 1.171), _JAR, (0.75, 0.5, 0.08))
    add_vessel("Cup", (-0.19, -0.7, 1.171), _CUP, (0.75, 0.08, 0.06))
    add_vessel("Vase", (0.24, -0.55, 1.511), _BOTTLE, (0.1, 0.25, 0.6))
    add_vessel("Pot", (0.22, -0.52, 0.471), _JAR, (0.8, 0.8, 0.75))
    books = [
        ((0.03 + 0.045 * i, -0.7, 1.171), (0.07 + 0.045 * i, -0.47, 1.38 + 0.02 * (i % 3))) for i in range(6)
    ]
    add_boxes("Books", books, (0.12, 0.2, 0.4))
    add_boxes("Crate", [((-0.38, -0.72, 0.831), (-0.1, -0.46, 1.0))], (0.55, 0.42, 0.25))
    add_marker("Target", (-0.245, -0.6, 1.27))
    return add_mannequin()


def play() -> tuple[bpy.types.Object, list[int]]:
    """Reach between a bottle and a jar, towards the cup behind them."""
    character = build_set()
    first, last = reach(character, "Target").frames
    return character, np.linspace(first, last, 6).round().astype(int).tolist()


def play_tour() -> tuple[bpy.types.Object, list[int]]:
    """Chain reaches, each from where the last one ended: high, low, and with both hands."""
    character = build_set()
    frame, moments = 1, [1]
    for target, hand in (
        ("Vase", "auto"),
        ("Pot", "auto"),
        ((-0.22, -0.5, 0.22), "auto"),
        ((0.22, -0.48, 0.98), "both"),
    ):
        result = reach(character, target, hand=hand, hold=0.3, go_back=True, start_frame=frame)
        frame = result.frames[1]
        moments.append(result.phases["reach"][1])
    return character, [*moments, frame]
