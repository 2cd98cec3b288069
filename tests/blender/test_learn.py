"""Creatures teach themselves to move, keep what they learned, and play it in the scene."""

import json
import math
from unittest import mock

import bpy
import numpy as np
import pytest

import motionwright
from motionwright import InputError, PlanningError
from motionwright.addon.demos.creature import add_beetle, add_inchworm
from motionwright.addon.demos.sets import add_boxes, add_marker
from motionwright.addon.launch import launch
from motionwright.addon.request import make_request
from support.data import load_rig
from support.scenes import bone_matrices, empty_file, go_to, keys, reopen, save, snapshot
from support.standard import measure

pytestmark = pytest.mark.once
TRIALS = 150


@pytest.fixture
def hasty():
    with _few_random_trials():
        yield


def _few_random_trials():
    return mock.patch("motionwright.planning_core.physics.learning.search.RANDOM_TRIALS", 60)


def add_floor():
    return add_boxes("Floor", [((-40, -40, -0.1), (40, 40, 0))])


def middle(armature, frame):
    go_to(frame)
    return bone_matrices(armature)[:, :3, 3].mean(0)


@pytest.fixture(scope="module")
def schooled_file(tmp_path_factory):
    """A saved scene of a worm that has learned a little, and has no keys."""
    empty_file()
    add_inchworm("Worm")
    with _few_random_trials():
        motionwright.learn("Worm", trials=TRIALS, duration=2)
    learned = motionwright.get_gaits("Worm")
    empty_file()
    add_floor()
    motionwright.set_gaits(add_inchworm("Worm"), json.loads(json.dumps(learned)))
    return save(tmp_path_factory.mktemp("learn") / "worm.blend")


@pytest.fixture
def worm(schooled_file, hasty):
    reopen(schooled_file)
    return bpy.data.objects["Worm"]


def test_a_saved_gait_plays_without_learning_and_meets_the_standard(worm):
    before, pose = motionwright.get_gaits(worm), bone_matrices(worm)
    result = motionwright.learn(worm, trials=0, duration=4, seed=7)
    assert motionwright.get_gaits(worm) == before
    assert result.frames == (1, 97)
    assert not result.warnings
    go_to(1)
    assert np.allclose(bone_matrices(worm), pose, atol=1e-4)
    way = middle(worm, 97) - middle(worm, 1)
    assert -way[1] == pytest.approx(result.figures["distance"], abs=0.05)
    assert -way[1] > 0.5 * result.figures["gaits"][0]["speed"] * 2.5 > 0.05
    figures = measure(worm, result.frames)
    assert figures.skin_depth_mm < 10
    assert figures.snap_deg_s2 < 20_000
    assert (figures.bone_crossings, figures.quaternion_flips) == (0, 0)


def test_a_gait_fits_any_size_heading_and_frame_rate(worm):
    usual = motionwright.learn(worm, trials=0, duration=3, output="strip").figures["distance"]
    learned = motionwright.get_gaits(worm)
    giant = add_inchworm("Giant", (10, 5, 0))
    giant.scale, giant.rotation_euler.z, bpy.context.scene.render.fps = (4, 4, 4), math.pi / 2, 10
    motionwright.set_gaits(giant, learned)
    assert motionwright.learn(giant, trials=0, duration=6).frames == (1, 61)
    way = middle(giant, 61) - middle(giant, 1)
    assert way[0] == pytest.approx(4 * usual, rel=0.3)


def test_learning_that_is_stopped_saved_and_resumed_ends_as_it_would_have(worm, schooled_file, tmp_path):
    fields = {"trials": TRIALS + 30, "duration": 2}
    expected = keys(motionwright.learn(worm, **fields).action), motionwright.get_gaits(worm)

    reopen(schooled_file)
    before, began = snapshot(), motionwright.get_gaits("Worm")["studies"][0]["trials"]
    steps = launch(make_request(bpy.context.scene, "learn", "Worm", fields))
    next(each for each in steps if each.stage.startswith(f"Trial {began + 20}"))
    steps.close()
    assert snapshot() == before
    reopen(save(tmp_path / "stopped.blend"))
    assert motionwright.get_gaits("Worm")["studies"][0]["trials"] == began + 20
    assert (keys(motionwright.learn("Worm", **fields).action), motionwright.get_gaits("Worm")) == expected


def test_every_way_in_gives_the_same_keys_and_gaits(worm, registered, tmp_path):
    def outcome():
        return keys(bpy.data.objects["Worm"].animation_data.action), motionwright.get_gaits("Worm")

    scene, fields = save(tmp_path / "scene.blend"), {"trials": TRIALS + 20, "duration": 2.0, "gait": 2}
    motionwright.learn(worm, **fields)
    expected = outcome()

    reopen(scene)
    bpy.ops.motionwright.learn(character="Worm", **fields)
    assert outcome() == expected

    reopen(scene)
    for name, value in (fields | {"use_duration": True}).items():
        setattr(bpy.context.scene.motionwright.learn, name, value)
    bpy.ops.motionwright.learn("INVOKE_DEFAULT")
    assert outcome() == expected

    lines = ['scene = "scene.blend"', 'output = "out.blend"', "seed = 0", "[[task]]", 'kind = "learn"']
    (job := tmp_path / "job.toml").write_text("\n".join([*lines, *(f"{k} = {v}" for k, v in fields.items())]))
    assert motionwright.run_job(job)["tasks"][0]["figures"]["trials"] >= TRIALS + 20
    reopen(tmp_path / "out.blend")
    assert outcome() == expected


