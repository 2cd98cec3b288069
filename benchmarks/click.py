"""Click to keys: what the user waits for in each task, and the longest step, for which a window freezes."""

import argparse
import json
import pickle
import subprocess
import sys
import tempfile
import time
from itertools import product
from pathlib import Path
from typing import Any

import bpy
from stopwatch import PARTS, Stopwatch

SIZES = "usual", "tenfold"
_LONG_STEP = 0.15  # seconds


def click_twice(scene: Path, profile: str | None) -> dict[str, Any]:
    """Enable the add-on, and plan a saved case cold and then warm. This process must be new."""
    began = time.process_time()
    import motionwright

    motionwright.register()
    figures: dict[str, Any] = {"enable": round(time.process_time() - began, 3)}
    function, arguments = pickle.loads(scene.with_suffix(".pickle").read_bytes())
    for state in ("cold", "warm"):
        bpy.ops.wm.open_mainfile(filepath=str(scene))
        bpy.context.view_layer.update()  # a window has done this before the click
        figures["triangles"] = sum(len(each.loops) - 2 * len(each.polygons) for each in bpy.data.meshes)
        try:
            stopwatch = Stopwatch(function(*arguments, responsive=True))
        except motionwright.MotionwrightError as error:
            return figures | {"failure": str(error)}
        figures[state] = stopwatch.figures()
        if state == profile:
            print("\n".join(stopwatch.profile(_LONG_STEP)), file=sys.stderr)
            break
    return figures


def in_new_process(scene: Path, profile: str | None) -> dict[str, Any]:
    launcher = Path(__file__).parents[1] / "tools" / "launch.py"
    command = [sys.executable, "-P", launcher, __file__, "--saved", scene]
    command += ["--profile", profile] if profile else []
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    return json.loads(scene.with_suffix(".json").read_text())


def rows(case: str, size: str, figures: dict[str, Any]) -> list[list[str]]:
    lead = [case, size, f"{figures['triangles']:,}"]
    if "failure" in figures:
        return [[*lead, figures["failure"]]]
    return [
        [
            *lead,
            state,
            *(f"{figures[state][name]:.2f}" for name in ("total", *PARTS, "step")),
            figures[state]["in"],
        ]
        for state in ("cold", "warm")
        if state in figures
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tasks", nargs="+", help="the cases of click_cases.py; all without this")
    parser.add_argument("--sizes", nargs="+", choices=SIZES, default=SIZES)
    parser.add_argument(
        "--profile", choices=("cold", "warm"), help="print call trees of that run, and end with it"
    )
    parser.add_argument("--scenes", type=Path, help="a folder in which scenes are kept for the next time")
    parser.add_argument("--saved", type=Path, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.saved:
        options.saved.with_suffix(".json").write_text(json.dumps(click_twice(options.saved, options.profile)))
        return
    from click_cases import CASES, save  # this loads the planners, which a cold run must not have

    if unknown := set(options.tasks or ()) - CASES.keys():
        parser.error(f"There is no task {min(unknown)}. Choose from {', '.join(CASES)}.")
    runs: dict[str, dict[str, Any]] = {}
    print(
        "| Task | Size | Triangles | Run | Total |",
        " | ".join(map(str.title, PARTS)),
        "| Longest step | In |",
    )
    with tempfile.TemporaryDirectory() as scratch:
        (folder := (options.scenes or Path(scratch)).resolve()).mkdir(parents=True, exist_ok=True)
        for case, size in product(options.tasks or CASES, options.sizes):
            if not (scene := folder / f"{case}-{size}.blend").exists():
                save(case, size == "tenfold", scene)
            runs[f"{case} {size}"] = figures = in_new_process(scene, options.profile)
            for row in rows(case, size, figures):
                print("|", " | ".join(row), "|", flush=True)
    timed = [each[state] for each in runs.values() for state in ("cold", "warm") if state in each]
    summary = {
        "enable_s": max(each["enable"] for each in runs.values()),
        "first_reach_s": runs.get("reach usual", {}).get("cold", {}).get("total"),
        "longest_step_s": max((each["step"] for each in timed), default=None),
    }
    print(json.dumps({"benchmark": "click", **summary, "runs": runs}))


if __name__ == "__main__":
    main()
