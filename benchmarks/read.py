"""Reading a scene into a World: time and memory, for dense meshes, many objects and many instances.

Each case runs in a process of its own. Memory is the growth of its peak beyond the evaluated scene.
"""

import json
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path

import bpy
import numpy as np
from mathutils.bvhtree import BVHTree

from motionwright.addon.demos.sets import add_object
from motionwright.addon.obstacles import read_world
from motionwright.planning_core.errors import InputError
from motionwright.planning_core.geometry.world import Obstacle, World


def hills(triangles: int) -> bpy.types.Mesh:
    side = round((triangles / 2) ** 0.5 + 0.499)
    x, y = np.mgrid[: side + 1, : side + 1].reshape(2, -1) / 50
    first = (np.arange(side)[:, None] * (side + 1) + np.arange(side)).reshape(-1, 1)
    corners = first + np.array([0, side + 1, side + 2, 1])
    mesh = bpy.data.meshes.new("Hills")
    mesh.vertices.add(len(x))
    mesh.loops.add(corners.size)
    mesh.polygons.add(len(corners))
    mesh.vertices.foreach_set("co", np.c_[x, y, np.sin(3 * x) * np.cos(2 * y)].astype(np.float32).ravel())
    mesh.loops.foreach_set("vertex_index", corners.astype(np.int32).ravel())
    mesh.polygons.foreach_set("loop_start", np.arange(0, corners.size, 4, dtype=np.int32))
    mesh.update(calc_edges=True)
    return mesh


def objects(count: int) -> None:
    mesh = hills(50)
    for number, place in enumerate(np.random.default_rng(0).uniform(-30, 30, (count, 3))):
        add_object(f"Stone {number}", mesh.copy(), place)


def instances(count: int, triangles: int) -> None:
    points = bpy.data.meshes.new("Points")
    points.from_pydata(np.random.default_rng(0).uniform(-30, 30, (count, 3)), [], [])
    field = add_object("Field", points)
    field.instance_type = "VERTS"
    add_object("Stone", hills(triangles)).parent = field


CASES: dict[str, Callable[[], object]] = {
    "1m": lambda: add_object("Hills", hills(1_000_000)),
    "10m": lambda: add_object("Hills", hills(10_000_000)),
    "20k_objects": lambda: objects(20_000),
    "100k_instances": lambda: instances(100_000, 8),
    "1b_refused": lambda: instances(10_000, 100_000),
}


def timed(function: Callable[[], object]) -> float:
    began = time.perf_counter()
    function()
    return round(time.perf_counter() - began, 3)


def megabytes(field: str) -> int:
    return int(Path("/proc/self/status").read_text().split(f"{field}:")[1].split()[0]) // 1024


def measure(case: str) -> dict[str, float]:
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
    World([Obstacle("", np.eye(3)[None])])  # compiles
    armature = add_object("Character", bpy.data.armatures.new("Character"))
    CASES[case]()
    depsgraph = bpy.context.evaluated_depsgraph_get()
    if on_linux := sys.platform == "linux":
        Path("/proc/self/clear_refs").write_text("5")  # resets this process's peak
        before = megabytes("VmRSS")

    def read() -> World | None:
        try:
            return read_world(armature, depsgraph)
        except InputError:
            return None

    figures = {"first_s": timed(read)}
    if on_linux:
        figures["peak_mb"] = megabytes("VmHWM") - before
    if (world := read()) is None:
        return figures
    figures |= {"cached_s": timed(read), "triangles": len(world.tree.triangles)}
    if case == "1m":
        # Blender has the triangles by now, which favours it.
        hills = bpy.data.objects["Hills"]
        figures["bvhtree_s"] = timed(lambda: BVHTree.FromObject(hills, depsgraph))
    return figures


def main() -> None:
    if sys.argv[1:2] == ["--case"]:
        print(json.dumps(measure(sys.argv[2])))
        return
    results = {}
    for case in sys.argv[1:] or CASES:
        command = [*sys.orig_argv[: len(sys.orig_argv) - len(sys.argv) + 1], "--case", case]
        output = subprocess.run(command, stdout=subprocess.PIPE, text=True, timeout=600, check=True).stdout
        results[case] = json.loads(next(line for line in output.splitlines() if line.startswith("{")))
        print(case, results[case], flush=True)
    ratio = round(results["1m"]["bvhtree_s"] / results["1m"]["first_s"], 2) if "1m" in results else None
    print(json.dumps({"benchmark": "read", "ratio": ratio, **results}))


if __name__ == "__main__":
    main()
