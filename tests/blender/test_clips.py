"""The clips of a navigate: files, actions, and the library that is saved with the scene."""

import shutil

import bpy
import numpy as np
import pytest

import motionwright
from motionwright import InputError, get_behaviours, navigate, set_behaviours
from motionwright.addon.action_clips import read_action
from motionwright.addon.behaviours import library_of
from motionwright.addon.clip_sources import checked_clips
from motionwright.addon.demos.time import key_steadily
from support.data import data_path, load_humanoid
from support.scenes import curves, play, reopen, save, snapshot

pytestmark = pytest.mark.newest

WALK = "Mannequin Traverse"


def origins(table):
    return {each["origin"] for each in table["behaviours"].values()}


def test_an_action_is_read_as_blender_plays_it_and_nothing_changes(walker):
    walker.parent = bpy.data.objects["Floor"]
    key_steadily(walker, "location", {1: (0, 0, 0), 40: (2, 0, 0)})
    action, names = walker.animation_data.action, walker.pose.bones.keys()
    bpy.context.scene.render.fps = 30
    expected = play(walker, range(1, int(action.frame_range[1]) + 1))[..., :3, 3]
    walker.animation_data.action, walker.hide_viewport, walker.data.pose_position = None, True, "REST"
    before = snapshot()
    (source,) = checked_clips(action)
    recording = read_action(source, "")
    assert snapshot() == before
    assert len(bpy.data.scenes) == 1
    assert recording.fps == pytest.approx(30)
    order = [names.index(name) for name in recording.skeleton.names]
    assert np.abs(recording.poses.positions - expected[:, order]).max() < 1e-4
    assert read_action(source, "") is recording
    curves(action)["location", 0].keyframe_points[1].co.y = 3
    assert np.ptp(read_action(source, "").poses.positions[:, 0, 0]) == pytest.approx(3, abs=0.01)


@pytest.mark.slow
def test_loops_in_place_drive_their_own_rig():
    character = load_humanoid("quaternius")
    set_behaviours({"clips": ["Walk_Loop", {"action": "Idle_Loop", "armature": character, "mirror": False}]})
    table = get_behaviours()
    assert [(each["taken_for"], each["mirror"]) for each in table["clips"]] == [
        ("walk", True),
        ("idle", False),
    ]
    assert table["clips"][0]["in_place"]
    assert "walk" in navigate(character, (0, -3, 0), output="clips").phases


def test_a_job_finds_a_folder_of_clips_however_it_is_spelt(character, tmp_path):
    (folder := tmp_path / "Takes" / "new").mkdir(parents=True)
    shutil.copy(data_path("mocap/cmu_16_15_walk.bvh"), folder / "Stroll.BVH")
    (folder / "._Stroll.BVH").write_bytes(b"\0\5")
    save(tmp_path / "scene.blend")
    head = 'scene = "scene.blend"\noutput = "out.blend"\n[[task]]\nkind = "navigate"\ngoal = [0, -4, 0]\n'
    (job := tmp_path / "job.toml").write_text(
        head + 'clips = ["takes\\new"]\n[task.behaviours.walk]\nweight = 0.5\n'
    )
    (task,) = motionwright.run_job(job)["tasks"]
    own = play(bpy.data.objects["Mannequin"], range(1, 60, 5))

    reopen(tmp_path / "scene.blend")
    set_behaviours({"clips": "//Takes", "behaviours": {"walk": {"weight": 0.5}}})
    assert "Stroll" in origins(get_behaviours())
    assert list(navigate("Mannequin", (0, -4, 0)).frames) == task["frames"]
    assert np.array_equal(play(bpy.data.objects["Mannequin"], range(1, 60, 5)), own)


def test_the_panel_and_scripts_edit_one_library_that_is_saved(walker, registered, tmp_path):
    bpy.ops.motionwright.add_clip_action(action=WALK)
    bpy.ops.motionwright.add_clip_action(action="*")
    library = bpy.context.scene.motionwright_library
    (clip,) = library.clips
    clip.mirror, clip.action.name = False, "Stroll"
    bpy.ops.motionwright.analyse_clips()
    library.behaviours["jump"].enabled, library.behaviours["walk"].weight = False, 2.5
    library.behaviours["walk to duck"].target = "jog"
    walker.animation_data.action = None
    reopen(save(tmp_path / "scene.blend"))

    table = get_behaviours()
    assert [(each["action"], each["mirror"]) for each in table["clips"]] == [("Stroll", False)]
    assert "Stroll" in origins(table)
    found = table["behaviours"]
    assert (found["jump"]["enabled"], found["walk"]["weight"], found["walk to duck"]["target"]) == (
        False,
        2.5,
        "jog",
    )
    set_behaviours({})
    assert origins(get_behaviours()) == {"built in"}
    set_behaviours(table)
    assert get_behaviours() == table
    bpy.ops.motionwright.remove_clip()
    assert not get_behaviours()["clips"]
    bpy.context.scene.motionwright_library.format = 2
    with pytest.raises(InputError, match="Update Motionwright"):
        navigate("Mannequin", (0, -3, 0))


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"clips": "Mannequin Travers"}, f'Did you mean "{WALK}"'),
        ({"clips": "missing.bvh"}, "no file or folder"),
        ({"clips": "empty"}, "has no BVH files"),
        ({"clips": "broken.bvh"}, "cannot be read as BVH"),
        ({"clips": "hero.fbx"}, "Import it"),
        ({"clips": [3]}, "must be a BVH file, a folder or an action"),
        ({"clips": [WALK] * 201}, "more than 200 clips"),
        ({"clips": {"action": WALK, "role": "wlak"}}, 'Did you mean "walk"'),
        ({"clips": {"action": WALK, "armature": "Robot Arm"}}, '"Robot Arm" does not have the bones'),
        ({"clips": "FloorAction"}, "moves no bones"),
        ({"behaviours": {"jmup": {"enabled": False}}}, 'Did you mean "jump"'),
        ({"behaviours": {"jump": {"weight": 0}}}, "weight must be from 0.1 to 100"),
        ({"behaviours": {"start": {"source": "jog"}}}, 'source of the behaviour "start"'),
        ({"behaviours": ["jump"]}, "table of tables"),
    ],
)
def test_bad_clips_are_named_and_change_nothing(walker, tmp_path, monkeypatch, fields, message):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "empty").mkdir()
    for name in ("broken.bvh", "hero.fbx"):
        (tmp_path / name).write_text("HIERARCHY")
    motionwright.add_robot_arm(location=(5, 5, 0))
    bpy.data.objects["Floor"].keyframe_insert("location", frame=1)
    before = snapshot()
    with pytest.raises(InputError, match=message):
        navigate(walker, (0, -3, 0), **fields)
    with pytest.raises(InputError, match=message):
        set_behaviours(fields)
    assert snapshot() == before
    assert not library_of(bpy.context.scene).clips
