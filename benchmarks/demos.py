"""The traverse demos on four characters, against the motion standard. Three need the public test data."""

import argparse
import json
from itertools import product

from course_runs import judged_run  # also puts the tests' support package on the path

from motionwright.addon.demos.traverse import COURSES
from support.standard import TRAVEL_LIMITS

CHARACTERS = ["mannequin", "quaternius", "rocketbox", "readyplayerme"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--demos", nargs="+", choices=COURSES, default=list(COURSES))
    parser.add_argument("--characters", nargs="+", choices=CHARACTERS, default=CHARACTERS)
    options = parser.parse_args()
    runs = {}
    for character, demo in product(options.characters, options.demos):
        name = f"{demo} on {character}"
        runs[name] = judged_run(character, COURSES[demo]())
        print(name, json.dumps(runs[name]), flush=True)
    failures = {name: run["failure"] for name, run in runs.items() if run["failure"]}
    worst = {
        key: max((run[key] for run in runs.values() if run["solved"]), default=None) for key in TRAVEL_LIMITS
    }
    figures = {"runs": len(runs), "within_standard": len(runs) - len(failures), "worst": worst}
    print(json.dumps({"benchmark": "demos", **figures, "failures": failures}))


if __name__ == "__main__":
    main()
