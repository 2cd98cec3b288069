"""A few of the jobs of `tools/bench jobs`, and what that has found."""

import math
import random

import bpy
import numpy as np
import pytest

from motionwright import InputError, PlanningError, crowd, look, pick, reach, traverse, wait
from motionwright.addon.baking.curves import component_table
from motionwright.addon.checkup import frozen_warnings
from motionwright.addon.demos.sets import add_boxes, add_marker
from motionwright.addon.request import EVERY_TASK, all_fields
from motionwright.planning_core.crowds.task import GroupTask
from motionwright.planning_core.fields import fields_of
from motionwright.planning_core.geometry.world import Obstacle, World
from motionwright.planning_core.manipulation.prop import Prop
from motionwright.planning_core.motion.keyframing import Keys
from support.random_jobs import write_job
from support.random_values import draw
from support.scenes import NEAR, curves, snapshot
from support.verdicts import judge

pytestmark = pytest.mark.once


# Quick ones, of many plots. Those by clips or of crowds need kernels that only the newest Blender compiles.
SEEDS = [1001, 1009, 1010, 1022, 1025, 1032, 1035, 1049, 1053, 1068, 1072, 1078, 1150, 1154]


@pytest.mark.parametrize(
    "seed", [*SEEDS, *(pytest.param(each, marks=pytest.mark.newest) for each in (1069, 1089, 1161))]
)
def test_a_random_job_ends_in_a_sound_motion_or_a_reason(seed, tmp_path):
    table, odd = write_job(seed, tmp_path)
    verdict = judge(tmp_path, table)
    assert not verdict["faults"], (odd, verdict["message"])


def test_the_judge_finds_a_careless_failure(tmp_path, monkeypatch):
    def careless(request):
        bpy.data.objects["Hero"].location.x += 1
        (tmp_path / "scene.blend").write_bytes(b"")
        raise InputError("It did not work, for an unexpected reason.")

    monkeypatch.setattr("motionwright.addon.jobs.launch", careless)
    faults = judge(tmp_path, write_job(SEEDS[0], tmp_path)[0])["faults"]
    assert [each.partition(":")[0] for each in faults] == [
        "scene.blend was changed",
        "the reason is vague",
        "the open scene was changed",
    ]


def test_every_field_can_be_drawn(character):
    bpy.data.collections.new("Set")
    rng = random.Random(0)
    for field in (*fields_of(GroupTask), *(each for kind in EVERY_TASK for each in all_fields(kind))):
        assert draw(field, rng) is not None
        assert draw(field, rng, odd=True) is not None


def assert_refused(cause, task, *arguments, **fields):
    before = snapshot()
    with pytest.raises(InputError, match=cause):
        task(*arguments, **fields)
    assert snapshot() == before


@pytest.mark.parametrize("height", [50, math.inf])
def test_a_stray_vertex_of_the_skin_is_named(character, height):
    character.children[0].data.vertices[0].co.z = height
    assert_refused("skin of .*Mannequin.*stray vertices", look, character, NEAR)


def test_a_collapsed_skin_is_named(character):
    character.children[0].scale = 1e-6, 1e-6, 1e-6
    assert_refused("skin of .*Mannequin.*fit the one to the other", reach, character, NEAR)


@pytest.mark.parametrize("distance", [1e5, math.inf])
def test_a_character_too_far_out_for_single_precision_is_refused(character, distance):
    character.location.x = distance
    assert_refused("Mannequin.*from the world's origin", reach, character, NEAR)


@pytest.mark.parametrize("unit", [1e-9, 1e9])
def test_an_absurd_size_points_to_the_unit_scale(character, unit):
    bpy.context.scene.unit_settings.scale_length = unit
    assert_refused("Mannequin.*across.*Unit Scale", reach, character, NEAR)


def test_stretched_time_is_named(character):
    bpy.context.scene.render.frame_map_new = 200
    assert_refused("Time Stretching", reach, character, NEAR)
    assert_refused("Time Stretching", crowd, [{"start": (2, 0, 0)}])


@pytest.mark.parametrize("base", [1e-5, 120])
def test_an_absurd_frame_rate_is_refused(character, base):
    bpy.context.scene.render.fps_base = base
    assert_refused("frames a second, and the limits", reach, character, NEAR)


