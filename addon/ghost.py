"""Draws the live preview: the hand's path and a ghost of the end pose, or a route, and a line of text."""

import functools
import textwrap
from dataclasses import dataclass, field
from typing import Any

import bpy
import numpy as np

from ..planning_core.arrays import Floats, Ints
from . import status
from .overlay import capsule_axes, draw_lines

_CLEAR, _BLOCKED = (0.25, 0.85, 1.0), (1.0, 0.2, 0.15)
_BLOCKED_TEXT = 1.0, 0.65, 0.55  # pure red is hard to read on grey
ROUTE_COLOURS = {
    "walk": ("Blue", _CLEAR),
    "jog": ("Green", (0.3, 1.0, 0.3)),
    "jump": ("Orange", (1.0, 0.5, 0.1)),
    "duck": ("Yellow", (1.0, 0.95, 0.2)),
    "crawl": ("Purple", (0.8, 0.4, 1.0)),
    "wait": ("White", (1.0, 1.0, 1.0)),
}
_OPACITY = 0.55
_ROUND = 10  # corners of a capsule's rings
_LATITUDES = np.radians([-90, -45, 0, 0, 45, 90])
_TEXT_POINTS, _TEXT_LETTERS, _TEXT_LEFT, _TEXT_BOTTOM = 16, 70, 24, 60


@dataclass(frozen=True, eq=False)
class Sight:
    """What the preview shows. Places are in planning space."""

    message: str = ""
    failed: bool = False
    paths: list[Floats] = field(default_factory=list)  # each (F, 3)
    route: dict[str, Floats] = field(default_factory=dict)  # (N, 2, 3) lines, by kind of behaviour
    capsules: tuple[Floats, Floats] | None = None  # (C, 2, 3) ends and (C,) radii
    blocker: list[Floats] = field(default_factory=list)  # (N, 2, 3) lines
    to_world: Floats = field(default_factory=lambda: np.eye(4))


sight = Sight()
_handlers: list[Any] = []


def show(new: Sight) -> None:
    global sight
    before, sight = sight, new
    if new.message != before.message:
        status.redraw("UI", "WINDOW")
    elif new.capsules or new.blocker or new.route:
        status.redraw("WINDOW")


@functools.cache
def _unit_capsule() -> tuple[Floats, Ints, Ints]:
    """Return (V, 3) normals of a capsule along X, the (V,) end that each belongs to, and (T, 3) triangles."""
    latitudes, angles = np.meshgrid(_LATITUDES, 2 * np.pi * np.arange(_ROUND) / _ROUND, indexing="ij")
    normals = [np.sin(latitudes), np.cos(latitudes) * np.cos(angles), np.cos(latitudes) * np.sin(angles)]
    vertices = np.arange(latitudes.size).reshape(latitudes.shape)
    beside = np.roll(vertices, -1, axis=1)
    quads = np.stack([vertices[:-1], beside[:-1], beside[1:], vertices[1:]], axis=-1).reshape(-1, 4)
    ends = (vertices.ravel() >= vertices.size // 2).astype(int)
    return np.stack(normals, axis=-1).reshape(-1, 3), ends, quads[:, [0, 1, 2, 0, 2, 3]].reshape(-1, 3)


def _draw_body(ends: Floats, radii: Floats, colour: tuple[float, ...]) -> None:
    import gpu
    from gpu_extras.batch import batch_for_shader

    unit_normals, own_end, triangles = _unit_capsule()
    normals = unit_normals @ capsule_axes(ends)
    points = (ends[:, own_end] + radii[:, None, None] * normals).reshape(-1, 3) @ sight.to_world[:3, :3].T
    context: Any = bpy.context
    facing = np.abs(normals.reshape(-1, 3) @ np.array(context.region_data.view_matrix)[2, :3])
    colours = np.column_stack([np.outer(0.35 + 0.65 * facing, colour), np.full(len(points), _OPACITY)])
    indices: Any = (triangles + len(own_end) * np.arange(len(ends))[:, None, None]).reshape(-1, 3)
    shader = gpu.shader.from_builtin("SMOOTH_COLOR")
    content: Any = {"pos": points.astype(np.float32), "color": colours.astype(np.float32)}
    batch = batch_for_shader(shader, "TRIS", content, indices=indices.astype(np.int32))
    # Depth is drawn first, so that only the outside of the overlapping capsules shows.
    gpu.state.depth_test_set("LESS_EQUAL")
    gpu.state.blend_set("ALPHA")
    for is_depth in (True, False):
        gpu.state.depth_mask_set(is_depth)
        gpu.state.color_mask_set(*4 * [not is_depth])
        batch.draw(shader)


def _is_wanted() -> bool:
    context: Any = bpy.context
    return bool(sight.message and context.space_data.overlay.show_overlays)


def _draw() -> None:
    if not _is_wanted():
        return
    colour = _BLOCKED if sight.failed else _CLEAR
    if sight.capsules:
        _draw_body(*sight.capsules, colour)
    lines = [np.stack([path[:-1], path[1:]], axis=1) for path in sight.paths] + sight.blocker
    lines = [each @ sight.to_world[:3, :3].T for each in lines]
    draw_lines([(lines, (*colour, 1.0), 2.0 if sight.failed else 4.0, "NONE")])
    for kind, own in sight.route.items():
        _, colour = ROUTE_COLOURS.get(kind, ROUTE_COLOURS["walk"])
        draw_lines([([own @ sight.to_world[:3, :3].T], (*colour, 1.0), 5.0, "NONE")])


def _draw_text() -> None:
    import blf

    if not _is_wanted():
        return
    scale = bpy.context.preferences.system.ui_scale or 1
    blf.size(0, _TEXT_POINTS * scale)
    blf.color(0, *(_BLOCKED_TEXT if sight.failed else _CLEAR), 1)
    blf.enable(0, blf.SHADOW)
    blf.shadow(0, 5, 0, 0, 0, 1)
    for row, line in enumerate(textwrap.wrap(sight.message, _TEXT_LETTERS)[::-1]):
        blf.position(0, _TEXT_LEFT * scale, (_TEXT_BOTTOM + 1.3 * _TEXT_POINTS * row) * scale, 0)
        blf.draw(0, line)
    blf.disable(0, blf.SHADOW)


def register() -> None:
    if not bpy.app.background:
        _handlers.append(bpy.types.SpaceView3D.draw_handler_add(_draw, (), "WINDOW", "POST_VIEW"))
        _handlers.append(bpy.types.SpaceView3D.draw_handler_add(_draw_text, (), "WINDOW", "POST_PIXEL"))


def unregister() -> None:
    while _handlers:
        bpy.types.SpaceView3D.draw_handler_remove(_handlers.pop(), "WINDOW")
