"""Sum up the objects of a scene in a way that is the same on every frame, to notice when one has changed."""

import hashlib
import json
from collections.abc import Iterator, Sequence
from functools import cache
from typing import Any

import bpy
import numpy as np
from mathutils import Euler, Matrix, Quaternion

from ...planning_core.arrays import Floats
from .. import versions
from ..crowds.records import agent_of
from ..frames import POSE_CHANNELS
from ..meshes import fetch
from ..scene import instanced_collection, rendered_objects
from ..setups import read_setup
from . import tracks

_SOLIDS = ("MESH", "CURVE", "SURFACE", "META", "FONT")
_MARKS = [f"motionwright_{each}" for each in ("fixture", "grasp", "hold", "region")]
_DIGITS = 4
Channels = dict[tuple[str, int], float]


def summed(*facts: Any) -> str:
    return hashlib.sha256(repr(facts).encode(errors="replace")).hexdigest()[:16]


def rounded(values: Any) -> list[Any]:
    return list((np.round(np.array(values, float), _DIGITS) + 0.0).tolist())


def box_round(points: Floats, margin: float = 0.0) -> list[float]:
    """Return the lowest and then the highest corner round (..., 3) points."""
    points = points.reshape(-1, 3)
    return rounded([*(points.min(0) - margin), *(points.max(0) + margin)])


def corners(obj: Any, matrix: Matrix) -> Floats:
    """Return (N, 3) points round an object that stands somewhere."""
    points = [np.array(obj.bound_box)]
    if collection := instanced_collection(obj):
        inside = Matrix.Translation(-collection.instance_offset)
        points += [corners(each, inside @ each.matrix_world) for each in collection.all_objects]
    return np.vstack(points) @ np.array(matrix)[:3, :3].T + np.array(matrix.translation)


def touching(boxes: Sequence[Sequence[float]], others: Sequence[Sequence[float]]) -> Any:
    """Tell for each of some boxes whether it meets any of the others."""
    first, second = np.reshape(boxes, (-1, 1, 6)), np.reshape(others, (1, -1, 6))
    meets: Any = (first[..., :3] <= second[..., 3:]) & (second[..., :3] <= first[..., 3:])
    return meets.all(2).any(1)


def start_values(obj: Any) -> Channels:
    start = tracks.start_layer(obj)
    return (
        {(each.data_path, each.array_index): each.keyframe_points[0].co.y for each in start.curves}
        if start
        else {}
    )


def _own_animation(obj: Any) -> Iterator[tuple[int, list[Any]]]:
    """Yield the offset and the curves of all that plays on an object under a shot, or without one."""
    if animation := obj.animation_data:
        for layer in tracks.all_layers(obj):
            if tracks.tag_of(layer.strip.action):
                return
            for strip in (each for each in layer.track.strips if not (each.mute or layer.track.mute)):
                offset = round(strip.frame_start - strip.action_frame_start)
                yield offset, versions.curves_of(strip.action, versions.slot_of(strip))
        if animation.action:
            yield 0, versions.curves_of(animation.action, versions.slot_of(animation))


