"""The share of reachable targets that the planner solves, in shelves, under tables and overhead."""

import argparse
import json
import time
from itertools import islice

import bpy
import numpy as np
from reachable_targets import FLOOR, SETTINGS, sample_targets

import motionwright
from motionwright.addon.demos.sets import add_boxes
from motionwright.addon.obstacles import read_world
from motionwright.addon.rig import read_rig
from motionwright.planning_core.body.whole_body import WholeBody


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--targets", type=int, default=200)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    rng, tallies, seconds = np.random.default_rng(options.seed), {}, []
    for index, (name, setting) in enumerate(SETTINGS.items()):
        bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
        character = motionwright.add_mannequin()
        add_boxes("Set", [FLOOR, *setting.boxes])
        depsgraph = bpy.context.evaluated_depsgraph_get()
        rig = read_rig(character, depsgraph)
        whole = WholeBody(rig.body, read_world(character, depsgraph), rig.pose)
        count, solved = len(range(index, options.targets, len(SETTINGS))), 0
        for hand, target in islice(sample_targets(whole, np.eye(4), setting.region, rng), count):
            began = time.perf_counter()
            try:
                result = motionwright.reach(character, target, hand=hand)
                solved += bool(np.linalg.norm(result.palms[hand] - target) <= 0.005)
            except motionwright.PlanningError as error:
                print(f"{name}, {hand} hand, {target.round(3)}: {error}")
            seconds.append(time.perf_counter() - began)
        tallies[name] = {"solved": solved, "targets": count}
        print(name, tallies[name], flush=True)
    share = sum(tally["solved"] for tally in tallies.values()) / options.targets
    median, p95 = np.percentile(seconds, [50, 95]).round(3).tolist()
    print(json.dumps({"benchmark": "solve", "solved": share, "median_s": median, "p95_s": p95, **tallies}))


if __name__ == "__main__":
    main()
