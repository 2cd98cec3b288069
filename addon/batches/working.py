"""What a worker does: have the kernels ready, arrange the scene, carry out the job, and sign its report."""

import hashlib
import json
import platform
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import bpy

from ...planning_core import kernel_cache
from ...planning_core.errors import InputError, MotionwrightError, PlanningError
from ...planning_core.progress import Progress, finish
from .. import files, jobs
from ..job_file import Job, make_job, on_disk, spelled_path
from ..launch import choose_cache_folder, prepare
from ..spelling import kind_of
from . import machine, receipts
from .processes import PREPARING
from .receipts import BAD_INPUT, NO_PLAN, OK, outcome
from .runs import scene_files
from .sweeps import Table


def work(order: Table, desk: Path) -> None:
    """Carry out an order of processes.py."""
    job, changes, shown = make_job(Path(order["path"]), order["table"]), order["changes"], ""
    files.scratch_prefix = receipts.scratch_prefix(job.output)

    def show(progress: Progress) -> None:
        nonlocal shown
        if progress.stage != shown:
            (desk / "stage").write_text(shown := progress.stage, encoding="utf-8", errors="replace")

    def arrange() -> Table:
        drawn = _arrange(job, changes)
        linked = [Path(bpy.path.abspath(each.filepath)) for each in bpy.data.libraries]
        inputs.update(receipts.digests(job, linked) | inputs)
        return {"drawn": drawn}

    show(Progress(PREPARING, 0.0))
    kinds = set(map(kind_of, job.tasks))
    _prepare(kinds | {"go"} if job.goal or not kinds else kinds)  # those tasks are not known yet
    show(Progress("Opening the scene", 0.0))
    (desk / "started").touch()
    began = time.perf_counter()
    # Before they are read, so that a change in the meantime is never taken for done.
    scenes = scene_files(job, changes)
    inputs = receipts.digests(job, [*scenes, *_buffers(scenes), *_clips(job, job.tasks)])
    try:
        report = finish(jobs.carry_out(job, arrange), show)
        measures = {key: report.get(key) for key in ("clearance", "foot_slip")}
        ending = outcome(OK, files=[job.output.name, *report.get("exports", [])], **measures)
    except MotionwrightError as error:
        report = receipts.bare_report(job, str(error))
        with suppress(OSError):
            report = json.loads(job.report.read_bytes())
        ending = _failure(error, report)
    ending |= {"seconds": round(time.perf_counter() - began, 3), "memory_mb": machine.peak_megabytes()}
    try:
        receipts.sign(job, report, ending, order["mark"], inputs)
    except InputError as error:
        ending = outcome(BAD_INPUT, str(error))
    (desk / "outcome").write_text(json.dumps(ending), encoding="utf-8")


def _prepare(kinds: set[str]) -> None:
    """Let one worker compile while the others wait. Once that is done, all load at the same time."""
    choose_cache_folder()
    import numba

    # Numba's cache also goes by the processor, and by where the sources are and when they were written.
    here = platform.node(), sys.version, numba.__version__, __file__, Path(__file__).stat().st_mtime
    for kind in sorted(kinds):
        name = hashlib.sha256(ascii((here, kind)).encode()).hexdigest()[:16]
        marker = kernel_cache.folder() / f"{name}.complete"
        with ExitStack() as lock:
            if not marker.exists():
                lock.enter_context(machine.locked(f"{kernel_cache.folder()} {platform.node()}", wait=True))
            if marker.exists():
                lock.close()
            finish(prepare(False, kind))
            with suppress(OSError):
                marker.touch()


def _arrange(job: Job, changes: Table) -> Table:
    drawn: Table = {"seed": job.seed}
    if changes:
        from .casting import cast
        from .placing import place_all

        scene = bpy.context.scene
        scene.frame_set(scene.frame_start)
        if "character" in changes:
            drawn["character"] = cast(job, changes)
        if "place" in changes:
            drawn["placements"] = place_all(changes["place"], int(job.seed))
    return drawn


def _failure(error: MotionwrightError, report: Table) -> Table:
    failed = (
        n for n, task in enumerate(report["tasks"], 1) if task["reason"] and task["reason"] in str(error)
    )
    if isinstance(error, PlanningError):
        return outcome(NO_PLAN, str(error), stage=error.stage, blocker=error.blocker, task=next(failed, None))
    return outcome(BAD_INPUT, str(error), task=next(failed, None))


def _buffers(scenes: list[Path]) -> Iterator[Path]:
    """Yield the files in which .gltf files keep their meshes."""
    for path in (each for each in scenes if each.suffix.lower() == ".gltf"):
        with suppress(OSError, ValueError, LookupError, TypeError):  # opening it will say what is wrong
            uris = [each["uri"] for each in json.loads(path.read_bytes())["buffers"]]
            yield from (path.parent / unquote(uri) for uri in uris if not uri.startswith("data:"))


def _clips(job: Job, value: Any, is_clip: bool = False) -> Iterator[Path]:
    """Yield the paths that tasks may mean by their clips. One that names an action does not exist."""
    if isinstance(value, dict):
        for key, each in value.items():
            yield from _clips(job, each, key.lower() in ("clip", "clips", "file"))
    elif isinstance(value, list):
        for each in value:
            yield from _clips(job, each, is_clip)
    elif is_clip and isinstance(value, str):
        for part in {value, *filter(str.strip, value.split(";"))}:
            with suppress(InputError, OSError, ValueError):
                yield on_disk(spelled_path(job.path.parent, "clip", part))
