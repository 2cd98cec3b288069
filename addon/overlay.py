"""Draws the capsules, the holds, the grasps, the last path and the last blocker in the viewport.

What it shows is kept as plain arrays and names, never as Blender data, and is not saved with the file.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import product
from typing import TYPE_CHECKING, Any

import bpy
import numpy as np

from ..planning_core.arrays import Floats
from ..planning_core.errors import PlanningError
from . import status

if TYPE_CHECKING:
    from ..planning_core.geometry.world import World
    from .rig import Rig

_CAPSULES, _PATH, _BLOCKER = (0.3, 0.75, 1.0, 0.4), (1.0, 0.8, 0.1, 1.0), (1.0, 0.15, 0.1, 1.0)
_HOLDS = {
    "load_bearing": (0.2, 0.9, 0.3, 1.0),
    "pendent": (0.2, 0.5, 1.0, 1.0),
    "hybrid": (1.0, 0.85, 0.1, 1.0),
    "forbidden": _BLOCKER,
}
_GRASPS = {
    "power": (0.2, 0.9, 0.3, 0.9),
    "handle": (1.0, 0.85, 0.1, 0.9),
    "pinch": (0.2, 0.6, 1.0, 0.9),
    "two-handed": (0.8, 0.4, 1.0, 0.9),
    "pinned": (1.0, 1.0, 1.0, 1.0),
}
_FURTHEST = (1.0, 0.45, 0.1, 0.9)
_MOST_BLOCKER_TRIANGLES = 5000


@dataclass
class Drawing:
    """Lines are (N, 2, 3) arrays of end points."""

    character: str = ""
    capsules: dict[str, Floats] = field(default_factory=dict)  # by bone, in the bone's own space
    paths: list[Floats] = field(default_factory=list)
    blocker: list[Floats] = field(default_factory=list)
    furthest: list[Floats] = field(default_factory=list)  # the capsules of the pose where a route ended
    holds: dict[str, Floats] = field(default_factory=dict)  # by use; these and the next are in the world
    surfaces: Floats | None = None  # None while holds are not shown
    grasped: str = ""  # the object whose grasps are shown
    grasps: dict[str, Floats] = field(default_factory=dict)  # by kind, in that object's own space
    to_world: Floats = field(default_factory=lambda: np.eye(4))  # from planning space
    scale: float = 1.0
    roles: dict[str, str] = field(default_factory=dict)  # the mapping, which the Character panel shows


drawing = Drawing()
_handlers: list[Any] = []


@bpy.app.handlers.persistent
def clear(*_: Any) -> None:
    vars(drawing).update(vars(Drawing()))
    forget_outcome()


@bpy.app.handlers.persistent
def forget_outcome(*_: Any) -> None:
    drawing.paths, drawing.blocker, drawing.furthest, status.current.message = [], [], [], ""


def show_character(rig: "Rig") -> None:
    """Take a character's capsules and mapping, in place of those shown so far."""
    drawing.capsules, drawing.roles = {}, {}
    drawing.character, drawing.scale, drawing.to_world = rig.name, rig.body.scale, np.linalg.inv(rig.to_plan)
    if hasattr(rig.body, "anatomy"):
        drawing.roles = {
            role: rig.body.skeleton.names[joint] for role, joint in rig.body.anatomy.roles().items()
        }
    capsules = rig.body.capsules
    wires = _capsule_wires(rig.body.capsule_ends(rig.pose), capsules.radii)
    for joint in np.unique(capsules.joints):
        to_bone = np.linalg.pinv(rig.matrices[joint])
        lines = wires[capsules.joints == joint].reshape(-1, 2, 3)
        drawing.capsules[rig.body.skeleton.names[joint]] = lines @ to_bone[:3, :3].T + to_bone[:3, 3]


def show_paths(paths: list[Floats]) -> None:
    drawing.paths = [np.stack([path[:-1], path[1:]], axis=1) for path in paths]


def show_failure(error: PlanningError, world: "World", rig: "Rig") -> None:
    """Outline the blocker and any furthest pose, and put a star where the trouble is."""
    if (pose := getattr(error, "pose", None)) is not None:
        drawing.furthest = [
            _capsule_wires(rig.body.capsule_ends(pose), rig.body.capsules.radii).reshape(-1, 2, 3)
        ]
    drawing.blocker = blocker_lines(error, world, drawing.scale)


def blocker_lines(error: PlanningError, world: "World", scale: float) -> list[Floats]:
    """Return the lines of a star where the trouble is, if it has a place, and then those of any blocker."""
    if error.point is None:
        return []
    point = np.array(error.point)
    rays = (
        0.04 * scale * np.array([ray for ray in product((-1, 0, 1), repeat=3) if np.abs(ray).sum() in (1, 3)])
    )
    lines = [np.stack([np.broadcast_to(point, rays.shape), point + rays], axis=1)]
    if parts := [obstacle.triangles for obstacle in world.obstacles if obstacle.name == error.blocker]:
        triangles = np.concatenate(parts)
        nearest = np.argsort(np.linalg.norm(triangles[:, 0] - point, axis=1))[:_MOST_BLOCKER_TRIANGLES]
        lines.append(triangles[nearest][:, [0, 1, 1, 2, 2, 0]].reshape(-1, 2, 3))
    return lines


