"""Hand-overs in Blender, judged from the evaluated scene."""

import math

import bpy
import pytest

import motionwright
from motionwright import InputError, PlanningError
from motionwright.addon.demos.fixtures import add_key
from motionwright.addon.demos.sets import add_boxes, add_marker, add_vessel
from motionwright.addon.scene import is_part_of
from support.data import load_character
from support.handling import assert_moves
from support.rigify_human import saved_human
from support.scenes import go_to, reopen, snapshot

pytestmark = pytest.mark.once


def add_cup():
    add_boxes("Table", [((-0.9, -0.9, 0.86), (-0.1, -0.35, 0.9))])
    return add_vessel("Cup", (-0.3, -0.45, 0.9), [(0.034, 0), (0.034, 0.12)], (1, 0, 0))


def add_receiver(place, degrees, height=1.7):
    receiver = motionwright.add_mannequin("Ben", height, (*place, 0))
    receiver.rotation_euler.z = math.radians(degrees)
    return receiver


def assert_hands_over(result, thing, giver, receiver, **options):
    assert [each["character"] for each in result.grips] == [giver.name, receiver.name]
    assert result.others.keys() == {receiver.name, thing.name}
    assert_moves(result, thing, **options)
    go_to(result.frames[1])
    assert is_part_of(thing, receiver)
    assert not is_part_of(thing, giver)


def test_a_receiver_turns_round_and_ends_holding(character):
    cup, receiver = add_cup(), add_receiver((0.9, -0.3), 30)
    assert_hands_over(motionwright.give(character, cup, receiver), cup, character, receiver)


@pytest.mark.slow
def test_a_child_takes_a_cup_and_can_put_it_down(character):
    cup, child = add_cup(), add_receiver((1.2, -1.2), 60, 1.3)
    given = motionwright.give(character, cup, child, output="strip")
    assert_hands_over(given, cup, character, child)
    add_boxes("Stool", [((1.3, -0.9, 0), (1.6, -0.6, 0.6))])
    goal = add_marker("Goal", (1.36, -0.8, 0.6))
    assert_moves(motionwright.place(child, cup, goal, start_frame=given.frames[1], output="strip"), cup, goal)


def test_refusals_change_nothing(character):
    cup, receiver = add_cup(), add_receiver((0, 3), 0)
    walls = [((-1.5, y, 0), (1.5, y + 0.1, 2.5)) for y in (1.5, 4.4)]
    add_boxes("Cell", walls + [((x, 1.5, 0), (x + 0.1, 4.5, 2.5)) for x in (-1.5, 1.4)])
    before = snapshot()
    with pytest.raises(InputError, match="the character itself"):
        motionwright.give(character, cup, character)
    with pytest.raises(PlanningError, match='from which "Ben" can take') as error:
        motionwright.give(character, cup, receiver)
    assert error.value.stage == "route"
    assert snapshot() == before


@pytest.mark.slow
def test_a_key_that_is_held_changes_hands_on_the_arrival_frame(character):
    add_cup().hide_render = True
    key, receiver = add_key(location=(-0.2, -0.42, 0.9)), add_receiver((1.5, 1), 180)
    start = motionwright.pick(character, key).frames[1]
    given = motionwright.give(character, key, receiver, start_frame=start, arrival=start + 130)
    assert given.grips[1]["frames"][0] == start + 130
    assert_hands_over(given, key, character, receiver)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["rigify", "quaternius", "rocketbox"])
def test_any_rig_gives_and_takes(name, tmp_path_factory):
    if name == "rigify":
        reopen(saved_human(tmp_path_factory.getbasetemp()))
    character = bpy.data.objects["rig"] if name == "rigify" else load_character(name)[0]
    add_boxes("Floor", [((-9, -9, -0.1), (9, 9, 0))])
    cup, receiver = add_cup(), add_receiver((2, 0.5), 180)
    given = motionwright.give(character, cup, receiver)
    assert_hands_over(given, cup, character, receiver)
    back = motionwright.give(receiver, cup, character, start_frame=given.frames[1])
    assert_hands_over(back, cup, receiver, character)
