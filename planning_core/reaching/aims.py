"""Turn a target into the places where a palm may end."""

from dataclasses import dataclass

import numpy as np

from ..arrays import Floats
from ..body.anatomy import LEFT, OUTWARD, RIGHT
from ..body.hands import heel_height
from ..body.whole_body import WholeBody
from ..fields import Target
from ..geometry.rotations import UP, basis, cross, inner, norm, reject, unit
from ..geometry.sampling import scattered
from ..geometry.touch import near_surface, refuse_buried
from ..search.lessons import HANDS
from .task import Reach

# In an adult's metres.
_ON_SURFACE, _NEAR_SURFACE = 0.02, 0.06
_CLASP = 0.035  # half the gap between two palms that share a point
_SURFACE_SAMPLES, _SURFACE_OPTIONS = 600, 40


@dataclass(frozen=True, eq=False)
class Aim:
    """K alternative places for one palm, in world space."""

    side: int
    positions: Floats  # (K, 3)
    normals: Floats | None  # (K, 3) where the palm should face, if that matters
    frame: Floats | None  # (3, 3) columns fingers and palm normal, if the task fixes them
    costs: Floats  # (K,) added to a posture's discomfort
    standoff: float | None  # from the palm's middle to the surface that it presses on, if there is one
    roams: bool = False  # any place on the surface near these will do


def aims_for(whole: WholeBody, task: Reach, sides: tuple[int, ...], rng: np.random.Generator) -> list[Aim]:
    """Return an Aim for each reaching side.

    Raises:
        PlanningError: A target is buried in a solid.
    """
    shared = len(sides) == 2 and task.left_target is None
    aims = []
    for side in sides:
        target = task.left_target if len(sides) == 2 and side == LEFT and task.left_target else task.target
        frame = facing = None
        if shared:
            across = (
                target.rotation[:, 0] if task.orient and target.rotation is not None else whole.axes[:, 0]
            )
            facing = -OUTWARD[side] * across * np.sign(across @ whole.axes[:, 0] or 1)
        if task.orient and target.rotation is not None:
            facing = -target.rotation[:, 2] if facing is None else facing
            frame = basis(target.rotation[:, 1], facing)
        if target.obstacle:
            aims.append(_aim_at_surface(whole, target, side, facing, frame, rng))
        elif facing is not None and shared:
            refuse_buried(whole.space.world, target, whole.arms[side].shoulder, whole.body.scale)
            position = target.position - _CLASP * whole.body.scale * facing
            aims.append(Aim(side, position[None], facing[None], frame, np.zeros(1), None))
        else:
            aims.append(_aim_at_point(whole, target, side, frame))
    return aims


def hand_choices(whole: WholeBody, task: Reach) -> list[tuple[int, ...]]:
    """Return the sets of sides that may do the task, the likeliest first."""
    if task.hand != "auto":
        return [HANDS[task.hand]]
    left, right = (norm(task.target.position - arm.shoulder) for arm in whole.arms)
    return [(LEFT,), (RIGHT,)] if left < right - 0.02 * whole.body.scale else [(RIGHT,), (LEFT,)]


def _standoff(whole: WholeBody, side: int) -> float:
    """A palm is hollow, so its middle stays a little off a surface into which its heel presses a little."""
    body = whole.body
    heel = heel_height(body.skeleton, body.skin, body.anatomy.arms[side], body.hands[side]) / body.scale
    return body.scale * max(float(np.clip(heel - 0.002, 0.001, 0.0042)), heel - 0.008)


def _aim_at_point(whole: WholeBody, target: Target, side: int, frame: Floats | None) -> Aim:
    scale = whole.body.scale
    if not (near := near_surface(whole.space.world, target, whole.arms[side].shoulder, scale, _NEAR_SURFACE)):
        return Aim(side, target.position[None], None, frame, np.zeros(1), None)
    surface, outwards, distance = near
    standoff = _standoff(whole, side) if distance < _ON_SURFACE * scale else None
    height = max(distance, standoff or 0.0)
    return Aim(
        side, surface + height * outwards, -outwards, frame, np.zeros(len(outwards)), standoff and height
    )


def _aim_at_surface(
    whole: WholeBody,
    target: Target,
    side: int,
    facing: Floats | None,
    frame: Floats | None,
    rng: np.random.Generator,
) -> Aim:
    """Offer places on an object's outside: near its middle, and not on its far side."""
    world, scale, shoulder = whole.space.world, whole.body.scale, whole.arms[side].shoulder
    triangles = np.concatenate([each.triangles for each in world.obstacles if each.name == target.obstacle])
    low, high = triangles.min((0, 1)), triangles.max((0, 1))
    middle, size = 0.5 * (low + high), float(norm(high - low))
    if size > 0.8 * scale:  # of a table or a wall, the part at hand is meant
        middle = np.clip(shoulder + scale * (0.4 * whole.axes[:, 1] - 0.3 * UP), low, high)
    points, normals = scattered(triangles, _SURFACE_SAMPLES, rng)
    # On something large, even samples are too far apart; more are dropped on it round the middle.
    probes = middle + 0.2 * scale * rng.normal(size=(_SURFACE_SAMPLES // 4, 3))
    _, rows, dropped = world.nearest(probes, probes, 0.6 * scale)
    on_a_face = (rows >= 0) & (norm(cross(unit(probes - dropped), world.normals(rows))) < 0.01)
    own = [index for index in np.flatnonzero(on_a_face) if world.owner(rows[index]) == target.obstacle]
    normals = np.vstack([normals, world.normals(rows[own])])
    points, outwards = np.tile(np.vstack([points, dropped[own]]), (2, 1)), np.vstack([normals, -normals])

    # Winding cannot be trusted, so an outside is a side with room for a hand, and open to the air.
    lifted = points + 1e-3 * scale * outwards
    cramped = world.crossings(lifted, points + 0.04 * scale * outwards).triangles >= 0
    beyond = world.crossings(lifted, points + size * outwards).triangles
    hollow = np.array([row >= 0 and world.owner(row) == target.obstacle for row in beyond])
    offsets = points - middle
    if facing is None:
        costs = norm(offsets) / scale + norm(reject(offsets, outwards)) / scale
        costs += 0.15 * np.maximum(inner(outwards, unit(points - shoulder)) - 0.2, 0)
        # A palm likes to face the body's midline; facing away from it takes a turned-over arm.
        costs += 0.05 * (1 - OUTWARD[side] * outwards @ whole.axes[:, 0])
    else:
        costs = norm(reject(offsets, facing)) / scale + 1 + outwards @ facing
    costs += cramped + 0.5 * hollow
    best = np.argsort(costs)[: _SURFACE_OPTIONS if facing is None else 4]
    standoff = _standoff(whole, side)
    return Aim(
        side,
        points[best] + standoff * outwards[best],
        -outwards[best],
        frame,
        8 * (costs[best] - costs.min()),
        standoff,
        True,
    )
