"""Doors, drawers and locks in Blender, judged from the evaluated scene."""

import math
from dataclasses import replace

import bpy
import numpy as np
import pytest
from mathutils import Matrix

import motionwright
from motionwright import InputError, PlanningError, get_fixture, set_fixture
from motionwright.addon.demos.fixtures import add_door, add_drawer, add_key
from motionwright.addon.demos.sets import add_boxes, add_marker, add_vessel
from support.data import load_character
from support.handling import MOVE_LIMITS, matrix_at, measure_move
from support.rigify_human import saved_human
from support.scenes import empty_file, go_to, keys, reopen, save, select_only, snapshot

pytestmark = pytest.mark.once


def assert_handles(result, prop, excused=(), **options):
    """The feet may step along with a door, so the limits are those on the move."""
    figures = measure_move(replace(result, others={}), prop, **options)
    excesses = {name for name, limit in MOVE_LIMITS.items() if not figures[name] <= limit} - set(excused)
    assert not excesses, f"{excesses} of {figures}"


def state_at(obj, frame):
    go_to(frame)
    return get_fixture(obj)


def adopt(child, parent):
    bpy.context.view_layer.update()
    child.parent, child.matrix_parent_inverse = parent, parent.matrix_world.inverted()


def add_leaf(name="Cube"):
    """A scaled cube with its origin on its hinge and a knob, in a wall along X."""
    add_boxes("Wall", [((-2, -0.06, 0), (-0.01, 0.06, 2.4)), ((0.89, -0.06, 0), (2, 0.06, 2.4))])
    leaf = add_boxes(name, [((0, -1, -1), (2, 1, 1))])
    leaf.location, leaf.scale = (0, 0, 1.02), (0.44, 0.02, 1)
    adopt(add_boxes("Cube.001", [((0.78, -0.08, 0.98), (0.82, 0.08, 1.02))]), leaf)
    return leaf


def with_stop():
    add_boxes("Strip", [((0.872, 0.022, 0), (0.89, 0.05, 2))])
    return add_leaf()


def applied():
    """Nothing but the knob tells where the hinge is."""
    leaf = with_stop()
    (knob,), move = leaf.children, Matrix.Translation((-5, 3, 0))
    leaf.data.transform(move @ leaf.matrix_world)
    leaf.matrix_world = move.inverted()
    adopt(knob, leaf)
    return leaf


def on_an_empty():
    adopt(add_leaf(), pivot := add_marker("Empty", (0, 0, 0)))
    limit = pivot.constraints.new("LIMIT_ROTATION")
    limit.use_limit_z, limit.min_z = True, math.radians(-80)
    return pivot


def ajar():
    (leaf := add_leaf()).rotation_euler.z = math.radians(-45)
    return leaf


@pytest.mark.parametrize(
    ("build", "opened", "travel"),
    [(with_stop, 0, 90), (applied, 0, 90), (on_an_empty, 0, 80), (ajar, 0.5, 90)],
)
def test_a_door_is_told_from_its_shape_and_surroundings(build, opened, travel):
    empty_file()
    found = get_fixture(build())
    assert (found["kind"], found["opened"], round(found["travel"])) == ("door", opened, travel)
    assert np.allclose(found["direction"], (0, 0, -1), atol=1e-4)
    assert np.allclose(found["hinge"][:2], 0, atol=0.021)
    assert found["grip"][2] == pytest.approx(1, abs=0.01)


def test_a_drawer_is_told_from_its_shape_and_surroundings():
    empty_file()
    drawer = add_drawer("Cube", yaw=30)
    way = np.array([math.sin(math.pi / 6), -math.cos(math.pi / 6), 0])
    drawer.location = np.add(drawer.location, 0.2 * way)
    add_key(location=drawer.location[:])
    mug = add_vessel("Mug", (-0.1, 0.2, 0.9), [(0.04, 0), (0.04, 0.1)], (1, 0, 0))
    found = get_fixture(drawer)
    assert (found["kind"], found["contents"]) == ("drawer", ["Key"])
    assert found["opened"] * found["travel"] == pytest.approx(0.2, abs=0.003)
    assert np.allclose(found["direction"], way, atol=1e-4)
    assert get_fixture(mug) == get_fixture("Cube Chest") == {"kind": "none"}


