"""Node trees that make all of a character's poses from one copy of each of its meshes."""

from typing import Any

import bpy
import numpy as np

from ...planning_core.arrays import Floats, Ints
from ...planning_core.crowds.cycles.animals import Shapes
from ...planning_core.geometry.rigid import level
from ...planning_core.progress import Progress, Steps
from .blocks import Blocks, store

# Blender evaluates an object in one go, so the poses are shared out among several.
_VERTICES_AT_ONCE = 400_000


def skinned(
    parts: list[Any], skins: list[tuple[Floats, Ints, Floats]], matrices: Floats, blocks: Blocks
) -> Any:
    """Pose by linear blending of (K, J, 4, 4) matrices."""
    used = np.unique(np.concatenate([joints.ravel() for _, joints, _ in skins]))
    # Single precision must not suffer from how far off the character stood.
    centre = np.vstack([each[0] for each in skins]).mean(0)
    matrices = matrices[:, used] @ level(0.0, centre)
    poser = _Poser(blocks)
    tree = poser.tree
    for part, (rest, joints, weights) in zip(parts, skins, strict=True):
        store(part.data, "position", "FLOAT_VECTOR", rest - centre)
        total: Any = (0, 0, 0)
        for slot in range(joints.shape[1]):
            joint, weight = f"motionwright_joint_{slot}", f"motionwright_weight_{slot}"
            store(part.data, joint, "INT", np.searchsorted(used, joints[:, slot]))
            store(part.data, weight, "FLOAT", weights[:, slot])
            row = tree.math("MULTIPLY_ADD", poser.number, len(used), tree.attribute(joint, "INT"))
            matrix = tree.sample(tree.source, "matrix", "FLOAT4X4", row)
            moved = tree.out(
                "FunctionNodeTransformPoint", {0: tree.out("GeometryNodeInputPosition"), 1: matrix}
            )
            total = tree.vectors("MULTIPLY_ADD", moved, tree.attribute(weight, "FLOAT"), total)
        poser.place(part, total)
    return poser.library("matrix", "FLOAT4X4", matrices.swapaxes(-1, -2))


def morphed(parts: list[Any], starts: Ints, shapes: Shapes, blocks: Blocks) -> Any:
    poser = _Poser(blocks)
    tree, count = poser.tree, len(shapes.modes)
    total = tree.out("GeometryNodeInputPosition")
    for number in range(count):
        amount = tree.sample(
            tree.source, "amount", "FLOAT", tree.math("MULTIPLY_ADD", poser.number, count, number)
        )
        total = tree.vectors(
            "MULTIPLY_ADD", tree.attribute(f"motionwright_mode_{number}", "FLOAT_VECTOR"), amount, total
        )
    for part, first, end in zip(parts, starts, starts[1:], strict=False):
        store(part.data, "position", "FLOAT_VECTOR", shapes.mean[first:end])
        for number, mode in enumerate(shapes.modes):
            store(part.data, f"motionwright_mode_{number}", "FLOAT_VECTOR", mode[first:end])
        poser.place(part, total)
    return poser.library("amount", "FLOAT", shapes.amounts if count else np.zeros((len(shapes.amounts), 1)))


def switch_on(library: Any, progress: Progress) -> Steps[None]:
    """Have Blender make a library's poses, a batch in each step. Something in the scene must use it."""
    for node in library.modifiers[0].node_group.nodes:
        if node.type == "OBJECT_INFO":
            yield progress
            node.inputs[0].default_value.modifiers[0].show_viewport = True
            bpy.context.view_layer.update()


class _Poser:
    """A loop of nodes that adds one pose in each round.

    Attributes:
        number: The socket that counts the rounds.
    """

    def __init__(self, blocks: Blocks) -> None:
        self.tree = tree = blocks.tree("Pose Batch")
        self._blocks, self._parts, self._vertices = blocks, list[Any](), 0
        self._begin, self._end = tree.add("GeometryNodeRepeatInput"), tree.add("GeometryNodeRepeatOutput")
        self._begin.pair_with_output(self._end)
        self._end.repeat_items.clear()
        for kind, name in (("GEOMETRY", "Poses"), ("INT", "Number")):
            self._end.repeat_items.new(kind, name)
        self.number = self._begin.outputs["Number"]

    def place(self, part: Any, positions: Any) -> None:
        tree = self.tree
        self._vertices += len(part.data.vertices)
        self._parts.append(
            tree.out("GeometryNodeSetPosition", {"Geometry": tree.geometry_of(part), "Position": positions})
        )

    def library(self, attribute: str, kind: str, table: Floats) -> Any:
        """Return an object that has all K poses as instances, once it has been switched on.

        The tree finds a round's rows of the (K, rows, ...) table in an attribute of its own mesh.
        """
        self._close()
        at_once, blocks, batches = _VERTICES_AT_ONCE // max(self._vertices, 1) + 1, self._blocks, []
        for first in range(0, len(table), at_once):
            own = table[first : first + at_once]
            batches.append(batch := blocks.holder("Pose Batch", points=(rows := len(own) * own.shape[1])))
            store(batch.data, attribute, kind, own)
            for name, value in (("first", first), ("count", len(own))):
                store(batch.data, name, "INT", np.full(rows, value))
            modifier = batch.modifiers.new("Poses", "NODES")
            modifier.node_group, modifier.show_viewport = self.tree.group, False
        library, tree = blocks.holder("Poses"), blocks.tree("Poses")
        poses = tree.joined([tree.geometry_of(each) for each in batches])
        inputs = {"Geometry": poses, "Sort Weight": tree.attribute("pose", "INT")}
        tree.finish(tree.out("GeometryNodeSortElements", inputs, domain="INSTANCE"), library, "Poses")
        return library

    def _close(self) -> None:
        tree, begin, end = self.tree, self._begin, self._end
        first, count = (tree.sample(tree.source, name, "INT", 0) for name in ("first", "count"))
        # Joining the meshes themselves would mix up their UV maps, and lose custom normals.
        parts = [tree.instance(each) for each in self._parts] if len(self._parts) > 1 else self._parts
        number = tree.math("ADD", first, self.number)
        inputs = {"Geometry": tree.instance(tree.joined(parts)), "Name": "pose", "Value": number}
        pose = tree.out("GeometryNodeStoreNamedAttribute", inputs, data_type="INT", domain="INSTANCE")
        tree.feed(begin.inputs[0], count)
        tree.feed(end.inputs["Poses"], tree.joined([begin.outputs["Poses"], pose]))
        tree.feed(end.inputs["Number"], tree.math("ADD", self.number, 1))
        tree.add("NodeGroupOutput", {0: end.outputs["Poses"]})
