"""Make the data-blocks of a crowd, and fill their attributes from arrays."""

from contextlib import ExitStack
from typing import Any, TypeVar

import bpy
import numpy as np

from ...planning_core.arrays import Floats
from ..meshes import fetch
from .copies import remove_all
from .nodes import Tree

Block = TypeVar("Block")
# For each type of attribute: the name of its values, their width and their type.
_LAYOUTS = {
    "FLOAT": ("value", 1, np.float32),
    "INT": ("value", 1, np.int32),
    "FLOAT_VECTOR": ("vector", 3, np.float32),
    "FLOAT4X4": ("value", 16, np.float32),
}


class Blocks:
    """Makes data-blocks whose names begin alike, and that `undo` removes."""

    def __init__(self, name: str, undo: ExitStack) -> None:
        self._name, self._made = name, list[Any]()
        undo.callback(remove_all, self._made)

    def own(self, block: Block) -> Block:
        self._made.append(block)
        return block

    def named(self, role: str) -> str:
        return f"{self._name} {role}".rstrip()

    def tree(self, role: str) -> Tree:
        tree = Tree(self.named(role))
        self.own(tree.group)
        return tree

    def holder(self, role: str, mesh: Any = None, points: int = 0) -> Any:
        """Return an object in no collection, with a mesh of its own or a new one of loose points."""
        if mesh is None:
            mesh = self.own(bpy.data.meshes.new(""))
            mesh.vertices.add(points)
        mesh.name = self.named(role)
        return self.own(bpy.data.objects.new(self.named(role), mesh))


def store(mesh: Any, name: str, kind: str, values: Floats, domain: str = "POINT") -> None:
    attribute = mesh.attributes.get(name) or mesh.attributes.new(name, kind, domain)
    field, _, dtype = _LAYOUTS[kind]
    attribute.data.foreach_set(field, np.ascontiguousarray(values, dtype).ravel())


def load(mesh: Any, name: str) -> Floats:
    """Return an attribute as (N, width)."""
    attribute = mesh.attributes[name]
    return fetch(attribute.data, *_LAYOUTS[attribute.data_type])