def capsule_axes(ends: Floats) -> Floats:
    """Return (C, 3, 3) unit rows for (C, 2, 3) ends: towards the second end, and two across."""
    frames = np.linalg.svd((ends[:, 1] - ends[:, 0])[:, None])[2]
    frames[:, 0] *= np.where(np.einsum("ci,ci->c", frames[:, 0], ends[:, 1] - ends[:, 0]) < 0, -1, 1)[:, None]
    return frames


def _capsule_wires(ends: Floats, radii: Floats) -> Floats:
    """Return (C, lines, 2, 3): for each capsule a ring at either end and two outlines."""
    frames, angles = capsule_axes(ends), np.linspace(0, 2 * np.pi, 17)
    cos, sin, zero = np.cos(angles), np.sin(angles), np.zeros(17)
    half = np.r_[0:9, 8:17, 0]  # a circle cut in two, to be pulled apart
    ring = np.column_stack([zero, cos, sin])
    loops = [(ring, np.zeros(17, int)), (ring, np.ones(17, int))]
    loops += [
        (np.column_stack(axes)[half], np.r_[[1] * 9, [0] * 9, 1])
        for axes in ((sin, cos, zero), (sin, zero, cos))
    ]
    wires = [ends[:, end] + radii[:, None, None] * (offsets @ frames) for offsets, end in loops]
    return np.concatenate([np.stack([wire[:, :-1], wire[:, 1:]], axis=2) for wire in wires], axis=1)


def posed_capsule_lines(scene: bpy.types.Scene) -> list[Floats]:
    """Return the capsules' lines in world space, as the character stands now."""
    armature: Any = scene.objects.get(drawing.character)
    lines = []
    for name, local in drawing.capsules.items() if armature and armature.pose else ():
        if bone := armature.pose.bones.get(name):
            matrix = np.array(armature.matrix_world @ bone.matrix)
            lines.append(local @ matrix[:3, :3].T + matrix[:3, 3])
    return lines


def grasp_lines(scene: bpy.types.Scene) -> dict[str, Floats]:
    """Return the grasps' lines in world space, where their object is now."""
    obj: Any = scene.objects.get(drawing.grasped)
    if obj is None:
        return {}
    matrix = np.array(obj.matrix_world)
    return {kind: lines @ matrix[:3, :3].T + matrix[:3, 3] for kind, lines in drawing.grasps.items()}


def _in_world(lines: list[Floats]) -> list[Floats]:
    return [each @ drawing.to_world[:3, :3].T for each in lines]


def _draw() -> None:
    context: Any = bpy.context
    if not context.space_data.overlay.show_overlays:
        return
    settings = context.scene.motionwright
    layers = [
        (posed_capsule_lines(context.scene) if settings.show_capsules else [], _CAPSULES, 1.0, "LESS_EQUAL"),
        (_in_world(drawing.paths) if settings.show_path else [], _PATH, 3.0, "NONE"),
        (_in_world(drawing.blocker[1:]) if settings.show_path else [], _BLOCKER, 2.0, "LESS_EQUAL"),
        (_in_world(drawing.blocker[:1]) if settings.show_path else [], _BLOCKER, 3.0, "NONE"),
        (_in_world(drawing.furthest) if settings.show_path else [], _FURTHEST, 1.5, "LESS_EQUAL"),
        (
            [drawing.surfaces] if drawing.surfaces is not None else [],
            _HOLDS["load_bearing"],
            1.5,
            "LESS_EQUAL",
        ),
        *(([lines], _HOLDS[use], 5.0, "LESS_EQUAL") for use, lines in drawing.holds.items()),
        *(([lines], _GRASPS[kind], 1.5, "LESS_EQUAL") for kind, lines in grasp_lines(context.scene).items()),
    ]
    draw_lines(layers)


def draw_lines(layers: Sequence[tuple[list[Floats], tuple[float, ...], float, Any]]) -> None:
    """Draw layers of world-space lines, each with its colour, its width in pixels and its depth test."""
    import gpu
    from gpu_extras.batch import batch_for_shader

    context: Any = bpy.context
    shader = gpu.shader.from_builtin("POLYLINE_UNIFORM_COLOR")
    gpu.state.blend_set("ALPHA")
    for lines, colour, width, depth_test in layers:
        if sum(map(len, lines)):
            gpu.state.depth_test_set(depth_test)
            shader.bind()
            shader.uniform_float("viewportSize", (context.region.width, context.region.height))
            shader.uniform_float("lineWidth", width)
            shader.uniform_float("color", colour)
            points: Any = np.concatenate(lines).reshape(-1, 3).astype(np.float32)
            batch_for_shader(shader, "LINES", {"pos": points}).draw(shader)
    gpu.state.depth_test_set("NONE")
    gpu.state.blend_set("NONE")


def register() -> None:
    bpy.app.handlers.load_pre.append(clear)
    bpy.app.handlers.undo_post.append(forget_outcome)
    if not bpy.app.background:
        _handlers.append(bpy.types.SpaceView3D.draw_handler_add(_draw, (), "WINDOW", "POST_VIEW"))


def unregister() -> None:
    bpy.app.handlers.load_pre.remove(clear)
    bpy.app.handlers.undo_post.remove(forget_outcome)
    while _handlers:
        bpy.types.SpaceView3D.draw_handler_remove(_handlers.pop(), "WINDOW")
    clear()
