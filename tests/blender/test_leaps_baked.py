"""Baked jumps and vaults meet the motion standard and obey gravity, on any rig and by every way in."""

import bpy
import numpy as np
import pytest

import motionwright
from motionwright import InputError, PlanningError, jump, traverse, vault
from motionwright.addon.course import Course
from motionwright.addon.demos.sets import add_boxes, add_marker
from motionwright.addon.demos.traverse import build_set
from support.data import HUMANOIDS, load_character
from support.flights import assert_baked_ballistic
from support.rigify_human import saved_human
from support.scenes import empty_file, go_to, keys, reopen, save, snapshot
from support.standard import assert_travels_to, standing_place

pytestmark = pytest.mark.once


def add_floor(height=0.0):
    add_boxes("Floor", [((-99, -99, height - 1), (99, 99, height))])


def current_keys():
    return keys(bpy.data.objects["Mannequin"].animation_data.action)


@pytest.mark.slow
@pytest.mark.parametrize("name", HUMANOIDS)
def test_a_jump_meets_the_standard(name):
    character, scale = load_character(name)
    if scale > 2:  # a giant is in the air for so long that it would be taken to hover
        character.scale, scale = character.scale / scale, 1.0
        bpy.context.view_layer.update()
    place = standing_place(character, scale)
    add_floor(place[2])
    goal = place + scale * (0.4 if name == "knight" else 1) * np.array([0.7, -0.9, 0])
    result = jump(character, goal)
    assert_travels_to(character, result.frames, goal, scale)
    assert_baked_ballistic(character, result.phases["flight"])


@pytest.mark.slow
@pytest.mark.parametrize("name", ["mannequin", "quaternius", "readyplayerme", "rocketbox", "unreal"])
def test_a_vault_meets_the_standard(name):
    character, scale = load_character(name)
    build_set(Course().walkway(1).box().walkway(2))
    result = vault(character, "Box")
    go_to(result.frames[1])
    end = standing_place(character, scale)
    assert end[1] < -2.5
    assert_travels_to(character, result.frames, end, scale)
    assert_baked_ballistic(character, result.phases["flight 2"])


@pytest.mark.slow
def test_a_traverse_over_two_gaps_meets_the_standard():
    character, scale = load_character("mannequin")
    build_set(
        course := Course().walkway(0.6).gap(1.0, 0.3).walkway(1.6).turn(60).walkway(1.5).gap(1.4).walkway(2)
    )
    result = traverse(character, "Goal")
    assert len(result.figures["jumps"]) == 2
    assert_travels_to(character, result.frames, course.goal, scale)


@pytest.mark.slow
@pytest.mark.newest
def test_rigify_jumps(tmp_path_factory):
    reopen(saved_human(tmp_path_factory.getbasetemp(), "human"))
    add_floor()
    result = jump(rig := bpy.data.objects["rig"], (0, -1.5, 0))
    assert_travels_to(rig, result.frames, (0, -1.5, 0), 1.1)
    assert_baked_ballistic(rig, result.phases["flight"])


@pytest.mark.parametrize("kind", ["jump", pytest.param("vault", marks=pytest.mark.slow)])
def test_every_way_in_gives_the_same_leap(character, registered, tmp_path, kind):
    field, name = ("goal", "Spot") if kind == "jump" else ("over", "Box")
    add_marker("Spot", (0, -0.5, 0))
    add_boxes("Box", [((-0.7, -2.2, 0), (0.7, -1.8, 0.9))])
    scene = save(tmp_path / "scene.blend")
    result = getattr(motionwright, kind)("Mannequin", name, softness=0.75)
    expected = keys(result.action)
    assert_baked_ballistic(character, result.phases["flight"])
    go_to(result.frames[1])
    assert_travels_to(character, result.frames, (0, -0.5, 0) if kind == "jump" else standing_place(character))

    reopen(scene)
    getattr(bpy.ops.motionwright, kind)(character="Mannequin", softness=0.75, **{field: name})
    assert current_keys() == expected

    reopen(scene)
    sidebar = getattr(bpy.context.scene.motionwright, kind)
    setattr(sidebar, field, bpy.data.objects[name])
    sidebar.softness = 0.75
    getattr(bpy.ops.motionwright, kind)("INVOKE_DEFAULT")
    assert current_keys() == expected

    (job := tmp_path / "job.toml").write_text(
        'scene = "scene.blend"\noutput = "out.blend"\n[[task]]\n'
        f'kind = "{kind}"\n{field} = "{name}"\nsoftness = 0.75\n'
    )
    motionwright.run_job(job)
    reopen(tmp_path / "out.blend")
    assert current_keys() == expected


@pytest.mark.parametrize(
    ("task", "target", "fields", "error", "cause"),
    [
        (jump, (0, -6, 0), {}, PlanningError, "away.*on the level"),
        (jump, (0, -1e6, 0), {}, InputError, "away.*limit"),
        (jump, (0, -1, 0), {"softness": 2}, InputError, "softness.*0 to 1"),
        (jump, (0, -1, 0), {"clearance": -1}, InputError, "clearance.*above 0"),
        (vault, "Floor", {}, PlanningError, "cannot be vaulted"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_refusal_changes_nothing(character, task, target, fields, error, cause):
    before = snapshot()
    with pytest.raises(error, match=cause):
        task(character, target, **fields)
    assert snapshot() == before


def test_only_humanoids_jump():
    empty_file()
    with pytest.raises(InputError, match="humanoid"):
        jump(motionwright.add_robot_arm(), (0, -1, 0))
