"""Time from request to keys for the regrasp demo, against the time that its motion lasts."""

import argparse
import json
import statistics

import bpy

import motionwright
from motionwright.addon.demos.move import build_set
from motionwright.planning_core.manipulation.strain import SWIVELS

GRASPS, ASSIGNMENTS = 289, 2600  # the scale of Koga, Kondo, Kuffner and Latombe's examples


def timed(seed: int) -> dict:
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
    fields, character = build_set("regrasp"), motionwright.add_mannequin()
    grasps = motionwright.find_grasps(character, fields["object"])
    result = motionwright.move(character, seed=seed, **fields)
    return {
        "grasps": min(sum(each["hand"] == hand for each in grasps) for hand in ("left", "right")),
        "assignments": len(grasps) * len(SWIVELS),  # a grasp, an arm and a posture of its elbow
        "grips": len(result.grips),
        "planning_s": round(result.seconds, 2),
        "motion_s": round((result.frames[1] - result.frames[0]) / bpy.context.scene.render.fps, 2),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=7, help="each with another seed")
    options = parser.parse_args()
    timed(0)  # compiles or loads the kernels
    runs = []
    for seed in range(options.repeats):
        runs.append(timed(seed))
        print(runs[-1], flush=True)
    ratios = [run["planning_s"] / run["motion_s"] for run in runs]
    figures = {
        **{key: statistics.median(run[key] for run in runs) for key in runs[0]},
        "at_scale": all(run["grasps"] >= GRASPS and run["assignments"] >= ASSIGNMENTS for run in runs),
        "all_regrasp": all(run["grips"] > 1 for run in runs),
        "planning_over_motion": round(statistics.median(ratios), 2),
        "worst_planning_over_motion": round(max(ratios), 2),
    }
    print(json.dumps({"benchmark": "move", **figures}))


if __name__ == "__main__":
    main()
