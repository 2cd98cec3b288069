"""Turn the instances of baked crowds into Passers, from their trails and without reading a triangle."""

from collections.abc import Collection
from math import ceil

import bpy
import numpy as np

from ...planning_core.arrays import Floats
from ...planning_core.geometry.rotations import transform
from ...planning_core.navigation.ground import Passer
from ..obstacles import obstacle_filters
from ..options import Options
from ..scene import rendered_objects, world_matrix
from ..units import metres_per_unit
from . import records
from .instances import read_shown, read_trails

_RATE = 6  # samples a second


def as_placed(points: bpy.types.Object, positions: Floats) -> Floats:
    """Take stored positions to where they are seen, in metres, since the user may have moved the object."""
    matrix = np.array(world_matrix(points, bpy.context.evaluated_depsgraph_get()), float)
    matrix[:3, 3] *= metres_per_unit(bpy.context.scene)
    return transform(matrix, positions.astype(float))


def crowd_passers(
    names: Collection[str], options: Options, start: int, seconds: float, fps: float
) -> list[Passer]:
    """Cover those of some objects that are the points of a crowd, if they count as obstacles."""
    scene, passers = bpy.context.scene, []
    found = [obj for obj in records.all_points(scene) if obj.name in names]
    if not found:
        return []
    counts = obstacle_filters([], options.include, options.exclude, crowds=True)[1]
    rendered = set(rendered_objects(bpy.context.evaluated_depsgraph_get()))
    step = max(round(fps / _RATE), 1)
    looks = step * np.arange(max(ceil(seconds * fps / step), 1) + 1)
    for obj in (each for each in found if each in rendered and counts((each,))):
        crowd = records.holding(scene, obj)
        assert crowd
        (trails, first), facts = read_trails(obj), records.facts_of(crowd)
        # Its armatures are followed like any other character, since they may have been edited.
        agents = np.flatnonzero(read_shown(obj))
        if not len(agents):
            continue
        frames = (start - first + looks).clip(0, trails.frames - 1)
        positions, groups = as_placed(obj, trails.positions[np.ix_(frames, agents)]), trails.groups[agents]
        heights = np.array([each["height"] for each in facts["groups"]])[groups] * trails.sizes[agents]
        bottoms = (
            positions[..., 2] - 0.5 * heights * np.array([each["flies"] for each in facts["groups"]])[groups]
        )
        radii = trails.radii[agents] * (frames[:, None] < trails.ends[agents])
        passers.append(
            Passer(
                obj.name,
                looks / fps,
                positions[..., :2].copy(),
                radii,
                np.stack([bottoms, bottoms + heights], -1),
            )
        )
    return passers
