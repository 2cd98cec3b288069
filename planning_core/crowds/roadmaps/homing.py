"""A party's way over the roadmap to its goal."""

import numpy as np

from ...arrays import Floats, Ints, Mask
from ..agents import UNDER_WAY
from ..pedestrians import Party
from ..situation import Situation
from .roadmap import Roadmap
from .wayfarers import Wayfarers

SENSING = 4.0  # from how far a waypoint counts as reached, if the next is in sight
BERTH = 0.75  # what a flock likes to have beside each body


class Homing:
    """Its members have the wishes of pedestrians, which it replaces until they are near the goal."""

    def __init__(self, situation: Situation, roadmap: Roadmap, party: Party) -> None:
        self.situation, self.roadmap, self.party = situation, roadmap, party
        self.wayfarers = Wayfarers(situation, roadmap, party.members)
        self.costs = roadmap.costs(BERTH)
        self._goal: Ints | None = None
        self._onward = np.zeros(0, int)

    @property
    def knows_goal(self) -> bool:
        return True

    def ways(self) -> Ints:
        """Return the next waypoint after each, or -1. They are found anew when the goal has moved."""
        nodes, roadmap = self.party.destination.nodes, self.roadmap
        if self._goal is not nodes:
            if self._goal is not None:
                self.wayfarers.rejoin(self._onward[self.wayfarers.waypoints] < 0)
            owners = np.unique(roadmap.owners[nodes])
            self._goal, self._onward = nodes, roadmap.ways_to(owners[owners >= 0], self.costs)[1]
        return self._onward

    @property
    def left(self) -> Floats:
        """The length of each member's way to the goal."""
        return self.party.destination.lengths[self.situation.agents.nodes[self.party.members]]

    @property
    def under_way(self) -> Mask:
        """Who has neither arrived, nor chosen where to stand."""
        return (self.situation.agents.states[self.party.members] == UNDER_WAY) & (self.party.spots < 0)

    def follow(self, onward: Ints, active: Mask) -> Mask:
        """Take some members along the ways, and tell which are still to be led."""
        wayfarers = self.wayfarers
        wayfarers.regain(active & (onward[wayfarers.waypoints] >= 0))
        wayfarers.advance(np.where(active, onward[wayfarers.waypoints], -1), SENSING)
        # One that is pushed behind a doorpost finds its way round that as a pedestrian.
        return (
            active & wayfarers.is_in_sight & (wayfarers.waypoints >= 0) & (onward[wayfarers.waypoints] >= 0)
        )

    def lead(self) -> Floats:
        """Set the members' wishes, and return from 0 to 1 how much each flocks."""
        following = self.follow(self.ways(), self.under_way)
        self.wayfarers.lead(following)
        return 1.0 * following
