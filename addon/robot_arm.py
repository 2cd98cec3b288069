"""A generated six-axis industrial arm: metres, facing -Y, with its base on z = 0."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import bpy
import numpy as np

from ..planning_core.arrays import Floats
from .mannequin.figure import Figure, rigid_chain
from .mannequin.lofting import Frame, Section, Surface, loft
from .mannequin.objects import add_figure
from .mannequin.parts import Finish
from .mannequin.skeleton import FORWARD, LEFT, UP, unit

_PAINTS = (  # by `Finish`
    ("Robot Paint", (0.95, 0.30, 0.02, 1.0), 0.35),
    ("Robot Drives", (0.045, 0.05, 0.06, 1.0), 0.4),
)


class _Link(NamedTuple):
    """A bone, which starts where the one before it ends. Every X axis is the world's."""

    name: str
    direction: Floats
    length: float
    axis: str = ""  # the one that it turns about
    degrees: tuple[float, float] = (0, 0)


# The wrist rests bent, away from the singular pose in which the forearm's and the tool's axes line up.
_DOWNWARDS = unit(FORWARD - UP)
_LINKS = (
    _Link("Base", UP, 0.14),
    _Link("Turret", UP, 0.22, "y", (-170, 170)),
    _Link("Upper Arm", UP, 0.52, "x", (-60, 110)),
    _Link("Elbow", FORWARD, 0.14, "x", (-150, 65)),
    _Link("Forearm", FORWARD, 0.32, "y", (-175, 175)),
    _Link("Wrist", _DOWNWARDS, 0.085, "x", (-160, 70)),
    _Link("Tool", _DOWNWARDS, 0.135, "y", (-180, 180)),
)


def add_robot_arm(name: str = "Robot Arm", location: Sequence[float] = (0, 0, 0)) -> bpy.types.Object:
    """Add an arm that reaches 1.2 m from its shoulder, and return its armature, selected and active.

    Each bone's one axis and its range are set as IK locks and limits. The last bone's tail is the tool's tip.
    """
    armature = add_figure(name, _build_figure(), _PAINTS, location)
    armature.children[0].data.set_sharp_from_angle(angle=math.radians(35))
    for link in _LINKS:
        bone = armature.pose.bones[link.name]
        # With its own axis first, a joint is one curve in the Graph Editor and never meets gimbal lock.
        bone.rotation_mode = "YXZ" if link.axis == "y" else "XYZ"
        bone.lock_rotation = [axis != link.axis for axis in "xyz"]
        bone.lock_ik_x, bone.lock_ik_y, bone.lock_ik_z = bone.lock_rotation
        if link.axis:
            setattr(bone, f"use_ik_limit_{link.axis}", True)
            setattr(bone, f"ik_min_{link.axis}", math.radians(link.degrees[0]))
            setattr(bone, f"ik_max_{link.axis}", math.radians(link.degrees[1]))
    bpy.context.view_layer.update()
    return armature


def _build_figure() -> Figure:
    directions = np.array([link.direction for link in _LINKS])
    points = np.cumsum([np.zeros(3), *(link.length * link.direction for link in _LINKS)], axis=0)
    fronts = np.cross(LEFT, directions)
    pieces = [
        (bone, finish, surface)
        for bone, link in enumerate(_LINKS)
        for finish, surface in _castings(link, Frame(points[bone], LEFT, fronts[bone], link.direction))
    ]
    points[0] += 0.025 * UP  # inside the foot plate, so that no bone touches the floor
    return rigid_chain([link.name for link in _LINKS], points, fronts, pieces)


