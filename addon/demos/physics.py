"""The demos of controllers. Any humanoid that stands at the origin can play them."""

import bpy
import numpy as np

from ..api import add_mannequin, simulate
from .film_strip import Demo, Framing
from .sets import add_object, add_studio

_STRIDE = Framing((0, 0, 0.05), 6.2, (-90, -145), (200, 300), follows=True)
_SHOVES = Framing((0, 0, 0), 7.0, (-90, -160), (210, 280), follows=True)


def _begin() -> bpy.types.Object:
    add_studio()
    return add_mannequin()


def _spread(first: float, last: float, count: int) -> list[int]:
    frames: list[int] = np.linspace(first, last, count).round().astype(int).tolist()
    return frames


def walk() -> tuple[bpy.types.Object, list[int]]:
    """Along a winding path, to a stop at its end."""
    character, curve = _begin(), bpy.data.curves.new("Path", "CURVE")
    spline = curve.splines.new("BEZIER")
    spline.bezier_points.add(3)
    for point, place in zip(spline.bezier_points, [(0, 0), (0, -5), (3, -8), (2, -12)], strict=True):
        point.co, point.handle_left_type, point.handle_right_type = (*place, 0), "AUTO", "AUTO"
    curve.dimensions = "3D"
    result = simulate(character, path=add_object("Path", curve))
    return character, [*_spread(62, 83, 8), result.frames[1]]


def run() -> tuple[bpy.types.Object, list[int]]:
    """From a stand through a walk into a run, round a bend, and back to a stand."""
    character = _begin()
    commands = [{"frame": 130, "gait": "run", "heading": 70}, {"frame": 200, "gait": "stand"}]
    result = simulate(character, gait="run", commands=commands)
    return character, [*_spread(100, 114, 8), result.frames[1]]


def push() -> tuple[bpy.types.Object, list[int]]:
    """Shoved from four sides as it stands and walks, and at last too hard."""
    character = _begin()
    pushes = [
        {"frame": 24, "side": "front"},
        {"frame": 96, "side": "left"},
        {"frame": 216, "side": "right"},
        {"frame": 276, "side": "back"},
        {"frame": 340, "side": "front", "force": 1500, "seconds": 0.2},
    ]
    result = simulate(character, gait="stand", commands=[{"frame": 150, "gait": "walk"}], pushes=pushes)
    return character, [24, 32, 38, 106, 230, 347, 354, 361, result.frames[1]]


DEMOS: dict[str, Demo] = {
    "physics-walk": (walk, _STRIDE),
    "physics-run": (run, _STRIDE),
    "push": (push, _SHOVES),
}
