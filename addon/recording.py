"""Play the scene, and note where the character and all that moves are at each moment."""

import time
from collections import deque
from collections.abc import Collection, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from itertools import groupby
from math import ceil, floor
from typing import Any, NamedTuple

import bpy
import numpy as np

from ..planning_core.arrays import Floats, Ints
from ..planning_core.errors import InputError
from ..planning_core.geometry.rigid import all_placed
from ..planning_core.geometry.rotations import transform
from ..planning_core.progress import Progress, Steps
from .baking.channels import playing_curves
from .frames import excursion, outside_tweak_mode, visiting
from .lookup import find_character
from .meshes import triangle_count, triangle_vertices, world_vertices
from .obstacles import obstacle_filters
from .options import Options
from .render_state import SIMULATIONS, as_rendered
from .request import MOST_FRAMES
from .rig import Rig
from .scene import (
    holding_bone,
    instanced_collection,
    is_part_of,
    rendered_meshes,
    rendered_objects,
    world_matrix,
)
from .slicing import for_a_while

MOST_VERTICES = 50_000_000  # of all deforming meshes near the character, summed over all samples
_NEAR = 3.0  # an adult's metres

Mesh = tuple[Floats, Ints]  # (V, 3) vertices in planning space, and (T, 3) triangles
NOTHING: Mesh = np.zeros((0, 3), np.float32), np.zeros((0, 3), np.int32)


class Onlooker(NamedTuple):
    """Stands in for the character, where a task has none."""

    to_plan: Floats  # (4, 4) from the world to planning space
    scale: float  # against an adult
    feet: float  # the height of the ground, where the scene has none


@dataclass
class Record:
    """One object, by the frames at which it was seen."""

    is_obstacle: bool
    deforms: bool = False
    may_be_held: bool = False
    matrices: dict[float, Floats] = field(default_factory=dict)  # (4, 4) into planning space
    shown: dict[float, bool] = field(default_factory=dict)
    bones: dict[float, str] = field(default_factory=dict)  # of the character, that hold it
    meshes: dict[float, Mesh] = field(default_factory=dict)  # just one, unless it deforms

    def extent(self) -> Floats:
        """Return the (2, 3) corners of a box round all the places where it was seen."""
        if self.deforms:
            # It may have been near between two looks, so its origin counts where its mesh was not kept.
            points = [
                self.matrices[frame][None, :3, 3] if mesh is NOTHING else mesh[0]
                for frame, mesh in self.meshes.items()
            ]
        else:
            points = list(self.corners(np.array(list(self.matrices))))
        return (
            np.array([np.vstack(points).min(0), np.vstack(points).max(0)])
            if points
            else np.full((2, 3), np.inf)
        )

    def corners(self, frames: Floats) -> Floats:
        """Return the (F, 8, 3) corners of its box, if it does not deform."""
        local = np.zeros((2, 3))
        for frame, (points, _) in self.meshes.items():
            own = transform(np.linalg.inv(self.matrices[frame]), points) if len(points) else local
            local = np.array([own.min(0), own.max(0)])
        matrices = np.array([self.matrices[frame] for frame in frames.tolist()])
        return all_placed(matrices, np.where(np.indices((2, 2, 2)).reshape(3, -1).T, local[0], local[1]))


