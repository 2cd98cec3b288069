"""Run a job: its tasks one after another, then the output and the report."""

import json
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import bpy

from ..planning_core.errors import MotionwrightError, PlanningError
from ..planning_core.progress import Steps
from . import files
from .crowds.checking import make_crowd_request
from .crowds.result import CrowdResult, report_of
from .exports import job_outputs
from .job_file import Job, read_job
from .launch import launch, launch_crowd
from .request import CROWD_TASKS, LAST_FRAME, CrowdRequest, Request, make_request
from .result import Result
from .shots import running
from .spelling import plain

REPORT_FORMAT = 1


def run(path: Path) -> Steps[dict[str, Any]]:
    return (yield from carry_out(read_job(path)))


def carry_out(job: Job, arrange: Callable[[], dict[str, Any]] = dict) -> Steps[dict[str, Any]]:
    """Return the report. After an error it is written all the same.

    `arrange` may change the scene once it is open, and returns what the report is to say of that.
    """
    entries: list[dict[str, Any]] = [
        {
            "kind": str(task.get("kind", "")),
            "status": "failed",
            "reason": "Not tried",
            "frames": None,
            "seconds": 0.0,
        }
        for task in job.tasks
    ]
    report: dict[str, Any] = {"format": REPORT_FORMAT, "error": None, "tasks": entries}
    try:
        files.open_scene(job.scene)
        report |= arrange()
        job_outputs.check(job)
        yield from _run_tasks(job, entries)
        yield from job_outputs.write(job, report)
    except MotionwrightError as error:
        report["error"] = str(error)
        _write_report(job, report)
        raise
    _write_report(job, report)
    return report


def _run_tasks(job: Job, entries: list[dict[str, Any]]) -> Steps[None]:
    scene = bpy.context.scene
    number, began = 0, time.perf_counter()
    try:
        # A slip in the last task should not cost the planning of all before it.
        requests = {}
        for number in range(len(job.tasks)):
            if not (job.shot and running.is_listed(job.tasks[number])):
                requests[number] = _request(job, number)
        if job.shot:
            yield from running.run(job, entries)
        frame, latest, superseded = scene.frame_start, scene.frame_start, dict[str, bpy.types.Action]()
        for number, request in requests.items():
            began = time.perf_counter()
            if isinstance(
                request, CrowdRequest
            ):  # it plays beside the other tasks, and takes no time from them
                crowd = yield from launch_crowd(request)
                entries[number] |= _success(crowd) | report_of(crowd)
                continue
            options, is_correction = request.options, request.kind == "correct"
            result = yield from _launch_in_turn(request, frame, latest)
            actions = {request.character: result.action, **result.others}
            earlier = {superseded.pop(owner): actions[owner] for owner in actions if owner in superseded}
            earlier = {old: new for old, new in earlier.items() if old != new}
            is_action = options.output == "action" or (
                options.output == "auto" and scene.objects[request.character].animation_data.action
            )
            if is_action and options.takes == 1 and (result.phases or not is_correction):
                _supersede(earlier, [each for each in entries[:number] if "action" in each])
                superseded |= actions
            if not is_correction:  # that takes no time itself
                frame = result.frames[1]
                latest = max(latest, frame) if result.in_passing else frame
            entries[number] |= _success(result) | {
                "character": request.character,
                "action": result.action.name if result.action else None,
                "takes": [action.name for action in result.takes],
                "phases": {label: list(frames) for label, frames in result.phases.items()},
                "palms": {side: list(point) for side, point in result.palms.items()},
                "grips": [grip | {"frames": list(grip["frames"])} for grip in result.grips],
                "in_passing": result.in_passing,
                "collisions": list(result.collisions),
                "figures": result.figures,
                "others": {name: action.name for name, action in result.others.items()},
            }
    except MotionwrightError as error:
        if (number := vars(error).get("number", number)) is None:  # no one task of a shot is at fault
            raise
        entries[number] |= {"reason": str(error), "seconds": round(time.perf_counter() - began, 3)}
        if isinstance(error, PlanningError):
            entries[number] |= {"stage": error.stage, "blocker": error.blocker, "closest": error.closest}
            entries[number] |= {"collisions": list(error.collisions)} if error.collisions else {}
        error.args = (f"Task {number + 1}: {error}",)
        raise


def _success(result: Result | CrowdResult) -> dict[str, Any]:
    return {
        "status": "ok",
        "reason": "",
        "frames": list(result.frames),
        "seconds": round(result.seconds, 3),
        "warnings": list(result.warnings),
    }


def _launch_in_turn(request: Request, frame: int, latest: int) -> Steps[Result]:
    """Start where the task before ends. If that was done in passing, an earlier one lasts until `latest`."""

    def starting(start: int, **values: Any) -> Steps[Result]:
        options = replace(request.options, start_frame=start)
        return launch(replace(request, values=request.values | values, options=options))

    if request.options.start_frame is not None or request.kind == "correct":
        return (yield from launch(request))
    mode = request.values.get("concurrent", "never")
    if frame < latest and mode == "auto":  # it must not cut that one short
        with suppress(MotionwrightError):
            return (yield from starting(frame, concurrent="always"))
    return (yield from starting(frame if mode == "always" else latest))


def _supersede(successors: dict[bpy.types.Action, bpy.types.Action], entries: list[dict[str, Any]]) -> None:
    """Remove the unused actions that later ones repeat, and let the report's entries name those."""
    heirs: dict[str, bpy.types.Action] = {}
    for old, new in successors.items():
        if old.users == old.use_fake_user:
            name = old.name
            bpy.data.actions.remove(old)
            if new not in heirs.values():  # one that several objects share keeps the character's name
                new.name = name
            heirs[name] = new
    names = {name: action.name for name, action in heirs.items()}
    for entry in entries:
        entry["action"] = names.get(entry["action"], entry["action"])
        entry["takes"] = [names.get(each, each) for each in entry["takes"]]
        entry["others"] = {owner: names.get(each, each) for owner, each in entry["others"].items()}


def _request(job: Job, number: int) -> Request | CrowdRequest:
    scene, given = bpy.context.scene, dict(job.tasks[number])
    kind = plain(given.pop("kind", ""))
    # A job has no current frame, and no crowd begins before the earliest that there is.
    given = ({"start_frame": -LAST_FRAME} if kind == "reroute" else {"seed": job.seed}) | given
    if kind in CROWD_TASKS:
        return make_crowd_request(scene, kind, given)
    return make_request(scene, kind, given.pop("character", None), given, job.path)


def _write_report(job: Job, report: dict[str, Any]) -> None:
    with files.replacing(job.report) as scratch:
        scratch.write_text(json.dumps(report, indent=2) + "\n", encoding="utf-8")
