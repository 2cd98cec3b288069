"""Load the planners on first use, and have their kernels compiled without freezing a window."""

import os
import subprocess
import sys
import time
from pathlib import Path

import bpy

from ..planning_core import kernel_cache
from ..planning_core.progress import Progress, Steps
from .crowds.result import CrowdResult
from .loading import LIBRARIES, load, uncollected
from .request import SPECIAL_TASKS, CrowdRequest, Request
from .result import Result

_PACKAGE = __name__.rsplit(".", 2)[0]
_USUAL_COMPILE_SECONDS, _LONGEST_COMPILE_SECONDS = 15, 300
_GENERAL, _CROWDS = "planning_core.warm_up", "planning_core.crowds.warm_up"
_CLIPS = "planning_core.navigation.warm_up"
_SPECIAL = {"navigate": _CLIPS, "go": _CLIPS, "crowd": _CROWDS, "reroute": _CROWDS}
_PIPELINE = "planning_core.locomotion.planner", "planning_core.manipulation.planner", "addon.pipeline"
_warm: set[str] = set()


def choose_cache_folder() -> None:
    """Use the extension's own folder. Call this before any module with kernels is imported."""
    if _PACKAGE.startswith("bl_ext."):
        kernel_cache.host_folder = Path(bpy.utils.extension_path_user(_PACKAGE, path="kernels"))


def launch(request: Request, responsive: bool = False) -> Steps[Result]:
    """Carry out a request. With `responsive`, no single step takes long, even on first use."""
    yield from prepare(responsive, request.kind)
    yield from load(f"{_PACKAGE}.{module}" for module in _PIPELINE)
    if request.kind == "navigate":
        yield from load([f"{__package__}.navigating"])
        from .navigating import navigate

        return (yield from navigate(request))
    if request.kind in SPECIAL_TASKS:  # so only the physical ones load MuJoCo
        yield from load([module := f"{__package__}.{SPECIAL_TASKS[request.kind].module}"])
        result: Result = yield from sys.modules[module].carry_out(request)
        return result
    from .pipeline import carry_out

    return (yield from carry_out(request))


def launch_crowd(request: CrowdRequest, responsive: bool = False) -> Steps[CrowdResult]:
    """Likewise for a crowd."""
    yield from prepare(responsive, request.kind)
    yield from load([f"{__package__}.crowds.directing"])
    if request.kind == "reroute":
        from .crowds.rerouting import redirect

        return (yield from redirect(request.values))
    from .crowds.directing import direct

    return (yield from direct(request.values))


def prepare(responsive: bool, kind: str = "") -> Steps[None]:
    """Have the kernels for a kind of task ready. Call this before any module with kernels is imported."""
    for module in (_GENERAL, _SPECIAL.get(kind, _GENERAL)):
        if module not in _warm:
            choose_cache_folder()
            if responsive:
                yield from _compile_in_child(module)
            yield from load([*LIBRARIES, warming := f"{_PACKAGE}.{module}"])
            yield from uncollected(sys.modules[warming].warm_up())
            _warm.add(module)


def _compile_in_child(module: str) -> Steps[None]:
    """Fill the cache from another process. If that fails, the kernels are simply compiled here."""
    marker = kernel_cache.folder() / f"{module}.complete"
    if marker.exists():
        return
    environment = os.environ | {
        "PYTHONPATH": os.pathsep.join(filter(None, sys.path)),
        kernel_cache.ENVIRONMENT_VARIABLE: str(kernel_cache.root()),
    }
    # -P keeps the script's folder off the path, where its modules could shadow others.
    command = [
        sys.executable,
        "-P",
        str(Path(__file__).with_name("compile_kernels.py")),
        _PACKAGE,
        module,
        str(marker),
    ]
    try:
        child = subprocess.Popen(
            command,
            env=environment,
            stdin=subprocess.DEVNULL,
            creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
        )
    except OSError:
        return
    began = time.monotonic()
    try:
        while child.poll() is None and (elapsed := time.monotonic() - began) < _LONGEST_COMPILE_SECONDS:
            yield Progress("Compiling (first use only)", elapsed / (elapsed + _USUAL_COMPILE_SECONDS))
            time.sleep(0.01)
    finally:
        child.kill()
        child.wait()
