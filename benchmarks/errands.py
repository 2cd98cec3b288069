"""The share of seeded random moves that three public rigs make within the motion standard."""

import json
import statistics

from move_runs import judged_move  # also puts the tests' support package on the path
from seeds import chosen_seeds

from support.data import load_character, load_things
from support.errands import THINGS, random_errand
from support.handling import MOVE_LIMITS, build_errand

CHARACTERS = ["rocketbox", "quaternius", "readyplayerme"]


def main() -> None:
    seeds, things, runs = chosen_seeds(__doc__, 100), THINGS | load_things(), {}
    for seed in seeds:
        errand, name = random_errand(seed, things), CHARACTERS[seed % len(CHARACTERS)]
        character, scale = load_character(name)
        runs[seed] = run = judged_move(character, scale, build_errand(errand, things))
        print(
            f"{seed} ({name}, {errand.summary}): {run['failure'] or 'ok'}, {run.get('seconds')} s", flush=True
        )
    solved = [run for run in runs.values() if run["solved"]]
    failures = {seed: run["failure"] for seed, run in runs.items() if run["failure"]}
    figures = {
        "problems": len(runs),
        "solved": len(solved),
        "within_standard": len(runs) - len(failures),
        "median_s": statistics.median([run["seconds"] for run in solved] or [0]),
        "worst": {key: max((run[key] for run in solved), default=None) for key in (*MOVE_LIMITS, "seconds")},
    }
    print(json.dumps({"benchmark": "errands", **figures, "failures": failures}))


if __name__ == "__main__":
    main()
