"""Controllers on the public rigs: speed, pushes, and cost against real time and MuJoCo alone."""

import argparse
import json
import time
from itertools import pairwise

import bpy
import mujoco
import numpy as np

from motionwright.addon.rig import read_rig
from motionwright.planning_core.physics import engine
from support.data import HUMANOIDS, load_character
from support.simulated import SIDES, Subject

GAITS = {"walk": (1.3, 60), "run": (3.0, 20)}  # for an adult's legs: metres a second, and seconds
PUSHED_AT = {"stand": [1.0], "walk": [3.0, 3.27, 3.54, 3.81], "run": [4.0, 4.17, 4.34, 4.51]}


def bare_seconds(subject: Subject, coordinates: np.ndarray) -> float:
    """Time MuJoCo alone on the same body, in the states of a record and with as many steps."""
    spec = engine.describe(subject.model, 0.01 / 3)
    engine.add_floor(spec, subject.floor / subject.model.metre)
    data = mujoco.MjData(compiled := spec.compile())
    began = time.perf_counter()
    for state, following in pairwise(coordinates):
        data.qpos[:], data.ctrl[:] = state, following[7:]
        mujoco.mj_differentiatePos(compiled, data.qvel, 0.01, state, following)
        mujoco.mj_step(compiled, data, 3)
    return time.perf_counter() - began


def measured(name: str) -> dict:
    character, scale = load_character(name)
    rig = read_rig(character, bpy.context.evaluated_depsgraph_get())
    # A rig in other units, such as MakeHuman's decimetres, gets the push that an adult would.
    subject, figures = Subject(rig.body, rig.pose, 75 if scale > 2 else None), {}
    second = subject.model.second
    for gait, (speed, seconds) in GAITS.items():
        began = time.perf_counter()
        record = subject.run(gait=gait, speed=speed * second, end_frame=seconds * max(second, 1))
        spent, fell = time.perf_counter() - began, "fall" in record.states
        figures[gait] = {"fell": fell} | (
            {}
            if fell
            else {
                "speed_error": round(subject.speed(record) / (speed * second) - 1, 3),
                "flight": round(subject.flight(record), 2),
                "real_time": round(len(record.states) * subject.tick / spent, 1),
                "against_mujoco": round(spent / bare_seconds(subject, record.coordinates), 1),
            }
        )
    for gait, times in PUSHED_AT.items():
        kept = [subject.recovers(gait, side, second * each) for side in SIDES for each in times]
        figures[f"{gait}_pushes"] = f"{sum(kept)} of {len(kept)}"
    return figures


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rigs", nargs="*", default=["mannequin", *HUMANOIDS])
    rigs = {}
    for name in parser.parse_args().rigs:
        rigs[name] = measured(name)
        print(name, rigs[name], flush=True)
    print(json.dumps({"benchmark": "physics", **rigs}))


if __name__ == "__main__":
    main()
