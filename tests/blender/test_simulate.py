"""Baked simulations meet the motion standard, on any rig and by every way in."""

import json
from dataclasses import asdict

import bpy
import numpy as np
import pytest

import motionwright
from motionwright import InputError, PlanningError, simulate
from motionwright.addon.demos import physics
from motionwright.addon.demos.sets import add_boxes, add_marker
from motionwright.addon.rig import read_rig
from support.data import load_character
from support.rigify_human import saved_human
from support.scenes import empty_file, keys, play, reopen, save, snapshot
from support.simulated import SIDES, Subject
from support.standard import assert_travels_to, beyond_limits, measure

pytestmark = pytest.mark.once


def excesses(character, frames, scale=1.0):
    return beyond_limits(asdict(measure(character, frames, scale, travelling=True)))


@pytest.mark.parametrize("name", ["rocketbox", "quaternius"])
def test_a_public_rig_walks_runs_and_rides_out_pushes(name):
    character, scale = load_character(name)
    rig = read_rig(character, bpy.context.evaluated_depsgraph_get())
    subject = Subject(rig.body, rig.pose)
    for gait, speed in (("walk", 1.3), ("run", 3.0)):
        record = subject.run(gait=gait, speed=speed, end_frame=7)
        assert subject.speed(record) == pytest.approx(speed, rel=0.15)
    assert subject.flight(record) > 0.15
    assert [side for side in SIDES if not subject.recovers("walk", side, 2.0)] == []
    add_boxes("Floor", [((-20, -20, -0.1), (20, 20, 0))])
    result = simulate(character, gait="run", end_frame=75)
    assert not excesses(character, result.frames, scale)


def test_it_stops_at_a_goal_within_the_standard(character):
    result = simulate(character, goal=(1, -2, 0))
    assert_travels_to(character, result.frames, (1, -2, 0))


def test_it_takes_over_from_keys_with_their_velocity(walker):
    def hips(frames):
        return play(walker, frames)[:, list(walker.pose.bones.keys()).index("hips"), :3, 3]

    keyed = hips([39, 40, 41])
    simulate(walker, start_frame=40, end_frame=70, output="strip")
    assert hips([39, 40, 41]) == pytest.approx(keyed, abs=0.01)
    assert not excesses(walker, (30, 70))


def test_a_ragdoll_keeps_its_skin_out_of_the_floor(character):
    result = simulate(character, gait="limp", end_frame=50)
    assert (list(result.phases), result.warnings) == (["fall"], ())
    assert excesses(character, result.frames).keys() <= {"skate_cm_s"}  # it slides as it lands


def test_every_way_in_gives_the_same_keys(character, registered, tmp_path):
    def current_keys():
        return keys(bpy.data.objects["Mannequin"].animation_data.action)

    scene = save(tmp_path / "scene.blend")
    rows = {
        "commands": [{"frame": 9, "gait": "walk", "speed": 1.0}],
        "pushes": [{"frame": 4, "side": "left"}],
    }
    expected = keys(simulate("Mannequin", gait="stand", end_frame=30, **rows).action)

    reopen(scene)
    texts = {name: json.dumps(each) for name, each in rows.items()}
    bpy.ops.motionwright.simulate(character="Mannequin", gait="STAND", end_frame=30, **texts)
    assert current_keys() == expected

    reopen(scene)
    bpy.context.scene.motionwright.task, sidebar = "SIMULATE", bpy.context.scene.motionwright.simulate
    sidebar.gait, sidebar.use_end_frame, sidebar.end_frame = "STAND", True, 30
    for field in ("commands", "pushes", "pushes"):
        bpy.ops.motionwright.add_row(field=field)
    bpy.ops.motionwright.remove_row(field="pushes", index=0)
    (command,), (push,) = sidebar.commands, sidebar.pushes
    command.frame, command.use_speed, command.speed, push.frame, push.side = 9, True, 1.0, 4, "LEFT"
    reopen(save(tmp_path / "set.blend"))
    bpy.ops.motionwright.simulate("INVOKE_DEFAULT")
    assert current_keys() == expected

    (job := tmp_path / "job.toml").write_text(
        'scene = "scene.blend"\noutput = "out.blend"\n[[task]]\nkind = "simulate"\ngait = "stand"\n'
        'end_frame = 30\ncommands = [{ frame = 9, speed = 1 }]\n[[task.pushes]]\nFrame = 4\nside = "Left"\n'
    )
    assert motionwright.run_job(job)["tasks"][0]["figures"]["fell"] is False
    reopen(tmp_path / "out.blend")
    assert current_keys() == expected


def test_a_failure_names_its_cause_and_changes_nothing(character):
    add_marker("Spot", (0, -1, 0))
    before = snapshot()
    for fields, error, message in [
        ({"pushes": {"frame": 3, "force": 1e9}}, PlanningError, "diverged"),
        ({"pushes": [{"frame": 3}, {"frame": 3, "forse": 1}]}, InputError, 'Row 2 of pushes.*mean "force"'),
        ({"pushes": [{"side": "left"}]}, InputError, "The frame is missing"),
        ({"pushes": [{"frame": -5}]}, InputError, "must come after the start"),
        ({"pushes": [{"frame": 3, "force": np.nan}]}, InputError, "force must be a number"),
        ({"commands": "run"}, InputError, "must be a table of frame, gait"),
        ({"commands": [{"frame": 3}] * 201}, InputError, "more than 200 commands"),
        ({"path": "Spot"}, InputError, '"Spot" is no curve'),
    ]:
        with pytest.raises(error, match=message):
            simulate(character, **fields)
    assert snapshot() == before


@pytest.mark.newest
def test_a_rigify_character_runs(tmp_path_factory):
    reopen(saved_human(tmp_path_factory.getbasetemp(), "human"))
    assert "run" in simulate("rig", gait="run", end_frame=48).phases


@pytest.mark.slow
@pytest.mark.parametrize("name", physics.DEMOS)
def test_a_demo_meets_the_standard(name):
    empty_file()
    character, moments = physics.DEMOS[name][0]()
    assert not excesses(character, (1, moments[-1]))
