"""Click to keys: the operator on the reach demo's shelf, in a scene of 100,000 triangles."""

import json
import os
import tempfile
import time

import bpy
import numpy as np

import motionwright
from motionwright.addon.demos.reach import build_set

TRIANGLES = 100_000


def triangle_count() -> int:
    depsgraph = bpy.context.evaluated_depsgraph_get()
    obstacles = [obj for obj in bpy.context.scene.objects if obj.type == "MESH" and not obj.parent]
    return sum(len(obj.evaluated_get(depsgraph).data.loop_triangles) for obj in obstacles)


def click(seed: int) -> float:
    began = time.perf_counter()
    assert bpy.ops.motionwright.reach(character="Mannequin", target="Target", seed=seed) == {"FINISHED"}
    return time.perf_counter() - began


def main() -> None:
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
    motionwright.register()
    build_set()
    # The triangles go where they cost most: on the shelf and the things that the hand passes.
    for name, levels in (
        ("Shelf", 4),
        ("Books", 4),
        ("Bottle", 3),
        ("Jar", 3),
        ("Cup", 3),
        ("Vase", 3),
        ("Pot", 3),
        ("Crate", 5),
    ):
        modifier = bpy.data.objects[name].modifiers.new("Dense", "SUBSURF")
        modifier.subdivision_type, modifier.levels = "SIMPLE", levels
    assert triangle_count() >= TRIANGLES
    with tempfile.TemporaryDirectory() as cache:
        os.environ["MOTIONWRIGHT_CACHE"] = cache
        first = click(0)
        warm = [click(seed) for seed in range(1, 21)]
        edited = []
        for seed in range(1, 21):
            bpy.data.objects["Pot"].location.x += 0.001
            bpy.context.view_layer.update()  # Blender does this when the user edits, not when they click
            edited.append(click(seed))
    figures = {"triangles": triangle_count(), "first_use_s": round(first, 1)}
    for name, times in (("warm", warm), ("after_edit", edited)):
        figures |= {
            f"{name}_median_s": round(float(np.median(times)), 3),
            f"{name}_worst_s": round(max(times), 3),
        }
    print(json.dumps({"benchmark": "click", **figures}))


if __name__ == "__main__":
    main()
