"""Bulk reads of Blender data into arrays, and a cache for what is computed from them."""

from collections.abc import Callable, Sequence
from typing import Any, Generic, TypeVar

import numpy as np
from mathutils import Matrix

from ..planning_core.arrays import Floats

Value = TypeVar("Value")


def fetch(collection: Any, attribute: str, width: int, dtype: type) -> Floats:
    """Read one attribute of all items as (N, width). `dtype` must be Blender's own, or this is slow."""
    values: Floats = np.empty((len(collection), width), dtype)
    collection.foreach_get(attribute, values.ravel())
    return values


def world_vertices(mesh: Any, matrix: Matrix) -> Floats:
    """Return (V, 3) vertices in double precision, which keeps a set far from the origin exact."""
    if not len(mesh.vertices):
        return np.empty((0, 3))
    transform = np.array(matrix)
    return (
        fetch(mesh.attributes["position"].data, "vector", 3, np.float32) @ transform[:3, :3].T
        + transform[:3, 3]
    )


def world_triangles(mesh: Any, matrix: Matrix) -> Floats:
    """Return (T, 3, 3) triangles."""
    corners = fetch(mesh.loop_triangles, "loops", 3, np.int32)
    if not len(corners):
        return np.empty((0, 3, 3))
    return world_vertices(mesh, matrix)[
        fetch(mesh.attributes[".corner_vert"].data, "value", 1, np.int32)[corners, 0]
    ]


class Memo(Generic[Value]):
    """Remembers the last few results by the content of their inputs.

    Comparing content needs no change handlers, so it is right in scripts, after undo and across files.
    """

    def __init__(self, size: int) -> None:
        self._size = size
        self._entries: list[tuple[Sequence[Any], Value]] = []

    def get(self, key: Sequence[Any], compute: Callable[[], Value]) -> Value:
        """Return the result for a sequence of arrays and plain values, computing it if it is new."""
        for stored, value in self._entries:
            if len(stored) == len(key) and all(
                np.array_equal(a, b) for a, b in zip(stored, key, strict=True)
            ):
                return value
        del self._entries[self._size - 1 :]
        self._entries.insert(0, (key, compute()))
        return self._entries[0][1]
