"""Do the joins keep the standard? The shot demo on several rigs, and random shots of two characters."""

import argparse
import json
import tempfile
from pathlib import Path

import bpy

import motionwright
from motionwright.addon.demos import shot
from support.data import load_character
from support.shots import linked_human, measure_joins, nearest_approach, random_shot
from support.standard import beyond_limits

RIGS = ["mannequin", "rigify", "makehuman", "quaternius", "readyplayerme", "rocketbox", "unreal"]


def judged(characters: dict[str, float], things: list[str]) -> dict:
    """Plan the scene's lists. `characters` has the size of each against an adult's."""
    try:
        result = motionwright.plan_shot()
    except motionwright.MotionwrightError as error:
        return {"failure": str(error)}
    objects = bpy.context.scene.objects
    own = [
        measure_joins(objects[name], scale, [objects[each] for each in things])
        for name, scale in characters.items()
    ]
    figures = {key: round(max(each[key] for each in own), 1) for key in own[0]}
    first, *others = (obj for obj in objects if obj.type == "ARMATURE")
    return {
        "failure": ", ".join(f"{key} is {value}" for key, value in beyond_limits(figures).items()),
        "seconds": round(result.seconds, 1),
        "lasts": round((result.frames[1] - result.frames[0]) / bpy.context.scene.render.fps, 1),
        "nearest_m": round(float(nearest_approach(first, others, range(*result.frames, 3))), 2),
        "warnings": result.warnings,
        **figures,
    }


def demo(name: str, folder: Path) -> dict:
    armature, scale = (linked_human(folder), 1.1) if name == "rigify" else load_character(name)
    bpy.context.scene.frame_start, bpy.context.scene.render.fps = 1, 24
    shot.build_set()
    motionwright.set_tasks(shot.tasks(armature.name))
    run = judged({armature.name: scale}, ["Cup"])
    if not run["failure"]:
        bpy.context.scene.frame_set(1)
        bpy.data.objects["Cup"].location.x += 0.1
        again = motionwright.plan_shot()
        run |= {"replanned": [each["name"] for each in again.tasks if each["replanned"]]}
    return run


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rigs", nargs="*", default=RIGS)
    parser.add_argument("--seeds", type=int, nargs="*", default=range(10))
    options, runs = parser.parse_args(), {}
    with tempfile.TemporaryDirectory() as folder:
        for name in (*options.rigs, *options.seeds):
            if isinstance(name, str):
                runs[name] = demo(name, Path(folder))
            else:
                motionwright.set_tasks(random_shot(name))
                runs[name] = judged({"Ann": 1.0, "Bob": 1.0}, ["Cup 0", "Cup 1"])
            print(f"{name}: {runs[name]}", flush=True)
    failures = {name: run["failure"] for name, run in runs.items() if run["failure"]}
    print(json.dumps({"benchmark": "shots", "shots": len(runs), "failures": failures}))


if __name__ == "__main__":
    main()
