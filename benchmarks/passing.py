"""The share of seeded reaches, picks and moves in passing that four rigs make within the motion standard."""

import json
import statistics

import bpy
import numpy as np
from seeds import chosen_seeds

import motionwright
from motionwright.addon.demos.sets import add_boxes, add_marker, add_vessel
from motionwright.addon.demos.time import key_steadily
from support.data import load_character
from support.handling import matrix_at
from support.standard import beyond_limits, measure_in_time

CHARACTERS = ["mannequin", "rocketbox", "quaternius", "readyplayerme"]
KINDS = ["pick", "reach", "move", "standing pick", "pick"]


def run_case(seed: int) -> dict:
    """A belt runs beside a walker's way, or in front of one who stands, at up to 0.6 m/s either way."""
    rng, name, kind = (
        np.random.default_rng(seed),
        CHARACTERS[seed % len(CHARACTERS)],
        KINDS[seed % len(KINDS)],
    )
    character, scale = load_character(name)
    character.animation_data_clear()
    scene, height, side = bpy.context.scene, scale * rng.uniform(0.9, 1.2), rng.choice([-1, 1])
    add_boxes("Floor", [((-9, -9, -0.1), (9, 9, 0))])
    speed, gap, frame, scene.frame_end = rng.uniform(-0.6, 0.6), scale * rng.uniform(0.48, 0.6), 60, 130
    if kind == "standing pick":
        add_boxes("Belt", [((-4, -gap - 0.3, height - 0.08), (4, -gap + 0.09, height))])
        there, way = np.array([0, -gap, height]), np.array([1, 0, 0])
    else:
        scene.frame_end = motionwright.traverse(character, (0, -6, 0), speed=rng.uniform(0.7, 1.2)).frames[1]
        near, far = sorted([side * (gap - 0.09), side * (gap + 0.3)])
        add_boxes("Belt", [((near, -8, height - 0.08), (far, -0.7, height))])
        there, way = np.array([side * gap, -2.0, height]), np.array([0, 1, 0])
    size = rng.uniform(0.025, 0.036), rng.uniform(0.11, 0.2)
    if kind == "reach":
        thing, there = add_marker("Thing", there), there + np.array([0, 0, 0.2])
    elif seed % 3:
        thing = add_vessel("Thing", there, [(size[0], 0), size], (1, 0, 0))
    else:
        thing = add_boxes("Thing", [((-size[0], -size[0], 0), (size[0], size[0], size[1]))])
    key_steadily(
        thing, "location", {each: there + speed * way * (each - frame) / 24 for each in (1, scene.frame_end)}
    )
    goal = there + np.array([0, -2.4, 0])
    run = {"summary": f"{name}, {kind}, {speed:+.1f} m/s"}
    try:
        task = getattr(motionwright, kind.split()[-1])
        result = task(character, thing, *[tuple(goal)] * (kind == "move"), start_frame=1)
    except motionwright.MotionwrightError as error:
        return run | {"failure": str(error)}
    figures = measure_in_time(
        character, (result.phases["reach"][0], result.frames[1]), None if kind == "reach" else thing, scale
    )
    failures = beyond_limits(figures)
    if kind in ("reach", "move"):
        at = matrix_at(thing, result.phases["reach"][1] if kind == "reach" else result.frames[1])[:3, 3]
        if (
            miss := 1000
            * np.linalg.norm(at - (next(iter(result.palms.values())) if kind == "reach" else goal))
        ) > 5:
            failures["end_error_mm"] = miss
    return run | {
        "seconds": result.seconds,
        "failure": ", ".join(f"{key} is {value:.1f}" for key, value in failures.items()),
    }


def main() -> None:
    runs = {}
    for seed in chosen_seeds(__doc__, 40):
        runs[seed] = run = run_case(seed)
        print(
            f"{seed} ({run['summary']}): {run['failure'] or 'ok'}, {run.get('seconds', 0):.1f} s", flush=True
        )
    seconds, failures = (
        [run["seconds"] for run in runs.values() if "seconds" in run],
        {seed: run["failure"] for seed, run in runs.items() if run["failure"]},
    )
    figures = {"cases": len(runs), "solved": len(seconds), "within_standard": len(runs) - len(failures)}
    figures |= {
        "median_s": round(statistics.median(seconds or [0]), 1),
        "worst_s": round(max(seconds, default=0), 1),
    }
    print(json.dumps({"benchmark": "passing", **figures, "failures": failures}))


if __name__ == "__main__":
    main()
