"""Node trees that make all of a character's poses from one copy of each of its meshes."""

from typing import Any

import numpy as np

from ...planning_core.arrays import Floats, Ints
from ...planning_core.crowds.cycles.animals import Shapes
from ...planning_core.geometry.rigid import level
from .blocks import Blocks, store
from .nodes import Tree


def skinned(
    parts: list[Any], skins: list[tuple[Floats, Ints, Floats]], matrices: Floats, blocks: Blocks
) -> Any:
    """Pose by linear blending of (K, J, 4, 4) matrices."""
    used = np.unique(np.concatenate([joints.ravel() for _, joints, _ in skins]))
    # Single precision must not suffer from how far off the character stood.
    centre = np.vstack([each[0] for each in skins]).mean(0)
    matrices = matrices[:, used] @ level(0.0, centre)
    library = blocks.holder("Poses", points=matrices[..., 0, 0].size)
    store(library.data, "matrix", "FLOAT4X4", matrices.swapaxes(-1, -2))
    poser = _Poser(blocks.tree("Poses"))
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
    poser.finish(library, len(matrices))
    return library


def morphed(parts: list[Any], starts: Ints, shapes: Shapes, blocks: Blocks) -> Any:
    library, poser = blocks.holder("Poses", points=max(shapes.amounts.size, 1)), _Poser(blocks.tree("Poses"))
    store(library.data, "amount", "FLOAT", shapes.amounts if shapes.amounts.size else np.zeros(1))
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
    poser.finish(library, len(shapes.amounts))
    return library


class _Poser:
    """A loop of nodes that adds one pose in each round.

    Attributes:
        number: The socket that counts the rounds.
    """

    def __init__(self, tree: Tree) -> None:
        self.tree, self._parts = tree, list[Any]()
        self._begin, self._end = tree.add("GeometryNodeRepeatInput"), tree.add("GeometryNodeRepeatOutput")
        self._begin.pair_with_output(self._end)
        self._end.repeat_items.clear()
        for kind, name in (("GEOMETRY", "Poses"), ("INT", "Number")):
            self._end.repeat_items.new(kind, name)
        self.number = self._begin.outputs["Number"]

    def place(self, part: Any, positions: Any) -> None:
        tree = self.tree
        self._parts.append(
            tree.out("GeometryNodeSetPosition", {"Geometry": tree.geometry_of(part), "Position": positions})
        )

    def finish(self, library: Any, count: int) -> None:
        tree, begin, end = self.tree, self._begin, self._end
        # Joining the meshes themselves would mix up their UV maps, and lose custom normals.
        parts = [tree.instance(each) for each in self._parts] if len(self._parts) > 1 else self._parts
        inputs = {"Geometry": tree.instance(tree.joined(parts)), "Name": "pose", "Value": self.number}
        pose = tree.out("GeometryNodeStoreNamedAttribute", inputs, data_type="INT", domain="INSTANCE")
        tree.feed(begin.inputs[0], count)
        tree.feed(end.inputs["Poses"], tree.joined([begin.outputs["Poses"], pose]))
        tree.feed(end.inputs["Number"], tree.math("ADD", self.number, 1))
        inputs = {"Geometry": end.outputs["Poses"], "Sort Weight": tree.attribute("pose", "INT")}
        tree.finish(tree.out("GeometryNodeSortElements", inputs, domain="INSTANCE"), library, "Poses")
