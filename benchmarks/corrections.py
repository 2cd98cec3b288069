"""The share of seeded collisions of captured arms that Correct mends, judged on the baked scene."""

import argparse
import json
import statistics

import bpy

import motionwright
from support.obstructions import contact, faults, judge, obstruct
from support.scenes import play, span


def run_case(seed: int) -> dict:
    armature, summary = obstruct(seed)
    frames = bpy.context.scene.frame_start, bpy.context.scene.frame_end
    before, (depth, crossings) = (
        play(armature, span(frames)),
        contact(armature, frames, [bpy.data.objects["Obstacle"]]),
    )
    run = {"summary": summary, "collided": bool(depth > 5 or crossings)}
    try:
        result = motionwright.correct(armature)
    except motionwright.MotionwrightError as error:
        return run | {"failure": str(error)}
    figures = judge(armature, before, result)
    reasons = [
        each["reason"] for each in result.collisions if each["obstacle"] == "Obstacle" and each["reason"]
    ]
    return (
        run
        | figures
        | {"seconds": result.seconds, "failure": " ".join([*reasons, *map(str, faults(figures).items())])}
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--count", type=int, default=100, help="of cases that the judge sees collide")
    parser.add_argument("--seeds", type=int, nargs="+", help="only these")
    options, runs = parser.parse_args(), {}
    for seed in options.seeds or range(options.first, options.first + 2 * options.count):
        run = run_case(seed)
        outcome = run["failure"] or "ok" if run["collided"] else "no collision to mend"
        print(
            f"{seed} ({run['summary']}): {outcome}, {run.get('seconds', 0):.1f} s, "
            f"{run.get('largest_change_cm', 0):.0f} cm",
            flush=True,
        )
        if run["collided"]:
            runs[seed] = run
        if len(runs) == options.count:
            break
    mended = [run for run in runs.values() if not run["failure"]]
    figures = {"cases": len(runs), "mended": len(mended)}
    for key in ("seconds", "largest_change_cm"):
        values = [run[key] for run in mended] or [0]
        figures |= {
            f"median_{key}": round(statistics.median(values), 1),
            f"worst_{key}": round(max(values), 1),
        }
    failures = {seed: run["failure"] for seed, run in runs.items() if run["failure"]}
    print(json.dumps({"benchmark": "corrections", **figures, "failures": failures}))


if __name__ == "__main__":
    main()
