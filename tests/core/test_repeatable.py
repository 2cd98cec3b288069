import os
import subprocess
import sys

# Starts as the command line does, and counts the results of one sum as its arrays move about in memory.
SCRIPT = """
import sys
from motionwright.addon import cli

def run(_):
    import numpy as np
    rng, kept, results = np.random.default_rng(0), [], set()
    points = rng.uniform(-1, 1, (40, 3))
    for size in rng.integers(1, 200, 400):
        kept += [np.empty(size), copy := points.copy(), angles := np.arctan2(copy[:, 1], copy[:, 2])]
        results.add(angles.tobytes())
    print(len(results))
    return 0

cli.run = run
cli.main()
"""


def test_rounding_does_not_depend_on_where_arrays_lie():
    environment = {key: value for key, value in os.environ.items() if not key.startswith("NPY_")}
    command = [sys.executable, "-P", "-c", SCRIPT]
    assert subprocess.check_output(command, env=environment, text=True, timeout=60).strip() == "1"