def test_what_is_set_is_saved_and_follows_a_renamed_key(tmp_path):
    empty_file()
    door, key = add_door(), add_key()
    set_fixture(door, "door", axis="z", travel=-120, locked=True, key=key)
    key.name, door.rotation_euler.z = "Latchkey", math.radians(-30)
    reopen(save(tmp_path / "door.blend"))
    found = get_fixture("Door")
    assert (found["opened"], round(found["travel"]), found["locked"], found["key"]) == (
        0.25,
        120,
        True,
        "Latchkey",
    )
    set_fixture("Door", "none")
    assert get_fixture("Door") == {"kind": "none"}
    bpy.data.objects["Door"]["motionwright_fixture"]["format"] = 2
    with pytest.raises(InputError, match="Update Motionwright"):
        get_fixture("Door")


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"kind": "dor"}, 'Did you mean "door"'),
        ({"travel": math.nan}, "travel must be"),
        ({"opened": 2}, "opened must be"),
        ({"key": "Nothing"}, "not in the scene"),
        ({"handle": "Door Wall"}, "no child"),
        ({"kind": "drawer", "hinge": (0, 0, 0)}, "Only a door"),
    ],
)
def test_bad_settings_are_refused(given, message):
    empty_file()
    door = add_door()
    with pytest.raises(InputError, match=message):
        set_fixture(door, **{"kind": "door"} | given)
    assert not door.keys()


@pytest.mark.usefixtures("registered")
def test_the_operators_set_and_describe_the_active_object():
    empty_file()
    door, _ = add_door(), add_key()
    select_only(door)
    assert bpy.ops.motionwright.set_fixture(kind="DOOR", travel=-100, locked=True, key="Key") == {"FINISHED"}
    assert bpy.ops.motionwright.describe_fixture() == {"FINISHED"}
    found = get_fixture(door)
    assert (round(found["travel"]), found["locked"], found["key"]) == (100, True, "Key")


def test_refusals_change_nothing(character):
    door = add_door(location=(0, -1.2, 0), yaw=180)
    crate = add_boxes("Crate", [((0.1, -1.9, 0), (0.4, -1.6, 0.3))])
    set_fixture(door, "door", travel=90)
    before = snapshot()
    with pytest.raises(PlanningError) as blocked:
        motionwright.open(character, door)
    assert (blocked.value.stage, blocked.value.blocker) == ("path", "Crate")
    for verb, obj, message in (
        ("close", door, "shut already"),
        ("unlock", door, "not locked"),
        ("open", crate, "not known"),
    ):
        with pytest.raises(InputError, match=message):
            getattr(motionwright, verb)(character, obj)
    set_fixture(door, "door", locked=True)
    with pytest.raises(PlanningError) as locked:
        motionwright.open(character, door)
    assert (locked.value.stage, locked.value.blocker) == ("locked", "Door")
    with pytest.raises(InputError, match="does not hold a key"):
        motionwright.unlock(character, door)
    assert snapshot() == before


@pytest.mark.slow
def test_a_pulled_door_opens_on_its_arrival_and_can_be_walked_through(character):
    door = add_door(location=(0, -1.1, 0), yaw=180, wall=8)
    set_fixture(door, "door", travel=-90)
    result = motionwright.open(character, door, arrival=150)
    assert state_at(door, 135)["opened"] < state_at(door, 150)["opened"] == 1
    assert_handles(result, door)
    through = motionwright.traverse(character, (0, -2, 0), start_frame=result.frames[1])
    assert list(through.phases) == ["walk"]
    assert through.frames[1] - through.frames[0] < 120


def opened_drawer(character):
    drawer = add_drawer(location=(0, -0.8, 0), yaw=180)
    adopt(key := add_key(location=drawer.location[:]), drawer)
    coin = add_vessel("Coin", np.add(drawer.location, (0.2, 0, 0)), [(0.01, 0), (0.01, 0.002)], (1, 1, 0))
    opened = motionwright.open(character, drawer, output="strip")
    assert opened.others.keys() == {"Drawer", "Coin"}
    assert_handles(opened, drawer, ignore=[coin])
    moves = [matrix_at(each, opened.frames[1]) - matrix_at(each, 1) for each in (drawer, key, coin)]
    assert np.allclose(np.array(moves)[:, :3, 3], (0, 0.384, 0), atol=1e-3)
    return drawer, key, opened


