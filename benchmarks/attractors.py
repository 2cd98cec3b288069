"""Time to a first path on tasks not seen before: attractor-guided search against our own RRT from scratch.

The mannequin learns reaches to random places in the reach demo's shelf, through the planner and the stored
format. Each test then has a new random target, and the loose things in new places. Both sides get the same
goal postures, found without experience and outside the clocks. The guided clock covers finding the lessons,
and any unguided search that follows. Pairs of figures are [scratch, guided].
"""

import argparse
import json
import sys
import time
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import islice

import numpy as np
from shelf_reaches import IN_FRONT, INSIDE, LOOSE, Query, Race, Shelf, pose_query

from motionwright.planning_core.errors import PlanningError
from motionwright.planning_core.motion.motion import Motion
from motionwright.planning_core.progress import finish
from motionwright.planning_core.reaching.planner import plan_reach
from motionwright.planning_core.reaching.recall import recall
from motionwright.planning_core.search.attractors import follow
from motionwright.planning_core.search.lessons import Lesson, from_table, to_table
from motionwright.planning_core.search.rrt import Search

SLIDE = 0.04  # metres either way
LOWERED = np.array([0, 0, -0.17])  # half a cubby, so that boards are where openings were


def queries(
    shelf: Shelf, region: tuple, rng: np.random.Generator, shift: np.ndarray | float = 0
) -> Iterator[Query]:
    while True:
        shifts = {name: np.append(rng.uniform(-SLIDE, SLIDE, 2), 0) + shift for name in LOOSE}
        if query := pose_query(shelf.whole(shifts | {"Shelf": shift}), rng.uniform(*region), rng):
            yield query


def plan(query: Query, experience: str, lessons: Sequence[Lesson], seed: int = 0) -> Motion | None:
    whole, task = query.whole, replace(query.task, experience=experience)
    try:
        return finish(plan_reach(whole.body, whole.space.world, whole.pose, task, 24, seed, 0, lessons))
    except PlanningError:
        return None


def train(stream: Iterator[Query]) -> tuple[Lesson, ...]:
    lessons = list[Lesson]()
    for query in stream:
        if (motion := plan(query, "learn", lessons)) and motion.lesson:
            lessons.append(motion.lesson)
    return from_table(to_table(lessons), "The benchmark's experience")


def guided(query: Query, lessons: Sequence[Lesson], rng: np.random.Generator) -> np.ndarray | None:
    """Search as the planner does with experience, up to its first path."""
    whole = query.whole
    guides = recall(whole, query.sides, query.task.target.position, lessons)
    if (path := query.straight()) is not None:
        return path
    search = Search(whole.space, whole.start, query.goals)
    if (path := follow(whole.space, search, whole.start, query.goals, guides, rng)) is not None:
        return path
    return next((path for samples in query.batches(rng) if (path := search.grow(samples)) is not None), None)


def race(tests: Sequence[Query], lessons: Sequence[Lesson], rng: np.random.Generator) -> dict:
    result = Race()
    for query in tests:
        result.run(query, partial(guided, query, lessons, rng), rng)
    return result.figures()


def whole_plans(tests: Sequence[Query], lessons: Sequence[Lesson]) -> dict:
    """Time the planner from end to end, and measure how far apart two seeds' motions of one task are."""
    seconds, spreads, failed = ([], []), ([], []), [0, 0]
    for query in tests:
        for which, experience in enumerate(("off", "use")):
            began = time.process_time()
            motions = [plan(query, experience, lessons, seed) for seed in (1, 2)]
            seconds[which].append((time.process_time() - began) / 2)
            failed[which] += motions.count(None)
            if None not in motions:
                first, second = (
                    each.poses.positions[np.linspace(0, len(each) - 1, 9).astype(int)] for each in motions
                )
                spreads[which].append(np.linalg.norm(first - second, axis=-1).max())
    return {
        "tasks": len(tests),
        "median_s": np.median(seconds, axis=1).round(3).tolist(),
        "mean_s": np.mean(seconds, axis=1).round(3).tolist(),
        "mean_cm_between_seeds": [round(100 * float(np.mean(each)), 1) for each in spreads],
        "failed": failed,
    }


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--lessons", type=int, default=100)
    parser.add_argument("--tasks", type=int, default=300, help="in the shelf; the other cases get a fifth")
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    shelf, rng, few = Shelf(), np.random.default_rng(options.seed), options.tasks // 5
    lessons = train(islice(queries(shelf, INSIDE, rng), options.lessons))
    tests = list(islice(queries(shelf, INSIDE, rng), options.tasks))
    cases = {}
    for name, chosen, known in (
        ("in the shelf", tests, lessons),
        ("the hard ones of those", [each for each in tests if each.is_hard(rng)], lessons),
        ("with only ten lessons", tests, lessons[:10]),
        ("in the open", list(islice(queries(shelf, IN_FRONT, rng), few)), lessons),
        ("the shelf is lowered", list(islice(queries(shelf, INSIDE, rng, LOWERED), few)), lessons),
    ):
        cases[name] = race(chosen, known, rng)
        print(name, cases[name], flush=True)
    sound = not any(case.get("invalid") for case in cases.values())
    headline = {key: cases["in the shelf"][key] for key in ("ratio", "median_ratio")}
    figures = {**headline, "all_paths_valid": sound, "whole_plans": whole_plans(tests[:few], lessons)}
    print(json.dumps({"benchmark": "attractors", **figures, "cases": cases}))
    return 0 if sound else 1


if __name__ == "__main__":
    sys.exit(main())
