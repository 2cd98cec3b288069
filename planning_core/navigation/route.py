"""What a search is asked, and what it answers. Lengths are the World's metres, and times the task's."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..arrays import Floats, Ints
from ..geometry.rotations import UP, about
from ..motion.easing import ease
from .ground import Ground
from .machine import Machine, Move


class Query(NamedTuple):
    """One character's way, from standing to standing."""

    name: str
    ground: Ground
    start: Floats  # (3,) x, y and yaw
    goal: Floats  # (2,)
    heading: float | None = None  # the yaw at the goal
    departure: float = 0.0  # it stands until then
    arrival: float | None = None  # when its last move must end
    size: float = 1.0  # its lengths over the Machine's
    slowness: float = 1.0  # its times over the Machine's
    radius: float = 0.45  # that it keeps free of Passers and of other characters


@dataclass(frozen=True, eq=False)
class Route:
    """N moves, and the N + 1 junctions round them. The last junction is the goal.

    A move whose junctions are not as it would make them is bent to fit, and one with another time is retimed.
    """

    machine: Machine
    size: float
    moves: Ints  # (N,)
    junctions: Floats  # (N + 1, 3) x, y and yaw, without jumps of a whole turn
    times: Floats  # (N + 1,)

    @property
    def cost(self) -> float:
        return sum(self.machine.moves[move].cost for move in self.moves)

    def move(self, step: int) -> Move:
        return self.machine.moves[self.moves[step]]

    def placed(self, step: int, points: Floats) -> Floats:
        """Take (..., 3) x, y and yaw from a move's own frame to the World, as if it were not bent."""
        return (
            self.junctions[step] + (points * [self.size, self.size, 1]) @ about(UP, self.junctions[step, 2]).T
        )

    def bend(self, step: int) -> Floats:
        """Return the x, y and yaw by which a move ends elsewhere than it would."""
        return self.junctions[step + 1] - self.placed(step, self.move(step).end)

    def bent(self, step: int, points: Floats, shares: Floats) -> Floats:
        """Like `placed`, for (K, 3) points at (K,) shares of the move's time, with the bend eased in."""
        return self.placed(step, points) + np.outer(ease(shares), self.bend(step))
