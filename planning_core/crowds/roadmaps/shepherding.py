"""Dogs that drive a flock into a pen. The flock only flees them, and knows of neither roadmap nor pen."""

import math

import numpy as np
from scipy.spatial import KDTree

from ...arrays import Floats, Ints
from ...errors import InputError
from ...geometry.rotations import facing, inner, norm, unit, wrapped
from ..agents import ARRIVED, STEP, UNDER_WAY
from ..floor import walk_all
from ..situation import Situation
from ..steering.chasing import HASTE
from ..steering.mind import Steering
from ..steering.presets import Preset
from ..steering.senses import alarm_range
from .herd import Herd
from .roadmap import Roadmap, roadmap_for

# In ranges of the flock's alarm: the least and the most a dog keeps behind it, and its berth going round.
_NEAREST, _FARTHEST, _WIDE = 0.2, 0.8, 0.65
_DRIVING = 0.8  # of their usual speed, at which the animals should go
_LAGGING, _LOYALTY = 4.0, 2.0  # the way by which one counts e times less; what the last one watched is given
_CHECKING = 0.5  # radians by which it stands aside, against a drift at their usual speed
_PATIENCE = 5.0  # seconds of pressing hard in vain
_ARC = 0.6  # radians round the flock, to where a dog aims
_CLOSING, _GLANCE = 0.7, 0.6  # seconds: to make up the way to its post; the lag of what it watches
_ANGLES = np.radians([0, 20, -20, 40, -40, 60, -60, 80, -80, 100, -100, 125, -125])
_SHARES = np.array([1.0, 0.7, 0.45, 0.25])


def _bearing(vector: Floats) -> float:
    return math.atan2(vector[1], vector[0])


class Shepherds:
    """Each dog has a side of the flock, and stands behind those there that have the longest way left.

    So it sweeps from flank to flank, and leaves the rest whenever a stray has fallen behind.
    """

    def __init__(self, situation: Situation, group: int) -> None:
        own, groups = situation.groups[group], situation.groups
        if not isinstance(own.target, int) or own.target == group or groups[own.target].flies:
            raise InputError(f'"{own.name}" needs another group on the ground as its target, to herd it.')
        if len(own.goals) != 1:
            raise InputError(f'"{own.name}" needs exactly one goal, which is the pen.')
        if group not in groups[own.target].threats:
            flock = groups[own.target].name
            raise InputError(f'"{flock}" takes no notice of "{own.name}". Make that its threat.')
        roadmap = roadmap_for(situation, group, own.target)
        self._agents, self._members = situation.agents, situation.members(group)
        self.herd = Herd(situation, roadmap, group, own.target)
        self._dogs = [_Dog(situation, roadmap, self.herd, agent) for agent in self._members.tolist()]
        self._steering = Steering(situation, group, Preset({"separation": 0.5, "avoid": 1.0}))

    def think(self) -> None:
        herd, agents = self.herd, self._agents
        herd.watch()
        loose, wishes = np.flatnonzero(herd.loose), np.zeros((len(self._dogs), 3))
        agents.states[self._members] = UNDER_WAY if len(loose) else ARRIVED
        if len(loose):
            across = herd.ways[loose].mean(0)[[1, 0, 2]] * (1, -1, 0)
            loose = loose[np.argsort(agents.positions[herd.members[loose]] @ across, kind="stable")]
            order = np.argsort(agents.positions[self._members] @ across, kind="stable")
            sides = np.array_split(loose, len(order))
            for dog, side in zip(order.tolist(), sides, strict=True):
                wishes[dog] = self._dogs[dog].drive(side if len(side) else loose, loose)
        self._steering.steer(wishes)


