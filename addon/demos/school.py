"""The school demo: fish among rocks, and a shark that hunts them."""

from typing import Any

import bmesh
import bpy
import numpy as np
from mathutils import Vector, noise
from scipy.ndimage import gaussian_filter1d

from .. import versions
from ..api import crowd
from ..crowds.instances import read_trails
from ..crowds.result import CrowdResult
from .creatures import add_fish, add_shark
from .film_strip import Framing
from .sets import add_marker, add_object, add_studio, aim_camera, painted

FRAMING = Framing((0, 0, 0), 25, (-50,), (520, 480), pitch=42)

_FISH, _SECONDS = 300, 24
_WATER, _MURK = (0.004, 0.05, 0.11, 1), (12, 42)  # its colour; the metres over which it hides what is in it
# Each has its X and Y, its radius and its height.
_ROCKS = (
    (-4.5, 8, 1.3, 3.4), (-6, 6.5, 0.9, 1.4), (6.5, 6, 1.6, 2.6), (7.5, 4, 0.9, 1.2), (1, 10, 1.4, 4.2),
    (3, -4.5, 1.1, 1.1), (-3.5, -4, 0.8, 0.9), (0.5, 2.5, 1.2, 0.9), (-9, 10, 2, 3), (10, -1, 1.4, 2),
)  # fmt: skip


def perform() -> CrowdResult:
    _build_reef()
    scene, shallows = bpy.context.scene, add_marker("Shallows", (0, 0, 3))
    shallows.empty_display_type, shallows.empty_display_size, shallows.scale = "SPHERE", 1, (3, 3, 1.6)
    fish, shark = add_fish(), add_shark()
    for part in (fish, shark, *fish.children, *shark.children):
        part.hide_render = part.hide_viewport = True
    scene.frame_end = _SECONDS * scene.render.fps
    prey = {"character": fish, "count": _FISH, "start": shallows, "behaviour": "school", "threat": "Sharks"}
    hunter = {"character": shark, "count": 1, "start": (-12, -3, 3), "behaviour": "hunt", "target": "School"}
    return crowd(
        groups=[prey | {"name": "School", "flies": True}, hunter | {"name": "Sharks", "flies": True}]
    )


def play() -> tuple[bpy.types.Object, list[int]]:
    """Also give the camera an Empty to follow, which keeps to the middle of the school."""
    trails, first = read_trails(perform().points)
    scene, fps = bpy.context.scene, round(trails.fps)
    middles = gaussian_filter1d(np.median(trails.positions[:, :_FISH], axis=1), fps, axis=0, mode="nearest")
    focus = add_marker("Focus", middles[0])
    for frame in range(0, trails.frames, fps // 4):
        focus.location = middles[frame]
        focus.keyframe_insert("location", frame=first + frame)
    aim_camera(scene.camera, Vector(middles[0]), FRAMING.bearings[0], 16, FRAMING.pitch)
    tracking: Any = scene.camera.constraints.new("TRACK_TO")
    tracking.target = focus
    strike = int(
        np.linalg.norm(
            trails.positions[: trails.frames // 2, -1] - middles[: trails.frames // 2], axis=1
        ).argmin()
    )
    return focus, [first + max(strike + round(fps * seconds), 0) for seconds in (-2.5, -0.3, 1, 14)]


def _build_reef() -> None:
    add_studio()
    scene: Any = bpy.context.scene
    floor: Any = bpy.data.objects["Floor"]
    floor.scale, floor.data.materials[0] = (3, 3, 1), _under_water("Sand", (0.035, 0.1, 0.13))
    sun: Any = bpy.data.objects["Sun"]
    sun.rotation_euler, sun.data.energy = np.radians((25, 0, -60)).tolist(), 5.0
    background = next(node for node in versions.use_nodes(scene.world).nodes if node.type == "BACKGROUND")
    background.inputs["Color"].default_value = _WATER
    stone = _under_water("Rock", (0.05, 0.07, 0.07))
    for number, (x, y, radius, height) in enumerate(_ROCKS, 1):
        mesh, shape = bpy.data.meshes.new(f"Rock {number}"), bmesh.new()
        for vertex in bmesh.ops.create_icosphere(shape, subdivisions=3, radius=1)["verts"]:
            vertex.co *= 1 + 0.3 * noise.fractal(1.3 * vertex.co + Vector((x, y, 0)), 1, 2, 3)
            vertex.co *= Vector((radius, radius, height))
        shape.to_mesh(mesh)
        shape.free()
        mesh.materials.append(stone)
        add_object(mesh.name, mesh, (x, y, 0))


def _under_water(name: str, colour: tuple[float, float, float]) -> bpy.types.Material:
    """Return a paint that fades into the water with distance."""
    material = painted(name, colour)
    tree: Any = versions.use_nodes(material)
    paint, output = (
        next(node for node in tree.nodes if node.type == kind)
        for kind in ("BSDF_PRINCIPLED", "OUTPUT_MATERIAL")
    )
    eye, depth, water, mix = (
        tree.nodes.new(f"ShaderNode{kind}") for kind in ("CameraData", "MapRange", "Emission", "MixShader")
    )
    depth.inputs[1].default_value, depth.inputs[2].default_value = _MURK
    water.inputs["Color"].default_value, paint.inputs["Roughness"].default_value = _WATER, 1
    tree.links.new(eye.outputs["View Distance"], depth.inputs[0])
    for socket, source in zip(mix.inputs, (depth, paint, water), strict=True):
        tree.links.new(source.outputs[0], socket)
    tree.links.new(mix.outputs[0], output.inputs["Surface"])
    return material
