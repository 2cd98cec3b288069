"""Simulations on open ground, measured from their poses."""

import numpy as np

from motionwright.planning_core.geometry.world import Obstacle, World
from motionwright.planning_core.physics.control.figure import build_figure
from motionwright.planning_core.physics.control.gains import Gains
from motionwright.planning_core.physics.control.senses import TICK
from motionwright.planning_core.physics.humanoid import build_humanoid
from motionwright.planning_core.physics.simulating.task import Push, Simulate
from motionwright.planning_core.physics.simulating.trial import Trial
from motionwright.planning_core.progress import finish

SIDES = ("back", "front", "left", "right")
SPEEDING_UP = 4  # seconds


def floor(height=0.0):
    corners = np.array([(-1e4, -1e4, height), (1e4, -1e4, height), (1e4, 1e4, height), (-1e4, 1e4, height)])
    return Obstacle("Floor", corners[[[0, 1, 2], [0, 2, 3]]])


class Subject:
    """A humanoid that stands in its starting pose."""

    def __init__(self, body, pose, mass=None):
        self.figure = build_figure(build_humanoid(body, pose, mass))
        self.model = self.figure.humanoid.model
        self.tick = TICK * self.model.second
        self.floor = body.skin.posed(body.skeleton, pose)[:, 2].min()
        self._world = World([floor(self.floor)])
        self._start = self.model.coordinates(pose)

    def trial(self, **fields):
        return Trial(
            self.figure, self._world, Simulate(**fields), self._start, np.zeros(len(self._start) - 1)
        )

    def run(self, **fields):
        return finish(self.trial(**fields).run(Gains()))

    def speed(self, record):
        """Return metres a second, once it is under way."""
        places = self.model.metre * record.coordinates[round(SPEEDING_UP / self.tick) :, :2]
        return float(np.linalg.norm(places[-1] - places[0]) / (len(places) - 1) / self.tick)

    def flight(self, record):
        """Return the share of that time in which neither foot touches."""
        return float(np.mean(~record.touching[round(SPEEDING_UP / self.tick) :].any(1)))

    def recovers(self, gait, side, time, force=300.0):
        """Tell whether it is upright, and in the same state again, three seconds after a push."""
        record = self.run(gait=gait, pushes=(Push(time, side, force),), end_frame=time + 3)
        return "fall" not in record.states and record.states[-1] == gait
