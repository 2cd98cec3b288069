"""A request that cannot be met names the cause and changes nothing."""

import math

import bpy
import pytest

from motionwright import InputError, PlanningError, reach
from motionwright.addon.demos.sets import add_boxes, add_marker, add_object
from motionwright.addon.launch import launch
from motionwright.addon.request import make_request
from motionwright.planning_core.progress import finish
from support.scenes import NEAR, go_to, key_turns, snapshot

pytestmark = pytest.mark.alternate


@pytest.fixture(autouse=True)
def work_in_progress(character):
    """Keys, and a pose on top of them that a careless change of frame would lose."""
    key_turns(character, "head", {1: 0, 30: 10})
    go_to(7)
    character.pose.bones["head"].rotation_quaternion = (0.99, 0, 0.1, 0)


def assert_refused(error, cause, character="Mannequin", target=NEAR, **options):
    before = snapshot()
    with pytest.raises(error, match=cause):
        reach(character, target, **options)
    assert snapshot() == before


def start_planning():
    return launch(make_request(bpy.context.scene, "reach", "Mannequin", {"target": NEAR, "start_frame": 3}))


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({"character": "Manequin"}, 'Manequin.*Did you mean "Mannequin"'),
        ({"character": "Floor"}, "Floor.*not an armature"),
        ({"target": "Flor"}, 'Flor.*Did you mean "Floor"'),
        ({"target": None}, "target is missing"),
        ({"target": (0, math.nan, 1)}, "target.*NaN"),
        ({"target": (0, math.inf, 1)}, "target.*finite"),
        ({"target": (0, 1)}, "three coordinates"),
        ({"hand": "rihgt"}, 'rihgt.*Did you mean "right"'),
        ({"hnad": "left"}, 'hnad.*Did you mean "hand"'),
        ({"hold": -1}, "hold"),
        ({"hold": math.nan}, "hold"),
        ({"look": "no"}, "look must be true or false"),
        ({"seed": -1}, "seed"),
        ({"start_frame": 1.5}, "start_frame"),
        ({"arrival": 7}, "arrival.*after the start"),
        ({"orient": True}, "orient needs a target with a rotation"),
        ({"left_target": NEAR}, 'left_target needs hand = "both"'),
    ],
    ids=str,
)
def test_a_wrong_argument_is_named(given, cause):
    assert_refused(InputError, cause, **given)


def test_a_scene_without_an_armature_is_refused(character):
    bpy.data.objects.remove(character)
    assert_refused(InputError, "no armature")


def test_an_armature_without_bones_is_refused():
    add_object("Bare", bpy.data.armatures.new("Bare"))
    assert_refused(InputError, "Bare.*no bones", "Bare")


def test_a_deleted_target_is_refused():
    bpy.data.objects.remove(target := add_marker("Gone", NEAR))
    assert_refused(InputError, "target has been deleted", target=target)


def test_a_target_object_at_nan_is_named():
    add_marker("Lost", (math.nan, 0, 0))
    assert_refused(InputError, "Lost.*NaN", target="Lost")


def test_a_bone_at_nan_is_named(character):
    character.pose.bones["hand.L"].scale.x = math.nan
    assert_refused(InputError, "hand.L.*NaN")


def test_edit_mode_is_refused():
    bpy.ops.object.mode_set(mode="EDIT")
    assert_refused(InputError, "Edit Mode")


def test_rest_position_is_refused(character):
    character.data.pose_position = "REST"
    assert_refused(InputError, "Rest Position")


@pytest.mark.parametrize("start", [None, 20])
@pytest.mark.parametrize("target", [(0, -5, 1), (0, -0.2, 2.45)], ids=["far", "just too high"])
def test_an_unreachable_target_is_refused(target, start):
    assert_refused(PlanningError, "out of reach", target=target, start_frame=start, step=False)


def test_a_target_that_no_step_brings_within_reach_is_refused():
    assert_refused(PlanningError, "out of reach.*Steps do not help", target=(0, -2, 3.5))


def test_a_buried_target_names_what_buries_it():
    add_boxes("Safe", [((-0.5, -0.7, 1), (0, -0.25, 1.4))])
    assert_refused(PlanningError, "inside.*Safe")


def test_a_start_in_collision_names_the_part_and_the_obstacle():
    add_boxes("Beam", [((-1, -0.03, 1.65), (1, 0.03, 1.72))])
    assert_refused(PlanningError, "head.*Beam")


def test_an_arrival_too_soon_says_how_many_frames_are_needed():
    assert_refused(PlanningError, r"needs \d+ frames and has 2", arrival=9)


@pytest.mark.parametrize("animated", [True, False])
@pytest.mark.parametrize("start", [None, 20])
def test_a_constraint_that_fights_the_keys_is_named_and_all_rolled_back(character, animated, start):
    if not animated:
        character.animation_data_clear()
    limit = character.pose.bones["forearm.R"].constraints.new("LIMIT_ROTATION")
    limit.name, limit.owner_space, limit.use_limit_x = "Stiff", "LOCAL", True
    assert_refused(InputError, "Stiff.*forearm.R", hand="right", start_frame=start)


def test_stopping_at_any_stage_changes_nothing():
    before, stages = snapshot(), []
    while "Writing keys" not in stages:
        steps = start_planning()
        stages.append(next(each.stage for each in steps if each.stage not in stages))
        steps.close()
        assert snapshot() == before, stages[-1]
    assert len(stages) > 3


def test_a_character_deleted_during_planning_is_reported(character):
    steps = start_planning()
    next(each for each in steps if each.stage == "Verifying")
    bpy.data.objects.remove(character)
    with pytest.raises(InputError, match="deleted while"):
        finish(steps)


def test_a_character_moved_during_planning_gets_no_keys(character):
    steps = start_planning()
    next(each for each in steps if each.stage == "Verifying")
    character.location.x = 1
    before = snapshot()
    with pytest.raises(InputError, match="changed or deleted while"):
        finish(steps)
    assert snapshot() == before
