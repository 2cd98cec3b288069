"""Time to a first path among moving obstacles: the dynamic roadmap against our own RRT from scratch.

The reach demo's shelf. Before each query every loose thing on it slides, a ball drifts on in front of it,
and the target is put up to 2 cm from its place. Goal postures are found anew each time, outside both clocks.
The roadmap's clock covers its update and any RRT that it needs. Pairs of figures are [scratch, roadmap].
"""

import argparse
import json
import sys
import time
from collections.abc import Iterator
from functools import partial
from itertools import count, cycle, islice

import numpy as np
from scipy.spatial import ConvexHull
from shelf_reaches import IN_FRONT, INSIDE, LOOSE, Query, Race, Shelf, pose_query

from motionwright.planning_core.geometry.world import Obstacle
from motionwright.planning_core.progress import finish
from motionwright.planning_core.reaching.repertoire import build_roadmap
from motionwright.planning_core.search.roadmap import Roadmap

PLACES = 8
SLIDE, JITTER = 0.04, 0.02  # metres either way


def ball(centre: np.ndarray) -> Obstacle:
    points = np.random.default_rng(0).normal(size=(60, 3))
    points *= 0.07 / np.linalg.norm(points, axis=1, keepdims=True)
    return Obstacle("Ball", centre + points[ConvexHull(points).simplices])


def choose_places(shelf: Shelf, region: tuple, hard: bool, rng: np.random.Generator) -> list[np.ndarray]:
    whole, places = shelf.whole({}), list[np.ndarray]()
    while len(places) < PLACES:
        query = pose_query(whole, point := rng.uniform(*region), rng)
        if query and query.is_hard(rng) == hard:
            places.append(point)
    return places


def queries(
    shelf: Shelf, places: Iterator[np.ndarray], shaken: bool, rng: np.random.Generator
) -> Iterator[Query]:
    """With `shaken`, the shelf itself moves too."""
    for tick, place in enumerate(places):
        shifts = {name: np.append(rng.uniform(-SLIDE, SLIDE, 2), 0) for name in LOOSE}
        if shaken:
            shifts["Shelf"] = np.append(rng.uniform(-SLIDE, SLIDE, 2), 0)
        centre = np.array([0.45 * np.sin(0.37 * tick), -0.33, 1.0 + 0.6 * np.sin(0.23 * tick)])
        whole = shelf.whole(shifts, [ball(centre)])
        if query := pose_query(whole, place + rng.uniform(-JITTER, JITTER, 3), rng):
            yield query


def by_roadmap(roadmap: Roadmap, query: Query, rng: np.random.Generator) -> np.ndarray | None:
    roadmap.update(query.whole.space)
    path = query.straight()
    return roadmap.find(query.goals, query.batches(rng)) if path is None else path


def run_case(stream: Iterator[Query], rng: np.random.Generator) -> dict:
    """Start from roadmaps that have answered nothing yet."""
    race, roadmaps, building = Race(), dict[tuple[int, ...], Roadmap](), 0.0
    for query in stream:
        if query.sides not in roadmaps:
            began = time.process_time()
            roadmaps[query.sides] = finish(build_roadmap(query.whole, query.task, query.sides))
            building += time.process_time() - began
        race.run(query, partial(by_roadmap, roadmaps[query.sides], query, rng), rng)
    return race.figures() | {
        "build_s": round(building, 2),
        "ratio_with_build": race.figures(building)["ratio"],
    }


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--queries", type=int, default=480, help="of the first case; the others get a sixth")
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    shelf, rng, few = Shelf(), np.random.default_rng(options.seed), options.queries // 6
    hard = choose_places(shelf, INSIDE, True, rng)
    cases = {}
    for name, places, shaken, number in (
        ("hard, repeated", cycle(hard), False, options.queries),
        ("hard, repeated, the shelf moves too", cycle(hard), True, few),
        ("easy, repeated", cycle(choose_places(shelf, INSIDE, False, rng)), False, few),
        ("in the open, repeated", cycle(choose_places(shelf, IN_FRONT, False, rng)), False, few),
        ("never repeated", (rng.uniform(*INSIDE) for _ in count()), False, few),
    ):
        cases[name] = run_case(islice(queries(shelf, places, shaken, rng), number), rng)
        print(name, cases[name], flush=True)
    sound = not any(case["invalid"] for case in cases.values())
    headline = {key: cases["hard, repeated"][key] for key in ("ratio", "median_ratio")}
    print(json.dumps({"benchmark": "roadmap", **headline, "all_paths_valid": sound, "cases": cases}))
    return 0 if sound else 1


if __name__ == "__main__":
    sys.exit(main())
