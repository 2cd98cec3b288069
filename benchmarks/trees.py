"""The precomputed tree against plain A* over the same state machine, on random scenes of 70 x 70 m."""

import argparse
import json
import time
from collections import Counter
from pathlib import Path
from typing import NamedTuple
from unittest import mock

import numpy as np
from matplotlib.figure import Figure
from scipy import ndimage

from motionwright.planning_core.navigation import routing
from motionwright.planning_core.navigation.library import build_library
from motionwright.planning_core.navigation.machine import BLOCKED, CRAWL, DUCK, JUMP, NARROW
from motionwright.planning_core.navigation.route import Query
from motionwright.planning_core.navigation.routing import Router
from motionwright.planning_core.navigation.tables import Tables
from motionwright.planning_core.navigation.tree import grow_tree
from motionwright.planning_core.navigation.warm_up import warm_up
from motionwright.planning_core.progress import finish
from support.routes import CELL, check_route, floor, ground_of, query_for

ROOT = Path(__file__).resolve().parents[1]
SIDE, SHORTEST = 70.0, 30.0  # of the scene, and from start to goal
RADIUS, NARROW_RADIUS = 0.3, 0.55
MEMORIES = (1, 2, 5, 10, 20, 50)


class Runs(NamedTuple):
    seconds: list[float]
    costs: list[float]
    needed: Counter[str]  # the number of routes that needed each of a Router's means


def boxes(rng: np.random.Generator, count: int, halves: tuple[tuple[float, float], ...]) -> np.ndarray:
    """Return the cells under boxes at random places and angles. `halves` has the range of each half side."""
    covered = np.zeros((round(SIDE / CELL),) * 2, bool)
    points, reach = (np.indices(covered.shape) + 0.5) * CELL, np.hypot(halves[0][1], halves[1][1])
    for _ in range(count):
        centre, half, angle = (
            rng.uniform(0, SIDE, 2),
            rng.uniform(*np.transpose(halves)),
            rng.uniform(0, np.pi),
        )
        window = tuple(
            slice(max(int((each - reach) / CELL), 0), int((each + reach) / CELL) + 1) for each in centre
        )
        x, y = points[:, *window] - centre[:, None, None]
        cos, sin = np.cos(angle), np.sin(angle)
        covered[window] |= (abs(x * cos + y * sin) < half[0]) & (abs(y * cos - x * sin) < half[1])
    return covered


def random_query(seed: int, regions: bool) -> Query:
    rng = np.random.default_rng(seed)
    room = CELL * ndimage.distance_transform_edt(~boxes(rng, rng.integers(60, 140), ((0.25, 2.5),) * 2))
    needs = np.where(room < RADIUS, BLOCKED, NARROW * (room < NARROW_RADIUS)).astype(np.uint8)
    for bit, width in ((JUMP, (0.2, 0.45)), (DUCK, (0.4, 1.5)), (CRAWL, (0.5, 1.5))) * regions:
        needs[boxes(rng, 8, (width, (3.0, 8.0)))] |= bit
    parts = ndimage.label(needs < BLOCKED)[0]
    in_the_open = ndimage.distance_transform_edt(needs == 0) * CELL > 0.5
    free = np.argwhere(in_the_open & (parts == np.bincount(parts[parts > 0]).argmax()))
    while True:
        start, goal = CELL * (rng.choice(free, 2) + rng.random((2, 2)))
        if np.linalg.norm(goal - start) > SHORTEST:
            return Query(f"Scene {seed}", ground_of(needs), np.r_[start, rng.uniform(-np.pi, np.pi)], goal)


def run(router: Router, query: Query, runs: Runs) -> None:
    router.tally.clear()
    began = time.process_time()
    route = finish(router.route(query))
    runs.seconds.append(time.process_time() - began)
    check_route(query, route)
    runs.costs.append(route.cost)
    runs.needed.update(router.tally.keys())


