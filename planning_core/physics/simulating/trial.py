"""One run of a script, and its record."""

from dataclasses import dataclass

import numpy as np

from ...arrays import Floats, Mask
from ...errors import PlanningError
from ...geometry.world import World
from ...progress import Progress, Steps
from ..control.figure import Figure
from ..control.gains import Gains
from ..control.senses import TICK
from ..control.simulation import DivergedError, Simulation
from .script import Script
from .task import Simulate

_TICKS_AT_ONCE = 50
_CALM, _LYING = 0.12, 3.0  # the fastest that a joint or the root moves at rest, and seconds to get there
_ARRIVED = 0.1


@dataclass(frozen=True, eq=False)
class Record:
    """N ticks, and the state after the last. All is in the Figure's units."""

    coordinates: Floats  # (N + 1, 7 + H)
    states: list[str]  # (N,)
    touching: Mask  # (N, 2) of the feet
    efforts: Floats  # (N, H) torques, as shares of the strengths
    misses: Floats  # (N,) by how much the speed is not the ordered one
    bumped: str  # what it last ran into before any fall
    left: float  # of its path


@dataclass(frozen=True, eq=False)
class Trial:
    figure: Figure
    world: World
    task: Simulate
    coordinates: Floats  # at the start
    velocities: Floats

    def script(self) -> Script:
        return Script(self.task, self.figure, self.coordinates[:3])

    def run(self, gains: Gains, stage: str = "Simulating", most_ticks: int | None = None) -> Steps[Record]:
        """Raises PlanningError if the simulation diverges."""
        script, model = self.script(), self.figure.humanoid.model
        simulation = Simulation(self.figure, self.world, gains, self.coordinates, self.velocities)
        ticks, senses = min(script.ticks, most_ticks or script.ticks), simulation.controller.senses
        coordinates, states, touching, torques, misses = [self.coordinates], [], [], [], []
        fallen, left = 0, np.inf
        for tick in range(ticks):
            if tick % _TICKS_AT_ONCE == 0:
                yield Progress(stage, 0.8 * tick / ticks)
            order = script.order(tick)
            try:
                simulation.advance(order, script.shoves(tick, senses.yaw))
            except DivergedError:
                raise PlanningError(
                    f"The simulation diverged after {tick * TICK * model.second:.2f} s. Make any push "
                    "weaker, and start clear of obstacles and not on a jump in the animation.",
                    "simulate",
                    point=coordinates[-1][:3] * model.metre,
                ) from None
            coordinates.append(simulation.coordinates.copy())
            states.append(simulation.state)
            touching.append([side in simulation.touching for side in range(2)])
            torques.append(simulation.data.actuator_force.copy())
            misses.append(abs(senses.velocity) - order.speed)
            fallen += simulation.state == "fall"
            if script.path:
                left = script.path.aim(senses.centre, 0.0)[1]
                is_over = (simulation.state == "stand" and left < 2 * _ARRIVED) or fallen
                is_calm = is_over and (np.abs(simulation.velocities).max() < _CALM or fallen * TICK > _LYING)
                if is_calm and self.task.end_frame is None and tick > max(script.last_event, 1 / TICK):
                    break
        efforts = np.abs(torques) / [hinge.strength for hinge in model.hinges]
        return Record(
            np.array(coordinates),
            states,
            np.array(touching),
            efforts,
            np.array(misses),
            simulation.bumped,
            left,
        )

    def has_arrived(self, record: Record) -> bool:
        return record.states[-1] == "stand" and record.left < 2 * _ARRIVED
