"""Updates a second of the live preview on the reach demo's shelf, while the target or an obstacle is dragged.

An update is all but the drawing: Blender evaluates the move, and the preview reads the scene and drafts.
Every so often the place is also planned in full, outside the clock, to see how true the draft was.
"""

import json
import time
from itertools import pairwise

import bpy
import numpy as np

import motionwright
from motionwright.addon import ghost, preview
from motionwright.addon.demos.reach import build_set
from motionwright.addon.planners import PLANNERS
from motionwright.addon.reading import read_scene
from motionwright.addon.request import make_request
from motionwright.planning_core.progress import finish

STEP = 0.01  # metres an update: 30 cm a second
COMPARED_EVERY = 10
HOME = (-0.245, -0.6, 1.27)
# What is dragged, and through which places. Obstacles are dragged with the target at home.
DRAGS = {
    "target, from cubby to cubby": (
        "Target",
        [
            HOME, (-0.245, -0.35, 1.27), (-0.22, -0.35, 1.08), (-0.22, -0.6, 1.08), (-0.22, -0.35, 1.08),
            (0.2, -0.35, 1.0), (0.2, -0.62, 1.0), (0.2, -0.35, 1.0), (-0.2, -0.35, 0.65), (-0.2, -0.6, 0.65),
            (-0.2, -0.35, 0.65), (-0.2, -0.35, 1.65), (-0.2, -0.6, 1.65), (-0.2, -0.35, 1.65),
        ],
    ),
    "target, through boards and things": (
        "Target",
        [HOME, (-0.245, -0.6, 0.6), (0.25, -0.6, 0.6), (0.25, -0.6, 1.65), (-0.245, -0.6, 1.65), HOME],
    ),
    "jar, across the way and back": (
        "Jar", [(0, 0, 0), (0, 0.17, 0), (-0.4, 0.17, 0), (0, 0.17, 0), (0, 0, 0), (-0.16, 0, 0), (0, 0, 0)],
    ),
}  # fmt: skip


def stations(corners: np.ndarray) -> np.ndarray:
    legs = [np.linspace(a, b, round(np.linalg.norm(b - a) / STEP) + 1)[1:] for a, b in pairwise(corners)]
    return np.vstack(legs)


def gaps_to_plan() -> tuple[float, float] | None:
    """Return how far the shown path and ghost are from the planned ones at worst, or None without a plan."""
    reading = read_scene(
        make_request(bpy.context.scene, "reach", None, {"target": "Target", "step": False}), 1
    )
    try:
        motion = finish(PLANNERS["reach"].plan(reading, 0, 0))
    except motionwright.PlanningError:
        return None
    if ghost.sight.failed or not ghost.sight.capsules:
        return np.nan, np.nan
    (planned,), (shown,) = motion.traces.values(), ghost.sight.paths
    dense = np.linspace(planned[:-1], planned[1:], 8).reshape(-1, 3)
    ends = reading.rigs[0].body.capsule_ends(motion.poses[motion.arrival])
    return (
        np.linalg.norm(shown[:, None] - dense, axis=-1).min(1).max(),
        np.linalg.norm(ends - ghost.sight.capsules[0], axis=-1).max(),
    )


def drag(name: str, corners: list) -> dict:
    obj, target = bpy.data.objects[name], bpy.data.objects["Target"]
    target.location = HOME
    while preview.step():
        pass
    origin = np.zeros(3) if obj == target else np.array(obj.location)
    seconds, valid, compared, too_hopeful = [], 0, [], 0
    for number, place in enumerate(stations(np.array(corners, float))):
        began = time.process_time()
        obj.location = origin + place
        preview.step()
        seconds.append(time.process_time() - began)
        assert ghost.sight.message.startswith("Draft")
        valid += bool(ghost.sight.paths)
        if number % COMPARED_EVERY == 0:
            if (gaps := gaps_to_plan()) is not None:
                compared.append(gaps)
            too_hopeful += gaps is None and not ghost.sight.failed
    path_cm, pose_cm = 100 * np.nanmedian(compared, axis=0)
    return {
        "updates": len(seconds),
        "with_a_path": valid,
        "per_second": round(len(seconds) / sum(seconds), 1),
        **dict(
            zip(
                ("median_ms", "p95_ms", "worst_ms"),
                (1000 * np.percentile(seconds, [50, 95, 100])).round(1).tolist(),
                strict=True,
            )
        ),
        "compared_with_plans": len(compared),
        "plan_but_no_draft": int(np.isnan(compared)[:, 0].sum()),
        "draft_but_no_plan": too_hopeful,
        "median_cm_from_plan": {"path": round(float(path_cm), 1), "ghost": round(float(pose_cm), 1)},
    }


def main() -> None:
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
    motionwright.register()
    build_set()
    bpy.context.scene.motionwright.reach.target = bpy.data.objects["Target"]
    bpy.ops.motionwright.preview()
    cases = {}
    for label, (name, corners) in DRAGS.items():
        cases[label] = drag(name, corners)
        print(label, cases[label], flush=True)
    slowest = min(case["per_second"] for case in cases.values())
    print(json.dumps({"benchmark": "preview", "per_second": slowest, "cases": cases}))


if __name__ == "__main__":
    main()
