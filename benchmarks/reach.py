"""Time to a first path on the shelf benchmark: Motionwright's search against roboplan's RRT-Connect.

Both get the same body, checked pairs, start and goals, and take turns query by query. Set-up, seeding, IK
and smoothing are outside the clock for both. Every path is then rechecked with FCL at 0.005 rad.
"""

import argparse
import json
import sys
import time

import numpy as np
from recheck import Rechecker
from roboplan import core, rrt
from shelf_problem import FOLDER, Problem

from motionwright.planning_core.search.rrt import Search

LIMIT_SECONDS = 2.0
PEER_RANGES = {7: 3.0, 22: 2.0}  # radians, by joints; as good as any from 1.5 to 8 for roboplan here
SLICES, SAMPLES_PER_SLICE = 100, 256  # our budget, which runs out well within the peer's limit


class Ours:
    def __init__(self, problem: Problem) -> None:
        self.space = problem.space()
        low, high = self.space.limits.low, self.space.limits.high
        self.low, self.span = (np.tile(row, (SAMPLES_PER_SLICE, 1)) for row in (low, high - low))

    def plan(self, start: np.ndarray, goals: np.ndarray, rng: np.random.Generator) -> np.ndarray | None:
        search = Search(self.space, start, goals)
        for _ in range(SLICES):
            if (path := search.grow(self.low + self.span * rng.random(self.low.shape))) is not None:
                return path
        return None


class Peer:
    def __init__(self, problem: Problem) -> None:
        self.scene = scene = core.Scene("shelf", core.loadUrdfSceneDescriptionFromXml(problem.urdf))
        scene.importSrdf(problem.srdf)
        placement, grey = np.eye(4, order="F"), np.ones(4)
        names = (
            ["shelf"] if problem.scene == "mesh" else [f"board{index}" for index in range(len(problem.boxes))]
        )
        if problem.scene == "mesh":
            scene.addMeshGeometry("shelf", "universe", core.Mesh(str(problem.mesh_path)), placement, grey)
        else:
            for name, (centre, half) in zip(names, problem.boxes, strict=True):
                placement[:3, 3] = centre
                scene.addBoxGeometry(name, "universe", core.Box(*2 * half), placement, grey)
        # Pairs that cannot move against each other would only slow the peer down.
        still = [(a, b) for index, a in enumerate(names) for b in names[:index] + problem.fixed_links()]
        scene.setCollisions(still, False)
        self.names = scene.getJointNames()
        self.order = [problem.joints.index(name) for name in self.names]
        options = rrt.RRTOptions(
            max_nodes=100_000,
            max_connection_distance=PEER_RANGES[problem.joint_count],
            collision_check_step_size=problem.resolution,
            max_planning_time=LIMIT_SECONDS,
            rrt_connect=True,
        )
        self.planner = rrt.RRT(scene, options)

    def query(self, start: np.ndarray, goal: np.ndarray, seed: int) -> list[core.JointConfiguration]:
        self.planner.setRngSeed(seed)
        return [core.JointConfiguration(self.names, q[self.order]) for q in (start, goal)]

    def plan(self, query: list[core.JointConfiguration]) -> core.JointPath | None:
        try:
            return self.planner.plan(*query)
        except RuntimeError:
            return None


def run_case(problem: Problem, repeats: int) -> dict:
    planner, peer, rechecker = Ours(problem), Peer(problem), Rechecker(problem)
    planner.plan(problem.start, problem.goals[:1], np.random.default_rng(0))  # compiles
    times: dict[str, list[float]] = {"ours": [], "peer": []}
    paths: dict[str, list[np.ndarray | None]] = {"ours": [], "peer": []}
    for seed, goal in enumerate(np.tile(problem.goals, (repeats, 1))):
        query, goals, rng = peer.query(problem.start, goal, seed), goal[None], np.random.default_rng(seed)
        began = time.process_time()
        theirs = peer.plan(query)
        between = time.process_time()
        ours = planner.plan(problem.start, goals, rng)
        times["ours"].append(time.process_time() - between)
        times["peer"].append(between - began)
        paths["ours"].append(ours)
        paths["peer"].append(theirs and np.array(theirs.positions)[:, np.argsort(peer.order)])
        assert ours is None or np.allclose(ours[[0, -1]], [problem.start, goal])

    result: dict = {"joints": problem.joint_count, "scene": problem.scene, "queries": len(times["ours"])}
    for name in times:
        median, p95 = 1000 * np.percentile(times[name], [50, 95])
        found = [path for path in paths[name] if path is not None]
        result[name] = {
            "median_ms": round(float(median), 3),
            "p95_ms": round(float(p95), 3),
            "solved": len(found),
        }
        if name == "ours":
            result[name]["colliding"] = sum(not rechecker.is_clear(path) for path in found)
    for key, figure in (("ratio", "median_ms"), ("p95_ratio", "p95_ms")):
        result[key] = round(result["peer"][figure] / result["ours"][figure], 2)
    return result


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=5, help="plans for each of the 30 goals")
    repeats = parser.parse_args().repeats
    if not FOLDER.is_dir():
        sys.exit(f"{FOLDER} is missing. Set MOTIONWRIGHT_DATA to the folder that holds shelf_benchmark.")
    cases = []
    for joints in (7, 22):
        for scene in ("boxes", "mesh"):
            cases.append(run_case(Problem(joints, scene), repeats))
            print(cases[-1], flush=True)
    sound = all(case["ours"]["solved"] == case["queries"] and not case["ours"]["colliding"] for case in cases)
    worst = {key: min(case[key] for case in cases) for key in ("ratio", "p95_ratio")}
    print(json.dumps({"benchmark": "reach", **worst, "all_paths_valid": sound, "cases": cases}))
    return 0 if sound else 1


if __name__ == "__main__":
    sys.exit(main())
