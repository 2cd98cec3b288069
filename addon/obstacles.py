"""Read a scene into a World."""

import functools
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain, groupby
from typing import Any

import bpy
import numpy as np
from mathutils import Matrix

from ..planning_core.arrays import Floats, Ints
from ..planning_core.errors import InputError, suggest
from ..planning_core.geometry.world import Obstacle, World
from .meshes import Memo, local_vertices, triangle_count, triangle_vertices
from .render_state import as_rendered
from .scene import Lineage, PlacedMesh, carriers_of, is_crowd, rendered_meshes
from .slicing import now_or_later

MOST_TRIANGLES = 30_000_000

_worlds: Memo[World] = Memo(1)


def read_world(
    armature: bpy.types.Object | None,
    depsgraph: bpy.types.Depsgraph,
    to_plan: Floats | None = None,
    include: str | None = None,
    exclude: str | None = None,
    movers: Sequence[bpy.types.Object] = (),
) -> World:
    """Read every rendered mesh that is not the character. The World is reused until one changes.

    Hidden objects are shown while they are read, so evaluated data fetched before may be stale after.

    Args:
        to_plan: A (4, 4) affine map to apply to all triangles.
        include: The name of the only collection whose objects are obstacles.
        exclude: The name of a collection whose objects are not.
        movers: More objects that are left out, with all that is part of them.

    Raises:
        InputError: A collection is unknown, or there are more than MOST_TRIANGLES.
    """
    may_count, counts = obstacle_filters([*filter(None, [armature]), *movers], include, exclude)
    with as_rendered(depsgraph, may_count):
        shapes = _gather(rendered_meshes(depsgraph, counts))
        vertices = [local_vertices(shape.mesh) for shape in shapes]
        triangles = [triangle_vertices(shape.mesh) for shape in shapes]
    owners = [shape.owners for shape in shapes]
    matrices = _as_array([matrix for shape in shapes for matrix in shape.matrices])
    if to_plan is not None:
        with np.errstate(invalid="ignore"):  # the World names an object that is not finite
            matrices = to_plan @ matrices
    key = ["\0".join(chain.from_iterable(owners)), [len(each) for each in owners], matrices]
    key += [*vertices, *triangles]
    return now_or_later(
        _worlds.steps(key, lambda: World.in_steps(_place(vertices, triangles, owners, matrices)))
    )


def obstacle_filters(
    left_out: Sequence[bpy.types.Object], include: str | None, exclude: str | None, crowds: bool = False
) -> tuple[Callable[[bpy.types.Object], bool], Callable[[Lineage], bool]]:
    """Return a test of whether an object may give an obstacle, and one of whether a mesh is one.

    The instances of `crowds` have too many triangles to be read, and are followed only by their trails.
    """
    included = _members("include", include) if include else None
    excluded = _members("exclude", exclude) if exclude else set()
    owners = set(left_out)

    @functools.cache
    def may_count(obj: bpy.types.Object) -> bool:
        if is_crowd(obj) and not crowds:
            return False
        if included is not None and obj not in included and not _may_instance(obj):
            return False
        return obj not in excluded and owners.isdisjoint(carriers_of(obj))

    def counts(lineage: Lineage) -> bool:
        if included is not None and included.isdisjoint(lineage):
            return False
        return excluded.isdisjoint(lineage) and may_count(lineage[0])

    return may_count, counts


def _members(role: str, name: str) -> set[bpy.types.Object]:
    # A linked collection and its override have the same name.
    found = [each for each in bpy.data.collections if each.name == name]
    if not found:
        hint = suggest(name, bpy.data.collections.keys())
        raise InputError(f'There is no collection "{name}" to {role}.{hint}')
    return {obj for collection in found for obj in collection.all_objects}


def _may_instance(obj: bpy.types.Object) -> bool:
    return obj.is_instancer or any(each.type in ("NODES", "PARTICLE_SYSTEM") for each in obj.modifiers)


@dataclass
class _Shape:
    """A mesh, and all the places where it stands."""

    mesh: Any
    size: int  # in triangles
    owners: list[str] = field(default_factory=list)
    matrices: list[Matrix] = field(default_factory=list)


def _gather(placed: Iterable[PlacedMesh]) -> list[_Shape]:
    """Group by mesh and enforce the limit, before any geometry is read."""
    shapes: dict[Any, _Shape] = {}
    total = 0
    for owner, _, mesh, to_world in placed:
        if (shape := shapes.get(mesh)) is None:
            shape = shapes[mesh] = _Shape(mesh, triangle_count(mesh))
        # Animators make a thing vanish by scaling it to nothing.
        if shape.size and to_world.median_scale != 0:
            shape.owners.append(owner.name)
            shape.matrices.append(to_world)
            if (total := total + shape.size) > MOST_TRIANGLES:
                raise InputError(_too_many(shapes.values()))
    return [shape for shape in shapes.values() if shape.owners]


def _too_many(shapes: Iterable[_Shape]) -> str:
    sizes = Counter[str]()
    for shape in shapes:
        for owner in shape.owners:
            sizes[owner] += shape.size
    name, size = sizes.most_common(1)[0]
    return (
        f'The obstacles exceed the limit of {MOST_TRIANGLES:,} triangles; "{name}" has at least {size:,}. '
        "Exclude a collection of distant or dense objects, or include only a collection of near ones."
    )


def _as_array(matrices: list[Matrix]) -> Floats:
    values = chain.from_iterable(row[:] for matrix in matrices for row in matrix[:])
    return np.fromiter(values, float, 16 * len(matrices)).reshape(-1, 4, 4)


def _place(
    vertices: list[Floats], triangles: list[Ints], owners: list[list[str]], matrices: Floats
) -> Iterator[Obstacle]:
    """Yield an obstacle for each mesh and owner, with all of the owner's copies of that mesh."""
    first = 0
    for points, corners, names in zip(vertices, triangles, owners, strict=True):
        maps = matrices[first : (first := first + len(names))]
        with np.errstate(invalid="ignore"):
            moved = points @ maps[:, :3, :3].swapaxes(1, 2) + maps[:, None, :3, 3]
        copies, start = moved.take(corners, axis=1), 0
        for name, run in groupby(names):
            yield Obstacle(name, copies[start : (start := start + len(list(run)))].reshape(-1, 3, 3))
