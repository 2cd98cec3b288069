"""Bulk reads of Blender data into arrays, and a cache for what is computed from them."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from typing import Any, Generic, TypeVar

import bpy
import numpy as np
from mathutils import Matrix

from ..planning_core.arrays import Floats, Ints
from ..planning_core.errors import InputError
from ..planning_core.progress import Steps

Value = TypeVar("Value")


def fetch(collection: Any, attribute: str, width: int, dtype: type) -> Floats:
    """Read one attribute of all items as (N, width). `dtype` must be Blender's own, or this is slow."""
    values: Floats = np.empty((len(collection), width), dtype)
    collection.foreach_get(attribute, values.ravel())
    return values


def local_vertices(mesh: Any) -> Floats:
    """Return (V, 3) vertices in Blender's single precision."""
    if mesh.is_editmode or not len(mesh.vertices):  # then it has no attributes, which are the fast way
        return fetch(mesh.vertices, "co", 3, np.float32)
    return fetch(mesh.attributes["position"].data, "vector", 3, np.float32)


def world_vertices(mesh: Any, matrix: Matrix) -> Floats:
    """Return (V, 3) vertices in double precision, which keeps a set far from the origin exact."""
    transform = np.array(matrix, float)  # from Blender 5 on, the default is single precision
    return local_vertices(mesh) @ transform[:3, :3].T + transform[:3, 3]


def triangle_count(mesh: Any) -> int:
    """Count a mesh's triangles without making them."""
    return len(mesh.loops) - 2 * len(mesh.polygons)


def triangle_vertices(mesh: Any) -> Ints:
    """Return (T, 3) indices of vertices, for a mesh that has faces."""
    if mesh.is_editmode:
        return fetch(mesh.loop_triangles, "vertices", 3, np.int32)
    corners = fetch(mesh.loop_triangles, "loops", 3, np.int32)
    return fetch(mesh.attributes[".corner_vert"].data, "value", 1, np.int32).ravel()[corners]


class Memo(Generic[Value]):
    """Remembers the last few results by the content of their inputs.

    Comparing content needs no change handlers, so it is right in scripts, after undo and across files.
    """

    def __init__(self, size: int) -> None:
        self._size = size
        self._entries: list[tuple[Sequence[Any], Value]] = []

    def get(self, key: Sequence[Any], compute: Callable[[], Value]) -> Value:
        """Return the result for a sequence of arrays and plain values, computing it if it is new."""
        for value in self._recall(key):
            return value
        return self._keep(key, compute())

    def steps(self, key: Sequence[Any], work: Callable[[], Steps[Value]]) -> Steps[Value]:
        """Likewise for work that takes steps. A result that is known takes none."""
        for value in self._recall(key):
            return value
        return self._keep(key, (yield from work()))

    def _recall(self, key: Sequence[Any]) -> Iterator[Value]:
        """Yield the result if it is known. If not, free the memory of the oldest for it."""
        for stored, value in self._entries:
            if len(stored) == len(key) and all(map(np.array_equal, stored, key)):
                yield value
                return
        del self._entries[self._size - 1 :]

    def _keep(self, key: Sequence[Any], value: Value) -> Value:
        self._entries.insert(0, (key, value))
        return value


def curve_line(obj: Any) -> Floats:
    """Return the (K, 3) middle line of a curve's longest spline in its own space, without any bevel."""
    with ExitStack() as undo:
        undo.callback(bpy.data.curves.remove, curve := obj.data.copy())
        undo.callback(bpy.data.objects.remove, bare := bpy.data.objects.new("Line", curve))
        curve.dimensions, curve.bevel_mode = "3D", "ROUND"
        curve.bevel_depth = curve.extrude = curve.offset = 0
        for spline in sorted(curve.splines, key=lambda each: each.calc_length())[:-1]:
            curve.splines.remove(spline)
        mesh = bare.to_mesh()
        points = local_vertices(mesh).astype(float) if mesh else np.zeros((0, 3))
        if len(points) < 2 or not np.ptp(points, axis=0).any():
            raise InputError(f'The curve "{obj.name}" has no length. Give it two points or more.')
        return np.vstack([points, points[:1]]) if curve.splines[0].use_cyclic_u else points
