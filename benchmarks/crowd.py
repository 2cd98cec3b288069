"""The cost of a crowd against pyrvo's, how it grows with the number of agents, and what more cores give.

Two streams are mixed at random on a square, at 0.5 agents per square metre, and leave by opposite sides.
"""

import argparse
import hashlib
import json
import os
import subprocess
import sys
import time

import numpy as np
import pyrvo
from scipy.spatial import KDTree

from motionwright.planning_core.crowds.agents import GONE, STEP
from motionwright.planning_core.crowds.groups import Group
from motionwright.planning_core.crowds.simulation import Simulation, set_up
from motionwright.planning_core.crowds.warm_up import warm_up
from motionwright.planning_core.progress import finish
from support.crowds import area, slab, world_of

DENSITY, RADIUS, SPEED, BEYOND = 0.5, 0.25, 1.34, 3.0
TIMED_SECONDS, LONGEST_SECONDS, PEER_STEP = 10, 150, 1 / 30


def half_side(count: int) -> float:
    return 0.5 * (count / DENSITY) ** 0.5


def streams(count: int) -> Simulation:
    half = half_side(count)
    groups = [
        Group(
            name,
            count // 2,
            area(0, 0, half, half),
            goals=(area(way * (half + BEYOND + 2), 0, 1, half + 8),),
            leaves=True,
            radius=RADIUS,
            speed=SPEED,
            variety=0,
        )
        for name, way in (("East", 1), ("West", -1))
    ]
    return finish(set_up(groups, world_of([slab(half + 10, half + 10)])))


class Ours:
    step_seconds = STEP

    def __init__(self, count: int) -> None:
        self._simulation = streams(count)
        self.step, self._agents = self._simulation.step, self._simulation.situation.agents

    def present(self) -> np.ndarray:
        return self._agents.positions[self._agents.states != GONE, :2]


class Peer:
    """From the same starts. Its wishes never change, so `do_step` is all that is timed."""

    def __init__(self, count: int, step_seconds: float) -> None:
        agents, self.step_seconds = streams(count).situation.agents, step_seconds
        self._rvo = pyrvo.RVOSimulator(step_seconds, 5.0, 10, 2.0, 2.0, RADIUS, SPEED)
        self._ways, self._line = 1 - 2 * agents.groups, half_side(count) + BEYOND
        for number, (place, way) in enumerate(zip(agents.positions[:, :2].tolist(), self._ways, strict=True)):
            self._rvo.add_agent(tuple(place))
            self._rvo.set_agent_pref_velocity(number, (SPEED * float(way), 0.0))
        self.step = self._rvo.do_step

    def present(self) -> np.ndarray:
        places = np.array([self._rvo.get_agent_position(each).to_tuple() for each in range(len(self._ways))])
        return places[self._ways * places[:, 0] < self._line]


def microseconds(count: int, *runners: Ours | Peer) -> list[float]:
    """Per agent and simulated second. The runners take turns, a simulated second each."""
    spent = [0.0] * len(runners)
    for _ in range(TIMED_SECONDS):
        for number, runner in enumerate(runners):
            began = time.process_time()
            for _ in range(round(1 / runner.step_seconds)):
                runner.step()
            spent[number] += time.process_time() - began
    return [round(1e6 * each / count / TIMED_SECONDS, 2) for each in spent]


def outcome(count: int, runner: Ours | Peer) -> dict[str, float]:
    """Run until all have arrived, and look for overlaps ten times a second."""
    worst, overlaps, looks, left = 0.0, 0, 0, count
    while left and looks < 10 * LONGEST_SECONDS:
        for _ in range(round(0.1 / runner.step_seconds)):
            runner.step()
        places, looks = runner.present(), looks + 1
        pairs, left = KDTree(places).query_pairs(2 * RADIUS, output_type="ndarray"), len(places)
        depths = 2 - np.linalg.norm(places[pairs[:, 0]] - places[pairs[:, 1]], axis=1) / RADIUS
        worst, overlaps = max(worst, depths.max(initial=0)), overlaps + int((depths > 0.05).sum())
    return {
        "arrived": 1 - left / count,
        "seconds": looks / 10,
        "worst_overlap": round(worst, 3),
        "overlaps": overlaps,
    }


def on_cores(count: int, cores: int) -> dict[str, float | str]:
    """`tools/bench` pins this process to one core, so this takes another."""
    command, threads = [sys.executable, __file__, "--child", str(count)], {"NUMBA_NUM_THREADS": str(cores)}
    output = subprocess.run(command, env=os.environ | threads, capture_output=True, check=True, timeout=1200)
    return json.loads(output.stdout.splitlines()[-1])


def child(count: int) -> None:
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, range(os.cpu_count()))
    finish(warm_up())
    runner, began = Ours(count), time.perf_counter()
    microseconds(count, runner)
    seconds = round(time.perf_counter() - began, 2)
    print(json.dumps({"seconds": seconds, "result": hashlib.sha256(runner.present().tobytes()).hexdigest()}))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--counts", type=int, nargs="+", default=(1000, 10_000, 100_000))
    parser.add_argument("--child", type=int, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.child:
        child(options.child)
        return
    finish(warm_up())
    costs = {}
    for count in options.counts:
        began, ours = time.process_time(), Ours(count)
        setting_up = round(time.process_time() - began, 2)
        own, peer, coarse = microseconds(count, ours, Peer(count, PEER_STEP), Peer(count, STEP))
        costs[count] = {"ours": own, "pyrvo": peer, "pyrvo_at_our_step": coarse, "set_up_seconds": setting_up}
    few, many = options.counts[0], options.counts[-1]
    one, every = on_cores(many, 1), on_cores(many, os.cpu_count())
    report = {
        "benchmark": "crowd",
        "ratio": round(min(each["pyrvo"] / each["ours"] for each in costs.values()), 2),
        "microseconds": costs,
        "ours": outcome(few, Ours(few)),
        "pyrvo": outcome(few, Peer(few, PEER_STEP)),
        "pyrvo_at_our_step": outcome(few, Peer(few, STEP)),
        "cores": os.cpu_count(),
        "speed_up": round(one["seconds"] / every["seconds"], 2),
        "same_result": one["result"] == every["result"],
    }
    print(json.dumps(report))


if __name__ == "__main__":
    main()
