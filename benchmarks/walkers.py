"""The share of a crowd's armatures that meet the motion standard, and the time that each takes to bake."""

import argparse
import json
import time
from contextlib import ExitStack

import numpy as np
import pytest

from motionwright.addon.crowds.figures import read_figure
from support.crowd_walks import SCENES, simulated
from support.data import HUMANOIDS, load_character
from support.standard import beyond_limits
from support.walkers import add_world, bake, judged, put_away

FRAMES = 250
RIGS = ["mannequin", *sorted(HUMANOIDS.keys() - {"knight"})]  # those with the proportions of people


def sampled(rig: str, scene: str, seed: int, count: int) -> list[dict]:
    """Bake some agents of a scene, one at a time, and judge each against the scenery."""
    character, _ = load_character(rig)
    figure, runs = read_figure(character), []
    put_away(character)
    trails, world = simulated(scene, FRAMES, seed, figure.scale, radius=figure.radius)
    add_world(world)
    for agent in np.random.default_rng([seed, *f"{rig} {scene}".encode()]).permutation(len(trails.sizes))[
        :count
    ]:
        with ExitStack() as undo:
            began = time.process_time()
            (walker,), warnings = bake(figure, trails, world, [agent], undo)
            seconds = (time.process_time() - began) * FRAMES / trails.ends[agent]
            figures = judged(walker, figure, trails, agent)
        failure = ", ".join(f"{key} is {value:.1f}" for key, value in beyond_limits(figures).items())
        runs.append(figures | {"name": f"{rig} {scene} {agent}", "seconds": seconds, "failure": failure})
        print(f"{runs[-1]['name']}: {failure or 'ok'}, {seconds:.2f} s", *warnings, flush=True)
    return runs


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rigs", nargs="+", default=RIGS)
    parser.add_argument("--scenes", nargs="+", default=list(SCENES), choices=SCENES)
    parser.add_argument("--agents", type=int, default=1, help="for each rig and scene")
    parser.add_argument("--seed", type=int, default=101)
    options = parser.parse_args()
    sampled("mannequin", "arriving", 0, 1)  # loads the kernels
    runs = []
    for rig in options.rigs:
        try:
            for scene in options.scenes:
                runs += sampled(rig, scene, options.seed, options.agents)
        except pytest.skip.Exception as reason:
            print(f"{rig} is left out: {reason}")
    seconds = [run["seconds"] for run in runs]
    figures = {
        "agents": len(runs),
        "within_standard": sum(not run["failure"] for run in runs),
        "median_seconds": round(float(np.median(seconds)), 2),
        "most_seconds": round(max(seconds), 2),
        "worst": {key: round(max(run[key] for run in runs), 1) for key in runs[0] if "_" in key},
        "failures": {run["name"]: run["failure"] for run in runs if run["failure"]},
    }
    print(json.dumps({"benchmark": "walkers", **figures}))


if __name__ == "__main__":
    main()
