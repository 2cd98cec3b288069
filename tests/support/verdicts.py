"""Run a job file as the command does, and judge how it ends. The judging calls none of the product's code."""

import io
import json
import re
import time
import traceback
from contextlib import chdir, redirect_stderr, redirect_stdout
from unittest.mock import patch

import bpy
import numpy as np

from motionwright.addon import cli, files, jobs

from .scenes import bone_matrices, curves, go_to, reopen, snapshot
from .standard import count_quaternion_flips, meshes_of, skin_points, solids_in

_SAMPLES = 12  # frames of each task
_DEEPEST, _PALM_MISS, _WALK_MISS, _PROP_MISS = 0.01, 0.04, 0.1, 0.005  # an adult's metres
_VAGUE = re.compile(r"(?i:unexpected|internal|traceback)|\w+Error\b|\bNone\b(?! of)|<\w+ |array\(|np\.")


def judge(folder, table):
    """Run the job.toml in a folder. Returns its exit `code`, `message`, processor `seconds` and `faults`."""
    inputs = {path: path.read_bytes() for path in folder.iterdir()}
    began, said, states = time.process_time(), io.StringIO(), []
    try:
        with chdir(folder), redirect_stderr(said), redirect_stdout(io.StringIO()):
            code = _run_noting(folder / "job.toml", states)
    except Exception:  # noqa: BLE001 (that is the verdict)
        code = 1
        said.write(traceback.format_exc())
    seconds, message = time.process_time() - began, said.getvalue().rpartition("motionwright: ")[2].strip()
    faults = [f"{path.name} was changed" for path, held in inputs.items() if path.read_bytes() != held]
    written = {path.name for path in folder.iterdir() if path not in inputs}
    if code == 1:
        faults.append(f"crash: {message.splitlines()[-1]}")
    elif written != ({"out.json"} if code else {"out.json", "out.blend"}):
        faults.append(f"it wrote {sorted(written)}")
    else:
        report = json.loads((folder / "out.json").read_bytes(), parse_constant=faults.append)
        if code:
            faults += _faults_of_refusal(table, report, inputs[folder / "job.toml"].decode(), states[-1])
            message = report["error"]
        else:
            faults += _faults_of_output(table, report, folder / "out.blend")
    return {"code": code, "message": message, "seconds": round(seconds, 2), "faults": faults}


def _run_noting(path, states):
    """Note the state of the scene once it is open, and before each task."""

    def opening(*arguments, original=files.open_scene):
        original(*arguments)
        states.append(snapshot())

    def noting(original):
        return lambda request: states.append(snapshot()) or original(request)

    with (
        patch.object(files, "open_scene", opening),
        patch.object(jobs, "launch", noting(jobs.launch)),
        patch.object(jobs, "launch_crowd", noting(jobs.launch_crowd)),
    ):
        return cli.run(["run", str(path)])


def _faults_of_refusal(table, report, text, before):
    reason = report["error"] or ""
    not_numbers = set(re.findall(r"\b(?:nan|inf)\b", reason)) - set(re.findall(r"nan|inf", text))
    if len(reason.split()) < 5 or _VAGUE.search(reason) or not_numbers:
        yield "the reason is vague"
    if not table.get("shot"):  # that keeps the tasks before the one that fails
        after = snapshot()
        if changed := [key for key in before | after if repr(before.get(key)) != repr(after.get(key))]:
            yield f"the open scene was changed: {changed[:3]}"


def _broken_keys():
    return {
        (action.name, *channel)
        for action in bpy.data.actions
        for channel, curve in curves(action).items()
        if not all(np.isfinite(_column(curve.keyframe_points, name)).all() for name in _KEY_PARTS)
    }


_KEY_PARTS = "co", "handle_left", "handle_right"


def _column(items, name, width=2):
    values = np.empty(width * len(items), np.float32)
    items.foreach_get(name, values)
    return values


def _faults_of_output(table, report, path):
    reopen(path)
    if broken := _broken_keys():
        reopen(path.with_name("scene.blend"))
        if new := {each[1:] for each in broken} - {each[1:] for each in _broken_keys()}:
            yield f"keys are not finite: {min(new)}"
        reopen(path)
    given = table.get("task", [{}] * len(report["tasks"]))
    handled = {name for entry in report["tasks"] for name in entry.get("others", ())}
    for task, entry in zip(given, report["tasks"], strict=True):
        if entry["status"] != "ok":
            yield f"{entry['kind']} is not ok"
        elif "points" in entry:
            if not np.isfinite(_column(bpy.data.objects[entry["points"]].data.vertices, "co", 3)).all():
                yield "trails are not finite"
        elif entry["kind"] != "correct" or entry["phases"]:
            # A later task may overwrite or overlap its end.
            yield from _faults_of_motion(task, entry, handled, ends=entry is report["tasks"][-1])