def test_the_panel_lists_the_gaits_and_they_can_be_forgotten(worm, registered):
    panel, drawn = bpy.types.MOTIONWRIGHT_PT_gaits, mock.MagicMock()
    drawn._draw_study = lambda *arguments: panel._draw_study(drawn, *arguments)
    panel.draw(drawn, bpy.context)
    buttons = drawn.layout.column().operator
    assert buttons.call_count >= 2
    last = {name: getattr(buttons.return_value, name) for name in ("objective", "seed", "gait", "trials")}
    assert last == {"objective": "SPEED", "seed": 0, "gait": buttons.call_count, "trials": 0}
    bpy.ops.motionwright.clear_gaits()
    assert motionwright.get_gaits(worm) == {"format": 1, "studies": []}
    with pytest.raises(InputError, match="no saved gaits"):
        motionwright.learn(worm, trials=0)


def test_it_stops_at_a_target_and_names_a_wall_in_its_way(worm):
    result = motionwright.learn(worm, trials=0, target=(0, -0.8, 0), output="strip")
    assert result.figures["arrived"]
    assert np.linalg.norm(middle(worm, result.frames[1])[:2] - (0, -0.8)) < 0.45
    go_to(1)
    add_boxes("Wall", [((-5, -1, 0), (5, -0.7, 2))])
    assert '"Wall"' in motionwright.learn(worm, trials=0, duration=2, output="strip").warnings[-1]
    before = snapshot()
    with pytest.raises(PlanningError, match="Wall") as caught:
        motionwright.learn(worm, trials=0, target=(0, -3, 0))
    assert caught.value.blocker == "Wall"
    assert snapshot() == before


def test_a_changed_rig_is_told_so(worm):
    worm.pose.bones["Head"].lock_ik_x = True
    with pytest.raises(InputError, match='no longer has the hinge "Head X"'):
        motionwright.learn(worm)


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda table: table.update(format=2), "format 2"),
        (lambda table: table.pop("feet"), "'feet' is missing"),
        (lambda table: table["studies"][0]["lines"][0]["latest"]["weights"].pop(), "weights"),
        (lambda table: table["studies"][0].update(trials=math.nan), "trials"),
        (lambda table: table.update(studies=[3]), "damaged"),
    ],
)
def test_a_bad_table_is_refused_and_replaces_nothing(worm, damage, message):
    before, table = motionwright.get_gaits(worm), motionwright.get_gaits(worm)
    damage(table)
    with pytest.raises(InputError, match=message):
        motionwright.set_gaits(worm, table)
    assert motionwright.get_gaits(worm) == before


def test_a_body_that_cannot_move_gets_a_message_and_no_keys(worm):
    motionwright.set_gaits(worm, {})
    for bone in worm.pose.bones:
        bone.ik_min_x, bone.ik_max_x = -0.001, 0.001
    with pytest.raises(PlanningError, match="no way to go forwards"):
        motionwright.learn(worm, trials=1)
    for bone in worm.pose.bones:
        bone.lock_ik_x = True
    with pytest.raises(InputError, match="None of its bones can turn"):
        motionwright.learn(worm)
    assert not bpy.data.actions


@pytest.mark.parametrize("trials", [0, 1000])
def test_divergence_gets_a_message_and_no_keys(worm, monkeypatch, trials):
    monkeypatch.setattr("motionwright.planning_core.physics.learning.herd._DIVERGED", 0.01)
    with pytest.raises(PlanningError, match="diverges"):
        motionwright.learn(worm, trials=trials, seed=1)
    assert not bpy.data.actions


@pytest.mark.slow
def test_a_beetle_learns_to_follow_a_moving_target():
    empty_file()
    add_floor()
    beetle, lure = add_beetle(), add_marker("Lure", (0, -2, 0))
    for frame, place in {1: (0, -2, 0), 100: (3, -3, 0), 200: (4, 0, 0)}.items():
        lure.location = place
        lure.keyframe_insert("location", frame=frame)
    result = motionwright.learn(beetle, objective="follow", target=lure, trials=1500)
    assert not result.warnings
    assert np.linalg.norm(middle(beetle, result.frames[1])[:2] - (4, 0)) < 0.8


@pytest.mark.slow
@pytest.mark.parametrize(("name", "scale"), [("fox", 0.01), ("spider", 1)])
def test_public_animals_learn_to_walk(name, scale):
    armature = load_rig(f"{name}.glb")
    armature.scale *= scale
    add_floor()
    result = motionwright.learn(armature, trials=2000)
    assert result.figures["distance"] > 3
    assert measure(armature, result.frames).skin_depth_mm < 10
