"""Read the objects that mark a crowd's starts, goals, paths and threats, in real metres."""

from collections.abc import Collection, Iterable
from contextlib import ExitStack
from dataclasses import replace
from typing import Any

import bpy
import numpy as np

from ...planning_core.arrays import Floats
from ...planning_core.crowds.groups import Place
from ...planning_core.errors import InputError
from ...planning_core.geometry.rotations import norm, transform
from ...planning_core.progress import Progress, Steps
from .. import request
from ..frames import excursion, visiting
from ..lookup import armature_of, find_object
from ..meshes import curve_line, fetch, local_vertices, triangle_count, triangle_vertices
from ..scene import carriers_of, world_matrix
from ..units import metres_per_unit

_RATE, _SAMPLES_AT_ONCE = 12, 40  # a second; between two reports of progress
_STILL = 1e-4  # metres


def read_places(
    given: Iterable[request.Place], frames: range, fps: float
) -> Steps[dict[request.Place, Place]]:
    """Read objects and points as they are on the first of some frames, and how they move from there."""
    scene, given = bpy.context.scene, list(dict.fromkeys(given))
    names, unit = [each for each in given if isinstance(each, str)], metres_per_unit(scene)
    moving = [name for name in names if _may_move(find_object(scene, "place", name))]
    with _evaluated(names), visiting(scene, None, frames.start, as_keyed=bool(moving)):
        places = {each: _place(each, unit) for each in given}
    step, track = max(round(fps / _RATE), 1), []
    looks = range(frames.start, frames.stop + step - 1, step) if moving else range(0)
    for first in range(0, len(looks), _SAMPLES_AT_ONCE):
        yield Progress("Following the goals", 0.02)
        with _evaluated(moving), excursion(scene, None):
            for frame in looks[first : first + _SAMPLES_AT_ONCE]:
                scene.frame_set(frame)
                track.append([unit * _anchor(scene.objects[name]) for name in moving])
    for name, anchors in zip(moving, np.array(track).swapaxes(0, 1) if moving else (), strict=True):
        if np.ptp(_finite(name, anchors), axis=0).max() > _STILL:
            times = (np.array(looks) - frames.start) / fps
            places[name] = replace(places[name], times=times, shifts=anchors - anchors[0])
    return places


def extent(place: Place) -> Floats:
    """Return the (2, 3) corners of a box round all that a Place ever covers."""
    corners, shifts = place.corners, np.zeros((1, 3)) if place.shifts is None else place.shifts
    return np.array([corners.min(0) + shifts.min(0), corners.max(0) + shifts.max(0)])


def _evaluated(names: Collection[str]) -> ExitStack:
    """Blender neither animates nor shapes what is disabled in the viewport."""
    with ExitStack() as undo:
        for obj in (find_object(bpy.context.scene, "place", name) for name in names):
            if obj.hide_viewport and not obj.library:
                undo.callback(setattr, obj, "hide_viewport", True)
                obj.hide_viewport = False
        return undo.pop_all()


def _may_move(obj: bpy.types.Object) -> bool:
    return any(each.animation_data or len(each.constraints) or each.rigid_body for each in carriers_of(obj))


def _finite(name: str, values: Floats) -> Floats:
    if not np.isfinite(values).all():
        raise InputError(f'"{name}" has a transform or a shape that is NaN or infinite. Reset it.')
    return values


def _matrix(obj: bpy.types.Object) -> Floats:
    return _finite(obj.name, np.array(world_matrix(obj, bpy.context.evaluated_depsgraph_get()), float))


def _anchor(obj: bpy.types.Object) -> Floats:
    """Return the point that stands for an object. A character may walk away from its origin."""
    armature = armature_of(obj)
    shown: Any = armature and armature.evaluated_get(bpy.context.evaluated_depsgraph_get())
    if not armature or not shown.pose or not len(shown.pose.bones):
        return _matrix(obj)[:3, 3]
    heads = transform(_matrix(armature), fetch(shown.pose.bones, "head", 3, np.float32))
    deforms = np.array([bone.bone.use_deform for bone in shown.pose.bones])
    heads = heads[deforms] if deforms.any() else heads
    return np.r_[np.median(heads[:, :2], axis=0), heads[:, 2].min()]


def _place(given: request.Place, unit: float) -> Place:
    if not isinstance(given, str):
        # In single precision, as the sidebar would store it.
        return Place(
            "({:g}, {:g}, {:g})".format(*given), "point", unit * np.array(given, np.float32).astype(float)
        )
    obj: Any = bpy.context.scene.objects[given]
    name, matrix = f'"{given}"', np.diag([unit, unit, unit, 1]) @ _matrix(obj)
    if obj.type == "EMPTY" and obj.empty_display_type in ("CUBE", "SPHERE", "CIRCLE"):
        matrix[:3, :3] *= obj.empty_display_size
        # A circle is drawn round its Y axis. One that was left upright is taken for its sphere.
        if obj.empty_display_type == "CIRCLE" and abs(matrix[2, 1]) > 0.7 * norm(matrix[:3, 1]):
            matrix[:3, 1] = 0
        return Place(name, "box" if obj.empty_display_type == "CUBE" else "ball", matrix)
    if obj.type == "CURVE":
        return Place(name, "line", _finite(given, transform(matrix, curve_line(obj))))
    if obj.type == "MESH" and not armature_of(obj):
        shown = obj.evaluated_get(bpy.context.evaluated_depsgraph_get())
        with ExitStack() as undo:
            undo.callback(shown.to_mesh_clear)
            if triangle_count(mesh := shown.to_mesh()):
                points = _finite(given, transform(matrix, local_vertices(mesh)))
                return Place(name, "surface", points[triangle_vertices(mesh)])
    return Place(name, "point", _finite(given, unit * _anchor(obj)))
