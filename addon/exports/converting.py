"""Have another Blender write glTF, FBX and video from a copy of the file.

It may change that copy as it likes, and a graphics driver that crashes takes only that process with it.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import bpy
import numpy as np

from ...planning_core.errors import InputError
from ...planning_core.progress import Progress, Steps
from .. import files
from ..units import metres_per_unit
from .sampling import Samples

CONVERTED = ("mp4", "glb", "fbx")  # in this order, since the video shows the scene before it is flattened
_SILENT_SECONDS = 600.0
_SECONDS_PER_FRAME = 2.0


def convert(
    paths: Mapping[str, Path], samples: Samples, characters: Sequence[bpy.types.Object]
) -> Steps[None]:
    """Write the file of each format. A video without a camera follows the characters."""
    with tempfile.TemporaryDirectory(prefix="motionwright-", ignore_cleanup_errors=True) as name:
        folder = Path(name)
        write_order(folder, paths, samples, characters)
        try:
            with files.quiet():
                bpy.ops.wm.save_as_mainfile(
                    filepath=str(folder / "scene.blend"), copy=True, compress=False, relative_remap=True
                )
        except RuntimeError as error:
            raise InputError(
                f"A copy of the scene cannot be saved for the export: {str(error).strip()}"
            ) from None
        yield from _run_worker(folder, _SILENT_SECONDS + _SECONDS_PER_FRAME * len(samples.frames))


def write_order(
    folder: Path, paths: Mapping[str, Path], samples: Samples, characters: Sequence[bpy.types.Object]
) -> None:
    arrays: dict[str, Any] = {
        f"object {number}": each for number, each in enumerate(samples.placements.values())
    }
    for number, joints in enumerate(samples.joints.values()):
        arrays |= {f"{key} {number}": value for key, value in joints._asdict().items()}
    followed = [samples.joints[each].world()[..., :3, 3] for each in characters]
    arrays["followed"] = np.concatenate(
        [np.zeros((len(samples.frames), 0, 3)), *followed], axis=1
    ) / metres_per_unit(bpy.context.scene)
    np.savez(folder / "samples.npz", **arrays)
    order = {
        "paths": {kind: str(paths[kind]) for kind in CONVERTED if kind in paths},
        "scene": bpy.context.scene.name,
        "view_layer": bpy.context.view_layer.name,
        "frames": [samples.frames[0], samples.frames[-1]],
        "metres": metres_per_unit(bpy.context.scene),
        "armatures": [each.name_full for each in samples.joints],
        "objects": [each.name_full for each in samples.placements],
    }
    (folder / "order.json").write_text(json.dumps(order))


def _run_worker(folder: Path, limit: float) -> Steps[None]:
    script, environment = str(Path(__file__).with_name("worker.py")), dict(os.environ)
    if bpy.app.binary_path:
        command = [bpy.app.binary_path, "--background", "--factory-startup", "--python", script, "--"]
    else:  # Blender is a module here
        command = [sys.executable, "-P", script]
        # Its own scripts, which it has put on the path, have a `bpy` that would shadow the module.
        own = Path(bpy.utils.__file__).parents[3]
        environment["PYTHONPATH"] = os.pathsep.join(
            each for each in sys.path if each and not Path(each).is_relative_to(own)
        )
    with (folder / "log").open("wb") as log:
        child = subprocess.Popen(
            [*command, str(folder)],
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
        )
    began = time.monotonic()
    with child:
        try:
            while child.poll() is None and (elapsed := time.monotonic() - began) < limit:
                yield Progress("Exporting", elapsed / (elapsed + 10))
                time.sleep(0.02)
            cause = f"It took more than {limit:.0f} s." if child.poll() is None else ""
        finally:
            child.kill()
    state = json.loads((folder / "state.json").read_text()) if (folder / "state.json").exists() else {}
    if not state.get("done"):
        last = (folder / "log").read_text(errors="replace").strip().splitlines()[-1:]
        cause = (
            cause or state.get("error") or " ".join([f"Blender ended with code {child.returncode}.", *last])
        )
        remedy = " It needs OpenGL; on a Linux server, install Mesa's EGL driver." * (
            state.get("kind") == "mp4" and "error" not in state
        )
        raise InputError(f"The {state.get('kind', 'export')} cannot be written. {cause}{remedy}")
