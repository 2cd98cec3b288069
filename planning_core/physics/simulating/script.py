"""A task's commands and pushes, in the units and on the clock of a simulation."""

import bisect
import math

import numpy as np

from ...arrays import Floats
from ...errors import InputError
from ...geometry.rotations import facing, norm
from ..control.figure import Figure
from ..control.orders import Heading, Order, Path, Way
from ..control.senses import TICK
from ..control.simulation import Shove
from ..control.steps import SPEEDS
from .task import Command, Simulate

_AFTERWARDS, _SPARE = 4.0, 12.0  # seconds
_FROM = {"back": 0.0, "right": 0.5 * math.pi, "front": math.pi, "left": -0.5 * math.pi}


class Script:
    """For one run. Times are in ticks.

    Attributes:
        path: The way to its end, if it has one.
        last_event: When the last command or push is over.
        ticks: How long it runs, at most.
    """

    def __init__(self, task: Simulate, figure: Figure, start: Floats) -> None:
        """`start` is the (3,) place of the body.

        Raises:
            InputError: A speed is not one of its gait's.
        """
        self._task, self._humanoid, model = task, figure.humanoid, figure.humanoid.model
        self._tick = TICK * model.second
        self.path = Path(_line(task, start * model.metre) / model.metre) if task.has_way else None
        first = Command(0.0, task.gait, task.speed, task.heading)
        commands = sorted([first, *task.commands], key=lambda each: each.frame)
        way: Way = self.path or Heading()
        self._times, self._orders = [round(each.frame / self._tick) for each in commands], list[Order]()
        for command in commands:
            way = way if command.heading is None else Heading(command.heading - math.pi / 2)
            self._orders.append(Order(command.gait, self._speed(command), way))
        self._forces: dict[int, Floats] = {}
        ends = [*(each.frame for each in commands), *(each.frame + each.seconds for each in task.pushes)]
        self.last_event = round(max(ends) / self._tick)
        if task.end_frame is not None:
            self.ticks = math.ceil(task.end_frame / self._tick)
        elif self.path:
            slowest = min(each.speed for each in self._orders if each.speed)
            self.ticks = self.last_event + round((1.5 * self.path.length / slowest + _SPARE) / TICK)
        else:
            self.ticks = self.last_event + round(_AFTERWARDS / self._tick)

    def _speed(self, command: Command) -> float:
        if command.gait not in SPEEDS:
            return 0.0
        model, (least, usual, most) = self._humanoid.model, SPEEDS[command.gait]
        unit = model.metre / model.second
        if command.speed is not None and not least - 0.01 <= command.speed / unit <= most + 0.01:
            raise InputError(
                f"speed is {command.speed:g} m/s, but this character can {command.gait} "
                f"at {least * unit:.2f} to {most * unit:.2f} m/s."
            )
        return usual if command.speed is None else command.speed / unit

    def order(self, tick: int) -> Order:
        return self._orders[bisect.bisect_right(self._times, tick) - 1]

    def shoves(self, tick: int, yaw: float) -> list[Shove]:
        """A push keeps the direction that it has when it begins, to a body that then has this `yaw`."""
        shoves = []
        for number, push in enumerate(self._task.pushes):
            first, last = push.frame / self._tick, (push.frame + push.seconds) / self._tick
            if (share := min(last, tick + 1) - max(first, tick)) > 0:
                if number not in self._forces:
                    self._forces[number] = (
                        facing(yaw + _FROM[push.side]) * push.force / self._humanoid.model.newton
                    )
                shoves.append(Shove(max(self._humanoid.link(push.part), 0), share * self._forces[number]))
        return shoves


def _line(task: Simulate, start: Floats) -> Floats:
    points = [start[None]]
    if task.path is not None:
        first, last = norm((task.path[[0, -1]] - start)[:, :2])
        points.append(task.path if first <= last + 1e-6 else task.path[::-1])
    return np.vstack([*points, task.goal.position] if task.goal else points)
