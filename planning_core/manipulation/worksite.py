"""A prop and those who may move it: all that the parts of the manipulation planner share."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from ..arrays import Floats
from ..body.vocabulary import SIDES
from ..geometry.world import World
from ..progress import Progress, Steps
from .assignments import Assignments, Demands
from .load import Grip, Load
from .prop import Prop
from .workers import Effector, Footing, Station, Worker


class Cast(NamedTuple):
    """Who takes the prop up, and who puts it down. If they differ, it is handed over."""

    takers: tuple[int, ...]
    placers: tuple[int, ...]

    @property
    def crew(self) -> tuple[int, ...]:
        return tuple(sorted({*self.takers, *self.placers}))


@dataclass(eq=False)
class Worksite:
    """Lengths are the World's metres. The first worker is the task's own character."""

    world: World  # without the prop and the workers
    prop: Prop
    workers: list[Worker]
    hand: str
    mass: float | None
    upright: bool
    lets_go: bool
    rng: np.random.Generator
    progress: Progress = field(default=Progress("Choosing grasps", 0.1))

    def __post_init__(self) -> None:
        self.scale = self.workers[0].body.scale
        self.load = Load(self.prop, self.mass, self.arms(range(len(self.workers))))
        self.holders = tuple(
            each.number for each in self.workers if any(arm.present >= 0 for arm in each.effectors)
        )

    @property
    def homes(self) -> tuple[Footing, ...]:
        return tuple(each.home for each in self.workers)

    def arms(self, crew: Sequence[int]) -> list[Effector]:
        """Return the arms of some workers, less one that the task rules out."""
        return [
            arm
            for number in crew
            for arm in self.workers[number].effectors
            if number
            or self.hand not in SIDES
            or arm.present >= 0
            or len(arm.worker.effectors) == 1
            or SIDES[arm.side] == self.hand
        ]

    def wanted(self, crew: Sequence[int]) -> int:
        """Return how many arms some workers would use together."""
        arms = self.arms(crew)
        return min(
            max(self.load.arms_wanted(arms), 2 * (self.hand == "both" and 0 in crew), len(crew)), len(arms)
        )

    def is_start(self, placement: Floats) -> bool:
        return placement is self.prop.start

    def assignments(
        self, stations: Sequence[Station], wanted: int, keeps: bool, lets_go: bool
    ) -> Steps[Assignments]:
        """Rate every grasp along a way. With `keeps`, only those that last all of it."""
        arms, ratings = self.arms(sorted({number for each in stations for number in each.crew})), []
        for arm in arms:
            rows = np.flatnonzero(~arm.banned)
            ratings.append((yield from arm.worker.rating(arm, stations, rows, keeps, self.progress)))
        yield self.progress
        required = tuple(self.workers[0].effectors) if self.hand == "both" else ()
        demands = Demands(
            self.load, wanted, required, lets_go, not keeps, self.is_start(stations[0].placement)
        )
        return Assignments(arms, stations, ratings, demands)

    def hold_for(self, *stations: Station) -> Steps[list[Grip] | None]:
        """Return one hold that serves at all of some stations, whatever lies between them."""
        crew = tuple(number for number in stations[0].crew if all(number in each.crew for each in stations))
        if not crew:
            return None
        stations = tuple(each._replace(crew=crew, weight=1.0, is_key=True) for each in stations)
        assignments = yield from self.assignments(stations, self.wanted(crew), True, stations[-1].rests)
        plan = yield from assignments.search([60], self.progress)
        return None if plan is None else [(each.effector, each.row) for each in plan if each.takes]
