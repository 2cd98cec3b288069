"""Whether crowds arrive untouched in random scenes, and how fast they walk a corridor at each density."""

import argparse
import json
import sys
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from support.crowds import corridor_speed, random_scene, run, wall_depth, weidmann, worst_overlap

SECONDS, DENSITIES = 240, np.arange(0.5, 3.01, 0.25)


def scenes(seeds: range) -> dict[str, float]:
    agents, arrived, overlap, wall, slowest = 0, 0, 0.0, 0.0, 0.0
    for seed in seeds:
        groups, blocks = random_scene(seed)
        trails = run(groups, blocks, SECONDS, seed)
        agents, arrived = agents + len(trails.radii), arrived + int((trails.arrivals >= 0).sum())
        overlap, wall = max(overlap, worst_overlap(trails)), max(wall, wall_depth(trails, blocks))
        slowest = max(slowest, trails.arrivals.max() / trails.fps)
        print(seed, agents, arrived, round(overlap, 3), round(wall, 3), file=sys.stderr)
    figures = {"worst_overlap": overlap, "worst_wall_depth": wall, "last_arrival_seconds": slowest}
    return {"agents": agents, "arrived": arrived} | {name: round(each, 3) for name, each in figures.items()}


def plot(measured: np.ndarray, path: Path) -> None:
    figure, densities = Figure((5.5, 3.2), layout="constrained"), np.linspace(0.3, 3.4, 100)
    axes, curve = figure.subplots(), weidmann(densities)
    axes.fill_between(densities, curve - 0.2, curve + 0.2, color="0.9", label="± 0.2 m/s")
    axes.plot(densities, curve, color="0.3", label="Weidmann")
    axes.plot(*measured.T, "o", markersize=4, label="Motionwright")
    axes.set(xlabel="People per m²", ylabel="Speed (m/s)", ylim=(0, 1.6))
    axes.legend(frameon=False)
    figure.savefig(path, dpi=110)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--first", type=int, default=3000, help="the first scene's seed")
    parser.add_argument("--scenes", type=int, default=100)
    parser.add_argument("--plot", type=Path, help="where to draw speed against density")
    options = parser.parse_args()
    measured = np.array(
        [corridor_speed(each, seed=options.first + seed) for each in DENSITIES for seed in range(2)]
    )
    if options.plot:
        plot(measured, options.plot)
    miss = round(float(np.abs(measured[:, 1] - weidmann(measured[:, 0])).max()), 3)
    figures = scenes(range(options.first, options.first + options.scenes))
    print(json.dumps({"benchmark": "throngs", **figures, "farthest_from_weidmann": miss}))


if __name__ == "__main__":
    main()