def test_what_lies_in_a_drawer_goes_with_it(character):
    drawer, _, opened = opened_drawer(character)
    assert state_at(drawer, opened.frames[1])["contents"] == ["Coin", "Key"]


@pytest.mark.slow
def test_a_key_that_is_taken_from_its_parent_drawer_stays_in_the_hand_while_that_shuts(character):
    drawer, key, opened = opened_drawer(character)
    picked = motionwright.pick(character, key, start_frame=opened.frames[1], output="strip")
    closed = motionwright.close(character, drawer, start_frame=picked.frames[1], output="strip")
    assert closed.grips[0]["hand"] != picked.grips[0]["hand"]
    assert_handles(
        replace(closed, grips=[picked.grips[0] | {"frames": closed.frames}]),
        key,
        ignore=[drawer, *drawer.children],
    )
    found = state_at(drawer, closed.frames[1])
    assert (found["opened"], found["contents"]) == (0, ["Coin"])


def unlocked_and_opened(character, output, scale=1.0):
    door = add_door(location=(0, -1.3, 0), yaw=180, wall=0.8)
    add_boxes("Shelf", [((-0.9, -0.55, 0.87), (-0.42, -0.35, 0.9))])
    set_fixture(door, "door", locked=True, key=(key := add_key(location=(-0.48, -0.45, 0.9))))
    picked = motionwright.pick(character, key, output=output)
    unlocked = motionwright.unlock(character, door, start_frame=picked.frames[1], output=output)
    tracks = list(door.animation_data.nla_tracks)
    opened = motionwright.open(character, door, start_frame=unlocked.frames[1], output=output)
    assert opened.grips[0]["hand"] != unlocked.grips[0]["hand"]
    assert_handles(opened, door, ignore=[key], scale=scale)
    first, last = unlocked.phases["unlock"]
    inside = np.linalg.inv(matrix_at(door, first)) @ matrix_at(key, first) @ (0.04, 0, 0.003, 1)
    assert np.allclose(inside[:3], (0.79, 0, 1.17), atol=0.004)
    assert [state_at(door, each)["locked"] for each in (1, first, last, opened.frames[1])] == [
        True,
        True,
        False,
        False,
    ]
    assert get_fixture(door)["opened"] == 1
    return door, tracks, unlocked


def test_a_door_is_locked_again_without_the_strip_that_unlocks_it(character):
    door, tracks, _ = unlocked_and_opened(character, "strip")
    tracks[-1].mute = True
    assert get_fixture(door)["locked"]
    tracks[-1].mute = False
    assert not get_fixture(door)["locked"]
    for track in tracks:
        door.animation_data.nla_tracks.remove(track)
    assert get_fixture(door)["locked"]


@pytest.mark.slow
@pytest.mark.parametrize("name", ["mannequin", "rigify", "quaternius", "rocketbox"])
def test_any_rig_unlocks_and_opens(name, tmp_path_factory):
    if name == "rigify":
        reopen(saved_human(tmp_path_factory.getbasetemp()))
    character, scale = (bpy.data.objects["rig"], 1.1) if name == "rigify" else load_character(name)
    add_boxes("Floor", [((-9, -9, -0.1), (9, 9, 0))])
    *_, unlocked = unlocked_and_opened(character, "action", scale)
    # The fingers shift the key on purpose.
    assert_handles(unlocked, bpy.data.objects["Key"], excused=["drift_mm"], scale=scale)


@pytest.mark.slow
def test_a_door_with_a_wall_behind_it_opens_as_far_as_there_is_room_and_shuts_again(character):
    door = add_door(location=(0, -2, 0), yaw=180, wall=8)
    add_boxes("Corridor", [((x, -2, 0), (x + 0.1, -0.5, 2.3)) for x in (-0.7, 0.58)])
    set_fixture(door, "door", travel=-90)
    opened = motionwright.open(character, door)
    assert opened.warnings == ('There is room to open "Door" only by 70°.',)
    closed = motionwright.close(character, door, start_frame=opened.frames[1])
    assert state_at(door, closed.frames[1])["opened"] == 0
    assert_handles(closed, door)


@pytest.mark.slow
def test_the_same_scene_gives_the_same_keys(stage_file):
    def planned():
        reopen(stage_file)
        return keys(
            motionwright.open("Mannequin", add_drawer(location=(0, -1.5, 0), yaw=160), amount=0.6).action
        )

    assert planned() == planned()
