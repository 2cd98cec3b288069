"""The share of seeded random courses that the mannequin takes within the motion standard."""

import json

from course_runs import judged_run  # also puts the tests' support package on the path
from seeds import chosen_seeds

from support.courses import random_course


def main() -> None:
    runs = {}
    for seed in chosen_seeds(__doc__, 100):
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
