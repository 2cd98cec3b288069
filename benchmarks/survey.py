"""The time of a survey and of reading what moves, and updates a second of the live route.

An update is all but the drawing: Blender evaluates the move, and the preview reads the scene and drafts.
All times are the processor's.
"""

import json
import time

import bpy
import numpy as np

import motionwright
from motionwright.addon import ghost, preview
from motionwright.addon.demos.navigate import add_copy
from motionwright.addon.demos.sets import add_boxes, add_marker
from motionwright.addon.obstacles import read_world
from motionwright.addon.options import Options
from motionwright.addon.rig import read_rig
from motionwright.addon.traffic import read_traffic
from motionwright.planning_core.navigation.ground import Stature
from motionwright.planning_core.navigation.survey import Survey
from motionwright.planning_core.progress import finish

ADULT = Stature(1.0, 0.31, 1.85, 1.35, 0.8, 0.29, 0.4, 0.95)
UPDATES, CROWD, SECONDS = 100, 149, 30


def build(side: float, count: int) -> tuple[bpy.types.Object, bpy.types.Object]:
    """Add boxes on a square floor, a character near one corner, and its goal near the opposite one."""
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
    add_boxes("Floor", [((-2, -2, -0.2), (side - 2, side - 2, 0))])
    rng = np.random.default_rng(0)
    for _ in range(count):
        box = add_boxes("Box", [((-0.5, -0.5, 0), (0.5, 0.5, 1))])
        box.location.xy, box.rotation_euler.z = rng.uniform(3, side - 9, 2), rng.uniform(0, np.pi)
        box.scale = *rng.uniform(0.2, 3, 2), rng.uniform(0.6, 3)
    return motionwright.add_mannequin(), add_marker("Goal", (side - 4, side - 4, 0))


def timed(work) -> float:
    began = time.process_time()
    work()
    return time.process_time() - began


def settle() -> None:
    while preview.step():
        pass


def drag(obj: bpy.types.Object, places: np.ndarray) -> dict:
    seconds, routes = [], 0
    for place in places:
        obj.location = place
        seconds.append(timed(settle))
        routes += bool(ghost.sight.route)
    return {
        "with_a_route": routes,
        "per_second": round(len(seconds) / sum(seconds), 1),
        "worst_ms": round(1000 * max(seconds)),
    }


def yard(side: float, count: int) -> dict:
    character, goal = build(side, count)
    crate, settings = add_boxes("Crate", [((-1, -1, 0), (1, 1, 1))]), bpy.context.scene.motionwright
    crate.location = side / 2, side / 2, 0
    settings.task, settings.navigate.goal = "NAVIGATE", goal
    bpy.ops.motionwright.preview()
    settle()
    line = np.linspace(0, 1, UPDATES)[:, None]
    figures = {
        "goal": drag(goal, np.array(goal.location) - line * [8, 0, 0]),
        "crate": drag(crate, np.array(crate.location) + (line - 0.5) * [8, -8, 0]),
    }
    preview.stop()
    survey = Survey(read_world(character, bpy.context.evaluated_depsgraph_get()), ADULT)
    seconds = timed(lambda: finish(survey.ground(np.zeros(3), np.array(goal.location), side)))
    return {"survey_seconds": round(seconds, 2), **figures}


def crowd() -> float:
    """Return the time to follow characters that walk by NLA strips."""
    walker, _ = build(70, 0)
    character = add_copy(walker, "Planned", (-1, -1, 0))
    motionwright.traverse(walker, (30, 0, 0), output="strip")
    bpy.context.scene.frame_set(1)
    for number in range(1, CROWD):
        add_copy(walker, "Walker", (2 * (number // 30), 2 * (number % 30), 0))
    depsgraph = bpy.context.evaluated_depsgraph_get()
    rig, world, found = read_rig(character, depsgraph), read_world(character, depsgraph), []
    seconds = timed(lambda: found.extend(finish(read_traffic(rig, (), Options(), world, 1, SECONDS, 24))[1]))
    assert len(found) == CROWD
    return round(seconds, 1)


def main() -> None:
    motionwright.register()
    figures = {"20 m, 10 boxes": yard(20, 10), "70 m, 200 boxes": yard(70, 200), "crowd_seconds": crowd()}
    print(json.dumps({"benchmark": "survey", **figures}))


if __name__ == "__main__":
    main()
