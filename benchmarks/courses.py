"""The share of seeded random courses that the mannequin takes within the motion standard."""

import argparse
import json

from course_runs import judged_run  # also puts the tests' support package on the path

from support.courses import random_course


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--count", type=int, default=100)
    parser.add_argument("--seeds", type=int, nargs="+", help="only these")
    options = parser.parse_args()
    runs = {}
    for seed in options.seeds or range(options.first, options.first + options.count):
        course, features = random_course(seed)
        runs[seed] = run = judged_run("mannequin", course)
        print(f"{seed} ({', '.join(features)}): {run['failure'] or 'ok'}", flush=True)
    failures = {seed: run["failure"] for seed, run in runs.items() if run["failure"]}
    figures = {
        "courses": len(runs),
        "solved": sum(run["solved"] for run in runs.values()),
        "verified": len(runs) - len(failures),
    }
    print(json.dumps({"benchmark": "courses", **figures, "failures": failures}))


if __name__ == "__main__":
    main()
