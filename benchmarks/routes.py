"""The share of seeded mazes and courses that public rigs navigate within the motion standard."""

import json
import statistics

import bpy
import numpy as np
from seeds import chosen_seeds

import motionwright
from support.data import load_character
from support.mazes import add_maze, add_random_course, clips_of
from support.standard import beyond_limits, measure_travel

RIGS = ("quaternius", "rocketbox", "readyplayerme", "unreal", "vrm", "makehuman", "mannequin")
LIBRARIES = ("cmu", "accad", "built in")


def judged_run(seed: int) -> dict:
    rng, rig, library = np.random.default_rng(seed), RIGS[seed % len(RIGS)], LIBRARIES[seed % len(LIBRARIES)]
    character, scale = load_character(rig)
    if seed % 2:
        scene, goal = "maze", add_maze(character, scale, seed, 4, rng.uniform(2.3, 3.5))
    else:
        scene, goal = add_random_course(character, scale, seed)
    fields = {
        "pace": "jog" if rng.random() < 0.3 else "walk",
        "output": "clips" if rng.random() < 0.3 else "action",
    }
    run = {"case": ", ".join([rig, library, scene, *fields.values()])}
    try:
        result = motionwright.navigate(
            character, tuple(goal), clips=clips_of(library), heading=rng.uniform(-180, 180), **fields
        )
    except motionwright.MotionwrightError as error:
        return run | {"solved": False, "failure": str(error)}
    excesses = beyond_limits(measure_travel(character, result.frames, goal, scale))
    return run | {
        "solved": True,
        "failure": ", ".join(f"{key} is {value:.1f}" for key, value in excesses.items()),
        "ratio": result.seconds / ((result.frames[1] - result.frames[0]) / bpy.context.scene.render.fps),
    }


def main() -> None:
    runs = {}
    for seed in chosen_seeds(__doc__, 42):
        runs[seed] = run = judged_run(seed)
        print(f"{seed} ({run['case']}): {run['failure'] or 'ok'}", flush=True)
    failures = {seed: run["failure"] for seed, run in runs.items() if run["failure"]}
    ratios = [run["ratio"] for run in runs.values() if run["solved"]]
    figures = {
        "routes": len(runs),
        "solved": len(ratios),
        "verified": len(runs) - len(failures),
        "time_over_motion": round(statistics.median(ratios), 2) if ratios else None,
    }
    print(json.dumps({"benchmark": "routes", **figures, "failures": failures}))


if __name__ == "__main__":
    main()
