"""Bake two streams of people through a gate, and time the bake, the file and its playback."""

import argparse
import json
import tempfile
import time
from collections import Counter
from pathlib import Path

import bpy
import numpy as np

import motionwright
from motionwright.addon.crowds.checking import make_crowd_request
from motionwright.addon.demos.sets import add_boxes, add_marker
from motionwright.addon.launch import launch_crowd
from motionwright.planning_core.progress import finish
from support.data import HUMANOIDS, load_humanoid
from support.instances import played, slips
from support.scenes import empty_file

MOST_SECONDS, MOST_MEGABYTES = 30, 100
DENSITY = 1.0  # people to the square metre, at the start
WATCHED = 20


def build(agents: int, frames: int, character: str, output: str) -> dict:
    """Make the scene, and return the fields of its crowd."""
    empty_file()
    name = None
    if character != "mannequin":
        name = load_humanoid(character).name
        for obj in bpy.context.scene.objects:
            obj.hide_render = obj.hide_viewport = True
    half = 0.5 * (agents / 2 / DENSITY) ** 0.5
    side = 2 * half + 5
    add_boxes("Floor", [((-side, -side, -0.1), (side, side, 0))])
    add_boxes("Wall", [((-0.2, -side, 0), (0.2, -0.6 * half, 3)), ((-0.2, 0.6 * half, 0), (0.2, side, 3))])
    for title, x in (("West", -half - 2), ("East", half + 2)):
        area = add_marker(title, (x, 0, 0))
        area.empty_display_type, area.empty_display_size, area.scale = "CUBE", half, (1, 1, 0.01)
    groups = [
        {"name": start, "count": agents // 2, "start": start, "goal": goal, "character": name}
        for start, goal in (("West", "East"), ("East", "West"))
    ]
    return {"groups": groups, "end_frame": frames, "output": output, "foreground": 0}


def stages(fields: dict) -> tuple[dict, float]:
    """Bake as the sidebar does. Return the seconds of each stage, and the longest without a sign of life."""
    marks = [("Starting", time.perf_counter())]
    request = make_crowd_request(bpy.context.scene, "crowd", fields)
    finish(launch_crowd(request), lambda progress: marks.append((progress.stage, time.perf_counter())))
    spans, seconds = np.diff([*(moment for _, moment in marks), time.perf_counter()]), Counter()
    for (stage, _), span in zip(marks, spans, strict=True):
        seconds[stage] += span
    return {stage: round(span, 2) for stage, span in seconds.items()}, spans.max()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--agents", type=int, default=1000)
    parser.add_argument("--frames", type=int, default=250)
    parser.add_argument("--character", choices=["mannequin", *HUMANOIDS], default="mannequin")
    parser.add_argument("--output", choices=["instances", "points"], default="instances")
    parser.add_argument("--keep", type=Path, help="save the file here")
    options = parser.parse_args()
    motionwright.crowd(**build(20, 10, "mannequin", "points"))  # compiles or loads the kernels

    fields = build(options.agents, options.frames, options.character, options.output)
    with tempfile.TemporaryDirectory() as folder:
        path = (options.keep or Path(folder) / "crowd.blend").resolve()
        began, processor = time.perf_counter(), time.process_time()
        name = motionwright.crowd(**fields).points.name
        bpy.context.view_layer.update()
        bpy.ops.wm.save_as_mainfile(filepath=str(path), compress=False)
        seconds, processor = time.perf_counter() - began, time.process_time() - processor
        megabytes, began = path.stat().st_size / 1e6, time.process_time()
        bpy.ops.wm.open_mainfile(filepath=str(path))
        bpy.context.view_layer.update()
        opening = time.process_time() - began

    frames, began = range(1, options.frames + 1), time.process_time()
    for frame in frames:
        bpy.context.scene.frame_set(frame)
    figures = {
        "agents": options.agents,
        "frames": options.frames,
        "seconds": round(seconds, 2),
        "processor_seconds": round(processor, 2),
        "megabytes": round(megabytes, 1),
        "within_limits": seconds < MOST_SECONDS and megabytes < MOST_MEGABYTES,
        "opening_seconds": round(opening, 2),
        "evaluated_fps": round(len(frames) / (time.process_time() - began)),
    }
    if options.output == "instances":
        watched = range(0, options.agents, max(options.agents // WATCHED, 1))
        speeds = np.concatenate([slips(each) for each in played(bpy.data.objects[name], frames, watched)])
        figures["slip_cm_s"] = {
            key: round(float(value), 1)
            for key, value in (
                ("median", np.median(speeds)),
                ("mean", speeds.mean()),
                ("p95", np.quantile(speeds, 0.95)),
            )
        }
    split, longest = stages(build(options.agents, options.frames, options.character, options.output))
    print(json.dumps({"benchmark": "bake", **figures, "stages": split, "longest_step": round(longest, 2)}))


if __name__ == "__main__":
    main()
