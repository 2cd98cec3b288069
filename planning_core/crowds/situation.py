"""All that the minds of a crowd can see. Lengths are an adult's metres."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

import numpy as np

from ..arrays import Floats, Ints
from ..geometry.scenery import Scenery
from ..progress import Steps
from .agents import Agents
from .floor import Floor
from .groups import Group


@dataclass(eq=False)
class Situation:
    """A simulation at one moment.

    Attributes:
        floor: Without nodes, if all agents fly.
        discs: (M, 7) what moves in the scene, as it will be at the end of this step. See `agents.DISC_X`.
            The radius is 0 while one is not there.
        shared: What the minds of several groups use together, such as a roadmap, by a key of their choice.
        pending: Work that may be done in steps before the minds think again. Whoever needs its result
            sooner finishes it.
    """

    scenery: Scenery
    floor: Floor
    groups: Sequence[Group]
    agents: Agents
    seed: int
    seconds: float = 0.0
    discs: Floats = field(default_factory=lambda: np.zeros((0, 7)))
    shared: dict[Any, Any] = field(default_factory=dict)
    pending: list[Steps[None]] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    def rows(self, group: int) -> slice:
        first = sum(each.count for each in self.groups[:group])
        return slice(first, first + self.groups[group].count)

    def members(self, group: int) -> Ints:
        rows = self.rows(group)
        return np.arange(rows.start, rows.stop, dtype=np.int32)

    def random(self, group: int, purpose: int = 0) -> np.random.Generator:
        """A group's own stream, so that a change to another group leaves its draws alone."""
        return np.random.default_rng([self.seed, group, purpose])


class Mind(Protocol):
    """Decides for one group. It is made from a Situation and the group's index, with the agents in place."""

    def think(self) -> None:
        """Set the wishes of its agents for the next STEP, and mark those that have ARRIVED or are GONE."""
