"""The Character panel's corrections, presets and check."""

import json
import math

import bpy
import numpy as np
import pytest

import motionwright
from motionwright.addon import setups
from motionwright.addon.demos.sets import add_boxes
from motionwright.addon.rig import read_rig
from support.scenes import NEAR, go_to, reopen, save

pytestmark = pytest.mark.alternate

STORED_FORMAT_1 = (
    '{"format": 1, "bones": {"head": "neck"}, "controls": {}, "limits": {"elbow": [3, 90]}, '
    '"padding": {"hand": 0.01}}'
)


def body_of(character):
    return read_rig(character, bpy.context.evaluated_depsgraph_get()).body


def test_edits_in_the_panel_are_saved_with_the_rig(character, registered, tmp_path):
    editor = bpy.context.scene.motionwright_editor
    bpy.ops.motionwright.check()
    assert editor.bones_left_forearm == "forearm.L"
    editor.bones_head, editor.padding_hand = "neck", 1.0
    editor.limits_elbow = (math.radians(3), math.radians(90))
    reopen(save(tmp_path / "corrected.blend"))
    assert motionwright.get_setup("Mannequin") == json.loads(STORED_FORMAT_1)
    bpy.context.scene.motionwright_editor.bones_head = ""
    assert motionwright.get_setup("Mannequin")["bones"] == {}


def test_a_stored_setup_of_format_1_takes_effect(character):
    plain = body_of(character)
    character.motionwright_setup = STORED_FORMAT_1
    body = body_of(character)
    assert body.skeleton.names[body.anatomy.neck[-1]] == "neck"
    hands = [[each.parts[joint].kind == "hand" for joint in each.capsules.joints] for each in (plain, body)]
    assert body.capsules.radii[hands[1]] == pytest.approx(plain.capsules.radii[hands[0]] + 0.01)


def test_a_narrower_limit_is_kept(character):
    def elbow_degrees():
        go_to(motionwright.reach(character, (-0.2, -0.3, 1.35), hand="right", start_frame=1).frames[1])
        upper, lower = (character.pose.bones[name].vector for name in ("upper_arm.R", "forearm.R"))
        return np.degrees(upper.angle(lower))

    assert elbow_degrees() > 100
    motionwright.set_setup(character, {"limits": {"elbow": [0, 85]}})
    assert elbow_degrees() < 85.5


def test_a_preset_carries_a_setup_to_another_rig(character, registered, tmp_path, monkeypatch):
    monkeypatch.setattr(setups, "_preset_folder", lambda: tmp_path)
    motionwright.set_setup(character, json.loads(STORED_FORMAT_1))
    bpy.ops.motionwright.save_preset(name="Größe 1.5")
    other = motionwright.add_mannequin("Other")
    bpy.ops.motionwright.load_preset(name="Größe 1.5")
    assert motionwright.get_setup(other) == json.loads(STORED_FORMAT_1)
    with pytest.raises(RuntimeError, match="cannot be the name of a preset"):
        bpy.ops.motionwright.save_preset(name="arms/legs")


@pytest.mark.parametrize(
    ("setup", "message"),
    [
        ({"format": 2}, "format 2"),
        ({"bone": {}}, 'Did you mean "bones"'),
        ({"bones": {"left_hnad": "x"}}, 'Did you mean "left_hand"'),
        ({"limits": {"elbow": [90, 0]}}, "low, high"),
        ({"padding": {"hand": math.nan}}, "number of metres"),
    ],
)
def test_a_wrong_setup_is_refused(character, setup, message):
    with pytest.raises(motionwright.InputError, match=message):
        motionwright.set_setup(character, setup)


def test_check_finds_nothing_wrong_with_the_mannequin(character):
    assert motionwright.check(character) == []


@pytest.mark.parametrize(
    ("bones", "message"),
    [
        ({"left_hand": "hand.X"}, "Did you mean"),
        ({"left_hand": "hand.R"}, "does not hang on its left_forearm"),
    ],
)
def test_check_explains_a_wrong_mapping(character, bones, message):
    motionwright.set_setup(character, {"bones": bones})
    assert message in motionwright.check(character)[0]
    with pytest.raises(motionwright.InputError, match=message):
        motionwright.reach(character, NEAR)


def test_check_names_a_collision_and_a_constraint(character):
    add_boxes("Post", [((-0.05, -0.05, 0), (0.05, 0.5, 1.2))])
    character.pose.bones["forearm.L"].constraints.new("LIMIT_ROTATION")
    findings = " ".join(motionwright.check(character))
    assert '"Post"' in findings
    assert '"Limit Rotation" on "forearm.L"' in findings
