"""Put a crowd's agents at their starts, clear of the scene and of each other."""

import math

import numpy as np
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from ..arrays import Floats, Ints
from ..errors import PlanningError
from ..geometry.rotations import UP, norm, transform
from ..progress import Progress, Steps
from . import agents as ag
from .areas import along, nodes_of, spaced_out
from .flow import distances_to, islands_of
from .groups import Place
from .situation import Situation

_SPACINGS = (4.5, 3.6, 2.9, 2.5, 2.3, 2.0)  # radii, from centre to centre. The widest that fits is taken.
_IN_ROWS = 2.4  # below which points are taken row by row, since random ones would leave holes
_SPEED_SPREAD, _SIZE_SPREAD = 0.19, 0.05  # standard deviations in a street; Weidmann has 0.26 of 1.34 m/s
_HUBS = 64  # points by which spaces in the air are told apart
_SHAPING, _PLACING = 100, 101  # purposes of random draws


def shape_agents(situation: Situation, group: int) -> tuple[Floats, Ints]:
    """Give a group's agents their sizes and speeds. Returns those sizes, and which character each is."""
    own, rows, agents = situation.groups[group], situation.rows(group), situation.agents
    random = situation.random(group, _SHAPING)
    sizes, speeds = 1 + own.variety * np.array([[_SIZE_SPREAD], [_SPEED_SPREAD]]) * random.normal(
        size=(2, own.count)
    ).clip(-2, 2)
    agents.groups[rows], agents.speeds[rows] = group, own.speed * speeds
    agents.radii[rows], agents.heights[rows] = own.radius * sizes, own.height * sizes
    return sizes, random.permutation(own.count) % own.looks


def scatter(situation: Situation, group: int) -> Steps[None]:
    """Place one group, after those before it.

    Raises:
        PlanningError: Its start has no ground, or too little room.
    """
    yield (progress := Progress("Scattering", 0.1))
    own, rows, agents = situation.groups[group], situation.rows(group), situation.agents
    random, radius = situation.random(group, _PLACING), float(agents.radii[rows].max())
    nodes = None if own.flies else _ground(situation, group, radius, random)
    points = (
        open_air(situation, own.start, own.count, radius, random)
        if nodes is None
        else situation.floor.places[nodes]
    )
    points, free = points.astype(float), _is_free(situation, points, radius)
    for other in range(group):
        free &= _is_apart(situation, group, other, points)
    earlier, chosen = agents.positions[: rows.start], np.zeros(0, int)
    for spacing in _SPACINGS:
        yield progress
        if spacing < _IN_ROWS:
            order = np.lexsort(points.T)
            points, free, nodes = points[order], free[order], None if nodes is None else nodes[order]
        gap = spacing * radius
        chosen = np.flatnonzero(free)[
            spaced_out(points[free], gap, own.count * (1 + (spacing < _IN_ROWS)), earlier)
        ]
        if len(chosen) >= own.count:
            chosen = random.permutation(chosen)[: own.count]
            break
    else:
        raise PlanningError(
            f"The start {own.start.name} has room for about {len(chosen):,} of the {own.count:,} agents of "
            f'"{own.name}". Make it larger, or lower the count.',
            "start",
            point=own.start.centre() * situation.scenery.scale,
        )
    if nodes is not None:
        chosen = chosen[np.argsort(nodes[chosen])]  # neighbours then lie together in memory
        agents.nodes[rows] = nodes[chosen]
    agents.positions[rows] = points[chosen]


def _is_apart(situation: Situation, group: int, other: int, points: Floats) -> Ints:
    """Tell at which points an agent of one group touches none of another, whatever their sizes."""
    agents, own, theirs = situation.agents, situation.rows(group), situation.rows(other)
    gap, taken = agents.radii[own].max() + agents.radii[theirs].max(), agents.positions[theirs]
    flies = situation.groups[group].flies
    if flies != situation.groups[other].flies:  # one that walks is as good as a pile of balls
        levels = np.linspace(0, agents.heights[theirs if flies else own].max(), 9) * (1 if flies else -1)
        taken, gap = (taken[:, None] + levels[:, None] * UP).reshape(-1, 3), math.hypot(gap, levels[1])
    return KDTree(taken).query(points, distance_upper_bound=gap)[0] >= gap