def _faults_of_motion(task, entry, handled, ends):
    armature, (first, last) = bpy.data.objects[entry["character"]], entry["frames"]
    if not curves(bpy.data.actions[entry["action"]]):
        yield f"{entry['kind']} has no keys"
    if count_quaternion_flips(armature):
        yield "a quaternion flips"
    go_to(first)
    points = _points(armature, handled)
    # Blender's single precision is coarse far from the origin.
    scale = np.linalg.norm(np.ptp(points, axis=0)) / (1.8 if len(armature.pose.bones) > 30 else 0.9)
    noise = 4 * float(np.spacing(np.float32(np.abs(points).max())))
    depths = []
    for frame in np.unique(np.linspace(first, last, _SAMPLES).round()):
        go_to(frame)
        if not np.isfinite(bone_matrices(armature)).all():
            yield f"the pose is not finite on frame {frame:g}"
            return
        depths.append(_depth(_points(armature, handled), armature, task, handled))
    if (deeper := max(depths) - depths[0]) > _DEEPEST * scale + noise and not _owns_up(entry):
        yield f"{entry['kind']} goes {1000 * deeper / scale:.0f} mm into an obstacle"
    if ends and (found := _miss(task, entry, armature, handled)) and found[0] > found[1] * scale + noise:
        yield f"{entry['kind']} misses by {1000 * found[0] / scale:.0f} mm"


def _skins(armature, without):
    deforming = {bone.name for bone in armature.data.bones if bone.use_deform}
    shown = [obj for obj in meshes_of(armature) if obj.name not in without and obj.visible_get()]
    return [obj for obj in shown if obj.data.vertices and deforming & set(obj.vertex_groups.keys())]


def _points(armature, without):
    """Return the skin that bones move, or if there is none the joints."""
    if skins := _skins(armature, without):
        points = skin_points(armature, set(meshes_of(armature)) - set(skins))
        if len(points := points[np.isfinite(points).all(1)]):
            return points
    return bone_matrices(armature)[:, :3, 3]


def _depth(points, armature, task, handled):
    own, collections = meshes_of(armature), bpy.data.collections

    def is_obstacle(obj):
        is_in = {
            key: obj.name in collections[task[key]].all_objects
            for key in ("include", "exclude") & task.keys()
        }
        is_left_out = is_in.get("exclude") or not is_in.get("include", True)
        return not (is_left_out or obj in own or obj.name in handled or obj.find_armature())

    solids = solids_in(is_obstacle, within=(points.min(0), points.max(0)))
    return max((solid.depths(points).max() for solid in solids), default=0.0)


def _owns_up(entry):
    """Tell whether the report itself says that the motion is not clear of all."""
    if entry["kind"] == "correct":
        return any(not each["mended"] for each in entry["collisions"])
    if entry.get("in_passing"):  # the body goes where the user's own animation takes it
        return (entry["clearance"] or 0) < 0
    return any(re.search(r"is animated|sinks|deep|into|passes through", each) for each in entry["warnings"])


def _place(value):
    """Return where a point or an Empty is. Of a mesh, the task chooses a spot."""
    if isinstance(value, list):
        return np.array(value, float)
    obj = bpy.data.objects.get(value or "")
    # Blender does not place what is disabled in the viewport.
    return (
        np.array(obj.matrix_world.translation) if obj and obj.type == "EMPTY" and obj.visible_get() else None
    )


def _miss(task, entry, armature, handled):
    """Return how far the motion ends from where it should, and the limit, if that can be told."""
    kind = entry["kind"]
    if any("is taken as it stands" in each for each in entry["warnings"]):
        return None
    go_to(entry["phases"]["reach"][1] if kind == "reach" else entry["frames"][1])
    if (place := _place(task.get("target" if kind == "reach" else "goal"))) is None:
        return None
    tails = [armature.matrix_world @ bone.tail for bone in armature.pose.bones]  # the tip of a bare chain
    offsets = np.vstack([_points(armature, handled), bone_matrices(armature)[:, :3, 3], tails]) - place
    if kind == "reach" and task.get("hand") != "both":
        return np.linalg.norm(offsets, axis=1).min(), _PALM_MISS if _skins(armature, handled) else 0.2
    if kind in ("traverse", "navigate", "go", "jump", "optimize"):
        return np.linalg.norm(offsets[:, :2], axis=1).min(), _WALK_MISS
    if kind in ("move", "place") and isinstance(task["goal"], str):
        return np.linalg.norm(place - bpy.data.objects[task["object"]].matrix_world.translation), _PROP_MISS
    return None
