"""Reaches into the demo's shelf, and the search from scratch that reuse is measured against."""

import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import islice

import bpy
import numpy as np

from motionwright.addon.demos.reach import build_set
from motionwright.addon.obstacles import read_world
from motionwright.addon.rig import read_rig
from motionwright.planning_core.body.whole_body import WholeBody
from motionwright.planning_core.errors import PlanningError
from motionwright.planning_core.fields import Target
from motionwright.planning_core.geometry.world import Obstacle, World
from motionwright.planning_core.progress import Progress, finish
from motionwright.planning_core.reaching.aims import aims_for, hand_choices
from motionwright.planning_core.reaching.comfort import Comfort
from motionwright.planning_core.reaching.goals import find_goals
from motionwright.planning_core.reaching.paths import sample_batches
from motionwright.planning_core.reaching.task import Reach
from motionwright.planning_core.search.rrt import Search
from motionwright.planning_core.warm_up import warm_up

BATCHES = 64  # the budget of every search
INSIDE = (-0.38, -0.68, 0.15), (0.38, -0.5, 1.75)  # corners of the region within the shelf
IN_FRONT = (-0.5, -0.36, 0.7), (0.5, -0.25, 1.6)
LOOSE = ("Bottle", "Jar", "Cup", "Vase", "Pot", "Books", "Crate")


class Shelf:
    """The reach demo's set and mannequin."""

    def __init__(self) -> None:
        finish(warm_up())
        bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
        character, depsgraph = build_set(), bpy.context.evaluated_depsgraph_get()
        self.rig, self.obstacles = read_rig(character, depsgraph), read_world(character, depsgraph).obstacles

    def whole(self, shifts: dict[str, np.ndarray], more: Iterable[Obstacle] = ()) -> WholeBody:
        """Return the body in the set, with some of its obstacles shifted."""
        moved = [Obstacle(name, triangles + shifts.get(name, 0)) for name, triangles in self.obstacles]
        return WholeBody(self.rig.body, World([*moved, *more]), self.rig.pose)


@dataclass
class Query:
    whole: WholeBody
    task: Reach
    sides: tuple[int, ...]
    goals: np.ndarray

    def batches(self, rng: np.random.Generator) -> Iterator[np.ndarray]:
        return islice(sample_batches(self.whole, self.sides, self.whole.start, self.goals, rng), BATCHES)

    def straight(self) -> np.ndarray | None:
        """Return the direct edge if it is clear. The planner tries that before any search."""
        path = np.array([self.whole.start, self.goals[0]])
        return path if self.whole.space.passable(path) else None

    def from_scratch(self, rng: np.random.Generator) -> tuple[np.ndarray | None, int]:
        """Search as the planner does, up to its first path. Also returns the batches that were used."""
        if (path := self.straight()) is not None:
            return path, 0
        search = Search(self.whole.space, self.whole.start, self.goals)
        for used, samples in enumerate(self.batches(rng), 1):
            if (path := search.grow(samples)) is not None:
                return path, used
        return None, BATCHES

    def is_hard(self, rng: np.random.Generator) -> bool:
        """Tell whether RRT usually needs more than one batch. These runs are not among the timed ones."""
        return bool(np.median([self.from_scratch(rng)[1] for _ in range(3)]) > 1)

    def is_solved_by(self, path: np.ndarray) -> bool:
        ends = (path[0] == self.whole.start).all() and (path[-1] == self.goals).all(1).any()
        return bool(ends) and self.whole.space.passable(path)


def pose_query(whole: WholeBody, point: np.ndarray, rng: np.random.Generator) -> Query | None:
    """Find goal postures for a point as the planner's first round does, or return None."""
    task = Reach(Target("Spot", point))
    sides = hand_choices(whole, task)[0]
    try:
        aims = aims_for(whole, task, sides, rng)
    except PlanningError:
        return None
    if aims[0].standoff:  # a palm on a surface is planned with other capsules
        return None
    goals = finish(find_goals(Comfort(whole, task, aims), whole.space, rng, 0.0, Progress("", 0)))
    return Query(whole, task, sides, goals.best(0)) if goals.valid.any() else None


class Race:
    """Times a method against RRT from scratch, query by query."""

    def __init__(self) -> None:
        self._seconds: list[list[float]] = []
        self._solved: list[list[bool]] = []
        self._invalid = 0

    def run(self, query: Query, method: Callable[[], np.ndarray | None], rng: np.random.Generator) -> None:
        runners, seconds, solved = [lambda: query.from_scratch(rng)[0], method], [0.0, 0.0], [False, False]
        for which in (0, 1) if len(self._seconds) % 2 else (1, 0):  # the second finds warmer caches
            began = time.process_time()
            path = runners[which]()
            seconds[which] = time.process_time() - began
            solved[which] = path is not None
            self._invalid += path is not None and not query.is_solved_by(path)
        self._seconds.append(seconds)
        self._solved.append(solved)

    def figures(self, overhead: float = 0.0) -> dict:
        """Sum up the queries that either side solved. `overhead` is seconds added to the method's total.

        The rest may have no path, and cost both sides their whole budget. Only "ratio_of_all" counts them.
        """
        if not self._seconds:
            return {"queries": 0}
        everything, solved = 1000 * np.array(self._seconds), np.array(self._solved)
        times = everything[solved.any(1)]
        means, medians = times.mean(0) + np.array([0, 1000 * overhead / len(times)]), np.median(times, axis=0)
        return {
            "queries": len(everything),
            "ratio": round(float(means[0] / means[1]), 2),
            "median_ratio": round(float(medians[0] / medians[1]), 2),
            "ratio_of_all": round(float(everything[:, 0].sum() / everything[:, 1].sum()), 2),
            "slower_in": int((times[:, 1] > times[:, 0]).sum()),
            "mean_ms": means.round(2).tolist(),
            "median_ms": medians.round(2).tolist(),
            "solved": solved.sum(0).tolist(),
            "invalid": int(self._invalid),
        }
