"""Where a hand or a tool can touch a surface. Winding cannot be trusted, so its sides are probed."""

import numpy as np

from ..arrays import Floats
from ..errors import PlanningError
from ..fields import Target
from .rotations import unit
from .world import World

SLIGHTLY_INSIDE = 0.005  # an adult's metres; a target that is no deeper in a solid means its surface


def refuse_buried(world: World, target: Target, outside: Floats, scale: float) -> bool:
    """Raise PlanningError if a target is deep in a solid, and else tell whether it is just inside one.

    `outside` is a point that is known to be in the open.
    """
    point = target.position
    solid = world.encloser(point, outside)
    if solid and world.nearest(point, point, SLIGHTLY_INSIDE * scale).triangles[0] < 0:
        raise PlanningError(
            f'The target {target.name} is buried inside "{solid}". Move it out, or make that the target.',
            "target",
            solid,
            point,
        )
    return bool(solid)


def near_surface(
    world: World, target: Target, outside: Floats, scale: float, within: float
) -> tuple[Floats, Floats, float] | None:
    """Return the nearest point of a surface, the (K, 3) normals of its open sides, and the target's height.

    None if there is no surface `within` so many of an adult's metres. Raises as `refuse_buried` does.
    """
    point, is_inside = target.position, refuse_buried(world, target, outside, scale)
    (distance,), (triangle,), (surface,) = world.nearest(point, point, within * scale)
    if triangle < 0:
        return None
    if not is_inside and distance >= 1e-4 * scale:
        return surface, unit(point - surface)[None], float(distance)
    outwards = np.outer([1, -1], world.normals(triangle))
    probes = surface + 2 * SLIGHTLY_INSIDE * scale * outwards
    is_open = [world.encloser(probe, outside) is None for probe in probes]
    return surface, outwards[is_open] if any(is_open) else outwards, 0.0
