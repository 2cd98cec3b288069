"""A goal of people on foot: the ways to it, and room to stand there. Lengths are an adult's metres."""

import math

import numpy as np

from ..arrays import Floats, Ints
from ..geometry.rotations import unit
from ..progress import Steps, finish
from .areas import nodes_of, spaced_out
from .floor import Floor, walk_all
from .flow import marching
from .groups import Place
from .hazards import leading_out
from .jams import crowding_tolls
from .situation import Situation

_SPOT_SPACINGS = (3.8, 3.2, 2.7)  # radii. The widest is taken at which an area holds all.
_CHOICES, _BEYOND_THE_LAST = 24, 12.0
_LOOKS_APART, _NODES_A_SECOND, _NODES_AN_AGENT = 1.5, 80_000, 20
_ASIDE = 1.0  # of a metre ahead, what a metre to the side takes from a spot's worth
_CLEARED = 0.4  # the toll below which a jam is over


class Destination:
    """One goal, the way to it, and the spots there on which agents come to stand."""

    def __init__(self, situation: Situation, place: Place, radius: float, safe: Floor | None = None) -> None:
        self._ground, self._floor = situation.floor, safe or situation.floor
        self.place, self._radius = place, radius
        self.expected = 0  # by all groups
        self._agents, self.bound = situation.agents, np.zeros(0, int)  # those who are known to go there
        self._spots: Ints | None = None
        self._tolls: Floats | None = None
        self._next_look = 2 * _LOOKS_APART  # by when all are up to speed
        self._pending, self._work = situation.pending, list[Steps[None]]()
        self.survey(0.0)

    @property
    def lengths(self) -> Floats:
        """(K,) of the way from each node."""
        self._catch_up()
        return self._lengths

    @property
    def delays(self) -> Floats:
        """(K,) the `lengths`, with what it costs to get through a jam."""
        self._catch_up()
        return self._delays

    def _begin(self, work: Steps[None]) -> None:
        self._work.append(work)
        self._pending.append(work)

    def _catch_up(self) -> None:
        while self._work:
            finish(self._work.pop(0))

    def survey(self, seconds: float) -> None:
        """Find the ways to where it is then. While it is off the ground, the last ones hold."""
        self.shift, nodes = (
            self.place.shift(seconds),
            nodes_of(self._floor, self.place, self._radius, seconds),
        )
        if seconds and not len(nodes):
            self._delays = self.lengths
        else:
            self.nodes = nodes
            self._begin(self._find_lengths(nodes, self._needed(self.lengths) if seconds else math.inf))

    def _find_lengths(self, nodes: Ints, farthest: float) -> Steps[None]:
        self._lengths = self._delays = yield from self._distances(nodes, None, farthest)

    def _find_delays(self, nodes: Ints, tolls: Floats | None) -> Steps[None]:
        self._delays = yield from self._distances(nodes, tolls, math.inf)

    def _needed(self, lengths: Floats) -> float:
        """Return how far out ways are worth finding, judged by earlier ones."""
        own = lengths[self._agents.nodes[self.bound]]
        return 1.3 * float(own[np.isfinite(own)].max(initial=0) or math.inf) + _BEYOND_THE_LAST

    def _distances(self, nodes: Ints, tolls: Floats | None, farthest: float) -> Steps[Floats]:
        lengths = yield from marching(self._floor, nodes, self._radius, farthest, tolls)
        return leading_out(lengths, self._ground, self._floor, self._radius)

    def mind_jams(self, situation: Situation, jammed: bool) -> None:
        """Now and then, during a jam and until it has cleared, find the ways round those who are slow."""
        if situation.seconds < self._next_look or not (jammed or self._tolls is not None):
            return
        # A look costs as much as the Floor is large, and should stay a small part of the whole.
        affordable = _NODES_A_SECOND + _NODES_AN_AGENT * self.expected
        self._next_look = situation.seconds + max(_LOOKS_APART, len(self.lengths) / affordable)
        tolls = crowding_tolls(situation, self.lengths)
        if self._tolls is not None:  # or all would turn at once
            tolls = 0.5 * (tolls + self._tolls)
        self._tolls = tolls if jammed or tolls.max() > _CLEARED else None
        self._begin(self._find_delays(self.nodes, self._tolls))

    @property
    def rim(self) -> float:
        """How far from the goal one still counts as being there."""
        return float(self.lengths[self.spots()].max(initial=0)) + 3 * self._radius

    def spots(self) -> Ints:
        """Return nodes: in the goal, and round it as far as that is too small."""
        if self._spots is None:
            floor, lengths, random = self._floor, self.lengths, np.random.default_rng(0)
            near = np.flatnonzero(lengths < 5 * self._radius * self.expected**0.5 + 3)
            near = near[floor.clearances[near] > 1.2 * self._radius] if len(near) > 50 else near
            near = near[
                np.argsort(
                    lengths[near] * (1 + 0.1 * random.random(len(near))) + 0.01 * random.random(len(near))
                )
            ]
            for spacing in _SPOT_SPACINGS:
                self._spots = near[spaced_out(floor.places[near], spacing * self._radius, self.expected)]
                if len(self.nodes) == 1 or not lengths[self._spots].any():
                    break
            assert self._spots is not None
            self._free = np.ones(len(self._spots), bool)
        return self._spots

    def release(self, nodes: Ints) -> None:
        """Free spots whose agents have lost sight of them."""
        if len(nodes) and self._spots is not None:
            self._free |= np.isin(self._spots, nodes)

    def claim(self, node: int, position: Floats, wish: Floats) -> int:
        """Return a free spot in sight, or -1: far ahead, to block nobody, and in line, to cross nobody."""
        spots, floor, way = self.spots(), self._floor, unit(wish)
        free = np.flatnonzero(self._free)
        free = free[:: len(free) // 2000 + 1]
        offsets = floor.places[spots[free]] - position
        aside = np.abs(offsets[:, 0] * way[1] - offsets[:, 1] * way[0])
        order = free[np.argsort(_ASIDE * aside - offsets @ way)]
        order = np.r_[order[: _CHOICES // 2], order[_CHOICES // 2 :: len(order) // _CHOICES + 1]]
        starts, ends = np.tile(position, (len(order), 1)), floor.places[spots[order]]
        seen = order[walk_all(floor, np.full(len(order), node), starts, ends, self._radius) == spots[order]]
        self._free[seen[:1]] = False
        return int(spots[seen[0]]) if len(seen) else -1
