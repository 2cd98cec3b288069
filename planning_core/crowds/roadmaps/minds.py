"""The Minds of groups that flock, and go where the roadmap leads."""

import numpy as np

from ...arrays import Floats
from ...errors import InputError
from ..pedestrians import Pedestrians
from ..situation import Situation
from ..steering.mind import Steering
from ..steering.presets import Preset
from .exploring import Exploring, Searching
from .homing import Homing
from .queueing import Queueing
from .roadmap import Roadmap, roadmap_for
from .wayfarers import Wayfarers

_FLOCKING = {"separation": 0.5, "alignment": 0.4, "cohesion": 0.2, "avoid": 0.7}  # against the waypoint's 1
_ROOM_TO_FLOCK = 0.8  # beside a body. With less, the way counts for more and the others for less.
_LEADS: dict[str, type[Homing]] = {"home": Homing, "search": Searching, "queue": Queueing}


class _Flocking:
    def __init__(self, situation: Situation, group: int, roadmap: Roadmap) -> None:
        self._agents, self._rows, self._roadmap = situation.agents, situation.rows(group), roadmap
        self._steering = Steering(situation, group, Preset(_FLOCKING, polite=True))

    def add(self, shares: Floats) -> None:
        """Blend the wishes of the members with flocking, each by a share. Those with 0 keep theirs."""
        if not shares.any():
            return
        agents, rows, roadmap = self._agents, self._rows, self._roadmap
        wishes = agents.wishes[rows].copy()
        room = ((roadmap.floor.clearances[agents.nodes[rows]] - roadmap.radius) / _ROOM_TO_FLOCK).clip(0, 1)
        self._steering.steer(wishes)
        agents.wishes[rows] = wishes + (room * shares)[:, None] * (agents.wishes[rows] - wishes)


class Travellers:
    """Homing, goal searching and narrow passages. With several goals, they are dealt out evenly."""

    def __init__(self, situation: Situation, group: int) -> None:
        own = situation.groups[group]
        if not own.goals:
            raise InputError(
                f'"{own.name}" has the behaviour "{own.behaviour}", which needs a goal. Give it one.'
            )
        self._walkers, roadmap = Pedestrians(situation, group), roadmap_for(situation, group)
        self.leads = [_LEADS[own.behaviour](situation, roadmap, party) for party in self._walkers.parties]
        self._flocking, self._rows = _Flocking(situation, group, roadmap), situation.rows(group)

    def think(self) -> None:
        shares = np.zeros(self._rows.stop - self._rows.start)
        for lead in self.leads:
            if lead.knows_goal:
                lead.party.think()
            shares[lead.party.members - self._rows.start] = lead.lead()
        self._flocking.add(shares)


class Covering:
    """They visit all the ground that they can get to, and then begin again."""

    def __init__(self, situation: Situation, group: int) -> None:
        members = situation.members(group)
        self._wayfarers = Wayfarers(situation, roadmap_for(situation, group), members)
        self._exploring = Exploring(situation, self._wayfarers, "cover")
        self._all = np.ones(len(members), bool)

    def think(self) -> None:
        self._exploring.advance(self._all)
        self._wayfarers.lead(self._all)