class _Dog:
    def __init__(self, situation: Situation, roadmap: Roadmap, herd: Herd, agent: int) -> None:
        self._agents, self._roadmap, self._herd, self._agent = situation.agents, roadmap, herd, agent
        self._range, self._stand_off = alarm_range(herd.group), 0.6
        self._watched, self._way, self._turn = -1, np.zeros(3), 1.0
        self._stalled, self._out = 0.0, 0  # seconds; how many were loose
        self._route: tuple[int, int, Ints] = (-1, 0, np.zeros(0, int))  # its end, steps left, and the ways

    def _reach(self, agent: int, points: Floats, radius: float) -> Ints:
        """Return the nodes at (N, 3) points that can be got to straight from an agent, or -1."""
        nodes = np.full(len(points), self._agents.nodes[agent])
        starts = np.tile(self._agents.positions[agent], (len(points), 1))
        return walk_all(self._roadmap.floor, nodes, starts, points, radius)

    def drive(self, side: Ints, loose: Ints) -> Floats:
        """Return the dog's wish. `side` are its own rows of the Herd, and `loose` all that are out."""
        herd, agents = self._herd, self._agents
        positions, own = agents.positions[herd.members], agents.positions[self._agent]
        is_old = norm(positions[side] - positions[self._watched]) < 0.5 * self._range
        urgency = herd.left[side] + _LOYALTY * is_old * (self._watched >= 0)
        self._watched = last = int(side[urgency.argmax()])
        distances = norm(positions - positions[last])
        bunch = loose[distances[loose] < self._range]
        bunch = bunch[(self._reach(herd.members[last], positions[bunch], 0.0) >= 0) | (bunch == last)]
        rear = np.intersect1d(bunch, side)
        leads = np.maximum(herd.left[last] - herd.left[rear], 0)
        weights = np.exp(-leads / _LAGGING - (distances[rear] / self._range) ** 2)
        weights /= weights.sum()
        middle = weights @ positions[rear]
        self._way += (weights @ herd.ways[rear] - self._way) * STEP / _GLANCE
        way, velocity = unit(self._way), weights @ agents.velocities[herd.members[rear]]
        # It heads off a drift to one side before that has carried them past their way.
        way = unit(way - _CHECKING * (velocity - inner(velocity, way) * way) / herd.group.speed)
        central = rear[norm(positions[rear] - middle).argmin()]
        depth = float(((middle - positions[rear]) @ way).max())
        post, node = self._post(herd.members[central], middle, way, depth)
        # It presses harder while they lag, but only from its post.
        pace = float(inner(velocity, way)) / herd.group.speed - _DRIVING
        if norm(post - own) < 0.3 * self._range or pace > 0:
            self._stand_off = min(max(self._stand_off + 0.25 * STEP * pace, _NEAREST), _FARTHEST)
        is_in_vain = self._stand_off == _NEAREST and len(loose) >= self._out
        self._stalled, self._out = self._stalled + STEP if is_in_vain else 0.0, len(loose)
        if self._stalled > _PATIENCE:  # they are wedged or cornered, and need room to turn
            self._stand_off = _FARTHEST
        aim = self._round(positions[bunch], post, node)
        fastest = HASTE * agents.speeds[self._agent]
        if aim is not post:
            return unit((aim - own) * (1, 1, 0)) * fastest
        wish = ((post - own) / _CLOSING + max(float(inner(velocity, way)), 0.0) * way) * (1, 1, 0)
        return wish * min(1.0, fastest / (norm(wish) + 1e-9))

    def _post(self, animal: int, middle: Floats, way: Floats, depth: float) -> tuple[Floats, int]:
        """Return where to stand, and its node: behind the middle, or as nearly so as the walls allow."""
        agents = self._agents
        distances = np.maximum(depth + self._stand_off * self._range * _SHARES, 3 * self._roadmap.radius)
        points = (middle - distances[:, None, None] * facing(_bearing(way) + _ANGLES)).reshape(-1, 3)
        nodes = self._reach(animal, points, 0.8 * agents.radii[self._agent])
        costs = (np.abs(_ANGLES) + 0.6 * (1 - _SHARES[:, None])).ravel()
        costs += 0.05 * norm(points - agents.positions[self._agent])
        if (nodes < 0).all():
            return agents.positions[animal].copy(), int(agents.nodes[animal])
        best = np.where(nodes >= 0, costs, np.inf).argmin()
        return points[best], int(nodes[best])

    def _round(self, bunch: Floats, post: Floats, node: int) -> Floats:
        """Return where to head: the post itself, a point on a wide arc round some animals, or a waypoint."""
        agents, floor, middle = self._agents, self._roadmap.floor, bunch.mean(0)
        own, radius = agents.positions[self._agent], 0.8 * agents.radii[self._agent]
        reached = int(self._reach(self._agent, post[None], radius)[0])
        sees_post = reached >= 0 and abs(floor.places[reached, 2] - floor.places[node, 2]) < 1.0
        turn = float(wrapped(_bearing(post - middle) - _bearing(own - middle)))
        # From straight across, it keeps to the side that it chose.
        if abs(turn) > 2.6 and turn * self._turn < 0:
            turn += math.copysign(2 * math.pi, self._turn)
        self._turn = turn
        if not sees_post:
            return self._by_roadmap(node)
        if abs(turn) < _ARC:
            return post
        wide, distance = float(norm(bunch - middle).max()) + _WIDE * self._range, float(norm(own - middle))
        closing_in = max(1 + _ARC - abs(turn), 0.0)
        wide += closing_in * (float(norm(post - middle)) - wide)
        step = min(max(_ARC, math.acos(min(wide / (distance + 1e-9), 1.0))), abs(turn))
        outwards = facing(_bearing(own - middle) + math.copysign(step, turn))
        points = middle + (wide * _SHARES)[:, None] * outwards
        back = walk_all(floor, np.full(len(points), node), np.tile(post, (len(points), 1)), points, radius)
        is_open = (self._reach(self._agent, points, radius) >= 0) & (back >= 0)
        return points[is_open.argmax()] if is_open.any() else post

    def _by_roadmap(self, node: int) -> Floats:
        """Return the next waypoint towards a node. Edges weigh more, the nearer they pass to the animals."""
        roadmap, agents, agent = self._roadmap, self._agents, self._agent
        goal, here = roadmap.near(np.array([node, agents.nodes[agent]])).tolist()
        if self._route[0] != goal or self._route[1] <= 0:
            animals = agents.positions[self._herd.members]
            gaps = KDTree(animals).query(roadmap.places)[0]
            unrest = 4 * np.maximum(1 - gaps / self._range, 0.0)
            costs = roadmap.costs(0.3) * (1 + unrest[:, None] + unrest[roadmap.neighbours])
            self._route = goal, 10, roadmap.ways_to(np.array([max(goal, 0)]), costs)[1]
        self._route = goal, self._route[1] - 1, self._route[2]
        route = roadmap.route(self._route[2], max(here, 0))[:3]
        seen = self._reach(agent, roadmap.places[route], 0.8 * agents.radii[agent]) == roadmap.nodes[route]
        seen[0] = True
        return roadmap.places[route[np.flatnonzero(seen)[-1]]]