class Survey:
    """The scene as it is before the shot. It holds Blender data, so it must not outlive the call."""

    def __init__(self) -> None:
        self.signature, self.matrix, self.moves = (
            cache(self._signature),
            cache(self._matrix),
            cache(self._moving),
        )
        self._solids: tuple[list[Any], list[list[float]]] | None = None

    def _values(self, obj: Any) -> Channels:
        """Return an object's transform, apart from what has keys of its own."""
        values = {
            (name, index): value for name in POSE_CHANNELS for index, value in enumerate(getattr(obj, name))
        }
        values |= {key: value for key, value in start_values(obj).items() if key in values}
        for _, own in _own_animation(obj):
            for curve in own:
                values.pop((curve.data_path, curve.array_index), None)
        return values

    def _signature(self, obj: Any) -> str:
        facts = [
            obj.hide_render,
            obj.rotation_mode,
            [(each.name, each.show_render) for each in obj.modifiers],
        ]
        facts += [rounded(list(self._values(obj).values())), rounded(obj.delta_location)]
        facts += [(offset, tracks.digest(own)) for offset, own in _own_animation(obj)]
        marks = {
            name: each.to_dict() for name, each in obj.items() if name in _MARKS and hasattr(each, "to_dict")
        }
        facts += [
            json.dumps(marks, sort_keys=True, default=lambda each: getattr(each, "name", None) or list(each))
        ]
        if obj.parent:
            facts += [self.signature(obj.parent), rounded(obj.matrix_parent_inverse), obj.parent_bone]
        if obj.type == "MESH":
            facts += [hashlib.sha256(fetch(obj.data.vertices, "co", 3, np.float32).tobytes()).hexdigest()]
        if obj.type == "ARMATURE":
            facts += [rounded(fetch(obj.data.bones, "head_local", 3, np.float32))]
            # A pose counts only as the shot's start, so that a face can be posed without making all stale.
            start = tracks.start_layer(obj)
            facts += [
                repr(read_setup(obj)),
                tracks.tag_of(start.strip.action).get("changes", 0) if start else 0,
            ]
        elif not self.moves(obj) and not obj.find_armature():
            facts += [box_round(corners(obj, Matrix()))]  # it shows what modifiers and instances do
        return summed(*facts)

    def _moving(self, obj: Any) -> bool:
        """Tell whether an object has animation that is not the shot's."""
        return any(_own_animation(obj)) or bool(obj.parent and self.moves(obj.parent))

    def _matrix(self, obj: Any) -> Matrix:
        """Return where an object is before the shot."""
        start = start_values(obj)
        if not start and not (obj.parent and self.matrix(obj.parent) != obj.parent.matrix_world):
            return obj.matrix_world.copy()

        def own(name: str) -> list[float]:
            return [start.get((name, index), value) for index, value in enumerate(getattr(obj, name))]

        if obj.rotation_mode == "QUATERNION":
            turn = Quaternion(own("rotation_quaternion")).normalized()
        elif obj.rotation_mode == "AXIS_ANGLE":
            turn = Quaternion(own("rotation_axis_angle")[1:], own("rotation_axis_angle")[0])
        else:
            turn = Euler(own("rotation_euler"), obj.rotation_mode).to_quaternion()
        basis = Matrix.LocRotScale(own("location"), turn, own("scale"))
        return self.matrix(obj.parent) @ obj.matrix_parent_inverse @ basis if obj.parent else basis

    def _box(self, obj: Any) -> list[float]:
        if self.moves(obj):
            return [-np.inf] * 3 + [np.inf] * 3
        if (
            obj.find_armature() and obj.type == "MESH" and len(obj.data.vertices)
        ):  # its bounds follow the pose
            points, matrix = fetch(obj.data.vertices, "co", 3, np.float32), np.array(self.matrix(obj))
            return box_round(points @ matrix[:3, :3].T + matrix[:3, 3])
        return box_round(corners(obj, self.matrix(obj)))

    def near(self, boxes: Sequence[Sequence[float]], character: Any) -> dict[str, str]:
        """Return the signatures of what stands in some boxes, or may pass through them.

        Crowds are left out, since they are planned round a shot.
        """
        if self._solids is None:
            solids = [
                obj
                for obj in dict.fromkeys(rendered_objects(bpy.context.evaluated_depsgraph_get()))
                if (obj.type in _SOLIDS or obj.is_instancer) and agent_of(obj) is None
                if obj.parent_type != "BONE"
            ]
            self._solids = solids, [self._box(each) for each in solids]
        solids, own = self._solids
        found = (obj for obj, touches in zip(solids, touching(own, boxes), strict=True) if touches)
        return {obj.name: self.signature(obj) for obj in found if obj.find_armature() != character}


def ending(entry: Any, obj: Any) -> str:
    """Sum up how a task leaves an object."""
    values = {}
    for layer in tracks.layers(entry, "task", objects=[obj]):
        for curve in (each for each in layer.curves if not each.data_path.startswith("constraints[")):
            values[curve.data_path, curve.array_index] = curve.evaluate(layer.strip.action_frame_end)
    return summed(list(values), rounded(list(values.values())))