class Recorder:
    """Holds no Blender data between its steps.

    Attributes:
        records: By name, the obstacles that may move, and the objects that are followed.
        joints: By frame, the character's (J, 4, 4) matrices.
    """

    def __init__(
        self,
        rig: Rig | Onlooker,
        options: Options,
        start: int,
        followed: Collection[str],
        held: Collection[str],
        others: Sequence[str] = (),
    ) -> None:
        """What the character carries on the `start` frame is no obstacle, unless it is named as `held`.

        Neither are the `others`, or what they carry then.
        """
        self._rig, self._options, self._others = rig, options, others
        self.joints: dict[float, Floats] = {}
        self._vertices = 0
        self.scale: float = rig.body.scale if isinstance(rig, Rig) else rig.scale
        scene, armature = bpy.context.scene, self._armature()
        may_count, _ = self._filters(armature)
        depsgraph = bpy.context.evaluated_depsgraph_get()
        with visiting(scene, armature, start, as_keyed=True), as_rendered(depsgraph, may_count):
            counted = set(filter(may_count, scene.objects))
            animated, rendered = animated_objects(scene), set(rendered_objects(depsgraph))
        self.records = {
            obj.name: Record(True, deforms, armature is not None and _may_be_held(obj, armature))
            for obj, deforms in animated.items()
            if (obj in rendered or is_keyed(obj, "hide_render"))
            and obj in counted
            and (obj.type not in ("EMPTY", "ARMATURE", "CAMERA", "LIGHT") or obj.is_instancer)
        }
        self.records |= {name: Record(True, False, True) for name in held}
        self._held = set(held)
        self.records |= {
            name: Record(False)
            for name in followed
            if name not in self.records and scene.objects[name] in animated
        }
        self.simulates = any(_is_simulated(scene.objects[name]) for name in self.records)

    def _armature(self) -> Any:
        return find_character(bpy.context.scene, self._rig.name) if isinstance(self._rig, Rig) else None

    def _filters(self, armature: bpy.types.Object | None) -> tuple[Any, Any]:
        left_out: list[Any] = [armature, *map(bpy.context.scene.objects.get, self._others)]
        return obstacle_filters(list(filter(None, left_out)), self._options.include, self._options.exclude)

    def record(self, frames: Floats, places: Floats, whole: bool = True) -> Steps[None]:
        """Look at some frames. Deforming meshes are kept only near the character or some (K, 3) places.

        Unless `whole`, only transforms are noted.
        """
        wanted = [frame for frame in frames.tolist() if frame not in self.joints]
        if self.simulates and wanted and not self.joints:
            self._simulate(ceil(wanted[-1]))
        waiting, coming_back = deque(wanted), 0.0
        while waiting:
            yield Progress("Playing the scene", 0.2 * (1 - len(waiting) / len(wanted)))
            began, scene, armature = time.perf_counter(), bpy.context.scene, self._armature()
            if gone := [name for name in self.records if name not in scene.objects]:
                raise InputError(f'"{gone[0]}" was deleted while it was being planned. Plan again.')
            objects = {scene.objects[name]: record for name, record in self.records.items()}
            depsgraph = bpy.context.evaluated_depsgraph_get()
            with (
                outside_tweak_mode(armature),
                excursion(scene, armature),
                self._shown(depsgraph, objects),
            ):
                for frame in for_a_while(waiting, max(time.perf_counter() - began, coming_back)):
                    scene.frame_set(floor(frame), subframe=frame % 1)
                    self._look(frame, armature, objects, places, whole)
                began = time.perf_counter()
            coming_back = time.perf_counter() - began
        yield Progress("Playing the scene", 0.2)

    def _shown(
        self, depsgraph: bpy.types.Depsgraph, objects: Collection[Any]
    ) -> AbstractContextManager[None]:
        return as_rendered(depsgraph, objects.__contains__)

    def _simulate(self, last: int) -> None:
        """Fill the caches of simulations that are not baked. They advance only frame by frame."""
        scene = bpy.context.scene
        with excursion(scene, self._armature()):
            for frame in range(max(scene.frame_start, last - MOST_FRAMES), last + 1):
                scene.frame_set(frame)

    def _look(
        self,
        frame: float,
        armature: bpy.types.Object,
        objects: dict[Any, Record],
        places: Floats,
        whole: bool,
    ) -> None:
        depsgraph, to_plan, unread = bpy.context.evaluated_depsgraph_get(), self._rig.to_plan, set[Any]()
        for obj, record in objects.items():
            matrix = record.matrices[frame] = to_plan @ np.array(world_matrix(obj, depsgraph), float)
            if not np.isfinite(matrix).all():
                raise InputError(
                    f'"{obj.name}" has a transform that is NaN or infinite on frame {frame:g}. Reset it.'
                )
            record.shown[frame] = not obj.hide_render and bool(np.linalg.det(matrix))
            if whole and record.may_be_held:
                record.bones[frame] = holding_bone(obj, armature)
            if whole and record.is_obstacle and record.shown[frame] and (record.deforms or not record.meshes):
                unread.add(obj)
        if not whole:
            return
        joints = self._rig.evaluated(armature) if isinstance(self._rig, Rig) else np.zeros((0, 4, 4))
        self.joints[frame] = joints
        if not np.isfinite(joints).all():
            raise InputError(
                f'"{armature.name}" has a pose that is NaN or infinite on frame {frame:g}. Reset it.'
            )
        if not unread:
            return
        counts = obstacle_filters([], self._options.include, self._options.exclude)[1]
        pieces = rendered_meshes(
            depsgraph,
            lambda lineage: lineage[0] in unread and (lineage[0].name in self._held or counts(lineage)),
        )
        around = np.vstack([joints[:, :3, 3], places])
        low, high = around.min(0) - _NEAR * self.scale, around.max(0) + _NEAR * self.scale
        found = sorted(
            (each for each in pieces if triangle_count(each.mesh)), key=lambda each: each.owner.name
        )
        for obj in unread:
            objects[obj].meshes[frame] = NOTHING
        for obj, own in groupby(found, lambda each: each.owner):
            record, meshes = objects[obj], list(own)
            parts = [transform(to_plan, world_vertices(each.mesh, each.to_world)) for each in meshes]
            points = np.vstack(parts)
            if not np.isfinite(points).all():
                raise InputError(
                    f'"{obj.name}" has coordinates that are NaN or infinite on frame {frame:g}. '
                    "Repair or hide it."
                )
            if record.deforms and ((points.min(0) > high).any() or (points.max(0) < low).any()):
                continue
            offsets = np.cumsum([0, *map(len, parts)])
            triangles = np.vstack(
                [triangle_vertices(each.mesh) + offset for each, offset in zip(meshes, offsets, strict=False)]
            )
            record.meshes[frame] = self._shared(obj.name, record, points, triangles)

    def _shared(self, name: str, record: Record, points: Floats, triangles: Ints) -> Mesh:
        """Keep just one copy of what is as it was before."""
        old_points, old_triangles = next(
            (each for each in reversed(record.meshes.values()) if each is not NOTHING), NOTHING
        )
        # Blender splits a quad along its shorter diagonal, so the triangles of one mesh change as it bends.
        if (old_points.shape, old_triangles.shape) == (points.shape, triangles.shape) and (
            old_triangles == triangles
        ).mean() > 0.5:
            if np.array_equal(old_points, points):
                return old_points, old_triangles
            triangles = old_triangles
        self._vertices += len(points)
        if self._vertices > MOST_VERTICES:
            raise InputError(
                f'The deforming meshes near the character, such as "{name}", are too dense to '
                "follow for so long. "
                "Shorten the range, or exclude a collection that has them."
            )
        return points, triangles


