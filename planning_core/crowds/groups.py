"""What a simulation is given: groups of agents, and the places that they refer to."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np

from ..arrays import Floats
from ..geometry.lines import interpolated
from ..geometry.rotations import transform

Shape = Literal["point", "box", "ball", "line", "surface"]


@dataclass(frozen=True, eq=False)
class Place:
    """Somewhere to start, to go to, to follow or to keep away from.

    Attributes:
        name: For messages, with its quotes.
        data: Of a point (3,). Of a box or a ball, the (4, 4) map from the one between -1 and 1, which may be
            flat. Of a line (K, 3), with its first point again at the end if it is closed. Of a surface
            (T, 3, 3).
        times, shifts: If it moves, (T,) rising seconds and the (T, 3) offsets from `data` then.
        beside: Of a surface, that the ground round it is meant even if it has room on top.
    """

    name: str
    shape: Shape
    data: Floats
    times: Floats | None = None
    shifts: Floats | None = None
    beside: bool = False

    @property
    def corners(self) -> Floats:
        """(K, 3) points whose box holds it at the start."""
        if self.shape in ("box", "ball"):
            return transform(self.data, 2.0 * np.indices((2, 2, 2)).reshape(3, -1).T - 1)
        return self.data.reshape(-1, 3)

    @property
    def moves(self) -> bool:
        return self.times is not None

    def shift(self, seconds: float) -> Floats:
        if self.times is None or self.shifts is None:
            return np.zeros(3)
        return interpolated(seconds, self.times, self.shifts)

    def centre(self, seconds: float = 0.0) -> Floats:
        corners = self.corners
        return 0.5 * (corners.min(0) + corners.max(0)) + self.shift(seconds)

    def scaled(self, factor: float) -> "Place":
        data = self.data * factor
        if self.shape in ("box", "ball"):
            data[3] = self.data[3]
        return replace(self, data=data, shifts=None if self.shifts is None else self.shifts * factor)


def point(x: float, y: float, z: float = 0.0) -> Place:
    return Place(f"({x:g}, {y:g}, {z:g})", "point", np.array([x, y, z], float))


# Another group, by its index, or something in the scene.
Other = int | Place


@dataclass(frozen=True, eq=False)
class Group:
    """Agents that share a behaviour. Lengths are the World's metres, until it is `scaled`."""

    name: str
    count: int
    start: Place
    behaviour: str = "walk"  # one of `task.BEHAVIOURS`
    goals: tuple[Place, ...] = ()
    target: Other | None = None  # what it pursues, escorts, herds or hunts
    threats: tuple[Other, ...] = ()  # what it flees
    path: Place | None = None  # a line
    offset: tuple[float, float, float] = (0.0, 0.0, 0.0)  # ahead of the target, to its left and above it
    hazards: tuple[tuple[Place, float], ...] = ()  # with how strongly each repels, where a wall has 1
    steering: Mapping[str, float] = field(default_factory=dict)  # weights that replace the behaviour's
    flies: bool = False  # or swims: it moves in three dimensions
    leaves: bool = False  # an agent vanishes at its goal
    radius: float = 0.25
    height: float = 1.8
    speed: float = 1.34  # the usual one
    variety: float = 0.5  # 0 makes all alike in speed and size, and 1 as unlike as a street
    looks: int = 1  # how many different characters it has

    def scaled(self, factor: float) -> "Group":
        def other(each: Other) -> Other:
            return each.scaled(factor) if isinstance(each, Place) else each

        ahead, left, up = (factor * each for each in self.offset)
        return replace(
            self,
            start=self.start.scaled(factor),
            goals=tuple(each.scaled(factor) for each in self.goals),
            target=None if self.target is None else other(self.target),
            threats=tuple(map(other, self.threats)),
            path=self.path and self.path.scaled(factor),
            offset=(ahead, left, up),
            hazards=tuple((place.scaled(factor), strength) for place, strength in self.hazards),
            radius=factor * self.radius,
            height=factor * self.height,
            speed=factor * self.speed,
        )

    @property
    def places(self) -> list[Place]:
        others = (self.target, *self.threats, self.path, *(place for place, _ in self.hazards))
        return [self.start, *self.goals, *(each for each in others if isinstance(each, Place))]
