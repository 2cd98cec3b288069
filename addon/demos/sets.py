"""Simple furniture, and a studio to see it in."""

import math
from collections.abc import Sequence
from itertools import product
from typing import Any

import bpy
import numpy as np
from mathutils import Vector

from .. import versions
from ..course import BOX_FACES

Colour = tuple[float, float, float]
Box = tuple[Sequence[float], Sequence[float]]  # lowest and highest corner

_AROUND = 20


def add_object(
    name: str, data: bpy.types.ID | None, location: Sequence[float] = (0, 0, 0)
) -> bpy.types.Object:
    obj = bpy.data.objects.new(name, data)
    obj.location = location
    bpy.context.scene.collection.objects.link(obj)
    return obj


def add_marker(name: str, location: Sequence[float]) -> bpy.types.Object:
    marker = add_object(name, None, location)
    marker.empty_display_size = 0.06
    return marker


def _mesh(
    name: str,
    vertices: list[Sequence[float]],
    faces: list[Sequence[int]],
    colour: Colour,
) -> bpy.types.Mesh:
    mesh = bpy.data.meshes.new(name)
    mesh.from_pydata(vertices, [], faces)
    mesh.materials.append(painted(name, colour))
    return mesh


def painted(name: str, colour: Colour) -> bpy.types.Material:
    material = bpy.data.materials.new(name)
    material.diffuse_color = (*colour, 1)
    shader = next(node for node in versions.use_nodes(material).nodes if node.type == "BSDF_PRINCIPLED")
    shader.inputs["Base Color"].default_value = (*colour, 1)
    return material


def add_mesh(
    name: str, vertices: list[Sequence[float]], faces: Sequence[Sequence[int]], colour: Colour
) -> bpy.types.Object:
    return add_object(name, _mesh(name, vertices, list(faces), colour))


def add_boxes(name: str, boxes: Sequence[Box], colour: Colour = (0.5, 0.5, 0.5)) -> bpy.types.Object:
    """Add one object made of axis-aligned boxes."""
    vertices: list[Sequence[float]] = [
        corner for low, high in boxes for corner in product(*zip(low, high, strict=True))
    ]
    faces = [face for index in range(len(boxes)) for face in (np.array(BOX_FACES) + 8 * index).tolist()]
    return add_object(name, _mesh(name, vertices, faces, colour))


def add_vessel(
    name: str, base: Sequence[float], profile: Sequence[tuple[float, float]], colour: Colour
) -> bpy.types.Object:
    """Add a closed body of revolution from (radius, height) pairs."""
    angles = np.linspace(0, 2 * np.pi, _AROUND, endpoint=False)
    vertices: list[Sequence[float]] = [
        (r * math.cos(a), r * math.sin(a), z) for r, z in profile for a in angles
    ]
    faces: list[Sequence[int]] = [range(_AROUND)[::-1], range(len(vertices) - _AROUND, len(vertices))]
    for ring, step in product(range(0, len(vertices) - _AROUND, _AROUND), range(_AROUND)):
        here, following = ring + step, ring + (step + 1) % _AROUND
        faces.append((here, following, following + _AROUND, here + _AROUND))
    return add_object(name, _mesh(name, vertices, faces, colour), base)


def shelf_boxes(
    walls: Sequence[float], boards: Sequence[float], front: float, depth: float, back: bool = True
) -> list[Box]:
    """Return a shelf of 2 cm boards that opens towards +Y, with uprights at x = `walls`."""
    left, right, rear, top = walls[0] - 0.01, walls[-1] + 0.01, front - depth, boards[-1] + 0.01
    # The parts differ by a millimetre, so that no two faces coincide and flicker.
    boxes: list[Box] = [
        ((left + 0.001, rear + 0.001, z - 0.01), (right - 0.001, front - 0.001, z + 0.01)) for z in boards
    ]
    boxes += [((x - 0.01, rear, 0), (x + 0.01, front, top + 0.001)) for x in walls]
    return boxes + [((left + 0.002, rear - 0.015, 0.001), (right - 0.002, rear + 0.005, top - 0.001))] * back


def add_studio() -> None:
    """Add a floor, daylight and a camera that looks at whoever stands at the origin."""
    scene: Any = bpy.context.scene
    add_boxes("Floor", [((-30, -30, -0.1), (30, 30, 0))], (0.62, 0.63, 0.66))
    scene.world = bpy.data.worlds.new("Studio")
    background = next(node for node in versions.use_nodes(scene.world).nodes if node.type == "BACKGROUND")
    background.inputs["Color"].default_value = (0.75, 0.77, 0.82, 1)
    light: Any = bpy.data.lights.new("Sun", "SUN")
    light.energy, light.angle = 1.4, 0.3
    add_object("Sun", light).rotation_euler = np.radians((50, 0, -130)).tolist()
    scene.view_settings.view_transform = "Standard"
    scene.camera = add_object("Camera", bpy.data.cameras.new("Camera"))
    aim_camera(scene.camera, Vector((0, -0.25, 0.95)), -125, 5.5)


def aim_camera(
    camera: bpy.types.Object, focus: Vector, bearing: float, distance: float, pitch: float = 10
) -> None:
    """Look down on a point by a pitch, from a bearing, in degrees: 0 is from -Y, and 90 from +X."""
    camera.rotation_euler = np.radians((90 - pitch, 0, bearing)).tolist()
    camera.location = focus + camera.rotation_euler.to_matrix() @ Vector((0, 0, distance))