def animated_objects(scene: bpy.types.Scene) -> dict[Any, bool]:
    """Ask Blender which objects depend on time, for whatever cause, and whether their shape does."""
    found: dict[Any, bool] = {}

    def note(_: Any, depsgraph: bpy.types.Depsgraph) -> None:
        for update in depsgraph.updates:
            if isinstance(obj := update.id.original, bpy.types.Object):
                found[obj] = update.is_updated_geometry

    bpy.context.view_layer.update()
    handlers: Any = bpy.app.handlers.frame_change_post
    handlers.append(note)
    try:
        scene.frame_set(scene.frame_current + 1)
    finally:
        handlers.remove(note)
    for obj in scene.objects:
        if obj.is_instancer and not found.keys().isdisjoint(_sources(obj)):
            found[obj] = True
    return {obj: deforms for obj, deforms in found.items() if scene.objects.get(obj.name) == obj}


def _sources(obj: bpy.types.Object) -> list[bpy.types.Object]:
    collection = instanced_collection(obj)
    members = list(collection.all_objects) if collection else list(obj.children)
    return members + [source for each in members if instanced_collection(each) for source in _sources(each)]


def _is_simulated(obj: Any) -> bool:
    if obj is None:
        return False
    is_loose = obj.rigid_body and obj.rigid_body.type == "ACTIVE"
    return (
        is_loose
        or any(each.type in SIMULATIONS - {"COLLISION"} for each in obj.modifiers)
        or _is_simulated(obj.parent)
    )


def is_keyed(obj: bpy.types.Object, path: str) -> bool:
    drivers = obj.animation_data.drivers if obj.animation_data else ()
    return any(curve.data_path == path for curve in (*playing_curves(obj), *drivers))


def _may_be_held(obj: Any, armature: bpy.types.Object) -> bool:
    """Tell whether a constraint, which may be off now, ties an object or a parent to the character."""
    while obj:
        for constraint in obj.constraints:
            targets = [
                each.target
                for each in getattr(constraint, "targets", [constraint])
                if hasattr(each, "target")
            ]
            if any(is_part_of(each, armature) for each in targets):
                return True
        obj = obj.parent
    return False
