"""Characters as a crowd reads them, and trails shown as markers and instances."""

import math
import subprocess
import sys
from contextlib import ExitStack, closing
from dataclasses import replace
from itertools import islice

import bpy
import numpy as np
import pytest
from mathutils import Matrix

import motionwright
from motionwright import InputError
from motionwright.addon.crowds.copies import copy_members
from motionwright.addon.crowds.figures import default_figure, read_figure
from motionwright.addon.crowds.instances import read_trails, remove_crowd, replace_trail, write_instances
from motionwright.addon.demos.creatures import add_fish, add_sheep
from motionwright.addon.demos.sets import add_boxes, add_marker
from motionwright.addon.lookup import find_character
from motionwright.addon.obstacles import read_world
from motionwright.planning_core.crowds.trails import Trails
from motionwright.planning_core.motion.easing import ease
from motionwright.planning_core.progress import finish
from support.data import load_humanoid, load_rig
from support.instances import played, shown, slips
from support.scenes import NEAR, empty_file, reopen, save, snapshot
from support.standard import skin_points

pytestmark = pytest.mark.newest

PLAYER = """
import os, sys, bpy
bpy.ops.wm.open_mainfile(filepath=sys.argv[1], use_scripts=False)
bpy.context.scene.frame_set(50)
found = [each.matrix_world.translation.x for each in bpy.context.evaluated_depsgraph_get().object_instances
         if each.is_instance and len(each.object.data.polygons)]
print("RESULT", "motionwright" in sys.modules, *found, flush=True)
os._exit(0)
"""


def trails_of(positions, headings=0.0, **more):
    frames, count = positions.shape[:2]
    headings, zeros = np.broadcast_to(headings, (frames, count)).astype(np.float32), np.zeros(count, int)
    trails = Trails(
        24.0,
        positions.astype(np.float32),
        headings,
        zeros,
        zeros,
        zeros + 1.0,
        zeros + 0.25,
        zeros - 1,
        zeros + frames,
    )
    return replace(trails, **more)


def errands(speeds, frames=120):
    """Each stands, goes along X at its speed, and stands again. They are 3 m apart."""
    seconds = np.arange(frames) / 24
    pace = ease(seconds, 0.8, 1.6) * ease(seconds[::-1], 1.2, 2.0)
    positions = np.zeros((frames, len(speeds), 3))
    positions[..., 0], positions[..., 1] = np.outer(np.cumsum(pace) / 24, speeds), 3 * np.arange(len(speeds))
    return positions


def baking(trails, character, undo, flies=False, as_points=False, drawn=True, start=1):
    undo.callback(bpy.data.collections.remove, collection := bpy.data.collections.new("Crowd"))
    bpy.context.scene.collection.children.link(collection)
    figure, groups = (
        read_figure(character) if character else default_figure(collection, undo),
        trails.groups.max() + 1,
    )
    drawn = np.broadcast_to(drawn, trails.groups.shape)
    return write_instances(
        collection, "Crowd", trails, [[figure]] * groups, drawn, start, [flies] * groups, as_points, undo
    )


def bake(trails, character=None, **more):
    return finish(baking(trails, character, ExitStack(), **more))


def blocks():
    kinds = ("objects", "meshes", "armatures", "materials", "node_groups", "scenes")
    return {kind: sorted(getattr(bpy.data, kind).keys()) for kind in kinds}


def add_pawn():
    empty_file()
    return add_boxes("Pawn", [((-0.1, -0.5, 0), (0.1, 0.5, 0.4))])


