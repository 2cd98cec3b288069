"""What the first release stored still opens. Never write its samples again: see tools/write_samples.py."""

import json
import re
import shutil
from pathlib import Path

import bpy
import numpy as np
import pytest

import motionwright
from motionwright.addon import collisions, setups
from motionwright.addon.baking.stretches import is_clip
from motionwright.addon.crowds import instances, records
from motionwright.addon.goals.stored import read_written
from motionwright.addon.grasp_marks import GRASPS
from motionwright.addon.hold_marks import HOLDS
from motionwright.addon.physics.optimizing import _keyed_frames
from motionwright.addon.regions import REGIONS
from support.scenes import reopen

ROOT = Path(__file__).parents[2]
SAMPLES = ROOT / "tests" / "samples" / "1"


@pytest.fixture
def scene(registered):
    reopen(SAMPLES / "scene.blend")
    return bpy.context.scene


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(SAMPLES, tmp_path / "copy")


def test_the_scene_has_every_property_that_the_formats_name(scene):
    table = (
        (ROOT / "docs" / "formats.md").read_text(encoding="utf-8").partition("\n|")[2].partition("\n\n")[0]
    )
    owners = scene, *bpy.data.objects, *bpy.data.actions, *bpy.data.collections
    stored = {name for each in owners for name in each.keys()} | set(scene.bl_rna.properties.keys())  # noqa: SIM118
    assert set(re.findall(r"motionwright\w*", table)) <= stored | set(
        bpy.types.Object.bl_rna.properties.keys()
    )


def test_what_characters_have_stored_is_read(scene):
    assert motionwright.get_setup("Bob")["limits"] == {"elbow": [5, 120]}
    assert [each["hand"] for each in motionwright.get_experience("Bob")["reaches"]] == ["right"]
    assert [each["trials"] for each in motionwright.get_gaits("Worm")["studies"]] == [312]
    motionwright.show_take("Bob", 2)
    assert scene.objects["Bob"].animation_data.action.name == "Bob Reach Take 2"
    assert is_clip(bpy.data.actions["Cal Walk"])
    assert _keyed_frames(scene.objects["Lamp"]) == list(
        bpy.data.actions["Lamp Optimize"]["motionwright_key_poses"]["frames"]
    )


def test_marks_are_read(scene):
    assert HOLDS.read(scene.objects["Hold"]) == "pendent"
    assert GRASPS.read(scene.objects["Grasp"]) == "forbidden"
    assert REGIONS.read(scene.objects["Duck Region"]) == "duck"
    door = motionwright.get_fixture("Door")
    assert (door["kind"], door["travel"], door["locked"]) == ("door", pytest.approx(80), True)
    assert len(scene.timeline_markers) == 1
    collisions.mark(scene, "Bob", [])
    assert not scene.timeline_markers


def test_a_crowd_is_read(scene):
    (group,) = motionwright.get_groups()
    assert (group["name"], group["count"], group["start"].name) == ("Guests", 3, "Start")
    assert records.facts_of(bpy.data.collections["Crowd"])
    assert records.agent_of(scene.objects["Crowd 1"]) == 1
    trails, start = instances.read_trails(scene.objects["Crowd"])
    assert (trails.positions.shape, start) == ((12, 3, 3), 1)


def test_a_shot_is_read_and_is_not_stale(scene):
    assert motionwright.get_tasks() == [
        {"character": "Ann", "kind": "pick", "name": "Pick Cup", "object": "Cup"},
        {
            "character": "Ann",
            "kind": "place",
            "name": "Put Cup on Stand",
            "object": "Cup",
            "goal": "Cup on Stand",
        },
    ]
    stands = [(each["status"], each["frames"]) for each in motionwright.check_shot()]
    assert stands == [("planned", (1, 74)), ("planned", (68, 139))]
    assert [each["name"] for each in motionwright.get_actions()] == ["ring"]
    assert [len(each.tasks) for each in read_written(scene)] == [2]


def test_settings_are_read(scene, monkeypatch):
    sidebar = scene.motionwright
    assert (sidebar.task, sidebar.move.hand, sidebar.move.object.name) == ("MOVE", "BOTH", "Cup")
    assert scene.motionwright_export.formats == {"BVH", "NPZ"}
    assert motionwright.get_behaviours()["behaviours"]["jog"]["weight"] == 2
    monkeypatch.setattr(setups, "_preset_folder", lambda: SAMPLES)
    bpy.context.view_layer.objects.active = sidebar.character = scene.objects["Cal"]
    bpy.ops.motionwright.load_preset(name="preset")
    assert motionwright.get_setup("Cal")["limits"] == {"elbow": [5, 120]}


def read(path):
    return json.loads(path.read_text(encoding="utf-8"))


def test_a_batch_is_resumed(folder):
    (folder / "out.blend").write_bytes(bytes(read(folder / "out.json")["batch"]["sizes"]["out.blend"]))
    then, now = read(folder / "summary.json"), motionwright.run_batch(folder / "job.toml", quiet=True)
    assert now.keys() >= then.keys()
    assert now["jobs"][0].items() >= (then["jobs"][0] | {"resumed": True}).items()


@pytest.mark.once
def test_a_job_still_writes_all_that_it_wrote(folder):
    report = motionwright.run_job(folder / "job.toml")
    then = read(SAMPLES / "out.json")
    assert report.keys() >= then.keys() - {"batch", "drawn"}
    assert report["tasks"][0].keys() >= then["tasks"][0].keys()
    with np.load(SAMPLES / "out.npz") as old, np.load(folder / "out.npz") as new:
        assert all((new[key].shape, new[key].dtype) == (old[key].shape, old[key].dtype) for key in old)