def _castings(link: _Link, frame: Frame) -> list[tuple[Finish, Surface]]:
    """Return a link's closed parts. `frame` is the bone's: along it, with the hinges' axis to the side."""
    paint, drive, end = Finish.SHELL, Finish.JOINT, link.length

    def shaft(*rows: tuple[float, float], squareness: float = 2.0) -> Surface:
        """A body along the bone, from (distance, radius) rows."""
        return _bevelled(frame, [Section(at, r, r, -r, 0, squareness) for at, r in rows])

    def drum(at: float, radius: float, first: float, last: float) -> Surface:
        """A cylinder across the bone."""
        across = Frame(frame.origin + at * frame.along, frame.along, frame.front, frame.side)
        return _bevelled(across, [Section(side, radius, radius, -radius) for side in (first, last)])

    def plate(side: float, half_thickness: float, *rows: tuple[float, float]) -> Surface:
        """A slab beside the bone, from (distance, half depth) rows."""
        return _bevelled(frame, [Section(at, half_thickness, d, -d, side, 5) for at, d in rows])

    def fork(
        inner: float, outer: float, start: float, root: float, eye: float
    ) -> list[tuple[Finish, Surface]]:
        """Two cheeks that hold the next hinge, each with a motor's cap."""
        middle, half = (inner + outer) / 2, (outer - inner) / 2
        return [
            part
            for sign in (-1, 1)
            for part in (
                (paint, plate(sign * middle, 0.9 * half, (start, root), (end, 0.9 * eye))),
                (paint, drum(end, eye, *sorted((sign * inner, sign * outer)))),
                (drive, drum(end, 0.66 * eye, *sorted((sign * middle, sign * (outer + 0.6 * half))))),
            )
        ]

    return {
        "Base": lambda: [
            (drive, shaft((0, 0.17), (0.025, 0.17), squareness=6)),
            (drive, shaft((0.02, 0.145), (0.1, 0.125), (end, 0.125))),
        ],
        "Turret": lambda: [
            (paint, shaft((0.003, 0.135), (0.05, 0.135), (0.085, 0.11))),
            *fork(0.058, 0.108, 0.04, 0.075, 0.088),
        ],
        "Upper Arm": lambda: [
            (drive, drum(0, 0.078, -0.057, 0.057)),
            (paint, shaft((0.02, 0.054), (0.22, 0.05), (end - 0.13, 0.056), squareness=4)),
            *fork(0.047, 0.079, end - 0.2, 0.042, 0.066),
        ],
        "Elbow": lambda: [
            (drive, drum(0, 0.06, -0.046, 0.046)),
            (drive, shaft((-0.12, 0.036), (-0.03, 0.036))),
            (paint, shaft((0.02, 0.044), (0.085, 0.046), (0.1, 0.053), (end - 0.012, 0.053))),
            (drive, shaft((end - 0.02, 0.047), (end + 0.004, 0.047))),
        ],
        "Forearm": lambda: [
            (paint, shaft((0.004, 0.051), (0.06, 0.043), (end - 0.065, 0.037))),
            *fork(0.027, 0.047, end - 0.12, 0.024, 0.04),
        ],
        "Wrist": lambda: [
            (drive, drum(0, 0.036, -0.026, 0.026)),
            (paint, shaft((0.015, 0.024), (0.048, 0.025), (0.058, 0.033), (end - 0.002, 0.033))),
        ],
        "Tool": lambda: [
            (drive, shaft((0, 0.036), (0.014, 0.036))),
            (drive, _bevelled(frame, [Section(at, 0.04, 0.021, -0.021, 0, 6) for at in (0.012, 0.058)])),
            *((paint, plate(side, 0.006, (0.05, 0.014), (end, 0.007))) for side in (-0.014, 0.014)),
        ],
    }[link.name]()


def _bevelled(frame: Frame, sections: list[Section]) -> Surface:
    """Loft sections, with a chamfer at both ends."""
    first, last = sections[0], sections[-1]
    bevel = min(0.006, 0.25 * first.half_width, 0.25 * (last.along - first.along))

    def inset(end: Section) -> Section:
        return end._replace(half_width=end.half_width - bevel, front=end.front - bevel, back=end.back + bevel)

    inner = [
        first._replace(along=first.along + bevel),
        *sections[1:-1],
        last._replace(along=last.along - bevel),
    ]
    return loft(frame, [inset(first), *inner, inset(last)], 32)
