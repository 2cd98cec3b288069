"""Find the other characters of a scene, which can be followed by a few bones instead of by their skin."""

from collections.abc import Collection
from typing import Any, NamedTuple

import bpy
import numpy as np

from ..planning_core.arrays import Floats, Ints
from ..planning_core.geometry.rotations import transform
from ..planning_core.geometry.world import World
from .meshes import fetch
from .recording import is_keyed
from .scene import carriers_of, is_skinned_to

_FEWEST_BONES, _VERTICES_ASKED = 8, 400
_WIDEST = 1.5  # times its height. What is wider, such as a rigged car, is ill covered by one disc.


class Bystander(NamedTuple):
    """Holds no Blender data."""

    name: str  # of the armature
    parts: list[str]  # its skin, and what it wears
    bones: Ints  # of the pose, that move skin. The hips come first.
    skin: Floats  # (V, 3) as the World has it

    def joints(self, armature: bpy.types.Object, depsgraph: bpy.types.Depsgraph, to_plan: Floats) -> Floats:
        """Return (J, 3) points in planning space."""
        shown = armature.evaluated_get(depsgraph)
        heads = fetch(shown.pose.bones, "head", 3, np.float32)[self.bones]
        return transform(to_plan @ np.array(shown.matrix_world, float), heads)


def find_bystanders(scene: bpy.types.Scene, names: Collection[str], world: World) -> list[Bystander]:
    """Group some objects, as far as they are the skin and gear of upright figures."""
    objects = [scene.objects[name] for name in names]
    carriers = {obj: [each for each in carriers_of(obj) if each.type == "ARMATURE"] for obj in objects}
    parts: dict[Any, list[Any]] = {}
    for obj in objects:
        for armature in [each for each in carriers[obj] if is_skinned_to(obj, each)][:1]:
            parts.setdefault(armature, []).append(obj)
    for obj in objects:
        # What a constraint holds may be put down.
        if obj.parent in parts and not obj.constraints and obj not in parts[obj.parent]:
            parts[obj.parent].append(obj)
    surfaces: dict[str, list[Floats]] = {}
    for name, triangles in world.obstacles:
        surfaces.setdefault(name, []).append(triangles.reshape(-1, 3))
    found, groups = [], dict[Any, set[int]]()
    for armature, own in parts.items():
        if scene.objects.get(armature.name) != armature or any(
            obj.name not in surfaces or is_keyed(obj, "hide_render") for obj in own
        ):
            continue
        skin = np.vstack([points for obj in own for points in surfaces[obj.name]])
        sizes, bones = np.ptp(np.ascontiguousarray(skin.T), axis=1), _bearing_bones(armature, own, groups)
        if len(bones) >= _FEWEST_BONES and sizes[:2].max() <= _WIDEST * sizes[2]:
            found.append(Bystander(armature.name, [obj.name for obj in own], bones, skin))
    return found


def _bearing_bones(armature: Any, parts: list[Any], groups: dict[Any, set[int]]) -> Ints:
    """Leave out bones without skin, such as a root that stays behind. `groups` is a cache by mesh."""
    names = {obj.parent_bone for obj in parts if obj.parent_type == "BONE"}
    for obj in (each for each in parts if each.type == "MESH"):
        if obj.data not in groups:
            vertices = obj.data.vertices
            asked = np.linspace(0, len(vertices) - 1, min(len(vertices), _VERTICES_ASKED)).astype(int)
            groups[obj.data] = {
                each.group for row in asked.tolist() for each in vertices[row].groups if each.weight > 0.3
            }
        names |= {group.name for group in obj.vertex_groups if group.index in groups[obj.data]}
    bones = armature.pose.bones
    rows = np.array([row for row, name in enumerate(bones.keys()) if name in names], int)
    if not len(rows):
        return rows
    # In any rig at rest, the hips and the thighs are nearest to the middle.
    rest = np.array([bones[row].bone.head_local for row in rows.tolist()])
    nearest = np.argsort(np.linalg.norm(rest - (rest.min(0) + rest.max(0)) / 2, axis=1))[:4]
    hips = min(rows[nearest].tolist(), key=lambda row: len(bones[row].parent_recursive))
    return np.append(hips, rows[rows != hips])
