"""What the agents of one group can tell of their surroundings."""

from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from ...arrays import Floats, Ints, Mask
from ...geometry.rotations import norm, transform
from ...geometry.world import Obstacle, World
from .. import agents as ag
from ..areas import along
from ..floor import walk_all
from ..groups import Group, Other, Place
from ..situation import Situation

_SAME_STOREY = 1.0


def spacing(group: Group) -> float:
    """Return how far apart, from centre to centre, its agents like to be."""
    return 3 * group.radius + 0.2 * group.speed


def alarm_range(group: Group) -> float:
    """Return from how far a threat moves a grazing or flocking group."""
    return 10 * group.radius + 3 * group.speed


class Sighting(NamedTuple):
    """For each of N agents, the nearest part of something else."""

    points: Floats  # (N, 3)
    velocities: Floats  # (N, 3)
    radii: Floats  # (N,) round those points
    gaps: Floats  # (N,) between the two surfaces. Infinite if nothing is there.


class Senses:
    """Arrays have a row for each agent of the group. Those of its own state are views."""

    def __init__(self, situation: Situation, group: int) -> None:
        self.situation, self.number, self.group = situation, group, situation.groups[group]
        self.members, rows, agents = situation.members(group), situation.rows(group), situation.agents
        self.positions, self.velocities = agents.positions[rows], agents.velocities[rows]
        self.radii, self.speeds = agents.radii[rows], agents.speeds[rows]
        self.nodes, self.states = agents.nodes[rows], agents.states[rows]
        self.spacing, self.dimensions = spacing(self.group), 3 if self.group.flies else 2
        self.free_axes = np.array([1.0, 1.0, self.group.flies])  # a factor that levels what walks
        self.scale = float(situation.scenery.scale)
        self._shapes: dict[Place, KDTree | World] = {}

    @property
    def extent(self) -> float:
        """The radius that the whole group takes at its spacing."""
        return float(0.65 * self.spacing * self.group.count ** (1 / self.dimensions))

    def reaches(self, rows: Ints, points: Floats, radius: float = 0.0) -> Mask:
        """Tell whether the straight way from each of some agents to its point is free, for that radius."""
        situation, starts = self.situation, self.positions[rows]
        if self.group.flies:
            return situation.scenery.clear(starts, points, radius + 1e-9)
        ends = walk_all(situation.floor, self.nodes[rows], starts, points, radius)
        return (ends >= 0) & (np.abs(situation.floor.places[ends, 2] - points[:, 2]) < _SAME_STOREY)

    def present(self, group: int) -> Ints:
        members = self.situation.members(group)
        return members[self.situation.agents.states[members] != ag.GONE]

    def sight(self, other: Other) -> Sighting:
        """Find the nearest agent of a group, or the nearest point of a Place."""
        count, seconds = len(self.members), self.situation.seconds
        if isinstance(other, Place):
            shift = other.shift(seconds)
            points = self._nearest(other, self.positions - shift) + shift
            velocities = np.tile((other.shift(seconds + ag.STEP) - shift) / ag.STEP, (count, 1))
            return Sighting(points, velocities, np.zeros(count), norm(points - self.positions) - self.radii)
        there = self.present(other)
        if not len(there):
            return Sighting(
                self.positions.copy(), np.zeros((count, 3)), np.zeros(count), np.full(count, np.inf)
            )
        if len(there) == 1:
            return self.sight_agents(there.repeat(count))
        return self.sight_agents(
            there[KDTree(self.situation.agents.positions[there]).query(self.positions)[1]]
        )

    def sight_agents(self, others: Ints) -> Sighting:
        agents = self.situation.agents
        points, radii = agents.positions[others], agents.radii[others]
        gaps = norm(points - self.positions) - radii - self.radii
        return Sighting(points, agents.velocities[others], radii, gaps)

    def _nearest(self, place: Place, points: Floats) -> Floats:
        if place.shape == "point":
            return np.tile(place.data, (len(points), 1))
        if place.shape in ("box", "ball"):
            own = (points - place.data[:3, 3]) @ np.linalg.pinv(place.data[:3, :3]).T
            own = own.clip(-1, 1) if place.shape == "box" else own / np.maximum(norm(own), 1)[:, None]
            return transform(place.data, own)
        if place not in self._shapes:
            is_line = place.shape == "line"
            self._shapes[place] = (
                KDTree(along(place.data, self.group.radius)) if is_line else World([Obstacle("", place.data)])
            )
        shape = self._shapes[place]
        if isinstance(shape, World):
            return shape.nearest(points, points, 1e9).points
        return shape.data[shape.query(points)[1]]


def posts(situation: Situation, others: Ints) -> Floats:
    """Return agents as rows of a table of discs. See `agents.DISC_X`."""
    agents = situation.agents
    positions, radii, flies = agents.positions[others], agents.radii[others], agents.nodes[others] < 0
    bottoms, tops = (
        positions[:, 2] - flies * radii,
        positions[:, 2] + np.where(flies, radii, agents.heights[others]),
    )
    return np.column_stack([positions[:, :2], radii, bottoms, tops, agents.velocities[others, :2]])


def nearest_of(candidates: Floats, points: Floats, most: int) -> Ints:
    """Return for (N, 3) points the (N, at most `most`) rows of the nearest candidates."""
    if len(candidates) <= most:
        return np.tile(np.arange(len(candidates)), (len(points), 1))
    return KDTree(candidates).query(points, most)[1].astype(np.int64)
