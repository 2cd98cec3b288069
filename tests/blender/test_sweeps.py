"""What a sweep does to a scene, and real batches: in local processes, on Dask, and by Blender's command."""

import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from itertools import combinations

import bpy
import numpy as np
import psutil
import pytest
from mathutils import Vector

import motionwright
from motionwright import InputError, PlanningError
from motionwright.addon.batches import command
from motionwright.addon.batches.casting import cast
from motionwright.addon.batches.placing import place_all
from motionwright.addon.batches.runs import list_runs
from motionwright.addon.demos.sets import add_boxes, add_marker, shelf_boxes
from support.scenes import reopen, save
from support.standard import skin_points, standing_place
from support.waiting import is_gone, until

JOB = """
scene = "scene.blend"
output = "{folder}/reach.blend"
exports = ["npz"]
[sweep]
seeds = 2
characters = [{{ height = [1.6, 1.9] }}]
place = [{{ object = "Target", x = [-0.3, -0.1], z = [1.1, 1.3] }}]
[[task]]
kind = "reach"
target = "Target"
"""


def add_cube(name, size=0.1):
    return add_boxes(name, [((-size / 2,) * 3, (size / 2,) * 3)])


def test_things_rest_on_boards_clear_of_each_other_and_of_a_goal(character):
    add_boxes("Shelf", shelf_boxes([2, 2.7], [0.3, 0.7, 1.1], 0, 0.4))
    cubes = [add_cube(f"Cube {number}") for number in range(6)]
    goal = add_marker("Goal", (0, 0, 0))
    placements = [{"object": "Goal", "like": "Cube 0", "on": ["Shelf"], "z": [0, 1]}]
    placements += [{"object": each.name, "on": ["Shelf"], "z": [0, 1]} for each in cubes]
    draws = []
    for seed in (0, 1, 2, 0):
        draws.append(np.array([each["location"] for each in place_all(placements, seed)]))
        assert np.allclose(draws[-1], [each.location for each in (goal, *cubes)], atol=1e-6)
    places = np.array(draws)
    assert set(places[..., 2].round(4).flat) == {0.36, 0.76}
    assert (abs(places[..., :2] - (2.35, -0.2)) < (0.29, 0.15)).all()
    assert min(abs(a - b).max() for each in places for a, b in combinations(each, 2)) >= 0.12
    assert np.allclose(places[0], places[3])
    assert not np.allclose(places[0], places[1])


def test_a_character_is_placed_in_a_room_but_not_in_a_solid(character):
    add_boxes("Room", [((-3, -3, -0.05), (3, 3, 3))])
    add_boxes("Block", [((0.7, -2.9, -0.04), (2.9, 2.9, 2.9))])
    placement = {"object": "Mannequin", "on": ["Floor"], "x": [-3, 3], "y": [-2, 2], "turn": [0, 360]}
    for seed in range(6):
        place_all([placement], seed)
        skin = skin_points(character)
        assert -3 < skin[:, 0].min() < skin[:, 0].max() < 0.7
        assert abs(skin[:, 2].min()) < 1e-4


def test_a_placement_that_cannot_be_made_says_why(character, monkeypatch):
    monkeypatch.setattr("motionwright.addon.batches.placing._TRIES", 20)
    add_boxes("Block", [((2, 2, 0), (3, 3, 1))])
    cube = add_cube("Cube")
    with pytest.raises(PlanningError, match='no room for "Cube"') as failure:
        place_all([{"object": "Cube", "on": ["Floor"], "x": [2.2, 2.8], "y": [2.2, 2.8]}], 0)
    assert (failure.value.stage, failure.value.blocker) == ("placement", "Block")
    with pytest.raises(InputError, match="Place a surface before"):
        place_all([{"object": "Cube", "on": ["Block"]}, {"object": "Block", "x": [0, 1]}], 0)
    cube.keyframe_insert("location", frame=1)
    with pytest.raises(InputError, match="keys, drivers or constraints"):
        place_all([{"object": "Cube", "on": ["Block"]}], 0)


