"""Time from request to keys against the motion's duration, on courses that repeat one lap of features."""

import argparse
import json
import statistics
import sys

import bpy

import motionwright
from motionwright.addon.course import Course
from motionwright.addon.demos.traverse import build_set

LAP = 10.0  # metres
LINEAR = 1.25  # how much more a metre of the longest course may cost than one of the shortest


def mixed_course(laps: int) -> Course:
    """Each lap has all four modes, and ends at the height at which it began."""
    course = Course()
    for lap in range(1, laps + 1):
        course.walkway(0.2).ladder(1.5).walkway(1.3).monkey_bars(1.5).walkway(1.2).stairs(8, -1.5 / 8, 0.27)
        course.walkway(1.5).duct(0.8)
        course.walkway(1.4 + LAP * lap - course.length)
    return course.walkway(0.7)


def timed(laps: int, repeats: int) -> dict:
    course, seconds = mixed_course(laps), []
    for _ in range(repeats):
        bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
        build_set(course)
        try:
            result = motionwright.traverse(motionwright.add_mannequin(), "Goal")
        except motionwright.PlanningError as error:
            sys.exit(f"The course of {LAP * laps:g} m was not solved. {error}")
        seconds.append(result.seconds)
    planning, metres = statistics.median(seconds), -course.goal[1]
    motion = (result.frames[1] - result.frames[0]) / bpy.context.scene.render.fps
    return {
        "metres": round(metres, 1),
        "modes": sorted({label.split()[0] for label in result.phases}),
        "planning_s": round(planning, 2),
        "motion_s": round(motion, 1),
        "planning_over_motion": round(planning / motion, 3),
        "s_per_metre": round(planning / metres, 3),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--laps", type=int, nargs="+", default=[1, 3, 10], help=f"of {LAP:g} m each")
    parser.add_argument("--repeats", type=int, default=1, help="the median counts")
    options = parser.parse_args()
    timed(1, 1)  # compiles or loads the kernels
    runs = []
    for laps in sorted(options.laps):
        runs.append(timed(laps, options.repeats))
        print(runs[-1], flush=True)
    growth = runs[-1]["s_per_metre"] / runs[0]["s_per_metre"]
    figures = {
        "faster_than_the_motion": all(run["planning_over_motion"] < 1 for run in runs),
        "growth_per_metre": round(growth, 2),
        "linear": growth <= LINEAR,
    }
    print(json.dumps({"benchmark": "traverse", **figures, "courses": runs}))


if __name__ == "__main__":
    main()
