"""The modifier that shows a crowd at the scene's frame. It keeps no state, and needs no add-on."""

import colorsys
from collections.abc import Sequence
from typing import Any

import bpy

from ..versions import use_nodes
from .blocks import Blocks
from .nodes import Tree

# A dart of radius 1 that points along X.
_MARKER = (1, 0, 0), (-0.7, 0.7, 0), (-0.35, 0, 0), (-0.7, -0.7, 0), (-0.35, 0, 0.9)
_MARKER_FACES = (0, 1, 4), (1, 2, 4), (2, 3, 4), (3, 0, 4), (0, 3, 2, 1)


def marker(group: int, blocks: Blocks) -> Any:
    """Return an object in no scene, in a colour that differs from those of the groups before."""
    obj, material = blocks.holder("Marker"), blocks.own(bpy.data.materials.new(blocks.named("Marker")))
    obj.data.from_pydata(_MARKER, [], _MARKER_FACES)
    colour: Any = (*colorsys.hsv_to_rgb((0.04 + 0.56 * group) % 1, 0.92, 0.85), 1.0)
    shader = next(node for node in use_nodes(material).nodes if node.type == "BSDF_PRINCIPLED")
    material.diffuse_color = shader.inputs["Base Color"].default_value = colour
    obj.data.materials.append(material)
    return obj


def row_width(frames: int, count: int) -> int:
    """Return how many vertices hold one frame. Where each frame begins must be exact in single precision."""
    return count if frames * count <= 2**24 else count + -count % 128


def _rows(tree: Tree, frame: Any, width: int) -> Any:
    """Return each agent's vertex on a frame. Before Blender 4.3 only this node adds whole numbers exactly."""
    is_later = tree.math("SIGN", tree.out("GeometryNodeInputIndex"))
    first = tree.math("MULTIPLY", tree.math("SUBTRACT", 1, is_later), tree.math("MULTIPLY", frame, width))
    return tree.out("GeometryNodeAccumulateField", {0: tree.math("ADD", first, is_later)}, data_type="INT")


def add_playback(
    obj: Any,
    tree: Tree,
    sources: Sequence[Any],
    shape: tuple[int, int],
    start: int,
    metres: float,
    posed: bool,
) -> None:
    """Show each agent as the one of `sources` that its attribute "kind" names.

    Args:
        shape: How many frames and agents the object stores.
        metres: In one of the scene's units.
        posed: The sources are libraries of poses, and not markers.
    """
    frames, count = shape
    agent = tree.out("GeometryNodeInputIndex")
    now = tree.math("SUBTRACT", tree.add("GeometryNodeInputSceneTime").outputs[1], start)
    now = tree.math("MINIMUM", tree.math("MAXIMUM", now, 0), frames - 1)
    share, nearest, width = tree.math("FRACT", now), tree.math("ROUND", now), row_width(frames, count)
    before, after = (_rows(tree, tree.math(each, now), width) for each in ("FLOOR", "CEIL"))

    def own(name: str, kind: str) -> Any:
        return tree.sample(tree.source, name, kind, agent, "EDGE")

    def between(name: str, kind: str) -> Any:
        first, second = (tree.sample(tree.source, name, kind, rows) for rows in (before, after))
        return tree.vectors("MULTIPLY_ADD", tree.vectors("SUBTRACT", second, first), share, first)

    position = between("position", "FLOAT_VECTOR")
    rotation = tree.vectors("MULTIPLY", between("heading", "FLOAT"), (0, 0, 1))
    if posed:
        position = tree.vectors("ADD", position, between("offset", "FLOAT_VECTOR"))
        rotation = tree.vectors("ADD", rotation, between("tilt", "FLOAT_VECTOR"))
    position = tree.vectors("MULTIPLY", position, 3 * (1 / metres,))
    points = tree.out("GeometryNodePoints", {"Count": count})
    points = tree.out("GeometryNodeSetPosition", {"Geometry": points, "Position": position})
    points = tree.out("GeometryNodeSetID", {"Geometry": points, "ID": agent})
    is_there = tree.math("LESS_THAN", nearest, own("end", "INT"))
    shared = {
        "Points": points,
        "Rotation": rotation,
        "Scale": tree.math("DIVIDE", own("size" if posed else "radius", "FLOAT"), metres),
    }
    if posed:
        # A shutter is open round a whole frame, and must see one mesh throughout.
        pose = tree.sample(tree.source, "pose", "INT", _rows(tree, nearest, width))
        shared |= {"Pick Instance": True, "Instance Index": pose}
    kind, shown = own("kind", "INT"), []
    for number, source in enumerate(sources):
        selection = tree.math("MULTIPLY", is_there, tree.math("COMPARE", kind, number, 0.5))
        inputs: Any = shared | {"Selection": selection, "Instance": tree.geometry_of(source)}
        shown.append(tree.out("GeometryNodeInstanceOnPoints", inputs))
    tree.finish(tree.joined(shown), obj, "Crowd")