@pytest.mark.once
def test_each_character_stands_where_the_jobs_own_did(character, tmp_path):
    # This one's origin is not between its feet, and it faces along its +X.
    character.location, character.rotation_euler.z = (2, 0, 0), np.pi / 2
    bpy.context.view_layer.update()
    for each in (character, *character.children):
        each.data.transform(character.matrix_world)
    character.location = character.rotation_euler = (0, 0, 0)
    save(tmp_path / "hero.blend")
    bpy.data.batch_remove([character, *character.children])
    motionwright.add_mannequin("Ann", location=(1, 2, 0)).rotation_euler.z = np.pi
    motionwright.add_mannequin("Ben", 1.7, (5, 5, 0))
    save(tmp_path / "scene.blend")
    job = {"scene": "scene.blend", "output": "out.blend", "task": {"kind": "wait", "character": "Ann"}}
    (tmp_path / "job.json").write_text(
        json.dumps(job | {"sweep": {"characters": ["Ben", "hero.blend", 1.5]}})
    )
    for run, name, height in zip(list_runs([tmp_path]), ("Ben", "Ann", "Ann"), (1.7, 1.8, 1.5), strict=True):
        reopen(tmp_path / "scene.blend")
        assert cast(run.job, run.changes)["name"] == run.job.tasks[0]["character"] == name
        armature = bpy.data.objects[name]
        assert set(bpy.context.scene.objects) == {armature, *armature.children, bpy.data.objects["Floor"]}
        assert np.allclose(standing_place(armature), (1, 2, 0), atol=0.08)
        assert skin_points(armature)[:, 2].max() == pytest.approx(height, abs=0.01)
        left, right = (armature.matrix_world @ armature.pose.bones[f"hand.{side}"].head for side in "LR")
        assert (left - right).angle(Vector((-1, 0, 0))) < 0.01


def start_dask(stack, folder, *arguments):
    local = ["--host", "127.0.0.1", "--dashboard-address", "127.0.0.1:0", "--no-dashboard"]
    words = [sys.executable, "-m", "dask", *arguments, *local, "--scheduler-file", folder / "scheduler"]
    process = stack.enter_context(subprocess.Popen(words, cwd=folder))
    stack.callback(process.kill)
    return process


@pytest.mark.newest
def test_dask_gives_the_same_arrays_although_a_worker_is_killed(character, tmp_path):
    add_marker("Target", (0, -0.4, 1))
    save(tmp_path / "scene.blend")
    for name in ("local", "dask"):
        (tmp_path / f"{name}.toml").write_text(JOB.format(folder=name))
    local = motionwright.run_batch(tmp_path / "local.toml", workers=1)
    with ThreadPoolExecutor() as pool, ExitStack() as stack:
        start_dask(stack, tmp_path, "scheduler", "--port", "0")
        written = tmp_path / "scheduler"
        until(lambda: written.exists() and written.read_text().rstrip().endswith("}"))
        address = json.loads(written.read_text())["address"]
        workers = [start_dask(stack, tmp_path, "worker", "--nthreads", "1", "--no-nanny") for _ in range(2)]
        batch = pool.submit(motionwright.run_batch, tmp_path / "dask.toml", scheduler=address)

        def busy():
            for worker in workers:
                children = psutil.Process(worker.pid).children(recursive=True)
                if any(each.memory_info().rss > 150e6 for each in children if not is_gone(each)):
                    return worker, children
            assert not batch.done(), batch.result()
            return None

        victim, children = until(busy)
        victim.kill()
        until(lambda: all(map(is_gone, children)), 20)
        remote = batch.result(300)
    assert local["counts"]["ok"] == remote["counts"]["ok"] == 2
    heights = set()
    for here, there in zip(local["jobs"], remote["jobs"], strict=True):
        assert here["foot_slip"] == there["foot_slip"] is not None
        assert here["files"] == there["files"]
        with (
            np.load(tmp_path / "local" / here["files"][1]) as ours,
            np.load(tmp_path / "dask" / here["files"][1]) as theirs,
        ):
            assert ours.files == theirs.files
            assert all(ours[key].tobytes() == theirs[key].tobytes() for key in ours.files)
        report = json.loads((tmp_path / "dask" / there["report"]).read_bytes())
        heights.add(report["drawn"]["character"]["height"])
        (palm,) = report["tasks"][0]["palms"].values()
        assert np.allclose(palm, report["drawn"]["placements"][0]["location"], atol=0.005)
    assert len(heights) == 2
    assert motionwright.run_batch(tmp_path / "dask.toml")["jobs"][1]["resumed"]


def test_blenders_command_returns_the_exit_codes(character, tmp_path, monkeypatch):
    commands = {}
    with monkeypatch.context() as patch:
        patch.setattr(bpy.utils, "register_cli_command", commands.setdefault)
        patch.setattr(command, "_handles", [])
        command.register()
    monkeypatch.setitem(sys.modules, "tqdm", None)  # as in the Blender program
    save(tmp_path / "scene.blend")
    for target, code in (([-0.2, -0.4, 1.2], 0), ("Nothing", 2), ([0, 0, -0.05], 3)):
        job = {"scene": "scene.blend", "output": "out.blend", "task": {"kind": "reach", "target": target}}
        (tmp_path / "job.json").write_text(json.dumps(job))
        assert commands["motionwright"](["run", str(tmp_path / "job.json")]) == code
    assert commands["motionwright"](["walk"]) == 2
