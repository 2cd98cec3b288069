"""Baked traverses meet the motion standard: on any rig, on any number of legs, and in real levels."""

import bpy
import numpy as np
import pytest
from mathutils.bvhtree import BVHTree

from motionwright import InputError, PlanningError, reach, traverse
from motionwright.addon.demos.sets import add_boxes, add_marker, add_mesh
from motionwright.addon.demos.traverse import COURSES, build_set
from support.data import data_path, load_character, load_rig
from support.gait import CAPTURED_WALKS, captured_cycle, likeness, planned_cycle
from support.rigify_human import saved_human
from support.scenes import bone_matrices, curves, go_to, key_turns, play, reopen, snapshot, span
from support.standard import assert_palm_on, assert_travels_to, skin_points

pytestmark = pytest.mark.once

GOAL = (0, -1.5, 0)


@pytest.mark.parametrize(
    ("demo", "name", "mode"),
    [
        ("stairs", "rocketbox", "walk"),
        ("ladder", "mannequin", "climb"),
        ("crawl", "quaternius", "crawl"),
        ("monkey-bars", "rocketbox", "swing"),
        ("stepping-stones", "readyplayerme", "walk"),
    ],
)
def test_a_demo_course_meets_the_standard(demo, name, mode):
    character, scale = load_character(name)
    build_set(course := COURSES[demo]())
    result = traverse(character, "Goal")
    assert {label.split()[0] for label in result.phases} == {"walk", mode}
    assert_travels_to(character, result.frames, course.goal, scale)


@pytest.fixture(scope="module")
def cycle():
    return planned_cycle()


def test_stance_is_a_human_share_of_the_stride(cycle):
    assert 0.58 <= cycle.stance <= 0.66


@pytest.mark.parametrize("walk", CAPTURED_WALKS)
def test_hips_and_knees_move_as_in_a_captured_walk(cycle, walk):
    captured = captured_cycle(walk)
    for joint in ("hip", "knee"):
        correlation, ratio = likeness(getattr(cycle, joint), getattr(captured, joint))
        assert correlation >= 0.9, joint
        assert 0.75 <= ratio <= 1.25, joint


def add_hills(size):
    """Add closed ground that is level round the origin, and rolls by a tenth of `size` farther on."""
    across = np.linspace(-6, 6, 49)
    x, y = (each.ravel() for each in np.meshgrid(across, across, indexing="ij"))
    z = 0.05 * np.clip(-y - 1, 0, 1) * (1 + np.sin(2.1 * y) * np.cos(1.7 * x + 0.6))
    grid = np.arange(len(x)).reshape(len(across), -1)
    faces = np.stack([grid[:-1, :-1], grid[1:, :-1], grid[1:, 1:], grid[:-1, 1:]], axis=-1).reshape(-1, 4)
    rim = np.r_[grid[:-1, 0], grid[-1, :-1], grid[:0:-1, -1], grid[0, :0:-1]]
    keel = np.column_stack([np.roll(rim, -1), rim, np.full(len(rim), len(x))])
    points = size * np.vstack([np.column_stack([x, y, z]), (0, 0, -3)])
    add_mesh("Hills", points.tolist(), [*faces.tolist(), *keel.tolist()], (0.3, 0.5, 0.3))


def surface_of(name, origin):
    """Return a mesh's tree about a nearby origin, where single precision is enough."""
    bpy.context.view_layer.update()
    obj = bpy.data.objects[name]
    points = np.array([obj.matrix_world @ vertex.co for vertex in obj.data.vertices]) - origin
    return BVHTree.FromPolygons(points.tolist(), [face.vertices[:] for face in obj.data.polygons])


def ground_under(name, *point):
    return np.add(point, surface_of(name, point).ray_cast((0, 0, 0), (0, 0, -1))[0])


SPIDER_LEGS = [f"leg_{leg}_{{}}_{side}" for leg in "abcd" for side in "lr"]
# The length that stands for an adult's metre, and the first and last joint of each leg.
CREATURES = {
    "fox": (
        80,
        ["b_LeftUpperArm_09", "b_RightUpperArm_06", "b_LeftLeg01_015", "b_RightLeg01_019"],
        ["b_LeftHand_011", "b_RightHand_08", "b_LeftFoot02_018", "b_RightFoot02_022"],
    ),
    "spider": (1.6, [leg.format(1) for leg in SPIDER_LEGS], [leg.format("tip") for leg in SPIDER_LEGS]),
}


@pytest.mark.parametrize("name", CREATURES)
def test_a_creature_walks_over_uneven_ground_with_planted_feet(name):
    creature, (size, roots, feet) = load_rig(f"{name}.glb"), CREATURES[name]
    add_hills(size)
    goal = ground_under("Hills", 0.4 * size, -3 * size, size)
    frames = traverse(creature, goal).frames
    assert_travels_to(creature, frames, goal, size, roots)
    paths = (
        play(creature, span(frames))[..., :3, 3][:, [creature.pose.bones.find(foot) for foot in feet]] / size
    )
    still = 24 * np.linalg.norm(np.diff(paths, axis=0), axis=2) < 0.02
    assert still.mean(0).min() > 0.4, "a foot is dragged"
    down = still[:-1] | still[1:]  # one foot may land and another lift between the same two frames
    assert down[24:].sum(1).min() >= len(feet) // 2
    assert np.ptp(paths[-1, :, 2] - paths[0, :, 2]) > 0.01, "the feet do not follow the ground"


