"""Read characters as a crowd uses them, and copy them. The originals are never changed."""

import math
from contextlib import ExitStack
from dataclasses import replace
from typing import Any

import bpy
import numpy as np
from mathutils import Matrix

from ...planning_core.arrays import Floats
from ...planning_core.body.body import ADULT_HEIGHT, Body
from ...planning_core.errors import InputError
from ...planning_core.geometry.rotations import facing, norm, transform, yaw_of
from ...planning_core.geometry.sampling import area_normals
from ..mannequin.objects import add_mannequin
from ..meshes import triangle_vertices, world_vertices
from ..rig import Rig, read_rig
from ..sizes import checked_size
from ..units import metres_per_unit
from .copies import members_of, pieces_of, placement_of, remove_all, staged
from .figure import Figure

_TEMPLATE = "motionwright_template"  # on a crowd's collection: the objects of its own mannequin
_STUMPY_LEG = 0.75  # of an adult. Legs that are shorter for the body would patter at their Froude speed.
_ADULT_SPEED, _ADULT_LEG = 1.34, 0.85  # from hip to ankle
_LEAST_PERSON = 0.25  # an adult's radius, however thin the arms
_SHORTEST_LEG = 0.1  # of an animal's length. What is shorter is a fin.
_THIN_ENDS = 0.02  # of the surface at either end, such as a tail's tip, which may reach into a neighbour


def read_figure(obj: bpy.types.Object) -> Figure:
    """Read a character as it stands now. It may be hidden, linked, or in no scene.

    Raises:
        InputError: It has nothing to be seen, or a broken transform.
    """
    members = members_of(obj)
    placement = placement_of(obj, members)
    if not np.isfinite(np.array(placement)).all() or abs(np.linalg.det(np.array(placement, float))) < 1e-30:
        raise InputError(
            f'"{obj.name}": the object\'s transform is NaN, infinite or of zero scale. Reset it.'
        )
    metres, name = metres_per_unit(bpy.context.scene), obj.name if obj.is_instancer else members[0].name
    with staged(members, placement) as (copies, depsgraph):
        triangles = metres * _triangles(depsgraph)
        rig = _walking_rig(copies[0], depsgraph)
    rig = rig and replace(rig, name=name)
    if rig and isinstance(rig.body, Body):
        figure = _person(rig, metres)
    elif not len(triangles) or not np.ptp(triangles.reshape(-1, 3), axis=0).any():
        raise InputError(
            f'The character "{obj.name}" has no faces to be seen. '
            "Name an armature with its skin, a mesh, or an Empty with meshes as children."
        )
    else:
        checked_size(obj.name, triangles)
        figure = _animal(name, rig, triangles, placement)
    return replace(figure, members=members, placement=np.array(placement, float))


def default_figure(collection: bpy.types.Collection, undo: ExitStack) -> Figure:
    """Return the mannequin of a crowd's collection, which keeps it outside every scene."""
    if not (kept := _templates_of(collection)):
        kept = _unseen_mannequin(f"{collection.name} Mannequin", undo)
        collection[_TEMPLATE] = {"armature": kept[0], "skin": kept[1]}
        undo.callback(collection.pop, _TEMPLATE, None)
    return read_figure(kept[0])


def take_templates(collection: bpy.types.Collection) -> list[Any]:
    """Make a collection let go of its mannequin, and return that one's objects."""
    objects = _templates_of(collection)
    collection.pop(_TEMPLATE, None)
    return objects


def _templates_of(collection: bpy.types.Collection) -> list[Any]:
    """Return the armature and skin that `default_figure` made for a collection, if they are still there."""
    kept = collection.get(_TEMPLATE) or {}
    objects = [kept.get("armature"), kept.get("skin")]
    return objects if all(objects) else []


def _unseen_mannequin(name: str, undo: ExitStack) -> list[Any]:
    layer, materials = bpy.context.view_layer, set(bpy.data.materials)
    active, selected, mode = (
        layer.objects.active,
        list(layer.objects.selected),
        bpy.context.object and bpy.context.object.mode,
    )
    armature = add_mannequin(name, ADULT_HEIGHT / metres_per_unit(bpy.context.scene))
    objects = [armature, *armature.children]
    undo.callback(
        remove_all, [*objects, *(each.data for each in objects), *(set(bpy.data.materials) - materials)]
    )
    for obj in objects:
        for collection in obj.users_collection:
            collection.objects.unlink(obj)
    layer.objects.active = active
    for obj in selected:
        obj.select_set(True)
    if mode and mode != "OBJECT":
        bpy.ops.object.mode_set(mode=mode)
    return objects


