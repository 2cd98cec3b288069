"""How much farther a learned gait travels than a random network, for some creatures.

Each goes for 8 seconds of its Model's time on level ground, from rest and unaided. The distance is that of
its centre of mass, from start to end in any direction. A random network moves at all if it stays upright
and ends at least 5% of the creature's size from where it began. The random networks are fresh ones, drawn
as learning draws its own.
"""

import argparse
import json
import os
import time

import bpy
import numpy as np

from motionwright.addon.demos.creature import add_beetle, add_inchworm
from motionwright.addon.physics.jointed_rig import read_jointed_rig
from motionwright.planning_core.body.body import ADULT_HEIGHT
from motionwright.planning_core.physics.learning.animal import building_animal
from motionwright.planning_core.physics.learning.records import Study
from motionwright.planning_core.physics.learning.search import learn
from motionwright.planning_core.physics.learning.task import Learn
from motionwright.planning_core.physics.learning.trials import Course, Ground
from motionwright.planning_core.physics.learning.wiring import Wiring
from motionwright.planning_core.progress import Progress, finish
from support.data import load_rig
from support.scenes import empty_file

COURSE = Course(8.0, np.zeros(2), np.zeros(3))
LEAST_WAY = 0.05 * ADULT_HEIGHT
BUILT = {"beetle": add_beetle, "inchworm": add_inchworm}
PUBLIC = {"fox": 0.01, "spider": 1.0}  # metres in each file's unit


def armature_of(name: str) -> bpy.types.Object:
    if name in BUILT:
        empty_file()
        return BUILT[name]()
    armature = load_rig(f"{name}.glb")
    armature.scale *= PUBLIC[name]
    bpy.context.view_layer.update()
    return armature


def measure(name: str, trials: int, randoms: int, seed: int) -> dict:
    rig = read_jointed_rig(armature_of(name))
    animal = finish(building_animal(rig.body, rig.pose))
    began = time.process_time()
    study = finish(learn(animal, Study("speed", seed), trials, lambda _: None))
    seconds, wiring, rng = time.process_time() - began, Wiring(animal), np.random.default_rng(seed + 1)
    networks = [study.gaits[0].network, *(wiring.random(rng) for _ in range(randoms))]
    outcome = finish(Ground(animal).run(networks, COURSE, "speed", Progress("", 0), rough=False))
    learned, others, metre = outcome.distances[0], outcome.distances[1:], animal.model.metre
    moving = others[outcome.upright[1:] & (others >= LEAST_WAY)]
    return {
        "hinges": len(animal.model.hinges),
        "trials": study.trials,
        "learning_cpu_s": round(seconds, 1),
        "gaits": len(study.gaits),
        "seconds": round(COURSE.seconds * animal.model.second, 2),
        "learned_m": round(metre * learned, 2),
        "learned_upright": bool(outcome.upright[0]),
        "random_moving": f"{len(moving)} of {randoms}",
        "random_median_m": round(metre * np.median(moving), 2),
        "random_best_m": round(metre * moving.max(), 2),
        "ratio": round(learned / np.median(moving), 1),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=[*BUILT, *PUBLIC])
    parser.add_argument("--trials", type=int, default=Learn.trials)
    parser.add_argument("--randoms", type=int, default=200)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    figures = {name: measure(name, options.trials, options.randoms, options.seed) for name in options.names}
    print(json.dumps({"benchmark": "creatures", **figures}), flush=True)


if __name__ == "__main__":
    main()
    os._exit(0)