def test_a_stray_vertex_of_an_obstacle_is_named(character):
    bpy.data.objects["Floor"].data.vertices[0].co.x = math.inf
    assert_refused("Floor.*stray vertices", reach, character, NEAR)


def test_an_endless_upright_edge_is_not_searched_for_holds_all_along(character):
    add_boxes("Mast", [((1, 0, 0), (1.1, 0.1, 1e9))])
    assert list(traverse(character, (0, -0.5, 0)).phases) == ["walk"]


def test_a_stray_vertex_of_a_prop_is_named(character):
    add_boxes("Cup", [((-0.3, -0.45, 0.9), (-0.25, -0.4, 1))]).data.vertices[-1].co.z = math.inf
    assert_refused("Cup.*stray vertices", pick, character, "Cup")


def test_a_prop_of_one_small_triangle_has_corners():
    corners = Prop("Chip", 0.01 * np.eye(3)[None], np.eye(4)).corners
    assert np.unique(corners, axis=0) == pytest.approx(0.01 * np.eye(3)[::-1])


@pytest.mark.newest
def test_a_microscopic_crowd_is_refused(character):
    character.scale = 1e-6, 1e-6, 1e-6
    assert_refused("Mannequin.*across", crowd, [{"start": (2, 0, 0)}], character=character)


def test_an_astronomically_far_obstacle_hides_no_near_one():
    wall = np.array([[(-1.0, -1, -1), (-1, 2, -1), (-1, -1, 2)]])
    world = World([Obstacle("Wall", wall), Obstacle("Star", wall + np.array([3e38, 0, 0]))])
    assert world.crossings(np.array([-0.9, 0, 0]), np.array([-1.1, 0, 0])).triangles[0] >= 0


def test_a_skin_that_a_driver_takes_away_from_its_rig_is_pointed_out(character):
    character.children[0].driver_add("location", 0).driver.expression = "frame / 100"
    (warning,) = reach(character, (-0.25, -0.45, 1.2)).warnings
    assert '"Mannequin Body" is animated' in warning


def test_a_goal_that_a_driver_moves_is_pointed_out(character):
    add_marker("Goal", (0, -0.5, 0)).driver_add("location", 0).driver.expression = "frame / 100"
    assert '"Goal" is animated' in traverse(character, "Goal").warnings[0]


def test_so_is_one_that_follows_a_keyed_object_but_not_one_that_follows_a_still_one(character):
    driver = add_marker("Goal", (0, -0.5, 0)).driver_add("location", 0).driver
    source = driver.variables.new()
    source.name, driver.expression = "frame_width", "frame_width"
    source.targets[0].id, source.targets[0].data_path = (
        (leader := add_marker("Leader", (0, 3, 0))),
        "location.x",
    )
    assert not frozen_warnings(bpy.context.scene, [character], {"Goal"}, 1, 30)
    for leader.location.x in (0, 1):
        leader.keyframe_insert("location", frame=1 + 20 * leader.location.x)
    assert '"Goal" is animated' in frozen_warnings(bpy.context.scene, [character], {"Goal"}, 1, 30)[0]


def test_a_wait_without_room_to_move_still_keys_the_controls(character):
    copy = character.pose.bones["foot.R"].constraints.new("COPY_ROTATION")
    copy.target, copy.subtarget = character, "forearm.R"
    assert ('pose.bones["forearm.R"].rotation_quaternion', 0) in curves(wait(character).action)


def test_a_limb_that_is_scaled_to_no_length_is_named(character):
    character.pose.bones["upper_arm.R"].scale.y = 0
    assert_refused("upper_arm.R.*no length", traverse, character, (0, -1, 0))


def test_a_subframe_before_frame_zero_is_kept(character):
    bpy.context.scene.frame_set(-5, subframe=0.5)
    assert_refused("limits", reach, character, NEAR, start_frame=999_999)


def test_what_is_no_number_is_never_keyed():
    keys = Keys(np.arange(2), np.array([[0], [math.nan]]), np.zeros((2, 1)))
    with pytest.raises(PlanningError, match="NaN"):
        component_table(keys, 0, 1)
