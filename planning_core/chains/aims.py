"""Turn a target into the places where a chain's working point may end."""

from typing import NamedTuple

import numpy as np

from ..arrays import Floats
from ..errors import PlanningError, spell_length
from ..fields import Target
from ..geometry.rotations import inner, norm, unit
from ..geometry.sampling import scattered
from ..geometry.touch import SLIGHTLY_INSIDE, near_surface
from ..geometry.world import World
from .mechanism import Mechanism

# In an adult's metres.
STANDOFF = 0.0015
_NEAR_SURFACE = 0.05
_SURFACE_SAMPLES, _SURFACE_OPTIONS = 600, 60


class Aim(NamedTuple):
    """K alternative places for the working point, the best first, in world space."""

    positions: Floats  # (K, 3)
    outwards: Floats | None = None  # (K, 3) normals of the surface under each, if one is near
    height: float = 0.0  # above that surface
    surface: World | None = None  # the target alone, if any place on it will do


def aim_for(mechanism: Mechanism, target: Target, rng: np.random.Generator) -> Aim:
    """Return where to go.

    Raises:
        PlanningError: The target is buried in a solid, or farther away than the chain is long.
    """
    aim = _aim_at_surface(mechanism, target, rng) if target.obstacle else _aim_at_point(mechanism, target)
    shortfall = float(norm(aim.positions - mechanism.root).min()) - mechanism.length
    if shortfall > SLIGHTLY_INSIDE * mechanism.body.scale:
        raise PlanningError(
            f'The target is out of reach of "{mechanism.body.tip_name}" by at least '
            f"{spell_length(shortfall)}. Move it closer, or raise chain_length.",
            "target",
            point=target.position,
            closest=shortfall,
        )
    return aim


def _aim_at_point(mechanism: Mechanism, target: Target) -> Aim:
    scale = mechanism.body.scale
    # The first joint may be sunk into whatever the rig is mounted on; the middle of a capsule is not.
    outside = mechanism.body.capsule_ends(mechanism.pose)[
        mechanism.clearances(mechanism.start).argmax()
    ].mean(0)
    if not (near := near_surface(mechanism.world, target, outside, scale, _NEAR_SURFACE)):
        return Aim(target.position[None])
    surface, outwards, distance = near
    height = max(distance, STANDOFF * scale)
    return Aim(surface + height * outwards, outwards, height)


def _aim_at_surface(mechanism: Mechanism, target: Target, rng: np.random.Generator) -> Aim:
    """Offer places on an object's outside: near its middle if it is small, and facing the chain."""
    world, scale, root = mechanism.world, mechanism.body.scale, mechanism.root
    surface = World(each for each in world.obstacles if each.name == target.obstacle)
    triangles = np.concatenate([each.triangles for each in surface.obstacles])
    points, normals = scattered(triangles, _SURFACE_SAMPLES, rng)
    # Hardly any of those lie within reach on a floor or a wall, so add the places nearest to the chain.
    tip = mechanism.tips(mechanism.start)[0]
    probes = np.vstack([root, tip, tip + 0.3 * mechanism.length * rng.normal(size=(_SURFACE_OPTIONS, 3))])
    nearest = surface.nearest(probes, probes, np.inf)
    points = np.tile(np.vstack([points, nearest.points]), (2, 1))
    normals = np.vstack([normals, surface.normals(nearest.triangles)])
    outwards = np.vstack([normals, -normals])

    low, high = triangles.min((0, 1)), triangles.max((0, 1))
    size = float(norm(high - low))
    middle = 0.5 * (low + high) if size < 0.6 * mechanism.length else nearest.points[1]
    # Winding cannot be trusted, so an outside is a side with some room, and open to the air.
    lifted = points + 1e-3 * scale * outwards
    cramped = world.crossings(lifted, points + 0.04 * scale * outwards).triangles >= 0
    hollow = surface.crossings(lifted, points + size * outwards).triangles >= 0
    costs = norm(points - middle) / mechanism.length + cramped + 0.5 * hollow
    costs += 0.1 * inner(outwards, unit(points - root) + unit(points - tip))
    costs += 10 * np.maximum(norm(points - root) / mechanism.length - 1, 0)
    best = np.argsort(costs)[:_SURFACE_OPTIONS]
    return Aim(points[best] + STANDOFF * scale * outwards[best], outwards[best], STANDOFF * scale, surface)