def compare(ours: Runs, plain: Runs) -> dict[str, float]:
    excess = 100 * (np.divide(ours.costs, plain.costs) - 1)
    figures = {
        "ms": 1000 * np.mean(ours.seconds),
        "ratio": sum(plain.seconds) / sum(ours.seconds),
        "median_ratio": np.median(np.divide(plain.seconds, ours.seconds)),
        "cost_percent": 100 * (sum(ours.costs) / sum(plain.costs) - 1),
        "worst_cost_percent": excess.max(),
    }
    fallbacks = {name: ours.needed[name] for name in ("local searches", "detours", "last resorts")}
    return {name: round(float(value), 2) for name, value in figures.items()} | fallbacks


def crowd_seconds(router: Router) -> float:
    """Route 150 characters in two blocks that cross on 40 x 40 m."""
    starts = [(2 + 1.2 * row, 11.6 + 1.2 * lane) for row in range(5) for lane in range(15)]
    ground = floor(40, 40)
    queries = [
        query_for(ground, (*(x, y)[::order], yaw), (x + 30, y)[::order])
        for x, y in starts
        for order, yaw in ((1, 0.0), (-1, np.pi / 2))
    ]
    began = time.process_time()
    finish(router.route_all(queries))
    return round(time.process_time() - began, 2)


def plot(by_memory: dict[int, dict[str, float]], path: Path) -> None:
    figure = Figure(figsize=(5, 2.8), layout="constrained")
    axes = figure.subplots()
    axes.plot(list(by_memory), [each["cost_percent"] for each in by_memory.values()], "o-", color="#c8401e")
    axes.set(xscale="log", xlabel="Memory of the tree (MB)", ylabel="Cost above A*'s (%)", ylim=0)
    axes.set_xticks(list(by_memory), map(str, by_memory))
    axes.minorticks_off()
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(path, dpi=100)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--first", type=int, default=1000, help="the first scene's seed")
    parser.add_argument("--scenes", type=int, default=100)
    parser.add_argument("--pace", choices=("walk", "jog"), default="walk")
    parser.add_argument("--regions", action="store_true", help="add strips to jump, duck and crawl")
    parser.add_argument(
        "--memories", type=int, nargs="*", default=MEMORIES, help="besides the default's 10 MB"
    )
    parser.add_argument("--plot", type=Path, help="where to draw cost against memory")
    options = parser.parse_args()
    finish(warm_up())
    machine = finish(build_library([])).machine(options.pace)
    began = time.process_time()
    tree = finish(grow_tree(Tables(machine), 10))
    build = {"seconds": round(time.process_time() - began, 2), "nodes": len(tree.nodes), "bytes": tree.nbytes}
    baseline, plain, rough = Router(machine, "a_star"), Runs([], [], Counter()), Runs([], [], Counter())
    trees = {
        size: (Router(machine, memory=size), Runs([], [], Counter()))
        for size in sorted({10, *options.memories})
    }
    for router, _ in trees.values():
        finish(router.prepare())
    for seed in range(options.first, options.first + options.scenes):
        query = random_query(seed, options.regions)
        run(baseline, query, plain)
        # The default goes first, so that it finds nothing of its own in the processor's caches.
        for size in sorted(trees, key=lambda size: size != 10):
            run(trees[size][0], query, trees[size][1])
        with mock.patch.object(routing, "_PLAIN_GRAIN", 2 * routing._PLAIN_GRAIN):
            run(baseline, query, rough)
    by_memory = {size: compare(runs, plain) for size, (_, runs) in trees.items()}
    if options.plot:
        plot(by_memory, options.plot)
    figures = {"a_star_ms": round(1000 * np.mean(plain.seconds), 1), **by_memory[10], "build": build}
    figures["crowd_seconds"] = crowd_seconds(trees[10][0])
    print(
        json.dumps(
            {"benchmark": "trees", **figures, "rough_a_star": compare(rough, plain), "by_memory": by_memory}
        )
    )


if __name__ == "__main__":
    main()