def _is_free(situation: Situation, points: Floats, radius: float) -> Ints:
    free = np.ones(len(points), bool)
    for disc in situation.discs[situation.discs[:, ag.DISC_RADIUS] > 0]:
        is_level = (points[:, 2] < disc[ag.DISC_TOP]) & (points[:, 2] + 2 > disc[ag.DISC_BOTTOM])
        free &= ~is_level | (norm(points[:, :2] - disc[:2]) > disc[ag.DISC_RADIUS] + 2 * radius)
    return free


def _ground(situation: Situation, group: int, radius: float, random: np.random.Generator) -> Ints:
    """Return nodes to choose from, in the order in which they are tried."""
    own, floor = situation.groups[group], situation.floor
    nodes = nodes_of(floor, own.start, radius)
    if not len(nodes):
        raise PlanningError(
            f'There is no ground to stand on at {own.start.name}, the start of "{own.name}". '
            "Put it on a rendered mesh, with room above.",
            "start",
            point=own.start.centre() * situation.scenery.scale,
        )
    if len(nodes) == 1 or own.start.shape == "line":  # they gather round it, as far as they must
        lengths = distances_to(floor, nodes, radius, 6 * radius * own.count**0.5 + 3)
        nodes = np.flatnonzero(np.isfinite(lengths))
        nodes = nodes[
            np.argsort(
                lengths[nodes] * (1 + 0.1 * random.random(len(nodes))) + 0.05 * random.random(len(nodes))
            )
        ]
    else:
        nodes = random.permutation(_open_ground(situation, nodes, radius))
    return nodes[floor.clearances[nodes] >= radius]


def _open_ground(situation: Situation, nodes: Ints, radius: float) -> Ints:
    """Leave out the tops of tables and the insides of boxes: all that is cut off from most of the rest."""
    islands = islands_of(situation.floor, nodes, radius)[nodes]
    return nodes[islands == np.bincount(islands).argmax()]


def open_air(
    situation: Situation, place: Place, count: int, radius: float, random: np.random.Generator
) -> Floats:
    """Return points of a Place, to choose some from, at which a flier is in the open."""
    spread, scenery = radius * (3 * count ** (1 / 3) + 1), situation.scenery
    points = _within(place, 40 * count + 200, spread, random)
    if place.shape in ("box", "ball") and np.ptp(place.corners[:, 2]) < 4 * radius:  # it marks an area
        points[:, 2] += spread * random.uniform(-0.5, 0.5, len(points))
    points = points[scenery.clear(points, points, 1.1 * radius)]
    if not scenery.world.obstacles or not len(points):
        return points
    # The open is the largest space whose points see each other, and not the inside of a rock. The higher
    # space counts for more, since one that is as large may lie under the ground.
    hubs = points[:: len(points) // _HUBS + 1]
    spaces = connected_components(~scenery.cast(hubs[:, None], hubs).found, directed=False)[1]
    heights = (hubs[:, 2] - hubs[:, 2].min()) / (np.ptp(hubs[:, 2]) + 1e-9)
    is_hidden = np.ones(len(points), bool)
    for hub in hubs[spaces == np.bincount(spaces, 0.1 + heights).argmax()]:
        is_hidden[is_hidden] = scenery.cast(points[is_hidden], hub).found
    return points[~is_hidden]


def _within(place: Place, count: int, spread: float, random: np.random.Generator) -> Floats:
    """Draw points in a volume, or round what has none, the nearest first."""
    cube, ball = random.uniform(-1, 1, (count, 3)), random.normal(size=(count, 3))
    ball *= (random.random(count) ** (1 / 3) / norm(ball))[:, None]
    if place.shape in ("box", "ball"):
        return transform(place.data, cube if place.shape == "box" else ball)
    if place.shape == "surface":
        low, high = place.corners.min(0), place.corners.max(0)
        return 0.5 * (low + high) + cube * np.maximum(0.5 * (high - low), 0.5 * spread)
    middles = random.choice(along(place.data, 0.1), count) if place.shape == "line" else place.data
    return middles + spread * ball[np.argsort(norm(ball))]