@pytest.mark.parametrize(
    ("level", "start", "end"),
    [("dungeon", (22.8, -1, 11), (18.5, 1, 11)), ("undulating", (5081, -5074, 9), (5083, -5077.5, 9))],
    ids=["dungeon", "undulating"],
)
def test_a_route_in_a_real_level_meets_the_standard(level, start, end):
    path = data_path(f"scenes/{level}.obj")
    character, _ = load_character("mannequin")
    soles = skin_points(character)[:, 2] < 0.01
    bpy.ops.wm.obj_import(filepath=str(path))
    name = bpy.context.object.name
    character.location, goal = ground_under(name, *start), ground_under(name, *end)
    frames = traverse(character, goal).frames
    assert_travels_to(character, frames, goal, bones=["foot.L", "foot.R", "toe.L", "toe.R"])
    # The standard sees depth only in closed meshes, and a level is open.
    surface = surface_of(name, goal)
    for frame in span(frames)[24:]:  # it starts with level feet on a slope
        go_to(frame)
        above = [surface.ray_cast(point, (0, 0, 1), 0.1)[3] for point in skin_points(character)[soles] - goal]
        assert max(filter(None, above), default=0) <= 0.01, f"a sole sinks in at frame {frame}"


@pytest.mark.newest
def test_a_rigify_walk_keys_the_ik_legs_and_the_toes(tmp_path_factory):
    reopen(saved_human(tmp_path_factory.getbasetemp(), "human"))
    add_boxes("Floor", [((-9, -9, -0.1), (9, 9, 0))])
    rig = bpy.data.objects["rig"]
    result = traverse(rig, (0, -2.5, 0))
    found = curves(result.action).items()
    moving = {path.split('"')[1] for (path, _), curve in found if len(curve.keyframe_points) > 2}
    assert {"torso", "foot_ik.L", "foot_ik.R", "toe_ik.L", "toe_ik.R"} <= moving
    assert not [name for name in moving if name.startswith(("DEF-", "ORG-", "MCH-", "thigh_fk", "shin_fk"))]
    assert_travels_to(rig, result.frames, (0, -2.5, 0), 1.1)


@pytest.mark.parametrize("output", ["strip", "insert"])
def test_a_strip_or_insert_leaves_earlier_frames_and_stays_at_the_goal(character, output):
    key_turns(character, "head", {1: 0, 12: 15, 20: 5})
    action, before = character.animation_data.action, play(character, np.arange(1, 30.5, 0.5))
    result = traverse(character, GOAL, output=output, start_frame=30)
    assert (result.action == action) == (output == "insert")
    assert np.abs(play(character, np.arange(1, 30.5, 0.5)) - before).max() < 2e-5
    assert_travels_to(character, (27, result.frames[1] + 3), GOAL)
    end, later = play(character, [result.frames[1], result.frames[1] + 100])
    assert np.abs(later - end).max() < 2e-5


def test_it_ends_facing_as_the_goal_does_on_the_arrival_frame(character):
    add_marker("Mark", GOAL).rotation_euler.z = np.radians(-90)
    hips = character.pose.bones.find("hips")
    before = bone_matrices(character)[hips, :3, :3]
    assert traverse(character, "Mark", orient=True, start_frame=10, arrival=100).frames == (10, 100)
    go_to(100)
    assert bone_matrices(character)[hips, :3, :3] @ before.T @ (0, -1, 0) == pytest.approx(
        (-1, 0, 0), abs=0.05
    )


def test_it_stops_beside_a_goal_that_is_an_obstacle(character):
    add_boxes("Pillar", [((-0.2, -0.2, 0), (0.2, 0.2, 2))]).location.y = -2.2
    go_to(traverse(character, "Pillar").frames[1])
    assert -2 < skin_points(character)[:, 1].min() < -1.5


def test_a_reach_walks_up_to_a_far_target(character):
    result = reach(character, cup := (0.3, -2, 1.2), hand="left")
    assert list(result.phases)[:2] == ["walk", "reach"]
    assert_palm_on(character, "hand.L", cup, result.frames[1])


def assert_refused(character, error, cause, goal=GOAL, **fields):
    key_turns(character, "head", {1: 0, 30: 10})
    go_to(7)
    character.pose.bones["head"].rotation_quaternion = (0.99, 0, 0.1, 0)  # a change of frame would lose it
    before = snapshot()
    with pytest.raises(error, match=cause):
        traverse(character, goal, **fields)
    assert snapshot() == before


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({"goal": None}, "goal is missing"),
        ({"goal": "Flor"}, 'Flor.*Did you mean "Floor"'),
        ({"goal": "Mannequin"}, "the character itself"),
        ({"goal": (0, np.nan, 0)}, "goal.*NaN"),
        ({"goal": (0, -1e6, 0)}, "away.*limit"),
        ({"waypoints": ["Nowhere"]}, "waypoint.*Nowhere"),
        ({"waypoints": [(1, 2)]}, "waypoint.*three coordinates"),
        ({"waypoints": [GOAL] * 101}, "more than 100"),
        ({"speed": 0}, "speed.*above 0"),
        ({"speed": 9}, "walks at"),
        ({"speed": 1, "arrival": 90}, "speed and arrival"),
        ({"arrival": 7}, "arrival.*after the start"),
        ({"heading": np.nan}, "heading.*degrees"),
        ({"orient": True}, "orient needs a goal with a rotation"),
        ({"goal": "Floor", "orient": True, "heading": 0}, "heading and orient"),
        ({"climb": "nevr"}, 'nevr.*Did you mean "never"'),
        ({"walk": "never", "crawl": "never"}, "no way over the ground"),
        ({"output": "insert"}, "has keys after frame 7"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_wrong_argument_is_named_and_changes_nothing(character, given, cause):
    assert_refused(character, InputError, cause, **given)


def test_a_goal_with_no_route_changes_nothing(character):
    character.location.y = -7
    add_boxes("Island", [((-1, -14, -1), (1, -11.4, 0))])
    assert_refused(character, PlanningError, r"gap of 2\.4", (0, -12.5, 0), start_frame=20)