@pytest.fixture(scope="module")
def people_file(tmp_path_factory):
    empty_file()
    add_boxes("Floor", [((-9, -9, -0.1), (20, 20, 0))])
    positions = errands([0, 0.25, 1.3, 1.3, 0.9])
    positions[:, 4, 2] = 0.17 * (positions[:, 4, 0] // 0.29)
    bake(trails_of(positions, sizes=np.array([1, 1, 1, 0.85, 1])))
    return save(tmp_path_factory.mktemp("people") / "people.blend")


@pytest.fixture
def people(people_file):
    """One who stands, one who shuffles, two who walk and one on stairs."""
    reopen(people_file)
    return bpy.data.objects["Crowd"]


def test_people_start_walk_and_stop_on_planted_feet_without_a_jolt(people):
    skins, trails = played(people, range(1, 121)), read_trails(people)[0]
    heads, hips = (skins[:, :, np.abs(skins[0, 0, :, 2] - height) < 0.1].mean(2) for height in (1.7, 0.95))
    for agent in range(4):
        assert slips(skins[agent]).mean() < 2
        assert skins[agent, ..., 2].min() > -0.015
    assert np.linalg.norm(hips[..., :2] - trails.positions.swapaxes(0, 1)[..., :2], axis=-1).max() < 0.2
    assert np.linalg.norm(np.diff(heads, 2, axis=1), axis=-1).max() < 0.06  # a stair is 0.17 high
    lengths = np.ptp(skins[..., 0], axis=-1)
    assert lengths[2, 45:70].max() > 0.8 > 0.6 > lengths[1].max() > lengths[0].max()
    assert lengths[2, -1] == pytest.approx(lengths[0, 0], abs=0.03)
    ahead, heights = np.moveaxis(skins[4, 45:75, :, ::2], -1, 0)
    assert (0.17 / 0.29 * (ahead - 0.145) - heights).max() < 0.17  # a level walk would wade up the stairs
    assert np.ptp(heads[0], axis=0).max() > 0.01  # nobody is a statue
    assert skins[3, 0, :, 2].max() == pytest.approx(0.85 * 1.8, abs=0.02)
    assert np.abs(lengths[2] - lengths[3] / 0.85).max() > 0.1  # they are not in step


def test_a_saved_crowd_is_small_and_plays_without_the_add_on(people, people_file):
    command = [sys.executable, "-c", PLAYER, str(people_file)]
    output = subprocess.run(command, capture_output=True, text=True, timeout=120, check=True).stdout
    loaded, *places = output.partition("RESULT")[2].split()
    assert loaded == "False"
    assert np.array(places, float) == pytest.approx(read_trails(people)[0].positions[49, :, 0], abs=0.12)
    assert sum(len(each.polygons) > 6 for each in bpy.data.meshes) == 2  # the mannequin's, and one copy


def test_markers_follow_the_frame_hold_outside_it_and_vanish_with_their_agents():
    positions = np.arange(6)[:, None, None] * [1.0, 0, 0] + np.arange(4)[:, None] * [0, 2.0, 0.5]
    trails = trails_of(
        positions, np.pi / 2, groups=np.array([0, 0, 1, 1]), ends=np.array([3, 6, 6, 6]), warnings=("Mind",)
    )
    points = bake(trails, add_pawn(), as_points=True, drawn=[True, True, True, False], start=10)
    for frame, x, agents in ((-5, 0, [0, 1, 2]), (11.25, 1.25, [0, 1, 2]), (13, 3, [1, 2]), (99, 5, [1, 2])):
        markers = shown(points, frame)
        assert list(markers) == agents
        assert markers[2][0] == pytest.approx([x, 4.25, 1], abs=1e-5)  # its tip
    instances = bpy.context.evaluated_depsgraph_get().object_instances
    assert (
        len({each.object.data.materials[0].diffuse_color[:] for each in instances if each.is_instance}) == 2
    )
    stored, start = read_trails(points)
    assert start == 10
    for name, value in vars(trails).items():
        assert np.array_equal(getattr(stored, name), value), name


@pytest.mark.slow
def test_a_hundred_thousand_agents_are_each_in_their_place():
    positions = np.zeros((180, 100_001, 3), np.float32)  # more vertices than single precision can count
    positions[..., 0], positions[..., 1] = np.arange(100_001), np.arange(180)[:, None]
    points = bake(trails_of(positions), add_pawn(), as_points=True)
    bpy.context.scene.frame_set(178)
    instances = bpy.context.evaluated_depsgraph_get().object_instances
    assert np.array_equal(
        [each.matrix_world.translation[:] for each in instances if each.is_instance], positions[177]
    )
    assert np.array_equal(read_trails(points)[0].positions, positions)


def test_a_new_trail_moves_its_agent_alone(people):
    trails, before = read_trails(people)[0], shown(people, 60)
    trails.positions[:, 0, 0] = trails.positions[:, 2, 0]
    replace_trail(people, trails, 0)
    after = shown(people, 60)
    assert all(np.array_equal(before[agent], after[agent]) for agent in range(1, 5))
    assert after[0][:, 0].mean() == pytest.approx(after[2][:, 0].mean(), abs=0.1)
    assert slips(played(people, range(45, 60), [0])[0]).mean() < 2
    people.data.vertices.add(1)
    with pytest.raises(InputError, match="were edited"):
        read_trails(people)


def test_other_tasks_see_neither_the_library_nor_the_instances(people):
    with pytest.raises(InputError, match="no armature"):
        find_character(bpy.context.scene, None)
    assert [each.name for each in read_world(None, bpy.context.evaluated_depsgraph_get()).obstacles] == [
        "Floor"
    ]
    assert len(shown(people, 1)) == 5
    motionwright.add_mannequin(location=(0, -3, 0))
    motionwright.reach(None, tuple(np.add(NEAR, (0, -3, 0))))
    remove_crowd(people)
    assert blocks()["objects"] == ["Floor", "Mannequin", "Mannequin Body"]
    assert (len(bpy.data.meshes), len(bpy.data.armatures), len(bpy.data.node_groups)) == (2, 1, 0)


def test_a_bake_that_is_given_up_leaves_nothing():
    empty_file()
    sheep, trails = add_sheep(), trails_of(errands([1.0], 30))
    before = blocks(), snapshot()
    for character, steps in ((None, 3), (sheep, 3), (sheep, 99)):
        with ExitStack() as undo, closing(baking(trails, character, undo)) as running:
            for _ in islice(running, steps):
                assert len(bpy.data.scenes) == 1
        assert (blocks(), snapshot()) == before


@pytest.mark.parametrize("own_action", [True, False])
def test_an_animal_trots_by_its_own_action_or_by_a_generated_gait(own_action):
    empty_file()
    sheep = add_sheep()
    if not own_action:
        sheep.animation_data_clear()
    skin = played(bake(trails_of(errands([0.7])), sheep), range(1, 121))[0]
    hoof = skin[:, skin[0, :, 2].argmin()]
    assert np.ptp(hoof[45:70, 2]) > 0.015
    assert np.ptp(hoof[-10:], axis=0).max() < 1e-3
    assert np.median(slips(skin[40:75], touch=0.003)) < 7  # a tenth of its speed
    assert np.ptp(skin[0, :, 0]) > 2 * np.ptp(skin[0, :, 1])


def test_a_fish_beats_faster_with_speed_and_leans_along_its_trail():
    empty_file()
    turns, seconds = np.linspace(0, 3, 72), np.arange(72) / 24
    positions, headings = np.zeros((72, 4, 3)), np.zeros((72, 4))
    positions[:, :3, 0], positions[:, 2, 2] = np.outer(seconds, [0.2, 1.2, 0.7]), 0.7 * seconds
    positions[:, 3, :2], headings[:, 3] = np.column_stack([np.sin(turns), -np.cos(turns)]), turns
    skins = played(bake(trails_of(positions, headings), add_fish(), flies=True), range(1, 73))
    skins -= positions.swapaxes(0, 1)[:, :, None]
    tail, nose, fin = skins[0, 0, :, 0].argmin(), skins[0, 0, :, 0].argmax(), skins[0, 0, :, 2].argmax()
    slow, fast = (np.count_nonzero(np.diff(skins[agent, :, tail, 1] > 0)) for agent in (0, 1))
    assert fast > 2 * slow > 4
    assert skins[0, 0, :, 2].min() == pytest.approx(-skins[0, 0, :, 2].max(), abs=0.005)
    climbing = skins[2, 36, nose] - skins[2, 36, tail]
    assert math.degrees(math.atan2(climbing[2], climbing[0])) == pytest.approx(45, abs=10)
    assert skins[3, 36, fin, :2] @ positions[36, 3, :2] < -0.005  # towards the middle of the turn


def test_a_hidden_empty_with_shape_keys_below_it_keeps_its_loop_and_its_look_in_centimetres():
    body = add_pawn()
    bpy.context.scene.unit_settings.scale_length = 0.01
    body.parent, body.hide_render = (top := add_marker("Bird", (500, 0, 300))), True
    top.scale, top.rotation_euler.z, top.hide_viewport = (-200, 200, 200), 1.0, True
    body.data.uv_layers.new(name="Feathers")
    body.material_slots[0].link = "OBJECT"
    body.material_slots[0].material = bpy.data.materials.new("Plumage")
    body.shape_key_add()
    key = body.shape_key_add()
    key.data[1].co.z += 0.5
    for frame, key.value in ((1, 0), (7, 1), (13, 0), (19, 1), (25, 0)):
        key.keyframe_insert("value", frame=frame)
    bpy.context.scene.frame_set(1)
    figure = read_figure(top)
    assert (figure.radius, figure.height) == pytest.approx((1.0, 0.8), abs=0.01)
    points = bake(trails_of(np.zeros((48, 1, 3))), top, flies=True)
    assert key.value == 0
    sizes = np.ptp(played(points, range(1, 49))[0], axis=1)
    assert sizes[0, :2] == pytest.approx([200, 40], abs=1)
    assert np.ptp(sizes[:, 2]) > 10
    for each in bpy.context.evaluated_depsgraph_get().object_instances:
        if each.is_instance:
            mesh = each.object.data
            assert (mesh.materials[0].name, mesh.uv_layers[-1].name) == ("Plumage", "Feathers")
            assert all(face.normal.dot(face.center) > 0 for face in mesh.polygons)  # mirrored, not inside out


def test_a_linked_character_is_read_as_it_is_placed_and_copied_whole(stage_file, tmp_path):
    reopen(stage_file)
    collection = bpy.data.collections.new("Extra")
    for name in ("Mannequin", "Mannequin Body"):
        collection.objects.link(bpy.data.objects[name])
    bpy.data.objects["Mannequin Body"].parent = None
    bpy.data.libraries.write(str(tmp_path / "extra.blend"), {collection})
    empty_file()
    with bpy.data.libraries.load(str(tmp_path / "extra.blend"), link=True) as (_, linked):
        linked.collections = ["Extra"]
    extra = add_marker("Extra", (2, 3, 1))
    extra.instance_type, extra.instance_collection = "COLLECTION", linked.collections[0]
    extra.scale, extra.rotation_euler.z = (0.5, 0.5, 0.5), math.pi / 2
    figure = read_figure(extra)
    assert (*figure.origin, figure.heading, figure.scale) == pytest.approx((2, 3, 1, 0, 0.5), abs=0.01)
    assert 0.25 <= round(figure.radius / figure.scale, 3) <= 0.28
    placement = Matrix(figure.placement.tolist())
    copy = copy_members(figure.members, placement, bpy.context.scene.collection, "Copy", ExitStack())[0]
    copy.location.z += 1
    bpy.context.view_layer.update()
    assert skin_points(copy).min(0) == pytest.approx([2, 3, 2], abs=0.5)
    assert np.ptp(skin_points(copy)[:, 2]) == pytest.approx(0.9, abs=0.01)
    with pytest.raises(InputError, match="no faces"):
        read_figure(add_marker("Nobody", (0, 0, 0)))


@pytest.mark.parametrize(
    "name",
    [
        "rocketbox",
        *(
            pytest.param(each, marks=pytest.mark.slow)
            for each in ("cesium_man", "knight", "vrm", "quaternius", "readyplayerme", "unreal", "makehuman")
        ),
    ],
)
def test_public_humanoids_walk_forwards_whatever_frame_they_were_read_on(name):
    figure = read_figure(load_humanoid(name))
    bpy.context.scene.frame_set(12)
    positions = errands(figure.speed * np.array([1, 2.2, 0.6]))  # the others jog and climb
    positions[:, 2, 2] = 0.5 * positions[:, 2, 0]
    trails, collection = trails_of(positions), bpy.context.scene.collection
    steps = write_instances(
        collection, "Crowd", trails, [[figure]], np.ones(3, bool), 1, [False], False, ExitStack()
    )
    skin, *others = played(finish(steps), range(45, 75))
    assert np.isfinite(others).all()
    assert slips(skin, touch=0.005 * figure.scale).mean() < 5 * figure.scale
    assert skin[..., 2].max() == pytest.approx(figure.height, rel=0.08)


@pytest.mark.slow
def test_the_fox_takes_its_walk_or_its_run_and_not_the_action_that_it_shows():
    fox, rises = load_rig("fox.glb"), []
    before = snapshot()
    for speed in (90, 250):
        points = bake(trails_of(errands([speed])), fox)
        rises.append(np.ptp(played(points, range(45, 70))[0, :, :, 2], axis=0).max())
        remove_crowd(points)
    assert 5 < rises[0] < 0.7 * rises[1]
    assert snapshot()["keys"] == before["keys"]
    assert fox.animation_data.action.name.startswith("Survey")