def _triangles(depsgraph: bpy.types.Depsgraph) -> Floats:
    found = [
        world_vertices(each.mesh, each.to_world)[triangle_vertices(each.mesh)]
        for each in pieces_of(depsgraph)
    ]
    triangles = np.concatenate([np.zeros((0, 3, 3)), *found])
    return triangles[np.isfinite(triangles).all((1, 2))]


def _walking_rig(top: Any, depsgraph: bpy.types.Depsgraph) -> Rig | None:
    if top.type != "ARMATURE":
        return None
    try:
        return read_rig(top, depsgraph, on_legs=True)
    except InputError:
        return None


def _leg_length(rig: Rig) -> float:
    legs = rig.body.anatomy.legs if isinstance(rig.body, Body) else rig.body.legs
    return float(np.mean([sum(leg.lengths) for leg in legs]))


def _pace(leg: float) -> float:
    """Bodies of all sizes walk at about the same Froude number."""
    return _ADULT_SPEED * math.sqrt(leg / _ADULT_LEG)


def _person(rig: Rig, metres: float) -> Figure:
    body, pose, to_world = rig.body, rig.pose, metres * np.linalg.inv(rig.to_plan)
    anatomy, skeleton, skin = body.anatomy, body.skeleton, body.skin
    hips = pose.positions[[leg.upper for leg in anatomy.legs]].mean(0)
    ground = transform(to_world, skin.posed(skeleton, pose)[~skin.gear])[:, 2].min()
    # The line of the hips tells the heading even of one who bows.
    left = to_world[:3, :3] @ pose.rotations[anatomy.pelvis] @ anatomy.left
    shoulders = skeleton.positions[[arm.upper for arm in anatomy.arms]]
    arms = np.isin(body.capsules.joints, [arm.upper for arm in anatomy.arms]) & ~body.capsules.gear
    thickness = body.capsules.core_radii[arms].max(initial=0)
    trunk = [joint for joint, part in body.parts.items() if part.kind in ("pelvis", "torso", "head")]
    bulk = skin.points[np.isin(body.carriers[skin.owners], trunk) & ~skin.gear] @ anatomy.left
    half_widths = (
        0.5 * norm(shoulders[0] - shoulders[1]) + thickness,
        0.5 * np.ptp(bulk) if len(bulk) else 0,
    )
    return Figure(
        rig.name,
        rig,
        np.append(transform(to_world, hips)[:2], ground),
        float(yaw_of(np.cross(left, [0, 0, 1]))),
        float(max(*half_widths, _LEAST_PERSON * body.scale) * norm(left)),
        ADULT_HEIGHT * body.scale,
        body.scale,
        _pace(_leg_length(rig)) * min(_leg_length(rig) / (_STUMPY_LEG * body.scale), 1) ** 0.4,
    )


def _animal(name: str, rig: Rig | None, triangles: Floats, placement: Matrix) -> Figure:
    points = triangles.reshape(-1, 3)
    size = float(np.ptp(points, axis=0).max())
    if rig and _leg_length(rig) < _SHORTEST_LEG * size:
        rig = None
    if rig:
        ahead = np.cross(rig.pose.rotations[rig.body.pelvis] @ rig.body.left, [0, 0, 1])
    else:
        axes = np.array(placement.to_3x3().normalized())
        # An importer may have stood it up by a quarter turn about X, and then it faces along Z.
        ahead = -axes[:, 1] if abs(axes[2, 1]) < 0.9 else axes[:, 2] * np.sign(axes[2, 1])
    heading = float(yaw_of(ahead))
    forward = facing(heading)
    frame = np.array([forward, np.cross([0, 0, 1], forward)])
    areas = norm(area_normals(triangles))
    ends = np.array([_bulk(points @ axis, np.repeat(areas, 3)) for axis in frame])
    length, width = np.ptp(ends, axis=1)
    return Figure(
        name,
        rig,
        np.append(ends.mean(1) @ frame[:, :2], points[:, 2].min()),
        heading,
        max(0.5 * float(max(length, width)), 0.05 * size),
        max(float(np.ptp(points[:, 2])), 0.05 * size),
        0.0,
        _pace(_leg_length(rig) if rig else 0.75 * size),
    )


def _bulk(values: Floats, weights: Floats) -> Floats:
    """Return the range of some values without its thin ends."""
    order = np.argsort(values)
    shares = np.cumsum(weights[order] + 1e-30)
    return values[order[np.searchsorted(shares, shares[-1] * np.array([_THIN_ENDS, 1 - _THIN_ENDS]))]]
